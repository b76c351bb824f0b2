// A table that is filled row by row, and of which only the last row is read afterwards, needs room for no
// more than the rows that an iteration looks back to. They stay in the cache.
//
//   var t[m, n] = 0; for i { t[i, :] = f(t[i - 1, :]) }
//
// becomes
//
//   var t[2, n]; for i { t[i & 1, :] = 0; t[i & 1, :] = f(t[(i - 1) & 1, :]) }
#include "kernels/schedule/grid.h"
#include "kernels/schedule/record.h"

typedef struct {
  IrVar *array;
  IrStmt *loop;
  IrExpr *row;          // that an iteration writes
  IrExpr *first, *last; // of those rows
  int sign;
  int64_t kept;         // how many rows are needed at once
  IrBlock initialisers; // the earlier loops that set up each row, which must be repeated when its turn comes
} History;

// How many rows `row` comes before `other`, or -1 if that is not a small constant.
static int64_t rows_before(const History *t, IrExpr *row, IrExpr *other) {
  int64_t gap = 0;
  if (!linear_same(row, other) && !ir_as_int(linear_tidy(ir_sub(other, row)), &gap)) return -1;
  return gap >= -GRID_REACH && gap <= GRID_REACH ? gap * t->sign : -1;
}

static bool follow_loop(History *t, IrStmt *loop, const Region *life) {
  if (loop->kind != STMT_FOR || loop->loop.mode != LOOP_IN_ORDER || ir_escapes(loop->loop.body)) return false;
  Touches touches = touches_of(loop->loop.body, t->array);
  t->row = NULL;
  EACH (touch, touches)
    if (touch->written) t->row = touch->place->operands[0];
  t->sign = t->row ? grid_direction(life, t->row, loop->loop.var) : 0;
  if (!t->sign) return false;
  t->loop = loop;
  t->first = linear_tidy(ir_substitute(t->row, loop->loop.var, loop->loop.low));
  t->last = linear_tidy(ir_substitute(t->row, loop->loop.var, ir_plus(loop->loop.high, -1)));
  IrExpr *edge = t->sign > 0 ? ir_int(t->row->unit, 0) : ir_plus(t->array->extent[0], -1);
  t->kept = rows_before(t, edge, t->first);
  if (t->kept < 0 || !region_invariant(life, t->first)) return false;
  EACH (touch, touches) {
    int64_t back = rows_before(t, touch->place->operands[0], t->row);
    if (back < 0 || (back && touch->written)) return false;
    if (back >= t->kept) t->kept = back + 1;
  }
  return true;
}

// Whether a loop only stores to each row in turn values that need no memory to compute.
static bool is_initialiser(const History *t, IrStmt *stmt) {
  const unsigned plain = IR_KIND(STMT_FOR) | IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_IF);
  if (stmt->kind != STMT_FOR || ir_contains(stmt->loop.body, ~plain)) return false;
  Touches touches = touches_of(stmt->loop.body, NULL);
  EACH (touch, touches)
    if (!touch->written || touch->place->var != t->array ||
        !ir_equal(touch->place->operands[0], stmt->loop.var->ref))
      return false;
  return true;
}

// Whether a statement touches only the rows before the loop's first or, after the loop, only its last.
static bool keeps_to_ends(const History *t, IrStmt *stmt, bool after) {
  Touches touches = touches_of(ir_only(&stmt), t->array);
  EACH (touch, touches) {
    IrExpr *row = touch->place->operands[0];
    if (after ? !linear_same(row, t->last) : rows_before(t, row, t->first) < 1) return false;
  }
  return true;
}

static bool can_fold(History *t, IrBlock life) {
  Unit *unit = t->array->ref->unit;
  Region region = region_of(scope_around(unit, life));
  int index = life.count - 1;
  while (index >= 0 && !follow_loop(t, life.items[index], &region)) index--;
  if (index < 0 || used_whole(life, t->array) || !is_read(t->loop->loop.body, t->array)) return false;
  for (int k = 0; k < life.count; k++) {
    if (k == index || keeps_to_ends(t, life.items[k], k > index)) continue;
    if (k > index || !is_initialiser(t, life.items[k])) return false;
    PUSH(&unit->arena, t->initialisers, life.items[k]);
  }
  return true;
}

static IrExpr *wrap_row(IrExpr *expr, void *context) {
  const History *t = context;
  if (expr->kind != EXPR_LOAD || expr->var != t->array) return expr;
  IrExpr *subscripts[IR_MAX_RANK] = {ir_and(expr->operands[0], ir_int(expr->unit, t->kept - 1))};
  for (int d = 1; d < expr->count; d++) subscripts[d] = expr->operands[d];
  return ir_with_operands(expr, subscripts);
}

static void fold_rows(History *t, IrBlock life) {
  Unit *unit = t->row->unit;
  record_remark(t->loop, "only the latest rows of its table are kept");
  IrBlock body = t->loop->loop.body;
  t->loop->loop.body = (IrBlock){0};
  EACH (item, t->initialisers) {
    IrStmt *loop = *item;
    IrBuilder b = ir_builder(unit, &t->loop->loop.body, loop);
    bool all = loop_sweeps(loop, loop->loop.var->ref, t->array->extent[0]);
    ir_begin_if(&b, all ? ir_bool(unit, true)
                        : ir_and(ir_at_most(loop->loop.low, t->row), ir_less(t->row, loop->loop.high)));
    ir_append_all(&b, ir_clone_with(loop->loop.body, loop->loop.var, t->row));
    if (t->sign > 0)
      loop->loop.high = ir_min(loop->loop.high, t->first);
    else
      loop->loop.low = ir_max(loop->loop.low, ir_plus(t->first, 1));
  }
  IrBuilder b = ir_builder(unit, &t->loop->loop.body, t->loop);
  ir_append_all(&b, body);
  int64_t power = 2;
  while (power < t->kept) power *= 2;
  t->kept = power;
  ir_rewrite_block(life, wrap_row, t);
  t->array->extent[0] = ir_int(unit, t->kept);
}

static void fold_in(IrBlock block) {
  for (int k = 0; k < block.count; k++) {
    IrStmt *stmt = block.items[k];
    for (int c = 0; ir_child(stmt, c); c++) fold_in(*ir_child(stmt, c));
    if (stmt->kind != STMT_ALLOCATE || stmt->let.var->rank < 2 ||
        stmt->let.var->extent[0]->kind == EXPR_CONSTANT)
      continue;
    History t = {.array = stmt->let.var};
    IrBlock life = block_part(block, k + 1, block.count);
    if (can_fold(&t, life)) fold_rows(&t, life);
  }
}

void keep_recent_rows(Unit *unit, IrFunction *function) {
  (void)unit;
  fold_in(function->body);
}
