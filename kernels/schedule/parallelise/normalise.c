// Brings the many ways to write an accumulation to one.
//
//   let t = x + s; y[i] = t; s = t      becomes   y[i] = x + s; s += x
//   s = x > s ? x : s                   becomes   if x > s { s = x }
#include "kernels/schedule/parallelise/planner.h"

enum { LARGEST_WRITTEN_OUT = 64 };

IrBlock writes_of(IrBlock block, const IrVar *var) {
  IrBlock writes = {0};
  Touches touches = touches_of(block, var);
  EACH (touch, touches)
    if (touch->written) PUSH(&var->ref->unit->arena, writes, touch->stmt);
  return writes;
}

typedef struct {
  const IrVar *cell;
  IrExpr *value;
} Replacement;

static void replace_slot(IrExpr **slot, bool written, void *context) {
  const Replacement *replacement = context;
  if (!written || (*slot)->count) *slot = ir_substitute(*slot, replacement->cell, replacement->value);
}

static bool replace_in(IrStmt *stmt, void *replacement) {
  ir_visit_slots(stmt, replace_slot, replacement);
  return false;
}

void replace_reads(IrBlock block, const IrVar *cell, IrExpr *value) {
  ir_any_stmt(block, replace_in, &(Replacement){cell, value});
}

static IrExpr *allow_wrapping(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_OP && expr->exact ? ir_op(expr->unit, expr->op, expr->type, 1, expr->operands)
                                              : expr;
}

IrExpr *with_wrapping(IrExpr *expr) { return ir_rewrite_expr(expr, allow_wrapping, NULL); }

IrExpr *privatise_cell(IrStmt *loop, IrVar *cell, IrExpr *start) {
  IrBlock body = loop->loop.body;
  loop->loop.body = (IrBlock){0};
  IrBuilder b = ir_builder(loop_unit(loop), &loop->loop.body, loop);
  IrVar *own = ir_allocate(&b, ir_new_like(cell));
  if (start) ir_store(&b, own->ref, start);
  IrRenaming renaming = {0};
  ir_rename_memory(&renaming, cell, own);
  ir_append_all(&b, ir_clone(b.unit, body, &renaming));
  return own->ref;
}

typedef struct {
  Unit *unit;
  IrVars cells, written;
  IrVars named;  // the lets that depend on the cells
  IrMap meaning; // what each of them is equal to at present, if that is known
  IrBuilder *b;
} Normaliser;

static bool mentions_any(IrExpr *expr, IrVars vars) {
  EACH (var, vars)
    if (ir_mentions(expr, *var)) return true;
  return false;
}

static IrExpr *write_out(IrExpr *expr, void *context) {
  IrExpr *meaning =
      expr->kind == EXPR_VALUE ? ir_map_get(&((Normaliser *)context)->meaning, expr->var) : NULL;
  return meaning ? meaning : expr;
}

static void write_out_slot(IrExpr **slot, bool written, void *normaliser) {
  (void)written;
  *slot = ir_rewrite_expr(*slot, write_out, normaliser);
}

// An element that the loop overwrites gets a name, so that what is made from it can still be written out
// later.
static IrExpr *name_element(IrExpr *expr, void *context) {
  Normaliser *n = context;
  bool changes = expr->kind == EXPR_LOAD && expr->count && ir_has_var(n->written, expr->var);
  return changes && !mentions_any(expr, n->cells) ? ir_let(n->b, expr->var->name, expr) : expr;
}

static void forget_writes(Normaliser *n, IrStmt *stmt) {
  IrVars written = region_of(stmt).written;
  bool counts = stmt->kind == STMT_UPDATE && stmt->store.op == OP_ADD && !stmt->store.place->count &&
                stmt->store.value->kind == EXPR_CONSTANT && doall_type_is_integer(stmt->store.value->type);
  EACH (var, n->named) {
    IrExpr *meaning = ir_map_get(&n->meaning, *var);
    if (!meaning || !mentions_any(meaning, written)) continue;
    IrExpr *place = counts && expr_size(meaning) < LARGEST_WRITTEN_OUT ? stmt->store.place : NULL;
    ir_map_set(&n->meaning, *var,
               place ? ir_substitute(meaning, place->var, ir_binary(OP_SUB, place, stmt->store.value))
                     : NULL);
  }
}

