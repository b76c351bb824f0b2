// A program after checking: names are resolved, conversions are explicit, and every static rule holds.
#ifndef DOALL_TYPED_H
#define DOALL_TYPED_H

#include "frontend/ir/ir.h"
#include "frontend/types/builtins.h"

typedef struct Term Term;
typedef struct Step Step;
typedef struct Function Function;
typedef LIST(Term *) Terms;
typedef LIST(Step *) Steps;

typedef struct {
  doall_type element;
  int rank;
  unsigned stretch; // a bit for each dimension that is 1, and broadcasts
} Type;
typedef LIST(Type) Types;

// A type as it was declared. A NULL extent is a `?`.
typedef struct {
  Type type;
  Terms extents;
} Declared;

typedef enum {
  VARIABLE_LET,
  VARIABLE_VAR,
  VARIABLE_PARAMETER,
  VARIABLE_INOUT,
  VARIABLE_SIZE,
  VARIABLE_LOOP
} VariableKind;

typedef struct {
  const char *name;
  Span span;
  VariableKind kind;
  Type type;
  int uses;       // how often it is named, with a use in a loop that it is outside counting as many
  int loop_depth; // of its declaration
  bool defaulted; // it is an i64 only because it starts as an integer literal
  bool broken;    // its declaration had a mistake, so its uses are not checked
  bool pending;   // the variable of a comprehension, while the ranges are being checked
} Variable;
typedef LIST(Variable *) Variables;

typedef struct {
  Variable *variable;
  Term *low, *high, *step; // the step may be NULL
  Span span;
} Range;
typedef LIST(Range) Ranges;

// An index is `low` alone. Any part of a slice may be NULL.
typedef struct {
  bool slice;
  Term *low, *high, *step;
} Subscript;
typedef LIST(Subscript) Subscripts;

// The function of a `reduce` or a `scan`, applied to its left and then its right variables.
typedef struct {
  Variables variables;
  Term *application;
} Combining;

typedef struct {
  const char *name;
  Declared declared; // it has no extents when the type is that of the value
  Term *value;
} Constant;

// An integer of any size, in the layout of GMP but owned by the arena.
typedef struct {
  const void *limbs;
  int size; // negative for a negative number
} Exact;

typedef enum {
  TERM_ERROR,   // only while checking
  TERM_INTEGER, // only while checking: an untyped integer
  TERM_FLOAT,   // only while checking: an untyped float
  TERM_TEXT,
  TERM_SCALAR,
  TERM_VARIABLE,
  TERM_CONSTANT,  // a `const` that is not a plain scalar; the operand is its value
  TERM_OPERATION, // element by element
  TERM_CHOICE,    // `?:`, `&&` and `||`, as a condition and two sides
  TERM_CALL,
  TERM_BUILTIN,
  TERM_SUBSCRIPT,
  TERM_GATHER,
  TERM_FILTER,
  TERM_LIST,
  TERM_COMPREHENSION,
} TermKind;

struct Term {
  TermKind kind;
  Type type;     // while it is untyped, the type it takes with no context
  Types results; // of a call, a `reduce` or a `scan`, which may give any number of values
  Span span;
  // All the terms under it. The array of a subscript and the element of a `for` come first, and then the
  // terms that `subscripts` and `ranges` point to.
  Terms operands;
  bool untyped;    // its element type waits for a context
  bool fractional; // it is untyped, and makes sense only as a float
  bool writes;     // it passes an inout argument somewhere
  bool calls;      // it calls a function somewhere
  int depth, size; // of the tree
  union {
    Exact integer;
    const char *text; // of a string or an untyped float
    doall_scalar scalar;
    Variable *variable;
    const Constant *constant;
    struct {
      IrOp op;
      bool swapped; // the operands are evaluated in order, and then exchanged, as for `>`
    } operation;
    struct {
      const Function *function;
      bool elementwise;
    } call;
    struct {
      const Builtin *which; // NULL for a comprehension
      Ranges ranges;
      int axis; // -1 for all
      bool keepdims;
      int order[DOALL_MAX_RANK]; // of a transpose
      const Combining *combining;
    } builtin;
    Subscripts subscripts;
  };
};

typedef enum {
  STEP_DECLARE,
  STEP_ASSIGN,
  STEP_UPDATE,
  STEP_LOOP,
  STEP_WHILE,
  STEP_IF,
  STEP_PAR,
  STEP_EVALUATE,
  STEP_RETURN,
  STEP_BREAK,
  STEP_CONTINUE,
} StepKind;

// Where a statement has `values`, there is one for each target, or a single call that supplies them all.
struct Step {
  StepKind kind;
  Span span;
  bool returns; // it is a return, or holds one
  union {
    struct {
      Variables variables;
      const Declared *declared; // may be NULL
      Terms values;             // none for variables that start at zero
    } declare;
    struct {
      Terms places, values;
      IrOp op; // of an update
    } assign;
    // A `do`, a `doall` or a `while`; a `par` has only `body` and `written`.
    struct {
      Range range;
      Term *condition;
      bool doall, breaks, continues;
      Steps body;
      Variables written; // in the body of a claim
    } loop;
    struct {
      Term *condition;
      Steps then, otherwise;
    } branch;
    Term *call;
    Terms values; // of a return
  };
};

typedef struct {
  Variable *variable; // a result that is not a variable has one too, which nothing can name
  Declared declared;
  bool inout;
  bool assignable; // a result that is a variable
} Slot;
typedef LIST(Slot) Slots;

struct Function {
  const char *name;
  Span span;
  Slots parameters, results;
  Steps body;
  bool recursive;
  bool prints;        // directly or through calls
  bool keeps_results; // some path ends with the results as they are
  bool falls_through; // some path reaches the closing brace
  int returns;        // the number of return statements
};

typedef struct {
  LIST(Function *) functions;
  Function *default_entry;
} Program;

static inline bool variable_is_assignable(const Variable *variable) {
  return variable->kind == VARIABLE_VAR || variable->kind == VARIABLE_INOUT;
}

// The variable under any number of subscripts, or NULL.
Variable *term_root(const Term *term);
// Whether two terms are written identically.
bool term_equal(const Term *a, const Term *b);
// Visits a term and everything under it, until a visit returns true.
typedef bool TermVisitor(const Term *term, void *context);
bool term_any(const Term *term, TermVisitor *visit, void *context);
bool term_prints(const Term *term);
int term_value_count(const Term *term);
Type term_value_type(Terms values, int index); // of one of the `values` of a statement
bool term_is_bool(const Term *term, bool truth);

bool declared_is_open(const Declared *declared); // whether some extent is a `?`
// The rank and the stretching dimensions of two types taken together. The element is that of `a`.
Type type_broadcast(Type a, Type b);

#endif
