// The kernel in which teams run the rows of a nest.
//
//   for i { top = -inf; for j { top max= a[i, j] }; for j { b[i, j] = a[i, j] - top }; c[i] = top }
//
// becomes
//
//   top = -inf; for the member's j { top max= a[i, j] }; combine top over the team
//   for the member's j { b[i, j] = a[i, j] - top }; if first member { c[i] = top }
//
// A branch around shared loops becomes a condition on each part inside it, so every item meets every barrier.
#include "kernels/gpu/team.h"

// The elements of its rows' arrays that a work-group keeps in local memory, for each item.
enum { LOCAL_ELEMENTS = 16 };

typedef struct {
  Team team;            // first, so that a team leads back to this
  IrMap stores;         // from each array that a team shares, to the vector that holds those of many teams
  IrMap offsets;        // and to where this team's copy starts there
  IrVars read, written; // the memory that has been touched since the last barrier
} Rows;

IrBlock team_copy(Team *t, IrBlock block) {
  Rows *rows = (Rows *)t;
  Unit *unit = t->grid.b.unit;
  block = ir_clone(unit, block, &t->grid.renaming);
  EACH (array, t->plan->arrays)
    index_relocate(block, *array, ir_map_get(&rows->stores, *array), ir_map_get(&rows->offsets, *array),
                   ir_int(unit, 1));
  return block;
}

void team_combine(Team *t, Sharing sharing, IrRenaming *totals, IrRenaming *prefixes) {
  Grid *g = &t->grid;
  if (t->plan->checks) {
    Sharing flagged = {0};
    EACH (accumulator, sharing.accumulators) PUSH(&g->b.unit->arena, flagged.accumulators, *accumulator);
    exchange_add(&flagged, OP_AND, g->alive);
    sharing = flagged;
  }
  if (sharing.accumulators.count) exchange_combine(g, sharing, t->bits, totals, prefixes);
}

static void synchronise(Rows *rows) {
  ir_emit(&rows->team.grid.b, STMT_BARRIER)->barrier.global = true;
  team_combine(&rows->team, (Sharing){0}, &(IrRenaming){0}, NULL);
  rows->read = rows->written = (IrVars){0};
}

// Puts a barrier before statements that would touch memory which another member may still be using.
static void order_after_others(Rows *rows, IrBlock block) {
  const Team *t = &rows->team;
  IrEffects effects = ir_effects(block);
  IrVars written = {0};
  EACH (var, effects.written)
    if ((*var)->space == SPACE_ARRAY ||
        (!region_defines(&t->plan->region, *var) && !ir_map_get(&t->grid.renaming.memory, *var)))
      ir_add_var(&written, *var);
  bool conflicts = false;
  EACH (var, written) conflicts |= ir_has_var(rows->read, *var) || ir_has_var(rows->written, *var);
  EACH (var, effects.read) conflicts |= ir_has_var(rows->written, *var);
  if (conflicts) synchronise(rows);
  EACH (var, effects.read) ir_add_var(&rows->read, *var);
  EACH (var, written) ir_add_var(&rows->written, *var);
}

static void append_guarded(Rows *rows, IrBlock block, IrExpr *condition) {
  Grid *g = &rows->team.grid;
  guard_begin(g, condition);
  ir_append_all(&g->b, team_copy(&rows->team, block));
  guard_end(g);
}

// A definition stays outside the guards, since the later parts need it.
static void append_repeated(Rows *rows, IrStmt *stmt, IrExpr *active) {
  Grid *g = &rows->team.grid;
  if (stmt->kind != STMT_LET && stmt->kind != STMT_ALLOCATE) {
    append_guarded(rows, ir_only(&stmt), active);
    return;
  }
  if (ir_has_var(rows->team.plan->arrays, stmt->let.var)) return;
  IrStmt *copy = team_copy(&rows->team, ir_only(&stmt)).items[0];
  IrVar *var = copy->let.var;
  if (copy->kind == STMT_LET) copy->let.value = guard_value(g, var->name, copy->let.value, active);
  ir_append(&g->b, copy);
  // Idle items take part in exchanges too.
  if (var->space == SPACE_CELL) ir_store(&g->b, var->ref, ir_number(g->b.unit, var->type, 0));
}

