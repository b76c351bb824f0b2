// The message for a refuted claim: both accesses, a witness, and a remedy.
#include "frontend/depend/verdict.h"

#include <inttypes.h>

typedef struct {
  Unit *unit;
  const IrProgram *program;
  Verdict *verdict;
  const Witness *witness;
  const Point *claim;
  const Access *access[2];
  LIST(Mark) marks;
} Refutation;

static const char *variable_of(const Point *loop) { return loop->stmt->loop.source->name; }

static void append_iteration(const Refutation *r, Text *text, const Point *loop, int side) {
  if (loop != r->claim) append_iteration(r, text, loop->loop, side);
  int64_t value;
  const IrStmt *stmt = loop->stmt;
  if (stmt->kind != STMT_FOR || !stmt->loop.source || (loop != r->claim && stmt->origin->inlined)) return;
  if (witness_evaluate(r->witness->instance[side], loop->shown, &value))
    text_append(&r->unit->arena, text, loop == r->claim ? "iteration %s = %" PRId64 : ", %s = %" PRId64,
                variable_of(loop), value);
}

static const char *describe_access(const Refutation *r, int side) {
  static const char *const verbs[] = {"reads",         "writes",         "adds to",
                                      "multiplies",    "applies &= to",  "applies |= to",
                                      "applies ^= to", "applies min to", "applies max to"};
  const Access *access = r->access[side];
  Arena *arena = &r->unit->arena;
  Text text = {0};
  if (r->claim->counter)
    append_iteration(r, &text, access->point->loop, side);
  else
    text_append(arena, &text, "%s statement", side ? "a later" : "one");
  bool declares =
      access->writes && point_contains(r->claim, model_definition(r->verdict->region.model, access->var));
  text_append(arena, &text, " %s %s", declares ? "declares" : verbs[access->kind], access->var->name);
  for (int d = 0; !declares && d < access->var->rank; d++)
    text_append(arena, &text, "%s%" PRId64 "%s", d ? ", " : "[", r->witness->element[d],
                d + 1 == access->var->rank ? "]" : "");
  text_append(arena, &text, " here");
  return text.text;
}

static void add_mark(Refutation *r, Span span, const char *label) {
  EACH (mark, r->marks) {
    if (!same_span(mark->span, span)) continue;
    if (mark->label != label) mark->label = arena_format(&r->unit->arena, "%s, and %s", mark->label, label);
    return;
  }
  PUSH(&r->unit->arena, r->marks, (Mark){span, label});
}

static const IrFunction *function_around(const IrProgram *program, Span span) {
  const IrFunction *around = NULL;
  EACH (item, program->functions) {
    Span name = (*item)->span;
    if (name.source == span.source && name.start <= span.start &&
        (!around || name.start > around->span.start))
      around = *item;
  }
  return around;
}

static void mark_calls(Refutation *r, const Access *access) {
  static const char *const label = "through this call";
  for (const IrOrigin *origin = access->point->stmt->origin; origin && origin->inlined && origin->parent;
       origin = origin->parent)
    if (function_around(r->program, origin->span) != function_around(r->program, origin->parent->span))
      add_mark(r, origin->parent->span, label);
}

static void note_dependence(const Refutation *r) {
  static const char *const kinds[] = {
      [DEPEND_FLOW] = "a flow", [DEPEND_ANTI] = "an anti", [DEPEND_OUTPUT] = "an output"};
  Arena *arena = &r->unit->arena;
  Text text = {0};
  text_append(arena, &text, "%s dependence", kinds[r->witness->kind]);
  int64_t distance;
  affine_begin(r->verdict->region.model);
  if (r->claim->counter && region_distance(isl_map_copy(r->witness->clash->pairs), &distance))
    text_append(arena, &text, " of distance %" PRId64, distance);
  const char *lead = ", for example when ";
  EACH (binding, r->witness->sizes) {
    const char *name = binding->symbol->var->name;
    int64_t value = binding->value;
    for (const Point *loop = r->claim->loop; loop; loop = loop->loop)
      if (loop->counter == binding->symbol) witness_evaluate(r->witness->sizes, loop->shown, &value);
    text_append(arena, &text, "%s%s = %" PRId64, lead, name, value);
    lead = ", ";
  }
  report_note(r->unit, "%s", text.text);
}

static bool is_independent(Model *model, Point *loop) {
  if (!loop || loop->stmt->kind != STMT_FOR || !loop->stmt->loop.source || loop->stmt->origin->inlined ||
      loop->exits)
    return false;
  Verdict verdict = verdict_reach(model, loop);
  bool independent = !verdict.clashes.count;
  verdict_release(&verdict);
  return independent;
}

