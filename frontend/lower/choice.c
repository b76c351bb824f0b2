// Lowers `?:`, `&&` and `||`, which under a scalar condition evaluate only what they need.
#include "frontend/lower/lowering.h"

Lazy lazy_term(Lowering *l, const Term *term) {
  Lazy lazy = {0};
  ir_enter(&l->b, &lazy.block);
  lazy.result = lower_term(l, term)->element;
  ir_end(&l->b);
  return lazy;
}

Lazy lazy_element(Lowering *l, const Value *value, IrExpr *const *index) {
  Lazy lazy = {0};
  ir_enter(&l->b, &lazy.block);
  lazy.result = value_at(l, value, index);
  ir_end(&l->b);
  return lazy;
}

static IrExpr *select_either(IrExpr *condition, IrExpr *then, IrExpr *otherwise) {
  if (ir_is_bool(otherwise, false)) return ir_and(condition, then);
  return ir_is_bool(then, true) ? ir_or(condition, otherwise) : ir_select(condition, then, otherwise);
}

IrExpr *choose(Lowering *l, IrExpr *condition, Lazy then, Lazy otherwise) {
  if (is_speculable(l, then.block, then.result) && is_speculable(l, otherwise.block, otherwise.result)) {
    ir_append_all(&l->b, then.block);
    ir_append_all(&l->b, otherwise.block);
    return select_either(condition, then.result, otherwise.result);
  }
  IrExpr *cell = value_allocate(l, "chosen", then.result->type, 0, NULL)->element;
  ir_begin_if(&l->b, condition);
  ir_append_all(&l->b, then.block);
  ir_store(&l->b, cell, then.result);
  ir_begin_else(&l->b);
  ir_append_all(&l->b, otherwise.block);
  ir_store(&l->b, cell, otherwise.result);
  ir_end(&l->b);
  return cell;
}

static Value *choose_elements(Lowering *l, const Term *term) {
  Values x = lower_operands(l, term->operands);
  broadcast_together(l, x, term->span);
  IrExpr *index[DOALL_MAX_RANK];
  Value *result = value_extend(l, x.items[0], index);
  IrExpr *then = value_at(l, x.items[1], index), *otherwise = value_at(l, x.items[2], index);
  // Both sides are read, even when the condition is a constant.
  if (x.items[0]->element->kind == EXPR_CONSTANT) {
    then = temporary(l, "side", then);
    otherwise = temporary(l, "side", otherwise);
  }
  return value_end(l, result, select_either(x.items[0]->element, then, otherwise));
}

// One side of a choice between arrays, at the shape of the result.
typedef struct {
  IrBlock block;
  Value *value;
} Side;

static bool same_extents(const Value *a, const Value *b) {
  for (int d = 0; d < a->rank; d++)
    if (!ir_equal(a->extent[d], b->extent[d])) return false;
  return true;
}

// Stores the chosen side. Where the shape depends on the side, the array is the result of a scope.
static Value *store_chosen(Lowering *l, IrExpr *condition, const Side *sides) {
  const Value *model = sides[0].value;
  bool fixed = same_extents(model, sides[1].value);
  Value *result = fixed ? value_allocate(l, "chosen", model->type, model->rank, model->extent)
                        : value_of_var(l, new_result_var(l, "chosen", model->type, model->rank));
  IrStmt *scope = fixed ? NULL : ir_begin_scope(&l->b);
  if (scope) PUSH(l->arena, scope->scope.results, result->element->var);
  ir_begin_if(&l->b, condition);
  for (int i = 0; i < 2; i++) {
    if (i) ir_begin_else(&l->b);
    ir_append_all(&l->b, sides[i].block);
    if (fixed) {
      value_fill(l, result, sides[i].value);
      continue;
    }
    IrOperand operand = value_operand(l, value_stored(l, sides[i].value));
    IrStmt *leave = ir_emit(&l->b, STMT_LEAVE);
    leave->leave.scope = scope;
    PUSH(l->arena, leave->leave.operands, operand);
  }
  ir_end(&l->b);
  if (scope) ir_end(&l->b);
  result->owned = true;
  return result;
}

static bool gives_shape(const Term *side, Type result) {
  return side->type.rank == result.rank && side->type.stretch == result.stretch;
}

// A side is needed, whatever the condition, when the other does not have the whole shape of the result.
static Value *choose_array(Lowering *l, const Term *term) {
  Term *const *terms = term->operands.items + 1;
  IrExpr *condition = steady(l, "condition", lower_term(l, term->operands.items[0])->element);
  Value *needed[2] = {NULL, NULL};
  for (int i = 0; i < 2; i++) {
    if (gives_shape(terms[1 - i], term->type)) continue;
    needed[i] = value_evaluated(l, value_kept(l, lower_term(l, terms[i]), terms + 1, !i));
    value_read_whole(l, needed[i]);
  }
  Side sides[2] = {0};
  for (int i = 0; i < 2; i++) {
    ir_enter(&l->b, &sides[i].block);
    Value *pair[] = {needed[i] ? needed[i] : lower_term(l, terms[i]), needed[1 - i]};
    if (pair[1]) broadcast_together(l, (Values){pair, 2, 0}, term->span);
    sides[i].value = pair[0];
    ir_end(&l->b);
  }
  if (sides[0].block.count || sides[1].block.count || !same_extents(sides[0].value, sides[1].value))
    return store_chosen(l, condition, sides);
  IrExpr *index[DOALL_MAX_RANK];
  Value *result = value_begin(l, term->type.rank, sides[0].value->extent, index);
  Lazy then = lazy_element(l, sides[0].value, index);
  return value_end(l, result, choose(l, condition, then, lazy_element(l, sides[1].value, index)));
}

Value *lower_choice(Lowering *l, const Term *term) {
  Term *const *x = term->operands.items;
  if (x[0]->type.rank) return choose_elements(l, term);
  if (term->type.rank) return choose_array(l, term);
  IrExpr *condition = lower_term(l, x[0])->element;
  Lazy then = lazy_term(l, x[1]);
  return value_scalar(l, name_if_deep(l, term, choose(l, condition, then, lazy_term(l, x[2]))));
}

static void add_conjuncts(Lowering *l, const Term *term, Terms *parts) {
  if (term->kind != TERM_CHOICE || !term_is_bool(term->operands.items[2], false)) {
    PUSH(l->arena, *parts, (Term *)term);
    return;
  }
  add_conjuncts(l, term->operands.items[0], parts);
  add_conjuncts(l, term->operands.items[1], parts);
}

Terms conjuncts(Lowering *l, const Term *condition) {
  Terms parts = {0};
  add_conjuncts(l, condition, &parts);
  return parts;
}
