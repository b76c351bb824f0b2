// The effect of conditions and assignments on a state. Arithmetic that may wrap gives an unknown value.
#include "frontend/depend/invariant.h"
#include "frontend/depend/term.h"
#include "frontend/ir/build.h"

#include <isl/id.h>
#include <isl/space.h>
#include <isl/val.h>

// A union of more convex pieces is replaced by one that holds them all.
enum { MOST_PIECES = 12, LARGEST_SHIFT = 30 };

bool state_tracks(const IrVar *var) {
  return !var->rank && (doall_type_is_integer(var->type) || var->type == DOALL_BOOL);
}

static isl_set *everything(isl_set *kept) {
  return kept ? isl_set_universe(isl_space_params_alloc(isl_set_get_ctx(kept), 0)) : NULL;
}

// NULL stands for the new value of an assignment.
static isl_id *id_of(isl_set *kept, IrVar *var) {
  return kept ? isl_id_alloc(isl_set_get_ctx(kept), var ? var->name : "new", var) : NULL;
}

static int position_of(isl_set *kept, IrVar *var) {
  isl_id *id = id_of(kept, var);
  int position = id ? isl_set_find_dim_by_id(kept, isl_dim_param, id) : -1;
  isl_id_free(id);
  return position;
}

bool state_knows(isl_set *kept, IrVar *var) { return position_of(kept, var) >= 0; }

static isl_pw_aff *variable(isl_set *kept, IrVar *var) {
  return isl_pw_aff_param_on_domain_id(everything(kept), id_of(kept, var));
}

static isl_val *number(isl_set *kept, int64_t value) {
  return isl_val_int_from_si(isl_set_get_ctx(kept), value);
}

static isl_pw_aff *constant(isl_set *kept, int64_t value) {
  return isl_pw_aff_val_on_domain(everything(kept), number(kept, value));
}

static bool is_empty(isl_set *set) {
  bool empty = isl_set_is_empty(set) == isl_bool_true;
  isl_set_free(set);
  return empty;
}

// The value of an integer; NULL if it is not affine, or may have wrapped.
static isl_pw_aff *exact_value(isl_set *kept, IrExpr *expr) {
  isl_pw_aff *value = state_value(kept, expr);
  if (!value || expr->kind != EXPR_OP) return value;
  Range range = range_of_type(expr->type);
  if (expr->op == OP_CAST && range_within(range_of_type(expr->operands[0]->type), range)) return value;
  int64_t highest = range.high < INT64_MAX ? (int64_t)range.high : INT64_MAX;
  isl_set *wraps =
      isl_set_union(isl_pw_aff_lt_set(isl_pw_aff_copy(value), constant(kept, (int64_t)range.low)),
                    isl_pw_aff_gt_set(isl_pw_aff_copy(value), constant(kept, highest)));
  return is_empty(isl_set_intersect(isl_set_copy(kept), wraps)) ? value : isl_pw_aff_free(value);
}

static bool as_number(IrExpr *expr, int64_t *value) {
  return expr->kind == EXPR_CONSTANT && ir_as_int(ir_cast(DOALL_I64, expr), value) &&
         (*value >= 0 || doall_type_is_signed(expr->type));
}

static isl_pw_aff *quotient(isl_set *kept, IrExpr *expr, int64_t divisor) {
  return isl_pw_aff_floor(isl_pw_aff_scale_down_val(exact_value(kept, expr), number(kept, divisor)));
}

static isl_pw_aff *value_with_constant(isl_set *kept, IrOp op, IrExpr *a, int64_t b) {
  if (op == OP_MUL) return isl_pw_aff_scale_val(state_value(kept, a), number(kept, b));
  if (op == OP_FLOOR_DIV && b > 0) return quotient(kept, a, b);
  if (op == OP_MOD && b > 0) return isl_pw_aff_mod_val(exact_value(kept, a), number(kept, b));
  if (b < 0 || b > LARGEST_SHIFT || b >= 8 * doall_type_size(a->type)) return NULL;
  if (op == OP_SHL) return value_with_constant(kept, OP_MUL, a, (int64_t)1 << b);
  return op == OP_SHR ? quotient(kept, a, (int64_t)1 << b) : NULL;
}

isl_pw_aff *state_value(isl_set *kept, IrExpr *expr) {
  int64_t known;
  if (!kept || !doall_type_is_integer(expr->type)) return NULL;
  if (expr->kind == EXPR_CONSTANT) return as_number(expr, &known) ? constant(kept, known) : NULL;
  if (expr->kind != EXPR_OP) return state_tracks(expr->var) ? variable(kept, expr->var) : NULL;
  if (!expr->count) return NULL;
  IrExpr *a = expr->operands[0], *b = expr->operands[expr->count - 1];
  switch (expr->op) {
  case OP_ADD: return isl_pw_aff_add(state_value(kept, a), state_value(kept, b));
  case OP_SUB: return isl_pw_aff_sub(state_value(kept, a), state_value(kept, b));
  case OP_NEG: return isl_pw_aff_neg(state_value(kept, a));
  case OP_MIN: return isl_pw_aff_min(exact_value(kept, a), exact_value(kept, b));
  case OP_MAX: return isl_pw_aff_max(exact_value(kept, a), exact_value(kept, b));
  case OP_CAST: return exact_value(kept, a);
  default:
    if (expr->op == OP_MUL && as_number(a, &known)) return value_with_constant(kept, OP_MUL, b, known);
    return expr->count == 2 && as_number(b, &known) ? value_with_constant(kept, expr->op, a, known) : NULL;
  }
}

