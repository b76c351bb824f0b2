// Turns the cells that a loop carries into accumulators.
//
// Where updates of one kind will not do, each iteration works out what it does to the cell as a function from
// a family that is closed under composition, in cells of its own, and one combine at its end applies that
// function:
//
//   s -> set ? v : op(s, v)    for assignments, with or without updates of one kind
//   s -> gain * s + offset     for linear recurrences on integers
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

typedef struct {
  IrExpr *gain, *offset;
} Line;

// An integer as gain * cell + offset. The gain is NULL if it is not one.
static Line line_of(IrExpr *expr, IrVar *cell) {
  IrExpr *zero = ir_number(expr->unit, cell->type, 0), *one = ir_number(expr->unit, cell->type, 1);
  if (!ir_mentions(expr, cell)) return (Line){zero, expr};
  if (ir_equal(expr, cell->ref)) return (Line){one, zero};
  if (ir_is_op(expr, OP_NEG)) return line_of(ir_binary(OP_SUB, zero, expr->operands[0]), cell);
  if (ir_is_op(expr, OP_SHL) && !ir_mentions(expr->operands[1], cell))
    return line_of(ir_binary(OP_MUL, expr->operands[0], ir_binary(OP_SHL, one, expr->operands[1])), cell);
  if (expr->kind != EXPR_OP || expr->op > OP_MUL) return (Line){0};
  Line a = line_of(expr->operands[0], cell), b = line_of(expr->operands[1], cell);
  if (!a.gain || !b.gain) return (Line){0};
  if (expr->op != OP_MUL)
    return (Line){ir_binary(expr->op, a.gain, b.gain), ir_binary(expr->op, a.offset, b.offset)};
  int side = ir_mentions(expr->operands[1], cell);
  IrExpr *factor = expr->operands[!side];
  if (ir_mentions(factor, cell)) return (Line){0};
  return (Line){ir_binary(OP_MUL, (side ? b : a).gain, factor),
                ir_binary(OP_MUL, (side ? b : a).offset, factor)};
}

static Line line_of_write(const IrStmt *write, IrVar *cell) {
  if (write->kind == STMT_COMBINE) return (Line){0};
  IrExpr *value = write->store.value;
  return line_of(write->kind == STMT_UPDATE ? ir_binary(write->store.op, cell->ref, value) : value, cell);
}

static IrExpr *line_at(IrExpr *gain, IrExpr *offset, IrExpr *x) {
  return ir_binary(OP_ADD, ir_binary(OP_MUL, gain, x), offset);
}

static bool accumulate_linear(Accumulating *a) {
  Unit *unit = a->planner->unit;
  EACH (write, a->writes)
    if (!doall_type_is_integer(a->cell->type) || !line_of_write(*write, a->cell).gain) return false;
  IrExpr *zero = ir_number(unit, a->cell->type, 0), *one = ir_number(unit, a->cell->type, 1);
  IrExpr *gain = ir_cell(&a->start, "gain", one), *offset = ir_cell(&a->start, "offset", zero);
  EACH (write, a->writes) {
    Line line = line_of_write(*write, a->cell);
    IrBuilder b = plan_replace(unit, *write, &(IrStmt *){NULL});
    IrExpr *factor = ir_let(&b, "factor", line.gain);
    ir_store(&b, offset, line_at(factor, line.offset, offset));
    ir_update(&b, OP_MUL, gain, factor);
  }
  replace_reads(a->loop->loop.body, a->cell, line_at(gain, offset, a->cell->ref));
  IrCombiner *combiner = combine_pair(a, one, gain, offset);
  IrVar **left = combiner->left.items, **right = combiner->right.items;
  combiner->identity = pair(one, zero);
  combiner->results = pair(ir_binary(OP_MUL, left[0]->ref, right[0]->ref),
                           line_at(right[0]->ref, right[1]->ref, left[1]->ref));
  plan_charge(a->planner, COST_RECURRENCE);
  plan_note(a->planner, a->loop, METHOD_SCAN, a->cell);
  return true;
}

// Every iteration sets the cell before it reads it, so only the last one's value is kept.
static void keep_last(Accumulating *a) {
  IrStmt *loop = a->loop;
  IrExpr *own = privatise_cell(loop, a->cell, NULL);
  ir_begin_if(&a->end, ir_equals(loop->loop.var->ref, ir_plus(loop->loop.high, -1)));
  ir_store(&a->end, a->cell->ref, own);
  ir_end(&a->end);
  plan_note(a->planner, loop, METHOD_RENAMING, a->cell);
}

static bool is_own_combine(const Accumulating *a) {
  IrStmt *write = a->writes.items[0];
  return a->writes.count == 1 && write->kind == STMT_COMBINE && plan_shares_tuple(a->loop, write);
}

// A scan cannot store to a cell from one iteration alone, so there the last value is accumulated too.
static bool accumulate_cell(Accumulating *a, bool in_scan, bool costly) {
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
  if (a->cell->type == DOALL_BOOL && a->writes.items[0]->kind == STMT_STORE) make_flag_updates(a);
  IrStmt *model = NULL;
  bool stores = false, plain = are_plain(a, &model, &stores);
  if (plain && !stores) return true;
  if (!costly) return false;
  if (plain) accumulate_resetting(a, model);
  return plain || accumulate_linear(a);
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
  EACH (cell, *cells) {
    a.cell = *cell;
    if (!accumulate_cell(&a, in_scan, scans)) ir_add_var(&left, *cell);
  }
  *cells = left;
  ir_append_all(&a.start, loop->loop.body);
  ir_append_all(&a.start, end);
  loop->loop.body = start;
  simplify(p->unit, &loop->loop.body);
  return plan_surround(loop, before, (IrBlock){0});
}
