// The table of terms, and what is worked out once for each: its range, its symbols and its cost to isl.
#include "frontend/depend/term.h"
#include "frontend/ir/evaluate.h"

// A larger term is replaced by an unknown, and one with more pieces, symbols or divisions becomes a symbol
// itself.
enum { MOST_NODES = 400, MOST_PIECES = 48, MOST_SYMBOLS = 16, MOST_DIVISIONS = 8, FIRST_BUCKETS = 256 };

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 32;
}

static Term **bucket_of(const TermTable *table, const Term *term) {
  uint64_t hash =
      mix(mix(term->constant.u64, (uint64_t)term->offset), term->op * DOALL_TYPE_COUNT + term->type);
  for (int i = 0; i < term->count; i++)
    hash = mix(mix(hash, (uint64_t)term->operands[i]->id), term->factors ? (uint64_t)term->factors[i] : 0);
  return &table->buckets[hash & (uint64_t)(table->bucket_count - 1)];
}

static bool same_shape(const Term *a, const Term *b) {
  if (a->kind != b->kind || a->type != b->type || a->op != b->op || a->count != b->count ||
      a->var != b->var || a->offset != b->offset || a->constant.u64 != b->constant.u64)
    return false;
  for (int i = 0; i < a->count; i++)
    if (a->operands[i] != b->operands[i] || (a->factors && a->factors[i] != b->factors[i])) return false;
  return true;
}

static void link_term(TermTable *table, Term *term) {
  Term **bucket = bucket_of(table, term);
  term->next_in_bucket = *bucket;
  *bucket = term;
}

static void make_room(TermTable *table) {
  if (table->all.count < table->bucket_count) return;
  table->bucket_count = table->bucket_count ? 4 * table->bucket_count : FIRST_BUCKETS;
  table->buckets = NEW_ARRAY(table->arena, Term *, table->bucket_count);
  EACH (term, table->all)
    if ((*term)->kind <= TERM_LOAD) link_term(table, *term);
}

static Term *add_term(TermTable *table, const Term *shape) {
  Term *term = arena_copy(table->arena, shape, sizeof *shape);
  term->table = table;
  term->id = table->all.count;
  term->nodes = term->pieces = 1;
  term->range = term->unwrapped = range_of_type(term->type);
  PUSH(table->arena, table->all, term);
  return term;
}

static void make_symbol(Term *term) {
  term->symbol = true;
  term->pieces = 1;
  term->divisions = 0;
  term->unwrapped = term->range;
  term->symbols = (Terms){0};
  PUSH(term->table->arena, term->symbols, term);
}

Term *term_symbol(TermTable *table, TermKind kind, doall_type type, int depth) {
  Term *term = add_term(table, &(Term){.kind = kind, .type = type, .depth = depth});
  make_symbol(term);
  return term;
}

static void add_symbol(Term *term, Term *symbol) {
  EACH (known, term->symbols)
    if (*known == symbol) return;
  PUSH(term->table->arena, term->symbols, symbol);
  Term **items = term->symbols.items;
  for (int i = term->symbols.count - 1; i > 0 && items[i - 1]->id > symbol->id; i--) {
    items[i] = items[i - 1];
    items[i - 1] = symbol;
  }
}

static bool has_float(const Term *term) {
  for (int i = 0; i < term->count; i++)
    if (doall_type_is_float(term->operands[i]->type)) return true;
  return doall_type_is_float(term->type);
}

static bool is_affine(const Term *term) {
  if (term->kind == TERM_LOAD || has_float(term)) return false;
  if (term->kind != TERM_OP) return true;
  switch (term->op) {
  case OP_FLOOR_DIV:
  case OP_MOD: return term->operands[1]->kind == TERM_CONSTANT && term->operands[1]->range.low > 0;
  case OP_AND:
  case OP_OR:
  case OP_NOT: return term->type == DOALL_BOOL;
  case OP_MIN:
  case OP_MAX:
  case OP_SELECT:
  case OP_CAST: return true;
  default: return ir_op_rule(term->op) == RULE_COMPARE;
  }
}

