// What the parts of lowering share.
#ifndef DOALL_LOWERING_H
#define DOALL_LOWERING_H

#include "frontend/ir/build.h"
#include "frontend/ir/walk.h"
#include "frontend/types/typed.h"

// How one dimension of a view runs through its array.
typedef struct {
  int dimension;
  IrExpr *step;
} Axis;

// What an expression gives. An array is *delayed*: it is a shape, and a template for the code that computes
// the element at `index`. Whoever consumes it copies the template into their own loops, so a chain of array
// operations makes no temporary. The template reads memory when it is consumed, and not when it was made.
typedef struct {
  doall_type type;
  int rank;
  unsigned stretch; // as in a Type
  IrExpr **extent;  // these load nothing
  IrVar **index;
  IrBlock setup; // runs before `element`; a scalar has none
  IrExpr *element;
  Axis *axes; // makes it a *view*: a cell, an element or a section, whose `element` is a place
  bool owned; // a view of the first rows of an array that nothing else names
} Value;
typedef LIST(Value *) Values;

typedef struct {
  const Variable *variable;
  Value *value;
} Binding;

// One run of a function's body, which is either the function being lowered or one inlined into it.
typedef struct {
  const Function *function;
  LIST(Binding) bindings;
  bool inlined;
  IrStmt *break_scope, *continue_scope;
  IrExpr ***result_extents; // for each result, with NULL for a `?`
  Values results;           // their memory, or NULL for those that need none
  IrStmt *return_scope;     // of an inlined body that returns from more than its end
  int first_local;          // the variables from this id on are its own
} Frame;

typedef struct {
  const Constant *constant;
  Value *value;
} Hoisted;

typedef struct {
  const Function *function;
  IrFunction *lowered;
} Version;

typedef struct {
  Unit *unit;
  Arena *arena;
  IrBuilder b;
  Frame *frame;
  LIST(Version) versions; // every function of the IR, including those whose bodies are still to come
  IrFunction *function;
  IrBlock prologue; // computes the consts that the function uses
  LIST(Hoisted) hoisted;
  IrMap changeable; // the memory of the variables that can still be assigned to
  IrMap intervals;
  IrVars contested;   // the memory that the claims around this point write
  int parallel_depth; // counts the claims and the compiler's loops around this point
  bool in_combiner;
  int depth, work;
  jmp_buf too_large;
} Lowering;

// lower.c
// Counts work and depth against the limits of the compiler. The caller lowers `depth` afterwards.
void descend(Lowering *l, Span span);
IrFunction *called_version(Lowering *l, const Function *function, bool overlapping);

// frames.c
void bind_variable(Lowering *l, const Variable *variable, Value *value);
Value *bound_value(const Lowering *l, const Variable *variable); // NULL before its declaration
// The size that takes its value from this dimension of the parameter, or NULL.
const Variable *size_given(const Function *function, const Slot *parameter, int dimension);
// Binds the parameters and sizes of the current frame, and checks the other extents. `spans` are those of the
// arguments, or NULL at the top of a function.
void bind_parameters(Lowering *l, Values arguments, const Span *spans);
// These lower the body of the current frame, whose parameters are bound.
void lower_body(Lowering *l);
Values inline_body(Lowering *l);
void lower_return(Lowering *l, const Step *step);

// value.c
Value *value_scalar(Lowering *l, IrExpr *expr);
Value *value_of_var(Lowering *l, IrVar *var); // a view of all of a cell or an array
Value *value_copy(Lowering *l, const Value *value);
Value *value_with_span(Lowering *l, const Value *value, Span span); // of the access, if it is a view
// Statements emitted between a beginning and the end are the template. For a scalar they are emitted in
// place.
Value *value_begin(Lowering *l, int rank, IrExpr *const *extents, IrExpr **index);
Value *value_extend(Lowering *l, const Value *first, IrExpr **index); // begins with the template of another
Value *value_end(Lowering *l, Value *value, IrExpr *element);
IrExpr *value_at(Lowering *l, const Value *value, IrExpr *const *index);
Value *value_cast(Lowering *l, Value *value, doall_type type);
void loops_begin(Lowering *l, int rank, IrExpr *const *extents, IrExpr **index, IrLoopMode mode);
void loops_end(Lowering *l, int rank);
IrExpr *loop_begin(Lowering *l, const char *name, IrExpr *low, IrExpr *high, IrLoopMode mode);
IrExpr *temporary(Lowering *l, const char *name,
                  IrExpr *expr); // a value that names it, unless it is a constant
IrExpr *temporary_cell(Lowering *l, const char *name, IrExpr *start);
IrExpr *steady(Lowering *l, const char *name, IrExpr *expr); // the same value, small and loading nothing
Value *value_allocate(Lowering *l, const char *name, doall_type type, int rank, IrExpr *const *extents);
void value_fill(Lowering *l, const Value *target, const Value *source); // of one shape, or from a scalar
Value *value_stored(Lowering *l, const Value *value);                   // in an array of its own
// A result of a scope or a call, whose extents are defined with it.
IrVar *new_result_var(Lowering *l, const char *name, doall_type type, int rank);
IrOperand value_operand(Lowering *l, const Value *view);
bool value_is_first_rows(const Value *value); // of a row-major array, and perhaps all of them
bool value_is_whole(const Value *value);
Value *value_whole(Lowering *l, Value *value);

