// A loop over rows that multiplies each by a matrix, and keeps only what it makes of the result, is a matrix
// product in all but storage. Taken a block of rows at a time, that storage stays small.
//
//   for i { var h[m]; for j, k { h[j] += x[i, k] * w[k, j] }; y[i] = f(h) }
//
// becomes
//
//   for block { var h[rows, m]; for i in block, j, k { h[i, j] += ... }; for i in block { y[i] = f(h[i]) } }
#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

enum { SHORTEST_SIDE = 8, FEWEST_ROWS = 64, FEWEST_BLOCKS = 16, LONGEST_ROW = 1 << 15, PADDING = 16 };
static const int64_t own_block_elements = 1 << 16, block_elements = 1 << 19, wide_block_elements = 1 << 25;

typedef struct {
  int index; // of the outer of its two loops, in the body of the loop over rows
  IrStmt *column, *depth;
  IrExpr *term;
} Site;

typedef struct {
  const Region *region;
  const IrVar *row, *column;
  bool of_row, of_column;
} Sides;

// A private array belongs to the row, though its subscripts do not say so.
static bool mixes_sides(IrExpr *expr, void *context) {
  Sides *sides = context;
  if (expr->kind != EXPR_LOAD) return false;
  bool of_row = ir_mentions(expr, sides->row) || region_defines(sides->region, expr->var),
       of_column = ir_mentions(expr, sides->column);
  sides->of_row |= of_row && expr->count;
  sides->of_column |= of_column;
  return of_row && of_column;
}

static bool is_long_and_fixed(const Region *region, const IrStmt *loop) {
  int64_t trips;
  return region_invariant(region, loop->loop.low) && region_invariant(region, loop->loop.high) &&
         !(loop_constant_trips(loop, &trips) && trips < SHORTEST_SIDE);
}

static bool site_at(IrStmt *rows, int index, Site *site) {
  IrStmt *outer = rows->loop.body.items[index];
  if (outer->kind != STMT_FOR) return false;
  Region region = region_of(rows);
  EACH (item, outer->loop.body) {
    IrStmt *inner = *item;
    IrExpr *term =
        is_parallel(inner) ? write_out_lets(outer->loop.body, product_term(inner->loop.body)) : NULL;
    if (!term || doall_type_size(term->type) < 4 || !is_long_and_fixed(&region, outer) ||
        !is_long_and_fixed(&region, inner))
      continue;
    IrExpr *place = inner->loop.body.items[inner->loop.body.count - 1]->store.place;
    bool across = ir_mentions(place, inner->loop.var);
    *site = (Site){index, across ? inner : outer, across ? outer : inner, term};
    Sides sides = {&region, rows->loop.var, site->column->loop.var, false, false};
    if (region_defines(&region, place->var) && !ir_mentions(place, site->depth->loop.var) &&
        is_parallel(site->depth) && !ir_any_expr(term, mixes_sides, &sides) && sides.of_row &&
        sides.of_column)
      return true;
  }
  return false;
}

static bool next_site(IrStmt *rows, Site *site) {
  for (int i = 0; i < rows->loop.body.count; i++)
    if (site_at(rows, i, site)) return true;
  return false;
}

