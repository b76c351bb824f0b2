// A dynamic program's table is often far larger than the caches, and most of it is needed only for a moment.
// These steps spare the memory traffic that serves nothing: the zeros that a table starts with, and the
// stores of elements that only their neighbours read.
//
//   for i, j { d[i, j] = 0 }; for i in 1..m, j in 1..n { d[i, j] = ... }
//
// keeps the zeros only in row 0 and column 0.
#include "kernels/schedule/grid.h"
#include "kernels/schedule/record.h"

// The elements that a grid writes in a matrix: in each dimension, the subscripts of its first iteration and
// its last, and the lower and higher of those.
typedef struct {
  IrExpr *last[2], *lowest[2], *highest[2];
} Box;

// False unless the box is the same throughout `life`.
static bool box_of(const Grid *grid, const Table *table, IrBlock life, Box *box) {
  if (!table->fresh || table->place->count != 2) return false;
  Region region = region_of(scope_around(table->place->unit, life));
  const IrVar *vars[] = {grid->row, grid->column};
  IrExpr *lows[] = {grid->outer->loop.low, grid->low}, *highs[] = {grid->outer->loop.high, grid->high};
  int signs[] = {table->row_sign, table->column_sign};
  for (int d = 0; d < 2; d++) {
    IrExpr *subscript = table->place->operands[d];
    IrExpr *first = linear_tidy(ir_substitute(subscript, vars[d], lows[d]));
    box->last[d] = linear_tidy(ir_substitute(subscript, vars[d], ir_plus(highs[d], -1)));
    if (!region_invariant(&region, first) || !region_invariant(&region, box->last[d])) return false;
    box->lowest[d] = signs[d] > 0 ? first : box->last[d];
    box->highest[d] = signs[d] > 0 ? box->last[d] : first;
  }
  return true;
}

static bool is_outside(const Box *box, const IrExpr *place) {
  for (int d = 0; d < 2; d++)
    if (grid_plainly_less(place->operands[d], box->lowest[d]) ||
        grid_plainly_less(box->highest[d], place->operands[d]))
      return true;
  return false;
}

static bool is_made_last(const Box *box, const IrExpr *place) {
  return linear_same(place->operands[0], box->last[0]) || linear_same(place->operands[1], box->last[1]);
}

static bool is_stmt(IrStmt *stmt, void *wanted) { return stmt == wanted; }

// Whether a block reads the box, apart from in the grid's inner loop and, with `rim`, in its last row and
// column.
static bool looks_inside(IrBlock block, const Grid *grid, const IrVar *array, const Box *box, bool rim) {
  Touches touches = touches_of(block, array);
  EACH (touch, touches) {
    bool reads = !touch->written || touch->stmt->kind != STMT_STORE;
    if (reads && !is_outside(box, touch->place) && !(rim && is_made_last(box, touch->place)) &&
        !ir_any_stmt(grid->inner->loop.body, is_stmt, touch->stmt))
      return true;
  }
  return used_whole(block, array);
}

// The statements after an array's allocation; none if it is not in the block.
static IrBlock life_of(IrBlock block, const IrVar *array) {
  for (int k = 0; k < block.count; k++) {
    IrStmt *stmt = block.items[k];
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var == array) return block_part(block, k + 1, block.count);
    for (int c = 0; ir_child(stmt, c); c++) {
      IrBlock life = life_of(*ir_child(stmt, c), array);
      if (life.count) return life;
    }
  }
  return (IrBlock){0};
}

void tables_mark_passing(IrFunction *function, const Grid *grid) {
  EACH (table, grid->tables) {
    const IrVar *array = table->place->var;
    IrBlock life = life_of(function->body, array);
    Box box;
    if (!life.count || !box_of(grid, table, life, &box) || looks_inside(life, grid, array, &box, true))
      continue;
    record_remark(grid->inner, "a CPU stores its table only at the edges of tiles");
    Touches touches = touches_of(grid->inner->loop.body, array);
    EACH (touch, touches)
      if (touch->written) touch->stmt->store.passing = true;
  }
}

// Whether a statement is two loops that only store one value to each element of a matrix.
static bool is_fill(IrStmt *stmt, const IrVar *array) {
  if (!is_parallel(stmt) || stmt->loop.source) return false;
  Nest nest = nest_of(stmt, 2);
  if (nest.depth < 2 || nest.body.count != 1 || nest.body.items[0]->kind != STMT_STORE) return false;
  IrExpr *place = nest.body.items[0]->store.place, *value = nest.body.items[0]->store.value;
  Region region = region_of(stmt);
  return place->var == array && region_invariant(&region, value) &&
         loop_sweeps(nest.loops[0], place->operands[0], array->extent[0]) &&
         loop_sweeps(nest.loops[1], place->operands[1], array->extent[1]);
}

static void fill_margins(IrStmt *fill, IrVar *array, const Box *box) {
  IrExprs margins[2] = {{0}};
  for (int d = 0; d < 2; d++)
    if (!grid_margins(box->lowest[d], box->highest[d], array->extent[d], &margins[d])) return;
  IrExpr *value = nest_of(fill, 2).body.items[0]->store.value, *zero = ir_int(value->unit, 0);
  IrBlock loops = {0};
  IrBuilder b = ir_builder(value->unit, &loops, fill);
  for (int d = 0; d < 2; d++) {
    IrExpr *along = ir_begin_for(&b, "along", zero, array->extent[1 - d], LOOP_PARALLEL)->loop.var->ref;
    EACH (margin, margins[d]) {
      ir_begin_if(&b, ir_and(ir_at_most(zero, *margin), ir_less(*margin, array->extent[d])));
      ir_store(&b, d ? IR_AT(array, along, *margin) : IR_AT(array, *margin, along), value);
      ir_end(&b);
    }
    ir_end(&b);
  }
  *fill = *scope_around(b.unit, loops);
}

// `before` ends with the grid.
static void trim_fill(IrBlock before, const Grid *grid, const Table *table) {
  IrVar *array = table->place->var;
  int k = before.count - 2;
  while (k >= 0 && !is_fill(before.items[k], array)) k--;
  if (k < 0) return;
  IrBlock since = block_part(before, k, before.count);
  Box box;
  if (box_of(grid, table, since, &box) && !ir_escapes(since) &&
      !looks_inside(since, grid, array, &box, false))
    fill_margins(before.items[k], array, &box);
}

static void trim_in(IrBlock block) {
  for (int k = 0; k < block.count; k++) {
    Grid grid;
    if (grid_find(block.items[k], &grid))
      EACH (table, grid.tables)
        if (table->fresh && table->place->count == 2) trim_fill(block_part(block, 0, k + 1), &grid, table);
    for (int c = 0; ir_child(block.items[k], c); c++) trim_in(*ir_child(block.items[k], c));
  }
}

void trim_fills(Unit *unit, IrFunction *function) {
  (void)unit;
  trim_in(function->body);
}
