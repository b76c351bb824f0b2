// Runs a function on sets of states. At the head of a loop it keeps the equalities, such as k = i + j - mid,
// and those of some guessed inequalities that survive an iteration: that an index only moves one way, that it
// moves no further than another, and that it stops at a bound with which it is compared.
//
// Tasks may start a statement while an earlier loop is still failing, so nothing is learned from the checks
// in a loop, or from the fact that it ends.
#include "frontend/depend/invariant.h"
#include "frontend/depend/sentinel.h"
#include "frontend/ir/build.h"

#include <isl/space.h>
#include <isl/val.h>

enum { MOST_ROUNDS = 10, MOST_PAIRED_INDICES = 6, SLACK = 2 };

typedef struct Exit {
  IrStmt *scope;
  isl_set *state;
  struct Exit *outer;
} Exit;

typedef struct {
  Unit *unit;
  isl_ctx *isl;
  isl_set *state;
  IrVars live;
  Exit *exits;
  int loops;
  Moments moments;
  Sentinels sentinels;
} Run;

static isl_set *unreachable(const Run *run) { return isl_set_empty(isl_space_params_alloc(run->isl, 0)); }

static isl_set *take_state(Run *run, isl_set *next) {
  isl_set *state = run->state;
  run->state = next;
  return state;
}

static void define(IrVar **slot, void *context) {
  Run *run = context;
  IrVar *var = *slot;
  if (!state_tracks(var) || ir_has_var(run->live, var)) return;
  PUSH(&run->unit->arena, run->live, var);
  run->state = state_forget(run->state, var);
}

static void define_result(IrVar **slot, void *context) {
  Run *run = context;
  define(slot, run);
  if (!(*slot)->is_size) return;
  IrExpr *size = (*slot)->ref;
  run->state = state_assume(run->state, ir_at_most(ir_int(run->unit, 0), size), true);
  run->state = state_assume(run->state, ir_less(size, ir_int(run->unit, DOALL_EXTENT_LIMIT)), true);
}

static void end_lives(Run *run, int count) {
  run->live.count = count;
  run->state = state_keep(run->state, run->live);
}

static isl_set *forget_all(isl_set *state, IrVars vars) {
  EACH (var, vars) state = state_forget(state, *var);
  return state;
}

static IrVars changed_by(const Run *run, IrBlock block) {
  IrEffects effects = ir_effects(block);
  EACH (sentinel, run->sentinels)
    if (ir_touches(&effects, sentinel->array)) ir_add_var(&effects.written, sentinel->place);
  return effects.written;
}

static void run_stmt(Run *run, IrStmt *stmt);

static void run_stmts(Run *run, IrBlock *block) {
  EACH (stmt, *block) {
    PUSH(&run->unit->arena, run->moments, (Moment){*stmt, block, isl_set_copy(run->state)});
    EACH (sentinel, run->sentinels) run->state = sentinel_step(sentinel, run->state, *stmt);
    run_stmt(run, *stmt);
  }
}

static void run_block(Run *run, IrBlock *block) {
  int live = run->live.count;
  run_stmts(run, block);
  end_lives(run, live);
}

static isl_set *take_branch(const Run *run, isl_set *state, IrExpr *condition, bool truth) {
  EACH (sentinel, run->sentinels) state = sentinel_branch(sentinel, state, condition, truth);
  return state_assume(state, condition, truth);
}

static void run_if(Run *run, IrStmt *stmt) {
  isl_set *otherwise = take_branch(run, isl_set_copy(run->state), stmt->branch.condition, false);
  run->state = take_branch(run, run->state, stmt->branch.condition, true);
  run_block(run, &stmt->branch.then);
  isl_set *then = take_state(run, otherwise);
  run_block(run, &stmt->branch.otherwise);
  run->state = state_join(then, run->state);
}

