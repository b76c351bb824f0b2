// The sizes of tiles, from the extents and the caches. Any sizes that this gives are right, provided that no
// edge leans further than a chunk is wide.
#include "kernels/cpu/cpu.h"
#include "kernels/stencil/stencil.h"

// A block has two launches and works within the caches, so it needs this many times a kernel's usual work.
static const double launch_handicap = 2;

// A tile that is cut across rows is at least this many times as wide as the distance to a neighbour.
enum { SIDE_IN_REACHES = 6 };

Room stencil_room(const Mapper *m) {
  const Target *target = m->target;
  return (Room){.workers = workers(m->unit),
                .tile_bytes = target->device.level1_bytes * target_setting(target, SETTING_TIME_TILE) / 100,
                .window_bytes =
                    target->device.level2_bytes * target_setting(target, SETTING_TIME_WINDOW) / 100,
                .shared_bytes = target->device.last_level_bytes / 2,
                .row_bytes = target_setting(target, SETTING_TIME_ROW_BYTES),
                .most_steps = target_setting(target, SETTING_TIME_STEPS)};
}

Room stencil_tiny_room(Unit *unit) {
  return (Room){.workers = ir_int(unit, 3),
                .tile_bytes = 256,
                .window_bytes = 4096,
                .shared_bytes = 65536,
                .row_bytes = 96,
                .most_steps = 12};
}

// The bytes that the step touches for each point of the grid, and the widest of its elements.
static int64_t point_bytes(const Stencil *stencil, int64_t *widest) {
  IrVars arrays = ir_effects(stencil->loop->loop.body).read;
  EACH (array, stencil->changing) ir_add_var(&arrays, *array);
  int64_t total = 0;
  EACH (item, arrays) {
    const IrVar *array = *item;
    int64_t bytes = doall_type_size(array->type), extent;
    int long_dimensions = 0;
    for (int d = 0; d < array->rank; d++) {
      bool is_short = ir_as_int(array->extent[d], &extent) && extent <= STENCIL_SHORT;
      bytes *= is_short ? extent : 1;
      long_dimensions += !is_short;
    }
    if (long_dimensions < stencil->grid.count) continue;
    total += bytes;
    if (doall_type_size(array->type) > *widest) *widest = doall_type_size(array->type);
  }
  return total > 0 ? total : 1;
}

// The bytes for one place on the axes, with all of the dimensions that are not cut.
static IrExpr *cell_bytes(const Stencil *stencil, int64_t point) {
  IrExpr *bytes = ir_int(loop_unit(stencil->loop), point);
  EACH (loop, stencil->grid) {
    bool is_cut = false;
    for (int a = 0; a < stencil->axis_count; a++) is_cut |= stencil->axes[a].loop == *loop;
    if (!is_cut)
      bytes = ir_mul(bytes, at_most(stencil->lengths.items[loop - stencil->grid.items], INT32_MAX));
    bytes = at_most(bytes, INT32_MAX);
  }
  return at_least(bytes, 1);
}

static IrExpr *how_many_fit(int64_t room, IrExpr *bytes) {
  return quotient(ir_int(bytes->unit, room), bytes);
}

// The most steps in which the two edges of a tile together move no further than `width`.
static IrExpr *steps_within(const Stencil *stencil, const Axis *axis, IrExpr *width, int64_t most) {
  int64_t slope = axis->slope[LEAN_BACK] + axis->slope[LEAN_FORWARD];
  if (!slope) return ir_int(width->unit, most);
  IrExpr *moves = quotient(at_least(ir_plus(width, -axis->lag), 0), ir_int(width->unit, slope));
  return at_least(at_most(ir_plus(moves, 1), most), stencil->period);
}

// The narrowest chunk that has room for one period.
static int64_t least_width(const Stencil *stencil, const Axis *axis) {
  return (axis->slope[LEAN_BACK] + axis->slope[LEAN_FORWARD]) * (stencil->period - 1) + axis->lag + 1;
}

// Rows that run along memory are cut to a fixed length, and planes so that the window is about square.
static IrExpr *second_side(const Stencil *stencil, const Room *room, IrExpr *cell, int64_t widest) {
  const Axis *axis = &stencil->axes[1];
  IrExpr *wanted = ir_int(cell->unit, room->row_bytes / widest);
  bool is_along_memory = axis->loop == stencil->grid.items[stencil->grid.count - 1];
  if (!is_along_memory) {
    IrExpr *cells = ir_cast(DOALL_F32, how_many_fit(room->window_bytes, cell));
    wanted = at_least(ir_cast(DOALL_I64, ir_unary(OP_SQRT, cells)), SIDE_IN_REACHES * axis->reach);
  }
  wanted = at_least(wanted, least_width(stencil, axis));
  IrExpr *side = at_least(ceiling_div(axis->length, at_least(quotient(axis->length, wanted), 1)), 1);
  return is_along_memory ? ir_min(round_up(side, CACHE_LINE / widest), at_least(axis->length, 1)) : side;
}

