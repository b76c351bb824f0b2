// The constructors of terms. They put sums in a normal form, push negations inwards, and reduce the
// operators on integers and bools to the few that isl has.
#include "frontend/depend/term.h"
#include "frontend/ir/evaluate.h"

// A longer sum or a larger factor is left as an opaque operator, which keeps every range within 128 bits.
enum { MOST_ATOMS = 12, FACTOR_BITS = 40 };

static Term *plain(IrOp op, doall_type type, Term *const *operands) {
  Term shape = {
      .kind = TERM_OP, .type = type, .op = op, .count = ir_op_operands(op), .operands = (Term **)operands};
  return term_intern(operands[0]->table, &shape);
}

static Term *plain_pair(IrOp op, doall_type type, Term *a, Term *b) {
  return plain(op, type, (Term *[]){a, b});
}

static Term *commuted(IrOp op, doall_type type, Term *a, Term *b) {
  return a->id <= b->id ? plain_pair(op, type, a, b) : plain_pair(op, type, b, a);
}

// The number nearest to zero that is a + factor * b in the arithmetic of the type.
static int64_t wrapped(doall_type type, int64_t a, int64_t factor, int64_t b) {
  int spare = 64 - 8 * doall_type_size(type);
  return (int64_t)(((uint64_t)a + (uint64_t)factor * (uint64_t)b) << spare) >> spare;
}

Term *term_add_multiple(Term *a, int64_t factor, Term *b) {
  Sum left = term_as_sum(&a), right = term_as_sum(&b);
  Term *atoms[2 * MOST_ATOMS];
  int64_t factors[2 * MOST_ATOMS];
  Term shape = {.kind = TERM_SUM, .type = a->type, .operands = atoms, .factors = factors};
  shape.offset = wrapped(a->type, left.offset, factor, right.offset);
  bool large = false;
  for (int i = 0, j = 0; i < left.count || j < right.count;) {
    bool from_left = j == right.count || (i < left.count && left.atoms[i]->id <= right.atoms[j]->id);
    Term *atom = from_left ? left.atoms[i] : right.atoms[j];
    int64_t total = from_left ? left.factors[i++] : 0;
    if (j < right.count && right.atoms[j] == atom)
      total = wrapped(a->type, total, factor, right.factors[j++]);
    if (total == 0) continue;
    large |= total >> FACTOR_BITS != 0 && total >> FACTOR_BITS != -1;
    atoms[shape.count] = atom;
    factors[shape.count++] = total;
  }
  if (large || shape.count > MOST_ATOMS)
    return plain_pair(OP_ADD, a->type, a,
                      plain_pair(OP_MUL, a->type, term_number(a->table, a->type, factor), b));
  if (shape.count == 0) return term_number(a->table, a->type, shape.offset);
  if (shape.count == 1 && factors[0] == 1 && shape.offset == 0) return atoms[0];
  return term_intern(a->table, &shape);
}

Term *term_plus(Term *a, int64_t b) { return term_add_multiple(a, 1, term_number(a->table, a->type, b)); }

static Term *scaled(int64_t factor, Term *a) {
  return term_add_multiple(term_number(a->table, a->type, 0), factor, a);
}

// Bounds a - b. The difference of two sums is tighter than that of their ranges, since atoms cancel.
static Range difference(Term *a, Term *b) {
  if (a == b) return (Range){0, 0};
  if (a->type == DOALL_I64 && !term_wraps(a) && !term_wraps(b)) {
    Wide offset = (Wide)term_as_sum(&a).offset - term_as_sum(&b).offset;
    Term *between = term_add_multiple(a, -1, b);
    bool exact = between->kind == TERM_SUM ? !between->symbol : !term_is_op(between, OP_ADD);
    if (exact && offset == term_as_sum(&between).offset)
      return between->kind == TERM_SUM ? between->unwrapped : between->range;
  }
  return range_of_op(OP_SUB, a->range, b->range);
}