static Range unwrapped_range(const Term *term) {
  if (term->kind == TERM_CONSTANT) {
    int64_t bits = ir_evaluate(OP_CAST, DOALL_I64, term->type, &term->constant).i64;
    Wide value = term->type == DOALL_U64 ? (Wide)(uint64_t)bits : bits;
    return (Range){value, value};
  }
  if (term->kind == TERM_OP) {
    int first = term->op == OP_SELECT;
    return range_of_op(term->op, term->operands[first]->range, term->operands[term->count - 1]->range);
  }
  Range range = {term->offset, term->offset};
  for (int i = 0; i < term->count; i++) {
    Range factor = {term->factors[i], term->factors[i]};
    range = range_of_op(OP_ADD, range, range_of_op(OP_MUL, factor, term->operands[i]->range));
  }
  return range;
}

static void bound(Term *term) {
  if (term->kind == TERM_LOAD || has_float(term)) return;
  if (term->type == DOALL_BOOL && term->kind != TERM_CONSTANT) return;
  term->unwrapped = unwrapped_range(term);
  if (range_within(term->unwrapped, term->range)) term->range = term->unwrapped;
}

static int count_pieces(const Term *term) {
  int64_t pieces = 1;
  for (int i = 0; i < term->count && pieces <= MOST_PIECES; i++) pieces *= term->operands[i]->pieces;
  if (term_is_op(term, OP_OR)) pieces = term->operands[0]->pieces + term->operands[1]->pieces;
  if (term_is_op(term, OP_MIN) || term_is_op(term, OP_MAX) || term_is_op(term, OP_SELECT) ||
      term_is_op(term, OP_NE))
    pieces *= 2;
  Wide turns =
      range_turns(term->unwrapped.high, term->type) - range_turns(term->unwrapped.low, term->type) + 1;
  return (int)(turns <= MOST_TURNS ? pieces * turns : pieces);
}

// Only a sum adds up its operands' divisions. The sides of a condition or a choice tend to share theirs.
static int count_divisions(const Term *term) {
  int total = 0, most = 0;
  for (int i = 0; i < term->count; i++) {
    total += term->operands[i]->divisions;
    if (term->operands[i]->divisions > most) most = term->operands[i]->divisions;
  }
  return term->kind == TERM_SUM ? total : most + (term_is_op(term, OP_FLOOR_DIV) || term_is_op(term, OP_MOD));
}

static void describe(Term *term) {
  for (int i = 0; i < term->count; i++) {
    const Term *operand = term->operands[i];
    term->nodes += operand->nodes;
    term->truncates |= operand->truncates;
    if (operand->depth > term->depth) term->depth = operand->depth;
  }
  bound(term);
  if (!is_affine(term)) return make_symbol(term);
  for (int i = 0; i < term->count; i++)
    EACH (symbol, term->operands[i]->symbols) add_symbol(term, *symbol);
  term->truncates |= term_wraps(term) && term->type != DOALL_I64;
  term->pieces = count_pieces(term);
  term->divisions = count_divisions(term);
  if (term->pieces > MOST_PIECES || term->symbols.count > MOST_SYMBOLS || term->divisions > MOST_DIVISIONS)
    make_symbol(term);
}

// A remainder by a positive divisor is below it, which proves the bounds of a periodic subscript.
static void add_axiom(Term *term) {
  if (!term->symbol || !term_is_op(term, OP_MOD) || term->type != DOALL_I64) return;
  Term *divisor = term->operands[1];
  term->axiom = term_or(term_binary(OP_LE, divisor, term_int(term->table, 0)), term_below(term, divisor));
}

