// Adds the claim statements.
//
//   doall i in 0..n { y[p[i]] = x[i] }      begin i
//                                           for i in 0..n { step i; access write y[p[i]]; y[p[i]] = x[i] }
//                                           end
#include "frontend/depend/track.h"
#include "frontend/depend/edit.h"
#include "frontend/ir/build.h"

typedef struct {
  Tracking *tracking;
  Model *model;
  Edits edits;
  IrMap stand_ins; // a cell for each value that a par declares, since a value has no address
} Tracker;

void track_prepare(Unit *unit, Tracking *tracking, IrFunction *function) {
  PUSH(&unit->arena, tracking->functions,
       (Tracked){.original = function, .tracked = edit_copy_function(unit, function)});
}

static void call_tracked_version(Tracking *tracking, IrStmt *call) {
  EACH (function, tracking->functions) {
    if (function->original != call->call.function) continue;
    function->used = true;
    call->call.function = function->tracked;
  }
}

static IrStmt *emit_claim(IrBuilder *b, IrClaimAction action, IrExpr *operand, const char *name) {
  IrStmt *stmt = ir_emit(b, STMT_CLAIM);
  stmt->claim.action = action;
  stmt->claim.operand = operand;
  stmt->claim.name = name;
  return stmt;
}

static void emit_steps(Tracker *tracker, const Point *claim) {
  Model *model = tracker->model;
  IrStmt *stmt = claim->stmt;
  for (int time = claim->time + 1; time <= claim->end; time = model->points.items[time]->end + 1) {
    const Point *child = model->points.items[time];
    if (child->index) continue;
    IrBuilder b = ir_builder(model->unit, edit_before(&tracker->edits, child), stmt);
    IrExpr *iteration = claim->counter
                            ? stmt->loop.shown
                            : ir_int(model->unit, span_line(verdict_branch_span(stmt, child->branch)));
    emit_claim(&b, CLAIM_STEP, iteration, NULL);
  }
}

static void emit_frame(Tracker *tracker, const Verdict *verdict) {
  const Point *claim = verdict->region.point;
  IrBuilder b = ir_builder(tracker->model->unit, edit_before(&tracker->edits, claim), claim->stmt);
  EACH (clash, verdict->clashes) {
    IrVar *var = clash->from->access->var;
    if (var->space == SPACE_VALUE && !ir_map_get(&tracker->stand_ins, var))
      ir_map_set(&tracker->stand_ins, var, ir_cell(&b, var->name, ir_bool(b.unit, false))->var);
  }
  const IrSourceLoop *source = claim->counter ? claim->stmt->loop.source : NULL;
  if (source) b.span = source->span;
  emit_claim(&b, CLAIM_BEGIN, NULL, source ? source->name : NULL);
  emit_steps(tracker, claim);
  b.block = edit_after(&tracker->edits, claim);
  emit_claim(&b, CLAIM_END, NULL, NULL);
}

static void emit_element(IrBuilder *b, const Access *access, IrExpr *place) {
  emit_claim(b, CLAIM_ACCESS, place, access->var->name)->claim.access = access->kind;
}

static void emit_section(IrBuilder b, const Access *access) {
  IrOperand section = access->section ? *access->section : ir_whole(access->var);
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < access->var->rank; d++) {
    subscripts[d] = section.start[d];
    if (!section.length[d]) continue;
    IrExpr *length = ir_let(&b, "length", section.length[d]);
    IrExpr *position = ir_begin_for(&b, "k", ir_int(b.unit, 0), length, LOOP_IN_ORDER)->loop.var->ref;
    subscripts[d] = ir_add(subscripts[d], ir_mul(position, section.step[d]));
  }
  emit_element(&b, access, ir_load(access->var, subscripts));
}

