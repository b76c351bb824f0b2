// The annotated listing: each loop's lines, with what became of the loop under the first of them.
#include "kernels/explain/explain.h"
#include "kernels/tasks/tasks.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LINKS_SHOWN = 8 };

typedef struct {
  const Explainer *explainer;
  Arena *arena;
  Text text;
  Words remarks;
} Listing;

#define REMARK(listing, ...)                                                                                 \
  PUSH((listing)->arena, (listing)->remarks, arena_format((listing)->arena, __VA_ARGS__))

static const IrVar *blocker_of(const ExplainedLoop *loop, const Link *link) {
  EACH (var, loop->record.blockers)
    if (strcmp((*var)->name, link->report.on) == 0) return *var;
  return NULL;
}

static bool is_off_every_cycle(const ExplainedLoop *loop, const IrVar *var) {
  bool cycles = false;
  EACH (link, loop->links) {
    if (link->report.circular && strcmp(link->report.on, var->name) == 0) return false;
    cycles |= link->report.circular && blocker_of(loop, link);
  }
  return cycles;
}

static const char *blocker_names(Unit *unit, const ExplainedLoop *loop) {
  Text names = {0};
  EACH (var, loop->record.blockers) {
    if (is_off_every_cycle(loop, *var)) continue;
    const char *name = arena_format(&unit->arena, "`%s`", (*var)->name);
    if (!names.text || !strstr(names.text, name))
      text_append(&unit->arena, &names, "%s%s", names.text ? ", " : "", name);
  }
  return names.text ? names.text : "shared memory";
}

const char *explain_reason(Unit *unit, const ExplainedLoop *loop) {
  switch (loop->record.obstacle) {
  case OBSTACLE_DEPENDENCE:
    return arena_format(&unit->arena, "its iterations depend on each other through %s",
                        blocker_names(unit, loop));
  case OBSTACLE_STRICT_FP: return "--strict-fp forbids regrouping its float sum or product";
  case OBSTACLE_EXIT: return "a break or a return may end it early";
  case OBSTACLE_PRINT: return "it prints, and the lines must come in order";
  case OBSTACLE_CALL: return "it calls a recursive function, and its iterations are not plainly independent";
  case OBSTACLE_CLAIM:
    return "a claim is checked as it runs, because the addresses cannot be found beforehand";
  case OBSTACLE_SIZE:
    return "it has too many shared accesses to be restructured, which is a limit of the compiler";
  case OBSTACLE_NONE: break;
  }
  if (loop->overlapping) return "it is in a recursive function whose inout arguments may overlap";
  return "it was removed, since it never runs or nothing uses its results";
}

static const char *advice_on_cycle(const ExplainedLoop *loop) {
  bool indirect = false, floats = false, flows = false;
  EACH (link, loop->links) {
    const IrVar *var = blocker_of(loop, link);
    if (!var) continue;
    indirect |= link->indirect && var->rank;
    floats |= doall_type_is_float(var->type);
    flows |= strcmp(link->report.kind, "flow") == 0;
  }
  if (loop->holds_parallel)
    return "nothing need change: the loops and array expressions inside it give the parallelism";
  if (indirect) return "if its subscripts never conflict, write `doall`, which checks that as it runs";
  if (!flows) return "no value passes between iterations, so give each one elements of its own to write";
  if (floats)
    return "if the step is associative and other rounding will do, write it with `scan` or `reduce`";
  return "if the step is associative, write it with `scan` or `reduce`; otherwise run several such loops at "
         "once";
}

static const char *advice(const ExplainedLoop *loop) {
  switch (loop->record.obstacle) {
  case OBSTACLE_DEPENDENCE: return advice_on_cycle(loop);
  case OBSTACLE_STRICT_FP: return "write `sum`, `prod` or `cumsum`, which always choose their own grouping";
  case OBSTACLE_EXIT: return "find where it ends first, with a reduction such as `min`, and loop up to there";
  case OBSTACLE_PRINT: return "store the values in an array, and print them in a second loop";
  case OBSTACLE_CALL: return "write the function with loops instead of recursion";
  case OBSTACLE_CLAIM:
    return "compute the subscripts in an earlier loop, from arrays that this one does not write";
  case OBSTACLE_SIZE: return "split it into shorter loops";
  case OBSTACLE_NONE: break;
  }
  return NULL;
}

