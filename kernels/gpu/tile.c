// Gives each work-group a rectangle of two parallel loops. Neighbouring items take neighbouring columns, and
// each takes a few consecutive rows, so that a stencil finds most of its points in registers or in the cache.
//
// Reads that go down the columns, and stencils of many points, go through a window in local memory:
//
//   for i, j { b[i, j] = a[j, i] }
//
// becomes
//
//   together { window[y, x] = a[j0 + y, i0 + x] }; barrier; b[i, j] = window[j - j0, i - i0]
//
// A window's rows have an odd length, so its columns are spread over all the banks.
#include "kernels/gpu/kernels.h"

enum { WIDEST_HALO = 16 };

// The reads of one array that differ only by constants, in the two dimensions that move with the tile.
typedef struct {
  IrExpr *model;
  int dimension[2];        // in the array: the outer, and then the last
  int side[2];             // the loops that they move with: 0 for the rows, and 1 for the columns
  int64_t low[2], high[2]; // of the distances from the model
  IrExprs places;
} Window;

typedef struct {
  Nest nest; // ends with the row loop and the column loop
  IrStmt *sides[2];
  int size, item_rows;
  int64_t length[2];
  LIST(Window) windows;
} Tiling;

static bool reads_down(Touches touches, const IrStmt *row, const IrStmt *column) {
  EACH (touch, touches)
    if (!touch->written && index_is_consecutive(touch->place, row->loop.var) &&
        ir_mentions(touch->place, column->loop.var))
      return true;
  return false;
}

// The rows are the loop that some read walks along, or else the one around the columns.
static Nest choose_rows(const Nest *nest) {
  Nest ordered = *nest;
  Touches touches = touches_of(nest->body, NULL);
  int last = nest->depth - 1;
  for (int d = 0; d < last - 1; d++) {
    if (!reads_down(touches, nest->loops[d], nest->loops[last])) continue;
    ordered.loops[d] = nest->loops[last - 1];
    ordered.loops[last - 1] = nest->loops[d];
    break;
  }
  return ordered;
}

static bool is_uniform(const Tiling *t, const Region *region, IrExpr *expr) {
  for (int d = 0; d < t->nest.depth - 2; d++)
    expr = ir_substitute(expr, t->nest.loops[d]->loop.var, ir_int(expr->unit, 0));
  return region_invariant(region, expr) && !ir_loads(expr);
}

static bool start_window(const Tiling *t, const Region *region, IrExpr *place, Window *window) {
  *window = (Window){.model = place};
  int found = 0;
  for (int d = 0; d < place->count; d++) {
    if (is_uniform(t, region, place->operands[d])) continue;
    int64_t factor;
    IrExpr *rest;
    int side = ir_mentions(place->operands[d], t->sides[1]->loop.var);
    if (found == 2 || !linear_split(place->operands[d], t->sides[side]->loop.var, &factor, &rest) ||
        factor != 1 || !is_uniform(t, region, rest))
      return false;
    window->dimension[found] = d;
    window->side[found++] = side;
  }
  return found == 2 && window->side[0] != window->side[1] && window->dimension[1] == place->count - 1;
}

static bool distance_from_model(const Window *window, IrExpr *place, int d, int64_t *distance) {
  IrExpr *own = place->operands[d], *model = window->model->operands[d];
  *distance = 0;
  return ir_equal(own, model) || ir_as_int(linear_tidy(ir_sub(own, model)), distance);
}

static bool join_window(Window *window, IrExpr *place) {
  if (place->var != window->model->var) return false;
  if (ir_has_expr(window->places, place)) return true;
  Window wider = *window;
  for (int d = 0, moving = 0; d < place->count; d++) {
    int64_t distance;
    if (!distance_from_model(window, place, d, &distance)) return false;
    if (d != window->dimension[moving]) {
      if (distance) return false;
      continue;
    }
    if (distance < -WIDEST_HALO || distance > WIDEST_HALO) return false;
    if (distance < wider.low[moving]) wider.low[moving] = distance;
    if (distance > wider.high[moving]) wider.high[moving] = distance;
    moving++;
  }
  *window = wider;
  PUSH(&place->unit->arena, window->places, place);
  return true;
}

static int64_t window_extent(const Tiling *t, const Window *window, int which) {
  return t->length[window->side[which]] + window->high[which] - window->low[which];
}

