// Moves checks out of loops. A moved check is the original at one real iteration, so its message stays true.
//
//   for i in 0..k { check i + d < n; ... }      if 0 < k { check d < n; check k - 1 + d < n }
//                                               for i in 0..k { ... }
//
// Under a guard that depends on the iteration, isl finds the first one that fails.
#include "frontend/depend/hoist.h"
#include "frontend/depend/affine.h"
#include "frontend/depend/edit.h"
#include "frontend/ir/build.h"

#include <isl/space.h>

enum { MOST_PROBES = 8 };

// A check to be made when `guard` holds. `terms` are its condition and its values.
typedef struct {
  Term *guard;
  Terms terms;
} Probe;
typedef LIST(Probe) Probes;

typedef struct {
  Model *model;
  Edits edits;
  // For each loop by time, whether checks may leave it, once that is known, and the last guard put before it.
  struct Exit {
    bool known, open;
    Term *guard;
    IrStmt *branch;
  } * exits;
} Hoisting;

// A loop whose claim is tracked is slow anyway, so its checks stay where they are.
static bool holds_checks_back(IrStmt *stmt, void *unit) {
  if (stmt->kind != STMT_CALL) return stmt->kind == STMT_PRINT || stmt->kind == STMT_CLAIM;
  IrFunctions called = ir_reachable(unit, stmt->call.function);
  EACH (function, called)
    if (ir_contains((*function)->body, IR_KIND(STMT_PRINT))) return true;
  return false;
}

static bool lets_checks_out(Hoisting *hoisting, const Point *loop) {
  struct Exit *state = &hoisting->exits[loop->time];
  if (!state->known)
    state->open = loop->stmt->kind == STMT_FOR && !loop->exits &&
                  !ir_any_stmt(loop->stmt->loop.body, holds_checks_back, hoisting->model->unit);
  state->known = true;
  return state->open;
}

static Probe probe_at(Model *model, Probe probe, Term *counter, Term *iteration) {
  Probe result = {.guard = probe.guard};
  EACH (term, probe.terms) PUSH(&model->arena, result.terms, term_substitute(*term, counter, iteration));
  return result;
}

static bool is_ordering(const Term *term) { return term_is_op(term, OP_LT) || term_is_op(term, OP_LE); }

// Whether a condition that holds at both ends of a loop holds between them, as nothing in it wraps.
static bool is_convex(Term *condition, Term *counter) {
  if (condition->depth < counter->depth) return true;
  if (term_is_op(condition, OP_AND))
    return is_convex(condition->operands[0], counter) && is_convex(condition->operands[1], counter);
  for (int i = 0; i < 2 && is_ordering(condition); i++) {
    Term *side = condition->operands[i], *slope = term_slope(side, counter);
    if (side->depth < counter->depth) continue;
    if (!slope || slope->kind != TERM_CONSTANT || term_wraps(side) ||
        !term_is_affine_below(side, counter->depth - 1))
      return false;
  }
  return is_ordering(condition);
}

// For the check 0 <= x < n of a subscript that may wrap: the last iteration, or an earlier one by which x
// has moved further than any extent, but not yet wrapped. NULL for any other check.
static Term *furthest_iteration(Model *model, const Point *loop, Term *condition) {
  Term *counter = loop->counter, *upper = term_is_op(condition, OP_AND) ? condition->operands[1] : condition;
  if (!term_is_op(upper, OP_LT)) return NULL;
  Term *subscript = upper->operands[0], *extent = upper->operands[1], *slope = term_slope(subscript, counter);
  if (!slope || extent->depth > loop->depth || condition != term_below(subscript, extent)) return NULL;
  TermTable *table = &model->terms;
  if (!affine_implies(model, loop->facts, term_binary(OP_LE, extent, term_int(table, DOALL_EXTENT_LIMIT))))
    return NULL;
  Term *speed = term_cast(DOALL_U64, term_op(OP_ABS, DOALL_I64, (Term *[]){slope, NULL, NULL}));
  speed = term_binary(OP_MAX, speed, term_number(table, DOALL_U64, 1));
  Term *reach =
      term_plus(term_binary(OP_FLOOR_DIV, term_number(table, DOALL_U64, DOALL_EXTENT_LIMIT), speed), 1);
  Term *low = counter->operands[0], *steps = term_plus(term_binary(OP_SUB, counter->operands[1], low), -1);
  doall_type type = low->range.low >= 0 ? DOALL_I64 : DOALL_U64;
  steps = term_binary(OP_MIN, term_cast(type, steps), term_cast(type, reach));
  return term_binary(OP_ADD, low, term_cast(DOALL_I64, steps));
}

static bool lift_by_ends(Model *model, const Point *loop, Probe probe, Probes *lifted) {
  Term *counter = loop->counter, *low = counter->operands[0], *high = counter->operands[1];
  Term *condition = probe.terms.items[0];
  if (probe.guard->depth > loop->depth) return false;
  Term *last =
      is_convex(condition, counter) ? term_plus(high, -1) : furthest_iteration(model, loop, condition);
  if (!last) return false;
  Term *entered = term_binary(OP_LT, low, high);
  if (!affine_implies(model, loop->facts, entered)) probe.guard = term_and(entered, probe.guard);
  const Fact *facts = model_assume(model, loop->facts, FACT_GUARD, probe.guard);
  Term *ends[] = {low, last};
  for (int i = 0; i < (condition->depth > loop->depth ? 2 : 1); i++) {
    Probe end = probe_at(model, probe, counter, ends[i]);
    if (!affine_implies(model, facts, end.terms.items[0])) PUSH(&model->arena, *lifted, end);
  }
  return true;
}

