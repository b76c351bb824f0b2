// The accesses under a loop or a par, and the instances in which they meet.
#include "frontend/depend/region.h"

#include <isl/constraint.h>

#include <isl/local_space.h>
#include <isl/space.h>

// A subscript that moves by less than this in each iteration cannot wrap round to an earlier value.
enum { LARGEST_SLOPE = 1 << 15 };
// Pairs of accesses grow with the square of a loop's length. After this many, any that might meet do.
enum { MOST_QUESTIONS = 8192 };

static bool is_loop(const Region *region) { return region->point->counter; }

static bool is_shared(const Region *region, const Access *access) {
  if (!is_loop(region)) return true;
  return access->var->space != SPACE_VALUE &&
         !point_contains(region->point, model_definition(region->model, access->var));
}

static void note_term(const Region *region, Touch *touch, const Term *term) {
  touch->exact &= term_is_affine_below(term, region->point->depth);
  touch->sized &= term_is_sized(term);
}

static Touch new_touch(const Region *region, Access *access) {
  const Point *statement = access->point;
  while (statement->parent != region->point) statement = statement->parent;
  Touch touch = {.access = access,
                 .index = is_loop(region) ? statement->index : statement->branch,
                 .exact = !access->possible,
                 .sized = !access->possible};
  for (int d = 0; d < access->var->rank; d++) note_term(region, &touch, access->subscripts[d]);
  for (const Fact *fact = access->facts; fact != region->point->facts; fact = fact->earlier)
    if (fact->kind != FACT_CHECK) note_term(region, &touch, fact->condition);
  return touch;
}

static bool plainly_apart(const Region *region, Term *a, Term *b);

// The first access to an array, and the dimensions in which all the others have its subscripts.
typedef struct {
  const Access *first;
  unsigned agreed;
} Agreement;

// This spares the commonest long loops the comparison of every pair of accesses.
static void mark_aligned(Region *region) {
  IrMap agreements = {.arena = &region->model->arena};
  EACH (touch, region->touches) {
    const Access *access = touch->access;
    Agreement *agreement = ir_map_get(&agreements, access->var);
    if (!agreement) {
      agreement = arena_copy(agreements.arena, &(Agreement){access, ~0U}, sizeof *agreement);
      ir_map_set(&agreements, access->var, agreement);
    }
    for (int d = 0; d < access->var->rank; d++)
      if (access->subscripts[d] != agreement->first->subscripts[d]) agreement->agreed &= ~(1U << d);
  }
  EACH (touch, region->touches) {
    const Access *access = touch->access;
    const Agreement *agreement = ir_map_get(&agreements, access->var);
    for (int d = 0; d < access->var->rank && !model_may_overlap(region->model, access->var); d++)
      touch->aligned |=
          agreement->agreed >> d & 1 && plainly_apart(region, access->subscripts[d], access->subscripts[d]);
  }
}

Region region_create(Model *model, Point *loop_or_par) {
  Region region = {.model = model, .point = loop_or_par};
  Access **first = model->accesses.count ? model->accesses.items + loop_or_par->first_access : NULL;
  int count = loop_or_par->end_access - loop_or_par->first_access;
  IrMap written = {0};
  for (int i = 0; i < count; i++)
    if (first[i]->writes) ir_map_set(&written, first[i]->var, first[i]);
  for (int i = 0; i < count; i++) {
    Access *access = first[i];
    bool changes = ir_map_get(&written, access->var) || model_may_overlap(model, access->var);
    if (changes && access->point != loop_or_par && is_shared(&region, access))
      PUSH(&model->arena, region.touches, new_touch(&region, access));
  }
  mark_aligned(&region);
  return region;
}

void region_release(Region *region) {
  EACH (touch, region->touches) {
    isl_map_free(touch->relation);
    if (!touch->parts) continue;
    isl_map_free(touch->parts->relation);
    isl_set_free(touch->parts->unsure);
  }
}

