// Checks the rules of ir.h, to catch the pass that breaks one.
#ifndef DOALL_VERIFY_H
#define DOALL_VERIFY_H

#include "frontend/ir/ir.h"

// Verifies a function and those that it calls. The first fault is reported as a bug in the compiler.
bool ir_verify(Unit *unit, IrFunction *function);

#endif
