#include "kernels/emit/stmt.h"

#include "kernels/emit/arrays.h"
#include "kernels/emit/expr.h"
#include "kernels/emit/fork.h"
#include "kernels/emit/function.h"
#include "kernels/emit/kernel.h"
#include "kernels/emit/poll.h"
#include "kernels/emit/services.h"
#include "kernels/emit/sort.h"
#include "kernels/emit/store.h"

#include <inttypes.h>
#include <string.h>

static void write_statements(Writer *w, IrBlock block);

static void write_nested(Writer *w, IrBlock block) {
  w->depth++;
  stmt_block(w, block);
  w->depth--;
}

void stmt_braced(Writer *w, IrBlock block) {
  writer_line(w, "{");
  write_nested(w, block);
  writer_line(w, "}");
}

static void write_let(Writer *w, IrVar *var, IrExpr *value) {
  const char *text = expr_text(w, value);
  writer_line(w, "%s %s = %s;", writer_type(w, var->type, var->lanes), writer_bind(w, var, false)->name,
              text);
}

static void declare_scalar(Writer *w, IrVar *var) {
  writer_line(w, "%s %s;", writer_type(w, var->type, var->lanes), writer_bind(w, var, false)->name);
}

void stmt_declare_fixed(Writer *w, IrVar *var) {
  const char *name = writer_bind(w, var, false)->name;
  IrExpr *count = ir_max(ir_mul(var->extent[0], expr_stride(w, var, 0)), ir_int(w->unit, 1));
  bool on_gpu = w->module->opencl && w->emitter->target->mapping == MAPPING_GPU;
  writer_line(w, "%s%s %s[%s] __attribute__((aligned(%d)));", var->space == SPACE_LOCAL ? "local " : "",
              writer_element_type(w, var->type), name, expr_text(w, count), on_gpu ? 16 : 64);
}

static void write_allocation(Writer *w, const IrStmt *stmt) {
  IrVar *var = stmt->let.var;
  if (var->space == SPACE_CELL) declare_scalar(w, var);
  if (var->space == SPACE_ARRAY) arrays_create(w, stmt, var);
  if (var->space == SPACE_PRIVATE) stmt_declare_fixed(w, var);
}

static void write_combine(Writer *w, const IrStmt *stmt) {
  const IrCombiner *combiner = stmt->combine.combiner;
  IrBlock block = {0};
  IrBuilder b = ir_builder(w->unit, &block, stmt);
  for (int i = 0; i < combiner->left.count; i++)
    ir_define(&b, combiner->left.items[i], stmt->combine.cells.items[i]);
  for (int i = 0; i < combiner->right.count; i++)
    ir_define(&b, combiner->right.items[i], stmt->combine.values.items[i]);
  ir_append_all(&b, combiner->body);
  for (int i = 0; i < combiner->results.count; i++)
    ir_store(&b, stmt->combine.cells.items[i], combiner->results.items[i]);
  stmt_braced(w, block);
}

static Enclosing *catcher(const Writer *w) {
  Enclosing *scope = w->enclosing;
  while (scope && !(scope->stmt->kind == STMT_SCOPE && scope->stmt->scope.catches)) scope = scope->outer;
  return scope;
}

static const char *jump_to_end(Writer *w, Enclosing *scope) {
  // Labels are not variables, and they are in scope in the whole function.
  if (!scope->label) scope->label = FORMAT(w, "done_%d", ++w->label_count);
  return FORMAT(w, "goto %s", scope->label);
}

static void write_check(Writer *w, const IrStmt *stmt) {
  const char *failed = expr_condition(w, stmt->check.condition, true);
  Text arguments = {0};
  writer_item(w, &arguments, "%d", writer_site(w, stmt));
  EACH (value, stmt->check.values) writer_item(w, &arguments, "%s", expr_text(w, *value));
  if (!w->module->opencl) {
    writer_line(w, "if (%s) DOALL_FAIL(%s);", failed, arguments.text);
    return;
  }
  for (int i = stmt->check.values.count; i < DOALL_SITE_VALUES; i++) writer_item(w, &arguments, "0");
  writer_line(w, "if (DOALL_RARELY(%s)) { doall_record(status, %s); %s; }", failed, arguments.text,
              catcher(w) ? jump_to_end(w, catcher(w)) : "return");
}

