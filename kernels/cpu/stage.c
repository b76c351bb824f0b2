// Turns squares of an array over in registers, on their way to scratch memory or back. Shuffles do this
// several times faster than gathers and scatters would.
#include "kernels/cpu/stage.h"

enum { MOST_SIDE = 64, LARGEST_CHOSEN = 16 };

int stage_side(const Core *core, doall_type type) {
  int lanes = lanes_in_register(core, type);
  return lanes < LARGEST_CHOSEN ? lanes : LARGEST_CHOSEN;
}

Staging stage_create(Unit *unit) {
  return (Staging){.lane = ir_new_value(unit, "lane", DOALL_I64, 1),
                   .step = ir_new_value(unit, "step", DOALL_I64, 1)};
}

IrExpr *stage_at(const Staging *s, IrExpr *expr, IrExpr *lane, IrExpr *step) {
  return ir_substitute(ir_substitute(expr, s->lane, lane), s->step, step);
}

void stage_prefetch(IrBuilder *b, const Staging *s, IrExpr *lane, IrExpr *step) {
  ir_emit(b, STMT_PREFETCH)->store.place = stage_at(s, s->home, lane, step);
}

// Splitting every pair of rows into their even and odd lanes, once for each bit of a lane number, transposes.
static void turn_over(IrBuilder *b, IrExpr **rows, int side) {
  IrExpr *next[MOST_SIDE];
  for (int done = 1; done < side; done *= 2) {
    for (int r = 0; r < side; r++) {
      int pair = 2 * (r % (side / 2));
      next[r] = ir_let(b, "mixed", ir_binary(r < side / 2 ? OP_EVENS : OP_ODDS, rows[pair], rows[pair + 1]));
    }
    for (int r = 0; r < side; r++) rows[r] = next[r];
  }
}

void stage_square(IrBuilder *b, const Staging *s, StageDirection direction, IrExpr *lane, IrExpr *step,
                  int side) {
  IrExpr *homes[MOST_SIDE], *staged[MOST_SIDE], *rows[MOST_SIDE];
  IrExpr *lowest = ir_plus(step, s->backward ? side - 1 : 0);
  for (int r = 0; r < side; r++) {
    homes[r] = vector_at(stage_at(s, s->home, ir_plus(lane, r), lowest), side);
    staged[r] = vector_at(stage_at(s, s->staged, lane, ir_plus(step, s->backward ? side - 1 - r : r)), side);
  }
  bool inward = direction == STAGE_IN;
  for (int r = 0; r < side; r++) {
    rows[r] = ir_let(b, "row", inward ? homes[r] : staged[r]);
    if (inward && s->ahead) stage_prefetch(b, s, ir_plus(lane, r), ir_add(step, s->ahead));
  }
  turn_over(b, rows, side);
  for (int r = 0; r < side; r++) ir_store(b, inward ? staged[r] : homes[r], rows[r]);
}

// The last square overlaps the one before it, which does a copy no harm.
void stage_squares(IrBuilder *b, const Staging *s, StageDirection direction, IrExpr *lane, IrExpr *from,
                   IrExpr *to, int side) {
  IrExpr *next = loop_begin_stepped(b, "next", from, to, side)->loop.var->ref;
  stage_square(b, s, direction, lane, ir_let(b, "square", ir_min(next, ir_plus(to, -side))), side);
  ir_end(b);
}

void stage_elements(IrBuilder *b, const Staging *s, StageDirection direction, IrExpr *lane, IrExpr *from,
                    IrExpr *to) {
  IrExpr *step = loop_begin_stepped(b, "step", from, to, 1)->loop.var->ref;
  IrExpr *home = stage_at(s, s->home, lane, step), *staged = stage_at(s, s->staged, lane, step);
  ir_store(b, direction == STAGE_IN ? staged : home, direction == STAGE_IN ? home : staged);
  ir_end(b);
}
