// The parameters and the results of a function, whether it is lowered by itself or inlined.
#include "frontend/lower/lowering.h"

// Every rung of a ladder may be evaluated, so a long one keeps its jumps.
enum { LADDER_RUNGS = 8 };

void bind_variable(Lowering *l, const Variable *variable, Value *value) {
  value = value_copy(l, value);
  value->owned = false;
  PUSH(l->arena, l->frame->bindings, (Binding){variable, value});
}

Value *bound_value(const Lowering *l, const Variable *variable) {
  for (int i = l->frame->bindings.count - 1; i >= 0; i--)
    if (l->frame->bindings.items[i].variable == variable) return l->frame->bindings.items[i].value;
  return NULL;
}

static const Variable *size_of(const Term *extent) {
  return extent->kind == TERM_VARIABLE && extent->variable->kind == VARIABLE_SIZE ? extent->variable : NULL;
}

// The parameter whose argument gives a size its value, and in which dimension.
static const Slot *size_giver(const Function *function, const Variable *size, int *dimension) {
  EACH (parameter, function->parameters)
    for (*dimension = 0; *dimension < parameter->declared.type.rank; ++*dimension)
      if (size_of(parameter->declared.extents.items[*dimension]) == size) return parameter;
  return NULL;
}

const Variable *size_given(const Function *function, const Slot *parameter, int dimension) {
  const Variable *size = size_of(parameter->declared.extents.items[dimension]);
  int first = 0;
  return size && size_giver(function, size, &first) == parameter && first == dimension ? size : NULL;
}

static const char *extent_text(Lowering *l, const Slot *parameter, int dimension) {
  if (parameter->declared.type.rank == 1)
    return arena_format(l->arena, "the length of `%s`", parameter->variable->name);
  return arena_format(l->arena, "dimension %d of `%s`", dimension, parameter->variable->name);
}

static const char *mismatch_text(Lowering *l, const Slot *parameter, int dimension) {
  const Function *function = l->frame->function;
  const Variable *size = size_of(parameter->declared.extents.items[dimension]);
  const char *subject = extent_text(l, parameter, dimension);
  if (!size)
    return arena_format(l->arena, "%s is {}, but its type in `%s` needs {}", subject, function->name);
  int first = 0;
  const Slot *giver = size_giver(function, size, &first);
  return arena_format(l->arena, "%s is {}, but %s is {}, and in `%s` both are `%s`", subject,
                      extent_text(l, giver, first), function->name, size->name);
}

static bool is_local_or_memory(IrExpr *expr, void *frame) {
  return expr->kind == EXPR_LOAD ||
         (expr->kind == EXPR_VALUE && expr->var->id >= ((Frame *)frame)->first_local);
}

static void check_extent(Lowering *l, const Slot *parameter, Value *argument, int dimension,
                         const Span *call) {
  const Term *term = parameter->declared.extents.items[dimension];
  IrExpr *declared = as_index(l, "extent", lower_term(l, term)->element),
         *actual = argument->extent[dimension];
  if (ir_equal(declared, actual)) return;
  CHECK(l, call ? *call : term->span, ir_equals(actual, declared), mismatch_text(l, parameter, dimension),
        actual, declared);
  // From here on a parameter has its declared extent, if that can be said in terms of the other parameters.
  if (!call && !ir_any_expr(declared, is_local_or_memory, l->frame))
    argument->extent[dimension] = argument->element->var->extent[dimension] = declared;
}

void bind_parameters(Lowering *l, Values arguments, const Span *spans) {
  const Function *function = l->frame->function;
  for (int i = 0; i < arguments.count; i++) {
    const Slot *parameter = &function->parameters.items[i];
    bind_variable(l, parameter->variable, arguments.items[i]);
    for (int d = 0; d < arguments.items[i]->rank; d++) {
      const Variable *size = size_given(function, parameter, d);
      if (size) bind_variable(l, size, value_scalar(l, arguments.items[i]->extent[d]));
    }
  }
  for (int i = 0; i < arguments.count; i++)
    for (int d = 0; d < arguments.items[i]->rank; d++)
      if (!size_given(function, &function->parameters.items[i], d))
        check_extent(l, &function->parameters.items[i], arguments.items[i], d, spans ? &spans[i] : NULL);
}