static IrExpr *leads(const Team *t, IrExpr *active) {
  return ir_and(active, ir_equals(t->member, ir_int(active->unit, 0)));
}

static void append_block(Rows *rows, IrBlock block, IrExpr *active);

static void append_branch(Rows *rows, IrStmt *stmt, IrExpr *active) {
  Grid *g = &rows->team.grid;
  IrStmt head = {.kind = STMT_IF, .branch.condition = stmt->branch.condition}, *test = &head;
  order_after_others(rows, ir_only(&test));
  IrExpr *condition = team_copy(&rows->team, ir_only(&test)).items[0]->branch.condition;
  condition = ir_let(&g->b, "taken", guard_value(g, "condition", condition, active));
  append_block(rows, stmt->branch.then, ir_let(&g->b, "active", ir_and(active, condition)));
  append_block(rows, stmt->branch.otherwise, ir_let(&g->b, "active", ir_and(active, ir_not(condition))));
}

static void append_loop(Rows *rows, IrStmt *stmt, IrExpr *active) {
  Grid *g = &rows->team.grid;
  IrExpr *trips = ir_let(&g->b, "trips", ir_renamed(&g->renaming, loop_trips(stmt)));
  active = ir_let(&g->b, "active", ir_and(active, is_above(trips, 0)));
  IrExpr *value = ir_add(ir_renamed(&g->renaming, stmt->loop.low), begin_at_least_once(&g->b, "turn", trips));
  ir_rename_value(&g->renaming, stmt->loop.var, ir_let(&g->b, stmt->loop.var->name, value));
  append_block(rows, stmt->loop.body, active);
  // The next iteration comes after this one.
  order_after_others(rows, stmt->loop.body);
  ir_end(&g->b);
}

static void append_block(Rows *rows, IrBlock block, IrExpr *active) {
  Team *t = &rows->team;
  EACH (stmt, block) {
    TeamPart part = team_part(t->plan, *stmt);
    if (part != PART_NESTED) order_after_others(rows, ir_only(stmt));
    if (part == PART_SHARED) team_share(t, *stmt, active);
    if (part == PART_NESTED) ((*stmt)->kind == STMT_IF ? append_branch : append_loop)(rows, *stmt, active);
    if (part == PART_REPEATED) append_repeated(rows, *stmt, active);
    if (part == PART_LEADER) append_guarded(rows, ir_only(stmt), leads(t, active));
  }
}

// Each copy of an array starts where a wide access may.
static IrExpr *padded_elements(const IrVar *array) { return round_up(array_elements(array), WIDE_BYTES); }

static void place_arrays(Rows *rows, IrExpr *team, bool local) {
  Grid *g = &rows->team.grid;
  Unit *unit = g->b.unit;
  EACH (array, rows->team.plan->arrays) {
    const char *name = (*array)->name;
    IrExpr *elements = ir_let(g->host, "padded", padded_elements(*array)), *copy = team;
    IrVar *store;
    if (local) {
      store = grid_local(g, name, (*array)->type, 1, (int64_t[]){(int64_t)LOCAL_ELEMENTS * g->size});
    } else {
      IrExpr *all = ir_mul(ir_mul(g->kernel.groups, g->teams), elements);
      store = ir_allocate(g->host, ir_new_array(unit, name, (*array)->type, 1, &all));
      copy = ir_add(ir_mul(group_id(unit), g->teams), team);
    }
    ir_map_set(&rows->stores, *array, store);
    ir_map_set(&rows->offsets, *array, ir_let(&g->b, "offset", ir_mul(copy, elements)));
  }
}

