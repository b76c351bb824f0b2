// One product kernel, of a given shape.
#include "kernels/gpu/product.h"

// A built-in sum adds stretches of this many terms plainly, and then the stretches.
enum { TREE_STRETCH = 128, MMA_DEPTH = 4 };

static int sum_count(const ProductKernel *k) { return k->shape.block[0] * k->shape.block[1]; }

// The matrix instruction keeps each square of four sums together.
static IrExpr *sum_at(const ProductKernel *k, IrVar *sums, IrExpr *row, IrExpr *column) {
  int columns = k->shape.block[1];
  if (!k->shape.mma) return IR_AT(sums, ir_add(ir_times(row, columns), column));
  IrExpr *square = ir_add(ir_times(quotient_by(row, 2), columns / 2), quotient_by(column, 2));
  return IR_AT(
      sums, ir_add(ir_times(square, 4), ir_add(ir_times(remainder_by(row, 2), 2), remainder_by(column, 2))));
}

// Where one of an item's runs starts in the tile.
static IrExpr *run_offset(const ProductKernel *k, int side, IrExpr *run) {
  return ir_add(k->offset[side], ir_times(run, (int64_t)k->shape.lanes[side] * k->shape.run[side]));
}

// Items that are neighbours in a warp share a column, and those two apart a row. Local memory then serves a
// wide read of either in half the usual time. The matrix instruction has an order of its own.
static void place_item(ProductKernel *k) {
  const ProductShape *shape = &k->shape;
  IrBuilder *b = &k->grid.b;
  IrExpr *lane = ir_let(b, "lane", remainder_by(k->grid.item, WARP));
  IrExpr *warp = ir_let(b, "warp", quotient_by(remainder_by(k->grid.item, shape->size), WARP));
  IrExpr *lanes[] = {ir_add(remainder_by(lane, 2), ir_times(quotient_by(lane, WARP / 2), 2)),
                     remainder_by(quotient_by(lane, 2), shape->lanes[1])};
  if (shape->mma) {
    lanes[0] = quotient_by(lane, shape->lanes[1]);
    lanes[1] = remainder_by(lane, shape->lanes[1]);
  }
  int warps_across = shape->tile[1] / (shape->lanes[1] * shape->block[1]);
  IrExpr *warps[] = {quotient_by(warp, warps_across), remainder_by(warp, warps_across)};
  for (int side = 0; side < 2; side++)
    k->offset[side] = ir_let(b, side ? "item_column" : "item_row",
                             ir_add(ir_times(warps[side], (int64_t)shape->lanes[side] * shape->block[side]),
                                    ir_times(lanes[side], shape->run[side])));
}

// The row or column, in the result, of one of an item's sums.
static IrExpr *element_at(const ProductKernel *k, int side, IrExpr *at) {
  int run = k->shape.run[side];
  return ir_add(k->corner[side], ir_add(run_offset(k, side, quotient_by(at, run)), remainder_by(at, run)));
}

// With `term`, the step's place in the whole depth, only the sums whose own loops reach it take part.
static void multiply_step(ProductKernel *k, IrVar *sums, IrExpr *buffer, IrExpr *along, IrExpr *term) {
  IrBuilder *b = &k->grid.b;
  const Product *product = k->product;
  IrVar *fragments[PRODUCT_OPERANDS];
  for (int o = 0; o < product->operands.count; o++) {
    int side = product->operands.items[o].of_column, run = k->shape.run[side];
    fragments[o] = array_on_stack(b, side ? "of_columns" : "of_rows", k->slabs[o]->type, 1,
                                  (int64_t[]){k->shape.block[side]});
    for (int done = 0; done < k->shape.block[side]; done += run)
      move_wide(b, IR_AT(fragments[o], ir_int(b->unit, done)),
                IR_AT(k->slabs[o], buffer, along, run_offset(k, side, ir_int(b->unit, done / run))), run);
  }
  IrExpr *at[2], *chosen[PRODUCT_OPERANDS];
  for (int side = 0; side < 2; side++) at[side] = begin_unrolled(b, side ? "c" : "r", k->shape.block[side]);
  for (int o = 0; o < product->operands.count; o++)
    chosen[o] = IR_AT(fragments[o], at[product->operands.items[o].of_column]);
  ir_begin_if(b, term ? product_has_term(product, &k->grid.renaming, element_at(k, 0, at[0]),
                                         element_at(k, 1, at[1]), term)
                      : ir_bool(b->unit, true));
  ir_update(b, product->update->store.op, sum_at(k, sums, at[0], at[1]), product_apply(product, chosen));
  end_choice(b);
  ir_end(b);
  ir_end(b);
}

