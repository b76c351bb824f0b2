// The way back: from isl to terms, and from terms to the IR.
#include "frontend/depend/affine.h"
#include "frontend/ir/build.h"

#include <isl/ast_build.h>

// Small multiples of values in this range cannot wrap.
static const Range MODERATE = {-4 * (Wide)DOALL_EXTENT_LIMIT, 4 * (Wide)DOALL_EXTENT_LIMIT};

static bool is_current(const Name *name, const Point *point) {
  return name->from < point->time && point->time <= *name->until;
}

// What is added comes first, then what is subtracted, then the offset, unless nothing else is added.
static IrExpr *express_sum(Model *model, const Point *point, const Term *term) {
  IrExpr *total = NULL;
  int64_t offset = term->offset;
  for (int subtracting = 0; subtracting < 2; subtracting++) {
    if (subtracting && !total) {
      total = ir_number(model->unit, term->type, offset);
      offset = 0;
    }
    for (int i = 0; i < term->count; i++) {
      int64_t factor = term->factors[i];
      if ((factor < 0) != subtracting) continue;
      IrExpr *part = express_term(model, point, term->operands[i]);
      if (!part) return NULL;
      part = ir_binary(OP_MUL, ir_number(model->unit, term->type, subtracting ? -factor : factor), part);
      total = total ? ir_binary(subtracting ? OP_SUB : OP_ADD, total, part) : part;
    }
  }
  bool lowers = offset < 0 && offset != INT64_MIN;
  return ir_binary(lowers ? OP_SUB : OP_ADD, total,
                   ir_number(model->unit, term->type, lowers ? -offset : offset));
}

// An element can be loaded early if the array has the same contents there, and the subscripts are in bounds.
static bool can_load(Model *model, const Point *point, const Term *load) {
  const Name *name = load->operands[0]->names;
  while (name && !is_current(name, point)) name = name->next;
  for (int d = 0; name && d < load->var->rank; d++) {
    Term *in_bounds = term_below(load->operands[d + 1], model_term(model, load->var->extent[d]));
    if (in_bounds->depth > point->depth || !affine_implies(model, point->facts, in_bounds)) return false;
  }
  return name;
}

IrExpr *express_term(Model *model, const Point *point, Term *term) {
  if (term->kind == TERM_CONSTANT) return ir_constant(model->unit, term->type, term->constant);
  if (term->depth > point->depth) return NULL;
  IrExpr *named = NULL;
  for (const Name *name = term->names; name; name = name->next)
    if (name->expr && is_current(name, point) && (!named || name->expr->kind == EXPR_VALUE))
      named = name->expr;
  if (named || term->kind > TERM_LOAD) return named;
  if (term->kind == TERM_SUM) return express_sum(model, point, term);
  bool loads = term->kind == TERM_LOAD;
  IrExpr *operands[IR_MAX_RANK + 1];
  for (int i = loads; i < term->count; i++) {
    operands[i] = express_term(model, point, term->operands[i]);
    if (!operands[i]) return NULL;
  }
  if (!loads) return ir_op(model->unit, term->op, term->type, 1, operands);
  return can_load(model, point, term) ? ir_load(term->var, operands + 1) : NULL;
}

// A term with the range of its mathematical value. Sums may wrap on the way, if they end within an i64.
typedef struct {
  Term *term;
  Range range;
} Bounded;

static bool fits(Bounded value) { return value.term && range_within(value.range, range_of_type(DOALL_I64)); }

// Compares two sums of which one might wrap, as in k + 2 <= n, by leaving the large value alone: k <= n - 2.
static Term *compare_rearranged(IrOp op, Bounded a, Bounded b) {
  Term *gap = term_add_multiple(a.term, -1, b.term);
  if (gap->kind != TERM_SUM || gap->symbol ||
      !range_within(gap->unwrapped, range_of_op(OP_SUB, a.range, b.range)))
    return NULL;
  for (int i = 0; i < gap->count; i++) {
    int64_t factor = gap->factors[i];
    if (factor != 1 && factor != -1) continue;
    Term *atom = gap->operands[i], *rest = term_add_multiple(atom, -factor, gap);
    if (rest->kind == TERM_SUM && (rest->symbol || term_wraps(rest))) continue;
    return factor > 0 ? term_binary(op, atom, rest) : term_binary(op, rest, atom);
  }
  return NULL;
}

