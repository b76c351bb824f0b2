// Variables and expressions, with constant folding.
#include "frontend/ir/build.h"
#include "frontend/ir/evaluate.h"

#include <math.h>

static IrExpr *new_expr(Unit *unit, IrExprKind kind, doall_type type, int lanes, IrExpr *const *operands,
                        int count) {
  IrExpr *expr = NEW(&unit->arena, IrExpr);
  expr->kind = kind;
  expr->type = type;
  expr->lanes = lanes;
  expr->unit = unit;
  expr->count = count;
  if (count) expr->operands = arena_copy(&unit->arena, operands, (size_t)count * sizeof(IrExpr *));
  return expr;
}

static IrVar *new_var(Unit *unit, IrVar model) {
  IrVar *var = arena_copy(&unit->arena, &model, sizeof model);
  var->id = unit->variable_count++;
  var->ref =
      new_expr(unit, var->space == SPACE_VALUE ? EXPR_VALUE : EXPR_LOAD, var->type, var->lanes, NULL, 0);
  var->ref->var = var;
  return var;
}

IrVar *ir_new_value(Unit *unit, const char *name, doall_type type, int lanes) {
  return new_var(unit, (IrVar){.name = name, .space = SPACE_VALUE, .type = type, .lanes = lanes});
}

IrVar *ir_new_cell(Unit *unit, const char *name, doall_type type, int lanes) {
  return new_var(unit, (IrVar){.name = name, .space = SPACE_CELL, .type = type, .lanes = lanes});
}

IrVar *ir_new_array(Unit *unit, const char *name, doall_type type, int rank, IrExpr *const *extents) {
  IrVar *var = ir_new_cell(unit, name, type, 1);
  if (rank) var->space = SPACE_ARRAY;
  var->rank = rank;
  for (int d = 0; d < rank; d++) var->extent[d] = extents[d];
  return var;
}

IrVar *ir_new_like(const IrVar *var) {
  IrVar *like = new_var(var->ref->unit, *var);
  like->constants = NULL;
  return like;
}

IrExpr *ir_constant(Unit *unit, doall_type type, doall_scalar value) {
  bool shared = type == DOALL_I64 && value.u64 < SHARED_INTEGERS;
  if (shared && unit->small_integers[value.u64]) return unit->small_integers[value.u64];
  IrExpr *expr = new_expr(unit, EXPR_CONSTANT, type, 1, NULL, 0);
  if (shared) unit->small_integers[value.u64] = expr;
  switch (doall_type_size(type)) {
  case 1: expr->constant.u8 = value.u8; break;
  case 2: expr->constant.u16 = value.u16; break;
  case 4: expr->constant.u32 = value.u32; break;
  default: expr->constant = value;
  }
  return expr;
}

IrExpr *ir_int(Unit *unit, int64_t value) {
  return ir_constant(unit, DOALL_I64, (doall_scalar){.i64 = value});
}
IrExpr *ir_bool(Unit *unit, bool value) { return ir_constant(unit, DOALL_BOOL, (doall_scalar){.u8 = value}); }
IrExpr *ir_number(Unit *unit, doall_type type, int64_t value) { return ir_cast(type, ir_int(unit, value)); }

IrExpr *ir_float(Unit *unit, doall_type type, double value) {
  return ir_cast(type, ir_constant(unit, DOALL_F64, (doall_scalar){.f64 = value}));
}

IrExpr *ir_identity(Unit *unit, IrOp op, doall_type type) {
  if (type == DOALL_BOOL) return ir_bool(unit, op == OP_AND || op == OP_MIN || op == OP_MUL);
  switch (op) {
  case OP_MUL: return ir_number(unit, type, 1);
  case OP_AND: return ir_number(unit, type, -1);
  // Conversions to integers saturate.
  case OP_MIN: return ir_float(unit, type, INFINITY);
  case OP_MAX: return ir_float(unit, type, -INFINITY);
  default: return ir_float(unit, type, -0.0);
  }
}