// For a loop over columns that reduces their sums: those are computed first, with the rows side by side, so
// that the reduction can take many rows at once.
static bool hoist_sums(IrBuilder *b, IrStmt *rows, const Site *site) {
  IrBlock body = rows->loop.body;
  IrStmt *update = site->depth->loop.body.items[site->depth->loop.body.count - 1];
  Region earlier = region_of(rows);
  earlier.written = ir_effects(block_part(body, 0, site->index + 1)).written;
  Nest nest = {.loops = {site->column, rows, site->depth}, .depth = 3};
  for (int d = 0; d < nest.depth; d++) ir_map_set(&earlier.definitions, nest.loops[d]->loop.var, NULL);
  IrExpr *term = write_out_lets(body, site->term);
  if (update->store.place->count || !term || !region_invariant(&earlier, term) ||
      ir_escapes(site->column->loop.body) ||
      ir_contains(block_part(body, 0, site->index + 1), IR_KIND(STMT_CHECK)))
    return false;
  // The padding keeps lines whose length is a power of two from competing for one set of the cache.
  IrExpr *extents[] = {loop_trips(site->column), ir_plus(loop_trips(rows), PADDING)};
  IrVar *sums = ir_allocate(b, ir_new_array(b->unit, "sums", term->type, 2, extents));
  IrExpr *sum = IR_AT(sums, ir_sub(site->column->loop.var->ref, site->column->loop.low),
                      ir_sub(rows->loop.var->ref, rows->loop.low));
  IrRenaming renaming = {0};
  IrExpr *total = NULL;
  for (int d = 0; d < nest.depth; d++) {
    if (d == 2) total = ir_cell(b, "total", ir_identity(b->unit, update->store.op, term->type));
    const IrStmt *model = nest.loops[d];
    IrStmt *loop = ir_begin_for(b, model->loop.var->name, model->loop.low, model->loop.high, LOOP_PARALLEL);
    ir_rename_value(&renaming, model->loop.var, loop->loop.var->ref);
  }
  ir_update(b, update->store.op, total, ir_renamed(&renaming, term))->store.grouping = update->store.grouping;
  ir_end(b);
  ir_store(b, ir_renamed(&renaming, sum), total);
  ir_end(b);
  ir_end(b);
  update->store.value = sum;
  *site->depth = *update;
  return true;
}

static bool reduces(IrStmt *column) {
  Region region = region_of(column);
  EACH (var, region.written)
    if (!(*var)->rank) return true;
  return !is_parallel(column);
}

// Appends a loop over rows with each product in a loop of its own, and returns how many were set apart.
static int take_apart(IrBuilder *b, IrStmt *rows) {
  Site site;
  IrBlock parts = {0};
  IrBuilder aside = ir_builder(b->unit, &parts, rows);
  if (is_parallel(rows) && !is_product(rows) && next_site(rows, &site)) {
    if (reduces(site.column) && hoist_sums(b, rows, &site)) return 1 + take_apart(b, rows);
    if (!reduces(site.column) && distribute(&aside, rows, site.index)) {
      ir_append_all(b, block_part(parts, 0, parts.count - 1));
      return 1 + take_apart(b, parts.items[parts.count - 1]);
    }
  }
  ir_append(b, rows);
  return 0;
}

static bool reads_with_column(IrStmt *rows, const Site *site, const IrVar *var) {
  Region region = region_of(rows);
  return ir_any_expr(site->term, mixes_sides, &(Sides){&region, var, site->column->loop.var, false, false});
}

// About how many elements of storage a row needs, as an i64.
static IrExpr *row_length(IrStmt *rows, const Region *region, IrExpr **roomy) {
  IrExpr *length = ir_int(loop_unit(rows), 0);
  Site site;
  for (int i = 0; i < rows->loop.body.count; i++) {
    IrStmt *stmt = rows->loop.body.items[i];
    IrExpr *more = NULL;
    if (site_at(rows, i, &site)) {
      more = loop_trips(site.column);
      *roomy = ir_and(*roomy, is_above(ir_min(more, loop_trips(site.depth)), SHORTEST_SIDE - 1));
    } else if (stmt->kind == STMT_ALLOCATE && stmt->let.var->rank) {
      more = ir_int(length->unit, 1);
      for (int d = 0; d < stmt->let.var->rank; d++)
        more =
            at_most(ir_mul(more, at_least(at_most(stmt->let.var->extent[d], LONGEST_ROW), 0)), LONGEST_ROW);
    }
    if (more && !region_invariant(region, more)) return NULL;
    if (more) length = ir_add(length, at_most(more, LONGEST_ROW));
  }
  return length;
}

