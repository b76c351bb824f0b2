// An element that an inner loop uses again and again costs little in scalar code, but a gather or a scatter
// each time once the outer loop is in lanes. The C compiler cannot move those, so the element is held in a
// cell.
//
//   for i { for j { s += f(p[i, 0], p[j, 0]) } }   becomes   for i { var x = p[i, 0]; for j { s += f(x, ...)
//   } } for i { for t { v[i, 0] += g } }               becomes   for i { var x = v[i, 0]; for t { x += g };
//   v[i, 0] = x }
#include "kernels/cpu/cpu.h"

typedef struct {
  IrExpr *place, *cell;
  bool written;
} Holding;
typedef LIST(Holding) Holdings;

static Holding *holding_of(Holdings holdings, IrExpr *place) {
  EACH (holding, holdings)
    if (ir_equal(holding->place, place)) return holding;
  return NULL;
}

static IrExpr *use_held(IrExpr *expr, void *holdings) {
  Holding *holding = holding_of(*(Holdings *)holdings, expr);
  return holding ? holding->cell : expr;
}

static bool surely_differ(const IrExpr *a, const IrExpr *b) {
  int64_t gap;
  if (place_may_run_on(a) || place_may_run_on(b)) return false;
  for (int d = 0; d < a->count; d++)
    if (ir_as_int(linear_tidy(ir_binary(OP_SUB, a->operands[d], b->operands[d])), &gap) && gap) return true;
  return false;
}

// Whether an element of an array that the inner loop writes is reached only under this name, and by this
// lane.
static bool stands_alone(IrStmt *outer, IrStmt *inner, IrExpr *place) {
  Touches touches = touches_of(inner->loop.body, place->var);
  EACH (touch, touches)
    if (!ir_equal(touch->place, place) && !surely_differ(touch->place, place)) return false;
  Region region = region_of(outer);
  return is_parallel(outer) && inner->loop.mode == LOOP_IN_ORDER && !outer->loop.colliding &&
         !ir_escapes(inner->loop.body) && touches_aligned(&region, touches, outer->loop.var) >= 0;
}

static bool can_hold(const Lanes *lanes, IrStmt *outer, IrStmt *inner, IrExpr *place) {
  Region region = region_of(inner);
  for (int d = 0; d < place->count; d++)
    if (!region_invariant(&region, place->operands[d])) return false;
  if (!place->count || region_defines(&region, place->var)) return false;
  return ir_has_var(region.written, place->var) ? stands_alone(outer, inner, place)
                                                : lanes_access(lanes, place) == ACCESS_SCATTERED;
}

static Holding hold(IrBuilder *b, IrExpr *place) {
  return (Holding){place, ir_cell(b, place->var->name, ir_number(b->unit, place->type, 0)), false};
}

// An element that is read only under a condition is fetched if it exists, so its subscripts must be harmless.
static bool can_fetch_early(const IrExpr *place) {
  for (int d = 0; d < place->count; d++)
    if (place->operands[d]->kind != EXPR_VALUE && place->operands[d]->kind != EXPR_CONSTANT) return false;
  return !place->unit->spread && !place_may_run_on(place);
}

static void hoist_from(IrBuilder *b, const Lanes *lanes, IrStmt *outer, IrStmt *inner) {
  const unsigned straight =
      IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE);
  Holdings holdings = {0};
  EACH (item, inner->loop.body) {
    if (ir_contains(ir_only(item), IR_KIND(STMT_CHECK)) || ir_escapes(ir_only(item))) break;
    if (!(IR_KIND((*item)->kind) & straight)) continue;
    Touches touches = touches_of(ir_only(item), NULL);
    EACH (touch, touches) {
      IrExpr *place = touch->place;
      if (holding_of(holdings, place) || !can_hold(lanes, outer, inner, place)) continue;
      PUSH(&b->unit->arena, holdings, hold(b, place));
    }
  }
  Touches touches = touches_of(inner->loop.body, NULL);
  int certain = holdings.count;
  IrVars written = region_of(outer).written;
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (!ir_is_int(inner->loop.high, 1) && !ir_has_var(written, place->var) && !holding_of(holdings, place) &&
        can_fetch_early(place) && can_hold(lanes, outer, inner, place))
      PUSH(&b->unit->arena, holdings, hold(b, place));
  }
  EACH (touch, touches)
    if (touch->written && holding_of(holdings, touch->place))
      holding_of(holdings, touch->place)->written = true;
  IrExpr *runs = holdings.count ? ir_less(inner->loop.low, inner->loop.high) : NULL;
  if (runs) ir_begin_if(b, runs);
  EACH (holding, holdings) {
    bool may_not_exist = holding - holdings.items >= certain;
    if (may_not_exist) ir_begin_if(b, place_in_bounds(holding->place, holding->place->count));
    ir_store(b, holding->cell, holding->place);
    if (may_not_exist) ir_end(b);
  }
  if (runs) ir_end(b);
  if (runs) ir_rewrite_block(inner->loop.body, use_held, &holdings);
  ir_append(b, inner);
  EACH (holding, holdings) {
    if (!holding->written) continue;
    ir_begin_if(b, runs);
    ir_store(b, holding->place, holding->cell);
    ir_end(b);
  }
}

static bool rereads_scattered(const Lanes *lanes, IrBlock body) {
  Touches touches = touches_of(body, NULL);
  IrVars written = {0};
  EACH (touch, touches) {
    if (!touch->place->count || lanes_access(lanes, touch->place) != ACCESS_SCATTERED) continue;
    if (ir_has_var(written, touch->place->var)) return true;
    if (touch->written) ir_add_var(&written, touch->place->var);
  }
  return false;
}

// A body that goes back to an element is taken as a loop that runs once.
static void hold_throughout(const Lanes *lanes, IrStmt *loop) {
  Unit *unit = loop_unit(loop);
  IrBlock around = {0}, held = {0};
  IrBuilder b = ir_builder(unit, &around, loop);
  IrStmt *once = ir_begin_for(&b, "once", ir_int(unit, 0), ir_int(unit, 1), LOOP_IN_ORDER);
  once->loop.body = loop->loop.body;
  loop->loop.body = around;
  b = ir_builder(unit, &held, loop);
  hoist_from(&b, lanes, loop, once);
  loop->loop.body = held;
  simplify(unit, &loop->loop.body);
}

void hoist_gathers(const Core *core, IrStmt *loop) {
  IrBlock body = loop->loop.body, result = {0};
  if (nest_of(loop, 2).depth > 1) return;
  Lanes lanes = lanes_of(core, loop);
  if (!ir_contains(body, IR_KIND(STMT_FOR))) {
    if (is_parallel(loop) && !loop->loop.colliding && rereads_scattered(&lanes, body))
      hold_throughout(&lanes, loop);
    return;
  }
  EACH (item, body) {
    IrBuilder b = ir_builder(loop_unit(loop), &result, *item);
    if ((*item)->kind == STMT_FOR)
      hoist_from(&b, &lanes, loop, *item);
    else
      ir_append(&b, *item);
  }
  loop->loop.body = result;
}
