#include "frontend/depend/sentinel.h"
#include "frontend/ir/build.h"

typedef struct {
  Unit *unit;
  Sentinels found;
  IrVars repeated; // what is defined in loops, and so may be several things in one call
} Finding;

static bool is_element(const IrExpr *expr) { return expr->kind == EXPR_LOAD && expr->count == 1; }

// The subscript, if a comparison is the sentinel's test.
static IrExpr *tested_index(const Sentinel *sentinel, const IrExpr *comparison) {
  if (!ir_is_op(comparison, OP_LT)) return NULL;
  const IrExpr *element = comparison->operands[sentinel->side];
  bool same = is_element(element) && element->var == sentinel->array &&
              ir_equal(comparison->operands[!sentinel->side], sentinel->pivot->ref);
  return same ? element->operands[0] : NULL;
}

static void note_test(Finding *finding, const IrExpr *comparison) {
  EACH (known, finding->found)
    if (tested_index(known, comparison)) return;
  for (int side = 0; side < 2 && ir_is_op(comparison, OP_LT); side++) {
    const IrExpr *element = comparison->operands[side], *pivot = comparison->operands[!side];
    if (!is_element(element) || pivot->kind != EXPR_VALUE) continue;
    if (ir_has_var(finding->repeated, element->var) || ir_has_var(finding->repeated, pivot->var)) continue;
    IrVar *place = ir_new_cell(finding->unit, "sentinel", DOALL_I64, 1);
    PUSH(&finding->unit->arena, finding->found, (Sentinel){element->var, pivot->var, side, place, {0}});
  }
}

static void note_definition(IrVar **slot, void *vars) { ir_add_var(vars, *slot); }

static bool note_definitions(IrStmt *stmt, void *vars) {
  ir_visit_definitions(stmt, note_definition, vars);
  return false;
}

static bool note_scan(IrStmt *stmt, void *context) {
  Finding *finding = context;
  if (stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT)
    ir_any_stmt(ir_only(&stmt), note_definitions, &finding->repeated);
  if (stmt->kind != STMT_REPEAT) return false;
  EACH (item, stmt->loop.body) {
    if ((*item)->kind != STMT_IF) continue;
    const IrExpr *condition = (*item)->branch.condition;
    if (ir_is_op(condition, OP_NOT)) note_test(finding, condition->operands[0]);
    break;
  }
  return false;
}

Sentinels sentinel_find(Unit *unit, IrBlock body) {
  Finding finding = {.unit = unit};
  ir_any_stmt(body, note_scan, &finding);
  return finding.found;
}

isl_set *sentinel_branch(const Sentinel *sentinel, isl_set *state, IrExpr *condition, bool truth) {
  if (ir_is_op(condition, OP_NOT)) return sentinel_branch(sentinel, state, condition->operands[0], !truth);
  IrExpr *index = tested_index(sentinel, condition);
  if (!index) return state;
  return truth ? state_assume(state, ir_equals(index, sentinel->place->ref), false)
               : state_assign(state, sentinel->place, index);
}

static bool stops(const Sentinel *sentinel, isl_set *kept, IrExpr *value) {
  if (value->kind == EXPR_VALUE)
    return value->var == sentinel->pivot || ir_has_var(sentinel->stoppers, value->var);
  return is_element(value) && value->var == sentinel->array &&
         state_proves(kept, ir_equals(value->operands[0], sentinel->place->ref));
}

// A loop is run several times on ever larger states, so a value may cease to be a known stopper.
static isl_set *step_let(Sentinel *sentinel, isl_set *state, IrVar *var, IrExpr *value) {
  IrVars stoppers = {0};
  EACH (known, sentinel->stoppers)
    if (*known != var) ir_add_var(&stoppers, *known);
  if (stops(sentinel, state, value)) ir_add_var(&stoppers, var);
  sentinel->stoppers = stoppers;
  bool takes_pivot = var == sentinel->pivot && is_element(value) && value->var == sentinel->array;
  return takes_pivot ? state_assign(state, sentinel->place, value->operands[0]) : state;
}

isl_set *sentinel_step(Sentinel *sentinel, isl_set *state, IrStmt *stmt) {
  if (stmt->kind == STMT_LET) return step_let(sentinel, state, stmt->let.var, stmt->let.value);
  if (stmt->kind == STMT_STORE && stmt->store.place->var == sentinel->array) {
    IrExpr *index = stmt->store.place->operands[0];
    if (stops(sentinel, state, stmt->store.value)) return state_assign(state, sentinel->place, index);
    IrExpr *hits = ir_equals(index, sentinel->place->ref);
    isl_set *lost = state_forget(state_assume(isl_set_copy(state), hits, true), sentinel->place);
    return state_join(state_assume(state, hits, false), lost);
  }
  bool is_simple = !ir_child(stmt, 0) || stmt->kind == STMT_COMBINE;
  bool spoils = is_simple && ir_has_var(ir_effects(ir_only(&stmt)).written, sentinel->array);
  return spoils ? state_forget(state, sentinel->place) : state;
}
