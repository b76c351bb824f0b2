// Loop fusion, and the shrinking of the temporaries that it leaves inside one loop.
//
//   var t[n]; for i { t[i] = f(i) }; for i { s += t[i] }   becomes   for i { var t; t = f(i); s += t }
#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

// A kernel takes a limited number of arguments, and a core follows a limited number of streams.
enum { LOOK_BACK = 24, MOST_VARIABLES = 24 };
// Each fusion copies and simplifies the whole of the first loop, so one that is this long takes no more.
enum { MOST_NODES = 1500 };

static void fuse_block(Unit *unit, IrBlock *block);

static bool shares_array(const IrEffects *a, const IrEffects *b) {
  EACH (var, a->read)
    if ((*var)->rank && ir_touches(b, *var)) return true;
  EACH (var, a->written)
    if ((*var)->rank && ir_touches(b, *var)) return true;
  return false;
}

static bool modes_fuse(IrStmt *first, IrStmt *second) {
  if (first->loop.mode == LOOP_IN_ORDER || second->loop.mode == LOOP_IN_ORDER) return false;
  if (first->loop.mode == LOOP_PARALLEL && second->loop.mode == LOOP_PARALLEL) return true;
  if (first->loop.colliding || second->loop.colliding) return false;
  if (sharing_of(first).stores || sharing_of(second).stores) return false;
  // The terms of a scan may not depend on what another scan has produced.
  return first->loop.mode == LOOP_PARALLEL || !sharing_of(second).accumulators.count;
}

static bool stays_in_step(IrStmt *fused, IrVars written, const IrEffects *other) {
  Region region = region_of(fused);
  EACH (var, written) {
    if (!ir_touches(other, *var)) continue;
    Touches touches = touches_of(fused->loop.body, *var);
    if (used_whole(fused->loop.body, *var) || touches_aligned(&region, touches, fused->loop.var) < 0)
      return false;
  }
  return true;
}

static bool is_loop(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_FOR;
}

static bool is_elementwise(IrStmt *loop) { return !ir_any_stmt(nest_ragged(loop).body, is_loop, NULL); }

static void count_slot(IrExpr **slot, bool written, void *count) {
  (void)written;
  *(int *)count += expr_size(*slot);
}

static bool count_nodes(IrStmt *stmt, void *count) {
  ir_visit_slots(stmt, count_slot, count);
  return false;
}

static int node_count(IrStmt *stmt) {
  int count = 0;
  ir_any_stmt(ir_only(&stmt), count_nodes, &count);
  return count;
}

// The two loops as one, or NULL where that is illegal or would be slower.
static IrStmt *fused_loop(Unit *unit, IrStmt *first, IrStmt *second) {
  if (first->kind != STMT_FOR || !linear_same(first->loop.low, second->loop.low) ||
      !linear_same(first->loop.high, second->loop.high) || !modes_fuse(first, second) ||
      ir_contains(first->loop.body, IR_KIND(STMT_CALL)) || ir_contains(second->loop.body, IR_KIND(STMT_CALL)))
    return NULL;
  if (node_count(first) > MOST_NODES) return NULL;
  IrEffects a = ir_effects(ir_only(&first)), b = ir_effects(ir_only(&second));
  if (!shares_array(&a, &b)) return NULL;
  // One order of the loops cannot suit both the rows and the columns of a matrix.
  for (int d = 0; d < 2; d++)
    if (matrix_walked(first, d) && !matrix_walked(second, d) &&
        matrix_walked(first, d) == matrix_walked(second, !d))
      return NULL;
  bool products[2] = {holds_product(ir_only(&first)), holds_product(ir_only(&second))};
  if ((products[0] && !is_elementwise(second)) || (products[1] && !is_elementwise(first))) return NULL;

  IrStmt *fused = loop_clone(first);
  IrBuilder builder = ir_builder(unit, &fused->loop.body, NULL);
  ir_append_all(&builder, ir_clone_with(second->loop.body, second->loop.var, fused->loop.var->ref));
  if (second->loop.mode == LOOP_SCAN) fused->loop.mode = LOOP_SCAN;
  if (!fused->loop.source) fused->loop.source = second->loop.source;
  fused->loop.colliding |= second->loop.colliding;
  if (!stays_in_step(fused, a.written, &b) || !stays_in_step(fused, b.written, &a)) return NULL;
  IrEffects both = ir_effects(ir_only(&fused));
  if (both.read.count + both.values.count > MOST_VARIABLES) return NULL;

  fuse_block(unit, &fused->loop.body);
  simplify(unit, &fused->loop.body);
  if ((products[0] || products[1]) && !is_product(fused)) return NULL;
  // Two nests over a whole array each can be cut up in every dimension, which their rows together cannot.
  bool elementwise = is_elementwise(first) && is_elementwise(second);
  return elementwise && !is_elementwise(fused) ? NULL : fused;
}

