// Terms: the values of a program as functions of what is unknown about it. Names are resolved and equal
// terms are one object, so pointers compare them. A *symbol* is a term that isl sees as a parameter; every
// other term is a piecewise affine function of its symbols, wrapping included.
#ifndef DOALL_TERM_H
#define DOALL_TERM_H

#include "frontend/ir/ir.h"

typedef __int128 Wide;
typedef struct {
  Wide low, high; // both included
} Range;

typedef struct Term Term;
typedef LIST(Term *) Terms;

typedef struct {
  Arena *arena;
  Terms all;
  Term **buckets;
  int bucket_count;
} TermTable;

typedef enum {
  TERM_CONSTANT,
  TERM_SUM,      // `offset` plus each operand times its factor, wrapped to the type
  TERM_OP,       // any other operator
  TERM_LOAD,     // of `var`: the operands are the contents of the array, then the subscripts
  TERM_INPUT,    // a size or a scalar parameter
  TERM_COUNTER,  // the variable of a loop; the operands are its bounds
  TERM_POSITION, // a position in a section, which takes every value that the facts allow
  TERM_UNKNOWN,
} TermKind;

struct Term {
  TermKind kind;
  doall_type type;
  IrOp op;
  int count;
  Term **operands;
  int64_t *factors, offset;
  doall_scalar constant;
  IrVar *var;

  TermTable *table;
  int id;    // later terms have higher numbers
  int depth; // it has one value for each iteration of this many outermost loops
  Range range, unwrapped;
  bool symbol;
  bool size;      // an input that is the extent of an array
  bool truncates; // somewhere in it, a type narrower than 64 bits may wrap
  Terms symbols;  // in order of `id`
  Term *axiom;    // what is known of a symbol beyond its range, or NULL
  int nodes, pieces;
  int divisions; // the quotients and remainders that isl needs for it
  Term *next_in_bucket;

  // These belong to the model.
  struct Name *names;
  struct isl_pw_aff *value;
  struct isl_set *truth;
  int mark;
  Range narrowed; // by the facts of the question that last marked it
  Term *next_marked;
};

Range range_of_type(doall_type type);
static inline bool range_within(Range inner, Range outer) {
  return outer.low <= inner.low && inner.high <= outer.high;
}
// Bounds the mathematical result of an operator on integers. They are beyond every type if nothing is known.
Range range_of_op(IrOp op, Range a, Range b);
// How many times a value lies beyond a type's range, in whole turns of that range, rounded down.
Wide range_turns(Wide value, doall_type type);
// A value that spans more turns than this is wrapped by a remainder, rather than piece by piece.
enum { MOST_TURNS = 3 };

Term *term_constant(TermTable *table, doall_type type, doall_scalar value);
Term *term_number(TermTable *table, doall_type type, int64_t value);
static inline Term *term_int(TermTable *table, int64_t value) { return term_number(table, DOALL_I64, value); }
static inline Term *term_bool(TermTable *table, bool value) { return term_number(table, DOALL_BOOL, value); }
// A new symbol, with the whole range of its type.
Term *term_symbol(TermTable *table, TermKind kind, doall_type type, int depth);
Term *term_load(IrVar *array, Term *const *contents_and_subscripts);

Term *term_op(IrOp op, doall_type type, Term *const *operands);
Term *term_binary(IrOp op, Term *a, Term *b);
Term *term_select(Term *condition, Term *a, Term *b);
Term *term_cast(doall_type type, Term *a);
Term *term_not(Term *a);
Term *term_add_multiple(Term *a, int64_t factor, Term *b); // a + factor * b
Term *term_plus(Term *a, int64_t b);
static inline Term *term_and(Term *a, Term *b) { return term_binary(OP_AND, a, b); }
static inline Term *term_or(Term *a, Term *b) { return term_binary(OP_OR, a, b); }
// 0 <= a && a < limit
Term *term_below(Term *a, Term *limit);

// An integer term seen as a sum, whatever its kind.
typedef struct {
  int count;
  Term *const *atoms;
  const int64_t *factors;
  int64_t offset;
} Sum;
Sum term_as_sum(Term *const *term);

static inline bool term_is_op(const Term *term, IrOp op) { return term->kind == TERM_OP && term->op == op; }
static inline bool term_is(const Term *term, int64_t value) {
  return term->kind == TERM_CONSTANT && !doall_type_is_float(term->type) && term->range.low == value;
}
static inline bool term_wraps(const Term *term) { return !range_within(term->unwrapped, term->range); }

Term *term_substitute(Term *term, Term *symbol, Term *value);
// How much an i64 term grows, up to wrapping, with each step of a loop. NULL unless that is the same for
// every iteration.
Term *term_slope(Term *term, Term *counter);
// Whether a term is affine in the sizes and in the variables of loops with such bounds.
bool term_is_sized(const Term *term);
// Whether the only symbols of a term that vary below `depth` are loop variables and positions.
bool term_is_affine_below(const Term *term, int depth);

// For term.c and fold.c: the one term that is equal to `shape`.
Term *term_intern(TermTable *table, const Term *shape);

#endif
