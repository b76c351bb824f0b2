// A widened loop runs whole vectors, and the iterations at its ends under a mask, or one at a time. A long
// one starts its vectors where its stores are aligned, which is quicker and lets them bypass the cache.
#include "kernels/cpu/cpu.h"

enum { SHORTEST_ALIGNED = 256, FEW_ITERATIONS = 4 };

IrExpr *first_offset(IrStmt *loop, IrExpr *place, IrExpr *start) {
  Region region = region_of(loop);
  IrExpr *offset = ir_int(place->unit, 0);
  for (int d = 0; d < place->count; d++)
    offset = ir_add(ir_mul(offset, place->var->extent[d]), place->operands[d]);
  offset = ir_substitute(offset, loop->loop.var, start);
  return region_invariant(&region, offset) && !ir_loads(offset) ? offset : NULL;
}

// How many iterations come before the first whose store starts a cache line; NULL if that does not apply.
static IrExpr *iterations_to_align(const Vectoriser *v, IrStmt *loop, int count) {
  if (!v->streams || ir_contains(loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT))) return NULL;
  Lanes lanes = lanes_of(v->core, loop);
  EACH (stmt, loop->loop.body) {
    IrExpr *place = (*stmt)->kind == STMT_STORE ? (*stmt)->store.place : NULL;
    if (!place || place->var->space != SPACE_ARRAY || lanes_access(&lanes, place) != ACCESS_CONTIGUOUS)
      continue;
    IrExpr *offset = first_offset(loop, place, loop->loop.low);
    if (!offset) continue;
    int line = CACHE_LINE / doall_type_size(place->type);
    IrExpr *gap = ir_and(ir_unary(OP_NEG, offset), ir_int(place->unit, (line < count ? line : count) - 1));
    return ir_select(is_below(loop_trips(loop), SHORTEST_ALIGNED), ir_int(place->unit, 0), gap);
  }
  return NULL;
}

// The few terms of an edge are summed plainly, and count as one term of a built-in sum.
static void run_one_by_one(const Vectoriser *v, IrBuilder *b, IrStmt *loop, IrExpr *from, IrExpr *to) {

  IrRenaming renaming = {0};
  IrVars sums = ir_contains(loop->loop.body, IR_KIND(STMT_FOR)) ? (IrVars){0} : accurate_cells(loop);
  EACH (sum, sums)
    ir_rename_memory(&renaming, *sum, ir_cell(b, "rest", ir_identity(b->unit, OP_ADD, (*sum)->type))->var);
  IrStmt *edge = loop_begin_like(b, loop, from, to);
  edge->loop.mode = LOOP_IN_ORDER;
  edge->loop.unroll = 1;
  ir_rename_value(&renaming, loop->loop.var, edge->loop.var->ref);
  vectorise_block(v, b, ir_clone(b->unit, loop->loop.body, &renaming));
  ir_end(b);
  EACH (sum, sums) {
    IrExpr *part = ir_renamed(&renaming, (*sum)->ref);
    accurate_exempt(edge->loop.body, part->var);
    ir_update(b, OP_ADD, (*sum)->ref, part)->store.grouping = GROUPING_TREE;
  }
}

// A loop of only a few iterations does better without lanes to add up, or with the vectors in its inner
// loops.
static void run_edge(const Vectoriser *v, IrBuilder *b, IrStmt *loop, IrExpr *from, IrExpr *to) {
  Core narrow = *v->core;
  narrow.registers_together = 1;
  bool masks = lanes_mask_well(v->core, loop),
       chooses =
           masks && (ir_contains(loop->loop.body, IR_KIND(STMT_FOR)) || sharing_of(loop).accumulators.count);
  if (chooses) ir_begin_if(b, is_above(loop_trips(loop), FEW_ITERATIONS));
  if (masks) widen_few(&(Vectoriser){.core = &narrow}, b, loop, lanes_of(&narrow, loop).count, from, to);
  if (chooses) ir_begin_else(b);
  if (chooses || !masks) run_one_by_one(v, b, loop, from, to);
  if (chooses) ir_end(b);
}

static bool is_costly(IrStmt *stmt, void *context) {
  (void)context;
  return work_is_costly(stmt->kind == STMT_LET ? stmt->let.value : stmt->store.value);
}

static bool lanes_are_neighbours(const Core *core, IrStmt *loop) {
  Lanes lanes = lanes_of(core, loop);
  Touches touches = touches_of(loop->loop.body, NULL);
  EACH (touch, touches)
    if (lanes_access(&lanes, touch->place) == ACCESS_SCATTERED && !lanes_spacing(&lanes, touch->place))
      return false;
  return true;
}

// A float sum or extreme waits for each step, so it keeps enough vectors to fill several registers.
static int turns_for(const Core *core, IrStmt *loop, int lanes) {
  const int short_body = 4;
  Sharing sharing = sharing_of(loop);
  if (!is_parallel(loop) || loop->loop.body.count > short_body || sharing.accumulators.count != 1 ||
      ir_contains(loop->loop.body, ~(IR_KIND(STMT_LET) | IR_KIND(STMT_UPDATE))) ||
      !lanes_are_neighbours(core, loop) || ir_any_stmt(loop->loop.body, is_costly, NULL))
    return 1;
  doall_type type = sharing.accumulators.items[0].cells.items[0]->type;
  int registers = (lanes * doall_type_size(type) - 1) / core->vector_bytes + 1;
  return doall_type_is_float(type) && registers < WIDEN_TURNS ? WIDEN_TURNS / registers : 1;
}

void widen_loop(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes) {
  IrExpr *low = loop->loop.low, *high = loop->loop.high;
  int64_t trips;
  if (loop_constant_trips(loop, &trips) && trips < SHORTEST_ALIGNED) {
    IrExpr *stop = ir_plus(low, trips / lanes * lanes);
    widen_iterations(v, b, loop, lanes, low, stop);
    if (trips % lanes) run_edge(v, b, loop, stop, high);
    return;
  }
  IrExpr *start = low, *left = loop_trips(loop), *gap = iterations_to_align(v, loop, lanes);
  if (gap) {
    gap = ir_let(b, "unaligned", gap);
    start = ir_let(b, "vector_start", ir_add(low, gap));
    left = ir_sub(left, gap);
    run_edge(v, b, loop, low, start);
  }
  int turns = turns_for(v->core, loop, lanes);
  IrExpr *stop =
      ir_let(b, "vector_end", ir_add(start, ir_and(left, ir_int(b->unit, (int64_t)-lanes * turns))));
  widen_in_turns(v, b, loop, lanes, turns, start, stop);
  if (turns > 1 && !lanes_mask_well(v->core, loop)) {
    start = stop;
    stop = ir_let(b, "single_end",
                  ir_add(start, ir_and(ir_sub(ir_max(high, start), start), ir_int(b->unit, -lanes))));
    widen_iterations(v, b, loop, lanes, start, stop);
  }
  run_edge(v, b, loop, stop, high);
}
