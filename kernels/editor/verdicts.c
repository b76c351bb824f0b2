// The verdict of a loop under the cursor. The function around it is planned as an entry point, when asked.
#include "kernels/driver/observe.h"
#include "kernels/editor/analysis.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Observer observer; // first, so that it leads back here
  const Explainer *explainer;
  Span token;
} Question;

static void add_remarks(Unit *unit, Text *text, Words remarks) {
  EACH (remark, remarks)
    if (remark == remarks.items)
      text_append(&unit->arena, text, "%s**%s**", text->length ? "\n\n" : "", *remark);
    else
      text_append(&unit->arena, text, "\n- %s", *remark);
}

static void start(Observer *observer, const Explainer *explainer) {
  ((Question *)observer)->explainer = explainer;
}

// The keyword of `do i in a, j in b` asks about both loops, which are those that end with the same brace.
static const char *finish(Observer *observer, const Target *target, doall_error *error) {
  (void)target, (void)error;
  const Question *question = (Question *)observer;
  const Explainer *explainer = question->explainer;
  Span token = {explainer->entry->span.source, question->token.start, question->token.end};
  Text text = {0};
  int end = -1;
  EACH (item, explainer->loops) {
    const ExplainedLoop *loop = *item;
    if (loop->span.source != token.source) continue;
    if (loop->statement.start == token.start && token.end < loop->span.start) end = loop->statement.end;
    if (loop->statement.end == end || span_contains(loop->span, token))
      add_remarks(explainer->unit, &text, explain_remarks(explainer, loop));
  }
  return text.text ? text.text : "";
}

static const char *function_around(const Analysis *analysis, Span token) {
  EACH (definition, analysis->home->definitions)
    if (definition->kind == AST_FUNCTION && definition->name.span.end <= token.start &&
        token.end <= definition->function.end.end)
      return definition->name.text;
  return NULL;
}

static bool is_word(Analysis *analysis, const Piece *piece, const char *word) {
  return piece < analysis->pieces.items + analysis->pieces.count &&
         !strcmp(span_text(&analysis->unit, piece->span), word);
}

const char *analysis_verdicts(Analysis *analysis, const Piece *piece) {
  Unit *unit = &analysis->unit;
  if (is_word(analysis, piece, "while")) {
    Text text = {0};
    add_remarks(unit, &text, explain_while_remarks(unit));
    return text.text;
  }
  bool keyword = is_word(analysis, piece, "do") || is_word(analysis, piece, "doall");
  bool in_range = is_word(analysis, piece + 1, "in") || is_word(analysis, piece, "in") ||
                  is_word(analysis, piece, "..") || is_word(analysis, piece, "by");
  const char *entry = keyword || in_range ? function_around(analysis, piece->span) : NULL;
  if (!entry) return NULL;
  if (unit->error_count) return keyword ? "This loop gets its verdict once the program has no errors." : NULL;
  Question question = {.observer = {analysis->buffers.items, analysis->buffers.count, NULL, start, finish},
                       .token = piece->span};
  doall_compile_options options = {
      .path = analysis->chosen->path, .text = analysis->chosen->text, .entry = entry};
  doall_error error = {0};
  char *answer = observe_plan(&options, &question.observer, &error);
  const char *kept = answer ? arena_format(&unit->arena, "%s", answer) : NULL;
  doall_error_clear(&error);
  free(answer);
  return kept;
}
