// Constructors for terms, and the wording that messages share.
#include "frontend/types/checker.h"

#include <string.h>

Term *error_term(Checker *c) { return NEW(c->arena, Term); }

Term *error_at(Checker *c, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_error(c->unit, span, "%s", arena_format_list(c->arena, format, arguments));
  va_end(arguments);
  return error_term(c);
}

Term *with_help(Checker *c, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_help(c->unit, "%s", arena_format_list(c->arena, format, arguments));
  va_end(arguments);
  return error_term(c);
}

bool any_error(Terms terms) {
  EACH (term, terms)
    if (*term && is_error(*term)) return true;
  return false;
}

static Term *too_large(Checker *c, Span span, const char *problem) {
  if (c->too_deep) return error_term(c);
  c->too_deep = true;
  error_at(c, span, "this %s, which is a limit of the compiler", problem);
  return with_help(c, "name some of its parts with `let`, or move them into functions");
}

static Term *too_deep(Checker *c, Span span) {
  return too_large(c, span, arena_format(c->arena, "is nested more than %d deep", MAX_NESTING));
}

bool enter_nesting(Checker *c, Span span) {
  if (c->nesting >= MAX_NESTING) {
    too_deep(c, span);
    return false;
  }
  c->nesting++;
  return true;
}

Terms terms_of(Checker *c, Term *const *terms, int count) {
  return (Terms){arena_copy(c->arena, terms, (size_t)count * sizeof(Term *)), count, count};
}

Term *new_term(Checker *c, TermKind kind, Type type, Span span, Terms operands) {
  if (any_error(operands)) return error_term(c);
  if (type.rank > DOALL_MAX_RANK) {
    error_at(c, span, "this array would have %d dimensions, and the most is %d", type.rank, DOALL_MAX_RANK);
    return with_help(c, "merge some dimensions into one");
  }
  Term *term = NEW(c->arena, Term);
  *term = (Term){.kind = kind, .type = type, .span = span, .operands = operands, .depth = 1, .size = 1};
  EACH (item, operands) {
    const Term *operand = *item;
    term->writes |= operand->writes;
    term->calls |= operand->calls;
    term->fractional |= operand->fractional;
    if (operand->depth >= term->depth) term->depth = operand->depth + 1;
    term->size += operand->size;
    if (term->size > MAX_TERM_SIZE) return too_large(c, span, "expression has more than a million parts");
  }
  return term->depth > MAX_NESTING ? too_deep(c, span) : term;
}

Term *copy_term(Checker *c, const Term *term, Span span) {
  Term *copy = arena_copy(c->arena, term, sizeof *term);
  copy->span = span;
  copy->operands = terms_of(c, term->operands.items, term->operands.count);
  return copy;
}

Term *scalar_term(Checker *c, doall_type type, doall_scalar value, Span span) {
  Term *term = new_term(c, TERM_SCALAR, (Type){.element = type}, span, (Terms){0});
  term->scalar = value;
  return term;
}

Term *float_term(Checker *c, const char *text, Span span) {
  Term *term = new_term(c, TERM_FLOAT, (Type){.element = DOALL_F64}, span, (Terms){0});
  term->untyped = true;
  term->text = text;
  return term;
}

Term *variable_term(Checker *c, Variable *variable, Span span) {
  if (variable->broken) return error_term(c);
  variable->uses += c->at.loop_depth > variable->loop_depth ? 2 : 1;
  Term *term = new_term(c, TERM_VARIABLE, variable->type, span, (Terms){0});
  term->variable = variable;
  return term;
}

const char *type_text(Checker *c, Type type) {
  const char *name = doall_type_name(type.element);
  const char *article = name[0] == 'i' || name[0] == 'f' ? "an" : "a";
  if (type.rank < 2) return arena_format(c->arena, "%s %s%s", article, name, type.rank ? " vector" : "");
  return arena_format(c->arena, "%s %s array of rank %d", article, name, type.rank);
}

const char *plural(int count) { return count == 1 ? "" : "s"; }

void mention_variable(Checker *c, Span span, const Variable *variable) {
  // The checker makes some variables up, and places them at text that does not name them.
  if (c->index && !strcmp(span_text(c->unit, span), variable->name))
    PUSH(c->arena, c->index->mentions, (Mention){span, variable->span, type_text(c, variable->type)});
}

static const char *values_text(Checker *c, const Term *term) {
  if (term->untyped)
    return arena_format(c->arena, "%s, unless its context needs another type", type_text(c, term->type));
  if (term_value_count(term) == 1) return type_text(c, term->type);
  Text text = {0};
  EACH (type, term->results)
    text_append(c->arena, &text, "%s%s", text.text ? " and " : "", type_text(c, *type));
  return text.text;
}

Term *mention_term(Checker *c, Span span, Term *term) {
  const char *type = c->index && !is_error(term) ? values_text(c, term) : NULL;
  if (!type) return term;
  Span declared = term->kind == TERM_VARIABLE ? term->variable->span : (Span){0};
  PUSH(c->arena, c->index->mentions, (Mention){span, declared, type});
  return term;
}
