// An item fetches its share of a slab as raw loads, and evaluates the operand only when it puts them in local
// memory, so nothing waits for them while the slab before is multiplied. Places beyond an edge repeat the
// last row, column or term: they are never used, and need no branch.
#include "kernels/gpu/product.h"

// Along the depth, neighbouring items fetch one sector of memory from each row, or at most this many
// elements.
enum { SECTOR_BYTES = 32, MOST_ALONG = 8 };

Region product_loops(const Product *product) {
  Region region = {0};
  IrStmt *own[] = {product->row, product->column, product->depth};
  for (int d = -3; d < product->batch.depth; d++) {
    IrStmt *loop = d < 0 ? own[d + 3] : product->batch.loops[d];
    ir_map_set(&region.definitions, loop->loop.var, loop);
  }
  return region;
}

static void find_loads(IrExpr *expr, IrExprs *loads) {
  if (expr->kind != EXPR_LOAD || !expr->count) {
    for (int i = 0; i < expr->count; i++) find_loads(expr->operands[i], loads);
    return;
  }
  EACH (load, *loads)
    if (ir_equal(*load, expr)) return;
  PUSH(&expr->unit->arena, *loads, expr);
}

// The loop along which an item fetches neighbours.
static IrStmt *direction(const Product *product, const Operand *operand) {
  return product_runs_across(product, operand) ? product_side(product, operand->of_column) : product->depth;
}

static int widest(const Product *product, const Operand *operand, IrExprs loads) {
  int size = doall_type_size(operand->expr->type);
  bool consecutive = false;
  EACH (load, loads) consecutive |= index_is_consecutive(*load, direction(product, operand)->loop.var);
  return !consecutive ? 1 : size < 4 ? WIDE_BYTES / 4 : WIDE_BYTES / size;
}

IrExpr *slab_is_aligned(const Product *product) {
  Unit *unit = product->term->unit;
  Region region = product_loops(product);
  IrExpr *aligned = ir_bool(unit, true);
  EACH (operand, product->operands) {
    IrExprs loads = {0};
    find_loads(operand->expr, &loads);
    IrStmt *loop = direction(product, operand);
    int width = widest(product, operand, loads);
    if (loop != product->depth)
      aligned = ir_and(aligned, index_is_multiple(&region, loop_trips(loop), width));
    EACH (load, loads) {
      if (!index_is_consecutive(*load, loop->loop.var)) continue;
      IrExpr *first = index_flat(ir_substitute(*load, loop->loop.var, loop->loop.low));
      aligned = ir_and(aligned, index_is_multiple(&region, first, width));
    }
  }
  return aligned;
}

IrExpr *slab_is_narrow(const Product *product) {
  Unit *unit = product->term->unit;
  IrExprs loads = {0};
  EACH (operand, product->operands) find_loads(operand->expr, &loads);
  IrExpr *narrow = ir_bool(unit, true);
  EACH (load, loads) {
    if ((*load)->var->strided) return ir_bool(unit, false);
    narrow = ir_and(narrow, is_below(array_elements((*load)->var), UINT32_MAX));
  }
  return narrow;
}

SlabFetch slab_plan(ProductKernel *k, int operand, bool partial) {
  const Operand *source = &k->product->operands.items[operand];
  SlabFetch fetch = {
      .operand = operand, .partial = partial, .across = product_runs_across(k->product, source)};
  find_loads(source->expr, &fetch.loads);
  int share = k->shape.tile[source->of_column] * k->shape.slab / k->shape.size;
  fetch.width = k->shape.aligned && !partial ? widest(k->product, source, fetch.loads) : 1;
  if (fetch.width > share) fetch.width = share;
  fetch.turns = share / fetch.width;
  EACH (load, fetch.loads)
    ir_add_var(&fetch.held, array_on_stack(&k->grid.b, "fetched", (*load)->type, 1, (int64_t[]){share}));
  return fetch;
}

typedef struct {
  IrExpr *turn, *across, *along; // where the item's neighbours start in the slab
} Spot;