static void run_scope(Run *run, IrStmt *stmt) {
  IrBlock whole = ir_only(&stmt);
  IrVars written = changed_by(run, whole);
  isl_set *before = forget_all(isl_set_copy(run->state), written);
  Exit exit = {stmt, unreachable(run), run->exits};
  run->exits = &exit;
  run_block(run, &stmt->scope.body);
  run->exits = exit.outer;
  run->state = state_join(run->state, state_keep(exit.state, run->live));
  if (run->loops || ir_escapes(whole)) {
    isl_set_free(before);
    return;
  }
  isl_set *endless = isl_set_subtract(before, forget_all(isl_set_copy(run->state), written));
  run->state = state_join(run->state, endless);
}

static void run_leave(Run *run, const IrStmt *stmt) {
  Exit *exit = stmt->kind == STMT_LEAVE ? run->exits : NULL;
  while (exit && exit->scope != stmt->leave.scope) exit = exit->outer;
  isl_set *state = take_state(run, unreachable(run));
  if (exit)
    exit->state = isl_set_union(exit->state, state);
  else
    isl_set_free(state);
}

// The inequalities that may hold at the head of a loop, in the space of its state.
typedef struct {
  isl_set *start;
  isl_set_list *list;
} Guesses;

// Guesses that a value lies on either side of each number from `-slack` to `slack`.
static void guess_sign(Guesses *guesses, IrExpr *expr, int slack) {
  isl_pw_aff *value = state_value(guesses->start, expr);
  for (int i = 0; value && i < 4 * slack + 2; i++) {
    isl_pw_aff *side = i % 2 ? isl_pw_aff_neg(isl_pw_aff_copy(value)) : isl_pw_aff_copy(value);
    side = isl_pw_aff_add_constant_val(side, isl_val_int_from_si(isl_pw_aff_get_ctx(value), i / 2 - slack));
    isl_set *guess = isl_set_align_params(isl_pw_aff_nonneg_set(side), isl_set_get_space(guesses->start));
    if (isl_set_has_equal_space(guess, guesses->start) == isl_bool_true)
      guesses->list = isl_set_list_add(guesses->list, guess);
    else
      isl_set_free(guess);
  }
  isl_pw_aff_free(value);
}

static IrExpr *minus(IrExpr *a, IrExpr *b) {
  return ir_binary(OP_SUB, ir_cast(DOALL_I64, a), ir_cast(DOALL_I64, b));
}

static bool guess_from_comparison(IrExpr *expr, void *guesses) {
  if (expr->kind == EXPR_OP && ir_op_rule(expr->op) == RULE_COMPARE &&
      doall_type_is_integer(expr->operands[0]->type))
    guess_sign(guesses, ir_binary(OP_SUB, expr->operands[0], expr->operands[1]), SLACK);
  return false;
}

static void guess_from_slot(IrExpr **slot, bool written, void *guesses) {
  if (!written) ir_any_expr(*slot, guess_from_comparison, guesses);
}

static bool guess_from_stmt(IrStmt *stmt, void *guesses) {
  if (stmt->kind != STMT_CHECK) ir_visit_slots(stmt, guess_from_slot, guesses);
  return false;
}

static void guess_from_indices(Guesses *guesses, IrVars indices, IrVars firsts) {
  for (int i = 0; i < indices.count; i++) {
    IrExpr *moved = minus(indices.items[i]->ref, firsts.items[i]->ref);
    guess_sign(guesses, moved, 0);
    for (int k = 0; k < i && indices.count <= MOST_PAIRED_INDICES; k++) {
      IrExpr *other = minus(indices.items[k]->ref, firsts.items[k]->ref);
      guess_sign(guesses, ir_binary(OP_SUB, moved, other), 0);
      guess_sign(guesses, ir_binary(OP_ADD, moved, other), 0);
      guess_sign(guesses, minus(indices.items[i]->ref, indices.items[k]->ref), SLACK);
      guess_sign(guesses, minus(indices.items[i]->ref, firsts.items[k]->ref), 1);
    }
  }
}

