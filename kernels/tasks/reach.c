// Questions about a block and the recursive functions that it reaches.
#include "frontend/depend/affine.h"
#include "kernels/schedule/product.h"
#include "kernels/tasks/planner.h"

// A product whose loops are no longer than this is the base case of a recursion, and too small for a kernel.
enum { SMALL_SIDE = 128 };

IrFunctions reach_functions(Unit *unit, IrBlock block) {
  return ir_reachable(unit, arena_copy(&unit->arena, &(IrFunction){.body = block}, sizeof(IrFunction)));
}

static bool is_long_loop(Model *model, const Point *point) {
  if (point->stmt->kind != STMT_FOR) return false;
  Term *trips = model_term(model, loop_trips(point->stmt));
  return !affine_implies(model, point->facts, term_binary(OP_LE, trips, term_int(trips->table, SMALL_SIDE)));
}

static bool has_large_product(Unit *unit, IrFunction *function) {
  if (!holds_product(function->body)) return false;
  Model *model = model_create(unit, function, (ModelOptions){0});
  bool large = false;
  EACH (point, model->points) {
    if (!is_product((*point)->stmt)) continue;
    for (int time = (*point)->time; !large && time <= (*point)->end; time++)
      large = is_long_loop(model, model->points.items[time]);
  }
  model_release(model);
  return large;
}

bool reach_fits_host(Unit *unit, IrBlock block) {
  IrFunctions functions = reach_functions(unit, block);
  EACH (function, functions)
    if (has_large_product(unit, *function)) return false;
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
