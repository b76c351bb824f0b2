// The type rules of the built-in functions.
#include "frontend/ir/evaluate.h"
#include "frontend/types/checker.h"
#include "frontend/types/exact.h"

#include <string.h>

// A call whose arguments have been sorted into those by position and the two options.
typedef struct {
  const Builtin *builtin;
  Span span;
  AstExprs written;
  Terms arguments;
  const AstExpr *axis, *keepdims;
} Call;

bool is_written_one(const AstExpr *extent) {
  return extent && extent->kind == AST_INTEGER && !strcmp(extent->text, "1");
}

static Term *builtin_term(Checker *c, const Call *call, Type type, Terms operands) {
  Term *term = new_term(c, TERM_BUILTIN, type, call->span, operands);
  term->builtin.which = call->builtin;
  return term;
}

// A built-in whose elements are those of its first operand, so that a context can reach them.
static Term *rearrangement(Checker *c, const Call *call, Type type, Terms operands) {
  Term *term = builtin_term(c, call, type, operands);
  term->untyped = !is_error(term) && operands.items[0]->untyped;
  return term;
}

static Term *wrong_argument(Checker *c, const Call *call, const Term *argument, const char *wanted,
                            const char *remedy) {
  error_at(c, argument->span, "`%s` takes %s, and this is %s", call->builtin->name, wanted,
           type_text(c, argument->type));
  return with_help(c, "%s", remedy);
}

static Term *as_array(Checker *c, const Call *call, Term *term) {
  if (is_error(term) || term->type.rank) return term;
  return wrong_argument(c, call, term, "an array", "pass a whole array, or a slice of one");
}

static Term *as_vector(Checker *c, const Call *call, Term *term) {
  if (is_error(term) || term->type.rank == 1) return term;
  return wrong_argument(c, call, term, "a vector",
                        term->type.rank ? "pass one row, or flatten it with `reshape`"
                                        : "pass a whole array, or a slice of one");
}

// Finds the number of one of the dimensions of an array, or gives -1 after reporting why not.
static int as_dimension(Checker *c, Term *term, int rank) {
  term = as_integer(c, term, "a dimension");
  if (is_error(term)) return -1;
  if (term->kind != TERM_SCALAR) {
    error_at(c, term->span, "a dimension must be a constant");
    with_help(c, "write a number, or the name of a `const`");
    return -1;
  }
  long long value = ir_evaluate(OP_CAST, DOALL_I64, term->type.element, &term->scalar).i64;
  if (value >= 0 && value < rank) return (int)value;
  error_at(c, term->span, "an array of rank %d has no dimension %lld", rank, value);
  with_help(c, "its first is 0, and its last is %d", rank - 1);
  return -1;
}

// The type that a reduction or a prefix works in. Its argument is converted to it.
static Term *as_accumulated(Checker *c, const Call *call, Term *term) {
  const Builtin *builtin = call->builtin;
  bool arithmetic = builtin->op == OP_ADD || builtin->op == OP_MUL;
  term = builtin->kind == BUILTIN_MEAN ? settle(c, term, DOALL_F64) : settle_alone(c, term);
  doall_type type = term->type.element;
  if (is_error(term)) return term;
  if (builtin->kind == BUILTIN_COUNT || ir_op_rule(builtin->op) == RULE_BITS) {
    if (type != DOALL_BOOL) return wrong_argument(c, call, term, "bools", "compare it, as in `x != 0`");
    return builtin->kind == BUILTIN_COUNT ? make_cast(c, DOALL_I64, term, term->span) : term;
  }
  if (builtin->kind == BUILTIN_MEAN && !doall_type_is_float(type))
    return wrong_argument(c, call, term, "floats", "convert it with `f64(...)`");
  if (arithmetic && type == DOALL_BOOL)
    return wrong_argument(c, call, term, "numbers",
                          "`count` counts the true elements, and `i64(...)` makes them 0 and 1");
  if (!arithmetic || doall_type_is_float(type)) return term;
  return make_cast(c, doall_type_is_signed(type) ? DOALL_I64 : DOALL_U64, term, term->span);
}