IrExpr *ir_load_at(IrVar *var, IrExpr *const *subscripts, Span span) {
  int lanes = var->lanes;
  for (int d = 0; d < var->rank; d++)
    if (subscripts[d]->lanes > lanes) lanes = subscripts[d]->lanes;
  IrExpr *load = new_expr(var->ref->unit, EXPR_LOAD, var->type, lanes, subscripts, var->rank);
  load->var = var;
  load->span = span;
  return load;
}

IrExpr *ir_load(IrVar *var, IrExpr *const *subscripts) { return ir_load_at(var, subscripts, (Span){0}); }

bool ir_as_int(const IrExpr *expr, int64_t *value) {
  if (expr->kind != EXPR_CONSTANT || expr->type != DOALL_I64) return false;
  *value = expr->constant.i64;
  return true;
}

bool ir_is_int(const IrExpr *expr, int64_t value) {
  int64_t found;
  return ir_as_int(expr, &found) && found == value;
}

bool ir_is_bool(const IrExpr *expr, bool value) {
  return expr->kind == EXPR_CONSTANT && expr->type == DOALL_BOOL && expr->constant.u8 == value;
}

static bool is_small(const IrExpr *expr, int value) {
  if (expr->kind != EXPR_CONSTANT) return false;
  return expr->constant.u64 == ir_number(expr->unit, expr->type, value)->constant.u64;
}

// An operand may be dropped only if it reads no memory, since the verdicts count every read.
static bool droppable(const IrExpr *expr) {
  if (expr->kind == EXPR_LOAD) return false;
  for (int i = 0; i < expr->count; i++)
    if (!droppable(expr->operands[i])) return false;
  return true;
}

static IrExpr *fold_logic(IrOp op, IrExpr *const *operands) {
  bool neutral = op == OP_AND;
  for (int side = 0; side < 2; side++) {
    if (ir_is_bool(operands[side], neutral)) return operands[1 - side];
    if (ir_is_bool(operands[side], !neutral) && droppable(operands[1 - side])) return operands[side];
  }
  return NULL;
}

static IrExpr *fold_integers(IrOp op, IrExpr *a, IrExpr *b) {
  bool same = a->kind == EXPR_VALUE && b->kind == EXPR_VALUE && a->var == b->var && a->lanes == 1;
  switch (op) {
  case OP_ADD: return is_small(b, 0) ? a : is_small(a, 0) ? b : NULL;
  case OP_SUB: return is_small(b, 0) ? a : same ? ir_number(a->unit, a->type, 0) : NULL;
  case OP_MUL:
    if (is_small(b, 1) || (is_small(a, 0) && droppable(b))) return a;
    return is_small(a, 1) || (is_small(b, 0) && droppable(a)) ? b : NULL;
  case OP_FLOOR_DIV:
  case OP_QUOTIENT: return is_small(b, 1) ? a : NULL;
  case OP_MIN:
  case OP_MAX: return same ? a : NULL;
  case OP_EQ:
  case OP_LE: return same ? ir_bool(a->unit, true) : NULL;
  case OP_NE:
  case OP_LT: return same ? ir_bool(a->unit, false) : NULL;
  default: return NULL;
  }
}

// What an operation reduces to when only some of its operands are known, or NULL.
static IrExpr *fold_identity(IrOp op, doall_type type, IrExpr *const *operands) {
  IrExpr *a = operands[0];
  if (op == OP_CAST) return a->type == type ? a : NULL;
  if (op == OP_NOT) return ir_is_op(a, OP_NOT) ? a->operands[0] : NULL;
  if (op == OP_LANE) return ir_is_op(a, OP_SPLAT) ? a->operands[0] : NULL;
  if (op == OP_SELECT) return a->kind == EXPR_CONSTANT ? operands[a->constant.u8 ? 1 : 2] : NULL;
  if ((op == OP_AND || op == OP_OR) && type == DOALL_BOOL) return fold_logic(op, operands);
  if (ir_op_operands(op) == 2 && doall_type_is_integer(a->type)) return fold_integers(op, a, operands[1]);
  return NULL;
}

