#include "cli/lsp/answers.h"

#include <stdlib.h>

enum { SEVERITY_ERROR = 1 };

static json_t *range_json(doall_range range) {
  return json_pack("{s{si si} s{si si}}", "start", "line", range.start.line, "character", range.start.column,
                   "end", "line", range.end.line, "character", range.end.column);
}

static json_t *location_json(const Query *query, doall_range range) {
  return json_pack("{so so}", "uri", documents_uri(query->documents, range.path), "range", range_json(range));
}

static json_t *diagnostic_json(const Query *query, const doall_diagnostic *diagnostic) {
  json_t *related = json_array();
  for (int i = 0; i < diagnostic->related_count; i++) {
    const doall_remark *remark = &diagnostic->related[i];
    json_array_append_new(related, json_pack("{so ss}", "location", location_json(query, remark->range),
                                             "message", remark->text));
  }
  return json_pack("{so si ss ss so}", "range", range_json(diagnostic->mistake.range), "severity",
                   SEVERITY_ERROR, "source", "doall", "message", diagnostic->mistake.text,
                   "relatedInformation", related);
}

json_t *answer_diagnostics(const Query *query) {
  const Document *document = query->document;
  json_t *diagnostics = json_array();
  for (int i = 0; i < document->analysis->diagnostic_count; i++)
    json_array_append_new(diagnostics, diagnostic_json(query, &document->analysis->diagnostics[i]));
  return json_pack("{ss sO* so}", "uri", document->uri, "version", document->version, "diagnostics",
                   diagnostics);
}

json_t *answer_hover(const Query *query) {
  doall_remark hover;
  if (!doall_analysis_hover(query->document->analysis, query->position, &hover)) return json_null();
  return json_pack("{s{ss ss} so}", "contents", "kind", "markdown", "value", hover.text, "range",
                   range_json(hover.range));
}

json_t *answer_definition(const Query *query) {
  doall_range range;
  bool found = doall_analysis_definition(query->document->analysis, query->position, &range);
  return found ? location_json(query, range) : json_null();
}

// A text that does not parse is left alone; its diagnostics already say why.
json_t *answer_formatting(const Query *query) {
  const Document *document = query->document;
  doall_error error = {0};
  bool changed = false;
  char *text = document->doubtful ? NULL : doall_format(document->path, document->text, &changed, &error);
  json_t *edits = text ? json_array() : json_null();
  doall_range whole = {.end = document->analysis->end};
  if (changed)
    json_array_append_new(edits, json_pack("{so ss}", "range", range_json(whole), "newText", text));
  doall_error_clear(&error);
  free(text);
  return edits;
}
