// Removes the checks that cannot fail, and decides the conditions, minima and maxima that the facts decide.
#include "frontend/depend/affine.h"
#include "frontend/depend/depend.h"
#include "frontend/depend/hoist.h"
#include "frontend/ir/build.h"

typedef struct {
  Model *model;
  const Fact *facts;
  bool deciding; // whether comparisons are worth a question
} Proving;

static bool holds(const Proving *proving, Term *condition) {
  return affine_implies(proving->model, proving->facts, condition);
}

static IrExpr *decide_comparison(const Proving *proving, IrExpr *expr) {
  Term *condition = model_term(proving->model, expr);
  if (holds(proving, condition)) return ir_bool(expr->unit, true);
  return holds(proving, term_not(condition)) ? ir_bool(expr->unit, false) : expr;
}

static IrExpr *decide_extreme(const Proving *proving, IrExpr *expr) {
  Term *terms[] = {model_term(proving->model, expr->operands[0]),
                   model_term(proving->model, expr->operands[1])};
  for (int least = 0; least < 2; least++)
    if (holds(proving, term_binary(OP_LE, terms[least], terms[!least])))
      return expr->operands[expr->op == OP_MIN ? least : !least];
  return expr;
}

static IrExpr *mark_exact(const Proving *proving, IrExpr *expr) {
  if (expr->exact) return expr;
  Range a = model_term(proving->model, expr->operands[0])->range;
  Range b = model_term(proving->model, expr->operands[expr->count - 1])->range;
  if (!range_within(range_of_op(expr->op, a, b), range_of_type(expr->type))) return expr;
  IrExpr *exact = arena_copy(&expr->unit->arena, expr, sizeof *expr);
  exact->exact = true;
  return exact;
}

static IrExpr *simplify(IrExpr *expr, void *context) {
  const Proving *proving = context;
  if (expr->kind != EXPR_OP || !expr->count || !doall_type_is_integer(expr->operands[0]->type)) return expr;
  if (ir_op_rule(expr->op) == RULE_COMPARE)
    return proving->deciding ? decide_comparison(proving, expr) : expr;
  switch (expr->op) {
  case OP_MIN:
  case OP_MAX: return decide_extreme(proving, expr);
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_NEG: return mark_exact(proving, expr);
  default: return expr;
  }
}

static void simplify_slot(IrExpr **slot, bool written, void *proving) {
  (void)written;
  *slot = ir_rewrite_expr(*slot, simplify, proving);
}

static void prove_stmt(Model *model, Point *point) {
  IrStmt *stmt = point->stmt;
  // A check goes whole or not at all, since hoisting needs both the bounds of a subscript.
  Proving proving = {model, point->facts, .deciding = stmt->kind != STMT_CHECK};
  switch (stmt->kind) {
  case STMT_CHECK:
    if (!holds(&proving, model_term(model, stmt->check.condition))) break;
    stmt->check.condition = ir_bool(model->unit, true);
    return;
  case STMT_FOR:
    simplify_slot(&stmt->loop.low, false, &proving);
    simplify_slot(&stmt->loop.high, false, &proving);
    return;
  case STMT_COMBINE:
    EACH (value, stmt->combine.values) simplify_slot(value, false, &proving);
    return;
  default: break;
  }
  ir_visit_slots(stmt, simplify_slot, &proving);
}

// Drops the checks that were proved, the branches that are never taken, and whatever follows a jump.
static void prune(Unit *unit, IrBlock *block) {
  IrBlock kept = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    for (int i = 0; ir_child(stmt, i); i++) prune(unit, ir_child(stmt, i));
    IrBlock replacement = ir_only(item);
    if (stmt->kind == STMT_CHECK && ir_is_bool(stmt->check.condition, true)) continue;
    if (stmt->kind == STMT_IF && !stmt->branch.then.count && !stmt->branch.otherwise.count) continue;
    if (stmt->kind == STMT_IF && stmt->branch.condition->kind == EXPR_CONSTANT)
      replacement = ir_is_bool(stmt->branch.condition, true) ? stmt->branch.then : stmt->branch.otherwise;
    EACH (part, replacement) PUSH(&unit->arena, kept, *part);
    const IrStmt *last = kept.count ? kept.items[kept.count - 1] : NULL;
    if (last && (last->kind == STMT_LEAVE || last->kind == STMT_RETURN)) break;
  }
  *block = kept;
}

static void prove(Unit *unit, IrFunction *function) {
  model_release(model_create(unit, function, (ModelOptions){.endless = true, .visit = prove_stmt}));
  prune(unit, &function->body);
}

void depend_prove_checks(Unit *unit, IrFunction *function) {
  prove(unit, function);
  if (hoist_checks(unit, function)) prove(unit, function);
}
