// Finds when a branching recursion is sure to end soon. From there on it needs no test of the stack and no
// test for being stopped, so the C compiler sees the same pure function that it would in C.
//
// That takes a *height*: a parameter, or the difference of two, that is not negative where the function calls
// itself, and is less in each call.
#include "frontend/depend/affine.h"
#include "frontend/ir/build.h"
#include "kernels/tasks/tasks.h"

// A shallow recursion makes at most 2 to this power calls.
enum { MOST_DOUBLINGS = 30, MOST_PARAMETERS = 8 };

static bool is_integer(const IrParameter *parameter) {
  return parameter->var->space == SPACE_VALUE && doall_type_is_integer(parameter->var->type);
}

// Parameter `high` less parameter `low`, if that is not -1: in the function, or in one of its calls.
static IrExpr *height_of(const IrFunction *function, const IrStmt *call, int high, int low) {
  IrExpr *top = call ? call->call.arguments.items[high].value : function->parameters.items[high].var->ref;
  top = ir_cast(DOALL_I64, top);
  return low < 0 ? top : ir_binary(OP_SUB, top, height_of(function, call, low, -1));
}

static bool descends(Model *model, int high, int low) {
  Term *own = model_term(model, height_of(model->function, NULL, high, low));
  EACH (point, model->points) {
    if ((*point)->stmt->kind != STMT_CALL) continue;
    IrExpr *called = height_of(model->function, (*point)->stmt, high, low);
    if (ir_loads(called)) return false;
    Term *falls = term_and(term_binary(OP_LE, term_int(own->table, 0), own),
                           term_binary(OP_LT, model_term(model, called), own));
    if (!affine_implies(model, (*point)->facts, falls)) return false;
  }
  return true;
}

static IrExpr *find_height(Model *model) {
  const IrFunction *function = model->function;
  for (int low = -1; low < function->parameters.count; low++)
    for (int high = 0; high < function->parameters.count; high++)
      if (high != low && is_integer(&function->parameters.items[high]) &&
          (low < 0 || is_integer(&function->parameters.items[low])) && descends(model, high, low))
        return height_of(function, NULL, high, low);
  return NULL;
}

static bool count_call(IrStmt *stmt, void *count) {
  *(int *)count += stmt->kind == STMT_CALL;
  return false;
}

// Beside a loop, the tests cost too little to be worth another copy of the function.
void tasks_bound_depth(Unit *unit, IrFunction *function) {
  int calls = 0;
  ir_any_stmt(function->body, count_call, &calls);
  if (calls < 2 || function->parameters.count > MOST_PARAMETERS || ir_reachable(unit, function).count > 1 ||
      ir_contains(function->body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)))
    return;
  Model *model = model_create(unit, function, (ModelOptions){0});
  IrExpr *height = find_height(model);
  model_release(model);
  int doublings = 1;
  while (1 << doublings < calls) doublings++;
  if (height) function->shallow = ir_less(height, ir_int(unit, MOST_DOUBLINGS / doublings));
}
