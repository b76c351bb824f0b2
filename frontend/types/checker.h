// What the parts of the type checker share. A part that finds a mistake reports it and gives a TERM_ERROR,
// and every part passes such a term on in silence, so that one mistake makes one message.
#ifndef DOALL_CHECKER_H
#define DOALL_CHECKER_H

#include "frontend/frontend.h"
#include "frontend/types/typed.h"

// The compiler is recursive, and these keep it well inside an ordinary stack.
enum { MAX_NESTING = 1200, MAX_TERM_SIZE = 1 << 20 };

typedef enum { GLOBAL_UNSEEN, GLOBAL_CHECKING, GLOBAL_CHECKED, GLOBAL_BROKEN } GlobalState;

// A type, a const or a function. The state of a function is that of its signature.
typedef struct Global {
  const AstDefinition *definition;
  const AstFile *file;
  GlobalState state;
  const AstExpr *override; // from -D
  doall_type aliased;
  Constant constant;
  Function function;
  LIST(struct Global *) uses; // the functions and consts that it names
  Span print;                 // a `print` that it reaches
  int visit;
} Global;

// A loop or a par around the statement that is being checked.
typedef struct Enclosure {
  Step *step;
  struct Enclosure *outer;
} Enclosure;

// Where in a definition the checker is.
typedef struct {
  Global *owner;
  const AstFile *file;
  Variables visible;
  Enclosure *enclosure;
  int loop_depth;
  const char *silent; // names the construct around, if it may not print
  bool in_generator, in_signature;
} Context;

// A call from a construct that may not print.
typedef struct {
  Span span;
  Global *callee;
  const char *construct;
} SilentCall;

typedef struct {
  Unit *unit;
  Arena *arena;
  SourceIndex *index; // NULL unless a tool asked for one
  LIST(Global *) globals;
  LIST(SilentCall) silent_calls;
  Context at;
  int nesting;
  bool too_deep; // a limit has been reported
  bool bad_define;
} Checker;

// names.c
Variable *find_variable(const Checker *c, const char *name);
Global *find_global(const Checker *c, const char *name); // only those that the file sees
bool find_scalar_type(const char *name, doall_type *type);
const char *find_number(const char *name); // the digits of `pi`, `inf` or `nan`
Variable *new_variable(Checker *c, AstName name, VariableKind kind, Type type);
void declare_variable(Checker *c, Variable *variable);
typedef enum { WANT_VALUE, WANT_FUNCTION, WANT_TYPE } Wanted;
void report_unknown(Checker *c, AstName name, Wanted wanted);
const char *closest_global(const Checker *c, const char *name); // in any file; may be NULL

// globals.c
bool resolve_element(Checker *c, AstName name, doall_type *element);
bool resolve_type(Checker *c, const AstType *written, Type *type);
Terms check_extents(Checker *c, const AstType *written, bool may_be_open);
// Checks that a value has a dimension for each `?` of the type that it is given.
void check_open_extents(Checker *c, const Declared *declared, Type given, Span span);
bool resolve_signature(Checker *c, Global *function);
bool resolve_constant(Checker *c, Global *constant);
void note_use(Checker *c, Global *used, Span span);

// defines.c
void read_defines(Checker *c, const char *const *defines, int count);
bool override_alias(Checker *c, Global *alias);
Term *override_constant(Checker *c, const Global *constant, const Term *original);

// terms.c
Term *error_at(Checker *c, Span span, const char *format, ...) __attribute__((format(printf, 3, 4)));
// Adds a remedy to the last message, and gives an error.
Term *with_help(Checker *c, const char *format, ...) __attribute__((format(printf, 2, 3)));
Term *error_term(Checker *c);
static inline bool is_error(const Term *term) { return term->kind == TERM_ERROR; }
bool any_error(Terms terms);
bool enter_nesting(Checker *c, Span span); // when it succeeds, the caller lowers `nesting` afterwards
Terms terms_of(Checker *c, Term *const *terms, int count);
#define TERMS(c, ...) terms_of(c, (Term *[]){__VA_ARGS__}, sizeof((Term *[]){__VA_ARGS__}) / sizeof(Term *))
// Gives an error when an operand is one, or when the term is too large.
Term *new_term(Checker *c, TermKind kind, Type type, Span span, Terms operands);
Term *copy_term(Checker *c, const Term *term, Span span);
Term *scalar_term(Checker *c, doall_type type, doall_scalar value, Span span);
Term *float_term(Checker *c, const char *text, Span span);
Term *variable_term(Checker *c, Variable *variable, Span span);
const char *type_text(Checker *c, Type type); // with its article, as in "an f64 array of rank 2"
const char *plural(int count);
// These add to the index, if there is one.
Term *mention_term(Checker *c, Span span, Term *term);
void mention_variable(Checker *c, Span span, const Variable *variable);

// conversions.c
bool widens(doall_type from, doall_type to);
// Gives an untyped term the type of its context. Only a part that is typed can make the result differ.
Term *settle(Checker *c, Term *term, doall_type context);
Term *settle_alone(Checker *c, Term *term);
// Converts the terms to one element type, unless all are untyped. `what` names them in a message.
bool unify(Checker *c, Terms terms, const char *what);
doall_type untyped_default(Terms terms);
Term *make_cast(Checker *c, doall_type type, Term *term, Span span);
typedef enum { AS_STORED, AS_ARGUMENT } Passing;
bool check_passable(Checker *c, Type from, Type to, Passing passing, Span span);
Term *coerce(Checker *c, Term *term, Type to, Passing passing);

// operators.c
Term *make_operation(Checker *c, IrOp op, Terms operands, Span span);
Term *make_comparison(Checker *c, IrOp op, bool swapped, Terms operands, Span span);
Term *make_choice(Checker *c, Terms operands, Span span);
Term *make_list(Checker *c, Terms items, Span span);
Term *make_operator(Checker *c, AstOperator op, Terms operands, Span span);
IrOp operator_op(AstOperator op);

// expressions.c
Term *check_expr(Checker *c, const AstExpr *expr);          // one value, which may be untyped
Term *check_typed(Checker *c, const AstExpr *expr);         // one value, with no context
Term *check_values(Checker *c, const AstExpr *expr);        // any number of values
Term *as_integer(Checker *c, Term *term, const char *what); // a scalar of any integer type
Term *as_bools(Checker *c, Term *term, const char *what);
Term *check_condition(Checker *c, const AstExpr *expr);
Range check_range(Checker *c, const AstRange *range); // its variable is not declared
// Checks `element for ranges`. The result is a comprehension, whose type is still that of the element.
Term *check_generator(Checker *c, const AstExpr *element, AstRanges ranges, bool independent, Span span);
// Checks that a term can be written to, and records that it is. `action` completes "cannot ...".
bool check_place(Checker *c, const Term *place, const char *action);

// calls.c
Term *check_call(Checker *c, const AstExpr *call);
Term *refuse_generator(Checker *c, const AstExpr *call);
Term *apply_function(Checker *c, Global *callee, Terms arguments, Span span);

// builtin_calls.c
Term *check_builtin(Checker *c, const Builtin *builtin, const AstExpr *call);
bool is_written_one(const AstExpr *extent); // such an extent stretches
Term *make_product(Checker *c, Terms operands, Span span);

// statements.c
void check_body(Checker *c, Global *function);

#endif
