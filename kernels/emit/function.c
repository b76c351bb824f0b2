#include "kernels/emit/function.h"

#include "kernels/emit/arrays.h"
#include "kernels/emit/expr.h"
#include "kernels/emit/fork.h"
#include "kernels/emit/stmt.h"

const Callee *function_callee(const Emitter *emitter, const IrFunction *function) {
  const Callee *callee = emitter->callees.items;
  while (callee->function != function) callee++;
  return callee;
}

const char *function_attributes(const Writer *w) { return w->module->lanes ? "DOALL_WIDE " : ""; }

static bool returns_scalar(const IrFunction *function) {
  return function->results.count > 0 && function->results.items[0].rank == 0;
}

static bool takes_stride(const Emitter *emitter, const IrVar *parameter, int dimension) {
  return dimension < parameter->rank - 1 || ir_has_var(emitter->spaced, parameter);
}

static void define_extent(Writer *w, IrVar *extent, const char *handle, int dimension) {
  writer_line(w, "i64 %s = run->call->shape(%s)[%d];", writer_bind(w, extent, false)->name, handle,
              dimension);
}

static void pass_section(Writer *w, Text *arguments, const Callee *callee, const IrParameter *parameter,
                         const IrOperand *section) {
  if (callee->launches)
    writer_item(w, arguments, "%s, %s", writer_binding(w, section->var)->handle,
                expr_text(w, expr_index(w, section->var, section->start)));
  else
    writer_item(w, arguments, "%s", expr_address(w, section->var, section->start));
  for (int d = 0, kept = 0; d < section->var->rank; d++) {
    if (!section->length[d]) continue;
    if (parameter->actual[kept]) writer_item(w, arguments, "%s", expr_text(w, section->length[d]));
    if (takes_stride(w->emitter, parameter->var, kept++))
      writer_item(w, arguments, "%s",
                  expr_text(w, ir_mul(section->step[d], expr_stride(w, section->var, d))));
  }
}

// A launch may move the array that an element belongs to, so a function that launches works on a copy of the
// element, which `after` stores back. It cannot when another argument may be the same element.
static void pass_cell(Writer *w, Text *arguments, const Callee *callee, const IrOperand *section,
                      IrBuilder *after) {
  IrVar *var = section->var;
  arrays_acquire(w, var, true);
  if (var->rank == 0 || !callee->launches || callee->function->overlapping) {
    bool is_byte = var->type == DOALL_BOOL && var->rank > 0;
    writer_item(w, arguments, "%s%s", is_byte ? "(bool *)" : "", expr_address(w, var, section->start));
    return;
  }
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < var->rank; d++) {
    IrVar *subscript = ir_new_value(w->unit, "subscript", DOALL_I64, 1);
    writer_line(w, "i64 %s = %s;", writer_bind(w, subscript, false)->name, expr_text(w, section->start[d]));
    subscripts[d] = subscript->ref;
  }
  IrVar *copy = ir_new_cell(w->unit, "element", var->type, 1);
  const char *name = writer_bind(w, copy, false)->name;
  writer_line(w, "%s %s = %s;", writer_type(w, var->type, 1), name, expr_text(w, ir_load(var, subscripts)));
  writer_item(w, arguments, "&%s", name);
  ir_store(after, ir_load(var, subscripts), copy->ref);
}

// Declares the results, and returns the start of the call's statement.
static const char *receive_results(Writer *w, Text *arguments, IrVars results) {
  const char *start = "";
  EACH (result, results) {
    const Binding *binding = writer_bind(w, *result, (*result)->rank > 0);
    const char *type =
        binding->handle ? "doall_array *" : FORMAT(w, "%s ", writer_type(w, (*result)->type, 1));
    const char *name = binding->handle ? binding->handle : binding->name;
    if (result == results.items && !binding->handle) {
      start = FORMAT(w, "%s%s = ", type, name);
    } else {
      writer_line(w, "%s%s;", type, name);
      writer_item(w, arguments, "&%s", name);
    }
  }
  return start;
}