// isl cannot tell blocks apart, and would take all their updates to collide.
static bool shares_updates(IrStmt *loop) {
  Region region = region_of(loop);
  Touches touches = touches_of(loop->loop.body, NULL);
  EACH (touch, touches)
    if (touch->written && touch->stmt->kind != STMT_STORE && !region_defines(&region, touch->place->var))
      return true;
  return false;
}

static bool expose_nest(IrBuilder *b, IrStmt *loop) {
  Nest nest = nest_apart(loop_clone(loop), NEST_DEPTH);
  IrStmt *rows = nest.loops[nest.depth - 1];
  Site site;
  if (is_product(loop) || !next_site(rows, &site) || sharing_of(loop).ordered) return false;
  // The loops that the other operand does not follow count as rows too.
  int first = nest.depth - 1;
  while (first > 0 && !reads_with_column(rows, &site, nest.loops[first - 1]->loop.var)) first--;
  IrStmt *home = nest.loops[first];
  Nest merged = nest_of(home, nest.depth - first);
  rows = nest_flatten(&merged);
  simplify(b->unit, &rows->loop.body);
  Region region = region_of(nest.loops[0]);
  IrExpr *wide = ir_unary(OP_IS_WIDE, ir_float(b->unit, DOALL_F64, 1)), *count = rows->loop.high;
  IrExpr *roomy = ir_and(is_above(count, SHORTEST_SIDE - 1), first ? ir_not(wide) : ir_bool(b->unit, true));
  IrExpr *length = row_length(rows, &region, &roomy);
  if (!length) return false;

  IrBlock blocks = {0};
  IrBuilder inner = ir_builder(b->unit, &blocks, loop);

  IrVar *height = ir_new_value(b->unit, "block_rows", DOALL_I64, 1);
  IrExpr *block =
      ir_begin_for(&inner, "block", ir_int(b->unit, 0), ceiling_div(count, height->ref), LOOP_IN_ORDER)
          ->loop.var->ref;
  IrExpr *top = ir_mul(block, height->ref);
  rows->loop.body = ir_clone_with(rows->loop.body, rows->loop.var, ir_add(top, rows->loop.var->ref));
  rows->loop.high = ir_min(height->ref, ir_sub(count, top));
  if (!take_apart(&inner, rows)) return false;
  *home = *blocks.items[0];
  IrStmt *shared = first || shares_updates(loop) ? NULL : loop_clone(home);
  if (shared) shared->loop.mode = LOOP_PARALLEL;
  ir_begin_if(b, ir_and(roomy, is_below(length, LONGEST_ROW)));
  IrExpr *fitting = ceiling_div(ir_select(wide, ir_int(b->unit, wide_block_elements),
                                          ir_int(b->unit, shared ? own_block_elements : block_elements)),
                                at_least(length, 1));
  if (shared) fitting = ir_min(fitting, ir_select(wide, count, ceiling_div_by(count, FEWEST_BLOCKS)));
  ir_define(b, height, round_up(fitting, FEWEST_ROWS));
  // Each core of a CPU takes whole blocks, whose storage then stays in its own cache.
  ir_begin_if(b, shared ? wide : ir_bool(b->unit, true));
  ir_append(b, nest.loops[0]);
  ir_begin_else(b);
  if (shared) ir_append(b, shared);
  ir_end(b);
  ir_begin_else(b);
  ir_append(b, loop);
  ir_end(b);
  return true;
}

static void expose_block(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    if (is_parallel(stmt) && expose_nest(&b, stmt)) continue;
    for (int c = 0; !is_parallel(stmt) && ir_child(stmt, c); c++) expose_block(unit, ir_child(stmt, c));
    ir_append(&b, stmt);
  }
  *block = result;
}

void expose_products(Unit *unit, IrFunction *function) { expose_block(unit, &function->body); }
