// Products on a CPU. A task is a block of the result, and shares nothing with the other tasks:
//
//   for each block of the depth:
//     pack the column operands into panels that stay in the level 2 cache
//     for each band of rows:
//       pack the row operands for the band
//       for each panel: accumulate a tile of the result in registers, and add it to the tile's earlier sums
//                       after the last block, finish the tile's elements
//
// Packing evaluates the operands, so transposes, casts and scalings cost nothing in the inner loop.
#include "kernels/cpu/cpu.h"

enum { MOST_ROWS = 8, MOST_VECTORS = 3, CACHE_LINE = 64 };
enum { TASK_ROWS = 2048, BAND_BYTES = 4 * CACHE_LINE, SLAB_ROWS = 8 };

// The register tile and the cache blocks, in elements.
typedef struct {
  int lanes, rows, vectors;
  int64_t width; // of a panel: the tile's vectors side by side
  int64_t depth, columns;
  int64_t band; // the rows that are packed together
} Tiling;

static Tiling choose_tiling(const Core *core, const Product *product) {
  int64_t size = doall_type_size(product->type), column_operands = 0;
  bool across = false;
  EACH (operand, product->operands) {
    column_operands += operand->of_column;
    across |= !operand->of_column && product_runs_across(product, operand);
  }
  Tiling t = {.lanes = lanes_in_register(core, product->type), .rows = core->vector_registers / 4};
  // The sums, one row of a panel, and a broadcast element must all fit in registers.
  t.vectors = product->operands.count == 2 ? 3 : 2;

  t.width = (int64_t)t.lanes * t.vectors;
  t.depth = size == 4 ? 384 : 256;
  if (core->level2_bytes < 1 << 20) t.depth /= 2;
  // The panels share the level 2 cache with the rows and sums that pass through it.
  int64_t panels =
      core->level2_bytes * 5 / 8 / (t.depth * t.width * size * (column_operands > 1 ? column_operands : 1));
  t.columns = (panels > 2 ? panels : 2) * t.width;

  t.band = across ? BAND_BYTES / size : t.rows;
  return t;
}

typedef struct {
  const Core *core;
  const Product *product;
  Tiling tiling;
  IrBuilder *b;
  IrRenaming batch;
  IrExpr *first_row, *last_row, *first_column, *last_column; // offsets; the last are excluded
  IrExpr *start, *length;                                    // of the current block of the depth
  IrExpr *first_block, *last_block;
  IrVar *packed[PRODUCT_OPERANDS], *sums;
} Task;

static IrExpr *number(const Task *task, int64_t value) { return ir_int(task->b->unit, value); }

static IrExpr *begin_loop(Task *task, const char *name, IrExpr *high, int64_t step) {
  return loop_begin_stepped(task->b, name, number(task, 0), high, step)->loop.var->ref;
}

// A packed operand is [panel, depth, across], except that rows which lie along the depth stay that way.
static bool packs_along(const Task *task, const Operand *operand) {
  return !operand->of_column && !product_runs_across(task->product, operand);
}

static IrExpr *packed_at(const Task *task, int index, IrExpr *panel, IrExpr *along, IrExpr *across) {
  IrVar *packed = task->packed[index];
  return packs_along(task, &task->product->operands.items[index]) ? IR_AT(packed, panel, across, along)
                                                                  : IR_AT(packed, panel, along, across);
}

// Evaluates `count` rows or columns of an operand from `first` on, for depths `from` to `to`, into one panel.
static void pack_panel(Task *task, int index, IrExpr *panel, IrExpr *first, IrExpr *count, IrExpr *from,
                       IrExpr *to) {
  const Operand *operand = &task->product->operands.items[index];
  IrBlock nest = {0};
  IrBuilder b = ir_builder(task->b->unit, &nest, task->product->update);
  IrExpr *along = NULL;
  bool lies_along = packs_along(task, operand);
  if (!lies_along) along = ir_begin_for(&b, "along", from, to, LOOP_PARALLEL)->loop.var->ref;
  IrExpr *across = ir_begin_for(&b, "across", number(task, 0), count, LOOP_PARALLEL)->loop.var->ref;
  if (lies_along) along = ir_begin_for(&b, "along", from, to, LOOP_PARALLEL)->loop.var->ref;
  IrExpr *value = product_operand(task->product, operand, &task->batch, ir_add(first, across),
                                  ir_add(task->start, along));
  ir_store(&b, packed_at(task, index, panel, along, across), value);
  vectorise(&(Vectoriser){.core = task->core}, task->b, nest.items[0]);
}

