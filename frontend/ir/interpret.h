// The reference interpreter. It runs the IR one statement at a time, up to the mappings, and is the oracle
// for everything else.
#ifndef DOALL_INTERPRET_H
#define DOALL_INTERPRET_H

#include "frontend/ir/ir.h"

// The program lives as long as the unit, and the IR must not change meanwhile.
const doall_program *ir_interpreter(Unit *unit, IrFunction *entry);

// Likewise, but parallel loops run from their last iteration to their first, so that a loop that was wrongly
// marked as one gives a wrong result.
const doall_program *ir_backward_interpreter(Unit *unit, IrFunction *entry);

#endif
