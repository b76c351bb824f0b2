// Translates terms to isl, and answers whether the facts imply a condition.
#include "frontend/depend/affine.h"

#include <isl/constraint.h>
#include <isl/local_space.h>
#include <isl/options.h>
#include <isl/space.h>

enum { MOST_FACTS = 48, MOST_DISJUNCTS = 24, MOST_SUBSTITUTIONS = 8 };

// isl counts a pivot as one operation, however large its table and its numbers are. Both grow quickly with
// the depth of a nest and with divisions, so those beyond the usual numbers halve a question's budget.
enum { BUDGET = 400000, USUAL_DEPTH = 8, USUAL_DIVISIONS = 1, HARD_HALVINGS = 2 };
// The next questions are likely to be like the last. So the budget is halved again for every few that have
// run out and, for a hard one, for every few that have been hard.
enum { QUESTIONS_TO_HALVE = 8, MOST_FURTHER_HALVINGS = 4 };

static int excess(int count, int usual) { return count > usual ? count - usual : 0; }

static int difficulty(const Model *model, int divisions) {
  return excess(model->deepest, USUAL_DEPTH) / 2 + excess(divisions, USUAL_DIVISIONS);
}

static unsigned long budget(const Model *model, int divisions) {
  const Unit *unit = model->unit;
  int halvings = difficulty(model, divisions);
  int further =
      (unit->budgets_spent + (halvings >= HARD_HALVINGS ? unit->hard_questions : 0)) / QUESTIONS_TO_HALVE;
  halvings += further < MOST_FURTHER_HALVINGS ? further : MOST_FURTHER_HALVINGS;
  // To isl, zero would mean no limit.
  return unit->arena.starved || halvings >= 32 ? 1 : 1 + ((unsigned long)BUDGET >> halvings);
}

static void weigh(Model *model, const Term *term) {
  if (term->divisions <= USUAL_DIVISIONS) return;
  if (term->divisions > model->most_divisions) model->most_divisions = term->divisions;
  unsigned long allowed = budget(model, term->divisions);
  if (allowed < isl_ctx_get_max_operations(model->isl)) isl_ctx_set_max_operations(model->isl, allowed);
}

static isl_ctx *begin(Model *model, int divisions) {
  if (!model->isl) {
    model->isl = isl_ctx_alloc();
    if (!model->isl) longjmp(*model->unit->arena.exhausted, 1);
    isl_options_set_on_error(model->isl, ISL_ON_ERROR_CONTINUE);
  }
  model->unit->budgets_spent += isl_ctx_last_error(model->isl) == isl_error_quota;
  model->unit->hard_questions += difficulty(model, model->most_divisions) >= HARD_HALVINGS;
  isl_ctx_reset_error(model->isl);
  isl_ctx_reset_operations(model->isl);
  isl_ctx_set_max_operations(model->isl, budget(model, divisions));
  return model->isl;
}

// The question may use relations that an earlier one built.
isl_ctx *affine_begin(Model *model) { return begin(model, model->most_divisions); }

isl_set *affine_universe(Model *model) { return isl_set_universe(isl_space_params_alloc(model->isl, 0)); }

static isl_val *wide_value(Model *model, Wide value) {
  if (value == (long)value) return isl_val_int_from_si(model->isl, (long)value);
  unsigned __int128 magnitude = value < 0 ? -value : value;
  uint64_t chunks[] = {(uint64_t)magnitude, (uint64_t)(magnitude >> 64)};
  isl_val *result = isl_val_int_from_chunks(model->isl, 2, sizeof *chunks, chunks);
  return value < 0 ? isl_val_neg(result) : result;
}

static isl_pw_aff *constant(Model *model, Wide value) {
  return isl_pw_aff_val_on_domain(affine_universe(model), wide_value(model, value));
}

isl_id *affine_id(Model *model, Term *symbol) {
  return isl_id_alloc(model->isl, symbol->var ? symbol->var->name : "t", symbol);
}

Term *affine_parameter(isl_set *kept, int position) {
  isl_id *id = isl_set_get_dim_id(kept, isl_dim_param, (unsigned)position);
  Term *symbol = isl_id_get_user(id);
  isl_id_free(id);
  return symbol;
}

