// The type rules of the operations that go element by element. An operation on untyped terms stays untyped,
// and comes here again once `settle` has given its operands a type.
#include "frontend/ir/evaluate.h"
#include "frontend/types/checker.h"
#include "frontend/types/exact.h"

static const struct {
  const char *spelling;
  IrOp op;
} operators[] = {
    [AST_ADD] = {"+", OP_ADD},
    [AST_SUBTRACT] = {"-", OP_SUB},
    [AST_MULTIPLY] = {"*", OP_MUL},
    [AST_DIVIDE] = {"/", OP_DIV},
    [AST_FLOOR_DIVIDE] = {"//", OP_FLOOR_DIV},
    [AST_MODULO] = {"%", OP_MOD},
    [AST_POWER] = {"**", OP_POW},
    [AST_PRODUCT] = {"@", OP_MUL},
    [AST_SHIFT_LEFT] = {"<<", OP_SHL},
    [AST_SHIFT_RIGHT] = {">>", OP_SHR},
    [AST_BIT_AND] = {"&", OP_AND},
    [AST_BIT_OR] = {"|", OP_OR},
    [AST_BIT_XOR] = {"^", OP_XOR},
    [AST_EQUAL] = {"==", OP_EQ},
    [AST_UNEQUAL] = {"!=", OP_NE},
    [AST_LESS] = {"<", OP_LT},
    [AST_AT_MOST] = {"<=", OP_LE},
    [AST_GREATER] = {">", OP_LT},
    [AST_AT_LEAST] = {">=", OP_LE},
    [AST_AND] = {"&&", OP_AND},
    [AST_OR] = {"||", OP_OR},
    [AST_NEGATE] = {"-", OP_NEG},
    [AST_FLIP] = {"~", OP_NOT},
    [AST_NOT] = {"!", OP_NOT},
};

IrOp operator_op(AstOperator op) { return operators[op].op; }

static const char *spelling(IrOp op) {
  if (op == OP_NOT) return operators[AST_FLIP].spelling;
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
    if (operators[i].op == op) return operators[i].spelling;
  return ir_op_name(op);
}

static Type broadcast_all(doall_type element, Terms terms) {
  Type type = {.element = element};
  EACH (term, terms) type = type_broadcast(type, (*term)->type);
  return type;
}

static bool all_are(Terms terms, TermKind kind) {
  EACH (term, terms)
    if ((*term)->kind != kind) return false;
  return true;
}

// Whether an operation on constants is left to lowering. An error is met only if the program gets there.
static bool resists_folding(IrOp op, Terms operands) {
  const Term *last = operands.items[operands.count - 1];
  if (!doall_type_is_integer(last->type.element)) return false;
  int64_t value = ir_evaluate(OP_CAST, DOALL_I64, last->type.element, &last->scalar).i64;
  if (op == OP_POWN) return last->type.element == DOALL_U64;
  return op == OP_POW ? value < 0 : (op == OP_FLOOR_DIV || op == OP_MOD) && value == 0;
}

static Term *typed_operation(Checker *c, IrOp op, bool swapped, doall_type element, Terms operands,
                             Span span) {
  if (all_are(operands, TERM_SCALAR) && !resists_folding(op, operands)) {
    doall_scalar values[3] = {0};
    for (int i = 0; i < operands.count; i++) values[swapped ? 1 - i : i] = operands.items[i]->scalar;
    return scalar_term(c, element, ir_evaluate(op, element, operands.items[0]->type.element, values), span);
  }
  Term *term = new_term(c, TERM_OPERATION, broadcast_all(element, operands), span, operands);
  term->operation.op = op;
  term->operation.swapped = swapped;
  return term;
}

