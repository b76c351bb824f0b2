// A test of the loop's variable against a number from the data, such as an item's weight, guards a shifted
// access. Cutting the loop there leaves two without the test, from which the bounds checks can be moved.
//
//   for c { if w[i] <= c { t[c] = s[c - w[i]] } else { t[c] = 0 } }
//
// becomes
//
//   for c below w[i] { t[c] = 0 }; for c from w[i] { t[c] = s[c - w[i]] }
#include "kernels/schedule/grid.h"
#include "kernels/schedule/record.h"

typedef struct {
  IrStmt *loop;
  Region region;
  const Region *function;
  IrExpr *test, *threshold;
  IrExpr *named; // the threshold's value before the loop
  bool below;    // which part is being written
} Cut;

static IrExpr *without_cast(IrExpr *expr) { return ir_is_op(expr, OP_CAST) ? expr->operands[0] : expr; }

// An element, or the name of one, perhaps converted.
static bool is_datum(const Cut *cut, IrExpr *expr) {
  expr = without_cast(expr);
  if (expr->kind == EXPR_VALUE) {
    const IrStmt *definition = ir_map_get(&cut->function->definitions, expr->var);
    return definition && definition->kind == STMT_LET && ir_loads(definition->let.value);
  }
  for (int d = 0; d < expr->count; d++)
    if (ir_loads(expr->operands[d])) return false;
  return expr->kind == EXPR_LOAD;
}

static bool is_difference(const Cut *cut, IrExpr *expr) {
  return ir_is_op(expr, OP_SUB) && ir_equal(expr->operands[0], cut->loop->loop.var->ref);
}

static bool is_shift(IrExpr *expr, void *context) {
  const Cut *cut = context;
  return is_difference(cut, expr) && ir_equal(expr->operands[1], cut->threshold);
}

static bool is_test(IrExpr *expr, void *context) {
  Cut *cut = context;
  if (!ir_is_op(expr, OP_LE) && !ir_is_op(expr, OP_LT)) return false;
  // The forms are `threshold <= c` and its opposite, `c < threshold`.
  IrExpr *position = expr->operands[expr->op == OP_LE], *threshold = expr->operands[expr->op != OP_LE];
  if (!ir_equal(position, cut->loop->loop.var->ref) || !region_invariant(&cut->region, threshold) ||
      !is_datum(cut, threshold))
    return false;
  cut->test = expr;
  cut->threshold = threshold;
  return true;
}

typedef struct {
  IrExprVisitor *visit;
  Cut *cut;
  bool found;
} Search;

static void search_slot(IrExpr **slot, bool written, void *context) {
  (void)written;
  Search *search = context;
  search->found = search->found || ir_any_expr(*slot, search->visit, search->cut);
}

static bool search_stmt(IrStmt *stmt, void *search) {
  ir_visit_slots(stmt, search_slot, search);
  return ((Search *)search)->found;
}

static bool holds(Cut *cut, IrExprVisitor *visit) {
  return ir_any_stmt(cut->loop->loop.body, search_stmt, &(Search){visit, cut, false});
}

static IrExpr *use_name(IrExpr *expr, void *context) {
  const Cut *cut = context;
  return ir_equal(expr, cut->threshold) ? cut->named : expr;
}

static IrExpr *decide_test(IrExpr *expr, void *context) {
  const Cut *cut = context;
  return ir_equal(expr, cut->test) ? ir_bool(expr->unit, cut->below == (expr->op == OP_LT)) : expr;
}

// The loop may never read the element, so it need not exist.
static IrExpr *name_threshold(IrBuilder *b, IrExpr *threshold) {
  IrExpr *element = without_cast(threshold), *zero = ir_int(b->unit, 0),
         *cell = ir_cell(b, "threshold", zero);
  ir_begin_if(b,
              element->kind == EXPR_LOAD ? place_in_bounds(element, element->count) : ir_bool(b->unit, true));
  ir_store(b, cell, threshold);
  ir_end(b);
  return ir_let(b, "threshold", cell);
}

static bool cut_loop(IrBuilder *b, const Region *function, IrStmt *loop) {
  if (loop->kind != STMT_FOR || loop->loop.mode == LOOP_SCAN || !grid_body_is_plain(loop->loop.body))
    return false;
  Cut cut = {.loop = loop, .region = region_of(loop), .function = function};
  if (!holds(&cut, is_test) || !holds(&cut, is_shift)) return false;
  record_remark(loop, "it is cut where its test of a number from the data changes");
  cut.named = name_threshold(b, cut.threshold);
  IrExpr *low = loop->loop.low, *high = loop->loop.high;
  for (int part = 0; part < 2; part++) {
    cut.below = !part;
    IrStmt *copy = cut.below ? loop_append_part(b, loop, low, ir_min(cut.named, high))
                             : loop_append_part(b, loop, ir_max(cut.named, low), high);
    ir_rewrite_block(copy->loop.body, decide_test, &cut);
    ir_rewrite_block(copy->loop.body, use_name, &cut);
  }
  return true;
}

static void cut_in(Unit *unit, const Region *function, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrBuilder b = ir_builder(unit, &result, *item);
    if (cut_loop(&b, function, *item)) continue;
    for (int c = 0; ir_child(*item, c); c++) cut_in(unit, function, ir_child(*item, c));
    ir_append(&b, *item);
  }
  *block = result;
}

void cut_at_thresholds(Unit *unit, IrFunction *function) {
  Region whole = region_of(scope_around(unit, function->body));
  cut_in(unit, &whole, &function->body);
}
