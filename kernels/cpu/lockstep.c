// Runs a grid on one core with vectors along its fronts. Every dependence leads to a later front, so the
// results are those of the loops as written.
//
//   for i, j { d[i, j] = f(d[i - 1, j], d[i, j - 1]) }
//
// becomes
//
//   for strip of rows, chunk of fronts {
//     w[front, lane] = d[top + lane, front - lane]
//     for front { w[front, :] = f(w[front - 1, : - 1], w[front - 1, :]) where the lane's row has that column
//     } d[top + lane, front - lane] = w[front, lane] }
#include "kernels/cpu/lockstep.h"
#include "frontend/depend/loops.h"

enum { FEWEST_ROWS = 12, FEWEST_COLUMNS = 24, SHORTEST_CHUNK = 16, LONGEST_CHUNK = GRID_STRIP };

// Beyond any front, but far from overflow.
static const int64_t never = (int64_t)1 << 60;

typedef struct {
  Lockstep s;
  LIST(Window) windows;
  Headings headings;
  Sharing sharing;
  IrVars totals;        // each lane's part of each accumulator
  IrVar *begins, *ends; // each lane's steps in the chunk, as wide as the elements that they mask
} Run;

// One iteration, while it is being written. Scratch memory is safe to read in any lane, so that comes first.
typedef struct {
  const Run *run;
  IrBuilder *b;
  IrExpr *lane, *step;
  IrExprs sources, values;
} Iteration;

static IrExpr *held_in(const Iteration *it, IrExpr *element) {
  for (int k = 0; k < it->sources.count; k++)
    if (ir_equal(it->sources.items[k], element)) return it->values.items[k];
  return NULL;
}

static IrExpr *hold(Iteration *it, IrExpr *element, bool written) {
  IrExpr *value = held_in(it, element);
  if (value) return value;
  value = (written ? ir_cell : ir_let)(it->b, element->var->name, element);
  PUSH(&it->b->unit->arena, it->sources, element);
  PUSH(&it->b->unit->arena, it->values, value);
  return value;
}

static IrExpr *use_scratch(IrExpr *expr, void *context) {
  Iteration *it = context;
  const Run *run = it->run;
  EACH (w, run->windows) {
    Offset offset = {0};
    if (!table_offset(w->table, expr, &offset)) continue;
    bool written = w->table->written && !offset.rows && !offset.columns;
    return hold(it, window_element(&run->s, w, it->lane, it->step, offset), written);
  }
  EACH (heading, run->headings)
    if (ir_equal(heading->source, expr))
      return hold(it, heading_element(&run->s, heading, it->lane, it->step), false);
  for (int k = 0; k < run->totals.count; k++)
    if (ir_equal(run->sharing.accumulators.items[k].cells.items[0], expr))
      return hold(it, IR_AT(run->totals.items[k], it->lane), true);
  return expr;
}

static IrExpr *bits_of(IrExpr *value) {
  if (!doall_type_is_float(value->type)) return value;
  return ir_op(value->unit, OP_BITS, value->type == DOALL_F32 ? DOALL_I32 : DOALL_I64, 1, &value);
}

// An element that an iteration leaves alone may be another core's to write, so only changes go back.
static void write_changes(const Iteration *it, const Window *w) {
  const Lockstep *s = &it->run->s;
  IrExpr *old = window_element(s, w, it->lane, it->step, (Offset){0, 0}), *own = held_in(it, old);
  ir_begin_if(it->b, ir_binary(OP_NE, bits_of(own), bits_of(old)));
  ir_store(it->b, lockstep_at(s, w->table->place, it->lane, ir_add(s->chunk, it->step)), own);
  ir_end(it->b);
}

