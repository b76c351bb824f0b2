// How long a task may take, on the host and on the device.
#include "kernels/tasks/planner.h"

#include <math.h>

// The guesses for a length that data decides: of a loop inside another, and of a whole task or a recursion.
static const double inner_trips = 32, outer_trips = 1e9;
// A parallel loop that stays on the host is vector code.
static const double vector_discount = 1.0 / 8;

typedef struct {
  Unit *unit;
  const Region *region;
  TaskOptions options;
  bool nested; // in a loop of the task itself
} Estimator;

static IrExpr *amount(Unit *unit, double work) { return ir_float(unit, DOALL_F64, work); }

static bool is_nothing(const IrExpr *work) { return work->kind == EXPR_CONSTANT && work->constant.f64 == 0; }

static IrExpr *plus(IrExpr *a, IrExpr *b) {
  return is_nothing(a) ? b : is_nothing(b) ? a : ir_binary(OP_ADD, a, b);
}

static IrExpr *times(IrExpr *trips, IrExpr *work) {
  return is_nothing(work) ? work : ir_binary(OP_MUL, trips, work);
}

// Without a condition, the larger.
static IrExpr *either(IrExpr *condition, IrExpr *a, IrExpr *b) {
  bool fixed = a->kind == EXPR_CONSTANT && b->kind == EXPR_CONSTANT;
  return condition && !fixed ? ir_select(condition, a, b) : ir_max(a, b);
}

static bool add_op(IrExpr *expr, void *total) {
  *(double *)total += work_of_op(expr);
  return false;
}

static void add_slot(IrExpr **slot, bool written, void *total) {
  (void)written;
  ir_any_expr(*slot, add_op, total);
}

static bool is_array_access(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD && expr->count;
}

// A search or a sparse row, which is likely to be short when a loop repeats it.
static bool is_short_walk(const Estimator *e, IrBlock body) {
  if (!(e->nested || e->options.repeated) || ir_contains(body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)))
    return false;
  Touches touches = touches_of(body, NULL);
  EACH (touch, touches)
    if (is_array_access(touch->place, NULL)) return true;
  return false;
}

static Estimate of_block(const Estimator *e, IrBlock block);

static Estimate of_loop(const Estimator *e, IrStmt *loop) {
  Estimator inside = *e;
  inside.nested = true;
  if (loop->loop.on_host || loop->loop.mode != LOOP_IN_ORDER)
    inside.options.launches = inside.options.vectorised = false;
  Estimate each = of_block(&inside, loop->loop.body);
  IrExpr *trips = loop->kind == STMT_FOR ? region_bound(e->region, loop_trips(loop), true) : NULL;
  bool open = !trips && !is_short_walk(e, loop->loop.body);
  trips = trips ? ir_cast(DOALL_F64, trips) : amount(e->unit, open && !e->nested ? outer_trips : inner_trips);
  return (Estimate){times(trips, plus(each.host, amount(e->unit, 1))), times(trips, each.device),
                    open || each.open};
}

// A lone parallel loop is no reason for a task: either it is short, or it has the whole device.
static Estimate of_parallel_loop(const Estimator *e, IrStmt *loop) {
  IrExpr *work = of_loop(e, loop).host, *nothing = amount(e->unit, 0);
  IrExpr *launched = e->options.launches ? ir_unary(OP_WORTH_KERNEL, work) : ir_bool(e->unit, false);
  IrExpr *hosted = times(amount(e->unit, vector_discount), work);
  if (e->nested && hosted->kind != EXPR_CONSTANT) hosted = ir_select(launched, nothing, hosted);
  return (Estimate){e->nested ? hosted : nothing, ir_select(launched, work, nothing), false};
}

static Estimate of_branch(const Estimator *e, IrStmt *stmt) {
  Estimate then = of_block(e, stmt->branch.then), otherwise = of_block(e, stmt->branch.otherwise);
  IrExpr *condition = stmt->branch.condition;
  if (ir_is_op(condition, OP_FORKS) || !region_invariant(e->region, condition) ||
      ir_any_expr(condition, is_array_access, NULL))
    condition = NULL;
  return (Estimate){either(condition, then.host, otherwise.host),
                    either(condition, then.device, otherwise.device), then.open || otherwise.open};
}

static bool is_wide(const Estimator *e, const IrStmt *loop) {
  return loop->loop.mode != LOOP_IN_ORDER && (e->options.launches || e->options.vectorised) &&
         !ir_contains(loop->loop.body, IR_KIND(STMT_CALL));
}

static Estimate of_stmt(const Estimator *e, IrStmt *stmt) {
  Estimate total = {amount(e->unit, 0), amount(e->unit, 0), false};
  switch (stmt->kind) {
  case STMT_CALL: return (Estimate){amount(e->unit, outer_trips), total.device, true};
  case STMT_IF: return of_branch(e, stmt);
  case STMT_REPEAT: return of_loop(e, stmt);
  case STMT_FOR: return is_wide(e, stmt) ? of_parallel_loop(e, stmt) : of_loop(e, stmt);
  default:
    for (int c = 0; ir_child(stmt, c); c++) {
      Estimate part = of_block(e, *ir_child(stmt, c));
      total =
          (Estimate){plus(total.host, part.host), plus(total.device, part.device), total.open || part.open};
    }
    return total;
  }
}

static Estimate of_block(const Estimator *e, IrBlock block) {
  Estimate total = {amount(e->unit, 0), amount(e->unit, 0), false};
  double fixed = 0;
  EACH (stmt, block) {
    if ((*stmt)->kind != STMT_FOR) ir_visit_slots(*stmt, add_slot, &fixed);
    Estimate part = of_stmt(e, *stmt);
    if (part.host->kind == EXPR_CONSTANT)
      fixed += part.host->constant.f64;
    else
      total.host = plus(total.host, part.host);
    total.device = plus(total.device, part.device);
    total.open |= part.open;
  }
  total.host = plus(total.host, amount(e->unit, fixed));
  return total;
}

Estimate estimate_block(Unit *unit, const Region *region, IrBlock block, TaskOptions options) {
  return of_block(&(Estimator){unit, region, options, false}, block);
}

double estimate_size(Estimate estimate) {
  return estimate.open || estimate.host->kind != EXPR_CONSTANT ? INFINITY : estimate.host->constant.f64;
}

bool estimate_is_weighty(Unit *unit, IrStmt *stmt, TaskOptions options) {
  // Loops of at least this share of the grain may add up to a task.
  const double least_share = 1.0 / 16;
  bool repeats = ir_contains(ir_only(&stmt), IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_CALL));
  if (!repeats && (!stmt->origin || stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_CHECK)) return false;
  Region region = region_of(stmt);
  return estimate_size(estimate_block(unit, &region, ir_only(&stmt), options)) >=
         options.grain * (repeats ? least_share : 1);
}

bool estimate_is_awaited(Unit *unit, IrStmt *stmt, TaskOptions options) {
  if (!options.launches || !reach_launches(unit, ir_only(&stmt))) return false;
  IrVars written = ir_effects(ir_only(&stmt)).written;
  EACH (var, written)
    if (!(*var)->rank) return true;
  return false;
}

int estimate_count_weighty(Unit *unit, IrBlock block, TaskOptions options) {
  int count = 0;
  EACH (stmt, block) count += estimate_is_weighty(unit, *stmt, options);
  return count;
}
