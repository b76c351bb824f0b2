// Turns control dependence into dependence on a value, so that a statement in a branch waits only for its
// condition and its own inputs.
//
//   if x > 0 { let a = f(x); b = g(a) }      let c = x > 0
//   else { b = h(x) }                        var held;  if c { held = f(x) };  let a = held
//                                            if c { b = g(a) }
//                                            if c {} else { b = h(x) }
#include "kernels/tasks/planner.h"

// A longer constant extent is not allocated unless its branch is taken.
enum { SMALL_EXTENT = 1 << 10 };

typedef struct {
  IrBuilder b;
  TaskOptions options;
  IrStmt *branch;
  IrExpr *condition;
  bool taken;
} Splitting;

static IrVars results_of(const IrStmt *stmt) {
  return stmt->kind == STMT_CALL    ? stmt->call.results
         : stmt->kind == STMT_SCOPE ? stmt->scope.results
                                    : (IrVars){0};
}

// A jump keeps its place, and an array that a statement yields cannot outlive the branch.
static bool can_stand_alone(IrStmt *stmt, TaskOptions options) {
  if (stmt->kind == STMT_ALLOCATE) return !options.repeated || !stmt->let.var->rank;
  IrVars results = results_of(stmt);
  EACH (result, results)
    if ((*result)->rank) return false;
  return !ir_escapes(ir_only(&stmt));
}

static bool reads_arrays(IrStmt *stmt) {
  IrVars read = ir_effects(ir_only(&stmt)).read;
  EACH (var, read)
    if ((*var)->rank) return true;
  return false;
}

static void hoist_allocation(Splitting *s, IrStmt *stmt) {
  IrVar *array = stmt->let.var;
  IrExpr *zero = ir_int(s->b.unit, 0);
  for (int d = 0; d < array->rank; d++) {
    IrExpr *extent = array->extent[d];
    int64_t length = 0;
    if (ir_as_int(extent, &length) && length <= SMALL_EXTENT) continue;
    array->extent[d] =
        ir_let(&s->b, "extent", ir_select(s->condition, s->taken ? extent : zero, s->taken ? zero : extent));
  }
  ir_append(&s->b, stmt);
}

typedef struct {
  IrBuilder *before, inside, after;
} Carrying;

// A value that is defined under the test is carried out of it in a cell.
static void carry_out(IrVar **slot, void *context) {
  Carrying *carrying = context;
  IrVar *value = *slot;
  IrVar *cell =
      ir_allocate(carrying->before, ir_new_cell(carrying->before->unit, value->name, value->type, 1));
  *slot = ir_new_like(value);
  ir_store(&carrying->inside, cell->ref, (*slot)->ref);
  ir_define(&carrying->after, value, cell->ref);
}

static void guard(Splitting *s, IrStmt *stmt) {
  Unit *unit = s->b.unit;
  IrBlock inside = {0}, after = {0};
  Carrying carrying = {&s->b, ir_builder(unit, &inside, stmt), ir_builder(unit, &after, NULL)};
  ir_append(&carrying.inside, stmt);
  if (stmt->kind == STMT_LET || results_of(stmt).count) ir_visit_definitions(stmt, carry_out, &carrying);
  IrStmt *test = ir_emit(&s->b, STMT_IF);
  test->span = s->branch->span;
  test->origin = s->branch->origin;
  test->branch.condition = s->condition;
  *ir_child(test, !s->taken) = inside;
  ir_append_all(&s->b, after);
}

// Every operator is total, so a let that reads no array needs no test.
static void take_out(Splitting *s, IrStmt *stmt) {
  if (stmt->kind == STMT_ALLOCATE)
    hoist_allocation(s, stmt);
  else if (stmt->kind == STMT_LET && !reads_arrays(stmt) && !estimate_is_weighty(s->b.unit, stmt, s->options))
    ir_append(&s->b, stmt);
  else
    guard(s, stmt);
}

static void split_block(Unit *unit, IrBlock *block, TaskOptions options);

static void split_if(IrBuilder *b, IrStmt *stmt, TaskOptions options) {
  IrBuilder test = ir_builder(b->unit, b->block, stmt);
  stmt->branch.condition = ir_let(&test, "condition", stmt->branch.condition);
  for (int side = 0; side < 2; side++) {
    IrBlock *block = ir_child(stmt, side);
    split_block(b->unit, block, options);
    Splitting s = {*b, options, stmt, stmt->branch.condition, side == 0};
    int taken = 0;
    while (taken < block->count && can_stand_alone(block->items[taken], options))
      take_out(&s, block->items[taken++]);
    *block = block_part(*block, taken, block->count);
  }
  if (stmt->branch.then.count || stmt->branch.otherwise.count) ir_append(b, stmt);
}

// What comes before the first jump need not be inside the scope.
static void split_scope(IrBuilder *b, IrStmt *stmt, TaskOptions options) {
  IrBlock *body = &stmt->scope.body;
  split_block(b->unit, body, options);
  int taken = 0;
  while (taken < body->count && !ir_escapes(ir_only(&body->items[taken]))) ir_append(b, body->items[taken++]);
  *body = block_part(*body, taken, body->count);
  ir_append(b, stmt);
}

static bool ends_in_jump(IrBlock block) {
  return block.count && (block.items[block.count - 1]->kind == STMT_RETURN ||
                         block.items[block.count - 1]->kind == STMT_LEAVE);
}

// `f(); if c { return }; g()` is `f(); if c { return } else { g() }`, where g need not wait for f.
static void adopt_rest(Unit *unit, IrBlock *block, TaskOptions options) {
  bool weighty = false;
  for (int i = 0; i < block->count; i++) {
    IrStmt *stmt = block->items[i];
    IrBlock rest = block_part(*block, i + 1, block->count);
    if (weighty && stmt->kind == STMT_IF && ends_in_jump(stmt->branch.then) &&
        estimate_count_weighty(unit, rest, options)) {
      IrBuilder b = ir_builder(unit, &stmt->branch.otherwise, NULL);
      ir_append_all(&b, rest);
      block->count = i + 1;
    }
    weighty = !ir_escapes(ir_only(&stmt)) && (weighty || estimate_is_weighty(unit, stmt, options));
  }
}

static bool is_question(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_OP && expr->op >= OP_WORTH_KERNEL;
}

// An `if` of the compiler's own chooses between two forms of one loop.
static bool has_parts(const IrStmt *stmt) {
  if (stmt->kind == STMT_IF) return !ir_any_expr(stmt->branch.condition, is_question, NULL);
  return stmt->kind == STMT_SCOPE && !stmt->scope.results.count;
}

static void split_block(Unit *unit, IrBlock *block, TaskOptions options) {
  adopt_rest(unit, block, options);
  IrBlock old = *block;
  *block = (IrBlock){0};
  IrBuilder b = ir_builder(unit, block, NULL);
  EACH (item, old) {
    IrStmt *stmt = *item;
    if (!has_parts(stmt) || !estimate_is_weighty(unit, stmt, options))
      ir_append(&b, stmt);
    else
      (stmt->kind == STMT_IF ? split_if : split_scope)(&b, stmt, options);
  }
}

// A branch with nothing to run beside it is a block of its own, and needs no test for each statement.
void split_branches(Unit *unit, IrBlock *block, TaskOptions options) {
  if (options.grain == 0 || estimate_count_weighty(unit, *block, options) > 1)
    split_block(unit, block, options);
}
