// Decides whether a loop is a stencil, after bringing a copy of it to a simple form.
#include "kernels/stencil/stencil.h"

enum { MOST_UNROLLED = 400, MOST_STAGES = 4, LARGEST_PRIVATE_BYTES = 2048 };

static bool is_short(const IrStmt *loop, int64_t *trips) {
  return loop->kind == STMT_FOR && loop_constant_trips(loop, trips) && *trips <= STENCIL_SHORT;
}

bool stencil_is_long(const IrStmt *stmt) { return is_parallel(stmt) && !is_short(stmt, &(int64_t){0}); }

bool stencil_touches_grid(const Stencil *stencil, IrStmt *stmt) {
  IrEffects effects = ir_effects(ir_only(&stmt));
  EACH (array, stencil->changing)
    if (ir_touches(&effects, *array)) return true;
  EACH (cell, effects.read)
    if (tallies_hold(&stencil->tallies, *cell)) return true;
  return false;
}

bool stencil_is_lengthy(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_FOR && !is_short(stmt, &(int64_t){0});
}

static bool count_stmt(IrStmt *stmt, void *count) {
  *(int64_t *)count += stmt != NULL;
  return false;
}

static int64_t size_of(IrBlock block) {
  int64_t count = 0;
  ir_any_stmt(block, count_stmt, &count);
  return count;
}

// A few stages or colours within a step, each of which sweeps the grid.
static bool is_staged(const IrStmt *loop) {
  int64_t stages;
  return is_short(loop, &stages) && loop->loop.mode == LOOP_IN_ORDER && stages <= MOST_STAGES;
}

// Written out, a loop over neighbours or over velocities has constant offsets and weights.
static void unroll_short_loops(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    for (int c = 0; ir_child(stmt, c); c++) unroll_short_loops(unit, ir_child(stmt, c));
    int64_t trips;
    if (!is_short(stmt, &trips) ||
        (!is_staged(stmt) && ir_any_stmt(stmt->loop.body, stencil_is_lengthy, NULL)) ||
        trips * size_of(stmt->loop.body) > MOST_UNROLLED) {
      ir_append(&b, stmt);
      continue;
    }
    unroll_wholly(&b, stmt, trips);
  }
  *block = result;
}

static bool is_question(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_OP && ir_op_is_question(expr->op);
}

static void find_question(IrExpr **slot, bool written, void *found) {
  (void)written;
  *(bool *)found |= ir_any_expr(*slot, is_question, NULL);
}

// Only what is cheap for each point gains from the cache, and a kernel must be able to run it.
static bool is_unsuitable(IrStmt *stmt, void *context) {
  (void)context;
  const unsigned suitable = IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) |
                            IR_KIND(STMT_UPDATE) | IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF) |
                            IR_KIND(STMT_FOR) | IR_KIND(STMT_SCOPE) | IR_KIND(STMT_LEAVE);
  bool asks = false;
  ir_visit_slots(stmt, find_question, &asks);
  if (asks || !(IR_KIND(stmt->kind) & suitable)) return true;
  if (stmt->kind == STMT_SCOPE) return stmt->scope.results.count;
  return stmt->kind == STMT_FOR && (stmt->loop.mode == LOOP_SCAN || is_product(stmt));
}

// Returns true for an array that cannot go on the stack.
static bool stack_array(IrStmt *stmt, void *context) {
  (void)context;
  if (stmt->kind != STMT_ALLOCATE || !stmt->let.var->rank) return false;
  IrVar *array = stmt->let.var;
  int64_t elements;
  array->space = SPACE_PRIVATE;
  return !ir_as_int(array_elements(array), &elements) || elements < 1 ||
         elements > LARGEST_PRIVATE_BYTES / doall_type_size(array->type);
}

static bool is_grid_allocation(const Region *region, const IrStmt *stmt) {
  if (stmt->kind != STMT_ALLOCATE || !stmt->let.var->rank) return false;
  return region_invariant(region, array_elements(stmt->let.var));
}

static bool take_temporaries(Stencil *stencil) {
  IrStmt *loop = stencil->loop;
  Region region = region_of(loop);
  IrBlock kept = {0};
  EACH (stmt, loop->loop.body) {
    bool taken = is_grid_allocation(&region, *stmt);
    PUSH(&loop_unit(loop)->arena, *(taken ? &stencil->temporaries : &kept), *stmt);
    if (!taken && ir_any_stmt(ir_only(stmt), stack_array, NULL)) return false;
  }
  loop->loop.body = kept;
  return true;
}

static bool sort_written(Stencil *stencil) {
  IrVars written = region_of(stencil->loop).written;
  EACH (var, written) {
    if ((*var)->strided || (*var)->space == SPACE_PRIVATE) return false;
    ir_add_var((*var)->rank ? &stencil->changing : &stencil->clocks, *var);
  }
  return true;
}

