// Subscripts that follow a counter, as in a filter: `if c { kept[k] = x; k += 1 }`.
//
// If the counter only moves one way, each iteration owns the elements from where it finds the counter to
// where it leaves it. The iterations are apart if, at one offset for all of them, every access stays within
// those.
#include "kernels/schedule/parallelise/planner.h"

// Small steps and offsets cannot wrap in any run that ends.
enum { LARGEST_STEP = 1 << 7, LARGEST_OFFSET = 1 << 20 };

typedef struct {
  const IrStmt *loop;
  IrVar *counter, *stand_in;
  IrExpr *widened; // the counter as an i64
  const IrVar *array;
  int dimension;
  int64_t direction;      // of the counter
  int64_t factor;         // of the counter in every subscript
  IrExpr *base;           // the rest of the first subscript
  int64_t above, at_most; // the offset must lie between these
  int64_t before, after;  // how far the counter is sure to move on each side of the present statement
  bool failed;
} Following;

static int64_t step_of(const Following *f, const IrStmt *stmt) {
  int64_t step;
  bool counts = stmt->kind == STMT_UPDATE && stmt->store.place->var == f->counter && stmt->store.op == OP_ADD;
  return counts && ir_as_int(ir_cast(DOALL_I64, stmt->store.value), &step) && step >= -LARGEST_STEP &&
                 step <= LARGEST_STEP
             ? step * f->direction
             : 0;
}

// For steps that grow with the loop's variable, as in `k += i`, the one that follows `skipped` others;
// otherwise 0.
static int64_t growing_step_of(const Following *f, const IrStmt *stmt, int skipped) {
  if (stmt->kind != STMT_UPDATE || stmt->store.place->var != f->counter || stmt->store.op != OP_ADD ||
      f->counter->type != DOALL_I64 || f->direction < 0)
    return 0;
  int64_t factor, base, low;
  IrExpr *rest, *step = write_out_lets(f->loop->loop.body, stmt->store.value);
  if (!step || !linear_split(step, f->loop->loop.var, &factor, &rest) || !ir_as_int(rest, &base) ||
      !ir_as_int(f->loop->loop.low, &low))
    return 0;
  bool small = factor > 0 && factor <= LARGEST_STEP && base >= -LARGEST_STEP && base <= LARGEST_STEP &&
               low >= 0 && low <= LARGEST_STEP;
  return small && factor * low + base >= 0 ? factor * (low + skipped) + base : 0;
}

static int64_t least_step_of(const Following *f, const IrStmt *stmt, int skipped) {
  return step_of(f, stmt) + growing_step_of(f, stmt, skipped);
}

static IrExpr *stand_in_for_counter(IrExpr *expr, void *context) {
  const Following *f = context;
  return ir_equal(expr, f->widened) ? f->stand_in->ref : expr;
}

static bool follow_access(IrExpr *expr, void *context) {
  Following *f = context;
  if (expr->kind != EXPR_LOAD || expr->var != f->array) return false;
  int64_t factor, offset;
  IrExpr *rest, *subscript = ir_rewrite_expr(expr->operands[f->dimension], stand_in_for_counter, f);
  if (!linear_split(subscript, f->stand_in, &factor, &rest) || factor < -LARGEST_STEP ||
      factor > LARGEST_STEP)
    return true;
  if (!f->base) {
    f->base = rest;
    f->factor = factor;
  }
  IrExpr *gap =
      ir_equal(rest, f->base) ? ir_int(expr->unit, 0) : linear_tidy(ir_binary(OP_SUB, rest, f->base));
  if (factor != f->factor || !ir_as_int(gap, &offset) || offset < -LARGEST_OFFSET || offset > LARGEST_OFFSET)
    return true;
  if (factor * f->direction < 0) offset = -offset;
  int64_t scale = factor < 0 ? -factor : factor;
  if (offset - scale * f->after > f->above) f->above = offset - scale * f->after;
  if (offset + scale * f->before < f->at_most) f->at_most = offset + scale * f->before;
  return false;
}

static void follow_slot(IrExpr **slot, bool written, void *context) {
  (void)written;
  Following *f = context;
  f->failed |= ir_any_expr(*slot, follow_access, f);
}

