// The exact check of a claim: it runs in order, and tells the runtime of each access that may conflict.
#ifndef DOALL_TRACK_H
#define DOALL_TRACK_H

#include "frontend/depend/verdict.h"

// A recursive function, and the version of it that reports every access to its inout parameters.
typedef struct {
  IrFunction *original, *tracked;
  bool used, settled;
} Tracked;

typedef struct {
  LIST(Tracked) functions;
  IrBlock exempt; // statements that run only when a cheaper test has passed
} Tracking;

// Keeps a copy of a called function, before it is changed, in case a tracked version is needed.
void track_prepare(Unit *unit, Tracking *tracking, IrFunction *function);
// Adds the claim statements for some claims of a model and, with `parameters`, for the function's callers.
void track_claims(Tracking *tracking, Model *model, Verdicts checked, bool parameters);
// Once every function is tracked: forgets the past of fresh variables, and puts the loops that hold claim
// statements back in order.
void track_finish(Unit *unit, IrFunction *entry);

#endif
