#include "kernels/emit/kernel.h"

#include "kernels/emit/arrays.h"
#include "kernels/emit/expr.h"
#include "kernels/emit/fork.h"
#include "kernels/emit/function.h"
#include "kernels/emit/spelling.h"
#include "kernels/emit/stmt.h"

#include <string.h>

// OpenCL promises 1024 bytes of arguments. Each of ours takes up to 8, and the status record is the first.
enum { ARGUMENT_LIMIT = 127 };

static void move_to_runtime(IrVars memory) {
  EACH (var, memory)
    if ((*var)->space == SPACE_PRIVATE) (*var)->space = SPACE_ARRAY;
}

static bool survey_launch(IrStmt *stmt, void *context) {
  Emitter *emitter = context;
  if (stmt->kind != STMT_LAUNCH) return false;
  emitter->kernels_can_fail |= ir_contains(stmt->launch.body, IR_KIND(STMT_CHECK));
  IrEffects effects = ir_effects(stmt->launch.body);
  move_to_runtime(effects.read);
  move_to_runtime(effects.written);
  return false;
}

void kernel_survey(Emitter *emitter, IrBlock block) { ir_any_stmt(block, survey_launch, emitter); }

// What a block uses from around it.
typedef struct {
  IrEffects effects;
  IrVars memory; // its cells and arrays
} Captures;

static bool capture_value(IrExpr *expr, void *values) {
  if (expr->kind == EXPR_VALUE) ir_add_var(values, expr->var);
  return false;
}

static void capture_layout(Writer *w, const IrVar *array, IrVars *values) {
  const Binding *binding = writer_binding(w, array);
  if (binding->offset) ir_any_expr(binding->offset, capture_value, values);
  for (int d = !array->strided; d < array->rank; d++)
    ir_any_expr(array->strided ? binding->stride[d] : binding->extent[d], capture_value, values);
}

static Captures find_captures(Writer *w, IrBlock block) {
  Captures captures = {.effects = ir_effects(block)};
  EACH (var, captures.effects.written) ir_add_var(&captures.memory, *var);
  EACH (var, captures.effects.read) ir_add_var(&captures.memory, *var);
  EACH (var, captures.memory) capture_layout(w, *var, &captures.effects.values);
  return captures;
}

// Gives the inner function its own name for a variable, with the layout that it has outside.
static Binding *bind_inside(Writer *inner, const Writer *outer, IrVar *var) {
  Binding *binding = writer_bind(inner, var, false);
  const char *name = binding->name;
  *binding = *writer_binding(outer, var);
  binding->name = name;
  binding->handle = NULL;
  binding->indirect = false;
  return binding;
}

static const char *pointer_parameter(Writer *inner, const Writer *outer, IrVar *var, bool written) {
  Binding *binding = bind_inside(inner, outer, var);
  binding->indirect = var->rank == 0;
  return FORMAT(inner, "%s%s *%s%s", written ? "" : "const ",
                var->rank ? writer_element_type(inner, var->type) : writer_type(inner, var->type, var->lanes),
                outer->overlapping ? "" : "restrict ", binding->name);
}

typedef struct {
  Text parameters, arguments;
  Text names; // of a kernel's parameters, each after a comma
  int count, origins;
} Signature;

// The buffer may hold only part of the array, so the pointer moves back to where the array would start.
static const char *take_window(Writer *inner, Signature *signature, const IrVar *array) {
  const char *name = writer_binding(inner, array)->name;
  const char *origin = writer_name(inner, FORMAT(inner, "%s_origin", name));
  APPEND(inner, &signature->parameters, ", i64 %s", origin);
  APPEND(inner, &signature->names, ", %s", origin);
  writer_line(inner, "%s -= %s;", name, origin);
  signature->origins++;
  return " | DOALL_WINDOW";
}

