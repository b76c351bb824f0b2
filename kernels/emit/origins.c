#include "kernels/emit/origins.h"

#include "kernels/emit/spelling.h"

#include <string.h>

// The lines of one file, in order. It is the file in which the kernel's loop was written.
typedef struct {
  Unit *unit;
  const Source *source;
  Span last;
  LIST(int) lines;
} Lines;

static bool add_line(IrStmt *stmt, void *context) {
  Lines *found = context;
  Span span = stmt->origin ? stmt->origin->span : stmt->span;
  if (!found->source) found->source = span.source;
  if (!span.source || span.source != found->source || same_span(span, found->last)) return false;
  found->last = span;
  int line = span_line(span);
  EACH (known, found->lines)
    if (*known == line) return false;
  PUSH(&found->unit->arena, found->lines, line);
  for (int *at = found->lines.items + found->lines.count - 1; at > found->lines.items && at[-1] > line;
       at--) {
    at[0] = at[-1];
    at[-1] = line;
  }
  return false;
}

static const char *describe(Writer *w, const char *kernel) {
  Lines found = {.unit = w->unit};
  EACH (launch, w->emitter->launches)
    if (strcmp(launch->kernel, kernel) == 0) ir_any_stmt(ir_only((IrStmt **)&launch->stmt), add_line, &found);
  if (!found.source) return "{NULL, NULL, 0}";
  Text lines = {0};
  EACH (line, found.lines) writer_item(w, &lines, "%d", *line);
  return FORMAT(w, "{%s, (const int[]){%s}, %d}", spell_string(w->unit, found.source->path), lines.text,
                found.lines.count);
}

Strings origins_rows(Writer *w) {
  Strings rows = {0};
  EACH (kernel, w->emitter->kernels) PUSH(&w->unit->arena, rows, describe(w, kernel->name));
  return rows;
}
