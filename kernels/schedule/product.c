#include "kernels/schedule/product.h"

// Below this many rows, columns or terms, tiles cannot pay for themselves.
enum { SMALLEST_SIDE = 5 };

// A negated product is a product with a negated factor, exactly, and that form can be fused.
static IrExpr *sink_negation(IrExpr *expr, void *context) {
  (void)context;
  if (!ir_is_op(expr, OP_NEG) || !ir_is_op(expr->operands[0], OP_MUL)) return expr;
  IrExpr **factors = expr->operands[0]->operands;
  return ir_equal(factors[0], factors[1]) ? expr
                                          : ir_binary(OP_MUL, ir_unary(OP_NEG, factors[0]), factors[1]);
}

IrExpr *product_term(IrBlock body) {
  if (!body.count || body.items[body.count - 1]->kind != STMT_UPDATE) return NULL;
  for (int i = 0; i < body.count - 1; i++)
    if (body.items[i]->kind != STMT_LET) return NULL;
  return write_out_lets(body, body.items[body.count - 1]->store.value);
}

typedef struct {
  const IrVar *row, *column;
  bool of_row, of_column;
} Reuse;

static bool spoils_reuse(IrExpr *expr, void *context) {
  Reuse *reuse = context;
  if (expr->kind != EXPR_LOAD) return false;
  bool of_row = ir_mentions(expr, reuse->row), of_column = ir_mentions(expr, reuse->column);
  reuse->of_row |= of_row;
  reuse->of_column |= of_column;
  return of_row && of_column;
}

bool product_has_reuse(IrExpr *term, const IrVar *row, const IrVar *column) {
  Reuse reuse = {row, column, false, false};
  return !ir_any_expr(term, spoils_reuse, &reuse) && reuse.of_row && reuse.of_column;
}

// Replaces the operands in a term by their stand-ins. NULL if one is wider than the sum, or a bool.
static IrExpr *take_operands(Product *product, const Region *region, IrExpr *expr) {
  bool of_row = ir_mentions(expr, product->row->loop.var),
       of_column = ir_mentions(expr, product->column->loop.var);
  if (of_row && of_column) {
    IrExpr *operands[3];
    for (int i = 0; i < expr->count; i++)
      if (!(operands[i] = take_operands(product, region, expr->operands[i]))) return NULL;
    return ir_with_operands(expr, operands);
  }
  if (region_invariant(region, expr) && !ir_loads(expr)) return expr;
  if (expr->type == DOALL_BOOL || doall_type_size(expr->type) > doall_type_size(product->type)) return NULL;
  EACH (operand, product->operands)
    if (ir_equal(operand->expr, expr)) return operand->stand_in->ref;
  IrVar *stand_in = ir_new_value(expr->unit, "operand", expr->type, 1);
  PUSH(&expr->unit->arena, product->operands, (Operand){expr, stand_in, of_column});
  return stand_in->ref;
}

static bool is_short(const IrStmt *loop) {
  int64_t trips;
  return loop_constant_trips(loop, &trips) && trips < SMALLEST_SIDE;
}

// Whether the term reads only the loops' variables and what lies outside the nest, unchanged by it.
static bool is_self_contained(const Nest *nest, const Region *region, IrStmt *depth, IrExpr *term) {
  IrExpr *zero = ir_int(term->unit, 0);
  for (int d = 0; d < nest->depth; d++) term = ir_substitute(term, nest->loops[d]->loop.var, zero);
  return region_invariant(region, ir_substitute(term, depth->loop.var, zero));
}

// Vectors run along the columns, so these should be the last subscript of the result.
static bool writes_along(IrBlock block, const IrStmt *loop) {
  Touches touches = touches_of(block, NULL);
  EACH (touch, touches)
    if (touch->written && touch->place->count &&
        ir_mentions(touch->place->operands[touch->place->count - 1], loop->loop.var))
      return true;
  return false;
}

static bool choose_sides(Product *product, const Nest *nest, IrExpr *term) {
  int best = -1;
  for (int column = 0; column < nest->depth; column++) {
    for (int row = 0; row < nest->depth; row++) {
      IrStmt *r = nest->loops[row], *c = nest->loops[column];
      if (row == column || is_short(r) || is_short(c) || !product_has_reuse(term, r->loop.var, c->loop.var))
        continue;
      int score = NEST_DEPTH * (NEST_DEPTH * writes_along(product->after, c) + column) + row;
      if (score < best) continue;
      best = score;
      product->row = r;
      product->column = c;
    }
  }
  for (int d = 0; d < nest->depth; d++)
    if (nest->loops[d] != product->row && nest->loops[d] != product->column)
      product->batch.loops[product->batch.depth++] = nest->loops[d];
  return best >= 0;
}