void function_call(Writer *w, IrStmt *stmt) {
  const Callee *callee = function_callee(w->emitter, stmt->call.function);
  IrBlock copies = {0};
  IrBuilder after = ir_builder(w->unit, &copies, stmt);
  bool shallow = w->version == VERSION_SHALLOW;
  Text arguments = {0};
  writer_item(w, &arguments, "run, %s", shallow ? "limit" : "DOALL_DEEPER(limit)");
  for (int i = 0; i < stmt->call.arguments.count; i++) {
    const IrParameter *parameter = &callee->function->parameters.items[i];
    const IrOperand *argument = &stmt->call.arguments.items[i];
    if (parameter->var->space == SPACE_VALUE)
      writer_item(w, &arguments, "%s", expr_text(w, argument->value));
    else if (parameter->var->rank == 0)
      pass_cell(w, &arguments, callee, argument, &after);
    else
      pass_section(w, &arguments, callee, parameter, argument);
  }
  if (!shallow) writer_line(w, "if (DOALL_TOO_DEEP(limit)) DOALL_FAIL(%d);", writer_site(w, stmt));
  const char *start = receive_results(w, &arguments, stmt->call.results);
  writer_line(w, "%s%s(%s);", start, callee->names[callee->names[w->version] ? w->version : VERSION_PLAIN],
              arguments.text);
  EACH (result, stmt->call.results) {
    fork_edge(w, *result);
    for (int d = 0; d < (*result)->rank; d++)
      define_extent(w, (*result)->extent[d]->var, writer_binding(w, *result)->handle, d);
    if ((*result)->rank) PUSH(&w->unit->arena, w->owned, *result);
  }
  arrays_forget(w, stmt);
  EACH (copy, copies) {
    arrays_acquire_own(w, *copy);
    writer_line(w, "%s = %s;", expr_text(w, (*copy)->store.place), expr_text(w, (*copy)->store.value));
  }
}

static void return_from_entry(Writer *w, IrOperands operands) {
  const IrFunction *entry = w->emitter->entry;
  for (int i = 0; i < entry->parameters.count; i++) {
    const IrVar *var = entry->parameters.items[i].var;
    if (var->space == SPACE_CELL)
      writer_line(w, "arguments[%d].scalar.%s = %s;", i, writer_element_type(w, var->type),
                  expr_text(w, var->ref));
  }
  for (int i = 0; i < operands.count; i++) {
    IrExpr *value = operands.items[i].value;
    if (value)
      writer_line(w, "results[%d].scalar.%s = %s;", i, writer_element_type(w, value->type),
                  expr_text(w, value));
    else
      writer_line(w, "results[%d].array = %s;", i, arrays_give_up(w, &operands.items[i]));
  }
  arrays_release(w, 0, operands);
  if (w->enclosing->outer) writer_line(w, "return;");
}

void function_return(Writer *w, const IrStmt *stmt) {
  if (!w->callee) {
    return_from_entry(w, stmt->operands);
    return;
  }
  const char *returned = "";
  for (int i = 0; i < stmt->operands.count; i++) {
    const IrOperand *operand = &stmt->operands.items[i];
    const char *text = operand->value ? expr_text(w, operand->value) : arrays_give_up(w, operand);
    if (i > 0 || !operand->value) {
      writer_line(w, "*doall_result_%d = %s;", i, text);
    } else if (w->owned.count == 0) {
      returned = FORMAT(w, " %s", text);
    } else {
      returned = FORMAT(w, " %s", writer_name(w, "result"));
      writer_line(w, "%s%s = %s;", writer_type(w, operand->value->type, 1), returned, text);
    }
  }
  arrays_release(w, 0, stmt->operands);
  writer_line(w, "return%s;", returned);
}

// A function's parameters, with their types and without.
typedef struct {
  Text declared, passed;
} Parameters;

static void add_parameter(Writer *w, Parameters *list, const char *type, const char *name) {
  writer_item(w, &list->declared, "%s%s", type, name);
  writer_item(w, &list->passed, "%s", name);
}

static IrExpr *declare_number(Writer *w, Parameters *list, IrVar *var) {
  add_parameter(w, list, "i64 ", writer_bind(w, var, false)->name);
  return var->ref;
}