// The sum of the symbols is built in one piece, since aligning parameters is most of isl's cost.
static isl_pw_aff *translate_sum(Model *model, Sum sum) {
  isl_space *space = isl_space_params_alloc(model->isl, 0);
  for (int i = 0; i < sum.count; i++)
    if (sum.atoms[i]->symbol) space = isl_space_add_param_id(space, affine_id(model, sum.atoms[i]));
  isl_aff *linear = isl_aff_val_on_domain(isl_local_space_from_space(space), wide_value(model, sum.offset));
  for (int i = 0, position = 0; i < sum.count; i++)
    if (sum.atoms[i]->symbol)
      linear =
          isl_aff_set_coefficient_val(linear, isl_dim_param, position++, wide_value(model, sum.factors[i]));
  isl_pw_aff *total = isl_pw_aff_from_aff(linear);
  for (int i = 0; i < sum.count; i++)
    if (!sum.atoms[i]->symbol)
      total = isl_pw_aff_add(
          total, isl_pw_aff_scale_val(affine_value(model, sum.atoms[i]), wide_value(model, sum.factors[i])));
  return total;
}

// Wraps a value into the term's type: with a piece for each turn when they are few, else with a remainder.
static isl_pw_aff *wrap(Model *model, const Term *term, isl_pw_aff *value) {
  if (!term_wraps(term)) return value;
  Range type = range_of_type(term->type);
  Wide period = type.high - type.low + 1;
  Wide first = range_turns(term->unwrapped.low, term->type),
       last = range_turns(term->unwrapped.high, term->type);
  if (last - first >= MOST_TURNS) {
    value = isl_pw_aff_mod_val(isl_pw_aff_sub(value, constant(model, type.low)), wide_value(model, period));
    return isl_pw_aff_add(value, constant(model, type.low));
  }
  isl_pw_aff *result = NULL;
  for (Wide turn = first; turn <= last; turn++) {
    isl_pw_aff *piece = isl_pw_aff_sub(isl_pw_aff_copy(value), constant(model, turn * period));
    isl_set *where = affine_universe(model);
    if (turn > first)
      where = isl_set_intersect(where, isl_pw_aff_ge_set(isl_pw_aff_copy(piece), constant(model, type.low)));
    if (turn < last)
      where = isl_set_intersect(where, isl_pw_aff_le_set(isl_pw_aff_copy(piece), constant(model, type.high)));
    piece = isl_pw_aff_intersect_params(piece, where);
    result = turn == first ? piece : isl_pw_aff_union_add(result, piece);
  }
  isl_pw_aff_free(value);
  return result;
}

static isl_pw_aff *translate_value(Model *model, Term *term) {
  if (term->kind == TERM_CONSTANT) return constant(model, term->range.low);
  if (term->symbol) return isl_pw_aff_param_on_domain_id(affine_universe(model), affine_id(model, term));
  if (term->kind == TERM_SUM) return wrap(model, term, translate_sum(model, term_as_sum(&term)));
  Term **operands = term->operands;
  if (term->op == OP_SELECT)
    return isl_pw_aff_union_add(
        isl_pw_aff_intersect_params(affine_value(model, operands[1]), affine_truth(model, operands[0])),
        isl_pw_aff_intersect_params(affine_value(model, operands[2]),
                                    affine_truth(model, term_not(operands[0]))));
  isl_pw_aff *first = affine_value(model, operands[0]);
  switch (term->op) {
  case OP_FLOOR_DIV:
    return isl_pw_aff_floor(isl_pw_aff_scale_down_val(first, wide_value(model, operands[1]->range.low)));
  case OP_MOD: return isl_pw_aff_mod_val(first, wide_value(model, operands[1]->range.low));
  case OP_MIN: return isl_pw_aff_min(first, affine_value(model, operands[1]));
  case OP_MAX: return isl_pw_aff_max(first, affine_value(model, operands[1]));
  default: return wrap(model, term, first);
  }
}

isl_pw_aff *affine_value(Model *model, Term *integer) {
  weigh(model, integer);
  if (!integer->value) integer->value = translate_value(model, integer);
  return isl_pw_aff_copy(integer->value);
}

static bool is_linear_sum(Term *term) {
  Sum sum = term_as_sum(&term);
  for (int i = 0; i < sum.count; i++)
    if (!sum.atoms[i]->symbol) return false;
  return !term_wraps(term) && (term->kind != TERM_CONSTANT || term->range.low == sum.offset);
}

