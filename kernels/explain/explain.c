// Follows one compilation. The planner writes its decisions into records that hang on the source's loops.
#include "kernels/explain/explain.h"
#include "frontend/ir/walk.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Explainer *explainer;
  IrFunction *function;
  const char *kernel;
  bool credited;
} Visit;

static ExplainedLoop *loop_at(Explainer *explainer, const IrStmt *stmt) {
  Span span = stmt->loop.source->span;
  EACH (loop, explainer->loops)
    if (same_span((*loop)->span, span)) return *loop;
  ExplainedLoop *loop = NEW(&explainer->unit->arena, ExplainedLoop);
  *loop = (ExplainedLoop){.span = span, .statement = stmt->origin ? stmt->origin->span : span};
  PUSH(&explainer->unit->arena, explainer->loops, loop);
  return loop;
}

static void add_link(Unit *unit, Links *links, Link added) {
  const doall_dependence *a = &added.report;
  EACH (known, *links) {
    doall_dependence *b = &known->report;
    if (a->from != b->from || a->to != b->to || strcmp(a->kind, b->kind) != 0 || strcmp(a->on, b->on) != 0 ||
        a->constant != b->constant || a->distance != b->distance)
      continue;
    b->circular |= a->circular;
    return;
  }
  PUSH(&unit->arena, *links, added);
}

// What an inlined function does is drawn at the statement in the loop that calls it.
static Span statement_in(const ExplainedLoop *loop, const IrStmt *stmt) {
  const IrOrigin *origin = stmt->origin;
  while (origin && !span_contains(loop->statement, origin->span)) origin = origin->parent;
  return origin ? origin->span : loop->statement;
}

static bool meet_loop(IrStmt *stmt, void *context) {
  Visit *visit = context;
  if (stmt->kind != STMT_FOR || !stmt->loop.source) return false;
  Unit *unit = visit->explainer->unit;
  ExplainedLoop *loop = loop_at(visit->explainer, stmt);
  PUSH(&unit->arena, loop->copies, stmt->loop.source);
  stmt->loop.source->record = &loop->record;
  loop->overlapping |= visit->function->overlapping;
  if (visit->function->overlapping && loop->copies.count > 1) return false;
  int spent = unit->budgets_spent;
  Links links = explain_dependences(unit, visit->function, stmt);
  EACH (link, links) {
    add_link(unit, &loop->links, *link);
    PUSH(&unit->arena, visit->explainer->arrows,
         (Arrow){link->report, statement_in(loop, link->from), statement_in(loop, link->to), loop});
  }
  loop->record.out_of_budget |= unit->budgets_spent > spent;
  return false;
}

Explainer *explain_lowered(Unit *unit, IrFunction *entry) {
  Explainer *explainer = NEW(&unit->arena, Explainer);
  *explainer = (Explainer){.unit = unit, .entry = entry};
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions) {
    ir_any_stmt((*function)->body, meet_loop, &(Visit){.explainer = explainer, .function = *function});
    explain_statements(explainer, *function);
  }
  return explainer;
}

// A message with a question mark for each value that only a run could give.
static const char *without_values(Unit *unit, const IrStmt *check) {
  Text text = {0};
  for (const char *at = check->check.message; *at; at++) {
    const char *end = *at == '{' ? strchr(at, '}') : NULL;
    text_append(&unit->arena, &text, "%c", end ? '?' : *at);
    if (end) at = end;
  }
  return text.text ? text.text : "";
}

static void add_check(Explainer *explainer, ExplainedCheck added) {
  if (!added.span.source) return;
  EACH (known, explainer->checks) {
    if (!same_span(known->span, added.span) || strcmp(known->failure, added.failure) != 0) continue;
    known->in_loop |= added.in_loop;
    return;
  }
  PUSH(&explainer->unit->arena, explainer->checks, added);
}

static void find_checks(Explainer *explainer, IrBlock block, bool in_loop) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_CHECK)
      add_check(explainer, (ExplainedCheck){stmt->span, without_values(explainer->unit, stmt), in_loop});
    if (stmt->kind == STMT_CLAIM && stmt->claim.action == CLAIM_BEGIN)
      add_check(explainer, (ExplainedCheck){
                               stmt->span, "the parts that are claimed to be independent conflict", in_loop});
    for (int c = 0; ir_child(stmt, c); c++)
      find_checks(explainer, *ir_child(stmt, c),
                  in_loop || stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT);
  }
}

void explain_scheduled(Explainer *explainer) {
  IrFunctions functions = ir_reachable(explainer->unit, explainer->entry);
  EACH (function, functions) find_checks(explainer, (*function)->body, false);
}

void explain_add_word(Unit *unit, Words *words, const char *word) {
  EACH (known, *words)
    if (strcmp(*known, word) == 0) return;
  PUSH(&unit->arena, *words, word);
}