static isl_set *assume_comparison(isl_set *state, IrExpr *condition, bool truth) {
  isl_pw_aff *a = exact_value(state, condition->operands[0]), *b = exact_value(state, condition->operands[1]);
  if (!a || !b) {
    isl_pw_aff_free(a);
    isl_pw_aff_free(b);
    return state;
  }
  switch (condition->op) {
  case OP_LT: return isl_set_intersect(state, (truth ? isl_pw_aff_lt_set : isl_pw_aff_ge_set)(a, b));
  case OP_LE: return isl_set_intersect(state, (truth ? isl_pw_aff_le_set : isl_pw_aff_gt_set)(a, b));
  default:
    return isl_set_intersect(
        state, (truth == (condition->op == OP_EQ) ? isl_pw_aff_eq_set : isl_pw_aff_ne_set)(a, b));
  }
}

static isl_set *assume_flag(isl_set *state, IrVar *flag, bool truth) {
  isl_set *where = state ? isl_pw_aff_eq_set(variable(state, flag), constant(state, truth)) : NULL;
  return isl_set_intersect(state, where);
}

isl_set *state_assume(isl_set *state, IrExpr *condition, bool truth) {
  if (condition->kind == EXPR_CONSTANT)
    return ir_is_bool(condition, truth) ? state : isl_set_subtract(state, everything(state));
  if (condition->kind != EXPR_OP) return condition->count ? state : assume_flag(state, condition->var, truth);
  IrExpr **operands = condition->operands;
  switch (condition->op) {
  case OP_NOT: return state_assume(state, operands[0], !truth);
  case OP_AND:
  case OP_OR: {
    isl_set *first = state_assume(isl_set_copy(state), operands[0], truth);
    if (truth != (condition->op == OP_AND))
      return isl_set_union(first, state_assume(state_assume(state, operands[0], !truth), operands[1], truth));
    isl_set_free(state);
    return state_assume(first, operands[1], truth);
  }
  case OP_LT:
  case OP_LE:
  case OP_EQ:
  case OP_NE: return assume_comparison(state, condition, truth);
  default: return state;
  }
}

bool state_proves(isl_set *kept, IrExpr *condition) {
  if (ir_is_op(condition, OP_AND))
    return state_proves(kept, condition->operands[0]) && state_proves(kept, condition->operands[1]);
  return is_empty(state_assume(isl_set_copy(kept), condition, false));
}

isl_set *state_forget(isl_set *state, IrVar *var) {
  int position = position_of(state, var);
  if (position < 0) return state;
  return isl_set_remove_divs(isl_set_project_out(state, isl_dim_param, (unsigned)position, 1));
}

isl_set *state_keep(isl_set *state, IrVars vars) {
  for (int i = isl_set_dim(state, isl_dim_param) - 1; state && i >= 0; i--) {
    isl_id *id = isl_set_get_dim_id(state, isl_dim_param, (unsigned)i);
    IrVar *var = isl_id_get_user(id);
    isl_id_free(id);
    if (!ir_has_var(vars, var)) state = state_forget(state, var);
  }
  return state;
}

isl_set *state_join(isl_set *state, isl_set *other) {
  state = isl_set_coalesce(isl_set_union(state, other));
  return isl_set_n_basic_set(state) > MOST_PIECES ? isl_set_from_basic_set(isl_set_simple_hull(state))
                                                  : state;
}

static isl_set *assign_flag(isl_set *state, IrVar *flag, IrExpr *value, bool truth) {
  return assume_flag(state_forget(state_assume(state, value, truth), flag), flag, truth);
}

isl_set *state_assign(isl_set *state, IrVar *var, IrExpr *value) {
  if (!state_tracks(var)) return state;
  if (ir_is_op(value, OP_SELECT)) {
    isl_set *chosen = state_assume(isl_set_copy(state), value->operands[0], true);
    return state_join(state_assign(chosen, var, value->operands[1]),
                      state_assign(state_assume(state, value->operands[0], false), var, value->operands[2]));
  }
  if (var->type == DOALL_BOOL) {
    isl_set *set = assign_flag(isl_set_copy(state), var, value, true);
    return state_join(set, assign_flag(state, var, value, false));
  }
  isl_pw_aff *known = exact_value(state, value);
  if (!known) return state_forget(state, var);
  isl_set *assigned = isl_pw_aff_eq_set(variable(state, NULL), known);
  state = state_forget(isl_set_intersect(state, assigned), var);
  int position = position_of(state, NULL);
  if (position < 0) return state;
  isl_id *id = id_of(state, var);
  return isl_set_set_dim_id(state, isl_dim_param, (unsigned)position, id);
}
