// A running float sum loses more the longer it runs. The built-in sums add short blocks plainly, and then add
// the blocks with a correction for each rounding, which is as accurate as a tree and needs one pass.
//
//   for i { s += x[i] }   becomes   total = 0; repeat { part = 0; for i in block { part += x[i] };
//                                                       if last { s += total + part; leave }; add part to
//                                                       total }
#include "kernels/map/map.h"

#include <math.h>

enum { BLOCK = 32 };

static IrExpr *number_like(IrExpr *model, double value) {
  return ir_splat(ir_float(model->unit, model->type, value), model->lanes);
}

void accurate_add(IrBuilder *b, IrExpr *sum, IrExpr *lost, IrExpr *term) {
  term = ir_let(b, "term", ir_binary(OP_SUB, term, lost));
  IrExpr *next = ir_let(b, "next", ir_binary(OP_ADD, sum, term));
  IrExpr *finite = ir_less(ir_unary(OP_ABS, next), number_like(next, INFINITY));
  IrExpr *error = ir_binary(OP_SUB, ir_binary(OP_SUB, next, sum), term);
  ir_store(b, lost, ir_select(finite, error, number_like(next, 0)));
  ir_store(b, sum, next);
}

IrVars accurate_cells(IrStmt *loop) {
  IrVars cells = {0}, written = region_of(loop).written;
  EACH (var, written) {
    if ((*var)->rank || !doall_type_is_float((*var)->type)) continue;
    Touches touches = touches_of(loop->loop.body, *var);
    bool plain = true, tree = false;
    EACH (touch, touches) {
      plain = plain && touch->written && touch->stmt->kind == STMT_UPDATE && touch->stmt->store.op == OP_ADD;
      tree = tree || (plain && touch->stmt->store.grouping == GROUPING_TREE);
    }
    if (plain && tree) ir_add_var(&cells, *var);
  }
  return cells;
}

void accurate_exempt(IrBlock block, const IrVar *cell) {
  Touches updates = touches_of(block, cell);
  EACH (update, updates) update->stmt->store.grouping = GROUPING_FREE;
}

static void sum_in_blocks(IrBuilder *b, IrStmt *loop, IrVars cells) {
  IrExpr **totals = NEW_ARRAY(&b->unit->arena, IrExpr *, 3 * cells.count);
  IrExpr **losses = totals + cells.count, **parts = losses + cells.count;
  for (int i = 0; i < cells.count; i++) {
    totals[i] = ir_cell(b, "total", number_like(cells.items[i]->ref, -0.0));
    losses[i] = ir_cell(b, "lost", number_like(cells.items[i]->ref, 0));
  }
  IrExpr *high = ir_let(b, "high", loop->loop.high), *cursor = ir_cell(b, "cursor", loop->loop.low);
  IrStmt *scope = ir_begin_scope(b);
  ir_begin_repeat(b);
  IrExpr *start = ir_let(b, "start", cursor);
  IrExpr *stop = ir_let(b, "stop", ir_min(ir_plus(start, BLOCK * loop->loop.step), high));
  IrRenaming renaming = {0};
  for (int i = 0; i < cells.count; i++) {
    parts[i] = ir_cell(b, "part", number_like(cells.items[i]->ref, -0.0));
    ir_rename_memory(&renaming, cells.items[i], parts[i]->var);
  }
  IrStmt *block = ir_clone(b->unit, ir_only(&loop), &renaming).items[0];
  block->loop.low = start;
  block->loop.high = stop;
  ir_append(b, block);
  ir_begin_if(b, ir_at_most(high, stop));
  for (int i = 0; i < cells.count; i++) {
    IrExpr *sum = ir_binary(OP_ADD, totals[i], ir_binary(OP_SUB, parts[i], losses[i]));
    ir_update(b, OP_ADD, cells.items[i]->ref, sum)->store.grouping = GROUPING_TREE;
  }
  ir_leave(b, scope);
  ir_end(b);
  for (int i = 0; i < cells.count; i++) accurate_add(b, totals[i], losses[i], parts[i]);
  ir_store(b, cursor, stop);
  ir_end(b);
  ir_end(b);
}

void accurate_sums(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) accurate_sums(unit, child);
    int64_t trips;
    bool is_long = stmt->kind == STMT_FOR && !ir_escapes(stmt->loop.body) &&
                   !(loop_constant_trips(stmt, &trips) && trips <= BLOCK * stmt->loop.step);
    IrVars cells = is_long ? accurate_cells(stmt) : (IrVars){0};
    if (cells.count)
      sum_in_blocks(&b, stmt, cells);
    else
      ir_append(&b, stmt);
  }
  *block = result;
}
