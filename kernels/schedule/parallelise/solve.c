// The search for remedies that make one loop parallel, and the test that it is.
#include "kernels/schedule/parallelise/planner.h"

static const struct {
  unsigned flag;
  Remedy *apply;
} remedies[] = {
    {REMEDY_ALIGN, remedy_align},
    {REMEDY_ELEMENTS, remedy_elements},
    {REMEDY_RENAME, remedy_rename},
    {REMEDY_SPLIT, remedy_split},
    {REMEDY_COPY, remedy_copy},
    {REMEDY_EXTRACT, remedy_extract},
    {REMEDY_DISTRIBUTE, remedy_distribute},
    {REMEDY_VERSION, remedy_version},
    {REMEDY_ROLLING, remedy_rolling},
    {REMEDY_WAVEFRONT, remedy_wavefront},
    {REMEDY_ISOLATE_WAVEFRONT, remedy_isolate_wavefront},
    {REMEDY_INTERCHANGE, remedy_interchange},
    {REMEDY_PARTLY, remedy_partly},
};

void plan_note(Planner *p, const IrStmt *loop, Method method, const IrVar *var) {
  if (record_of(loop)) PUSH(&p->unit->arena, p->progress.notes, (Note){loop->loop.source, {method, var}});
}

IrBuilder plan_replace(Unit *unit, IrStmt *stmt, IrStmt **moved) {
  *moved = arena_copy(&unit->arena, stmt, sizeof *stmt);
  *stmt = (IrStmt){.kind = STMT_SCOPE, .span = stmt->span, .origin = stmt->origin};
  stmt->scope.body = (IrBlock){0};
  stmt->scope.results = (IrVars){0};
  return ir_builder(unit, &stmt->scope.body, stmt);
}

IrStmt *plan_surround(IrStmt *loop, IrBlock before, IrBlock after) {
  if (!before.count && !after.count) return loop;
  IrBuilder b = plan_replace(loop_unit(loop), loop, &loop);
  ir_append_all(&b, before);
  ir_append(&b, loop);
  ir_append_all(&b, after);
  return loop;
}

bool plan_attempt(Planner *p, IrStmt *loop, Remedy *remedy, unsigned allowed) {
  IrStmt original = *loop;
  Progress progress = p->progress;
  *loop = *loop_clone(loop);
  if (remedy(p, loop, allowed)) return true;
  *loop = original;
  p->progress = progress;
  return false;
}

// Splitting and versioning can only remove dependences through arrays.
static bool are_all_arrays(IrVars vars) {
  EACH (var, vars)
    if (!(*var)->rank) return false;
  return vars.count > 0;
}

bool plan_solve(Planner *p, IrStmt *loop, unsigned allowed) {
  if (!allowed) close_inner_inductions(p, loop);
  loop = free_cells(p, loop);
  if (allowed) loop = remember_key(loop);
  if (plan_attempt(p, loop, plan_finish, allowed)) return true;
  IrVars left = p->left;
  unsigned useful = are_all_arrays(left) ? allowed : allowed & ~(unsigned)(REMEDY_SPLIT | REMEDY_VERSION);
  for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++) {
    unsigned flag = remedies[i].flag, later = allowed & (~(2 * flag - 1) | REMEDY_SCAN);
    p->left = left;
    if ((useful & flag) && plan_attempt(p, loop, remedies[i].apply, later)) return true;
  }
  return false;
}

bool plan_shares_tuple(IrStmt *loop, const IrStmt *combine) {
  Region region = region_of(loop);
  EACH (cell, combine->combine.cells)
    if (region_defines(&region, (*cell)->var)) return false;
  return true;
}

bool plan_binds(const Planner *p, IrStmt *loop, const Dependence *dependence) {
  if (!dependence->commutes) return true;
  if (dependence->from->kind == STMT_COMBINE) return !plan_shares_tuple(loop, dependence->from);
  return p->unit->strict_fp &&
         (depend_rounds_as_written(dependence->from) || depend_rounds_as_written(dependence->to));
}