// Evaluates the extents of the results, and gives memory to those that the body uses as variables.
static void begin_results(Lowering *l) {
  Frame *frame = l->frame;
  Slots results = frame->function->results;
  frame->result_extents = NEW_ARRAY(l->arena, IrExpr **, results.count);
  for (int i = 0; i < results.count; i++) {
    const Slot *result = &results.items[i];
    frame->result_extents[i] = lower_extents(l, &result->declared);
    Value *memory = NULL;
    if (result->assignable && (result->variable->uses || frame->function->keeps_results)) {
      memory = new_zeroed(l, result->variable, frame->result_extents[i]);
      bind_variable(l, result->variable, memory);
    }
    PUSH(l->arena, frame->results, memory);
  }
}

// The values of a return, or of the closing brace when `step` is NULL.
static Values returned_values(Lowering *l, const Step *step) {
  Frame *frame = l->frame;
  Values values = {0};
  if (!step || !step->values.count) {
    EACH (memory, frame->results) PUSH(l->arena, values, *memory);
    return values;
  }
  values = lower_operands(l, step->values);
  for (int i = 0; i < values.count; i++) {
    Span span = step->values.items[step->values.count == values.count ? i : 0]->span;
    values.items[i] = value_conformed(l, values.items[i], frame->function->results.items[i].declared.type,
                                      frame->result_extents[i], span);
  }
  return values;
}

// Whether the body can hand over the array of a value as it is. If so, it is added to `given`.
static bool can_give_up(Lowering *l, const Value *value, IrVars *given) {
  if (!value_is_first_rows(value)) return false;
  IrVar *var = value->element->var;
  EACH (known, l->hoisted)
    if (known->value->axes && known->value->element->var == var) return false;
  if (var->id < l->frame->first_local || ir_has_var(*given, var)) return false;
  ir_add_var(given, var);
  return true;
}

static IrOperand given_operand(Lowering *l, Value *value, const Variable *result, IrVars *given) {
  if (!value->rank) return (IrOperand){.value = value->element};
  if (can_give_up(l, value, given)) return value_operand(l, value);
  value = value_stored(l, value);
  value->element->var->name = result->name;
  return value_operand(l, value);
}

static void return_from_function(Lowering *l, Values values) {
  IrOperands operands = {0};
  IrVars given = {0};
  for (int i = 0; i < values.count; i++)
    PUSH(l->arena, operands,
         given_operand(l, values.items[i], l->frame->function->results.items[i].variable, &given));
  ir_emit(&l->b, STMT_RETURN)->operands = operands;
}

static bool is_same_memory(const Value *value, const Value *memory) {
  return value->axes && value->element->var == memory->element->var &&
         (!value->rank || value_is_whole(value));
}

// Results of a known shape are stored outside the scope, and the others leave with it.
static void return_from_scope(Lowering *l, Values values, const Step *step) {
  Frame *frame = l->frame;
  IrOperands operands = {0};
  IrVars given = {0};
  Values targets = {0}, sources = {0};
  for (int i = 0; i < values.count; i++) {
    const Slot *result = &frame->function->results.items[i];
    if (declared_is_open(&result->declared)) {
      PUSH(l->arena, operands, given_operand(l, values.items[i], result->variable, &given));
    } else if (!is_same_memory(values.items[i], frame->results.items[i])) {
      PUSH(l->arena, targets, frame->results.items[i]);
      PUSH(l->arena, sources, values.items[i]);
    }
  }
  assign_values(l, targets, sources, step->span);
  IrStmt *leave = ir_emit(&l->b, STMT_LEAVE);
  leave->leave.scope = frame->return_scope;
  leave->leave.operands = operands;
}

void lower_return(Lowering *l, const Step *step) {
  Values values = returned_values(l, step);
  if (l->frame->return_scope)
    return_from_scope(l, values, step);
  else
    return_from_function(l, values);
}

void lower_body(Lowering *l) {
  begin_results(l);
  lower_steps(l, l->frame->function->body);
  if (l->frame->function->falls_through) return_from_function(l, returned_values(l, NULL));
}

static Values inline_in_scope(Lowering *l) {
  Frame *frame = l->frame;
  IrVars open = {0};
  for (int i = 0; i < frame->results.count; i++) {
    const Slot *result = &frame->function->results.items[i];
    Type type = result->declared.type;
    if (declared_is_open(&result->declared)) {
      PUSH(l->arena, open, new_result_var(l, result->variable->name, type.element, type.rank));
      frame->results.items[i] = value_of_var(l, open.items[open.count - 1]);
    } else if (!frame->results.items[i]) {
      frame->results.items[i] =
          value_allocate(l, result->variable->name, type.element, type.rank, frame->result_extents[i]);
    }
  }
  int first_local = frame->first_local;
  frame->first_local = l->unit->variable_count;
  frame->return_scope = ir_begin_scope(&l->b);
  frame->return_scope->scope.results = open;
  lower_steps(l, frame->function->body);
  // A leave at the very end goes where the scope would go anyway.
  IrBlock *body = l->b.block;
  if (!open.count && body->count && body->items[body->count - 1]->kind == STMT_LEAVE) body->count--;
  ir_end(&l->b);
  frame->first_local = first_local;
  return returned_values(l, NULL);
}