// Returns the number of the item's team in its group. The masks change nothing, but they show the device's
// compiler that these numbers fit in 32 bits.
static IrExpr *form_teams(Team *t, IrExpr *bits) {
  Grid *g = &t->grid;
  IrBuilder *b = &g->b;
  IrExpr *one = ir_int(b->unit, 1), *all = ir_int(b->unit, log2_of(g->size)),
         *item = remainder_by(g->item, g->size);
  bool along = t->plan->layout == LAYOUT_ALONG;
  g->teams = ir_let(g->host, "teams", shifted_up(one, ir_sub(all, bits)));
  g->of_teams = t->plan->arrays;
  t->size_bits = ir_let(b, "size_bits", remainder_by(bits, 16));
  t->size = ir_let(b, "members", shifted_up(one, t->size_bits));
  IrExpr *lower_bits =
      along ? t->size_bits : ir_let(b, "row_bits", remainder_by(ir_sub(all, t->size_bits), 16));
  t->bits = along ? (TeamBits){ir_int(b->unit, 0), lower_bits} : (TeamBits){lower_bits, all};
  IrExpr *upper = shifted_down(item, lower_bits),
         *lower = ir_and(item, ir_plus(shifted_up(one, lower_bits), -1));
  t->member = ir_let(b, "member", along ? lower : upper);
  return ir_let(b, "team", along ? upper : lower);
}

static void launch(const TeamPlan *plan, IrBuilder *b, IrExpr *bits, bool local) {
  const Nest *nest = plan->nest;
  Rows rows = {.team = {.plan = plan}};
  Team *t = &rows.team;
  Grid *g = &t->grid;
  grid_open(g, plan->mapper, b, nest->loops[0], plan->size, true);
  g->kernel.kind = plan->pairwise ? "pairs" : "teams";
  IrExpr *team = form_teams(t, bits), *count = ir_let(b, "rows", nest_trips(nest));
  // Groups that reuse their scratch memory for many rows find it in the cache.
  IrExpr *few = ir_int(b->unit, target_setting(plan->mapper->target, SETTING_BUSY_GROUPS));
  if (local) g->in_local = plan->arrays;
  IrExpr *task = grid_begin_task(g, ceiling_div(count, g->teams), plan->arrays.count && !local ? few : NULL);
  place_arrays(&rows, team, local);
  IrExpr *row = ir_let(&g->b, "row", ir_add(ir_mul(task, g->teams), team));
  IrExpr *active = ir_let(&g->b, "active", ir_less(row, count));
  index_locate(b, &g->b, nest, ir_min(row, ir_plus(count, -1)), &g->renaming);
  int tail = team_tail(plan);
  append_block(&rows, block_part(nest->body, 0, tail), active);
  order_after_others(&rows, block_part(nest->body, tail, nest->body.count));
  append_guarded(&rows, block_part(nest->body, tail, nest->body.count), leads(t, active));
  if (g->repeats && plan->arrays.count) synchronise(&rows);
  grid_end_task(g);
  grid_close(g);
}

static IrExpr *arrays_fit_locally(const TeamPlan *plan, IrExpr *bits) {
  int64_t bytes = 0;
  IrExpr *fit = ir_bool(bits->unit, plan->arrays.count > 0);
  EACH (array, plan->arrays) {
    bytes += (int64_t)LOCAL_ELEMENTS * plan->size * doall_type_size((*array)->type);
    fit = ir_and(fit,
                 ir_at_most(padded_elements(*array), shifted_up(ir_int(bits->unit, LOCAL_ELEMENTS), bits)));
  }
  return bytes <= plan->mapper->target->local_bytes / 2 ? fit : ir_bool(bits->unit, false);
}

void team_launch(const TeamPlan *plan, IrBuilder *b, IrExpr *bits) {
  IrExpr *fit = arrays_fit_locally(plan, bits);
  ir_begin_if(b, fit);
  launch(plan, b, bits, true);
  ir_begin_else(b);
  launch(plan, b, bits, false);
  end_choice(b);
}
