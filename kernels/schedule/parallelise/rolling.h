// A dynamic program that keeps only its latest rows: one that it overwrites, or two that take turns.
#ifndef DOALL_ROLLING_H
#define DOALL_ROLLING_H

#include "kernels/schedule/grid.h"
#include "kernels/schedule/parallelise/planner.h"

// A vector that each run of the inner loop writes anew, apart from its margins.
typedef struct {
  IrVar *current;
  IrVar *previous;   // NULL when the row is overwritten in place
  bool swapped;      // with `previous` after each row, rather than copied to it
  IrExpr *subscript; // that is written, in terms of the inner loop's variable
  int sign;          // its direction
  IrExpr *lowest, *highest;
  IrExprs margins;
  IrVar *table; // for the remedy
} Roll;

typedef struct {
  IrStmt *outer, *inner;
  IrBlock prefix;
  IrBlock lets; // those of the prefix that can be repeated at any time
  LIST(Roll) rolls;
  IrVars cells; // that the prefix starts, and the inner loop carries along the row
} Rolling;

// rolls.c
bool rolling_find(Planner *p, IrStmt *loop, Rolling *rolling);

#endif
