#include "kernels/schedule/product.h"

// Below this many rows, columns or terms, tiles cannot pay for themselves.
enum { SMALLEST_SIDE = 5 };
enum { NARROWEST_BAND = 4 }; // as a fraction of its box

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

// Whether an expression reads only the loops' variables and what lies outside the nest. The iterations are
// independent, so only an element's own statements could change what it reads.
static bool is_self_contained(const Product *product, const Nest *nest, const Region *region, IrExpr *expr) {
  IrExpr *zero = ir_int(expr->unit, 0);
  for (int d = 0; d < nest->depth; d++) expr = ir_substitute(expr, nest->loops[d]->loop.var, zero);
  Region before = {region->definitions, ir_effects(product->before).written};
  return region_invariant(&before, ir_substitute(expr, product->depth->loop.var, zero));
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

static Region region_of_patch(const Product *product, const Patch *patch) {
  Region region = {0};
  const IrStmt *row = product->row, *column = product->column;
  region_range(&region, row->loop.var, ir_add(row->loop.low, patch->first_row),
               ir_add(row->loop.low, patch->last_row));
  region_range(&region, column->loop.var, ir_add(column->loop.low, patch->first_column),
               ir_add(column->loop.low, patch->last_column));
  return region;
}

static bool is_uneven(const Product *product, IrExpr *expr) {
  return ir_mentions(expr, product->row->loop.var) || ir_mentions(expr, product->column->loop.var);
}

bool product_is_uneven(const Product *product) {
  return product->limits.count || is_uneven(product, product->from) || is_uneven(product, product->to);
}

// Tiles would spend longer on the empty parts of the box around a narrow band than they could save.
static IrExpr *fills_hull(const Region *region, const IrStmt *loop, const IrStmt *hull) {
  IrExpr *longest = region_bound(region, linear_tidy(ir_sub(loop->loop.high, loop->loop.low)), true);
  if (!longest) return ir_bool(loop_unit(loop), false);
  return ir_at_most(quotient(loop_trips(hull), ir_int(longest->unit, NARROWEST_BAND)), longest);
}

// Replaces each loop of a nest by its hull, and keeps the limits that this loses.
static void take_limits(Product *product, Nest *nest, const Region *region) {
  for (int d = 0; d < nest->depth; d++) {
    IrStmt *loop = nest->loops[d], *hull = loop_hull(region, loop);
    if (hull->loop.low == loop->loop.low && hull->loop.high == loop->loop.high) continue;
    IrExprs limits = {0};
    limits_add_loop(&limits, loop);
    EACH (limit, limits)
      if (!region_invariant(region, ir_substitute(*limit, loop->loop.var, hull->loop.low)))
        PUSH(&loop_unit(loop)->arena, product->limits, *limit);
    product->dense = ir_and(product->dense, fills_hull(region, loop, hull));
    nest->loops[d] = hull;
  }
}

static bool can_follow(const Product *product, const Nest *box, const Region *region, IrExpr *bound) {
  if (!bound || !is_self_contained(product, box, region, bound)) return false;
  return !is_uneven(product, bound) || (bound_is_plain(region, bound) && region_bound(region, bound, false) &&
                                        region_bound(region, bound, true));
}

static bool accept_ragged(Product *product, const Nest *box, IrStmt *depth, IrStmt *loop, IrExpr *term) {
  Region region = region_of(loop);
  if (!can_follow(product, box, &region, product->from) || !can_follow(product, box, &region, product->to))
    return false;
  product->dense = ir_and(product->dense, fills_hull(&region, depth, product->depth));
  for (int d = 0; d < box->depth; d++)
    ir_map_set(&region.definitions, box->loops[d]->loop.var, box->loops[d]);
  ir_map_set(&region.definitions, depth->loop.var, product->depth);
  IrExpr *exist = region_stays_inside(&region, term);
  if (exist) product->dense = ir_and(product->dense, exist);
  return exist;
}

static bool match_at(const Nest *nest, const Region *region, int index, Product *product) {
  IrStmt *depth = nest->body.items[index];
  IrExpr *term = is_parallel(depth) && !is_short(depth) ? product_term(depth->loop.body) : NULL;
  IrStmt *hull = term ? loop_hull(region, depth) : NULL;
  if (!hull) return false;
  *product = (Product){.depth = hull,
                       .before = block_part(nest->body, 0, index),
                       .after = block_part(nest->body, index + 1, nest->body.count),
                       .update = depth->loop.body.items[depth->loop.body.count - 1],
                       .type = term->type,
                       .from = depth->loop.low,
                       .to = depth->loop.high,
                       .dense = ir_bool(term->unit, true)};
  // The operands are read before `before` runs, so nothing there may guard them.
  if (product->update->store.place->count || doall_type_size(term->type) < 4 ||
      ir_contains(product->before, IR_KIND(STMT_CHECK) | IR_KIND(STMT_LEAVE)))
    return false;
  Nest box = *nest;
  take_limits(product, &box, region);
  term = write_out_lets(product->before, term);
  if (!term || !is_self_contained(product, &box, region, term) || !choose_sides(product, &box, term))
    return false;
  if (product_has_ragged_depth(product)) {
    product->from = write_out_lets(product->before, product->from);
    product->to = write_out_lets(product->before, product->to);
  }
  if (product_is_ragged(product) && !accept_ragged(product, &box, depth, nest->loops[0], term)) return false;
  product->term = take_operands(product, region, ir_rewrite_expr(term, sink_negation, NULL));
  return product->term && product->operands.count <= PRODUCT_OPERANDS;
}

bool product_find(IrStmt *loop, Product *product) {
  if (!is_parallel(loop)) return false;
  Nest nest = nest_ragged(loop);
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

static bool visit_product(IrStmt *stmt, void *context) {
  (void)context;
  return is_product(stmt);
}

bool holds_product(IrBlock block) { return ir_any_stmt(block, visit_product, NULL); }

static IrExpr *bound_in_patch(const Product *product, IrRenaming *batch, const Patch *patch, IrExpr *expr,
                              bool largest) {
  Region region = region_of_patch(product, patch);
  return ir_renamed(batch, is_uneven(product, expr) ? region_bound(&region, expr, largest) : expr);
}

IrExpr *product_reaches(const Product *product, IrRenaming *batch, const Patch *patch) {
  IrExpr *reaches = ir_bool(product->term->unit, true);
  EACH (limit, product->limits)
    reaches = ir_and(reaches, is_above(bound_in_patch(product, batch, patch, *limit, true), -1));
  return reaches;
}

DepthRange product_terms(const Product *product, IrRenaming *batch, const Patch *patch, bool all) {
  IrExpr *low = product->depth->loop.low, *high = product->depth->loop.high;
  if (!product_has_ragged_depth(product))
    return (DepthRange){ir_int(low->unit, 0), loop_trips(product->depth)};
  IrExpr *ends[2] = {bound_in_patch(product, batch, patch, product->from, all),
                     bound_in_patch(product, batch, patch, product->to, !all)};
  for (int i = 0; i < 2; i++) ends[i] = ir_sub(ir_max(ir_min(ends[i], high), low), low);
  return (DepthRange){ends[0], ends[1]};
}

IrExpr *product_batches(const Product *product) {
  return product->batch.depth ? nest_trips(&product->batch) : ir_int(product->term->unit, 1);
}

IrExpr *product_is_roomy(const Product *product) {
  // Tiles add their blocks of terms one after another, which is too lossy for a very long built-in sum.
  const int64_t longest_tree_sum = 1 << 16;
  IrExpr *depth = loop_trips(product->depth);
  IrExpr *sides = ir_min(loop_trips(product->row), loop_trips(product->column));
  IrExpr *roomy = ir_and(ir_and(is_above(sides, SMALLEST_SIDE - 1), is_above(depth, 0)), product->dense);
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

IrExpr *product_has_term(const Product *product, IrRenaming *batch, IrExpr *row, IrExpr *column,
                         IrExpr *along) {
  place_loop(batch, product->row, row);
  place_loop(batch, product->column, column);
  IrExpr *at = ir_add(product->depth->loop.low, along), *has = ir_bool(at->unit, true);
  if (product->from != product->depth->loop.low) has = ir_at_most(ir_renamed(batch, product->from), at);
  if (product->to != product->depth->loop.high)
    has = ir_and(has, ir_less(at, ir_renamed(batch, product->to)));
  return has;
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
  if (product->limits.count) ir_begin_if(b, ir_renamed(batch, limits_hold(b->unit, product->limits)));
  ir_append_all(b, ir_clone(b->unit, product->before, batch));
  ir_update(b, product->update->store.op, ir_renamed(batch, product->update->store.place), sum);
  ir_append_all(b, ir_clone(b->unit, product->after, batch));
  if (product->limits.count) ir_end(b);
}
