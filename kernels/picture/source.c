// The source in the page: each loop's lines in the colour of its verdict, with the remarks under its head.
#include "frontend/syntax/pieces.h"
#include "kernels/picture/picture.h"

#include <string.h>

enum { WIDEST_HANG = 32, MOST_OPEN_REMARKS = 3 };

typedef struct {
  Picture *picture;
  Pieces pieces;
  int next; // the first piece that does not lie before `line`
  Span line;
  int number;
} Reader;

static Reader reader_start(Picture *picture, const Source *source) {
  return (Reader){picture, syntax_pieces(picture->unit, source), .line = {source, 0, -1}};
}

static bool next_line(Reader *reader) {
  const Source *source = reader->line.source;
  const char *newline = reader->number ? strchr(source->text + reader->line.end, '\n') : NULL;
  int start = newline ? (int)(newline - source->text) + 1 : 0;
  if ((reader->number && !newline) || start >= source->length) return false;
  reader->line = span_whole_line((Span){source, start, start});
  reader->number++;
  while (reader->next < reader->pieces.count && reader->pieces.items[reader->next].span.start < start)
    reader->next++;
  return true;
}

static bool touches_line(Span span, Span line) {
  return span.source == line.source && span.start <= line.end && line.start < span.end;
}

static const char *span_html(const Picture *picture, Span span) {
  return as_html(picture, span_text(picture->unit, span));
}

static const ExplainedLoop *loop_with_range(const Picture *picture, Span piece) {
  EACH (loop, picture->explainer->loops)
    if (span_contains((*loop)->span, piece)) return *loop;
  return NULL;
}

static void draw_code(const Reader *reader) {
  static const char *const classes[] = {
      [PIECE_KEYWORD] = "keyword", [PIECE_NUMBER] = "literal", [PIECE_STRING] = "literal",
      [PIECE_COMMENT] = "comment", [PIECE_NAME] = NULL,        [PIECE_SYMBOL] = NULL};
  Picture *picture = reader->picture;
  const ExplainedLoop *open = NULL;
  Span gap = reader->line;
  // A line that must wrap goes on under its own indent.
  Span indent = {gap.source, gap.start, gap.start + (int)strspn(gap.source->text + gap.start, " \t")};
  DRAW(picture, "<code style=\"--hang: %dch\">",
       (span_width(indent) < WIDEST_HANG ? span_width(indent) : WIDEST_HANG) + 2);
  for (int i = reader->next; i < reader->pieces.count; i++) {
    const Piece *piece = &reader->pieces.items[i];
    if (piece->span.start >= reader->line.end) break;
    const ExplainedLoop *loop = loop_with_range(picture, piece->span);
    gap.end = piece->span.start;
    DRAW(picture, "%s%s", open && open != loop ? "</mark>" : "", span_html(picture, gap));
    if (loop && open != loop) DRAW(picture, "<mark class=\"%s\">", tone_palette(tone_of_loop(loop))->name);
    if (classes[piece->kind])
      DRAW(picture, "<span class=\"%s\">%s</span>", classes[piece->kind], span_html(picture, piece->span));
    else
      DRAW(picture, "%s", span_html(picture, piece->span));
    open = loop;
    gap.start = piece->span.end;
  }
  DRAW(picture, "%s</code>", open ? "</mark>" : "");
}

// The tone of the innermost loop that has a part on a line.
static Tone tone_of_line(const Picture *picture, Nodes nodes, Span line) {
  Tone tone = TONE_NONE;
  EACH (item, nodes) {
    const Node *node = *item;
    if (!touches_line(node->span, line) || (!node->stmt && !node->reached)) continue;
    Tone inner = tone_of_line(picture, node->children, line), own = tone_of_node(picture, node);
    if (inner || own) tone = inner ? inner : own;
  }
  return tone;
}

static void draw_line(const Reader *reader) {
  Picture *picture = reader->picture;
  DRAW(picture, "<div class=\"line %s %s\"><span class=\"number\">%d</span>",
       tone_palette(tone_of_line(picture, picture->functions, reader->line))->name,
       line_class(picture, reader->line), reader->number);
  draw_code(reader);
  DRAW(picture, "</div>\n");
}

// With many loops only the verdicts are shown at first, so that the program can still be read.
static void draw_remarks(Picture *picture, Tone tone, Words remarks) {
  DRAW(picture, "<details class=\"remarks %s\"%s>", tone_palette(tone)->name,
       picture->explainer->loops.count <= MOST_OPEN_REMARKS ? " open" : "");
  EACH (remark, remarks)
    DRAW(picture, remark == remarks.items ? "<summary>%s</summary>" : "<p>%s</p>",
         as_prose(picture, *remark));
  DRAW(picture, "</details>\n");
}

static bool starts_on(Span span, Span line) {
  return span_contains(line, (Span){span.source, span.start, span.start});
}

static void remark_on_whiles(Picture *picture, Nodes nodes, Span line) {
  EACH (item, nodes) {
    const Node *node = *item;
    if (!touches_line(node->span, line) || (!node->stmt && !node->reached)) continue;
    if (node->stmt && node->stmt->kind == AST_WHILE && starts_on(node->span, line))
      draw_remarks(picture, TONE_SERIAL, explain_while_remarks(picture->unit));
    remark_on_whiles(picture, node->children, line);
  }
}

// A function that the entry point does not call is folded away, with the comment and blank lines above it.
static bool is_folded(const Reader *reader) {
  Span first = reader->line;
  for (int i = reader->next; i < reader->pieces.count; i++) {
    if (reader->pieces.items[i].kind == PIECE_COMMENT) continue;
    first = span_whole_line(reader->pieces.items[i].span);
    break;
  }
  bool folded = false;
  EACH (function, reader->picture->functions) {
    if (!touches_line((*function)->span, first)) continue;
    if ((*function)->reached) return false;
    folded = true;
  }
  return folded;
}

static void draw_file(Picture *picture, const Source *source) {
  DRAW(picture, "<div class=\"card listing\"><h3>%s</h3><div class=\"lines\">\n",
       as_html(picture, source->path));
  bool folding = false;
  for (Reader reader = reader_start(picture, source); next_line(&reader);) {
    bool folded = is_folded(&reader);
    if (folded && !folding)
      DRAW(picture, "<details><summary>from line %d: not called by %s</summary>\n", reader.number,
           as_html(picture, picture->explainer->entry->name));
    if (!folded && folding) DRAW(picture, "</details>\n");
    folding = folded;
    draw_line(&reader);
    remark_on_whiles(picture, picture->functions, reader.line);
    EACH (loop, picture->explainer->loops)
      if (starts_on((*loop)->span, reader.line))
        draw_remarks(picture, tone_of_loop(*loop), explain_remarks(picture->explainer, *loop));
  }
  DRAW(picture, "%s</div></div>\n", folding ? "</details>" : "");
}

void source_draw_files(Picture *picture) {
  for (int i = picture->index.files.count - 1; i >= 0; i--)
    draw_file(picture, picture->index.files.items[i]->source);
}

void source_draw_lines(Picture *picture, const Source *source, const bool *shown) {
  int last = 0;
  for (Reader reader = reader_start(picture, source); next_line(&reader);) {
    if (!shown[reader.number]) continue;
    if (last && last < reader.number - 1)
      DRAW(picture, "<div class=\"line\"><span class=\"number\">⋮</span></div>\n");
    draw_line(&reader);
    last = reader.number;
  }
}
