// Expressions as C and OpenCL C.
#ifndef DOALL_EMIT_EXPR_H
#define DOALL_EMIT_EXPR_H

#include "kernels/emit/writer.h"

// C's levels of precedence, loosest first.
typedef enum {
  LEVEL_CONDITIONAL,
  LEVEL_EITHER,
  LEVEL_BOTH,
  LEVEL_BITS,
  LEVEL_COMPARE,
  LEVEL_SUM,
  LEVEL_PRODUCT,
  LEVEL_UNARY,
  LEVEL_PRIMARY,
} Level;

typedef struct {
  const char *text;
  Level level;
} Code;

Code expr_code(Writer *w, IrExpr *expr);
static inline const char *expr_text(Writer *w, IrExpr *expr) { return expr_code(w, expr).text; }
// In brackets, if it binds more loosely than `level`.
const char *expr_operand(Writer *w, IrExpr *expr, Level level);
// A scalar bool for an `if`, with the opposite sense when `negated`.
const char *expr_condition(Writer *w, IrExpr *condition, bool negated);
const char *expr_list(Writer *w, IrExpr *const *items, int count);

// The C operator of an arithmetic, bitwise or comparing operation, or NULL.
const char *expr_symbol(IrOp op);
// Whether that operator has the operation's meaning, for values that are already of the type.
bool expr_is_plain(const Writer *w, IrOp op, doall_type type, bool exact);
Code expr_infix(Writer *w, IrOp op, IrExpr *a, IrExpr *b);
Code expr_call(Writer *w, const char *function, IrExpr *const *arguments, int count);
// The function for an operation on scalars that has no operator. It is defined if need be.
const char *expr_function(Writer *w, IrOp op, doall_type type);
// Whether an operation is a function of <math.h>, and of OpenCL C, under its own name.
bool expr_is_math(IrOp op, doall_type type);
// A division or a remainder by a constant power of two as a shift or a mask; otherwise NULL.
IrExpr *expr_reduce_division(IrExpr *expr);
// The scalar that every lane of `expr` holds, or NULL when that is not known.
IrExpr *expr_uniform(IrExpr *expr);

// The distance in elements between neighbours along a dimension.
IrExpr *expr_stride(Writer *w, const IrVar *var, int dimension);
// The position of an element among those that the array's pointer reaches. The subscripts are scalars.
IrExpr *expr_index(Writer *w, const IrVar *var, IrExpr *const *subscripts);
// A pointer to an element or a cell.
const char *expr_address(Writer *w, const IrVar *var, IrExpr *const *subscripts);

#endif
