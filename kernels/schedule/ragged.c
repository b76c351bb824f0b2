#include "kernels/schedule/ragged.h"
#include "kernels/schedule/passes.h"

bool bound_is_plain(const Region *region, IrExpr *bound) {
  if (bound->type != DOALL_I64 || ir_loads(bound)) return false;
  if (bound->kind != EXPR_OP || region_invariant(region, bound)) return true;
  bool is_sum = bound->op == OP_ADD || bound->op == OP_SUB || bound->op == OP_MUL || bound->op == OP_NEG;
  if (is_sum ? !bound->exact : bound->op != OP_MIN && bound->op != OP_MAX) return false;
  for (int i = 0; i < bound->count; i++)
    if (!bound_is_plain(region, bound->operands[i])) return false;
  return true;
}

IrStmt *loop_hull(const Region *region, const IrStmt *loop) {
  IrStmt *hull = arena_copy(&loop_unit(loop)->arena, loop, sizeof *loop);
  if (!region_invariant(region, loop->loop.low)) hull->loop.low = region_bound(region, loop->loop.low, false);
  if (!region_invariant(region, loop->loop.high))
    hull->loop.high = region_bound(region, loop->loop.high, true);
  return hull->loop.low && hull->loop.high ? hull : NULL;
}

static bool follows_loops(const Nest *nest, const Region *region, IrExpr *bound) {
  if (region_invariant(region, bound)) return true;
  if (!bound_is_plain(region, bound) || !region_bound(region, bound, false) ||
      !region_bound(region, bound, true))
    return false;
  for (int d = 0; d < nest->depth; d++)
    bound = ir_substitute(bound, nest->loops[d]->loop.var, ir_int(bound->unit, 0));
  return region_invariant(region, bound);
}

Nest nest_ragged(IrStmt *loop) { return nest_where(loop, NEST_DEPTH, follows_loops); }

// Adds the limits that make `greater` at least `lesser` plus `gap`.
static void add_comparison(IrExprs *limits, IrExpr *lesser, IrExpr *greater, int gap) {
  if (ir_is_op(lesser, OP_MAX)) {
    for (int i = 0; i < 2; i++) add_comparison(limits, lesser->operands[i], greater, gap);
  } else if (ir_is_op(greater, OP_MIN)) {
    for (int i = 0; i < 2; i++) add_comparison(limits, lesser, greater->operands[i], gap);
  } else {
    PUSH(&lesser->unit->arena, *limits, linear_tidy(ir_plus(ir_sub(greater, lesser), -gap)));
  }
}

void limits_add_loop(IrExprs *limits, const IrStmt *loop) {
  add_comparison(limits, loop->loop.low, loop->loop.var->ref, 0);
  add_comparison(limits, loop->loop.var->ref, loop->loop.high, 1);
}

bool limits_add_condition(IrExprs *limits, const Region *region, IrExpr *condition) {
  IrExpr *const *x = condition->operands;
  if (ir_is_op(condition, OP_AND))
    return limits_add_condition(limits, region, x[0]) && limits_add_condition(limits, region, x[1]);
  if (!(ir_is_op(condition, OP_LT) || ir_is_op(condition, OP_LE)) || !bound_is_plain(region, x[0]) ||
      !bound_is_plain(region, x[1]))
    return false;
  add_comparison(limits, x[0], x[1], condition->op == OP_LT);
  return true;
}

static IrExpr *tighter(IrOp op, IrExpr *old, IrExpr *bound) {
  bound = linear_tidy(bound);
  return !old || linear_same(old, bound) ? bound : ir_binary(op, old, bound);
}

void limits_narrow(IrExprs *limits, IrStmt *loop) {
  IrExprs left = {0};
  EACH (limit, *limits) {
    int64_t factor;
    IrExpr *rest;
    if (!linear_split(*limit, loop->loop.var, &factor, &rest) || (factor != 1 && factor != -1))
      PUSH(&(*limit)->unit->arena, left, *limit);
    else if (factor == 1)
      loop->loop.low = tighter(OP_MAX, loop->loop.low, ir_sub(ir_int(rest->unit, 0), rest));
    else
      loop->loop.high = tighter(OP_MIN, loop->loop.high, ir_plus(rest, 1));
  }
  *limits = left;
}

IrExpr *limits_hold(Unit *unit, IrExprs limits) {
  IrExpr *all = ir_bool(unit, true);
  EACH (limit, limits) all = ir_and(all, is_above(*limit, -1));
  return all;
}

