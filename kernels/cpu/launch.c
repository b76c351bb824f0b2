// Shares a parallel nest out as boxes of its iteration space. The outermost loop is cut first, and the next
// only if that gives too few tasks, so each task is a run of consecutive iterations.
//
//   for i, j { body }   becomes   for task (dealt) { for i in box, j in box { body } }
#include "kernels/cpu/cpu.h"

enum { BOX_DEPTH = 4, SHORT_LOOP = 32, UNEVEN_FACTOR = 4, NARROWEST_STRIP = 16 };

IrExpr *cpu_begin_tasks(IrBuilder *b, Kernel *kernel, IrBuilder *inside, IrExpr *tasks) {
  kernel->workers = kernel->groups = ir_let(b, "groups", ir_min(tasks, workers(b->unit)));
  kernel->group_size = 1;
  kernel->worker = group_id(b->unit);
  *inside = ir_builder(b->unit, &kernel->body, kernel->loop);
  return ir_begin_for(inside, "task", ir_int(b->unit, 0), tasks, LOOP_DEALT)->loop.var->ref;
}

IrExpr *cpu_enough_trips(const Mapper *m, const Nest *nest) {
  return ir_times(workers(m->unit), vectorise_granule(&m->target->device, nest->loops[nest->depth - 1]));
}

static bool has_own_length(IrStmt *stmt, void *region) {
  return stmt->kind == STMT_REPEAT ||
         (stmt->kind == STMT_FOR &&
          !region_invariant(region, linear_tidy(ir_sub(stmt->loop.high, stmt->loop.low))));
}

bool cpu_is_uneven(IrStmt *loop) {
  Region region = region_of(loop);
  return ir_any_stmt(loop->loop.body, has_own_length, &region);
}

// Short, even work gets one task for each worker, which tends to find last time's data still in its cache.
// Other work gets many, so that no worker is left waiting.
static IrExpr *tasks_wanted(const Mapper *m, IrBuilder *b, IrStmt *loop, IrBlock body) {
  const double short_work = 1e8;
  if (cpu_is_uneven(loop)) return ir_times(map_pieces(m), UNEVEN_FACTOR);
  if (ir_contains(body, IR_KIND(STMT_IF) | IR_KIND(STMT_SCOPE))) return map_pieces(m);
  IrExpr *is_short = ir_less(work_of_loop(loop), ir_float(m->unit, DOALL_F64, short_work));
  return ir_let(b, "wanted", ir_select(is_short, workers(m->unit), map_pieces(m)));
}

// Stores should bypass the cache when the nest writes more than would stay in it.
static IrExpr *streams(const Mapper *m, IrBuilder *b) {
  IrExpr *bytes = m->stored;
  if (!bytes) return NULL;
  IrExpr *room = ir_float(m->unit, DOALL_F64, (double)m->target->device.last_level_bytes / 2);
  return ir_let(b, "streams", ir_less(room, bytes));
}

static IrVars unread_arrays(IrBlock body) {
  IrVars arrays = {0};
  IrEffects effects = ir_effects(body);
  EACH (array, effects.written)
    if ((*array)->space == SPACE_ARRAY && !ir_has_var(effects.read, *array)) ir_add_var(&arrays, *array);
  return arrays;
}

// The loops to cut. Short inner ones stay whole, so that the vectoriser can still see their lengths.
static Nest cut_loops(IrStmt *loop) {
  Nest nest = nest_apart(loop, sharing_of(loop).ordered ? 1 : BOX_DEPTH);
  int64_t trips;
  while (nest.depth > 1 && loop_constant_trips(nest.loops[nest.depth - 1], &trips) && trips <= SHORT_LOOP)
    nest = nest_of(loop, nest.depth - 1);
  return nest;
}

void cpu_launch(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Unit *unit = m->unit;
  const Core *core = &m->target->device;
  Nest nest = m->whole ? nest_of(loop, 1) : cut_loops(loop);

  IrExpr *wanted = tasks_wanted(m, b, loop, nest.body);
  IrExpr *sides[BOX_DEPTH] = {0}, *counts[BOX_DEPTH] = {0}, *tasks = ir_int(unit, 1);
  Sharing sharing = sharing_of(loop);
  for (int d = 0; d < nest.depth; d++) {
    IrExpr *trips = loop_trips(nest.loops[d]);
    int granule = m->in_pieces && !d ? 1 : vectorise_granule(core, nest.loops[d]);
    IrExpr *side = ceiling_div(trips, ceiling_div(wanted, at_least(tasks, 1)));
    // Narrow strips are better than idle workers.
    IrExpr *rounded = round_up(side, granule);
    if (granule == STRIP_GRANULE)
      rounded = ir_min(rounded, round_up(ceiling_div(trips, workers(unit)), NARROWEST_STRIP));
    sides[d] = ir_let(b, "side", at_least(rounded, 1));
    counts[d] = ir_let(b, "count", ceiling_div(trips, sides[d]));
    tasks = ir_let(b, "tasks", ir_mul(tasks, counts[d]));
  }
  Partials partials = partials_allocate(b, sharing, 1, &tasks);
  Vectoriser v = {core, !is_product(loop), streams(m, b), &nest, unread_arrays(nest.body)};

  Kernel kernel = {.loop = loop};
  IrBuilder inside;
  IrExpr *task = cpu_begin_tasks(b, &kernel, &inside, tasks), *rest = task;
  IrRenaming renaming = {0};
  partials_start(&inside, &partials, &renaming);
  IrStmt *box = ir_clone(unit, ir_only(&loop), &renaming).items[0];
  Nest boxed = nest_of(box, nest.depth);
  for (int d = nest.depth - 1; d >= 0; d--) {
    IrStmt *part = boxed.loops[d];
    IrExpr *offset = ir_mul(d ? remainder_of(rest, counts[d]) : rest, sides[d]);
    part->loop.low = ir_let(&inside, "low", ir_add(part->loop.low, offset));
    part->loop.high = ir_let(&inside, "high", ir_min(ir_add(part->loop.low, sides[d]), part->loop.high));
    if (d) rest = quotient(rest, counts[d]);
  }
  if (m->in_pieces) box->loop.mode = LOOP_IN_ORDER;
  vectorise(&v, &inside, box);
  partials_save(&inside, &partials, &renaming, &task);
  kernel_finish(m, b, &kernel);
  partials_gather(b, &partials, tasks);
}
