// Chooses which remedies each `do` loop may have, and records the outcome.
//
// A first sweep marks the loops that are parallel at no cost, at every level of every nest. The second spends
// more on the rest, but leaves a loop alone if those inside it already give the parallelism.
#include "frontend/depend/depend.h"
#include "kernels/schedule/parallelise/planner.h"

// The remedies ask isl about every pair of accesses, several times over.
enum { MOST_SHARED_ACCESSES = 96 };

enum {
  GENTLE = REMEDY_SCAN | REMEDY_RENAME | REMEDY_SPLIT | REMEDY_VERSION,
  THOROUGH = GENTLE | REMEDY_ELEMENTS | REMEDY_ALIGN | REMEDY_COPY | REMEDY_DISTRIBUTE | REMEDY_WAVEFRONT |
             REMEDY_PARTLY,
};

static Obstacle obstacle_in(IrBlock body) {
  if (ir_contains(body, IR_KIND(STMT_CLAIM))) return OBSTACLE_CLAIM;
  if (ir_escapes(body)) return OBSTACLE_EXIT;
  if (ir_contains(body, IR_KIND(STMT_PRINT))) return OBSTACLE_PRINT;
  return ir_contains(body, IR_KIND(STMT_CALL)) ? OBSTACLE_CALL : OBSTACLE_NONE;
}

static bool is_too_long(IrStmt *loop) {
  int accesses = 0;
  Region region = region_of(loop);
  EACH (var, region.written) accesses += touches_of(loop->loop.body, *var).count;
  return accesses > MOST_SHARED_ACCESSES;
}

static void record_progress(const Planner *p, LoopRecord *record) {
  record->parallel |= p->progress.reach == REACH_WHOLLY;
  record->partly |= p->progress.reach == REACH_PARTLY;
  EACH (note, p->progress.notes) {
    LoopRecord *noted = note->source->record;
    PUSH(&p->unit->arena, noted->steps, note->step);
    noted->guarded |= p->progress.costs.count > 0;
    noted->parallel |= noted != record && note->step.method == METHOD_WAVEFRONT;
  }
}

static bool solve_and_guard(Planner *p, IrStmt *loop, unsigned allowed) {
  IrStmt *written = loop_clone(loop), *form;
  if (!plan_solve(p, loop, allowed)) return false;
  if (!p->progress.costs.count) return true;
  IrExpr *guard = plan_guard(p, written, loop);
  if (!guard) return false;
  IrBuilder b = plan_replace(p->unit, loop, &form);
  ir_begin_if(&b, guard);
  ir_append(&b, form);
  ir_begin_else(&b);
  ir_append(&b, written);
  return true;
}

// Returns whether the loop is now wholly parallel.
static bool improve(Planner *p, IrStmt *loop, unsigned allowed) {
  // Inside a parallel loop, a form that leaves a part in order would only hide the loop's shape.
  if (p->enclosed) allowed &= ~(unsigned)REMEDY_PARTLY;
  LoopRecord *record = record_of(loop);
  int spent = p->unit->budgets_spent;
  p->progress = (Progress){0};
  p->blockers = (IrVars){0};
  bool improved = plan_attempt(p, loop, solve_and_guard, allowed);
  if (record && improved) record_progress(p, record);
  if (record) record->out_of_budget |= p->unit->budgets_spent > spent;
  return improved && p->progress.reach == REACH_WHOLLY;
}

// Whether a loop may be a scan over a counter that the loops inside it move. Their closed forms would hide
// that.
static bool counts_through_inner_loops(IrStmt *loop) {
  IrVars cells = outer_cells(loop);
  if (!cells.count || !ir_contains(loop->loop.body, IR_KIND(STMT_FOR))) return false;
  loop = loop_clone(loop);
  normalise_cells(loop, cells);
  Region region = region_of(loop);
  EACH (var, region.written)
    if ((*var)->rank && counter_separates(loop, *var)) return true;
  return false;
}

// With `waiting`, the user's loops are left for the second sweep.
static void mark_block(Planner *p, IrBlock block, const IrSourceLoop *done, bool waiting) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    const IrSourceLoop *source = stmt->kind == STMT_FOR ? stmt->loop.source : done;
    bool inner_wait = waiting;
    if (stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER) {
      if (record_of(stmt) && source != done) record_of(stmt)->parallel = true;
    } else if (stmt->kind == STMT_FOR && !(waiting && source) && !obstacle_in(stmt->loop.body)) {
      inner_wait |= !improve(p, stmt, 0) && counts_through_inner_loops(stmt);
    }
    for (int c = 0; ir_child(stmt, c); c++) mark_block(p, *ir_child(stmt, c), source, inner_wait);
  }
}

