// Brings accumulations to one form, whatever order their loops were written in.
//
//   for i { for j { c[i, j] *= t }; for p { for j { c[i, j] += a[i, p] * b[p, j] } } }
//   isolate:      for i, j { c[i, j] *= t }; for i, p, j { c[i, j] += ... }
//   interchange:  for i, j { c[i, j] *= t }; for i, j, p { c[i, j] += ... }
//   promote:      for i, j { c[i, j] *= t }; for i, j { var s = 0; for p { s += ... }; c[i, j] += s }
//
// Fusion then joins the two nests again.
#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

typedef struct {
  const IrVar *a, *b;
} Pair;

static bool writes_by_both(IrStmt *stmt, void *context) {
  Pair *pair = context;
  return (stmt->kind == STMT_STORE || stmt->kind == STMT_UPDATE) && ir_mentions(stmt->store.place, pair->a) &&
         ir_mentions(stmt->store.place, pair->b);
}

static bool is_regular(const Region *region, IrExpr *bound) {
  return region_invariant(region, bound) ||
         (bound_is_plain(region, bound) && region_bound(region, bound, true));
}

// Whether three loops, each somewhere in the body of the last, make a product. Its result must be stored, or
// be that of `@`, so that setting it apart needs no memory that the program did not ask for.
static bool is_scattered_product(IrStmt *outer, IrStmt *middle, IrStmt *inner) {
  IrExpr *term = is_parallel(inner) ? product_term(inner->loop.body) : NULL;
  if (term) term = write_out_lets(outer->loop.body, write_out_lets(middle->loop.body, term));
  if (!term) return false;
  Region region = region_of(outer);
  IrStmt *loops[3] = {outer, middle, inner};
  for (int i = 1; i < 3; i++)
    if (!is_regular(&region, loops[i]->loop.low) || !is_regular(&region, loops[i]->loop.high)) return false;
  IrStmt *update = inner->loop.body.items[inner->loop.body.count - 1];
  IrExpr *place = update->store.place;
  bool is_operator = update->store.grouping == GROUPING_FREE && update->store.op == OP_ADD &&
                     doall_type_is_float(place->type);
  for (int depth = place->count ? 0 : 2; depth < 3; depth++) {
    Pair sides = {loops[(depth + 1) % 3]->loop.var, loops[(depth + 2) % 3]->loop.var};
    if (!ir_mentions(place, loops[depth]->loop.var) && product_has_reuse(term, sides.a, sides.b) &&
        (is_operator || ir_any_stmt(middle->loop.body, writes_by_both, &sides)))
      return true;
  }
  return false;
}

static bool writes_result(IrStmt *outer, IrStmt *middle) {
  return ir_any_stmt(middle->loop.body, writes_by_both, &(Pair){outer->loop.var, middle->loop.var});
}

static bool has_company(IrBlock body, int index) {
  for (int i = 0; i < body.count; i++)
    if (i != index && (i > index || body.items[i]->kind != STMT_LET)) return true;
  return false;
}

static bool distribute_in_place(Unit *unit, IrBlock *block, int at, int index) {
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, block->items[at]);
  ir_append_all(&b, block_part(*block, 0, at));
  if (!distribute(&b, block->items[at], index)) return false;
  ir_append_all(&b, block_part(*block, at + 1, block->count));
  *block = result;
  return true;
}

// Takes one step towards giving each product in the loop at `at` a nest of its own.
static bool isolate_step(Unit *unit, IrBlock *block, int at) {
  IrStmt *outer = block->items[at];
  for (int m = 0; is_parallel(outer) && m < outer->loop.body.count; m++) {
    IrStmt *middle = outer->loop.body.items[m];
    int products = 0, first = -1;
    for (int i = 0; is_parallel(middle) && i < middle->loop.body.count; i++)
      if (is_scattered_product(outer, middle, middle->loop.body.items[i]) && !products++) first = i;
    if (!products) continue;
    bool alone = !has_company(outer->loop.body, m);
    IrStmt *inner = middle->loop.body.items[first];
    IrExpr *place = inner->loop.body.items[inner->loop.body.count - 1]->store.place;
    bool in_form = products == 1 && !ir_mentions(place, inner->loop.var) &&
                   (place->count || writes_result(outer, middle));
    if (!in_form && has_company(middle->loop.body, first))
      return distribute_in_place(unit, &outer->loop.body, m, first);
    return !alone && distribute_in_place(unit, block, at, m);
  }
  return false;
}

