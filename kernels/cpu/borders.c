// Clamps, wrap-arounds and tests of the position matter only at the ends of a row, but they would turn every
// vector load into a gather. So the ends run on their own, and the interior runs without them.
//
//   for j in 0..m { b[j] = a[max(j - 1, 0)] + a[(j + 1) % m] }
//
// becomes
//
//   for j in 0..1 and m-1..m { the same }; for j in 1..m-1 { b[j] = a[j - 1] + a[j + 1] }
#include "kernels/cpu/borders.h"

enum { WIDEST_BORDER = 8, SHORTEST_ROW = 32 };

typedef enum { EDGE_NONE, EDGE_LOW, EDGE_HIGH } Edge;

typedef struct {
  IrStmt *loop;
  Region region;
  IrExprs extents;     // of the dimensions that the loop walks along
  IrExprs lows, highs; // the interior is where the loop's variable is within all of these
} Splitter;

// A multiple of the loop's variable, plus something between `least` and `most`.
typedef struct {
  int64_t stride;
  IrExpr *least, *most;
} Shift;

static bool is_small(IrExpr *expr) {
  int64_t value;
  return ir_as_int(linear_tidy(expr), &value) && value >= -WIDEST_BORDER && value <= WIDEST_BORDER;
}

static Edge edge_of(const Splitter *s, IrExpr *limit) {
  if (limit->type != DOALL_I64) return EDGE_NONE;
  if (is_small(limit)) return EDGE_LOW;
  EACH (extent, s->extents)
    if (is_small(ir_sub(limit, *extent))) return EDGE_HIGH;
  return EDGE_NONE;
}

static bool is_from_outside(IrExpr *expr, void *region) {
  return expr->kind == EXPR_LOAD || (expr->kind == EXPR_VALUE && !region_defines(region, expr->var));
}

static IrExpr *drop_small_choice(IrExpr *expr, void *context) {
  (void)context;
  bool is_choice = ir_is_op(expr, OP_SELECT) && is_small(expr->operands[1]) && is_small(expr->operands[2]);
  bool is_parity = (ir_is_op(expr, OP_MOD) || ir_is_op(expr, OP_AND)) && is_small(expr->operands[1]);
  return is_choice || is_parity ? expr->operands[1] : expr;
}

// Only tables of small offsets and the loops inside, over neighbours, may add to the shift: any other value
// could make the borders wide.
static bool shift_of(const Splitter *s, IrExpr *expr, Shift *shift) {
  int64_t factor;
  IrExpr *rest;
  if (!linear_split(expr, s->loop->loop.var, &factor, &rest) || factor < 1 || factor > WIDEST_SPACING ||
      ir_any_expr(ir_rewrite_expr(rest, drop_small_choice, NULL), is_from_outside, (void *)&s->region))
    return false;
  *shift = (Shift){factor, region_bound(&s->region, rest, false), region_bound(&s->region, rest, true)};
  return shift->least && shift->most;
}

static void add_bound(IrExprs *bounds, IrExpr *bound) {
  bound = linear_tidy(bound);
  if (!ir_has_expr(*bounds, bound)) PUSH(&bound->unit->arena, *bounds, bound);
}

// Keeps the interior on the inner side of a limit, and `margin` away from it. A shift so large that sums
// with it might wrap leaves no interior.
static void keep_inside(Splitter *s, Shift shift, Edge edge, IrExpr *limit, int margin) {
  IrExpr *bound = edge == EDGE_LOW ? ir_binary(OP_SUB, ir_plus(limit, margin), shift.least)
                                   : ir_binary(OP_SUB, ir_plus(limit, 1 - margin), shift.most);
  if (shift.stride > 1)
    bound = ir_binary(OP_FLOOR_DIV, ir_plus(bound, shift.stride - 1), ir_int(limit->unit, shift.stride));
  add_bound(edge == EDGE_LOW ? &s->lows : &s->highs, bound);
  IrExpr *moderate =
      ir_and(is_above(shift.least, -DOALL_EXTENT_LIMIT), is_below(shift.most, DOALL_EXTENT_LIMIT));
  moderate = ir_and(moderate, ir_at_most(shift.least, shift.most));
  if (!ir_is_bool(moderate, true))
    add_bound(&s->highs, ir_select(moderate, s->loop->loop.high, s->loop->loop.low));
}

