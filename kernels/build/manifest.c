// Describes the kernels of a binary as JSON. Their signatures are read from the expanded source, so that the
// hand-written skeletons are described exactly as the generated kernels are.
#include "kernels/build/build.h"

#include "frontend/ir/print.h"
#include "frontend/ir/walk.h"
#include "runtime/error.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

// A value whose definition has more parts than this keeps its name in a formula.
enum { LONGEST_FORMULA = 120 };

typedef struct {
  Build *build;
  const Translation *translation;
  IrMap formulas; // of values, in terms of the parameters and sizes
  bool failed;    // for lack of memory
} Manifest;

static void append(Manifest *manifest, json_t *array, json_t *item) {
  manifest->failed |= json_array_append_new(array, item) != 0;
}

static IrExpr *expand(IrExpr *expr, void *formulas) {
  IrExpr *formula = expr->kind == EXPR_VALUE ? ir_map_get(formulas, expr->var) : NULL;
  return formula ? formula : expr;
}

static bool count_part(IrExpr *expr, void *count) {
  (void)expr;
  return ++*(int *)count > LONGEST_FORMULA;
}

static bool note_formula(IrStmt *stmt, void *formulas) {
  if (stmt->kind != STMT_LET || stmt->let.var->lanes > 1) return false;
  IrExpr *formula = ir_rewrite_expr(stmt->let.value, expand, formulas);
  int count = 0;
  if (!ir_any_expr(formula, count_part, &count)) ir_map_set(formulas, stmt->let.var, formula);
  return false;
}

static json_t *launches_json(Manifest *manifest, const char *kernel) {
  json_t *launches = json_array();
  EACH (launch, manifest->translation->emitted.launches) {
    if (strcmp(launch->kernel, kernel) != 0) continue;
    IrExpr *groups = ir_rewrite_expr(launch->stmt->launch.groups, expand, &manifest->formulas);
    append(manifest, launches,
           json_pack("{si ss}", "line", span_line(launch->stmt->span), "groups",
                     ir_print_expr(manifest->translation->unit, groups)));
  }
  return launches;
}

// A declaration is `TYPE NAME` or `global [const] TYPE *[restrict] NAME`.
static json_t *argument_json(Build *build, const char *declaration) {
  CommandLine words = {0};
  tool_add_words(build->arena, &words, declaration, " \n*");
  const char *type = NULL, *access = strchr(declaration, '*') ? "write" : NULL;
  for (int index = 0; index < words.count - 1; index++) {
    const char *word = words.items[index];
    if (access && strcmp(word, "const") == 0) access = "read";
    if (!strstr("global const volatile restrict", word)) type = word;
  }
  return json_pack("{ss ss ss ss*}", "name", words.items[words.count - 1], "kind",
                   access ? "array" : "scalar", "type", type, "access", access);
}

// The text starts just inside `reqd_work_group_size(SIZE, 1, 1))) void NAME(ARGUMENTS)`.
static json_t *kernel_json(Manifest *manifest, const char *text) {
  Build *build = manifest->build;
  const char *head = strstr(text, "void") + strlen("void");
  CommandLine parts = {0}, name = {0};
  tool_add_words(build->arena, &parts, BUILD_TEXT(build, "%.*s", (int)strcspn(head, ")"), head), "(,");
  tool_add_words(build->arena, &name, parts.items[0], " \n");
  json_t *arguments = json_array();
  for (int index = 1; index < parts.count; index++)
    append(manifest, arguments, argument_json(build, parts.items[index]));
  return json_pack("{ss si so so}", "name", name.items[0], "group_size", (int)strtol(text, NULL, 10),
                   "arguments", arguments, "launches", launches_json(manifest, name.items[0]));
}

const char *manifest_write(Build *build, const Translation *translation, const doall_binary *binary) {
  static const char marker[] = "reqd_work_group_size(";
  const char *source = translation->emitted.kernels;
  const char *expanded = source ? binary_preprocess(build, binary->kind, source) : "";
  if (!expanded) return NULL;
  Manifest manifest = {.build = build, .translation = translation};
  IrFunctions functions = ir_reachable(translation->unit, translation->entry);
  EACH (function, functions) ir_any_stmt((*function)->body, note_formula, &manifest.formulas);

  json_t *kernels = json_array();
  for (const char *next = expanded; (next = strstr(next, marker));)
    append(&manifest, kernels, kernel_json(&manifest, next += strlen(marker)));
  json_t *all = json_pack("{ss ss ss so* si so}", "doall", doall_version(), "entry", translation->entry->name,
                          "format", request_name((Emit)binary->kind), "arch", json_string(binary->target),
                          "status_words", DOALL_STATUS_WORDS, "kernels", kernels);
  char *text = all && !manifest.failed ? json_dumps(all, JSON_INDENT(2)) : NULL;
  json_decref(all);
  const char *kept = text ? BUILD_TEXT(build, "%s\n", text) : NULL;
  free(text);
  if (!kept) error_out_of_memory(build->error);
  return kept;
}
