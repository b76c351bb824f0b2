// Moves a table's elements between its rows and a window, in which each front is contiguous.
//
// Most of a table goes by squares. A fresh table needs only its rim read, where the strip meets what others
// have written, and a passing one needs only its rim written.
#include "kernels/cpu/lockstep.h"

static int lesser(int a, int b) { return a < b ? a : b; }
static int greater(int a, int b) { return a > b ? a : b; }

static int fronts_away(const Grid *grid, Offset offset) { return offset.columns + grid->skew * offset.rows; }

Window window_create(const Grid *grid, const Table *table) {
  Window w = {.table = table};
  EACH (offset, table->offsets) {
    int fronts = fronts_away(grid, *offset);
    w.least = (Offset){lesser(w.least.rows, offset->rows), lesser(w.least.columns, fronts)};
    w.most = (Offset){greater(w.most.rows, offset->rows), greater(w.most.columns, fronts)};
  }
  // A whole cache line keeps each front's own elements aligned.
  if (w.least.rows || w.most.rows) w.margin = CACHE_LINE / doall_type_size(table->place->type);
  return w;
}

// The lanes below the strip run on into the margin of the next front, so there is one to spare.
void window_allocate(IrBuilder *b, const Lockstep *s, Window *w) {
  const IrVar *array = w->table->place->var;
  int64_t extents[] = {s->length + window_span(w) + 1, w->margin + GRID_STRIP};
  w->scratch = array_on_stack(b, array->name, array->type, 2, extents);
}

IrExpr *window_element(const Lockstep *s, const Window *w, IrExpr *lane, IrExpr *step, Offset offset) {
  return IR_AT(w->scratch, ir_plus(step, fronts_away(s->grid, offset) - w->least.columns),
               ir_plus(lane, w->margin + offset.rows));
}

Fronts window_valid_columns(const Grid *grid, IrExpr *place, int dimension, int sign) {
  IrExpr *origin = ir_substitute(place->operands[dimension], grid->column, ir_int(place->unit, 0));
  IrExpr *extent = place->var->extent[dimension];
  IrExpr *from = sign > 0 ? ir_sub(ir_int(place->unit, 0), origin) : ir_sub(ir_plus(origin, 1), extent);
  return (Fronts){linear_tidy(from), linear_tidy(ir_add(from, extent))};
}

static Fronts overlap(Fronts a, Fronts b) { return (Fronts){ir_max(a.from, b.from), ir_min(a.to, b.to)}; }

static Fronts named(IrBuilder *b, Fronts fronts) {
  IrExpr *from = ir_let(b, "from", fronts.from);
  return (Fronts){from, ir_let(b, "to", fronts.to)};
}

// One chunk's copy of one window, in one direction.
typedef struct {
  IrBuilder *b;
  const Lockstep *s;
  const Window *w;
  StageDirection direction;
  Staging staging; // its steps are fronts
  Fronts fronts;
  int side;
} Transfer;

static Transfer transfer_create(IrBuilder *b, const Lockstep *s, const Window *w, StageDirection direction) {
  Staging staging = stage_create(b->unit);
  IrExpr *lane = staging.lane->ref, *front = staging.step->ref;
  staging.home = lockstep_at(s, w->table->place, lane, front);
  staging.staged = window_element(s, w, lane, ir_sub(front, s->chunk), (Offset){0, 0});
  staging.backward = w->table->column_sign < 0;
  IrExpr *from = ir_plus(s->chunk, direction == STAGE_IN ? w->most.columns : 0);
  int side = lesser(stage_side(s->core, staging.home->type), s->length);
  return (Transfer){b, s, w, direction, staging, {from, ir_plus(from, s->length)}, side};
}

static Fronts valid_fronts(const Transfer *t, IrExpr *lane) {
  const Table *table = t->w->table;
  Fronts columns =
      window_valid_columns(t->s->grid, table->place, table->place->count - 1, table->column_sign);
  IrExpr *lag = ir_times(lane, t->s->grid->skew);
  return (Fronts){ir_add(columns.from, lag), ir_add(columns.to, lag)};
}