Term *term_intern(TermTable *table, const Term *shape) {
  make_room(table);
  for (Term *known = *bucket_of(table, shape); known; known = known->next_in_bucket)
    if (same_shape(known, shape)) return known;
  Term *term = add_term(table, shape);
  size_t count = (size_t)shape->count;
  if (count)
    term->operands = (Term **)arena_copy(table->arena, (void *)shape->operands, count * sizeof(Term *));
  if (shape->factors) term->factors = arena_copy(table->arena, shape->factors, count * sizeof(int64_t));
  describe(term);
  if (term->nodes > MOST_NODES) {
    term->kind = TERM_UNKNOWN;
    term->count = 0;
    term->nodes = 1;
    make_symbol(term);
    return term;
  }
  link_term(table, term);
  add_axiom(term);
  return term;
}

Term *term_constant(TermTable *table, doall_type type, doall_scalar value) {
  return term_intern(table, &(Term){.kind = TERM_CONSTANT, .type = type, .constant = value});
}

Term *term_number(TermTable *table, doall_type type, int64_t value) {
  return term_constant(table, type, ir_evaluate(OP_CAST, type, DOALL_I64, &(doall_scalar){.i64 = value}));
}

Term *term_load(IrVar *array, Term *const *contents_and_subscripts) {
  Term shape = {.kind = TERM_LOAD,
                .type = array->type,
                .var = array,
                .count = array->rank + 1,
                .operands = (Term **)contents_and_subscripts};
  return term_intern(contents_and_subscripts[0]->table, &shape);
}

Sum term_as_sum(Term *const *term) {
  static const int64_t one = 1;
  if ((*term)->kind == TERM_CONSTANT) return (Sum){.offset = (int64_t)(*term)->range.low};
  if ((*term)->kind == TERM_SUM && !(*term)->symbol)
    return (Sum){(*term)->count, (*term)->operands, (*term)->factors, (*term)->offset};
  return (Sum){1, term, &one, 0};
}

Term *term_substitute(Term *term, Term *symbol, Term *value) {
  if (term == symbol) return value;
  if (term->id < symbol->id || term->kind == TERM_CONSTANT || term->kind > TERM_LOAD) return term;
  if (term->kind == TERM_SUM) {
    Term *sum = term_number(term->table, term->type, term->offset);
    for (int i = 0; i < term->count; i++)
      sum = term_add_multiple(sum, term->factors[i], term_substitute(term->operands[i], symbol, value));
    return sum;
  }
  Term *operands[IR_MAX_RANK + 1] = {0};
  for (int i = 0; i < term->count; i++) operands[i] = term_substitute(term->operands[i], symbol, value);
  return term->kind == TERM_LOAD ? term_load(term->var, operands) : term_op(term->op, term->type, operands);
}

Term *term_slope(Term *term, Term *counter) {
  if (term->depth < counter->depth) return term_int(term->table, 0);
  if (term == counter) return term_int(term->table, 1);
  if (term->type != DOALL_I64) return NULL;
  if (term_is_op(term, OP_MUL)) {
    int varying = term->operands[1]->depth >= counter->depth;
    Term *scale = term->operands[!varying];
    Term *slope = scale->depth < counter->depth ? term_slope(term->operands[varying], counter) : NULL;
    return slope ? term_binary(OP_MUL, slope, scale) : NULL;
  }
  if (term->kind != TERM_SUM) return NULL;
  Term *total = term_int(term->table, 0);
  for (int i = 0; i < term->count; i++) {
    Term *slope = term_slope(term->operands[i], counter);
    if (!slope) return NULL;
    total = term_add_multiple(total, term->factors[i], slope);
  }
  return total;
}

bool term_is_sized(const Term *term) {
  if (term->truncates) return false;
  EACH (item, term->symbols) {
    const Term *symbol = *item;
    bool counts = symbol->kind == TERM_COUNTER && symbol->count && term_is_sized(symbol->operands[0]) &&
                  term_is_sized(symbol->operands[1]);
    if (!counts && !symbol->size && symbol->kind != TERM_POSITION) return false;
  }
  return true;
}

bool term_is_affine_below(const Term *term, int depth) {
  EACH (symbol, term->symbols)
    if ((*symbol)->depth > depth && (*symbol)->kind != TERM_COUNTER && (*symbol)->kind != TERM_POSITION)
      return false;
  return true;
}
