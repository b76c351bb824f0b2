// Accumulations whose conditions read the running value only to save work.
//
//   if !found { found = x[i] > 0 }   becomes   found |= x[i] > 0
//   if x[i] > x[k] { k = i }         becomes   var best = x[k]; ... if x[i] > best { best = x[i]; k = i }
#include "kernels/schedule/parallelise/planner.h"

static bool cannot_fail(IrBlock block) {
  const unsigned plain = IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) |
                         IR_KIND(STMT_UPDATE) | IR_KIND(STMT_IF);
  return !ir_contains(block, ~plain);
}

// Whether a block at most stores to a flag the value that it is known to have.
static bool changes_nothing(IrBlock block, IrExpr *flag, bool known) {
  EACH (stmt, block)
    if ((*stmt)->kind != STMT_STORE || !ir_equal((*stmt)->store.place, flag) ||
        !ir_is_bool((*stmt)->store.value, known))
      return false;
  return true;
}

static bool make_flag_update(IrStmt *branch, void *context) {
  if (branch->kind != STMT_IF) return false;
  bool negated = ir_is_op(branch->branch.condition, OP_NOT);
  IrExpr *flag = negated ? branch->branch.condition->operands[0] : branch->branch.condition;
  if (flag->kind != EXPR_LOAD || flag->count || !ir_has_var(*(IrVars *)context, flag->var)) return false;
  for (int side = 0; side < 2; side++) {
    bool known = side == negated;
    IrBlock busy = *ir_child(branch, side), writes = writes_of(busy, flag->var);
    if (!changes_nothing(*ir_child(branch, !side), flag, !known) || !cannot_fail(busy) || writes.count != 1 ||
        writes.items[0]->kind != STMT_STORE || is_read(busy, flag->var) ||
        ir_effects(busy).written.count != 1)
      continue;
    writes.items[0]->kind = STMT_UPDATE;
    writes.items[0]->store.op = known ? OP_AND : OP_OR;
    IrBuilder b = plan_replace(flag->unit, branch, &(IrStmt *){NULL});
    ir_append_all(&b, busy);
    return false;
  }
  return false;
}

void normalise_flags(IrStmt *loop, IrVars cells) { ir_any_stmt(loop->loop.body, make_flag_update, &cells); }

// Whether a condition only says that a subscript of one of the loads in `key` is within bounds.
static bool bounds_a_load(IrExpr *key, IrExpr *condition) {
  if (ir_is_op(condition, OP_AND))
    return bounds_a_load(key, condition->operands[0]) && bounds_a_load(key, condition->operands[1]);
  for (int d = 0; d < key->count; d++) {
    IrExpr *subscript = key->operands[d];
    if (bounds_a_load(subscript, condition)) return true;
    if (key->kind == EXPR_LOAD && (ir_equal(condition, ir_less(subscript, key->var->extent[d])) ||
                                   ir_equal(condition, ir_at_most(ir_int(key->unit, 0), subscript))))
      return true;
  }
  return false;
}

// The side of a comparison that the other side becomes when the branch has stored to its cell; otherwise -1.
static int remembered_side(IrStmt *loop, IrStmt *branch) {
  IrExpr *condition = branch->branch.condition;
  IrStmt *store = branch->branch.then.count == 1 ? branch->branch.then.items[0] : NULL;
  if (!store || store->kind != STMT_STORE || store->store.place->count ||
      (!ir_is_op(condition, OP_LT) && !ir_is_op(condition, OP_LE)))
    return -1;
  IrVar *cell = store->store.place->var;
  int side = ir_mentions(condition->operands[1], cell);
  IrExpr *key = condition->operands[side];
  Region region = region_of(loop);
  bool steady = region_invariant(&region, ir_substitute(key, cell, ir_number(key->unit, cell->type, 0)));
  bool matches = ir_equal(ir_substitute(key, cell, store->store.value), condition->operands[!side]);
  return steady && matches && ir_mentions(key, cell) && key->kind != EXPR_CONSTANT &&
                 !ir_equal(key, cell->ref) && !region_defines(&region, cell) &&
                 writes_of(loop->loop.body, cell).count == 1
             ? side
             : -1;
}

// Once the cell has moved, the key is one that was loaded already. So only the first needs its checks.
IrStmt *remember_key(IrStmt *loop) {
  IrBlock body = loop->loop.body, before = {0};
  int checks = 0;
  while (checks < body.count && body.items[checks]->kind == STMT_CHECK) checks++;
  IrStmt *branch = checks < body.count && body.items[checks]->kind == STMT_IF ? body.items[checks] : NULL;
  int side = branch ? remembered_side(loop, branch) : -1;
  if (side < 0) return loop;
  IrExpr *condition = branch->branch.condition, *sides[] = {condition->operands[0], condition->operands[1]};
  for (int i = 0; i < checks; i++)
    if (!bounds_a_load(sides[side], body.items[i]->check.condition)) return loop;
  IrBuilder b = ir_builder(loop_unit(loop), &before, loop);
  IrExpr *key = ir_cell(&b, "best", ir_number(b.unit, sides[side]->type, 0));
  key->var->temporary = true;
  ir_begin_if(&b, ir_less(loop->loop.low, loop->loop.high));
  ir_append_all(&b, ir_clone_with(block_part(body, 0, checks), loop->loop.var, loop->loop.low));
  ir_store(&b, key, sides[side]);
  sides[side] = key;
  branch->branch.condition = ir_with_operands(condition, sides);
  IrStmt *store = branch->branch.then.items[0];
  branch->branch.then = (IrBlock){0};
  b = ir_builder(b.unit, &branch->branch.then, store);
  ir_store(&b, key, sides[!side]);
  ir_append(&b, store);
  loop->loop.body = block_part(body, checks, body.count);
  return plan_surround(loop, before, (IrBlock){0});
}