static const char *describe_steps(const Listing *listing, const ExplainedLoop *loop) {
  Text steps = {0};
  const char *lead = loop->record.parallel || loop->record.partly ? ", by " : ", after ";
  for (Method method = 0; method < METHOD_COUNT; method++) {
    Text names = {0};
    bool taken = false;
    EACH (step, loop->record.steps) {
      if (step->method != method) continue;
      taken = true;
      const char *name =
          step->var && !step->var->temporary ? arena_format(listing->arena, "`%s`", step->var->name) : NULL;
      if (name && !(names.text && strstr(names.text, name)))
        text_append(listing->arena, &names, "%s%s", names.text ? ", " : " (", name);
    }
    if (taken)
      text_append(listing->arena, &steps, "%s%s%s%s", steps.text ? ", " : lead, explain_method(method),
                  names.text ? names.text : "", names.text ? ")" : "");
  }
  return steps.text ? steps.text : "";
}

static void list_links(Listing *listing, const ExplainedLoop *loop) {
  bool serial = !loop->record.parallel;
  int shown = 0;
  for (int blocking = 1; blocking >= 0; blocking--)
    EACH (link, loop->links) {
      const doall_dependence *d = &link->report;
      if ((serial && d->circular && blocker_of(loop, link)) != blocking || shown++ >= MOST_LINKS_SHOWN)
        continue;
      REMARK(listing, "%s: %s on `%s`, line %d -> %d, %s%s", blocking ? "cycle" : "as written", d->kind,
             d->on, d->from, d->to,
             d->constant ? arena_format(listing->arena, "distance %" PRId64, d->distance) : "any distance",
             d->circular && !blocking ? ", circular" : "");
    }
  if (shown > MOST_LINKS_SHOWN) REMARK(listing, "and %d more, which --json lists", shown - MOST_LINKS_SHOWN);
}

static void list_kernels(Listing *listing, const ExplainedLoop *loop) {
  Text names = {0};
  EACH (kernel, loop->kernels) text_append(listing->arena, &names, "%s%s", names.text ? ", " : "", *kernel);
  const char *when =
      loop->record.guarded ? "where that beats the loop as written" : "when there is enough work";
  if (loop->record.unlaunched)
    REMARK(listing, "it cannot be a kernel itself: %s", loop->record.unlaunched);
  else if (names.text)
    REMARK(listing, "kernel: %s, %s", names.text, when);
  else
    REMARK(listing, "%s", "no kernel: it is too small to pay for a launch, or nothing is left of it");
}

static void remark_on_loop(Listing *listing, const ExplainedLoop *loop) {
  const LoopRecord *record = &loop->record;
  const char *verdict = explain_verdict(loop), *reason = explain_reason(listing->explainer->unit, loop);
  REMARK(listing, "%s: %s%s%s%s", loop->copies.items[0]->name,
         record->parallel ? "parallel"
         : record->partly ? "partly parallel"
                          : "serial",
         verdict ? ", " : "", verdict ? verdict : "", describe_steps(listing, loop));
  if (!record->parallel)
    REMARK(listing, "because %s", reason);
  else if (record->obstacle && record->obstacle != OBSTACLE_CLAIM && loop->copies.count > 1)
    REMARK(listing, "in some calls it stays in order, because %s", reason);
  list_links(listing, loop);
  if (record->parallel || record->partly) list_kernels(listing, loop);
  EACH (remark, record->remarks) REMARK(listing, "%s", *remark);
  if (record->out_of_budget)
    REMARK(listing, "%s", "a question about it ran out of budget, so the safe answer was assumed");
  if (!record->parallel && advice(loop)) REMARK(listing, "help: %s", advice(loop));
}