static Spot begin_turns(ProductKernel *k, const SlabFetch *fetch) {
  const Operand *operand = &k->product->operands.items[fetch->operand];
  IrBuilder *b = &k->grid.b;
  int side = k->shape.tile[operand->of_column], width = fetch->width;
  int sector = SECTOR_BYTES / doall_type_size(operand->expr->type);
  if (sector > MOST_ALONG) sector = MOST_ALONG;
  // The items that share a line of the slab, or a sector, and the lines or sectors that one turn covers.
  int together = (fetch->across ? side : sector) / width;
  Spot spot = {.turn = begin_unrolled(b, "turn", fetch->turns)};
  IrExpr *slot = ir_let(
      b, "slot", ir_add(ir_times(spot.turn, k->shape.size), remainder_by(k->grid.item, k->shape.size)));
  IrExpr *within = ir_times(remainder_by(slot, together), width), *line = quotient_by(slot, together);
  spot.across = ir_let(b, "across", fetch->across ? within : remainder_by(line, side));
  spot.along =
      ir_let(b, "along", fetch->across ? line : ir_add(within, ir_times(quotient_by(line, side), sector)));
  return spot;
}

// A part of an operand, at the neighbour of a spot that is `step` further on.
static IrExpr *evaluate(ProductKernel *k, const SlabFetch *fetch, IrExpr *part, Spot spot, IrExpr *start,
                        IrExpr *step) {
  Operand operand = k->product->operands.items[fetch->operand];
  int side = operand.of_column;
  operand.expr = part;
  IrExpr *last = ir_plus(k->length[side], fetch->across ? -fetch->width : -1);
  IrExpr *across = ir_min(ir_add(k->corner[side], spot.across), last), *along = ir_add(start, spot.along);
  if (fetch->partial) along = ir_min(along, ir_plus(k->to, -1));
  return product_operand(k->product, &operand, &k->grid.renaming,
                         fetch->across ? ir_add(across, step) : across,
                         fetch->across ? along : ir_add(along, step));
}

void slab_fetch(ProductKernel *k, const SlabFetch *fetch, IrExpr *start) {
  IrBuilder *b = &k->grid.b;
  const IrVar *along = direction(k->product, &k->product->operands.items[fetch->operand])->loop.var;
  Spot spot = begin_turns(k, fetch);
  for (int i = 0; i < fetch->loads.count; i++) {
    int together = index_is_consecutive(fetch->loads.items[i], along) ? fetch->width : 1;
    for (int step = 0; step < fetch->width; step += together) {
      IrExpr *source = evaluate(k, fetch, fetch->loads.items[i], spot, start, ir_int(b->unit, step));
      move_wide(b, IR_AT(fetch->held.items[i], ir_plus(ir_times(spot.turn, fetch->width), step)),
                k->shape.narrow ? index_narrowed(source) : source, together);
    }
  }
  ir_end(b);
}

// The operand in terms of what has been fetched.
static IrExpr *with_held(const SlabFetch *fetch, IrExpr *expr, IrExpr *position) {
  for (int i = 0; i < fetch->loads.count; i++)
    if (ir_equal(expr, fetch->loads.items[i])) return IR_AT(fetch->held.items[i], position);
  IrExpr *operands[IR_MAX_RANK];
  for (int i = 0; i < expr->count; i++) operands[i] = with_held(fetch, expr->operands[i], position);
  return expr->count ? ir_with_operands(expr, operands) : expr;
}

void slab_put(ProductKernel *k, const SlabFetch *fetch, IrExpr *start, IrExpr *buffer) {
  IrBuilder *b = &k->grid.b;
  const Operand *operand = &k->product->operands.items[fetch->operand];
  IrVar *slab = k->slabs[fetch->operand];
  Spot spot = begin_turns(k, fetch);
  bool wide = fetch->across && fetch->width > 1;
  IrVar *line = wide ? array_on_stack(b, "line", slab->type, 1, (int64_t[]){fetch->width}) : NULL;
  IrExpr *step = begin_unrolled(b, "step", fetch->width),
         *position = ir_add(ir_times(spot.turn, fetch->width), step);
  IrExpr *value = evaluate(k, fetch, with_held(fetch, operand->expr, position), spot, start, step);
  // The matrix instruction takes four terms at a time. Those past the end are -0, which changes no sum.
  if (fetch->partial && k->shape.mma)
    value = ir_select(ir_less(ir_add(start, spot.along), k->to), value,
                      ir_float(b->unit, value->type, operand->of_column ? 0.0 : -0.0));
  ir_store(b, wide ? IR_AT(line, step) : IR_AT(slab, buffer, ir_add(spot.along, step), spot.across), value);
  ir_end(b);
  if (wide)
    move_wide(b, IR_AT(slab, buffer, spot.along, spot.across), IR_AT(line, ir_int(b->unit, 0)), fetch->width);
  ir_end(b);
}
