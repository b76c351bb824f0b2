// The functions of a checked program, as a caller sees them.
#ifndef DOALL_DESCRIBE_H
#define DOALL_DESCRIBE_H

#include "doall/compiler.h"
#include "frontend/ir/ir.h"

// The result lives in the unit.
doall_description describe_program(Unit *unit, const IrProgram *program);

#endif
