// Picks a product's tiles from the run-time sizes:
//
//   if large tiles fill the device { large tiles }
//   else { small or tiny tiles, over as many pieces of the depth as fill it; add up the pieces }
#include "kernels/gpu/product.h"

enum { LANES_DOWN = 4, LANES_ACROSS = 8, SHALLOWEST_SLAB = 8, SHORTEST_PIECE = 128, MOST_ITEMS = 512 };

// What an item's sums may take of its registers. So many leave no room for unaligned or ragged operands.
enum { MOST_SUM_BYTES = 512 };

typedef enum { TILES_LARGE, TILES_SMALL, TILES_TINY } Tiles;

static bool suits_mma(const Mapper *m, const Product *product) {
  const Operand *operands = product->operands.items;
  IrExpr *term = product->term;
  return (m->target->nvidia & NVIDIA_MMA) && !m->unit->strict_fp && !product_has_ragged_depth(product) &&
         product->type == DOALL_F64 && product->update->store.op == OP_ADD && product->operands.count == 2 &&
         ir_is_op(term, OP_MUL) && operands[0].of_column != operands[1].of_column &&
         term->operands[0] == operands[0].stand_in->ref && term->operands[1] == operands[1].stand_in->ref;
}

static int64_t slab_bytes(const Product *product, const ProductShape *shape) {
  int64_t bytes = 0;
  EACH (operand, product->operands)
    bytes += (int64_t)2 * shape->slab * (shape->tile[operand->of_column] + SLAB_PADDING) *
             doall_type_size(operand->expr->type);
  return bytes;
}

static ProductShape shape_of(const Mapper *m, const Product *product, Tiles tiles) {
  const Target *target = m->target;
  int run = WIDE_BYTES / doall_type_size(product->type);
  ProductShape shape = {.tile = {32, 32}, .block = {4, 4}, .slab = 16};
  if (tiles == TILES_SMALL) shape = (ProductShape){.tile = {64, 64}, .block = {8, 4}, .slab = 16};
  if (tiles == TILES_LARGE)
    shape = (ProductShape){.tile = {target_setting(target, SETTING_PRODUCT_ROWS),
                                    target_setting(target, SETTING_PRODUCT_COLUMNS)},
                           .block = {target_setting(target, SETTING_PRODUCT_ITEM_ROWS),
                                     target_setting(target, SETTING_PRODUCT_ITEM_COLUMNS)},
                           .slab = target_setting(target, SETTING_PRODUCT_SLAB)};
  shape.narrow = tiles != TILES_TINY;
  shape.mma = tiles != TILES_TINY && suits_mma(m, product);
  shape.lanes[0] = shape.mma ? LANES_ACROSS : LANES_DOWN;
  shape.lanes[1] = WARP / shape.lanes[0];
  shape.run[0] = shape.mma ? 1 : run;
  shape.run[1] = run;
  // The warp's block stays the same, with its items laid out the other way round.
  if (shape.mma) {
    shape.block[0] /= 2;
    shape.block[1] *= 2;
  }
  for (int side = 0; side < 2; side++)
    while (shape.block[side] * shape.lanes[side] > shape.tile[side]) shape.block[side] /= 2;
  shape.size = shape.tile[0] * shape.tile[1] / (shape.block[0] * shape.block[1]);
  while (shape.slab > SHALLOWEST_SLAB && slab_bytes(product, &shape) >= target->local_bytes) shape.slab /= 2;
  return shape;
}

static int sum_bytes(const Product *product, ProductShape shape) {
  int copies = product->update->store.grouping == GROUPING_TREE ? 2 : 1;
  return copies * shape.block[0] * shape.block[1] * doall_type_size(product->type);
}

static bool fits(const Mapper *m, const Product *product, ProductShape shape) {
  return shape.size <= m->target->group_limit && shape.size <= MOST_ITEMS &&
         slab_bytes(product, &shape) < m->target->local_bytes && sum_bytes(product, shape) <= MOST_SUM_BYTES;
}

// The code that finishes an element is written out for each of an item's sums, so it must be short.
bool gpu_product_fits(const Mapper *m, const Product *product) {
  const unsigned loops = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT);
  return fits(m, product, shape_of(m, product, TILES_TINY)) && !ir_contains(product->before, loops) &&
         !ir_contains(product->after, loops);
}

static IrExpr *count_tiles(const Product *product, ProductShape shape) {
  IrExpr *tiles = product_batches(product);
  for (int side = 0; side < 2; side++)
    tiles = ir_mul(tiles, ceiling_div_by(loop_trips(product_side(product, side)), shape.tile[side]));
  return tiles;
}

// Whether a narrow shape can be used, with more than half of a tile within the result in each direction.
static IrExpr *suits(const Mapper *m, const Product *product, ProductShape shape) {
  if (!fits(m, product, shape)) return ir_bool(m->unit, false);
  return ir_and(ir_and(slab_is_narrow(product), is_above(loop_trips(product->row), shape.tile[0] / 2)),
                is_above(loop_trips(product->column), shape.tile[1] / 2));
}

