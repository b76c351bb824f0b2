// Rows that each pass over one vector, as in a matrix-vector product, go several at a time. The vector is
// then read and updated once for all of them, and the core has several streams of memory under way.
//
//   for i { for j { y[j] += a[i, j] * x[i] } }   becomes   for i step 4 { for j { y[j] += a[i, j] * x[i]; ...
//   } }
#include "kernels/cpu/cpu.h"

enum { ROWS = 4, MOST_ACCESSES = 10 };

// Whether an inner loop is short and simple, and reads both a row of a matrix and something that all rows
// share.
static bool is_pass(const Region *region, IrStmt *rows, IrStmt *pass) {
  const unsigned straight = IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE);
  if (!is_parallel(pass) || !region_invariant(region, pass->loop.low) ||
      !region_invariant(region, pass->loop.high) || ir_contains(pass->loop.body, ~straight))
    return false;
  Touches touches = touches_of(pass->loop.body, NULL);
  int accesses = 0, shared = 0, own = 0;
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (work_is_costly(touch->stmt->kind == STMT_LET ? touch->stmt->let.value : touch->stmt->store.value))
      return false;
    if (!place->count || !ir_mentions(place, pass->loop.var)) continue;
    accesses++;
    Region unchanged = {.definitions = region->definitions};
    own += ir_mentions(place, rows->loop.var);
    shared += region_invariant(&unchanged, ir_substitute(place, pass->loop.var, ir_int(place->unit, 0)));
  }
  return own && shared && accesses <= MOST_ACCESSES;
}

static bool can_jam(const Core *core, IrStmt *loop) {
  Region region = region_of(loop);
  Sharing sharing = sharing_of(loop);
  int passes = 0;
  if (!is_parallel(loop) || core->registers_together == 1 || sharing.ordered || ir_escapes(loop->loop.body))
    return false;
  EACH (item, loop->loop.body) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var->rank) return false;
    if (!ir_contains(ir_only(item), IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT))) continue;
    if (!is_pass(&region, loop, stmt) || !lanes_mask_well(core, stmt)) return false;
    passes += sharing_of(stmt).accumulators.count || loop->loop.colliding;
  }
  return passes > 0;
}

bool jam_rows(const Core *core, IrBuilder *b, IrStmt *loop) {
  if (!can_jam(core, loop)) return false;
  IrExpr *stop =
      ir_let(b, "rows_end", ir_add(loop->loop.low, ir_and(loop_trips(loop), ir_int(b->unit, -ROWS))));
  IrExpr *first = loop_begin_stepped(b, loop->loop.var->name, loop->loop.low, stop, ROWS)->loop.var->ref;
  IrRenaming renamings[ROWS] = {0};
  for (int row = 0; row < ROWS; row++) ir_rename_value(&renamings[row], loop->loop.var, ir_plus(first, row));
  EACH (item, loop->loop.body) {
    IrStmt *stmt = *item,
           *pass = stmt->kind == STMT_FOR ? loop_begin_like(b, stmt, stmt->loop.low, stmt->loop.high) : NULL;
    for (int row = 0; row < ROWS; row++) {
      if (pass) ir_rename_value(&renamings[row], stmt->loop.var, pass->loop.var->ref);
      ir_append_all(b, ir_clone(b->unit, pass ? stmt->loop.body : ir_only(item), &renamings[row]));
    }
    if (pass) ir_end(b);
  }
  ir_end(b);
  loop_append_part(b, loop, stop, loop->loop.high)->loop.mode = LOOP_IN_ORDER;
  return true;
}
