// Cuts a long reduction or scan into pieces, when the loops around it are too few to fill the device.
//
//   for o { before; for i { s += f(o, i) }; after }
//
// becomes
//
//   for piece, o { var s = 0; for i in piece { s += f(o, i) }; parts[piece, o] = s }
//   for o { before; for piece { s += parts[piece, o] }; after }
//
// A scan first runs only what its terms need. Then each piece learns the total of those before it, and runs
// the whole body from there.
#include "kernels/gpu/gpu.h"
#include "kernels/map/map.h"

enum { SHORTEST_PIECE = 16 };

static bool touches_any(const IrEffects *effects, IrVars vars, const Region *except) {
  EACH (var, vars)
    if (ir_has_var(effects->read, *var) && !region_defines(except, *var)) return true;
  return false;
}

static bool split_before(const Region *region, Fold *fold) {
  Unit *unit = loop_unit(fold->loop);
  IrVars changed = region_of(fold->loop).written;
  EACH (item, fold->before) {
    IrVars written = region_of(*item).written;
    int shared = 0;
    EACH (var, written) shared += !region_defines(region, *var);
    if (shared && shared < written.count) return false;
    if (shared)
      EACH (var, written) ir_add_var(&changed, *var);
    else
      PUSH(&unit->arena, fold->repeated, *item);
  }
  IrEffects effects = ir_effects(fold->repeated);
  return !touches_any(&effects, changed, region);
}

bool fold_find(const Nest *outer, Fold *fold) {
  *fold = (Fold){.outer = *outer};
  IrBlock body = outer->body;
  int index = 0;
  while (index < body.count && !ir_contains(block_part(body, index, index + 1), IR_KIND(STMT_FOR))) index++;
  if (index == body.count || body.items[index]->kind != STMT_FOR) return false;
  fold->loop = body.items[index];
  fold->before = block_part(body, 0, index);
  fold->after = block_part(body, index + 1, body.count);
  Region region = region_of(outer->loops[0]);
  EACH (stmt, fold->before)
    if ((*stmt)->kind == STMT_ALLOCATE && (*stmt)->let.var->rank) return false;
  return region_invariant(&region, fold->loop->loop.low) &&
         region_invariant(&region, fold->loop->loop.high) &&
         !ir_contains(fold->before, IR_KIND(STMT_REPEAT)) && !ir_escapes(fold->loop->loop.body) &&
         split_before(&region, fold);
}

bool fold_can_split(const Fold *fold) {
  IrStmt *loop = fold->loop;
  Sharing sharing = sharing_of(loop);
  if (loop->loop.mode == LOOP_IN_ORDER || loop->loop.colliding || sharing.tangled || sharing.stores ||
      fold->outer.depth >= DOALL_MAX_RANK || fold->repeated.count != fold->before.count)
    return false;
  if (fold->outer.depth) {
    Region region = region_of(fold->outer.loops[0]);
    EACH (accumulator, sharing.accumulators)
      if (!region_defines(&region, accumulator->cells.items[0]->var)) return false;
  }
  return loop->loop.mode != LOOP_SCAN || scan_totals(loop);
}

typedef struct {
  const Mapper *mapper;
  const Fold *fold;
  IrExpr *length, *count; // of the pieces
  Partials partials;
  IrRenaming renaming;
  IrExpr *where[IR_MAX_RANK]; // a piece, then the offsets of the outer loops
  IrBlock pass;
  IrBuilder b;
} Splitting;

static bool on_gpu(const Splitting *s) { return s->mapper->target->mapping == MAPPING_GPU; }

// Starts one pass: the outer loops, inside a loop over the pieces if it has one.
static void begin_pass(Splitting *s, bool over_pieces) {
  const Nest *outer = &s->fold->outer;
  Unit *unit = s->mapper->unit;
  s->pass = (IrBlock){0};
  s->renaming = (IrRenaming){0};
  s->b = ir_builder(unit, &s->pass, s->fold->loop);
  if (over_pieces)
    s->where[0] = ir_begin_for(&s->b, "piece", ir_int(unit, 0), s->count, LOOP_PARALLEL)->loop.var->ref;
  nest_begin(&s->b, outer, &s->renaming);
  for (int d = 0; d < outer->depth; d++)
    s->where[d + 1] =
        ir_sub(ir_renamed(&s->renaming, outer->loops[d]->loop.var->ref), outer->loops[d]->loop.low);
  ir_append_all(&s->b, ir_clone(unit, s->fold->before, &s->renaming));
}

