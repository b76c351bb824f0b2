// Spreads a parallel nest over a one-dimensional grid.
//
//   for i, j { body }   becomes   for round { flat = round * items + item; if flat < trips { i, j = flat;
//   body } }
#include "kernels/gpu/gpu.h"

enum { GROUP_SIZE = 256, MOST_ITEMS = 1 << 22, SCRATCH_BYTES = 1 << 28 };

static bool add_scratch(IrStmt *stmt, void *context) {
  IrExpr **bytes = context;
  if (stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_ARRAY) {
    IrVar *padded = array_copies(stmt->let.var, ir_int((*bytes)->unit, 1));
    *bytes = ir_add(*bytes, ir_times(array_elements(padded), doall_type_size(padded->type)));
  }
  return false;
}

void gpu_launch(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Unit *unit = m->unit;
  Nest nest = nest_apart(loop, NEST_DEPTH);
  Sharing sharing = sharing_of(loop);
  IrExpr *trips = ir_let(b, "trips", nest_trips(&nest)), *scratch = ir_int(unit, 0);
  IrExpr *items = at_most(trips, sharing.accumulators.count ? GPU_BUSY_ITEMS : MOST_ITEMS);
  ir_any_stmt(nest.body, add_scratch, (void *)&scratch);
  Kernel kernel = {.loop = loop,
                   .group_size = m->target->group_limit < GROUP_SIZE ? m->target->group_limit : GROUP_SIZE};
  if (!ir_is_int(scratch, 0))
    items = ir_min(items, at_least(quotient(ir_int(unit, SCRATCH_BYTES), scratch), 1));
  kernel.workers = items = ir_let(b, "items", items);
  kernel.groups = ir_let(b, "groups", ceiling_div_by(items, kernel.group_size));
  IrExpr *rounds = ir_let(b, "rounds", ceiling_div(trips, at_least(items, 1)));
  Partials partials = partials_allocate(b, sharing, 1, &items);

  IrBuilder inside = ir_builder(unit, &kernel.body, loop);
  IrRenaming renaming = {0};
  IrExpr *item = kernel.worker =
      ir_let(&inside, "item", ir_add(ir_times(group_id(unit), kernel.group_size), local_id(unit)));
  ir_begin_if(&inside, ir_less(item, items));
  partials_start(&inside, &partials, &renaming);
  IrExpr *round = ir_begin_for(&inside, "round", ir_int(unit, 0), rounds, LOOP_IN_ORDER)->loop.var->ref;
  // Terms that may not change places are dealt out in runs.
  IrExpr *flat = sharing.ordered ? ir_add(ir_mul(item, rounds), round) : ir_add(ir_mul(round, items), item);
  flat = ir_let(&inside, "flat", flat);
  ir_begin_if(&inside, ir_less(flat, trips));
  nest_locate(&inside, &nest, flat, &renaming);
  ir_append_all(&inside, ir_clone(unit, nest.body, &renaming));
  ir_end(&inside);
  ir_end(&inside);
  partials_save(&inside, &partials, &renaming, &item);
  kernel_finish(m, b, &kernel);
  partials_gather(b, &partials, items);
}
