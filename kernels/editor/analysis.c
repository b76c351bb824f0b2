// Checks a buffer, and puts the compiler's messages and positions into an editor's terms.
#include "kernels/editor/analysis.h"

#include "frontend/base/guard.h"
#include "frontend/depend/depend.h"
#include "frontend/syntax/format.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

bool analysis_guard(Unit *unit, bool (*work)(void *context), void *context) {
  return guard_run(unit, work, context) == GUARD_SUCCEEDED;
}

// How many UTF-16 code units the character that starts with this byte takes; 0 if none starts with it.
static int units_of(char byte) {
  unsigned char value = (unsigned char)byte;
  return value >= 0xf0 ? 2 : (value & 0xc0) != 0x80;
}

static doall_position position_of(const Source *source, int offset) {
  Span place = {source, offset, offset};
  doall_position position = {.line = span_line(place) - 1};
  for (int at = span_whole_line(place).start; at < offset; at++)
    position.column += units_of(source->text[at]);
  return position;
}

doall_range analysis_range(Span span) {
  return (doall_range){span.source->path, position_of(span.source, span.start),
                       position_of(span.source, span.end)};
}

// A column beyond its line means the end of the line. A line beyond the text gives -1.
static int offset_of(const Source *source, doall_position position) {
  const char *at = position.line < 0 ? NULL : source->text;
  for (int line = 0; at && line < position.line; line++)
    if ((at = strchr(at, '\n'))) at++;
  if (!at) return -1;
  for (int column = 0; *at && *at != '\n' && *at != '\r' && (column < position.column || !units_of(*at));
       at++)
    column += units_of(*at);
  return (int)(at - source->text);
}

const Piece *analysis_piece(const Analysis *analysis, doall_position position) {
  int offset = analysis->home ? offset_of(analysis->home->source, position) : -1;
  const Piece *found = NULL;
  EACH (piece, analysis->pieces) {
    int reach = piece->span.end + (piece->kind == PIECE_NAME);
    if (piece->span.start <= offset && offset < reach && piece->kind != PIECE_COMMENT) found = piece;
  }
  return found;
}

typedef LIST(const AstFile *) Visited;

static bool leads_to(Unit *unit, const AstFile *file, const Source *source, Visited *visited) {
  EACH (known, *visited)
    if (*known == file) return false;
  PUSH(&unit->arena, *visited, file);
  EACH (imported, file->imports)
    if (leads_to(unit, *imported, source, visited)) return true;
  return file->source == source;
}

// The import that brings a file in. One that could not even be parsed is blamed on an import that failed.
static Span import_of(Analysis *analysis, const Source *source) {
  Span blamed = {analysis->home->source, 0, 0};
  Visited visited = {0};
  PUSH(&analysis->unit.arena, visited, analysis->home);
  EACH (definition, analysis->home->definitions) {
    if (definition->kind != AST_IMPORT) continue;
    if (!definition->imported)
      blamed = definition->name.span;
    else if (leads_to(&analysis->unit, definition->imported, source, &visited))
      return definition->name.span;
  }
  return blamed;
}

static const char *printable_lines(Unit *unit, const char *text) {
  Text lines = {0};
  do {
    int length = (int)strcspn(text, "\n");
    text_append(&unit->arena, &lines, "%s%s", lines.text ? "\n" : "",
                text_printable(unit, arena_format(&unit->arena, "%.*s", length, text)));
    text += length + (text[length] != 0);
  } while (*text);
  return lines.text;
}

static doall_diagnostic translate(Analysis *analysis, const Diagnostic *diagnostic) {
  Unit *unit = &analysis->unit;
  Span place = diagnostic->marks.count ? diagnostic->marks.items[0].span : (Span){0};
  if (!place.source) place.source = analysis->chosen;
  const char *text = diagnostic->text.text;
  bool imported = strcmp(place.source->path, analysis->chosen->path) != 0;
  if (imported) {
    text = arena_format(&unit->arena, "%s: %s", span_position(unit, place), text);
    place = import_of(analysis, place.source);
  }
  LIST(doall_remark) related = {0};
  EACH (mark, diagnostic->marks) {
    const char *label =
        !mark->label && imported && mark == diagnostic->marks.items ? "it is here" : mark->label;
    if (label && mark->span.source)
      PUSH(&unit->arena, related, (doall_remark){analysis_range(mark->span), printable_lines(unit, label)});
  }
  return (doall_diagnostic){
      {analysis_range(place), printable_lines(unit, text)}, related.items, related.count};
}

