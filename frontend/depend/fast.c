// Chooses the test for each nest of doalls that holds checked claims, and makes the two versions.
//
//   do t in 0..steps {                  known = false
//     doall i { y[p[i]] = ... }         for t in 0..steps {
//   }                                     if !known { unsafe = inspect(p); known = true }
//                                         if !unsafe { parallel i { ... } } else { doall i { ... } }
//                                       }
//
// An inspection runs where the nest would, so its failures are the nest's own. It is repeated only when the
// loop that changes its inputs comes round again.
#include "frontend/depend/fast.h"
#include "frontend/depend/edit.h"
#include "frontend/depend/inspect.h"
#include "frontend/ir/build.h"

typedef struct {
  IrStmt *stmt;
  IrExpr *test;
  bool in_par;
} Version;

typedef struct {
  Model *model;
  Verdicts checked;
  Edits edits;
  LIST(Version) versions;
} Planning;

static bool is_known_before(Model *model, const Point *nest, const Term *term) {
  EACH (symbol, term->symbols) {
    bool ranges = (*symbol)->kind == TERM_COUNTER || (*symbol)->kind == TERM_POSITION;
    if (!ranges && !express_term(model, nest, *symbol)) return false;
  }
  return true;
}

// Whether what an access touches depends only on loop variables and on what can be computed before the nest.
static bool host_can_follow(Model *model, const Point *nest, const Touch *touch) {
  const Access *access = touch->access;
  bool flattened = touch->parts && touch->parts->linear;
  for (int d = 0; !flattened && d < access->var->rank; d++)
    if (!is_known_before(model, nest, access->subscripts[d])) return false;
  for (const Fact *fact = access->facts; fact != nest->facts; fact = fact->earlier)
    if ((fact->kind == FACT_BOUND || (fact->kind == FACT_GUARD && !flattened)) &&
        !is_known_before(model, nest, fact->condition))
      return false;
  return true;
}

static bool host_can_decide(Model *model, const Point *nest, const Clash *clash) {
  return host_can_follow(model, nest, clash->from) && host_can_follow(model, nest, clash->to);
}

// A test that rules out the clashes of a claim on one variable whatever the data, or NULL.
static Term *cautious_test(Model *model, const Point *nest, const Verdict *verdict, const IrVar *var) {
  EACH (clash, verdict->clashes)
    if (clash->from->access->var == var && (!clash->pairs || clash->to->access->var != var)) return NULL;
  affine_begin(model);
  isl_set *danger = affine_truth(model, term_bool(&model->terms, false));
  EACH (clash, verdict->clashes)
    if (clash->from->access->var == var)
      danger = isl_set_union(danger, isl_map_params(isl_map_copy(clash->pairs)));
  return express_outside(model, nest, danger);
}

// The same, if data has no say in them, so that the test is seldom false for nothing.
static Term *host_test(Model *model, const Point *nest, const Verdict *verdict, const IrVar *var) {
  EACH (clash, verdict->clashes)
    if (clash->from->access->var == var && !host_can_decide(model, nest, clash)) return NULL;
  return cautious_test(model, nest, verdict, var);
}

static IrVars clashing_variables(const Verdict *verdict) {
  IrVars vars = {0};
  EACH (clash, verdict->clashes) ir_add_var(&vars, clash->from->access->var);
  return vars;
}

static bool is_within(const Point *outer, const Point *inner) {
  return outer == inner || point_contains(outer, inner);
}

static bool changes_inputs(Model *model, const Point *loop, const IrEffects *inputs) {
  EACH (value, inputs->values)
    if (model_term(model, (*value)->ref)->depth > loop->depth) return true;
  EACH (memory, inputs->read)
    if (point_contains(loop, model_definition(model, *memory))) return true;
  for (int i = loop->first_access; i < loop->end_access; i++) {
    const Access *access = model->accesses.items[i];
    if (access->writes && (ir_has_var(inputs->read, access->var) || model_may_overlap(model, access->var)))
      return true;
  }
  return false;
}

// Puts an inspection before its nest, and the cells that keep its answer outside the loops that leave its
// inputs alone.
static void place_inspection(Planning *planning, const Point *nest, IrBlock inspection, IrVar *unsafe) {
  Model *model = planning->model;
  IrEffects inputs = ir_effects(inspection);
  const Point *kept = nest;
  while (kept->loop && !is_doall(kept->loop->stmt) && kept->loop->stmt->loop.mode == LOOP_IN_ORDER &&
         !changes_inputs(model, kept->loop, &inputs))
    kept = kept->loop;
  IrBuilder b = ir_builder(model->unit, edit_before(&planning->edits, kept), nest->stmt);
  ir_store(&b, ir_allocate(&b, unsafe)->ref, ir_bool(b.unit, false));
  if (kept != nest) {
    IrExpr *inspected = ir_cell(&b, "inspected", ir_bool(b.unit, false));
    b.block = edit_before(&planning->edits, nest);
    ir_begin_if(&b, ir_not(inspected));
    ir_store(&b, inspected, ir_bool(b.unit, true));
  }
  ir_append_all(&b, inspection);
}

