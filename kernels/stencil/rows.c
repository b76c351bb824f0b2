// Vector code for the inside of a tile. Its rows are short and in the cache, so their ends matter, and so do
// stores that cross cache lines. A row that can safely be computed twice runs only whole vectors, of which
// the first and the last overlap their aligned neighbours. Any other row runs its two ends apart.
//
//   for j in low..high { b[j] = f(a[j]) }
//
// becomes
//
//   for aligned step 8 { j = clamp(aligned, low, high - 8); b[j:j+8] = f(a[j:j+8]) }
#include "kernels/cpu/cpu.h"
#include "kernels/stencil/stencil.h"

typedef struct {
  Vectoriser vectoriser;
  IrBuilder *b;
  IrStmt *loop;
  int lanes;
  IrExpr *low, *high;
  IrExpr *aligned; // the last iteration, at or before `low`, whose store is aligned
} Row;

// How many elements the first store of a row lies past the start of a vector.
static IrExpr *misalignment(const Row *row) {
  Lanes lanes = lanes_of(row->vectoriser.core, row->loop);
  Touches touches = touches_of(row->loop->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (!touch->written || place->var->space != SPACE_ARRAY ||
        lanes_access(&lanes, place) != ACCESS_CONTIGUOUS)
      continue;
    IrExpr *offset = first_offset(row->loop, place, row->low);
    if (offset) return ir_and(offset, ir_int(place->unit, row->lanes - 1));
  }
  return ir_int(row->b->unit, 0);
}

static void run_vector(const Row *row, IrExpr *first) {
  Unit *unit = row->b->unit;
  IrBlock block = {0};
  IrBuilder b = ir_builder(unit, &block, row->loop);
  IrStmt *lanes = ir_begin_for(&b, "lane", ir_int(unit, 0), ir_int(unit, row->lanes), LOOP_PARALLEL);
  IrExpr *lane = lanes->loop.var->ref;
  ir_append_all(&b, ir_clone_with(row->loop->loop.body, row->loop->loop.var, ir_add(first, lane)));
  IrBlock wide = {0};
  b = ir_builder(unit, &wide, row->loop);
  widen_iterations(&row->vectoriser, &b, lanes, row->lanes, lanes->loop.low, lanes->loop.high);
  IrStmt *once = wide.items[wide.count - 1];
  ir_append_all(row->b, block_part(wide, 0, wide.count - 1));
  ir_append_all(row->b, ir_clone_with(once->loop.body, once->loop.var, ir_int(unit, 0)));
}

// Fewer iterations than fill a vector.
static void run_few(const Row *row, IrExpr *start, IrExpr *stop) {
  if (lanes_mask_well(row->vectoriser.core, row->loop))
    widen_few(&row->vectoriser, row->b, row->loop, row->lanes, start, stop);
  else
    loop_append_part(row->b, row->loop, start, stop)->loop.mode = LOOP_IN_ORDER;
}

static void run_overlapping(const Row *row) {
  IrBuilder *b = row->b;
  IrExpr *last = ir_let(b, "last_vector", ir_plus(row->high, -row->lanes));
  ir_begin_if(b, ir_at_most(row->low, last));
  IrExpr *at = loop_begin_stepped(b, "aligned", row->aligned, row->high, row->lanes)->loop.var->ref;
  run_vector(row, ir_let(b, row->loop->loop.var->name, ir_min(ir_max(at, row->low), last)));
  ir_end(b);
  ir_begin_else(b);
  run_few(row, row->low, row->high);
  ir_end(b);
}

static void run_exactly(const Row *row) {
  IrBuilder *b = row->b;
  IrExpr *vectors = ir_int(b->unit, -row->lanes);
  IrExpr *head = ir_and(ir_sub(row->aligned, row->low), ir_int(b->unit, row->lanes - 1));
  IrExpr *start = ir_let(b, "vector_start", ir_min(ir_add(row->low, head), row->high));
  IrExpr *stop = ir_let(b, "vector_end", ir_add(start, ir_and(ir_sub(row->high, start), vectors)));
  widen_iterations(&row->vectoriser, b, row->loop, row->lanes, start, stop);
  IrExpr *end = ir_begin_for(b, "end", ir_int(b->unit, 0), ir_int(b->unit, 2), LOOP_IN_ORDER)->loop.var->ref;
  IrExpr *first = ir_let(b, "end_start", ir_select(is_below(end, 1), row->low, stop));
  run_few(row, first, ir_let(b, "end_stop", ir_select(is_below(end, 1), start, row->high)));
  ir_end(b);
}

static bool is_repeatable(IrStmt *loop) {
  IrEffects effects = ir_effects(loop->loop.body);
  EACH (var, effects.written)
    if (ir_has_var(effects.read, *var)) return false;
  return true;
}

static bool is_row(const Core *core, IrStmt *loop) {
  return stencil_is_long(loop) && !ir_any_stmt(loop->loop.body, stencil_is_lengthy, NULL) &&
         !sharing_of(loop).accumulators.count && lanes_pay(core, loop);
}

static void run_row(const Core *core, IrBuilder *b, IrStmt *loop) {
  Row row = {.vectoriser = {.core = core}, .b = b, .loop = loop, .lanes = lanes_of(core, loop).count};
  row.low = ir_let(b, "row_start", loop->loop.low);
  row.high = ir_let(b, "row_end", loop->loop.high);
  ir_begin_if(b, ir_less(row.low, row.high));
  row.aligned = ir_let(b, "aligned_start", ir_sub(row.low, misalignment(&row)));
  (is_repeatable(loop) ? run_overlapping : run_exactly)(&row);
  ir_end(b);
}

static void run_block(const void *core, IrBuilder *b, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    b->span = stmt->span;
    b->origin = stmt->origin;
    if (is_row(core, stmt)) {
      run_row(core, b, stmt);
      continue;
    }
    if (stmt->kind == STMT_FOR) stmt->loop.mode = LOOP_IN_ORDER;
    ir_append_rebuilt(b, stmt, run_block, core);
  }
}

// Points are independent of each other, so one register at a time keeps the core busy.
static void run_chunk(const Core *core, IrBuilder *b, IrStmt *chunks, IrExpr *chunk) {
  Core narrow = *core;
  narrow.registers_together = 1;
  run_block(&narrow, b, ir_clone_with(chunks->loop.body, chunks->loop.var, chunk));
}

void stencil_launch(const Mapper *m, IrBuilder *b, IrStmt *chunks) {
  bool launches = !m->never_launch, stays = !launches || !m->target->always_launch;
  if (launches && stays) ir_begin_if(b, is_above(chunks->loop.high, 1));
  if (launches) {
    Kernel kernel = {.loop = chunks};
    IrBuilder inside;
    IrExpr *chunk = cpu_begin_tasks(b, &kernel, &inside, chunks->loop.high);
    run_chunk(&m->target->device, &inside, chunks, chunk);
    kernel_finish(m, b, &kernel);
  }
  if (launches && stays) ir_begin_else(b);
  if (stays) run_chunk(&m->target->host, b, chunks, ir_int(b->unit, 0));
  if (launches && stays) ir_end(b);
}