// For `value` = op(cell, term), in any grouping: the term, or else NULL.
static IrExpr *term_beside(IrExpr *value, IrOp op, IrExpr *cell) {
  if (op == OP_MUL && ir_is_op(value, OP_NEG) && ir_equal(value->operands[0], cell))
    return ir_number(cell->unit, cell->type, -1);
  if (op == OP_XOR && cell->type == DOALL_BOOL && ir_equal(value, ir_not(cell)))
    return ir_bool(cell->unit, true);
  bool subtracts = op == OP_ADD && ir_is_op(value, OP_SUB);
  if (!subtracts && !ir_is_op(value, op)) return NULL;
  int side = ir_mentions(value->operands[1], cell->var);
  IrExpr *chain = value->operands[side], *other = value->operands[!side];
  if (ir_mentions(other, cell->var) || (subtracts && side)) return NULL;
  if (ir_equal(chain, cell)) return subtracts ? ir_unary(OP_NEG, other) : other;
  IrExpr *term = term_beside(chain, op, cell);
  return term ? ir_binary(value->op, term, other) : NULL;
}

static void make_update(const Normaliser *n, IrStmt *store) {
  static const IrOp ops[] = {OP_ADD, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_MIN, OP_MAX};
  IrExpr *cell = store->store.place;
  for (size_t i = 0; i < sizeof ops / sizeof *ops && store->kind == STMT_STORE; i++) {
    IrExpr *term = term_beside(store->store.value, ops[i], cell);
    if (!term || (n->unit->strict_fp && doall_type_is_float(cell->type) && ops[i] <= OP_MUL)) continue;
    store->kind = STMT_UPDATE;
    store->store.op = ops[i];
    store->store.value = term;
    store->store.grouping = GROUPING_WRITTEN;
  }
}

static void normalise_block(Normaliser *n, IrBlock *block);

static void store_in_branch(Unit *unit, IrBlock *branch, IrStmt *store, IrExpr *value) {
  IrBuilder b = ir_builder(unit, branch, store);
  if (!ir_equal(value, store->store.place)) ir_store(&b, store->store.place, value);
}

static void select_to_branch(Unit *unit, IrStmt *stmt) {
  IrStmt store = *stmt;
  IrExpr **operands = store.store.value->operands;
  stmt->kind = STMT_IF;
  stmt->branch.condition = operands[0];
  stmt->branch.then = stmt->branch.otherwise = (IrBlock){0};
  store_in_branch(unit, &stmt->branch.then, &store, operands[1]);
  store_in_branch(unit, &stmt->branch.otherwise, &store, operands[2]);
}

static bool is_cell_store(const Normaliser *n, const IrStmt *stmt) {
  return stmt->kind == STMT_STORE && ir_has_var(n->cells, stmt->store.place->var);
}

static bool ends_by_storing(IrBlock block, IrExpr *place) {
  return block.count && block.items[block.count - 1]->kind == STMT_STORE &&
         ir_equal(block.items[block.count - 1]->store.place, place);
}

// Turns `let v = t; s = v` into `s = t; let v = t`.
static void store_before_naming(const Normaliser *n, IrBlock block) {
  if (block.count < 2 || block.items[0]->kind != STMT_LET || !is_cell_store(n, block.items[1])) return;
  IrStmt *let = block.items[0], *store = block.items[1];
  IrExpr *value = let->let.value;
  if (value->kind != EXPR_LOAD || value->count || ir_has_var(n->written, value->var) ||
      !ir_equal(store->store.value, let->let.var->ref))
    return;
  store->store.value = value;
  block.items[0] = store;
  block.items[1] = let;
}

