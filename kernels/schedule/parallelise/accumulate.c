// Turns the cells that a loop carries into accumulators.
//
// Where there are assignments too, each iteration works out what it does to the cell in cells of its own, as
// the function s -> set ? v : op(s, v). Such functions compose, so one combine at the end of the body can
// apply it.
#include "kernels/schedule/parallelise/planner.h"

typedef struct {
  Planner *planner;
  IrStmt *loop;
  IrBuilder before, start, end; // before the loop, and at the two ends of its body
  IrVar *cell;
  IrBlock writes;
} Accumulating;

static IrExprs pair(IrExpr *a, IrExpr *b) {
  IrExprs both = {0};
  PUSH(&a->unit->arena, both, a);
  PUSH(&a->unit->arena, both, b);
  return both;
}

IrStmt *combine_begin(IrBuilder *b, IrExprs cells, IrExprs values) {
  Arena *arena = &b->unit->arena;
  IrStmt *stmt = ir_emit(b, STMT_COMBINE);
  IrCombiner *combiner = stmt->combine.combiner = NEW(arena, IrCombiner);
  stmt->combine.cells = cells;
  stmt->combine.values = values;
  EACH (cell, cells) {
    PUSH(arena, combiner->left, ir_new_value(b->unit, (*cell)->var->name, (*cell)->type, 1));
    PUSH(arena, combiner->right, ir_new_value(b->unit, "next", (*cell)->type, 1));
  }
  return stmt;
}

// Ends the body with a combine of the pair (`mark`, `value`) into the pair (a new cell, the cell).
static IrCombiner *combine_pair(Accumulating *a, IrExpr *start, IrExpr *mark, IrExpr *value) {
  IrExpr *total = ir_cell(&a->before, "carried", start);
  return combine_begin(&a->end, pair(total, a->cell->ref), pair(mark, value))->combine.combiner;
}

static bool is_regroupable(const Accumulating *a, const IrStmt *write) {
  return !a->planner->unit->strict_fp || !depend_rounds_as_written(write);
}

// Whether each write is an update of one kind, of which `*model` is then one, or a store. None may read the
// cell.
static bool are_plain(const Accumulating *a, IrStmt **model, bool *stores) {
  EACH (item, a->writes) {
    IrStmt *write = *item;
    if (write->kind == STMT_COMBINE || ir_mentions(write->store.value, a->cell) || !is_regroupable(a, write))
      return false;
    if (write->kind == STMT_UPDATE && *model && (*model)->store.op != write->store.op) return false;
    if (write->kind == STMT_UPDATE) *model = write;
    *stores |= write->kind == STMT_STORE;
  }
  return true;
}

// A flag that is only ever raised, or only ever lowered, is a reduction.
static void make_flag_updates(const Accumulating *a) {
  IrExpr *first = a->writes.items[0]->store.value;
  EACH (write, a->writes)
    if ((*write)->kind != STMT_STORE || first->kind != EXPR_CONSTANT ||
        !ir_equal((*write)->store.value, first))
      return;
  EACH (write, a->writes) {
    (*write)->kind = STMT_UPDATE;
    (*write)->store.op = ir_is_bool(first, true) ? OP_OR : OP_AND;
  }
}

static void accumulate_resetting(Accumulating *a, const IrStmt *model) {
  Unit *unit = a->planner->unit;
  IrExpr *cell = a->cell->ref, *no = ir_bool(unit, false);
  IrExpr *neutral = model ? ir_identity(unit, model->store.op, cell->type) : ir_number(unit, cell->type, 0);
  IrExpr *set = ir_cell(&a->start, "set", no), *own = ir_cell(&a->start, a->cell->name, neutral);
  replace_reads(a->loop->loop.body, a->cell,
                ir_select(set, own, model ? ir_binary(model->store.op, cell, own) : cell));
  EACH (item, a->writes) {
    IrStmt *store = *item;
    store->store.place = own;
    if (store->kind != STMT_STORE) continue;
    IrBuilder b = plan_replace(unit, store, &store);
    ir_append(&b, store);
    ir_store(&b, set, ir_bool(unit, true));
  }
  // With no updates the latest store wins, and numbering them lets them meet in any order.
  IrExpr *never = ir_int(unit, -2);
  IrCombiner *combiner =
      model ? combine_pair(a, no, set, own)
            : combine_pair(a, ir_int(unit, -1), ir_select(set, iterations_before(a->loop), never), own);
  IrVar **left = combiner->left.items, **right = combiner->right.items;
  combiner->identity = pair(model ? no : never, neutral);
  combiner->commutative = !model;
  IrExpr *wins = model ? right[0]->ref : ir_less(left[0]->ref, right[0]->ref);
  IrExpr *otherwise = model ? ir_binary(model->store.op, left[1]->ref, right[1]->ref) : left[1]->ref;
  combiner->results =
      pair(ir_select(wins, right[0]->ref, left[0]->ref), ir_select(wins, right[1]->ref, otherwise));
  plan_charge(a->planner, model ? COST_RECURRENCE : COST_SELECTION);
  if (!model) plan_note(a->planner, a->loop, METHOD_RENAMING, a->cell);
}

