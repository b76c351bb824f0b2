#include "kernels/emit/frame.h"

#include "kernels/emit/expr.h"
#include "kernels/schedule/graph.h"

// What the mappings keep in vectors, cells and stack arrays never outlives its task.
static void note_export(IrVar **slot, void *exports) {
  IrVar *var = *slot;
  if (var->lanes == 1 && (var->space == SPACE_VALUE || var->space == SPACE_ARRAY)) ir_add_var(exports, var);
}

IrVars frame_definitions(IrBlock block) {
  IrVars defined = {0};
  EACH (stmt, block)
    if ((*stmt)->kind != STMT_FOR && (*stmt)->kind != STMT_COMBINE)
      ir_visit_definitions(*stmt, note_export, &defined);
  return defined;
}

typedef struct {
  const Writer *outer;
  const Frame *frame;
  IrVars used;
} Uses;

static bool note_layout(IrExpr *expr, void *context) {
  Uses *uses = context;
  if (expr->kind == EXPR_VALUE &&
      (ir_map_get(&uses->outer->bindings, expr->var) || ir_has_var(uses->frame->exports, expr->var)))
    ir_add_var(&uses->used, expr->var);
  return false;
}

static void note_memory(Uses *uses, IrVar *var) {
  ir_add_var(&uses->used, var);
  const Binding *binding = ir_has_var(uses->frame->exports, var) ? NULL : writer_binding(uses->outer, var);
  if (binding && binding->offset) ir_any_expr(binding->offset, note_layout, uses);
  for (int d = 0; d < var->rank; d++) {
    ir_any_expr(var->extent[d], note_layout, uses);
    if (binding) ir_any_expr(var->strided ? binding->stride[d] : binding->extent[d], note_layout, uses);
  }
}

// What a block uses from around it, with the values that say where the elements of its arrays are.
static IrVars used_by(const Writer *outer, const Frame *frame, IrBlock block) {
  IrEffects effects = ir_effects(block);
  Uses uses = {outer, frame, effects.values};
  EACH (var, effects.written) note_memory(&uses, *var);
  EACH (var, effects.read) note_memory(&uses, *var);
  return uses.used;
}

// Two tasks that are not in order can share a cell only if at most one of them runs its statements.
static IrVars contested_cells(Unit *unit, const IrStmt *par) {
  int count = par->par.tasks.count;
  Graph order = graph_create(unit, count);
  IrEffects *effects = NEW_ARRAY(&unit->arena, IrEffects, count);
  for (int i = 0; i < count; i++) {
    effects[i] = ir_effects(par->par.branches.items[i]);
    EACH (earlier, par->par.tasks.items[i].after) graph_link(&order, *earlier, i);
  }
  graph_close(&order);
  IrVars contested = {0};
  for (int i = 0; i < count; i++)
    for (int k = 0; k < count; k++) {
      if (i == k || graph_linked(&order, i, k) || graph_linked(&order, k, i)) continue;
      EACH (var, effects[i].written)
        if (!(*var)->rank && ir_touches(&effects[k], *var)) ir_add_var(&contested, *var);
    }
  return contested;
}

const char *frame_spelling(const Writer *w, const IrVar *var) {
  const Binding *binding = writer_binding(w, var);
  return binding->handle     ? binding->handle
         : binding->indirect ? FORMAT(w, "*%s", binding->name)
                             : binding->name;
}

// Names a variable, and returns its declaration.
static const char *declare(Writer *w, IrVar *var, bool handled) {
  writer_bind(w, var, handled);
  const char *name = frame_spelling(w, var);
  if (handled) return FORMAT(w, "doall_array *%s", name);
  return var->rank ? FORMAT(w, "%s *%s", writer_element_type(w, var->type), name)
                   : FORMAT(w, "%s %s", writer_type(w, var->type, var->lanes), name);
}

Frame frame_declare(Writer *w, IrStmt *fork, const char *type) {
  Frame frame = {.type = type, .fields = writer_start(w->emitter, w->module, NULL)};
  IrVars written = ir_effects(ir_only(&fork)).written;
  EACH (var, written)
    if (!(*var)->rank) ir_add_var(&frame.written, *var);
  frame.contested = fork->kind == STMT_PAR ? contested_cells(w->unit, fork) : frame.written;
  frame.inputs = used_by(w, &frame, ir_only(&fork));
  for (int c = 0; fork->kind == STMT_PAR && ir_child(fork, c); c++) {
    IrVars defined = frame_definitions(*ir_child(fork, c));
    EACH (var, defined) ir_add_var(&frame.exports, *var);
  }
  Writer *fields = &frame.fields;
  EACH (var, frame.inputs) writer_line(fields, "%s;", declare(fields, *var, writer_binding(w, *var)->handle));
  EACH (var, frame.exports) writer_line(fields, "%s;", declare(fields, *var, (*var)->rank));
  APPEND(w, &w->module->declarations, "\ntypedef struct {\n%s} %s;\n", text_of(fields->text), type);
  return frame;
}

static const char *field_of(const Frame *frame, const IrVar *var) {
  return frame_spelling(&frame->fields, var);
}

void frame_fill(Writer *w, const Frame *frame, const char *name) {
  Text items = {0};
  EACH (var, frame->inputs)
    writer_item(w, &items, ".%s = %s", field_of(frame, *var), frame_spelling(w, *var));
  writer_line(w, "%s %s = {%s};", frame->type, name, text_of(items));
}

void frame_empty(Writer *w, const Frame *frame, const char *name) {
  EACH (var, frame->written)
    writer_line(w, "%s = %s.%s;", frame_spelling(w, *var), name, field_of(frame, *var));
  EACH (var, frame->exports)
    writer_line(w, "%s = %s.%s;", frame_spelling(w, *var), name, field_of(frame, *var));
}

void frame_declare_exports(Writer *w, const Frame *frame) {
  EACH (var, frame->exports) writer_line(w, "%s;", declare(w, *var, (*var)->rank));
}

static void take(Writer *w, const Writer *outer, const Frame *frame, IrVar *var) {
  if (ir_has_var(frame->contested, var)) {
    Binding *binding = writer_bind(w, var, false);
    binding->indirect = true;
    writer_line(w, "%s *%s = &frame->%s;", writer_type(w, var->type, 1), binding->name, field_of(frame, var));
    return;
  }
  writer_line(w, "%s = frame->%s;", declare(w, var, writer_binding(&frame->fields, var)->handle),
              field_of(frame, var));
  if (ir_has_var(frame->exports, var)) return;
  Binding *binding = writer_binding(w, var), named = *binding;
  *binding = *writer_binding(outer, var);
  binding->name = named.name;
  binding->handle = named.handle;
  binding->indirect = false;
}

void frame_enter(Writer *w, const Writer *outer, const Frame *frame, IrBlock task) {
  IrVars used = used_by(outer, frame, task);
  EACH (var, used)
    if (ir_map_get(&frame->fields.bindings, *var)) take(w, outer, frame, *var);
}

void frame_leave(Writer *w, const Frame *frame, IrBlock task) {
  IrVars left = frame_definitions(task), written = ir_effects(task).written;
  EACH (var, written)
    if (!(*var)->rank && !ir_has_var(frame->contested, *var)) ir_add_var(&left, *var);
  EACH (var, left) writer_line(w, "frame->%s = %s;", field_of(frame, *var), frame_spelling(w, *var));
}
