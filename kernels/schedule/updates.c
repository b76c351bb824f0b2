// Which parallel loops share the locations that they update.
#include "frontend/depend/loops.h"
#include "kernels/schedule/passes.h"
#include "kernels/schedule/record.h"

typedef struct {
  Unit *unit;
  IrFunction *function;
} Settling;

static bool rounds_into_outer_cell(IrStmt *stmt, void *region) {
  return depend_rounds_as_written(stmt) && !stmt->store.place->count &&
         !region_defines(region, stmt->store.place->var);
}

static bool settle_loop(IrStmt *loop, void *context) {
  Settling *settling = context;
  if (loop->kind != STMT_FOR || loop->loop.mode == LOOP_IN_ORDER) return false;
  Region region = region_of(loop);
  bool regroups = ir_any_stmt(loop->loop.body, rounds_into_outer_cell, &region);
  loop->loop.colliding = false;
  if (suspect_updates(loop).count) {
    Dependences carried = depend_carried(settling->unit, settling->function, loop);
    EACH (dependence, carried) {
      if (!dependence->var->rank || dependence->from->kind != STMT_UPDATE ||
          dependence->to->kind != STMT_UPDATE)
        continue;
      loop->loop.colliding = true;
      regroups |= depend_rounds_as_written(dependence->from) || depend_rounds_as_written(dependence->to);
    }
  }
  if (!regroups || !settling->unit->strict_fp) return false;
  loop->loop.mode = LOOP_IN_ORDER;
  if (record_of(loop)) *record_of(loop) = (LoopRecord){.obstacle = OBSTACLE_STRICT_FP};
  return false;
}

void settle_updates(Unit *unit, IrFunction *function) {
  ir_any_stmt(function->body, settle_loop, &(Settling){unit, function});
}