// Of a warp's 16 rows, 8 columns and 4 terms, the item in lane 4g + t supplies term t of the rows g and g + 8
// and of the column g. It gets the sums of those rows in the columns 2t and 2t + 1.
static void multiply_by_mma(ProductKernel *k, IrVar *sums, IrExpr *buffer, IrExpr *along) {
  IrBuilder *b = &k->grid.b;
  IrExpr *term = remainder_by(k->grid.item, MMA_DEPTH),
         *group = quotient_by(remainder_by(k->grid.item, WARP), MMA_DEPTH);
  IrVar *fragments[2];
  for (int o = 0; o < 2; o++) {
    int side = k->product->operands.items[o].of_column, count = k->shape.block[side] / k->shape.run[side];
    fragments[side] = array_on_stack(b, side ? "of_columns" : "of_rows", DOALL_F64, 1, (int64_t[]){count});
    IrExpr *run = begin_unrolled(b, "run", count), *across = run_offset(k, side, run);
    if (side) across = ir_add(ir_sub(across, ir_times(term, 2)), group);
    ir_store(b, IR_AT(fragments[side], run), IR_AT(k->slabs[o], buffer, ir_add(along, term), across));
    ir_end(b);
  }
  IrExpr *row = ir_times(begin_unrolled(b, "r", k->shape.block[0] / 2), 2);
  IrExpr *run = begin_unrolled(b, "c", k->shape.block[1] / 2);
  IrExpr *square = vector_at(sum_at(k, sums, row, ir_times(run, 2)), 4);
  IrExpr *operands[] = {vector_at(IR_AT(fragments[0], row), 2), IR_AT(fragments[1], run), square};
  ir_store(b, square, ir_op(b->unit, OP_MMA, DOALL_F64, 4, operands));
  ir_end(b);
  ir_end(b);
}

// `start` is NULL unless the slab is at a ragged edge of the depth. Then it is where the slab starts.
static void multiply_slab(ProductKernel *k, IrVar *sums, IrExpr *buffer, IrExpr *terms, IrExpr *start) {
  IrBuilder *b = &k->grid.b;
  IrStmt *loop = loop_begin_stepped(b, "along", ir_int(b->unit, 0), terms, k->shape.mma ? MMA_DEPTH : 1);
  IrExpr *along = loop->loop.var->ref;
  loop->loop.unroll = terms->kind == EXPR_CONSTANT && !start ? k->shape.slab / (int)loop->loop.step : 1;
  if (k->shape.mma)
    multiply_by_mma(k, sums, buffer, along);
  else
    multiply_step(k, sums, buffer, along, start ? ir_add(start, along) : NULL);
  ir_end(b);
}

static IrExpr *identity_of(const ProductKernel *k) {
  return ir_identity(k->grid.b.unit, k->product->update->store.op, k->product->type);
}

static IrVar *start_sums(ProductKernel *k, const char *name) {
  IrBuilder *b = &k->grid.b;
  IrVar *sums = array_on_stack(b, name, k->product->type, 1, (int64_t[]){sum_count(k)});
  IrExpr *each = begin_unrolled(b, "s", sum_count(k));
  ir_store(b, IR_AT(sums, each), identity_of(k));
  ir_end(b);
  return sums;
}

static void end_stretch(ProductKernel *k, IrVar *totals, IrVar *sums) {
  IrBuilder *b = &k->grid.b;
  IrExpr *each = begin_unrolled(b, "s", sum_count(k));
  ir_update(b, OP_ADD, IR_AT(totals, each), IR_AT(sums, each));
  ir_store(b, IR_AT(sums, each), identity_of(k));
  ir_end(b);
}

static void fetch_all(ProductKernel *k, const SlabFetch *fetches, IrExpr *start, IrExpr *end) {
  guard_begin(&k->grid, ir_less(start, end));
  for (int o = 0; o < k->product->operands.count; o++) slab_fetch(k, &fetches[o], start);
  guard_end(&k->grid);
}

static IrExpr *buffer_for(ProductKernel *k, IrExpr *start) {
  return ir_let(&k->grid.b, "buffer", remainder_by(quotient_by(start, k->shape.slab), 2));
}

