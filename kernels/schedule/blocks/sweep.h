// A loop whose every step updates a matrix from one row and one column of it.
#ifndef DOALL_SWEEP_H
#define DOALL_SWEEP_H

#include "kernels/schedule/blocks/blocks.h"

// A value that the updates read: [side, row, step] if it is the same along a row, else [side, step, column].
typedef struct {
  IrExpr *expr;
  bool of_column;
  IrVar *array;
} Record;

// A row that a statement before the updates touches wherever it lies, as an exchange of rows does.
typedef struct {
  int statement;
  IrExpr *row;
} Visit;

typedef struct {
  IrStmt *steps, *rows, *columns;
  int rows_at, columns_at; // their places in the bodies around them
  Region region, of_columns;
  IrStmt *row_hull, *column_hull;
  IrExprs owned; // the elements that the innermost body writes
  IrExpr *pivot; // the row and column of a step
  LIST(Record) records;
  LIST(Visit) visits;
  IrVar *since;         // with visits: for each row, the first step that it still lacks
  IrExpr *start, *stop; // of the current block's steps
  IrExpr *cross[2];     // and of its pivots
} Sweep;

static inline IrExpr *variable(const IrStmt *loop) { return loop->loop.var->ref; }

bool sweep_owns(const Sweep *s, IrExpr *place);
// Given the three loops, fills in the rest as far as the visits. The result is a test to make before the
// loop, or NULL if its updates cannot wait.
IrExpr *sweep_match(Sweep *s);

#endif
