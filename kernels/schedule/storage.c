// Whole arrays that are written for nothing, or copied when they could be moved.
#include "kernels/schedule/passes.h"

// A statement, with the statements that lead to it.
typedef struct Position {
  IrBlock *block;
  int index;
  const struct Position *outer;
} Position;

static IrStmt *stmt_at(const Position *at) { return at->block->items[at->index]; }

typedef enum { FATE_UNTOUCHED, FATE_REPLACED, FATE_SEEN } Fate;

static int dimension_covered(const IrStmt *loop, IrExpr *place, unsigned covered) {
  for (int d = 0; d < place->count; d++)
    if (!(covered >> d & 1) && loop_sweeps(loop, place->operands[d], place->var->extent[d])) return d;
  return -1;
}

// Whether the loops from `stmt` down to a store reach every element of its array.
static bool covers(IrStmt *stmt, const IrStmt *store, unsigned covered) {
  IrExpr *place = store->store.place;
  if (stmt == store) {
    for (int d = 0; d < place->count; d++)
      if (!(covered >> d & 1) && !ir_is_int(place->var->extent[d], 1)) return false;
    return true;
  }
  int d = stmt->kind == STMT_FOR ? dimension_covered(stmt, place, covered) : -1;
  if (d < 0 || ir_escapes(stmt->loop.body)) return false;
  EACH (inner, stmt->loop.body)
    if (covers(*inner, store, covered | 1U << d)) return true;
  return false;
}

static Fate fate_in_block(Unit *unit, IrBlock block, const IrVar *array);

static Fate fate_in_stmt(Unit *unit, IrStmt *stmt, const IrVar *array) {
  IrEffects effects = ir_effects(ir_only(&stmt));
  if (stmt->kind == STMT_RETURN && !ir_touches(&effects, array)) return FATE_REPLACED;
  if (stmt->kind == STMT_IF && !ir_mentions(stmt->branch.condition, array)) {
    Fate then = fate_in_block(unit, stmt->branch.then, array);
    Fate otherwise = fate_in_block(unit, stmt->branch.otherwise, array);
    return then == FATE_SEEN || otherwise == FATE_SEEN ? FATE_SEEN
           : then == otherwise                         ? then
                                                       : FATE_UNTOUCHED;
  }
  if (ir_has_var(effects.read, array) || ir_escapes(ir_only(&stmt))) return FATE_SEEN;
  if (stmt->kind == STMT_SORT && stmt->whole.to == array) return FATE_REPLACED;
  Touches stores = touches_of(ir_only(&stmt), array);
  EACH (store, stores)
    if (covers(stmt, store->stmt, 0)) return FATE_REPLACED;
  return FATE_UNTOUCHED;
}

static Fate fate_in_block(Unit *unit, IrBlock block, const IrVar *array) {
  EACH (stmt, block) {
    Fate fate = fate_in_stmt(unit, *stmt, array);
    if (fate != FATE_UNTOUCHED) return fate;
  }
  return FATE_UNTOUCHED;
}

bool storage_is_replaced(Unit *unit, IrBlock block, const IrVar *array) {
  return fate_in_block(unit, block, array) == FATE_REPLACED;
}

static int allocation_index(IrBlock block, const IrVar *array) {
  for (int i = 0; i < block.count; i++)
    if (block.items[i]->kind == STMT_ALLOCATE && block.items[i]->let.var == array) return i;
  return -1;
}

static bool is_local(const Position *at, const IrVar *array) {
  return at && (allocation_index(*at->block, array) >= 0 || is_local(at->outer, array));
}

// Whether nothing can read what a local array holds after a statement.
static bool dead_after(Unit *unit, const Position *at, const IrVar *array) {
  for (; at; at = at->outer) {
    Fate fate = fate_in_block(unit, block_part(*at->block, at->index + 1, at->block->count), array);
    if (fate != FATE_UNTOUCHED) return fate == FATE_REPLACED;
    if (allocation_index(*at->block, array) >= 0) return true;
    IrStmt *around = at->outer ? stmt_at(at->outer) : NULL;
    bool repeats = around && (around->kind == STMT_FOR || around->kind == STMT_REPEAT);
    if (repeats && fate_in_block(unit, block_part(*at->block, 0, at->index + 1), array) == FATE_SEEN)
      return false;
  }
  return false;
}