// The spare places of the last panel are computed with but never used. Zeros keep that quick.
static void pad_panel(Task *task, int index, IrExpr *panel, IrExpr *count, int64_t width, IrExpr *from,
                      IrExpr *to) {
  IrBuilder *b = task->b;
  IrExpr *along = loop_begin_stepped(b, "along", from, to, 1)->loop.var->ref;
  IrExpr *across = loop_begin_stepped(b, "across", count, number(task, width), 1)->loop.var->ref;
  ir_store(b, packed_at(task, index, panel, along, across), ir_number(b->unit, task->packed[index]->type, 0));
  ir_end(b);
  ir_end(b);
}

// Packs `count` rows or columns from `first` on, in panels of `width`.
static void pack(Task *task, int index, IrExpr *first, IrExpr *count, int64_t width) {
  IrBuilder *b = task->b;
  IrExpr *from = number(task, 0), *to = task->length;
  // An operand that lies across the panels is read a few whole rows at a time.
  bool across = product_runs_across(task->product, &task->product->operands.items[index]);
  if (across) {

    from = begin_loop(task, "slab", task->length, SLAB_ROWS);
    to = ir_let(b, "slab_end", ir_min(ir_plus(from, SLAB_ROWS), task->length));
  }
  IrExpr *panel = begin_loop(task, "panel", ceiling_div_by(count, width), 1);
  IrExpr *left = ir_let(b, "left", ir_sub(count, ir_times(panel, width)));
  first = ir_let(b, "first", ir_add(first, ir_times(panel, width)));
  ir_begin_if(b, is_below(left, width));
  pad_panel(task, index, panel, left, width, from, to);
  pack_panel(task, index, panel, first, left, from, to);
  ir_begin_else(b);
  pack_panel(task, index, panel, first, number(task, width), from, to);
  ir_end(b);
  ir_end(b);
  if (across) ir_end(b);
}

// Where a tile is: its panels, and its place among the sums.
typedef struct {
  IrExpr *row_panel, *column_panel, *slot;
  IrExpr *row, *column; // offsets in the whole result
} Tile;

static IrExpr *sums_at(const Task *task, const Tile *tile, int row, int vector) {
  int lanes = task->tiling.lanes;
  return vector_at(IR_AT(task->sums, tile->slot, number(task, row), number(task, (int64_t)vector * lanes)),
                   lanes);
}

typedef IrExpr *Sums[MOST_ROWS][MOST_VECTORS];

static void accumulate_step(Task *task, const Tile *tile, Sums sums, int vectors, IrExpr *along) {
  const Product *product = task->product;
  int lanes = task->tiling.lanes;
  IrExpr *operands[MOST_VECTORS][PRODUCT_OPERANDS];
  for (int o = 0; o < product->operands.count; o++) {
    for (int v = 0; v < vectors && product->operands.items[o].of_column; v++) {
      IrExpr *element = packed_at(task, o, tile->column_panel, along, number(task, (int64_t)v * lanes));
      operands[v][o] = ir_let(task->b, "columns", vector_at(element, lanes));
    }
  }
  for (int r = 0; r < task->tiling.rows; r++) {
    for (int o = 0; o < product->operands.count; o++) {
      if (product->operands.items[o].of_column) continue;
      IrExpr *element = ir_let(task->b, "row",
                               ir_splat(packed_at(task, o, tile->row_panel, along, number(task, r)), lanes));
      for (int v = 0; v < vectors; v++) operands[v][o] = element;
    }
    for (int v = 0; v < vectors; v++)
      ir_update(task->b, product->update->store.op, sums[r][v], product_apply(product, operands[v]));
  }
}

static bool prefetch_loads(IrExpr *expr, void *builder) {
  if (expr->kind != EXPR_LOAD || !expr->count) return false;
  for (int d = 0; d < expr->count; d++)
    if (ir_loads(expr->operands[d])) return false;
  ir_emit(builder, STMT_PREFETCH)->store.place = expr;
  return false;
}