// A kernel is made from every parallel loop that one of its statements was written in.
static bool credit_kernel(IrStmt *stmt, void *context) {
  Visit *visit = context;
  for (const IrOrigin *origin = stmt->origin; origin; origin = origin->parent)
    EACH (item, visit->explainer->loops) {
      ExplainedLoop *loop = *item;
      if (!same_span(loop->statement, origin->span) || !(loop->record.parallel || loop->record.partly))
        continue;
      explain_add_word(visit->explainer->unit, &loop->kernels, visit->kernel);
      visit->credited = true;
    }
  return false;
}

static void add_array_kernel(Explainer *explainer, const IrStmt *launch) {
  if (!launch->origin || !launch->span.source) return;
  PUSH(&explainer->unit->arena, explainer->array_kernels, (ArrayKernel){launch->span, launch->launch.name});
  for (const IrOrigin *origin = launch->origin; origin; origin = origin->parent)
    EACH (loop, explainer->loops) (*loop)->holds_parallel |= same_span((*loop)->statement, origin->span);
}

static bool meet_launch(IrStmt *stmt, void *explainer) {
  if (stmt->kind != STMT_LAUNCH) return false;
  Visit visit = {.explainer = explainer, .kernel = stmt->launch.name};
  ir_any_stmt(stmt->launch.body, credit_kernel, &visit);
  if (!visit.credited) add_array_kernel(explainer, stmt);
  return false;
}

const char *explain_verdict(const ExplainedLoop *loop) {
  if (!loop->copies.items[0]->doall) return NULL;
  EACH (copy, loop->copies)
    if ((*copy)->verdict == VERDICT_CHECKED) return "checked";
  return "proved";
}

const char *explain_method(Method method) {
  static const char *const names[] = {
#define X(id, name) name,
      PLAN_METHODS(X)
#undef X
  };
  return names[method];
}

static doall_loop_report report_loop(Unit *unit, const ExplainedLoop *loop) {
  Words how = {0};
  EACH (step, loop->record.steps) explain_add_word(unit, &how, explain_method(step->method));
  doall_dependence *dependences = NEW_ARRAY(&unit->arena, doall_dependence, loop->links.count + 1);
  for (int i = 0; i < loop->links.count; i++) dependences[i] = loop->links.items[i].report;
  return (doall_loop_report){.file = loop->span.source->path,
                             .variable = loop->copies.items[0]->name,
                             .line = span_line(loop->span),
                             .parallel = loop->record.parallel,
                             .partly = loop->record.partly && !loop->record.parallel,
                             .verdict = explain_verdict(loop),
                             .reason =
                                 loop->record.parallel ? loop->record.unlaunched : explain_reason(unit, loop),
                             .how = how.items,
                             .kernels = loop->kernels.items,
                             .dependences = dependences,
                             .how_count = how.count,
                             .kernel_count = loop->kernels.count,
                             .dependence_count = loop->links.count};
}

static int compare_spans(Span a, Span b) {
  int by_file = strcmp(a.source->path, b.source->path);
  return by_file ? by_file : a.start != b.start ? a.start - b.start : a.end - b.end;
}

static int compare_loops(const void *a, const void *b) {
  return compare_spans((*(ExplainedLoop *const *)a)->span, (*(ExplainedLoop *const *)b)->span);
}

// Statements, checks and array kernels all start with their spans.
static int compare_spanned(const void *a, const void *b) {
  return compare_spans(*(const Span *)a, *(const Span *)b);
}

#define SORT(list, compare)                                                                                  \
  ((list).count ? qsort((list).items, (size_t)(list).count, sizeof *(list).items, compare) : (void)0)

doall_explanation explain_mapped(Explainer *explainer) {
  Unit *unit = explainer->unit;
  IrFunctions functions = ir_reachable(unit, explainer->entry);
  EACH (function, functions) ir_any_stmt((*function)->body, meet_launch, explainer);
  SORT(explainer->loops, compare_loops);
  SORT(explainer->statements, compare_spanned);
  SORT(explainer->checks, compare_spanned);
  SORT(explainer->array_kernels, compare_spanned);
  EACH (outer, explainer->loops)
    EACH (inner, explainer->loops)
      (*outer)->holds_parallel |=
          inner > outer && (*inner)->record.parallel && span_contains((*outer)->statement, (*inner)->span);

  LIST(doall_loop_report) loops = {0};
  LIST(doall_statement_report) statements = {0};
  LIST(doall_check_report) checks = {0};
  EACH (loop, explainer->loops) PUSH(&unit->arena, loops, report_loop(unit, *loop));
  EACH (statement, explainer->statements)
    PUSH(&unit->arena, statements,
         (doall_statement_report){statement->span.source->path, span_line(statement->span),
                                  statement->after.items, statement->after.count});
  EACH (check, explainer->checks)
    PUSH(&unit->arena, checks,
         (doall_check_report){check->span.source->path, check->failure, span_line(check->span),
                              check->in_loop});
  return (doall_explanation){.listing = explain_listing(explainer),
                             .loops = loops.items,
                             .statements = statements.items,
                             .checks = checks.items,
                             .loop_count = loops.count,
                             .statement_count = statements.count,
                             .check_count = checks.count};
}
