// Runs a parallel loop over rows, or over small systems, with one in each lane. Their elements lie far apart,
// so a block of them is first turned over into scratch memory, where the lanes are neighbours.
//
//   for i { var t[n]; for j { t[j] = ...; x[i, j] *= t[j] } }
//
// becomes
//
//   for block { rows[:, lane] = x[block + lane, :]
//               for j { t[j, :] = ...; rows[j, :] *= t[j, :] }
//               x[block + lane, :] = rows[:, lane] }
#include "kernels/cpu/batch.h"
#include "kernels/schedule/record.h"

enum {
  LARGEST_ON_STACK = 32 << 10,
  MOST_SCRATCH = 64 << 20, // for each core, when a recurrence leaves no other way to use vectors
  LONGEST_ROW = 48,        // when there is another way
  PREFETCHED_SLAB = 2048,  // in bytes: one up to this size is prefetched a block ahead
  PREFETCH_DISTANCE = 256, // in bytes, along any other
};

typedef struct {
  const Batch *batch;
  IrExpr *fits;   // whether the sizes suit; otherwise the scratch arrays are empty
  IrVars scratch; // for each slab, and then for each private array
  IrExpr *block, *lane;
} Run;

// Every array that needs a copy for each lane, as the slabs and then the private arrays.
static int copied_count(const Batch *batch) { return batch->slabs.count + batch->privates.count; }

static Slab copied(const Batch *batch, int k) {
  if (k < batch->slabs.count) return batch->slabs.items[k];
  return (Slab){.first = batch->privates.items[k - batch->slabs.count]->ref};
}

static IrExpr *real(IrExpr *number) { return ir_cast(DOALL_F64, number); }

// This must depend only on sizes, since the host allocates a kernel's scratch memory.
static IrExpr *sizes_fit(const Core *core, const Batch *batch) {
  Unit *unit = loop_unit(batch->loop);
  IrExpr *bytes = ir_float(unit, DOALL_F64, 0), *short_rows = ir_bool(unit, true);
  for (int k = 0; k < copied_count(batch); k++) {
    Slab slab = copied(batch, k);
    const IrVar *array = slab.first->var;
    IrExpr *each = ir_float(unit, DOALL_F64, doall_type_size(array->type) * batch->lanes);
    for (int d = slab.kept; d < array->rank; d++) each = ir_binary(OP_MUL, each, real(array->extent[d]));
    bytes = ir_binary(OP_ADD, bytes, each);
    short_rows = ir_and(short_rows, is_below(array->extent[array->rank - 1], LONGEST_ROW + 1));
  }
  if (batch->recurrent) return ir_less(bytes, ir_float(unit, DOALL_F64, MOST_SCRATCH));
  return ir_and(short_rows, ir_less(bytes, ir_float(unit, DOALL_F64, (double)core->level2_bytes)));
}

// An iteration that uses only a corner of its slabs is better off without copies of them.
static IrExpr *uses_slabs(const Batch *batch) {
  IrExpr *elements = ir_int(loop_unit(batch->loop), 0);
  EACH (slab, batch->slabs) elements = ir_add(elements, slab_elements(slab));
  IrExpr *copying = ir_binary(OP_MUL, real(elements), real(loop_trips(batch->loop)));
  return ir_at_most(copying, work_of_loop(batch->loop));
}

static IrVar *new_scratch(const Run *run, Slab slab) {
  const IrVar *array = slab.first->var;
  Unit *unit = slab.first->unit;
  IrExpr *extents[IR_MAX_RANK];
  int rank = 0;
  int64_t elements, extent;
  bool small = ir_as_int(slab_elements(&slab), &elements) &&
               elements <= LARGEST_ON_STACK / doall_type_size(array->type) / run->batch->lanes;
  for (int d = slab.kept; d < array->rank; d++) {
    bool fixed = small || (d > slab.kept && ir_as_int(array->extent[d], &extent));
    extents[rank++] = fixed ? array->extent[d] : ir_select(run->fits, array->extent[d], ir_int(unit, 1));
  }
  extents[rank++] = ir_int(unit, run->batch->lanes);
  IrVar *scratch = ir_new_array(unit, array->name, array->type, rank, extents);
  if (small) scratch->space = SPACE_PRIVATE;
  return scratch;
}

static IrExpr *use_scratch(IrExpr *expr, void *context) {
  const Run *run = context;
  for (int k = 0; k < run->scratch.count; k++) {
    Slab slab = copied(run->batch, k);
    if (!slab_holds(&slab, expr)) continue;
    IrExpr *subscripts[IR_MAX_RANK];
    for (int d = slab.kept; d < expr->count; d++) subscripts[d - slab.kept] = expr->operands[d];
    subscripts[expr->count - slab.kept] = run->lane;
    return ir_load_at(run->scratch.items[k], subscripts, expr->span);
  }
  return expr;
}

// The loop over the lanes of one block.
static IrStmt *lane_loop(Run *run) {
  IrStmt *source = run->batch->loop;
  Unit *unit = loop_unit(source);
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, source);
  IrStmt *loop = loop_begin_like(&b, source, ir_int(unit, 0), ir_int(unit, run->batch->lanes));
  run->lane = loop->loop.var->ref;
  // The copy has private arrays of its own.
  Batch batch = *run->batch;
  IrRenaming renaming = {0};
  IrBlock body = ir_clone(unit, source->loop.body, &renaming);
  batch.privates = (IrVars){0};
  EACH (array, run->batch->privates) ir_add_var(&batch.privates, ir_map_get(&renaming.memory, *array));
  Run inside = *run;
  inside.batch = &batch;
  ir_rewrite_block(body, use_scratch, &inside);
  batch_carry_values(unit, &body);
  prune(unit, &body);
  loop->loop.body = ir_clone_with(body, source->loop.var, ir_add(run->block, run->lane));
  return loop;
}

