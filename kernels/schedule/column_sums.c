// A sum down the columns of a matrix can be taken row by row instead, and then fused with a neighbour that
// goes over the same rows, so that a CPU reads the matrix once. A GPU is better off with a column for each
// item.
//
//   for i { y[i] += sum of a[j, i] * x[j] }   becomes   for j, i { totals[i] += a[j, i] * x[j] }; for i { ...
//   }
#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

IrVar *matrix_walked(IrStmt *loop, int dimension) {
  if (!is_parallel(loop) || is_product(loop)) return NULL;
  EACH (item, loop->loop.body) {
    Touches touches = (*item)->kind == STMT_FOR ? touches_of((*item)->loop.body, NULL) : (Touches){0};
    EACH (touch, touches) {
      IrExpr *place = touch->place;
      if (place->count == 2 && ir_equal(place->operands[dimension], loop->loop.var->ref) &&
          ir_equal(place->operands[!dimension], (*item)->loop.var->ref))
        return place->var;
    }
  }
  return NULL;
}

// Appends the loop with its first sum turned. False, with nothing appended, if that does not cover `rows`.
static bool turn(IrBuilder *b, IrStmt *loop, const IrStmt *rows) {
  IrBlock body = loop->loop.body;
  int index = 0;
  while (index < body.count && IR_KIND(body.items[index]->kind) &
                                   (IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE)))
    index++;
  IrStmt *down = index < body.count ? body.items[index] : NULL;
  IrExpr *term = down && is_parallel(down) ? write_out_lets(body, product_term(down->loop.body)) : NULL;
  if (!term || !linear_same(down->loop.low, rows->loop.low) || !linear_same(down->loop.high, rows->loop.high))
    return false;
  IrStmt *update = down->loop.body.items[down->loop.body.count - 1];
  Region region = region_of(loop);
  ir_map_set(&region.definitions, loop->loop.var, NULL);
  ir_map_set(&region.definitions, down->loop.var, NULL);
  if (update->store.place->count || update->store.grouping == GROUPING_TREE ||
      !region_invariant(&region, term))
    return false;

  IrVar *totals =
      ir_allocate(b, ir_new_array(b->unit, "totals", term->type, 1, (IrExpr *[]){loop_trips(loop)}));
  IrExpr *total = IR_AT(totals, ir_sub(loop->loop.var->ref, loop->loop.low));
  Nest nest = {.loops = {loop}, .depth = 1};
  IrBuilder inner = ir_builder(b->unit, &nest.body, update);
  ir_store(&inner, total, ir_identity(b->unit, update->store.op, term->type));
  ir_append(b, nest_build(&nest));
  nest = (Nest){.loops = {down, loop}, .depth = 2};
  ir_update(&inner, update->store.op, total, term)->store.grouping = update->store.grouping;
  ir_append(b, nest_build(&nest));
  update->store.value = total;
  *down = *update;
  ir_append(b, loop);
  return true;
}

static bool turn_pair(IrBuilder *b, IrStmt *first, IrStmt *second) {
  IrStmt *pair[2] = {first, second};
  for (int c = 0; c < 2; c++) {
    IrVar *matrix = matrix_walked(pair[c], 1);
    // What follows a column sum often needs all of it.
    if (!matrix || matrix != matrix_walked(pair[!c], 0) || (c == 0 && must_precede(first, second))) continue;
    IrBlock turned = {0};
    IrBuilder aside = ir_builder(b->unit, &turned, first);
    ir_append(&aside, loop_clone(pair[!c]));
    if (!turn(&aside, loop_clone(pair[c]), pair[!c])) continue;
    ir_begin_if(b, ir_unary(OP_IS_WIDE, ir_float(b->unit, DOALL_F64, 1)));
    ir_append_all(b, (IrBlock){pair, 2, 0});
    ir_begin_else(b);
    ir_append_all(b, turned);
    ir_end(b);
    return true;
  }
  return false;
}

static void turn_block(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  for (int i = 0; i < block->count; i++) {
    IrStmt *stmt = block->items[i];
    IrBuilder b = ir_builder(unit, &result, stmt);
    if (i + 1 < block->count && turn_pair(&b, stmt, block->items[i + 1])) {
      i++;
      continue;
    }
    for (int c = 0; !is_parallel(stmt) && ir_child(stmt, c); c++) turn_block(unit, ir_child(stmt, c));
    ir_append(&b, stmt);
  }
  *block = result;
}

void turn_column_sums(Unit *unit, IrFunction *function) { turn_block(unit, &function->body); }
