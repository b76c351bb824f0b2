// Loops that finish one element of a matrix after another, each from a sum over elements before it.
//
//   for i, j { for k in 0..min(i, j) { a[i, j] -= a[i, k] * a[k, j] }; ... }
//
// The matrix is cut into tiles, and those on an anti-diagonal are independent. Most terms of a tile's sums
// read only other tiles, so they are added up beforehand:
//
//   for front { for tile, i, j { ready[tile, i, j] = the sum over the k that are ready }
//               for tile { for i, j in tile { a[i, j] += ready[tile, i, j] + the other terms; ... } } }
#include "kernels/schedule/blocks/blocks.h"
#include "kernels/schedule/parallelise/planner.h"

enum { SIDE = 48 };

// A loop that sums a product, in a part with an inner loop.
typedef struct {
  Part *part;
  IrStmt *loop;
  int sum;
} Site;

// The sites that have the same term share one product.
typedef struct {
  IrExpr *term; // in the coordinates and the depth
  IrStmt *update;
  IrExpr *low, *high; // of the depth, for all the tiles
  IrVar *ranges;      // [tile, tile, 2]: where the terms that are ready start and stop
  IrVar *ready;       // [tile of the front, SIDE, SIDE]
} Sum;

typedef struct {
  Plane plane;
  Region region;
  IrVar *depth;
  LIST(Site) sites;
  LIST(Sum) sums;
  IrExpr *counts[2];
} Tiler;

typedef struct {
  IrExpr *index[2];
  IrExpr *low[2], *high[2];
  IrExpr *corner[2]; // of a whole square that holds the tile and lies in the plane
  Region region;     // in which the coordinates range over the tile
} Tile;

static IrStmt *last_of(IrBlock block) { return block.items[block.count - 1]; }

static void find_site(Tiler *t, Part *part, int index) {
  IrBlock body = part->inner->loop.body;
  IrStmt *loop = body.items[index];
  IrExpr *term = is_parallel(loop) ? product_term(loop->loop.body) : NULL;
  IrStmt *hull = term ? loop_hull(&t->region, loop) : NULL;
  term = write_out_lets(t->plane.lets, write_out_lets(block_part(body, 0, index), term));
  if (!term || !hull || !bound_is_plain(&t->region, loop->loop.low) ||
      !bound_is_plain(&t->region, loop->loop.high))
    return;
  IrStmt *update = last_of(loop->loop.body);
  IrExpr *place = update->store.place;
  for (int d = 0; d < place->count; d++)
    if (place->count != 2 || !linear_same(place->operands[d], part->along[d])) return;
  term = plane_express(part, ir_substitute(term, loop->loop.var, t->depth->ref));
  Region unchanged = {.definitions = t->region.definitions};
  if (!region_invariant(&unchanged, term) || doall_type_size(term->type) < 4 ||
      !region_invariant(&unchanged, plane_express(part, ir_add(loop->loop.low, loop->loop.high))) ||
      !product_has_reuse(term, t->plane.along[0], t->plane.along[1]))
    return;
  int s = 0;
  while (s < t->sums.count &&
         !(ir_equal(t->sums.items[s].term, term) && t->sums.items[s].update->store.op == update->store.op))
    s++;
  if (s == t->sums.count)
    PUSH(&term->unit->arena, t->sums, (Sum){term, update, hull->loop.low, hull->loop.high, NULL, NULL});
  Sum *sum = &t->sums.items[s];
  sum->low = ir_min(sum->low, hull->loop.low);
  sum->high = ir_max(sum->high, hull->loop.high);
  PUSH(&term->unit->arena, t->sites, (Site){part, loop, s});
}

static Tile tile_at(const Tiler *t, IrExpr *down, IrExpr *across) {
  const Plane *plane = &t->plane;
  Tile tile = {.index = {down, across}};
  for (int axis = 0; axis < 2; axis++) {
    IrExpr *passed = ir_times(tile.index[axis], SIDE), *low = plane->low[axis], *high = plane->high[axis];
    if (plane->forward[axis]) {
      tile.low[axis] = ir_add(low, passed);
      tile.high[axis] = ir_min(ir_plus(tile.low[axis], SIDE), high);
      tile.corner[axis] = ir_min(tile.low[axis], ir_plus(high, -SIDE));
    } else {
      tile.high[axis] = ir_sub(high, passed);
      tile.corner[axis] = tile.low[axis] = ir_max(ir_plus(tile.high[axis], -SIDE), low);
    }
    region_range(&tile.region, plane->along[axis], tile.low[axis], tile.high[axis]);
  }
  return tile;
}

