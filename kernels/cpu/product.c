// Products on a CPU. A task is a block of the result, and shares nothing with the other tasks:
//
//   for each block of the depth:
//     pack the column operands into panels that stay in the level 2 cache
//     for each band of rows:
//       pack the row operands for the band
//       for each panel: accumulate a tile of the result in registers, and add it to the tile's earlier sums
//                       after the last block, finish the tile's elements
#include "kernels/cpu/product.h"

enum { BAND_BYTES = 4 * CACHE_LINE };

static Tiling choose_tiling(const Core *core, const Tuning *tuning, const Product *product) {
  int64_t size = doall_type_size(product->type), column_operands = 0;
  bool across = false;
  EACH (operand, product->operands) {
    column_operands += operand->of_column;
    across |= !operand->of_column && product_runs_across(product, operand);
  }
  Tiling t = {.lanes = lanes_in_register(core, product->type), .rows = core->vector_registers / 4};
  // The sums, one row of a panel, and a broadcast element must all fit in registers.
  t.vectors = product->operands.count == 2 ? tuning_get(tuning, SETTING_CPU_VECTORS) : 2;
  t.width = (int64_t)t.lanes * t.vectors;
  t.depth = size == 4 ? 384 : 256;
  if (core->level2_bytes < 1 << 20) t.depth /= 2;
  t.depth = t.depth * tuning_get(tuning, SETTING_CPU_DEPTH) / 100;
  // The panels share the level 2 cache with the rows and sums that pass through it.
  int64_t room = core->level2_bytes * tuning_get(tuning, SETTING_CPU_PANELS) / 8;
  int64_t panels = room / (t.depth * t.width * size * (column_operands > 1 ? column_operands : 1));
  t.columns = (panels > 2 ? panels : 2) * t.width;
  t.band = across ? BAND_BYTES / size : t.rows;
  t.task_rows = tuning_get(tuning, SETTING_CPU_TASK_ROWS);
  return t;
}

DepthRange task_terms(Task *task, const Patch *patch, bool all) {
  if (!product_is_uneven(task->product) || !product_has_ragged_depth(task->product))
    return (DepthRange){number(task, 0), task->length};
  DepthRange whole = product_terms(task->product, &task->batch, patch, all);
  IrExpr *from = ir_let(task->b, "from", ir_min(at_least(ir_sub(whole.from, task->start), 0), task->length));
  return (DepthRange){
      from, ir_let(task->b, "to", ir_max(from, ir_min(ir_sub(whole.to, task->start), task->length)))};
}

// Whether the tiles of a band will read its packed rows.
static IrExpr *band_has_terms(Task *task, IrExpr *band, IrExpr *rows) {
  if (!product_is_uneven(task->product)) return ir_bool(task->b->unit, true);
  Patch patch = {band, ir_add(band, rows), task->patch.first_column, task->patch.last_column};
  DepthRange terms = task_terms(task, &patch, false);
  return ir_and(product_reaches(task->product, &task->batch, &patch), ir_less(terms.from, terms.to));
}

static void run_block(Task *task) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  Operands operands = task->product->operands;
  IrExpr *columns = ir_let(b, "columns", ir_sub(task->patch.last_column, task->patch.first_column));
  for (int o = 0; o < operands.count; o++)
    if (operands.items[o].of_column) pack_operand(task, o, task->patch.first_column, columns, t->width);
  IrExpr *panels = ir_let(b, "panels", ceiling_div_by(columns, t->width));
  IrExpr *band =
      loop_begin_stepped(b, "band", task->patch.first_row, task->patch.last_row, t->band)->loop.var->ref;
  IrExpr *rows = ir_let(b, "rows", at_most(ir_sub(task->patch.last_row, band), t->band));
  IrExpr *needed = band_has_terms(task, band, rows);
  if (!ir_is_bool(needed, true)) ir_begin_if(b, needed);
  for (int o = 0; o < operands.count; o++)
    if (!operands.items[o].of_column) pack_operand(task, o, band, rows, t->rows);
  if (!ir_is_bool(needed, true)) ir_end(b);
  Tile tile = {.row_panel = begin_loop(task, "row_panel", ceiling_div_by(rows, t->rows), 1)};
  tile.row = ir_let(b, "row", ir_add(band, ir_times(tile.row_panel, t->rows)));
  tile.column_panel = begin_loop(task, "column_panel", panels, 1);
  tile_run(task, &tile, panels);
  ir_end(b);
  ir_end(b);
  ir_end(b);
}