// A loop of the same nest that could be the doall instead, or NULL.
static Point *independent_neighbour(const Refutation *r) {
  Model *model = r->verdict->region.model;
  Point *inner = r->access[0]->point->loop;
  while (inner != r->claim && inner->loop != r->claim) inner = inner->loop;
  if (inner != r->claim && is_independent(model, inner)) return inner;
  Point *outer = r->claim->loop;
  return is_independent(model, outer) && !ir_contains(outer->stmt->loop.body, IR_KIND(STMT_PRINT)) ? outer
                                                                                                   : NULL;
}

// Whether each iteration sets a scalar before it reads it, and does read it.
static bool is_scratch(const Refutation *r) {
  const IrVar *var = r->access[0]->var;
  const Access *first = NULL;
  bool read = false;
  EACH (touch, r->verdict->region.touches) {
    if (touch->access->var != var) continue;
    if (!first) first = touch->access;
    read |= touch->access->kind == DOALL_ACCESS_READ;
    if (!point_contains(first->point->parent, touch->access->point) ||
        (touch->access->point->parent == first->point->parent &&
         touch->access->point->branch != first->point->branch))
      return false;
  }
  return !var->rank && read && first && !first->reads;
}

// Whether the only clash is a[i + 1] = a[i] + c, where c does not depend on a.
static bool is_prefix_sum(const Refutation *r) {
  Term *stored = r->access[0]->value, *loaded = r->access[1]->value;
  if (r->verdict->clashes.count != 1 || r->verdict->region.touches.count != 2 || !stored || !loaded)
    return false;
  if (r->access[0]->point->parent != r->claim || r->access[0]->var->rank != 1 || r->unit->strict_fp)
    return false;
  Term *counter = r->claim->counter, *written = r->access[0]->subscripts[0];
  if (term_slope(written, counter) != term_int(counter->table, 1) ||
      written != term_plus(r->access[1]->subscripts[0], 1))
    return false;
  if (stored->count != 2 || (stored->kind != TERM_SUM && !term_is_op(stored, OP_ADD))) return false;
  int side = stored->operands[1] == loaded;
  const Term *other = stored->operands[!side];
  return stored->operands[side] == loaded && other != loaded && other->kind >= TERM_LOAD &&
         (!stored->factors || stored->factors[side] == 1);
}

// Whether all the reads of an array come before its one write, and see only what it held before the loop.
static bool reads_old_values(const Refutation *r) {
  const Access *write = r->access[1];
  EACH (clash, r->verdict->clashes)
    if (clash->from->access->writes || clash->to->access != write) return false;
  EACH (touch, r->verdict->region.touches)
    if (touch->access->var == write->var &&
        (touch->access->point->time > write->point->time || touch->access->point->loop != r->claim))
      return false;
  return write->var->rank && !write->reads && !write->point->stmt->origin->inlined;
}

static void help_with_loop(const Refutation *r) {
  Unit *unit = r->unit;
  const char *name = r->access[0]->var->name;
  if (is_scratch(r))
    return report_help(unit,
                       "declare `%s` inside the loop, so that each iteration has its own; or write `do`, "
                       "which keeps its last value",
                       name);
  if (is_prefix_sum(r))
    return report_help(unit, "write `do`: this loop is a prefix sum, and will still run in parallel");
  if (reads_old_values(r))
    return report_help(unit,
                       "make a copy before the loop, as in `let old = %s`, and read from that; or write "
                       "`do`, which keeps the order",
                       name);
  const Point *other = independent_neighbour(r);
  if (other)
    return report_help(
        unit, "write `do` for the loop over %s; the loop over %s is independent, and %s a doall",
        variable_of(r->claim), variable_of(other), is_doall(other->stmt) ? "can stay" : "can be");
  report_help(unit,
              "write `do`: it keeps the order, and the compiler still finds what parallelism the loop has");
}

void refutation_report(const IrProgram *program, Verdict *verdict, const Witness *witness) {
  Refutation r = {.unit = verdict->region.model->unit,
                  .program = program,
                  .verdict = verdict,
                  .witness = witness,
                  .claim = verdict->region.point,
                  .access = {witness->clash->from->access, witness->clash->to->access}};
  for (int side = 0; side < 2; side++) add_mark(&r, r.access[side]->span, describe_access(&r, side));
  for (int side = 0; side < 2; side++) mark_calls(&r, r.access[side]);
  report_marked(r.unit, r.marks.items, r.marks.count, "the %s are not independent",
                r.claim->counter ? "iterations of this doall" : "statements of this par");
  note_dependence(&r);
  if (r.claim->counter) return help_with_loop(&r);
  Span later = verdict_branch_span(r.claim->stmt, witness->clash->to->index);
  report_help(r.unit,
              "end the par before the later statement, on line %d, so that it waits for the earlier one",
              span_line(later));
}