// What is left of the depth after the whole slabs.
static void accumulate_rest(ProductKernel *k, IrVar *sums, IrExpr *start) {
  IrExpr *buffer = buffer_for(k, start);
  guard_begin(&k->grid, ir_less(start, k->to));
  for (int o = 0; o < k->product->operands.count; o++) {
    SlabFetch fetch = slab_plan(k, o, true);
    slab_fetch(k, &fetch, start);
    slab_put(k, &fetch, start, buffer);
  }
  guard_end(&k->grid);
  grid_barrier(&k->grid);
  multiply_slab(k, sums, buffer, ir_let(&k->grid.b, "rest", ir_sub(k->to, start)),
                product_has_ragged_depth(k->product) ? start : NULL);
}

static IrVar *accumulate(ProductKernel *k) {
  IrBuilder *b = &k->grid.b;
  int slab = k->shape.slab, count = k->product->operands.count;
  IrVar *sums = start_sums(k, "sums");
  IrVar *totals = k->product->update->store.grouping == GROUPING_TREE ? start_sums(k, "totals") : NULL;
  SlabFetch fetches[PRODUCT_OPERANDS];
  for (int o = 0; o < count; o++) fetches[o] = slab_plan(k, o, false);
  IrExpr *end = ir_let(b, "end", ir_sub(k->to, remainder_by(k->to, slab)));
  fetch_all(k, fetches, k->from, end);
  IrExpr *start = begin_rolled(b, "start", k->from, end, slab), *buffer = buffer_for(k, start),
         *next = ir_let(b, "next", ir_plus(start, slab));
  for (int o = 0; o < count; o++) slab_put(k, &fetches[o], start, buffer);
  grid_barrier(&k->grid);
  fetch_all(k, fetches, next, end);
  ir_begin_if(b, product_has_ragged_depth(k->product)
                     ? ir_or(ir_less(start, k->common.from), ir_less(k->common.to, next))
                     : ir_bool(b->unit, false));
  if (product_has_ragged_depth(k->product)) multiply_slab(k, sums, buffer, ir_int(b->unit, slab), start);
  ir_begin_else(b);
  multiply_slab(k, sums, buffer, ir_int(b->unit, slab), NULL);
  end_choice(b);
  if (totals) {
    ir_begin_if(b, ir_equals(remainder_by(next, TREE_STRETCH), ir_int(b->unit, 0)));
    end_stretch(k, totals, sums);
    ir_end(b);
  }
  ir_end(b);
  accumulate_rest(k, sums, end);
  if (totals) end_stretch(k, totals, sums);
  return totals ? totals : sums;
}

static int column_run(const Product *product) { return WIDE_BYTES / doall_type_size(product->type); }

IrExpr *product_finish_is_aligned(const Product *product) {
  IrStmt columns = *product->column;
  columns.loop.body = (IrBlock){0};
  IrBuilder b = ir_builder(product->term->unit, &columns.loop.body, NULL);
  ir_append_all(&b, product->before);
  ir_append_all(&b, product->after);
  Region region = product_loops(product);
  Run run = run_of_length(&columns, column_run(product));
  IrExpr *whole = index_is_multiple(&region, loop_trips(&columns), run.length);
  return run.streams.count ? ir_and(whole, run_is_always_aligned(&run, &region)) : whole;
}

// `part` is NULL, or else the piece and the batch, under which the sums are saved as they are.
static void finish_elements(ProductKernel *k, IrVar *sums, IrVar *parts, IrExpr *const *part) {
  IrBuilder *b = &k->grid.b;
  const ProductShape *shape = &k->shape;
  int length = shape->aligned && !part ? shape->run[1] : 1;
  IrExpr *at[2], *place[2];
  for (int side = 0; side < 2; side++) {
    int step = side ? length : 1;
    at[side] = ir_times(begin_unrolled(b, side ? "c" : "r", shape->block[side] / step), step);
    place[side] = ir_let(b, side ? "column" : "row", element_at(k, side, at[side]));
  }
  ir_begin_if(b, ir_and(ir_less(place[0], k->length[0]), ir_less(place[1], k->length[1])));
  if (part) {
    ir_store(b, IR_AT(parts, part[0], part[1], place[0], place[1]), sum_at(k, sums, at[0], at[1]));
  } else {
    IrBlock across = {0};
    IrBuilder inner = ir_builder(b->unit, &across, k->product->update);
    IrStmt *loop = ir_begin_for(&inner, "column", place[1], place[1], LOOP_PARALLEL);
    IrExpr *column = loop->loop.var->ref;
    product_finish(&inner, k->product, &k->grid.renaming, place[0], column,
                   sum_at(k, sums, at[0], ir_add(at[1], ir_sub(column, place[1]))));
    Run run = run_of_length(loop, length);
    run_append(b, &run, (RunPlace){place[1], ir_int(b->unit, 1), ir_bool(b->unit, true)});
  }
  for (int depth = 0; depth < 3; depth++) ir_end(b);
}