// The parallel loop over the lanes of one front.
static IrStmt *front_loop(const Run *run, IrExpr *step) {
  const Lockstep *s = &run->s;
  const Grid *grid = s->grid;
  IrBlock result = {0};
  IrBuilder b = ir_builder(step->unit, &result, grid->inner);
  IrStmt *loop = ir_begin_for(&b, "lane", ir_int(b.unit, 0), ir_int(b.unit, GRID_STRIP), LOOP_PARALLEL);
  Iteration it = {.run = run, .b = &b, .lane = loop->loop.var->ref, .step = step};
  IrBlock body = ir_clone(b.unit, grid->body, NULL);
  ir_rewrite_block(body, use_scratch, &it);
  IrRenaming renaming = {0};
  ir_rename_value(&renaming, grid->row, lockstep_at(s, grid->row->ref, it.lane, step));
  ir_rename_value(&renaming, grid->column,
                  lockstep_at(s, grid->column->ref, it.lane, ir_add(s->chunk, step)));
  IrExpr *now = ir_cast(run->begins->type, step);
  ir_begin_if(&b,
              ir_and(ir_at_most(IR_AT(run->begins, it.lane), now), ir_less(now, IR_AT(run->ends, it.lane))));
  ir_append_all(&b, ir_clone(b.unit, body, &renaming));
  ir_end(&b);
  EACH (w, run->windows)
    if (w->table->written && !w->table->always) write_changes(&it, w);
  for (int k = 0; k < it.values.count; k++)
    if (it.values.items[k]->kind == EXPR_LOAD) ir_store(&b, it.sources.items[k], it.values.items[k]);
  return loop;
}

static IrExpr *begin_count(IrBuilder *b, const char *name, IrExpr *count) {
  return loop_begin_stepped(b, name, ir_int(b->unit, 0), count, 1)->loop.var->ref;
}

// Runs the rows' prefixes, and notes where each row starts and stops. Returns the fronts of the whole strip.
static Fronts start_strip(IrBuilder *b, Run *run) {
  Lockstep *s = &run->s;
  IrExpr *late = ir_int(b->unit, never), *early = ir_int(b->unit, -never);
  IrExpr *index = begin_count(b, "index", s->starts->extent[0]);
  ir_store(b, IR_AT(s->starts, index), late);
  ir_store(b, IR_AT(s->stops, index), early);
  ir_end(b);
  Fronts all = {ir_cell(b, "first", late), ir_cell(b, "end", early)};
  s->common = (Fronts){ir_cell(b, "all_started", early), ir_cell(b, "one_stopped", late)};

  IrExpr *lane = begin_count(b, "lane", s->height), *lag = ir_times(lane, s->grid->skew);
  IrRenaming renaming = {0};
  ir_rename_value(&renaming, s->grid->row, ir_let(b, s->grid->row->name, ir_add(s->top, lane)));
  ir_append_all(b, ir_clone(b->unit, s->grid->prefix, &renaming));
  EACH (heading, run->headings)
    if (!heading->sign) heading_load_row(b, heading, &renaming, lane);
  IrExpr *low = ir_let(b, "low", ir_renamed(&renaming, s->grid->low));
  IrExpr *high = ir_let(b, "high", ir_renamed(&renaming, s->grid->high));
  Fronts own = lockstep_fronts(s, lane);
  ir_store(b, own.from, ir_select(ir_less(low, high), ir_add(low, lag), late));
  ir_store(b, own.to, ir_select(ir_less(low, high), ir_add(high, lag), early));
  ir_update(b, OP_MIN, all.from, own.from);
  ir_update(b, OP_MAX, all.to, own.to);
  ir_update(b, OP_MAX, s->common.from, own.from);
  ir_update(b, OP_MIN, s->common.to, own.to);
  ir_end(b);
  IrExpr *from = ir_let(b, "first", all.from);
  return (Fronts){from, ir_let(b, "end", all.to)};
}

static IrExpr *step_of(const Lockstep *s, IrExpr *front) {
  return at_most(at_least(ir_sub(front, s->chunk), 0), s->length);
}