// The sizes alone may show that there is nothing to find, as for a periodic chessboard with an even side.
static IrBlock unless(Model *model, const Point *nest, Term *needless, IrBlock inspection) {
  IrExpr *test = needless ? express_term(model, nest, needless) : NULL;
  if (!test) return inspection;
  IrBlock guarded = {0};
  IrBuilder b = ir_builder(model->unit, &guarded, nest->stmt);
  ir_begin_if(&b, ir_not(test))->branch.then = inspection;
  return guarded;
}

static bool plan_nest(Planning *planning, Point *nest) {
  Model *model = planning->model;
  Inspector *inspector = inspector_create(model, nest);
  Term *on_host = term_bool(&model->terms, true), *needless = on_host;
  bool inspects = false, checked = false;
  EACH (verdict, planning->checked) {
    if (!is_within(nest, verdict->region.point)) continue;
    checked = true;
    IrVars vars = clashing_variables(verdict);
    EACH (var, vars) {
      Term *test = host_test(model, nest, verdict, *var);
      if (!test && !inspector_add(inspector, verdict, *var)) return false;
      if (test) on_host = term_and(on_host, test);
      inspects |= !test;
      Term *cautious = test || !needless ? test : cautious_test(model, nest, verdict, *var);
      needless = needless && cautious ? term_and(needless, cautious) : NULL;
    }
  }
  if (!checked) return true;
  IrExpr *test = express_term(model, nest, on_host);
  IrBlock inspection = {0};
  if (!test || (inspects && !inspector_build(inspector, &inspection))) return false;
  if (inspects) {
    place_inspection(planning, nest, unless(model, nest, needless, inspection), inspector_answer(inspector));
    test = ir_and(test, ir_not(inspector_answer(inspector)->ref));
  }
  PUSH(&model->arena, planning->versions, (Version){nest->stmt, test, false});
  return true;
}

// What a par declares outlives it, so it is the loops in it that get two versions. The rest is cheap to
// track.
static void plan_par(Planning *planning, const Verdict *verdict) {
  Model *model = planning->model;
  const Point *par = verdict->region.point;
  int planned = planning->versions.count;
  Term *on_host = term_bool(&model->terms, true);
  IrVars vars = clashing_variables(verdict);
  EACH (var, vars) {
    Term *test = host_test(model, par, verdict, *var);
    if (!test) return;
    on_host = term_and(on_host, test);
  }
  IrExpr *test = express_term(model, par, on_host);
  EACH (other, planning->checked)
    if (point_contains(par, other->region.point)) return;
  if (!test) return;
  IrVar *independent = ir_new_value(model->unit, "independent", DOALL_BOOL, 1);
  for (int time = par->time + 1; time <= par->end; time++) {
    const Point *point = model->points.items[time];
    if (point->stmt->kind != STMT_FOR || point->exits) continue;
    PUSH(&model->arena, planning->versions, (Version){point->stmt, independent->ref, true});
    time = point->end;
  }
  IrBuilder b = ir_builder(model->unit, edit_before(&planning->edits, par), par->stmt);
  if (planning->versions.count > planned) ir_define(&b, independent, test);
}

static bool trust(IrStmt *stmt, void *context) {
  (void)context;
  if (is_doall(stmt)) stmt->loop.mode = LOOP_PARALLEL;
  return false;
}

// The statement becomes the `if`, so that whatever holds it need not change.
static void make_versions(Unit *unit, const Version *version, IrBlock *exempt) {
  IrStmt *stmt = version->stmt, *original = arena_copy(&unit->arena, stmt, sizeof *stmt);
  IrBlock copy = ir_clone(unit, ir_only(&original), NULL);
  ir_any_stmt(copy, trust, NULL);
  depend_flatten_pars(unit, &copy);
  if (version->in_par) PUSH(&unit->arena, *exempt, copy.items[0]);
  *stmt =
      (IrStmt){.kind = STMT_IF, .span = stmt->span, .origin = stmt->origin, .branch = {version->test, copy}};
  PUSH(&unit->arena, stmt->branch.otherwise, original);
}

static const Verdict *verdict_at(Verdicts checked, const Point *point) {
  EACH (verdict, checked)
    if (verdict->region.point == point) return verdict;
  return NULL;
}

bool fast_add_forms(Model *model, Verdicts checked, IrBlock *exempt) {
  Planning planning = {.model = model, .checked = checked, .edits = edit_begin(model)};
  for (int time = 0; time < model->points.count; time++) {
    Point *point = model->points.items[time];
    if (!is_doall(point->stmt) && point->stmt->kind != STMT_PAR) continue;
    const Verdict *verdict = verdict_at(checked, point);
    if (verdict && !point->counter) plan_par(&planning, verdict);
    // Inside a claim that is tracked, everything runs in order.
    if ((point->counter && plan_nest(&planning, point)) || verdict) time = point->end;
  }
  edit_apply(&planning.edits);
  EACH (version, planning.versions) make_versions(model->unit, version, exempt);
  return planning.versions.count;
}