// False only if a part has no iteration in the tile.
static IrExpr *reaches_tile(const Tiler *t, Part *part, const Tile *tile) {
  IrExprs limits = {0};
  limits_add_loop(&limits, t->plane.outer);
  limits_add_loop(&limits, part->inner);
  EACH (limit, limits) {
    IrExpr *largest = region_bound(&tile->region, plane_express(part, *limit), true);
    *limit = largest ? largest : ir_int((*limit)->unit, 0);
  }
  return limits_hold(t->depth->ref->unit, limits);
}

typedef struct {
  const Tiler *tiler;
  const Tile *tile;
  IrBuilder *b;
  IrExpr *from, *to; // cells
} Narrowing;

// Leaves out the terms for which a load would read the tile itself, and those on the shorter side of them. It
// is true if they cannot be told.
static bool keep_clear(IrExpr *load, void *context) {
  Narrowing *n = context;
  if (load->kind != EXPR_LOAD || !ir_has_var(n->tiler->region.written, load->var)) return false;
  for (int d = 0; d < load->count; d++) {
    int64_t factor;
    IrExpr *rest;
    int axis = plane_axis_of(&n->tiler->plane, load->var, d);
    if (axis < 0 || !linear_split(load->operands[d], n->tiler->depth, &factor, &rest) || factor != 1 ||
        !region_invariant(&n->tile->region, rest))
      continue;
    IrExpr *start = ir_sub(n->tile->low[axis], rest), *stop = ir_sub(n->tile->high[axis], rest);
    ir_begin_if(n->b, ir_less(ir_sub(n->to, stop), ir_sub(start, n->from)));
    ir_store(n->b, n->to, ir_min(n->to, start));
    ir_begin_else(n->b);
    ir_store(n->b, n->from, ir_max(n->from, stop));
    ir_end(n->b);
    return false;
  }
  return true;
}

static IrExpr *range_end(const Sum *sum, const Tile *tile, int end) {
  return IR_AT(sum->ranges, tile->index[0], tile->index[1], ir_int(sum->term->unit, end));
}

// A term is ready if every element of the tile that has the sum has that term.
static bool find_ranges(IrBuilder *b, Tiler *t, int s) {
  Sum *sum = &t->sums.items[s];
  IrExpr *zero = ir_int(b->unit, 0), *index[2];
  sum->ranges = ir_allocate(b, ir_new_array(b->unit, "ready_terms", DOALL_I64, 3,
                                            (IrExpr *[]){t->counts[0], t->counts[1], ir_int(b->unit, 2)}));
  for (int axis = 0; axis < 2; axis++)
    index[axis] = ir_begin_for(b, "tile", zero, t->counts[axis], LOOP_IN_ORDER)->loop.var->ref;
  Tile tile = tile_at(t, index[0], index[1]);
  Narrowing n = {t, &tile, b, ir_cell(b, "from", sum->low), ir_cell(b, "to", sum->high)};
  IrExpr *wanted = ir_bool(b->unit, false);
  EACH (site, t->sites) {
    if (site->sum != s) continue;
    IrExpr *from = region_bound(&tile.region, plane_express(site->part, site->loop->loop.low), true),
           *to = region_bound(&tile.region, plane_express(site->part, site->loop->loop.high), false);
    if (!from || !to) return false;
    IrExpr *reaches = ir_let(b, "reaches", reaches_tile(t, site->part, &tile));
    wanted = ir_or(wanted, reaches);
    ir_store(b, n.from, ir_select(reaches, ir_max(n.from, from), n.from));
    ir_store(b, n.to, ir_select(reaches, ir_min(n.to, to), n.to));
  }
  if (ir_any_expr(sum->term, keep_clear, &n)) return false;
  IrExpr *some = ir_let(b, "some", ir_and(wanted, ir_less(n.from, n.to)));
  ir_store(b, range_end(sum, &tile, 0), ir_select(some, n.from, sum->low));
  ir_store(b, range_end(sum, &tile, 1), ir_select(some, n.to, sum->low));
  ir_end(b);
  ir_end(b);
  return true;
}