// Neighbouring groups take neighbouring tiles of one piece, which share their operands in the cache.
static void place_group(ProductKernel *k, const ProductSplit *split, IrExpr **part) {
  Grid *g = &k->grid;
  IrExpr *counts[] = {split->pieces, product_batches(k->product), NULL, NULL};
  for (int side = 0; side < 2; side++) {
    k->length[side] = ir_let(g->host, side ? "columns" : "rows", loop_trips(product_side(k->product, side)));
    counts[2 + side] = ceiling_div_by(k->length[side], k->shape.tile[side]);
  }
  IrExpr *places[4];
  grid_begin_box(g, 4, counts, (const char *[]){"piece", "batch", "tile_down", "tile_across"}, places);
  part[0] = places[0];
  part[1] = places[1];
  if (k->product->batch.depth) index_locate(g->host, &g->b, &k->product->batch, part[1], &g->renaming);
  for (int side = 0; side < 2; side++)
    k->corner[side] = ir_let(&g->b, side ? "left" : "top", ir_times(places[2 + side], k->shape.tile[side]));
  IrExpr *depth = loop_trips(k->product->depth);
  k->from = split->parts ? ir_let(&g->b, "from", ir_mul(part[0], split->piece_length)) : ir_int(g->b.unit, 0);
  k->to = ir_let(&g->b, "to", split->parts ? ir_min(ir_add(k->from, split->piece_length), depth) : depth);
}

// The tile of a ragged product takes only the slabs in which some of its elements have terms.
static void narrow_depth(ProductKernel *k) {
  IrBuilder *b = &k->grid.b;
  IrRenaming *batch = &k->grid.renaming;
  IrExpr *last[2];
  for (int side = 0; side < 2; side++)
    last[side] = ir_let(b, side ? "right" : "bottom",
                        ir_min(ir_plus(k->corner[side], k->shape.tile[side]), k->length[side]));
  Patch patch = {k->corner[0], last[0], k->corner[1], last[1]};
  DepthRange any = product_terms(k->product, batch, &patch, false),
             all = product_terms(k->product, batch, &patch, true);
  k->common = (DepthRange){ir_let(b, "common_from", all.from), ir_let(b, "common_to", all.to)};
  k->from = ir_let(b, "from", ir_max(k->from, ir_times(quotient_by(any.from, k->shape.slab), k->shape.slab)));
  IrExpr *to = ir_max(ir_min(k->to, any.to), k->from);
  k->to = ir_let(b, "to", ir_select(product_reaches(k->product, batch, &patch), to, k->from));
}

void product_launch(const Mapper *m, IrBuilder *b, const Product *product, ProductShape shape,
                    const ProductSplit *split) {
  ProductKernel kernel = {.product = product, .shape = shape}, *k = &kernel;
  Grid *g = &k->grid;
  grid_open(g, m, b, product->row, shape.size, true);
  g->kernel.kind =
      arena_format(&m->unit->arena, "%dx%d%s", shape.tile[0], shape.tile[1], shape.aligned ? "_aligned" : "");
  for (int o = 0; o < product->operands.count; o++) {
    const Operand *operand = &product->operands.items[o];
    k->slabs[o] = grid_local(g, "slab", operand->expr->type, 3,
                             (int64_t[]){2, shape.slab, shape.tile[operand->of_column] + SLAB_PADDING});
  }
  IrExpr *part[2];
  place_group(k, split, part);
  if (product_is_ragged(product)) narrow_depth(k);
  place_item(k);
  IrVar *sums = accumulate(k);
  guard_begin(g, NULL);
  ir_begin_if(&g->b, is_above(split->pieces, 1));
  if (split->parts) finish_elements(k, sums, split->parts, part);
  ir_begin_else(&g->b);
  finish_elements(k, sums, NULL, NULL);
  end_choice(&g->b);
  guard_end(g);
  if (g->repeats) grid_barrier(g);
  grid_end_task(g);
  grid_close(g);
}