// How the result is cut into tasks, and the depth into blocks of nearly equal length.
typedef struct {
  IrExpr *depth;
  IrExpr *row_blocks, *column_blocks, *tasks;
} Plan;

// Cuts the longer side again while some worker would be idle for much of the time.
static void spread_over_workers(IrBuilder *b, const Product *product, IrExpr *batch, IrExpr *row_blocks,
                                IrExpr *column_blocks) {
  bool uneven = product_is_uneven(product);
  const int64_t shortest_side = uneven ? 128 : 32, tasks_that_balance = 8;
  IrStmt *scope = ir_begin_scope(b);
  ir_begin_repeat(b);
  IrExpr *tasks = ir_let(b, "tasks", ir_mul(batch, ir_mul(row_blocks, column_blocks)));
  IrExpr *rows = ir_let(b, "rows", quotient(loop_trips(product->row), row_blocks));
  IrExpr *columns = ir_let(b, "columns", quotient(loop_trips(product->column), column_blocks));
  IrExpr *even = ir_at_most(ir_times(workers(b->unit), tasks_that_balance), tasks);
  if (!product_is_ragged(product))
    even = ir_or(even, ir_equals(remainder_of(tasks, workers(b->unit)), ir_int(b->unit, 0)));
  else if (!uneven)
    even = ir_at_most(workers(b->unit), tasks);
  ir_begin_if(b, ir_or(even, is_below(ir_max(rows, columns), shortest_side)));
  ir_leave(b, scope);
  ir_end(b);
  ir_begin_if(b, ir_less(rows, columns));
  ir_update(b, OP_ADD, column_blocks, ir_int(b->unit, 1));
  ir_begin_else(b);
  ir_update(b, OP_ADD, row_blocks, ir_int(b->unit, 1));
  ir_end(b);
  ir_end(b);
  ir_end(b);
}

static Plan make_plan(IrBuilder *b, const Product *product, const Tiling *t, bool shared) {
  IrExpr *rows = loop_trips(product->row), *columns = loop_trips(product->column),
         *depth = loop_trips(product->depth);
  IrExpr *batch = product_batches(product);
  IrExpr *row_blocks = ir_cell(b, "row_blocks", ceiling_div_by(rows, t->task_rows));
  IrExpr *column_blocks = ir_cell(b, "column_blocks", ceiling_div_by(columns, t->columns));
  if (shared) spread_over_workers(b, product, batch, row_blocks, column_blocks);
  Plan plan;
  plan.row_blocks = ir_let(b, "row_blocks", row_blocks);
  plan.column_blocks = ir_let(b, "column_blocks", column_blocks);
  plan.depth =
      ir_let(b, "block_depth", round_up(ceiling_div(depth, ceiling_div_by(depth, t->depth)), t->lanes));
  plan.tasks = ir_let(b, "tasks", ir_mul(batch, ir_mul(plan.row_blocks, plan.column_blocks)));
  return plan;
}

