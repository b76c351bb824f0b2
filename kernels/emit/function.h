// Host functions: the entry point, the recursive functions that it reaches, and their calls and returns.
//
// A recursive function returns its first result if that is a scalar, and the others through pointers. An
// array parameter is a pointer and strides or, if the function may launch, the runtime's array, an offset
// and strides.
#ifndef DOALL_EMIT_FUNCTION_H
#define DOALL_EMIT_FUNCTION_H

#include "kernels/emit/writer.h"

void function_write_all(Emitter *emitter);
const Callee *function_callee(const Emitter *emitter, const IrFunction *function);
// What goes before the type of a function that may hold vectors.
const char *function_attributes(const Writer *w);

void function_call(Writer *w, IrStmt *stmt);
void function_return(Writer *w, const IrStmt *stmt);

#endif
