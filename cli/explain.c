// `doall explain`: the annotated listing, its facts as JSON, or a picture.
#include "doall/explain.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/output.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

// Jansson's functions pass on the NULL that means no memory, and free what they were given.
static json_t *appended(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

static json_t *words_json(const char *const *words, int count) {
  json_t *array = json_array();
  for (int i = 0; i < count; i++) array = appended(array, json_string(words[i]));
  return array;
}

static json_t *loop_json(const doall_loop_report *loop) {
  json_t *dependences = json_array();
  for (int i = 0; i < loop->dependence_count; i++) {
    const doall_dependence *d = &loop->dependences[i];
    dependences = appended(dependences, json_pack("{ss ss si si so sb}", "kind", d->kind, "on", d->on, "from",
                                                  d->from, "to", d->to, "distance",
                                                  d->constant ? json_integer(d->distance) : json_null(),
                                                  "circular", d->circular));
  }
  // A path that is not UTF-8 has no JSON form, so `file` is then left out.
  return json_pack("{si ss sb sb ss* so so so ss* so*}", "line", loop->line, "variable", loop->variable,
                   "parallel", loop->parallel, "partly", loop->partly, "verdict", loop->verdict, "how",
                   words_json(loop->how, loop->how_count), "dependences", dependences, "kernels",
                   words_json(loop->kernels, loop->kernel_count), "reason", loop->reason, "file",
                   json_string(loop->file));
}

static json_t *statement_json(const doall_statement_report *statement) {
  json_t *after = json_array();
  for (int i = 0; i < statement->after_count; i++) {
    const doall_dependence *d = &statement->after[i];
    after = appended(after, json_pack("{si ss ss?}", "line", d->from, "kind", d->kind, "on", d->on));
  }
  return json_pack("{si so so*}", "line", statement->line, "after", after, "file",
                   json_string(statement->file));
}

static json_t *check_json(const doall_check_report *check) {
  return json_pack("{si sb so* so*}", "line", check->line, "in_loop", check->in_loop, "failure",
                   json_string(check->failure), "file", json_string(check->file));
}

static json_t *splits_json(const doall_explanation *explanation) {
  json_t *splits = json_array();
  for (const doall_split_report *split = explanation->splits;
       split && split < explanation->splits + explanation->split_count; split++) {
    json_t *arrays = json_array();
    for (int i = 0; i < split->array_count; i++) {
      const doall_split_array *array = &split->arrays[i];
      arrays = appended(arrays, json_pack("{ss ss sb}", "name", array->name, "part", array->part, "written",
                                          array->written));
    }
    splits =
        appended(splits, json_pack("{si ss* ss so so*}", "line", split->line, "variable", split->variable,
                                   "how", split->how, "arrays", arrays, "file", json_string(split->file)));
  }
  return splits;
}

static bool print_json(const doall_explanation *explanation, bool spread, doall_error *error) {
  json_t *loops = json_array(), *statements = json_array(), *checks = json_array();
  for (int i = 0; i < explanation->loop_count; i++)
    loops = appended(loops, loop_json(&explanation->loops[i]));
  for (int i = 0; i < explanation->statement_count; i++)
    statements = appended(statements, statement_json(&explanation->statements[i]));
  for (int i = 0; i < explanation->check_count; i++)
    checks = appended(checks, check_json(&explanation->checks[i]));
  json_t *all = json_pack("{so so so so*}", "loops", loops, "statements", statements, "checks", checks,
                          "splits", spread ? splits_json(explanation) : NULL);
  if (!all) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  json_dumpf(all, stdout, 0);
  putchar('\n');
  json_decref(all);
  return true;
}

static bool draw(const Options *options, doall_error *error) {
  bool printed = options->dot || strcmp(options->html, "-") == 0;
  if (!printed && has_extension(options->html, ".doall"))
    return doall_fail(error, DOALL_BAD_INPUT,
                      "the page would replace the program %s\nhelp: name its file, as in `--html page.html`",
                      options->html);
  char *text = options->dot ? doall_explain_dot(&options->compile, options->graph, error)
                            : doall_explain_html(&options->compile, error);
  bool done = text && (printed || output_write_text(options->html, text, error));
  if (text && printed) fputs(text, stdout);
  free(text);
  return done;
}

bool command_explain(const Options *options, doall_error *error) {
  if (options->json + options->dot + (options->html != NULL) > 1)
    return doall_fail(error, DOALL_BAD_INPUT, "give only one of --json, --html, and --dot with its --graph");
  if (options->dot || options->html) return draw(options, error);
  doall_compile_options settings = options->compile;
  settings.spread |= options->context.device && strchr(options->context.device, ',');
  doall_explanation *explanation = doall_explain(&settings, error);
  if (!explanation) return false;
  bool printed = !options->json || print_json(explanation, settings.spread, error);
  if (!options->json) fputs(explanation->listing, stdout);
  doall_explanation_release(explanation);
  return printed;
}
