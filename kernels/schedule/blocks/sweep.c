// Decides whether a sweep's updates can wait, and what must be recorded for them.
#include "kernels/schedule/blocks/sweep.h"

enum { MOST_RECORDS = 8, MOST_VISITS = 2 };

bool sweep_owns(const Sweep *s, IrExpr *place) {
  EACH (owned, s->owned)
    if (ir_equal(*owned, place)) return true;
  return false;
}

static bool find_owned(Sweep *s) {
  Touches touches = touches_of(s->columns->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place, **at = place->operands;
    if (!touch->written || region_defines(&s->of_columns, place->var) || sweep_owns(s, place)) continue;
    if (place->count != 2 || region_defines(&s->region, place->var)) return false;
    int row = ir_equal(at[1], variable(s->rows));
    if (!ir_equal(at[row], variable(s->rows)) || !ir_equal(at[!row], variable(s->columns))) return false;
    EACH (other, s->owned)
      if ((*other)->var == place->var) return false;
    PUSH(&place->unit->arena, s->owned, place);
  }
  return s->owned.count > 0;
}

// The first subscript that moves with the steps alone is taken for the pivot.
static int pivot_dimension(Sweep *s, IrExpr *place) {
  for (int d = 0; d < place->count; d++) {
    int64_t factor;
    IrExpr *subscript = place->operands[d], *rest;
    if (!s->pivot && bound_is_plain(&s->region, subscript) &&
        linear_split(subscript, s->steps->loop.var, &factor, &rest) && (factor == 1 || factor == -1) &&
        region_invariant(&s->region, rest))
      s->pivot = subscript;
    if (s->pivot && linear_same(subscript, s->pivot)) return d;
  }
  return -1;
}

static bool note_visit(Sweep *s, int statement, IrExpr *owned, IrExpr *place) {
  IrExpr *row = place->operands[ir_equal(owned->operands[1], variable(s->rows))];
  Region region = region_of(s->steps->loop.body.items[statement]);
  if (statement >= s->rows_at || !region_invariant(&region, row) || loads_array(row)) return false;
  EACH (visit, s->visits)
    if (visit->statement == statement && ir_equal(visit->row, row)) return true;
  PUSH(&row->unit->arena, s->visits, (Visit){statement, row});
  return s->visits.count <= MOST_VISITS;
}

// The updates are looked at first, since they show which subscript is the pivot.
static bool keeps_to_cross(Sweep *s) {
  IrBlock body = s->steps->loop.body;
  for (int turn = 0; turn < body.count; turn++) {
    int statement = (s->rows_at + turn) % body.count;
    EACH (owned, s->owned) {
      Touches touches = touches_of(block_part(body, statement, statement + 1), (*owned)->var);
      EACH (touch, touches)
        if (!ir_equal(touch->place, *owned) && pivot_dimension(s, touch->place) < 0 &&
            !note_visit(s, statement, *owned, touch->place))
          return false;
    }
  }
  return s->pivot;
}

// Whether a bound admits the same iterations outside the cross at every step of a block.
static bool is_steady(const Sweep *s, IrExpr *bound) {
  int64_t gap;
  if (ir_as_int(linear_tidy(ir_sub(bound, s->pivot)), &gap)) return gap == 0 || gap == 1;
  return bound_is_plain(&s->region, bound) &&
         region_invariant(&s->region, ir_substitute(bound, s->rows->loop.var, ir_int(bound->unit, 0)));
}

// Whether an element of the pivot's row still holds, after the rows on one side, what they read from it.
static bool outlasts_rows(Sweep *s, IrExpr *load) {
  IrBlock body = s->rows->loop.body;
  IrEffects later = ir_effects(block_part(body, s->columns_at + 1, body.count));
  if (is_parallel(s->rows) && is_parallel(s->columns) && !ir_has_var(later.written, load->var)) return true;
  int d = pivot_dimension(s, load);
  Touches touches = touches_of(body, load->var);
  EACH (touch, touches)
    if (touch->written && (d < 0 || !ir_equal(touch->place->operands[d], variable(s->rows)))) return false;
  return true;
}

// Notes what an expression of the innermost body needs recorded. It is true if that cannot be done.
static bool defies_record(IrExpr *expr, void *context) {
  Sweep *s = context;
  if (expr->kind != EXPR_LOAD && expr->kind != EXPR_VALUE) return false;
  IrVar *var = expr->var;
  if (var == s->steps->loop.var || var == s->rows->loop.var || region_defines(&s->of_columns, var) ||
      sweep_owns(s, expr) || (!region_defines(&s->region, var) && !ir_has_var(s->region.written, var)))
    return false;
  EACH (record, s->records)
    if (ir_equal(record->expr, expr)) return false;
  bool of_column = ir_mentions(expr, s->columns->loop.var);
  if (of_column && (ir_mentions(expr, s->rows->loop.var) || !outlasts_rows(s, expr))) return true;
  PUSH(&expr->unit->arena, s->records, (Record){expr, of_column, NULL});
  return s->records.count > MOST_RECORDS;
}

