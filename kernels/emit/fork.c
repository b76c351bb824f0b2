#include "kernels/emit/fork.h"

#include "kernels/emit/arrays.h"
#include "kernels/emit/expr.h"
#include "kernels/emit/frame.h"
#include "kernels/emit/function.h"
#include "kernels/emit/stmt.h"

static bool is_fork(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_PAR ? !ir_is_bool(stmt->par.worth, false)
                                : stmt->kind == STMT_FOR && stmt->loop.forked;
}

bool fork_is_in(IrBlock block) { return ir_any_stmt(block, is_fork, NULL); }

const char *fork_question(Writer *w) {
  return w->version == VERSION_FORKING ? FORMAT(w, "doall_forks(run, %d)", w->emitter->fork_count++)
                                       : "false";
}

void fork_edge(Writer *w, const IrVar *var) {
  if (w->unit->forks && !w->unit->strict_fp && !var->rank && var->lanes == 1 &&
      doall_type_is_float(var->type))
    writer_line(w, "DOALL_EDGE(%s);", frame_spelling(w, var));
}

static bool is_repeated(const Writer *w) {
  for (const Enclosing *around = w->enclosing; around; around = around->outer)
    if (around->stmt->kind == STMT_FOR || around->stmt->kind == STMT_REPEAT) return true;
  return w->callee || w->repeated;
}

// The function of a fork's tasks, while it is being written.
typedef struct {
  const char *name, *number;
  Frame frame;
  Writer writer;
} Body;

static Body begin_body(Writer *w, IrStmt *fork) {
  const char *name = writer_global_name(w, FORMAT(w, "tasks_at_%d", span_line(fork->span)));
  Body body = {name, .frame = frame_declare(w, fork, writer_global_name(w, FORMAT(w, "%s_frame", name))),
               .writer = writer_start(w->emitter, w->module, w)};
  Writer *inner = &body.writer;
  inner->version = VERSION_FORKING;
  inner->repeated = is_repeated(w);
  body.number = writer_name(inner, "task");
  writer_line(inner, "%s *%s = doall_frame;", body.frame.type, writer_name(inner, "frame"));
  return body;
}

static void end_body(Writer *w, Body *body) {
  APPEND(w, &w->module->functions,
         "\nstatic %s__attribute__((noinline)) void %s(doall_run *run, uintptr_t limit, void "
         "*doall_frame, int %s) {\n%s}\n",
         function_attributes(w), body->name, body->number, text_of(body->writer.text));
}

static void write_task(const Writer *w, Body *body, IrBlock task, int number) {
  Writer *inner = &body->writer;
  int names = inner->names.count;
  writer_line(inner, "case %d: {", number);
  inner->depth++;
  inner->bindings = (IrMap){0};
  frame_enter(inner, w, &body->frame, task);
  stmt_open_block(inner, task);
  frame_leave(inner, &body->frame, task);
  writer_line(inner, "return;");
  inner->depth--;
  writer_line(inner, "}");
  inner->names.count = names;
  inner->owned.count = inner->pointers.count = 0;
}

static Body write_tasks(Writer *w, IrStmt *par) {
  Body body = begin_body(w, par);
  writer_line(&body.writer, "switch (%s) {", body.number);
  for (int i = 0; i < par->par.branches.count; i++) write_task(w, &body, par->par.branches.items[i], i);
  writer_line(&body.writer, "}");
  end_body(w, &body);
  return body;
}

static void write_fork(Writer *w, const IrStmt *par, const Body *body, const char *frame) {
  writer_line(w, "doall_fork_tasks(run, %s, &%s, %d, (doall_task[]){", body->name, frame,
              par->par.tasks.count);
  EACH (task, par->par.tasks) {
    Text fields = {0}, after = {0};
    writer_item(w, &fields, ".work = %s", expr_text(w, task->work));
    if (task->open) writer_item(w, &fields, ".open = true");
    if (task->prints) writer_item(w, &fields, ".prints = true");
    EACH (earlier, task->after) writer_item(w, &after, "%d", *earlier);
    if (after.text)
      writer_item(w, &fields, ".after_count = %d, .after = (int[]){%s}", task->after.count, after.text);
    writer_line(w, "    {%s},", fields.text);
  }
  writer_line(w, "});");
}

