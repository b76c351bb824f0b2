// Reductions and scans among the items of a team, as a butterfly:
//
//   for each bit of the team { other = the total of the item across that bit; total = lower half + upper half
//   }
//
// Both items of a pair combine the same values in the same order. So the whole team ends with one result, bit
// for bit, and the operator need not be commutative.
#include "kernels/gpu/grid.h"

TeamBits exchange_whole_group(const Grid *g) {
  return (TeamBits){ir_int(g->b.unit, 0), ir_int(g->b.unit, log2_of(g->size))};
}

void exchange_add(Sharing *sharing, IrOp op, IrExpr *cell) {
  IrBlock unused = {0};
  IrBuilder b = ir_builder(cell->unit, &unused, NULL);
  Accumulator accumulator = {.model = ir_update(&b, op, cell, cell)};
  PUSH(&cell->unit->arena, accumulator.cells, cell);
  PUSH(&cell->unit->arena, sharing->accumulators, accumulator);
}

typedef struct {
  Grid *g;
  Sharing sharing;
  IrRenaming *totals, *prefixes;
  IrVars taken;      // the grid's buffers that this exchange uses
  IrRenaming others; // cells for the partner's totals
} Exchange;

// A buffer has two halves, used in turn, so that one barrier is enough for each step.
static IrVar *take_buffer(Exchange *e, doall_type type) {
  Grid *g = e->g;
  IrVar *found = NULL;
  EACH (buffer, g->buffers)
    if (!found && (*buffer)->type == type && !ir_has_var(e->taken, *buffer)) found = *buffer;
  if (!found) found = grid_local(g, "exchange", type, 2, (int64_t[]){2, g->size});
  ir_add_var(&g->buffers, found);
  ir_add_var(&e->taken, found);
  return found;
}

static void receive(Exchange *e, IrExpr *cell, IrExpr *value) {
  ir_rename_memory(&e->others, cell->var, ir_cell(&e->g->b, "other", value)->var);
}

static void pass_by_memory(Exchange *e, IrExpr *bit, IrExpr *distance) {
  Grid *g = e->g;
  IrExpr *half = ir_let(&g->b, "side", ir_and(bit, ir_int(g->b.unit, 1)));
  EACH (accumulator, e->sharing.accumulators)
    EACH (cell, accumulator->cells)
      ir_store(&g->b, IR_AT(take_buffer(e, (*cell)->type), half, g->item), ir_renamed(e->totals, *cell));
  grid_barrier(g);
  IrVar **buffer = e->taken.items;
  EACH (accumulator, e->sharing.accumulators)
    EACH (cell, accumulator->cells)
      receive(e, *cell, IR_AT(*buffer++, half, ir_binary(OP_XOR, g->item, distance)));
}

static void pass_by_shuffles(Exchange *e, IrExpr *distance) {
  EACH (accumulator, e->sharing.accumulators)
    EACH (cell, accumulator->cells)
      receive(e, *cell, ir_binary(OP_SHUFFLE, ir_renamed(e->totals, *cell), distance));
}

IrExprs exchange_cells(const Accumulator *accumulator, IrRenaming *renaming) {
  IrExprs cells = {0};
  EACH (cell, accumulator->cells) PUSH(&(*cell)->unit->arena, cells, ir_renamed(renaming, *cell));
  return cells;
}

static void add_after(IrBuilder *b, const Accumulator *accumulator, IrExprs cells, IrExprs values) {
  accumulator_add(b, accumulator, cells, values);
  // A tree needs no correction for its roundings.
  IrStmt *added = b->block->items[b->block->count - 1];
  if (added->kind == STMT_UPDATE) added->store.grouping = GROUPING_FREE;
}

// cells = values combined with cells.
static void add_before(IrBuilder *b, const Accumulator *accumulator, IrExprs cells, IrExprs values) {
  IrExprs later = {0};
  for (int i = 0; i < cells.count; i++) {
    PUSH(&b->unit->arena, later, ir_let(b, "later", cells.items[i]));
    ir_store(b, cells.items[i], values.items[i]);
  }
  add_after(b, accumulator, cells, later);
}

static void combine(Exchange *e, const Accumulator *accumulator, IrExpr *upper) {
  IrBuilder *b = &e->g->b;
  IrExprs totals = exchange_cells(accumulator, e->totals), others = exchange_cells(accumulator, &e->others);
  if (accumulator->model->kind == STMT_UPDATE) {
    add_after(b, accumulator, totals, others);
    if (!e->prefixes || totals.items[0]->var == e->g->alive->var) return;
    ir_begin_if(b, upper);
    add_after(b, accumulator, exchange_cells(accumulator, e->prefixes), others);
    ir_end(b);
    return;
  }
  guard_begin(e->g, NULL);
  ir_begin_if(b, upper);
  add_before(b, accumulator, totals, others);
  if (e->prefixes) add_before(b, accumulator, exchange_cells(accumulator, e->prefixes), others);
  ir_begin_else(b);
  add_after(b, accumulator, totals, others);
  ir_end(b);
  guard_end(e->g);
}

static void take_step(Exchange *e, IrExpr *bit, IrExpr *wanted, bool shuffles) {
  IrBuilder *b = &e->g->b;
  IrExpr *distance = ir_let(b, "distance", remainder_by(shifted_up(ir_int(b->unit, 1), bit), e->g->size));
  if (shuffles)
    pass_by_shuffles(e, distance);
  else
    pass_by_memory(e, bit, distance);
  IrExpr *upper = ir_let(b, "upper", is_above(ir_and(e->g->item, distance), 0));
  ir_begin_if(b, wanted);
  // The last accumulator may be the flag that guards the others.
  for (int i = e->sharing.accumulators.count - 1; i >= 0; i--)
    combine(e, &e->sharing.accumulators.items[i], upper);
  end_choice(b);
}

static void take_steps(Exchange *e, IrExpr *low, IrExpr *high, bool shuffles) {
  IrBuilder *b = &e->g->b;
  take_step(e, begin_rolled(b, "bit", low, high, 1), ir_bool(b->unit, true), shuffles);
  ir_end(b);
}

void exchange_combine(Grid *g, Sharing sharing, TeamBits team, IrRenaming *totals, IrRenaming *prefixes) {
  Exchange e = {.g = g, .sharing = sharing, .totals = totals, .prefixes = prefixes};
  if ((g->mapper->target->nvidia & NVIDIA_SHUFFLES) && g->size >= WARP) {
    take_steps(&e, team.low, at_most(team.high, log2_of(WARP)), true);
    take_steps(&e, at_least(team.low, log2_of(WARP)), team.high, false);
  } else {
    IrExpr *bit = ir_add(team.low, begin_at_least_once(&g->b, "step", ir_sub(team.high, team.low)));
    take_step(&e, ir_let(&g->b, "bit", bit), ir_less(team.low, team.high), false);
    ir_end(&g->b);
  }
  grid_barrier(g);
}
