// Checks expressions, apart from calls.
#include "frontend/ir/evaluate.h"
#include "frontend/types/checker.h"
#include "frontend/types/exact.h"

static Term *check_integer_literal(Checker *c, const AstExpr *expr) {
  Term *term = new_term(c, TERM_INTEGER, (Type){.element = DOALL_I64}, expr->span, (Terms){0});
  term->untyped = true;
  if (exact_parse(c->arena, expr->text, &term->integer) == EXACT_OK) return term;
  error_at(c, expr->span, "this number has more than %d bits, which is a limit of the compiler",
           EXACT_MAX_BITS);
  return with_help(c, "no type holds it; write a smaller one");
}

static Term *use_constant(Checker *c, Global *global, Span span) {
  if (!resolve_constant(c, global)) return error_term(c);
  note_use(c, global, span);
  const Constant *constant = &global->constant;
  Term *value = constant->value;
  if (!value->operands.count && !constant->declared.type.rank) return copy_term(c, value, span);
  Term *term = new_term(c, TERM_CONSTANT, constant->declared.type, span, TERMS(c, value));
  term->constant = constant;
  term->untyped = value->untyped && !is_error(term);
  return term;
}

static Term *check_name(Checker *c, const AstExpr *expr) {
  Variable *variable = find_variable(c, expr->text);
  if (variable && variable->pending) {
    error_at(c, expr->span, "the ranges that build an array are independent, so this one cannot use `%s`",
             expr->text);
    return with_help(c, "cover the whole rectangle, and choose each element with `?:`");
  }
  if (variable) return variable_term(c, variable, expr->span);
  Global *global = find_global(c, expr->text);
  if (global && global->definition->kind == AST_CONSTANT) return use_constant(c, global, expr->span);
  if (!global && find_number(expr->text)) return float_term(c, find_number(expr->text), expr->span);
  doall_type type;
  if (global ? global->definition->kind == AST_ALIAS : find_scalar_type(expr->text, &type)) {
    error_at(c, expr->span, "`%s` is a type, and not a value", expr->text);
    return with_help(c, "convert with `%s(x)`, or declare an array with `var a: %s[n]`", expr->text,
                     expr->text);
  }
  if (global || builtin_find(expr->text)) {
    error_at(c, expr->span, "`%s` is a function, and not a variable", expr->text);
    return with_help(c, "call it as `%s(...)`, or declare a variable of that name", expr->text);
  }
  report_unknown(c, (AstName){expr->text, expr->span}, WANT_VALUE);
  return error_term(c);
}

Term *as_integer(Checker *c, Term *term, const char *what) {
  term = settle_alone(c, term);
  if (is_error(term) || (doall_type_is_integer(term->type.element) && !term->type.rank)) return term;
  error_at(c, term->span, "%s must be an integer, and this is %s", what, type_text(c, term->type));
  return with_help(c, "%s",
                   term->type.rank ? "pick one element with a subscript" : "convert it with `i64(...)`");
}

Term *as_bools(Checker *c, Term *term, const char *what) {
  if (is_error(term) || term->type.element == DOALL_BOOL) return term;
  error_at(c, term->span, "%s must be a bool, and this is %s", what, type_text(c, term->type));
  return with_help(c, "compare it, as in `x != 0`");
}

Term *check_condition(Checker *c, const AstExpr *expr) {
  Term *term = as_bools(c, check_expr(c, expr), "a condition");
  if (!term->type.rank) return term;
  error_at(c, term->span, "a condition must be a single bool, and this is %s", type_text(c, term->type));
  return with_help(c, "write `any(...)` or `all(...)`; `condition ? a : b` chooses element by element");
}

// An index or a bound of a slice, which may be left out.
static Term *as_position(Checker *c, Term *term, const char *what) {
  term = as_integer(c, term, what);
  if (term->kind != TERM_SCALAR || !doall_type_is_signed(term->type.element)) return term;
  long long value = ir_evaluate(OP_CAST, DOALL_I64, term->type.element, &term->scalar).i64;
  if (value >= 0) return term;
  error_at(c, term->span, "%s may not be negative, and this is %lld", what, value);
  return with_help(c,
                   "nothing counts from the end: write `n - %llu`, where `n` is the extent of this dimension",
                   -(unsigned long long)value);
}

static Term *check_selection(Checker *c, Term *array, Term *selector, int subscripts, Span span) {
  selector = settle_alone(c, selector);
  if (is_error(selector) || is_error(array)) return error_term(c);
  bool mask = selector->type.element == DOALL_BOOL;
  if (subscripts > 1) {
    error_at(c, selector->span, "an array can only be a subscript on its own");
    return with_help(c, "it selects along the first dimension, so subscript twice, as in `a[:, j][indices]`");
  }
  if (mask ? selector->type.rank > 1 : !doall_type_is_integer(selector->type.element)) {
    error_at(c, selector->span, "%s cannot select elements", type_text(c, selector->type));
    return with_help(c, "use an array of integers, or a vector of bools");
  }
  Type type = {array->type.element, array->type.rank - 1 + selector->type.rank,
               array->type.stretch >> 1 << selector->type.rank | (mask ? 0 : selector->type.stretch)};
  return new_term(c, mask ? TERM_FILTER : TERM_GATHER, type, span, TERMS(c, array, selector));
}