static void find_windows(const Mapper *m, Tiling *t, IrStmt *outermost) {
  Region region = region_of(outermost);
  Touches touches = touches_of(t->nest.body, NULL);
  LIST(Window) all = {0};
  EACH (touch, touches) {
    IrVar *array = touch->place->var;
    if (array->strided || region_defines(&region, array) || ir_has_var(region.written, array)) continue;
    bool joined = false;
    EACH (window, all) joined = joined || join_window(window, touch->place);
    Window window;
    if (!joined && start_window(t, &region, touch->place, &window) && join_window(&window, touch->place))
      PUSH(&m->unit->arena, all, window);
  }
  int64_t room = m->target->local_bytes / 2;
  EACH (window, all) {
    int64_t bytes = window_extent(t, window, 0) * (window_extent(t, window, 1) | 1) *
                    doall_type_size(window->model->type);
    bool pays =
        window->side[1] == 0 || window->places.count >= target_setting(m->target, SETTING_STENCIL_POINTS);
    if (!pays || bytes > room) continue;
    room -= bytes;
    PUSH(&m->unit->arena, t->windows, *window);
  }
}

// An item's rows can share their inner loops if those are alike for all, and have only scalars of their own.
static bool spoils_jam(IrStmt *stmt, void *region) {
  if (stmt->kind == STMT_FOR)
    return !region_invariant(region, stmt->loop.low) || !region_invariant(region, stmt->loop.high);
  if (stmt->kind == STMT_ALLOCATE) return stmt->let.var->rank > 0;
  IrBlock *child;
  for (int c = 0; (child = ir_child(stmt, c)); c++)
    if (ir_contains(*child, IR_KIND(STMT_FOR))) return true;
  return stmt->kind == STMT_REPEAT;
}

// Appends a block once for each of the renamings, with one copy of each loop around them all. The rows of a
// convolution then load each weight once.
//
//   for p { s0 += f(i, p) }; for p { s1 += f(i + 1, p) }   becomes   for p { s0 += f(i, p); s1 += f(i + 1, p)
//   }
static void jam(IrBuilder *b, IrBlock block, IrRenaming *rows, int count) {
  EACH (stmt, block) {
    if ((*stmt)->kind != STMT_FOR) {
      for (int r = 0; r < count; r++) ir_append_all(b, ir_clone(b->unit, ir_only(stmt), &rows[r]));
      continue;
    }
    IrStmt *loop = loop_begin_like(b, *stmt, (*stmt)->loop.low, (*stmt)->loop.high);
    for (int r = 0; r < count; r++) ir_rename_value(&rows[r], (*stmt)->loop.var, loop->loop.var->ref);
    jam(b, (*stmt)->loop.body, rows, count);
    ir_end(b);
  }
}

static void append_rows(IrBuilder *b, IrStmt *loop, IrExpr *first, int count) {
  if (!ir_contains(loop->loop.body, IR_KIND(STMT_FOR)) || count == 1) {
    run_append(b, &(Run){.loop = loop, .length = count},
               (RunPlace){first, ir_int(b->unit, 1), ir_bool(b->unit, false)});
    return;
  }
  IrRenaming *rows = NEW_ARRAY(&b->unit->arena, IrRenaming, count);
  for (int r = 0; r < count; r++)
    ir_rename_value(&rows[r], loop->loop.var, ir_let(b, loop->loop.var->name, ir_plus(first, r)));
  jam(b, loop->loop.body, rows, count);
}

static Tiling plan_tiling(const Mapper *m, const Nest *nest) {
  Tiling t = {.nest = choose_rows(nest), .item_rows = target_setting(m->target, SETTING_TILE_ROWS)};
  for (int side = 0; side < 2; side++) t.sides[side] = t.nest.loops[nest->depth - 2 + side];
  // Windows may take half of local memory.
  t.size = grid_size(m, 2 * grid_exchange_bytes(sharing_of(nest->loops[0])));
  Region region = region_of(nest->loops[0]);
  if (ir_any_stmt(nest->body, spoils_jam, &region)) t.item_rows = 1;
  t.length[1] = target_setting(m->target, SETTING_TILE_COLUMNS);
  // A transpose needs long runs of memory in both directions.
  if (t.length[1] > WARP && reads_down(touches_of(nest->body, NULL), t.sides[0], t.sides[1]))
    t.length[1] = WARP;
  if (t.length[1] > t.size) t.length[1] = t.size;
  t.length[0] = t.size / t.length[1] * t.item_rows;
  return t;
}

IrExpr *tile_is_roomy(const Mapper *m, const Nest *nest) {
  Tiling t = plan_tiling(m, nest);
  // At least half of the items have work.
  return ir_and(is_above(loop_trips(t.sides[0]), t.length[0] / 2),
                is_above(loop_trips(t.sides[1]), t.length[1] / 2));
}

