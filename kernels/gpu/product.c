// Products on a GPU. A work-group of 16 by 16 items computes a square tile of the result:
//
//   for each slab of the depth:
//     together, evaluate the operands for the slab into local memory; barrier
//     each item adds the slab's terms to its own block of sums, in registers; barrier
//   each item finishes its elements
//
// An item's block is made of 4 by 4 squares that lie half a tile apart, so that neighbouring items read
// neighbouring vectors of local memory and write neighbouring elements of the result.
#include "kernels/gpu/gpu.h"

enum { GROUP_SIDE = 16, GROUP_SIZE = GROUP_SIDE * GROUP_SIDE, LANES = 4, SQUARE_STRIDE = GROUP_SIDE * LANES };
enum { MOST_SQUARES = 2, SLAB = 16, PADDING = 4 };

// Squares along each side of an item's block: as many as fit in its registers.
static int squares_for(const Product *product) {
  return doall_type_size(product->type) == 4 && product->operands.count == 2 ? MOST_SQUARES : 1;
}

bool gpu_product_fits(const Mapper *m, const Product *product) {
  int64_t slab_bytes =
      (int64_t)SLAB * (squares_for(product) * SQUARE_STRIDE + PADDING) * doall_type_size(product->type);
  // An item that failed a check would miss the barriers, and scratch memory is only for kernels without them.
  const unsigned awkward = IR_KIND(STMT_CHECK) | IR_KIND(STMT_FOR);
  return m->target->group_limit >= GROUP_SIZE &&
         slab_bytes * product->operands.count < m->target->local_bytes &&
         !ir_contains(product->before, awkward) && !ir_contains(product->after, awkward);
}

typedef struct {
  const Product *product;
  IrBuilder b;
  IrRenaming batch;
  int squares, side;
  IrExpr *item, *tile_row, *tile_column, *item_row, *item_column;
  IrVar *slabs[PRODUCT_OPERANDS];
  IrExpr *sums[MOST_SQUARES * LANES][MOST_SQUARES];
} Group;

static IrExpr *number(Group *g, int64_t value) { return ir_int(g->b.unit, value); }

static IrExpr *begin_loop(Group *g, const char *name, IrExpr *high, int64_t step) {
  return loop_begin_stepped(&g->b, name, number(g, 0), high, step)->loop.var->ref;
}

// Places beyond an edge repeat the last row, column or term. They are never used, and need no branch.
static void load_slab(Group *g, int index, IrExpr *start) {
  const Product *product = g->product;
  const Operand *operand = &product->operands.items[index];
  IrExpr *turn = begin_loop(g, "turn", number(g, (int64_t)SLAB * g->side), GROUP_SIZE);
  IrExpr *flat = ir_add(turn, g->item);
  bool runs_across = product_runs_across(product, operand);
  IrExpr *run = number(g, runs_across ? g->side : SLAB);
  IrExpr *across = ir_let(&g->b, "across", runs_across ? remainder_of(flat, run) : quotient(flat, run));
  IrExpr *along = ir_let(&g->b, "along", runs_across ? quotient(flat, run) : remainder_of(flat, run));
  IrExpr *first = operand->of_column ? g->tile_column : g->tile_row;
  IrExpr *last = ir_plus(loop_trips(operand->of_column ? product->column : product->row), -1);
  IrExpr *value = product_operand(product, operand, &g->batch, ir_min(ir_add(first, across), last),
                                  ir_min(ir_add(start, along), ir_plus(loop_trips(product->depth), -1)));
  ir_store(&g->b, IR_AT(g->slabs[index], along, across), value);
  ir_end(&g->b);
}

static void accumulate_step(Group *g, IrExpr *along) {
  Operands operands = g->product->operands;
  IrExpr *vectors[PRODUCT_OPERANDS][MOST_SQUARES] = {{0}}, *chosen[PRODUCT_OPERANDS];
  for (int o = 0; o < operands.count; o++) {
    IrExpr *first = operands.items[o].of_column ? g->item_column : g->item_row;
    for (int s = 0; s < g->squares; s++) {
      IrExpr *element = IR_AT(g->slabs[o], along, ir_plus(first, (int64_t)s * SQUARE_STRIDE));
      vectors[o][s] =
          ir_let(&g->b, operands.items[o].of_column ? "columns" : "rows", vector_at(element, LANES));
    }
  }
  for (int r = 0; r < g->squares * LANES; r++) {
    for (int s = 0; s < g->squares; s++) {
      for (int o = 0; o < operands.count; o++)
        chosen[o] = operands.items[o].of_column
                        ? vectors[o][s]
                        : ir_splat(ir_binary(OP_LANE, vectors[o][r / LANES], number(g, r % LANES)), LANES);
      ir_update(&g->b, g->product->update->store.op, g->sums[r][s], product_apply(g->product, chosen));
    }
  }
}

