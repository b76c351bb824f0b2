#include "frontend/depend/footprint.h"
#include "frontend/depend/region.h"
#include "frontend/ir/build.h"

// A subscript with more clamps and choices than this is left to isl in one piece.
enum { MOST_CHOICES = 4 };

Survey *footprint_survey(Unit *unit, IrFunction *function) {
  return model_create(unit, function, (ModelOptions){0});
}

void footprint_release(Survey *survey) { model_release(survey); }

Footprint footprint_whole(IrVar *array, bool writes) {
  Unit *unit = array->ref->unit;
  IrExpr *least = ir_int(unit, INT64_MIN), *greatest = ir_int(unit, INT64_MAX);
  return (Footprint){array, writes, false, least, greatest, ir_int(unit, 0), least, greatest};
}

typedef struct {
  Model *model;
  Point *point;
  Term *counter; // NULL unless slopes are wanted
  const Access *access;
  Footprints found;
} Tracer;

static bool loads_array(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD && expr->count > 0;
}

// No element can be loaded yet, since the place that runs the statement may not hold it.
static IrExpr *express(const Tracer *t, Term *term) {
  IrExpr *expr = term ? express_term(t->model, t->point, term) : NULL;
  return expr && !ir_any_expr(expr, loads_array, NULL) ? expr : NULL;
}

// The values that a term takes where the facts hold.
static isl_set *values_of(const Tracer *t, const Fact *facts, Term *term) {
  affine_begin(t->model);
  Region region = {.model = t->model, .point = t->point};
  isl_set *set = isl_map_range(region_map(&region, t->access->point, facts, &term, 1));
  for (int i = isl_set_dim(set, isl_dim_param) - 1; set && i >= 0; i--)
    if (!express(t, affine_parameter(set, i))) set = isl_set_project_out(set, isl_dim_param, (unsigned)i, 1);
  return isl_set_remove_divs(set);
}

// Where the set is empty the bound is arbitrary, and any rows will do.
static void narrow_bound(const Tracer *t, isl_set *values, bool upper, Term *test, IrExpr **bound) {
  isl_pw_aff *extreme = upper ? isl_set_dim_max(values, 0) : isl_set_dim_min(values, 0);
  if (isl_pw_aff_involves_nan(extreme) != isl_bool_false || isl_pw_aff_n_piece(extreme) == 0) {
    isl_pw_aff_free(extreme);
    return;
  }
  isl_set *context = isl_set_from_basic_set(isl_set_simple_hull(isl_pw_aff_domain(isl_pw_aff_copy(extreme))));
  IrExpr *value = express(t, express_value(t->model, extreme, context, true)), *valid = express(t, test);
  if (value && valid) *bound = ir_select(valid, value, *bound);
}

static void find_bounds(const Tracer *t, const Fact *facts, Term *term, IrExpr **low, IrExpr **high) {
  IrExpr *fixed = express(t, term);
  if (fixed) {
    *low = *high = fixed;
    return;
  }
  Term *test = term_bool(&t->model->terms, true);
  isl_set *values = express_moderate(t->model, values_of(t, facts, term), &test);
  narrow_bound(t, isl_set_copy(values), false, test, low);
  narrow_bound(t, values, true, test, high);
}

// Takes the multiples of the loop's variable out of a subscript, and returns what is left.
static Term *take_slope(const Tracer *t, Term *row, IrExpr **slope) {
  Term *zero = term_int(row->table, 0), *total = zero, *rest = row;
  Sum sum = term_as_sum(&row);
  for (int i = 0; t->counter && row->type == DOALL_I64 && i < sum.count; i++) {
    Term *atom = sum.atoms[i], *own = term_slope(atom, t->counter);
    if (!own || own == zero) continue;
    total = term_add_multiple(total, sum.factors[i], own);
    rest = term_add_multiple(rest, -sum.factors[i], atom);
    rest = term_add_multiple(rest, sum.factors[i], term_substitute(atom, t->counter, zero));
  }
  IrExpr *expressed = express(t, total);
  if (expressed) *slope = expressed;
  return expressed ? rest : row;
}

static bool is_guarded(const Tracer *t, const Fact *facts) {
  for (; facts && facts != t->point->facts; facts = facts->earlier)
    if (facts->kind == FACT_GUARD && term_is_affine_below(facts->condition, t->point->depth)) return true;
  return false;
}

static bool same_footprint(const Footprint *a, const Footprint *b) {
  return a->array == b->array && a->ring == b->ring && ir_equal(a->from, b->from) && ir_equal(a->to, b->to) &&
         ir_equal(a->slope, b->slope) && ir_equal(a->below, b->below) && ir_equal(a->above, b->above);
}

static void add_footprint(Tracer *t, const Fact *facts, Term *row, bool ring) {
  Footprint footprint = footprint_whole(t->access->var, t->access->writes);
  footprint.ring = ring;
  find_bounds(t, facts, take_slope(t, row, &footprint.slope), &footprint.below, &footprint.above);
  if (t->counter && ir_is_int(footprint.slope, 0) && is_guarded(t, facts))
    find_bounds(t, facts, t->counter, &footprint.from, &footprint.to);
  EACH (known, t->found) {
    if (!same_footprint(known, &footprint)) continue;
    known->writes |= footprint.writes;
    return;
  }
  PUSH(&t->model->unit->arena, t->found, footprint);
}

// A clamp or a choice is traced one side at a time, so that its rare side costs only the iterations that take
// it.
static void trace(Tracer *t, const Fact *facts, Term *row, bool ring, int choices) {
  Term **operands = row->operands, *first = NULL;
  if (!t->counter || row->depth <= t->point->depth || choices == MOST_CHOICES) {
    add_footprint(t, facts, row, ring);
    return;
  }
  if (term_is_op(row, OP_MOD) && operands[1] == t->access->extents[0]) {
    trace(t, facts, operands[0], true, choices);
    return;
  }
  if (term_is_op(row, OP_SELECT)) first = *operands++;
  if (term_is_op(row, OP_MIN)) first = term_binary(OP_LE, operands[0], operands[1]);
  if (term_is_op(row, OP_MAX)) first = term_binary(OP_LE, operands[1], operands[0]);
  if (!first) {
    add_footprint(t, facts, row, ring);
    return;
  }
  trace(t, model_assume(t->model, facts, FACT_GUARD, first), operands[0], ring, choices + 1);
  trace(t, model_assume(t->model, facts, FACT_GUARD, term_not(first)), operands[1], ring, choices + 1);
}

static bool counts(const Tracer *t, const Access *access, FootprintScope scope) {
  IrStmtKind kind = access->point->stmt->kind;
  if (access->var->rank == 0 || (scope == FOOTPRINT_OWN && access->point != t->point)) return false;
  if (!access->place && (kind == STMT_RETURN || kind == STMT_LEAVE)) return false;
  const Point *definition = model_definition(t->model, access->var);
  return definition != t->point && !point_contains(t->point, definition) && t->point->stmt->kind != STMT_SWAP;
}

Footprints footprint_of(Survey *survey, const IrStmt *stmt, FootprintScope scope) {
  Tracer t = {.model = survey};
  EACH (point, survey->points)
    if ((*point)->stmt == stmt) t.point = *point;
  if (!t.point) return t.found;
  t.counter = scope == FOOTPRINT_ITERATIONS ? t.point->counter : NULL;
  for (int i = t.point->first_access; i < t.point->end_access; i++) {
    t.access = survey->accesses.items[i];
    if (counts(&t, t.access, scope)) trace(&t, t.access->facts, t.access->subscripts[0], false, 0);
  }
  return t.found;
}
