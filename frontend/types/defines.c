// The -D NAME=VALUE options. Each value is read as the expression of a const, in a source of its own.
#include "frontend/syntax/parse.h"
#include "frontend/types/checker.h"
#include "frontend/types/exact.h"

#include <math.h>
#include <string.h>

static const AstExpr *parse_value(Checker *c, const char *name, const char *value) {
  Source *source = NEW(c->arena, Source);
  source->path = arena_format(c->arena, "-D %s", name);
  source->text = arena_format(c->arena, "const %s = %s", name, value);
  source->length = (int)strlen(source->text);
  int errors = c->unit->error_count;
  AstDefinitions definitions = syntax_parse(c->unit, source)->definitions;
  if (c->unit->error_count > errors) return NULL;
  if (definitions.count == 1) return definitions.items[0].constant.value;
  error_at(c, (Span){0}, "the value in `-D %s=%s` is more than one expression", name, value);
  return NULL;
}

static bool read_define(Checker *c, const char *define) {
  const char *equals = strchr(define, '=');
  if (!equals || equals == define || !equals[1]) {
    error_at(c, (Span){0}, "`-D %s` is not of the form NAME=VALUE", define);
    with_help(c, "write, for example, `-D real=f64` or `-D STEPS=100`");
    return false;
  }
  const char *name = arena_format(c->arena, "%.*s", (int)(equals - define), define);
  Global *global = find_global(c, name);
  if (global && global->definition->kind != AST_FUNCTION) {
    global->override = parse_value(c, name, equals + 1);
    return global->override != NULL;
  }
  error_at(c, (Span){0}, "`-D %s` names no `type` or `const` of the program", define);
  if (closest_global(c, name))
    with_help(c, "did you mean `%s`?", closest_global(c, name));
  else
    with_help(c, "-D overrides a definition; an argument of the entry point is written `%s`, with no -D",
              define);
  return false;
}

void read_defines(Checker *c, const char *const *defines, int count) {
  for (int i = 0; i < count; i++) c->bad_define |= !read_define(c, defines[i]);
}

bool override_alias(Checker *c, Global *alias) {
  const AstExpr *value = alias->override;
  if (value->kind != AST_NAME) {
    error_at(c, value->span, "`%s` is a type, so its value must be the name of one",
             alias->definition->name.text);
    with_help(c, "write, for example, `-D %s=f64`", alias->definition->name.text);
  } else if (resolve_element(c, (AstName){value->text, value->span}, &alias->aliased)) {
    return true;
  }
  c->bad_define = true;
  return false;
}

// Rewrites the numbers of a value as floats, or as integers where they are whole, as in `-D N=1e6`.
static Term *with_numbers_like(Checker *c, Term *term, bool floats) {
  doall_scalar number;
  if (floats && term->kind == TERM_INTEGER)
    return float_term(c, exact_text(c->arena, term->integer), term->span);
  if (!floats && term->kind == TERM_FLOAT && float_to_scalar(c->arena, term->text, DOALL_F64, &number) &&
      fabs(number.f64) <= 0x1p53 && number.f64 == trunc(number.f64)) {
    Term *integer = new_term(c, TERM_INTEGER, (Type){.element = DOALL_I64}, term->span, (Terms){0});
    integer->untyped = true;
    integer->integer = exact_from_scalar(c->arena, DOALL_F64, number);
    return integer;
  }
  bool negation = term->kind == TERM_OPERATION && term->operation.op == OP_NEG;
  if (!term->untyped || !(negation || term->kind == TERM_LIST)) return term;
  Terms parts = {0};
  EACH (part, term->operands) PUSH(c->arena, parts, with_numbers_like(c, *part, floats));
  return negation ? make_operation(c, OP_NEG, parts, term->span) : make_list(c, parts, term->span);
}

static Term *check_override(Checker *c, const Global *constant, const Term *original) {
  Type type = constant->constant.declared.type;
  bool floats = doall_type_is_float(type.element);
  Term *value = with_numbers_like(c, check_expr(c, constant->override), floats);
  if (is_error(value)) return value;
  if (!original->untyped || !value->untyped) return coerce(c, value, type, AS_ARGUMENT);
  if (floats) value->type.element = DOALL_F64;
  if (value->type.element == type.element && value->type.rank == type.rank) return value;
  error_at(c, value->span, "`%s` is %s, but this is %s", constant->definition->name.text, type_text(c, type),
           type_text(c, value->type));
  return with_help(c, "give a value of the same kind as the one in the program");
}

Term *override_constant(Checker *c, const Global *constant, const Term *original) {
  Term *value = check_override(c, constant, original);
  c->bad_define |= is_error(value);
  return value;
}
