// A loop over columns, each of which walks down the rows, would use one cache line of each row at a time. So
// a strip of columns goes down together, a few rows at a time, and keeps its cells in small arrays.
//
//   for j { var s = 0; for i { s += a[i, j] }; y[j] = s }
//
// becomes
//
//   for strip { for j in strip { state[j] = 0 }
//               for rows { for j in strip { var s = state[j]; for i in rows { s += a[i, j] }; state[j] = s }
//               } for j in strip { y[j] = state[j] } }
#include "kernels/cpu/cpu.h"

enum { STRIP_BYTES = 16384, ROWS = 8 };

// The cells of one column that change on the way down.
static IrVars carried_cells(const Fold *fold) {
  IrVars cells = {0}, written = region_of(fold->loop).written;
  Region column = region_of(fold->outer.loops[0]);
  EACH (var, written)
    if (region_defines(&column, *var)) ir_add_var(&cells, *var);
  return cells;
}

bool strip_find(const Core *core, IrStmt *loop, Fold *fold) {
  int64_t trips;
  if (!is_parallel(loop)) return false;
  Nest nest = nest_of(loop, 1);
  if (!fold_find(&nest, fold) || (loop_constant_trips(fold->loop, &trips) && trips <= 4 * ROWS) ||
      ir_contains(fold->loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)) ||
      sharing_of(loop).ordered)
    return false;
  Lanes lanes = lanes_of(core, loop);
  Touches touches = touches_of(fold->loop->loop.body, NULL);
  bool walks_down = false;
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    Access access = place->count ? lanes_access(&lanes, place) : ACCESS_UNIFORM;
    for (int d = 0; d < place->count - 1; d++)
      walks_down |= access == ACCESS_CONTIGUOUS && ir_mentions(place->operands[d], fold->loop->loop.var);
  }
  return walks_down && (loop_constant_trips(loop, &trips) || lanes_pay(core, loop));
}

IrExpr *strip_prefers_rows(const Core *core, const Fold *fold) {
  const int64_t wide = 1 << 16, tall = 1 << 10;
  IrStmt *column = fold->outer.loops[0];
  if (fold->outer.depth > 1 || !is_parallel(fold->loop) || !strip_find(core, column, &(Fold){0}))
    return ir_bool(loop_unit(column), false);
  return ir_and(is_below(loop_trips(column), wide), is_above(loop_trips(fold->loop), tall));
}

typedef struct {
  const Vectoriser *vectoriser;
  const Fold *fold;
  IrExpr *start, *stop;
  IrVars cells, states;
  IrMap losses; // for the cells that are built-in sums
  IrRenaming renaming;
  IrExpr *offset;
  IrBlock pass;
  IrBuilder b;
} Strip;

static void begin_pass(Strip *s, IrBlock before) {
  IrStmt *column = s->fold->outer.loops[0];
  s->pass = (IrBlock){0};
  s->renaming = (IrRenaming){0};
  s->b = ir_builder(loop_unit(column), &s->pass, column);
  IrExpr *var = loop_begin_like(&s->b, column, s->start, s->stop)->loop.var->ref;
  s->offset = ir_sub(var, s->start);
  ir_rename_value(&s->renaming, column->loop.var, var);
  ir_append_all(&s->b, ir_clone(s->b.unit, before, &s->renaming));
}

static void end_pass(Strip *s, IrBuilder *b) {
  prune(b->unit, &s->pass);
  if (!s->pass.count) return;
  IrStmt *loop = s->pass.items[0];
  if (lanes_pay(s->vectoriser->core, s->fold->outer.loops[0]))
    widen_loop(s->vectoriser, b, loop, lanes_of(s->vectoriser->core, loop).count);
  else
    ir_append(b, loop);
}

static IrExpr *cell_of(Strip *s, int i) { return ir_renamed(&s->renaming, s->cells.items[i]->ref); }
static IrExpr *state_of(Strip *s, int i) { return IR_AT(s->states.items[i], s->offset); }