static doall_type reduced_element(const Call *call, const Term *accumulated) {
  return call->builtin->kind == BUILTIN_PLACE ? DOALL_I64 : accumulated->type.element;
}

static Term *check_generated_reduction(Checker *c, const Call *call, AstRanges ranges) {
  if (call->builtin->kind == BUILTIN_PLACE && ranges.count > 1) {
    error_at(c, ranges.items[1].span, "`%s` takes one range, and gives the value of its variable",
             call->builtin->name);
    return with_help(c, "build an array, with brackets, to get a flat index");
  }
  Term *generator = check_generator(c, call->written.items[0], ranges, false, call->span);
  if (is_error(generator)) return generator;
  Term *element = generator->operands.items[0] = as_accumulated(c, call, generator->operands.items[0]);
  Term *term = builtin_term(c, call, (Type){.element = reduced_element(call, element)}, generator->operands);
  term->builtin.ranges = generator->builtin.ranges;
  return term;
}

static Type reduced_type(Type whole, int axis, bool keepdims) {
  Type type = {0};
  for (int d = 0; d < whole.rank; d++) {
    bool reduced = axis < 0 || d == axis;
    if (!reduced || keepdims) type.stretch |= (reduced | (whole.stretch >> d & 1)) << type.rank++;
  }
  return type;
}

static Term *check_reduction(Checker *c, const Call *call) {
  Term *array = as_array(c, call, call->arguments.items[0]);
  // The sum of a table of constants can take its type from a float beside it.
  bool flexible = array->untyped && call->builtin->kind == BUILTIN_FOLD && call->builtin->op == OP_ADD;
  if (!flexible) array = as_accumulated(c, call, array);
  if (is_error(array)) return array;
  int axis = call->axis ? as_dimension(c, check_expr(c, call->axis), array->type.rank) : -1;
  Term *keepdims = call->keepdims ? check_typed(c, call->keepdims) : NULL;
  if ((call->axis && axis < 0) || (keepdims && is_error(keepdims))) return error_term(c);
  if (keepdims && !term_is_bool(keepdims, true) && !term_is_bool(keepdims, false)) {
    error_at(c, keepdims->span, "`keepdims` must be a constant bool");
    return with_help(c, "write `keepdims=true` or `keepdims=false`");
  }
  Type type = reduced_type(array->type, axis, keepdims && keepdims->scalar.u8);
  type.element = reduced_element(call, array);
  Term *term = rearrangement(c, call, type, TERMS(c, array));
  term->builtin.axis = axis;
  term->builtin.keepdims = keepdims && keepdims->scalar.u8;
  return term;
}

static Term *check_extreme(Checker *c, const Call *call) {
  if (call->arguments.count == 1) return check_reduction(c, call);
  if (call->axis || call->keepdims) {
    error_at(c, call->span, "`%s` of several arguments goes element by element, and has no options",
             call->builtin->name);
    return with_help(c, "pass one array to reduce it");
  }
  if (!unify(c, call->arguments, arena_format(c->arena, "the arguments of `%s`", call->builtin->name)))
    return error_term(c);
  Term *term = call->arguments.items[0];
  for (int i = 1; i < call->arguments.count; i++)
    term = make_operation(c, call->builtin->op, TERMS(c, term, call->arguments.items[i]), call->span);
  return term;
}

static Term *check_clamp(Checker *c, const Call *call) {
  if (!unify(c, call->arguments, "the arguments of `clamp`")) return error_term(c);
  Term **x = call->arguments.items;
  return make_operation(
      c, OP_MIN, TERMS(c, make_operation(c, OP_MAX, TERMS(c, x[0], x[1]), call->span), x[2]), call->span);
}

static Term *check_float_test(Checker *c, const Call *call) {
  Term *x = settle(c, call->arguments.items[0], DOALL_F64);
  if (is_error(x)) return x;
  if (!doall_type_is_float(x->type.element))
    return wrong_argument(c, call, x, "floats", "only a float can be infinite or NaN");
  if (call->builtin->kind == BUILTIN_ISNAN)
    return builtin_term(c, call, (Type){DOALL_BOOL, x->type.rank, x->type.stretch}, TERMS(c, x));
  Term *magnitude = make_operation(c, OP_ABS, TERMS(c, x), call->span);
  return make_comparison(c, OP_EQ, false, TERMS(c, magnitude, float_term(c, "inf", call->span)), call->span);
}