static void isolate_products(Unit *unit, IrBlock *block) {
  for (int at = 0; at < block->count; at++) {
    while (isolate_step(unit, block, at)) continue;
    IrBlock *child;
    for (int c = 0; (child = ir_child(block->items[at], c)); c++) isolate_products(unit, child);
  }
}

// Whether every statement of the body is a let, or an update of an element that `var` does not choose.
static bool sums_over(IrBlock body, const IrVar *var) {
  EACH (item, body) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_LET) continue;
    IrExpr *place = stmt->kind == STMT_UPDATE ? write_out_lets(body, stmt->store.place) : NULL;
    if (!place || !place->count || ir_mentions(place, var)) return false;
  }
  return true;
}

// The summing loops go last, and the others follow the order of the result's dimensions.
static int depth_wanted(IrBlock body, const IrStmt *loop) {
  if (sums_over(body, loop->loop.var)) return IR_MAX_RANK;
  IrExpr *place = body.items[body.count - 1]->store.place;
  int d = place->count - 1;
  while (d > 0 && !ir_mentions(place->operands[d], loop->loop.var)) d--;
  return d;
}

static bool sums_a_product(const Nest *nest) {
  IrExpr *term = product_term(nest->body);
  for (int row = 0; term && row < nest->depth; row++)
    for (int column = 0; column < row; column++) {
      const IrVar *a = nest->loops[row]->loop.var, *b = nest->loops[column]->loop.var;
      if (!sums_over(nest->body, a) && !sums_over(nest->body, b) && product_has_reuse(term, a, b))
        return true;
    }
  return false;
}

// Turning a triangle round suits the tiles of a product, and little else.
static void sink_summing_loops(IrStmt *loop) {
  Nest nest = nest_of(loop, NEST_DEPTH), whole = nest_ragged(loop);
  bool ragged = whole.depth > nest.depth && sums_a_product(&whole);
  if (ragged) nest = whole;
  int keys[NEST_DEPTH], summing = 0;
  for (int d = 0; d < nest.depth; d++) summing += sums_over(nest.body, nest.loops[d]->loop.var);
  if (!summing || !nest.body.count || nest.body.items[nest.body.count - 1]->kind != STMT_UPDATE) return;
  for (int d = 0; d < nest.depth; d++) keys[d] = depth_wanted(nest.body, nest.loops[d]);
  (ragged ? ragged_sort : nest_sort)(&nest, keys);
}

static bool interchange(IrStmt *stmt, void *context) {
  (void)context;
  if (is_parallel(stmt)) sink_summing_loops(stmt);
  return false;
}

typedef struct Around {
  const IrStmt *loop;
  const struct Around *outer;
} Around;

static bool mentions_loops(IrExpr *expr, const Around *around) {
  return around && (ir_mentions(expr, around->loop->loop.var) || mentions_loops(expr, around->outer));
}

// Whether the update runs at all, if only loops of known lengths lead to it from `stmt`; otherwise NULL.
static IrExpr *reaches(const Region *region, IrStmt *stmt, const IrStmt *update) {
  if (stmt == update) return ir_bool(update->store.place->unit, true);
  IrExpr *runs = stmt->kind == STMT_FOR ? ir_less(stmt->loop.low, stmt->loop.high) : NULL;
  if (!runs || !region_invariant(region, runs)) return NULL;
  EACH (inner, stmt->loop.body) {
    IrExpr *further = reaches(region, *inner, update);
    if (further) return ir_and(runs, further);
  }
  return NULL;
}