static IrExpr *loss_of(Strip *s, int i) {
  IrVar *losses = ir_map_get(&s->losses, s->cells.items[i]);
  return losses ? IR_AT(losses, s->offset) : NULL;
}

static void take_rows(Strip *s, IrBuilder *b, IrExpr *top, IrExpr *count) {
  IrStmt *source = s->fold->loop;
  begin_pass(s, s->fold->repeated);
  for (int i = 0; i < s->cells.count; i++)
    ir_store(&s->b, cell_of(s, i),
             loss_of(s, i) ? ir_identity(b->unit, OP_ADD, s->cells.items[i]->type) : state_of(s, i));
  IrStmt *rows = ir_clone(b->unit, ir_only(&source), &s->renaming).items[0];
  rows->loop.body = ir_clone_with(rows->loop.body, rows->loop.var, ir_add(top, rows->loop.var->ref));
  rows->loop.low = ir_int(b->unit, 0);
  rows->loop.high = count;
  rows->loop.mode = LOOP_IN_ORDER;
  ir_append(&s->b, rows);
  for (int i = 0; i < s->cells.count; i++) {
    if (!loss_of(s, i)) {
      ir_store(&s->b, state_of(s, i), cell_of(s, i));
      continue;
    }
    accurate_exempt(rows->loop.body, cell_of(s, i)->var);
    accurate_add(&s->b, state_of(s, i), loss_of(s, i), cell_of(s, i));
  }
  end_pass(s, b);
}

// A constant number of rows is written out, so that the processor sees each as a stream of its own.
static void go_down(Strip *s, IrBuilder *b) {
  IrStmt *source = s->fold->loop;
  IrExpr *left = ir_let(b, "last_rows", ir_and(loop_trips(source), ir_int(b->unit, ROWS - 1)));
  IrExpr *end = ir_let(b, "rows_end", ir_sub(source->loop.high, left));
  take_rows(s, b, loop_begin_stepped(b, "rows", source->loop.low, end, ROWS)->loop.var->ref,
            ir_int(b->unit, ROWS));
  ir_end(b);
  ir_begin_if(b, is_above(left, 0));
  take_rows(s, b, end, left);
  ir_end(b);
}

void strip_columns(const Vectoriser *v, IrBuilder *b, const Fold *fold) {
  IrStmt *column = fold->outer.loops[0];
  Strip s = {.vectoriser = v, .fold = fold, .cells = carried_cells(fold)};
  IrVars sums = accurate_cells(fold->loop);
  int64_t bytes = 1, width = STRIP_GRANULE;
  EACH (cell, s.cells) bytes += (int64_t)doall_type_size((*cell)->type) * (1 + ir_has_var(sums, *cell));
  while (width * bytes < STRIP_BYTES) width *= 2;
  EACH (cell, s.cells) {
    ir_add_var(&s.states, array_on_stack(b, (*cell)->name, (*cell)->type, 1, &width));
    if (ir_has_var(sums, *cell))
      ir_map_set(&s.losses, *cell, array_on_stack(b, "lost", (*cell)->type, 1, &width));
  }
  s.start = loop_begin_stepped(b, "strip", column->loop.low, column->loop.high, width)->loop.var->ref;
  s.stop = ir_let(b, "strip_end", ir_min(ir_plus(s.start, width), column->loop.high));

  begin_pass(&s, fold->before);
  for (int i = 0; i < s.cells.count; i++) {
    ir_store(&s.b, state_of(&s, i), cell_of(&s, i));
    if (loss_of(&s, i)) ir_store(&s.b, loss_of(&s, i), ir_number(b->unit, s.cells.items[i]->type, 0));
  }
  end_pass(&s, b);
  go_down(&s, b);
  begin_pass(&s, fold->repeated);
  for (int i = 0; i < s.cells.count; i++) ir_store(&s.b, cell_of(&s, i), state_of(&s, i));
  ir_append_all(&s.b, ir_clone(b->unit, fold->after, &s.renaming));
  end_pass(&s, b);
  ir_end(b);
}
