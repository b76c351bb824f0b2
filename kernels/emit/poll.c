#include "kernels/emit/poll.h"
#include "frontend/ir/build.h"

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

// The constant that an update adds to a cell, either always or, if `*when` is set, under that condition.
static int64_t step_of(const IrStmt *stmt, IrExpr **when) {
  int64_t step = 0;
  if (stmt->kind != STMT_UPDATE || stmt->store.op != OP_ADD) return 0;
  IrExpr *value = stmt->store.value;
  if (ir_is_op(value, OP_CAST) && value->operands[0]->type == DOALL_BOOL) {
    *when = value->operands[0];
    return 1;
  }
  return ir_as_int(value, &step) ? step : 0;
}

typedef struct {
  IrVar *cell;
  bool rises;
} Direction;

static bool strays(IrStmt *stmt, void *context) {
  const Direction *direction = context;
  if (stmt->kind == STMT_IF || !ir_has_var(ir_effects(ir_only(&stmt)).written, direction->cell)) return false;
  IrExpr *when = NULL;
  int64_t step = step_of(stmt, &when);
  return direction->rises ? step <= 0 : step >= 0;
}

// Whether one side of a comparison stays still, or is a cell that only moves in one direction.
static bool keeps_direction(IrBlock body, IrExpr *side, bool rises) {
  if (side->kind == EXPR_LOAD)
    return !side->count && !ir_any_stmt(body, strays, &(Direction){side->var, rises});
  return !ir_loads(side);
}

// The cells that the tests at the top of a `while` compare, and that only move towards its end.
static IrVars counters_of(IrBlock body) {
  IrVars counters = {0};
  EACH (item, body) {
    const IrStmt *test = *item;
    if (test->kind != STMT_IF || test->branch.then.count != 1 ||
        test->branch.then.items[0]->kind != STMT_LEAVE)
      break;
    bool negated = ir_is_op(test->branch.condition, OP_NOT);
    IrExpr *order = negated ? test->branch.condition->operands[0] : test->branch.condition;
    if ((!ir_is_op(order, OP_LT) && !ir_is_op(order, OP_LE)) ||
        !keeps_direction(body, order->operands[0], negated) ||
        !keeps_direction(body, order->operands[1], !negated))
      continue;
    for (int side = 0; side < 2; side++)
      if (order->operands[side]->kind == EXPR_LOAD) ir_add_var(&counters, order->operands[side]->var);
  }
  return counters;
}

// Whether every path through a block moves a counter.
static bool advances(IrBlock block, IrVars counters) {
  IrExpr *earlier = NULL;
  EACH (item, block) {
    const IrStmt *stmt = *item;
    IrExpr *when = NULL;
    if (stmt->kind == STMT_IF && advances(stmt->branch.then, counters) &&
        advances(stmt->branch.otherwise, counters))
      return true;
    if (!step_of(stmt, &when) || !ir_has_var(counters, stmt->store.place->var)) continue;
    if (!when || (earlier && earlier->kind == EXPR_VALUE && ir_equal(when, ir_not(earlier)))) return true;
    earlier = when;
  }
  return false;
}

// A `while` that counts, as a merge does, is as sure to end as a `do`.
static bool is_counted_walk(IrBlock body) {
  const unsigned lengthy = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_SCOPE) |
                           IR_KIND(STMT_CALL) | IR_KIND(STMT_PRINT) | IR_KIND(STMT_LAUNCH);
  return !ir_contains(body, lengthy) && ir_any_stmt(body, moves_through_array, NULL) &&
         advances(body, counters_of(body));
}

// The compiler's own loops are short, except one that has taken the place of a time loop, as tiling's does.
// An innermost loop that moves through an array ends with it, and is where a test would cost the most.
static bool may_run_long(const Writer *w, const IrStmt *loop) {
  if (loop->kind == STMT_REPEAT) return !is_counted_walk(loop->loop.body);
  if (has_few_trips(loop)) return false;
  if (ir_contains(loop->loop.body, IR_KIND(STMT_LAUNCH))) return true;
  if (!loop->loop.source && !is_outermost(w)) return false;
  return ir_contains(loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_CALL) | IR_KIND(STMT_PRINT)) ||
         !ir_any_stmt(loop->loop.body, moves_through_array, NULL);
}

void poll_write(Writer *w, const IrStmt *loop) {
  if (!w->module->opencl && may_run_long(w, loop)) writer_line(w, "  DOALL_POLL();");
}