typedef struct {
  Analysis *analysis;
  const doall_buffer *buffers;
  int count, chosen;
} Request;

// A space takes the place of a byte-order mark, since an editor that sends one counts a column for it.
static Source copy_buffer(Arena *arena, const doall_buffer *buffer) {
  size_t mark = strlen(byte_order_mark);
  bool marked = !strncmp(buffer->text, byte_order_mark, mark);
  const char *text = arena_format(arena, "%s%s", marked ? " " : "", buffer->text + (marked ? mark : 0));
  return (Source){arena_format(arena, "%s", buffer->path), text, (int)strlen(text), NULL};
}

static bool analyse(void *context) {
  const Request *request = context;
  Analysis *analysis = request->analysis;
  Unit *unit = &analysis->unit;
  for (int i = 0; i < request->count; i++)
    PUSH(&unit->arena, analysis->buffers, copy_buffer(&unit->arena, &request->buffers[i]));
  const Source *chosen = analysis->chosen = &analysis->buffers.items[request->chosen];
  LoadRequest load = {.path = chosen->path,
                      .text = chosen->text,
                      .unsaved = analysis->buffers.items,
                      .unsaved_count = analysis->buffers.count,
                      .index = &analysis->index};
  IrProgram program;
  if (frontend_load(unit, &load, &program) == LOAD_OK) depend_judge_claims(unit, &program);
  AstFiles files = analysis->index.files;
  if (files.count) {
    analysis->home = files.items[files.count - 1];
    analysis->pieces = syntax_pieces(unit, analysis->home->source);
  }
  LIST(doall_diagnostic) diagnostics = {0};
  EACH (diagnostic, unit->diagnostics) PUSH(&unit->arena, diagnostics, translate(analysis, diagnostic));
  analysis->report =
      (doall_analysis){diagnostics.items, diagnostics.count, position_of(chosen, chosen->length)};
  return true;
}

doall_analysis *doall_analyse(const doall_buffer *buffers, int count, int chosen, doall_error *error) {
  if (chosen < 0 || chosen >= count) {
    doall_fail(error, DOALL_BAD_INPUT, "there is no buffer %d among %d", chosen, count);
    return NULL;
  }
  Analysis *analysis = calloc(1, sizeof *analysis);
  if (analysis && analysis_guard(&analysis->unit, analyse, &(Request){analysis, buffers, count, chosen}))
    return &analysis->report;
  doall_analysis_release((doall_analysis *)analysis);
  error_out_of_memory(error);
  return NULL;
}

void doall_analysis_release(doall_analysis *analysis) {
  if (analysis) arena_release(&((Analysis *)analysis)->unit.arena);
  free(analysis);
}

typedef struct {
  Unit unit;
  LoadRequest load;
  bool changed;
  char *result;
  doall_error *error;
} Formatting;

static bool format(void *context) {
  Formatting *formatting = context;
  Unit *unit = &formatting->unit;
  Source source = {0};
  bool marked = false;
  LoadStatus status = frontend_read(unit, &formatting->load, &source, &marked);
  const char *text = status == LOAD_OK ? syntax_format(unit, &source) : NULL;
  if (!text)
    return error_report(formatting->error, status == LOAD_BAD_REQUEST ? DOALL_BAD_INPUT : DOALL_REJECTED,
                        unit->messages.text);
  formatting->changed = strcmp(text, source.text) != 0;
  formatting->result = strdup(arena_format(&unit->arena, "%s%s", marked ? byte_order_mark : "", text));
  return formatting->result != NULL;
}

char *doall_format(const char *path, const char *text, bool *changed, doall_error *error) {
  Formatting formatting = {.load = {.path = path, .text = text}, .error = error};
  // The record keeps the first failure, so this adds nothing to a syntax error.
  if (!analysis_guard(&formatting.unit, format, &formatting)) error_out_of_memory(error);
  arena_release(&formatting.unit.arena);
  *changed = formatting.changed;
  return formatting.result;
}
