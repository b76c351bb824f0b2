#include "kernels/gpu/grid.h"

// Groups end at different times, and a few more of them than fit at once keep the end short.
enum { WAVES = 4, SCRATCH_BYTES = 1 << 28, RESERVED_LOCAL_BYTES = 64 };

int grid_size(const Mapper *m, int64_t bytes_per_item) {
  int size = target_setting(m->target, SETTING_GROUP);
  while (size > 1 && (size > m->target->group_limit ||
                      size * bytes_per_item > m->target->local_bytes - RESERVED_LOCAL_BYTES))
    size /= 2;
  return size;
}

int64_t grid_exchange_bytes(Sharing sharing) {
  int64_t bytes = 0;
  EACH (accumulator, sharing.accumulators)
    EACH (cell, accumulator->cells) bytes += 2 * (int64_t)doall_type_size((*cell)->type);
  return bytes;
}

static void start(Grid *g, const Mapper *m, IrBuilder *host, IrStmt *loop, int size, Partials partials) {
  *g = (Grid){.mapper = m, .host = host, .size = size, .partials = partials};
  g->kernel = (Kernel){.loop = loop, .group_size = size};
  g->b = ir_builder(m->unit, &g->kernel.body, loop);
  g->item = ir_let(&g->b, "item", local_id(m->unit));
  partials_start(&g->b, &g->partials, &g->renaming);
}

static void track_failure(Grid *g) {
  g->alive = ir_cell(&g->b, "alive", ir_not(ir_op(g->b.unit, OP_FAILED, DOALL_BOOL, 1, NULL)));
}

void grid_open(Grid *g, const Mapper *m, IrBuilder *host, IrStmt *loop, int size, bool barriers) {
  start(g, m, host, loop, size, (Partials){.sharing = sharing_of(loop)});
  if (barriers || g->partials.sharing.accumulators.count) track_failure(g);
}

IrVar *grid_local(Grid *g, const char *name, doall_type type, int rank, const int64_t *extents) {
  IrBuilder b = ir_builder(g->b.unit, &g->locals, g->kernel.loop);
  IrVar *array = array_on_stack(&b, name, type, rank, extents);
  array->space = SPACE_LOCAL;
  return array;
}

void grid_barrier(Grid *g) { ir_emit(&g->b, STMT_BARRIER); }

IrExpr *begin_at_least_once(IrBuilder *b, const char *name, IrExpr *count) {
  return begin_rolled(b, name, ir_int(b->unit, 0), at_least(count, 1), 1);
}

void guard_begin(Grid *g, IrExpr *condition) {
  IrExpr *always = ir_bool(g->b.unit, true);
  ir_begin_if(&g->b, ir_and(g->alive ? g->alive : always, condition ? condition : always));
}

// A check that fails jumps to the end of the scope, past the statement that would revive the item.
void guard_end(Grid *g) {
  IrBuilder *b = &g->b;
  IrBlock body = *b->block;
  if (g->alive && ir_contains(body, IR_KIND(STMT_CHECK))) {
    *b->block = (IrBlock){0};
    ir_store(b, g->alive, ir_bool(b->unit, false));
    ir_begin_scope(b)->scope.catches = true;
    ir_append_all(b, body);
    ir_store(b, g->alive, ir_bool(b->unit, true));
    ir_end(b);
  }
  end_choice(b);
}

static bool needs_guard(IrExpr *expr, void *context) {
  (void)context;
  if (ir_is_op(expr, OP_QUOTIENT) || ir_is_op(expr, OP_REMAINDER))
    return expr->operands[1]->kind != EXPR_CONSTANT;
  return expr->kind == EXPR_LOAD && expr->count;
}

IrExpr *guard_value(Grid *g, const char *name, IrExpr *value, IrExpr *condition) {
  if (!ir_any_expr(value, needs_guard, NULL)) return value;
  IrExpr *cell = ir_cell(&g->b, name, ir_number(g->b.unit, value->type, 0));
  guard_begin(g, condition);
  ir_store(&g->b, cell, value);
  guard_end(g);
  return cell;
}

static bool note_scratch(IrStmt *stmt, void *arrays) {
  if (stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_ARRAY) ir_add_var(arrays, stmt->let.var);
  return false;
}

static IrVars scratch_arrays(IrBlock block) {
  IrVars arrays = {0};
  ir_any_stmt(block, note_scratch, &arrays);
  return arrays;
}

IrExpr *grid_most_groups(const Grid *g, IrExpr *limit) {
  Unit *unit = g->b.unit;
  IrExpr *bytes = ir_int(unit, 0);
  IrVars arrays = scratch_arrays(g->kernel.loop->loop.body);
  EACH (array, arrays) {
    if (ir_has_var(g->in_local, *array)) continue;
    IrExpr *copies = ir_has_var(g->of_teams, *array) ? g->teams : ir_int(unit, g->size);
    bytes = ir_add(bytes, ir_mul(ir_times(array_elements(*array), doall_type_size((*array)->type)), copies));
  }
  bool has_scratch = !ir_is_int(bytes, 0);
  if (!limit && !has_scratch && !g->partials.sharing.accumulators.count) return NULL;
  if (!limit) limit = ir_int(unit, WAVES * (int64_t)target_setting(g->mapper->target, SETTING_BUSY_GROUPS));
  return has_scratch ? ir_min(limit, at_least(quotient(ir_int(unit, SCRATCH_BYTES), bytes), 1)) : limit;
}