// Whether a condition is one constraint on symbols. Those are written down directly, which is many times
// faster than isl's operations on piecewise functions.
static bool is_constraint(const Term *term) {
  bool compares = term_is_op(term, OP_LT) || term_is_op(term, OP_LE) || term_is_op(term, OP_EQ);
  return compares && !term->symbol && is_linear_sum(term->operands[0]) && is_linear_sum(term->operands[1]);
}

static int position_of(isl_space *space, Model *model, Term *symbol) {
  isl_id *id = affine_id(model, symbol);
  int position = isl_space_find_dim_by_id(space, isl_dim_param, id);
  isl_id_free(id);
  return position;
}

static isl_basic_set *add_constraint(Model *model, isl_basic_set *set, const Term *condition) {
  isl_space *space = isl_basic_set_get_space(set);
  isl_aff *slack = isl_aff_zero_on_domain(isl_local_space_from_space(isl_space_copy(space)));
  Wide offset = condition->op == OP_LT ? -1 : 0;
  for (int side = 0; side < 2; side++) {
    Sum sum = term_as_sum(&condition->operands[side]);
    Wide sign = side ? 1 : -1;
    offset += sign * sum.offset;
    for (int i = 0; i < sum.count; i++)
      slack = isl_aff_add_coefficient_val(slack, isl_dim_param, position_of(space, model, sum.atoms[i]),
                                          wide_value(model, sign * sum.factors[i]));
  }
  isl_space_free(space);
  slack = isl_aff_set_constant_val(slack, wide_value(model, offset));
  return isl_basic_set_add_constraint(set, condition->op == OP_EQ ? isl_equality_from_aff(slack)
                                                                  : isl_inequality_from_aff(slack));
}

static isl_set *translate_constraint(Model *model, const Term *condition) {
  isl_space *space = isl_space_params_alloc(model->isl, 0);
  EACH (symbol, condition->symbols) space = isl_space_add_param_id(space, affine_id(model, *symbol));
  return isl_set_from_basic_set(add_constraint(model, isl_basic_set_universe(space), condition));
}

static isl_set *translate_truth(Model *model, Term *term) {
  if (is_constraint(term)) return translate_constraint(model, term);
  if (term->kind == TERM_CONSTANT)
    return term_is(term, true) ? affine_universe(model)
                               : isl_set_empty(isl_space_params_alloc(model->isl, 0));
  if (term->symbol) return isl_pw_aff_pos_set(affine_value(model, term));
  Term *a = term->operands[0], *b = term->operands[term->count - 1];
  switch (term->op) {
  case OP_NOT: return isl_pw_aff_le_set(affine_value(model, a), constant(model, 0));
  case OP_AND: return isl_set_intersect(affine_truth(model, a), affine_truth(model, b));
  case OP_OR: return isl_set_union(affine_truth(model, a), affine_truth(model, b));
  case OP_EQ: return isl_pw_aff_eq_set(affine_value(model, a), affine_value(model, b));
  case OP_NE: return isl_pw_aff_ne_set(affine_value(model, a), affine_value(model, b));
  case OP_LT: return isl_pw_aff_lt_set(affine_value(model, a), affine_value(model, b));
  default: return isl_pw_aff_le_set(affine_value(model, a), affine_value(model, b));
  }
}

isl_set *affine_truth(Model *model, Term *condition) {
  weigh(model, condition);
  if (!condition->truth) {
    isl_set *truth = translate_truth(model, condition);
    condition->truth = isl_set_n_basic_set(truth) > 1 ? isl_set_coalesce(truth) : truth;
  }
  return isl_set_copy(condition->truth);
}

// The conditions that bear on a question. The symbols that matter to it carry its mark.
typedef struct {
  int mark;
  Term *conditions[MOST_FACTS];
  int count;
  Term *symbols;
  bool changed;
} Selection;

static void select_condition(Selection *selection, Term *condition);

static void select_symbol(Selection *selection, Term *symbol) {
  if (symbol->mark == selection->mark) return;
  symbol->mark = selection->mark;
  symbol->narrowed = symbol->range;
  symbol->next_marked = selection->symbols;
  selection->symbols = symbol;
  if (symbol->axiom) select_condition(selection, symbol->axiom);
}