// Each limit goes to the innermost loop that it mentions. A side that is left with none takes the hull's.
void ragged_sort(const Nest *nest, const int *keys) {
  Nest sorted = nest_sorted(nest, keys);
  Region region = region_of(nest->loops[0]);
  IrExprs limits = {0};
  for (int d = 0; d < nest->depth; d++) limits_add_loop(&limits, nest->loops[d]);
  for (int d = nest->depth - 1; d >= 0; d--) {
    IrStmt *head = sorted.loops[d] = loop_hull(&region, sorted.loops[d]);
    IrExpr *low = head->loop.low, *high = head->loop.high;
    head->loop.low = head->loop.high = NULL;
    limits_narrow(&limits, head);
    if (!head->loop.low) head->loop.low = low;
    if (!head->loop.high) head->loop.high = high;
    EACH (limit, limits)
      if (ir_mentions(*limit, head->loop.var)) return;
  }
  if (!limits.count) *nest->loops[0] = *nest_build(&sorted);
}

void region_range(Region *region, IrVar *var, IrExpr *low, IrExpr *high) {
  IrStmt *loop = arena_allocate(&low->unit->arena, sizeof *loop);
  *loop = (IrStmt){.kind = STMT_FOR, .loop = {.var = var, .low = low, .high = high}};
  ir_map_set(&region->definitions, var, loop);
}

IrExpr *region_stays_inside(const Region *region, IrExpr *expr) {
  IrExpr *all = ir_bool(expr->unit, true);
  for (int i = 0; i < expr->count; i++) {
    IrExpr *operand = expr->operands[i], *inside;
    if (expr->kind == EXPR_LOAD) {
      IrExpr *low = region_bound(region, operand, false), *high = region_bound(region, operand, true);
      if (!low || !high || !bound_is_plain(region, operand) || region_defines(region, expr->var)) return NULL;
      bool to_the_end = linear_same(ir_plus(high, 1), expr->var->extent[i]);
      inside = ir_and(is_above(low, -1),
                      to_the_end ? ir_bool(expr->unit, true) : ir_less(high, expr->var->extent[i]));
    } else if (!(inside = region_stays_inside(region, operand))) {
      return NULL;
    }
    all = ir_and(all, inside);
  }
  return all;
}

// Whether a condition compares nothing but sizes and the variables of loops, so that its limits cannot wrap.
static bool is_immoderate(IrExpr *expr, void *around) {
  int64_t constant;
  if (ir_as_int(expr, &constant)) return constant > DOALL_EXTENT_LIMIT || constant < -DOALL_EXTENT_LIMIT;
  if (ir_is_op(expr, OP_MUL) && !expr->exact) return true;
  if (expr->kind != EXPR_VALUE || expr->var->is_size) return false;
  IrStmt *loop = ir_map_get(&((Region *)around)->definitions, expr->var);
  return !loop || loop->kind != STMT_FOR || !bound_is_plain(around, loop->loop.low) ||
         !bound_is_plain(around, loop->loop.high) || ir_any_expr(loop->loop.low, is_immoderate, around) ||
         ir_any_expr(loop->loop.high, is_immoderate, around);
}

static void narrow_block(IrBlock block, Region *around) {
  EACH (item, block) {
    IrStmt *loop = *item;
    if (loop->kind == STMT_FOR) ir_map_set(&around->definitions, loop->loop.var, loop);
    for (int c = 0; ir_child(loop, c); c++) narrow_block(*ir_child(loop, c), around);
    if (loop->kind != STMT_FOR || loop->loop.mode == LOOP_SCAN || loop->loop.body.count != 1) continue;
    IrStmt *test = loop->loop.body.items[0];
    IrExprs limits = {0};
    if (test->kind != STMT_IF || test->branch.otherwise.count ||
        !limits_add_condition(&limits, around, test->branch.condition) ||
        ir_any_expr(test->branch.condition, is_immoderate, around))
      continue;
    int count = limits.count;
    limits_narrow(&limits, loop);
    if (limits.count < count) test->branch.condition = limits_hold(loop_unit(loop), limits);
  }
}

//   for j in 0..n { if j <= i { ... } }   becomes   for j in 0..min(n, i + 1) { ... }
void narrow_loops(Unit *unit, IrFunction *function) {
  (void)unit;
  narrow_block(function->body, &(Region){0});
}
