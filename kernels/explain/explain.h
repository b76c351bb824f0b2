// Gathers what the compiler decides as it compiles an entry point, and puts it into words.
#ifndef DOALL_KERNELS_EXPLAIN_H
#define DOALL_KERNELS_EXPLAIN_H

#include "doall/explain.h"
#include "frontend/depend/depend.h"
#include "kernels/schedule/record.h"

typedef LIST(const char *) Words;

// A dependence with the statements at its ends.
typedef struct {
  doall_dependence report;
  const IrStmt *from, *to;
  bool indirect; // a subscript at one end is not known until the program runs
} Link;
typedef LIST(Link) Links;

// All the copies of one loop of the source.
typedef struct {
  LIST(IrSourceLoop *) copies;
  Span span, statement;
  LoopRecord record;
  Links links;
  Words kernels;
  bool overlapping;    // some copy is in a function whose inout parameters may overlap
  bool holds_parallel; // some loop or array expression inside it is parallel
} ExplainedLoop;

typedef struct {
  Span span;
  LIST(doall_dependence) after;
} ExplainedStatement;

// A dependence for the graphs, which tell apart the statements that share a line.
typedef struct {
  doall_dependence report;
  Span from, to;
  const ExplainedLoop *loop; // that carries it, or NULL
} Arrow;

typedef struct {
  Span span;
  const char *failure;
  bool in_loop;
} ExplainedCheck;

// A kernel that comes from array expressions, and from no loop of the source.
typedef struct {
  Span span;
  const char *name;
} ArrayKernel;

typedef struct {
  Unit *unit;
  IrFunction *entry;
  LIST(ExplainedLoop *) loops;
  LIST(ExplainedStatement) statements;
  LIST(ExplainedCheck) checks;
  LIST(ArrayKernel) array_kernels;
  LIST(Arrow) arrows;
} Explainer;

// The steps, each named for the stage of the IR that it reads.
Explainer *explain_lowered(Unit *unit, IrFunction *entry);
void explain_scheduled(Explainer *explainer);
// The result lives in the unit.
doall_explanation explain_mapped(Explainer *explainer);

// What there is to say about a loop: its verdict, and then one fact to a line.
Words explain_remarks(const Explainer *explainer, const ExplainedLoop *loop);
Words explain_while_remarks(Unit *unit);
const char *explain_verdict(const ExplainedLoop *loop);
const char *explain_kind(DependKind kind);
void explain_add_word(Unit *unit, Words *words, const char *word); // unless it is there

// For the files of this folder.
Links explain_dependences(Unit *unit, IrFunction *function, IrStmt *loop);
void explain_statements(Explainer *explainer, IrFunction *function);
const char *explain_reason(Unit *unit, const ExplainedLoop *loop);
const char *explain_listing(const Explainer *explainer);
const char *explain_method(Method method);

#endif
