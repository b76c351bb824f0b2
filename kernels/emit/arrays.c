#include "kernels/emit/arrays.h"

#include "kernels/emit/expr.h"
#include "kernels/emit/function.h"

const char *arrays_type(Writer *w, doall_type type) {
  const char *name = doall_type_name(type);
  return type == DOALL_BOOL ? "DOALL_BOOL" : FORMAT(w, "DOALL_%c%s", name[0] - 'a' + 'A', name + 1);
}

const char *arrays_modes(int modes) {
  return modes == DOALL_READ    ? "DOALL_READ"
         : modes == DOALL_WRITE ? "DOALL_WRITE"
                                : "DOALL_READ | DOALL_WRITE";
}

void arrays_create(Writer *w, const IrStmt *stmt, IrVar *var) {
  const char *shape = expr_list(w, var->extent, var->rank);
  writer_line(w, "doall_array *%s = doall_create(run, %d, %s, %d, (i64[]){%s});",
              writer_bind(w, var, true)->handle, writer_site(w, stmt), arrays_type(w, var->type), var->rank,
              shape);
  PUSH(&w->unit->arena, w->owned, var);
}

void arrays_release(Writer *w, int first, IrOperands kept) {
  for (int i = w->owned.count - 1; i >= first; i--) {
    bool is_kept = false;
    EACH (operand, kept) is_kept |= operand->var == w->owned.items[i];
    if (!is_kept) writer_line(w, "doall_release(run, %s);", writer_binding(w, w->owned.items[i])->handle);
  }
}

const char *arrays_give_up(Writer *w, const IrOperand *operand) {
  const char *handle = writer_binding(w, operand->var)->handle;
  if (!ir_equal(operand->length[0], operand->var->extent[0]))
    writer_line(w, "run->call->shorten(run->call, %s, %s);", handle, expr_text(w, operand->length[0]));
  return handle;
}

void arrays_swap(Writer *w, const IrStmt *stmt) {
  writer_line(w, "run->call->swap(run->call, %s, %s);", writer_binding(w, stmt->whole.to)->handle,
              writer_binding(w, stmt->whole.from)->handle);
}

static bool disturbs(IrStmt *stmt, void *context) {
  if (stmt->kind == STMT_CALL && !ir_calls_service(stmt))
    return function_callee(((Writer *)context)->emitter, stmt->call.function)->launches;
  return stmt->kind == STMT_LAUNCH || stmt->kind == STMT_SWAP || stmt->kind == STMT_SORT ||
         ir_calls_service(stmt);
}

bool arrays_are_disturbed(Writer *w, IrStmt *stmt) { return ir_any_stmt(ir_only(&stmt), disturbs, w); }

static Pointer *find_pointer(Pointers pointers, const IrVar *var) {
  EACH (pointer, pointers)
    if (pointer->var == var) return pointer;
  return NULL;
}

void arrays_acquire(Writer *w, IrVar *var, bool written) {
  const Binding *binding = ir_map_get(&w->bindings, var);
  if (!binding || !binding->handle) return;
  int modes = written ? DOALL_READ | DOALL_WRITE : DOALL_READ;
  Pointer *pointer = find_pointer(w->pointers, var);
  if (pointer && (pointer->modes & modes) == modes) return;
  writer_line(w, "%s%s = doall_acquire(run, %s, %s);",
              pointer ? "" : FORMAT(w, "%s *", writer_element_type(w, var->type)), binding->name,
              binding->handle, arrays_modes(modes));
  if (pointer)
    pointer->modes = modes;
  else
    PUSH(&w->unit->arena, w->pointers, (Pointer){var, modes});
}

static bool acquire_loaded(IrExpr *expr, void *context) {
  if (expr->kind == EXPR_LOAD) arrays_acquire(context, expr->var, false);
  return false;
}

static void acquire_written(IrExpr **slot, bool written, void *context) {
  if (written) arrays_acquire(context, (*slot)->var, true);
}

static void acquire_read(IrExpr **slot, bool written, void *context) {
  (void)written;
  ir_any_expr(*slot, acquire_loaded, context);
}

static void acquire_whole(IrVar **slot, bool written, void *context) {
  arrays_acquire(context, *slot, written);
}

void arrays_acquire_own(Writer *w, IrStmt *stmt) {
  ir_visit_slots(stmt, acquire_written, w);
  ir_visit_slots(stmt, acquire_read, w);
  if (stmt->kind != STMT_RETURN && stmt->kind != STMT_LEAVE && !disturbs(stmt, w))
    ir_visit_wholes(stmt, acquire_whole, w);
}

void arrays_acquire_all(Writer *w, IrStmt *stmt) {
  IrEffects effects = ir_effects(ir_only(&stmt));
  EACH (var, effects.written) arrays_acquire(w, *var, true);
  EACH (var, effects.read) arrays_acquire(w, *var, false);
}

// Two strided parameters may be sections of one array, and then they go stale together.
static bool forget_disturbed(IrStmt *stmt, void *context) {
  Writer *w = context;
  if (!disturbs(stmt, w)) return false;
  IrEffects effects = ir_effects(ir_only(&stmt));
  EACH (pointer, w->pointers)
    if (pointer->var->strided || ir_touches(&effects, pointer->var)) pointer->modes = 0;
  return false;
}

void arrays_forget(Writer *w, IrStmt *stmt) {
  if (w->pointers.count) ir_any_stmt(ir_only(&stmt), forget_disturbed, w);
}

Pointers arrays_save(Writer *w) {
  Pointers copy = {0};
  EACH (pointer, w->pointers) PUSH(&w->unit->arena, copy, *pointer);
  return copy;
}

void arrays_distrust_since(Writer *w, Pointers before) {
  EACH (pointer, w->pointers) {
    const Pointer *earlier = find_pointer(before, pointer->var);
    pointer->modes &= earlier ? earlier->modes : 0;
  }
}
