// One compilation: its memory, its source files and its messages.
#ifndef DOALL_UNIT_H
#define DOALL_UNIT_H

#include "frontend/base/arena.h"

#include <stdbool.h>

typedef struct {
  const char *path; // as the user wrote it
  const char *text;
  int length;
  const int *lines; // NULL, or what source_count_lines found
} Source;

// Bytes `start` up to `end` of a file. A zeroed Span is nowhere.
typedef struct {
  const Source *source;
  int start, end;
} Span;

// A stretch of source to underline, with words beside it or NULL.
typedef struct {
  Span span;
  const char *label;
} Mark;

// One message, for an editor: its words and its notes, without the position and the excerpt.
typedef struct {
  LIST(Mark) marks;
  Text text;
} Diagnostic;

enum { SHARED_INTEGERS = 65 };

typedef struct {
  Arena arena;
  LIST(const char *) paths; // of the source files that have been loaded
  LIST(Source) sources;     // the same files with their texts, under every path that has led to one
  Text messages;
  LIST(Diagnostic) diagnostics;
  int error_count;
  int variable_count; // numbers the IR's variables
  int budgets_spent;  // how many questions isl has given up on
  int hard_questions; // how many have had a deep nest or many divisions
  bool strict_fp;
  bool spread;  // loops are split between places, and arrays may be streamed
  double grain; // the least work that is worth a task, or 0 for the default
  bool forks;   // the host code that was emitted has tasks
  struct IrExpr *small_integers[SHARED_INTEGERS]; // from zero up; each is made once
} Unit;

static inline bool same_span(Span a, Span b) {
  return a.source == b.source && a.start == b.start && a.end == b.end;
}
static inline bool span_contains(Span outer, Span inner) {
  return outer.source == inner.source && outer.start <= inner.start && inner.end <= outer.end;
}

// Makes span_line quick, however long the file is.
void source_count_lines(Unit *unit, Source *source);
int span_line(Span span); // from 1, or 0 for nowhere
const char *span_text(Unit *unit, Span span);
const char *span_position(Unit *unit, Span span); // FILE:LINE:COL
// The whole line in which a span starts, without its line end.
Span span_whole_line(Span span);
// The columns that a terminal gives to a span within one line.
int span_width(Span span);
// Valid UTF-8 on one line: tabs become spaces, and control characters and broken UTF-8 question marks.
const char *text_printable(Unit *unit, const char *text);
// The numbered source lines of the marks: the first is underlined ^~~~ and the others ~~~~.
const char *span_excerpt(Unit *unit, const Mark *marks, int count);

// Starts a message: the position of the first mark, the words, and the excerpt.
void report_marked(Unit *unit, const Mark *marks, int count, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void report_error(Unit *unit, Span span, const char *format, ...) __attribute__((format(printf, 3, 4)));
// These add a line to the last message.
void report_note(Unit *unit, const char *format, ...) __attribute__((format(printf, 2, 3)));
void report_help(Unit *unit, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