static IrExpr *row_exists(const Transfer *t, IrExpr *lane) {
  IrExpr *place = stage_at(&t->staging, t->staging.home, lane, t->s->chunk);
  return place_in_bounds(place, place->count - 1);
}

// The fronts of a lane whose elements some iteration of the strip may read.
static Fronts read_fronts(const Transfer *t, IrExpr *lane) {
  const Window *w = t->w;
  Fronts hull = lockstep_fronts(t->s, ir_plus(lane, -w->least.rows));
  for (int rows = w->least.rows + 1; rows <= w->most.rows; rows++) {
    Fronts reader = lockstep_fronts(t->s, ir_plus(lane, -rows));
    hull = (Fronts){ir_min(hull.from, reader.from), ir_max(hull.to, reader.to)};
  }
  return (Fronts){ir_plus(hull.from, w->least.columns), ir_plus(hull.to, w->most.columns)};
}

// Copies the elements of one lane, except for those in `hole`, which may be NULL.
static void copy_lane(const Transfer *t, IrExpr *lane, const Fronts *hole) {
  IrBuilder *b = t->b;
  bool inward = t->direction == STAGE_IN;
  if (inward) ir_begin_if(b, row_exists(t, lane));
  Fronts wanted = inward ? overlap(read_fronts(t, lane), valid_fronts(t, lane)) : lockstep_fronts(t->s, lane);
  wanted = named(b, overlap(wanted, t->fronts));
  stage_elements(b, &t->staging, t->direction, lane, wanted.from,
                 hole ? ir_let(b, "before", ir_min(wanted.to, hole->from)) : wanted.to);
  if (hole) {
    IrExpr *after = ir_let(b, "after", ir_max(wanted.from, ir_max(hole->from, hole->to)));
    stage_elements(b, &t->staging, t->direction, lane, after, wanted.to);
  }
  if (inward) ir_end(b);
}

static IrExpr *begin_lanes(IrBuilder *b, IrExpr *from, IrExpr *to, int step) {
  return loop_begin_stepped(b, "lane", from, to, step)->loop.var->ref;
}

// The fronts that all of a group of lanes can copy. Reading may take more than is wanted, but writing not.
static Fronts solid_fronts(const Transfer *t, IrExpr *group) {
  IrBuilder *b = t->b;
  if (t->direction == STAGE_IN) {
    IrExpr *last = ir_plus(group, t->side - 1);
    Fronts solid = overlap(t->fronts, (Fronts){valid_fronts(t, last).from, valid_fronts(t, group).to});
    return (Fronts){solid.from,
                    ir_select(ir_and(row_exists(t, group), row_exists(t, last)), solid.to, solid.from)};
  }
  Fronts solid = {ir_cell(b, "latest", t->fronts.from), ir_cell(b, "earliest", t->fronts.to)};
  Fronts own = lockstep_fronts(t->s, begin_lanes(b, group, ir_plus(group, t->side), 1));
  ir_update(b, OP_MAX, solid.from, own.from);
  ir_update(b, OP_MIN, solid.to, own.to);
  ir_end(b);
  return solid;
}

static void copy_squares(const Transfer *t, IrExpr *lanes) {
  IrBuilder *b = t->b;
  IrExpr *group = loop_begin_stepped(b, "group", ir_int(b->unit, 0), lanes, t->side)->loop.var->ref;
  Fronts solid = named(b, solid_fronts(t, group));
  solid.to =
      ir_let(b, "end", ir_select(is_below(ir_sub(solid.to, solid.from), t->side), solid.from, solid.to));
  stage_squares(b, &t->staging, t->direction, group, solid.from, solid.to, t->side);
  ir_begin_if(b, is_below(ir_sub(solid.to, solid.from), t->s->length));
  copy_lane(t, begin_lanes(b, group, ir_plus(group, t->side), 1), &solid);
  ir_end(b);
  ir_end(b);
  ir_end(b);
}

