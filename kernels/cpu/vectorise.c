// Chooses how one core runs each loop.
#include "kernels/cpu/batch.h"
#include "kernels/cpu/borders.h"
#include "kernels/cpu/lockstep.h"

static void vectorise_child(const void *v, IrBuilder *b, IrBlock block) { vectorise_block(v, b, block); }

static bool pays_once_hoisted(const Core *core, IrStmt *loop) {
  hoist_gathers(core, loop);
  return lanes_pay(core, loop);
}

// Loops of a constant length are written out by the compiler, and need no packing.
static bool is_tiny(const Product *product) {
  const int64_t longest = 16;
  IrStmt *const sides[] = {product->row, product->column, product->depth};
  int64_t trips;
  for (size_t s = 0; s < sizeof sides / sizeof *sides; s++)
    if (!loop_constant_trips(sides[s], &trips) || trips > longest) return false;
  return true;
}

void vectorise(const Vectoriser *v, IrBuilder *b, IrStmt *stmt) {
  Product product;
  Fold fold;
  Batch batch;
  IrStmt *parts[2];
  IrBlock split = {0};
  IrBuilder splitting = ir_builder(b->unit, &split, stmt);
  b->span = stmt->span;
  b->origin = stmt->origin;
  if (stmt->kind != STMT_FOR || stmt->loop.mode == LOOP_IN_ORDER) {
    if (!lockstep_run(v, b, stmt) && !overlap_run(v, b, stmt)) ir_append_rebuilt(b, stmt, vectorise_child, v);
  } else if (v->products && product_find(stmt, &product) && !is_tiny(&product)) {
    ir_begin_if(b, product_is_roomy(&product));
    cpu_run_product(v->core, b, &product);
    ir_begin_else(b);
    vectorise(&(Vectoriser){v->core, false, v->streams, v->shared, v->unread}, b, loop_clone(stmt));
    ir_end(b);
  } else if (transpose_side(v->core, stmt)) {
    transpose_tiles(v, b, stmt);
  } else if (batch_find(v->core, v->shared, stmt, &batch) && batch_run(v, b, &batch)) {
    return;
  } else if (columns_split(v->core, stmt, parts)) {
    vectorise_block(v, b, (IrBlock){parts, 2, 0});
  } else if (strip_find(v->core, stmt, &fold)) {
    strip_columns(v, b, &fold);
  } else if (borders_split(&splitting, stmt) || runs_split(&splitting, stmt)) {
    vectorise_block(v, b, split);
  } else if (pays_once_hoisted(v->core, stmt)) {
    widen_loop(v, b, stmt, lanes_of(v->core, stmt).count);
  } else if (jam_rows(v->core, &splitting, stmt)) {
    vectorise_block(v, b, split);
  } else if (!sift_loop(b, stmt)) {
    if (v->shared && v->shared->depth) foresee_targets(v->core, stmt);
    ir_append_rebuilt(b, stmt, vectorise_child, v);
  }
}

void vectorise_block(const Vectoriser *v, IrBuilder *b, IrBlock block) {
  EACH (stmt, block) vectorise(v, b, *stmt);
}

int vectorise_granule(const Core *core, IrStmt *loop) {
  int side = transpose_side(core, loop);
  if (side) return side;
  Batch batch;
  IrStmt *parts[2];
  if (batch_find(core, NULL, loop, &batch)) return batch.lanes;
  if (columns_split(core, loop, parts) || strip_find(core, loop, &(Fold){0})) return STRIP_GRANULE;
  loop = loop_clone(loop);
  return pays_once_hoisted(core, loop) ? lanes_of(core, loop).count : 1;
}
