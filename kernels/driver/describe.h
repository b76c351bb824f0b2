// The functions of a checked program, as a caller sees them.
#ifndef DOALL_DESCRIBE_H
#define DOALL_DESCRIBE_H

#include "doall/compiler.h"
#include "frontend/ir/ir.h"

// The result lives in the unit.
doall_description describe_program(Unit *unit, const IrProgram *program);

// These take the span of a function's name: the comment lines just above it, without their #; and its text up
// to the body, on one line and without comments.
const char *describe_comment(Arena *arena, Span name);
const char *describe_declaration(Arena *arena, Span name);

#endif