static Term *check_prefix(Checker *c, const Call *call) {
  Term *array = as_accumulated(c, call, as_array(c, call, call->arguments.items[0]));
  if (is_error(array)) return array;
  if (!call->axis && array->type.rank > 1) {
    error_at(c, call->span, "`%s` of an array of rank %d needs an axis", call->builtin->name,
             array->type.rank);
    return with_help(c, "add `axis=%d` to go along the last dimension", array->type.rank - 1);
  }
  int axis = call->axis ? as_dimension(c, check_expr(c, call->axis), array->type.rank) : 0;
  if (axis < 0) return error_term(c);
  Term *term = builtin_term(c, call, array->type, TERMS(c, array));
  term->builtin.axis = axis;
  return term;
}

// Gives the arguments of a call one type, with or without a context.
static bool unify_fully(Checker *c, const Call *call) {
  Terms arguments = call->arguments;
  if (arguments.items[0]->untyped && arguments.items[1]->untyped)
    arguments.items[0] = settle(c, arguments.items[0], untyped_default(arguments));
  return unify(c, arguments, arena_format(c->arena, "the operands of `%s`", call->builtin->name));
}

static Term *check_product(Checker *c, const Call *call) {
  bool dot = call->builtin->kind == BUILTIN_DOT;
  EACH (operand, call->arguments)
    if (!(*operand)->type.rank || (dot && (*operand)->type.rank > 1))
      return wrong_argument(c, call, *operand, dot ? "vectors" : "arrays",
                            (*operand)->type.rank ? "write `a @ b` for matrices"
                                                  : "write `*` to scale by a number");
  if (!unify_fully(c, call)) return error_term(c);
  Type a = call->arguments.items[0]->type, b = call->arguments.items[1]->type;
  if (a.element == DOALL_BOOL)
    return wrong_argument(c, call, call->arguments.items[0], "numbers",
                          "convert it with a cast, such as `i64(...)`");
  if ((a.rank > 2 || b.rank > 2) && a.rank != b.rank) {
    error_at(c, call->span, "the operands of `@` have ranks %d and %d", a.rank, b.rank);
    return with_help(c, "above rank 2, both need the same batch dimensions; otherwise loop over the batch");
  }
  Type type = {a.element, a.rank - 1, a.stretch & ((1U << (a.rank - 1)) - 1)};
  if (b.rank > 1) type.stretch |= (b.stretch >> (b.rank - 1) & 1) << type.rank++;
  return builtin_term(c, call, type, call->arguments);
}

Term *make_product(Checker *c, Terms operands, Span span) {
  return check_product(c, &(Call){.builtin = builtin_find("@"), .span = span, .arguments = operands});
}

static Term *check_search(Checker *c, const Call *call) {
  if (is_error(as_vector(c, call, call->arguments.items[0])) || !unify_fully(c, call)) return error_term(c);
  Type values = call->arguments.items[1]->type;
  return builtin_term(c, call, (Type){DOALL_I64, values.rank, values.stretch}, call->arguments);
}

static Term *check_sort(Checker *c, const Call *call) {
  Term *array = settle_alone(c, as_array(c, call, call->arguments.items[0]));
  Type type = array->type;
  if (call->builtin->kind == BUILTIN_ARGSORT) type.element = DOALL_I64;
  return builtin_term(c, call, type, TERMS(c, array));
}

static Term *check_size(Checker *c, const Call *call) {
  Term *array = settle_alone(c, as_array(c, call, call->arguments.items[0]));
  if (is_error(array)) return array;
  Term *dimension = call->arguments.count > 1 ? as_integer(c, call->arguments.items[1], "a dimension") : NULL;
  if (dimension && dimension->kind != TERM_SCALAR)
    return builtin_term(c, call, (Type){.element = DOALL_I64}, TERMS(c, array, dimension));
  int axis = dimension ? as_dimension(c, dimension, array->type.rank) : 0;
  if (axis < 0) return error_term(c);
  Term *term = builtin_term(c, call, (Type){.element = DOALL_I64}, TERMS(c, array));
  term->builtin.axis = axis;
  return term;
}

