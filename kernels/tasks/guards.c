// A check makes later statements wait, since their subscripts may have been proved safe by what it says. A
// check of a new result often says little about anything else, and that little can be checked before the
// result is there. Then only the statements that use the result need wait.
//
//   let k = f(x); check 0 <= k && k < n; g(y)      check 0 < n; let k = f(x); check 0 <= k && k < n; g(y)
#include "kernels/tasks/planner.h"

// The analyses know nothing of a call's results, or of what a loop leaves in a cell.
static bool is_opaque(const IrStmt *stmt) {
  if (stmt->kind == STMT_SCOPE && stmt->scope.body.count == 1 && !stmt->scope.results.count)
    stmt = stmt->scope.body.items[0];
  return stmt->kind == STMT_CALL || stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT;
}

typedef struct {
  Region source; // the statement that makes the result
  IrExpr *result;
  bool mixed; // the condition has another variable, or another result
} Survey;

static bool note_variable(IrExpr *expr, void *context) {
  Survey *survey = context;
  if (expr->kind != EXPR_VALUE && expr->kind != EXPR_LOAD) return false;
  bool is_result = !expr->count && !region_invariant(&survey->source, expr);
  if (is_result && !survey->result) survey->result = expr;
  survey->mixed |= !is_result || !ir_equal(expr, survey->result);
  return false;
}

// The operand that an operator sets against the result, which is on the given side; NULL unless it is a value
// from before the source.
static IrExpr *against(const Survey *survey, const IrExpr *expr, IrOp op, int side) {
  if (!ir_is_op(expr, op) || !ir_equal(expr->operands[side], survey->result)) return NULL;
  IrExpr *other = expr->operands[!side];
  return !ir_loads(other) && region_invariant(&survey->source, other) ? other : NULL;
}

// What must hold for the check to pass with some result. It is NULL if that is not known, and `*shown` is the
// extent that it is about.
static IrExpr *precondition(Survey *survey, IrExpr *condition, IrExpr **shown) {
  Unit *unit = condition->unit;
  ir_any_expr(condition, note_variable, survey);
  if (!survey->result) return NULL;
  if (!survey->mixed) return ir_bool(unit, true);
  if (survey->result->var->is_size) {
    *shown = against(survey, condition, OP_EQ, 0);
    if (!*shown) *shown = against(survey, condition, OP_EQ, 1);
    return *shown ? ir_and(ir_at_most(ir_int(unit, 0), *shown), is_below(*shown, DOALL_EXTENT_LIMIT)) : NULL;
  }
  IrExpr *low = ir_is_op(condition, OP_AND) ? against(survey, condition->operands[0], OP_LE, 1) : NULL;
  *shown = low && ir_is_int(low, 0) ? against(survey, condition->operands[1], OP_LT, 0) : NULL;
  return *shown ? is_above(*shown, 0) : NULL;
}

EarlyCheck guards_find_early(Unit *unit, IrBlock block, int at) {
  const EarlyCheck none = {.source = -1};
  IrStmt *check = block.items[at];
  if (check->kind != STMT_CHECK) return none;
  int source = at - 1;
  while (source >= 0 && block.items[source]->kind == STMT_LET) source--;
  if (source < 0 || !is_opaque(block.items[source]) ||
      reach_contains(unit, block_part(block, source, at), IR_KIND(STMT_PRINT)) ||
      ir_escapes(block_part(block, source, at)))
    return none;
  Survey survey = {.source = region_of(block.items[source])};
  IrExpr *condition = write_out_lets(block_part(block, source + 1, at), check->check.condition);
  EarlyCheck early = {.source = source};
  early.condition = condition ? precondition(&survey, condition, &early.extent) : NULL;
  return early.condition ? early : none;
}

void guards_check_early(Unit *unit, IrBlock *block) {
  for (int at = block->count - 1; at > 0; at--) {
    EarlyCheck early = guards_find_early(unit, *block, at);
    if (early.source < 0) continue;
    IrBlock result = block_part(*block, 0, early.source);
    IrBuilder b = ir_builder(unit, &result, block->items[at]);
    ir_check(&b, early.condition, "no index or length can fit here, since the extent is {}", &early.extent,
             1);
    ir_append_all(&b, block_part(*block, early.source, block->count));
    *block = result;
    at = early.source;
  }
}