static IrExpr *count_chunks(IrBuilder *b, const Stencil *stencil, const Room *room, IrExpr *depth) {
  const Axis *axis = &stencil->axes[0];
  IrExpr *fitting = quotient(axis->length, ir_int(b->unit, least_width(stencil, axis)));
  IrExpr *most = ir_let(b, "most_chunks", at_least(ir_min(room->workers, fitting), 1));
  depth = ir_min(depth, steps_within(stencil, axis, quotient(axis->length, most), room->most_steps));
  IrStmt block = *stencil->loop;
  block.loop.low = ir_int(b->unit, 0);
  block.loop.high = ir_let(b, "shared_depth", depth);
  IrExpr *work = ir_binary(OP_DIV, work_of_loop(&block), ir_float(b->unit, DOALL_F64, launch_handicap));
  return ir_let(b, "chunks", ir_select(ir_unary(OP_WORTH_KERNEL, work), most, ir_int(b->unit, 1)));
}

// Where the level 2 cache holds too few rows for tiles to lean in, it holds one taller tile, and the window
// goes in a worker's share of the last level.
static IrExpr *count_rows(IrBuilder *b, const Axis *axis, const Room *room, IrExpr *row, IrExpr **window) {
  int64_t tall = SIDE_IN_REACHES * axis->reach;
  IrExpr *near = ir_let(b, "near_rows", how_many_fit(room->window_bytes, row));
  IrExpr *far = quotient(how_many_fit(room->shared_bytes, row), room->workers);
  *window = ir_let(b, "window", ir_select(is_below(near, tall), far, near));
  IrExpr *rows = at_least(ir_plus(how_many_fit(room->tile_bytes, row), -2 * axis->reach), 1);
  return ir_let(b, "rows", ir_select(is_below(near, tall), ir_int(b->unit, tall), rows));
}

static IrExpr *as_count(IrExpr *condition) { return ir_cast(DOALL_I64, condition); }

Sizes stencil_sizes(IrBuilder *b, const Stencil *stencil, const Room *room, IrExpr *steps) {
  Sizes sizes = {0};
  const Axis *first = &stencil->axes[0], *second = &stencil->axes[1];
  int64_t widest = 1;
  IrExpr *row = ir_let(b, "cell_bytes", cell_bytes(stencil, point_bytes(stencil, &widest)));
  IrExpr *most = ir_int(b->unit, room->most_steps), *depth = most;
  if (stencil->axis_count > 1) {
    sizes.side[1] = ir_let(b, "columns", second_side(stencil, room, row, widest));
    IrExpr *is_cut = ir_less(sizes.side[1], second->length);
    sizes.leans[1] = ir_let(b, "columns_lean", as_count(is_cut));
    depth = ir_select(is_cut, steps_within(stencil, second, second->length, room->most_steps), most);
    row = ir_let(b, "row_bytes", ir_mul(row, sizes.side[1]));
  }
  IrExpr *window, *rows = count_rows(b, first, room, row, &window);
  if (stencil->grid.count == 2) rows = round_up(rows, STENCIL_ROWS_TOGETHER);
  if (first->slope[LEAN_BACK]) {
    IrExpr *kept = quotient(at_least(ir_sub(window, rows), 0), ir_int(b->unit, first->slope[LEAN_BACK]));
    depth = ir_min(depth, ir_select(ir_less(window, first->length), kept, most));
  }
  depth = ir_let(b, "cached_depth", depth);
  sizes.chunks = count_chunks(b, stencil, room, ir_min(depth, steps));

  IrExpr *is_cut = ir_or(is_above(sizes.chunks, 1), ir_less(rows, first->length));
  is_cut = ir_let(b, "is_cut", ir_and(is_cut, is_above(first->length, least_width(stencil, first) - 1)));
  sizes.leans[0] = ir_let(b, "rows_lean", as_count(is_cut));
  sizes.side[0] = ir_let(b, "tile_rows", ir_select(is_cut, rows, at_least(first->length, 1)));
  IrExpr *width = quotient(first->length, sizes.chunks);
  depth = ir_min(depth, ir_select(is_cut, steps_within(stencil, first, width, room->most_steps), most));
  IrExpr *periods = at_least(quotient(depth, ir_int(b->unit, stencil->period)), 1);
  sizes.depth = ir_let(b, "depth", ir_times(periods, stencil->period));
  return sizes;
}