static void write_in_line(Writer *w, const IrStmt *par) {
  EACH (task, par->par.branches) {
    IrEffects effects = ir_effects(*task);
    EACH (var, effects.values) fork_edge(w, *var);
    EACH (var, effects.read) fork_edge(w, *var);
    stmt_open_block(w, *task);
    IrVars defined = frame_definitions(*task);
    EACH (var, effects.written) fork_edge(w, *var);
    EACH (var, defined) fork_edge(w, *var);
  }
}

// The tasks' own variables end with the braces, and the exports that were declared before take their values.
static void write_alternative(Writer *w, const IrStmt *par, IrVars exports) {
  Writer before = *w;
  Binding **outside = NEW_ARRAY(&w->unit->arena, Binding *, exports.count + 1);
  for (int i = 0; i < exports.count; i++) outside[i] = writer_binding(w, exports.items[i]);
  w->pointers = arrays_save(w);
  // A par that is always worth forking is in line only when no task inside it would be wanted either.
  if (ir_is_bool(par->par.worth, true)) w->version = VERSION_PLAIN;
  write_in_line(w, par);
  for (int i = 0; i < exports.count; i++) {
    const char *inside = frame_spelling(w, exports.items[i]);
    ir_map_set(&w->bindings, exports.items[i], outside[i]);
    writer_line(w, "%s = %s;", frame_spelling(w, exports.items[i]), inside);
  }
  w->version = before.version;
  w->pointers = before.pointers;
  w->names.count = before.names.count;
  w->owned.count = before.owned.count;
}

static void open_test(Writer *w, const IrStmt *par) {
  bool certain = ir_is_bool(par->par.worth, true);
  writer_line(w, "if (%s%s%s) {", certain ? "" : expr_operand(w, par->par.worth, LEVEL_BOTH),
              certain ? "" : " && ", fork_question(w));
  w->depth++;
}

// Code that runs once has no need of a second copy of its tasks, in line.
void fork_par(Writer *w, IrStmt *par) {
  if (w->version != VERSION_FORKING || !is_fork(par, NULL)) {
    write_in_line(w, par);
    return;
  }
  Body body = write_tasks(w, par);
  bool repeated = is_repeated(w);
  frame_declare_exports(w, &body.frame);
  const char *frame = writer_name(w, "shared");
  if (!repeated) frame_fill(w, &body.frame, frame);
  open_test(w, par);
  if (repeated) frame_fill(w, &body.frame, frame);
  write_fork(w, par, &body, frame);
  if (repeated) frame_empty(w, &body.frame, frame);
  w->depth--;
  writer_line(w, "} else {");
  w->depth++;
  if (repeated)
    write_alternative(w, par, body.frame.exports);
  else
    writer_line(w, "doall_in_order(run, limit, %s, &%s, %d);", body.name, frame, par->par.tasks.count);
  w->depth--;
  writer_line(w, "}");
  if (!repeated) frame_empty(w, &body.frame, frame);
  EACH (var, body.frame.exports)
    if ((*var)->rank) PUSH(&w->unit->arena, w->owned, *var);
}

bool fork_loop(Writer *w, IrStmt *loop) {
  if (w->version != VERSION_FORKING || !loop->loop.forked) return false;
  Body body = begin_body(w, loop);
  Writer *inner = &body.writer;
  inner->repeated = true;
  frame_enter(inner, w, &body.frame, loop->loop.body);
  writer_line(inner, "i64 %s = %s;", writer_bind(inner, loop->loop.var, false)->name, body.number);
  stmt_block(inner, loop->loop.body);
  end_body(w, &body);
  const char *frame = writer_name(w, "shared");
  frame_fill(w, &body.frame, frame);
  writer_line(w, "doall_fork_tasks(run, %s, &%s, %s, NULL);", body.name, frame,
              expr_text(w, loop->loop.high));
  frame_empty(w, &body.frame, frame);
  return true;
}