static Term *compare(IrOp op, Term *a, Term *b) {
  Range gap = difference(a, b);
  if (op == OP_EQ || op == OP_NE) {
    if (gap.low > 0 || gap.high < 0) return term_bool(a->table, op == OP_NE);
    return gap.low == gap.high ? term_bool(a->table, op == OP_EQ) : commuted(op, DOALL_BOOL, a, b);
  }
  Wide most = op == OP_LT ? -1 : 0;
  if (gap.high <= most || gap.low > most) return term_bool(a->table, gap.high <= most);
  return plain_pair(op, DOALL_BOOL, a, b);
}

static Term *extreme(IrOp op, Term *a, Term *b) {
  Range gap = difference(a, b);
  if (gap.high <= 0) return op == OP_MIN ? a : b;
  if (gap.low >= 0) return op == OP_MIN ? b : a;
  return commuted(op, a->type, a, b);
}

static Term *divide(IrOp op, Term *a, Term *b) {
  if (b->kind != TERM_CONSTANT) return plain_pair(op, a->type, a, b);
  if (term_is(b, 1)) return op == OP_MOD ? scaled(0, a) : a;
  if (b->range.low < 0 && !term_wraps(a) && !term_wraps(scaled(-1, a)) && scaled(-1, b) != b) {
    Term *result = divide(op, scaled(-1, a), scaled(-1, b));
    return op == OP_MOD ? scaled(-1, result) : result;
  }
  return plain_pair(op, a->type, a, b);
}

static Term *shift(IrOp op, Term *a, Term *count) {
  if (count->kind != TERM_CONSTANT ||
      !range_within(count->range, (Range){0, 8 * doall_type_size(a->type) - 2}))
    return plain_pair(op, a->type, a, count);
  int64_t power = (int64_t)1 << (int)count->range.low;
  return op == OP_SHL ? scaled(power, a) : divide(OP_FLOOR_DIV, a, term_number(a->table, a->type, power));
}

static Term *mask(Term *a, Term *b) {
  Wide bits = b->range.low;
  bool low_bits = b->kind == TERM_CONSTANT && bits >= 0 && (bits & (bits + 1)) == 0;
  if (low_bits && bits < range_of_type(b->type).high) return divide(OP_MOD, a, term_plus(b, 1));
  return commuted(OP_AND, a->type, a, b);
}

// The factor that varies more is multiplied out, so that (i + 1) * n - i * n is n, but i * (n + 2) stays
// whole.
static Term *multiply(Term *a, Term *b) {
  if (a->kind == TERM_CONSTANT) return scaled((int64_t)a->range.low, b);
  if (b->kind == TERM_CONSTANT || a->depth < b->depth) return multiply(b, a);
  if (a->depth == b->depth || a->kind != TERM_SUM || a->symbol) return commuted(OP_MUL, a->type, a, b);
  Term *total = scaled(a->offset, b);
  for (int i = 0; i < a->count; i++)
    total = term_add_multiple(total, a->factors[i], commuted(OP_MUL, a->type, a->operands[i], b));
  return total;
}

static Term *integer_op(IrOp op, doall_type type, Term *const *operands) {
  Term *a = operands[0], *b = operands[ir_op_operands(op) - 1];
  switch (op) {
  case OP_ADD: return term_add_multiple(a, 1, b);
  case OP_SUB: return term_add_multiple(a, -1, b);
  case OP_NEG: return scaled(-1, a);
  case OP_NOT: return term_plus(scaled(-1, a), -1);
  case OP_ABS: return doall_type_is_signed(type) ? extreme(OP_MAX, a, scaled(-1, a)) : a;
  case OP_MUL: return multiply(a, b);
  case OP_FLOOR_DIV:
  case OP_MOD: return divide(op, a, b);
  case OP_SHL:
  case OP_SHR: return shift(op, a, b);
  case OP_AND: return a->kind == TERM_CONSTANT ? mask(b, a) : mask(a, b);
  case OP_MIN:
  case OP_MAX: return extreme(op, a, b);
  default: return ir_op_rule(op) == RULE_COMPARE ? compare(op, a, b) : plain(op, type, operands);
  }
}