isl_map *region_map(Region *region, const Point *point, const Fact *facts, Term *const *terms, int count) {
  Model *model = region->model;
  const Point *outer = region->point;
  isl_space *space = isl_space_params_alloc(model->isl, 0);
  for (const Point *loop = point->loop; loop != outer->loop; loop = loop->loop)
    space = isl_space_add_param_id(space, affine_id(model, loop->counter));
  isl_set *set = isl_set_from_params(isl_set_universe(space));
  for (int i = 0; i < count; i++)
    set = isl_set_flat_product(set, isl_set_from_pw_aff(affine_value(model, terms[i])));
  for (const Fact *fact = facts; fact != outer->facts; fact = fact->earlier)
    if (fact->kind != FACT_CHECK && term_is_affine_below(fact->condition, outer->depth))
      set = isl_set_intersect_params(set, affine_truth(model, fact->condition));
  set = affine_narrow(model, set, facts, outer->facts);
  for (const Point *loop = point->loop; loop != outer->loop; loop = loop->loop)
    set = affine_bind(model, set, loop->counter);
  set = affine_drop_varying(set, outer->depth);
  if (isl_set_n_basic_set(set) > 1) set = isl_set_coalesce(set);
  return isl_map_move_dims(isl_map_from_range(set), isl_dim_in, 0, isl_dim_out, 0,
                           (unsigned)(point->depth - outer->depth));
}

// A periodic subscript, such as (i + 1) % n, differs from its dividend by n or two at most, unless that is
// far away.
static const Fact *assume_wrap(const Region *region, const Fact *facts, Term *subscript) {
  if (!subscript->symbol || !term_is_op(subscript, OP_MOD) || subscript->type != DOALL_I64) return facts;
  Term *dividend = subscript->operands[0], *length = subscript->operands[1];
  if (!length->size || !term_is_affine_below(dividend, region->point->depth) || term_wraps(dividend))
    return facts;
  Term *known =
      term_not(term_below(term_add_multiple(dividend, 1, length), term_add_multiple(length, 3, length)));
  for (int turns = -1; turns < 3; turns++)
    known = term_or(known, term_binary(OP_EQ, dividend, term_add_multiple(subscript, turns, length)));
  return known->symbol ? facts : model_assume(region->model, facts, FACT_CHECK, known);
}

isl_map *region_relation(Region *region, Touch *touch) {
  const Access *access = touch->access;
  if (!touch->relation) {
    const Fact *facts = access->facts;
    for (int d = 0; d < access->var->rank; d++)
      facts = model_assume(region->model, facts, FACT_CHECK,
                           term_below(access->subscripts[d], access->extents[d]));
    for (int d = 0; d < access->var->rank; d++) facts = assume_wrap(region, facts, access->subscripts[d]);
    touch->relation = region_map(region, access->point, facts, access->subscripts, access->var->rank);
  }
  return isl_map_copy(touch->relation);
}

static isl_map *meet(isl_map *a, isl_map *b) { return isl_map_apply_range(a, isl_map_reverse(b)); }

static const Parts *parts_of(Region *region, Touch *touch) {
  if (!touch->parted) touch->parts = parts_recover(region, touch);
  touch->parted = true;
  return touch->parts;
}

static bool same_strides(const Parts *a, const Parts *b) {
  if (!a || !b || a->strides.count != b->strides.count) return false;
  for (int i = 0; i < a->strides.count; i++)
    if (a->strides.items[i] != b->strides.items[i]) return false;
  return true;
}

isl_map *region_meetings(Region *region, Touch *a, Touch *b) {
  isl_map *first = region_relation(region, a), *second = region_relation(region, b);
  if (a->access->var != b->access->var)
    return isl_map_from_domain_and_range(isl_map_domain(first), isl_map_domain(second));
  isl_map *meetings = meet(first, second);
  if (!same_strides(parts_of(region, a), parts_of(region, b))) return meetings;
  isl_map *by_parts = meet(isl_map_copy(a->parts->relation), isl_map_copy(b->parts->relation));
  isl_set *unsure = isl_set_union(isl_set_copy(a->parts->unsure), isl_set_copy(b->parts->unsure));
  by_parts = isl_map_intersect(isl_map_copy(meetings), by_parts);
  return isl_map_union(by_parts, isl_map_intersect_params(meetings, unsure));
}

