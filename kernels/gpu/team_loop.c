// The three ways in which a team shares a loop: by runs, through tiles of common reads, and as a scan.
#include "kernels/gpu/team.h"

enum { UNROLLED = 4 };

// The accumulators of a loop that belong to the row. The others are the whole kernel's.
static Sharing own_accumulators(const Team *t, IrStmt *source) {
  Sharing own = {0}, all = sharing_of(source);
  EACH (accumulator, all.accumulators)
    if (region_defines(&t->plan->region, accumulator->cells.items[0]->var))
      PUSH(&t->grid.b.unit->arena, own.accumulators, *accumulator);
  return own;
}

// The same accumulators, as a copy of the loop names them.
static Sharing as_copied(Team *t, Sharing sharing, IrStmt *copy) {
  Sharing copied = {0}, all = sharing_of(copy);
  EACH (accumulator, all.accumulators)
    EACH (wanted, sharing.accumulators)
      if (ir_renamed(&t->grid.renaming, wanted->cells.items[0])->var == accumulator->cells.items[0]->var)
        PUSH(&t->grid.b.unit->arena, copied.accumulators, *accumulator);
  return copied;
}

// to = to combined with from, for the cells under the two renamings.
static void add_all(IrBuilder *b, Sharing sharing, IrRenaming *to, IrRenaming *from) {
  EACH (accumulator, sharing.accumulators)
    accumulator_add(b, accumulator, exchange_cells(accumulator, to), exchange_cells(accumulator, from));
}

static IrStmt *renamed_loop(IrStmt *loop, IrRenaming *renaming) {
  IrStmt *copy = arena_copy(&loop_unit(loop)->arena, loop, sizeof *loop);
  copy->loop.body = ir_clone(loop_unit(loop), loop->loop.body, renaming);
  return copy;
}

// Where accesses can be wide, the members take whole runs in turn. They take what is left one at a time.
static void deal_runs(Team *t, IrStmt *loop) {
  IrBuilder *b = &t->grid.b;
  IrExpr *zero = ir_int(b->unit, 0);
  Run run = run_plan(t->plan->mapper, loop);
  IrExpr *low = ir_let(b, "low", loop->loop.low), *high = ir_let(b, "high", loop->loop.high), *rest = low;
  if (run.streams.count && t->plan->layout == LAYOUT_ALONG) {
    IrExpr *whole = shifted_down(quotient_by(ir_sub(ir_max(high, low), low), run.length), t->size_bits);
    IrExpr *turns = ir_let(b, "turns", ir_select(run_is_aligned(&run, low), whole, zero));
    IrExpr *runs_before = ir_add(ir_mul(begin_rolled(b, "turn", zero, turns, 1), t->size), t->member);
    IrExpr *first = ir_let(b, "first", ir_add(low, ir_times(runs_before, run.length)));
    run_append(b, &run, (RunPlace){first, ir_int(b->unit, 1), ir_bool(b->unit, true)});
    ir_end(b);
    rest = ir_add(low, ir_times(ir_mul(turns, t->size), run.length));
  }
  run_singly(b, loop, ir_add(rest, t->member), t->size, high)->loop.unroll = run.length == 1 ? 1 : UNROLLED;
}

static void share_by_runs(Team *t, IrStmt *loop, IrExpr *active) {
  Grid *g = &t->grid;
  Nest nest = team_nest(loop);
  IrRenaming renaming = {0};
  IrStmt dealt = *nest.loops[--nest.depth];
  guard_begin(g, active);
  nest_begin(&g->b, &nest, &renaming);
  dealt.loop.body = ir_clone(g->b.unit, nest.body, &renaming);
  deal_runs(t, &dealt);
  nest_end(&g->b, &nest);
  guard_end(g);
}

