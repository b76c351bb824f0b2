// What holds of a function's integer values and cells before each statement. Unlike a model, this follows
// indices through the loops that move them, and so it costs much more.
#ifndef DOALL_INVARIANT_H
#define DOALL_INVARIANT_H

#include "frontend/ir/walk.h"

#include <isl/aff.h>
#include <isl/set.h>

// A state is a set of parameters, one for each variable of which something is known. It may hold more than
// can happen, never less. It is NULL once the budget has run out, and then nothing can be proved.
typedef struct {
  IrStmt *stmt;
  IrBlock *block; // that holds the statement
  isl_set *state;
} Moment;
typedef LIST(Moment) Moments;

// The statements in the order of the text, apart from those in combiners, given conditions on the parameters.
Moments invariant_find(isl_ctx *isl, Unit *unit, IrFunction *function, IrExprs assumed);
void invariant_release(Moments *moments, int kept);

// state.c. A state that is passed in is consumed, unless it is called `kept`.
bool state_tracks(const IrVar *var);
bool state_knows(isl_set *kept, IrVar *var);
bool state_proves(isl_set *kept, IrExpr *condition);
// The value of an integer up to wrapping; NULL if it is not affine.
isl_pw_aff *state_value(isl_set *kept, IrExpr *expr);
isl_set *state_assume(isl_set *state, IrExpr *condition, bool truth);
isl_set *state_assign(isl_set *state, IrVar *var, IrExpr *value);
isl_set *state_forget(isl_set *state, IrVar *var);
isl_set *state_keep(isl_set *state, IrVars vars); // forgets all others
isl_set *state_join(isl_set *state, isl_set *other);

#endif