static Bounded combine(IrOp op, Bounded a, Bounded b) {
  if (a.term && b.term && ir_op_rule(op) == RULE_COMPARE && (!fits(a) || !fits(b)))
    return (Bounded){compare_rearranged(op, a, b), {0, 1}};
  bool modular = op == OP_ADD || op == OP_SUB || op == OP_MUL;
  if (!a.term || !b.term || (!modular && (!fits(a) || !fits(b)))) return (Bounded){0};
  Term *term = term_binary(op, a.term, b.term);
  return (Bounded){term, term->type == DOALL_BOOL ? term->range : range_of_op(op, a.range, b.range)};
}

static Bounded convert_leaf(Model *model, isl_ast_expr *expr, bool moderate) {
  if (isl_ast_expr_get_type(expr) == isl_ast_expr_id) {
    isl_id *id = isl_ast_expr_id_get_id(expr);
    Term *symbol = isl_id_get_user(id);
    isl_id_free(id);
    if (!symbol) return (Bounded){0};
    bool clipped = moderate && !range_within(symbol->range, MODERATE);
    return (Bounded){term_cast(DOALL_I64, symbol), clipped ? MODERATE : symbol->range};
  }
  isl_val *value = isl_ast_expr_int_get_val(expr);
  bool small = value && isl_val_cmp_si(value, INT64_MIN) >= 0 && isl_val_cmp_si(value, INT64_MAX) <= 0;
  Term *term = small ? term_int(&model->terms, isl_val_get_num_si(value)) : NULL;
  isl_val_free(value);
  return term ? (Bounded){term, term->range} : (Bounded){0};
}

static Bounded as_bool(Bounded value) {
  return fits(value) ? (Bounded){term_cast(DOALL_BOOL, value.term), {0, 1}} : (Bounded){0};
}

static Bounded convert_pair(enum isl_ast_expr_op_type type, Bounded a, Bounded b) {
  switch (type) {
  case isl_ast_expr_op_and:
  case isl_ast_expr_op_and_then: return combine(OP_AND, as_bool(a), as_bool(b));
  case isl_ast_expr_op_or:
  case isl_ast_expr_op_or_else: return combine(OP_OR, as_bool(a), as_bool(b));
  case isl_ast_expr_op_max: return combine(OP_MAX, a, b);
  case isl_ast_expr_op_min: return combine(OP_MIN, a, b);
  case isl_ast_expr_op_add: return combine(OP_ADD, a, b);
  case isl_ast_expr_op_sub: return combine(OP_SUB, a, b);
  case isl_ast_expr_op_mul: return combine(OP_MUL, a, b);
  case isl_ast_expr_op_div:
  case isl_ast_expr_op_fdiv_q:
  case isl_ast_expr_op_pdiv_q: return combine(OP_FLOOR_DIV, a, b);
  case isl_ast_expr_op_pdiv_r:
  case isl_ast_expr_op_zdiv_r: return combine(OP_MOD, a, b);
  case isl_ast_expr_op_eq: return combine(OP_EQ, a, b);
  case isl_ast_expr_op_le: return combine(OP_LE, a, b);
  case isl_ast_expr_op_lt: return combine(OP_LT, a, b);
  case isl_ast_expr_op_ge: return combine(OP_LE, b, a);
  case isl_ast_expr_op_gt: return combine(OP_LT, b, a);
  default: return (Bounded){0};
  }
}

static Bounded convert(Model *model, isl_ast_expr *expr, bool moderate);

