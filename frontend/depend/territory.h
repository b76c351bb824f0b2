// The part of each array that a recursive function touches, in terms of its integer parameters.
#ifndef DOALL_TERRITORY_H
#define DOALL_TERRITORY_H

#include "frontend/ir/ir.h"

// From `low` up to `high`, which is left out. Both are NULL for the whole dimension.
typedef struct {
  IrExpr *low, *high;
} Interval;

typedef struct {
  Interval sides[IR_MAX_RANK];
} Box;

typedef struct Territory {
  IrExpr *promise; // holds at every call, and keeps each `low` from being negative
  Box *boxes;      // one for each parameter
} Territory;

// Gives a called function a territory, if one can be proved, and removes the checks that its invariants
// imply. Its own calls keep the promise; the caller of this must see to all others.
void territory_find(Unit *unit, IrFunction *function);
// An expression in the parameters of a called function, for the arguments of one call.
IrExpr *territory_at_call(const IrStmt *call, IrExpr *expr);

// Finds the territories of all that an entry point calls. A call that may break a promise goes to a general
// version of the function instead.
void territory_specialise(Unit *unit, IrFunction *entry);

#endif