static IrStmt *begin_tiles(IrBuilder *b, const Tiler *t, IrExpr *front, Tile *tile) {
  IrExpr *next = ir_plus(front, 1);
  IrStmt *tiles = ir_begin_for(b, "tile", at_least(ir_sub(next, t->counts[1]), 0), ir_min(next, t->counts[0]),
                               LOOP_PARALLEL);
  *tile = tile_at(t, tiles->loop.var->ref, ir_sub(front, tiles->loop.var->ref));
  return tiles;
}

static void sum_ready(IrBuilder *b, const Tiler *t, const Sum *sum, IrExpr *front) {
  Tile tile;
  IrExpr *offsets[2];
  IrRenaming renaming = {0};
  begin_tiles(b, t, front, &tile);
  for (int axis = 0; axis < 2; axis++) {
    IrVar *along = t->plane.along[axis];
    offsets[axis] =
        ir_begin_for(b, along->name, ir_int(b->unit, 0), ir_int(b->unit, SIDE), LOOP_PARALLEL)->loop.var->ref;
    ir_rename_value(&renaming, along, ir_add(tile.corner[axis], offsets[axis]));
  }
  // The minimum and the maximum change nothing, but show how far the loop can reach.
  IrExpr *from = ir_max(ir_let(b, "from", range_end(sum, &tile, 0)), sum->low),
         *to = ir_min(ir_let(b, "to", range_end(sum, &tile, 1)), sum->high);
  IrOp op = sum->update->store.op;
  IrExpr *total = ir_cell(b, "total", ir_identity(b->unit, op, sum->term->type));
  ir_rename_value(&renaming, t->depth, ir_begin_for(b, "term", from, to, LOOP_PARALLEL)->loop.var->ref);
  ir_update(b, op, total, ir_renamed(&renaming, sum->term))->store.grouping = sum->update->store.grouping;
  ir_end(b);
  ir_store(b, IR_AT(sum->ready, tile.index[0], offsets[0], offsets[1]), total);
  for (int loop = 0; loop < 3; loop++) ir_end(b);
}

// Makes a site start from the sum of the ready terms, and add those before and after them.
static void add_the_rest(const Tiler *t, const Site *site, const Tile *tile) {
  const Sum *sum = &t->sums.items[site->sum];
  IrStmt *loop;
  IrBuilder b = plan_replace(sum->term->unit, site->loop, &loop);
  IrStmt *update = last_of(loop->loop.body);
  IrExpr *place = update->store.place, *const *along = site->part->along;
  IrExpr *ready =
      IR_AT(sum->ready, tile->index[0], ir_sub(along[0], tile->corner[0]), ir_sub(along[1], tile->corner[1]));
  update->store.place = ir_cell(&b, "total", ready);
  loop->loop.source = NULL;
  IrExpr *from = ir_let(&b, "from", range_end(sum, tile, 0)), *to = ir_let(&b, "to", range_end(sum, tile, 1));
  loop_append_part(&b, loop, loop->loop.low, ir_min(loop->loop.high, from));
  loop_append_part(&b, loop, ir_max(loop->loop.low, to), loop->loop.high);
  ir_begin_if(&b, ir_less(loop->loop.low, loop->loop.high));
  ir_update(&b, update->store.op, place, update->store.place)->store.grouping = update->store.grouping;
}

static bool forget_source(IrStmt *stmt, void *context) {
  (void)context;
  if (stmt->kind == STMT_FOR) stmt->loop.source = NULL;
  return false;
}

// The outer loop goes over the iterations in which any part is in the tile, and each part tests for itself.
static IrStmt *narrow_to_tile(const Tiler *t, const Tile *tile) {
  IrStmt reach = *t->plane.outer, *outer = arena_copy(&loop_unit(&reach)->arena, &reach, sizeof reach);
  outer->loop.body = (IrBlock){0};
  IrBuilder b = ir_builder(loop_unit(outer), &outer->loop.body, outer);
  ir_append_all(&b, t->plane.lets);
  IrExpr *low = NULL, *high = NULL;
  EACH (part, t->plane.parts) {
    IrExprs limits = {0};
    for (int axis = 0; axis < 2; axis++) {
      PUSH(&b.unit->arena, limits, ir_sub(part->along[axis], tile->low[axis]));
      PUSH(&b.unit->arena, limits, ir_sub(ir_plus(tile->high[axis], -1), part->along[axis]));
    }
    if (part->inner) limits_narrow(&limits, part->inner);
    ir_begin_if(&b, limits_hold(b.unit, limits));
    ir_append_all(&b, part->statements);
    ir_end(&b);
    if (part->inner) {
      IrExpr *index = ir_renamed(&part->inverse, outer->loop.var->ref);
      reach.loop.low = region_bound(&tile->region, index, false);
      reach.loop.high = ir_plus(region_bound(&tile->region, index, true), 1);
    } else {
      reach.loop.low = reach.loop.high = NULL;
      limits_narrow(&limits, &reach);
    }
    low = low && !ir_equal(low, reach.loop.low) ? ir_min(low, reach.loop.low) : reach.loop.low;
    high = high && !ir_equal(high, reach.loop.high) ? ir_max(high, reach.loop.high) : reach.loop.high;
  }
  outer->loop.low = ir_max(outer->loop.low, low);
  outer->loop.high = ir_min(outer->loop.high, high);
  ir_any_stmt(ir_only(&outer), forget_source, NULL);
  return outer;
}