// The store of a nest that does nothing else, or NULL.
static IrStmt *lone_store(IrStmt *stmt) {
  if (stmt->kind != STMT_FOR) return NULL;
  while (stmt->kind == STMT_FOR && stmt->loop.body.count == 1) stmt = stmt->loop.body.items[0];
  return stmt->kind == STMT_STORE && stmt->store.place->count ? stmt : NULL;
}

static bool is_whole_copy(IrStmt *nest, IrStmt *store) {
  IrExpr *to = store->store.place, *from = store->store.value;
  if (from->kind != EXPR_LOAD || from->count != to->count || from->var == to->var) return false;
  for (int d = 0; d < to->count; d++)
    if (!ir_equal(from->operands[d], to->operands[d]) ||
        !linear_same(from->var->extent[d], to->var->extent[d]))
      return false;
  return covers(nest, store, 0);
}

static void remove_at(IrBlock *block, int index) {
  block->count--;
  for (int i = index; i < block->count; i++) block->items[i] = block->items[i + 1];
}

static void rename_from(Unit *unit, IrBlock *block, int start, const IrVar *old, IrVar *new) {
  IrRenaming renaming = {0};
  ir_rename_memory(&renaming, old, new);
  IrBlock renamed = ir_clone(unit, block_part(*block, start, block->count), &renaming);
  for (int i = 0; i < renamed.count; i++) block->items[start + i] = renamed.items[i];
}

// Makes the source and the destination of a copy one array, if their lives meet only at the copy.
static bool merge_arrays(Unit *unit, const Position *at, IrVar *to, IrVar *from) {
  IrBlock *block = at->block;
  int born = allocation_index(*block, from), to_born = allocation_index(*block, to);
  if (born < 0 || to->strided) return false;
  IrBlock between = block_part(*block, born, at->index),
          after = block_part(*block, at->index + 1, block->count);
  IrEffects later = ir_effects(after);
  if (touches_of(between, to).count || used_whole(between, to) || ir_escapes(between) ||
      ir_touches(&later, from))
    return false;
  remove_at(block, at->index);
  int dropped = to_born > born ? to_born : born;
  remove_at(block, dropped);
  rename_from(unit, block, dropped, to_born > born ? to : from, to_born > born ? from : to);
  return true;
}

static bool in_parallel_loop(const Position *at) {
  for (at = at->outer; at; at = at->outer)
    if (stmt_at(at)->kind == STMT_FOR && stmt_at(at)->loop.mode != LOOP_IN_ORDER) return true;
  return false;
}

// Returns true if the block has changed shape.
static bool elide_at(Unit *unit, const Position *at) {
  IrStmt *nest = stmt_at(at), *store = lone_store(nest);
  if (!store) return false;
  IrVar *to = store->store.place->var;
  if (is_local(at, to) && dead_after(unit, at, to)) {
    remove_at(at->block, at->index);
    return true;
  }
  if (!is_whole_copy(nest, store)) return false;
  IrVar *from = store->store.value->var;
  if (!is_local(at, from) || !dead_after(unit, at, from)) return false;
  if (merge_arrays(unit, at, to, from)) return true;
  if (!to->strided && !in_parallel_loop(at))
    *nest =
        (IrStmt){.kind = STMT_SWAP, .span = nest->span, .origin = nest->origin, .whole = {to, from, false}};
  return false;
}

static void elide_block(Unit *unit, IrBlock *block, const Position *outer) {
  for (Position at = {block, 0, outer}; at.index < block->count; at.index++) {
    if (elide_at(unit, &at)) {
      // At most the statement and one before it have gone.
      at.index = at.index >= 2 ? at.index - 2 : -1;
      continue;
    }
    IrBlock *child;
    if (!lone_store(stmt_at(&at)))
      for (int c = 0; (child = ir_child(stmt_at(&at), c)); c++) elide_block(unit, child, &at);
  }
}

void elide_storage(Unit *unit, IrFunction *function) { elide_block(unit, &function->body, NULL); }
