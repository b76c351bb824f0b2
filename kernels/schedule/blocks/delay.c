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
// A row that pivoting picks from outside the cross first catches up, on its own.
#include "kernels/schedule/blocks/sweep.h"

enum { BLOCK_STEPS = 64 };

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
  if (sweep_owns(replay->sweep, expr))
    return replay->cells.count ? ir_map_get(&replay->cells, expr->var) : expr;
  EACH (record, replay->sweep->records)
    if (ir_equal(record->expr, expr))
      return recorded(replay->sweep, record, replay->sides[!record->of_column]);
  return expr;
}

// Starts the rows or the columns on one side of the cross, which are the same for every step of the block.
static IrStmt *begin_outside(IrBuilder *b, const Replay *replay, bool columns) {
  const Sweep *s = replay->sweep;
  IrStmt *loop = begin_side(b, s, columns ? s->columns : s->rows, columns ? s->column_hull : s->row_hull,
                            replay->sides[columns]);
  loop->loop.mode = LOOP_PARALLEL;
  loop->loop.source = NULL;
  loop->loop.low = ir_substitute(loop->loop.low, s->steps->loop.var, s->start);
  loop->loop.high = ir_substitute(loop->loop.high, s->steps->loop.var, s->start);
  return loop;
}

static IrStmt *begin_steps(IrBuilder *b, const Sweep *s, IrExpr *from, IrExpr *to) {
  IrStmt *steps = append_head(b, s->steps, NULL, NULL);
  steps->loop.source = NULL;
  steps->loop.low = from;
  steps->loop.high = to;
  ir_enter(b, &steps->loop.body);
  return steps;
}

static void replay_update(IrBuilder *b, Replay *replay) {
  IrBlock update = ir_clone(b->unit, replay->sweep->columns->loop.body, NULL);
  ir_rewrite_block(update, replay_read, replay);
  ir_append_all(b, update);
}

static IrExpr *since_of(const Sweep *s, IrExpr *row) {
  return IR_AT(s->since, ir_sub(row, s->row_hull->loop.low));
}

// Brings one row up to a step or, with no `row`, all those that have been visited.
static void catch_up(IrBuilder *b, const Sweep *s, IrExpr *row, IrExpr *step) {
  IrVar *until = ir_new_value(b->unit, "until", DOALL_I64, 1);
  ir_define(b, until, step);
  if (row) row = ir_let(b, "visited", ir_min(row, s->row_hull->loop.high));
  Replay replay = {.sweep = s, .sides = {begin_sides(b)}};
  IrBlock nest = {0};
  IrBuilder inner = ir_builder(b->unit, &nest, s->rows);
  IrStmt *rows = begin_outside(&inner, &replay, false);
  IrExpr *since = since_of(s, variable(rows)), *from = ir_let(&inner, "since", since);
  if (row) {
    rows->loop.mode = LOOP_IN_ORDER;
    rows->loop.low = ir_max(rows->loop.low, row);
    rows->loop.high = ir_min(rows->loop.high, ir_plus(row, 1));
  }
  ir_begin_if(&inner, row ? ir_bool(b->unit, true) : ir_less(s->start, from));
  ir_store(&inner, since, until->ref);
  replay.sides[1] = begin_sides(&inner);
  begin_steps(&inner, s, from, until->ref);
  begin_outside(&inner, &replay, true);
  replay_update(&inner, &replay);
  ir_append_all(b, ir_clone(b->unit, nest, NULL));
  ir_end(b);
}

static void run_delayed(IrBuilder *b, const Sweep *s) {
  Replay replay = {.sweep = s};
  for (int i = 0; i < 2; i++) replay.sides[i] = begin_sides(b);
  IrBlock nest = {0};
  IrBuilder inner = ir_builder(b->unit, &nest, s->rows);
  for (int columns = 0; columns < 2; columns++) begin_outside(&inner, &replay, columns);
  EACH (owned, s->owned)
    ir_map_set(&replay.cells, (*owned)->var, ir_cell(&inner, (*owned)->var->name, *owned));
  IrStmt *steps = begin_steps(&inner, s, s->start, s->stop);
  replay_update(&inner, &replay);
  ir_end(&inner);
  IrBlock body = steps->loop.body;
  IrExpr *term = product_term(body);
  if (term && !ir_mentions(term, body.items[body.count - 1]->store.place->var))
    steps->loop.mode = LOOP_PARALLEL;
  if (s->since) ir_begin_if(&inner, ir_equals(since_of(s, variable(s->rows)), s->start));
  EACH (owned, s->owned) ir_store(&inner, *owned, ir_map_get(&replay.cells, (*owned)->var));
  ir_append_all(b, ir_clone(b->unit, nest, NULL));
  ir_end(b);
  ir_end(b);
  if (s->since) catch_up(b, s, NULL, s->stop);
}

static void start_visits(IrBuilder *b, Sweep *s) {
  IrExpr *rows = loop_trips(s->row_hull);
  s->since = ir_allocate(b, ir_new_array(b->unit, "since", DOALL_I64, 1, &rows));
  IrExpr *row = variable(ir_begin_for(b, "row", ir_int(b->unit, 0), rows, LOOP_PARALLEL));
  ir_store(b, IR_AT(s->since, row), s->start);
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

  if (s->visits.count) start_visits(b, s);

  IrBlock body = s->steps->loop.body, steps = {0};
  IrBuilder inner = ir_builder(unit, &steps, s->steps);
  begin_steps(&inner, s, s->start, s->stop);
  for (int i = 0; i < s->rows_at; i++) {
    EACH (visit, s->visits)
      if (visit->statement == i) catch_up(&inner, s, visit->row, variable(s->steps));
    ir_append(&inner, body.items[i]);
  }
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
      if (s.columns->kind != STMT_FOR || !(blocked->applies = sweep_match(&s))) continue;
      IrBuilder b = ir_builder(loop_unit(loop), &blocked->body, loop);
      append_blocks(&b, &s);
      return true;
    }
  }
  return false;
}