static void end_pass(Splitting *s, IrBuilder *b, bool over_pieces) {
  prune(b->unit, &s->pass);
  if (!over_pieces && !s->fold->outer.depth)
    ir_append_all(b, s->pass);
  else if (s->pass.count)
    (over_pieces || on_gpu(s) ? map_launch_pieces : map_launch)(s->mapper, b, s->pass.items[0]);
}

static void run_piece(Splitting *s, IrStmt *loop) {
  IrStmt *part = ir_clone(s->b.unit, ir_only(&loop), &s->renaming).items[0];
  part->loop.low = ir_add(loop->loop.low, ir_mul(s->where[0], s->length));
  part->loop.high = ir_min(ir_add(part->loop.low, s->length), loop->loop.high);
  ir_append(&s->b, part);
}

// A GPU has so many pieces that their totals are combined in parallel too.
static void add_pieces(Splitting *s, bool exchange) {
  IrLoopMode mode = !on_gpu(s) ? LOOP_IN_ORDER : exchange ? LOOP_SCAN : LOOP_PARALLEL;
  s->where[0] = ir_begin_for(&s->b, "piece", ir_int(s->b.unit, 0), s->count, mode)->loop.var->ref;
  partials_add(&s->b, &s->partials, &s->renaming, s->where, exchange);
  ir_end(&s->b);
}

// Replaces each piece's total by that of the pieces before it. A GPU does even a single scan's on the device,
// as one row with its own copies of the cells, so that the host need not wait between the passes.
static void scan_pieces(Splitting *s, IrBuilder *b) {
  bool as_row = on_gpu(s) && !s->fold->outer.depth;
  begin_pass(s, false);
  if (as_row) {
    ir_begin_for(&s->b, "once", ir_int(b->unit, 0), ir_int(b->unit, 1), LOOP_PARALLEL);
    partials_copy(&s->b, &s->partials, &s->renaming);
  }
  add_pieces(s, true);
  s->where[0] = s->count;
  partials_save(&s->b, &s->partials, &s->renaming, s->where);
  end_pass(s, b, as_row);
}

static void finish_scan(Splitting *s, IrBuilder *b) {
  scan_pieces(s, b);

  begin_pass(s, true);
  partials_start(&s->b, &s->partials, &s->renaming);
  partials_restore(&s->b, &s->partials, &s->renaming, s->where);
  run_piece(s, s->fold->loop);
  end_pass(s, b, true);
}

void fold_split(const Mapper *m, IrBuilder *b, const Fold *fold) {
  IrStmt *loop = fold->loop;
  bool scans = loop->loop.mode == LOOP_SCAN;
  Splitting s = {.mapper = m, .fold = fold};
  IrExpr *trips = loop_trips(loop);
  s.length =
      on_gpu(&s)
          ? gpu_piece_length(m, b, fold)
          : ir_let(b, "piece_length",
                   at_least(round_up(ceiling_div(trips, map_pieces(m)), SHORTEST_PIECE), SHORTEST_PIECE));
  s.count = ir_let(b, "pieces", ceiling_div(trips, s.length));
  IrExpr *extents[IR_MAX_RANK] = {ir_plus(s.count, scans)};
  for (int d = 0; d < fold->outer.depth; d++) extents[d + 1] = loop_trips(fold->outer.loops[d]);
  s.partials = partials_allocate(b, sharing_of(loop), fold->outer.depth + 1, extents);

  begin_pass(&s, true);
  partials_start(&s.b, &s.partials, &s.renaming);
  run_piece(&s, scans ? scan_totals(loop) : loop);
  partials_save(&s.b, &s.partials, &s.renaming, s.where);
  end_pass(&s, b, true);

  if (scans) finish_scan(&s, b);
  if (scans && !fold->outer.depth && !on_gpu(&s)) return;
  if (!scans && !fold->outer.depth && on_gpu(&s)) {
    gpu_gather(m, b, loop, &s.partials, s.count);
    return;
  }
  begin_pass(&s, false);
  s.where[0] = s.count;
  if (scans)
    partials_restore(&s.b, &s.partials, &s.renaming, s.where);
  else
    add_pieces(&s, false);
  ir_append_all(&s.b, ir_clone(m->unit, fold->after, &s.renaming));
  end_pass(&s, b, false);
}