// `if c { t = a } else { t = s }; s = t` is how a choice that may fail is lowered. The last store joins the
// branches.
static bool sink_store(const Normaliser *n, IrStmt *branch, IrBlock later) {
  if (branch->kind != STMT_IF) return false;
  store_before_naming(n, later);
  if (!later.count || !is_cell_store(n, later.items[0])) return false;
  IrStmt *store = later.items[0];
  IrExpr *chosen = store->store.value;
  if (chosen->kind != EXPR_LOAD || chosen->count || ir_has_var(n->written, chosen->var) ||
      !ends_by_storing(branch->branch.then, chosen) || !ends_by_storing(branch->branch.otherwise, chosen))
    return false;
  for (int side = 0; side < 2; side++) {
    IrBlock *block = ir_child(branch, side);
    IrStmt *last = block->items[--block->count];
    IrBuilder b = ir_builder(n->unit, block, last);
    IrExpr *value = last->store.value = ir_let(&b, chosen->var->name, last->store.value);
    ir_append(&b, last);
    store_in_branch(n->unit, block, store, value);
  }
  return true;
}

// Each branch starts from what was known before the `if`.
static void normalise_branches(Normaliser *n, IrStmt *stmt) {
  IrExprs known = {0};
  EACH (var, n->named) PUSH(&n->unit->arena, known, ir_map_get(&n->meaning, *var));
  normalise_block(n, &stmt->branch.then);
  for (int i = 0; i < known.count; i++) ir_map_set(&n->meaning, n->named.items[i], known.items[i]);
  normalise_block(n, &stmt->branch.otherwise);
}

static void normalise_stmt(Normaliser *n, IrBuilder *b, IrStmt *stmt) {
  const unsigned loaders =
      IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE) | IR_KIND(STMT_IF) | IR_KIND(STMT_CHECK);
  IrExpr *stored = is_cell_store(n, stmt) ? stmt->store.value : NULL;
  if (IR_KIND(stmt->kind) & loaders) ir_visit_slots(stmt, write_out_slot, n);
  if (stmt->kind == STMT_LET && mentions_any(stmt->let.value, n->cells) &&
      expr_size(stmt->let.value) <= LARGEST_WRITTEN_OUT) {
    n->b = b;
    stmt->let.value = ir_rewrite_expr(stmt->let.value, name_element, n);
    ir_add_var(&n->named, stmt->let.var);
    ir_map_set(&n->meaning, stmt->let.var, stmt->let.value);
  }
  IrExpr *cell = stored ? stmt->store.place : NULL;
  if (stored && ir_equal(stmt->store.value, cell)) return;
  if (stored && ir_is_op(stmt->store.value, OP_SELECT) && ir_mentions(stmt->store.value, cell->var))
    select_to_branch(n->unit, stmt);
  else if (stored)
    make_update(n, stmt);
  if (stmt->kind == STMT_IF) normalise_branches(n, stmt);
  for (int c = 0; stmt->kind != STMT_IF && stmt->kind != STMT_COMBINE && ir_child(stmt, c); c++) {
    forget_writes(n, stmt);
    normalise_block(n, ir_child(stmt, c));
  }
  forget_writes(n, stmt);
  if (stored && stored->kind == EXPR_VALUE && ir_has_var(n->named, stored->var))
    ir_map_set(&n->meaning, stored->var, cell);
  ir_append(b, stmt);
}

static void normalise_block(Normaliser *n, IrBlock *block) {
  IrBlock old = *block;
  *block = (IrBlock){0};
  for (int i = 0; i < old.count; i++) {
    IrStmt *stmt = old.items[i];
    IrBuilder b = ir_builder(n->unit, block, stmt);
    i += sink_store(n, stmt, block_part(old, i + 1, old.count));
    normalise_stmt(n, &b, stmt);
  }
}

void normalise_cells(IrStmt *loop, IrVars cells) {
  Normaliser n = {.unit = loop_unit(loop), .cells = cells, .written = region_of(loop).written};
  normalise_block(&n, &loop->loop.body);
  prune(n.unit, &loop->loop.body);
  normalise_flags(loop, cells);
}
