#include "kernels/emit/expr.h"

#include "frontend/ir/evaluate.h"
#include "frontend/ir/print.h"
#include "kernels/emit/fork.h"
#include "kernels/emit/gpu.h"
#include "kernels/emit/vector.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
  const char *symbol, *opposite;
  Level level;
} Infix;

static Infix infix_of(IrOp op) {
  static const Infix table[] = {
      [OP_ADD] = {"+", NULL, LEVEL_SUM},          [OP_SUB] = {"-", NULL, LEVEL_SUM},
      [OP_MUL] = {"*", NULL, LEVEL_PRODUCT},      [OP_DIV] = {"/", NULL, LEVEL_PRODUCT},
      [OP_QUOTIENT] = {"/", NULL, LEVEL_PRODUCT}, [OP_REMAINDER] = {"%", NULL, LEVEL_PRODUCT},
      [OP_SHL] = {"<<", NULL, LEVEL_BITS},        [OP_SHR] = {">>", NULL, LEVEL_BITS},
      [OP_AND] = {"&", NULL, LEVEL_BITS},         [OP_OR] = {"|", NULL, LEVEL_BITS},
      [OP_XOR] = {"^", NULL, LEVEL_BITS},         [OP_EQ] = {"==", "!=", LEVEL_COMPARE},
      [OP_NE] = {"!=", "==", LEVEL_COMPARE},      [OP_LT] = {"<", ">=", LEVEL_COMPARE},
      [OP_LE] = {"<=", ">", LEVEL_COMPARE},
  };
  return op < sizeof table / sizeof *table ? table[op] : (Infix){0};
}

const char *expr_symbol(IrOp op) { return infix_of(op).symbol; }

static const char *bracket(Writer *w, Code code, Level level) {
  return code.level < level ? FORMAT(w, "(%s)", code.text) : code.text;
}

const char *expr_operand(Writer *w, IrExpr *expr, Level level) {
  return bracket(w, expr_code(w, expr), level);
}

const char *expr_list(Writer *w, IrExpr *const *items, int count) {
  Text list = {0};
  for (int i = 0; i < count; i++) writer_item(w, &list, "%s", expr_text(w, items[i]));
  return text_of(list);
}

Code expr_call(Writer *w, const char *function, IrExpr *const *arguments, int count) {
  return (Code){FORMAT(w, "%s(%s)", function, expr_list(w, arguments, count)), LEVEL_PRIMARY};
}

IrExpr *expr_uniform(IrExpr *expr) {
  if (expr->lanes == 1) return expr;
  if (ir_is_op(expr, OP_SPLAT)) return expr->operands[0];
  IrExpr *source = ir_is_op(expr, OP_CAST) ? expr_uniform(expr->operands[0]) : NULL;
  return source ? ir_cast(expr->type, source) : NULL;
}

static Code float_literal(Writer *w, doall_type type, doall_scalar value) {
  double number = type == DOALL_F32 ? value.f32 : value.f64;
  if (isfinite(number))
    return (Code){FORMAT(w, "%s%s", ir_float_text(w->unit, type, value), type == DOALL_F32 ? "f" : ""),
                  signbit(number) ? LEVEL_UNARY : LEVEL_PRIMARY};
  return (Code){FORMAT(w, "%s%s%s", signbit(number) ? "-" : "", type == DOALL_F64 ? "(f64)" : "",
                       isnan(number) ? "NAN" : "INFINITY"),
                LEVEL_UNARY};
}

// A small i64 is written as an int, since the other operand of its operator is never a literal too.
static Code literal(Writer *w, doall_type type, doall_scalar value) {
  if (doall_type_is_float(type)) return float_literal(w, type, value);
  if (type == DOALL_BOOL) return (Code){value.u8 ? "true" : "false", LEVEL_PRIMARY};
  if (!doall_type_is_signed(type))
    return (Code){FORMAT(w, "%" PRIu64 "%s", value.u64,
                         type == DOALL_U64   ? "UL"
                         : type == DOALL_U32 ? "U"
                                             : ""),
                  LEVEL_PRIMARY};
  int64_t number = ir_evaluate(OP_CAST, DOALL_I64, type, &value).i64;
  if (number == (type == DOALL_I64 ? INT64_MIN : INT32_MIN))
    return (Code){FORMAT(w, "(%" PRId64 " - 1)", number + 1), LEVEL_PRIMARY};
  return (Code){FORMAT(w, "%" PRId64, number), number < 0 ? LEVEL_UNARY : LEVEL_PRIMARY};
}