// Takes in a comparison of a symbol with a constant as a narrower range, and returns whether it was one.
static bool narrow_range(const Term *condition) {
  if (condition->symbol || (!term_is_op(condition, OP_LT) && !term_is_op(condition, OP_LE))) return false;
  Term *a = condition->operands[0], *b = condition->operands[1];
  Wide margin = condition->op == OP_LT;
  if (a->symbol && b->kind == TERM_CONSTANT) {
    if (a->narrowed.high > b->range.low - margin) a->narrowed.high = b->range.low - margin;
    return true;
  }
  if (!b->symbol || a->kind != TERM_CONSTANT) return false;
  if (b->narrowed.low < a->range.low + margin) b->narrowed.low = a->range.low + margin;
  return true;
}

static void select_condition(Selection *selection, Term *condition) {
  EACH (symbol, condition->symbols) select_symbol(selection, *symbol);
  condition->mark = condition->symbol ? selection->mark : -selection->mark;
  selection->changed = true;
  if (!narrow_range(condition) && selection->count < MOST_FACTS)
    selection->conditions[selection->count++] = condition;
}

static bool is_selected(const Selection *selection, const Term *condition) {
  if (!condition->symbol) return condition->mark == -selection->mark;
  for (int i = 0; i < selection->count; i++)
    if (selection->conditions[i] == condition) return true;
  return false;
}

// A check mostly constrains the latest value in it, such as an index that was just loaded, and says nothing
// useful about the older ones.
static bool bears_on(const Selection *selection, const Fact *fact) {
  Terms symbols = fact->condition->symbols;
  if (fact->kind == FACT_BOUND || !symbols.count) return true;
  const Term *latest = symbols.items[symbols.count - 1];
  if (fact->kind == FACT_CHECK && latest->kind != TERM_INPUT) return latest->mark == selection->mark;
  EACH (symbol, symbols)
    if ((*symbol)->mark == selection->mark) return true;
  return false;
}

// The ranges of the symbols, and those conditions that are single constraints.
static isl_set *convex_part(Model *model, const Selection *selection, isl_space *space) {
  for (Term *symbol = selection->symbols; symbol; symbol = symbol->next_marked)
    space = isl_space_add_param_id(space, affine_id(model, symbol));
  isl_basic_set *convex = isl_basic_set_universe(isl_space_copy(space));
  for (Term *symbol = selection->symbols; convex && symbol; symbol = symbol->next_marked) {
    unsigned position = (unsigned)position_of(space, model, symbol);
    convex = isl_basic_set_lower_bound_val(convex, isl_dim_param, position,
                                           wide_value(model, symbol->narrowed.low));
    convex = isl_basic_set_upper_bound_val(convex, isl_dim_param, position,
                                           wide_value(model, symbol->narrowed.high));
  }
  isl_space_free(space);
  for (int i = 0; convex && i < selection->count; i++)
    if (is_constraint(selection->conditions[i]))
      convex = add_constraint(model, convex, selection->conditions[i]);
  return isl_set_from_basic_set(convex);
}

isl_set *affine_narrow(Model *model, isl_set *set, const Fact *facts, const Fact *until) {
  Selection selection = {.mark = ++model->marks};
  for (int i = 0; i < isl_set_dim(set, isl_dim_param); i++)
    select_symbol(&selection, affine_parameter(set, i));
  do {
    selection.changed = false;
    for (const Fact *fact = facts; fact != until && selection.count < MOST_FACTS; fact = fact->earlier)
      if (!is_selected(&selection, fact->condition) && bears_on(&selection, fact))
        select_condition(&selection, fact->condition);
  } while (selection.changed);
  isl_set *convex = convex_part(model, &selection, isl_space_params(isl_set_get_space(set)));
  set = isl_set_intersect_params(set, convex);
  for (int i = 0; i < selection.count && isl_set_plain_is_empty(set) == isl_bool_false; i++) {
    if (is_constraint(selection.conditions[i])) continue;
    isl_set *truth = affine_truth(model, selection.conditions[i]);
    int pieces = isl_set_n_basic_set(truth);
    if (pieces > 1 && isl_set_n_basic_set(set) * pieces > MOST_DISJUNCTS / 2) set = isl_set_coalesce(set);
    if (pieces > 1 && isl_set_n_basic_set(set) * pieces > MOST_DISJUNCTS)
      isl_set_free(truth);
    else
      set = isl_set_intersect_params(set, truth);
  }
  return set;
}

