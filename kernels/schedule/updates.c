// Which parallel loops share the locations that they update.
#include "frontend/depend/depend.h"
#include "kernels/schedule/passes.h"

typedef struct {
  Unit *unit;
  IrFunction *function;
} Settling;

static bool rounds_as_written(const IrStmt *stmt) {
  return stmt->kind == STMT_UPDATE && stmt->store.grouping == GROUPING_WRITTEN &&
         doall_type_is_float(stmt->store.place->type) &&
         (stmt->store.op == OP_ADD || stmt->store.op == OP_MUL);
}

static bool rounds_into_outer_cell(IrStmt *stmt, void *region) {
  return rounds_as_written(stmt) && !stmt->store.place->count &&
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
      regroups |= rounds_as_written(dependence->from) || rounds_as_written(dependence->to);
    }
  }
  if (regroups && settling->unit->strict_fp) loop->loop.mode = LOOP_IN_ORDER;
  return false;
}

void settle_updates(Unit *unit, IrFunction *function) {
  ir_any_stmt(function->body, settle_loop, &(Settling){unit, function});
}
