// Bernstein's conditions between statements. They are the questions that a par raises, so the statements are
// modelled as one.
#include "frontend/depend/between.h"
#include "frontend/depend/region.h"

// After so many questions in one block, every pair of accesses to an array is taken to meet.
enum { MOST_QUESTIONS = 2000 };

typedef struct {
  Region region;
  Dependences found;
  int first; // where those of the current earlier run start
  int questions;
} Comparison;

static bool is_known(const Comparison *comparison, const Dependence *wanted) {
  for (int i = comparison->first; i < comparison->found.count; i++) {
    const Dependence *known = &comparison->found.items[i];
    if (known->to_index == wanted->to_index && known->kind == wanted->kind && known->var == wanted->var)
      return true;
  }
  return false;
}

static void compare(Comparison *comparison, Touch *from, Touch *to) {
  const Access *a = from->access, *b = to->access;
  Dependence found = {.var = a->var,
                      .from = a->point->stmt,
                      .to = b->point->stmt,
                      .from_index = from->index,
                      .to_index = to->index};
  bool asked = false;
  for (found.kind = DEPEND_FLOW; found.kind <= DEPEND_OUTPUT; found.kind++) {
    bool present = (found.kind == DEPEND_ANTI ? a->reads : a->writes) &&
                   (found.kind == DEPEND_FLOW ? b->reads : b->writes);
    if (!present || is_known(comparison, &found)) continue;
    if (!asked && comparison->questions++ < MOST_QUESTIONS &&
        !region_carries(&comparison->region, from, to, NULL))
      return;
    asked = true;
    PUSH(&comparison->region.model->unit->arena, comparison->found, found);
  }
}

Dependences depend_between(Unit *unit, IrFunction *function, IrBlock *block, IrBlock *runs, int count) {
  IrStmt par = {.kind = STMT_PAR, .par.branches = {runs, count, 0}}, *only = &par;
  IrBlock written = *block;
  *block = ir_only(&only);
  Model *model = model_create(unit, function, (ModelOptions){.focus = &par});
  Comparison comparison = {.region = region_create(model, model->focus)};
  int run = 0;
  EACH (from, comparison.region.touches) {
    if (from->index != run) comparison.first = comparison.found.count;
    run = from->index;
    if (!from->access->var->rank) continue;
    EACH (to, comparison.region.touches)
      if (from->index < to->index && region_related(&comparison.region, from, to))
        compare(&comparison, from, to);
  }
  region_release(&comparison.region);
  model_release(model);
  *block = written;
  return comparison.found;
}
