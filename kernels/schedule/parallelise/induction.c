// The cells whose value on entry to an iteration is not needed, or is a function of the loop's variable. Each
// iteration gets a cell of its own in their place.
//
//   for i { a[k] = x; k += 2 }         becomes   for i { a[k0 + 2 * i] = x }; k += 2 * n
//   for i { a[i] = x[last]; last = i } becomes   the first iteration; for i in 1..n { a[i] = x[i - 1] }; last
//   = n - 1
#include "kernels/schedule/parallelise/planner.h"

// The degree of an expression as a polynomial in the loop's variable, in wrapping arithmetic; 2 for anything
// more.
static int degree(const Region *region, IrExpr *expr, const IrVar *var) {
  if (region_invariant(region, expr)) return loads_array(expr) ? 2 : 0;
  if (expr->kind == EXPR_VALUE) return expr->var == var ? 1 : 2;
  if (expr->kind != EXPR_OP || !doall_type_is_integer(expr->type)) return 2;
  int first = degree(region, expr->operands[0], var),
      last = degree(region, expr->operands[expr->count - 1], var);
  switch (expr->op) {
  case OP_ADD:
  case OP_SUB:
  case OP_NEG: return first > last ? first : last;
  case OP_MUL: return first + last;
  case OP_CAST: return doall_type_size(expr->type) <= doall_type_size(expr->operands[0]->type) ? first : 2;
  default: return 2;
  }
}

static bool is_direct(IrBlock body, const IrStmt *stmt) {
  EACH (item, body)
    if (*item == stmt) return true;
  return false;
}

// What each iteration adds to a cell, if that is linear in the loop's variable; otherwise NULL.
static IrExpr *increment_of(IrStmt *loop, IrVar *cell) {
  IrBlock body = loop->loop.body, writes = writes_of(body, cell);
  Region region = region_of(loop);
  IrExpr *total = NULL;
  EACH (item, writes) {
    IrStmt *write = *item;
    if (write->kind != STMT_UPDATE || write->store.op != OP_ADD || !is_direct(body, write)) return NULL;
    if (loop_unit(loop)->strict_fp && depend_rounds_as_written(write)) return NULL;
    IrExpr *term = write_out_lets(body, write->store.value);
    if (!term || degree(&region, term, loop->loop.var) > 1) return NULL;
    total = total ? ir_binary(OP_ADD, total, term) : term;
  }
  return total;
}

// The sum of the first `count` increments.
static IrExpr *sum_of_increments(const IrStmt *loop, IrExpr *increment, IrExpr *count) {
  Unit *unit = count->unit;
  doall_type type = increment->type;
  IrExpr *one = ir_int(unit, 1), *low = loop->loop.low;
  increment = with_wrapping(increment);
  IrExpr *first = ir_substitute(increment, loop->loop.var, low);
  IrExpr *sum = ir_binary(OP_MUL, ir_cast(type, count), first);
  if (doall_type_is_float(type)) return ir_select(is_above(count, 0), sum, ir_identity(unit, OP_ADD, type));
  if (!ir_mentions(increment, loop->loop.var)) return sum;
  IrExpr *second = ir_substitute(increment, loop->loop.var, ir_binary(OP_ADD, low, one));
  // This is count * (count - 1) / 2, with the even factor halved first.
  IrExpr *pairs =
      ir_binary(OP_MUL, ir_binary(OP_SHR, count, one), ir_binary(OP_OR, ir_binary(OP_SUB, count, one), one));
  return ir_binary(OP_ADD, sum, ir_binary(OP_MUL, ir_cast(type, pairs), ir_binary(OP_SUB, second, first)));
}

// A quadratic subscript would hide from isl that the iterations store to different elements.
static bool is_better_as_counter(IrStmt *loop, const IrVar *cell, IrExpr *increment) {
  Touches touches = ir_mentions(increment, loop->loop.var) ? touches_of(loop->loop.body, NULL) : (Touches){0};
  EACH (touch, touches)
    if (touch->written && touch->stmt->kind == STMT_STORE && touch->place->count &&
        ir_mentions(touch->place, cell) && counter_separates(loop, touch->place->var))
      return true;
  return false;
}

