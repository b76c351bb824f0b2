// Spreads a parallel nest over the work-items, a run for each. The runs are made of neighbouring iterations
// if their accesses can then be wide. Otherwise they are interleaved, so that each narrow access coalesces.
//
//   for i, j { body }   becomes   for t in the item's run { i, j = t; body }
#include "kernels/gpu/kernels.h"

int flat_group_size(const Mapper *m, const Nest *nest) {
  return grid_size(m, grid_exchange_bytes(sharing_of(nest->loops[0])));
}

IrStmt *flat_loop(Grid *g, const Nest *nest) {
  Unit *unit = g->b.unit;
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, nest->loops[0]);
  IrStmt *model = nest->loops[nest->depth - 1];
  IrExpr *low = nest->depth == 1 ? model->loop.low : ir_int(unit, 0);
  IrStmt *loop = loop_begin_like(&b, model, low, ir_let(g->host, "end", ir_add(low, nest_trips(nest))));
  if (nest->depth == 1)
    ir_rename_value(&g->renaming, model->loop.var, loop->loop.var->ref);
  else
    index_locate(g->host, &b, nest, loop->loop.var->ref, &g->renaming);
  ir_append_all(&b, ir_clone(unit, nest->body, &g->renaming));
  return loop;
}

// Terms that may not change places are dealt out in order: a stretch for each item, and a task for each
// group.
static void append_in_order(Grid *g, IrStmt *loop) {
  IrExpr *trips = loop_trips(loop), *limit = grid_most_groups(g, NULL);
  IrExpr *length = ir_let(g->host, "stretch", at_least(ceiling_div(trips, ir_times(limit, g->size)), 1));
  IrExpr *task = grid_begin_task(g, ceiling_div(trips, ir_times(length, g->size)), NULL);
  IrExpr *first = ir_add(loop->loop.low, ir_mul(ir_add(ir_times(task, g->size), g->item), length));
  guard_begin(g, NULL);
  run_singly(&g->b, loop, first, ir_int(g->b.unit, 1), ir_min(ir_add(first, length), loop->loop.high));
  guard_end(g);
  grid_end_task(g);
}

void flat_append(Grid *g, IrStmt *loop, IrExpr *most_groups) {
  IrBuilder *b = &g->b;
  Run run = run_plan(g->mapper, loop);
  int64_t span = (int64_t)g->size * run.length;
  IrExpr *size = ir_int(b->unit, g->size), *high = loop->loop.high;
  IrExpr *task = grid_begin_task(g, ceiling_div_by(loop_trips(loop), span), most_groups);
  IrExpr *start = ir_let(b, "start", ir_add(loop->loop.low, ir_times(task, span)));
  if (run.length == 1) {
    IrExpr *first = ir_let(b, loop->loop.var->name, ir_add(start, g->item));
    guard_begin(g, ir_less(first, high));
    ir_append_all(b, ir_clone_with(loop->loop.body, loop->loop.var, first));
  } else {
    guard_begin(g, NULL);
    ir_begin_if(b, ir_at_most(ir_plus(start, span), high));
    IrExpr *wide = ir_let(b, "wide", run_is_aligned(&run, loop->loop.low));
    IrExpr *first = ir_add(start, ir_select(wide, ir_times(g->item, run.length), g->item));
    IrExpr *spacing = ir_let(b, "spacing", ir_select(wide, ir_int(b->unit, 1), size));
    run_append(b, &run, (RunPlace){ir_let(b, "first", first), spacing, wide});
    ir_begin_else(b);
    run_leftovers(b, loop, ir_add(start, g->item), size, high);
    ir_end(b);
  }
  guard_end(g);
  grid_end_task(g);
}

void flat_launch(const Mapper *m, IrBuilder *b, const Nest *nest) {
  Grid g;
  grid_open(&g, m, b, nest->loops[0], flat_group_size(m, nest), false);
  g.kernel.kind = "runs";
  IrStmt *loop = flat_loop(&g, nest);
  if (g.partials.sharing.ordered)
    append_in_order(&g, loop);
  else
    flat_append(&g, loop, NULL);
  grid_close(&g);
}
