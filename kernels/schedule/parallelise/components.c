// Takes a loop's body apart at the strongly connected components of its dependences.
//
//   for i { y[i] = h[i - 2]; h[i] = f(i) }
//   distributed:   for i { h[i] = f(i) }; for i { y[i] = h[i - 2] }
//   aligned:       two iterations of y; for i { h[i] = f(i); y[i + 2] = h[i] }; two iterations of h
#include "kernels/schedule/graph.h"
#include "kernels/schedule/parallelise/planner.h"

enum { NOWHERE = -1, LONGEST_LAG = 64, MOST_GROUPS = 12 };

typedef struct {
  Planner *planner;
  IrStmt *loop;
  IrBlock body;
  Dependences carried, within;
  Graph order;      // which statements must come before which
  Graph binding;    // the carried dependences that keep iterations in order
  bool *repeatable; // the lets that every part can simply evaluate again
  int *group;       // of each other statement, numbered in an order in which the groups may run
  int groups;
  bool cyclic[MOST_GROUPS];
  IrMap expanded; // from each value that crosses between groups to the array that holds it
} Parting;

// Reading a running value would tie a statement to the recurrence, so the reading becomes a statement of its
// own.
static void name_running_values(IrStmt *loop) {
  IrBlock body = loop->loop.body;
  IrVars written = region_of(loop).written;
  loop->loop.body = (IrBlock){0};
  EACH (stmt, body) {
    IrBuilder b = ir_builder(loop_unit(loop), &loop->loop.body, *stmt);
    IrBlock only = ir_only(stmt);
    int reads = 0;
    EACH (cell, written) reads += !(*cell)->rank && is_read(only, *cell);
    bool names = (*stmt)->kind == STMT_LET && reads == 1;
    EACH (cell, written)
      if (!names && !(*cell)->rank && is_read(only, *cell) && !writes_of(only, *cell).count)
        replace_reads(only, *cell, ir_let(&b, (*cell)->name, (*cell)->ref));
    ir_append(&b, *stmt);
  }
}

// Whether the statements of a branch need nothing of each other but lets that each can evaluate again.
static bool can_part(IrVars written, IrBlock branch) {
  EACH (stmt, branch) {
    if ((*stmt)->kind == STMT_ALLOCATE || (*stmt)->kind == STMT_SCOPE) return false;
    IrVars read = (*stmt)->kind == STMT_LET ? ir_effects(ir_only(stmt)).read : (IrVars){0};
    EACH (var, read)
      if (ir_has_var(written, *var) || writes_of(branch, *var).count) return false;
  }
  return true;
}

// Gives each statement under an `if` an `if` of its own.
static void part_branch(IrBuilder *b, IrExpr *condition, IrBlock branch) {
  IrBlock lets = {0};
  EACH (stmt, branch) {
    PUSH(&b->unit->arena, lets, *stmt);
    if ((*stmt)->kind == STMT_LET) continue;
    ir_begin_if(b, condition);
    ir_append_all(b, ir_clone(b->unit, lets, NULL));
    prune(b->unit, b->block);
    ir_end(b);
    lets.count--;
  }
}

static void part_branches(IrStmt *loop) {
  IrVars written = region_of(loop).written;
  IrBlock body = loop->loop.body;
  loop->loop.body = (IrBlock){0};
  EACH (item, body) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(loop_unit(loop), &loop->loop.body, stmt);

    if (stmt->kind != STMT_IF || stmt->branch.then.count + stmt->branch.otherwise.count < 2 ||
        !can_part(written, stmt->branch.then) || !can_part(written, stmt->branch.otherwise)) {
      ir_append(&b, stmt);
      continue;
    }
    IrExpr *condition = ir_let(&b, "condition", stmt->branch.condition);
    part_branch(&b, condition, stmt->branch.then);
    part_branch(&b, ir_not(condition), stmt->branch.otherwise);
  }
}