// A value that is read from the grid goes in a scope with its uses, so that they stay together.
static void group_readings(const Stencil *stencil, IrBlock *block) {
  IrBlock result = {0};
  for (int first = 0, end = 1; first < block->count; first = end++) {
    for (int i = first; i < end; i++) {
      IrStmt *let = block->items[i];
      if (let->kind != STMT_LET || (i == first && !stencil_touches_grid(stencil, let))) continue;
      for (int later = end; later < block->count; later++)
        if (ir_has_var(ir_effects(block_part(*block, later, later + 1)).values, let->let.var))
          end = later + 1;
    }
    IrBuilder b = ir_builder(loop_unit(stencil->loop), &result, block->items[first]);
    if (end > first + 1) ir_begin_scope(&b);
    ir_append_all(&b, block_part(*block, first, end));
  }
  *block = result;
}

static bool is_suitable_step(IrBlock step) {
  EACH (stmt, step)
    if ((*stmt)->kind != STMT_SWAP && ir_any_stmt(ir_only(stmt), is_unsuitable, NULL)) return false;
  return !ir_escapes(step);
}

static bool find_period(Stencil *stencil) {
  for (stencil->period = 1; stencil->period <= STENCIL_PERIOD; stencil->period++) {
    bool home = true;
    EACH (array, stencil->changing) {
      IrVar *name = *array;
      for (int step = 0; step < stencil->period; step++) name = stencil_earlier_name(stencil, name, NULL);
      home &= name == *array;
    }
    if (home) return true;
  }
  return false;
}

// The deepest chain of long loops in a block; of several, that with the most accesses.
static IrBlock largest_sweep(Unit *unit, IrBlock block) {
  IrBlock best = {0};
  int best_accesses = 0;
  EACH (stmt, block) {
    if (!is_parallel(*stmt) && (*stmt)->kind != STMT_IF && !is_staged(*stmt)) continue;
    for (int c = 0; ir_child(*stmt, c); c++) {
      IrBlock chain = {0}, inner = largest_sweep(unit, *ir_child(*stmt, c));
      if (stencil_is_long(*stmt)) PUSH(&unit->arena, chain, *stmt);
      EACH (loop, inner) PUSH(&unit->arena, chain, *loop);
      int accesses = chain.count ? touches_of(chain.items[chain.count - 1]->loop.body, NULL).count : 0;
      if (chain.count < best.count || (chain.count == best.count && accesses <= best_accesses)) continue;
      best = chain;
      best_accesses = accesses;
    }
  }
  return best;
}

static bool find_grid(Stencil *stencil) {
  Region region = region_of(stencil->loop);
  stencil->grid = largest_sweep(loop_unit(stencil->loop), stencil->loop->loop.body);
  EACH (loop, stencil->grid) {
    IrExpr *length = region_bound(&region, loop_trips(*loop), true);
    if (!length) return false;
    PUSH(&length->unit->arena, stencil->lengths, at_least(length, 0));
  }
  return stencil->grid.count && region_invariant(&region, loop_trips(stencil->grid.items[0]));
}

// Chunks of the innermost dimension alone would be strips that are too narrow, unless there is no other.
static bool find_axes(Stencil *stencil) {
  Reach *reach = reach_create(loop_unit(stencil->loop), stencil->loop);
  bool leans = false;
  for (int d = 0; d < stencil->grid.count && stencil->axis_count < STENCIL_AXES; d++) {
    if (d > 0 && d == stencil->grid.count - 1 && !stencil->axis_count) break;
    Axis *axis = &stencil->axes[stencil->axis_count];
    if (!axis_find(stencil, reach, stencil->grid.items[d], axis)) continue;
    axis_lean(stencil, axis);
    leans |= axis->slope[LEAN_BACK] || axis->slope[LEAN_FORWARD];
    stencil->axis_count++;
  }
  reach_release(reach);
  return leans;
}

static bool order_sweep(IrStmt *stmt) {
  Nest nest = nest_of(stmt, NEST_DEPTH);
  Touches touches = touches_of(nest.body, NULL);
  int keys[NEST_DEPTH] = {0};
  for (int d = 0; d < nest.depth; d++) {
    if (nest.loops[d]->loop.colliding) return false;
    EACH (touch, touches)
      for (int e = 0; touch->written && e < touch->place->count; e++)
        if (ir_mentions(touch->place->operands[e], nest.loops[d]->loop.var)) keys[d] = e;
  }
  if (!sharing_of(stmt).accumulators.count) nest_sort(&nest, keys);
  return true;
}

bool stencil_find(IrStmt *loop, Stencil *stencil) {
  if (loop->kind != STMT_FOR || loop->loop.mode != LOOP_IN_ORDER) return false;
  Unit *unit = loop_unit(loop);
  int64_t steps;
  if ((loop_constant_trips(loop, &steps) && steps < 2) || !largest_sweep(unit, loop->loop.body).count ||
      !is_suitable_step(loop->loop.body))
    return false;
  *stencil = (Stencil){.loop = loop_clone(loop)};
  IrBlock *step = &stencil->loop->loop.body;
  unroll_short_loops(unit, step);
  simplify(unit, step);
  stencil_flatten(stencil->loop);
  split_small_arrays(unit, &(IrFunction){.body = ir_only(&stencil->loop)});
  simplify(unit, step);
  EACH (stmt, *step)
    if (is_parallel(*stmt) && !order_sweep(*stmt)) return false;
  if (!take_temporaries(stencil) || !tallies_separate(stencil) || !sort_written(stencil)) return false;
  group_readings(stencil, step);
  return is_suitable_step(*step) && find_period(stencil) && find_grid(stencil) && find_axes(stencil);
}
