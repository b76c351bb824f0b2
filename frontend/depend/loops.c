// Value-based flow, cuts, conditions and skews of one loop.
#include "frontend/depend/loops.h"
#include "frontend/depend/region.h"

#include <isl/constraint.h>
#include <isl/local_space.h>
#include <isl/space.h>

// A version of a loop is of no use unless it can run for this many iterations.
enum { LONG_LOOP = 64 };

static bool is_empty(isl_map *map) { return affine_is_empty(isl_map_wrap(map)); }

bool depend_rounds_as_written(const IrStmt *stmt) {
  return stmt->kind == STMT_UPDATE && stmt->store.grouping == GROUPING_WRITTEN &&
         doall_type_is_float(stmt->store.place->type) &&
         (stmt->store.op == OP_ADD || stmt->store.op == OP_MUL);
}

// Whether two accesses must keep their order wherever they meet.
static bool are_ordered(const Region *region, const Touch *a, const Touch *b) {
  if (!region_related(region, a, b)) return false;
  bool rounds =
      depend_rounds_as_written(a->access->point->stmt) || depend_rounds_as_written(b->access->point->stmt);
  return !region_commute(a, b) || (rounds && region->model->unit->strict_fp);
}

static bool meets_within(Region *region, Touch *from, Touch *to) {
  affine_begin(region->model);
  isl_map *pairs = region_keep_earlier(region, from, to, region_meetings(region, from, to));
  if (isl_map_is_empty(pairs) == isl_bool_false) pairs = region_in_context(region, pairs);
  return !is_empty(pairs);
}

Dependences depend_within(Unit *unit, IrFunction *function, IrStmt *loop) {
  Region region = region_open(unit, function, loop);
  Dependences all = {0};
  EACH (from, region.touches)
    EACH (to, region.touches) {
      const Access *a = from->access, *b = to->access;
      if (a->point == b->point || !region_related(&region, from, to) || !meets_within(&region, from, to))
        continue;
      PUSH(&unit->arena, all,
           (Dependence){.kind = !a->writes ? DEPEND_ANTI
                                : b->reads ? DEPEND_FLOW
                                           : DEPEND_OUTPUT,
                        .var = a->var,
                        .from = a->point->stmt,
                        .to = b->point->stmt,
                        .from_index = from->index,
                        .to_index = to->index,
                        .constant = true,
                        .commutes = region_commute(from, to)});
    }
  region_close(&region);
  return all;
}

// Subtracting the elements that narrow arithmetic reaches can take isl for ever, whatever its budget.
static bool truncates(const Access *access) {
  for (int d = 0; d < access->var->rank; d++)
    if (access->subscripts[d]->truncates) return true;
  return false;
}

static bool is_sure_write(const Touch *touch, const IrVar *array) {
  return touch->access->var == array && touch->access->writes && touch->exact && !truncates(touch->access);
}

static bool has_fact(const Fact *facts, const Fact *wanted) {
  while (facts && facts != wanted) facts = facts->earlier;
  return facts;
}

// As is_sure_write, given that the read is made: a condition on data is no obstacle if it holds for both.
static bool is_sure_before(const Region *region, const Touch *write, const Touch *read) {
  const Access *access = write->access;
  int depth = region->point->depth;
  if (access->var != read->access->var || access->reads || access->possible || truncates(access))
    return false;
  for (int d = 0; d < access->var->rank; d++)
    if (!term_is_affine_below(access->subscripts[d], depth)) return false;
  for (const Fact *fact = access->facts; fact != region->point->facts; fact = fact->earlier) {
    bool shared = fact->kind == FACT_GUARD && fact->condition->depth <= depth + 1 &&
                  has_fact(read->access->facts, fact);
    if (fact->kind != FACT_CHECK && !shared && !term_is_affine_below(fact->condition, depth)) return false;
  }
  return true;
}

static bool is_covered(Region *region, Touch *read) {
  affine_begin(region->model);
  isl_map *exposed = region_relation(region, read);
  EACH (write, region->touches) {
    if (!is_sure_before(region, write, read)) continue;
    isl_map *written = region_relation(region, write);
    isl_map *pairs = isl_map_from_domain_and_range(isl_map_domain(isl_map_copy(written)),
                                                   isl_map_domain(isl_map_copy(exposed)));
    pairs = isl_map_reverse(region_keep_earlier(region, write, read, pairs));
    exposed = isl_map_subtract(exposed, isl_map_apply_range(pairs, written));
  }
  return is_empty(region_in_context(region, exposed));
}

