// Finds the smallest sizes, and the earliest iterations, in which a clash is certain.
#include "frontend/depend/verdict.h"

#include <isl/point.h>
#include <isl/space.h>

static Term *substitute_all(Bindings bindings, Term *term) {
  EACH (binding, bindings) {
    Term *value = term_number(term->table, binding->symbol->type, binding->value);
    term = term_substitute(term, binding->symbol, value);
  }
  return term;
}

bool witness_evaluate(Bindings bindings, Term *term, int64_t *value) {
  term = substitute_all(bindings, term);
  *value = (int64_t)term->range.low;
  return term->kind == TERM_CONSTANT;
}

static bool has_sized_guards(const Region *region, const Point *point) {
  for (const Fact *fact = point->facts; fact != region->point->facts; fact = fact->earlier)
    if (fact->kind != FACT_CHECK && !term_is_sized(fact->condition)) return false;
  return true;
}

// The sizes for which some check in the region certainly fails.
static isl_set *failing_sizes(Region *region) {
  Model *model = region->model;
  isl_set *failing = affine_truth(model, term_bool(&model->terms, false));
  for (int time = region->point->time + 1; time <= region->point->end; time++) {
    const Point *point = model->points.items[time];
    if (point->stmt->kind != STMT_CHECK) continue;
    Term *condition = point->terms.items[0];
    if (!term_is_sized(condition) || !has_sized_guards(region, point)) continue;
    if (affine_implies(model, point->facts, condition)) continue;
    affine_begin(model);
    const Fact *facts = model_assume(model, point->facts, FACT_GUARD, term_not(condition));
    failing = isl_set_union(failing, isl_map_params(region_map(region, point, facts, NULL, 0)));
  }
  return isl_set_coalesce(failing);
}

// Whether a doall fails a check whenever it has two iterations. Its clash is then still worth reporting.
static bool always_fails(Region *region, isl_set *failing) {
  Term *counter = region->point->counter;
  if (!counter) return false;
  Term *twice = term_binary(OP_LT, term_plus(counter->operands[0], 1), counter->operands[1]);
  isl_set *long_enough = affine_truth(region->model, twice);
  long_enough = isl_set_align_params(long_enough, isl_set_get_space(failing));
  long_enough = affine_narrow(region->model, long_enough, region->point->facts, NULL);
  return affine_is_empty(isl_set_subtract(long_enough, isl_set_copy(failing)));
}

// Keeps the list in order of definition, so the sizes come before the loops.
static void add_symbol(Model *model, Terms *symbols, Term *symbol) {
  EACH (known, *symbols)
    if (*known == symbol) return;
  PUSH(&model->arena, *symbols, symbol);
  for (int i = symbols->count - 1; i > 0 && symbols->items[i - 1]->id > symbol->id; i--) {
    symbols->items[i] = symbols->items[i - 1];
    symbols->items[i - 1] = symbol;
  }
}

// Adds the sizes and the outer loops' variables that a term depends on.
static void add_symbols(const Region *region, Terms *symbols, const Term *term) {
  EACH (item, term->symbols) {
    Term *symbol = *item;
    for (int i = 0; symbol->kind == TERM_COUNTER && i < symbol->count; i++)
      add_symbols(region, symbols, symbol->operands[i]);
    if (symbol->depth <= region->point->depth && term_is_sized(symbol))
      add_symbol(region->model, symbols, symbol);
  }
}

static void add_symbols_of_access(const Region *region, Terms *symbols, const Access *access) {
  for (int d = 0; d < access->var->rank; d++) {
    add_symbols(region, symbols, access->extents[d]);
    add_symbols(region, symbols, access->subscripts[d]);
  }
  for (const Fact *fact = access->facts; fact != region->point->facts; fact = fact->earlier)
    if (fact->kind != FACT_CHECK) add_symbols(region, symbols, fact->condition);
}