static Term *as_new_extent(Checker *c, Term *term) {
  term = as_integer(c, term, "an extent");
  if (term->kind != TERM_SCALAR || exact_from_scalar(c->arena, term->type.element, term->scalar).size >= 0)
    return term;
  error_at(c, term->span, "an extent may not be negative");
  return with_help(c, "no extent is inferred: write each one, as in `reshape(a, m * n)`");
}

static Term *check_reshape(Checker *c, const Call *call) {
  Terms operands = call->arguments;
  operands.items[0] = as_array(c, call, operands.items[0]);
  Type type = {operands.items[0]->type.element, operands.count - 1, 0};
  for (int d = 0; d < type.rank && d < DOALL_MAX_RANK; d++) {
    operands.items[d + 1] = as_new_extent(c, operands.items[d + 1]);
    type.stretch |= (unsigned)is_written_one(call->written.items[d + 1]) << d;
  }
  return rearrangement(c, call, type, operands);
}

static Term *check_transpose(Checker *c, const Call *call) {
  Term *array = as_array(c, call, call->arguments.items[0]);
  if (is_error(array)) return array;
  int rank = array->type.rank, given = call->arguments.count - 1;
  Term *term = rearrangement(c, call, (Type){array->type.element, rank, 0}, TERMS(c, array));
  unsigned seen = 0;
  for (int d = 0; d < rank && (!given || given == rank); d++) {
    int from = given ? as_dimension(c, call->arguments.items[d + 1], rank) : rank - 1 - d;
    if (from < 0) return error_term(c);
    seen |= 1U << from;
    term->builtin.order[d] = from;
    term->type.stretch |= (array->type.stretch >> from & 1) << d;
  }
  if (seen == (1U << rank) - 1) return term;
  error_at(c, call->span, "`transpose` must list each of the %d dimension%s once", rank, plural(rank));
  return with_help(c, "write `transpose(a)` to reverse them all");
}

static Term *check_concat(Checker *c, const Call *call) {
  EACH (part, call->arguments) *part = as_array(c, call, *part);
  if (any_error(call->arguments) || !unify_fully(c, call)) return error_term(c);
  Type a = call->arguments.items[0]->type, b = call->arguments.items[1]->type;
  if (a.rank == b.rank)
    return builtin_term(c, call, (Type){a.element, a.rank, a.stretch & b.stretch & ~1U}, call->arguments);
  error_at(c, call->span, "the arguments of `concat` have ranks %d and %d", a.rank, b.rank);
  return with_help(c, "give them one rank; `[row]` makes a vector into a matrix of one row");
}

// The element types of the tuple that a combining function works on, or nothing after a message.
static Types combined_types(Checker *c, const Call *call, Global *global, int width) {
  Types types = {0};
  const Function *function = &global->function;
  bool fits = function->results.count == width && function->parameters.count == 2 * width;
  for (int i = 0; fits && i < 2 * width; i++) {
    const Slot *parameter = &function->parameters.items[i];
    Type result = function->results.items[i % width].declared.type;
    fits = !parameter->inout && !parameter->declared.type.rank && !result.rank &&
           parameter->declared.type.element == result.element;
    if (i < width) PUSH(c->arena, types, result);
  }
  if (fits) return types;
  error_at(c, call->written.items[0]->span, "`%s` cannot combine %s", function->name,
           width == 1 ? "two values" : arena_format(c->arena, "two tuples of %d values", width));
  with_help(c,
            "it must take %d read-only scalars and return %d, with the types of its results twice over as "
            "its parameters",
            2 * width, width);
  return (Types){0};
}

