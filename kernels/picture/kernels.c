// Each kernel in the page, beside the lines that it came from.
#include "frontend/ir/walk.h"
#include "kernels/picture/picture.h"

#include <string.h>

typedef struct {
  const Picture *picture;
  const Source *source;
  bool *shown; // by line number
  bool any;
  const IrOrigin *last;
} Lines;

static void show_span(Lines *lines, Span span) {
  if (span.source != lines->source) return;
  int last = span_line((Span){span.source, span.end, span.end});
  for (int number = span_line(span); number <= last; number++) lines->shown[number] = true;
  lines->any = true;
}

// The statement that an inlined one was called from belongs to the kernel's story too.
static bool show_origin(IrStmt *stmt, void *context) {
  Lines *lines = context;
  if (!stmt->origin || stmt->origin == lines->last) return false;
  lines->last = stmt->origin;
  show_span(lines, stmt->origin->span);
  for (const IrOrigin *origin = stmt->origin; origin->parent; origin = origin->parent) {
    const Node *caller = outline_find(lines->picture, origin->parent->span);
    if (caller && !span_contains(origin->parent->span, origin->span)) show_span(lines, caller->head);
  }
  return false;
}

static void draw_origins(Picture *picture, const Emitted *emitted, const char *kernel) {
  AstFiles files = picture->index.files;
  for (int i = files.count - 1; i >= 0; i--) {
    const Source *source = files.items[i]->source;
    int count = span_line((Span){source, source->length, source->length});
    Lines lines = {picture, source, .shown = NEW_ARRAY(&picture->unit->arena, bool, count + 1)};
    EACH (launch, emitted->launches) {
      if (strcmp(launch->kernel, kernel) != 0) continue;
      ir_any_stmt(launch->stmt->launch.body, show_origin, &lines);
      // The kernel that clears a result comes from no statement, only from the function's signature.
      if (!launch->stmt->origin) show_span(&lines, launch->stmt->span);
    }
    if (!lines.any) continue;
    if (files.count > 1) DRAW(picture, "<h4>%s</h4>\n", as_html(picture, source->path));
    source_draw_lines(picture, source, lines.shown);
  }
}

static void draw_definition(Picture *picture, const Emitted *emitted, const char *kernel) {
  Arena *arena = &picture->unit->arena;
  const EmittedLaunch *launch = emitted->launches.items;
  while (strcmp(launch->kernel, kernel) != 0) launch++;
  for (const char *line = launch->code; *line;) {
    int length = (int)strcspn(line, "\n");
    bool comment = !strncmp(line + strspn(line, " "), "//", 2);
    DRAW(picture, comment ? "<span class=\"comment\">%s</span>\n" : "%s\n",
         as_html(picture, arena_format(arena, "%.*s", length, line)));
    line += length + (line[length] != 0);
  }
}

void kernels_draw(Picture *picture, const Emitted *emitted) {
  Words names = {0};
  EACH (launch, emitted->launches) explain_add_word(picture->unit, &names, launch->kernel);
  EACH (name, names) {
    DRAW(picture, "<div class=\"card kernel\"><h3>%s</h3><div class=\"lines\">\n", as_html(picture, *name));
    draw_origins(picture, emitted, *name);
    DRAW(picture, "</div><pre tabindex=\"0\">");
    draw_definition(picture, emitted, *name);
    DRAW(picture, "</pre></div>\n");
  }
  bool sorts = false;
  IrFunctions functions = ir_reachable(picture->unit, picture->explainer->entry);
  EACH (function, functions) sorts |= ir_contains((*function)->body, IR_KIND(STMT_SORT));
  if (sorts) DRAW(picture, "<p class=\"aside\">Sorting uses fixed kernels, which are not shown.</p>\n");
  if (!sorts && !names.count)
    DRAW(picture, "<p class=\"aside\">There are none: everything runs on the host.</p>\n");
}
