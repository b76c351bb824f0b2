// A grid that keeps several values at each point, side by side, has no rows that vectors can load. For the
// length of the time loop it is kept with each value in a row of its own.
//
//   f[i, j, q]   becomes   f[i, q, j]
#include "kernels/stencil/stencil.h"

// Rows whose length is a power of two would otherwise compete for the same sets of the cache.
enum { PADDING_BYTES = 64 };

static bool ends_short(const IrVar *array) {
  int64_t extent;
  if (array->rank < 2 || !ir_as_int(array->extent[array->rank - 1], &extent) || extent < 2 ||
      extent > STENCIL_SHORT)
    return false;
  return !ir_as_int(array->extent[array->rank - 2], &extent) || extent > STENCIL_SHORT;
}

static IrVar *turned(const IrVar *array) {
  IrVar *copy = ir_new_like(array);
  int last = array->rank - 1, line = PADDING_BYTES / doall_type_size(array->type);
  copy->extent[last - 1] = array->extent[last];
  copy->extent[last] = ir_or(round_up(array->extent[last - 1], line), ir_int(array->ref->unit, line));
  return copy;
}

static IrVar *copy_of(const Layout *layout, IrVar *array) {
  for (int i = 0; i < layout->originals.count; i++)
    if (layout->originals.items[i] == array) return layout->copies.items[i];
  return array;
}

static IrExpr *turn_access(IrExpr *expr, void *layout) {
  if (expr->kind != EXPR_LOAD || copy_of(layout, expr->var) == expr->var) return expr;
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < expr->count; d++)
    subscripts[d] = expr->operands[d < expr->count - 2 ? d : 2 * expr->count - 3 - d];
  return ir_load_at(copy_of(layout, expr->var), subscripts, expr->span);
}

static void move(IrBuilder *b, const Layout *layout, IrVar *array, bool back) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < array->rank; d++)
    subscripts[d] = ir_begin_for(b, "i", ir_int(b->unit, 0), array->extent[d], LOOP_PARALLEL)->loop.var->ref;
  IrExpr *original = ir_load(array, subscripts), *copy = turn_access(original, (void *)layout);
  ir_store(b, back ? original : copy, back ? copy : original);
  for (int d = 0; d < array->rank; d++) ir_end(b);
}

static bool is_temporary(const Stencil *stencil, const IrVar *array) {
  EACH (allocation, stencil->temporaries)
    if ((*allocation)->let.var == array) return true;
  return false;
}

// Arrays that are swapped with each other must be turned together, or not at all.
static bool swaps_agree(IrBlock step) {
  EACH (stmt, step)
    if ((*stmt)->kind == STMT_SWAP && ends_short((*stmt)->whole.to) != ends_short((*stmt)->whole.from))
      return false;
  return true;
}

Layout layout_begin(IrBuilder *b, const Stencil *stencil) {
  Layout layout = {0};
  EACH (array, stencil->changing) {
    if (!ends_short(*array) || !swaps_agree(stencil->loop->loop.body)) continue;
    ir_add_var(&layout.originals, *array);
    ir_add_var(&layout.copies, ir_allocate(b, turned(*array)));
    if (!is_temporary(stencil, *array)) move(b, &layout, *array, false);
  }
  return layout;
}

void layout_apply(const Layout *layout, IrBlock block) {
  ir_rewrite_block(block, turn_access, (void *)layout);
  EACH (stmt, block) {
    if ((*stmt)->kind != STMT_SWAP) continue;
    (*stmt)->whole.to = copy_of(layout, (*stmt)->whole.to);
    (*stmt)->whole.from = copy_of(layout, (*stmt)->whole.from);
  }
}

void layout_end(IrBuilder *b, const Stencil *stencil, const Layout *layout) {
  EACH (array, layout->originals)
    if (!is_temporary(stencil, *array)) move(b, layout, *array, true);
}
