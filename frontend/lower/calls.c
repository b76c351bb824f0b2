// Lowers calls. A function that is not recursive is inlined, with its inout parameters as views of the
// caller's memory, so arguments that overlap simply are the same memory.
#include "frontend/lower/lowering.h"

// Makes a read-only argument safe to read anywhere in the function, which writes to `written`.
static Value *as_read_only(Lowering *l, const Function *function, const Variable *parameter, Value *value,
                           IrVars written) {
  if (!value->rank) return value_scalar(l, temporary(l, parameter->name, value->element));
  bool delays =
      !function->recursive && !value_may_fail(value) && (parameter->uses <= 1 || value_is_trivial(value));
  if ((!value->axes && !delays) || value_reads_any(l, value, written)) return value_stored(l, value);
  if (!function->recursive) value_read_whole(l, value);
  return value;
}

static Values emit_call(Lowering *l, const Function *function, Values arguments, Span span) {
  IrOperands operands = {0};
  IrVars written = {0}, defined = {0};
  bool overlapping = false;
  for (int i = 0; i < arguments.count; i++) {
    const Value *argument = arguments.items[i];
    bool inout = function->parameters.items[i].inout;
    PUSH(l->arena, operands,
         inout || argument->rank ? value_operand(l, argument) : (IrOperand){.value = argument->element});
    if (!inout) continue;
    overlapping |= aliases_any(l, argument->element->var, written);
    ir_add_var(&written, argument->element->var);
  }
  Values results = {0};
  EACH (result, function->results) {
    IrVar *var =
        new_result_var(l, result->variable->name, result->declared.type.element, result->declared.type.rank);
    Value *value = var->rank ? value_of_var(l, var) : value_scalar(l, var->ref);
    value->owned = var->rank > 0;
    PUSH(l->arena, defined, var);
    PUSH(l->arena, results, value);
  }
  IrStmt *stmt = ir_emit(&l->b, STMT_CALL);
  stmt->span = span;
  stmt->call.function = called_version(l, function, overlapping);
  stmt->call.arguments = operands;
  stmt->call.results = defined;
  return results;
}

static Values call_with(Lowering *l, const Term *term, Values arguments) {
  const Function *function = term->call.function;
  IrVars written = {0};
  Span *spans = NEW_ARRAY(l->arena, Span, arguments.count);
  for (int i = 0; i < arguments.count; i++) {
    spans[i] = term->operands.items[i]->span;
    if (function->parameters.items[i].inout) ir_add_var(&written, arguments.items[i]->element->var);
  }
  for (int i = 0; i < arguments.count; i++) {
    const Slot *parameter = &function->parameters.items[i];
    if (!parameter->inout)
      arguments.items[i] = as_read_only(l, function, parameter->variable, arguments.items[i], written);
  }
  Frame *caller = l->frame, callee = {.function = function, .inlined = true};
  l->frame = &callee;
  // A recursive function checks its extents too, but here a mistake is shown at the call.
  bind_parameters(l, arguments, spans);
  Values results = function->recursive ? emit_call(l, function, arguments, term->span) : inline_body(l);
  l->frame = caller;
  return results;
}

static Values call_at(Lowering *l, const Term *term, Values arrays, IrExpr *const *index) {
  Values elements = {0};
  EACH (array, arrays) PUSH(l->arena, elements, value_scalar(l, value_at(l, *array, index)));
  return call_with(l, term, elements);
}

// Several results are stored by one loop, so that the function runs once for each element.
static Values call_elementwise(Lowering *l, const Term *term) {
  Values arrays = lower_operands(l, term->operands), results = {0};
  broadcast_together(l, arrays, term->span);
  const Value *shape = arrays.items[0];
  bool prints = term->call.function->prints;
  IrExpr *index[DOALL_MAX_RANK];
  if (term->results.count == 1 && !prints) {
    Value *result = value_begin(l, shape->rank, shape->extent, index);
    PUSH(l->arena, results, value_end(l, result, call_at(l, term, arrays, index).items[0]->element));
    return results;
  }
  if (prints)
    EACH (array, arrays) *array = value_evaluated(l, *array);
  EACH (type, term->results)
    PUSH(l->arena, results, value_allocate(l, "temporary", type->element, shape->rank, shape->extent));
  loops_begin(l, shape->rank, shape->extent, index, prints ? LOOP_IN_ORDER : LOOP_PARALLEL);
  Values elements = call_at(l, term, arrays, index);
  for (int i = 0; i < results.count; i++)
    ir_store(&l->b, value_at(l, results.items[i], index), elements.items[i]->element);
  loops_end(l, shape->rank);
  return results;
}

Values lower_call(Lowering *l, const Term *term) {
  if (term->call.elementwise) return call_elementwise(l, term);
  Terms terms = term->operands;
  Values arguments = {0};
  for (int i = 0; i < terms.count; i++) {
    Value *value = lower_term(l, terms.items[i]);
    if (!term->call.function->parameters.items[i].inout)
      value = value_kept(l, value, terms.items + i + 1, terms.count - i - 1);
    PUSH(l->arena, arguments, value);
  }
  return call_with(l, term, arguments);
}