typedef struct {
  Sweep *sweep;
  bool failed;
} Recording;

static void record_slot(IrExpr **slot, bool written, void *context) {
  (void)written;
  Recording *recording = context;
  recording->failed |= ir_any_expr(*slot, defies_record, recording->sweep);
}

static bool record_stmt(IrStmt *stmt, void *recording) {
  ir_visit_slots(stmt, record_slot, recording);
  return ((Recording *)recording)->failed;
}

// Records are made whether or not the updates would read them, so their loads must always be within bounds.
static IrExpr *records_exist(Sweep *s) {
  Region box = region_of(s->steps);
  ir_map_set(&box.definitions, s->rows->loop.var, s->row_hull);
  ir_map_set(&box.definitions, s->columns->loop.var, s->column_hull);
  IrExprs loads = {0};
  EACH (record, s->records) {
    IrExpr *expr = record->expr, *bare = expr;
    const IrStmt *loops[] = {s->steps, s->rows, s->columns};
    for (int i = 0; i < 3; i++) bare = ir_substitute(bare, loops[i]->loop.var, ir_int(expr->unit, 0));
    for (int d = 0; d < bare->count; d++)
      if (!region_invariant(&box, bare->operands[d])) return NULL;
    if (expr->count) PUSH(&expr->unit->arena, loads, expr);
  }
  EACH (owned, s->owned) PUSH(&(*owned)->unit->arena, loads, *owned);
  IrExpr *all = ir_bool(s->pivot->unit, true);
  EACH (load, loads) {
    IrExpr *inside = region_stays_inside(&box, *load);
    if (!inside) return NULL;
    all = ir_and(all, inside);
  }
  return all;
}

//   if e < a[i, j] { a[i, j] = e }   becomes   a[i, j] = e < a[i, j] ? e : a[i, j]
static void test_to_choice(IrBlock body) {
  IrStmt *test = body.count ? body.items[body.count - 1] : NULL;
  if (!test || test->kind != STMT_IF || test->branch.otherwise.count || test->branch.then.count != 1) return;
  IrStmt *store = test->branch.then.items[0];
  IrExpr *condition = test->branch.condition;
  if (store->kind != STMT_STORE || (!ir_is_op(condition, OP_LT) && !ir_is_op(condition, OP_LE))) return;
  int own = ir_equal(condition->operands[1], store->store.place);
  if (!ir_equal(condition->operands[own], store->store.place) ||
      !ir_equal(condition->operands[!own], store->store.value))
    return;
  store->store.value = ir_select(condition, store->store.value, store->store.place);
  *test = *store;
}

// `a[i, j] = min(a[i, j], e)` may have come from a test and a choice.
static void store_to_update(IrBlock body) {
  IrStmt *last = body.count ? body.items[body.count - 1] : NULL;
  IrExpr *value = last && last->kind == STMT_STORE ? write_out_lets(body, last->store.value) : NULL;
  if (!value || !(ir_is_op(value, OP_MIN) || ir_is_op(value, OP_MAX)) ||
      ir_contains(block_part(body, 0, body.count - 1), ~IR_KIND(STMT_LET)))
    return;
  int own = ir_equal(value->operands[1], last->store.place);
  if (!ir_equal(value->operands[own], last->store.place)) return;
  last->kind = STMT_UPDATE;
  last->store.op = value->op;
  last->store.value = value->operands[!own];
}

IrExpr *sweep_match(Sweep *s) {
  const unsigned simple = IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE) | IR_KIND(STMT_IF) |
                          IR_KIND(STMT_ALLOCATE);
  if (ir_contains(s->columns->loop.body, ~simple) || s->rows->loop.mode == LOOP_SCAN ||
      ir_escapes(s->rows->loop.body))
    return NULL;
  test_to_choice(s->columns->loop.body);
  simplify(loop_unit(s->steps), &s->columns->loop.body);
  store_to_update(s->columns->loop.body);
  s->region = region_of(s->steps);
  s->of_columns = region_of(s->columns);
  s->row_hull = loop_hull(&s->region, s->rows);
  s->column_hull = loop_hull(&s->region, s->columns);
  if (!s->row_hull || !s->column_hull || !find_owned(s) || !keeps_to_cross(s)) return NULL;
  IrExpr *bounds[] = {s->rows->loop.low, s->rows->loop.high, s->columns->loop.low, s->columns->loop.high};
  for (int i = 0; i < 4; i++)
    if (!is_steady(s, bounds[i])) return NULL;
  return ir_any_stmt(s->columns->loop.body, record_stmt, &(Recording){s, false}) ? NULL : records_exist(s);
}