// Whether a subscript is within bounds even if the loop that uses it turns out to be empty.
static bool always_inside(IrExpr *subscript, IrExpr *extent, const Around *around) {
  int64_t index, length;
  if (ir_as_int(subscript, &index)) return ir_as_int(extent, &length) && index >= 0 && index < length;
  while (around && !ir_equal(subscript, around->loop->loop.var->ref)) around = around->outer;
  return around && ir_is_int(around->loop->loop.low, 0) && linear_same(around->loop->loop.high, extent);
}

static bool comes_last(IrBlock block, const IrStmt *stmt) {
  IrStmt *last = block.count ? block.items[block.count - 1] : NULL;
  if (!last || last->kind != STMT_IF) return last == stmt;
  return comes_last(last->branch.then, stmt) || comes_last(last->branch.otherwise, stmt);
}

// Whether a loop's updates of an array can wait until after it.
static bool updates_can_wait(IrStmt *loop, IrVar *array, Touches touches) {
  IrStmt *update = NULL;
  int writes = 0;
  EACH (touch, touches) {
    if (!touch->written) continue;
    if (!writes++) update = touch->stmt;
    if (touch->stmt->kind != STMT_UPDATE || touch->stmt->store.op != update->store.op) return false;
  }
  // No iteration reads what another updates, but one might read its own update.
  IrBlock body = loop->loop.body;
  return !used_whole(body, array) && (writes == touches.count || (writes == 1 && comes_last(body, update)));
}

static bool is_steady(const Region *region, IrExpr *place) {
  for (int d = 0; d < place->count; d++)
    if (!region_invariant(region, place->operands[d]) || ir_loads(place->operands[d])) return false;
  return place->count > 0;
}

static IrExpr *differs_from_identity(IrOp op, IrExpr *value) {
  IrExpr *differs = ir_binary(OP_NE, value, ir_identity(value->unit, op, value->type));
  if (op != OP_ADD || !doall_type_is_float(value->type)) return differs;
  IrExpr *one = ir_number(value->unit, value->type, 1);
  return ir_or(differs, ir_equals(ir_binary(OP_COPYSIGN, one, value), one));
}

static void promote(IrBuilder *before, IrBuilder *after, IrStmt *loop, IrStmt *update, const Around *around) {
  IrExpr *place = update->store.place;
  IrOp op = update->store.op;
  IrBlock body = loop->loop.body;
  Region region = region_of(loop);
  IrExpr *reached = reaches(&region, loop, update);
  bool certain = reached && !mentions_loops(reached, around);
  for (int d = 0; d < place->count; d++)
    certain &= always_inside(place->operands[d], place->var->extent[d], around);
  IrExpr *total = ir_cell(before, "total", ir_identity(place->unit, op, place->type));
  Touches touches = touches_of(body, place->var);
  EACH (touch, touches)
    if (touch->written && ir_equal(touch->place, place)) touch->stmt->store.place = total;
  if (!certain) ir_begin_if(after, reached ? reached : differs_from_identity(op, total));
  ir_update(after, op, place, total)->store.grouping = update->store.grouping;
  if (!certain) ir_end(after);
}

static void promote_block(Unit *unit, IrBlock *block, const Around *around) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBlock later = {0}, *child;
    IrBuilder before = ir_builder(unit, &result, stmt), after = ir_builder(unit, &later, stmt);
    Region region = is_parallel(stmt) ? region_of(stmt) : (Region){0};
    EACH (var, region.written) {
      Touches touches = touches_of(stmt->loop.body, *var);
      if (!updates_can_wait(stmt, *var, touches)) continue;
      EACH (touch, touches)
        if (touch->written && is_steady(&region, touch->stmt->store.place))
          promote(&before, &after, stmt, touch->stmt, around);
    }
    for (int c = 0; (child = ir_child(stmt, c)); c++)
      promote_block(unit, child, stmt->kind == STMT_FOR ? &(Around){stmt, around} : around);
    ir_append(&before, stmt);
    ir_append_all(&before, later);
  }
  *block = result;
}

void raise_folds(Unit *unit, IrFunction *function) {
  isolate_products(unit, &function->body);
  simplify(unit, &function->body);
  ir_any_stmt(function->body, interchange, NULL);
  promote_block(unit, &function->body, NULL);
  merge_depths(unit, function);
}