static Subscript check_slice(Checker *c, const AstSubscript *written) {
  Subscript slice = {.slice = true};
  if (written->low) slice.low = as_position(c, check_expr(c, written->low), "the bound of a slice");
  if (written->high) slice.high = as_position(c, check_expr(c, written->high), "the bound of a slice");
  if (written->step) slice.step = as_integer(c, check_expr(c, written->step), "the step of a slice");
  if (slice.step && slice.step->kind == TERM_SCALAR &&
      exact_from_scalar(c->arena, slice.step->type.element, slice.step->scalar).size < 0) {
    error_at(c, slice.step->span, "the step of a slice must be positive");
    slice.step = with_help(c, "write `reverse(a)` to turn an array round");
  }
  return slice;
}

static Type subscripted_type(Type whole, Subscripts subscripts) {
  Type type = {.element = whole.element};
  for (int d = 0; d < whole.rank; d++) {
    Subscript subscript = d < subscripts.count ? subscripts.items[d] : (Subscript){.slice = true};
    if (!subscript.slice) continue;
    if (!subscript.low && !subscript.high && !subscript.step)
      type.stretch |= (whole.stretch >> d & 1) << type.rank;
    type.rank++;
  }
  return type;
}

static Term *check_subscripts(Checker *c, Term *array, const AstExpr *expr) {
  Terms operands = TERMS(c, array);
  Subscripts subscripts = {0};
  EACH (written, expr->index.subscripts) {
    Subscript subscript =
        written->slice ? check_slice(c, written) : (Subscript){.low = check_expr(c, written->low)};
    if (!subscript.slice && subscript.low->type.rank)
      return check_selection(c, array, subscript.low, expr->index.subscripts.count, expr->span);
    if (!subscript.slice) subscript.low = as_position(c, subscript.low, "an index");
    if (subscript.low) PUSH(c->arena, operands, subscript.low);
    if (subscript.high) PUSH(c->arena, operands, subscript.high);
    if (subscript.step) PUSH(c->arena, operands, subscript.step);
    PUSH(c->arena, subscripts, subscript);
  }
  Term *term = new_term(c, TERM_SUBSCRIPT, subscripted_type(array->type, subscripts), expr->span, operands);
  term->subscripts = subscripts;
  return term;
}

static Term *check_index(Checker *c, const AstExpr *expr) {
  Term *array = check_expr(c, expr->index.array);
  int count = expr->index.subscripts.count;
  if (!is_error(array) && count > array->type.rank) {
    error_at(c, expr->span, "this has %d subscript%s, but `%.40s` is %s", count, plural(count),
             span_text(c->unit, array->span), type_text(c, array->type));
    array = with_help(c, "give at most one subscript for each dimension");
  }
  Term *term = check_subscripts(c, array, expr);
  term->untyped = array->untyped && !is_error(term);
  return term;
}

Range check_range(Checker *c, const AstRange *range) {
  Range checked = {.variable = new_variable(c, range->name, VARIABLE_LOOP, (Type){.element = DOALL_I64}),
                   .span = range->span};
  checked.low = as_integer(c, check_expr(c, range->low), "the bound of a range");
  checked.high = as_integer(c, check_expr(c, range->high), "the bound of a range");
  if (range->step) checked.step = as_integer(c, check_expr(c, range->step), "the step of a range");
  return checked;
}

Term *check_generator(Checker *c, const AstExpr *element, AstRanges ranges, bool independent, Span span) {
  Context outside = c->at;
  c->at.in_generator = true;
  c->at.silent = "a `for`";
  Terms operands = TERMS(c, NULL);
  Ranges checked = {0};
  EACH (written, ranges) {
    if (!enter_nesting(c, written->span)) break;
    Range range = check_range(c, written);
    c->at.loop_depth++;
    range.variable->pending = independent;
    declare_variable(c, range.variable);
    PUSH(c->arena, operands, range.low);
    PUSH(c->arena, operands, range.high);
    if (range.step) PUSH(c->arena, operands, range.step);
    PUSH(c->arena, checked, range);
  }
  EACH (range, checked) range->variable->pending = false;
  Term *value = check_expr(c, element);
  c->nesting -= checked.count;
  c->at = outside;
  if (value->type.rank) {
    error_at(c, value->span, "the element of a `for` must be a scalar, and this is %s",
             type_text(c, value->type));
    value = with_help(c, "add a range for each of its dimensions, and subscript it");
  }
  operands.items[0] = value;
  Type type = {value->type.element, independent ? checked.count : 0, 0};
  Term *term = new_term(c, TERM_COMPREHENSION, type, span, operands);
  term->builtin.ranges = checked;
  term->untyped = value->untyped && !is_error(term);
  return term;
}

