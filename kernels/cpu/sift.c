// A branch on data is mispredicted as often as the data is random. So the iterations that pass are first
// listed with no branch, a batch at a time, and then run.
//
//   for i { if c(i) { body } }   becomes   for batch { for i in batch { picked[k] = i; k += c(i) }
//                                                      for q in 0..k { i = picked[q]; body } }
#include "kernels/cpu/cpu.h"

enum { BATCH = 1024, RARE = BATCH / 32, LOOK_AHEAD = 32 };

// Whether the statements before the branch only compute and check, from memory that the loop leaves alone.
static bool can_sift(IrStmt *loop) {
  IrBlock body = loop->loop.body;
  IrStmt *branch = body.count ? body.items[body.count - 1] : NULL;
  if (!branch || branch->kind != STMT_IF || branch->branch.otherwise.count ||
      ir_contains(body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)))
    return false;
  Region memory = {.written = region_of(loop).written};
  for (int i = 0; i < body.count - 1; i++) {
    IrStmt *stmt = body.items[i];
    if (stmt->kind != STMT_LET && stmt->kind != STMT_CHECK) return false;
    if (!region_invariant(&memory, stmt->kind == STMT_LET ? stmt->let.value : stmt->check.condition))
      return false;
  }
  IrExpr *condition = write_out_lets(body, branch->branch.condition);
  return condition && ir_loads(condition) && region_invariant(&memory, condition);
}

// Asks early for the elements that data chooses for a later iteration to update.
static void prefetch_updates(IrBuilder *b, IrStmt *loop, IrExpr *later) {
  IrBlock body = loop->loop.body;
  Region memory = {.written = region_of(loop).written};
  EACH (stmt, body.items[body.count - 1]->branch.then) {
    if ((*stmt)->kind != STMT_UPDATE) return;
    IrExpr *place = write_out_lets(body, (*stmt)->store.place);
    if (place && place->count == 1 && ir_loads(place->operands[0]) &&
        region_invariant(&memory, place->operands[0]))
      ir_emit(b, STMT_PREFETCH)->store.place = ir_substitute(place, loop->loop.var, later);
  }
}

static void run_sifted(IrBuilder *b, IrStmt *loop, IrExpr *start, IrExpr *stop, IrExpr *count) {
  Unit *unit = b->unit;
  IrBlock body = loop->loop.body;
  IrStmt *branch = body.items[body.count - 1];
  IrVar *picked = array_on_stack(b, "picked", DOALL_I64, 1, (int64_t[]){BATCH});
  IrRenaming testing = {0};
  IrExpr *tested = loop_begin_stepped(b, loop->loop.var->name, start, stop, 1)->loop.var->ref;
  ir_rename_value(&testing, loop->loop.var, tested);
  ir_append_all(b, ir_clone(unit, block_part(body, 0, body.count - 1), &testing));
  ir_store(b, IR_AT(picked, count), tested);
  ir_update(b, OP_ADD, count, ir_cast(DOALL_I64, ir_renamed(&testing, branch->branch.condition)));
  ir_end(b);

  IrRenaming running = {0};
  IrExpr *passed = ir_let(b, "passed", count);
  IrExpr *turn = loop_begin_stepped(b, "turn", ir_int(unit, 0), passed, 1)->loop.var->ref;
  prefetch_updates(b, loop, IR_AT(picked, ir_min(ir_plus(turn, LOOK_AHEAD), ir_plus(passed, -1))));
  ir_rename_value(&running, loop->loop.var, ir_let(b, loop->loop.var->name, IR_AT(picked, turn)));
  EACH (stmt, body)
    if ((*stmt)->kind == STMT_LET) ir_append_all(b, ir_clone(unit, ir_only(stmt), &running));
  ir_append_all(b, ir_clone(unit, branch->branch.then, &running));
  ir_end(b);
}

static void run_plainly(IrBuilder *b, IrStmt *loop, IrExpr *start, IrExpr *stop, IrExpr *count) {
  IrStmt *part = loop_append_part(b, loop, start, stop);
  part->loop.mode = LOOP_IN_ORDER;
  IrBuilder inside =
      ir_builder(b->unit, &part->loop.body.items[part->loop.body.count - 1]->branch.then, loop);
  ir_update(&inside, OP_ADD, count, ir_int(b->unit, 1));
}

bool sift_loop(IrBuilder *b, IrStmt *loop) {
  if (!can_sift(loop)) return false;
  IrExpr *count = ir_cell(b, "count", ir_int(b->unit, BATCH / 2));
  IrExpr *start = loop_begin_stepped(b, "batch", loop->loop.low, loop->loop.high, BATCH)->loop.var->ref;
  IrExpr *stop = ir_let(b, "batch_end", ir_min(ir_plus(start, BATCH), loop->loop.high));
  // After a batch that nearly all went one way, the branch is likely to be predicted.
  IrExpr *mixed = ir_let(b, "mixed", ir_and(is_above(count, RARE), is_below(count, BATCH - RARE)));
  ir_store(b, count, ir_int(b->unit, 0));
  ir_begin_if(b, mixed);
  run_sifted(b, loop, start, stop, count);
  ir_begin_else(b);
  run_plainly(b, loop, start, stop, count);
  ir_end(b);
  ir_end(b);
  return true;
}
