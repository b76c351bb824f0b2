// Elimination and its like. Step k reads row k and column k of a matrix, and updates its other elements.
//
//   for k { ...; for i { ...; for j { a[i, j] -= f * a[k, j] } } }
//
// A block of steps looks only at the *cross* of its own rows and columns. So the updates outside the cross
// can wait for the end of the block, if what they would have read is recorded:
//
//   for block { for k in block { ...; for i { ...; left[i, k] = f; for j in the cross { ... } }
//                                top[k, :] = a[k, :] }
//               for i, j outside the cross { for k in block { a[i, j] -= left[i, k] * top[k, j] } } }
//
// A step may itself change its row and column, as in Floyd's algorithm, so each is recorded twice: for the
// side before the cross, and for that after it. Every update then has the operands that it has in order.
#include "kernels/schedule/blocks/blocks.h"

enum { BLOCK_STEPS = 64, MOST_RECORDS = 8 };

// A value that the updates read: [side, row, step] if it is the same along a row, else [side, step, column].
typedef struct {
  IrExpr *expr;
  bool of_column;
  IrVar *array;
} Record;

typedef struct {
  IrStmt *steps, *rows, *columns;
  int rows_at, columns_at; // their places in the bodies around them
  Region region, of_columns;
  IrStmt *row_hull, *column_hull;
  IrExprs owned; // the elements that the innermost body writes
  IrExpr *pivot; // the row and column of a step
  LIST(Record) records;
  IrExpr *start, *stop; // of the current block's steps
  IrExpr *cross[2];     // and of its pivots
} Sweep;

static IrExpr *variable(const IrStmt *loop) { return loop->loop.var->ref; }

static bool is_owned(const Sweep *s, IrExpr *place) {
  EACH (owned, s->owned)
    if (ir_equal(*owned, place)) return true;
  return false;
}