IrExpr *expr_stride(Writer *w, const IrVar *var, int dimension) {
  const Binding *binding = writer_binding(w, var);
  if (var->strided) return binding->stride[dimension];
  IrExpr *stride = ir_int(w->unit, 1);
  for (int d = dimension + 1; d < var->rank; d++) stride = ir_mul(stride, binding->extent[d]);
  return stride;
}

IrExpr *expr_index(Writer *w, const IrVar *var, IrExpr *const *subscripts) {
  const Binding *binding = writer_binding(w, var);
  IrExpr *index = binding->offset ? binding->offset : ir_int(w->unit, 0);
  for (int d = 0; d < var->rank; d++)
    if (var->strided)
      index = ir_add(index, ir_mul(subscripts[d], binding->stride[d]));
    else
      index = d ? ir_add(ir_mul(index, binding->extent[d]), subscripts[d]) : subscripts[d];
  return index;
}

const char *expr_address(Writer *w, const IrVar *var, IrExpr *const *subscripts) {
  const Binding *binding = writer_binding(w, var);
  if (var->rank == 0) return binding->indirect ? binding->name : FORMAT(w, "&%s", binding->name);
  IrExpr *index = expr_index(w, var, subscripts);
  return ir_is_int(index, 0) ? binding->name : FORMAT(w, "&%s[%s]", binding->name, expr_text(w, index));
}

static Code load(Writer *w, IrExpr *expr) {
  const Binding *binding = writer_binding(w, expr->var);
  if (expr->count == 0)
    return binding->indirect ? (Code){FORMAT(w, "*%s", binding->name), LEVEL_UNARY}
                             : (Code){binding->name, LEVEL_PRIMARY};
  return (Code){FORMAT(w, "%s[%s]", binding->name, expr_text(w, expr_index(w, expr->var, expr->operands))),
                LEVEL_PRIMARY};
}

bool expr_is_plain(const Writer *w, IrOp op, doall_type type, bool exact) {
  if (op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG) {
    // Only our own runs of the C compiler say that signed arithmetic wraps. The product of two u16 is a
    // signed int.
    bool overflows = type == DOALL_I32 || type == DOALL_I64 || (type == DOALL_U16 && op == OP_MUL);
    return exact || !overflows || (!w->module->opencl && !w->emitter->target->host_may_overflow);
  }
  return op != OP_SHL && op != OP_SHR && expr_symbol(op);
}

static Code join(Writer *w, IrOp op, const char *symbol, IrExpr *a, IrExpr *b) {
  Level level = infix_of(op).level, left = level, right = level + 1;
  // Few readers know how the bitwise operators rank, so they get brackets.
  if (level == LEVEL_BITS) left = right = LEVEL_UNARY;
  if (level == LEVEL_BITS && ir_is_op(a, op) && a->lanes == 1 && op != OP_SHL && op != OP_SHR) left = level;
  if (level == LEVEL_COMPARE) left = right;
  const char *first = expr_operand(w, a, left);
  return (Code){FORMAT(w, "%s %s %s", first, symbol, expr_operand(w, b, right)), level};
}

Code expr_infix(Writer *w, IrOp op, IrExpr *a, IrExpr *b) {
  // A product is fused only with the addition or subtraction directly around it.
  if (op == OP_ADD && ir_is_op(b, OP_NEG)) return join(w, OP_SUB, "-", a, b->operands[0]);
  return join(w, op, expr_symbol(op), a, b);
}

bool expr_is_math(IrOp op, doall_type type) {
  return doall_type_is_float(type) &&
         (op == OP_POW || (op >= OP_COPYSIGN && op <= OP_FMA && op != OP_RSQRT && op != OP_ROUND));
}