static Term *untyped_operation(Checker *c, IrOp op, doall_type element, Terms operands, Span span) {
  bool integers = all_are(operands, TERM_INTEGER);
  if (integers && op != OP_NOT) {
    Term *folded = copy_term(c, operands.items[0], span);
    ExactStatus status = exact_apply(c->arena, op, folded->integer,
                                     operands.items[operands.count - 1]->integer, element, &folded->integer);
    if (status == EXACT_OK) return folded;
    if (status == EXACT_TOO_LARGE) {
      error_at(c, span, "this constant has more than %d bits, which is a limit of the compiler",
               EXACT_MAX_BITS);
      return with_help(c, "no type holds it; write a float, as in `2.0`, to compute with floats");
    }
  }
  if (ir_op_rule(op) == RULE_FLOATS && op != OP_DIV) element = DOALL_F64;
  Term *term = new_term(c, TERM_OPERATION, broadcast_all(element, operands), span, operands);
  if (is_error(term)) return term;
  term->operation.op = op;
  term->untyped = true;
  term->fractional |= op == OP_DIV || (op == OP_POW && integers);
  return term;
}

static bool allows(IrOp op, doall_type type) {
  switch (ir_op_rule(op)) {
  case RULE_NUMBERS: return type != DOALL_BOOL;
  case RULE_FLOATS: return doall_type_is_float(type);
  case RULE_BITS: return doall_type_is_integer(type) || (type == DOALL_BOOL && op != OP_NOT);
  case RULE_ORDERED:
  case RULE_COMPARE: return true;
  default: return doall_type_is_integer(type);
  }
}

static Term *wrong_operands(Checker *c, IrOp op, doall_type type, Span span) {
  IrRule rule = ir_op_rule(op);
  const char *needed = rule == RULE_NUMBERS ? "numbers" : rule == RULE_FLOATS ? "floats" : "integers";
  error_at(c, span, "`%s` needs %s, and is given %s", spelling(op), needed,
           type_text(c, (Type){.element = type}));
  if (op == OP_DIV && type != DOALL_BOOL)
    return with_help(c, "write `//` for floor division, or convert both sides, as in `f64(a) / f64(b)`");
  if (op == OP_XOR) return with_help(c, "`^` is exclusive or; a power is written `x ** y`");
  if (op == OP_NOT && type == DOALL_BOOL) return with_help(c, "write `!` to negate a bool");
  return with_help(c, "convert it with a cast, such as `%s(...)`", rule == RULE_FLOATS ? "f64" : "i64");
}

// A shift count, an integer exponent of a float, or an operand of `random`, as an i64.
static Term *as_count(Checker *c, IrOp op, Term *term) {
  if (term->kind != TERM_INTEGER) term = settle_alone(c, term);
  if (is_error(term)) return term;
  if (!doall_type_is_integer(term->type.element))
    return wrong_operands(c, op, term->type.element, term->span);
  // A seed may be written with all its 64 bits.
  if (op == OP_RANDOM && term->kind == TERM_INTEGER && term->integer.size > 0)
    term = settle(c, term, DOALL_U64);
  return make_cast(c, DOALL_I64, term, term->span);
}

static Term *make_shift(Checker *c, IrOp op, Terms operands, Span span) {
  Term *left = operands.items[0];
  if (!all_are(operands, TERM_INTEGER)) operands.items[1] = as_count(c, op, operands.items[1]);
  if (any_error(operands)) return error_term(c);
  if (left->untyped) return untyped_operation(c, op, left->type.element, operands, span);
  if (!allows(op, left->type.element)) return wrong_operands(c, op, left->type.element, span);
  return typed_operation(c, op, false, left->type.element, operands, span);
}

// The powers whose two sides differ in type. It gives NULL for the others.
static Term *make_mixed_power(Checker *c, Terms operands, Span span) {
  Term *base = operands.items[0], *exponent = operands.items[1];
  if (!doall_type_is_integer(exponent->type.element) || (exponent->untyped && exponent->fractional))
    return NULL;
  if (base->untyped && !exponent->untyped)
    return untyped_operation(c, OP_POW, untyped_default(operands), operands, span);
  if (base->untyped || !doall_type_is_float(base->type.element)) return NULL;
  // A u64 may not fit in an i64, so lowering converts it.
  if (exponent->untyped || exponent->type.element != DOALL_U64)
    operands.items[1] = as_count(c, OP_POW, exponent);
  return typed_operation(c, OP_POWN, false, base->type.element, operands, span);
}