static void emit_access(Tracker *tracker, const Access *access) {
  const Point *point = access->point;
  if (access->possible) return call_tracked_version(tracker->tracking, point->stmt);
  bool defines = model_definition(tracker->model, access->var) == point;
  IrBuilder b = ir_builder(tracker->model->unit, (defines ? edit_after : edit_before)(&tracker->edits, point),
                           point->stmt);
  b.span = access->span;
  const IrVar *stand_in = ir_map_get(&tracker->stand_ins, access->var);
  if (access->place || stand_in) return emit_element(&b, access, stand_in ? stand_in->ref : access->place);
  emit_section(b, access);
  if (point->stmt->kind != STMT_SWAP) return;
  // A swap moves the array to other addresses.
  b.block = edit_after(&tracker->edits, point);
  emit_section(b, access);
}

static bool is_exempt(const Tracking *tracking, const Point *point) {
  for (; point; point = point->parent)
    EACH (stmt, tracking->exempt)
      if (*stmt == point->stmt) return true;
  return false;
}

static bool is_inout(const IrFunction *function, const IrVar *var) {
  EACH (parameter, function->parameters)
    if (parameter->var == var) return parameter->inout;
  return false;
}

void track_claims(Tracking *tracking, Model *model, Verdicts checked, bool parameters) {
  Tracker tracker = {tracking, model, edit_begin(model), {0}};
  EACH (verdict, checked) {
    emit_frame(&tracker, verdict);
    EACH (clash, verdict->clashes) clash->from->access->suspect = clash->to->access->suspect = true;
  }
  EACH (item, model->accesses) {
    const Access *access = *item;
    if ((access->suspect && !is_exempt(tracking, access->point)) ||
        (parameters && is_inout(model->function, access->var)))
      emit_access(&tracker, access);
  }
  edit_apply(&tracker.edits);
}

static bool reaches_claims(IrStmt *stmt, void *unit) {
  if (stmt->kind != STMT_CALL) return stmt->kind == STMT_CLAIM;
  IrFunctions called = ir_reachable(unit, stmt->call.function);
  EACH (function, called)
    if (ir_contains((*function)->body, IR_KIND(STMT_CLAIM))) return true;
  return false;
}

typedef struct {
  IrBuilder builder;
  IrMap watched; // the variables whose addresses the runtime may see
} Finishing;

static void watch_written(IrVar **slot, bool written, void *context) {
  if (written) ir_map_set(&((Finishing *)context)->watched, *slot, *slot);
}

static bool watch_variables(IrStmt *stmt, void *context) {
  if (stmt->kind == STMT_CLAIM && stmt->claim.action == CLAIM_ACCESS)
    watch_written(&stmt->claim.operand->var, true, context);
  if (stmt->kind == STMT_CALL && reaches_claims(stmt, ((Finishing *)context)->builder.unit))
    ir_visit_wholes(stmt, watch_written, context);
  return false;
}

static void forget_if_watched(IrVar **slot, void *context) {
  Finishing *finishing = context;
  if (ir_map_get(&finishing->watched, *slot))
    emit_claim(&finishing->builder, CLAIM_FORGET, NULL, NULL)->claim.forgotten = *slot;
}

// `open` counts the claims that may have begun. Returns whether the block reaches any claim statement.
static bool finish_block(Finishing *finishing, IrBlock *block, int open) {
  Unit *unit = finishing->builder.unit;
  IrBlock finished = {0};
  bool claims = false;
  EACH (item, *block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_CLAIM)
      open += (stmt->claim.action == CLAIM_BEGIN) - (stmt->claim.action == CLAIM_END);
    bool inside = false;
    for (int i = 0; ir_child(stmt, i); i++) inside |= finish_block(finishing, ir_child(stmt, i), open);
    if (inside && stmt->kind == STMT_FOR) stmt->loop.mode = LOOP_IN_ORDER;
    claims |= inside || reaches_claims(stmt, unit);
    finishing->builder = ir_builder(unit, &finished, stmt);
    ir_append(&finishing->builder, stmt);
    if (open) ir_visit_definitions(stmt, forget_if_watched, finishing);
  }
  *block = finished;
  return claims;
}

void track_finish(Unit *unit, IrFunction *entry) {
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions) {
    Finishing finishing = {.builder.unit = unit};
    ir_any_stmt((*function)->body, watch_variables, &finishing);
    finish_block(&finishing, &(*function)->body, (*function)->called);
  }
}