static void start_chunk(const Vectoriser *v, IrBuilder *b, const Run *run) {
  const Lockstep *s = &run->s;
  IrBlock aside = {0};
  IrBuilder each = ir_builder(b->unit, &aside, s->grid->outer);
  IrStmt *loop = ir_begin_for(&each, "lane", ir_int(b->unit, 0), ir_int(b->unit, GRID_STRIP), LOOP_PARALLEL);
  IrExpr *lane = loop->loop.var->ref;
  Fronts own = lockstep_fronts(s, lane);
  ir_store(&each, IR_AT(run->begins, lane), ir_cast(run->begins->type, step_of(s, own.from)));
  ir_store(&each, IR_AT(run->ends, lane), ir_cast(run->ends->type, step_of(s, own.to)));
  vectorise(v, b, loop);
  EACH (w, run->windows) window_load(b, s, w);
  EACH (heading, run->headings)
    if (heading->sign) heading_load_chunk(b, s, heading);
}

static int longest_span(const Run *run) {
  int span = 0;
  EACH (w, run->windows)
    if (window_span(w) > span) span = window_span(w);
  return span;
}

// The first chunk starts early, so that its windows take in what the first fronts look back to.
static void run_strip(const Vectoriser *v, IrBuilder *b, Run *run) {
  Lockstep *s = &run->s;
  Fronts all = start_strip(b, run);
  s->chunk =
      loop_begin_stepped(b, "chunk", ir_plus(all.from, -longest_span(run)), all.to, s->length)->loop.var->ref;
  start_chunk(v, b, run);
  IrExpr *step = loop_begin_stepped(b, "step", step_of(s, all.from), step_of(s, all.to), 1)->loop.var->ref;
  EACH (w, run->windows) window_prefetch(b, s, w, step);
  IrStmt *front = front_loop(run, step);
  widen_iterations(v, b, front, lanes_of(v->core, front).count, ir_int(b->unit, 0), s->height);
  ir_end(b);
  EACH (w, run->windows)
    if (w->table->written) window_store(b, s, w);
  ir_end(b);
}

// The windows stay in the first cache, and leave half of it to any rows that are on their way in and out.
static void allocate_scratch(IrBuilder *b, Run *run) {
  Lockstep *s = &run->s;
  int64_t front_bytes = 0, lanes = GRID_STRIP, padded = GRID_STRIP + 2 * LOCKSTEP_MARGIN;
  int64_t room = s->core->level1_bytes * 3 / 4;
  int widest = 1;
  EACH (w, run->windows) {
    int size = doall_type_size(w->table->place->type);
    front_bytes += (int64_t)size * (w->margin + GRID_STRIP);
    if (!w->table->passing) room = s->core->level1_bytes / 2;
    if (size > widest) widest = size;
  }
  s->length = LONGEST_CHUNK;
  while (s->length > SHORTEST_CHUNK && s->length * front_bytes > room) s->length /= 2;
  EACH (w, run->windows) window_allocate(b, s, w);
  EACH (heading, run->headings) heading_allocate(b, s, heading);
  s->starts = array_on_stack(b, "starts", DOALL_I64, 1, &padded);
  s->stops = array_on_stack(b, "stops", DOALL_I64, 1, &padded);
  doall_type counter = DOALL_I8 + __builtin_ctz((unsigned)widest);
  run->begins = array_on_stack(b, "begins", counter, 1, &lanes);
  run->ends = array_on_stack(b, "ends", counter, 1, &lanes);
}

static void start_totals(IrBuilder *b, Run *run) {
  EACH (accumulator, run->sharing.accumulators) {
    const IrVar *cell = accumulator->cells.items[0]->var;
    IrVar *totals = array_on_stack(b, cell->name, cell->type, 1, (int64_t[]){GRID_STRIP});
    ir_add_var(&run->totals, totals);
    ir_store(b, IR_AT(totals, begin_count(b, "lane", totals->extent[0])),
             accumulator_identity(accumulator, 0));
    ir_end(b);
  }
}

static void finish_totals(IrBuilder *b, const Run *run) {
  for (int k = 0; k < run->totals.count; k++) {
    const Accumulator *accumulator = &run->sharing.accumulators.items[k];
    IrExpr *part = IR_AT(run->totals.items[k], begin_count(b, "lane", run->totals.items[k]->extent[0]));
    accumulator_add(b, accumulator, accumulator->cells, (IrExprs){&part, 1, 0});
    ir_end(b);
  }
}

