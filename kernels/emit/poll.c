#include "kernels/emit/poll.h"

enum { FEW_TRIPS = 64 };

static bool is_moving_access(IrExpr *expr, void *context) {
  (void)context;
  for (int d = 0; expr->kind == EXPR_LOAD && d < expr->count; d++)
    if (expr->operands[d]->kind != EXPR_CONSTANT) return true;
  return false;
}

static void note_moving_access(IrExpr **slot, bool written, void *found) {
  (void)written;
  *(bool *)found |= ir_any_expr(*slot, is_moving_access, NULL);
}

static bool moves_through_array(IrStmt *stmt, void *context) {
  (void)context;
  bool found = false;
  ir_visit_slots(stmt, note_moving_access, &found);
  return found;
}

static bool has_few_trips(const IrStmt *loop) {
  const IrExpr *low = loop->loop.low, *high = loop->loop.high;
  return low->kind == EXPR_CONSTANT && high->kind == EXPR_CONSTANT &&
         high->constant.u64 - low->constant.u64 <= FEW_TRIPS;
}

static bool is_outermost(const Writer *w) {
  for (const Enclosing *around = w->enclosing->outer; around; around = around->outer)
    if (around->stmt->kind == STMT_FOR || around->stmt->kind == STMT_REPEAT) return false;
  return true;
}

// The compiler's own loops are short, except one that has taken the place of a time loop, as tiling's does.
// An innermost loop that moves through an array ends with it, and is where a test would cost the most.
static bool may_run_long(const Writer *w, const IrStmt *loop) {
  if (loop->kind == STMT_REPEAT) return true;
  if (has_few_trips(loop)) return false;
  if (ir_contains(loop->loop.body, IR_KIND(STMT_LAUNCH))) return true;
  if (!loop->loop.source && !is_outermost(w)) return false;
  return ir_contains(loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_CALL) | IR_KIND(STMT_PRINT)) ||
         !ir_any_stmt(loop->loop.body, moves_through_array, NULL);
}

void poll_write(Writer *w, const IrStmt *loop) {
  if (!w->module->opencl && may_run_long(w, loop)) writer_line(w, "  DOALL_POLL();");
}