static void find_repeatable(Parting *s) {
  Region region = region_of(s->loop);
  ir_map_set(&region.definitions, s->loop->loop.var, NULL);
  for (int i = 0; i < s->body.count; i++) {
    IrStmt *stmt = s->body.items[i];
    s->repeatable[i] = stmt->kind == STMT_LET && region_invariant(&region, stmt->let.value);
    if (s->repeatable[i]) ir_map_set(&region.definitions, stmt->let.var, NULL);
  }
}

static bool uses_definition(IrStmt *definer, const IrEffects *effects) {
  if (definer->kind == STMT_LET || definer->kind == STMT_ALLOCATE)
    return ir_touches(effects, definer->let.var);
  return definer->kind == STMT_SCOPE && definer->scope.results.count;
}

// A check is what makes the statements after it safe, and the users of a private variable stay together.
static void link_statements(Parting *s) {
  for (int later = 0; later < s->body.count; later++) {
    IrEffects effects = ir_effects(block_part(s->body, later, later + 1));
    for (int i = 0; i < later && !s->repeatable[later]; i++) {
      IrStmt *stmt = s->body.items[i];
      bool uses = !s->repeatable[i] && uses_definition(stmt, &effects);
      if (uses || ir_contains(ir_only(&stmt), IR_KIND(STMT_CHECK))) graph_link(&s->order, i, later);
      if (uses && stmt->kind != STMT_LET) graph_link(&s->order, later, i);
    }
  }
  EACH (dependence, s->within) graph_link(&s->order, dependence->from_index, dependence->to_index);
  EACH (dependence, s->carried) {
    if (!plan_binds(s->planner, s->loop, dependence)) continue;
    graph_link(&s->order, dependence->from_index, dependence->to_index);
    graph_link(&s->binding, dependence->from_index, dependence->to_index);
  }
  graph_close(&s->order);
}

static bool is_ready(const Parting *s, int index) {
  if (s->repeatable[index] || s->group[index] != NOWHERE) return false;
  for (int i = 0; i < s->body.count; i++)
    if (s->group[i] == NOWHERE && graph_linked(&s->order, i, index) && !graph_together(&s->order, i, index))
      return false;
  return true;
}

// Whether a dependence is carried into a statement's component, from itself or from a group.
static bool is_bound(const Parting *s, int index, int group) {
  for (int to = 0; to < s->body.count; to++)
    for (int from = 0; from < s->body.count && graph_together(&s->order, to, index); from++)
      if (graph_linked(&s->binding, from, to) &&
          (graph_together(&s->order, from, index) || (group != NOWHERE && s->group[from] == group)))
        return true;
  return false;
}

// The next component to run is one that can share the latest group's loop, if there is one.
static int next_component(const Parting *s, bool *joins) {
  int first = NOWHERE;
  for (int i = 0; i < s->body.count; i++) {
    if (!is_ready(s, i)) continue;
    *joins = s->groups && !s->cyclic[s->groups - 1] && !is_bound(s, i, s->groups - 1);
    if (*joins) return i;
    if (first == NOWHERE) first = i;
  }
  return first;
}

static bool form_groups(Parting *s) {
  bool joins = false;
  for (int next; (next = next_component(s, &joins)) != NOWHERE;) {
    if (!joins && s->groups == MOST_GROUPS) return false;
    if (!joins) s->cyclic[s->groups++] = is_bound(s, next, NOWHERE);
    for (int i = 0; i < s->body.count; i++)
      if (graph_together(&s->order, i, next)) s->group[i] = s->groups - 1;
  }
  return s->groups > 1;
}

static void find_crossings(Parting *s) {
  IrExpr *trips = loop_trips(s->loop);
  for (int later = 0; later < s->body.count; later++) {
    IrEffects effects = ir_effects(block_part(s->body, later, later + 1));
    for (int i = 0; i < later; i++) {
      IrVar *var = s->body.items[i]->kind == STMT_LET && !s->repeatable[i] ? s->body.items[i]->let.var : NULL;
      if (var && s->group[i] != s->group[later] && ir_touches(&effects, var) &&
          !ir_map_get(&s->expanded, var))
        ir_map_set(&s->expanded, var, ir_new_array(s->planner->unit, var->name, var->type, 1, &trips));
    }
  }
}