// Decides a comparison, a minimum or a maximum of a position and a limit.
static IrExpr *decide_pair(Splitter *s, IrExpr *expr) {
  for (int side = 0; side < 2; side++) {
    IrExpr *position = expr->operands[side], *limit = expr->operands[!side];
    Edge edge = edge_of(s, limit);
    Shift shift;
    if (!edge || !shift_of(s, position, &shift)) continue;
    bool first_is_less = (edge == EDGE_HIGH) == (side == 0);
    bool may_equal = expr->op == OP_MIN || expr->op == OP_MAX || (expr->op == OP_LE && first_is_less) ||
                     (expr->op == OP_LT && !first_is_less);
    keep_inside(s, shift, edge, limit, !may_equal);
    if (expr->op == OP_MIN || expr->op == OP_MAX)
      return expr->operands[first_is_less == (expr->op == OP_MAX)];
    return ir_bool(expr->unit, expr->op == OP_NE || (expr->op != OP_EQ && first_is_less));
  }
  return expr;
}

static bool keep_below(Splitter *s, IrExpr *position, IrExpr *extent) {
  Shift shift;
  if (edge_of(s, extent) != EDGE_HIGH || !shift_of(s, position, &shift)) return false;
  keep_inside(s, shift, EDGE_LOW, ir_int(extent->unit, 0), 0);
  keep_inside(s, shift, EDGE_HIGH, extent, 1);
  return true;
}

// Programs often add the length before they wrap, as in (j - 1 + m) % m.
static IrExpr *decide_remainder(Splitter *s, IrExpr *expr, IrExpr *length) {
  IrExpr *position = expr->operands[0];
  IrExpr *lowered = linear_tidy(ir_binary(OP_SUB, position, length));
  int64_t constant, factor;
  IrExpr *rest;
  bool adds_length = ir_as_int(length, &constant) &&
                     linear_split(lowered, s->loop->loop.var, &factor, &rest) &&
                     (rest = region_bound(&s->region, rest, true)) && is_small(rest);
  if (!adds_length && keep_below(s, position, length)) return position;
  return keep_below(s, lowered, length) ? lowered : expr;
}

static IrExpr *signed_operand(IrExpr *expr) {
  if (!ir_is_op(expr, OP_CAST) || expr->type != DOALL_U64 || expr->operands[0]->type != DOALL_I64)
    return NULL;
  expr = expr->operands[0];
  return ir_is_op(expr, OP_MAX) && ir_is_int(expr->operands[1], 0) ? expr->operands[0] : expr;
}

// One unsigned comparison tests both ends.
static IrExpr *decide_unsigned(Splitter *s, IrExpr *expr) {
  IrExpr *extent = signed_operand(expr->operands[1]), *cast = expr->operands[0];
  bool inside = extent && signed_operand(cast) && keep_below(s, cast->operands[0], extent);
  return inside ? ir_bool(expr->unit, true) : expr;
}

static IrExpr *decide(IrExpr *expr, void *context) {
  Splitter *s = context;
  if (expr->kind != EXPR_OP || !expr->count) return expr;
  if (expr->op == OP_LT && expr->operands[0]->type == DOALL_U64) return decide_unsigned(s, expr);
  if (expr->operands[0]->type != DOALL_I64) return expr;
  if (expr->op == OP_MIN || expr->op == OP_MAX || ir_op_rule(expr->op) == RULE_COMPARE)
    return decide_pair(s, expr);
  if (expr->op == OP_MOD) return decide_remainder(s, expr, expr->operands[1]);
  int64_t bits;
  if (expr->op == OP_AND && ir_as_int(expr->operands[1], &bits) && bits > 0 && bits < DOALL_EXTENT_LIMIT &&
      !(bits & (bits + 1)))
    return decide_remainder(s, expr, ir_int(expr->unit, bits + 1));
  Shift shift;
  if (expr->op != OP_ABS || !shift_of(s, expr->operands[0], &shift)) return expr;
  keep_inside(s, shift, EDGE_LOW, ir_int(expr->unit, 0), 0);
  return expr->operands[0];
}