const char *expr_function(Writer *w, IrOp op, doall_type type) {
  const char *name = ir_op_name(op);
  if (expr_is_math(op, type)) return type == DOALL_F32 && !w->module->opencl ? FORMAT(w, "%sf", name) : name;
  writer_need(w, "DOALL_%s_%s(%s)", doall_type_is_float(type) ? "FLOAT" : "INTEGER", name,
              doall_type_name(type));
  return FORMAT(w, "%s_%s", name, doall_type_name(type));
}

IrExpr *expr_reduce_division(IrExpr *expr) {
  bool divides = expr->op == OP_FLOOR_DIV || expr->op == OP_QUOTIENT;
  if ((!divides && expr->op != OP_MOD && expr->op != OP_REMAINDER) || doall_type_is_float(expr->type))
    return NULL;
  IrExpr *divisor = expr_uniform(expr->operands[1]);
  int64_t number;
  if (!divisor || !ir_as_int(ir_cast(DOALL_I64, divisor), &number) || number <= 0 || (number & (number - 1)))
    return NULL;
  IrExpr *other = divides ? ir_int(expr->unit, __builtin_ctzll((uint64_t)number))
                          : ir_number(expr->unit, expr->type, number - 1);
  return ir_binary(divides ? OP_SHR : OP_AND, expr->operands[0], ir_splat(other, expr->lanes));
}

static Code cast_to(Writer *w, doall_type type, Code code) {
  return (Code){FORMAT(w, "(%s)%s", doall_type_name(type), bracket(w, code, LEVEL_UNARY)), LEVEL_UNARY};
}

// C computes on narrow integers as ints.
static Code narrowed(Writer *w, doall_type type, Code code) {
  return doall_type_is_integer(type) && doall_type_size(type) < 4 ? cast_to(w, type, code) : code;
}

static Code prefix(Writer *w, const char *symbol, IrExpr *operand) {
  return (Code){FORMAT(w, "%s%s", symbol, expr_operand(w, operand, LEVEL_PRIMARY)), LEVEL_UNARY};
}

static Code cast(Writer *w, doall_type type, IrExpr *operand) {
  if (type == DOALL_BOOL) return expr_infix(w, OP_NE, operand, ir_number(w->unit, operand->type, 0));
  if (doall_type_is_float(type) || !doall_type_is_float(operand->type))
    return cast_to(w, type, expr_code(w, operand));
  const char *to = doall_type_name(type), *from = doall_type_name(operand->type);
  writer_need(w, "DOALL_INTEGER_from(%s, %s)", to, from);
  return expr_call(w, FORMAT(w, "%s_from_%s", to, from), &operand, 1);
}

static Code choice(Writer *w, IrExpr *const *operands) {
  const char *condition = expr_operand(w, operands[0], LEVEL_COMPARE);
  Code first = expr_code(w, operands[1]);
  if (operands[1]->type == DOALL_I64 && operands[1]->kind == EXPR_CONSTANT &&
      operands[2]->kind == EXPR_CONSTANT)
    first = cast_to(w, DOALL_I64, first);
  return (Code){
      FORMAT(w, "%s ? %s : %s", condition, bracket(w, first, LEVEL_EITHER), expr_text(w, operands[2])),
      LEVEL_CONDITIONAL};
}

static Code negation(Writer *w, IrExpr *operand) {
  Infix infix = operand->kind == EXPR_OP ? infix_of(operand->op) : (Infix){0};
  if (infix.opposite && !doall_type_is_float(operand->operands[0]->type))
    return join(w, operand->op, infix.opposite, operand->operands[0], operand->operands[1]);
  return ir_is_op(operand, OP_NOT) ? expr_code(w, operand->operands[0]) : prefix(w, "!", operand);
}