IrExpr *grid_begin_task(Grid *g, IrExpr *tasks, IrExpr *most_groups) {
  IrExpr *limit = grid_most_groups(g, most_groups);
  g->kernel.groups = tasks = ir_let(g->host, "tasks", tasks);
  g->repeats = limit != NULL;
  if (!g->repeats) return ir_let(&g->b, "task", group_id(g->b.unit));
  IrExpr *share = ir_let(g->host, "share", at_least(ceiling_div(tasks, limit), 1));
  g->kernel.groups = ir_let(g->host, "groups", ceiling_div(tasks, share));
  IrExpr *first = ir_let(&g->b, "first_task", ir_mul(group_id(g->b.unit), share));
  // Every group has a task. PoCL 7 loses the items' sums after a loop that it can turn into a branch.
  IrExpr *turn = begin_at_least_once(&g->b, "turn", ir_min(share, ir_sub(tasks, first)));
  return ir_let(&g->b, "task", ir_add(first, turn));
}

void grid_begin_box(Grid *g, int rank, IrExpr *const *counts, const char *const *names, IrExpr **places) {
  Nest box = {.depth = rank};
  IrBuilder models = ir_builder(g->b.unit, &box.body, NULL);
  for (int d = 0; d < rank; d++)
    box.loops[d] = ir_begin_for(&models, names[d], ir_int(models.unit, 0), counts[d], LOOP_PARALLEL);
  IrRenaming renaming = {0};
  index_locate(g->host, &g->b, &box, grid_begin_task(g, nest_trips(&box), NULL), &renaming);
  for (int d = 0; d < rank; d++) places[d] = ir_renamed(&renaming, box.loops[d]->loop.var->ref);
}

void grid_end_task(Grid *g) {
  if (g->repeats) ir_end(&g->b);
}

// The items' copies of a private array are interleaved, so that neighbouring items touch neighbouring memory.
static void provide_scratch(Grid *g) {
  Unit *unit = g->b.unit;
  IrVars arrays = scratch_arrays(g->kernel.body);
  IrExpr *items = ir_times(g->kernel.groups, g->size);
  EACH (array, arrays) {
    IrExpr *elements = ir_mul(array_elements(*array), items);
    IrVar *store = ir_allocate(g->host, ir_new_array(unit, (*array)->name, (*array)->type, 1, &elements));
    index_relocate(g->kernel.body, *array, store, ir_add(ir_times(group_id(unit), g->size), g->item), items);
  }
}

static void launch(Grid *g) {
  provide_scratch(g);
  IrBuilder b = ir_builder(g->b.unit, &g->locals, NULL);
  ir_append_all(&b, g->kernel.body);
  g->kernel.body = g->locals;
  prune(g->b.unit, &g->kernel.body);
  kernel_finish(g->mapper, g->host, &g->kernel);
}

// Combines the accumulators of the whole group, and starts code that only its first item runs.
static void begin_conclusion(Grid *g) {
  exchange_combine(g, g->partials.sharing, exchange_whole_group(g), &g->renaming, NULL);
  guard_begin(g, ir_equals(g->item, ir_int(g->b.unit, 0)));
}

void grid_close(Grid *g) {
  Sharing sharing = g->partials.sharing;
  if (sharing.accumulators.count) {
    g->partials = partials_allocate(g->host, sharing, 1, &g->kernel.groups);
    begin_conclusion(g);
    partials_save(&g->b, &g->partials, &g->renaming, (IrExpr *[]){group_id(g->b.unit)});
    guard_end(g);
  }
  launch(g);
  if (sharing.accumulators.count)
    gpu_gather(g->mapper, g->host, g->kernel.loop, &g->partials, g->kernel.groups);
}

// When the host is going to wait for the total anyway, it fetches the pieces for less than a launch costs.
void gpu_gather(const Mapper *m, IrBuilder *b, IrStmt *loop, const Partials *partials, IrExpr *count) {
  if (!m->resident) {
    partials_gather(b, partials, count);
    return;
  }
  Grid grid, *g = &grid;
  start(g, m, b, loop, grid_size(m, grid_exchange_bytes(partials->sharing)), *partials);
  track_failure(g);
  g->kernel.kind = "total";
  g->kernel.groups = ir_int(m->unit, 1);
  IrExpr *share = ir_let(&g->b, "share", ceiling_div_by(count, g->size));
  IrExpr *first = ir_let(&g->b, "first", ir_mul(g->item, share));
  guard_begin(g, NULL);
  IrStmt *parts = ir_begin_for(&g->b, "part", first, ir_min(ir_add(first, share), count), LOOP_IN_ORDER);
  partials_add(&g->b, partials, &g->renaming, &parts->loop.var->ref, false);
  ir_end(&g->b);
  guard_end(g);
  begin_conclusion(g);
  EACH (accumulator, partials->sharing.accumulators)
    accumulator_add(&g->b, accumulator, accumulator->cells, exchange_cells(accumulator, &g->renaming));
  ir_end(&g->b);
  launch(g);
  b->block->items[b->block->count - 1]->launch.concludes = true;
}
