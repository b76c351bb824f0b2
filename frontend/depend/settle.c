// Turns every claim into something that is safe to run.
#include "frontend/depend/fast.h"
#include "frontend/depend/territory.h"
#include "frontend/depend/track.h"

static bool is_open_claim(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_PAR || (is_doall(stmt) && stmt->loop.mode == LOOP_IN_ORDER);
}

// Makes the proved doalls parallel, and returns the claims that are left, outer ones first.
static Verdicts checked_claims(Model *model) {
  Verdicts checked = {0};
  EACH (point, model->points) {
    IrStmt *stmt = (*point)->stmt;
    if (!is_open_claim(stmt, NULL)) continue;
    Verdict verdict = verdict_reach(model, *point);
    if (verdict.clashes.count) {
      PUSH(&model->arena, checked, verdict);
      continue;
    }
    if (is_doall(stmt)) stmt->loop.mode = LOOP_PARALLEL;
    verdict_release(&verdict);
  }
  return checked;
}

static void release(Model *model, Verdicts checked) {
  EACH (verdict, checked) verdict_release(verdict);
  model_release(model);
}

static void settle_function(Unit *unit, Tracking *tracking, IrFunction *function, bool fast,
                            bool for_caller) {
  if (!for_caller && !ir_any_stmt(function->body, is_open_claim, NULL)) return;
  Model *model = model_create(unit, function, (ModelOptions){0});
  Verdicts checked = checked_claims(model);
  if (fast && checked.count && fast_add_forms(model, checked, &tracking->exempt)) {
    release(model, checked);
    model = model_create(unit, function, (ModelOptions){0});
    checked = checked_claims(model);
  }
  if (checked.count || for_caller) track_claims(tracking, model, checked, for_caller);
  release(model, checked);
  depend_flatten_pars(unit, &function->body);
}

// Settling one tracked version may call for another.
static void settle_tracked_versions(Unit *unit, Tracking *tracking) {
  for (bool more = true; more;) {
    more = false;
    EACH (function, tracking->functions) {
      if (!function->used || function->settled) continue;
      more = function->settled = true;
      settle_function(unit, tracking, function->tracked, false, true);
    }
  }
}

void depend_settle_claims(Unit *unit, IrFunction *entry, bool fast) {
  if (fast) territory_specialise(unit, entry);
  Tracking tracking = {0};
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions)
    if ((*function)->called) track_prepare(unit, &tracking, *function);
  EACH (function, functions) settle_function(unit, &tracking, *function, fast, false);
  settle_tracked_versions(unit, &tracking);
  track_finish(unit, entry);
}
