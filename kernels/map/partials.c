// Each piece of a reduction or a scan accumulates on its own. The pieces are combined in a fixed order, so
// the result does not depend on which worker ran which.
#include "kernels/map/map.h"

Partials partials_allocate(IrBuilder *b, Sharing sharing, int rank, IrExpr *const *extents) {
  Partials partials = {.sharing = sharing};
  EACH (accumulator, sharing.accumulators) {
    EACH (cell, accumulator->cells) {
      const char *name = arena_format(&b->unit->arena, "%s_parts", (*cell)->var->name);
      IrVar *array = ir_allocate(b, ir_new_array(b->unit, name, (*cell)->type, rank, extents));
      ir_map_set(&partials.arrays, (*cell)->var, array);
    }
  }
  return partials;
}

static IrExpr *piece(const Partials *partials, IrExpr *cell, IrExpr *const *where) {
  return ir_load(ir_map_get(&partials->arrays, cell->var), where);
}

void partials_copy(IrBuilder *b, const Partials *partials, IrRenaming *renaming) {
  EACH (accumulator, partials->sharing.accumulators)
    EACH (cell, accumulator->cells)
      ir_rename_memory(renaming, (*cell)->var, ir_cell(b, (*cell)->var->name, *cell)->var);
}

void partials_start(IrBuilder *b, const Partials *partials, IrRenaming *renaming) {
  EACH (accumulator, partials->sharing.accumulators) {
    for (int i = 0; i < accumulator->cells.count; i++) {
      IrVar *cell = accumulator->cells.items[i]->var;
      ir_rename_memory(renaming, cell, ir_cell(b, cell->name, accumulator_identity(accumulator, i))->var);
    }
  }
}

void partials_save(IrBuilder *b, const Partials *partials, IrRenaming *renaming, IrExpr *const *where) {
  EACH (accumulator, partials->sharing.accumulators)
    EACH (cell, accumulator->cells) ir_store(b, piece(partials, *cell, where), ir_renamed(renaming, *cell));
}

void partials_restore(IrBuilder *b, const Partials *partials, IrRenaming *renaming, IrExpr *const *where) {
  EACH (accumulator, partials->sharing.accumulators)
    EACH (cell, accumulator->cells) ir_store(b, ir_renamed(renaming, *cell), piece(partials, *cell, where));
}

void partials_add(IrBuilder *b, const Partials *partials, IrRenaming *renaming, IrExpr *const *where,
                  bool exchange) {
  EACH (accumulator, partials->sharing.accumulators) {
    IrExprs cells = {0}, values = {0};
    EACH (cell, accumulator->cells) {
      IrExpr *saved = piece(partials, *cell, where), *total = ir_renamed(renaming, *cell);
      PUSH(&b->unit->arena, cells, total);
      PUSH(&b->unit->arena, values, exchange ? ir_let(b, "part", saved) : saved);
      if (exchange) ir_store(b, saved, total);
    }
    accumulator_add(b, accumulator, cells, values);
  }
}

void partials_gather(IrBuilder *b, const Partials *partials, IrExpr *count) {
  if (!partials->sharing.accumulators.count) return;
  IrExpr *part = ir_begin_for(b, "part", ir_int(b->unit, 0), count, LOOP_IN_ORDER)->loop.var->ref;
  partials_add(b, partials, &(IrRenaming){0}, &part, false);
  ir_end(b);
}