// Drops the loops inside the region's own from one side of a relation.
static isl_map *outermost(isl_map *map, enum isl_dim_type side) {
  isl_size count = isl_map_dim(map, side);
  return count < 1 ? isl_map_free(map) : isl_map_project_out(map, side, 1, (unsigned)count - 1);
}

static bool is_rewritten_last(Region *region, Touch *write) {
  Model *model = region->model;
  affine_begin(model);
  Term *last = term_plus(region->point->counter->operands[1], -1);
  isl_set *left = isl_map_range(region_relation(region, write));
  EACH (other, region->touches)
    if (is_sure_write(other, write->access->var))
      left = isl_set_subtract(left, isl_set_apply(isl_set_from_pw_aff(affine_value(model, last)),
                                                  outermost(region_relation(region, other), isl_dim_in)));
  return affine_is_empty(affine_narrow(model, left, region->point->facts, NULL));
}

bool depend_is_scratch(Unit *unit, IrFunction *function, IrStmt *loop, const IrVar *array, bool last_value) {
  Region region = region_open(unit, function, loop);
  bool scratch = true;
  EACH (touch, region.touches) {
    if (touch->access->var != array) continue;
    if (touch->access->reads) scratch = scratch && is_covered(&region, touch);
    if (touch->access->writes && last_value) scratch = scratch && is_rewritten_last(&region, touch);
  }
  region_close(&region);
  return scratch;
}

static bool is_stale(Region *region, Touch *read) {
  bool overwritten = false;
  EACH (write, region->touches) {
    if (write == read || !region_related(region, write, read)) continue;
    if (region_carries(region, write, read, NULL) || meets_within(region, write, read)) return false;
    overwritten = overwritten || region_carries(region, read, write, NULL);
  }
  return overwritten;
}

DependReads depend_stale_reads(Unit *unit, IrFunction *function, IrStmt *loop, const IrVar *array) {
  Region region = region_open(unit, function, loop);
  DependReads reads = {0};
  EACH (touch, region.touches) {
    const Access *access = touch->access;
    if (access->var == array && access->place && !access->writes && is_stale(&region, touch))
      PUSH(&unit->arena, reads, (DependRead){access->point->stmt, access->place});
  }
  region_close(&region);
  return reads;
}

// At least the pairs of iterations that arrays keep in order; NULL if they are not known. Remainders are
// dropped, since they can make isl's numbers grow without its count of operations growing.
static isl_map *ordered_iterations(Region *region) {
  isl_map *all = isl_map_empty(isl_space_alloc(region->model->isl, 0, 1, 1));
  EACH (from, region->touches)
    EACH (to, region->touches) {
      isl_map *pairs = NULL;
      if (all && from->access->var->rank && are_ordered(region, from, to) &&
          region_carries(region, from, to, &pairs))
        all = isl_map_union(all, isl_map_remove_divs(outermost(outermost(pairs, isl_dim_in), isl_dim_out)));
    }
  affine_begin(region->model);
  return isl_map_coalesce(all);
}

static bool follows_at_once(isl_pw_aff *earlier, isl_pw_aff *later) {
  if (!earlier) return false;
  isl_pw_aff *next =
      isl_pw_aff_add_constant_val(isl_pw_aff_copy(earlier), isl_val_one(isl_pw_aff_get_ctx(earlier)));
  return affine_is_empty(isl_pw_aff_ne_set(next, isl_pw_aff_copy(later)));
}

// Each cut is at the first iteration that depends on another since the last cut.
static DependCuts cut_at_sinks(Region *region, isl_map *pairs, int most) {
  Model *model = region->model;
  DependCuts cuts = {0};
  isl_pw_aff *previous = NULL;
  while (cuts.count < most && isl_map_is_empty(pairs) == isl_bool_false) {
    isl_pw_aff *cut =
        isl_pw_aff_coalesce(isl_set_dim_min(isl_set_remove_divs(isl_map_range(isl_map_copy(pairs))), 0));
    bool adjacent = follows_at_once(previous, cut);
    Term *term = express_value(model, isl_pw_aff_copy(cut), isl_pw_aff_domain(isl_pw_aff_copy(cut)), true);
    IrExpr *at = term ? express_term(model, region->point, term) : NULL;
    isl_map *onwards = isl_map_lex_le(isl_space_set_alloc(model->isl, 0, 1));
    pairs =
        isl_map_intersect_domain(pairs, isl_set_apply(isl_set_from_pw_aff(isl_pw_aff_copy(cut)), onwards));
    if (!at) pairs = isl_map_free(pairs);
    PUSH(&model->unit->arena, cuts, (DependCut){adjacent ? NULL : at});
    isl_pw_aff_free(previous);
    previous = cut;
  }
  isl_pw_aff_free(previous);
  return is_empty(pairs) ? cuts : (DependCuts){0};
}

