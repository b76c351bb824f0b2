// Finds the loops that blocks suit, and keeps each as it is written for the sizes that they do not.
#include "kernels/schedule/blocks/blocks.h"
#include "kernels/schedule/parallelise/planner.h"

static int loop_depth(IrBlock block) {
  int deepest = 0;
  EACH (stmt, block)
    for (int c = 0; ir_child(*stmt, c); c++) {
      int depth = loop_depth(*ir_child(*stmt, c)) + ((*stmt)->kind == STMT_FOR);
      if (depth > deepest) deepest = depth;
    }
  return deepest;
}

static bool is_candidate(IrStmt *loop) {
  const unsigned plain = IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) |
                         IR_KIND(STMT_UPDATE) | IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF) | IR_KIND(STMT_FOR) |
                         IR_KIND(STMT_COMBINE) | IR_KIND(STMT_SCOPE) | IR_KIND(STMT_LEAVE);
  return loop->kind == STMT_FOR && loop->loop.source && loop_depth(loop->loop.body) == 2 &&
         !ir_contains(loop->loop.body, ~plain) && !ir_escapes(loop->loop.body);
}

static bool try_form(IrFunction *function, IrStmt *loop, bool (*form)(IrFunction *, IrStmt *, Blocked *)) {
  // Blocks take many launches, and do some of their work more slowly than the loops as written.
  const double launches = 8;
  Unit *unit = loop_unit(loop);
  IrStmt written = *loop;
  Blocked blocked = {0};
  *loop = *loop_clone(loop);
  bool found = form(function, loop, &blocked);
  *loop = written;
  if (!found) return false;
  Step step = {METHOD_BLOCKING, NULL};
  if (record_of(loop)) PUSH(&unit->arena, record_of(loop)->steps, step);
  IrExpr *share = ir_binary(OP_DIV, work_of_loop(loop), ir_float(unit, DOALL_F64, launches));
  IrBuilder b = plan_replace(unit, loop, &loop);
  ir_begin_if(&b, ir_and(ir_unary(OP_WORTH_KERNEL, share), blocked.applies));
  ir_append_all(&b, blocked.body);
  ir_begin_else(&b);
  ir_append(&b, loop);
  return true;
}

static void block_block(IrFunction *function, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER) continue;
    if (is_candidate(stmt) &&
        (try_form(function, stmt, block_steps) || try_form(function, stmt, block_elements)))
      continue;
    for (int c = 0; ir_child(stmt, c); c++) block_block(function, *ir_child(stmt, c));
  }
}

void block_recurrences(Unit *unit, IrFunction *function) {
  (void)unit;
  block_block(function, function->body);
}
