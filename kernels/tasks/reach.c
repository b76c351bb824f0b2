// Questions about a block and the recursive functions that it reaches.
#include "kernels/schedule/product.h"
#include "kernels/tasks/planner.h"

IrFunctions reach_functions(Unit *unit, IrBlock block) {
  return ir_reachable(unit, arena_copy(&unit->arena, &(IrFunction){.body = block}, sizeof(IrFunction)));
}

static bool holds_product(IrStmt *stmt, void *context) {
  (void)context;
  return is_parallel(stmt) && is_product(stmt);
}

bool reach_fits_host(Unit *unit, IrBlock block) {
  IrFunctions functions = reach_functions(unit, block);
  EACH (function, functions)
    if (ir_any_stmt((*function)->body, holds_product, NULL)) return false;
  return true;
}

bool reach_contains(Unit *unit, IrBlock block, unsigned kinds) {
  IrFunctions functions = reach_functions(unit, block);
  EACH (function, functions)
    if (ir_contains((*function)->body, kinds)) return true;
  return false;
}

static bool has_launchable_loop(IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_FOR && stmt->loop.on_host) continue;
    if (stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER) return true;
    for (int c = 0; ir_child(stmt, c); c++)
      if (has_launchable_loop(*ir_child(stmt, c))) return true;
  }
  return false;
}

bool reach_launches(Unit *unit, IrBlock block) {
  IrFunctions functions = reach_functions(unit, block);
  EACH (function, functions)
    if (!(*function)->on_host && !(*function)->overlapping && has_launchable_loop((*function)->body))
      return true;
  return false;
}
