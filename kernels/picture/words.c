// The colours that the pictures share, and the ways in which the program's own text gets into them.
#include "kernels/picture/picture.h"

#include <string.h>

enum { CAPTION_BYTES = 42 };

const char *picture_take(Picture *picture) {
  const char *text = picture->text.text ? picture->text.text : "";
  picture->text = (Text){0};
  return text;
}

const Palette *tone_palette(Tone tone) {
  static const Palette palettes[] = {
      [TONE_NONE] = {"plain", "", "#94a0b0", "#ffffff"},
      [TONE_PARALLEL] = {"parallel", "parallel", "#15803d", "#e6f6ea"},
      [TONE_CHECKED] = {"checked", "parallel behind a check", "#0e7490", "#e0f3f8"},
      [TONE_PARTLY] = {"partly", "partly parallel", "#a16207", "#fdf4d7"},
      [TONE_SERIAL] = {"serial", "serial", "#be2f3c", "#fdebec"},
  };
  return &palettes[tone];
}

const Palette *dependence_palette(DependKind kind) {
  static const Palette palettes[] = {
      [DEPEND_FLOW] = {"flow", "write, then read", "#2457c5", "#e8eefb"},
      [DEPEND_ANTI] = {"anti", "read, then write", "#c9590b", "#fcefe3"},
      [DEPEND_OUTPUT] = {"output", "write, then write", "#8b3fc7", "#f4ebfb"},
  };
  return &palettes[kind];
}

Tone tone_of_loop(const ExplainedLoop *loop) {
  if (!loop->record.parallel) return loop->record.partly ? TONE_PARTLY : TONE_SERIAL;
  const char *verdict = explain_verdict(loop);
  return verdict && !strcmp(verdict, "checked") ? TONE_CHECKED : TONE_PARALLEL;
}

Tone tone_of_node(const Picture *picture, const Node *node) {
  Tone tone = node->stmt && node->stmt->kind == AST_WHILE ? TONE_SERIAL : TONE_NONE;
  EACH (loop, picture->explainer->loops)
    if (span_contains(node->head, (*loop)->span) && (tone == TONE_NONE || tone == TONE_SERIAL))
      tone = tone_of_loop(*loop);
  return tone;
}

static const char *escaped(const Picture *picture, const char *text, const char *special,
                           const char *const *replacements) {
  Text out = {0};
  text = text_printable(picture->unit, text);
  do {
    int plain = (int)strcspn(text, special);
    const char *replacement = text[plain] ? replacements[strchr(special, text[plain]) - special] : "";
    text_append(&picture->unit->arena, &out, "%.*s%s", plain, text, replacement);
    text += plain + (text[plain] != 0);
  } while (*text);
  return out.text;
}

const char *as_html(const Picture *picture, const char *text) {
  return escaped(picture, text, "&<>\"'", (const char *[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"});
}

const char *as_prose(const Picture *picture, const char *text) {
  Arena *arena = &picture->unit->arena;
  Text out = {0};
  for (bool quoted = false; *text || !out.text; quoted = !quoted) {
    int length = (int)strcspn(text, "`");
    text_append(arena, &out, quoted ? "<code>%s</code>" : "%s",
                as_html(picture, arena_format(arena, "%.*s", length, text)));
    text += length + (text[length] != 0);
  }
  return out.text;
}

// Graphviz reads HTML's entities in a label, as well as its own escapes.
const char *as_dot(const Picture *picture, const char *text) {
  return escaped(picture, text, "&\\\"", (const char *[]){"&amp;", "\\\\", "\\\""});
}

const char *dot_caption(const Picture *picture, Span span) {
  const char *text = span.source->text;
  while (span.end > span.start && strchr(" \t\r\n", text[span.end - 1])) span.end--;
  Span shown = span;
  int line_end = span_whole_line(span).end;
  if (shown.end > line_end) shown.end = line_end;
  if (shown.end > span.start + CAPTION_BYTES) shown.end = span.start + CAPTION_BYTES - 2;
  while (shown.end > span.start && (text[shown.end] & 0xc0) == 0x80) shown.end--;
  return arena_format(&picture->unit->arena, "%d: %s%s", span_line(span),
                      as_dot(picture, span_text(picture->unit, shown)), shown.end < span.end ? "…" : "");
}

const char *line_class(const Picture *picture, Span span) {
  int file = 0;
  while (file < picture->index.files.count && picture->index.files.items[file]->source != span.source) file++;
  return arena_format(&picture->unit->arena, "at-%d-%d", file, span_line(span));
}
