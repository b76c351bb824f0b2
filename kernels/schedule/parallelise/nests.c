// Changes the order of the iterations of two loops, one inside the other.
//
// A wavefront shears the inner loop until no dependence goes back along it, and cuts the plane into tiles. A
// tile then needs only those above it and to its left, so the tiles of an anti-diagonal are independent:
//
//   for front { for row of tiles (parallel) { for i in the tile { for j in the tile { ... } } } }
//
// On a CPU, each tile of a grid then has vectors along its own fronts (kernels/cpu/lockstep.c). A loop around
// a grid, over time or over planes, is tiled with the grid's rows instead, and its tiles take whole rows.
#include "kernels/schedule/grid.h"
#include "kernels/schedule/parallelise/planner.h"

enum { STEEPEST_SKEW = 8 };

// The sheared plane: row r is the iteration low + r, and its column c is the inner iteration first + c - skew
// * r.
typedef struct {
  IrStmt *outer, *inner;
  int skew;
  bool layered; // the inner loop is a grid
  IrExpr *first, *rows;
  IrExpr *tile_rows, *tile_columns;
} Plane;

static void append_tile(IrBuilder *b, const Plane *plane, IrExpr *down, IrExpr *across) {
  IrBlock body = plane->outer->loop.body;
  IrExpr *top = ir_mul(down, plane->tile_rows), *zero = ir_int(b->unit, 0);
  IrExpr *height = ir_min(plane->tile_rows, ir_sub(plane->rows, top));
  IrExpr *row = ir_add(top, ir_begin_for(b, "row", zero, height, LOOP_IN_ORDER)->loop.var->ref);
  IrRenaming renaming = {0};
  ir_rename_value(&renaming, plane->outer->loop.var,
                  ir_let(b, plane->outer->loop.var->name, ir_add(plane->outer->loop.low, row)));
  ir_append_all(b, ir_clone(b->unit, block_part(body, 0, body.count - 1), &renaming));
  IrExpr *left =
      ir_add(plane->first, ir_sub(ir_mul(across, plane->tile_columns), ir_times(row, plane->skew)));
  IrExpr *from = ir_let(b, "from", ir_max(ir_renamed(&renaming, plane->inner->loop.low), left));
  IrExpr *to = ir_min(ir_renamed(&renaming, plane->inner->loop.high), ir_add(left, plane->tile_columns));
  // The minimum changes nothing, but shows the mappings how much work a tile is.
  IrExpr *width = ir_min(plane->tile_columns, ir_sub(ir_max(to, from), from));
  IrExpr *column = ir_begin_for(b, "column", zero, width, LOOP_IN_ORDER)->loop.var->ref;
  ir_rename_value(&renaming, plane->inner->loop.var,
                  ir_let(b, plane->inner->loop.var->name, ir_add(from, column)));
  ir_append_all(b, ir_clone(b->unit, plane->inner->loop.body, &renaming));
  ir_end(b);
  ir_end(b);
}

static void append_fronts(IrBuilder *b, Plane *plane, IrExpr *first, IrExpr *end) {
  plane->first = ir_let(b, "first", first);
  plane->rows = ir_let(b, "rows", loop_trips(plane->outer));
  IrExpr *span = ir_sub(ir_max(end, plane->first), plane->first);
  IrExpr *columns = ir_let(b, "columns", at_least(ir_add(span, ir_times(plane->rows, plane->skew)), 1));
  plane->tile_rows = ir_let(b, "tile_rows", plan_tile(plane->rows, plane->layered ? SIDE_LAYERS : SIDE_ROWS));
  plane->tile_columns =
      ir_let(b, "tile_columns", plan_tile(columns, plane->layered ? SIDE_STRIP : SIDE_COLUMNS));
  IrExpr *down = ir_let(b, "tiles_down", ceiling_div(plane->rows, plane->tile_rows));
  IrExpr *across = ir_let(b, "tiles_across", ceiling_div(columns, plane->tile_columns));
  IrExpr *front =
      ir_begin_for(b, "front", ir_int(b->unit, 0), ir_plus(ir_add(down, across), -1), LOOP_IN_ORDER)
          ->loop.var->ref;
  IrExpr *next = ir_plus(front, 1);
  IrExpr *low = at_least(ir_sub(next, across), 0), *high = ir_min(next, down);
  if (plane->layered && plane->skew) {
    // Many steps shear the plane into a thin band, and nearly all of a front's tiles miss it.
    IrExpr *shift = ir_times(plane->tile_rows, plane->skew), *pitch = ir_add(plane->tile_columns, shift);
    IrExpr *passed = ir_sub(ir_mul(front, plane->tile_columns), ir_add(span, shift));
    low = ir_max(low, quotient(at_least(passed, 0), pitch));
    high = ir_min(high, ceiling_div(ir_mul(next, plane->tile_columns), pitch));
  }
  IrStmt *tiles = loop_begin_like(b, plane->inner, low, high);
  tiles->loop.mode = LOOP_PARALLEL;
  tiles->loop.var->name = "tile";
  append_tile(b, plane, tiles->loop.var->ref, ir_sub(front, tiles->loop.var->ref));
}

