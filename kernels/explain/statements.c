// For each statement of the source, the earlier statements of its block that it depends on.
#include "kernels/explain/explain.h"
#include "kernels/schedule/nest.h"

#include <string.h>

// The run of IR statements that one statement of the source became.
typedef struct {
  const IrOrigin *origin;
  IrBlock block;
  IrEffects effects;
  IrVars declared;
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

static bool are_apart(const Group *first, IrExpr *a, const Group *second, IrExpr *b) {
  for (int d = 0; d < a->count; d++) {
    IrExpr *x = write_out_lets(first->block, a->operands[d]),
           *y = write_out_lets(second->block, b->operands[d]);
    int64_t gap;
    if (x && y && !ir_loads(x) && ir_as_int(linear_tidy(ir_binary(OP_SUB, x, y)), &gap) && gap) return true;
  }
  return false;
}

static bool is_access(const Touch *touch, bool writing) {
  return writing ? touch->written : !touch->written || touch->stmt->kind != STMT_STORE;
}

// Whether two groups may write, or read, one element of a variable.
static bool may_meet(const Group *first, bool first_writes, const Group *second, bool second_writes,
                     const IrVar *var) {
  if (!var->rank || used_whole(first->block, var) || used_whole(second->block, var)) return true;
  Touches earlier = touches_of(first->block, var), later = touches_of(second->block, var);
  EACH (a, earlier)
    EACH (b, later)
      if (is_access(a, first_writes) && is_access(b, second_writes) &&
          !are_apart(first, a->place, second, b->place))
        return true;
  return false;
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
    if (ir_has_var(later->read, *var) && may_meet(first, true, second, false, *var))
      add_after(explainer, statement, first, "flow", (*var)->name);
  EACH (var, later->written) {
    if (ir_has_var(first->effects.read, *var) && may_meet(first, false, second, true, *var))
      add_after(explainer, statement, first, "anti", (*var)->name);
    if (ir_has_var(first->effects.written, *var) && may_meet(first, true, second, true, *var))
      add_after(explainer, statement, first, "output", (*var)->name);
  }
  if (ir_escapes(first->block)) add_after(explainer, statement, first, "control", NULL);
}

static bool is_listed(const Explainer *explainer, Span span) {
  EACH (statement, explainer->statements)
    if (same_span(statement->span, span)) return true;
  return false;
}

static void list_block(Explainer *explainer, IrBlock block, const IrOrigin *owner);

static void list_inside(Explainer *explainer, IrStmt *stmt, const IrOrigin *owner) {
  IrBlock branches = {0};
  IrBuilder b = ir_builder(explainer->unit, &branches, NULL);
  for (int c = 0; ir_child(stmt, c); c++) {
    if (stmt->kind == STMT_PAR)
      ir_append_all(&b, *ir_child(stmt, c));
    else
      list_block(explainer, *ir_child(stmt, c), owner);
  }
  if (branches.count) list_block(explainer, branches, owner);
}

static void list_block(Explainer *explainer, IrBlock block, const IrOrigin *owner) {
  Unit *unit = explainer->unit;
  LIST(Group) groups = {0};
  for (int from = 0, to = 1; from < block.count; from = to++) {
    Group group = {.origin = child_of(owner, block.items[from])};
    if (!group.origin) {
      list_inside(explainer, block.items[from], owner);
      continue;
    }
    while (to < block.count && child_of(owner, block.items[to]) == group.origin) to++;
    group.block = block_part(block, from, to);
    group.effects = ir_effects(group.block);
    find_declared(group.block, &group.declared);
    if (!is_listed(explainer, group.origin->span)) {
      ExplainedStatement statement = {.span = group.origin->span};
      EACH (earlier, groups)
        if (earlier->origin->span.source == statement.span.source)
          compare(explainer, earlier, &group, &statement);
      PUSH(&unit->arena, explainer->statements, statement);
    }
    PUSH(&unit->arena, groups, group);
    list_block(explainer, group.block, group.origin);
  }
}

void explain_statements(Explainer *explainer, IrFunction *function) {
  list_block(explainer, function->body, NULL);
}