Term *make_operation(Checker *c, IrOp op, Terms operands, Span span) {
  if (any_error(operands)) return error_term(c);
  if (op == OP_SHL || op == OP_SHR) return make_shift(c, op, operands, span);
  if (op == OP_RANDOM) {
    EACH (operand, operands) *operand = as_count(c, op, *operand);
    return typed_operation(c, op, false, DOALL_F64, operands, span);
  }
  Term *power = op == OP_POW ? make_mixed_power(c, operands, span) : NULL;
  if (power) return power;
  if (!unify(c, operands, arena_format(c->arena, "the operands of `%s`", spelling(op)))) return error_term(c);
  if (operands.items[0]->untyped) return untyped_operation(c, op, untyped_default(operands), operands, span);
  doall_type type = operands.items[0]->type.element;
  return allows(op, type) ? typed_operation(c, op, false, type, operands, span)
                          : wrong_operands(c, op, type, span);
}

Term *make_comparison(Checker *c, IrOp op, bool swapped, Terms operands, Span span) {
  if (all_are(operands, TERM_INTEGER)) {
    int order = exact_compare(operands.items[0]->integer, operands.items[1]->integer);
    operands = TERMS(c, scalar_term(c, DOALL_I64, (doall_scalar){.i64 = order}, span),
                     scalar_term(c, DOALL_I64, (doall_scalar){0}, span));
  }
  if (operands.items[0]->untyped && operands.items[1]->untyped)
    operands.items[0] = settle(c, operands.items[0], untyped_default(operands));
  if (!unify(c, operands, "the two sides of this comparison")) return error_term(c);
  return typed_operation(c, op, swapped, DOALL_BOOL, operands, span);
}

Term *make_choice(Checker *c, Terms operands, Span span) {
  Terms sides = {operands.items + 1, 2, 0};
  if (any_error(operands) || !unify(c, sides, "the two sides of `?:`")) return error_term(c);
  const Term *condition = operands.items[0];
  if (condition->kind == TERM_SCALAR && (all_are(sides, TERM_INTEGER) || all_are(sides, TERM_SCALAR)))
    return copy_term(c, sides.items[!condition->scalar.u8], span);
  bool untyped = sides.items[0]->untyped;
  doall_type element = untyped ? untyped_default(sides) : sides.items[0]->type.element;
  Term *term = new_term(c, TERM_CHOICE, broadcast_all(element, operands), span, operands);
  term->untyped = untyped && !is_error(term);
  return term;
}

Term *make_list(Checker *c, Terms items, Span span) {
  if (!unify(c, items, "the items of this array")) return error_term(c);
  const Term *first = items.items[0];
  EACH (item, items)
    if ((*item)->type.rank != first->type.rank) {
      error_at(c, (*item)->span, "this item has rank %d, and the first has rank %d", (*item)->type.rank,
               first->type.rank);
      return with_help(c, "give all the items one shape, or join arrays with `concat`");
    }
  Type type = {first->untyped ? untyped_default(items) : first->type.element, first->type.rank + 1, 0};
  Term *term = new_term(c, TERM_LIST, type, span, items);
  term->untyped = first->untyped && !is_error(term);
  return term;
}

static Term *make_logic(Checker *c, AstOperator op, Terms operands, Span span) {
  EACH (operand, operands)
    *operand = as_bools(c, *operand, arena_format(c->arena, "an operand of `%s`", operators[op].spelling));
  if (op == AST_NOT) return typed_operation(c, OP_NOT, false, DOALL_BOOL, operands, span);
  Term *left = operands.items[0], *right = operands.items[1];
  Term *decided = scalar_term(c, DOALL_BOOL, (doall_scalar){.u64 = op == AST_OR}, span);
  return make_choice(c, op == AST_AND ? TERMS(c, left, right, decided) : TERMS(c, left, decided, right),
                     span);
}

Term *make_operator(Checker *c, AstOperator op, Terms operands, Span span) {
  if (any_error(operands)) return error_term(c);
  if (op == AST_PRODUCT) return make_product(c, operands, span);
  if (op == AST_AND || op == AST_OR || op == AST_NOT) return make_logic(c, op, operands, span);
  if (ir_op_rule(operator_op(op)) == RULE_COMPARE)
    return make_comparison(c, operator_op(op), op == AST_GREATER || op == AST_AT_LEAST, operands, span);
  return make_operation(c, operator_op(op), operands, span);
}