// delay.c: when a delayed array must be stored.
bool value_may_fail(const Value *value);
bool value_has_loops(const Value *value);
bool value_is_trivial(const Value *value);
bool may_alias(const Lowering *l, const IrVar *a, const IrVar *b);
bool aliases_any(const Lowering *l, const IrVar *var, IrVars others);
bool value_reads_any(Lowering *l, const Value *value, IrVars memory);
bool value_overlaps(Lowering *l, const Value *source, const Value *target);
IrVars term_written(Lowering *l, const Term *term);
Value *value_evaluated(Lowering *l, Value *value); // for one who may not consume every element
Value *value_reusable(Lowering *l, Value *value);  // for one who may consume an element any number of times
// Keeps a value as it is now while the given terms are evaluated.
Value *value_kept(Lowering *l, Value *value, Term *const *later, int count);
void value_read_whole(Lowering *l, const Value *value);
bool is_speculable(Lowering *l, IrBlock block, IrExpr *expr); // whether evaluating it unasked is harmless

// bounds.c
void emit_check(Lowering *l, Span span, IrExpr *condition, const char *message, IrExpr *const *values,
                int count);
#define CHECK(l, span, condition, message, ...)                                                              \
  emit_check(l, span, condition, message, (IrExpr *[]){__VA_ARGS__},                                         \
             sizeof((IrExpr *[]){__VA_ARGS__}) / sizeof(IrExpr *))
void note_value(Lowering *l, const IrVar *var, IrExpr *value);    // remembers how large it can be
IrExpr *not_negative(Lowering *l, IrExpr *expr);                  // max(expr, 0)
IrExpr *as_index(Lowering *l, const char *name, IrExpr *integer); // a steady i64; a u64 saturates
IrExpr *as_extent(Lowering *l, IrExpr *integer, Span span);       // likewise, and checked
// A range as a counter from `low` up to `high`, and the user's variable in terms of the counter.
typedef struct {
  IrExpr *low, *high;
  IrExpr *first, *step; // NULL when the counter is the variable
} Counter;
Counter lower_range(Lowering *l, const Range *range);
IrExpr *counter_trips(Lowering *l, Counter counter); // not negative
IrExpr *counter_variable(Counter counter, IrExpr *count);
IrStmt *range_begin(Lowering *l, const Range *range, Counter counter, IrLoopMode mode); // binds its variable

// broadcast.c
void check_same_extent(Lowering *l, const Value *a, int a_dimension, const Value *b, int b_dimension,
                       const char *problem, Span span);
void check_fits(Lowering *l, const Value *value, const Value *shape, Span span);
Value *value_stretched(Lowering *l, Value *value, const Value *shape); // which it is known to fit
void broadcast_together(Lowering *l, Values values, Span span);        // in place
// Converts and broadcasts a value to a declared type, whose NULL extents are `?`.
Value *value_conformed(Lowering *l, Value *value, Type type, IrExpr *const *extents, Span span);
IrExpr **lower_extents(Lowering *l, const Declared *declared);

// expressions.c
Value *lower_term(Lowering *l, const Term *term);
Values lower_values(Lowering *l, const Term *term); // of a term that gives any number
Values lower_operands(Lowering *l, Terms terms);    // from left to right, with all the values of each
// Likewise, but only the first `count`. The rest are terms that the caller will evaluate next.
Values lower_first_operands(Lowering *l, Terms terms, int count);
IrExpr *name_if_deep(Lowering *l, const Term *term, IrExpr *result);

// choice.c
// Code that runs only under a condition, and what it gives.
typedef struct {
  IrBlock block;
  IrExpr *result;
} Lazy;
Lazy lazy_term(Lowering *l, const Term *term);
Lazy lazy_element(Lowering *l, const Value *value, IrExpr *const *index);
IrExpr *choose(Lowering *l, IrExpr *condition, Lazy then, Lazy otherwise);
Value *lower_choice(Lowering *l, const Term *term);
Terms conjuncts(Lowering *l, const Term *condition); // the parts of a chain of `&&`

// subscripts.c
Value *lower_subscript(Lowering *l, const Term *term);
Value *lower_gather(Lowering *l, const Term *term);
Value *lower_filter(Lowering *l, const Term *term);

// shapes.c
Value *lower_list(Lowering *l, const Term *term);
Value *lower_comprehension(Lowering *l, const Term *term);
Value *lower_shape_builtin(Lowering *l, const Term *term);

// reductions.c
Value *lower_reduction(Lowering *l, const Term *term);
Value *lower_product(Lowering *l, const Term *term);
Value *lower_prefix(Lowering *l, const Term *term);
Values lower_general(Lowering *l, const Term *term);

// order.c
Value *lower_sort(Lowering *l, const Term *term);
Value *lower_search(Lowering *l, const Term *term);

// calls.c
Values lower_call(Lowering *l, const Term *term);

// assignments.c
void lower_declaration(Lowering *l, const Step *step, bool in_par);
void lower_assignment(Lowering *l, const Step *step);
void assign_values(Lowering *l, Values targets, Values values, Span span);
// Makes a value the memory of a variable, which takes the variable's name.
Value *value_named(Lowering *l, Value *view, const Variable *variable);
Value *new_zeroed(Lowering *l, const Variable *variable, IrExpr *const *extents);

// statements.c
void lower_steps(Lowering *l, Steps steps);
// Stamps what is emitted from now on as a statement's, and gives what to pass to `leave_step`.
const IrOrigin *enter_step(Lowering *l, const Step *step);
void leave_step(Lowering *l, const IrOrigin *outer);

#endif
