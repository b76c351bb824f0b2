// Vector expressions and stores, through the functions of the library's vector.h.
#ifndef DOALL_EMIT_VECTOR_H
#define DOALL_EMIT_VECTOR_H

#include "kernels/emit/expr.h"

// An operation or a load from an array, of several lanes.
Code vector_code(Writer *w, IrExpr *expr);
// OP_LANE or OP_ANY.
Code vector_to_scalar(Writer *w, IrExpr *expr);
// Whether the lanes of an access to an array are not known to be neighbours in memory.
bool vector_is_scattered(Writer *w, const IrExpr *access);
void vector_store(Writer *w, IrExpr *place, IrExpr *value, bool streaming);

#endif
