// Statements, appended through a builder.
#include "frontend/ir/build.h"
#include "frontend/ir/walk.h"

IrBuilder ir_builder(Unit *unit, IrBlock *block, const IrStmt *model) {
  IrBuilder b = {.unit = unit, .block = block};
  if (model) {
    b.span = model->span;
    b.origin = model->origin;
  }
  return b;
}

void ir_append(IrBuilder *b, IrStmt *stmt) { PUSH(&b->unit->arena, *b->block, stmt); }

void ir_append_all(IrBuilder *b, IrBlock block) {
  EACH (stmt, block) ir_append(b, *stmt);
}

IrStmt *ir_emit(IrBuilder *b, IrStmtKind kind) {
  IrStmt *stmt = NEW(&b->unit->arena, IrStmt);
  stmt->kind = kind;
  stmt->span = b->span;
  stmt->origin = b->origin;
  ir_append(b, stmt);
  return stmt;
}

void ir_enter(IrBuilder *b, IrBlock *block) {
  PUSH(&b->unit->arena, b->outer, b->block);
  b->block = block;
}

void ir_end(IrBuilder *b) { b->block = b->outer.items[--b->outer.count]; }

void ir_define(IrBuilder *b, IrVar *var, IrExpr *value) {
  var->from_data = doall_type_is_integer(var->type) && ir_is_from_data(value);
  IrStmt *stmt = ir_emit(b, STMT_LET);
  stmt->let.var = var;
  stmt->let.value = value;
}

IrExpr *ir_let(IrBuilder *b, const char *name, IrExpr *value) {
  if (value->kind == EXPR_CONSTANT || value->kind == EXPR_VALUE) return value;
  IrVar *var = ir_new_value(b->unit, name, value->type, value->lanes);
  ir_define(b, var, value);
  return var->ref;
}

IrVar *ir_allocate(IrBuilder *b, IrVar *var) {
  ir_emit(b, STMT_ALLOCATE)->let.var = var;
  return var;
}

IrExpr *ir_cell(IrBuilder *b, const char *name, IrExpr *value) {
  IrExpr *place = ir_allocate(b, ir_new_cell(b->unit, name, value->type, value->lanes))->ref;
  ir_store(b, place, value);
  return place;
}

IrStmt *ir_store(IrBuilder *b, IrExpr *place, IrExpr *value) {
  IrStmt *stmt = ir_emit(b, STMT_STORE);
  stmt->store.place = place;
  stmt->store.value = value;
  return stmt;
}

IrStmt *ir_update(IrBuilder *b, IrOp op, IrExpr *place, IrExpr *value) {
  IrStmt *stmt = ir_store(b, place, value);
  stmt->kind = STMT_UPDATE;
  stmt->store.op = op;
  return stmt;
}

void ir_check(IrBuilder *b, IrExpr *condition, const char *message, IrExpr *const *values, int count) {
  if (ir_is_bool(condition, true)) return;
  IrStmt *stmt = ir_emit(b, STMT_CHECK);
  stmt->check.condition = condition;
  stmt->check.message = message;
  for (int i = 0; i < count; i++) PUSH(&b->unit->arena, stmt->check.values, values[i]);
}

void ir_leave(IrBuilder *b, IrStmt *scope) { ir_emit(b, STMT_LEAVE)->leave.scope = scope; }

IrStmt *ir_begin_for(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high, IrLoopMode mode) {
  IrStmt *stmt = ir_emit(b, STMT_FOR);
  stmt->loop.var = ir_new_value(b->unit, name, DOALL_I64, 1);
  stmt->loop.shown = stmt->loop.var->ref;
  stmt->loop.low = low;
  stmt->loop.high = high;
  stmt->loop.step = 1;
  stmt->loop.mode = mode;
  ir_enter(b, &stmt->loop.body);
  return stmt;
}

IrStmt *ir_begin_if(IrBuilder *b, IrExpr *condition) {
  IrStmt *stmt = ir_emit(b, STMT_IF);
  stmt->branch.condition = condition;
  ir_enter(b, &stmt->branch.then);
  return stmt;
}

void ir_begin_else(IrBuilder *b) {
  ir_end(b);
  ir_enter(b, &b->block->items[b->block->count - 1]->branch.otherwise);
}

IrStmt *ir_begin_scope(IrBuilder *b) {
  IrStmt *stmt = ir_emit(b, STMT_SCOPE);
  ir_enter(b, &stmt->scope.body);
  return stmt;
}

IrStmt *ir_begin_repeat(IrBuilder *b) {
  IrStmt *stmt = ir_emit(b, STMT_REPEAT);
  ir_enter(b, &stmt->loop.body);
  return stmt;
}

IrOperand ir_whole(IrVar *array) {
  IrOperand whole = {.var = array};
  for (int d = 0; d < array->rank; d++) {
    whole.start[d] = ir_int(array->ref->unit, 0);
    whole.length[d] = array->extent[d];
    whole.step[d] = ir_int(array->ref->unit, 1);
  }
  return whole;
}

void ir_append_rebuilt(IrBuilder *b, IrStmt *stmt, IrRebuilder *rebuild, const void *context) {
  IrBlock *child;
  for (int c = 0; stmt->kind != STMT_COMBINE && (child = ir_child(stmt, c)); c++) {
    IrBlock old = *child;
    *child = (IrBlock){0};
    IrBuilder inner = ir_builder(b->unit, child, stmt);
    rebuild(context, &inner, old);
  }
  ir_append(b, stmt);
}