// An inner loop whose iterations update one element is parallel only while they are updates.
static bool order_sharers(IrStmt *stmt, void *array) {
  if (stmt->kind == STMT_FOR && ir_has_var(suspect_updates(stmt), array)) stmt->loop.mode = LOOP_IN_ORDER;
  return false;
}

void updates_to_stores(IrStmt *loop) {
  IrVars written = region_of(loop).written;
  EACH (array, written) {
    IrBlock writes = (*array)->rank && is_read(loop->loop.body, *array) ? writes_of(loop->loop.body, *array)
                                                                        : (IrBlock){0};
    if (writes.count) ir_any_stmt(loop->loop.body, order_sharers, *array);
    EACH (item, writes) {
      IrStmt *write = *item;
      if (write->kind == STMT_UPDATE)
        write->store.value = ir_binary(write->store.op, write->store.place, write->store.value);
      write->kind = STMT_STORE;
    }
  }
}

bool plan_is_layered(const Planner *p, IrStmt *loop) {
  IrStmt *inner = p->enclosed ? NULL : grid_inner_loop(loop);
  return inner && grid_find(inner, &(Grid){0}) && grid_inner_loop(inner);
}

static void note_wavefront(Planner *p, IrStmt *loop, const Plane *plane) {
  Grid grid;
  bool is_grid = grid_find(plane->layered ? plane->inner : loop, &grid);
  if (is_grid && !plane->layered) tables_mark_passing(p->function, &grid);
  if (is_grid) record_remark(grid.inner, "on a CPU, each tile has vectors along its own fronts");
  plan_note(p, loop, METHOD_WAVEFRONT, NULL);
  plan_note(p, plane->layered ? grid.inner : plane->inner, METHOD_WAVEFRONT, NULL);
  plan_charge(p, plane->layered ? COST_LAYERS : is_grid ? COST_GRID : COST_WAVEFRONT);
  p->progress.reach = REACH_INNER_LOOP;
}

bool remedy_wavefront(Planner *p, IrStmt *loop, unsigned allowed) {
  (void)allowed;
  IrBlock body = loop->loop.body;
  if (!body.count || body.items[body.count - 1]->kind != STMT_FOR) return false;
  free_cells(p, body.items[body.count - 1]);
  simplify(p->unit, &loop->loop.body);
  loop = pack_place(p, loop);
  Plane plane = {.inner = grid_inner_loop(loop), .layered = plan_is_layered(p, loop)};
  int64_t trips;
  if (!plane.inner || (loop_constant_trips(plane.inner, &trips) && trips <= STEEPEST_SKEW)) return false;
  Region region = region_of(loop);
  IrExpr *first = region_bound(&region, plane.inner->loop.low, false),
         *end = region_bound(&region, plane.inner->loop.high, true);
  updates_to_stores(loop);
  plane.skew = first && end ? depend_least_skew(p->unit, p->function, loop, STEEPEST_SKEW) : -1;
  if (plane.skew < 0) return false;
  note_wavefront(p, loop, &plane);
  IrBuilder b = plan_replace(p->unit, loop, &plane.outer);
  ir_begin_if(&b, ir_less(plane.outer->loop.low, plane.outer->loop.high));
  append_fronts(&b, &plane, first, end);
  return true;
}

// Whether each iteration of `inner` works on the same elements at every step, as a particle does. With the
// steps inside, those stay in registers.
static bool stays_put(IrStmt *steps, IrStmt *inner) {
  bool has_loops = ir_contains(steps->loop.body, IR_KIND(STMT_FOR));
  Touches touches = touches_of(steps->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    bool by_column = place->count > 1 && ir_mentions(place->operands[place->count - 1], inner->loop.var);
    if (ir_mentions(place, inner->loop.var) &&
        (ir_mentions(place, steps->loop.var) || (by_column && has_loops)))
      return false;
  }
  return !sharing_of(inner).ordered;
}

// Moves a parallel loop outside one that is in order, so that the nest is one kernel and not one for each
// iteration.
bool remedy_interchange(Planner *p, IrStmt *loop, unsigned allowed) {
  IrStmt *inner = p->enclosed ? NULL : grid_inner_loop(loop);
  Region region = region_of(loop);
  if (!inner || !is_parallel(inner) ||
      ir_contains(block_part(loop->loop.body, 0, loop->loop.body.count - 1), IR_KIND(STMT_CHECK)) ||
      !region_invariant(&region, inner->loop.low) || !region_invariant(&region, inner->loop.high))
    return false;
  IrBuilder b = plan_replace(p->unit, loop, &loop);
  IrBuilder sunk = ir_builder(p->unit, &loop->loop.body, loop);
  loop->loop.body.count--;
  ir_append_all(&sunk, inner->loop.body);
  inner->loop.body = (IrBlock){0};
  PUSH(&p->unit->arena, inner->loop.body, loop);
  ir_append(&b, inner);
  if (!plan_is_free(p, inner)) return false;
  plan_note(p, inner, METHOD_INTERCHANGE, NULL);
  plan_note(p, loop, METHOD_INTERCHANGE, NULL);
  Cost cost = stays_put(loop, inner) ? COST_STEPS_INSIDE : COST_INTERCHANGE;
  if (!plan_attempt(p, loop, remedy_interchange, allowed)) plan_charge(p, cost);
  p->progress.reach = REACH_INNER_LOOP;
  return true;
}