// Every iteration sets the cell before it reads it, so only the last one's value is kept.
static void keep_last(Accumulating *a) {
  IrStmt *loop = a->loop;
  IrExpr *own = privatise_cell(loop, a->cell, NULL);
  IrBuilder b = ir_builder(a->planner->unit, &loop->loop.body, loop);
  ir_begin_if(&b, ir_equals(loop->loop.var->ref, ir_plus(loop->loop.high, -1)));
  ir_store(&b, a->cell->ref, own);
  ir_end(&b);
  plan_note(a->planner, loop, METHOD_RENAMING, a->cell);
}

static bool is_own_combine(const Accumulating *a) {
  IrStmt *write = a->writes.items[0];
  return a->writes.count == 1 && write->kind == STMT_COMBINE && plan_shares_tuple(a->loop, write);
}

// A scan cannot store to a cell from one iteration alone, so there the last value is accumulated too.
static bool accumulate_cell(Accumulating *a, IrVars coupled, bool in_scan, bool costly) {
  IrBlock body = a->loop->loop.body;
  a->writes = writes_of(body, a->cell);
  if (!a->writes.count || is_own_combine(a)) return true;
  FirstUse use = first_use(body, a->cell);
  if (use == USE_OVERWRITE && !in_scan) {
    keep_last(a);
    return true;
  }
  if (use == USE_OVERWRITE) {
    IrExpr *own = privatise_cell(a->loop, a->cell, NULL);
    IrBuilder b = ir_builder(a->planner->unit, &a->loop->loop.body, a->loop);
    ir_store(&b, a->cell->ref, own);
    a->writes = writes_of(a->loop->loop.body, a->cell);
  }
  if (costly && coupled.count > 1) return accumulate_linear(a->planner, a->loop, &a->before, coupled);
  if (a->cell->type == DOALL_BOOL && a->writes.items[0]->kind == STMT_STORE) make_flag_updates(a);
  IrStmt *model = NULL;
  bool stores = false, plain = are_plain(a, &model, &stores);
  if (plain && !stores) return true;
  if (!costly) return false;
  if (plain) accumulate_resetting(a, model);
  return plain || accumulate_linear(a->planner, a->loop, &a->before, coupled);
}

static bool reads_running_value(IrStmt *loop, IrVars cells) {
  EACH (cell, cells)
    if (first_use(loop->loop.body, *cell) == USE_READ && is_read(loop->loop.body, *cell)) return true;
  return false;
}

IrStmt *accumulate_cells(Planner *p, IrStmt *loop, IrVars *cells, bool scans) {
  IrBlock before = {0}, start = {0}, end = {0};
  Accumulating a = {.planner = p,
                    .loop = loop,
                    .before = ir_builder(p->unit, &before, loop),
                    .start = ir_builder(p->unit, &start, loop),
                    .end = ir_builder(p->unit, &end, loop)};
  normalise_cells(loop, *cells);
  if (scans) combine_extremes(p, loop, &a.before, *cells);
  bool in_scan = reads_running_value(loop, *cells);
  IrVars left = {0};
  for (int i = 0; i < cells->count; i++) {
    a.cell = cells->items[i];
    if (!accumulate_cell(&a, coupled_cells(loop, *cells, i), in_scan, scans)) ir_add_var(&left, a.cell);
  }
  *cells = left;
  ir_append_all(&a.start, loop->loop.body);
  ir_append_all(&a.start, end);
  loop->loop.body = start;
  simplify(p->unit, &loop->loop.body);
  return plan_surround(loop, before, (IrBlock){0});
}