DependCuts depend_cuts(Unit *unit, IrFunction *function, IrStmt *loop, int most) {
  Region region = region_open(unit, function, loop);
  DependCuts cuts = cut_at_sinks(&region, ordered_iterations(&region), most);
  region_close(&region);
  return cuts;
}

// Keeps the pairs in which `skew` times the distance in the first loop, plus that in the loop `d`, times
// `sign`, is at least `least`.
static isl_map *keep_distant(isl_map *pairs, int skew, int d, int sign, int least) {
  if (!pairs) return NULL;
  isl_constraint *far = isl_constraint_alloc_inequality(isl_local_space_from_space(isl_map_get_space(pairs)));
  far = isl_constraint_set_coefficient_si(far, isl_dim_in, 0, -sign * skew);
  far = isl_constraint_set_coefficient_si(far, isl_dim_out, 0, sign * skew);
  far = isl_constraint_set_coefficient_si(far, isl_dim_in, d, -sign);
  far = isl_constraint_set_coefficient_si(far, isl_dim_out, d, sign);
  return isl_map_add_constraint(pairs, isl_constraint_set_constant_si(far, -least));
}

// Narrows the parameters to those for which an access is made, and each loop around it is long if it can be.
static isl_set *keep_busy(Region *region, Touch *touch, isl_set *parameters) {
  isl_set *instances = isl_map_domain(region_relation(region, touch));
  for (int d = 0; d < isl_set_dim(instances, isl_dim_set); d++) {
    isl_map *pairs = isl_map_from_domain_and_range(isl_set_copy(instances), isl_set_copy(instances));
    isl_set *busy = isl_map_params(keep_distant(pairs, 0, d, 1, LONG_LOOP));
    if (d == 0 || !affine_is_empty(isl_set_copy(busy)))
      parameters = isl_set_intersect(parameters, busy);
    else
      isl_set_free(busy);
  }
  isl_set_free(instances);
  return parameters;
}

IrExpr *depend_independent_if(Unit *unit, IrFunction *function, IrStmt *loop) {
  Region region = region_open(unit, function, loop);
  Model *model = region.model;
  isl_set *danger = isl_set_remove_divs(isl_map_params(ordered_iterations(&region))),
          *busy = affine_universe(model);
  EACH (touch, region.touches)
    if (touch->access->var->rank) busy = keep_busy(&region, touch, busy);
  busy = isl_set_subtract(affine_narrow(model, busy, region.point->facts, NULL), isl_set_copy(danger));
  bool useful = isl_set_is_empty(busy) == isl_bool_false;
  isl_set_free(busy);
  affine_begin(model);
  Term *test = useful ? express_outside(model, region.point, isl_set_copy(danger)) : NULL;
  isl_set_free(danger);
  IrExpr *result = test ? express_term(model, region.point, test) : NULL;
  region_close(&region);
  return result;
}

static int skew_of_pair(Region *region, Touch *from, Touch *to, int skew, int most) {
  isl_map *pairs = NULL;
  if (!are_ordered(region, from, to) || !region_carries(region, from, to, &pairs)) return skew;
  while (skew <= most && !is_empty(keep_distant(isl_map_copy(pairs), skew, 1, -1, 1))) skew++;
  isl_map_free(pairs);
  return skew;
}

int depend_least_skew(Unit *unit, IrFunction *function, IrStmt *loop, int most) {
  Region region = region_open(unit, function, loop);
  int skew = 0;
  EACH (from, region.touches)
    EACH (to, region.touches)
      if (skew <= most) skew = skew_of_pair(&region, from, to, skew, most);
  region_close(&region);
  return skew <= most ? skew : -1;
}
