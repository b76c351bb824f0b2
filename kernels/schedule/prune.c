// Dead code removal, and the folding of temporaries back into their one use.
#include "kernels/schedule/passes.h"

enum { LOOK_AHEAD = 16, LARGEST_FOLDED = 120 };

typedef struct {
  int reads;
  bool allocated;
} Usage;

typedef struct {
  Unit *unit;
  IrMap usage;
  int step; // 1 while counting a statement in, and -1 while counting it out
  bool changed;
} Pruner;

static Usage *usage_of(Pruner *p, const IrVar *var) {
  Usage *usage = ir_map_get(&p->usage, var);
  if (!usage) ir_map_set(&p->usage, var, usage = NEW(&p->unit->arena, Usage));
  return usage;
}

static bool count_read(IrExpr *expr, void *context) {
  Pruner *p = context;
  if (expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD) usage_of(p, expr->var)->reads += p->step;
  return false;
}

// An update is not a read: its result is seen only if something else reads the variable.
static void count_slot(IrExpr **slot, bool written, void *context) {
  Pruner *p = context;
  ir_any_expr(*slot, count_read, p);
  if (written) usage_of(p, (*slot)->var)->reads -= p->step;
}

static void count_whole(IrVar **slot, bool written, void *context) {
  (void)written;
  count_read((*slot)->ref, context);
}

static bool count_stmt(IrStmt *stmt, void *context) {
  if (stmt->kind == STMT_ALLOCATE) usage_of(context, stmt->let.var)->allocated = true;
  if (stmt->kind == STMT_COMBINE)
    EACH (cell, stmt->combine.cells) count_read(*cell, context);
  ir_visit_slots(stmt, count_slot, context);
  ir_visit_wholes(stmt, count_whole, context);
  return false;
}

static bool unread(Pruner *p, const IrVar *var) {
  Usage *usage = usage_of(p, var);
  return usage->allocated && !usage->reads;
}

// Whether a later store replaces this one before anything can see it.
static bool overwritten(IrStmt *store, IrBlock later) {
  IrExpr *place = store->store.place;
  for (int d = 0; d < place->count; d++)
    if (ir_loads(place->operands[d])) return false;
  for (int i = 0; i < later.count && i < LOOK_AHEAD; i++) {
    IrBlock next = block_part(later, i, i + 1);
    if (ir_has_var(ir_effects(next).read, place->var) || ir_escapes(next)) return false;
    if (later.items[i]->kind == STMT_STORE && ir_equal(later.items[i]->store.place, place)) return true;
  }
  return false;
}

static bool is_dead(Pruner *p, IrStmt *stmt, IrBlock later) {
  switch (stmt->kind) {
  case STMT_LET: return !usage_of(p, stmt->let.var)->reads;
  case STMT_ALLOCATE: return unread(p, stmt->let.var) && !touches_of(later, stmt->let.var).count;
  case STMT_UPDATE: return unread(p, stmt->store.place->var);
  case STMT_STORE:
    return unread(p, stmt->store.place->var) || ir_equal(stmt->store.place, stmt->store.value) ||
           overwritten(stmt, later);
  case STMT_IF: return !stmt->branch.then.count && !stmt->branch.otherwise.count;
  case STMT_FOR: return !stmt->loop.body.count;
  case STMT_SCOPE: return !stmt->scope.body.count;
  default: return false;
  }
}

typedef struct {
  IrStmt *let;
  bool done;
} Folding;

static void fold_slot(IrExpr **slot, bool written, void *context) {
  (void)written;
  Folding *folding = context;
  IrStmt *let = folding->let;
  if (!ir_mentions(*slot, let->let.var) || expr_size(*slot) + expr_size(let->let.value) > LARGEST_FOLDED)
    return;
  *slot = ir_substitute(*slot, let->let.var, let->let.value);
  folding->done = true;
}

static bool fold_into_use(Pruner *p, IrStmt *let, IrBlock later) {
  if (let->kind != STMT_LET || !let->let.var->temporary || usage_of(p, let->let.var)->reads != 1)
    return false;
  const unsigned takers = IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE) | IR_KIND(STMT_IF);
  Folding folding = {let, false};
  for (int i = 0; i < later.count && i < LOOK_AHEAD && !folding.done; i++) {
    if (IR_KIND(later.items[i]->kind) & takers) ir_visit_slots(later.items[i], fold_slot, &folding);
    Region region = region_of(later.items[i]);
    if (!region_invariant(&region, let->let.value)) break;
  }
  return folding.done;
}

// Works backwards, packing the survivors at the end of the block, so one pass removes a whole dead chain.
static void prune_block(Pruner *p, IrBlock *block) {
  int first = block->count;
  for (int i = block->count - 1; i >= 0; i--) {
    IrStmt *stmt = block->items[i];
    IrBlock *child, later = block_part(*block, first, block->count);
    for (int c = 0; (child = ir_child(stmt, c)); c++) prune_block(p, child);
    if (is_dead(p, stmt, later)) {
      count_stmt(stmt, p);
      p->changed = true;
    } else if (!fold_into_use(p, stmt, later)) {
      block->items[--first] = stmt;
    }
  }
  *block = block_part(*block, first, block->count);
}

void prune(Unit *unit, IrBlock *block) {
  Pruner p = {.unit = unit, .step = 1};
  ir_any_stmt(*block, count_stmt, &p);
  p.step = -1;
  do {
    p.changed = false;
    prune_block(&p, block);
  } while (p.changed);
}
