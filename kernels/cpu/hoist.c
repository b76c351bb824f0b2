// An element that an inner loop reads again and again costs nothing in scalar code, but a gather each time
// once the outer loop is in lanes. The C compiler cannot move it, so it is read before the loop.
//
//   for i { for j { s += f(p[i, 0], p[j, 0]) } }   becomes   for i { var x = p[i, 0]; for j { s += f(x, ...)
//   } }
#include "kernels/cpu/cpu.h"

typedef struct {
  IrExprs loads, cells;
} Held;

static IrExpr *use_held(IrExpr *expr, void *context) {
  const Held *held = context;
  for (int i = 0; i < held->loads.count; i++)
    if (ir_equal(held->loads.items[i], expr)) return held->cells.items[i];
  return expr;
}

static void hoist_from(IrBuilder *b, const Lanes *lanes, IrStmt *inner) {
  const unsigned straight =
      IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE);
  Region region = region_of(inner);
  Held held = {0};
  EACH (item, inner->loop.body) {
    if (!(IR_KIND((*item)->kind) & straight)) break;
    Touches touches = touches_of(ir_only(item), NULL);
    EACH (touch, touches) {
      IrExpr *load = touch->place;
      if (!load->count || !region_invariant(&region, load) || lanes_access(lanes, load) != ACCESS_SCATTERED ||
          use_held(load, &held) != load)
        continue;
      PUSH(&b->unit->arena, held.loads, load);
      PUSH(&b->unit->arena, held.cells, ir_cell(b, load->var->name, ir_number(b->unit, load->type, 0)));
    }
  }
  if (!held.loads.count) return;
  ir_begin_if(b, ir_less(inner->loop.low, inner->loop.high));
  for (int i = 0; i < held.loads.count; i++) ir_store(b, held.cells.items[i], held.loads.items[i]);
  ir_end(b);
  ir_rewrite_block(inner->loop.body, use_held, &held);
}

void hoist_gathers(const Core *core, IrStmt *loop) {
  IrBlock body = loop->loop.body;
  if (nest_of(loop, 2).depth > 1 || !ir_contains(body, IR_KIND(STMT_FOR))) return;
  Lanes lanes = lanes_of(core, loop);
  loop->loop.body = (IrBlock){0};
  EACH (item, body) {
    IrBuilder b = ir_builder(loop_unit(loop), &loop->loop.body, *item);
    if ((*item)->kind == STMT_FOR) hoist_from(&b, &lanes, *item);
    ir_append(&b, *item);
  }
}