// An i32, or a counter whose steps grow, could wrap round to where it has been, unless each step comes with
// an access, which would fail first.
static bool may_wrap(const Following *f, IrBlock block, bool jumps) {
  bool steps = false, accesses = false;
  EACH (stmt, block) {
    steps |= (f->counter->type != DOALL_I64 && step_of(f, *stmt)) || growing_step_of(f, *stmt, 1);
    accesses |= !ir_child(*stmt, 0) && touches_of(ir_only(stmt), f->array).count;
  }
  return steps && (jumps || !accesses);
}

static void follow_block(Following *f, IrBlock block, int64_t before, int64_t after) {
  bool jumps = ir_escapes(block);
  f->failed |= may_wrap(f, block, jumps);
  EACH (stmt, block) after += jumps ? 0 : least_step_of(f, *stmt, 0);
  EACH (stmt, block) {
    after -= jumps ? 0 : least_step_of(f, *stmt, 0);
    f->before = before;
    f->after = after;
    ir_visit_slots(*stmt, follow_slot, f);
    for (int c = 0; ir_child(*stmt, c); c++) follow_block(f, *ir_child(*stmt, c), before, after);
    before += least_step_of(f, *stmt, 1); // The first iteration has no earlier one to keep clear of.
  }
}

static bool moves_one_way(const Following *f, IrBlock body) {
  IrBlock writes = writes_of(body, f->counter);
  EACH (write, writes)
    if (least_step_of(f, *write, 1) <= 0) return false;
  return true;
}

static bool can_count(const IrVar *var) {
  return !var->rank && (var->type == DOALL_I64 || var->type == DOALL_I32);
}

bool counter_separates(IrStmt *loop, const IrVar *array) {
  IrBlock body = loop->loop.body;
  Region region = region_of(loop);
  if (used_whole(body, array)) return false;
  EACH (counter, region.written)
    for (int way = 0; way < 2 * array->rank && can_count(*counter); way++) {
      Following f = {.loop = loop,
                     .counter = *counter,
                     .stand_in = ir_new_value(loop_unit(loop), "counter", DOALL_I64, 1),
                     .widened = ir_cast(DOALL_I64, (*counter)->ref),
                     .array = array,
                     .dimension = way / 2,
                     .direction = way % 2 ? -1 : 1,
                     .above = INT64_MIN,
                     .at_most = INT64_MAX};
      if (!moves_one_way(&f, body)) continue;
      follow_block(&f, body, 0, 0);
      if (!f.failed && f.base && region_invariant(&region, f.base) && f.above < f.at_most) return true;
    }
  return false;
}

// The one store to a vector, if all its other accesses come earlier and read the loop's own element.
static IrStmt *store_after_reads(IrStmt *loop, const IrVar *array) {
  Touches touches = touches_of(loop->loop.body, array);
  IrStmt *store = NULL;
  EACH (touch, touches) {
    if (store && (touch->written || touch->stmt != store)) return NULL;
    if (touch->written)
      store = touch->stmt;
    else if (!ir_equal(touch->place->operands[0], loop->loop.var->ref))
      return NULL;
  }
  return store && store->kind == STMT_STORE && touches.count > 1 ? store : NULL;
}

static bool is_written_first(IrBlock block, const IrVar *first, const IrVar *second) {
  Touches touches = touches_of(block, NULL);
  EACH (touch, touches)
    if (touch->written && (touch->place->var == first || touch->place->var == second))
      return touch->place->var == first;
  return false;
}

// The counter gains at most one in an iteration, so it never overtakes the loop's variable.
IrExpr *counter_trails_if(IrStmt *loop, const IrVar *array) {
  IrBlock body = loop->loop.body;
  if (array->rank != 1 || used_whole(body, array) ||
      ir_contains(body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)))
    return NULL;
  IrStmt *store = store_after_reads(loop, array);
  IrVars cells = store ? outer_cells(loop) : (IrVars){0};
  EACH (counter, cells) {
    IrBlock steps = writes_of(body, *counter);
    if (!can_count(*counter) || steps.count != 1 ||
        step_of(&(Following){.counter = *counter, .direction = 1}, steps.items[0]) != 1)
      continue;
    IrExpr *position = ir_cast(DOALL_I64, (*counter)->ref);
    if (ir_equal(store->store.place->operands[0], position))
      return ir_binary(is_written_first(body, *counter, array) ? OP_LT : OP_LE, position, loop->loop.low);
  }
  return NULL;
}
