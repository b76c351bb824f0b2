// Lowers expressions: the order of evaluation, scalar operations, consts, and the statements that look like
// calls.
#include "frontend/lower/lowering.h"

// An operation this far above the last named one gets a name too, so that no later pass meets a deep tree.
enum { NAMED_DEPTH = 32 };

Values lower_first_operands(Lowering *l, Terms terms, int count) {
  int end = terms.count;
  while (end > 0 && !terms.items[end - 1]->writes && !term_prints(terms.items[end - 1])) end--;
  Values values = {NEW_ARRAY(l->arena, Value *, count), 0, count};
  for (int i = 0; i < count; i++) {
    Values given = lower_values(l, terms.items[i]);
    EACH (value, given) PUSH(l->arena, values, value_kept(l, *value, terms.items + i + 1, end - i - 1));
  }
  return values;
}

Values lower_operands(Lowering *l, Terms terms) { return lower_first_operands(l, terms, terms.count); }

IrExpr *name_if_deep(Lowering *l, const Term *term, IrExpr *result) {
  return term->depth % NAMED_DEPTH ? result : temporary(l, "part", result);
}

static bool is_two(const IrExpr *expr) { return ir_equal(expr, ir_number(expr->unit, expr->type, 2)); }

// Every power beyond the range of an i64 is 0, 1 or infinite, with the sign that its parity gives.
static IrExpr *as_signed_exponent(Lowering *l, IrExpr *exponent) {
  exponent = temporary(l, "exponent", exponent);
  IrExpr *parity = ir_and(exponent, ir_number(l->unit, DOALL_U64, 1));
  return ir_cast(DOALL_I64, ir_min(exponent, ir_or(parity, ir_number(l->unit, DOALL_U64, INT64_MAX - 1))));
}

static IrExpr *apply_operation(Lowering *l, const Term *term, IrExpr **x) {
  IrOp op = term->operation.op;
  doall_type type = term->type.element;
  if ((op == OP_POW || op == OP_POWN) && is_two(x[1])) {
    IrExpr *base = temporary(l, "base", x[0]);
    return ir_binary(OP_MUL, base, base);
  }
  if (op == OP_POWN && x[1]->type == DOALL_U64) x[1] = as_signed_exponent(l, x[1]);
  if ((op == OP_FLOOR_DIV || op == OP_MOD) && doall_type_is_integer(type)) {
    x[1] = steady(l, "divisor", x[1]);
    emit_check(l, term->span, ir_binary(OP_NE, x[1], ir_number(l->unit, type, 0)), "integer division by zero",
               NULL, 0);
  }
  if (op == OP_POW && doall_type_is_signed(type)) {
    x[1] = steady(l, "exponent", x[1]);
    CHECK(l, term->span, ir_at_most(ir_number(l->unit, type, 0), x[1]),
          "an integer is raised to the negative power {}", ir_cast(DOALL_I64, x[1]));
  }
  return term->operation.swapped ? ir_binary(op, x[1], x[0]) : ir_op(l->unit, op, type, 1, x);
}

static IrExpr *operation_element(Lowering *l, const Term *term, IrExpr **operands) {
  if (term->kind == TERM_BUILTIN) {
    IrExpr *tested = temporary(l, "tested", operands[0]);
    return ir_binary(OP_NE, tested, tested);
  }
  return name_if_deep(l, term, apply_operation(l, term, operands));
}

// An operator, a cast or `isnan`. The result goes on with the template of its first operand, and copies only
// the others into it, so that a long chain of operators is not copied again at every link.
static Value *lower_operation(Lowering *l, const Term *term) {
  Values operands = lower_operands(l, term->operands);
  broadcast_together(l, operands, term->span);
  const Value *first = operands.items[0];
  IrExpr *index[DOALL_MAX_RANK], *elements[3] = {first->element};
  Value *result = value_extend(l, first, index);
  for (int i = 1; i < operands.count; i++) elements[i] = value_at(l, operands.items[i], index);
  return value_end(l, result, operation_element(l, term, elements));
}

static Value *compute_constant(Lowering *l, const Term *term) {
  const Declared *declared = &term->constant->declared;
  IrExpr **extents = lower_extents(l, declared);
  Value *value = lower_term(l, term->operands.items[0]);
  if (declared->extents.count)
    value = value_conformed(l, value, declared->type, extents, term->constant->value->span);
  value = value_copy(l, value_reusable(l, value));
  value->owned = false;
  if (value->axes) value->element->var->name = term->constant->name;
  return value;
}

