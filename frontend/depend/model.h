// A function as the analyses see it: for each statement, what is known there and which memory it touches.
// Building a model asks isl nothing. It is valid until the function changes.
#ifndef DOALL_MODEL_H
#define DOALL_MODEL_H

#include "frontend/depend/term.h"
#include "frontend/ir/walk.h"

typedef enum {
  FACT_BOUND, // of a loop variable or a position
  FACT_GUARD, // from an `if` or a leave; with the bounds, these say exactly when a statement runs
  FACT_CHECK, // otherwise the run has failed
} FactKind;

typedef struct Fact {
  FactKind kind;
  Term *condition;
  const struct Fact *earlier;
} Fact;

// A statement, and the moment before it runs.
typedef struct Point {
  IrStmt *stmt;
  int time, end;        // its place among the model's points, and that of the last point inside it
  struct Point *parent; // the statement around it
  int branch, index;    // which of the parent's blocks it is in, and where
  struct Point *loop;   // the innermost loop around it
  int depth;            // how many loops are around it
  const Fact *facts;
  int first_access, end_access; // its own accesses and those inside it
  Terms terms;                  // a check's condition, then its values
  // For a loop. A repeat has a counter too, from zero and without bounds.
  Term *counter, *shown;
  bool exits; // it may be left early
} Point;

typedef struct {
  Point *point;
  IrVar *var; // memory or, for a value that one statement of a par defines, that value
  doall_access kind;
  bool reads, writes;
  bool possible;      // a called function may make it, to any of these elements
  bool suspect;       // it may break a claim that is being tracked
  IrExpr *place;      // NULL unless it is to one element of memory
  IrOperand *section; // NULL unless it is to an operand; with neither, all of `var` is touched
  Term *value;        // what is loaded or stored, where there is a place
  Term *subscripts[IR_MAX_RANK], *extents[IR_MAX_RANK];
  const Fact *facts;
  Span span;
} Access;

// An expression that has a term's value before each statement later than `from`, up to `*until`. For the
// contents of an array there is no expression, only the times.
typedef struct Name {
  IrExpr *expr;
  int from;
  const int *until;
  struct Name *next;
} Name;

typedef struct Model Model;
typedef struct {
  IrStmt *focus; // if set, the model has only this statement, those inside it and those around it
  // Loops may be taken to make any number of iterations. Otherwise none makes DOALL_EXTENT_LIMIT, which no
  // run could finish, so that a[4 * i] does not meet itself by wrapping.
  bool endless;
  // Is called before each statement is modelled. It may use model_term, and change the expressions.
  void (*visit)(Model *model, Point *point);
} ModelOptions;

struct Model {
  Unit *unit;
  IrFunction *function;
  ModelOptions options;
  Arena arena;
  TermTable terms;
  LIST(Point *) points; // in the order of the text
  LIST(Access *) accesses;
  Point *focus;
  IrMap variables;
  struct isl_ctx *isl; // made by affine_begin
  int marks;
  int deepest;        // the most loops around any point
  int most_divisions; // in any term that isl has been given
};

Model *model_create(Unit *unit, IrFunction *function, ModelOptions options);
void model_release(Model *model); // after every isl object that came from it

// The term of an expression. Loads give what memory holds at the statement being visited, so once the model
// is complete the expression must load nothing. A value that the model has not met becomes a new input.
Term *model_term(Model *model, IrExpr *expr);
// The statement that defines a variable; NULL for a parameter.
Point *model_definition(const Model *model, const IrVar *var);
// Whether a variable is an inout parameter that may share memory with the others.
bool model_may_overlap(const Model *model, const IrVar *var);
// The conjunction of the facts of one kind, from `facts` back to but not including `until`.
Term *model_conjunction(Model *model, const Fact *facts, const Fact *until, FactKind kind);

static inline bool point_contains(const Point *outer, const Point *inner) {
  return inner && outer->time < inner->time && inner->time <= outer->end;
}

// For model.c and access.c.
const Fact *model_assume(Model *model, const Fact *facts, FactKind kind, Term *condition);
void access_record(Model *model, Point *point);             // before the statement is modelled
void access_record_definitions(Model *model, Point *point); // after it

#endif