static Code operation(Writer *w, IrExpr *expr) {
  IrExpr *const *x = expr->operands;
  doall_type type = expr->type;
  int64_t count;
  switch (expr->op) {
  case OP_SELECT: return choice(w, x);
  case OP_CAST: return cast(w, type, x[0]);
  case OP_BITS: {
    Code bits = expr_call(w, expr_function(w, OP_BITS, x[0]->type), x, 1);
    return (Code){FORMAT(w, "(%s)%s", doall_type_name(type), bits.text), LEVEL_UNARY};
  }
  case OP_OUTRUNS:
  case OP_IS_WIDE:
  case OP_WORTH_KERNEL: return (Code){"true", LEVEL_PRIMARY};
  case OP_FORKS: return (Code){fork_question(w), LEVEL_PRIMARY};
  case OP_WORKERS: return (Code){"run->call->workers", LEVEL_PRIMARY};
  case OP_GROUP_ID:
    return (Code){w->emitter->target->mapping == MAPPING_CPU ? "doall_group" : "(i64)get_group_id(0)",
                  LEVEL_UNARY};
  case OP_LOCAL_ID: return (Code){"(i64)get_local_id(0)", LEVEL_UNARY};
  case OP_FAILED:
  case OP_SHUFFLE: return gpu_write_operation(w, expr);
  case OP_LANE:
  case OP_ANY: return vector_to_scalar(w, expr);
  case OP_NOT: return type == DOALL_BOOL ? negation(w, x[0]) : narrowed(w, type, prefix(w, "~", x[0]));
  case OP_MIN:
  case OP_MAX:
    if (type == DOALL_BOOL) return expr_infix(w, expr->op == OP_MIN ? OP_AND : OP_OR, x[0], x[1]);
    break;
  case OP_SHL:
  case OP_SHR:
    if (ir_as_int(x[1], &count) && count >= 0 && count < 8 * doall_type_size(type))
      return narrowed(w, type, expr_infix(w, expr->op, x[0], x[1]));
    break;
  default: break;
  }
  if (!expr_is_plain(w, expr->op, type, expr->exact))
    return expr_call(w, expr_function(w, expr->op, type), x, expr->count);
  return narrowed(w, type, expr->op == OP_NEG ? prefix(w, "-", x[0]) : expr_infix(w, expr->op, x[0], x[1]));
}

Code expr_code(Writer *w, IrExpr *expr) {
  w->module->uses_f64 |= expr->type == DOALL_F64;
  if (expr->kind == EXPR_OP) {
    IrExpr *reduced = expr_reduce_division(expr);
    if (reduced) return expr_code(w, reduced);
    if (expr->op == OP_SELECT && expr->lanes > 1 && expr->type != DOALL_BOOL &&
        expr_uniform(expr->operands[0]))
      return choice(w, (IrExpr *[]){expr_uniform(expr->operands[0]), expr->operands[1], expr->operands[2]});
  }
  bool named = expr->kind == EXPR_VALUE || (expr->kind == EXPR_LOAD && expr->count == 0);
  if (expr->lanes > 1 && !named) return vector_code(w, expr);
  switch (expr->kind) {
  case EXPR_CONSTANT: return literal(w, expr->type, expr->constant);
  case EXPR_VALUE:
  case EXPR_LOAD: return load(w, expr);
  case EXPR_OP: break;
  }
  return operation(w, expr);
}

// A branch is taken anyway, so its condition may be cut short.
static Code condition_code(Writer *w, IrExpr *condition, bool negated) {
  if (ir_is_op(condition, OP_NOT)) return condition_code(w, condition->operands[0], !negated);
  if (!ir_is_op(condition, OP_AND) && !ir_is_op(condition, OP_OR))
    return negated ? negation(w, condition) : expr_code(w, condition);
  bool both = (condition->op == OP_AND) != negated;
  Level level = both ? LEVEL_BOTH : LEVEL_EITHER;
  const char *sides[2];
  for (int i = 0; i < 2; i++) {
    Code side = condition_code(w, condition->operands[i], negated);
    sides[i] = side.level == level ? side.text : bracket(w, side, LEVEL_COMPARE);
  }
  return (Code){FORMAT(w, "%s %s %s", sides[0], both ? "&&" : "||", sides[1]), level};
}

const char *expr_condition(Writer *w, IrExpr *condition, bool negated) {
  return condition_code(w, condition, negated).text;
}