static bool find_owned(Sweep *s) {
  Touches touches = touches_of(s->columns->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place, **at = place->operands;
    if (!touch->written || region_defines(&s->of_columns, place->var) || is_owned(s, place)) continue;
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

static bool keeps_to_cross(Sweep *s) {
  EACH (owned, s->owned) {
    Touches touches = touches_of(s->steps->loop.body, (*owned)->var);
    EACH (touch, touches)
      if (!ir_equal(touch->place, *owned) && pivot_dimension(s, touch->place) < 0) return false;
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
      is_owned(s, expr) || (!region_defines(&s->region, var) && !ir_has_var(s->region.written, var)))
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

static IrExpr *match(Sweep *s) {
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

static IrExpr *recorded(const Sweep *s, const Record *record, IrExpr *side) {
  IrExpr *step = ir_sub(variable(s->steps), s->start);
  return record->of_column
             ? IR_AT(record->array, side, step, ir_sub(variable(s->columns), s->column_hull->loop.low))
             : IR_AT(record->array, side, ir_sub(variable(s->rows), s->row_hull->loop.low), step);
}

static void record_all(IrBuilder *b, const Sweep *s, bool of_column, IrExpr *side) {
  EACH (record, s->records)
    if (record->of_column == of_column) ir_store(b, recorded(s, record, side), record->expr);
}

// A loop with the variable of `model`, over its iterations between two bounds, and with an empty body. The
// block around it must be cloned before it is used.
static IrStmt *append_head(IrBuilder *b, const IrStmt *model, IrExpr *low, IrExpr *high) {
  IrStmt *head = arena_copy(&b->unit->arena, model, sizeof *model);
  head->loop.low = low ? ir_max(model->loop.low, low) : model->loop.low;
  head->loop.high = high ? ir_min(model->loop.high, high) : model->loop.high;
  head->loop.body = (IrBlock){0};
  ir_append(b, head);
  return head;
}

static IrStmt *begin_side(IrBuilder *b, const Sweep *s, const IrStmt *model, const IrStmt *hull,
                          IrExpr *side) {
  IrExpr *after = ir_equals(side, ir_int(b->unit, 1));
  IrStmt *head = append_head(b, model, ir_select(after, s->cross[1], hull->loop.low),
                             ir_select(after, hull->loop.high, s->cross[0]));
  ir_enter(b, &head->loop.body);
  return head;
}

static IrExpr *begin_sides(IrBuilder *b) {
  return variable(ir_begin_for(b, "side", ir_int(b->unit, 0), ir_int(b->unit, 2), LOOP_IN_ORDER));
}

// Whether the columns of a row share nothing but the element in the pivot's column.
static bool meets_only_at_pivot(const Sweep *s) {
  EACH (owned, s->owned) {
    int d = ir_equal((*owned)->operands[1], variable(s->columns));
    Touches touches = touches_of(s->columns->loop.body, (*owned)->var);
    EACH (touch, touches) {
      IrExpr *subscript = touch->place->operands[d];
      if (!ir_equal(subscript, variable(s->columns)) && !linear_same(subscript, s->pivot)) return false;
    }
  }
  return true;
}

static void run_columns(IrBuilder *b, const Sweep *s, IrExpr *low, IrExpr *high) {
  IrStmt *whole = append_head(b, s->columns, low, high);
  whole->loop.body = s->columns->loop.body;
  if (is_parallel(whole) || !meets_only_at_pivot(s)) return;
  b->block->count--;
  low = whole->loop.low;
  high = whole->loop.high;
  whole->loop.mode = LOOP_PARALLEL;
  loop_append_part(b, whole, low, ir_min(high, s->pivot));
  ir_begin_if(b, ir_and(ir_at_most(low, s->pivot), ir_less(s->pivot, high)));
  ir_append_all(b, ir_clone_with(whole->loop.body, whole->loop.var, s->pivot));
  ir_end(b);
  loop_append_part(b, whole, ir_max(low, ir_plus(s->pivot, 1)), high);
}

static void run_rows(IrBuilder *b, const Sweep *s) {
  IrBlock body = s->rows->loop.body, part = {0};
  IrExpr *side = begin_sides(b);
  IrBuilder aside = ir_builder(b->unit, &part, s->rows);
  begin_side(&aside, s, s->rows, s->row_hull, side);
  ir_append_all(&aside, block_part(body, 0, s->columns_at));
  record_all(&aside, s, false, ir_int(b->unit, 0));
  run_columns(&aside, s, s->cross[0], s->cross[1]);
  record_all(&aside, s, false, ir_int(b->unit, 1));
  ir_append_all(&aside, block_part(body, s->columns_at + 1, body.count));
  ir_append_all(b, ir_clone(b->unit, part, NULL));

  part = (IrBlock){0};
  aside = ir_builder(b->unit, &part, s->columns);
  IrStmt *across = append_head(&aside, s->column_hull, NULL, NULL);
  across->loop.mode = LOOP_PARALLEL;
  across->loop.source = NULL;
  ir_enter(&aside, &across->loop.body);
  record_all(&aside, s, true, side);
  ir_append_all(b, ir_clone(b->unit, part, NULL));

  ir_begin_if(b, ir_equals(side, ir_int(b->unit, 0)));
  part = (IrBlock){0};
  aside = ir_builder(b->unit, &part, s->rows);
  IrStmt *crossing = append_head(&aside, s->rows, s->cross[0], s->cross[1]);
  crossing->loop.source = NULL;
  ir_enter(&aside, &crossing->loop.body);
  ir_append_all(&aside, block_part(body, 0, s->columns_at));
  run_columns(&aside, s, NULL, NULL);
  ir_append_all(&aside, block_part(body, s->columns_at + 1, body.count));
  ir_append_all(b, ir_clone(b->unit, part, NULL));
  ir_end(b);
  ir_end(b);
}

typedef struct {
  const Sweep *sweep;
  IrExpr *sides[2]; // of the row, and of the column
  IrMap cells;      // from the owned arrays
} Replay;

static IrExpr *replay_read(IrExpr *expr, void *context) {
  Replay *replay = context;
  if (is_owned(replay->sweep, expr)) return ir_map_get(&replay->cells, expr->var);
  EACH (record, replay->sweep->records)
    if (ir_equal(record->expr, expr))
      return recorded(replay->sweep, record, replay->sides[!record->of_column]);
  return expr;
}

static void run_delayed(IrBuilder *b, const Sweep *s) {
  Replay replay = {.sweep = s};
  for (int i = 0; i < 2; i++) replay.sides[i] = begin_sides(b);
  IrBlock nest = {0};
  IrBuilder inner = ir_builder(b->unit, &nest, s->rows);
  const IrStmt *models[] = {s->rows, s->columns}, *hulls[] = {s->row_hull, s->column_hull};
  for (int i = 0; i < 2; i++) {
    IrStmt *loop = begin_side(&inner, s, models[i], hulls[i], replay.sides[i]);
    loop->loop.mode = LOOP_PARALLEL;
    loop->loop.source = NULL;
    IrExpr **bounds[] = {&loop->loop.low, &loop->loop.high};
    for (int end = 0; end < 2; end++)
      *bounds[end] = ir_substitute(*bounds[end], s->steps->loop.var, s->start);
  }
  EACH (owned, s->owned)
    ir_map_set(&replay.cells, (*owned)->var, ir_cell(&inner, (*owned)->var->name, *owned));
  IrStmt *steps = append_head(&inner, s->steps, NULL, NULL);
  steps->loop.source = NULL;
  steps->loop.low = s->start;
  steps->loop.high = s->stop;
  steps->loop.body = ir_clone(b->unit, s->columns->loop.body, NULL);
  ir_rewrite_block(steps->loop.body, replay_read, &replay);
  IrBlock body = steps->loop.body;
  IrExpr *term = product_term(body);
  if (term && !ir_mentions(term, body.items[body.count - 1]->store.place->var))
    steps->loop.mode = LOOP_PARALLEL;
  EACH (owned, s->owned) ir_store(&inner, *owned, ir_map_get(&replay.cells, (*owned)->var));
  ir_append_all(b, ir_clone(b->unit, nest, NULL));
  ir_end(b);
  ir_end(b);
}

static void append_blocks(IrBuilder *b, Sweep *s) {
  Unit *unit = b->unit;
  IrExpr *two = ir_int(unit, 2), *length = ir_int(unit, BLOCK_STEPS);
  EACH (record, s->records) {
    IrExpr *extents[] = {two, record->of_column ? length : loop_trips(s->row_hull),
                         record->of_column ? loop_trips(s->column_hull) : length};
    record->array =
        ir_allocate(b, ir_new_array(unit, record->expr->var->name, record->expr->type, 3, extents));
  }
  IrExpr *blocks = ceiling_div_by(loop_trips(s->steps), BLOCK_STEPS);
  IrExpr *block = variable(ir_begin_for(b, "block", ir_int(unit, 0), blocks, LOOP_IN_ORDER));
  s->start = ir_add(s->steps->loop.low, ir_times(block, BLOCK_STEPS));
  s->stop = ir_min(ir_plus(s->start, BLOCK_STEPS), s->steps->loop.high);
  Region region = {0};
  region_range(&region, s->steps->loop.var, s->start, s->stop);
  s->cross[0] = region_bound(&region, s->pivot, false);
  s->cross[1] = ir_plus(region_bound(&region, s->pivot, true), 1);

  IrBlock body = s->steps->loop.body, steps = {0};
  IrBuilder inner = ir_builder(unit, &steps, s->steps);
  IrStmt *head = append_head(&inner, s->steps, NULL, NULL);
  head->loop.source = NULL;
  head->loop.low = s->start;
  head->loop.high = s->stop;
  ir_enter(&inner, &head->loop.body);
  ir_append_all(&inner, block_part(body, 0, s->rows_at));
  run_rows(&inner, s);
  ir_append_all(&inner, block_part(body, s->rows_at + 1, body.count));
  ir_append_all(b, ir_clone(unit, steps, NULL));
  run_delayed(b, s);
}

bool block_steps(IrFunction *function, IrStmt *loop, Blocked *blocked) {
  (void)function;
  for (int r = 0; r < loop->loop.body.count; r++) {
    IrStmt *rows = loop->loop.body.items[r];
    for (int c = 0; rows->kind == STMT_FOR && c < rows->loop.body.count; c++) {
      Sweep s = {
          .steps = loop, .rows = rows, .columns = rows->loop.body.items[c], .rows_at = r, .columns_at = c};
      if (s.columns->kind != STMT_FOR || !(blocked->applies = match(&s))) continue;
      IrBuilder b = ir_builder(loop_unit(loop), &blocked->body, loop);
      append_blocks(&b, &s);
      return true;
    }
  }
  return false;
}
