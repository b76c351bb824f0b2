// Extremes that are written with `if`.
//
//   if x > best { best = x; place = i }     becomes     if x == x { best, place = better((best, place), (x,
//   i)) }
//
// A NaN never wins, and one that is there from the start never loses, just as written.
#include "kernels/schedule/parallelise/planner.h"

static bool is_comparison_with(IrExpr *condition, IrStmt *store, Contest *contest) {
  IrExpr *key = store->store.place, *candidate = store->store.value;
  bool negated = ir_is_op(condition, OP_NOT) && doall_type_is_integer(key->type);
  if (negated) condition = condition->operands[0];
  if (!ir_is_op(condition, OP_LT) && !ir_is_op(condition, OP_LE)) return false;
  int side = ir_equal(condition->operands[1], key);
  if (!ir_equal(condition->operands[side], key) || !ir_equal(condition->operands[!side], candidate))
    return false;
  *contest = (Contest){store, ir_bool(key->unit, true), .upward = side == negated,
                       .ties = (condition->op == OP_LE) != negated};
  return key->count || !ir_mentions(candidate, key->var);
}

static bool find_comparison(IrExpr *condition, IrStmt *store, Contest *contest) {
  if (!ir_is_op(condition, OP_AND)) return is_comparison_with(condition, store, contest);
  for (int side = 0; side < 2; side++) {
    if (!find_comparison(condition->operands[side], store, contest)) continue;
    contest->guard = ir_and(contest->guard, condition->operands[!side]);
    return true;
  }
  return false;
}

IrStmt *contest_store(IrStmt *branch, IrStmt *store) {
  if (store->kind != STMT_STORE) return NULL;
  IrExpr *value = write_out_lets(branch->branch.then, store->store.value);
  Region region = region_of(branch);
  if (!value || !region_invariant(&region, value) || ir_escapes(branch->branch.then)) return NULL;
  IrStmt *copy = arena_copy(&value->unit->arena, store, sizeof *store);
  copy->store.value = value;
  return copy;
}

bool contest_of(IrStmt *branch, Contest *contest) {
  if (branch->kind != STMT_IF) return false;
  EACH (stmt, branch->branch.then) {
    IrStmt *store = contest_store(branch, *stmt);
    if (store && find_comparison(branch->branch.condition, store, contest)) return true;
  }
  return false;
}

static bool is_only_store(IrBlock block) {
  for (int i = 0; i < block.count - 1; i++)
    if (block.items[i]->kind != STMT_LET) return false;
  return block.count && block.items[block.count - 1]->kind == STMT_STORE;
}

// Equal integers cannot be told apart, so it does not matter which of them wins.
static bool make_integer_update(IrStmt *branch, void *context) {
  (void)context;
  if (branch->kind != STMT_IF || branch->branch.otherwise.count || !is_only_store(branch->branch.then))
    return false;
  IrBlock then = branch->branch.then;
  IrStmt store = *then.items[then.count - 1];
  Contest contest;
  store.store.value = write_out_lets(then, store.store.value);
  if (!store.store.value || doall_type_is_float(store.store.place->type) ||
      !find_comparison(branch->branch.condition, &store, &contest))
    return false;
  branch->branch.condition = contest.guard;
  branch->branch.then = (IrBlock){0};
  IrBuilder b = ir_builder(contest.guard->unit, &branch->branch.then, contest.store);
  ir_update(&b, contest.upward ? OP_MAX : OP_MIN, contest.store->store.place, contest.store->store.value);
  if (ir_is_bool(contest.guard, true)) *branch = *branch->branch.then.items[0];
  return false;
}

void normalise_extremes(IrStmt *loop) { ir_any_stmt(loop->loop.body, make_integer_update, NULL); }

typedef struct {
  Planner *planner;
  IrStmt *loop;
  IrBuilder *before;
  IrVars cells;
} Combining;

static bool is_set_once(const Combining *c, IrVar *cell) {
  return ir_has_var(c->cells, cell) && writes_of(c->loop->loop.body, cell).count == 1;
}

