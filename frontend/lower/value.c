// Delayed arrays: making them, consuming them, and storing them.
#include "frontend/lower/lowering.h"

enum { STEADY_NODES = 16 };

static const char *const index_names[DOALL_MAX_RANK] = {"i", "j", "k", "l", "p", "q", "r", "s"};

Value *value_scalar(Lowering *l, IrExpr *expr) {
  Value *value = NEW(l->arena, Value);
  *value = (Value){.type = expr->type, .element = expr};
  return value;
}

Value *value_copy(Lowering *l, const Value *value) { return arena_copy(l->arena, value, sizeof *value); }

Value *value_with_span(Lowering *l, const Value *value, Span span) {
  Value *copy = value_copy(l, value);
  if (value->axes) copy->element = ir_load_at(value->element->var, value->element->operands, span);
  return copy;
}

Value *value_begin(Lowering *l, int rank, IrExpr *const *extents, IrExpr **index) {
  Value *value = NEW(l->arena, Value);
  if (!rank) return value;
  value->rank = rank;
  value->extent = arena_copy(l->arena, extents, (size_t)rank * sizeof(IrExpr *));
  value->index = NEW_ARRAY(l->arena, IrVar *, rank);
  for (int d = 0; d < rank; d++) {
    value->index[d] = ir_new_value(l->unit, index_names[d], DOALL_I64, 1);
    value->index[d]->is_size = true;
    index[d] = value->index[d]->ref;
  }
  ir_enter(&l->b, &value->setup);
  l->parallel_depth++;
  return value;
}

Value *value_extend(Lowering *l, const Value *first, IrExpr **index) {
  Value *value = NEW(l->arena, Value);
  *value = (Value){.rank = first->rank, .extent = first->extent, .index = first->index};
  if (!value->rank) return value;
  for (int d = 0; d < value->rank; d++) index[d] = value->index[d]->ref;
  ir_enter(&l->b, &value->setup);
  l->parallel_depth++;
  // Templates can share statements, since they are only ever copied.
  ir_append_all(&l->b, first->setup);
  return value;
}

Value *value_end(Lowering *l, Value *value, IrExpr *element) {
  value->type = element->type;
  value->element = element;
  if (!value->rank) return value;
  l->parallel_depth--;
  ir_end(&l->b);
  return value;
}

Value *value_of_var(Lowering *l, IrVar *var) {
  IrExpr *index[DOALL_MAX_RANK];
  Value *view = value_begin(l, var->rank, var->extent, index);
  view->axes = NEW_ARRAY(l->arena, Axis, var->rank);
  for (int d = 0; d < var->rank; d++) view->axes[d] = (Axis){d, ir_int(l->unit, 1)};
  return value_end(l, view, ir_load(var, index));
}

static bool count_statement(IrStmt *stmt, void *count) {
  (void)stmt;
  ++*(int *)count;
  return false;
}

IrExpr *value_at(Lowering *l, const Value *value, IrExpr *const *index) {
  if (!value->rank) return value->element;
  IrRenaming renaming = {0};
  for (int d = 0; d < value->rank; d++) ir_rename_value(&renaming, value->index[d], index[d]);
  ir_any_stmt(value->setup, count_statement, &l->work);
  ir_append_all(&l->b, ir_clone(l->unit, value->setup, &renaming));
  return ir_renamed(&renaming, value->element);
}

Value *value_cast(Lowering *l, Value *value, doall_type type) {
  if (value->type == type) return value;
  Value *cast = value_copy(l, value);
  cast->type = type;
  cast->element = ir_cast(type, value->element);
  cast->axes = NULL;
  cast->owned = false;
  return cast;
}

IrExpr *loop_begin(Lowering *l, const char *name, IrExpr *low, IrExpr *high, IrLoopMode mode) {
  IrVar *var = ir_begin_for(&l->b, name, low, high, mode)->loop.var;
  var->temporary = true;
  l->parallel_depth++;
  return var->ref;
}