// The buffers have room for the largest task. A smaller one leaves most of their pages untouched.
static void allocate_buffers(Task *task) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  const Product *product = task->product;
  IrExpr *panels = number(task, t->columns / t->width), *rows = number(task, t->rows);
  IrExpr *bands = number(task, t->band / t->rows), *depth = number(task, t->depth),
         *width = number(task, t->width);
  for (int o = 0; o < product->operands.count; o++) {
    const Operand *operand = &product->operands.items[o];
    IrExpr *const *extents = operand->of_column ? (IrExpr *[]){panels, depth, width}
                             : packs_along(task, operand)
                                 ? (IrExpr *[]){bands, rows, ir_plus(depth, t->lanes)}
                                 : (IrExpr *[]){bands, depth, rows};
    const char *name = operand->of_column ? "packed_columns" : "packed_rows";
    task->packed[o] = ir_allocate(b, ir_new_array(b->unit, name, operand->expr->type, 3, extents));
  }
  IrExpr *slots = ir_times(panels, t->task_rows / t->rows);
  task->sums =
      ir_allocate(b, ir_new_array(b->unit, "sums", product->type, 3, (IrExpr *[]){slots, rows, width}));
}

// Block `index` of `count`, in whole units, with the units spread as evenly as they can be.
static IrExpr *block_edge(IrBuilder *b, const char *name, IrExpr *length, IrExpr *index, IrExpr *count,
                          int64_t unit) {
  return ir_let(b, name,
                ir_min(ir_times(quotient(ir_mul(ceiling_div_by(length, unit), index), count), unit), length));
}

static void run_task(Task *task, const Plan *plan, IrExpr *index) {
  IrBuilder *b = task->b;
  const Product *product = task->product;
  IrExpr *rows = loop_trips(product->row), *columns = loop_trips(product->column);
  IrExpr *column_block = ir_let(b, "column_block", remainder_of(index, plan->column_blocks));
  index = quotient(index, plan->column_blocks);
  IrExpr *row_block = ir_let(b, "row_block", remainder_of(index, plan->row_blocks));
  nest_locate(b, &product->batch, quotient(index, plan->row_blocks), &task->batch);
  task->patch.first_row = block_edge(b, "first_row", rows, row_block, plan->row_blocks, task->tiling.rows);
  task->patch.last_row =
      block_edge(b, "last_row", rows, ir_plus(row_block, 1), plan->row_blocks, task->tiling.rows);
  task->patch.first_column =
      block_edge(b, "first_column", columns, column_block, plan->column_blocks, task->tiling.lanes);
  task->patch.last_column = block_edge(b, "last_column", columns, ir_plus(column_block, 1),
                                       plan->column_blocks, task->tiling.lanes);
  DepthRange terms = product_terms(product, &task->batch, &task->patch, false);
  IrExpr *from = ir_let(b, "from", terms.from), *to = ir_let(b, "to", ir_max(terms.to, from));
  // Elements with no terms are finished all the same.
  IrExpr *blocks =
      ir_let(b, "blocks",
             ir_select(product_reaches(product, &task->batch, &task->patch),
                       at_least(ceiling_div(ir_sub(to, from), plan->depth), 1), number(task, 0)));
  IrExpr *block = begin_loop(task, "block", blocks, 1);
  task->start = ir_let(b, "start", ir_add(from, ir_mul(block, plan->depth)));
  task->length = ir_let(b, "length", ir_min(plan->depth, ir_sub(to, task->start)));
  task->first_block = ir_let(b, "first_block", ir_equals(block, number(task, 0)));
  task->last_block = ir_let(b, "last_block", ir_equals(ir_plus(block, 1), blocks));
  run_block(task);
  ir_end(b);
}

void cpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product) {
  IrBuilder inside;
  Task task = {&m->target->device, product, choose_tiling(&m->target->device, &m->target->tuning, product),
               .b = &inside};
  Plan plan = make_plan(b, product, &task.tiling, true);
  Kernel kernel = {.loop = product->row};
  IrExpr *index = cpu_begin_tasks(b, &kernel, &inside, plan.tasks);
  allocate_buffers(&task);
  run_task(&task, &plan, index);
  kernel_finish(m, b, &kernel);
}

void cpu_run_product(const Core *core, IrBuilder *b, const Product *product) {
  Task task = {core, product, choose_tiling(core, &(Tuning){{0}}, product), .b = b};
  Plan plan = make_plan(b, product, &task.tiling, false);
  allocate_buffers(&task);
  run_task(&task, &plan, begin_loop(&task, "task", plan.tasks, 1));
  ir_end(b);
}