static bool is_barrier(IrStmt *stmt) {
  const unsigned kinds =
      IR_KIND(STMT_PRINT) | IR_KIND(STMT_CALL) | IR_KIND(STMT_CLAIM) | IR_KIND(STMT_REPEAT);
  return (stmt->kind != STMT_FOR && ir_contains(ir_only(&stmt), kinds)) || stmt->kind == STMT_SCOPE ||
         ir_contains(ir_only(&stmt), IR_KIND(STMT_PRINT) | IR_KIND(STMT_CLAIM)) || ir_escapes(ir_only(&stmt));
}

static bool must_follow(IrBlock earlier, IrStmt *stmt) {
  EACH (first, earlier)
    if (must_precede(*first, stmt)) return true;
  return false;
}

// Fuses `second` into the loop at `index`. The statements between them go before that loop or stay after it.
static bool fuse_into(Unit *unit, IrBlock *done, int index, IrStmt *second) {
  IrStmt *first = done->items[index], *fused = fused_loop(unit, first, second);
  if (!fused) return false;
  IrBlock raised = {0}, kept = {0};
  for (int i = index + 1; i < done->count; i++) {
    IrStmt *stmt = done->items[i];
    bool stays = must_precede(first, stmt) || must_follow(kept, stmt);
    // A check may be what makes the statements after it safe.
    if (stays && ir_contains(ir_only(&stmt), IR_KIND(STMT_CHECK))) return false;
    PUSH(&unit->arena, *(stays ? &kept : &raised), stmt);
  }
  if (must_follow(kept, second)) return false;
  done->count = index;
  IrBuilder b = ir_builder(unit, done, NULL);
  ir_append_all(&b, raised);
  ir_append(&b, fused);
  ir_append_all(&b, kept);
  return true;
}

static bool fuse_backwards(Unit *unit, IrBlock *done, IrStmt *stmt) {
  if (stmt->kind != STMT_FOR || stmt->loop.mode == LOOP_IN_ORDER) return false;
  for (int i = done->count - 1; i >= 0 && i >= done->count - LOOK_BACK && !is_barrier(done->items[i]); i--)
    if (fuse_into(unit, done, i, stmt)) return true;
  return false;
}

static void fuse_block(Unit *unit, IrBlock *block) {
  IrBlock done = {0};
  EACH (stmt, *block) {
    IrBlock *child;
    for (int c = 0; (child = ir_child(*stmt, c)); c++) fuse_block(unit, child);
    if (!fuse_backwards(unit, &done, *stmt)) PUSH(&unit->arena, done, *stmt);
  }
  *block = done;
}

typedef struct {
  const IrVar *array;
  IrVar *smaller;
  int dimension;
} Shrinking;

static IrExpr *drop_subscript(IrExpr *expr, void *context) {
  Shrinking *shrinking = context;
  if (expr->kind != EXPR_LOAD || expr->var != shrinking->array) return expr;
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < expr->count - 1; d++) subscripts[d] = expr->operands[d + (d >= shrinking->dimension)];
  return ir_load_at(shrinking->smaller, subscripts, expr->span);
}

bool shrink_into_loop(Unit *unit, IrVar *array, IrStmt *loop) {
  Region region = region_of(loop);
  int dimension = touches_aligned(&region, touches_of(loop->loop.body, array), loop->loop.var);
  if (dimension < 0) return false;
  IrExpr *extents[IR_MAX_RANK];
  for (int d = 0; d < array->rank - 1; d++) extents[d] = array->extent[d + (d >= dimension)];
  Shrinking shrinking = {array, ir_new_array(unit, array->name, array->type, array->rank - 1, extents),
                         dimension};
  IrBlock body = loop->loop.body;
  ir_rewrite_block(body, drop_subscript, &shrinking);
  loop->loop.body = (IrBlock){0};
  IrBuilder b = ir_builder(unit, &loop->loop.body, loop);
  ir_allocate(&b, shrinking.smaller);
  ir_append_all(&b, body);
  return true;
}

// Moves an array into the one loop that uses it, if each iteration keeps to a part of its own.
static bool shrink(Unit *unit, IrVar *array, IrBlock later) {
  IrStmt *user = NULL;
  EACH (stmt, later) {
    if (!touches_of(ir_only(stmt), array).count) continue;
    if (user) return false;
    user = *stmt;
  }
  return user && user->kind == STMT_FOR && !used_whole(later, array) && shrink_into_loop(unit, array, user);
}

static void shrink_block(Unit *unit, IrBlock *block) {
  int kept = 0;
  for (int i = 0; i < block->count; i++) {
    IrStmt *stmt = block->items[i];
    bool is_array = stmt->kind == STMT_ALLOCATE && stmt->let.var->rank;
    if (is_array && shrink(unit, stmt->let.var, block_part(*block, i + 1, block->count))) continue;
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) shrink_block(unit, child);
    block->items[kept++] = stmt;
  }
  block->count = kept;
}

void fuse_loops(Unit *unit, IrFunction *function) {
  // Two loops that shared nothing may do so once each has taken in others.
  for (int round = 0; round < 2; round++) fuse_block(unit, &function->body);
  shrink_block(unit, &function->body);
}