Term *term_not(Term *a) {
  if (a->kind == TERM_CONSTANT) return term_bool(a->table, term_is(a, 0));
  if (term_is_op(a, OP_NOT)) return a->operands[0];
  if (a->symbol) return plain(OP_NOT, DOALL_BOOL, &a);
  Term *left = a->operands[0], *right = a->operands[1];
  switch (a->op) {
  case OP_AND: return term_or(term_not(left), term_not(right));
  case OP_OR: return term_and(term_not(left), term_not(right));
  case OP_LT: return compare(OP_LE, right, left);
  case OP_LE: return compare(OP_LT, right, left);
  default: return compare(a->op == OP_EQ ? OP_NE : OP_EQ, left, right);
  }
}

static bool negates(const Term *a, const Term *b) { return term_is_op(a, OP_NOT) && a->operands[0] == b; }

static Term *connect(IrOp op, Term *a, Term *b) {
  bool decisive = op == OP_OR;
  if (term_is(a, decisive) || term_is(b, !decisive) || a == b) return a;
  if (term_is(b, decisive) || term_is(a, !decisive)) return b;
  if (negates(a, b) || negates(b, a)) return term_bool(a->table, decisive);
  return plain_pair(op, DOALL_BOOL, a, b);
}

static Term *bool_op(IrOp op, Term *a, Term *b) {
  switch (op) {
  case OP_NOT: return term_not(a);
  case OP_AND:
  case OP_MIN: return connect(OP_AND, a, b);
  case OP_OR:
  case OP_MAX: return connect(OP_OR, a, b);
  case OP_LT: return connect(OP_AND, term_not(a), b);
  case OP_LE: return connect(OP_OR, term_not(a), b);
  case OP_EQ: return term_select(a, b, term_not(b));
  default: return term_select(a, term_not(b), b);
  }
}

Term *term_select(Term *condition, Term *a, Term *b) {
  if (condition->kind == TERM_CONSTANT || a == b) return term_is(condition, 0) ? b : a;
  if (a->type != DOALL_BOOL) return plain(OP_SELECT, a->type, (Term *[]){condition, a, b});
  if (a == condition || term_is(a, 1)) return term_or(condition, b);
  if (b == condition || term_is(b, 0)) return term_and(condition, a);
  if (term_is(b, 1) || b == term_not(condition)) return term_or(term_not(condition), a);
  return term_or(term_and(condition, a), term_and(term_not(condition), b));
}

static Term *convert(doall_type type, Term *a) {
  if (a->type == type) return a;
  if (doall_type_is_float(type) || doall_type_is_float(a->type)) return plain(OP_CAST, type, &a);
  if (type == DOALL_BOOL) return compare(OP_NE, a, scaled(0, a));
  if (a->type == DOALL_BOOL)
    return term_select(a, term_number(a->table, type, 1), term_number(a->table, type, 0));
  return plain(OP_CAST, type, &a);
}

Term *term_op(IrOp op, doall_type type, Term *const *operands) {
  int count = ir_op_operands(op), constants = 0;
  Term *first = operands[0];
  doall_scalar values[3];
  for (; constants < count && operands[constants]->kind == TERM_CONSTANT; constants++)
    values[constants] = operands[constants]->constant;
  if (constants == count)
    return term_constant(first->table, type, ir_evaluate(op, type, first->type, values));
  if (op == OP_SELECT) return term_select(first, operands[1], operands[2]);
  if (op == OP_CAST) return convert(type, first);
  if (first->type == DOALL_BOOL) return bool_op(op, first, operands[count - 1]);
  return doall_type_is_float(first->type) ? plain(op, type, operands) : integer_op(op, type, operands);
}

Term *term_binary(IrOp op, Term *a, Term *b) {
  return term_op(op, ir_op_rule(op) == RULE_COMPARE ? DOALL_BOOL : a->type, (Term *[]){a, b, NULL});
}

Term *term_cast(doall_type type, Term *a) { return term_op(OP_CAST, type, (Term *[]){a, NULL, NULL}); }

Term *term_below(Term *a, Term *limit) {
  return term_and(term_binary(OP_LE, term_number(a->table, a->type, 0), a), term_binary(OP_LT, a, limit));
}