static bool is_loop(const IrStmt *stmt) { return stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT; }

// Whether nothing follows `inner` before the end of `outer`, which is around it.
static bool ends(const Enclosing *inner, const Enclosing *outer) {
  for (; inner != outer; inner = inner->outer)
    if (!inner || !inner->last || (inner->outer && inner->outer != outer && is_loop(inner->outer->stmt)))
      return false;
  return true;
}

typedef struct {
  const char *keyword; // NULL when it takes a goto, and empty when control gets there anyway
  int owned;           // how many of the function's arrays outlast it
  Enclosing *scope;
} Jump;

static Jump plan_jump(const Writer *w, Enclosing *from, const IrStmt *target) {
  Enclosing *scope = from, *loop = from->outer;
  while (scope->stmt != target) scope = scope->outer;
  while (loop && !is_loop(loop->stmt)) loop = loop->outer;
  if (ends(from, scope) && w->owned.count == scope->owned) return (Jump){"", scope->owned, scope};
  if (loop && target->scope.results.count == 0) {
    if (ends(loop, scope)) return (Jump){"break", loop->owned, scope};
    if (ends(scope, loop)) return (Jump){"continue", loop->owned, scope};
  }
  return (Jump){NULL, scope->owned, scope};
}

static const char *jump_text(Writer *w, Jump jump) {
  return jump.keyword ? jump.keyword : jump_to_end(w, jump.scope);
}

static void write_leave(Writer *w, const IrStmt *stmt) {
  Jump jump = plan_jump(w, w->enclosing, stmt->leave.scope);
  for (int i = 0; i < stmt->leave.operands.count; i++) {
    const IrOperand *operand = &stmt->leave.operands.items[i];
    const IrVar *result = stmt->leave.scope->scope.results.items[i];
    const Binding *binding = writer_binding(w, result);
    if (operand->value)
      writer_line(w, "%s = %s;", binding->name, expr_text(w, operand->value));
    else
      writer_line(w, "%s = %s;", binding->handle, arrays_give_up(w, operand));
    for (int d = 0; d < result->rank; d++)
      writer_line(w, "%s = %s;", expr_text(w, result->extent[d]), expr_text(w, operand->length[d]));
  }
  arrays_release(w, jump.owned, stmt->leave.operands);
  const char *text = jump_text(w, jump);
  if (*text) writer_line(w, "%s;", text);
}

// The jump that is all an `if` does, when that takes one statement; otherwise NULL.
static const char *lone_jump(Writer *w, Enclosing *branch) {
  IrBlock then = branch->stmt->branch.then;
  if (branch->stmt->branch.otherwise.count || then.count != 1 || then.items[0]->kind != STMT_LEAVE)
    return NULL;
  const IrStmt *leave = then.items[0];
  Jump jump = plan_jump(w, &(Enclosing){branch, leave, true, w->owned.count, NULL}, leave->leave.scope);
  if (leave->leave.operands.count || jump.owned != w->owned.count || (jump.keyword && !*jump.keyword))
    return NULL;
  return jump_text(w, jump);
}

static void write_if(Writer *w, const IrStmt *stmt) {
  bool negated = stmt->branch.then.count == 0;
  const char *condition = expr_condition(w, stmt->branch.condition, negated),
             *jump = lone_jump(w, w->enclosing);
  if (jump) {
    writer_line(w, "if (%s) %s;", condition, jump);
    return;
  }
  writer_line(w, "if (%s) {", condition);
  write_nested(w, negated ? stmt->branch.otherwise : stmt->branch.then);
  if (!negated && stmt->branch.otherwise.count) {
    writer_line(w, "} else {");
    write_nested(w, stmt->branch.otherwise);
  }
  writer_line(w, "}");
}