static bool must_keep_grouping(IrStmt *stmt, void *region) {
  if (stmt->kind != STMT_UPDATE || stmt->store.place->count || region_defines(region, stmt->store.place->var))
    return false;
  return stmt->store.grouping == GROUPING_TREE ||
         (stmt->store.place->unit->strict_fp && depend_rounds_as_written(stmt));
}

static bool is_atomic(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_UPDATE && stmt->store.atomic;
}

static bool can_reorder(const Run *run, IrStmt *loop) {
  Region region = region_of(loop);
  return grid_inner_loop(loop) && !run->sharing.stores && !run->sharing.tangled &&
         !ir_any_stmt(loop->loop.body, must_keep_grouping, &region) &&
         !ir_any_stmt(loop->loop.body, is_atomic, NULL) && longest_span(run) <= SHORTEST_CHUNK;
}

static IrExpr *is_large(const Grid *grid) {
  Region region = region_of(grid->outer);
  IrExpr *tall = is_above(loop_trips(grid->outer), FEWEST_ROWS - 1);
  IrExpr *columns = region_bound(&region, loop_trips(grid->inner), true);
  return columns ? ir_and(tall, is_above(columns, FEWEST_COLUMNS - 1)) : tall;
}

typedef struct {
  IrBuilder b;
  Region region;
} Naming;

// Sums stay as they are, so that subscripts still differ by constants.
static IrExpr *name_invariant(IrExpr *expr, void *context) {
  Naming *naming = context;
  bool is_product = ir_is_op(expr, OP_MUL) && expr->operands[0]->kind != EXPR_CONSTANT &&
                    expr->operands[1]->kind != EXPR_CONSTANT;
  if (expr->kind != EXPR_OP || expr->type != DOALL_I64 || (expr->op <= OP_MUL && !is_product) ||
      ir_loads(expr) || !region_invariant(&naming->region, expr))
    return expr;
  EACH (let, *naming->b.block)
    if (ir_equal((*let)->let.value, expr)) return (*let)->let.var->ref;
  return ir_let(&naming->b, "bound", expr);
}

// A tile's corner is a long expression, which would otherwise be repeated in every copy and test.
static IrStmt *with_invariants_named(IrStmt *loop, IrBlock *names) {
  loop = loop_clone(loop);
  Naming naming = {ir_builder(loop_unit(loop), names, loop), region_of(loop)};
  ir_rewrite_but_extents(ir_only(&loop), name_invariant, &naming);
  return loop;
}

bool lockstep_run(const Vectoriser *v, IrBuilder *b, IrStmt *loop) {
  Grid grid;
  IrBlock names = {0};
  if (!grid_find(loop, &grid)) return false;
  loop = with_invariants_named(loop, &names);
  if (!grid_find(loop, &grid)) return false;
  Run run = {
      .s = {.core = v->core, .grid = &grid}, .headings = headings_find(&grid), .sharing = sharing_of(loop)};
  EACH (table, grid.tables) PUSH(&b->unit->arena, run.windows, window_create(&grid, table));
  IrExpr *large = is_large(&grid);
  if (!can_reorder(&run, loop) || ir_is_bool(large, false)) return false;

  ir_append_all(b, names);
  ir_begin_if(b, large);
  allocate_scratch(b, &run);
  start_totals(b, &run);
  run.s.top = loop_begin_stepped(b, "top", loop->loop.low, loop->loop.high, GRID_STRIP)->loop.var->ref;
  run.s.height = ir_let(b, "height", at_most(ir_sub(loop->loop.high, run.s.top), GRID_STRIP));
  run_strip(&(Vectoriser){.core = v->core}, b, &run);
  ir_end(b);
  finish_totals(b, &run);
  ir_begin_else(b);
  ir_append(b, loop);
  ir_end(b);
  return true;
}