isl_map *region_in_context(Region *region, isl_map *map) {
  return isl_set_unwrap(affine_narrow(region->model, isl_map_wrap(map), region->point->facts, NULL));
}

bool region_related(const Region *region, const Touch *a, const Touch *b) {
  const IrVar *x = a->access->var, *y = b->access->var;
  if (!a->access->writes && !b->access->writes) return false;
  return x == y ||
         (x->type == y->type && model_may_overlap(region->model, x) && model_may_overlap(region->model, y));
}

bool region_commute(const Touch *a, const Touch *b) {
  return a->access->kind == b->access->kind && a->access->kind != DOALL_ACCESS_WRITE;
}

// Whether one dimension plainly keeps two accesses in different iterations apart.
static bool plainly_apart(const Region *region, Term *a, Term *b) {
  Term *gap = a == b ? NULL : term_binary(OP_SUB, a, b);
  if (gap && gap->kind != TERM_CONSTANT) return false;
  if (gap && a->depth <= region->point->depth) return true;
  Term *slope = is_loop(region) ? term_slope(a, region->point->counter) : NULL;
  const Range small = {-LARGEST_SLOPE, LARGEST_SLOPE};
  if (!slope || slope->kind != TERM_CONSTANT || term_is(slope, 0) || !range_within(slope->range, small))
    return false;
  // Subscripts that move in equal steps never meet if the gap between them is no whole number of steps.
  return !gap || (range_within(gap->range, small) && gap->range.low % slope->range.low != 0);
}

// Whether two accesses are both to [k // n, k % n], which differs wherever k does.
static bool apart_by_digits(const Region *region, const Access *a, const Access *b) {
  for (int d = 0; d < a->var->rank; d++) {
    Term *quotient = a->subscripts[d];
    if (quotient != b->subscripts[d] || !term_is_op(quotient, OP_FLOOR_DIV)) continue;
    Term *number = quotient->operands[0], *base = quotient->operands[1];
    if (base->depth > region->point->depth || !plainly_apart(region, number, number)) continue;
    Term *nonzero = term_binary(OP_NE, base, term_int(base->table, 0));
    for (int e = 0; e < a->var->rank; e++)
      if (a->subscripts[e] == b->subscripts[e] && a->subscripts[e] == term_binary(OP_MOD, number, base))
        return affine_implies(region->model, a->facts, nonzero);
  }
  return false;
}

// Whether a term is the same in two instances of an access that touch one element.
static bool is_pinned(const Region *region, const Access *access, const Term *term) {
  if (term->depth <= region->point->depth) return true;
  for (int d = 0; term->kind == TERM_COUNTER && d < access->var->rank; d++)
    if (access->subscripts[d] == term) return true;
  if (term->kind != TERM_SUM && term->kind != TERM_OP && term->kind != TERM_LOAD) return false;
  for (int i = 0; i < term->count; i++)
    if (!is_pinned(region, access, term->operands[i])) return false;
  return true;
}

// Whether two accesses are both to [q, i + c[q]] or to [q, (i + c[q]) % n], which only moves or rotates a
// row.
static bool apart_by_rotation(const Region *region, const Access *a, const Access *b) {
  Term *counter = region->point->counter;
  for (int d = 0; d < a->var->rank; d++)
    if (!counter || a->subscripts[d] != b->subscripts[d]) return false;
  for (int d = 0; d < a->var->rank; d++) {
    Term *number = a->subscripts[d], *length = NULL;
    if (term_is_op(number, OP_MOD)) {
      length = number->operands[1];
      number = number->operands[0];
    }
    Term *shift = number->type == DOALL_I64 ? term_add_multiple(number, -1, counter) : NULL;
    if (!shift || !is_pinned(region, a, shift)) continue;
    if (!length) return true;
    if (length->depth <= region->point->depth && !term_wraps(number) &&
        affine_implies(region->model, a->facts, term_below(counter, length)) &&
        affine_implies(region->model, b->facts, term_below(counter, length)))
      return true;
  }
  return false;
}