// The least point of [symbols, first instance, second instance, element].
static isl_point *least_point(Region *region, const Clash *clash, isl_map *pairs, Terms symbols) {
  isl_map *with_element =
      isl_map_apply_range(isl_map_domain_map(pairs), region_relation(region, clash->from));
  isl_map *second = isl_map_range_map(isl_map_universe(isl_map_get_space(clash->pairs)));
  with_element =
      isl_map_intersect(with_element, isl_map_apply_range(second, region_relation(region, clash->to)));
  isl_set *set = isl_set_flatten(isl_map_wrap(with_element));
  for (int i = symbols.count - 1; i >= 0; i--) {
    Term *symbol = symbols.items[i];
    set = isl_set_flat_product(isl_set_from_pw_aff(affine_value(region->model, symbol)), set);
    if (symbol->size) set = isl_set_lower_bound_si(set, isl_dim_set, 0, 0);
  }
  set = affine_narrow(region->model, set, NULL, NULL);
  return isl_set_sample_point(isl_set_lexmin(isl_set_project_out_all_params(set)));
}

static void bind(Model *model, Bindings *bindings, Term *symbol, isl_point *point, int position) {
  isl_val *value = isl_point_get_coordinate_val(point, isl_dim_set, position);
  PUSH(&model->arena, *bindings, (Binding){symbol, isl_val_get_num_si(value)});
  isl_val_free(value);
}

// isl did not see every fact, nor into products of sizes, so the values are tried on them all.
static bool is_consistent(const Access *access, Bindings bindings) {
  for (const Fact *fact = access->facts; fact; fact = fact->earlier)
    if (term_is(substitute_all(bindings, fact->condition), false)) return false;
  return true;
}

static bool read_witness(Region *region, Terms symbols, isl_point *point, Witness *witness) {
  Model *model = region->model;
  int position = 0;
  EACH (symbol, symbols) bind(model, &witness->sizes, *symbol, point, position++);
  const Access *accesses[] = {witness->clash->from->access, witness->clash->to->access};
  for (int side = 0; side < 2; side++) {
    EACH (size, witness->sizes) PUSH(&model->arena, witness->instance[side], *size);
    const Point *at = accesses[side]->point;
    for (const Point *loop = at->loop; loop != region->point->loop; loop = loop->loop)
      bind(model, &witness->instance[side], loop->counter, point,
           position + loop->depth - region->point->depth);
    position += at->depth - region->point->depth;
    if (!is_consistent(accesses[side], witness->instance[side])) return false;
  }
  for (int d = 0; d < accesses[0]->var->rank; d++) {
    isl_val *value = isl_point_get_coordinate_val(point, isl_dim_set, position++);
    witness->element[d] = isl_val_get_num_si(value);
    isl_val_free(value);
  }
  return true;
}

static bool try_clash(Region *region, const Clash *clash, isl_set *failing, Witness *witness) {
  affine_begin(region->model);
  Terms symbols = {0};
  add_symbols_of_access(region, &symbols, clash->from->access);
  add_symbols_of_access(region, &symbols, clash->to->access);
  isl_map *pairs = isl_map_align_params(isl_map_copy(clash->pairs), isl_set_get_space(failing));
  pairs = isl_map_subtract(
      region_in_context(region, pairs),
      isl_map_intersect_params(isl_map_universe(isl_map_get_space(clash->pairs)), isl_set_copy(failing)));
  isl_point *point = least_point(region, clash, pairs, symbols);
  *witness = (Witness){.clash = clash};
  bool found = isl_point_is_void(point) == isl_bool_false && read_witness(region, symbols, point, witness);
  isl_point_free(point);
  return found;
}

static DependKind kind_of_clash(const Clash *clash) {
  if (!clash->from->access->writes) return DEPEND_ANTI;
  return clash->to->access->reads ? DEPEND_FLOW : DEPEND_OUTPUT;
}

static bool is_certain(const Clash *clash) { return clash->pairs && clash->from->sized && clash->to->sized; }

bool witness_find(Verdict *verdict, Witness *witness) {
  Region *region = &verdict->region;
  bool candidate = false, found = false;
  EACH (clash, verdict->clashes) candidate |= is_certain(clash);
  if (!candidate) return false;
  isl_set *failing = failing_sizes(region);
  if (always_fails(region, failing)) failing = isl_set_subtract(failing, affine_universe(region->model));
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++)
    EACH (clash, verdict->clashes) {
      if (found || !is_certain(clash) || kind_of_clash(clash) != kind) continue;
      found = try_clash(region, clash, failing, witness);
      witness->kind = kind;
    }
  isl_set_free(failing);
  return found;
}