// The group loads the common reads of the iterations from `tile` on, one for each item.
static IrVars load_common_reads(Grid *g, IrStmt *loop, IrExprs reads, IrExpr *tile) {
  IrVars held = {0};
  EACH (read, reads) {
    IrVar *array = grid_local(g, (*read)->var->name, (*read)->type, 1, (int64_t[]){g->size});
    IrExpr *source = ir_substitute(ir_renamed(&g->renaming, *read), loop->loop.var, ir_add(tile, g->item));
    ir_begin_if(&g->b, index_in_bounds(source));
    ir_store(&g->b, IR_AT(array, g->item), source);
    ir_end(&g->b);
    ir_add_var(&held, array);
  }
  return held;
}

// Each member takes a stretch of the tile. The items of a warp then read one word at a time, as a broadcast.
static void run_tile(Team *t, IrStmt *loop, IrExprs reads, IrVars held, IrExpr *tile, IrRenaming *renaming) {
  Grid *g = &t->grid;
  IrBuilder *b = &g->b;
  IrExpr *stretch = ir_let(b, "stretch", shifted_down(ir_int(b->unit, g->size), t->size_bits));
  IrExpr *from = ir_let(b, "from", ir_mul(t->member, stretch));
  IrExpr *count = ir_let(b, "count", ir_min(stretch, ir_sub(ir_sub(loop->loop.high, tile), from)));
  IrStmt *inner = ir_begin_for(b, "step", ir_int(b->unit, 0), count, LOOP_IN_ORDER);
  inner->loop.unroll = UNROLLED;
  IrExpr *slot = ir_let(b, "slot", ir_add(from, inner->loop.var->ref));
  for (int i = 0; i < reads.count; i++)
    index_replace(loop->loop.body, ir_renamed(&g->renaming, reads.items[i]), IR_AT(held.items[i], slot));
  ir_rename_value(renaming, loop->loop.var, ir_let(b, loop->loop.var->name, ir_add(tile, slot)));
  ir_append_all(b, ir_clone(b->unit, loop->loop.body, renaming));
  ir_end(b);
}

// A built-in sum adds up each tile on its own, and then the tiles with a correction for each rounding. That
// spares the loop around the barriers from being cut into blocks.
static void share_by_tiles(Team *t, IrStmt *loop, IrExprs reads, IrExpr *active) {
  Grid *g = &t->grid;
  IrBuilder *b = &g->b;
  IrVars sums = accurate_cells(loop);
  IrRenaming losses = {0}, parts = {0};
  EACH (sum, sums)
    ir_rename_memory(&losses, *sum, ir_cell(b, "lost", ir_number(b->unit, (*sum)->type, 0))->var);
  IrExpr *turn = begin_at_least_once(b, "turn", ceiling_div_by(loop_trips(loop), g->size));
  IrExpr *tile = ir_let(b, "tile", ir_add(loop->loop.low, ir_times(turn, g->size)));
  IrVars held = load_common_reads(g, loop, reads, tile);
  grid_barrier(g);
  guard_begin(g, active);
  EACH (sum, sums)
    ir_rename_memory(&parts, *sum, ir_cell(b, "part", ir_identity(b->unit, OP_ADD, (*sum)->type))->var);
  run_tile(t, loop, reads, held, tile, &parts);
  EACH (sum, sums)
    accurate_add(b, (*sum)->ref, ir_renamed(&losses, (*sum)->ref), ir_renamed(&parts, (*sum)->ref));
  guard_end(g);
  grid_barrier(g);
  ir_end(b);
}

// Barriers stand in the loop over the tiles, so each team goes on for as long as the longest in its group.
static IrExpr *count_tiles(Team *t, IrStmt *loop, int length, IrExpr *active, bool uniform) {
  Grid *g = &t->grid;
  IrExpr *runs = ceiling_div_by(loop_trips(loop), length);
  IrExpr *tiles = shifted_down(ir_add(runs, ir_plus(t->size, -1)), t->size_bits);
  if (uniform) return ir_let(&g->b, "tiles", tiles);
  Sharing longest = {0};
  IrExpr *cell = ir_cell(&g->b, "longest", ir_select(ir_and(active, g->alive), tiles, ir_int(g->b.unit, 0)));
  exchange_add(&longest, OP_MAX, cell);
  exchange_combine(g, longest, exchange_whole_group(g), &(IrRenaming){0}, NULL);
  return ir_let(&g->b, "tiles", cell);
}