static bool solve_and_discard(Planner *p, IrStmt *loop, unsigned allowed) {
  if (plan_solve(p, loop, allowed) && p->progress.reach == REACH_WHOLLY) p->blockers = (IrVars){0};
  return false;
}

// `written` is the loop as it was before any remedy that left some of it in order.
static void record_obstacle(Planner *p, IrStmt *stmt, IrStmt written, unsigned allowed) {
  LoopRecord *record = record_of(&written);
  if (!record || (record->obstacle && record->obstacle != OBSTACLE_CLAIM)) return;
  record->blockers = p->blockers;
  record->obstacle = obstacle_in(written.loop.body);
  if (record->obstacle) return;
  record->obstacle = is_too_long(&written) ? OBSTACLE_SIZE : OBSTACLE_DEPENDENCE;
  if (!p->unit->strict_fp || !p->blockers.count) return;
  IrStmt planned = *stmt;
  *stmt = written;
  p->unit->strict_fp = false;
  p->progress = (Progress){0};
  plan_attempt(p, stmt, solve_and_discard, allowed);
  if (!p->blockers.count) record->obstacle = OBSTACLE_STRICT_FP;
  p->unit->strict_fp = true;
  *stmt = planned;
}

static bool holds_loops(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_FOR && ir_contains(stmt->loop.body, IR_KIND(STMT_FOR));
}

// Whether every iteration goes over the same elements again.
static bool is_time_loop(IrStmt *loop) {
  Touches touches = touches_of(loop->loop.body, NULL);
  EACH (touch, touches)
    if (touch->written && ir_mentions(touch->place, loop->loop.var)) return false;
  return true;
}

// What a loop may have before those inside it have had their turn.
static unsigned first_remedies(const Planner *p, IrStmt *loop) {
  IrBlock body = loop->loop.body;
  if (is_too_long(loop)) return REMEDY_SCAN;
  unsigned for_products = plan_holds_product(loop) ? REMEDY_COPY | REMEDY_EXTRACT : 0;
  if (plan_has_parallelism(body)) return GENTLE | REMEDY_ROLLING | REMEDY_INTERCHANGE | for_products;
  if (!ir_contains(body, IR_KIND(STMT_FOR))) return THOROUGH;
  if (plan_is_layered(p, loop)) return GENTLE | REMEDY_WAVEFRONT;
  return GENTLE | REMEDY_ROLLING |
         (ir_any_stmt(body, holds_loops, NULL) || is_time_loop(loop)
              ? 0
              : REMEDY_COPY | REMEDY_WAVEFRONT | REMEDY_ISOLATE_WAVEFRONT);
}

static void plan_block(Planner *p, IrBlock block, const IrSourceLoop *done);

static void plan_inside(Planner *p, IrStmt *stmt, const IrSourceLoop *done) {
  bool enclosed = p->enclosed;
  p->enclosed |= stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER;
  for (int c = 0; ir_child(stmt, c); c++) plan_block(p, *ir_child(stmt, c), done);
  p->enclosed = enclosed;
}

static void plan_loop(Planner *p, IrStmt *loop) {
  IrStmt written = *loop;
  unsigned allowed = obstacle_in(loop->loop.body) ? 0 : first_remedies(p, loop);
  bool parallel = allowed && improve(p, loop, allowed);
  IrVars blockers = p->blockers;
  plan_inside(p, loop, written.loop.source);
  if (loop->kind == STMT_FOR && (allowed & REMEDY_RENAME) && allowed != THOROUGH &&
      !plan_has_parallelism(loop->loop.body))
    parallel = improve(p, loop, allowed = THOROUGH);
  p->blockers = blockers;
  if (!parallel) record_obstacle(p, loop, written, allowed);
}

// The loops that were made from the source loop `done` are as they should be.
static void plan_block(Planner *p, IrBlock block, const IrSourceLoop *done) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    bool open = stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_IN_ORDER;
    if (open && stmt->loop.source && stmt->loop.source != done)
      plan_loop(p, stmt);
    else
      plan_inside(p, stmt, done);
  }
}

void mark_parallel_loops(Unit *unit, IrFunction *function) {
  Planner p = {.unit = unit, .function = function};
  mark_block(&p, function->body, NULL, false);
  if (p.freed) depend_prove_checks(unit, function);
}

void parallelise_loops(Unit *unit, IrFunction *function) {
  Planner p = {.unit = unit, .function = function};
  plan_block(&p, function->body, NULL);
  if (p.freed) depend_prove_checks(unit, function);
}