static void pass_to_kernel(Writer *w, Writer *inner, Signature *signature, const IrEffects *effects,
                           IrVar *var) {
  int modes = (ir_has_var(effects->read, var) ? DOALL_READ : 0) |
              (ir_has_var(effects->written, var) ? DOALL_WRITE : 0);
  signature->count++;
  if (var->space == SPACE_ARRAY) {
    APPEND(w, &signature->parameters, ",\n    global %s",
           pointer_parameter(inner, w, var, modes & DOALL_WRITE));
    APPEND(w, &signature->names, ", %s", writer_binding(inner, var)->name);
    writer_item(w, &signature->arguments, "DOALL_ARRAY(%s, %s%s)", writer_binding(w, var)->handle,
                arrays_modes(modes), w->unit->spread ? take_window(inner, signature, var) : "");
    return;
  }
  if (var->rank > 0 || var->lanes > 1 || (modes & DOALL_WRITE)) {
    report_error(w->unit, w->enclosing->stmt->span,
                 "a bug in the compiler: a kernel cannot share `%s` with the host", var->name);
    report_help(w->unit, "please report it, with this program");
    return;
  }
  const char *type = writer_element_type(inner, var->type);
  APPEND(w, &signature->parameters, ",\n    %s %s", type, bind_inside(inner, w, var)->name);
  APPEND(w, &signature->names, ", %s", writer_binding(inner, var)->name);
  writer_item(w, &signature->arguments, "DOALL_SCALAR(%s, %s)", type, expr_text(w, var->ref));
}

// OpenCL wants local memory declared at the top of the kernel.
static bool declare_local(IrStmt *stmt, void *context) {
  if (stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_LOCAL)
    stmt_declare_fixed(context, stmt->let.var);
  return false;
}

static void write_kernel_body(Writer *inner, IrBlock body) {
  ir_any_stmt(body, declare_local, inner);
  // Some items of a group could see a failure and others not, and then they would not all reach a barrier.
  if (inner->emitter->kernels_can_fail && !ir_contains(body, IR_KIND(STMT_BARRIER)))
    writer_line(inner, "if (doall_has_failed(status)) return;");
  stmt_block(inner, body);
  if (inner->streams) writer_line(inner, "DOALL_STREAM_FENCE();");
}

// PoCL makes three copies of a kernel, and optimises each. A function that the kernel calls is compiled once.
// This writes the body as one, and returns the call.
static const char *write_apart(Writer *inner, const Signature *signature) {
  int number = inner->emitter->kernels.count;
  APPEND(
      inner, &inner->module->functions,
      "\nstatic %s__attribute__((noinline)) void doall_work%d(\n    i64 doall_group,\n    i64 doall_groups,\n"
      "    global i64 *status%s) {\n%s}\n",
      function_attributes(inner), number, text_of(signature->parameters), text_of(inner->text));
  return FORMAT(inner, "  doall_work%d(get_group_id(0), get_num_groups(0), status%s);\n", number,
                text_of(signature->names));
}

// The number of a kernel with this text, which is added unless there is one: each costs time to compile.
static int intern_kernel(Writer *inner, const IrStmt *launch, const Signature *signature) {
  Emitter *emitter = inner->emitter;
  const char *parameters = text_of(signature->parameters);
  int size = launch->launch.group_size;
  const char *text = FORMAT(inner, "%d%s%s", size, parameters, text_of(inner->text));
  for (int i = 0; i < emitter->kernels.count; i++)
    if (emitter->kernels.items[i].text && strcmp(emitter->kernels.items[i].text, text) == 0) return i;
  // PoCL names files after kernels, so the name is kept short.
  const char *name =
      FORMAT(inner, "k%d_%.40s", emitter->kernels.count, spell_identifier(inner->unit, launch->launch.name));
  size_t start = emitter->device.functions.length;
  const char *body =
      emitter->target->mapping == MAPPING_CPU ? write_apart(inner, signature) : text_of(inner->text);
  APPEND(inner, &emitter->device.functions,
         "\nkernel %s__attribute__((reqd_work_group_size(%d, 1, 1))) void %s(\n    global i64 *status%s) "
         "{\n%s}\n",
         function_attributes(inner), size, name, parameters, body);
  const char *code = FORMAT(inner, "%s", emitter->device.functions.text + start + 1);
  PUSH(&inner->unit->arena, emitter->kernels, (Kernel){name, text, code});
  return emitter->kernels.count - 1;
}