static bool part_body(Parting *s, Planner *p, IrStmt *loop) {
  name_running_values(loop);
  int count = loop->loop.body.count;
  if (count < 2) return false;
  *s = (Parting){.planner = p,
                 .loop = loop,
                 .body = loop->loop.body,
                 .carried = depend_carried(p->unit, p->function, loop),
                 .within = depend_within(p->unit, p->function, loop),
                 .order = graph_create(p->unit, count),
                 .binding = graph_create(p->unit, count),
                 .repeatable = NEW_ARRAY(&p->unit->arena, bool, count),
                 .group = NEW_ARRAY(&p->unit->arena, int, count)};
  for (int i = 0; i < count; i++) s->group[i] = NOWHERE;
  find_repeatable(s);
  link_statements(s);
  if (!form_groups(s)) return false;
  find_crossings(s);
  return true;
}

// The statements of one group, for the iteration `index`.
static IrBlock group_body(const Parting *s, int group, IrExpr *index) {
  IrBlock body = {0};
  for (int i = 0; i < s->body.count; i++) {
    IrStmt *stmt = s->body.items[i];
    IrBuilder b = ir_builder(s->planner->unit, &body, stmt);
    IrVar *array = stmt->kind == STMT_LET ? ir_map_get(&s->expanded, stmt->let.var) : NULL;
    IrExpr *element = array ? IR_AT(array, iterations_before(s->loop)) : NULL;
    if (s->repeatable[i] || s->group[i] == group) ir_append(&b, stmt);
    if (element && s->group[i] == group) ir_store(&b, element, stmt->let.var->ref);
    if (element && s->group[i] < group) ir_define(&b, stmt->let.var, element);
  }
  body = ir_clone_with(body, s->loop->loop.var, index);
  prune(s->planner->unit, &body);
  return body;
}

static IrStmt *append_group(const Parting *s, IrBuilder *b, int group, IrExpr *low, IrExpr *high) {
  IrStmt *part = loop_begin_like(b, s->loop, low, high);
  part->loop.body = group_body(s, group, part->loop.var->ref);
  ir_end(b);
  return part;
}

// Whether a group does more than fetch and check for the others.
static bool has_effects(const Parting *s, int group) {
  for (int i = 0; i < s->body.count; i++)
    if (s->group[i] == group && s->body.items[i]->kind != STMT_LET && s->body.items[i]->kind != STMT_CHECK)
      return true;
  return false;
}

static bool distribute_groups(Planner *p, IrStmt *loop, unsigned allowed, bool partly) {
  Parting s;
  if (!part_body(&s, p, loop)) return false;
  plan_note(p, loop, METHOD_DISTRIBUTION, NULL);
  IrBuilder b = plan_replace(p->unit, loop, &s.loop);
  EACH (stmt, s.body) {
    IrVar *array = (*stmt)->kind == STMT_LET ? ir_map_get(&s.expanded, (*stmt)->let.var) : NULL;
    if (!array) continue;
    ir_allocate(&b, array);
    plan_charge(p, COST_EXPANSION);
  }
  IrStmt *parts[MOST_GROUPS];
  for (int g = 0; g < s.groups; g++) parts[g] = append_group(&s, &b, g, s.loop->loop.low, s.loop->loop.high);
  bool gained = false;
  for (int g = 0; g < s.groups; g++) {
    bool solved = plan_attempt(p, parts[g], plan_solve, allowed);
    if (!solved && !partly) return false;
    gained |= solved && has_effects(&s, g);
    if (!solved) plan_charge(p, COST_SERIAL_PART);
    if (g) plan_charge(p, COST_PASS);
  }
  if (partly) p->progress.reach = REACH_PARTLY;
  return gained;
}