// Copies a window from its array, and sends the reads in `body` there.
static void fill_window(Grid *g, const Tiling *t, const Window *window, IrExpr *const *corner, IrBlock body) {
  IrBuilder *b = &g->b;
  int64_t height = window_extent(t, window, 0), width = window_extent(t, window, 1);
  IrVar *local = grid_local(g, "window", window->model->type, 2, (int64_t[]){height, width | 1});
  IrExpr *turn = begin_unrolled(b, "turn", (height * width + g->size - 1) / g->size);
  IrExpr *slot = ir_cast(DOALL_U32, ir_add(ir_times(turn, g->size), g->item));
  IrExpr *columns = ir_number(b->unit, DOALL_U32, width);
  IrExpr *at[] = {ir_let(b, "y", ir_cast(DOALL_I64, quotient(slot, columns))),
                  ir_let(b, "x", ir_cast(DOALL_I64, remainder_of(slot, columns)))};
  IrExpr *source = ir_renamed(&g->renaming, window->model);
  for (int which = 0; which < 2; which++) {
    int side = window->side[which];
    source = ir_substitute(source, t->sides[side]->loop.var,
                           ir_add(ir_plus(corner[side], window->low[which]), at[which]));
  }
  // The points past an edge are never read from the window, so any value will do for them.
  IrExpr *value = ir_cell(b, "value", ir_number(b->unit, source->type, 0));
  ir_begin_if(b, index_in_bounds(source));
  ir_store(b, value, source);
  ir_end(b);
  ir_begin_if(b, is_below(at[0], height));
  ir_store(b, ir_load(local, at), value);
  ir_end(b);
  ir_end(b);
  EACH (place, window->places) {
    for (int which = 0; which < 2; which++) {
      int64_t distance;
      int side = window->side[which];
      distance_from_model(window, *place, window->dimension[which], &distance);
      at[which] = ir_plus(ir_sub(t->sides[side]->loop.var->ref, corner[side]), distance - window->low[which]);
    }
    index_replace(body, ir_renamed(&g->renaming, *place), ir_load(local, at));
  }
}

// Finds the first row and column of a task's tile, and gives the loops around the tiles their values.
static void locate_tile(Grid *g, const Tiling *t, IrExpr **corner) {
  Nest outer = t->nest;
  outer.depth -= 2;
  IrExpr *counts[3] = {outer.depth ? nest_trips(&outer) : ir_int(g->b.unit, 1)}, *places[3];
  for (int side = 0; side < 2; side++)
    counts[1 + side] = ceiling_div_by(loop_trips(t->sides[side]), t->length[side]);
  grid_begin_box(g, 3, counts, (const char *[]){"plane", "tile_down", "tile_across"}, places);
  index_locate(g->host, &g->b, &outer, places[0], &g->renaming);
  for (int side = 0; side < 2; side++)
    corner[side] = ir_let(&g->b, side ? "left" : "top",
                          ir_add(t->sides[side]->loop.low, ir_times(places[1 + side], t->length[side])));
}

static void run_rows(Grid *g, const Tiling *t, IrExpr *const *corner, IrBlock body) {
  IrBuilder *b = &g->b;
  IrExpr *one = ir_int(b->unit, 1), *high = t->sides[0]->loop.high;
  IrExpr *first =
      ir_let(b, "first_row", ir_add(corner[0], ir_times(quotient_by(g->item, t->length[1]), t->item_rows)));
  IrExpr *column =
      ir_let(b, t->sides[1]->loop.var->name, ir_add(corner[1], remainder_by(g->item, t->length[1])));
  IrStmt rows = *t->sides[0];
  rows.loop.body = ir_clone_with(body, t->sides[1]->loop.var, column);
  guard_begin(g, ir_less(column, t->sides[1]->loop.high));
  ir_begin_if(b, ir_at_most(ir_plus(first, t->item_rows), high));
  append_rows(b, &rows, first, t->item_rows);
  ir_begin_else(b);
  if (t->item_rows > 1) run_leftovers(b, &rows, first, one, high);
  ir_end(b);
  guard_end(g);
}

void tile_launch(const Mapper *m, IrBuilder *b, const Nest *nest) {
  Tiling t = plan_tiling(m, nest);
  find_windows(m, &t, nest->loops[0]);
  Grid g;
  grid_open(&g, m, b, nest->loops[0], t.size, t.windows.count > 0);
  g.kernel.kind = t.windows.count ? "windows" : "tiles";
  IrExpr *corner[2];
  locate_tile(&g, &t, corner);
  IrBlock body = ir_clone(m->unit, nest->body, &g.renaming);
  EACH (window, t.windows) fill_window(&g, &t, window, corner, body);
  if (t.windows.count) grid_barrier(&g);
  run_rows(&g, &t, corner, body);
  if (t.windows.count && g.repeats) grid_barrier(&g);
  grid_end_task(&g);
  grid_close(&g);
}