// Whether the driver's compiler would only lose time by unrolling or vectorising a loop of a CPU's kernel. It
// may still gain on a loop of the user's that has been left in order.
static bool is_final(const Writer *w, const IrStmt *loop) {
  return w->module->opencl && w->emitter->target->mapping == MAPPING_CPU &&
         (loop->loop.step > 1 || !loop->loop.source || loop->loop.unroll == 1) &&
         !(loop->loop.low->kind == EXPR_CONSTANT && loop->loop.high->kind == EXPR_CONSTANT) &&
         !ir_contains(loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT));
}

static void write_for(Writer *w, const IrStmt *stmt) {
  int names = w->names.count;
  const char *low = expr_text(w, stmt->loop.low), *high = expr_operand(w, stmt->loop.high, LEVEL_SUM);
  const char *name = writer_bind(w, stmt->loop.var, false)->name;
  const char *next =
      stmt->loop.step == 1 ? FORMAT(w, "%s++", name) : FORMAT(w, "%s += %" PRId64, name, stmt->loop.step);
  if (stmt->loop.mode == LOOP_DEALT) {
    low = FORMAT(w, "doall_deal(status, doall_groups, %s, %s, %" PRId64 ")", low, high, stmt->loop.step);
    next = FORMAT(w, "%s = %s", name, low);
  }
  if (stmt->loop.unroll && w->module->opencl && w->emitter->target->mapping == MAPPING_GPU)
    writer_line(w, "%s",
                stmt->loop.unroll == 1 ? "DOALL_ROLLED" : FORMAT(w, "DOALL_UNROLL(%d)", stmt->loop.unroll));
  writer_line(w, "%sfor (i64 %s = %s; %s < %s; %s) {", is_final(w, stmt) ? "DOALL_AS_IS " : "", name, low,
              name, high, next);
  poll_write(w, stmt);
  write_nested(w, stmt->loop.body);
  writer_line(w, "}");
  w->names.count = names;
}

// The condition of a repeat that starts by deciding whether to break; otherwise NULL.
static const char *while_condition(Writer *w, IrStmt *loop) {
  IrBlock body = loop->loop.body;
  if (body.count < 2 || body.items[0]->kind != STMT_IF || arrays_are_disturbed(w, loop)) return NULL;
  const char *jump = lone_jump(w, &(Enclosing){w->enclosing, body.items[0], false, w->owned.count, NULL});
  return jump && strcmp(jump, "break") == 0 ? expr_condition(w, body.items[0]->branch.condition, true) : NULL;
}

static void write_repeat(Writer *w, IrStmt *stmt) {
  IrBlock body = stmt->loop.body;
  const char *condition = while_condition(w, stmt);
  if (condition) body = (IrBlock){body.items + 1, body.count - 1, 0};
  writer_line(w, "while (%s) {", condition ? condition : "true");
  poll_write(w, stmt);
  write_nested(w, body);
  writer_line(w, "}");
}

static void declare_result(IrVar **var, void *context) {
  Writer *w = context;
  if ((*var)->rank)
    writer_line(w, "doall_array *%s;", writer_bind(w, *var, true)->handle);
  else
    declare_scalar(w, *var);
}

// A scope needs no braces, so its names stay taken.
static void write_scope(Writer *w, IrStmt *stmt) {
  ir_visit_definitions(stmt, declare_result, w);
  Pointers before = arrays_save(w);
  write_statements(w, stmt->scope.body);
  if (w->enclosing->label) writer_line(w, "%s:;", w->enclosing->label);
  arrays_distrust_since(w, before);
  EACH (result, stmt->scope.results)
    if ((*result)->rank) PUSH(&w->unit->arena, w->owned, *result);
}

static void write_prefetch(Writer *w, const IrExpr *place) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < place->count; d++) {
    IrExpr *subscript = place->operands[d];
    subscripts[d] = subscript->lanes == 1 ? subscript : ir_binary(OP_LANE, subscript, ir_int(w->unit, 0));
  }
  writer_line(w, "%s(%s);", w->module->opencl ? "DOALL_PREFETCH" : "__builtin_prefetch",
              expr_address(w, place->var, subscripts));
}