void loops_begin(Lowering *l, int rank, IrExpr *const *extents, IrExpr **index, IrLoopMode mode) {
  for (int d = 0; d < rank; d++)
    index[d] = loop_begin(l, index_names[d], ir_int(l->unit, 0), extents[d], mode);
}

void loops_end(Lowering *l, int rank) {
  for (int d = 0; d < rank; d++) ir_end(&l->b);
  l->parallel_depth -= rank;
}

IrExpr *temporary(Lowering *l, const char *name, IrExpr *expr) {
  IrExpr *named = ir_let(&l->b, name, expr);
  if (named == expr) return named;
  named->var->temporary = true;
  note_value(l, named->var, expr);
  return named;
}

IrExpr *temporary_cell(Lowering *l, const char *name, IrExpr *start) {
  IrExpr *cell = ir_cell(&l->b, name, start);
  cell->var->temporary = true;
  return cell;
}

static bool is_unsteady(IrExpr *expr, void *nodes) {
  return expr->kind == EXPR_LOAD || ++*(int *)nodes > STEADY_NODES;
}

IrExpr *steady(Lowering *l, const char *name, IrExpr *expr) {
  int nodes = 0;
  return ir_any_expr(expr, is_unsteady, &nodes) ? temporary(l, name, expr) : expr;
}

Value *value_allocate(Lowering *l, const char *name, doall_type type, int rank, IrExpr *const *extents) {
  IrVar *var = ir_allocate(&l->b, ir_new_array(l->unit, name, type, rank, extents));
  var->temporary = true;
  Value *view = value_of_var(l, var);
  view->owned = true;
  return view;
}

void value_fill(Lowering *l, const Value *target, const Value *source) {
  IrExpr *index[DOALL_MAX_RANK] = {0};
  loops_begin(l, target->rank, target->extent, index, LOOP_PARALLEL);
  IrExpr *element = value_at(l, source, index);
  ir_store(&l->b, value_at(l, target, index), element);
  loops_end(l, target->rank);
}

Value *value_stored(Lowering *l, const Value *value) {
  Value *stored = value_allocate(l, "temporary", value->type, value->rank, value->extent);
  value_fill(l, stored, value);
  stored->stretch = value->stretch;
  return stored;
}

IrVar *new_result_var(Lowering *l, const char *name, doall_type type, int rank) {
  IrExpr *extents[DOALL_MAX_RANK];
  for (int d = 0; d < rank; d++) {
    IrVar *extent = ir_new_value(l->unit, "extent", DOALL_I64, 1);
    extent->is_size = extent->temporary = true;
    extents[d] = extent->ref;
  }
  IrVar *var = rank ? ir_new_array(l->unit, name, type, rank, extents) : ir_new_value(l->unit, name, type, 1);
  var->temporary = true;
  return var;
}

IrOperand value_operand(Lowering *l, const Value *view) {
  IrExpr *zeros[DOALL_MAX_RANK];
  for (int d = 0; d < view->rank; d++) zeros[d] = ir_int(l->unit, 0);
  const IrExpr *first = value_at(l, view, zeros);
  IrOperand operand = {.var = first->var, .span = first->span};
  for (int d = 0; d < first->count; d++) operand.start[d] = first->operands[d];
  for (int d = 0; d < view->rank; d++) {
    operand.length[view->axes[d].dimension] = view->extent[d];
    operand.step[view->axes[d].dimension] = view->axes[d].step;
  }
  return operand;
}

bool value_is_first_rows(const Value *value) {
  if (!value->axes || !value->rank) return false;
  const IrVar *var = value->element->var;
  if (var->rank != value->rank || var->strided) return false;
  for (int d = 0; d < value->rank; d++)
    if (!ir_equal(value->element->operands[d], value->index[d]->ref) ||
        (d && !ir_equal(value->extent[d], var->extent[d])))
      return false;
  return true;
}

bool value_is_whole(const Value *value) {
  return value_is_first_rows(value) && ir_equal(value->extent[0], value->element->var->extent[0]);
}

Value *value_whole(Lowering *l, Value *value) {
  return value_is_whole(value) ? value : value_stored(l, value);
}