static void report_constant(Checker *c, const Variable *variable, Span span, const char *action) {
  static const struct {
    const char *what, *remedy;
  } kinds[] = {
      [VARIABLE_LET] = {"is declared with `let`", "declare it with `var`"},
      [VARIABLE_PARAMETER] = {"is a read-only parameter",
                              "mark it `inout` to change the caller's, or copy it into a `var`"},
      [VARIABLE_SIZE] = {"is a size", "copy it into a `var`"},
      [VARIABLE_LOOP] = {"is a loop variable", "copy it into a `var`, or write a `while` loop"},
  };
  error_at(c, span, "cannot %s `%s`, which %s", action, variable->name, kinds[variable->kind].what);
  with_help(c, "%s", kinds[variable->kind].remedy);
}

bool check_place(Checker *c, const Term *place, const char *action) {
  if (is_error(place)) return false;
  Variable *variable = term_root(place);
  if (variable && variable_is_assignable(variable)) {
    for (Enclosure *around = c->at.enclosure; around; around = around->outer)
      if (around->step->kind == STEP_PAR || around->step->loop.doall)
        PUSH(c->arena, around->step->loop.written, variable);
    return true;
  }
  const Term *whole = place;
  while (whole->kind == TERM_SUBSCRIPT) whole = whole->operands.items[0];
  if (variable) {
    report_constant(c, variable, place->span, action);
  } else if (whole->kind == TERM_GATHER || whole->kind == TERM_FILTER) {
    error_at(c, place->span, "cannot %s elements that an array selects", action);
    with_help(c, "write a loop, as in `doall i in 0..n { %s }`",
              whole->kind == TERM_GATHER ? "a[indices[i]] = x[i]" : "if mask[i] { a[i] = 0 }");
  } else {
    error_at(c, place->span, "cannot %s this, which is not a variable, an element or a slice", action);
    with_help(c, "copy it into a `var` first");
  }
  return false;
}

// Operands are checked in their order, so that messages come in the order of the source.
static Terms check_each(Checker *c, AstExpr *const *exprs, int count) {
  Terms terms = {NEW_ARRAY(c->arena, Term *, count), 0, count};
  for (int i = 0; i < count && exprs[i]; i++) PUSH(c->arena, terms, check_expr(c, exprs[i]));
  return terms;
}

static Term *check_choice(Checker *c, const AstExpr *expr) {
  Terms operands =
      check_each(c, (AstExpr *[]){expr->choice.condition, expr->choice.then, expr->choice.otherwise}, 3);
  operands.items[0] = as_bools(c, operands.items[0], "a condition");
  return make_choice(c, operands, expr->span);
}

static Term *check_node(Checker *c, const AstExpr *expr) {
  switch (expr->kind) {
  case AST_INTEGER: return check_integer_literal(c, expr);
  case AST_FLOAT: return float_term(c, expr->text, expr->span);
  case AST_BOOL: return scalar_term(c, DOALL_BOOL, (doall_scalar){.u64 = expr->truth}, expr->span);
  case AST_NAME: return check_name(c, expr);
  case AST_OPERATION:
    return make_operator(c, expr->operation.op,
                         check_each(c, (AstExpr *[]){expr->operation.left, expr->operation.right}, 2),
                         expr->span);
  case AST_CHOICE: return check_choice(c, expr);
  case AST_CALL: return check_call(c, expr);
  case AST_INDEX: return check_index(c, expr);
  case AST_LIST: return make_list(c, check_each(c, expr->items.items, expr->items.count), expr->span);
  case AST_COMPREHENSION:
    return check_generator(c, expr->comprehension.element, expr->comprehension.ranges, true, expr->span);
  case AST_STRING: break;
  }
  error_at(c, expr->span, "a string is not a value");
  return with_help(c, "only `print` and the second argument of `assert` take one");
}

Term *check_values(Checker *c, const AstExpr *expr) {
  if (!enter_nesting(c, expr->span)) return error_term(c);
  Term *term = check_node(c, expr);
  c->nesting--;
  return is_error(term) ? error_term(c) : mention_term(c, expr->span, term);
}

Term *check_expr(Checker *c, const AstExpr *expr) {
  Term *term = check_values(c, expr);
  int count = term_value_count(term);
  if (count == 1) return term;
  error_at(c, expr->span, "`%s` gives %d values, and one is needed here", expr->call.name.text, count);
  return with_help(c, "%s",
                   count ? "name them first, as in `let a, b = f(x)`" : "call it as a statement of its own");
}

Term *check_typed(Checker *c, const AstExpr *expr) { return settle_alone(c, check_expr(c, expr)); }