static IrVar *new_number(Writer *w, const char *array, const char *part) {
  return ir_new_value(w->unit, FORMAT(w, "%s_%s", array, part), DOALL_I64, 1);
}

static void declare_parameter(Writer *w, Parameters *list, const IrParameter *parameter) {
  IrVar *var = parameter->var;
  Binding *binding = writer_bind(w, var, var->rank > 0 && w->callee->launches);
  binding->indirect = var->space == SPACE_CELL;
  if (binding->handle) {
    add_parameter(w, list, "doall_array *", binding->handle);
    binding->offset = declare_number(w, list, new_number(w, binding->name, "offset"));
  } else {
    const char *type = var->rank ? writer_element_type(w, var->type) : writer_type(w, var->type, 1);
    add_parameter(w, list, FORMAT(w, "%s %s", type, var->space == SPACE_VALUE ? "" : "*"), binding->name);
  }
  for (int d = 0; d < var->rank; d++) {
    if (parameter->actual[d]) declare_number(w, list, parameter->actual[d]);
    binding->stride[d] = takes_stride(w->emitter, var, d)
                             ? declare_number(w, list, new_number(w, binding->name, "stride"))
                             : ir_int(w->unit, 1);
  }
}

static Parameters declare_parameters(Writer *w, const IrFunction *function) {
  Parameters list = {0};
  add_parameter(w, &list, "doall_run *", "run");
  add_parameter(w, &list, "uintptr_t ", "limit");
  EACH (parameter, function->parameters) declare_parameter(w, &list, parameter);
  for (int i = returns_scalar(function); i < function->results.count; i++) {
    const doall_parameter *result = &function->results.items[i];
    add_parameter(w, &list,
                  result->rank ? "doall_array **" : FORMAT(w, "%s *", writer_type(w, result->type, 1)),
                  FORMAT(w, "doall_result_%d", i));
  }
  return list;
}

// Hands the call to a cheaper version where one will do, and otherwise lets a task give up.
static void write_prologue(Writer *w, const char *arguments) {
  const Callee *callee = w->callee;
  if (w->version == VERSION_FORKING)
    writer_line(w, "if (run->call->share < 2) return %s(%s);", callee->names[VERSION_PLAIN], arguments);
  if (w->version == VERSION_PLAIN && callee->function->shallow)
    writer_line(w, "if (%s) return %s(%s);", expr_text(w, callee->function->shallow),
                callee->names[VERSION_SHALLOW], arguments);
  if (w->version != VERSION_SHALLOW && w->unit->forks) writer_line(w, "DOALL_POLL();");
  EACH (parameter, callee->function->parameters)
    if (parameter->var->space == SPACE_VALUE) fork_edge(w, parameter->var);
}

static void write_callee(Emitter *emitter, const Callee *callee, Version version) {
  const IrFunction *function = callee->function;
  Writer writer = writer_start(emitter, &emitter->host, NULL), *w = &writer;
  w->callee = callee;
  w->version = version;
  w->overlapping = function->overlapping;
  Parameters list = declare_parameters(w, function);
  write_prologue(w, list.passed.text);
  stmt_block(w, function->body);
  const char *type = returns_scalar(function) ? writer_type(w, function->results.items[0].type, 1) : "void";
  const char *head = FORMAT(w, "static %s%s %s(%s)", function_attributes(w), type, callee->names[version],
                            list.declared.text);
  APPEND(w, &w->module->declarations, "%s;\n", head);
  APPEND(w, &w->module->functions, "\n%s {\n%s}\n", head, text_of(w->text));
}

static bool is_unbound(IrExpr *expr, void *context) {
  return expr->kind == EXPR_VALUE && !ir_map_get(&((Writer *)context)->bindings, expr->var);
}

static void receive_argument(Writer *w, const IrParameter *parameter, int number) {
  IrVar *var = parameter->var;
  const Binding *binding = writer_bind(w, var, var->rank > 0);
  if (binding->handle)
    writer_line(w, "doall_array *%s = arguments[%d].array;", binding->handle, number);
  else
    writer_line(w, "%s %s = arguments[%d].scalar.%s;", writer_type(w, var->type, 1), binding->name, number,
                writer_element_type(w, var->type));
  for (int d = 0; d < var->rank; d++)
    if (parameter->actual[d]) define_extent(w, parameter->actual[d], binding->handle, d);
}