isl_set *affine_context(Model *model, const Point *point, isl_set *kept) {
  return affine_narrow(model, isl_set_universe(isl_space_params(isl_set_get_space(kept))), point->facts,
                       NULL);
}

isl_set *affine_drop_varying(isl_set *set, int depth) {
  for (int i = isl_set_dim(set, isl_dim_param) - 1; set && i >= 0; i--)
    if (affine_parameter(set, i)->depth > depth)
      set = isl_set_project_out(set, isl_dim_param, (unsigned)i, 1);
  return set;
}

isl_set *affine_bind(Model *model, isl_set *set, Term *symbol) {
  isl_id *id = affine_id(model, symbol);
  int position = isl_set_find_dim_by_id(set, isl_dim_param, id);
  isl_id_free(id);
  return position < 0 ? isl_set_free(set)
                      : isl_set_move_dims(set, isl_dim_set, 0, isl_dim_param, (unsigned)position, 1);
}

bool affine_is_empty(isl_set *set) {
  bool empty = isl_set_is_empty(set) == isl_bool_true;
  isl_set_free(set);
  return empty;
}

// Proves a <= b by moving each loop variable to the end of its range that is worst for it.
static bool holds_at_worst(Term *a, Term *b, int margin) {
  const Range small = {-(Wide)DOALL_EXTENT_LIMIT * 1024, (Wide)DOALL_EXTENT_LIMIT * 1024};
  if (a->type != DOALL_I64 || !range_within(a->unwrapped, small) || !range_within(b->unwrapped, small))
    return false;
  Term *gap = term_add_multiple(b, -1, a);
  for (int round = 0; round < MOST_SUBSTITUTIONS && range_within(gap->unwrapped, small); round++) {
    if (gap->range.low >= margin) return true;
    Sum sum = term_as_sum(&gap);
    int last = sum.count - 1;
    while (last >= 0 && (sum.atoms[last]->kind != TERM_COUNTER || !sum.atoms[last]->count)) last--;
    if (last < 0) return false;
    Term *counter = sum.atoms[last];
    int64_t factor = sum.factors[last];
    Term *worst = factor > 0 ? counter->operands[0] : term_plus(counter->operands[1], -1);
    if (!range_within(worst->unwrapped, small) ||
        !range_within(counter->operands[factor < 0]->unwrapped, small))
      return false;
    gap = term_add_multiple(term_add_multiple(gap, -factor, counter), factor, worst);
  }
  return false;
}

static bool mentions(const Term *term, const Term *symbol) {
  EACH (known, term->symbols)
    if (*known == symbol) return true;
  return false;
}

// Whether a condition is about data of which nothing is known, so that isl could add nothing to its range.
static bool is_about_fresh_data(const Fact *facts, const Term *condition) {
  const Term *latest = condition->symbols.items[condition->symbols.count - 1];
  if (latest->kind != TERM_LOAD && latest->type != DOALL_BOOL) return false;
  if (condition->pieces > 1 && !term_is_op(condition, OP_NE)) return false;
  for (; facts; facts = facts->earlier)
    if (mentions(facts->condition, latest)) return false;
  return true;
}

bool affine_implies(Model *model, const Fact *facts, Term *condition) {
  if (condition->kind == TERM_CONSTANT) return term_is(condition, true);
  if (term_is_op(condition, OP_AND))
    return affine_implies(model, facts, condition->operands[0]) &&
           affine_implies(model, facts, condition->operands[1]);
  if ((term_is_op(condition, OP_LT) || term_is_op(condition, OP_LE)) &&
      holds_at_worst(condition->operands[0], condition->operands[1], condition->op == OP_LT))
    return true;
  for (const Fact *fact = facts; fact; fact = fact->earlier)
    if (fact->condition == condition) return true;
  if (is_about_fresh_data(facts, condition)) return false;
  begin(model, 0);
  return affine_is_empty(affine_narrow(model, affine_truth(model, term_not(condition)), facts, NULL));
}
