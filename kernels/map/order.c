// The order of a nest's loops, for both mappings: vectors and neighbouring work-items want the innermost loop
// to walk along memory, and to be long.
//
//   for j, i { b[i, j] = a[i, j] }   becomes   for i, j { ... }   and then   for t { b[0, t] = a[0, t] }
#include "kernels/map/map.h"

static int steps_along(Touches touches, const IrStmt *loop) {
  int64_t trips;
  if (loop_constant_trips(loop, &trips) && trips < 8) return 0;
  int steps = 0;
  EACH (touch, touches) {
    int64_t factor;
    IrExpr *place = touch->place, *rest;
    if (place->count && linear_split(place->operands[place->count - 1], loop->loop.var, &factor, &rest) &&
        (factor == 1 || factor == -1))
      steps += touch->written ? 3 : 2;
  }
  return steps;
}

static void sort_loops(const Nest *nest) {
  Touches touches = touches_of(nest->body, NULL);
  int keys[NEST_DEPTH];
  for (int d = 0; d < nest->depth; d++) keys[d] = steps_along(touches, nest->loops[d]);
  nest_sort(nest, keys);
}

typedef struct {
  const Nest *nest;
  IrExpr *position; // of an iteration among them all, as the program would write it
  IrExpr *flat;
} Merging;

// Subscripts are flattened when code is written, so the last may run on through the rows after its own.
static IrExpr *merge_subscripts(IrExpr *expr, void *context) {
  Merging *merging = context;
  const Nest *nest = merging->nest;
  if (ir_equal(expr, merging->position)) return merging->flat;
  int first = expr->count - nest->depth;
  if (expr->kind != EXPR_LOAD || first < 0 || expr->var->strided) return expr;
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < expr->count; d++) {
    subscripts[d] = d < first             ? expr->operands[d]
                    : d < expr->count - 1 ? ir_int(expr->unit, 0)
                                          : merging->flat;
    if (d < first) continue;
    const IrStmt *loop = nest->loops[d - first];
    if (!ir_equal(expr->operands[d], loop->loop.var->ref)) return expr;
    if (d > first && !linear_same(loop->loop.high, expr->var->extent[d])) return expr;
  }
  return ir_with_operands(expr, subscripts);
}

static void merge_loops(IrStmt *loop, const Nest *nest) {
  Unit *unit = loop_unit(loop);
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, loop);
  IrStmt *merged = loop_begin_like(&b, loop, ir_int(unit, 0), nest_trips(nest));
  Merging merging = {nest, ir_int(unit, 0), merged->loop.var->ref};
  for (int d = 0; d < nest->depth; d++) {
    const IrStmt *part = nest->loops[d];
    if (!ir_is_int(part->loop.low, 0)) return;
    merged->loop.colliding |= part->loop.colliding;
    merging.position = ir_add(ir_mul(merging.position, part->loop.high), part->loop.var->ref);
  }
  merged->loop.body = ir_clone(unit, nest->body, NULL);
  ir_rewrite_block(merged->loop.body, merge_subscripts, &merging);
  IrEffects effects = ir_effects(merged->loop.body);
  for (int d = 0; d < nest->depth; d++)
    if (ir_has_var(effects.values, nest->loops[d]->loop.var)) return;
  *loop = *merged;
}

static bool order_nest(IrStmt *loop, void *context) {
  (void)context;
  if (!is_parallel(loop)) return false;
  Nest nest = nest_of(loop, NEST_DEPTH);
  if (nest.depth < 2 || is_product(loop)) return false;
  bool colliding = false;
  for (int d = 0; d < nest.depth; d++) colliding |= nest.loops[d]->loop.colliding;
  if (!colliding && !ir_contains(nest.body, IR_KIND(STMT_FOR)) && !sharing_of(loop).ordered)
    sort_loops(&nest);
  nest = nest_of(loop, NEST_DEPTH);
  merge_loops(loop, &nest);
  return false;
}

static bool is_part(IrExpr *expr, IrOp op, IrOp unsigned_op, IrExpr *extent) {
  return (ir_is_op(expr, op) || ir_is_op(expr, unsigned_op)) && linear_same(expr->operands[1], extent);
}

// A reshape divides a flat position into subscripts, which would only be multiplied together again.
static IrExpr *undo_division(IrExpr *expr, void *context) {
  (void)context;
  if (expr->kind != EXPR_LOAD || expr->count < 2 || expr->var->strided) return expr;
  IrExpr *const *extent = expr->var->extent, *subscripts[IR_MAX_RANK];
  int last = expr->count - 1;
  if (!is_part(expr->operands[last], OP_MOD, OP_REMAINDER, extent[last])) return expr;
  for (int d = 0; d < last; d++) subscripts[d] = expr->operands[d];
  IrExpr *rest = subscripts[last] = expr->operands[last]->operands[0];
  for (int d = last - 1; d >= 0; d--) {
    bool goes_on = is_part(subscripts[d], OP_MOD, OP_REMAINDER, extent[d]);
    IrExpr *divided = goes_on ? subscripts[d]->operands[0] : subscripts[d];
    if (!is_part(divided, OP_FLOOR_DIV, OP_QUOTIENT, extent[d + 1]) || !ir_equal(divided->operands[0], rest))
      break;
    subscripts[d] = ir_int(expr->unit, 0);
    if (!goes_on) return ir_with_operands(expr, subscripts);
    rest = divided;
  }
  return expr;
}

// A negative index is a huge unsigned one, so one comparison tests both ends.
static IrExpr *join_bounds(IrExpr *expr, void *region) {
  if (!ir_is_op(expr, OP_AND) || !ir_is_op(expr->operands[0], OP_LE) || !ir_is_op(expr->operands[1], OP_LT))
    return expr;
  IrExpr **low = expr->operands[0]->operands, **high = expr->operands[1]->operands;
  if (!ir_is_int(low[0], 0) || !ir_equal(low[1], high[0]) || !region_invariant(region, high[1])) return expr;
  return ir_less(ir_cast(DOALL_U64, high[0]), ir_cast(DOALL_U64, at_least(high[1], 0)));
}

static bool merge_sides(IrStmt *stmt, void *context) {
  (void)context;
  product_merge_sides(stmt);
  return false;
}

void order_loops(IrStmt *loop) {
  Region region = region_of(loop);
  ir_rewrite_block(loop->loop.body, join_bounds, &region);
  ir_any_stmt(ir_only(&loop), merge_sides, NULL);
  ir_rewrite_block(loop->loop.body, undo_division, NULL);
  if (!is_product(loop)) ir_any_stmt(ir_only(&loop), order_nest, NULL);
}
