// Confines a step to one tile. A tile may run past the end of its ring, and then takes a second lap.
//
//   for i in 1..n-1 { ... }   becomes   for lap { for i in max(1, from - lap * n)..min(n-1, to - lap * n) {}
//   } u[0] = u[1]               becomes   for lap { if from - lap * n <= 0 < to - lap * n { u[0] = u[1] } }
#include "kernels/stencil/stencil.h"

typedef struct {
  const Axis *axis;
  const Frame *frame;
  IrExpr *step;
  IrExpr *from, *to; // of the part that is being clipped, once its laps have begun
} Clipping;

static const Part *part_at(const Axis *axis, const IrStmt *stmt) {
  EACH (part, axis->parts)
    if (part->stmt == stmt) return part;
  return NULL;
}

typedef struct {
  const Axis *axis;
  const Part *last;
  int count;
} Census;

static bool count_part(IrStmt *stmt, void *context) {
  Census *census = context;
  const Part *part = part_at(census->axis, stmt);
  if (part) census->last = part;
  census->count += part != NULL;
  return false;
}

static IrExpr *lean_of(const Clipping *c, const Part *part, Lean lean) {
  return ir_mul(c->frame->leans, ir_plus(ir_times(c->step, c->axis->slope[lean]), part->lag[lean]));
}

static void begin_laps(Clipping *c, IrBuilder *b, const Part *part) {
  const Frame *frame = c->frame;
  IrExpr *back = ir_let(b, "back", lean_of(c, part, LEAN_BACK));
  IrExpr *spread = ir_let(b, "spread", ir_add(back, lean_of(c, part, LEAN_FORWARD)));
  IrExpr *start = ir_max(frame->low, ir_add(frame->start, ir_mul(frame->start_moves, spread)));
  IrExpr *stop = ir_min(frame->high, ir_add(frame->stop, ir_mul(frame->stop_moves, spread)));
  start = ir_let(b, "start", ir_sub(start, back));
  stop = ir_let(b, "stop", ir_sub(stop, back));
  IrExpr *ring = at_least(c->axis->length, 1);
  IrExpr *first = ir_cast(DOALL_I64, ir_at_most(ring, start));
  IrExpr *end = ir_add(ir_cast(DOALL_I64, ir_less(start, stop)), ir_cast(DOALL_I64, ir_less(ring, stop)));
  IrExpr *lap = ir_begin_for(b, "lap", first, end, LOOP_IN_ORDER)->loop.var->ref;
  c->from = ir_let(b, "from", ir_sub(start, ir_mul(lap, ring)));
  c->to = ir_let(b, "to", ir_sub(stop, ir_mul(lap, ring)));
}

static void clip_part(const Clipping *c, IrBuilder *b, const Part *part) {
  IrStmt *stmt = part->stmt;
  if (!part->position) {
    stmt->loop.low = ir_max(stmt->loop.low, c->from);
    stmt->loop.high = ir_min(stmt->loop.high, c->to);
    ir_append(b, stmt);
    return;
  }
  IrExpr *position = ir_let(b, "position", ir_binary(OP_MOD, part->position, at_least(c->axis->length, 1)));
  ir_begin_if(b, ir_and(ir_at_most(c->from, position), ir_less(position, c->to)));
  ir_append(b, stmt);
  ir_end(b);
}

// The laps go as far out as they can: around the largest statement that holds only one part.
static void clip_block(Clipping c, Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    Census census = {.axis = c.axis};
    ir_any_stmt(ir_only(item), count_part, &census);
    Clipping inner = c;
    if (census.count == 1 && !c.from) begin_laps(&inner, &b, census.last);
    if (part_at(c.axis, stmt)) {
      clip_part(&inner, &b, census.last);
      continue;
    }
    for (int child = 0; census.count && ir_child(stmt, child); child++)
      clip_block(inner, unit, ir_child(stmt, child));
    ir_append(&b, stmt);
  }
  *block = result;
}

IrBlock stencil_clip(const Stencil *stencil, const Frame *frames, IrExpr *step) {
  IrBlock body = stencil->loop->loop.body;
  for (int a = 0; a < stencil->axis_count; a++)
    clip_block((Clipping){.axis = &stencil->axes[a], .frame = &frames[a], .step = step}, step->unit, &body);
  return body;
}