static bool lift_by_isl(Model *model, const Point *loop, Probe probe, Probes *lifted) {
  Term *counter = loop->counter;
  Term *parts[] = {term_binary(OP_LE, counter->operands[0], counter),
                   term_binary(OP_LT, counter, counter->operands[1]), probe.guard,
                   term_not(probe.terms.items[0])};
  for (int i = 0; i < 4; i++)
    EACH (symbol, parts[i]->symbols)
      if ((*symbol)->depth > loop->depth && *symbol != counter) return false;
  isl_space *space = isl_space_params_alloc(affine_begin(model), 0);
  isl_set *failing =
      isl_set_from_params(isl_set_universe(isl_space_add_param_id(space, affine_id(model, counter))));
  for (int i = 0; i < 4; i++) failing = isl_set_intersect_params(failing, affine_truth(model, parts[i]));
  failing = affine_bind(model, affine_narrow(model, failing, NULL, NULL), counter);
  isl_set *context = isl_set_from_basic_set(isl_set_simple_hull(affine_context(model, loop, failing)));
  failing = isl_set_coalesce(isl_set_intersect_params(failing, isl_set_copy(context)));
  isl_set *where = isl_set_params(isl_set_copy(failing));
  Term *fails = express_set(model, isl_set_copy(where), context, false);
  Term *first = express_value(model, isl_set_dim_min(failing, 0), where, false);
  if (fails && term_is(fails, false)) return true;
  if (!fails || !first) return false;
  Probe result = probe_at(model, probe, counter, first);
  result.guard = term_bool(&model->terms, true);
  result.terms.items[0] = term_not(fails);
  PUSH(&model->arena, *lifted, result);
  return true;
}

static bool can_express(Model *model, const Point *point, Probes probes) {
  EACH (probe, probes) {
    if (!express_term(model, point, probe->guard)) return false;
    EACH (term, probe->terms)
      if (!express_term(model, point, *term)) return false;
  }
  return true;
}

// Replaces the probes that are to be made at `place` by some that are made before the loop around it.
static bool lift(Model *model, const Point *place, Probes *probes) {
  const Point *loop = place->loop;
  Term *path = model_conjunction(model, place->facts, loop->facts, FACT_GUARD);
  Probes lifted = {0};
  EACH (probe, *probes) {
    Probe guarded = {term_and(path, probe->guard), probe->terms};
    if (!lift_by_ends(model, loop, guarded, &lifted) && !lift_by_isl(model, loop, guarded, &lifted))
      return false;
  }
  if (lifted.count > MOST_PROBES || !can_express(model, loop, lifted)) return false;
  *probes = lifted;
  return true;
}

static void emit_probe(Hoisting *hoisting, const Point *loop, const IrStmt *check, Probe probe) {
  Model *model = hoisting->model;
  struct Exit *state = &hoisting->exits[loop->time];
  IrBuilder b = ir_builder(model->unit, edit_before(&hoisting->edits, loop), check);
  if (state->guard != probe.guard) state->branch = ir_begin_if(&b, express_term(model, loop, probe.guard));
  state->guard = probe.guard;
  b.block = &state->branch->branch.then;
  IrStmt *moved = ir_emit(&b, STMT_CHECK);
  moved->check.condition = express_term(model, loop, probe.terms.items[0]);
  moved->check.message = check->check.message;
  moved->check.text = check->check.text;
  for (int i = 1; i < probe.terms.count; i++)
    PUSH(&model->unit->arena, moved->check.values, express_term(model, loop, probe.terms.items[i]));
}

static bool hoist_check(Hoisting *hoisting, const Point *check) {
  Model *model = hoisting->model;
  Probes probes = {0};
  PUSH(&model->arena, probes, (Probe){term_bool(&model->terms, true), check->terms});
  const Point *place = check;
  while (place->loop && lets_checks_out(hoisting, place->loop) && lift(model, place, &probes))
    place = place->loop;
  if (place == check) return false;
  EACH (probe, probes) emit_probe(hoisting, place, check->stmt, *probe);
  check->stmt->check.condition = ir_bool(model->unit, true);
  return true;
}

bool hoist_checks(Unit *unit, IrFunction *function) {
  Model *model = model_create(unit, function, (ModelOptions){.endless = true});
  Hoisting hoisting = {model, edit_begin(model),
                       NEW_ARRAY(&model->arena, struct Exit, model->points.count + 1)};
  bool moved = false;
  EACH (point, model->points)
    if ((*point)->stmt->kind == STMT_CHECK) moved |= hoist_check(&hoisting, *point);
  if (moved) edit_apply(&hoisting.edits);
  model_release(model);
  return moved;
}
