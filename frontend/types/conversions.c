// How a term gets its element type: from its context, by widening, or by a cast.
#include "frontend/ir/evaluate.h"
#include "frontend/types/checker.h"
#include "frontend/types/exact.h"

#include <string.h>

bool widens(doall_type from, doall_type to) {
  if (from == to) return true;
  return doall_type_is_integer(from) && doall_type_is_integer(to) &&
         doall_type_size(from) < doall_type_size(to) &&
         (doall_type_is_signed(to) || !doall_type_is_signed(from));
}

// Finds the value of an integer constant that could not be folded before its type was known, since it has a
// `~`.
static bool exact_value(Checker *c, const Term *term, doall_type context, Exact *result) {
  if (term->kind == TERM_INTEGER) *result = term->integer;
  if (term->kind == TERM_INTEGER) return true;
  if (term->kind == TERM_CONSTANT && term->untyped)
    return exact_value(c, term->operands.items[0], context, result);
  if (term->kind != TERM_OPERATION || !term->untyped || term->operands.count > 2) return false;
  Exact values[2] = {0};
  for (int i = 0; i < term->operands.count; i++) {
    const Term *operand = term->operands.items[i];
    if (operand->kind == TERM_SCALAR)
      values[i] = exact_from_scalar(c->arena, operand->type.element, operand->scalar);
    else if (!exact_value(c, operand, context, &values[i]))
      return false;
  }
  return exact_apply(c->arena, term->operation.op, values[0], values[1], context, result) == EXACT_OK;
}

static Term *does_not_fit(Checker *c, const char *digits, doall_type type, Span span) {
  const char *name = doall_type_name(type);
  error_at(c, span, "%.40s%s does not fit in %s", digits, strlen(digits) > 40 ? "..." : "", name);
  if (doall_type_is_float(type))
    return with_help(c, "%s", type == DOALL_F32 ? "work in f64" : "write `inf` for infinity");
  int bits = 8 * doall_type_size(type) - doall_type_is_signed(type);
  unsigned long long most = UINT64_MAX >> (64 - bits);
  return with_help(c, "%s holds %lld to %llu; use a type that holds this number", name,
                   doall_type_is_signed(type) ? -(long long)most - 1 : 0, most);
}

static Term *settle_operands(Checker *c, Term *term, doall_type context) {
  Terms operands = terms_of(c, term->operands.items, term->operands.count);
  // The exponent of a power follows its base, and may stay an integer.
  int count = term->kind == TERM_OPERATION && term->operation.op == OP_POW ? 1 : operands.count;
  for (int i = 0; i < count; i++) {
    operands.items[i] = settle(c, operands.items[i], context);
    if (is_error(operands.items[i])) return operands.items[i];
  }
  if (term->kind == TERM_CHOICE) return make_choice(c, operands, term->span);
  if (term->kind == TERM_LIST) return make_list(c, operands, term->span);
  return make_operation(c, term->operation.op, operands, term->span);
}

static bool picks_fixed_elements(const Term *term) {
  if (term->kind != TERM_SUBSCRIPT) return false;
  for (int i = 1; i < term->operands.count; i++)
    if (term->operands.items[i]->kind != TERM_SCALAR) return false;
  return true;
}

// Settles a term whose elements are those of its first operand.
static Term *settle_first(Checker *c, Term *term, doall_type context) {
  Term *first = term->operands.items[0];
  // A table that is looked up as the program runs is not a constant, so a narrow integer beside it must not
  // make it narrow. A float beside it would otherwise be a mistake, and may as well choose its type.
  bool flows = term->kind == TERM_CONSTANT || term->kind == TERM_COMPREHENSION ||
               picks_fixed_elements(term) || doall_type_is_float(context);
  if (term->kind == TERM_CONSTANT) first = copy_term(c, first, term->span);
  first = settle(c, first, flows ? context : term->type.element);
  if (is_error(first) || (term->kind == TERM_CONSTANT && first->kind == TERM_SCALAR)) return first;
  Term *settled = copy_term(c, term, term->span);
  settled->operands.items[0] = first;
  settled->type.element = first->type.element;
  settled->untyped = settled->fractional = false;
  return settled;
}

static Term *settle_untyped(Checker *c, Term *term, doall_type context) {
  if (context == DOALL_BOOL) {
    error_at(c, term->span, "expected a bool, but this is a number");
    return with_help(c, "write `true` or `false`, or turn a bool into a number with a cast such as `i64(b)`");
  }
  if (doall_type_is_float(term->type.element) && !doall_type_is_float(context)) {
    error_at(c, term->span, "this is a float, and %s is needed here",
             type_text(c, (Type){.element = context}));
    return with_help(
        c, "write an integer, with no point or exponent, or cast the integers around it, as in `f64(n)`");
  }
  doall_scalar value;
  Exact integer;
  if (term->kind == TERM_FLOAT) {
    if (!float_to_scalar(c->arena, term->text, context, &value))
      return does_not_fit(c, term->text, context, term->span);
    return scalar_term(c, context, value, term->span);
  }
  if (!doall_type_is_float(term->type.element) &&
      exact_value(c, term, doall_type_is_float(context) ? DOALL_I64 : context, &integer)) {
    if (exact_to_scalar(c->arena, integer, context, &value))
      return scalar_term(c, context, value, term->span);
    return does_not_fit(c, exact_text(c->arena, integer), context, term->span);
  }
  if (term->kind == TERM_OPERATION || term->kind == TERM_CHOICE || term->kind == TERM_LIST)
    return settle_operands(c, term, context);
  return settle_first(c, term, context);
}