static void append_fronts(IrBuilder *b, Tiler *t) {
  IrExpr *side = ir_int(b->unit, SIDE);
  EACH (sum, t->sums)
    sum->ready = ir_allocate(
        b, ir_new_array(b->unit, "ready", sum->term->type, 3, (IrExpr *[]){t->counts[0], side, side}));
  IrExpr *fronts = ir_plus(ir_add(t->counts[0], t->counts[1]), -1);
  IrExpr *front = ir_begin_for(b, "front", ir_int(b->unit, 0), fronts, LOOP_IN_ORDER)->loop.var->ref;
  EACH (sum, t->sums) sum_ready(b, t, sum, front);
  Tile tile;
  IrStmt *tiles = begin_tiles(b, t, front, &tile);
  EACH (site, t->sites) add_the_rest(t, site, &tile);
  ir_append(b, narrow_to_tile(t, &tile));
  simplify(b->unit, &tiles->loop.body);
  updates_to_stores(tiles);
}

// The products read their operands for the whole of each square.
static IrExpr *operands_exist(const Tiler *t) {
  const Plane *plane = &t->plane;
  IrExpr *all = ir_bool(t->depth->ref->unit, true);
  Region box = {0};
  for (int axis = 0; axis < 2; axis++) {
    region_range(&box, plane->along[axis], plane->low[axis], plane->high[axis]);
    all = ir_and(all, is_above(ir_sub(plane->high[axis], plane->low[axis]), SIDE));
  }
  EACH (sum, t->sums) {
    region_range(&box, t->depth, sum->low, sum->high);
    IrExpr *inside = region_stays_inside(&box, sum->term);
    if (!inside) return NULL;
    all = ir_and(all, inside);
  }
  return all;
}

// Sums that read only what was there before the loop are better taken whole, from a copy.
static bool feeds_itself(IrFunction *function, const Tiler *t) {
  IrStmt *outer = t->plane.outer;
  Dependences carried = depend_carried(loop_unit(outer), function, outer);
  EACH (dependence, carried)
    EACH (site, t->sites)
      if (dependence->kind == DEPEND_FLOW && !dependence->commutes &&
          touches_of(site->loop->loop.body, dependence->var).count)
        return true;
  return false;
}

static bool may_have_site(IrStmt *loop, void *context) {
  (void)context;
  return is_parallel(loop) && product_term(loop->loop.body);
}

bool block_elements(IrFunction *function, IrStmt *loop, Blocked *blocked) {
  Unit *unit = loop_unit(loop);
  IrBuilder b = ir_builder(unit, &blocked->body, loop);
  Tiler t = {.depth = ir_new_value(unit, "term", DOALL_I64, 1)};
  if (!ir_any_stmt(loop->loop.body, may_have_site, NULL) || !plane_find(function, loop, &b, &t.plane))
    return false;
  t.region = region_of(loop);
  EACH (part, t.plane.parts)
    for (int i = 0; part->inner && i < part->inner->loop.body.count; i++) find_site(&t, part, i);
  blocked->applies = t.sums.count && feeds_itself(function, &t) ? operands_exist(&t) : NULL;
  if (!blocked->applies) return false;
  for (int axis = 0; axis < 2; axis++)
    t.counts[axis] = ceiling_div_by(ir_sub(t.plane.high[axis], t.plane.low[axis]), SIDE);
  for (int s = 0; s < t.sums.count; s++)
    if (!find_ranges(&b, &t, s)) return false;
  append_fronts(&b, &t);
  return true;
}
