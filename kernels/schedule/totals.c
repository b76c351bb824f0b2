// The first pass of a scan: the slice of its body that the accumulations need. It writes no other memory, so
// it may read an element that the same iteration goes on to overwrite.
#include "kernels/schedule/passes.h"

typedef struct {
  IrVars accumulators, written;
  IrVars unknown; // what depends on the running totals, or on memory that the iteration has written
  bool failed;
} Slicing;

static void taint(IrExpr **slot, bool written, void *context) {
  Slicing *slicing = context;
  if (written) {
    for (int d = 0; d < (*slot)->count; d++) taint(&(*slot)->operands[d], false, context);
    return;
  }
  EACH (var, slicing->unknown) slicing->failed |= ir_mentions(*slot, *var);
}

// Drops a statement from the first pass. Whatever it defines or writes is then unknown there.
static void drop(Slicing *slicing, IrStmt *stmt) {
  IrVars written = region_of(stmt).written;
  EACH (var, written) {
    slicing->failed |= ir_has_var(slicing->accumulators, *var);
    ir_add_var(&slicing->unknown, *var);
  }
  if (stmt->kind == STMT_LET) ir_add_var(&slicing->unknown, stmt->let.var);
  slicing->failed |= ir_escapes(ir_only(&stmt));
}

static bool uses_unknown(const Slicing *slicing, IrStmt *stmt) {
  Slicing trial = {.unknown = slicing->unknown};
  ir_visit_slots(stmt, taint, &trial);
  if (stmt->kind != STMT_STORE && stmt->kind != STMT_UPDATE) return trial.failed;
  IrVar *target = stmt->store.place->var;
  bool lost = ir_has_var(slicing->unknown, target) || ir_has_var(slicing->written, target);
  return trial.failed || (lost && !ir_has_var(slicing->accumulators, target));
}

static void slice_block(Slicing *slicing, IrBlock *block) {
  int kept = 0;
  EACH (item, *block) {
    IrStmt *stmt = *item;
    if (uses_unknown(slicing, stmt)) {
      drop(slicing, stmt);
      continue;
    }
    // In a loop, a statement can make unknown what an earlier one reads.
    int known;
    do {
      known = slicing->unknown.count;
      IrBlock *child;
      for (int c = 0; stmt->kind != STMT_COMBINE && (child = ir_child(stmt, c)); c++)
        slice_block(slicing, child);
    } while ((stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT) && known != slicing->unknown.count);
    block->items[kept++] = stmt;
  }
  block->count = kept;
}

IrStmt *scan_totals(IrStmt *scan) {
  IrStmt *loop = loop_clone(scan);
  Sharing sharing = sharing_of(loop);
  Slicing slicing = {.written = region_of(loop).written};
  EACH (accumulator, sharing.accumulators)
    EACH (cell, accumulator->cells) {
      ir_add_var(&slicing.accumulators, (*cell)->var);
      ir_add_var(&slicing.unknown, (*cell)->var);
    }
  slice_block(&slicing, &loop->loop.body);
  prune(loop_unit(loop), &loop->loop.body);
  loop->loop.mode = LOOP_PARALLEL;
  return slicing.failed ? NULL : loop;
}
