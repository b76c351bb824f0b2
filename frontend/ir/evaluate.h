// The meaning of each operator, for the constant folder and the interpreter.
#ifndef DOALL_EVALUATE_H
#define DOALL_EVALUATE_H

#include "frontend/ir/ir.h"

// Applies a scalar operator that comes before OP_WORKERS. `type` is that of the result, and `operand_type`
// that of the first operand. The unused bytes of the result are zero. All work is worth a kernel.
doall_scalar ir_evaluate(IrOp op, doall_type type, doall_type operand_type, const doall_scalar *operands);

#endif
