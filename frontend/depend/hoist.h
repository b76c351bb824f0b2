// Moves checks out of loops.
#ifndef DOALL_HOIST_H
#define DOALL_HOIST_H

#include "frontend/ir/ir.h"

// Returns whether it moved any. Those are left behind with the condition `true`.
bool hoist_checks(Unit *unit, IrFunction *function);

#endif
