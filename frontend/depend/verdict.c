// Judges each doall and par by Bernstein's conditions.
#include "frontend/depend/verdict.h"
#include "frontend/depend/depend.h"

Verdict verdict_reach(Model *model, Point *claim) {
  Verdict verdict = {.region = region_create(model, claim)};
  Region *region = &verdict.region;
  EACH (from, region->touches) {
    if (from->aligned) continue;
    EACH (to, region->touches) {
      Clash clash = {from, to, NULL};
      if (region_related(region, from, to) && !region_commute(from, to) &&
          region_carries(region, from, to, &clash.pairs))
        PUSH(&model->arena, verdict.clashes, clash);
    }
  }
  IrSourceLoop *source = is_doall(claim->stmt) ? claim->stmt->loop.source : NULL;
  if (source && source->verdict != VERDICT_CHECKED)
    source->verdict = verdict.clashes.count ? VERDICT_CHECKED : VERDICT_PROVED;
  return verdict;
}

void verdict_release(Verdict *verdict) {
  EACH (clash, verdict->clashes) isl_map_free(clash->pairs);
  region_release(&verdict->region);
}

Span verdict_branch_span(const IrStmt *par, int branch) {
  const IrStmt *first = par->par.branches.items[branch].items[0];
  for (const IrOrigin *origin = first->origin; origin; origin = origin->parent)
    if (origin->parent == par->origin) return origin->span;
  return first->span;
}

void depend_flatten_pars(Unit *unit, IrBlock *block) {
  IrBlock flat = {0};
  EACH (stmt, *block) {
    IrBlock *child;
    for (int i = 0; (child = ir_child(*stmt, i)); i++) {
      depend_flatten_pars(unit, child);
      for (int k = 0; (*stmt)->kind == STMT_PAR && k < child->count; k++)
        PUSH(&unit->arena, flat, child->items[k]);
    }
    if ((*stmt)->kind != STMT_PAR) PUSH(&unit->arena, flat, *stmt);
  }
  *block = flat;
}

static bool is_written_claim(IrStmt *stmt, void *context) {
  (void)context;
  return (is_doall(stmt) || stmt->kind == STMT_PAR) && !(stmt->origin && stmt->origin->inlined);
}

static bool judge_function(Unit *unit, const IrProgram *program, IrFunction *function) {
  Model *model = model_create(unit, function, (ModelOptions){0});
  // What is wrong with a claim is usually wrong with those inside it too, and is reported once.
  const Point *refuted = NULL;
  EACH (point, model->points) {
    if (!is_written_claim((*point)->stmt, NULL) || (refuted && point_contains(refuted, *point))) continue;
    Verdict verdict = verdict_reach(model, *point);
    Witness witness;
    if (witness_find(&verdict, &witness)) {
      refutation_report(program, &verdict, &witness);
      refuted = *point;
    }
    verdict_release(&verdict);
  }
  model_release(model);
  return !refuted;
}

bool depend_judge_claims(Unit *unit, IrProgram *program) {
  bool sound = true;
  EACH (function, program->functions)
    if (!(*function)->called && ir_any_stmt((*function)->body, is_written_claim, NULL))
      sound &= judge_function(unit, program, *function);
  return sound;
}