void kernel_launch(Writer *w, const IrStmt *launch) {
  Captures captures = find_captures(w, launch->launch.body);
  Writer inner = writer_start(w->emitter, &w->emitter->device, w);
  Signature signature = {0};
  EACH (var, captures.memory) pass_to_kernel(w, &inner, &signature, &captures.effects, *var);
  EACH (var, captures.effects.values) pass_to_kernel(w, &inner, &signature, &captures.effects, *var);
  if (signature.count + signature.origins > ARGUMENT_LIMIT) {
    report_error(
        w->unit, launch->span,
        "a limit of the compiler: this loop uses %d arrays, sizes and scalars, and a kernel takes at most %d",
        signature.count + signature.origins, ARGUMENT_LIMIT);
    report_help(w->unit, "split the loop, or keep the scalars in an array");
  }
  write_kernel_body(&inner, launch->launch.body);
  int number = intern_kernel(&inner, launch, &signature);
  PUSH(&w->unit->arena, w->emitter->launches,
       (EmittedLaunch){launch, w->emitter->kernels.items[number].name,
                       w->emitter->kernels.items[number].code});
  writer_line(w, "doall_launch(run, %d /* %s */, %s, %d, %d,", number, w->emitter->kernels.items[number].name,
              expr_text(w, launch->launch.groups), launch->launch.group_size, signature.count);
  writer_line(w, "    %s);",
              signature.count ? FORMAT(w, "(doall_argument[]){%s}", signature.arguments.text) : "NULL");
}

static bool aliasing_matters(const Captures *captures) {
  int pointers = 0;
  bool writes = false;
  EACH (var, captures->memory) {
    pointers += (*var)->rank > 0;
    writes |= (*var)->rank > 0 && ir_has_var(captures->effects.written, *var);
  }
  return pointers > 1 && writes;
}

static void pass_to_loop(Writer *w, Writer *inner, Signature *signature, IrVar *var, bool written) {
  if (var->rank > 0 || written) {
    const Binding *outside = writer_binding(w, var);
    writer_item(w, &signature->parameters, "%s", pointer_parameter(inner, w, var, written));
    writer_item(w, &signature->arguments, "%s", var->rank ? outside->name : expr_address(w, var, NULL));
  } else {
    writer_item(w, &signature->parameters, "%s %s", writer_type(w, var->type, var->lanes),
                bind_inside(inner, w, var)->name);
    writer_item(w, &signature->arguments, "%s", expr_text(w, var->ref));
  }
}

// A loop works on copies of the cells that it changes, or it would store them before each way out of it. This
// returns the lines that store them back.
static const char *copy_cells(Writer *inner, IrVars written) {
  Text stores = {0};
  EACH (var, written) {
    if ((*var)->rank) continue;
    const char *place = expr_text(inner, (*var)->ref), *copy = writer_bind(inner, *var, false)->name;
    writer_line(inner, "%s %s = %s;", writer_type(inner, (*var)->type, (*var)->lanes), copy, place);
    APPEND(inner, &stores, "  %s = %s;\n", place, copy);
  }
  return text_of(stores);
}

bool kernel_outline(Writer *w, IrStmt *nest) {
  IrBlock block = ir_only(&nest);
  const unsigned tied = IR_KIND(STMT_CALL) | IR_KIND(STMT_CLAIM) | IR_KIND(STMT_PRINT);
  if (w->outlined || w->overlapping || ir_contains(block, tied) || ir_escapes(block) ||
      (w->version == VERSION_FORKING && fork_is_in(block)))
    return false;
  Captures captures = find_captures(w, block);
  if (!aliasing_matters(&captures)) return false;
  const char *name = writer_global_name(w, FORMAT(w, "loop_at_%d", span_line(nest->span)));
  Writer inner = writer_start(w->emitter, w->module, w);
  inner.outlined = true;
  Signature signature = {0};
  EACH (var, captures.memory)
    pass_to_loop(w, &inner, &signature, *var, ir_has_var(captures.effects.written, *var));
  EACH (var, captures.effects.values) pass_to_loop(w, &inner, &signature, *var, false);
  const char *stores = copy_cells(&inner, captures.effects.written);
  stmt_block(&inner, block);
  APPEND(w, &w->module->functions, "\nstatic %svoid %s(doall_run *run, %s) {\n%s%s}\n",
         function_attributes(w), name, signature.parameters.text, inner.text.text, stores);
  writer_line(w, "%s(run, %s);", name, signature.arguments.text);
  return true;
}