static bool match_at(const Nest *nest, const Region *region, int index, Product *product) {
  IrStmt *depth = nest->body.items[index];
  IrExpr *term = is_parallel(depth) && !is_short(depth) ? product_term(depth->loop.body) : NULL;
  if (!term || !region_invariant(region, depth->loop.low) || !region_invariant(region, depth->loop.high))
    return false;
  *product = (Product){.depth = depth,
                       .before = block_part(nest->body, 0, index),
                       .after = block_part(nest->body, index + 1, nest->body.count),
                       .update = depth->loop.body.items[depth->loop.body.count - 1],
                       .type = term->type};
  // The operands are read before `before` runs, so nothing there may guard them.
  if (product->update->store.place->count || doall_type_size(term->type) < 4 ||
      ir_contains(product->before, IR_KIND(STMT_CHECK) | IR_KIND(STMT_LEAVE)))
    return false;
  term = write_out_lets(product->before, term);
  if (!term || !is_self_contained(nest, region, depth, term) || !choose_sides(product, nest, term))
    return false;
  product->term = take_operands(product, region, ir_rewrite_expr(term, sink_negation, NULL));
  return product->term && product->operands.count <= PRODUCT_OPERANDS;
}

bool product_find(IrStmt *loop, Product *product) {
  if (!is_parallel(loop)) return false;
  Nest nest = nest_of(loop, NEST_DEPTH);
  if (nest.depth < 2) return false;
  Region region = region_of(loop);
  EACH (var, region.written)
    if (!(*var)->rank) return false;
  for (int d = 0; d < nest.depth; d++)
    if (nest.loops[d]->loop.colliding) return false;
  for (int i = 0; i < nest.body.count; i++)
    if (match_at(&nest, &region, i, product)) return true;
  return false;
}

IrExpr *product_batches(const Product *product) {
  return product->batch.depth ? nest_trips(&product->batch) : ir_int(product->term->unit, 1);
}

IrExpr *product_is_roomy(const Product *product) {
  // Tiles add their blocks of terms one after another, which is too lossy for a very long built-in sum.
  const int64_t longest_tree_sum = 1 << 16;
  IrExpr *depth = loop_trips(product->depth);
  IrExpr *sides = ir_min(loop_trips(product->row), loop_trips(product->column));
  IrExpr *roomy = ir_and(is_above(sides, SMALLEST_SIDE - 1), is_above(depth, 0));
  return product->update->store.grouping == GROUPING_TREE ? ir_and(roomy, is_below(depth, longest_tree_sum))
                                                          : roomy;
}

static IrExpr *apply(const Product *product, IrExpr *expr, IrExpr *const *operands) {
  int lanes = operands[0]->lanes;
  bool has_operand = false;
  for (int i = 0; i < product->operands.count; i++) {
    IrVar *stand_in = product->operands.items[i].stand_in;
    if (expr == stand_in->ref) return operands[i];
    has_operand |= ir_mentions(expr, stand_in);
  }
  if (!has_operand) return ir_splat(expr, lanes);
  IrExpr *applied[3];
  for (int i = 0; i < expr->count; i++) applied[i] = apply(product, expr->operands[i], operands);
  return ir_op(expr->unit, expr->op, expr->type, lanes, applied);
}

IrExpr *product_apply(const Product *product, IrExpr *const *operands) {
  return apply(product, product->term, operands);
}

static void place_loop(IrRenaming *renaming, const IrStmt *loop, IrExpr *offset) {
  ir_rename_value(renaming, loop->loop.var, ir_add(loop->loop.low, offset));
}

IrExpr *product_operand(const Product *product, const Operand *operand, IrRenaming *batch, IrExpr *across,
                        IrExpr *along) {
  place_loop(batch, operand->of_column ? product->column : product->row, across);
  place_loop(batch, product->depth, along);
  return ir_renamed(batch, operand->expr);
}

static bool ends_in(IrExpr *expr, void *var) {
  return expr->kind == EXPR_LOAD && expr->count && ir_mentions(expr->operands[expr->count - 1], var);
}

bool product_runs_across(const Product *product, const Operand *operand) {
  const IrStmt *side = operand->of_column ? product->column : product->row;
  return ir_any_expr(operand->expr, ends_in, side->loop.var) &&
         !ir_any_expr(operand->expr, ends_in, product->depth->loop.var);
}

void product_finish(IrBuilder *b, const Product *product, IrRenaming *batch, IrExpr *row, IrExpr *column,
                    IrExpr *sum) {
  place_loop(batch, product->row, row);
  place_loop(batch, product->column, column);
  ir_append_all(b, ir_clone(b->unit, product->before, batch));
  ir_update(b, product->update->store.op, ir_renamed(batch, product->update->store.place), sum);
  ir_append_all(b, ir_clone(b->unit, product->after, batch));
}
