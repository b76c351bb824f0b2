// Cuts time into blocks, and the first axis into one chunk for each worker. Within a block the chunks first
// run trapezoids, which shrink away from their neighbours, and then the seams that are left between them.
// Each of those is run as a row of leaning tiles. All of it works in place, and nothing is computed twice.
//
//   time ^    / chunk 0 \  seam  / chunk 1 \  seam      for block { for phase in trapezoids, seams {
//        |   / \  \  \   \      / \  \  \   \             parallel for chunk { for each tile {
//        |  /   \  \  \   \    /   \  \  \   \              for step in block { the step, clipped } } } } }
#include "kernels/cpu/borders.h"
#include "kernels/schedule/record.h"
#include "kernels/stencil/stencil.h"

typedef struct {
  IrBuilder *b;
  const Stencil *stencil;
  Sizes sizes;
  Layout layout;
  IrExpr *first, *steps; // of the block
  IrExpr *chunk;
  Frame frames[STENCIL_AXES];
} Tiler;

static IrExpr *begin_count(IrBuilder *b, const char *name, IrExpr *count, IrLoopMode mode) {
  return ir_begin_for(b, name, ir_int(b->unit, 0), count, mode)->loop.var->ref;
}

// Starts the loop over the tiles of a frame whose chunk is set.
static void begin_tiles(Tiler *t, int a) {
  const Axis *axis = &t->stencil->axes[a];
  Frame *frame = &t->frames[a];
  IrExpr *side = t->sizes.side[a];
  frame->leans = t->sizes.leans[a];
  int64_t slope = axis->slope[LEAN_BACK] + axis->slope[LEAN_FORWARD];
  IrExpr *spread = ir_mul(frame->leans, ir_plus(ir_times(ir_plus(t->steps, -1), slope), axis->lag));
  IrExpr *length = ir_add(ir_sub(frame->stop, frame->start), ir_mul(frame->stop_moves, spread));
  IrExpr *tile = begin_count(t->b, "tile", ir_let(t->b, "tiles", ceiling_div(length, side)), LOOP_IN_ORDER);
  frame->low = ir_let(t->b, "low", ir_add(frame->start, ir_mul(tile, side)));
  frame->high = ir_let(t->b, "high", ir_add(frame->low, side));
}

static void split_borders(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (stmt, *block) {
    IrBuilder b = ir_builder(unit, &result, *stmt);
    if (borders_split(&b, *stmt)) continue;
    for (int c = 0; ir_child(*stmt, c); c++) split_borders(unit, ir_child(*stmt, c));
    ir_append(&b, *stmt);
  }
  *block = result;
}

static void exchange_names(IrRenaming *names, IrVar *one, IrVar *other) {
  IrVar *was_one = ir_map_get(&names->memory, one), *was_other = ir_map_get(&names->memory, other);
  ir_rename_memory(names, one, was_other ? was_other : other);
  ir_rename_memory(names, other, was_one ? was_one : one);
}

// A swap only changes which array the later statements name, so a whole period of steps is written out.
static void run_steps(const Tiler *t) {
  IrBuilder *b = t->b;
  const Stencil *stencil = t->stencil;
  IrVar *step = ir_new_value(b->unit, "step", DOALL_I64, 1);
  IrBlock body = stencil_clip(stencil, t->frames, step->ref);
  IrBuilder end = ir_builder(b->unit, &body, stencil->loop);
  tallies_save(&end, &stencil->tallies, t->chunk, step->ref);
  body = ir_clone(b->unit, body, NULL);
  split_borders(b->unit, &body);
  layout_apply(&t->layout, body);
  IrRenaming names = {0};
  EACH (clock, stencil->clocks)
    ir_rename_memory(&names, *clock, ir_cell(b, (*clock)->name, (*clock)->ref)->var);
  IrExpr *round = begin_count(b, "round", ceiling_div_by(t->steps, stencil->period), LOOP_IN_ORDER);
  for (int turn = 0; turn < stencil->period; turn++) {
    IrExpr *now = ir_let(b, "step", ir_plus(ir_times(round, stencil->period), turn));
    if (turn) ir_begin_if(b, ir_less(now, t->steps));
    ir_rename_value(&names, step, now);
    IrVar *time = stencil->loop->loop.var;
    ir_rename_value(&names, time, ir_let(b, time->name, ir_add(t->first, now)));
    EACH (stmt, body) {
      if ((*stmt)->kind == STMT_SWAP)
        exchange_names(&names, (*stmt)->whole.to, (*stmt)->whole.from);
      else
        ir_append_all(b, ir_clone(b->unit, ir_only(stmt), &names));
    }
    if (turn) ir_end(b);
  }
  ir_end(b);
}