// Takes the key and what is stored with it out of the first branch. The key comes first in the tuples.
static bool take_tuple(const Combining *c, IrStmt *branch, const Contest *contest, IrExprs *cells,
                       IrExprs *values) {
  Arena *arena = &c->planner->unit->arena;
  IrBlock rest = {0};
  bool checks = ir_contains(branch->branch.then, IR_KIND(STMT_CHECK));
  PUSH(arena, *cells, contest->store->store.place);
  PUSH(arena, *values, contest->store->store.value);
  EACH (stmt, branch->branch.then) {
    IrStmt *store = contest_store(branch, *stmt);
    if (!store || !is_set_once(c, store->store.place->var) ||
        (checks && loads_array(store->store.value) && store->store.place != cells->items[0])) {
      PUSH(arena, rest, *stmt);
    } else if (store->store.place->var != cells->items[0]->var) {
      PUSH(arena, *cells, store->store.place);
      PUSH(arena, *values, store->store.value);
    }
  }
  EACH (cell, *cells)
    if (touches_of(rest, (*cell)->var).count) return false;
  branch->branch.then = rest;
  return true;
}

// With `dated`, the tuple ends in the number of its iteration, so ties can be settled in any order.
static void fill_combiner(Unit *unit, IrCombiner *combiner, const Contest *contest, bool dated) {
  int last = combiner->left.count - 1;
  IrExpr *held = combiner->left.items[0]->ref, *next = combiner->right.items[0]->ref;
  IrExpr *low = contest->upward ? held : next, *high = contest->upward ? next : held;
  IrExpr *wins = ir_binary(contest->ties && !dated ? OP_LE : OP_LT, low, high);
  if (dated) {
    IrExpr *then = combiner->left.items[last]->ref, *now = combiner->right.items[last]->ref;
    wins = ir_or(wins, ir_and(ir_equals(low, high), contest->ties ? ir_less(then, now) : ir_less(now, then)));
    if (doall_type_is_float(next->type)) wins = ir_or(wins, ir_binary(OP_NE, next, next));
    PUSH(&unit->arena, combiner->identity, ir_identity(unit, contest->upward ? OP_MAX : OP_MIN, held->type));
    for (int i = 1; i < last; i++)
      PUSH(&unit->arena, combiner->identity, ir_number(unit, combiner->left.items[i]->type, 0));
    PUSH(&unit->arena, combiner->identity, ir_int(unit, contest->ties ? INT64_MIN : INT64_MAX));
  }
  combiner->commutative = dated;
  IrBuilder b = ir_builder(unit, &combiner->body, contest->store);
  wins = ir_let(&b, "wins", wins);
  for (int i = 0; i <= last; i++)
    PUSH(&unit->arena, combiner->results,
         ir_select(wins, combiner->right.items[i]->ref, combiner->left.items[i]->ref));
}

static void combine_branch(const Combining *c, IrBuilder *b, IrStmt *branch, bool once) {
  Contest contest;
  IrExprs cells = {0}, values = {0};
  if (!contest_of(branch, &contest) || !is_set_once(c, contest.store->store.place->var) ||
      !take_tuple(c, branch, &contest, &cells, &values))
    return;
  if (once) {
    PUSH(&b->unit->arena, cells, ir_cell(c->before, "when", ir_int(b->unit, -1)));
    PUSH(&b->unit->arena, values, iterations_before(c->loop));
  }
  branch->branch.condition = ir_let(b, "better", branch->branch.condition);
  IrExpr *candidate = values.items[0] = ir_let(b, "candidate", values.items[0]);
  IrExpr *enters = ir_and(contest.guard, ir_equals(candidate, candidate));
  if (!ir_is_bool(enters, true)) ir_begin_if(b, enters);
  fill_combiner(b->unit, combine_begin(b, cells, values)->combine.combiner, &contest, once);
  if (!ir_is_bool(enters, true)) ir_end(b);
  plan_charge(c->planner, COST_SELECTION);
}

// `once` says that the block runs at most once in each iteration.
static void combine_block(const Combining *c, IrBlock *block, bool once) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(c->planner->unit, &result, stmt);
    combine_branch(c, &b, stmt, once);
    for (int i = 0; ir_child(stmt, i); i++)
      combine_block(c, ir_child(stmt, i), once && stmt->kind != STMT_FOR && stmt->kind != STMT_REPEAT);
    ir_append(&b, stmt);
  }
  *block = result;
}

void combine_extremes(Planner *p, IrStmt *loop, IrBuilder *before, IrVars cells) {
  combine_block(&(Combining){p, loop, before, cells}, &loop->loop.body, true);
  prune(p->unit, &loop->loop.body);
}
