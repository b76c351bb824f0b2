// Lowers sorting and searching.
#include "frontend/lower/lowering.h"

Value *lower_sort(Lowering *l, const Term *term) {
  const Value *array = value_whole(l, lower_term(l, term->operands.items[0]));
  Value *sorted = value_allocate(l, "sorted", term->type.element, array->rank, array->extent);
  IrStmt *stmt = ir_emit(&l->b, STMT_SORT);
  stmt->whole.from = array->element->var;
  stmt->whole.to = sorted->element->var;
  stmt->whole.places = term->builtin.which->kind == BUILTIN_ARGSORT;
  return sorted;
}

// The order of `sort`, in which NaN is last.
static IrExpr *sorts_before(IrExpr *a, IrExpr *b) {
  if (!doall_type_is_float(a->type)) return ir_less(a, b);
  return ir_or(ir_less(a, b), ir_and(ir_equals(a, a), ir_binary(OP_NE, b, b)));
}

static IrExpr *bisect(Lowering *l, const Value *sorted, IrExpr *wanted) {
  IrExpr *low = temporary_cell(l, "low", ir_int(l->unit, 0)),
         *high = temporary_cell(l, "high", sorted->extent[0]);
  IrStmt *scope = ir_begin_scope(&l->b);
  ir_begin_repeat(&l->b);
  ir_begin_if(&l->b, ir_at_most(high, low));
  ir_leave(&l->b, scope);
  ir_end(&l->b);
  IrExpr *middle = temporary(l, "middle", ir_binary(OP_SHR, ir_add(low, high), ir_int(l->unit, 1)));
  IrExpr *probe = temporary(l, "probe", value_at(l, sorted, &middle));
  IrExpr *beyond = temporary(l, "beyond", sorts_before(probe, wanted));
  ir_store(&l->b, low, ir_select(beyond, ir_plus(middle, 1), low));
  ir_store(&l->b, high, ir_select(beyond, high, middle));
  ir_end(&l->b);
  ir_end(&l->b);
  return low;
}

Value *lower_search(Lowering *l, const Term *term) {
  Values operands = lower_operands(l, term->operands);
  const Value *sorted = value_reusable(l, operands.items[0]), *wanted = operands.items[1];
  value_read_whole(l, sorted);
  IrExpr *index[DOALL_MAX_RANK];
  Value *places = value_extend(l, wanted, index);
  return value_end(l, places, bisect(l, sorted, temporary(l, "wanted", wanted->element)));
}
