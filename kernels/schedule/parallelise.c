// Finds the `do` loops whose iterations are independent as they stand.
#include "frontend/depend/depend.h"
#include "kernels/schedule/passes.h"

typedef struct {
  Unit *unit;
  IrFunction *function;
} Finding;

static bool mark_loop(IrStmt *loop, void *context) {
  Finding *finding = context;
  if (loop->kind != STMT_FOR || loop->loop.mode != LOOP_IN_ORDER || ir_escapes(loop->loop.body) ||
      ir_contains(loop->loop.body, IR_KIND(STMT_PRINT) | IR_KIND(STMT_CALL) | IR_KIND(STMT_CLAIM)))
    return false;
  Dependences carried = depend_carried(finding->unit, finding->function, loop);
  EACH (dependence, carried)
    if (!dependence->commutes) return false;
  loop->loop.mode = LOOP_PARALLEL;
  return false;
}

void parallelise_loops(Unit *unit, IrFunction *function) {
  ir_any_stmt(function->body, mark_loop, &(Finding){unit, function});
}