// Applies the function that a `reduce` or a `scan` names to new variables.
static const Combining *check_combining(Checker *c, const Call *call, int width) {
  const AstExpr *name = call->written.items[0];
  bool named = name->kind == AST_NAME && !find_variable(c, name->text);
  Global *global = named ? find_global(c, name->text) : NULL;
  const Builtin *builtin = named && !global && width == 1 ? builtin_find(name->text) : NULL;
  Types types = {0};
  if (global && global->definition->kind == AST_FUNCTION) {
    if (resolve_signature(c, global)) types = combined_types(c, call, global, width);
  } else if (builtin && builtin->kind == BUILTIN_EXTREME) {
    PUSH(c->arena, types, (Type){.element = call->arguments.items[1]->type.element});
  } else if (named && !global && !builtin_find(name->text)) {
    report_unknown(c, (AstName){name->text, name->span}, WANT_FUNCTION);
  } else {
    error_at(c, name->span, "the first argument of `%s` must name a function of the program, `min` or `max`",
             call->builtin->name);
    with_help(c, "define one, such as `fn add(a: f64, b: f64) -> f64 { return a + b }`");
  }
  if (!types.count) return NULL;
  Combining *combining = NEW(c->arena, Combining);
  Terms arguments = {0};
  for (int i = 0; i < 2 * width; i++) {
    Variable *variable = new_variable(c, (AstName){i < width ? "left" : "right", name->span}, VARIABLE_LET,
                                      types.items[i % width]);
    PUSH(c->arena, combining->variables, variable);
    PUSH(c->arena, arguments, variable_term(c, variable, name->span));
  }
  const char *silent = c->at.silent;
  c->at.silent = "a combining function";
  combining->application = global ? apply_function(c, global, arguments, name->span)
                                  : make_operation(c, builtin->op, arguments, name->span);
  c->at.silent = silent;
  return combining;
}

static Term *check_general(Checker *c, const Call *call) {
  Terms operands = call->arguments;
  int width = operands.count / 2;
  if (operands.count % 2) {
    error_at(c, call->span, "`%s` needs one starting value for each vector", call->builtin->name);
    return with_help(c, "write `%s(f, start, x)`, or `%s(f, start1, start2, x1, x2)`", call->builtin->name,
                     call->builtin->name);
  }
  const Combining *combining = check_combining(c, call, width);
  if (!combining) return error_term(c);
  Types results = {0};
  for (int i = 0; i < width; i++) {
    Type type = combining->variables.items[i]->type;
    operands.items[i] = coerce(c, operands.items[i], type, AS_STORED);
    operands.items[width + i] = coerce(c, operands.items[width + i], (Type){type.element, 1, 0}, AS_ARGUMENT);
    PUSH(c->arena, results, (Type){type.element, call->builtin->kind == BUILTIN_SCAN, 0});
  }
  Term *term = builtin_term(c, call, results.items[0], operands);
  term->builtin.combining = combining;
  term->results = results;
  return term;
}

static Term *text_term(Checker *c, const AstExpr *string) {
  Term *term = new_term(c, TERM_TEXT, (Type){0}, string->span, (Terms){0});
  term->text = string->text;
  return term;
}

static Term *check_print(Checker *c, const Call *call) {
  Terms items = {0};
  EACH (item, call->written)
    PUSH(c->arena, items, (*item)->kind == AST_STRING ? text_term(c, *item) : check_typed(c, *item));
  if (c->at.silent) {
    error_at(c, call->span, "cannot print inside %s, whose parts may run in any order", c->at.silent);
    return with_help(c, "keep the values in an array and print it afterwards, or write a `do` loop");
  }
  c->at.owner->print = call->span;
  return builtin_term(c, call, (Type){0}, items);
}

static Term *check_assert(Checker *c, const Call *call) {
  Terms operands = TERMS(c, check_condition(c, call->written.items[0]));
  const AstExpr *text = call->written.count > 1 ? call->written.items[1] : NULL;
  if (text && text->kind != AST_STRING) {
    error_at(c, text->span, "the second argument of `assert` must be a string");
    return with_help(c, "write `assert(condition, \"what went wrong\")`");
  }
  if (text) PUSH(c->arena, operands, text_term(c, text));
  return builtin_term(c, call, (Type){0}, operands);
}