static IrVars blockers_among(const Planner *p, IrStmt *loop, Dependences carried) {
  IrVars blockers = {0};
  EACH (dependence, carried)
    if (plan_binds(p, loop, dependence)) ir_add_var(&blockers, dependence->var);
  return blockers;
}

bool plan_is_free(Planner *p, IrStmt *loop) {
  return !blockers_among(p, loop, depend_carried(p->unit, p->function, loop)).count;
}

// Notes the updates that commute as they stand, and returns whether any are of an array.
static bool note_updates(Planner *p, IrStmt *loop, Dependences carried, IrVars blockers) {
  Region region = region_of(loop);
  bool collide = false;
  EACH (dependence, carried) {
    IrVar *var = dependence->var;
    if (!dependence->commutes || ir_has_var(blockers, var)) continue;
    bool steady = true;
    for (int d = 0; d < var->rank && dependence->from->kind == STMT_UPDATE; d++)
      steady &= region_invariant(&region, dependence->from->store.place->operands[d]);
    bool through_call =
        dependence->from->origin && loop->origin && dependence->from->origin->inlined > loop->origin->inlined;
    if (steady) plan_note(p, loop, METHOD_REDUCTION, var);
    if (!steady || through_call) plan_note(p, loop, METHOD_COMMUTATIVE, var);
    collide |= var->rank > 0;
  }
  return collide;
}

// Notes how each accumulator is used, and returns whether any running total is read.
static bool note_accumulators(Planner *p, IrStmt *loop, IrVars converted) {
  bool scans = false;
  Sharing sharing = sharing_of(loop);
  EACH (accumulator, sharing.accumulators)
    EACH (cell, accumulator->cells) {
      if (!ir_has_var(converted, (*cell)->var)) continue;
      bool read = is_read(loop->loop.body, (*cell)->var);
      plan_note(p, loop, read ? METHOD_SCAN : METHOD_REDUCTION, (*cell)->var);
      scans |= read;
    }
  return scans;
}

static bool can_scan(IrStmt *loop) {
  Sharing sharing = sharing_of(loop);
  return !sharing.stores && !sharing.tangled &&
         !ir_contains(loop->loop.body, IR_KIND(STMT_SORT) | IR_KIND(STMT_SWAP)) && scan_totals(loop);
}

static bool finish(Planner *p, IrStmt *loop, unsigned allowed, bool trusting) {
  Dependences carried = depend_carried(p->unit, p->function, loop);
  IrVars blockers = blockers_among(p, loop, carried), cells = {0};
  bool collide = note_updates(p, loop, carried, blockers);
  EACH (var, blockers)
    if (!(*var)->rank) ir_add_var(&cells, *var);
  IrVars left = cells;
  int charged = p->progress.costs.count;
  if (cells.count) loop = accumulate_cells(p, loop, &left, allowed & REMEDY_SCAN);
  EACH (var, blockers)
    if ((*var)->rank && !trusting && !counter_separates(loop, *var)) ir_add_var(&left, *var);
  if (!p->blockers.count) p->blockers = left.count ? left : blockers;
  p->left = left;
  if (left.count) return false;

  if (!note_accumulators(p, loop, cells)) {
    loop->loop.mode = LOOP_PARALLEL;
    return true;
  }
  loop->loop.mode = LOOP_SCAN;
  // The mappings run a scan in one pass unless it is worth two, so only one that is worse than the loop needs
  // a guard.
  if (p->progress.costs.count > charged || ir_contains(loop->loop.body, IR_KIND(STMT_FOR)))
    plan_charge(p, COST_SECOND_PASS);
  return (allowed & REMEDY_SCAN) && !collide && can_scan(loop);
}

bool plan_finish(Planner *p, IrStmt *loop, unsigned allowed) { return finish(p, loop, allowed, false); }

bool plan_finish_trusting(Planner *p, IrStmt *loop, unsigned allowed) {
  return finish(p, loop, allowed, true);
}
