// The dependences that a loop carries.
#include "frontend/depend/depend.h"
#include "frontend/depend/region.h"

// A list that is longer gives way to a summary.
enum { MOST_DEPENDENCES = 1 << 15 };

// Whether an access is to one location, under no condition that isl could use to rule out an iteration.
static bool is_everywhere(const Region *region, const Touch *touch) {
  const Access *access = touch->access;
  int depth = region->point->depth;
  for (int d = 0; d < access->var->rank; d++)
    if (access->subscripts[d]->depth > depth) return false;
  for (const Fact *fact = access->facts; fact != region->point->facts; fact = fact->earlier)
    if (fact->kind == FACT_GUARD && term_is_affine_below(fact->condition, depth)) return false;
  return true;
}

static bool always_meet(const Region *region, const Touch *a, const Touch *b) {
  if (a->access->var != b->access->var || !is_everywhere(region, a) || !is_everywhere(region, b))
    return false;
  for (int d = 0; d < a->access->var->rank; d++)
    if (a->access->subscripts[d] != b->access->subscripts[d]) return false;
  return true;
}

static void add_dependence(Unit *unit, Dependences *all, Dependence added) {
  for (int i = all->count - 1; i >= 0 && all->items[i].from == added.from; i--) {
    const Dependence *known = &all->items[i];
    if (known->to == added.to && known->kind == added.kind && known->var == added.var &&
        known->constant == added.constant && known->distance == added.distance &&
        known->commutes == added.commutes)
      return;
  }
  PUSH(&unit->arena, *all, added);
}

static void add_pair(Region *region, Touch *from, Touch *to, Dependences *all) {
  isl_map *pairs = NULL;
  if (!always_meet(region, from, to) && !region_carries(region, from, to, &pairs)) return;
  const Access *a = from->access, *b = to->access;
  Dependence found = {.var = a->var,
                      .from = a->point->stmt,
                      .to = b->point->stmt,
                      .from_index = from->index,
                      .to_index = to->index,
                      .commutes =
                          region_commute(from, to) || (a == b && a->point->stmt->kind == STMT_COMBINE)};
  found.constant = region_distance(pairs, &found.distance);
  bool present[] = {[DEPEND_FLOW] = a->writes && b->reads,
                    [DEPEND_ANTI] = a->reads && b->writes,
                    [DEPEND_OUTPUT] = a->writes && b->writes};
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++) {
    found.kind = kind;
    if (present[kind]) add_dependence(region->model->unit, all, found);
  }
}

static void add_all_kinds(Unit *unit, const Touch *from, const Touch *to, bool commutes, Dependences *all) {
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++)
    PUSH(&unit->arena, *all,
         (Dependence){.kind = kind,
                      .var = from->access->var,
                      .from = from->access->point->stmt,
                      .to = to->access->point->stmt,
                      .from_index = from->index,
                      .to_index = to->index,
                      .commutes = commutes});
}

// The worst that could be true, in linear space: each access depends on itself, and on the one before it in a
// ring of them all, in every way and at an unknown distance.
static Dependences summarise(const Region *region) {
  Unit *unit = region->model->unit;
  Dependences all = {0};
  const Touch *last = &region->touches.items[region->touches.count - 1];
  EACH (touch, region->touches) {
    add_all_kinds(unit, touch, touch, false, &all);
    add_all_kinds(unit, last, touch, false, &all);
    // The updates of a parallel loop are made safe only if they are said to collide.
    if (touch->access->writes && region_commute(touch, touch)) add_all_kinds(unit, touch, touch, true, &all);
    last = touch;
  }
  unit->budgets_spent++;
  return all;
}

Dependences depend_carried(Unit *unit, IrFunction *function, IrStmt *loop) {
  Model *model = model_create(unit, function, (ModelOptions){.focus = loop});
  Region region = region_create(model, model->focus);
  Dependences all = {0};
  EACH (from, region.touches) {
    if (from->aligned || all.count > MOST_DEPENDENCES) continue;
    EACH (to, region.touches)
      if (region_related(&region, from, to)) add_pair(&region, from, to, &all);
  }
  if (all.count > MOST_DEPENDENCES) all = summarise(&region);
  region_release(&region);
  model_release(model);
  return all;
}
