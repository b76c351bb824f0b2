// Constructors for the IR. Operators on constants are folded, and integer identities such as x + 0 vanish.
#ifndef DOALL_BUILD_H
#define DOALL_BUILD_H

#include "frontend/ir/ir.h"

IrVar *ir_new_value(Unit *unit, const char *name, doall_type type, int lanes);
IrVar *ir_new_cell(Unit *unit, const char *name, doall_type type, int lanes);
// A cell when the rank is 0.
IrVar *ir_new_array(Unit *unit, const char *name, doall_type type, int rank, IrExpr *const *extents);
// A new variable with the same description.
IrVar *ir_new_like(const IrVar *var);

IrExpr *ir_constant(Unit *unit, doall_type type, doall_scalar value);
IrExpr *ir_number(Unit *unit, doall_type type, int64_t value); // converted to the type
IrExpr *ir_float(Unit *unit, doall_type type, double value);
IrExpr *ir_int(Unit *unit, int64_t value);
IrExpr *ir_bool(Unit *unit, bool value);
// The constant e for which op(e, x) is x. That of a float sum is -0.
IrExpr *ir_identity(Unit *unit, IrOp op, doall_type type);

IrExpr *ir_load(IrVar *var, IrExpr *const *subscripts);
IrExpr *ir_load_at(IrVar *var, IrExpr *const *subscripts, Span span);
#define IR_AT(var, ...) ir_load(var, (IrExpr *[]){__VA_ARGS__})

// The type and lanes are given; the other constructors take them from the operands.
IrExpr *ir_op(Unit *unit, IrOp op, doall_type type, int lanes, IrExpr *const *operands);
IrExpr *ir_unary(IrOp op, IrExpr *a);
IrExpr *ir_binary(IrOp op, IrExpr *a, IrExpr *b);
IrExpr *ir_select(IrExpr *condition, IrExpr *a, IrExpr *b);
IrExpr *ir_cast(doall_type type, IrExpr *a);
IrExpr *ir_splat(IrExpr *a, int lanes);                // `a` itself when it has those lanes
IrExpr *ir_slide(IrExpr *a, IrExpr *b, int64_t count); // the last `count` lanes of `a`, then the first of `b`
// The same operator or load with other operands, folded again.
IrExpr *ir_with_operands(const IrExpr *expr, IrExpr *const *operands);

// Arithmetic on subscripts and sizes, which the caller knows cannot wrap. Use ir_binary for the user's.
IrExpr *ir_add(IrExpr *a, IrExpr *b);
IrExpr *ir_sub(IrExpr *a, IrExpr *b);
IrExpr *ir_mul(IrExpr *a, IrExpr *b);
IrExpr *ir_plus(IrExpr *a, int64_t b);
IrExpr *ir_times(IrExpr *a, int64_t b);

static inline IrExpr *ir_min(IrExpr *a, IrExpr *b) { return ir_binary(OP_MIN, a, b); }
static inline IrExpr *ir_max(IrExpr *a, IrExpr *b) { return ir_binary(OP_MAX, a, b); }
static inline IrExpr *ir_less(IrExpr *a, IrExpr *b) { return ir_binary(OP_LT, a, b); }
static inline IrExpr *ir_at_most(IrExpr *a, IrExpr *b) { return ir_binary(OP_LE, a, b); }
static inline IrExpr *ir_equals(IrExpr *a, IrExpr *b) { return ir_binary(OP_EQ, a, b); }
static inline IrExpr *ir_and(IrExpr *a, IrExpr *b) { return ir_binary(OP_AND, a, b); }
static inline IrExpr *ir_or(IrExpr *a, IrExpr *b) { return ir_binary(OP_OR, a, b); }
static inline IrExpr *ir_not(IrExpr *a) { return ir_unary(OP_NOT, a); }

// Whether `expr` is an i64 constant, and then its value.
bool ir_as_int(const IrExpr *expr, int64_t *value);
bool ir_is_int(const IrExpr *expr, int64_t value);
bool ir_is_bool(const IrExpr *expr, bool value);
static inline bool ir_is_op(const IrExpr *expr, IrOp op) { return expr->kind == EXPR_OP && expr->op == op; }

// Appends statements to `block`, and stamps them with `span` and `origin`. An ir_begin function moves into
// the new statement's block, and ir_end moves back out.
typedef struct {
  Unit *unit;
  IrBlock *block;
  Span span;
  const IrOrigin *origin;
  LIST(IrBlock *) outer;
} IrBuilder;

// A builder whose statements take their position from `model`, which may be NULL.
IrBuilder ir_builder(Unit *unit, IrBlock *block, const IrStmt *model);
IrStmt *ir_emit(IrBuilder *b, IrStmtKind kind); // for the caller to fill in
void ir_append(IrBuilder *b, IrStmt *stmt);
void ir_append_all(IrBuilder *b, IrBlock block);
void ir_enter(IrBuilder *b, IrBlock *block);
void ir_end(IrBuilder *b);

void ir_define(IrBuilder *b, IrVar *var, IrExpr *value);
// Names a value. A constant, or a value that has a name, is returned as it is.
IrExpr *ir_let(IrBuilder *b, const char *name, IrExpr *value);
IrVar *ir_allocate(IrBuilder *b, IrVar *var);
// A new cell that holds `value`; the result is its place.
IrExpr *ir_cell(IrBuilder *b, const char *name, IrExpr *value);
IrStmt *ir_store(IrBuilder *b, IrExpr *place, IrExpr *value);
IrStmt *ir_update(IrBuilder *b, IrOp op, IrExpr *place, IrExpr *value);
// Emits nothing when the condition is the constant true.
void ir_check(IrBuilder *b, IrExpr *condition, const char *message, IrExpr *const *values, int count);
void ir_leave(IrBuilder *b, IrStmt *scope);

IrStmt *ir_begin_for(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high, IrLoopMode mode);
IrStmt *ir_begin_if(IrBuilder *b, IrExpr *condition);
void ir_begin_else(IrBuilder *b); // ends the first branch
IrStmt *ir_begin_scope(IrBuilder *b);
IrStmt *ir_begin_repeat(IrBuilder *b);

// Appends a statement after building each of its blocks anew from the old one. A combiner stays as it is.
typedef void IrRebuilder(const void *context, IrBuilder *b, IrBlock old);
void ir_append_rebuilt(IrBuilder *b, IrStmt *stmt, IrRebuilder *rebuild, const void *context);

IrOperand ir_whole(IrVar *array);

#endif
