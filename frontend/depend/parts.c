// Recovers the subscripts of a matrix that is kept in a vector. Where 0 <= j < n and nothing wraps,
// i * n + j = p * n + q only if i = p and j = q. Those provisos become a set of parameters, which is empty
// when they are proved and is otherwise left for a test on the host.
#include "frontend/depend/region.h"

typedef struct {
  Term *quotient, *remainder, *stride;
} Division;

// The other factors of a product, or NULL if `stride` is not among them.
static Term *without_factor(Term *product, Term *stride) {
  if (product == stride) return term_int(stride->table, 1);
  if (!term_is_op(product, OP_MUL)) return NULL;
  for (int i = 0; i < 2; i++) {
    Term *rest = without_factor(product->operands[i], stride);
    if (rest) return term_binary(OP_MUL, rest, product->operands[!i]);
  }
  return NULL;
}

static bool has_product(Term *term) {
  Sum sum = term_as_sum(&term);
  for (int i = 0; i < sum.count; i++)
    if (term_is_op(sum.atoms[i], OP_MUL)) return true;
  return false;
}

// How many whole strides a sum appears to hold, as 3 * n + j holds three of n.
static int64_t whole_strides(Term *term, Term *stride) {
  Sum sum = term_as_sum(&term), unit = term_as_sum(&stride);
  for (int i = 0; i < sum.count && unit.count; i++)
    if (sum.atoms[i] == unit.atoms[0]) return sum.factors[i] / unit.factors[0];
  return 0;
}

static Division divide(Term *subscript, Term *stride) {
  Division division = {term_int(stride->table, 0), subscript, stride};
  Sum sum = term_as_sum(&subscript);
  for (int i = 0; i < sum.count; i++) {
    Term *rest = term_is_op(sum.atoms[i], OP_MUL) ? without_factor(sum.atoms[i], stride) : NULL;
    if (!rest) continue;
    division.quotient = term_add_multiple(division.quotient, sum.factors[i], rest);
    division.remainder = term_add_multiple(division.remainder, -sum.factors[i], sum.atoms[i]);
  }
  int64_t whole = whole_strides(division.remainder, stride);
  return (Division){term_plus(division.quotient, whole),
                    term_add_multiple(division.remainder, -whole, stride), stride};
}

static void add_candidates(const Region *region, Term *factor, Terms *candidates) {
  if (term_is_op(factor, OP_MUL)) {
    add_candidates(region, factor->operands[0], candidates);
    add_candidates(region, factor->operands[1], candidates);
  } else if (factor->depth <= region->point->depth) {
    PUSH(&region->model->arena, *candidates, factor);
  }
}

// The parameters under which some instance of the access breaks a condition.
static isl_set *where_broken(Region *region, const Access *access, Term *condition) {
  const Fact *facts = model_assume(region->model, access->facts, FACT_GUARD, term_not(condition));
  return isl_map_params(region_map(region, access->point, facts, NULL, 0));
}

static bool always_holds(Region *region, const Access *access, Term *condition) {
  return affine_implies(region->model, access->facts, condition);
}

// Looks for a stride that leaves a remainder below itself, moving a whole row into the quotient if need be.
// Failing that, it settles for the shallowest stride that leaves no product.
static Division choose_division(Region *region, const Access *access, Term *subscript) {
  Terms candidates = {0};
  Sum sum = term_as_sum(&subscript);
  for (int i = 0; i < sum.count; i++)
    if (term_is_op(sum.atoms[i], OP_MUL)) add_candidates(region, sum.atoms[i], &candidates);
  Division fallback = {0};
  EACH (stride, candidates) {
    Division division = divide(subscript, *stride);
    if (has_product(division.remainder)) continue;
    if (!fallback.stride || (*stride)->depth < fallback.stride->depth) fallback = division;
    static const int shifts[] = {0, -1, 1};
    for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++) {
      Term *remainder = term_add_multiple(division.remainder, -shifts[i], *stride);
      if (always_holds(region, access, term_below(remainder, *stride)))
        return (Division){term_plus(division.quotient, shifts[i]), remainder, *stride};
    }
  }
  return fallback;
}

static bool is_linear(const Term *term, int depth) {
  for (int i = 0; term->kind == TERM_SUM && i < term->count; i++)
    if (!is_linear(term->operands[i], depth)) return false;
  return term->depth <= depth || term->kind == TERM_SUM || term->kind == TERM_COUNTER;
}

static bool has_convex_domain(const Region *region, const Access *access) {
  int depth = region->point->depth;
  for (const Fact *fact = access->facts; fact != region->point->facts; fact = fact->earlier) {
    const Term *condition = fact->condition;
    if (fact->kind == FACT_CHECK || condition->depth <= depth) continue;
    if (!term_is_op(condition, OP_LT) && !term_is_op(condition, OP_LE)) return false;
    if (!is_linear(condition->operands[0], depth) || !is_linear(condition->operands[1], depth)) return false;
  }
  return true;
}

// A subscript that is used at every point of a convex domain moves in steps too small to jump the values that
// are out of bounds, so the run fails before it wraps.
static bool fails_before_wrapping(const Region *region, const Access *access) {
  for (int i = region->point->first_access; i < region->point->end_access; i++) {
    const Access *other = region->model->accesses.items[i];
    if (other->place && other->var->rank == 1 && other->subscripts[0] == access->subscripts[0] &&
        has_convex_domain(region, other))
      return true;
  }
  return false;
}

// Keeps each part, and each stride, so small that their product has at most 62 bits.
static Term *all_small(Terms parts, Terms strides) {
  TermTable *table = strides.items[0]->table;
  int64_t limit = (int64_t)1 << 62 / parts.count;
  Term *outermost = term_plus(parts.items[parts.count - 1], limit / 2);
  Term *small = term_below(outermost, term_int(table, limit));
  EACH (stride, strides) small = term_and(small, term_binary(OP_LT, *stride, term_int(table, limit)));
  return small;
}

Parts *parts_recover(Region *region, const Touch *touch) {
  const Access *access = touch->access;
  if (access->var->rank != 1 || !has_product(access->subscripts[0])) return NULL;
  Model *model = region->model;
  Terms parts = {0}, strides = {0};
  Term *rest = access->subscripts[0], *proviso = term_bool(&model->terms, true);
  for (Division division; has_product(rest) && (division = choose_division(region, access, rest)).stride;) {
    PUSH(&model->arena, parts, division.remainder);
    PUSH(&model->arena, strides, division.stride);
    Term *below = term_below(division.remainder, division.stride);
    if (!always_holds(region, access, below)) proviso = term_and(proviso, below);
    rest = division.quotient;
  }
  if (!strides.count) return NULL;
  PUSH(&model->arena, parts, rest);
  bool linear = true;
  EACH (part, parts) linear &= is_linear(*part, region->point->depth);
  if (!linear || !fails_before_wrapping(region, access))
    proviso = term_and(proviso, all_small(parts, strides));
  Parts *result = NEW(&model->arena, Parts);
  *result = (Parts){strides, region_map(region, access->point, access->facts, parts.items, parts.count),
                    where_broken(region, access, proviso), linear};
  return result;
}