// Names the value that each index has as the loop starts, and guesses how it goes on from there.
static Guesses guess_invariants(Run *run, IrStmt *loop, IrVars changed, IrExpr *goes_on) {
  IrVars indices = {0}, firsts = {0};
  EACH (var, changed) {
    if ((*var)->rank || !doall_type_is_integer((*var)->type)) continue;
    IrVar *first = ir_new_value(run->unit, "first", (*var)->type, 1);
    define(&first, run);
    run->state = state_assign(run->state, first, (*var)->ref);
    ir_add_var(&indices, *var);
    ir_add_var(&firsts, first);
  }
  Guesses guesses = {isl_set_copy(run->state), isl_set_list_alloc(run->isl, 0)};
  guess_from_indices(&guesses, indices, firsts);
  guess_from_comparison(goes_on, &guesses);
  ir_any_stmt(loop->loop.body, guess_from_stmt, &guesses);
  return guesses;
}

// A state that holds `reached`, of the equalities and the guesses that are true there.
static isl_set *generalise(const Guesses *guesses, isl_set *reached) {
  reached = isl_set_align_params(reached, isl_set_get_space(guesses->start));
  int known = isl_set_dim(guesses->start, isl_dim_param), all = isl_set_dim(reached, isl_dim_param);
  if (all > known)
    reached = isl_set_project_out(reached, isl_dim_param, (unsigned)known, (unsigned)(all - known));
  reached = isl_set_remove_divs(reached);
  isl_basic_set *equalities = isl_basic_set_remove_divs(isl_set_affine_hull(isl_set_copy(reached)));
  isl_basic_set *bounds =
      isl_set_unshifted_simple_hull_from_set_list(reached, isl_set_list_copy(guesses->list));
  return isl_set_from_basic_set(
      isl_basic_set_remove_redundancies(isl_basic_set_intersect(equalities, bounds)));
}

static void run_iteration(Run *run, IrStmt *loop, isl_set *head) {
  isl_set_free(take_state(run, isl_set_copy(head)));
  run->loops++;
  run_block(run, &loop->loop.body);
  run->loops--;
  if (loop->kind == STMT_FOR)
    run->state = state_assign(run->state, loop->loop.var, ir_plus(loop->loop.var->ref, 1));
}

// Leaves the state at the end of any iteration. The moments are those of the last round, which covers all.
static void run_iterations(Run *run, IrStmt *loop, IrExpr *goes_on) {
  IrVars changed = changed_by(run, loop->loop.body);
  if (loop->kind == STMT_FOR) ir_add_var(&changed, loop->loop.var);
  Guesses guesses = guess_invariants(run, loop, changed, goes_on);
  isl_set *head = isl_set_copy(run->state), *unchanged = forget_all(isl_set_copy(head), changed);
  for (int round = 1, kept = run->moments.count;; round++) {
    invariant_release(&run->moments, kept);
    run_iteration(run, loop, head);
    isl_set *next = state_assume(isl_set_copy(run->state), goes_on, true);
    if (round > MOST_ROUNDS || !next || isl_set_is_subset(next, head) == isl_bool_true) {
      isl_set_free(next);
      break;
    }
    head = isl_set_intersect(generalise(&guesses, isl_set_union(head, next)), isl_set_copy(unchanged));
    if (round == MOST_ROUNDS) head = isl_set_union(head, isl_set_copy(unchanged));
    head = state_assume(head, goes_on, true);
  }
  isl_set_free(head);
  isl_set_free(unchanged);
  isl_set_free(guesses.start);
  isl_set_list_free(guesses.list);
}

static bool reads_array(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD && expr->count;
}

