#include "frontend/base/unit.h"

#include <string.h>

enum {
  TAB_WIDTH = 4,
  SHOWN_BYTES = 160, // of a long line, on each side of its first mark
  MAX_ERRORS = 20,
  STRETCH_BYTES = 64, // the line is recorded at the start of each
};

static int line_start(const Source *source, int offset) {
  while (offset > 0 && source->text[offset - 1] != '\n') offset--;
  return offset;
}

static int line_end(const Source *source, int offset) {
  while (offset < source->length && source->text[offset] != '\n') offset++;
  return offset > 0 && source->text[offset - 1] == '\r' ? offset - 1 : offset;
}

static bool continues_character(char byte) { return ((unsigned char)byte & 0xc0) == 0x80; }

// Returns the length of the UTF-8 character at `text`, or 0 when the bytes there are not one.
static int decode(const char *text, int available, unsigned *code) {
  unsigned char first = (unsigned char)text[0];
  *code = first;
  if (first < 0x80) return 1;
  int length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  if (first < 0xc2 || first > 0xf4 || length > available) return 0;
  *code = first & (0x7fU >> length);
  for (int i = 1; i < length; i++) {
    if (!continues_character(text[i])) return 0;
    *code = *code << 6 | ((unsigned char)text[i] & 0x3fU);
  }
  static const unsigned least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
  return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

// The columns that a terminal gives to a character. wcwidth would depend on the locale.
static int character_width(unsigned code) {
  static const struct {
    unsigned first, last;
    int width;
  } ranges[] = {
      {'\t', '\t', TAB_WIDTH}, {0x300, 0x36f, 0},   {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},
      {0x2e80, 0xa4cf, 2},     {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},
      {0xfeff, 0xfeff, 0},     {0xff00, 0xff60, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
  };
  for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
    if (code >= ranges[i].first && code <= ranges[i].last) return ranges[i].width;
  return 1;
}

// Returns the width of some source text, and appends it to `out` if there is one. Tabs become spaces, and
// control characters and broken UTF-8 become question marks, so that carets line up on any terminal.
static int show_text(Unit *unit, Text *out, const Source *source, int start, int end) {
  int width = 0;
  for (int at = start; at < end;) {
    unsigned code;
    int length = decode(source->text + at, source->length - at, &code);
    bool printable = length && code >= ' ' && (code < 0x7f || code >= 0xa0);
    width += length ? character_width(code) : 1;
    if (out && printable) text_append(&unit->arena, out, "%.*s", length, source->text + at);
    if (out && !printable)
      text_append(&unit->arena, out, "%-*s", length ? character_width(code) : 1,
                  length && code == '\t' ? "" : "?");
    at += length ? length : 1;
  }
  return width;
}

int span_width(Span span) { return show_text(NULL, NULL, span.source, span.start, span.end); }

const char *text_printable(Unit *unit, const char *text) {
  Source source = {.text = text, .length = (int)strlen(text)};
  Text shown = {0};
  show_text(unit, &shown, &source, 0, source.length);
  return shown.text ? shown.text : "";
}

Span span_whole_line(Span span) {
  return (Span){span.source, line_start(span.source, span.start), line_end(span.source, span.start)};
}

void source_count_lines(Unit *unit, Source *source) {
  int *lines = NEW_ARRAY(&unit->arena, int, source->length / STRETCH_BYTES + 1);
  for (int i = 0, line = 1; i <= source->length; line += source->text[i++] == '\n')
    if (i % STRETCH_BYTES == 0) lines[i / STRETCH_BYTES] = line;
  source->lines = lines;
}

int span_line(Span span) {
  if (!span.source) return 0;
  int stretch = span.source->lines ? span.start / STRETCH_BYTES : 0;
  int line = stretch ? span.source->lines[stretch] : 1;
  for (int i = stretch * STRETCH_BYTES; i < span.start; i++) line += span.source->text[i] == '\n';
  return line;
}

const char *span_text(Unit *unit, Span span) {
  if (!span.source) return "";
  return arena_format(&unit->arena, "%.*s", span.end - span.start, span.source->text + span.start);
}

const char *span_position(Unit *unit, Span span) {
  if (!span.source) return "";
  int column = 1;
  for (int i = line_start(span.source, span.start); i < span.start; i++)
    column += !continues_character(span.source->text[i]);
  return arena_format(&unit->arena, "%s:%d:%d", span.source->path, span_line(span), column);
}

// A mark, in columns of the part of its line that is shown.
typedef struct {
  int column, width;
  bool primary;
  const char *label;
} Underline;
typedef LIST(Underline) Underlines;

// Draws one row under a source line, and takes from `pending` the underlines that fitted in it.
static void draw_row(Unit *unit, Text *out, int gutter, Underlines *pending) {
  Arena *arena = &unit->arena;
  Underlines drawn = {0}, left = {0};
  int column = 0;
  const char *last = NULL;
  text_append(arena, out, "%*s | ", gutter, "");
  EACH (line, *pending) {
    if (line->column < column) {
      PUSH(arena, left, *line);
      continue;
    }
    text_append(arena, out, "%*s%c", line->column - column, "", line->primary ? '^' : '~');
    for (int i = 1; i < line->width; i++) text_append(arena, out, "~");
    column = line->column + line->width;
    last = line->label;
    PUSH(arena, drawn, *line);
  }
  // The last label goes beside its underline, and the others go below theirs.
  text_append(arena, out, "%s%s\n", last ? " " : "", last ? last : "");
  for (int i = drawn.count - 2; i >= 0; i--)
    if (drawn.items[i].label)
      text_append(arena, out, "%*s | %*s%s\n", gutter, "", drawn.items[i].column, "", drawn.items[i].label);
  *pending = left;
}

static bool same_line(Span a, Span b) {
  return a.source == b.source && line_start(a.source, a.start) == line_start(b.source, b.start);
}

// Draws the line of the first mark, with the marks after it that share the line, and returns their number.
static int draw_line(Unit *unit, Text *out, int gutter, const Mark *const *marks, int count,
                     const Mark *primary) {
  Span first = marks[0]->span;
  const Source *source = first.source;
  int start = line_start(source, first.start), end = line_end(source, first.start);
  int from = first.start - start > SHOWN_BYTES ? first.start - SHOWN_BYTES : start;
  int to = end - first.start > SHOWN_BYTES ? first.start + SHOWN_BYTES : end;
  while (from > start && continues_character(source->text[from])) from--;
  while (to < end && continues_character(source->text[to])) to++;
  const char *before = from > start ? "..." : "";
  text_append(&unit->arena, out, "%*d | %s", gutter, span_line(first), before);
  show_text(unit, out, source, from, to);
  text_append(&unit->arena, out, "%s\n", to < end ? "..." : "");

  Underlines pending = {0};
  int used = 0;
  for (; used < count; used++) {
    Span span = marks[used]->span;
    if (used && (!same_line(first, span) || span.start > to)) break;
    int width = show_text(unit, NULL, source, span.start, span.end < to ? span.end : to);
    int column = (int)strlen(before) + show_text(unit, NULL, source, from, span.start < to ? span.start : to);
    PUSH(&unit->arena, pending,
         (Underline){column, width ? width : 1, marks[used] == primary, marks[used]->label});
  }
  while (pending.count) draw_row(unit, out, gutter, &pending);
  return used;
}

// Marks are drawn in the order of the source, those in the file of the primary one first.
static bool drawn_before(Span a, Span b, const Source *home) {
  if (a.source == b.source) return a.start < b.start;
  return a.source == home || (b.source != home && strcmp(a.source->path, b.source->path) < 0);
}

const char *span_excerpt(Unit *unit, const Mark *marks, int count) {
  const Mark **sorted = NEW_ARRAY(&unit->arena, const Mark *, count);
  const Source *file = count ? marks[0].span.source : NULL;
  int placed = 0, gutter = 4;
  for (int i = 0; i < count; i++) {
    if (!marks[i].span.source) continue;
    int at = placed++;
    for (; at > 0 && drawn_before(marks[i].span, sorted[at - 1]->span, file); at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = &marks[i];
    int digits = (int)strlen(arena_format(&unit->arena, "%d", span_line(marks[i].span)));
    if (digits > gutter) gutter = digits;
  }
  Text out = {0};
  for (int i = 0; i < placed;) {
    if (sorted[i]->span.source != file) {
      file = sorted[i]->span.source;
      text_append(&unit->arena, &out, "%*s in %s:\n", gutter, "", file->path);
    }
    i += draw_line(unit, &out, gutter, sorted + i, placed - i, marks);
  }
  return out.text ? out.text : "";
}

static void start_message(Unit *unit, const Mark *marks, int count, const char *format, va_list arguments) {
  Arena *arena = &unit->arena;
  if (++unit->error_count > MAX_ERRORS) {
    if (unit->error_count == MAX_ERRORS + 1)
      text_append(arena, &unit->messages, "note: only the first %d errors are shown\n", MAX_ERRORS);
    return;
  }
  if (count && marks[0].span.source)
    text_append(arena, &unit->messages, "%s: ", span_position(unit, marks[0].span));
  Diagnostic diagnostic = {0};
  text_append(arena, &diagnostic.text, "%s", arena_format_list(arena, format, arguments));
  for (int i = 0; i < count; i++) PUSH(arena, diagnostic.marks, marks[i]);
  PUSH(arena, unit->diagnostics, diagnostic);
  text_append(arena, &unit->messages, "error: %s\n%s", diagnostic.text.text,
              span_excerpt(unit, marks, count));
}

static void add_line(Unit *unit, const char *kind, const char *format, va_list arguments) {
  if (unit->error_count > MAX_ERRORS) return;
  const char *words = arena_format_list(&unit->arena, format, arguments);
  text_append(&unit->arena, &unit->messages, "%s: %s\n", kind, words);
  if (unit->diagnostics.count)
    text_append(&unit->arena, &unit->diagnostics.items[unit->diagnostics.count - 1].text, "\n%s: %s", kind,
                words);
}

void report_marked(Unit *unit, const Mark *marks, int count, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  start_message(unit, marks, count, format, arguments);
  va_end(arguments);
}

void report_error(Unit *unit, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  start_message(unit, &(Mark){span, NULL}, 1, format, arguments);
  va_end(arguments);
}

void report_note(Unit *unit, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_line(unit, "note", format, arguments);
  va_end(arguments);
}

void report_help(Unit *unit, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add_line(unit, "help", format, arguments);
  va_end(arguments);
}