static void write_entry(Emitter *emitter) {
  const IrFunction *entry = emitter->entry;
  Writer writer = writer_start(emitter, &emitter->host, NULL), *w = &writer;
  w->version = VERSION_FORKING;
  for (int i = 0; i < entry->parameters.count; i++) receive_argument(w, &entry->parameters.items[i], i);
  // A declared extent is shared with other arrays, or a constant, so it serves best unless the body defines
  // it.
  EACH (parameter, entry->parameters)
    for (int d = 0; d < parameter->var->rank; d++)
      if (parameter->actual[d] && ir_any_expr(parameter->var->extent[d], is_unbound, w))
        writer_binding(w, parameter->var)->extent[d] = parameter->actual[d]->ref;
  stmt_block(w, entry->body);
  APPEND(w, &w->module->functions,
         "\nstatic %svoid doall_body(doall_run *run, uintptr_t limit, doall_value *arguments, doall_value "
         "*results) {\n%s}\n",
         function_attributes(w), text_of(w->text));
}

// Whether the last dimension of a section is known to have the stride 1.
static bool is_dense(const Emitter *emitter, const IrOperand *section) {
  int last = section->var->rank - 1;
  return section->length[last] && ir_is_int(section->step[last], 1) &&
         !ir_has_var(emitter->spaced, section->var);
}

// Notes the first parameter that a call newly shows to need its last stride.
static bool find_spaced(IrStmt *stmt, void *context) {
  Emitter *emitter = context;
  for (int i = 0; stmt->kind == STMT_CALL && i < stmt->call.arguments.count; i++) {
    IrVar *parameter = stmt->call.function->parameters.items[i].var;
    if (parameter->rank == 0 || ir_has_var(emitter->spaced, parameter) ||
        is_dense(emitter, &stmt->call.arguments.items[i]))
      continue;
    ir_add_var(&emitter->spaced, parameter);
    return true;
  }
  return false;
}

static bool may_launch(Unit *unit, IrFunction *function) {
  IrFunctions reached = ir_reachable(unit, function);
  EACH (each, reached)
    if (ir_contains((*each)->body, IR_KIND(STMT_LAUNCH) | IR_KIND(STMT_SORT))) return true;
  return false;
}

static bool may_fork(Unit *unit, IrFunction *function) {
  IrFunctions reached = ir_reachable(unit, function);
  EACH (each, reached)
    if (fork_is_in((*each)->body)) return true;
  return false;
}

static Callee name_callee(Writer *w, IrFunction *function) {
  Callee callee = {.function = function, .launches = may_launch(w->unit, function)};
  const char *name = callee.names[VERSION_PLAIN] = writer_global_name(w, FORMAT(w, "fn_%s", function->name));
  if (may_fork(w->unit, function))
    callee.names[VERSION_FORKING] = writer_global_name(w, FORMAT(w, "%s_forking", name));
  if (function->shallow) callee.names[VERSION_SHALLOW] = writer_global_name(w, FORMAT(w, "%s_shallow", name));
  return callee;
}

void function_write_all(Emitter *emitter) {
  Unit *unit = emitter->unit;
  IrFunctions functions = ir_reachable(unit, emitter->entry);
  for (bool found = true; found;) {
    found = false;
    EACH (function, functions) found |= ir_any_stmt((*function)->body, find_spaced, emitter);
  }
  Writer namer = writer_start(emitter, &emitter->host, NULL);
  unit->forks = may_fork(unit, emitter->entry);
  for (int i = 1; i < functions.count; i++)
    PUSH(&unit->arena, emitter->callees, name_callee(&namer, functions.items[i]));
  EACH (callee, emitter->callees)
    for (Version version = 0; version < VERSION_COUNT; version++)
      if (callee->names[version]) write_callee(emitter, callee, version);
  write_entry(emitter);
}