// Subscripts are flattened when code is written, so one that runs on reaches the whole slab.
static Staging staging_of(const Run *run, int k) {
  const Slab *slab = &run->batch->slabs.items[k];
  IrVar *scratch = run->scratch.items[k];
  Unit *unit = slab->first->unit;
  Staging s = stage_create(unit);
  IrExpr *first = ir_substitute(slab->first, run->batch->loop->loop.var, ir_add(run->block, s.lane->ref));
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < first->count; d++)
    subscripts[d] = d < first->count - 1 ? first->operands[d] : s.step->ref;
  s.home = ir_with_operands(first, subscripts);
  for (int d = 0; d < scratch->rank - 2; d++) subscripts[d] = ir_int(unit, 0);
  subscripts[scratch->rank - 2] = s.step->ref;
  subscripts[scratch->rank - 1] = s.lane->ref;
  s.staged = ir_load(scratch, subscripts);
  int size = doall_type_size(scratch->type);
  IrExpr *elements = slab_elements(slab);
  s.ahead = ir_select(is_above(elements, PREFETCHED_SLAB / size), ir_int(unit, PREFETCH_DISTANCE / size),
                      ir_times(elements, run->batch->lanes));
  return s;
}

static void copy_slab(const Core *core, IrBuilder *b, const Run *run, int k, StageDirection direction) {
  Staging s = staging_of(run, k);
  IrExpr *zero = ir_int(b->unit, 0), *lanes = ir_int(b->unit, run->batch->lanes);
  IrExpr *elements = ir_let(b, "elements", slab_elements(&run->batch->slabs.items[k]));
  int side = stage_side(core, s.home->type);
  int64_t count;
  bool constant = ir_as_int(elements, &count);
  while (side > run->batch->lanes || (constant && side > count && side > 2)) side /= 2;
  ir_begin_if(b, is_below(elements, side));
  stage_elements(b, &s, direction, loop_begin_stepped(b, "lane", zero, lanes, 1)->loop.var->ref, zero,
                 elements);
  ir_end(b);
  ir_begin_else(b);
  stage_squares(b, &s, direction, loop_begin_stepped(b, "lane", zero, lanes, side)->loop.var->ref, zero,
                elements, side);
  ir_end(b);
  ir_end(b);
}

// A condition in the body may keep some iterations from a slab that does not exist. Subscripts move evenly,
// so the two ends of a block speak for all of it.
static IrExpr *block_is_whole(const Run *run) {
  const Batch *batch = run->batch;
  IrExpr *last = ir_plus(run->block, batch->lanes - 1), *whole = ir_less(last, batch->loop->loop.high);
  EACH (slab, batch->slabs) {
    IrExpr *inside = place_in_bounds(slab->first, slab->kept);
    whole = ir_and(whole, ir_and(ir_substitute(inside, batch->loop->loop.var, run->block),
                                 ir_substitute(inside, batch->loop->loop.var, last)));
  }
  return whole;
}

static void run_block(const Vectoriser *v, IrBuilder *b, const Run *run, IrStmt *lanes) {
  const Batch *batch = run->batch;
  for (int k = 0; k < batch->slabs.count; k++)
    if (!batch->slabs.items[k].filled) copy_slab(v->core, b, run, k, STAGE_IN);
  Vectoriser cached = *v;
  cached.streams = NULL;
  widen_iterations(&cached, b, lanes, batch->lanes, lanes->loop.low, lanes->loop.high);
  for (int k = 0; k < batch->slabs.count; k++)
    if (batch->slabs.items[k].written) copy_slab(v->core, b, run, k, STAGE_OUT);
}

bool batch_run(const Vectoriser *v, IrBuilder *b, const Batch *batch) {
  IrStmt *loop = batch->loop;
  IrBlock aside = {0};
  IrBuilder blocks = ir_builder(b->unit, &aside, loop);
  Run run = {.batch = batch, .fits = sizes_fit(v->core, batch)};
  for (int k = 0; k < copied_count(batch); k++) ir_add_var(&run.scratch, new_scratch(&run, copied(batch, k)));
  run.block =
      loop_begin_stepped(&blocks, "block", loop->loop.low, loop->loop.high, batch->lanes)->loop.var->ref;
  IrStmt *lanes = lane_loop(&run);
  if (ir_is_bool(run.fits, false) || !lanes_pay(v->core, lanes)) return false;

  record_remark(loop, "its iterations go in the lanes of vectors, through transposed copies of their rows");
  EACH (scratch, run.scratch) ir_allocate(b, *scratch);
  IrExpr *suits = ir_let(b, "suits", ir_and(run.fits, uses_slabs(batch)));
  ir_begin_if(&blocks, ir_and(suits, block_is_whole(&run)));
  run_block(v, &blocks, &run, lanes);
  ir_begin_else(&blocks);
  IrStmt *rest = loop_clone(loop);
  rest->loop.low = run.block;
  rest->loop.high = ir_min(ir_plus(run.block, batch->lanes), loop->loop.high);
  rest->loop.mode = LOOP_IN_ORDER;
  vectorise(v, &blocks, rest);
  ir_append_all(b, aside);
  return true;
}
