// A branch whose sides only store to one place needs masks for its loads. Where those are plainly within
// bounds, both sides can be computed for every point.
//
//   if n == 2 { alive = a[i] == 1 } else { alive = false }   becomes   alive = (n == 2) & (a[i] == 1)
#include "kernels/stencil/stencil.h"

// In the operations of work_of_op.
enum { CHEAP_SIDE = 24 };

typedef struct {
  Region region;
  int work;
} Speculation;

static bool is_too_bold(IrExpr *expr, void *context) {
  Speculation *s = context;
  s->work += work_of_op(expr);
  return (expr->kind == EXPR_LOAD && !place_exists(&s->region, expr)) || s->work > CHEAP_SIDE;
}

static IrStmt *lone_store(const Region *region, IrBlock side) {
  if (side.count != 1 || side.items[0]->kind != STMT_STORE) return NULL;
  return ir_any_expr(side.items[0]->store.value, is_too_bold, &(Speculation){*region, 0}) ? NULL
                                                                                          : side.items[0];
}

static IrExpr *choose(IrExpr *condition, IrExpr *then, IrExpr *otherwise) {
  if (ir_is_bool(then, true)) return ir_or(condition, otherwise);
  return ir_is_bool(otherwise, false) ? ir_and(condition, then) : ir_select(condition, then, otherwise);
}

static bool flatten_branch(IrStmt *stmt, void *context) {
  if (stmt->kind != STMT_IF) return false;
  IrStmt *then = lone_store(context, stmt->branch.then),
         *otherwise = lone_store(context, stmt->branch.otherwise);
  if (!then || !otherwise || !ir_equal(then->store.place, otherwise->store.place)) return false;
  then->store.value = choose(stmt->branch.condition, then->store.value, otherwise->store.value);
  *stmt = *then;
  return true;
}

void stencil_flatten(IrStmt *loop) {
  for (Region region = region_of(loop); ir_any_stmt(loop->loop.body, flatten_branch, &region);
       region = region_of(loop))
    simplify(loop_unit(loop), &loop->loop.body);
}
