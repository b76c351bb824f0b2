// What is at a position: its type, and where it is defined. All of it comes from the checker's index.
#include "frontend/types/builtins.h"
#include "kernels/driver/describe.h"
#include "kernels/editor/analysis.h"

#include <string.h>

enum { LONGEST_QUOTE = 60, LONGEST_DECLARATION = 200 };

typedef struct {
  Analysis *analysis;
  const Piece *piece;
  doall_remark *hover;
} Lookup;

static int length_of(Span span) { return span.end - span.start; }

static const Mention *smallest_mention(const Analysis *analysis, Span token) {
  const Mention *found = NULL;
  EACH (mention, analysis->index.mentions)
    if (span_contains(mention->span, token) && (!found || length_of(mention->span) <= length_of(found->span)))
      found = mention;
  return found;
}

static Span variable_at(const Analysis *analysis, Span token) {
  EACH (mention, analysis->index.mentions)
    if (same_span(mention->span, token) && mention->declared.source) return mention->declared;
  return (Span){0};
}

// The types, consts and functions of all the files share one space of names.
static const AstDefinition *definition_at(const Analysis *analysis, const Piece *piece) {
  Span token = piece->span;
  if (variable_at(analysis, token).source) return NULL;
  const AstDefinition *found = NULL;
  EACH (file, analysis->index.files)
    EACH (definition, (*file)->definitions) {
      const char *name = definition->name.text;
      if (same_span(definition->name.span, token)) return definition;
      if (definition->kind != AST_IMPORT && (int)strlen(name) == length_of(token) &&
          !strncmp(name, token.source->text + token.start, strlen(name)))
        found = definition;
    }
  return found;
}

bool doall_analysis_definition(doall_analysis *report, doall_position position, doall_range *range) {
  const Analysis *analysis = (Analysis *)report;
  const Piece *piece = analysis_piece(analysis, position);
  // A cursor just after a name is also just before whatever follows it.
  if (piece && piece->kind == PIECE_SYMBOL && piece > analysis->pieces.items &&
      piece[-1].kind == PIECE_NAME && piece[-1].span.end == piece->span.start)
    piece--;
  if (!piece) return false;
  const AstDefinition *definition = definition_at(analysis, piece);
  Span span = definition ? definition->name.span : variable_at(analysis, piece->span);
  if (definition && definition->kind == AST_IMPORT)
    span = (Span){definition->imported ? definition->imported->source : NULL, 0, 0};
  if (span.source) *range = analysis_range(span);
  return span.source != NULL;
}

static void add_paragraph(Unit *unit, Text *text, const char *paragraph) {
  if (paragraph && *paragraph) text_append(&unit->arena, text, "%s%s", text->text ? "\n\n" : "", paragraph);
}

static const char *fenced(Unit *unit, const char *language, const char *code) {
  code = text_printable(unit, code);
  return arena_format(&unit->arena, "```%s\n%s\n```", language, code + strspn(code, " "));
}

static const char *declaring_line(Unit *unit, Span name) {
  Span line = span_whole_line(name);
  return length_of(line) > LONGEST_DECLARATION ? NULL : fenced(unit, "doall", span_text(unit, line));
}

// The comment goes inside the fence, where nothing in it is read as Markdown.
static const char *describe_function(Unit *unit, Span name) {
  Text text = {0};
  text_append(&unit->arena, &text, "```doall\n");
  for (const char *line = describe_comment(&unit->arena, name); *line;) {
    int length = (int)strcspn(line, "\n");
    text_append(&unit->arena, &text, "# %s\n",
                text_printable(unit, arena_format(&unit->arena, "%.*s", length, line)));
    line += length + (line[length] != 0);
  }
  text_append(&unit->arena, &text, "fn %s\n```",
              text_printable(unit, describe_declaration(&unit->arena, name)));
  return text.text;
}

static const char *describe_name(Analysis *analysis, const Piece *piece) {
  Unit *unit = &analysis->unit;
  if (piece->kind != PIECE_NAME) return NULL;
  Span declared = variable_at(analysis, piece->span);
  if (declared.source) return same_span(declared, piece->span) ? NULL : declaring_line(unit, declared);
  const AstDefinition *definition = definition_at(analysis, piece);
  if (definition && definition->kind == AST_FUNCTION) return describe_function(unit, definition->name.span);
  if (definition) return declaring_line(unit, definition->name.span);
  const Builtin *builtin = builtin_find(span_text(unit, piece->span));
  if (!builtin) return NULL;
  return fenced(unit, "doall",
                arena_format(&unit->arena, "%s(%s)  # built in", builtin->name, builtin->parameters));
}

static const char *describe_type(Unit *unit, const Mention *mention) {
  const char *text = span_text(unit, mention->span);
  if (length_of(mention->span) > LONGEST_QUOTE || strpbrk(text, "\n\""))
    return arena_format(&unit->arena, "This is %s.", mention->type);
  return arena_format(&unit->arena, "`%s` is %s.", text_printable(unit, text), mention->type);
}

static bool hover(void *context) {
  const Lookup *lookup = context;
  Analysis *analysis = lookup->analysis;
  Unit *unit = &analysis->unit;
  const Mention *mention = smallest_mention(analysis, lookup->piece->span);
  Text text = {0};
  add_paragraph(unit, &text, describe_name(analysis, lookup->piece));
  if (mention) add_paragraph(unit, &text, describe_type(unit, mention));
  add_paragraph(unit, &text, analysis_verdicts(analysis, lookup->piece));
  *lookup->hover = (doall_remark){analysis_range(mention ? mention->span : lookup->piece->span), text.text};
  return text.text != NULL;
}

bool doall_analysis_hover(doall_analysis *report, doall_position position, doall_remark *remark) {
  Analysis *analysis = (Analysis *)report;
  Lookup lookup = {analysis, analysis_piece(analysis, position), remark};
  return lookup.piece && analysis_guard(&analysis->unit, hover, &lookup);
}
