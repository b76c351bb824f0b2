// One compilation: its memory, its source files and its messages.
#ifndef DOALL_UNIT_H
#define DOALL_UNIT_H

#include "frontend/base/arena.h"

#include <stdbool.h>

typedef struct {
  const char *path; // as the user wrote it
  const char *text;
  int length;
} Source;

// Bytes `start` up to `end` of a file. A zeroed Span is nowhere.
typedef struct {
  const Source *source;
  int start, end;
} Span;

typedef struct {
  Arena arena;
  Text messages;
  int error_count;
  int variable_count; // numbers the IR's variables
  int budgets_spent;  // how many questions isl has given up on
  bool strict_fp;
} Unit;

// A stretch of source to underline, with words beside it or NULL.
typedef struct {
  Span span;
  const char *label;
} Mark;

int span_line(Span span); // from 1, or 0 for nowhere
const char *span_text(Unit *unit, Span span);
const char *span_position(Unit *unit, Span span); // FILE:LINE:COL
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
