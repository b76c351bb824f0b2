// Gives new storage to statements that share a variable but no value.
//
//   s = 0; for ... { s += ... }; a = s        s = 0; for ... { s += ... }; a = s
//   s = 0; for ... { s += ... }; b = s        var s2 = 0; for ... { s2 += ... }; b = s2
//
//   count(x, total); count(y, total)          count(x, total); var part = 0; count(y, part); total += part
#include "frontend/depend/between.h"
#include "kernels/tasks/planner.h"

typedef struct {
  const IrVar *from;
  IrVar *to;
} Redirection;

static IrExpr *redirect_load(IrExpr *expr, void *context) {
  const Redirection *redirection = context;
  return expr->kind == EXPR_LOAD && expr->var == redirection->from
             ? ir_load_at(redirection->to, expr->operands, expr->span)
             : expr;
}

static void redirect_whole(IrVar **slot, bool written, void *context) {
  (void)written;
  const Redirection *redirection = context;
  if (*slot == redirection->from) *slot = redirection->to;
}

static bool redirect_wholes(IrStmt *stmt, void *redirection) {
  ir_visit_wholes(stmt, redirect_whole, redirection);
  return false;
}

static void redirect(IrBlock block, const IrVar *from, IrVar *to) {
  Redirection redirection = {from, to};
  ir_rewrite_block(block, redirect_load, &redirection);
  ir_any_stmt(block, redirect_wholes, &redirection);
}

// The store that is reached by a loop over each dimension of its place, and so writes all of it; or NULL.
static IrStmt *covering_store(IrStmt *stmt) {
  IrStmt *loops[IR_MAX_RANK];
  int depth = 0;
  while (stmt->kind == STMT_FOR && stmt->loop.body.count && depth < IR_MAX_RANK) {
    loops[depth++] = stmt;
    stmt = stmt->loop.body.items[stmt->loop.body.count - 1];
  }
  if (stmt->kind != STMT_STORE || stmt->store.place->count != depth) return NULL;
  const IrExpr *place = stmt->store.place;
  for (int d = 0; d < depth; d++)
    if (place->operands[d] != loops[d]->loop.var->ref || !ir_is_int(loops[d]->loop.low, 0) ||
        !ir_equal(loops[d]->loop.high, place->var->extent[d]))
      return NULL;
  return stmt;
}

// The variable whose old contents a statement makes dead, or NULL.
static IrVar *overwritten_by(IrStmt *stmt) {
  IrStmt *store = stmt->origin ? covering_store(stmt) : NULL;
  IrVar *var = store ? store->store.place->var : NULL;
  return var && !ir_escapes(ir_only(&stmt)) && !ir_has_var(ir_effects(ir_only(&stmt)).read, var) ? var : NULL;
}

static bool is_allocated_in(IrBlock block, const IrVar *var) {
  EACH (stmt, block)
    if ((*stmt)->kind == STMT_ALLOCATE && (*stmt)->let.var == var) return true;
  return false;
}

// An array's second life is worth the memory only if a weighty statement uses its first.
static bool is_needed_by(Unit *unit, IrBlock block, const IrVar *var, TaskOptions options) {
  EACH (stmt, block)
    if (ir_has_var(ir_effects(ir_only(stmt)).read, var) &&
        (!var->rank || estimate_is_weighty(unit, *stmt, options)))
      return true;
  return false;
}

// Appends `rest`, which starts by overwriting `var`, with a new variable in its place. A cell from outside
// the block gets its value back before the first jump.
static void rename_rest(IrBuilder *b, IrBlock rest, IrVar *var, bool local) {
  IrVar *fresh = ir_allocate(b, ir_new_like(var));
  int end = local ? rest.count : 0;
  while (end < rest.count && !ir_escapes(ir_only(&rest.items[end]))) end++;
  redirect(block_part(rest, 0, end), var, fresh);
  ir_append_all(b, block_part(rest, 0, end));
  if (!local) ir_store(b, var->ref, fresh->ref);
  ir_append_all(b, block_part(rest, end, rest.count));
}

static void rename_overwritten(Unit *unit, IrBlock *block, TaskOptions options) {
  for (int i = 0; i < block->count; i++) {
    IrVar *var = overwritten_by(block->items[i]);
    IrBlock before = block_part(*block, 0, i), rest = block_part(*block, i, block->count), result = {0};
    if (!var || !is_needed_by(unit, before, var, options) || !estimate_count_weighty(unit, rest, options))
      continue;
    bool local = is_allocated_in(before, var);
    if (var->rank && (!local || options.repeated)) continue;
    IrBuilder b = ir_builder(unit, &result, NULL);
    ir_append_all(&b, before);
    rename_rest(&b, rest, var, local);
    *block = result;
  }
}

void rename_updates(IrBuilder *b, IrBlock block, IrVar *cell, IrOp op) {
  IrExpr *part = ir_cell(b, cell->name, ir_identity(b->unit, op, cell->type));
  redirect(block, cell, part->var);
  ir_append_all(b, block);
  ir_update(b, op, cell->ref, part);
}

static bool is_in_par(const IrStmt *stmt) {
  for (const IrOrigin *origin = stmt->origin; origin; origin = origin->parent)
    if (origin->par) return true;
  return false;
}

// Floats are regrouped only in the running sum of a loop, or where a par says that the updates commute.
static bool may_regroup(const Unit *unit, const IrStmt *stmt, const IrVar *cell, IrOp op) {
  bool rounds = doall_type_is_float(cell->type) && (op == OP_ADD || op == OP_MUL);
  return !rounds || (!unit->strict_fp && (stmt->kind == STMT_FOR || is_in_par(stmt)));
}

// Appends a weighty statement, with its own copy of each cell from number `first` on that it only updates,
// and that an earlier one writes.
static void append_apart(IrBuilder *b, IrStmt *stmt, IrVars shared, int first) {
  IrOp op = OP_ADD;
  for (int i = first; i < shared.count; i++) {
    IrVar *cell = shared.items[i];
    if (!depend_only_updates(ir_only(&stmt), cell, &op) || !may_regroup(b->unit, stmt, cell, op)) continue;
    IrBlock inner = {0};
    IrBuilder others = ir_builder(b->unit, &inner, NULL);
    append_apart(&others, stmt, shared, i + 1);
    rename_updates(b, inner, cell, op);
    return;
  }
  ir_append(b, stmt);
}

static void separate_updates(Unit *unit, IrBlock *block, TaskOptions options) {
  IrBlock old = *block;
  *block = (IrBlock){0};
  IrBuilder b = ir_builder(unit, block, NULL);
  IrVars shared = {0};
  EACH (stmt, old) {
    if (ir_escapes(ir_only(stmt)) || !estimate_is_weighty(unit, *stmt, options)) {
      ir_append(&b, *stmt);
      continue;
    }
    IrVars written = ir_effects(ir_only(stmt)).written;
    append_apart(&b, *stmt, shared, 0);
    EACH (var, written)
      if (!(*var)->rank) ir_add_var(&shared, *var);
  }
}

// The claims that are checked as they run know variables by their addresses.
void rename_storage(Unit *unit, IrBlock *block, TaskOptions options) {
  if (reach_contains(unit, *block, IR_KIND(STMT_CLAIM))) return;
  rename_overwritten(unit, block, options);
  separate_updates(unit, block, options);
}