// False if the loop walks along some dimension that has a long one inside it.
static bool find_extents(Splitter *s) {
  Touches touches = touches_of(s->loop->loop.body, NULL);
  EACH (touch, touches) {
    const IrVar *array = touch->place->var;
    bool innermost = true;
    for (int d = array->rank - 1; d >= 0 && !region_defines(&s->region, array); d--) {
      if (ir_mentions(touch->place->operands[d], s->loop->loop.var)) {
        if (!innermost && touch->written) return false;
        if (innermost) add_bound(&s->extents, array->extent[d]);
      }
      int64_t extent;
      innermost = innermost && ir_as_int(array->extent[d], &extent) && extent <= SHORTEST_ROW;
    }
  }
  return s->extents.count;
}

typedef struct {
  IrBuilder *b;
  Region region;
  IrExprs values, names;
} Hoisting;

// The C compiler does not move a division out of a loop, since it cannot know that it is harmless.
static IrExpr *hoist_division(IrExpr *expr, void *context) {
  Hoisting *h = context;
  if (!ir_is_op(expr, OP_MOD) || ir_loads(expr) || !region_invariant(&h->region, expr)) return expr;
  for (int i = 0; i < h->values.count; i++)
    if (ir_equal(h->values.items[i], expr)) return h->names.items[i];
  PUSH(&expr->unit->arena, h->values, expr);
  PUSH(&expr->unit->arena, h->names, ir_let(h->b, "wrapped", expr));
  return h->names.items[h->names.count - 1];
}

static void run_borders(IrBuilder *b, IrStmt *loop, IrExpr *start, IrExpr *stop) {
  IrExpr *side =
      ir_begin_for(b, "side", ir_int(b->unit, 0), ir_int(b->unit, 2), LOOP_IN_ORDER)->loop.var->ref;
  IrExpr *low = ir_let(b, "border_start", ir_select(is_below(side, 1), loop->loop.low, stop));
  IrExpr *high = ir_let(b, "border_end", ir_select(is_below(side, 1), start, loop->loop.high));
  loop->loop.low = low;
  loop->loop.high = high;
  loop->loop.mode = LOOP_IN_ORDER;
  loop->loop.unroll = 1;
  ir_append(b, loop);
  ir_end(b);
}

// What is left of a test for the whole frame of a grid is the same along the row, and is made before it.
static void run_interior(IrBuilder *b, IrStmt *loop) {
  IrStmt *only = loop->loop.body.count == 1 ? loop->loop.body.items[0] : NULL;
  Region region = region_of(loop);
  if (!only || only->kind != STMT_IF || ir_loads(only->branch.condition) ||
      !region_invariant(&region, only->branch.condition)) {
    if (loop->loop.body.count) ir_append(b, loop);
    return;
  }
  ir_begin_if(b, only->branch.condition);
  loop->loop.body = only->branch.then;
  run_interior(b, loop_clone(loop));
  ir_begin_else(b);
  loop->loop.body = only->branch.otherwise;
  run_interior(b, loop);
  ir_end(b);
}

bool borders_split(IrBuilder *b, IrStmt *loop) {
  int64_t trips;
  if (!is_parallel(loop) || (loop_constant_trips(loop, &trips) && trips <= SHORTEST_ROW)) return false;
  IrStmt *interior = loop_clone(loop);
  Splitter s = {.loop = interior, .region = region_of(interior)};
  if (!find_extents(&s) || sharing_of(loop).ordered) return false;
  // Deciding a test can show what a cell holds, and so reveal the next.
  for (int known = -1; known < s.lows.count + s.highs.count;) {
    known = s.lows.count + s.highs.count;
    ir_rewrite_block(interior->loop.body, decide, &s);
    if (!s.lows.count && !s.highs.count) return false;
    simplify(b->unit, &interior->loop.body);
    s.region = region_of(interior);
  }
  IrStmt *borders = loop_clone(loop);
  Hoisting hoisting = {.b = b, .region = s.region};
  ir_rewrite_but_extents(interior->loop.body, hoist_division, &hoisting);
  hoisting.region = region_of(borders);
  ir_rewrite_but_extents(borders->loop.body, hoist_division, &hoisting);

  IrExpr *start = loop->loop.low, *stop = loop->loop.high;
  EACH (low, s.lows) start = ir_max(start, *low);
  EACH (high, s.highs) stop = ir_min(stop, *high);
  interior->loop.low = start = ir_let(b, "interior_start", ir_min(start, loop->loop.high));
  interior->loop.high = stop = ir_let(b, "interior_end", ir_max(stop, start));
  run_borders(b, borders, start, stop);
  run_interior(b, interior);
  return true;
}
