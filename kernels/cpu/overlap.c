// A loop in order can still run in vectors if no iteration reads what one just before it wrote. For a table
// that is updated from itself at a distance that data gives, one test before the loop shows that.
//
//   for c in n..w by -1 { best[c] = max(best[c], best[c - w] + v) }   has vectors unless -16 < w < 0
#include "kernels/cpu/cpu.h"

// The direction in which all a loop's accesses of the array that it writes move, or 0. Adds to `*safe` that
// none of them is just behind the write.
static int64_t direction_of(IrStmt *loop, IrExpr *place, int lanes, IrExpr **safe) {
  Region region = region_of(loop);
  Touches touches = touches_of(loop->loop.body, place->var);
  int last = place->count - 1;
  int64_t direction, factor;
  IrExpr *home, *rest;
  bool apart = false;
  if (!linear_split(place->operands[last], loop->loop.var, &direction, &home) ||
      (direction != 1 && direction != -1))
    return 0;
  EACH (touch, touches) {
    IrExpr *const *subscripts = touch->place->operands;
    for (int d = 0; d < last; d++)
      if (!region_invariant(&region, subscripts[d])) return 0;
    if (!linear_split(subscripts[last], loop->loop.var, &factor, &rest) || factor != direction ||
        !region_invariant(&region, rest))
      return 0;
    IrExpr *behind =
        linear_tidy(direction > 0 ? ir_binary(OP_SUB, home, rest) : ir_binary(OP_SUB, rest, home));
    apart |= !ir_is_int(behind, 0);
    *safe = ir_and(*safe, ir_or(is_below(behind, 1), is_above(behind, lanes - 1)));
  }
  return apart ? direction : 0;
}

bool overlap_run(const Vectoriser *v, IrBuilder *b, IrStmt *loop) {
  IrBlock body = loop->kind == STMT_FOR && loop->loop.step == 1 ? loop->loop.body : (IrBlock){0};
  IrStmt *write = body.count ? body.items[body.count - 1] : NULL;
  if (!write || !loop->loop.source || (write->kind != STMT_STORE && write->kind != STMT_UPDATE) ||
      !write->store.place->count || write->store.atomic || write->store.place->var->strided ||
      ir_contains(block_part(body, 0, body.count - 1), ~IR_KIND(STMT_LET)))
    return false;
  int lanes = lanes_in_register(v->core, write->store.place->type);
  IrExpr *safe = ir_bool(b->unit, true);
  int64_t direction = direction_of(loop, write->store.place, lanes, &safe);
  if (!direction || ir_is_bool(safe, false)) return false;

  // The lanes go up the array, whichever way the loop does.
  IrVar *first = ir_new_value(b->unit, "first", DOALL_I64, 1);
  IrBlock vector = {0};
  IrBuilder inner = ir_builder(b->unit, &vector, loop);
  IrStmt *across = ir_begin_for(&inner, "lane", ir_int(b->unit, 0), ir_int(b->unit, lanes), LOOP_PARALLEL);
  IrExpr *lane = across->loop.var->ref;
  IrExpr *iteration = direction > 0 ? ir_add(first->ref, lane) : ir_sub(ir_plus(first->ref, lanes - 1), lane);
  across->loop.body = ir_clone_with(body, loop->loop.var, iteration);
  if (!lanes_pay(v->core, across)) return false;

  // The test may load what only a loop that runs would.
  ir_begin_if(b, ir_less(loop->loop.low, loop->loop.high));
  IrExpr *offset = first_offset(loop, write->store.place, loop->loop.low), *gap = ir_int(b->unit, 0);
  if (offset)
    gap = ir_and(direction > 0 ? ir_unary(OP_NEG, offset) : ir_plus(offset, 1), ir_int(b->unit, lanes - 1));
  gap = ir_let(b, "unaligned", ir_min(gap, loop_trips(loop)));
  IrExpr *start = ir_add(loop->loop.low, gap),
         *whole = ir_and(ir_sub(loop_trips(loop), gap), ir_int(b->unit, -lanes));
  IrExpr *stop = ir_let(b, "vector_end", ir_add(start, ir_select(safe, whole, ir_int(b->unit, 0))));
  loop_append_part(b, loop, loop->loop.low, start);
  ir_define(b, first, loop_begin_stepped(b, "vector", start, stop, lanes)->loop.var->ref);
  widen_iterations(&(Vectoriser){.core = v->core}, b, across, lanes, across->loop.low, across->loop.high);
  ir_end(b);
  loop_append_part(b, loop, stop, loop->loop.high);
  ir_end(b);
  return true;
}