static Bounded convert_op(Model *model, isl_ast_expr *expr, bool moderate) {
  enum isl_ast_expr_op_type type = isl_ast_expr_op_get_type(expr);
  Bounded result = convert(model, isl_ast_expr_op_get_arg(expr, 0), moderate);
  if (type == isl_ast_expr_op_minus)
    return combine(OP_SUB, (Bounded){term_int(&model->terms, 0), {0, 0}}, result);
  if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select) {
    Bounded a = convert(model, isl_ast_expr_op_get_arg(expr, 1), moderate);
    Bounded b = convert(model, isl_ast_expr_op_get_arg(expr, 2), moderate);
    if (!fits(result) || !a.term || !b.term) return (Bounded){0};
    return (Bounded){term_select(as_bool(result).term, a.term, b.term),
                     range_of_op(OP_SELECT, a.range, b.range)};
  }
  for (int i = 1; i < isl_ast_expr_op_get_n_arg(expr); i++)
    result = convert_pair(type, result, convert(model, isl_ast_expr_op_get_arg(expr, i), moderate));
  return result;
}

static Bounded convert(Model *model, isl_ast_expr *expr, bool moderate) {
  if (!expr) return (Bounded){0};
  bool leaf = isl_ast_expr_get_type(expr) != isl_ast_expr_op;
  Bounded result = leaf ? convert_leaf(model, expr, moderate) : convert_op(model, expr, moderate);
  isl_ast_expr_free(expr);
  return result;
}

Term *express_ast(Model *model, isl_ast_expr *expr, bool moderate) {
  Bounded result = convert(model, expr, moderate);
  return fits(result) ? result.term : NULL;
}

Term *express_value(Model *model, isl_pw_aff *value, isl_set *context, bool moderate) {
  value = isl_pw_aff_coalesce(isl_pw_aff_gist_params(value, context));
  isl_ast_build *build = isl_ast_build_from_context(isl_set_universe(isl_pw_aff_get_domain_space(value)));
  isl_ast_expr *expr = build ? isl_ast_build_expr_from_pw_aff(build, isl_pw_aff_copy(value)) : NULL;
  isl_pw_aff_free(value);
  isl_ast_build_free(build);
  return express_ast(model, expr, moderate);
}

Term *express_set(Model *model, isl_set *parameters, isl_set *context, bool moderate) {
  parameters = isl_set_coalesce(isl_set_gist(isl_set_coalesce(isl_set_compute_divs(parameters)), context));
  isl_ast_build *build = isl_ast_build_from_context(isl_set_universe(isl_set_get_space(parameters)));
  isl_ast_expr *expr = build ? isl_ast_build_expr_from_set(build, isl_set_copy(parameters)) : NULL;
  isl_set_free(parameters);
  isl_ast_build_free(build);
  Term *term = express_ast(model, expr, moderate);
  return term ? term_cast(DOALL_BOOL, term) : NULL;
}

isl_set *express_moderate(Model *model, isl_set *set, Term **test) {
  for (int i = 0; i < isl_set_dim(set, isl_dim_param); i++) {
    Term *symbol = affine_parameter(set, i);
    if (range_within(symbol->range, MODERATE)) continue;
    int64_t low = doall_type_is_signed(symbol->type) ? (int64_t)MODERATE.low : 0;
    Term *within = term_and(
        term_binary(OP_LE, term_number(&model->terms, symbol->type, low), symbol),
        term_binary(OP_LE, symbol, term_number(&model->terms, symbol->type, (int64_t)MODERATE.high)));
    *test = term_and(*test, within);
    set = isl_set_intersect_params(set, affine_truth(model, within));
  }
  return set;
}

// Projects out the parameters that cannot be computed before a statement.
static isl_set *keep_expressible(Model *model, const Point *point, isl_set *set) {
  for (int i = isl_set_dim(set, isl_dim_param) - 1; set && i >= 0; i--)
    if (!express_term(model, point, affine_parameter(set, i)))
      set = isl_set_project_out(set, isl_dim_param, (unsigned)i, 1);
  return set;
}

Term *express_outside(Model *model, const Point *point, isl_set *danger) {
  Term *test = term_bool(&model->terms, true);
  danger = express_moderate(model, keep_expressible(model, point, danger), &test);
  isl_set *context = keep_expressible(model, point, affine_context(model, point, danger));
  context = isl_set_intersect(
      context, express_moderate(model, isl_set_universe(isl_set_get_space(danger)), &(Term *){test}));
  Term *inside = express_set(model, danger, isl_set_from_basic_set(isl_set_simple_hull(context)), true);
  return inside && !term_is(inside, true) ? term_and(test, term_not(inside)) : NULL;
}