static void write_stmt(Writer *w, IrStmt *stmt) {
  switch (stmt->kind) {
  case STMT_LET: write_let(w, stmt->let.var, stmt->let.value); break;
  case STMT_ALLOCATE: write_allocation(w, stmt); break;
  case STMT_STORE:
  case STMT_UPDATE: store_write(w, stmt); break;
  case STMT_COMBINE: write_combine(w, stmt); break;
  case STMT_CHECK: write_check(w, stmt); break;
  case STMT_IF: write_if(w, stmt); break;
  case STMT_FOR:
    if (!fork_loop(w, stmt)) write_for(w, stmt);
    break;
  case STMT_REPEAT: write_repeat(w, stmt); break;
  case STMT_SCOPE: write_scope(w, stmt); break;
  case STMT_LEAVE: write_leave(w, stmt); break;
  case STMT_PAR: fork_par(w, stmt); break;
  case STMT_CALL: (ir_calls_service(stmt) ? services_spread : function_call)(w, stmt); break;
  case STMT_RETURN: function_return(w, stmt); break;
  case STMT_PRINT: services_print(w, stmt); break;
  case STMT_SWAP: arrays_swap(w, stmt); break;
  case STMT_SORT: sort_write(w, stmt); break;
  case STMT_CLAIM: services_claim(w, stmt); break;
  case STMT_LAUNCH: kernel_launch(w, stmt); break;
  case STMT_BARRIER:
    writer_line(w, "barrier(CLK_LOCAL_MEM_FENCE%s);", stmt->barrier.global ? " | CLK_GLOBAL_MEM_FENCE" : "");
    break;
  case STMT_PREFETCH: write_prefetch(w, stmt->store.place); break;
  }
}

// A loop, perhaps inside the scope that its `break` leaves.
static bool is_nest(const IrStmt *stmt) {
  if (stmt->kind != STMT_SCOPE) return is_loop(stmt);
  return stmt->scope.results.count == 0 && stmt->scope.body.count == 1 && is_loop(stmt->scope.body.items[0]);
}

static void write_host_stmt(Writer *w, IrStmt *stmt) {
  if (is_nest(stmt) && !arrays_are_disturbed(w, stmt)) {
    arrays_acquire_all(w, stmt);
    if (!kernel_outline(w, stmt)) write_stmt(w, stmt);
    return;
  }
  arrays_acquire_own(w, stmt);
  if (is_loop(stmt)) arrays_forget(w, stmt);
  write_stmt(w, stmt);
  arrays_forget(w, stmt);
}

// Returns whether the block ends in a jump. More statements follow one that is `open`.
static bool write_each(Writer *w, IrBlock block, bool open) {
  bool jumped = false;
  for (int i = 0; i < block.count && !jumped; i++) {
    IrStmt *stmt = block.items[i];
    Enclosing here = {w->enclosing, stmt, !open && i == block.count - 1, w->owned.count, NULL};
    w->enclosing = &here;
    writer_cite(w, stmt);
    if (w->module->opencl)
      write_stmt(w, stmt);
    else
      write_host_stmt(w, stmt);
    w->enclosing = here.outer;
    jumped = stmt->kind == STMT_LEAVE || stmt->kind == STMT_RETURN;
  }
  return jumped;
}

void stmt_open_block(Writer *w, IrBlock block) { write_each(w, block, true); }

static void write_statements(Writer *w, IrBlock block) {
  int owned = w->owned.count;
  if (!write_each(w, block, false)) arrays_release(w, owned, (IrOperands){0});
  w->owned.count = owned;
}

void stmt_block(Writer *w, IrBlock block) {
  int names = w->names.count;
  Pointers before = arrays_save(w);
  write_statements(w, block);
  w->pointers = before;
  w->names.count = names;
}