// A body that returns only from its end gives its values as they are, so that delayed arrays stay delayed.
static Values inline_in_place(Lowering *l, const Step *last_return) {
  Steps body = l->frame->function->body;
  body.count -= last_return != NULL;
  lower_steps(l, body);
  if (!last_return) return returned_values(l, NULL);
  const IrOrigin *outer = enter_step(l, last_return);
  Values values = returned_values(l, last_return);
  leave_step(l, outer);
  return values;
}

// The first statement that holds a return, or the number of statements.
static int first_returning(Steps steps) {
  int at = 0;
  while (at < steps.count && !steps.items[at]->returns) at++;
  return at;
}

static Steps steps_after(Steps steps, int at) {
  return (Steps){steps.items + at + 1, steps.count - at - 1, 0};
}

// Whether the statements are a ladder: `if c { ...; return a } ...; return b`, to any depth, with or without
// `else`.
static bool is_ladder(Steps steps) {
  int at = first_returning(steps);
  if (at == steps.count) return false;
  const Step *step = steps.items[at];
  if (step->kind != STEP_IF) return step->kind == STEP_RETURN;
  return is_ladder(step->branch.then) &&
         is_ladder(step->branch.otherwise.count ? step->branch.otherwise : steps_after(steps, at));
}

// A ladder is a `?:`, so its scalar stays an expression that the dependence analysis can read.
static Lazy climb_ladder(Lowering *l, Steps steps) {
  Lazy rung = {0};
  int at = first_returning(steps);
  const Step *step = steps.items[at];
  ir_enter(&l->b, &rung.block);
  lower_steps(l, (Steps){steps.items, at, 0});
  const IrOrigin *outer = enter_step(l, step), *own = l->b.origin;
  if (step->kind == STEP_RETURN) {
    rung.result = returned_values(l, step).items[0]->element;
  } else {
    IrExpr *condition = lower_term(l, step->branch.condition)->element;
    Lazy then = climb_ladder(l, step->branch.then);
    if (!step->branch.otherwise.count) l->b.origin = outer;
    Lazy otherwise =
        climb_ladder(l, step->branch.otherwise.count ? step->branch.otherwise : steps_after(steps, at));
    l->b.origin = own;
    l->b.span = step->span;
    rung.result = choose(l, condition, then, otherwise);
  }
  leave_step(l, outer);
  ir_end(&l->b);
  return rung;
}

static Values inline_with_exits(Lowering *l) {
  const Function *function = l->frame->function;
  bool one_scalar = function->results.count == 1 && !function->results.items[0].declared.type.rank;
  if (!one_scalar || function->returns > LADDER_RUNGS || !is_ladder(function->body))
    return inline_in_scope(l);
  Lazy ladder = climb_ladder(l, function->body);
  ir_append_all(&l->b, ladder.block);
  Values values = {0};
  PUSH(l->arena, values, value_scalar(l, ladder.result));
  return values;
}

Values inline_body(Lowering *l) {
  Frame *frame = l->frame;
  const Function *function = frame->function;
  frame->first_local = l->unit->variable_count;
  begin_results(l);
  const Step *last = function->body.count ? function->body.items[function->body.count - 1] : NULL;
  bool ends_in_return = last && last->kind == STEP_RETURN;
  bool straight = ends_in_return ? function->returns == 1 : !function->returns && function->falls_through;
  Values values = straight ? inline_in_place(l, ends_in_return ? last : NULL) : inline_with_exits(l);
  // Nothing can assign to the function's variables any more, and its arrays can pass to the caller.
  EACH (binding, frame->bindings)
    if (binding->variable->kind == VARIABLE_VAR)
      ir_map_set(&l->changeable, binding->value->element->var, NULL);
  IrVars given = {0};
  EACH (value, values) {
    *value = value_copy(l, *value);
    (*value)->owned = can_give_up(l, *value, &given);
  }
  return values;
}