// Whether the chunk, and some fronts after it, are away from the ends of every row.
static IrExpr *is_midway(const Transfer *t, int beyond) {
  IrExpr *started = ir_at_most(t->s->common.from, t->fronts.from);
  return ir_let(t->b, "midway", ir_and(started, ir_at_most(ir_plus(t->fronts.to, beyond), t->s->common.to)));
}

// The last fronts of one chunk's window are the first of the next one's.
static void carry_over(IrBuilder *b, const Lockstep *s, const Window *w, int side) {
  if (!window_span(w)) return;
  IrExpr *zero = ir_int(b->unit, 0);
  int pitch = w->margin + GRID_STRIP;
  IrExpr *at =
      loop_begin_stepped(b, "at", zero, ir_int(b->unit, (int64_t)window_span(w) * pitch + w->margin), side)
          ->loop.var->ref;
  ir_store(b, vector_at(IR_AT(w->scratch, zero, at), side),
           vector_at(IR_AT(w->scratch, ir_int(b->unit, s->length), at), side));
  ir_end(b);
}

void window_load(IrBuilder *b, const Lockstep *s, const Window *w) {
  Transfer t = transfer_create(b, s, w, STAGE_IN);
  IrExpr *zero = ir_int(b->unit, 0), *above = ir_int(b->unit, w->least.rows);
  carry_over(b, s, w, t.side);
  if (w->table->fresh) {
    IrExpr *lane = begin_lanes(b, above, ir_select(is_midway(&t, 0), zero, s->height), 1);
    Fronts own = lockstep_fronts(s, lane);
    copy_lane(&t, lane, &own);
    ir_end(b);
    return;
  }
  copy_squares(&t, at_most(ir_plus(s->height, w->most.rows), GRID_STRIP));
  if (!w->margin) return;
  IrExpr *extra = begin_lanes(b, above, ir_int(b->unit, w->most.rows), 1);
  copy_lane(&t, ir_let(b, "outer", ir_select(is_below(extra, 0), extra, ir_plus(extra, GRID_STRIP))), NULL);
  ir_end(b);
}

// An element can be left out if all that could read it, and the next in each direction, are in the strip.
static void store_rim(const Transfer *t) {
  const Lockstep *s = t->s;
  int depth = greater(-t->w->least.rows, 1), reach = greater(-t->w->least.columns, 1);
  IrExpr *lowest = at_least(ir_plus(s->height, -depth), 0);
  IrExpr *lane =
      begin_lanes(t->b, ir_select(is_midway(t, reach), lowest, ir_int(lowest->unit, 0)), s->height, 1);
  Fronts inside = lockstep_fronts(s, lane);
  for (int rows = 1; rows <= depth; rows++) inside = overlap(inside, lockstep_fronts(s, ir_plus(lane, rows)));
  inside.to = ir_plus(inside.to, -reach);
  copy_lane(t, lane, &inside);
  ir_end(t->b);
}

void window_store(IrBuilder *b, const Lockstep *s, const Window *w) {
  Transfer t = transfer_create(b, s, w, STAGE_OUT);
  if (w->table->passing)
    store_rim(&t);
  else if (w->table->always)
    copy_squares(&t, s->height);
}

// A strip walks along more rows than the processor's own prefetching can follow.
void window_prefetch(IrBuilder *b, const Lockstep *s, const Window *w, IrExpr *step) {
  if (w->table->passing) return;
  Transfer t = transfer_create(b, s, w, STAGE_IN);
  int line = CACHE_LINE / doall_type_size(w->table->place->type), rows = GRID_STRIP / s->length;
  for (int row = 0; row < rows; row++)
    for (int front = 0; front < s->length; front += line)
      stage_prefetch(b, &t.staging, ir_plus(ir_times(step, rows), row),
                     ir_plus(t.fronts.to, front + lesser(line, s->length) - 1));
}
