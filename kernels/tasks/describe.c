// Puts the pars of a mapped program into words, for `doall explain`.
#include "frontend/ir/build.h"
#include "frontend/ir/walk.h"
#include "kernels/tasks/tasks.h"

#include <string.h>

typedef struct {
  Unit *unit;
  LIST(const char *) paragraphs;
} Description;

// A task is named by its loops, calls and prints.
static void find_main(Unit *unit, IrBlock block, IrBlock *found) {
  const unsigned kinds = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_CALL) | IR_KIND(STMT_PRINT) |
                         IR_KIND(STMT_LAUNCH);
  EACH (item, block) {
    IrStmt *stmt = *item;
    bool is_main = IR_KIND(stmt->kind) & kinds && stmt->origin;
    if (is_main) PUSH(&unit->arena, *found, stmt);
    for (int c = 0; !is_main && ir_child(stmt, c); c++) find_main(unit, *ir_child(stmt, c), found);
  }
}

static IrBlock main_statements(Unit *unit, IrBlock task) {
  IrBlock found = {0};
  find_main(unit, task, &found);
  if (found.count) return found;
  EACH (stmt, task)
    if ((*stmt)->origin) PUSH(&unit->arena, found, *stmt);
  return found;
}

static bool holds_all(const IrOrigin *outer, IrBlock stmts) {
  EACH (stmt, stmts) {
    const IrOrigin *origin = (*stmt)->origin;
    while (origin && origin != outer) origin = origin->parent;
    if (!origin) return false;
  }
  return true;
}

// A statement of an inlined function is shown at its call, unless the whole par is within that call.
static Span shown_span(const IrStmt *stmt, IrBlock all) {
  Span shown = stmt->origin->span;
  for (const IrOrigin *origin = stmt->origin; origin->parent && !holds_all(origin->parent, all);
       origin = origin->parent) {
    Span inner = origin->span, outer = origin->parent->span;
    if (inner.source != outer.source || inner.start < outer.start || inner.end > outer.end) shown = outer;
  }
  return shown;
}

static void append_numbers(Unit *unit, Text *text, const char *noun, IrIndices numbers, int offset) {
  text_append(&unit->arena, text, "%s%s", noun, numbers.count > 1 ? "s" : "");
  EACH (number, numbers)
    text_append(&unit->arena, text, "%s %d", number > numbers.items ? "," : "", *number + offset);
}

static void describe_task(Unit *unit, Text *text, const IrStmt *par, int number, IrBlock all) {
  IrBlock stmts = main_statements(unit, par->par.branches.items[number]);
  IrIndices lines = {0}, after = par->par.tasks.items[number].after;
  EACH (stmt, stmts) {
    int line = span_line(shown_span(*stmt, all));
    bool listed = false;
    EACH (known, lines) listed |= *known == line;
    if (!listed) PUSH(&unit->arena, lines, line);
  }
  text_append(&unit->arena, text, "    task %d: ", number + 1);
  append_numbers(unit, text, lines.count ? "line" : "passes values on", lines, 0);
  if (after.count) append_numbers(unit, text, "; after task", after, 1);
  text_append(&unit->arena, text, "\n");
}

static bool describe_par(IrStmt *par, void *context) {
  Description *description = context;
  Unit *unit = description->unit;
  if (par->kind != STMT_PAR || ir_is_bool(par->par.worth, false)) return false;
  IrBlock all = {0};
  IrBuilder b = ir_builder(unit, &all, NULL);
  EACH (task, par->par.branches) ir_append_all(&b, main_statements(unit, *task));
  Text text = {0};
  text_append(&unit->arena, &text, "  %s: forks %s\n",
              span_position(unit, all.count ? shown_span(all.items[0], all) : par->span),
              ir_is_bool(par->par.worth, true) ? "while more tasks are wanted" : "when there is enough work");
  for (int i = 0; i < par->par.tasks.count; i++) describe_task(unit, &text, par, i, all);
  EACH (known, description->paragraphs)
    if (strcmp(*known, text.text) == 0) return false;
  PUSH(&unit->arena, description->paragraphs, text.text);
  return false;
}

const char *tasks_describe(Unit *unit, IrFunction *entry) {
  Description description = {.unit = unit};
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions) ir_any_stmt((*function)->body, describe_par, &description);
  Text text = {0};
  text_append(&unit->arena, &text, "%s",
              description.paragraphs.count ? "\nStatements that run as tasks:\n" : "");
  EACH (paragraph, description.paragraphs) text_append(&unit->arena, &text, "%s", *paragraph);
  return text.text;
}
