// Brings a contraction of any rank to the three loops of a matrix product.
//
//   for a, b, c { for d, e { s += x[a, d, b, e] * y[e, c, d] } }
//
// becomes
//
//   for row, c { for depth { s += x[row / B, depth / E, row % B, depth % E] * y[depth % E, c, depth / E] } }
//
// The divisions end up in the packing of the operands, which copies whole runs between them.
#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

enum { MOST_SUMS = 4 };

// How near to the last subscript of an access a variable comes, from 1 up; 0 if it is in none.
static int nearness(IrExpr *expr, const IrVar *var) {
  int nearest = 0;
  for (int i = 0; i < expr->count; i++) {
    int here = expr->kind != EXPR_LOAD               ? nearness(expr->operands[i], var)
               : ir_mentions(expr->operands[i], var) ? IR_MAX_RANK + 1 - (expr->count - i)
                                                     : 0;
    if (here > nearest) nearest = here;
  }
  return nearest;
}

// The loops in the order in which they walk through the memory of an expression.
static Nest in_memory_order(const Nest *nest, IrExpr *expr) {
  int keys[NEST_DEPTH];
  for (int d = 0; d < nest->depth; d++) keys[d] = nearness(expr, nest->loops[d]->loop.var);
  return nest_sorted(nest, keys);
}

typedef struct Around {
  const IrStmt *loop;
  const struct Around *outer;
} Around;

static bool has_two_sides(IrExpr *term, const Around *around) {
  for (const Around *column = around; column; column = column->outer)
    for (const Around *row = column->outer; row; row = row->outer)
      if (product_has_reuse(term, row->loop->loop.var, column->loop->loop.var)) return true;
  return false;
}

static bool merge_depth(IrStmt *loop, const Around *around) {
  Nest nest = nest_of(loop, NEST_DEPTH);
  IrExpr *term = nest.depth > 1 ? product_term(nest.body) : NULL;
  IrExpr *place = term ? nest.body.items[nest.body.count - 1]->store.place : NULL;
  Region region = region_of(loop);
  for (int d = 0; place && d < place->count; d++)
    if (!region_invariant(&region, place->operands[d])) return false;
  if (!term || !has_two_sides(term, around)) return false;
  nest = in_memory_order(&nest, term);
  *loop = *nest_flatten(&nest);
  return true;
}

// A loop that sums several products, as those of complex numbers do, becomes a loop for each.
static bool part_sums(IrBuilder *b, IrStmt *loop, const Around *around) {
  IrBlock body = loop->loop.body, lets = {0}, updates = {0};
  Region unchanged = {.written = region_of(loop).written};
  EACH (item, body) {
    IrStmt *stmt = *item;
    IrExpr *term = stmt->kind == STMT_UPDATE ? write_out_lets(body, stmt->store.value) : NULL;
    if (stmt->kind != STMT_LET && (!term || !region_invariant(&unchanged, term) || work_is_costly(term) ||
                                   !has_two_sides(term, around)))
      return false;
    PUSH(&b->unit->arena, *(term ? &updates : &lets), stmt);
  }
  if (updates.count < 2 || updates.count > MOST_SUMS || unchanged.written.count < updates.count) return false;
  EACH (update, updates) {
    IrStmt part = *loop;
    part.loop.body = block_part(lets, 0, lets.count);
    PUSH(&b->unit->arena, part.loop.body, *update);
    ir_append(b, loop_clone(&part));
  }
  return true;
}

static void merge_block(Unit *unit, IrBlock *block, const Around *around) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    if (is_parallel(stmt) && part_sums(&b, stmt, around)) continue;
    bool merged = is_parallel(stmt) && merge_depth(stmt, around);
    for (int c = 0; !merged && ir_child(stmt, c); c++)
      merge_block(unit, ir_child(stmt, c), is_parallel(stmt) ? &(Around){stmt, around} : NULL);
    ir_append(&b, stmt);
  }
  *block = result;
}

void merge_depths(Unit *unit, IrFunction *function) { merge_block(unit, &function->body, NULL); }

static bool side_follows(const Product *product, bool of_column, const IrStmt *loop) {
  EACH (operand, product->operands)
    if (operand->of_column == of_column && ir_mentions(operand->expr, loop->loop.var)) return true;
  return false;
}

// Rows go in the order of their operand, which is packed. Columns go in that of the result, which is stored.
static IrExpr *guide_of(const Product *product, bool of_column) {
  Touches touches = touches_of(product->after, NULL);
  EACH (touch, touches)
    if (of_column && touch->written && ir_mentions(touch->place, product->column->loop.var))
      return touch->place;
  Operand *operand = product->operands.items;
  const IrVar *side = (of_column ? product->column : product->row)->loop.var;
  while (!ir_mentions(operand->expr, side)) operand++;
  return operand->expr;
}

void product_merge_sides(IrStmt *loop) {
  Product product;
  if (!product_find(loop, &product) || product_is_ragged(&product)) return;
  Nest sides[2] = {{.loops = {product.row}, .depth = 1}, {.loops = {product.column}, .depth = 1}};
  Nest batch = {0};
  for (int d = 0; d < product.batch.depth; d++) {
    IrStmt *other = product.batch.loops[d];
    bool of_row = side_follows(&product, false, other), of_column = side_follows(&product, true, other);
    Nest *home = of_row == of_column ? &batch : &sides[of_column];
    home->loops[home->depth++] = other;
  }
  if (batch.depth == product.batch.depth) return;
  IrBlock merged = {0};
  IrBuilder b = ir_builder(loop_unit(loop), &merged, loop);
  IrRenaming renaming = {0};
  nest_begin(&b, &batch, &renaming);
  for (int side = 0; side < 2; side++) {
    Nest nest = in_memory_order(&sides[side], guide_of(&product, side));
    IrStmt *flat = loop_begin_like(&b, nest.loops[0], ir_int(b.unit, 0), nest_trips(&nest));
    nest_locate(&b, &nest, flat->loop.var->ref, &renaming);
  }
  ir_append_all(&b, ir_clone(b.unit, nest_of(loop, NEST_DEPTH).body, &renaming));
  simplify(b.unit, &merged.items[0]->loop.body);
  if (is_product(merged.items[0])) *loop = *merged.items[0];
}