static IrExpr *is_aligned(const Product *product) {
  return ir_and(slab_is_aligned(product), product_finish_is_aligned(product));
}

// An unaligned version needs more registers, so it takes its depth in the shallowest slabs.
static void launch_versions(const Mapper *m, IrBuilder *b, const Product *product, ProductShape shape,
                            const ProductSplit *split, IrExpr *aligned) {
  ir_begin_if(b, aligned);
  shape.aligned = true;
  product_launch(m, b, product, shape, split);
  ir_begin_else(b);
  shape.aligned = false;
  shape.slab = SHALLOWEST_SLAB;
  product_launch(m, b, product, shape, split);
  end_choice(b);
}

static void add_pieces(const Mapper *m, IrBuilder *b, const Product *product, const ProductSplit *split) {
  IrBlock pass = {0};
  IrBuilder inner = ir_builder(m->unit, &pass, product->row);
  IrExpr *zero = ir_int(m->unit, 0), *at[4];
  static const char *const names[] = {"piece", "batch", "row", "column"};
  for (int d = 1; d < 4; d++)
    at[d] = ir_begin_for(&inner, names[d], zero, split->parts->extent[d], LOOP_PARALLEL)->loop.var->ref;
  IrOp op = product->update->store.op;
  IrExpr *total = ir_cell(&inner, "total", ir_identity(m->unit, op, product->type));
  at[0] = ir_begin_for(&inner, names[0], zero, split->pieces, LOOP_PARALLEL)->loop.var->ref;
  ir_update(&inner, op, total, ir_load(split->parts, at))->store.grouping = product->update->store.grouping;
  ir_end(&inner);
  IrRenaming batch = {0};
  nest_locate(&inner, &product->batch, at[1], &batch);
  product_finish(&inner, product, &batch, at[2], at[3], total);
  map_launch_pieces(m, b, pass.items[0]);
}

static ProductSplit plan_split(const Mapper *m, IrBuilder *b, const Product *product, IrExpr *tiles) {
  // Several small work-groups share a compute unit.
  int64_t enough = 2 * (int64_t)target_setting(m->target, SETTING_PRODUCT_TILES);
  IrExpr *depth = loop_trips(product->depth);
  tiles = ir_let(b, "tiles", at_least(tiles, 1));
  IrExpr *wanted =
      ir_select(is_below(tiles, enough), ceiling_div(ir_int(m->unit, 2 * enough), tiles), ir_int(m->unit, 1));
  ProductSplit split = {.piece_length =
                            ir_let(b, "piece_length", round_up(ceiling_div(depth, wanted), SHORTEST_PIECE))};
  split.pieces = ir_let(b, "pieces", ceiling_div(depth, split.piece_length));
  IrExpr *extents[] = {ir_select(is_above(split.pieces, 1), split.pieces, ir_int(m->unit, 0)),
                       product_batches(product), loop_trips(product->row), loop_trips(product->column)};
  split.parts = ir_allocate(b, ir_new_array(m->unit, "parts", product->type, 4, extents));
  return split;
}

static void launch_small(const Mapper *m, IrBuilder *b, const Product *product) {
  ProductShape small = shape_of(m, product, TILES_SMALL), tiny = shape_of(m, product, TILES_TINY);
  IrExpr *roomy = ir_let(b, "roomy", suits(m, product, small));
  ProductSplit split =
      plan_split(m, b, product, ir_select(roomy, count_tiles(product, small), count_tiles(product, tiny)));
  ir_begin_if(b, roomy);
  if (!ir_is_bool(roomy, false)) launch_versions(m, b, product, small, &split, is_aligned(product));
  ir_begin_else(b);
  product_launch(m, b, product, tiny, &split);
  end_choice(b);
  ir_begin_if(b, is_above(split.pieces, 1));
  add_pieces(m, b, product, &split);
  end_choice(b);
}

void gpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product) {
  ProductShape large = shape_of(m, product, TILES_LARGE);
  // More operands would not leave the registers for a large block.
  IrExpr *fills = product->operands.count > 2 || m->rare ? ir_bool(m->unit, false) : suits(m, product, large);
  fills = ir_and(fills,
                 is_above(count_tiles(product, large), target_setting(m->target, SETTING_PRODUCT_TILES) - 1));
  IrExpr *aligned = is_aligned(product);
  if (sum_bytes(product, large) == MOST_SUM_BYTES) {
    fills = product_has_ragged_depth(product) ? ir_bool(m->unit, false) : ir_and(fills, aligned);
    aligned = ir_bool(m->unit, true);
  }
  ir_begin_if(b, fills);
  if (!ir_is_bool(fills, false))
    launch_versions(m, b, product, large, &(ProductSplit){.pieces = ir_int(m->unit, 1)}, aligned);
  ir_begin_else(b);
  launch_small(m, b, product);
  end_choice(b);
}
