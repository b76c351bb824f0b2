// What the statements of one block do to each other's memory.
#ifndef DOALL_BETWEEN_H
#define DOALL_BETWEEN_H

#include "frontend/depend/depend.h"

// The dependences through arrays, down to their sections, between runs of statements that together are a
// block of `function`. There is at most one for each pair of runs, kind and array, and its indices are those
// of the runs. A later run is taken to start only if the checks of the earlier ones pass.
Dependences depend_between(Unit *unit, IrFunction *function, IrBlock *block, IrBlock *runs, int count);

// Whether all that a block, and what it calls, does with a variable is updates of one kind, and then which.
bool depend_only_updates(IrBlock block, IrVar *var, IrOp *op);

// Puts the statements of each par in its place.
void depend_flatten_pars(Unit *unit, IrBlock *block);
// The kind of access that an update by an operator is.
doall_access depend_access_of_update(IrOp op);

#endif