// While the tiles of one band are computed, each asks for a part of the rows that the next band will pack.
static void prefetch_rows(Task *task, const Tile *tile, IrExpr *along, int64_t line) {
  const Tiling *t = &task->tiling;
  EACH (operand, task->product->operands) {
    if (operand->of_column) continue;
    IrExpr *across, *depth;
    if (packs_along(task, operand)) {
      across = ir_add(ir_plus(tile->row, t->rows), ir_and(tile->column_panel, number(task, t->rows - 1)));
      depth = along;
    } else {
      // The band is several lines wide, and has as many tiles for each line as a line has elements.
      IrExpr *turn =
          ir_add(ir_times(tile->row_panel, t->rows), ir_and(tile->column_panel, number(task, t->rows - 1)));
      IrExpr *band = ir_sub(tile->row, ir_times(tile->row_panel, t->rows));
      across = ir_add(ir_plus(band, t->band), ir_and(turn, number(task, -line)));
      depth = ir_add(along, ir_and(turn, number(task, line - 1)));
    }
    ir_any_expr(product_operand(task->product, operand, &task->batch, across, ir_add(task->start, depth)),
                prefetch_loads, task->b);
  }
}

static void accumulate_tile(Task *task, const Tile *tile, int vectors) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  IrOp op = task->product->update->store.op;
  int64_t line = CACHE_LINE / doall_type_size(task->product->type);
  Sums sums = {{0}};
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++)
      sums[r][v] = ir_cell(b, "sum", ir_splat(ir_identity(b->unit, op, task->product->type), t->lanes));
  IrExpr *run = begin_loop(task, "run", task->length, line);
  prefetch_rows(task, tile, run, line);

  IrExpr *stop = ir_let(b, "run_end", ir_min(ir_plus(run, line), task->length));
  accumulate_step(task, tile, sums, vectors, loop_begin_stepped(b, "along", run, stop, 1)->loop.var->ref);
  ir_end(b);
  ir_end(b);
  ir_begin_if(b, ir_not(task->first_block));
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++) ir_update(b, op, sums[r][v], sums_at(task, tile, r, v));
  ir_end(b);
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++) ir_store(b, sums_at(task, tile, r, v), sums[r][v]);
}

static void finish_tile(Task *task, const Tile *tile, IrExpr *columns) {
  IrBuilder *b = task->b;
  IrExpr *row = begin_loop(task, "row", at_most(ir_sub(task->last_row, tile->row), task->tiling.rows), 1);
  IrBlock across = {0};
  IrBuilder inner = ir_builder(b->unit, &across, task->product->update);
  IrExpr *column = ir_begin_for(&inner, "column", number(task, 0), columns, LOOP_PARALLEL)->loop.var->ref;
  product_finish(&inner, task->product, &task->batch, ir_add(tile->row, row), ir_add(tile->column, column),
                 IR_AT(task->sums, tile->slot, row, column));
  simplify(b->unit, &across.items[0]->loop.body);
  if (lanes_pay(task->core, across.items[0]))
    widen_loop(&(Vectoriser){.core = task->core}, b, across.items[0], task->tiling.lanes);
  else
    ir_append_all(b, across);
  ir_end(b);
}

static void run_tile(Task *task, Tile *tile, IrExpr *panels) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  tile->column = ir_let(b, "column", ir_add(task->first_column, ir_times(tile->column_panel, t->width)));
  IrExpr *columns = ir_let(b, "columns", at_most(ir_sub(task->last_column, tile->column), t->width));
  // With one block of depth nothing has to be kept, so every tile uses the first slot.
  IrExpr *slot = ir_add(ir_mul(quotient(ir_sub(tile->row, task->first_row), number(task, t->rows)), panels),
                        tile->column_panel);
  tile->slot =
      ir_let(b, "slot", ir_select(ir_and(task->first_block, task->last_block), number(task, 0), slot));
  for (int vectors = t->vectors; vectors > 1; vectors--) {
    ir_begin_if(b, is_above(columns, (int64_t)(vectors - 1) * t->lanes));
    accumulate_tile(task, tile, vectors);
    ir_begin_else(b);
  }
  accumulate_tile(task, tile, 1);
  for (int vectors = t->vectors; vectors > 1; vectors--) ir_end(b);
  ir_begin_if(b, task->last_block);
  finish_tile(task, tile, columns);
  ir_end(b);
}