static isl_map *keep_later(isl_map *pairs) {
  isl_constraint *near =
      isl_constraint_alloc_inequality(isl_local_space_from_space(isl_map_get_space(pairs)));
  near = isl_constraint_set_coefficient_si(near, isl_dim_in, 0, 1);
  near = isl_constraint_set_coefficient_si(near, isl_dim_out, 0, -1);
  if (near)
    near = isl_constraint_set_constant_val(near,
                                           isl_val_int_from_si(isl_map_get_ctx(pairs), DOALL_EXTENT_LIMIT));
  return isl_map_order_lt(isl_map_add_constraint(pairs, near), isl_dim_in, 0, isl_dim_out, 0);
}

bool region_carries(Region *region, Touch *from, Touch *to, isl_map **pairs) {
  if (!is_loop(region) && from->index >= to->index) return false;
  for (int d = 0; from->access->var == to->access->var && d < from->access->var->rank; d++)
    if (plainly_apart(region, from->access->subscripts[d], to->access->subscripts[d])) return false;
  if (from->access->var == to->access->var && apart_by_digits(region, from->access, to->access)) return false;
  if (from->access->var == to->access->var && apart_by_rotation(region, from->access, to->access))
    return false;
  if (region->questions == MOST_QUESTIONS) region->model->unit->budgets_spent++;
  if (region->questions++ >= MOST_QUESTIONS) return true;
  affine_begin(region->model);
  isl_map *found = region_meetings(region, from, to);
  if (found && is_loop(region)) found = keep_later(found);
  if (isl_map_is_empty(found) == isl_bool_false) found = region_in_context(region, found);
  bool carries = isl_map_is_empty(found) != isl_bool_true;
  if (carries && pairs)
    *pairs = found;
  else
    isl_map_free(found);
  return carries;
}

bool region_distance(isl_map *pairs, int64_t *distance) {
  if (!pairs) return false;
  pairs = isl_map_project_out(pairs, isl_dim_in, 1, (unsigned)isl_map_dim(pairs, isl_dim_in) - 1);
  pairs = isl_map_project_out(pairs, isl_dim_out, 1, (unsigned)isl_map_dim(pairs, isl_dim_out) - 1);
  isl_set *gaps = isl_map_deltas(pairs);
  isl_val *value = isl_set_plain_get_val_if_fixed(gaps, isl_dim_set, 0);
  if (isl_val_is_int(value) != isl_bool_true) {
    isl_val_free(value);
    gaps = isl_set_from_basic_set(isl_set_affine_hull(gaps));
    value = isl_set_plain_get_val_if_fixed(gaps, isl_dim_set, 0);
  }
  bool constant = isl_val_is_int(value) == isl_bool_true;
  if (constant) *distance = isl_val_get_num_si(value);
  isl_val_free(value);
  isl_set_free(gaps);
  return constant;
}

Region region_open(Unit *unit, IrFunction *function, IrStmt *loop) {
  Model *model = model_create(unit, function, (ModelOptions){.focus = loop});
  affine_begin(model);
  return region_create(model, model->focus);
}

void region_close(Region *region) {
  region_release(region);
  model_release(region->model);
}

isl_map *region_keep_earlier(const Region *region, const Touch *first, const Touch *second, isl_map *pairs) {
  const Point *shared = first->access->point->loop;
  while (!point_contains(shared, second->access->point)) shared = shared->loop;
  isl_map *earlier = isl_map_empty(isl_map_get_space(pairs));
  pairs = isl_map_equate(pairs, isl_dim_in, 0, isl_dim_out, 0);
  for (int d = 1; d <= shared->depth - region->point->depth; d++) {
    earlier = isl_map_union(earlier, isl_map_order_lt(isl_map_copy(pairs), isl_dim_in, d, isl_dim_out, d));
    pairs = isl_map_equate(pairs, isl_dim_in, d, isl_dim_out, d);
  }
  if (first < second) return isl_map_union(earlier, pairs);
  isl_map_free(pairs);
  return earlier;
}
