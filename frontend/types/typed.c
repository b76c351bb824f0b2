#include "frontend/types/typed.h"

#include <string.h>

Variable *term_root(const Term *term) {
  while (term->kind == TERM_SUBSCRIPT) term = term->operands.items[0];
  return term->kind == TERM_VARIABLE ? term->variable : NULL;
}

static bool same_subscripts(Subscripts a, Subscripts b) {
  if (a.count != b.count) return false;
  for (int i = 0; i < a.count; i++) {
    Subscript x = a.items[i], y = b.items[i];
    if (x.slice != y.slice || !x.low != !y.low || !x.high != !y.high || !x.step != !y.step) return false;
  }
  return true;
}

// Compares two terms of one kind, apart from their operands.
static bool same_node(const Term *a, const Term *b) {
  switch (a->kind) {
  case TERM_SCALAR: return a->scalar.u64 == b->scalar.u64;
  case TERM_VARIABLE:
    // Two generators that are written alike have different variables, and no other loop variables can share
    // a name within a statement.
    return a->variable == b->variable ||
           (a->variable->kind == VARIABLE_LOOP && b->variable->kind == VARIABLE_LOOP &&
            !strcmp(a->variable->name, b->variable->name));
  case TERM_CONSTANT: return a->constant == b->constant;
  case TERM_OPERATION:
    return a->operation.op == b->operation.op && a->operation.swapped == b->operation.swapped;
  case TERM_CALL: return a->call.function == b->call.function;
  case TERM_SUBSCRIPT: return same_subscripts(a->subscripts, b->subscripts);
  case TERM_BUILTIN:
  case TERM_COMPREHENSION:
    return a->span.end - a->span.start == b->span.end - b->span.start &&
           a->builtin.which == b->builtin.which &&
           !memcmp(a->span.source->text + a->span.start, b->span.source->text + b->span.start,
                   (size_t)(a->span.end - a->span.start));
  default: return true;
  }
}

bool term_equal(const Term *a, const Term *b) {
  if (a->kind != b->kind || a->size != b->size || a->type.element != b->type.element ||
      a->operands.count != b->operands.count || !same_node(a, b))
    return false;
  for (int i = 0; i < a->operands.count; i++)
    if (!term_equal(a->operands.items[i], b->operands.items[i])) return false;
  return true;
}

bool term_any(const Term *term, TermVisitor *visit, void *context) {
  if (visit(term, context)) return true;
  EACH (operand, term->operands)
    if (term_any(*operand, visit, context)) return true;
  return false;
}

static bool calls_printer(const Term *term, void *context) {
  (void)context;
  return term->kind == TERM_CALL && term->call.function->prints;
}

bool term_prints(const Term *term) { return term->calls && term_any(term, calls_printer, NULL); }

bool term_is_bool(const Term *term, bool truth) {
  return term->kind == TERM_SCALAR && term->type.element == DOALL_BOOL && term->scalar.u8 == truth;
}

bool declared_is_open(const Declared *declared) {
  EACH (extent, declared->extents)
    if (!*extent) return true;
  return false;
}

// The stretching dimensions of a type that has been given leading ones up to `rank`.
static unsigned stretch_at_rank(Type type, int rank) {
  int missing = rank - type.rank;
  return type.stretch << missing | ((1U << missing) - 1);
}

Type type_broadcast(Type a, Type b) {
  int rank = a.rank > b.rank ? a.rank : b.rank;
  return (Type){a.element, rank, stretch_at_rank(a, rank) & stretch_at_rank(b, rank)};
}

int term_value_count(const Term *term) {
  if (term->kind == TERM_BUILTIN && term->builtin.which->kind >= BUILTIN_PRINT) return 0;
  return term->kind == TERM_CALL || term->results.count ? term->results.count : 1;
}

Type term_value_type(Terms values, int index) {
  return values.items[0]->results.count > 1 ? values.items[0]->results.items[index]
                                            : values.items[index]->type;
}