static void accumulate(Group *g) {
  IrExpr *depth = loop_trips(g->product->depth), *start = begin_loop(g, "start", depth, SLAB);
  for (int o = 0; o < g->product->operands.count; o++) load_slab(g, o, start);
  ir_emit(&g->b, STMT_BARRIER);
  accumulate_step(g, begin_loop(g, "along", at_most(ir_sub(depth, start), SLAB), 1));
  ir_end(&g->b);
  ir_emit(&g->b, STMT_BARRIER);
  ir_end(&g->b);
}

static IrExpr *place_in_tile(IrExpr *first, IrExpr *index) {
  IrExpr *lanes = ir_int(index->unit, LANES);
  return ir_add(first, ir_add(ir_times(quotient(index, lanes), SQUARE_STRIDE), remainder_of(index, lanes)));
}

static void finish(Group *g) {
  IrBuilder *b = &g->b;
  int64_t side = (int64_t)g->squares * LANES;
  IrVar *block = array_on_stack(b, "block", g->product->type, 2, (int64_t[]){side, side});
  for (int r = 0; r < side; r++)
    for (int s = 0; s < g->squares; s++)
      ir_store(b, vector_at(IR_AT(block, number(g, r), number(g, (int64_t)s * LANES)), LANES), g->sums[r][s]);
  IrExpr *r = begin_loop(g, "r", number(g, side), 1), *c = begin_loop(g, "c", number(g, side), 1);
  IrExpr *row = ir_let(b, "row", place_in_tile(ir_add(g->tile_row, g->item_row), r));
  IrExpr *column = ir_let(b, "column", place_in_tile(ir_add(g->tile_column, g->item_column), c));
  ir_begin_if(
      b, ir_and(ir_less(row, loop_trips(g->product->row)), ir_less(column, loop_trips(g->product->column))));
  product_finish(b, g->product, &g->batch, row, column, IR_AT(block, r, c));
}

void gpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product) {
  Unit *unit = m->unit;
  Kernel kernel = {.loop = product->row, .group_size = GROUP_SIZE};
  Group g = {
      .product = product, .b = ir_builder(unit, &kernel.body, product->row), .squares = squares_for(product)};
  g.side = g.squares * SQUARE_STRIDE;
  IrExpr *tiles_down = ir_let(b, "tiles_down", ceiling_div_by(loop_trips(product->row), g.side));
  IrExpr *tiles_across = ir_let(b, "tiles_across", ceiling_div_by(loop_trips(product->column), g.side));
  kernel.groups = ir_let(b, "groups", ir_mul(product_batches(product), ir_mul(tiles_down, tiles_across)));

  for (int o = 0; o < product->operands.count; o++) {
    g.slabs[o] = array_on_stack(&g.b, "slab", product->operands.items[o].expr->type, 2,
                                (int64_t[]){SLAB, g.side + PADDING});
    g.slabs[o]->space = SPACE_LOCAL;
  }
  g.item = ir_let(&g.b, "item", local_id(unit));
  g.item_row = ir_let(&g.b, "item_row", ir_times(quotient(g.item, number(&g, GROUP_SIDE)), LANES));
  g.item_column = ir_let(&g.b, "item_column", ir_times(remainder_of(g.item, number(&g, GROUP_SIDE)), LANES));
  IrExpr *rest = quotient(group_id(unit), tiles_across);
  g.tile_column = ir_let(&g.b, "tile_column", ir_times(remainder_of(group_id(unit), tiles_across), g.side));
  g.tile_row = ir_let(&g.b, "tile_row", ir_times(remainder_of(rest, tiles_down), g.side));
  nest_locate(&g.b, &product->batch, quotient(rest, tiles_down), &g.batch);
  IrExpr *identity = ir_splat(ir_identity(unit, product->update->store.op, product->type), LANES);
  for (int r = 0; r < g.squares * LANES; r++)
    for (int s = 0; s < g.squares; s++) g.sums[r][s] = ir_cell(&g.b, "sum", identity);
  accumulate(&g);
  finish(&g);
  kernel_finish(m, b, &kernel);
}
