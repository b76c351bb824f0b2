// Linear recurrences on integers, which are exact in any grouping because the arithmetic wraps.
//
// An iteration takes the cells s to gain * s + offset, for a square matrix of gains. It works out that matrix
// and that offset in cells of its own, and one combine at its end applies them.
#include "kernels/schedule/graph.h"
#include "kernels/schedule/parallelise/planner.h"

// A value in terms of the cells at the start of the iteration: a gain for each, and then the offset.
typedef struct {
  IrExpr *terms[HIGHEST_ORDER + 1];
} Form;

typedef struct {
  Unit *unit;
  IrVars cells;
  IrMap forms; // of each of the cells, as places, and of the lets that are linear in them
  IrExpr *zero, *one;
} System;

static bool has_form(IrExpr *expr, void *system) {
  return (expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD) &&
         ir_map_get(&((System *)system)->forms, expr->var);
}

static bool varies(System *s, IrExpr *expr) { return ir_any_expr(expr, has_form, s); }

static IrExpr *times(const System *s, IrExpr *a, IrExpr *b) {
  return ir_equal(a, s->zero) || ir_equal(b, s->zero) ? s->zero : ir_binary(OP_MUL, a, b);
}

static bool form_of(System *s, IrExpr *expr, Form *form) {
  int order = s->cells.count;
  if (expr->type != s->zero->type) return false;
  if (has_form(expr, s)) {
    *form = *(Form *)ir_map_get(&s->forms, expr->var);
    return true;
  }
  for (int j = 0; j <= order; j++) form->terms[j] = j < order ? s->zero : expr;
  if (!varies(s, expr)) return true;
  IrExpr **operands = expr->operands;
  if (ir_is_op(expr, OP_NEG)) return form_of(s, ir_binary(OP_SUB, s->zero, operands[0]), form);
  if (ir_is_op(expr, OP_SHL) && !varies(s, operands[1]))
    return form_of(s, ir_binary(OP_MUL, operands[0], ir_binary(OP_SHL, s->one, operands[1])), form);
  Form sides[2];
  if (expr->kind != EXPR_OP || expr->op > OP_MUL || !form_of(s, operands[0], &sides[0]) ||
      !form_of(s, operands[1], &sides[1]))
    return false;
  int side = varies(s, operands[1]);
  for (int j = 0; j <= order; j++)
    form->terms[j] = expr->op == OP_MUL ? times(s, sides[side].terms[j], operands[!side])
                                        : ir_binary(expr->op, sides[0].terms[j], sides[1].terms[j]);
  return expr->op != OP_MUL || !varies(s, operands[!side]);
}

static Form *named(System *s, IrBuilder *b, Form form) {
  for (int j = 0; j <= s->cells.count; j++)
    form.terms[j] = ir_let(b, j < s->cells.count ? "gain" : "offset", form.terms[j]);
  return arena_copy(&s->unit->arena, &form, sizeof form);
}

// Rewrites the writes of the cells as writes of their forms. False if one is not linear.
static bool track_block(System *s, IrBlock *block) {
  IrBlock old = *block;
  *block = (IrBlock){0};
  EACH (item, old) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(s->unit, block, stmt);
    Form form;
    if (stmt->kind == STMT_LET && varies(s, stmt->let.value) && form_of(s, stmt->let.value, &form))
      ir_map_set(&s->forms, stmt->let.var, named(s, &b, form));
    for (int c = 0; ir_child(stmt, c); c++)
      if (!track_block(s, ir_child(stmt, c))) return false;
    if ((stmt->kind != STMT_STORE && stmt->kind != STMT_UPDATE) ||
        !ir_has_var(s->cells, stmt->store.place->var)) {
      ir_append(&b, stmt);
      continue;
    }
    IrExpr *place = stmt->store.place, *value = stmt->store.value;
    if (!form_of(s, stmt->kind == STMT_UPDATE ? ir_binary(stmt->store.op, place, value) : value, &form))
      return false;
    const Form *own = ir_map_get(&s->forms, place->var), *next = named(s, &b, form);
    for (int j = 0; j <= s->cells.count; j++) ir_store(&b, own->terms[j], next->terms[j]);
  }
  return true;
}