static void run_block(Task *task) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  Operands operands = task->product->operands;
  IrExpr *columns = ir_let(b, "columns", ir_sub(task->last_column, task->first_column));
  for (int o = 0; o < operands.count; o++)
    if (operands.items[o].of_column) pack(task, o, task->first_column, columns, t->width);
  IrExpr *panels = ir_let(b, "panels", ceiling_div_by(columns, t->width));
  IrExpr *band = loop_begin_stepped(b, "band", task->first_row, task->last_row, t->band)->loop.var->ref;
  IrExpr *rows = ir_let(b, "rows", at_most(ir_sub(task->last_row, band), t->band));
  for (int o = 0; o < operands.count; o++)
    if (!operands.items[o].of_column) pack(task, o, band, rows, t->rows);
  Tile tile = {.row_panel = begin_loop(task, "row_panel", ceiling_div_by(rows, t->rows), 1)};
  tile.row = ir_let(b, "row", ir_add(band, ir_times(tile.row_panel, t->rows)));
  tile.column_panel = begin_loop(task, "column_panel", panels, 1);
  run_tile(task, &tile, panels);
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
  const int64_t shortest_side = 32, tasks_that_balance = 8;
  IrStmt *scope = ir_begin_scope(b);
  ir_begin_repeat(b);
  IrExpr *tasks = ir_let(b, "tasks", ir_mul(batch, ir_mul(row_blocks, column_blocks)));
  IrExpr *rows = ir_let(b, "rows", quotient(loop_trips(product->row), row_blocks));
  IrExpr *columns = ir_let(b, "columns", quotient(loop_trips(product->column), column_blocks));
  IrExpr *even = ir_or(ir_equals(remainder_of(tasks, workers(b->unit)), ir_int(b->unit, 0)),
                       ir_at_most(ir_times(workers(b->unit), tasks_that_balance), tasks));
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
  IrExpr *row_blocks = ir_cell(b, "row_blocks", ceiling_div_by(rows, TASK_ROWS));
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
  IrExpr *slots = ir_times(panels, TASK_ROWS / t->rows);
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
  IrExpr *rows = loop_trips(product->row), *columns = loop_trips(product->column),
         *depth = loop_trips(product->depth);
  IrExpr *column_block = ir_let(b, "column_block", remainder_of(index, plan->column_blocks));
  index = quotient(index, plan->column_blocks);
  IrExpr *row_block = ir_let(b, "row_block", remainder_of(index, plan->row_blocks));
  nest_locate(b, &product->batch, quotient(index, plan->row_blocks), &task->batch);
  task->first_row = block_edge(b, "first_row", rows, row_block, plan->row_blocks, task->tiling.rows);
  task->last_row =
      block_edge(b, "last_row", rows, ir_plus(row_block, 1), plan->row_blocks, task->tiling.rows);
  task->first_column =
      block_edge(b, "first_column", columns, column_block, plan->column_blocks, task->tiling.lanes);
  task->last_column = block_edge(b, "last_column", columns, ir_plus(column_block, 1), plan->column_blocks,
                                 task->tiling.lanes);
  IrExpr *blocks = ir_let(b, "blocks", ceiling_div(depth, plan->depth)),
         *block = begin_loop(task, "block", blocks, 1);
  task->start = ir_let(b, "start", ir_mul(block, plan->depth));
  task->length = ir_let(b, "length", ir_min(plan->depth, ir_sub(depth, task->start)));
  task->first_block = ir_let(b, "first_block", ir_equals(block, number(task, 0)));
  task->last_block = ir_let(b, "last_block", ir_equals(ir_plus(block, 1), blocks));
  run_block(task);
  ir_end(b);
}

void cpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product) {
  IrBuilder inside;
  Task task = {&m->target->device, product, choose_tiling(&m->target->device, product), .b = &inside};
  Plan plan = make_plan(b, product, &task.tiling, true);
  Kernel kernel = {.loop = product->row};
  IrExpr *index = cpu_begin_tasks(b, &kernel, &inside, plan.tasks);
  allocate_buffers(&task);
  run_task(&task, &plan, index);
  kernel_finish(m, b, &kernel);
}

void cpu_run_product(const Core *core, IrBuilder *b, const Product *product) {
  Task task = {core, product, choose_tiling(core, product), .b = b};
  Plan plan = make_plan(b, product, &task.tiling, false);
  allocate_buffers(&task);
  run_task(&task, &plan, begin_loop(&task, "task", plan.tasks, 1));
  ir_end(b);
}
