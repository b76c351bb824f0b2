// For each statement of the source, the earlier statements of its block that it depends on.
#include "frontend/depend/between.h"
#include "kernels/explain/explain.h"
#include "kernels/schedule/nest.h"
#include "kernels/tasks/planner.h"

#include <string.h>

// The run of IR statements that one statement of the source became.
typedef struct {
  const IrOrigin *origin;
  IrBlock block;
  IrEffects effects;
  IrVars declared;
  bool prints;
} Group;

// The statement directly inside `owner` that holds an IR statement; NULL if that is the owner's own.
static const IrOrigin *child_of(const IrOrigin *owner, const IrStmt *stmt) {
  const IrOrigin *origin = stmt->origin;
  while (origin && origin->parent != owner) origin = origin->parent;
  return origin;
}

static void declare(IrVar **slot, void *vars) { ir_add_var(vars, *slot); }

// What a par's statements declare stays visible after it.
static void find_declared(IrBlock block, IrVars *declared) {
  EACH (stmt, block) {
    if ((*stmt)->kind != STMT_FOR && (*stmt)->kind != STMT_COMBINE)
      ir_visit_definitions(*stmt, declare, declared);
    for (int c = 0; (*stmt)->kind == STMT_PAR && ir_child(*stmt, c); c++)
      find_declared(*ir_child(*stmt, c), declared);
  }
}

static void add_after(Explainer *explainer, ExplainedStatement *statement, const Group *first,
                      const char *kind, const char *on) {
  doall_dependence added = {
      .kind = kind, .on = on, .from = span_line(first->origin->span), .to = span_line(statement->span)};
  Arena *arena = &explainer->unit->arena;
  PUSH(arena, explainer->arrows, (Arrow){added, first->origin->span, statement->span, NULL});
  EACH (known, statement->after)
    if (known->from == added.from && strcmp(known->kind, kind) == 0 && (!on || strcmp(known->on, on) == 0))
      return;
  PUSH(arena, statement->after, added);
}

// Finds the dependences through values, cells and jumps, and on declarations. isl finds those through arrays.
static void compare(Explainer *explainer, const Group *first, const Group *second,
                    ExplainedStatement *statement) {
  const IrEffects *later = &second->effects;
  EACH (var, first->declared) {
    if ((*var)->temporary) continue;
    if (ir_has_var(later->read, *var) || ir_has_var(later->values, *var))
      add_after(explainer, statement, first, "flow", (*var)->name);
    if (ir_has_var(later->written, *var)) add_after(explainer, statement, first, "output", (*var)->name);
  }
  EACH (var, first->effects.written)
    if (ir_has_var(later->read, *var) && !(*var)->rank)
      add_after(explainer, statement, first, "flow", (*var)->name);
  EACH (var, later->written) {
    if (ir_has_var(first->effects.read, *var) && !(*var)->rank)
      add_after(explainer, statement, first, "anti", (*var)->name);
    if (ir_has_var(first->effects.written, *var) && !(*var)->rank)
      add_after(explainer, statement, first, "output", (*var)->name);
  }
  if (first->prints && second->prints) add_after(explainer, statement, first, "output", "print");
  if (ir_escapes(first->block)) add_after(explainer, statement, first, "control", NULL);
}

static bool is_listed(const Explainer *explainer, Span span) {
  EACH (statement, explainer->statements)
    if (same_span(statement->span, span)) return true;
  return false;
}

// Where in a function the statements are being listed.
typedef struct {
  Explainer *explainer;
  IrFunction *function;
  IrBlock *home; // the block of the function that holds them
  const IrOrigin *owner;
} Scope;

typedef LIST(Group) Groups;

static void list_block(Scope scope, IrBlock block);

static void list_inside(Scope scope, IrStmt *stmt) {
  IrBlock branches = {0};
  IrBuilder b = ir_builder(scope.explainer->unit, &branches, NULL);
  for (int c = 0; ir_child(stmt, c); c++) {
    if (stmt->kind == STMT_PAR) {
      ir_append_all(&b, *ir_child(stmt, c));
    } else {
      scope.home = ir_child(stmt, c);
      list_block(scope, *scope.home);
    }
  }
  if (branches.count) list_block(scope, branches);
}

// A statement of the owner's own is a group with no origin.
static Groups group_statements(Scope scope, IrBlock block) {
  Groups groups = {0};
  for (int from = 0, to = 1; from < block.count; from = to++) {
    Group group = {.origin = child_of(scope.owner, block.items[from])};
    while (group.origin && to < block.count && child_of(scope.owner, block.items[to]) == group.origin) to++;
    group.block = block_part(block, from, to);
    if (group.origin) {
      group.effects = ir_effects(group.block);
      group.prints = reach_contains(scope.explainer->unit, group.block, IR_KIND(STMT_PRINT));
      find_declared(group.block, &group.declared);
    }
    PUSH(&scope.explainer->unit->arena, groups, group);
  }
  return groups;
}

static bool has_array(IrVars vars) {
  EACH (var, vars)
    if ((*var)->rank) return true;
  return false;
}

static Dependences compare_sections(Scope scope, Groups groups) {
  Unit *unit = scope.explainer->unit;
  IrBlock *runs = NEW_ARRAY(&unit->arena, IrBlock, groups.count);
  int unlisted = 0, with_arrays = 0;
  for (int i = 0; i < groups.count; i++) {
    const Group *group = &groups.items[i];
    runs[i] = group->block;
    unlisted += group->origin && !is_listed(scope.explainer, group->origin->span);
    with_arrays += has_array(group->effects.read) || has_array(group->effects.written);
  }
  return unlisted && with_arrays > 1 ? depend_between(unit, scope.function, scope.home, runs, groups.count)
                                     : (Dependences){0};
}

static void list_statement(Explainer *explainer, Groups groups, int index, Dependences sections) {
  ExplainedStatement statement = {.span = groups.items[index].origin->span};
  // The dependences through sections are in the order of their earlier ends.
  for (int i = 0, next = 0; i < index; i++) {
    const Group *earlier = &groups.items[i];
    if (!earlier->origin || earlier->origin->span.source != statement.span.source) continue;
    compare(explainer, earlier, &groups.items[index], &statement);
    for (; next < sections.count && sections.items[next].from_index <= i; next++) {
      const Dependence *section = &sections.items[next];
      if (section->from_index == i && section->to_index == index)
        add_after(explainer, &statement, earlier, explain_kind(section->kind), section->var->name);
    }
  }
  PUSH(&explainer->unit->arena, explainer->statements, statement);
}

static void list_block(Scope scope, IrBlock block) {
  Groups groups = group_statements(scope, block);
  Dependences sections = groups.count > 1 ? compare_sections(scope, groups) : (Dependences){0};
  for (int i = 0; i < groups.count; i++) {
    const Group *group = &groups.items[i];
    if (!group->origin) {
      list_inside(scope, group->block.items[0]);
      continue;
    }
    if (!is_listed(scope.explainer, group->origin->span))
      list_statement(scope.explainer, groups, i, sections);
    list_block((Scope){scope.explainer, scope.function, scope.home, group->origin}, group->block);
  }
}

void explain_statements(Explainer *explainer, IrFunction *function) {
  list_block((Scope){explainer, function, &function->body, NULL}, function->body);
}
