// Copies of statements, with new variables for those they define.
#include "frontend/ir/build.h"
#include "frontend/ir/walk.h"

void ir_rename_value(IrRenaming *renaming, const IrVar *var, IrExpr *value) {
  ir_map_set(&renaming->values, var, value);
}

void ir_rename_memory(IrRenaming *renaming, const IrVar *var, IrVar *other) {
  ir_map_set(&renaming->memory, var, other);
}

static IrExpr *rename_leaf(IrExpr *expr, void *context) {
  IrRenaming *renaming = context;
  if (expr->kind == EXPR_VALUE) {
    IrExpr *value = ir_map_get(&renaming->values, expr->var);
    return value ? value : expr;
  }
  IrVar *other = expr->kind == EXPR_LOAD ? ir_map_get(&renaming->memory, expr->var) : NULL;
  if (!other) return expr;
  IrExpr *load = ir_with_operands(expr, expr->operands);
  load->var = other;
  return load;
}

IrExpr *ir_renamed(IrRenaming *renaming, IrExpr *expr) {
  return ir_rewrite_expr(expr, rename_leaf, renaming);
}

static void rename_slot(IrExpr **slot, bool written, void *renaming) {
  (void)written;
  *slot = ir_renamed(renaming, *slot);
}

static void rename_whole(IrVar **slot, bool written, void *context) {
  (void)written;
  IrVar *other = ir_map_get(&((IrRenaming *)context)->memory, *slot);
  if (other) *slot = other;
}

static void rename_definition(IrVar **slot, void *context) {
  IrVar *copy = ir_new_like(*slot);
  for (int d = 0; d < copy->rank; d++) copy->extent[d] = ir_renamed(context, copy->extent[d]);
  if (copy->space == SPACE_VALUE)
    ir_rename_value(context, *slot, copy->ref);
  else
    ir_rename_memory(context, *slot, copy);
  *slot = copy;
}

#define UNSHARE(arena, list)                                                                                 \
  ((list).items = arena_copy(arena, (list).items, (size_t)(list).count * sizeof(__typeof__(*(list).items))), \
   (list).capacity = (list).count)

static IrStmt *shallow_copy(Arena *arena, const IrStmt *stmt) {
  IrStmt *copy = arena_copy(arena, stmt, sizeof *stmt);
  IrOperands *operands = ir_operands(copy);
  if (operands) UNSHARE(arena, *operands);
  switch (copy->kind) {
  case STMT_CHECK: UNSHARE(arena, copy->check.values); break;
  case STMT_SCOPE: UNSHARE(arena, copy->scope.results); break;
  case STMT_CALL: UNSHARE(arena, copy->call.results); break;
  case STMT_PAR:
    UNSHARE(arena, copy->par.branches);
    UNSHARE(arena, copy->par.tasks);
    break;
  case STMT_COMBINE:
    copy->combine.combiner = arena_copy(arena, stmt->combine.combiner, sizeof(IrCombiner));
    UNSHARE(arena, copy->combine.cells);
    UNSHARE(arena, copy->combine.values);
    UNSHARE(arena, copy->combine.combiner->left);
    UNSHARE(arena, copy->combine.combiner->right);
    UNSHARE(arena, copy->combine.combiner->results);
    break;
  default: break;
  }
  return copy;
}

typedef struct Copied {
  const IrStmt *original;
  IrStmt *copy;
  const struct Copied *outer;
} Copied;

static IrBlock clone_block(Unit *unit, IrBlock block, IrRenaming *renaming, const Copied *around) {
  IrBlock result = {0};
  EACH (item, block) {
    IrStmt *copy = shallow_copy(&unit->arena, *item);
    ir_visit_definitions(copy, rename_definition, renaming);
    // The children come before the slots, since the results of a combiner use what its body defines.
    IrBlock *child;
    for (int i = 0; (child = ir_child(copy, i)); i++)
      *child = clone_block(unit, *child, renaming, &(Copied){*item, copy, around});
    if (copy->kind != STMT_ALLOCATE) ir_visit_slots(copy, rename_slot, renaming);
    ir_visit_wholes(copy, rename_whole, renaming);
    for (const Copied *scope = around; scope && copy->kind == STMT_LEAVE; scope = scope->outer)
      if (scope->original == copy->leave.scope) copy->leave.scope = scope->copy;
    PUSH(&unit->arena, result, copy);
  }
  return result;
}

IrBlock ir_clone(Unit *unit, IrBlock block, IrRenaming *renaming) {
  return clone_block(unit, block, renaming ? renaming : &(IrRenaming){0}, NULL);
}

IrBlock ir_clone_with(IrBlock block, const IrVar *var, IrExpr *value) {
  IrRenaming renaming = {0};
  ir_rename_value(&renaming, var, value);
  return ir_clone(value->unit, block, &renaming);
}