static const unsigned for_parts = REMEDY_SCAN | REMEDY_ELEMENTS | REMEDY_SPLIT | REMEDY_COPY | REMEDY_VERSION;

static bool distribute_finely(Planner *p, IrStmt *loop, unsigned allowed) {
  part_branches(loop);
  return distribute_groups(p, loop, allowed, false);
}

// A filter or an arg-extreme is parallel only while the statements under its `if` stay together.
bool remedy_distribute(Planner *p, IrStmt *loop, unsigned allowed) {
  (void)allowed;
  return plan_attempt(p, loop, distribute_finely, for_parts) ||
         (ir_contains(loop->loop.body, IR_KIND(STMT_IF)) && distribute_groups(p, loop, for_parts, false));
}

bool remedy_partly(Planner *p, IrStmt *loop, unsigned allowed) {
  (void)allowed;
  part_branches(loop);
  return distribute_groups(p, loop, for_parts | REMEDY_WAVEFRONT, true);
}

// Sets apart what stands between the two loops of a wavefront, such as the start of each row.
bool remedy_isolate_wavefront(Planner *p, IrStmt *loop, unsigned allowed) {
  if (!ir_contains(loop->loop.body, IR_KIND(STMT_FOR)) || !remedy_partly(p, loop, allowed)) return false;
  return plan_is_charged(p, COST_WAVEFRONT) || plan_is_charged(p, COST_GRID) ||
         plan_is_charged(p, COST_LAYERS);
}

// Gives `to` the lag that makes a dependence meet in one iteration. False if there is none.
static bool fit_lag(const Parting *s, const Dependence *dependence, int64_t *lags, bool *changed) {
  int from = s->group[dependence->from_index], to = s->group[dependence->to_index];
  if (!dependence->constant || dependence->distance > LONGEST_LAG) return false;
  int64_t gap = lags[from] + dependence->distance - lags[to];
  lags[gap > 0 ? to : from] += gap > 0 ? gap : -gap;
  *changed |= gap != 0;
  return true;
}

static bool find_lags(const Parting *s, int64_t *lags) {
  for (int round = 0; round <= s->groups; round++) {
    bool changed = false;
    EACH (dependence, s->carried)
      if (plan_binds(s->planner, s->loop, dependence) && !fit_lag(s, dependence, lags, &changed))
        return false;
    EACH (dependence, s->within) fit_lag(s, dependence, lags, &changed);
    if (!changed) return true;
  }
  return false;
}

bool remedy_align(Planner *p, IrStmt *loop, unsigned allowed) {
  Parting s;
  int64_t lags[MOST_GROUPS] = {0}, longest = 0;
  part_branches(loop);
  if (ir_contains(loop->loop.body, IR_KIND(STMT_CHECK)) || !part_body(&s, p, loop) || s.expanded.count ||
      !find_lags(&s, lags))
    return false;
  for (int g = 0; g < s.groups; g++) longest = lags[g] > longest ? lags[g] : longest;
  plan_note(p, loop, METHOD_ALIGNMENT, NULL);
  IrBuilder b = plan_replace(p->unit, loop, &s.loop);
  IrExpr *low = s.loop->loop.low, *high = s.loop->loop.high;
  ir_begin_if(&b, is_above(loop_trips(s.loop), longest));
  for (int g = 0; g < s.groups; g++)
    if (lags[g]) append_group(&s, &b, g, low, ir_plus(low, lags[g]))->loop.source = NULL;
  IrStmt *aligned = loop_begin_like(&b, s.loop, low, ir_plus(high, -longest));
  for (int g = 0; g < s.groups; g++)
    ir_append_all(&b, group_body(&s, g, ir_plus(aligned->loop.var->ref, lags[g])));
  ir_end(&b);
  for (int g = 0; g < s.groups; g++)
    if (lags[g] < longest)
      append_group(&s, &b, g, ir_plus(high, lags[g] - longest), high)->loop.source = NULL;
  ir_begin_else(&b);
  ir_append(&b, s.loop);
  return plan_finish(p, aligned, allowed);
}
