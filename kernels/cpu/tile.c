// The inner kernel of a product: a tile of sums in registers, and the program's own code for each element.
#include "kernels/cpu/product.h"

enum { TREE_STRETCH = 128 };

static IrExpr *sums_at(const Task *task, const Tile *tile, int row, int vector) {
  int lanes = task->tiling.lanes;
  return vector_at(IR_AT(task->sums, tile->slot, number(task, row), number(task, (int64_t)vector * lanes)),
                   lanes);
}

typedef IrExpr *Sums[TILE_ROWS][TILE_VECTORS];

static void accumulate_step(Task *task, const Tile *tile, Sums sums, int vectors, IrExpr *along) {
  const Product *product = task->product;
  int lanes = task->tiling.lanes;
  IrExpr *operands[TILE_VECTORS][PRODUCT_OPERANDS];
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

static void accumulate_tile(Task *task, const Tile *tile, int vectors) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  IrOp op = task->product->update->store.op;
  int64_t line = CACHE_LINE / doall_type_size(task->product->type);
  // A built-in sum adds its terms in shorter stretches, which loses less.
  int64_t stretch = task->product->update->store.grouping == GROUPING_TREE ? TREE_STRETCH : t->depth;
  // Even with no terms there is one stretch, which starts the sums.
  IrExpr *first = tile->shared.from, *end = ir_max(tile->shared.to, ir_plus(first, 1));
  IrExpr *from = loop_begin_stepped(b, "stretch", first, end, stretch)->loop.var->ref;
  IrExpr *to = ir_let(b, "stretch_end", ir_min(ir_plus(from, stretch), tile->shared.to));
  Sums sums = {{0}};
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++)
      sums[r][v] = ir_cell(b, "sum", ir_splat(ir_identity(b->unit, op, task->product->type), t->lanes));
  IrExpr *run = loop_begin_stepped(b, "run", from, to, line)->loop.var->ref;
  pack_prefetch(task, tile, run, line);
  IrExpr *stop = ir_let(b, "run_end", ir_min(ir_plus(run, line), to));
  accumulate_step(task, tile, sums, vectors, loop_begin_stepped(b, "along", run, stop, 1)->loop.var->ref);
  ir_end(b);
  ir_end(b);
  ir_begin_if(b, ir_or(ir_not(task->first_block), ir_less(first, from)));
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++) ir_update(b, op, sums[r][v], sums_at(task, tile, r, v));
  ir_end(b);
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++) ir_store(b, sums_at(task, tile, r, v), sums[r][v]);
  ir_end(b);
}

// Adds the terms that only some of a tile's elements have. Zeros in their place would not do: an infinity in
// the other operand would make a NaN.
static void accumulate_edges(Task *task, const Tile *tile, const Patch *patch) {
  IrBuilder *b = task->b;
  const Product *product = task->product;
  DepthRange any = task_terms(task, patch, false);
  IrExpr *after = ir_equals(begin_loop(task, "edge", number(task, 2), 1), number(task, 1));
  IrExpr *from = ir_let(b, "edge_start", ir_select(after, tile->shared.to, any.from));
  IrExpr *to = ir_let(b, "edge_end", ir_select(after, any.to, ir_min(tile->shared.from, any.to)));
  IrExpr *along = loop_begin_stepped(b, "along", from, to, 1)->loop.var->ref;
  IrExpr *row = begin_loop(task, "row", number(task, task->tiling.rows), 1);
  IrBlock across = {0};
  IrBuilder inner = ir_builder(b->unit, &across, product->update);
  IrExpr *width = number(task, task->tiling.width);
  IrExpr *column = ir_begin_for(&inner, "column", number(task, 0), width, LOOP_PARALLEL)->loop.var->ref;
  IrExpr *operands[PRODUCT_OPERANDS];
  for (int o = 0; o < product->operands.count; o++)
    operands[o] = product->operands.items[o].of_column ? packed_at(task, o, tile->column_panel, along, column)
                                                       : packed_at(task, o, tile->row_panel, along, row);
  IrExpr *has_term = product_has_term(product, &task->batch, ir_add(tile->row, row),
                                      ir_add(tile->column, column), ir_add(task->start, along));
  IrExpr *sum = IR_AT(task->sums, tile->slot, row, column);
  IrExpr *more = ir_binary(product->update->store.op, sum, product_apply(product, operands));
  ir_store(&inner, sum, ir_select(has_term, more, sum));
  widen_loop(&(Vectoriser){.core = task->core}, b, across.items[0], task->tiling.lanes);
  for (int loop = 0; loop < 3; loop++) ir_end(b);
}

static void finish_tile(Task *task, const Tile *tile, IrExpr *columns) {
  IrBuilder *b = task->b;
  IrExpr *row =
      begin_loop(task, "row", at_most(ir_sub(task->patch.last_row, tile->row), task->tiling.rows), 1);
  IrBlock across = {0};
  IrBuilder inner = ir_builder(b->unit, &across, task->product->update);
  IrExpr *column = ir_begin_for(&inner, "column", number(task, 0), columns, LOOP_PARALLEL)->loop.var->ref;
  product_finish(&inner, task->product, &task->batch, ir_add(tile->row, row), ir_add(tile->column, column),
                 IR_AT(task->sums, tile->slot, row, column));
  simplify(b->unit, &across.items[0]->loop.body);
  Core one_register = *task->core;
  one_register.registers_together = 1;
  vectorise(&(Vectoriser){.core = &one_register}, b, across.items[0]);
  ir_end(b);
}

void tile_run(Task *task, Tile *tile, IrExpr *panels) {
  IrBuilder *b = task->b;
  const Tiling *t = &task->tiling;
  tile->column =
      ir_let(b, "column", ir_add(task->patch.first_column, ir_times(tile->column_panel, t->width)));
  IrExpr *columns = ir_let(b, "columns", at_most(ir_sub(task->patch.last_column, tile->column), t->width));
  // With one block of depth nothing has to be kept, so every tile uses the first slot.
  IrExpr *slot =
      ir_add(ir_mul(quotient(ir_sub(tile->row, task->patch.first_row), number(task, t->rows)), panels),
             tile->column_panel);
  tile->slot =
      ir_let(b, "slot", ir_select(ir_and(task->first_block, task->last_block), number(task, 0), slot));
  Patch patch = {tile->row, ir_min(ir_plus(tile->row, t->rows), task->patch.last_row), tile->column,
                 ir_add(tile->column, columns)};
  if (task->product->limits.count) ir_begin_if(b, product_reaches(task->product, &task->batch, &patch));
  tile->shared = task_terms(task, &patch, true);
  for (int vectors = t->vectors; vectors > 1; vectors--) {
    ir_begin_if(b, is_above(columns, (int64_t)(vectors - 1) * t->lanes));
    accumulate_tile(task, tile, vectors);
    ir_begin_else(b);
  }
  accumulate_tile(task, tile, 1);
  for (int vectors = t->vectors; vectors > 1; vectors--) ir_end(b);
  if (tile->shared.to != task->length) accumulate_edges(task, tile, &patch);
  ir_begin_if(b, task->last_block);
  finish_tile(task, tile, columns);
  ir_end(b);
  if (task->product->limits.count) ir_end(b);
}