Words explain_remarks(const Explainer *explainer, const ExplainedLoop *loop) {
  Listing listing = {.explainer = explainer, .arena = &explainer->unit->arena};
  remark_on_loop(&listing, loop);
  return listing.remarks;
}

Words explain_while_remarks(Unit *unit) {
  Listing listing = {.arena = &unit->arena};
  REMARK(&listing, "while: serial");
  REMARK(&listing, "because each iteration decides whether there is another");
  return listing.remarks;
}

static void list_loop(Listing *listing, const ExplainedLoop *loop) {
  Words remarks = explain_remarks(listing->explainer, loop);
  EACH (remark, remarks)
    text_append(listing->arena, &listing->text, "     :   %s%s\n", remark > remarks.items ? "  " : "",
                *remark);
}

static bool overlaps(Span a, Span b) { return a.source == b.source && a.start < b.end && b.start < a.end; }

static bool starts_in(Span span, Span line) {
  return span.source == line.source && line.start <= span.start && span.start < line.end;
}

static bool is_shown(const Explainer *explainer, Span line) {
  EACH (loop, explainer->loops)
    if (overlaps((*loop)->statement, line)) return true;
  return false;
}

static void list_source(Listing *listing, const Source *source) {
  const Explainer *explainer = listing->explainer;
  text_append(listing->arena, &listing->text, "%s\n", source->path);
  int number = 1, last_shown = 0;
  for (Span line = {source, 0, 0}; line.end < source->length; line.start = line.end, number++) {
    const char *start = source->text + line.start;
    const char *newline = memchr(start, '\n', (size_t)(source->length - line.start));
    line.end = newline ? (int)(newline - source->text) + 1 : source->length;
    if (!is_shown(explainer, line)) continue;
    int length = line.end - line.start;
    while (length && (start[length - 1] == '\n' || start[length - 1] == '\r')) length--;
    bool skipped = last_shown && last_shown != number - 1;
    text_append(listing->arena, &listing->text, "%s%4d | %.*s\n", skipped ? " ...\n" : "", number, length,
                start);
    last_shown = number;
    EACH (loop, explainer->loops)
      if (starts_in((*loop)->span, line)) list_loop(listing, *loop);
  }
}

static void list_array_kernels(Listing *listing) {
  const Explainer *explainer = listing->explainer;
  if (!explainer->array_kernels.count) return;
  Words lines = {0};
  EACH (kernel, explainer->array_kernels)
    explain_add_word(
        explainer->unit, &lines,
        arena_format(listing->arena, "%s: %s", span_position(explainer->unit, kernel->span), kernel->name));
  text_append(listing->arena, &listing->text,
              "\nArray expressions and fills that run as kernels, when there is enough work:\n");
  EACH (line, lines) text_append(listing->arena, &listing->text, "  %s\n", *line);
}

static void list_checks(Listing *listing) {
  const Explainer *explainer = listing->explainer;
  text_append(listing->arena, &listing->text,
              explainer->checks.count ? "\nChecks that remain at run time:\n"
                                      : "\nNo checks remain at run time.\n");
  EACH (check, explainer->checks)
    text_append(listing->arena, &listing->text, "  %s: %s: fails if %s\n",
                span_position(explainer->unit, check->span), check->in_loop ? "in a loop" : "once",
                check->failure);
}

const char *explain_listing(const Explainer *explainer) {
  Listing listing = {.explainer = explainer, .arena = &explainer->unit->arena};
  const Source *source = NULL;
  EACH (loop, explainer->loops)
    if ((*loop)->span.source != source) list_source(&listing, source = (*loop)->span.source);
  if (!source)
    text_append(listing.arena, &listing.text, "`%s` has no `do` or `doall` loop.\n", explainer->entry->name);
  list_array_kernels(&listing);
  text_append(listing.arena, &listing.text, "%s", tasks_describe(explainer->unit, explainer->entry));
  list_checks(&listing);
  if (explainer->unit->budgets_spent)
    text_append(listing.arena, &listing.text,
                "\nisl ran out of budget on %d questions, so some dependences and checks may be needless.\n",
                explainer->unit->budgets_spent);
  return listing.text.text;
}
