// A boundary statement between two kernels would make the host wait for the first, and on a GPU fetch the
// whole array. As a kernel of its own it only joins the queue.
//
//   for t { parallel i { ... }; u[0] = u[1] }   becomes   for t { parallel i { ... }; parallel once { u[0] =
//   u[1] } }
#include "kernels/map/queue.h"

typedef struct {
  Unit *unit;
  Region region;
  IrVars arrays; // that the loop changes
} Queuer;

static bool note_written_array(IrStmt *stmt, void *context) {
  Queuer *q = context;
  if (stmt->kind == STMT_ALLOCATE && stmt->let.var->rank) ir_add_var(&q->arrays, stmt->let.var);
  return false;
}

static bool touches_arrays(const Queuer *q, IrBlock block) {
  IrEffects effects = ir_effects(block);
  EACH (array, q->arrays)
    if (ir_touches(&effects, *array)) return true;
  return false;
}

static bool writes_cells(IrBlock block) {
  IrVars written = ir_effects(block).written;
  EACH (var, written)
    if (!(*var)->rank) return true;
  return false;
}

static bool is_small(IrStmt *stmt) {
  const unsigned small =
      IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE) | IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF);
  return !ir_contains(ir_only(&stmt), ~small);
}

static bool defines_for(IrBlock run, IrBlock later) {
  IrVars used = ir_effects(later).values;
  EACH (stmt, run)
    if ((*stmt)->kind == STMT_LET && ir_has_var(used, (*stmt)->let.var)) return true;
  return false;
}

static bool queue_block(const Queuer *q, IrBlock *block);

static bool queue_large(const Queuer *q, IrStmt *stmt) {
  if (stmt->kind == STMT_SWAP || stmt->kind == STMT_ALLOCATE) return true;
  if (is_parallel(stmt))
    return !writes_cells(ir_only(&stmt)) && region_invariant(&q->region, loop_trips(stmt));
  if (stmt->kind != STMT_IF) return false;
  EACH (array, q->arrays)
    if (ir_mentions(stmt->branch.condition, *array)) return false;
  return queue_block(q, &stmt->branch.then) && queue_block(q, &stmt->branch.otherwise);
}

static bool queue_block(const Queuer *q, IrBlock *block) {
  IrBlock result = {0};
  for (int first = 0, end = 1; first < block->count; first = end++) {
    IrStmt *stmt = block->items[first];
    IrBuilder b = ir_builder(q->unit, &result, stmt);
    if (touches_arrays(q, ir_only(&stmt)) && is_small(stmt)) {
      while (end < block->count && is_small(block->items[end]) &&
             !writes_cells(block_part(*block, end, end + 1)))
        end++;
      IrBlock run = block_part(*block, first, end);
      if (writes_cells(run) || defines_for(run, block_part(*block, end, block->count))) return false;
      ir_begin_for(&b, "once", ir_int(q->unit, 0), ir_int(q->unit, 1), LOOP_PARALLEL);
    } else if (!is_small(stmt) && stmt->kind != STMT_LEAVE && !queue_large(q, stmt)) {
      return false;
    }
    ir_append_all(&b, block_part(*block, first, end));
  }
  *block = result;
  return true;
}

bool queue_steps(IrStmt *loop) {
  if (loop->kind != STMT_FOR) return false;
  IrStmt *copy = loop_clone(loop);
  Queuer q = {.unit = loop_unit(loop), .region = region_of(copy)};
  EACH (var, q.region.written)
    if ((*var)->rank) ir_add_var(&q.arrays, *var);
  ir_any_stmt(copy->loop.body, note_written_array, &q);
  if (!queue_block(&q, &copy->loop.body)) return false;
  *loop = *copy;
  return true;
}
