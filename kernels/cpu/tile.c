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
  IrExpr *from = begin_loop(task, "stretch", task->length, stretch);
  IrExpr *to = ir_let(b, "stretch_end", ir_min(ir_plus(from, stretch), task->length));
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
  ir_begin_if(b, ir_or(ir_not(task->first_block), is_above(from, 0)));
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++) ir_update(b, op, sums[r][v], sums_at(task, tile, r, v));
  ir_end(b);
  for (int r = 0; r < t->rows; r++)
    for (int v = 0; v < vectors; v++) ir_store(b, sums_at(task, tile, r, v), sums[r][v]);
  ir_end(b);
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

void tile_run(Task *task, Tile *tile, IrExpr *panels) {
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