Term *settle(Checker *c, Term *term, doall_type context) {
  return term->untyped ? mention_term(c, term->span, settle_untyped(c, term, context)) : term;
}

Term *settle_alone(Checker *c, Term *term) { return settle(c, term, term->type.element); }

doall_type untyped_default(Terms terms) {
  doall_type type = DOALL_I64;
  EACH (term, terms)
    if ((*term)->type.element == DOALL_F64 || type == DOALL_I64) type = (*term)->type.element;
  return type;
}

static Term *convert(Checker *c, Term *term, doall_type type, Span span) {
  if (is_error(term) || term->type.element == type) return term;
  if (term->kind == TERM_SCALAR)
    return scalar_term(c, type, ir_evaluate(OP_CAST, type, term->type.element, &term->scalar), span);
  Term *cast =
      new_term(c, TERM_OPERATION, (Type){type, term->type.rank, term->type.stretch}, span, TERMS(c, term));
  cast->operation.op = OP_CAST;
  return cast;
}

Term *make_cast(Checker *c, doall_type type, Term *term, Span span) {
  doall_scalar value;
  if (term->kind == TERM_INTEGER && type != DOALL_BOOL &&
      exact_to_scalar(c->arena, term->integer, type, &value))
    return scalar_term(c, type, value, span);
  bool as_float = doall_type_is_float(type) && (term->fractional || doall_type_is_float(term->type.element));
  // An array of constants is built in its own type where it can be, so that the largest u64 can be written.
  bool as_unsigned = type == DOALL_U64 && term->kind == TERM_LIST && !doall_type_is_float(term->type.element);
  EACH (item, term->operands) as_unsigned &= (*item)->kind == TERM_INTEGER && (*item)->integer.size >= 0;
  term = as_float || as_unsigned ? settle(c, term, type) : settle_alone(c, term);
  return convert(c, term, type, span);
}

static const Term *widest_typed(Terms terms) {
  const Term *widest = NULL;
  EACH (term, terms)
    if (!(*term)->untyped &&
        (!widest || doall_type_size((*term)->type.element) > doall_type_size(widest->type.element)))
      widest = *term;
  return widest;
}

static void report_mixed(Checker *c, const Term *a, const Term *b, const char *what) {
  doall_type x = a->type.element, y = b->type.element;
  Mark marks[] = {{a->span, doall_type_name(x)}, {b->span, doall_type_name(y)}};
  report_marked(c->unit, marks, 2, "%s mix %s and %s", what, doall_type_name(x), doall_type_name(y));
  bool signs_differ = doall_type_is_integer(x) && doall_type_is_integer(y);
  report_help(c->unit, "convert one to the type of the other, as in `%s(...)`",
              doall_type_name(signs_differ ? DOALL_I64
                              : x > y      ? x
                                           : y));
}

bool unify(Checker *c, Terms terms, const char *what) {
  if (any_error(terms)) return false;
  const Term *widest = widest_typed(terms);
  if (!widest) return true;
  EACH (term, terms) {
    *term = settle(c, *term, widest->type.element);
    if (is_error(*term)) return false;
  }
  widest = widest_typed(terms);
  EACH (term, terms) {
    if (!widens((*term)->type.element, widest->type.element)) {
      bool earlier = (*term)->span.start < widest->span.start;
      report_mixed(c, earlier ? *term : widest, earlier ? widest : *term, what);
      return false;
    }
    *term = convert(c, *term, widest->type.element, (*term)->span);
  }
  return !any_error(terms);
}

bool check_passable(Checker *c, Type from, Type to, Passing passing, Span span) {
  bool rank_fits = passing == AS_STORED ? from.rank <= to.rank : from.rank == to.rank;
  bool stored_wider = passing == AS_STORED && from.element == DOALL_F32 && to.element == DOALL_F64;
  if (rank_fits && (stored_wider || widens(from.element, to.element))) return true;
  error_at(c, span, "expected %s, but this is %s", type_text(c, to), type_text(c, from));
  if (from.rank > to.rank)
    with_help(c, "pick a part of it with a subscript, or reduce it, as `sum` does");
  else if (!rank_fits)
    with_help(c, "arguments do not broadcast: pass an array of rank %d", to.rank);
  else
    with_help(c, "convert it with `%s(...)`", doall_type_name(to.element));
  return false;
}

Term *coerce(Checker *c, Term *term, Type to, Passing passing) {
  term = settle(c, term, to.element);
  if (is_error(term) || !check_passable(c, term->type, to, passing, term->span)) return error_term(c);
  return convert(c, term, to.element, term->span);
}