// The second axis is not shared out. Its tiles go once round the ring, from a start that moves forward.
static IrStmt *run_chunks(Tiler *t, IrExpr *seams) {
  IrBuilder *b = t->b;
  const Stencil *stencil = t->stencil;
  IrExpr *zero = ir_int(b->unit, 0), *one = ir_int(b->unit, 1), *chunks = t->sizes.chunks;
  IrStmt *loop = ir_begin_for(b, "chunk", zero, chunks, LOOP_PARALLEL);
  IrExpr *chunk = t->chunk = loop->loop.var->ref, *length = at_least(stencil->axes[0].length, 1);
  IrExpr *start = ir_let(b, "chunk_start", quotient(ir_mul(ir_add(chunk, seams), length), chunks));
  IrExpr *stop = ir_let(b, "chunk_stop", quotient(ir_mul(ir_plus(chunk, 1), length), chunks));
  t->frames[0] =
      (Frame){.start = start, .stop = stop, .start_moves = ir_sub(one, seams), .stop_moves = seams};
  if (stencil->axis_count > 1)
    t->frames[1] = (Frame){
        .start = zero, .stop = at_least(stencil->axes[1].length, 1), .start_moves = one, .stop_moves = one};
  for (int a = stencil->axis_count - 1; a >= 0; a--) begin_tiles(t, a);
  run_steps(t);
  for (int a = 0; a <= stencil->axis_count; a++) ir_end(b);
  return loop;
}

// What is left of a block without the statements that touch the grid.
static IrBlock without_grid(const Stencil *stencil, IrBlock block) {
  IrBlock kept = {0};
  EACH (stmt, block) {
    for (int c = 0; (*stmt)->kind == STMT_IF && ir_child(*stmt, c); c++)
      *ir_child(*stmt, c) = without_grid(stencil, *ir_child(*stmt, c));
    if (!stencil_touches_grid(stencil, *stmt)) PUSH(&loop_unit(stencil->loop)->arena, kept, *stmt);
  }
  return kept;
}

// Each tile advances clocks of its own. This loop advances the real ones, and uses the tallies, once their
// block is over.
static IrStmt *clock_loop(const Stencil *stencil) {
  IrStmt *loop = loop_clone(stencil->outline);
  loop->loop.body =
      stencil->clocks.count || stencil->tallies.count ? without_grid(stencil, loop->loop.body) : (IrBlock){0};
  return loop;
}

static IrStmt *run_blocks(Tiler *t, IrExpr *steps) {
  IrBuilder *b = t->b;
  IrStmt *clocks = clock_loop(t->stencil);
  IrExpr *depth = t->sizes.depth, *blocks = ir_plus(quotient(ir_plus(steps, -1), depth), 1);
  IrExpr *done = ir_mul(begin_count(b, "block", ir_let(b, "blocks", blocks), LOOP_IN_ORDER), depth);
  t->first = ir_let(b, "first_step", ir_add(t->stencil->loop->loop.low, done));
  t->steps = ir_let(b, "block_steps", ir_min(depth, ir_sub(steps, done)));
  tallies_begin_block(b, &t->stencil->tallies, t->sizes.chunks, t->first, t->steps);
  IrStmt *chunks = run_chunks(t, begin_count(b, "seams", ir_plus(t->sizes.leans[0], 1), LOOP_IN_ORDER));
  ir_end(b);
  if (clocks->loop.body.count) loop_append_part(b, clocks, t->first, ir_add(t->first, t->steps));
  ir_end(b);
  return chunks;
}

// The steps of an unfinished period leave the arrays under each other's names.
static void finish_swaps(const Tiler *t, IrExpr *steps) {
  if (t->stencil->period == 1) return;
  IrBuilder *b = t->b;
  begin_count(b, "step", remainder_of(steps, ir_int(b->unit, t->stencil->period)), LOOP_IN_ORDER);
  EACH (stmt, t->stencil->loop->loop.body)
    if ((*stmt)->kind == STMT_SWAP) ir_append_all(b, ir_clone(b->unit, ir_only(stmt), NULL));
  layout_apply(&t->layout, *b->block);
  ir_end(b);
}

IrStmt *stencil_tile(IrBuilder *b, IrStmt *loop, const Room *room) {
  Stencil stencil;
  if (!stencil_find(loop, &stencil)) return NULL;
  if (record_of(loop)) PUSH(&b->unit->arena, record_of(loop)->steps, (Step){METHOD_TIME_TILING, NULL});
  ir_begin_if(b, ir_less(loop->loop.low, loop->loop.high));
  IrExpr *steps = ir_let(b, "steps", ir_binary(OP_SUB, loop->loop.high, loop->loop.low));
  // A count that wraps is more steps than any run could make.
  steps = ir_let(b, "steps", ir_select(is_below(steps, 0), ir_int(b->unit, INT64_MAX), steps));
  ir_append_all(b, stencil.temporaries);
  Tiler t = {.b = b, .stencil = &stencil, .sizes = stencil_sizes(b, &stencil, room, steps)};
  t.layout = layout_begin(b, &stencil);
  IrStmt *chunks = run_blocks(&t, steps);
  finish_swaps(&t, steps);
  layout_end(b, &stencil, &t.layout);
  ir_end(b);
  return chunks;
}

static void tile_block(Unit *unit, IrBlock *block, const Room *room) {
  IrBlock result = {0};
  EACH (stmt, *block) {
    IrBuilder b = ir_builder(unit, &result, *stmt);
    if (stencil_tile(&b, *stmt, room)) continue;
    bool on_host = (*stmt)->kind != STMT_FOR || (*stmt)->loop.mode == LOOP_IN_ORDER;
    for (int c = 0; on_host && ir_child(*stmt, c); c++) tile_block(unit, ir_child(*stmt, c), room);
    ir_append(&b, *stmt);
  }
  *block = result;
}

void stencil_tile_all(Unit *unit, IrFunction *entry) {
  Room room = stencil_tiny_room(unit);
  if (!entry->overlapping) tile_block(unit, &entry->body, &room);
}