static IrStmt *close_induction(Planner *p, IrStmt *loop, IrVar *cell) {
  IrExpr *increment = is_read(loop->loop.body, cell) ? increment_of(loop, cell) : NULL;
  if (!increment || is_better_as_counter(loop, cell, increment)) return NULL;
  IrBlock before = {0}, after = {0};
  IrBuilder b = ir_builder(p->unit, &before, loop);
  IrExpr *start = ir_let(&b, cell->name, cell->ref);
  privatise_cell(loop, cell,
                 ir_binary(OP_ADD, start, sum_of_increments(loop, increment, iterations_before(loop))));
  b.block = &after;
  ir_update(&b, OP_ADD, cell->ref, sum_of_increments(loop, increment, loop_trips(loop)));
  plan_note(p, loop, METHOD_INDUCTION, cell);
  p->freed = true;
  return plan_surround(loop, before, after);
}

// What every iteration leaves in a cell, if any other could compute that too; otherwise NULL.
static IrExpr *trailing_value(IrStmt *loop, IrVar *cell) {
  IrBlock body = loop->loop.body, writes = writes_of(body, cell);
  IrStmt *last = writes.count ? writes.items[writes.count - 1] : NULL;
  if (!last || last->kind != STMT_STORE || !is_direct(body, last)) return NULL;
  IrExpr *value = write_out_lets(body, last->store.value);
  Region region = region_of(loop);
  ir_map_set(&region.definitions, loop->loop.var, NULL);
  if (!value || !region_invariant(&region, value)) return NULL;
  for (int i = 0; body.items[i] != last && loads_array(value); i++)
    if (ir_contains(block_part(body, i, i + 1), IR_KIND(STMT_CHECK))) return NULL;
  return value;
}

static IrStmt *peel_wrap_around(Planner *p, IrStmt *loop, IrVar *cell) {
  IrExpr *value = first_use(loop->loop.body, cell) == USE_READ ? trailing_value(loop, cell) : NULL;
  if (!value) return NULL;
  plan_note(p, loop, METHOD_INDUCTION, cell);
  p->freed = true;
  IrBuilder b = plan_replace(p->unit, loop, &loop);
  IrVar *var = loop->loop.var;
  ir_begin_if(&b, ir_less(loop->loop.low, loop->loop.high));
  ir_append_all(&b, ir_clone_with(loop->loop.body, var, loop->loop.low));
  loop->loop.low = ir_plus(loop->loop.low, 1);
  privatise_cell(loop, cell, ir_substitute(value, var, ir_plus(var->ref, -1)));
  ir_append(&b, loop);
  ir_store(&b, cell->ref, ir_substitute(value, var, ir_plus(loop->loop.high, -1)));
  return loop;
}

static IrStmt *rename_dead(Planner *p, IrStmt *loop, IrVar *cell) {
  if (first_use(loop->loop.body, cell) == USE_READ || live_after(p->function, loop, cell)) return NULL;
  privatise_cell(loop, cell, NULL);
  plan_note(p, loop, METHOD_RENAMING, cell);
  return loop;
}

IrVars outer_cells(IrStmt *loop) {
  IrVars cells = {0}, written = region_of(loop).written;
  EACH (var, written)
    if (!(*var)->rank) ir_add_var(&cells, *var);
  return cells;
}

// Frees one cell, and returns where the loop is now; NULL if there is none to free.
static IrStmt *free_one(Planner *p, IrStmt *loop) {
  IrVars cells = outer_cells(loop);
  if (cells.count) normalise_cells(loop, cells);
  IrStmt *moved = NULL;
  EACH (cell, cells) {
    if (!moved) moved = rename_dead(p, loop, *cell);
    if (!moved) moved = close_induction(p, loop, *cell);
  }
  EACH (cell, cells)
    if (!moved) moved = peel_wrap_around(p, loop, *cell);
  if (moved) simplify(p->unit, &moved->loop.body);
  return moved;
}

static void close_in_block(Planner *p, IrBlock block, IrVars cells) {
  EACH (item, block) {
    IrStmt *inner = *item;
    if (inner->kind != STMT_FOR || inner->loop.mode != LOOP_IN_ORDER) continue;
    close_in_block(p, inner->loop.body, cells);
    simplify(p->unit, &inner->loop.body);
    EACH (cell, cells) {
      IrStmt *moved = close_induction(p, inner, *cell);
      if (moved) inner = moved;
    }
  }
}

void close_inner_inductions(Planner *p, IrStmt *loop) {
  IrVars cells = outer_cells(loop);
  if (!cells.count || !ir_contains(loop->loop.body, IR_KIND(STMT_FOR))) return;
  close_in_block(p, loop->loop.body, cells);
  simplify(p->unit, &loop->loop.body);
}

IrStmt *free_cells(Planner *p, IrStmt *loop) {
  for (IrStmt *moved = loop; moved; moved = free_one(p, loop)) loop = moved;
  normalise_extremes(loop);
  return loop;
}
