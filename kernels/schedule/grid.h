// Two loops that work their way across tables, in which each iteration writes one element and reads others at
// constant distances from it: Gauss-Seidel sweeps, and most dynamic programs.
#ifndef DOALL_GRID_H
#define DOALL_GRID_H

#include "kernels/schedule/passes.h"

enum {
  GRID_REACH = 3, // the greatest distance, in rows or columns
  // The rows that a CPU runs together. A front this long hides the wait for the one before it.
  GRID_STRIP = 64,
};

// In iterations, so negative is earlier whichever way the loops go through memory.
typedef struct {
  int rows, columns;
} Offset;

// The accesses to one plane of an array that move with both loops, the inner one along its last dimension.
typedef struct {
  IrExpr *place; // the one that is written, if any is
  int row_dimension;
  int row_sign, column_sign;
  LIST(Offset) offsets; // of every access, from `place`
  bool written;
  bool always;  // every iteration writes it
  bool fresh;   // and none reads an element of the grid's own before it has been written
  bool passing; // as for a store
} Table;

typedef struct {
  IrStmt *outer, *inner;
  IrVar *row, *column; // the outer loop's variable, and a position that is the same for all rows
  IrExpr *low, *high;  // of `column`, in one row
  IrBlock prefix;      // what comes before the inner loop
  IrBlock body;        // a copy, in terms of `column`
  LIST(Table) tables;
  int skew; // the least s for which each iteration needs only those with a smaller column + s * row
} Grid;

// False unless every array that the inner loop writes is a table, and the rows depend on each other.
bool grid_find(IrStmt *outer, Grid *grid);
Region grid_region(const Grid *grid); // of the loops, with the copy for their body
bool table_offset(const Table *table, IrExpr *place, Offset *offset); // false if it is not of that table
// Whether a subscript is `var` or its negation, plus something that `region` does not change: 1, -1 or 0.
int grid_direction(const Region *region, IrExpr *subscript, const IrVar *var);

bool grid_body_is_plain(IrBlock body);        // whether it has only the statements that a grid may
bool grid_plainly_less(IrExpr *a, IrExpr *b); // by a constant
// The subscripts below `extent` that a range leaves out at its two ends. False unless they are few.
bool grid_margins(IrExpr *lowest, IrExpr *highest, IrExpr *extent, IrExprs *margins);

// The loop that ends a loop's body, if what comes before it can be repeated at any time; otherwise NULL.
IrStmt *grid_inner_loop(IrStmt *loop);

// tables.c: marks the stores of a grid whose table nothing else looks into.
void tables_mark_passing(IrFunction *function, const Grid *grid);

#endif
