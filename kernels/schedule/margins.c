// Boxes that are all of an array but for a few elements at its faces.
#include "kernels/schedule/copies.h"

#include <string.h>

enum { WIDEST_MARGIN = 8 };

bool margins_equal(const Margins *a, const Margins *b) { return memcmp(a, b, sizeof *a) == 0; }
bool margins_are_none(const Margins *margins) { return margins_equal(margins, &(Margins){0}); }

Margins margins_widest(const Margins *a, const Margins *b) {
  Margins widest = *a;
  for (int d = 0; d < IR_MAX_RANK; d++) {
    if (b->before[d] > widest.before[d]) widest.before[d] = b->before[d];
    if (b->after[d] > widest.after[d]) widest.after[d] = b->after[d];
  }
  return widest;
}

static bool is_thin(IrExpr *margin, int64_t *width) {
  return ir_as_int(linear_tidy(margin), width) && *width >= 0 && *width <= WIDEST_MARGIN;
}

static IrExpr *unclamped(IrExpr *length) {
  return ir_is_op(length, OP_MAX) && ir_is_int(length->operands[1], 0) ? length->operands[0] : length;
}

static bool spans(const IrStmt *loop, IrExpr *place, int d, Margins *margins) {
  int64_t factor, offset;
  IrExpr *rest, *low = loop->loop.low, *high = loop->loop.high, *extent = place->var->extent[d];
  if (!linear_split(place->operands[d], loop->loop.var, &factor, &rest) || factor != 1 ||
      !ir_as_int(rest, &offset))
    return false;
  // From zero, a negative length and an empty one cover the same elements.
  if (ir_is_int(low, 0)) high = unclamped(high);
  return is_thin(ir_add(low, rest), &margins->before[d]) &&
         is_thin(ir_sub(unclamped(extent), ir_add(high, rest)), &margins->after[d]);
}

bool margins_of_place(IrBlock loops, IrExpr *place, Margins *margins) {
  *margins = (Margins){0};
  if (loops.count != place->count) return false;
  unsigned covered = 0;
  EACH (loop, loops) {
    int d = 0;
    while (d < place->count && !ir_mentions(place->operands[d], (*loop)->loop.var)) d++;
    if (d == place->count || covered >> d & 1 || !spans(*loop, place, d, margins)) return false;
    covered |= 1U << d;
  }
  return true;
}

static bool block_overwrites(IrBlock block, IrBlock loops, const IrVar *array, Margins *margins) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (ir_escapes(ir_only(item))) return false;
    Margins otherwise;
    if (stmt->kind == STMT_STORE && stmt->store.place->var == array &&
        margins_of_place(loops, stmt->store.place, margins))
      return true;
    if (stmt->kind == STMT_IF && block_overwrites(stmt->branch.then, loops, array, margins) &&
        block_overwrites(stmt->branch.otherwise, loops, array, &otherwise) &&
        margins_equal(margins, &otherwise))
      return true;
    if (stmt->kind != STMT_FOR || loops.count == array->rank) continue;
    loops.items[loops.count] = stmt;
    if (block_overwrites(stmt->loop.body, (IrBlock){loops.items, loops.count + 1, 0}, array, margins))
      return true;
  }
  return false;
}

bool margins_overwritten(IrStmt *stmt, const IrVar *array, Margins *margins) {
  IrStmt *loops[IR_MAX_RANK];
  return block_overwrites(ir_only(&stmt), (IrBlock){loops, 0, 0}, array, margins);
}

void margins_begin_loops(IrBuilder *b, const IrVar *array, const Margins *margins, IrExpr **subscripts) {
  for (int d = 0; d < array->rank; d++) {
    IrExpr *low = ir_int(b->unit, margins->before[d]), *high = ir_plus(array->extent[d], -margins->after[d]);
    subscripts[d] = ir_begin_for(b, "i", low, high, LOOP_PARALLEL)->loop.var->ref;
  }
}

IrExpr *margins_hold(const IrVar *array, const Margins *margins, IrExpr *const *subscripts) {
  Unit *unit = array->ref->unit;
  IrExpr *inside = ir_bool(unit, true);
  for (int d = 0; d < array->rank; d++) {
    if (margins->before[d]) inside = ir_and(inside, is_above(subscripts[d], margins->before[d] - 1));
    if (margins->after[d])
      inside = ir_and(inside, ir_less(subscripts[d], ir_plus(array->extent[d], -margins->after[d])));
  }
  return inside;
}
