// From a typed program to the loop IR.
#ifndef DOALL_LOWER_H
#define DOALL_LOWER_H

#include "frontend/types/typed.h"

// It fails, with a message, only when inlining makes the program too large.
bool lower_program(Unit *unit, const Program *program, IrProgram *lowered);

#endif