static IrExpr *apply_form(IrExpr *expr, void *context) {
  System *s = context;
  if (expr->kind != EXPR_LOAD || !ir_has_var(s->cells, expr->var)) return expr;
  const Form *form = ir_map_get(&s->forms, expr->var);
  IrExpr *value = form->terms[s->cells.count];
  for (int j = 0; j < s->cells.count; j++)
    value = ir_binary(OP_ADD, value, times(s, form->terms[j], s->cells.items[j]->ref));
  return value;
}

// The tuples are the forms one after another. In the running total, the cells themselves are the offsets.
static void compose(const System *s, IrCombiner *combiner) {
  int order = s->cells.count, width = order + 1;
  IrVar **left = combiner->left.items, **right = combiner->right.items;
  for (int row = 0; row < order; row++)
    for (int j = 0; j < width; j++) {
      IrExpr *sum = j == order ? right[row * width + order]->ref : s->zero;
      for (int k = 0; k < order; k++)
        sum = ir_binary(OP_ADD, sum, times(s, right[row * width + k]->ref, left[k * width + j]->ref));
      PUSH(&s->unit->arena, combiner->results, sum);
      PUSH(&s->unit->arena, combiner->identity, j == row ? s->one : s->zero);
    }
}

static bool are_alike(IrBlock body, IrVars cells) {
  EACH (cell, cells) {
    IrBlock writes = writes_of(body, *cell);
    if (!doall_type_is_integer((*cell)->type) || (*cell)->type != cells.items[0]->type ||
        ir_contains(writes, IR_KIND(STMT_COMBINE)))
      return false;
  }
  return cells.count <= HIGHEST_ORDER;
}

bool accumulate_linear(Planner *p, IrStmt *loop, IrBuilder *before, IrVars cells) {
  if (!are_alike(loop->loop.body, cells)) return false;
  Unit *unit = p->unit;
  System s = {unit, cells, .zero = ir_number(unit, cells.items[0]->type, 0),
              .one = ir_number(unit, cells.items[0]->type, 1)};
  IrBlock body = {0}, tracked = ir_clone(unit, loop->loop.body, NULL);
  IrBuilder b = ir_builder(unit, &body, loop);
  IrExprs totals = {0}, own = {0};
  for (int row = 0; row < cells.count; row++) {
    Form *form = NEW(&unit->arena, Form);
    for (int j = 0; j <= cells.count; j++)
      PUSH(&unit->arena, own,
           form->terms[j] = ir_cell(&b, j < cells.count ? "gain" : "offset", j == row ? s.one : s.zero));
    ir_map_set(&s.forms, cells.items[row], form);
  }
  if (!track_block(&s, &tracked)) return false;
  ir_rewrite_block(tracked, apply_form, &s);
  ir_append_all(&b, tracked);
  for (int row = 0; row < cells.count; row++) {
    for (int j = 0; j < cells.count; j++)
      PUSH(&unit->arena, totals, ir_cell(before, "gain", j == row ? s.one : s.zero));
    PUSH(&unit->arena, totals, cells.items[row]->ref);
    plan_note(p, loop, METHOD_SCAN, cells.items[row]);
    plan_charge(p, COST_RECURRENCE);
  }
  compose(&s, combine_begin(&b, totals, own)->combine.combiner);
  loop->loop.body = body;
  return true;
}

IrVars coupled_cells(IrStmt *loop, IrVars cells, int index) {
  IrBlock body = loop->loop.body;
  Graph feeds = graph_create(loop_unit(loop), cells.count);
  for (int to = 0; to < cells.count; to++) {
    IrBlock writes = writes_of(body, cells.items[to]);
    EACH (write, writes) {
      IrExpr *value = (*write)->kind == STMT_COMBINE ? NULL : write_out_lets(body, (*write)->store.value);
      for (int from = 0; value && from < cells.count; from++)
        if (ir_mentions(value, cells.items[from])) graph_link(&feeds, from, to);
    }
  }
  graph_close(&feeds);
  IrVars coupled = {0};
  for (int i = 0; i < cells.count; i++)
    if (graph_together(&feeds, i, index)) ir_add_var(&coupled, cells.items[i]);
  return coupled;
}