static IrExpr *new_op(Unit *unit, IrOp op, doall_type type, int lanes, IrExpr *const *operands, bool exact) {
  int count = ir_op_operands(op);
  bool known = op < OP_WORKERS && !ir_op_is_question(op);
  doall_scalar values[3] = {{0}};
  for (int i = 0; i < count; i++) {
    known = known && operands[i]->kind == EXPR_CONSTANT;
    if (known) values[i] = operands[i]->constant;
  }
  if (known && count) return ir_constant(unit, type, ir_evaluate(op, type, operands[0]->type, values));
  IrExpr *expr = count ? fold_identity(op, type, operands) : NULL;
  if (expr) return expr;
  expr = new_expr(unit, EXPR_OP, type, lanes, operands, count);
  expr->op = op;
  expr->exact = exact;
  return expr;
}

IrExpr *ir_op(Unit *unit, IrOp op, doall_type type, int lanes, IrExpr *const *operands) {
  return new_op(unit, op, type, lanes, operands, false);
}

IrExpr *ir_unary(IrOp op, IrExpr *a) {
  if (op == OP_ANY || ir_op_is_question(op)) return ir_op(a->unit, op, DOALL_BOOL, 1, &a);
  return ir_op(a->unit, op, a->type, a->lanes, &a);
}

IrExpr *ir_binary(IrOp op, IrExpr *a, IrExpr *b) {
  doall_type type = ir_op_rule(op) == RULE_COMPARE ? DOALL_BOOL : op == OP_RANDOM ? DOALL_F64 : a->type;
  return ir_op(a->unit, op, type, op == OP_LANE ? 1 : a->lanes, (IrExpr *[]){a, b});
}

IrExpr *ir_select(IrExpr *condition, IrExpr *a, IrExpr *b) {
  return ir_op(a->unit, OP_SELECT, a->type, a->lanes, (IrExpr *[]){condition, a, b});
}

IrExpr *ir_cast(doall_type type, IrExpr *a) { return ir_op(a->unit, OP_CAST, type, a->lanes, &a); }

IrExpr *ir_splat(IrExpr *a, int lanes) {
  return a->lanes == lanes ? a : ir_op(a->unit, OP_SPLAT, a->type, lanes, &a);
}

IrExpr *ir_slide(IrExpr *a, IrExpr *b, int64_t count) {
  return ir_op(a->unit, OP_SLIDE, a->type, a->lanes, (IrExpr *[]){a, b, ir_int(a->unit, count)});
}

IrExpr *ir_with_operands(const IrExpr *expr, IrExpr *const *operands) {
  if (expr->kind == EXPR_OP)
    return new_op(expr->unit, expr->op, expr->type, expr->lanes, operands, expr->exact);
  IrExpr *copy = arena_copy(&expr->unit->arena, expr, sizeof *expr);
  copy->operands = arena_copy(&expr->unit->arena, operands, (size_t)expr->count * sizeof(IrExpr *));
  return copy;
}

static IrExpr *exact_op(IrOp op, IrExpr *a, IrExpr *b) {
  return new_op(a->unit, op, a->type, a->lanes, (IrExpr *[]){a, b}, true);
}

IrExpr *ir_add(IrExpr *a, IrExpr *b) { return exact_op(OP_ADD, a, b); }
IrExpr *ir_sub(IrExpr *a, IrExpr *b) { return exact_op(OP_SUB, a, b); }
IrExpr *ir_mul(IrExpr *a, IrExpr *b) { return exact_op(OP_MUL, a, b); }

IrExpr *ir_plus(IrExpr *a, int64_t b) {
  return b < 0 && b != INT64_MIN ? ir_sub(a, ir_int(a->unit, -b)) : ir_add(a, ir_int(a->unit, b));
}

IrExpr *ir_times(IrExpr *a, int64_t b) { return ir_mul(a, ir_int(a->unit, b)); }
