// What the planner asks about one loop of a function, beyond the dependences that it carries.
#ifndef DOALL_LOOPS_H
#define DOALL_LOOPS_H

#include "frontend/depend/depend.h"

// The dependences inside one iteration, through memory that is defined outside the loop.
Dependences depend_within(Unit *unit, IrFunction *function, IrStmt *loop);

// Whether every element of an array that an iteration reads, that iteration has written. With `last_value`,
// the last iteration must also write every element that any other does.
bool depend_is_scratch(Unit *unit, IrFunction *function, IrStmt *loop, const IrVar *array, bool last_value);

typedef struct {
  IrStmt *stmt;
  IrExpr *place;
} DependRead;
typedef LIST(DependRead) DependReads;

// The loads that see what an array held before the loop, although a later iteration overwrites it.
DependReads depend_stale_reads(Unit *unit, IrFunction *function, IrStmt *loop, const IrVar *array);

// A NULL `at` is one iteration after the cut before it.
typedef struct {
  IrExpr *at;
} DependCut;
typedef LIST(DependCut) DependCuts;

// Proposes at most `most` iterations at which to cut a loop, so that no piece carries a dependence through an
// array. They may lie outside its range, and the caller must check the pieces. Empty if there are none.
DependCuts depend_cuts(Unit *unit, IrFunction *function, IrStmt *loop, int most);

// A test to make before a loop, which is true only if the loop then carries nothing through arrays but
// updates that may be regrouped. NULL unless it can be true of a long loop.
IrExpr *depend_independent_if(Unit *unit, IrFunction *function, IrStmt *loop);

// For a loop over i, all of whose shared accesses are in one loop over j: the least s, up to `most`, for
// which no dependence goes back in j + s * i, or else -1.
int depend_least_skew(Unit *unit, IrFunction *function, IrStmt *loop, int most);

// Whether a statement is an update whose order --strict-fp fixes.
bool depend_rounds_as_written(const IrStmt *stmt);

#endif