// The test of scalars with which a `while` starts, or NULL. It is made before the states are merged, since
// what holds of those that go on is often false of those that leave.
static const IrStmt *leading_test(const IrStmt *loop) {
  const IrStmt *test = loop->kind == STMT_REPEAT && loop->loop.body.count ? loop->loop.body.items[0] : NULL;
  if (!test || test->kind != STMT_IF || test->branch.then.count != 1) return NULL;
  const IrStmt *leave = test->branch.then.items[0];
  bool plain = leave->kind == STMT_LEAVE && !leave->leave.operands.count;
  return plain && !ir_any_expr(test->branch.condition, reads_array, NULL) ? test : NULL;
}

static void run_loop(Run *run, IrStmt *loop) {
  int live = run->live.count;
  const IrStmt *test = leading_test(loop);
  IrExpr *goes_on = test ? ir_not(test->branch.condition) : ir_bool(run->unit, true);
  if (loop->kind == STMT_FOR) {
    define(&loop->loop.var, run);
    run->state = state_assign(run->state, loop->loop.var, loop->loop.low);
    goes_on = ir_less(loop->loop.var->ref, loop->loop.high);
  }
  isl_set *skipped = state_assume(isl_set_copy(run->state), goes_on, false);
  run->state = state_assume(run->state, goes_on, true);
  run_iterations(run, loop, goes_on);
  run->state = isl_set_union(state_assume(run->state, goes_on, false), skipped);
  end_lives(run, live);
  run->state = state_join(run->state, unreachable(run));
  if (test) run_leave(run, test->branch.then.items[0]);
}

static void run_store(Run *run, const IrStmt *stmt) {
  IrExpr *place = stmt->store.place, *value = stmt->store.value;
  if (!state_tracks(place->var)) return;
  if (stmt->kind == STMT_UPDATE) value = ir_binary(stmt->store.op, place, value);
  run->state = state_assign(run->state, place->var, value);
}

static void run_stmt(Run *run, IrStmt *stmt) {
  switch (stmt->kind) {
  case STMT_LET:
    define(&stmt->let.var, run);
    run->state = state_assign(run->state, stmt->let.var, stmt->let.value);
    break;
  case STMT_STORE:
  case STMT_UPDATE: run_store(run, stmt); break;
  case STMT_CHECK:
    // Shapes that must match are the only checks that say anything of use.
    if (!run->loops && ir_is_op(stmt->check.condition, OP_EQ) && !ir_loads(stmt->check.condition))
      run->state = state_assume(run->state, stmt->check.condition, true);
    break;
  case STMT_IF: run_if(run, stmt); break;
  case STMT_FOR:
  case STMT_REPEAT: run_loop(run, stmt); break;
  case STMT_SCOPE:
    run_scope(run, stmt);
    ir_visit_definitions(stmt, define_result, run);
    break;
  case STMT_LEAVE:
  case STMT_RETURN: run_leave(run, stmt); break;
  case STMT_PAR:
    EACH (branch, stmt->par.branches) run_stmts(run, branch);
    break;
  default:
    run->state = forget_all(run->state, ir_effects(ir_only(&stmt)).written);
    ir_visit_definitions(stmt, define_result, run);
  }
}

Moments invariant_find(isl_ctx *isl, Unit *unit, IrFunction *function, IrExprs assumed) {
  Run run = {.unit = unit, .isl = isl, .state = isl_set_universe(isl_space_params_alloc(isl, 0))};
  EACH (parameter, function->parameters) {
    define_result(&parameter->var, &run);
    for (int d = 0; d < parameter->var->rank; d++) define_result(&parameter->actual[d], &run);
  }
  run.sentinels = sentinel_find(unit, function->body);
  EACH (sentinel, run.sentinels) define(&sentinel->place, &run);
  EACH (condition, assumed) run.state = state_assume(run.state, *condition, true);
  run_stmts(&run, &function->body);
  isl_set_free(run.state);
  return run.moments;
}

void invariant_release(Moments *moments, int kept) {
  while (moments->count > kept) isl_set_free(moments->items[--moments->count].state);
}
