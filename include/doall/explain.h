// What the compiler decides about each loop of an entry point. Link with the library doall.
#ifndef DOALL_EXPLAIN_H
#define DOALL_EXPLAIN_H

#include "doall/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

// A dependence of the program as it is written. Places are line numbers.
typedef struct {
  const char *kind; // "flow", "anti", "output" or, between statements, "control"
  const char *on;   // a variable; NULL for "control"
  int from, to;
  // The rest are only for a dependence that a loop carries.
  bool constant; // whether there is one `distance`, in iterations
  int64_t distance;
  bool circular;
} doall_dependence;

typedef struct {
  const char *file, *variable;
  int line;
  bool parallel;       // some form of it runs every statement's iterations at the same time
  bool partly;         // only some statements'
  const char *verdict; // of a doall, "proved" or "checked"; otherwise NULL
  const char *reason;  // why it stays in order or cannot be a kernel; otherwise NULL
  const char *const *how, *const *kernels;
  const doall_dependence *dependences;
  int how_count, kernel_count, dependence_count;
} doall_loop_report;

typedef struct {
  const char *file;
  int line;
  const doall_dependence *after; // on the earlier statements of its block
  int after_count;
} doall_statement_report;

// A check that remains to be made at run time.
typedef struct {
  const char *file, *failure;
  int line;
  bool in_loop;
} doall_check_report;

// What a statement needs of an array or a scalar, when there are several places.
typedef struct {
  const char *name;
  const char *part;  // "block", "halo", "rows", "whole", "merged" or, of a scalar, "partial"
  const char *words; // what that means for what is sent
  bool written;
} doall_split_array;

typedef struct {
  const char *file;
  int line;
  const char *variable; // of a loop, or NULL
  const char *how;      // "split", "in turn", "one place" or "everywhere"
  const doall_split_array *arrays;
  int array_count;
} doall_split_report;

typedef struct {
  const char *listing; // the source, annotated with all of the following
  const doall_loop_report *loops;
  const doall_statement_report *statements;
  const doall_check_report *checks;
  int loop_count, statement_count, check_count;
  const doall_split_report *splits; // only with the option `spread`
  int split_count;
} doall_explanation;

// Plans the entry point, and what it calls, for this machine's CPU, or for a typical GPU under that mapping.
// It needs no device and no C compiler.
doall_explanation *doall_explain(const doall_compile_options *options, doall_error *error);
void doall_explanation_release(doall_explanation *explanation);

typedef enum {
  DOALL_GRAPH_DATA,    // the flow, anti and output dependences between statements
  DOALL_GRAPH_CONTROL, // the choices that decide whether each statement runs
  DOALL_GRAPH_TASKS,   // a Petri net of the forks, joins and choices
} doall_graph;

// These plan as doall_explain does, and give UTF-8 text in memory to pass to free.
// One graph, in Graphviz's language.
char *doall_explain_dot(const doall_compile_options *options, doall_graph graph, doall_error *error);
// A page that needs no other file. Graphviz's `dot`, found on $PATH, lays out its graphs.
char *doall_explain_html(const doall_compile_options *options, doall_error *error);

#ifdef __cplusplus
}
#endif

#endif