// A const is computed once, at the top of the function. A combiner must be complete in itself.
static Value *lower_constant(Lowering *l, const Term *term) {
  if (l->in_combiner) return compute_constant(l, term);
  EACH (known, l->hoisted)
    if (known->constant == term->constant && known->value->type == term->type.element) return known->value;
  IrBuilder builder = l->b;
  Frame *frame = l->frame, alone = {.inlined = true};
  l->b = (IrBuilder){.unit = l->unit, .block = &l->prologue, .span = term->constant->value->span};
  l->frame = &alone;
  // Its own statements wait in a block, so that those of the consts that it uses get in before them.
  IrBlock block = {0};
  ir_enter(&l->b, &block);
  Value *value = compute_constant(l, term);
  ir_end(&l->b);
  ir_append_all(&l->b, block);
  l->b = builder;
  l->frame = frame;
  PUSH(l->arena, l->hoisted, (Hoisted){term->constant, value});
  return value;
}

static void lower_print(Lowering *l, const Term *term) {
  Terms shown = {0};
  EACH (item, term->operands)
    if ((*item)->kind != TERM_TEXT) PUSH(l->arena, shown, *item);
  Value **next = lower_operands(l, shown).items;
  IrOperands operands = {0};
  EACH (item, term->operands) {
    Value *value = (*item)->kind == TERM_TEXT ? NULL : *next++;
    IrOperand operand = value && value->rank ? ir_whole(value_whole(l, value)->element->var) : (IrOperand){0};
    if (!value) operand.text = (*item)->text;
    if (value && !value->rank) operand.value = value->element;
    operand.span = (*item)->span;
    PUSH(l->arena, operands, operand);
  }
  ir_emit(&l->b, STMT_PRINT)->operands = operands;
}

// Each part of a chain of `&&` is a check of its own, so that those that are affine become facts.
static void lower_assert(Lowering *l, const Term *term) {
  Terms parts = conjuncts(l, term->operands.items[0]);
  EACH (part, parts) {
    IrExpr *condition = lower_term(l, *part)->element;
    if (ir_is_bool(condition, true)) continue;
    IrStmt *check = ir_emit(&l->b, STMT_CHECK);
    check->span = term->span;
    check->check.condition = condition;
    check->check.message = "assertion failed";
    check->check.text = term->operands.count > 1 ? term->operands.items[1]->text : NULL;
  }
}

static Value *lower_builtin(Lowering *l, const Term *term) {
  switch (term->builtin.which->kind) {
  case BUILTIN_ISNAN: return lower_operation(l, term);
  case BUILTIN_DOT:
  case BUILTIN_PRODUCT: return lower_product(l, term);
  case BUILTIN_PREFIX: return lower_prefix(l, term);
  case BUILTIN_SORT:
  case BUILTIN_ARGSORT: return lower_sort(l, term);
  case BUILTIN_SEARCH: return lower_search(l, term);
  case BUILTIN_PRINT: lower_print(l, term); return NULL;
  case BUILTIN_ASSERT: lower_assert(l, term); return NULL;
  default:
    return builtin_reduces(term->builtin.which) ? lower_reduction(l, term) : lower_shape_builtin(l, term);
  }
}

// A term that gives one value, or NULL for a statement.
static Value *lower_single(Lowering *l, const Term *term) {
  switch (term->kind) {
  case TERM_SCALAR: return value_scalar(l, ir_constant(l->unit, term->type.element, term->scalar));
  case TERM_VARIABLE: return value_with_span(l, bound_value(l, term->variable), term->span);
  case TERM_CONSTANT: return value_with_span(l, lower_constant(l, term), term->span);
  case TERM_OPERATION: return lower_operation(l, term);
  case TERM_CHOICE: return lower_choice(l, term);
  case TERM_SUBSCRIPT: return lower_subscript(l, term);
  case TERM_GATHER: return lower_gather(l, term);
  case TERM_FILTER: return lower_filter(l, term);
  case TERM_LIST: return lower_list(l, term);
  case TERM_COMPREHENSION: return lower_comprehension(l, term);
  default: return lower_builtin(l, term);
  }
}

Values lower_values(Lowering *l, const Term *term) {
  descend(l, term->span);
  Values values = {0};
  if (term->kind == TERM_CALL) {
    values = lower_call(l, term);
  } else if (term->results.count) {
    values = lower_general(l, term);
  } else {
    Value *value = lower_single(l, term);
    if (value) PUSH(l->arena, values, value);
  }
  // Which dimensions stretch is a property of the type.
  for (int i = 0; i < values.count; i++) {
    unsigned stretch = term->results.count ? term->results.items[i].stretch : term->type.stretch;
    if (values.items[i]->stretch == stretch) continue;
    values.items[i] = value_copy(l, values.items[i]);
    values.items[i]->stretch = stretch;
  }
  l->depth--;
  return values;
}

Value *lower_term(Lowering *l, const Term *term) { return lower_values(l, term).items[0]; }
