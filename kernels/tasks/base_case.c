// Half of the calls in a recursion that branches are base cases, so those return before anything is prepared
// for the others.
//
//   array r[n]; for i in 0..n { r[i] = 0 }      if n < 2 { return x }
//   if n < 2 { return x }                       array r[n]; for i in 0..n { r[i] = 0 }
#include "frontend/ir/walk.h"
#include "kernels/tasks/tasks.h"

static bool is_base_case(const IrStmt *stmt) {
  IrBlock then = stmt->branch.then;
  return stmt->kind == STMT_IF && !stmt->branch.otherwise.count && then.count &&
         then.items[then.count - 1]->kind == STMT_RETURN;
}

static bool is_parameter(const IrFunction *function, const IrVar *var) {
  EACH (parameter, function->parameters)
    if (parameter->var == var) return true;
  return false;
}

// Whether a statement only sets up the function's own memory, and none that the base case uses.
static bool is_needless(const IrFunction *function, IrStmt *stmt, const IrEffects *base_case) {
  if (stmt->kind == STMT_ALLOCATE) return !ir_touches(base_case, stmt->let.var);
  if (ir_contains(ir_only(&stmt), ~(IR_KIND(STMT_FOR) | IR_KIND(STMT_STORE)))) return false;
  IrVars written = ir_effects(ir_only(&stmt)).written;
  EACH (var, written)
    if (is_parameter(function, *var) || ir_touches(base_case, *var)) return false;
  return true;
}

void tasks_hasten_base_cases(IrFunction *function) {
  IrStmt **stmts = function->body.items;
  for (int i = 1; i < function->body.count; i++) {
    IrStmt *stmt = stmts[i];
    if (!is_base_case(stmt)) continue;
    IrEffects effects = ir_effects(ir_only(&stmt));
    for (int at = i; at > 0 && is_needless(function, stmts[at - 1], &effects); at--) {
      stmts[at] = stmts[at - 1];
      stmts[at - 1] = stmt;
    }
  }
}
