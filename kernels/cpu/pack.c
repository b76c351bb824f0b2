// Copies a product's operands into panels in the order that the tiles read them. Packing evaluates the
// operands, so transposes, casts and scalings cost nothing in the inner loop.
#include "kernels/cpu/product.h"

enum { SLAB_ROWS = 8 };

bool packs_along(const Task *task, const Operand *operand) {
  return !operand->of_column && !product_runs_across(task->product, operand);
}

IrExpr *packed_at(const Task *task, int index, IrExpr *panel, IrExpr *along, IrExpr *across) {
  IrVar *packed = task->packed[index];
  return packs_along(task, &task->product->operands.items[index]) ? IR_AT(packed, panel, across, along)
                                                                  : IR_AT(packed, panel, along, across);
}

// Evaluates `count` rows or columns of an operand from `first` on, for depths `from` to `to`, into one panel.
static void pack_panel(Task *task, int index, IrExpr *panel, IrExpr *first, IrExpr *count, IrExpr *from,
                       IrExpr *to) {
  const Operand *operand = &task->product->operands.items[index];
  IrBlock nest = {0};
  IrBuilder b = ir_builder(task->b->unit, &nest, task->product->update);
  IrExpr *along = NULL;
  bool lies_along = packs_along(task, operand);
  if (!lies_along) along = ir_begin_for(&b, "along", from, to, LOOP_PARALLEL)->loop.var->ref;
  IrExpr *across = ir_begin_for(&b, "across", number(task, 0), count, LOOP_PARALLEL)->loop.var->ref;
  if (lies_along) along = ir_begin_for(&b, "along", from, to, LOOP_PARALLEL)->loop.var->ref;
  IrExpr *value = product_operand(task->product, operand, &task->batch, ir_add(first, across),
                                  ir_add(task->start, along));
  ir_store(&b, packed_at(task, index, panel, along, across), value);
  vectorise(&(Vectoriser){.core = task->core}, task->b, nest.items[0]);
}

// The spare places of the last panel are computed with but never used. Zeros keep that quick.
static void pad_panel(Task *task, int index, IrExpr *panel, IrExpr *count, int64_t width, IrExpr *from,
                      IrExpr *to) {
  IrBuilder *b = task->b;
  IrExpr *along = loop_begin_stepped(b, "along", from, to, 1)->loop.var->ref;
  IrExpr *across = loop_begin_stepped(b, "across", count, number(task, width), 1)->loop.var->ref;
  ir_store(b, packed_at(task, index, panel, along, across), ir_number(b->unit, task->packed[index]->type, 0));
  ir_end(b);
  ir_end(b);
}

void pack_operand(Task *task, int index, IrExpr *first, IrExpr *count, int64_t width) {
  IrBuilder *b = task->b;
  IrExpr *from = number(task, 0), *to = task->length;
  // An operand that lies across the panels is read a few whole rows at a time.
  bool across = product_runs_across(task->product, &task->product->operands.items[index]);
  if (across) {
    from = begin_loop(task, "slab", task->length, SLAB_ROWS);
    to = ir_let(b, "slab_end", ir_min(ir_plus(from, SLAB_ROWS), task->length));
  }
  IrExpr *panel = begin_loop(task, "panel", ceiling_div_by(count, width), 1);
  IrExpr *left = ir_let(b, "left", ir_sub(count, ir_times(panel, width)));
  first = ir_let(b, "first", ir_add(first, ir_times(panel, width)));
  ir_begin_if(b, is_below(left, width));
  pad_panel(task, index, panel, left, width, from, to);
  pack_panel(task, index, panel, first, left, from, to);
  ir_begin_else(b);
  pack_panel(task, index, panel, first, number(task, width), from, to);
  ir_end(b);
  ir_end(b);
  if (across) ir_end(b);
}

static bool prefetch_loads(IrExpr *expr, void *builder) {
  if (expr->kind != EXPR_LOAD || !expr->count) return false;
  for (int d = 0; d < expr->count; d++)
    if (ir_loads(expr->operands[d])) return false;
  ir_emit(builder, STMT_PREFETCH)->store.place = expr;
  return false;
}

void pack_prefetch(Task *task, const Tile *tile, IrExpr *along, int64_t line) {
  const Tiling *t = &task->tiling;
  EACH (operand, task->product->operands) {
    if (operand->of_column) continue;
    IrExpr *across, *depth;
    if (packs_along(task, operand)) {
      across = ir_add(ir_plus(tile->row, t->rows), ir_and(tile->column_panel, number(task, t->rows - 1)));
      depth = along;
    } else {
      // The band is several lines wide, and has as many tiles for each line as a line has elements.
      IrExpr *turn =
          ir_add(ir_times(tile->row_panel, t->rows), ir_and(tile->column_panel, number(task, t->rows - 1)));
      IrExpr *band = ir_sub(tile->row, ir_times(tile->row_panel, t->rows));
      across = ir_add(ir_plus(band, t->band), ir_and(turn, number(task, -line)));
      depth = ir_add(along, ir_and(turn, number(task, line - 1)));
    }
    ir_any_expr(product_operand(task->product, operand, &task->batch, across, ir_add(task->start, depth)),
                prefetch_loads, task->b);
  }
}
