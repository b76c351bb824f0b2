// Follows the element that will stop a scan such as `while a[i] < pivot { i += 1 }`, which has no other
// bound. First that is the pivot itself, then the last element to fail the test, wherever it has been moved.
#ifndef DOALL_SENTINEL_H
#define DOALL_SENTINEL_H

#include "frontend/depend/invariant.h"

typedef struct {
  IrVar *array, *pivot;
  int side; // which operand of `<` is the element
  // A cell of the analysis alone: the index of an element that fails the test, or else out of bounds.
  IrVar *place;
  IrVars stoppers; // values that are known to fail the test
} Sentinel;
typedef LIST(Sentinel) Sentinels;

Sentinels sentinel_find(Unit *unit, IrBlock body);
// These consume a state. They give what it becomes as a branch is taken, and just before any statement.
isl_set *sentinel_branch(const Sentinel *sentinel, isl_set *state, IrExpr *condition, bool truth);
isl_set *sentinel_step(Sentinel *sentinel, isl_set *state, IrStmt *stmt);

#endif
