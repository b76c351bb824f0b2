// Checks calls of the user's functions, and casts.
#include "frontend/types/checker.h"

static bool is_elementwise(const Function *function) {
  EACH (parameter, function->parameters)
    if (parameter->inout || parameter->declared.type.rank) return false;
  EACH (result, function->results)
    if (result->declared.type.rank) return false;
  return function->results.count > 0;
}

static Term *check_inout(Checker *c, Term *argument, const Slot *parameter) {
  if (!check_place(c, argument, "let a call change")) return error_term(c);
  Type type = parameter->declared.type;
  if (c->at.in_generator) {
    error_at(c, argument->span, "a `for` has no state, so it cannot pass an `inout` argument");
    return with_help(c, "write a `do` loop");
  }
  if (argument->type.element == type.element && argument->type.rank == type.rank) return argument;
  error_at(c, argument->span, "`inout %s` is %s, but this is %s", parameter->variable->name,
           type_text(c, type), type_text(c, argument->type));
  return with_help(c, "an `inout` argument is never converted: pass a variable of exactly that type");
}

static Term *wrong_count(Checker *c, const Function *function, int given, Span span) {
  int count = function->parameters.count;
  Text names = {0};
  text_append(c->arena, &names, "%s(", function->name);
  for (int i = 0; i < count; i++)
    text_append(c->arena, &names, "%s%s", i ? ", " : "", function->parameters.items[i].variable->name);
  error_at(c, span, "`%s` takes %d argument%s, and is given %d", function->name, count, plural(count), given);
  return with_help(c, "call it as `%s)`; its sizes come from the arrays, and are not passed", names.text);
}

Term *apply_function(Checker *c, Global *callee, Terms arguments, Span span) {
  if (!resolve_signature(c, callee)) return error_term(c);
  note_use(c, callee, span);
  const Function *function = &callee->function;
  if (arguments.count != function->parameters.count) return wrong_count(c, function, arguments.count, span);
  bool elementwise = is_elementwise(function), writes = false;
  Type shape = {0};
  for (int i = 0; i < arguments.count; i++) {
    const Slot *parameter = &function->parameters.items[i];
    Term **argument = &arguments.items[i];
    Type wanted = parameter->declared.type;
    if (elementwise) {
      wanted.rank = (*argument)->type.rank;
      shape = type_broadcast(shape, (*argument)->type);
    }
    *argument =
        parameter->inout ? check_inout(c, *argument, parameter) : coerce(c, *argument, wanted, AS_ARGUMENT);
    writes |= parameter->inout;
  }
  Term *term = new_term(c, TERM_CALL, shape, span, arguments);
  if (is_error(term)) return term;
  EACH (result, function->results) {
    Type type = result->declared.type;
    PUSH(c->arena, term->results, shape.rank ? (Type){type.element, shape.rank, shape.stretch} : type);
  }
  if (term->results.count) term->type = term->results.items[0];
  term->call.function = function;
  term->call.elementwise = shape.rank > 0;
  term->calls = true;
  term->writes |= writes;
  return term;
}

// The arguments of a function that takes neither a generator nor names.
static Terms check_plain_arguments(Checker *c, const AstExpr *call) {
  Terms arguments = {0};
  if (call->call.ranges.count) return TERMS(c, refuse_generator(c, call));
  EACH (argument, call->call.arguments) {
    if (argument->label.text) {
      error_at(c, argument->label.span, "`%s` takes its arguments by position", call->call.name.text);
      return TERMS(c, with_help(c, "leave out `%s=`", argument->label.text));
    }
    PUSH(c->arena, arguments, check_expr(c, argument->value));
  }
  return arguments;
}

Term *refuse_generator(Checker *c, const AstExpr *call) {
  error_at(c, call->span, "`%s` does not take a generator; only the reductions, such as `sum`, do",
           call->call.name.text);
  return with_help(c, "build an array, with brackets: `%s([x for i in 0..n])`", call->call.name.text);
}

static Term *check_cast(Checker *c, const AstExpr *call) {
  doall_type type;
  Terms arguments = check_plain_arguments(c, call);
  if (!resolve_element(c, call->call.name, &type) || any_error(arguments)) return error_term(c);
  if (arguments.count != 1) {
    error_at(c, call->span, "a cast takes one argument, and is given %d", arguments.count);
    return with_help(c, "write `%s(x)`", call->call.name.text);
  }
  Term *cast = make_cast(c, type, arguments.items[0], call->span);
  // A cast of a variable to its own type is a value, which cannot be passed as an `inout`.
  if (!term_root(cast)) return copy_term(c, cast, call->span);
  Term *value = new_term(c, TERM_OPERATION, cast->type, call->span, TERMS(c, cast));
  value->operation.op = OP_CAST;
  return value;
}

static Term *not_a_function(Checker *c, AstName name, const Variable *variable) {
  error_at(c, name.span, "`%s` is a %s, and not a function", name.text, variable ? "variable" : "const");
  if (builtin_find(name.text) || (variable && find_global(c, name.text)))
    return with_help(c, "it hides the function of that name: rename it");
  return with_help(c, "a subscript goes in square brackets, and a product needs `*`");
}

Term *check_call(Checker *c, const AstExpr *call) {
  AstName name = call->call.name;
  Global *global = find_global(c, name.text);
  doall_type type;
  if (global ? global->definition->kind == AST_ALIAS : find_scalar_type(name.text, &type))
    return check_cast(c, call);
  const Variable *variable = find_variable(c, name.text);
  if (variable || (global && global->definition->kind == AST_CONSTANT))
    return not_a_function(c, name, variable);
  if (global) {
    Terms arguments = check_plain_arguments(c, call);
    return any_error(arguments) ? error_term(c) : apply_function(c, global, arguments, call->span);
  }
  if (builtin_find(name.text)) return check_builtin(c, builtin_find(name.text), call);
  report_unknown(c, name, WANT_FUNCTION);
  return error_term(c);
}
