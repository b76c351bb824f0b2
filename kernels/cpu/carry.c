// A recurrence that reads what its last iteration stored would wait for that store. Keeping the value in a
// cell as well takes memory out of the chain.
//
//   for j { x[j] = f(x[j - 1]) }   becomes   var last = x[low - 1]; for j { last = f(last); x[j] = last }
#include "kernels/cpu/batch.h"

typedef struct {
  IrExpr *earlier, *cell;
} Carry;

static bool same_element(const IrExpr *a, const IrExpr *b) {
  if (a->kind != EXPR_LOAD || a->var != b->var) return false;
  for (int d = 0; d < a->count; d++)
    if (!linear_same(a->operands[d], b->operands[d])) return false;
  return true;
}

static IrExpr *read_cell(IrExpr *expr, void *context) {
  const Carry *carry = context;
  return same_element(expr, carry->earlier) ? carry->cell : expr;
}

// What the iteration before stored, if every iteration loads that and `store` is the only write to its array.
static IrExpr *earlier_element(IrStmt *loop, const IrStmt *store) {
  IrExpr *place = store->store.place;
  Region region = region_of(loop);
  IrExpr *earlier = ir_substitute(place, loop->loop.var, ir_plus(loop->loop.var->ref, -1));
  for (int d = 0; d < place->count; d++) {
    IrExpr *first = ir_substitute(place->operands[d], loop->loop.var, loop->loop.low);
    if (ir_loads(first) || !region_invariant(&region, first)) return NULL;
  }
  bool loaded = false;
  Touches touches = touches_of(loop->loop.body, place->var);
  EACH (touch, touches) {
    if (touch->written && touch->stmt != store) return NULL;
    loaded |= !touch->written && same_element(touch->place, earlier);
  }
  return loaded && region_moving_dimension(&region, place, loop->loop.var) >= 0 ? earlier : NULL;
}

// In straight code every load is sure to be made, so the first can be made before the loop.
static void carry_in_loop(IrBuilder *b, IrStmt *loop) {
  const unsigned straight = IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE);
  if (ir_contains(loop->loop.body, ~straight)) return;
  for (int k = 0, count = loop->loop.body.count; k < count; k++) {
    IrStmt *store = loop->loop.body.items[k];
    Carry carry = {.earlier = store->kind == STMT_STORE ? earlier_element(loop, store) : NULL};
    if (!carry.earlier) continue;
    carry.cell = ir_cell(b, "last", ir_number(b->unit, carry.earlier->type, 0));
    ir_begin_if(b, ir_less(loop->loop.low, loop->loop.high));
    ir_store(b, carry.cell, ir_substitute(carry.earlier, loop->loop.var, loop->loop.low));
    ir_end(b);
    ir_rewrite_block(loop->loop.body, read_cell, &carry);
    IrBuilder end = ir_builder(b->unit, &loop->loop.body, store);
    ir_store(&end, carry.cell, store->store.place);
  }
}

void batch_carry_values(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    for (int c = 0; ir_child(stmt, c); c++) batch_carry_values(unit, ir_child(stmt, c));
    if (stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_IN_ORDER) carry_in_loop(&b, stmt);
    ir_append(&b, stmt);
  }
  *block = result;
}