typedef struct {
  Run run;
  RunPlace at;
  IrExpr *whole; // the member's run is all within the loop
} Stretch;

static void run_stretch(IrBuilder *b, const Stretch *s, IrStmt *loop, bool loads, bool stores) {
  ir_begin_if(b, s->whole);
  if (loads) run_load(b, &s->run, s->at);
  run_compute(b, &s->run, s->at, loop->loop.body);
  if (stores) run_store(b, &s->run, s->at);
  ir_begin_else(b);
  if (s->run.length > 1) run_leftovers(b, loop, s->at.first, s->at.spacing, loop->loop.high);
  ir_end(b);
}

// For each tile, a member totals its run, learns the total of the runs before it, and runs the whole body
// from there. A reduction whose terms may not change places needs only the totals.
static void share_in_order(Team *t, IrStmt *loop, Sharing sharing, IrExpr *active, bool uniform) {
  Grid *g = &t->grid;
  IrBuilder *b = &g->b;
  bool scans = loop->loop.mode == LOOP_SCAN;
  Partials cells = {.sharing = sharing};
  IrRenaming carried = {0}, totals = {0}, prefixes = {0}, running = {0};
  Stretch s = {.run = run_plan(t->plan->mapper, loop), .at.spacing = ir_int(b->unit, 1)};
  IrExpr *tiles = count_tiles(t, loop, s.run.length, active, uniform);
  IrExpr *tile = begin_at_least_once(b, "tile", tiles);
  IrExpr *runs_before = ir_add(ir_mul(tile, t->size), t->member);
  s.at.first = ir_let(b, "first", ir_add(loop->loop.low, ir_times(runs_before, s.run.length)));
  s.whole = ir_let(b, "whole", ir_at_most(ir_plus(s.at.first, s.run.length), loop->loop.high));
  s.at.wide = ir_let(b, "wide", guard_value(g, "aligned", run_is_aligned(&s.run, loop->loop.low), active));
  run_allocate(b, &s.run);
  partials_start(b, &cells, &totals);
  guard_begin(g, active);
  IrStmt *first_pass = scans ? scan_totals(loop) : loop, slice = *loop;
  slice.loop.body = ir_clone_with(first_pass->loop.body, first_pass->loop.var, loop->loop.var->ref);
  run_stretch(b, &s, renamed_loop(&slice, &totals), true, !scans);
  guard_end(g);
  if (scans) partials_start(b, &cells, &prefixes);
  team_combine(t, sharing, &totals, scans ? &prefixes : NULL);
  guard_begin(g, active);
  if (scans) {
    partials_copy(b, &cells, &running);
    add_all(b, sharing, &running, &prefixes);
    run_stretch(b, &s, renamed_loop(loop, &running), false, true);
  }
  add_all(b, sharing, &carried, &totals);
  guard_end(g);
  ir_end(b);
}

void team_share(Team *t, IrStmt *source, IrExpr *active) {
  Grid *g = &t->grid;
  IrExprs reads = t->plan->pairwise ? team_common_reads(t->plan, source) : (IrExprs){0};
  IrStmt *loop = team_copy(t, ir_only(&source)).items[0];
  Sharing own = as_copied(t, own_accumulators(t, source), loop);
  if (loop->loop.mode == LOOP_SCAN || sharing_of(loop).ordered) {
    share_in_order(t, loop, own, active, team_has_uniform_bounds(t->plan, source));
    return;
  }
  IrRenaming totals = {0};
  partials_start(&g->b, &(Partials){.sharing = own}, &totals);
  loop = renamed_loop(loop, &totals);
  if (reads.count)
    share_by_tiles(t, loop, reads, active);
  else
    share_by_runs(t, loop, active);
  if (!own.accumulators.count) return;
  team_combine(t, own, &totals, NULL);
  guard_begin(g, active);
  add_all(&g->b, own, &(IrRenaming){0}, &totals);
  guard_end(g);
}
