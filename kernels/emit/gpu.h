// What only the GPU mapping's kernels contain.
#ifndef DOALL_EMIT_GPU_H
#define DOALL_EMIT_GPU_H

#include "kernels/emit/expr.h"

// OP_FAILED or OP_SHUFFLE.
Code gpu_write_operation(Writer *w, IrExpr *expr);
// Writes an aligned copy, a matrix instruction or an atomic sum of NVIDIA's. False for any other statement.
bool gpu_write_store(Writer *w, const IrStmt *stmt);

#endif