static bool take_option(Checker *c, Call *call, const AstArgument *argument) {
  const char *label = argument->label.text, *name = call->builtin->name;
  bool reduces = builtin_reduces(call->builtin), has_axis = reduces || call->builtin->kind == BUILTIN_PREFIX;
  const AstExpr **option = has_axis && !strcmp(label, "axis") ? &call->axis : NULL;
  if (reduces && !strcmp(label, "keepdims")) option = &call->keepdims;
  if (option && !*option) {
    *option = argument->value;
    return true;
  }
  error_at(c, argument->label.span, option ? "`%s` is given `%s` twice" : "`%s` has no option named `%s`",
           name, label);
  with_help(c, "it takes %s",
            reduces    ? "`axis=` and `keepdims=`"
            : has_axis ? "only `axis=`"
                       : "all its arguments by position");
  return false;
}

static bool sort_arguments(Checker *c, Call *call, AstArguments arguments) {
  call->written = (AstExprs){NEW_ARRAY(c->arena, AstExpr *, arguments.count), 0, arguments.count};
  EACH (argument, arguments) {
    if (!argument->label.text)
      PUSH(c->arena, call->written, argument->value);
    else if (!take_option(c, call, argument))
      return false;
  }
  const Builtin *builtin = call->builtin;
  int count = call->written.count;
  if (count >= builtin->least && count <= builtin->most) return true;
  error_at(c, call->span, "`%s` does not take %d argument%s", builtin->name, count, plural(count));
  bool has_axis = builtin_reduces(builtin) || builtin->kind == BUILTIN_PREFIX;
  with_help(c, "call it as `%s(%s%s)`", builtin->name, builtin->parameters,
            has_axis && count == 2 ? ", axis=0" : "");
  return false;
}

static Term *apply_builtin(Checker *c, const Call *call) {
  Term *first = call->arguments.items[0];
  switch (call->builtin->kind) {
  case BUILTIN_OPERATION: return make_operation(c, call->builtin->op, call->arguments, call->span);
  case BUILTIN_EXTREME: return check_extreme(c, call);
  case BUILTIN_CLAMP: return check_clamp(c, call);
  case BUILTIN_ISINF:
  case BUILTIN_ISNAN: return check_float_test(c, call);
  case BUILTIN_DOT:
  case BUILTIN_PRODUCT: return check_product(c, call);
  case BUILTIN_REDUCE:
  case BUILTIN_SCAN: return check_general(c, call);
  case BUILTIN_PREFIX: return check_prefix(c, call);
  case BUILTIN_SORT:
  case BUILTIN_ARGSORT: return check_sort(c, call);
  case BUILTIN_SEARCH: return check_search(c, call);
  case BUILTIN_SIZE: return check_size(c, call);
  case BUILTIN_IOTA:
    return builtin_term(c, call, (Type){DOALL_I64, 1, 0}, TERMS(c, as_integer(c, first, "an extent")));
  case BUILTIN_RESHAPE: return check_reshape(c, call);
  case BUILTIN_TRANSPOSE: return check_transpose(c, call);
  case BUILTIN_REVERSE: return rearrangement(c, call, first->type, TERMS(c, as_array(c, call, first)));
  case BUILTIN_CONCAT: return check_concat(c, call);
  default: return check_reduction(c, call);
  }
}

Term *check_builtin(Checker *c, const Builtin *builtin, const AstExpr *expr) {
  Call call = {.builtin = builtin, .span = expr->span};
  if (expr->call.ranges.count && !builtin_reduces(builtin)) return refuse_generator(c, expr);
  if (!sort_arguments(c, &call, expr->call.arguments)) return error_term(c);
  if (expr->call.ranges.count) return check_generated_reduction(c, &call, expr->call.ranges);
  if (builtin->kind == BUILTIN_PRINT) return check_print(c, &call);
  if (builtin->kind == BUILTIN_ASSERT) return check_assert(c, &call);
  bool names_function = builtin->kind == BUILTIN_REDUCE || builtin->kind == BUILTIN_SCAN;
  for (int i = names_function; i < call.written.count; i++)
    PUSH(c->arena, call.arguments, check_expr(c, call.written.items[i]));
  return !call.arguments.count || any_error(call.arguments) ? error_term(c) : apply_builtin(c, &call);
}
