// Takes a product out of a loop that it is tangled with, to run afterwards as a nest of its own.
//
//   for i, j { for k in 0..i { c[k, j] += a[i, k] * b[i, j] }; c[i, j] = f(c[i, j]) }
//
// becomes
//
//   for i, j { c[i, j] = f(c[i, j]) }; for i, j { for k in 0..i { c[k, j] += a[i, k] * b[i, j] } }
#include "kernels/schedule/parallelise/planner.h"
#include "kernels/schedule/product.h"

typedef struct {
  IrStmt *loops[3];
  int index; // of the update, in the innermost body
  IrExpr *term;
} Site;

typedef bool SiteVisitor(const Site *site, void *context);

static bool sums_product(Site *site) {
  IrStmt *update = site->loops[2]->loop.body.items[site->index];
  site->term = update->kind == STMT_UPDATE ? update->store.value : NULL;
  for (int d = 2; d >= 0; d--) site->term = write_out_lets(site->loops[d]->loop.body, site->term);
  for (int d = 0; site->term && d < 3; d++)
    if (!ir_mentions(update->store.place, site->loops[d]->loop.var) &&
        product_has_reuse(site->term, site->loops[(d + 1) % 3]->loop.var, site->loops[(d + 2) % 3]->loop.var))
      return true;
  return false;
}

static bool any_site(IrStmt *loop, SiteVisitor *visit, void *context) {
  EACH (middle, loop->loop.body) {
    if ((*middle)->kind != STMT_FOR) continue;
    EACH (inner, (*middle)->loop.body)
      for (int i = 0; (*inner)->kind == STMT_FOR && i < (*inner)->loop.body.count; i++) {
        Site site = {{loop, *middle, *inner}, i, NULL};
        if (sums_product(&site) && (!visit || visit(&site, context))) return true;
      }
  }
  return false;
}

bool plan_holds_product(IrStmt *loop) { return any_site(loop, NULL, NULL); }

static bool leads_others(const Planner *p, IrStmt *loop, const IrStmt *update, Dependences dependences) {
  EACH (dependence, dependences)
    if (dependence->from == update && dependence->to != update && plan_binds(p, loop, dependence))
      return true;
  return false;
}

static bool take_out(const Site *site, void *context) {
  Planner *p = context;
  IrStmt *loop = site->loops[0];
  IrBlock *body = &site->loops[2]->loop.body;
  IrStmt *update = body->items[site->index];
  IrExpr *place = update->store.place;
  Region region = region_of(loop);
  for (int d = 0; d < 3; d++) ir_map_set(&region.definitions, site->loops[d]->loop.var, NULL);
  bool alone = place->count && !region_defines(&region, place->var) && region_invariant(&region, site->term);
  for (int d = 0; d < place->count; d++) alone &= region_invariant(&region, place->operands[d]);
  for (int d = 1; d < 3; d++)
    alone &= region_invariant(&region, site->loops[d]->loop.low) &&
             region_invariant(&region, site->loops[d]->loop.high);
  if (!alone || leads_others(p, loop, update, depend_carried(p->unit, p->function, loop)) ||
      leads_others(p, loop, update, depend_within(p->unit, p->function, loop)))
    return false;

  Nest nest = {.loops = {loop, site->loops[1], site->loops[2]}, .depth = 3};
  IrBuilder b = ir_builder(p->unit, &nest.body, update);
  ir_update(&b, update->store.op, place, site->term)->store.grouping = update->store.grouping;
  IrBlock after = {0};
  PUSH(&p->unit->arena, after, nest_build(&nest));
  for (int i = site->index + 1; i < body->count; i++) body->items[i - 1] = body->items[i];
  body->count--;
  plan_surround(loop, (IrBlock){0}, after);
  return true;
}

bool remedy_extract(Planner *p, IrStmt *loop, unsigned allowed) {
  if (!any_site(loop, take_out, p)) return false;
  IrBlock parts = loop->scope.body;
  plan_note(p, parts.items[0], METHOD_DISTRIBUTION, NULL);
  EACH (part, parts)
    if (!plan_solve(p, *part, allowed & WHOLLY)) return false;
  return true;
}
