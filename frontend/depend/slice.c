// Slices a nest. The checks that come before what is kept are kept too: if one fails in the slice, the nest
// would either fail it as well, or break its claim first.
#include "frontend/depend/slice.h"
#include "frontend/depend/verdict.h"

typedef struct {
  Model *model;
  const Point *nest;
  Edits *probes;
  struct Part {
    bool kept;
    int latest; // for a loop, the time of the last thing in it that is kept for its own sake
    IrStmt *copy;
  } * parts; // from the nest's time on
  IrMap needed;
  const Point *reader;
  bool changed, possible;
} Slicing;

static struct Part *part_of(const Slicing *slicing, const Point *point) {
  return &slicing->parts[point->time - slicing->nest->time];
}

static bool is_private(const Slicing *slicing, const IrVar *var) {
  return point_contains(slicing->nest, model_definition(slicing->model, var));
}

// Whether a write can come before a read in one iteration. Between iterations that would be a conflict,
// which is looked for anyway.
static bool may_precede(const Point *write, const Point *read, const Point *nest) {
  for (const Point *loop = write->loop; loop != nest; loop = loop->loop)
    if (point_contains(loop, read) && !is_doall(loop->stmt)) return true;
  return write->time < read->time;
}

static void need(Slicing *slicing, IrVar *var) {
  Model *model = slicing->model;
  if (is_private(slicing, var)) {
    slicing->changed |= !ir_map_get(&slicing->needed, var);
    ir_map_set(&slicing->needed, var, var);
    return;
  }
  for (int i = slicing->nest->first_access; var->space != SPACE_VALUE && i < slicing->nest->end_access; i++) {
    const Access *access = model->accesses.items[i];
    if (!access->writes) continue;
    if (access->var == var ? may_precede(access->point, slicing->reader, slicing->nest)
                           : model_may_overlap(model, var) && model_may_overlap(model, access->var))
      slicing->possible = false;
  }
}

static bool need_named(IrExpr *expr, void *slicing) {
  if (expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD) need(slicing, expr->var);
  return false;
}

static void need_slot(IrExpr **slot, bool written, void *slicing) {
  (void)written;
  ir_any_expr(*slot, need_named, slicing);
}

static void need_whole(IrVar **slot, bool written, void *slicing) {
  (void)written;
  need(slicing, *slot);
}

static void note_needed_at(Slicing *slicing, const Point *point) {
  for (const Point *loop = point->loop; loop != slicing->nest->loop; loop = loop->loop)
    if (part_of(slicing, loop)->latest < point->time) part_of(slicing, loop)->latest = point->time;
}

static void keep(Slicing *slicing, const Point *point) {
  Model *model = slicing->model;
  if (part_of(slicing, point)->kept) return;
  slicing->changed = part_of(slicing, point)->kept = true;
  slicing->reader = point;
  ir_visit_slots(point->stmt, need_slot, slicing);
  ir_visit_wholes(point->stmt, need_whole, slicing);
  if (point->stmt->kind == STMT_CALL) slicing->possible = false;
  for (int i = point->first_access; i < point->end_access && model->accesses.items[i]->point == point; i++)
    if (model->accesses.items[i]->writes && !is_private(slicing, model->accesses.items[i]->var))
      slicing->possible = false;
  if (point == slicing->nest) return;
  note_needed_at(slicing, point);
  keep(slicing, point->parent);
}

static const Point *scope_left(const Point *leave) {
  const Point *scope = leave->parent;
  while (scope->stmt != leave->stmt->leave.scope) scope = scope->parent;
  return scope;
}

typedef struct {
  const IrMap *needed;
  bool found;
} Search;

static void search_definition(IrVar **slot, void *context) {
  Search *search = context;
  search->found |= ir_map_get(search->needed, *slot) != NULL;
}

static bool is_wanted(Slicing *slicing, const Point *point) {
  Model *model = slicing->model;
  IrStmt *stmt = point->stmt;
  for (const Point *outer = point->parent; outer != slicing->nest; outer = outer->parent)
    if (outer->stmt->kind == STMT_COMBINE) return part_of(slicing, outer)->kept;
  if (stmt->kind == STMT_LEAVE) return part_of(slicing, scope_left(point))->kept;
  if (stmt->kind == STMT_CHECK)
    return part_of(slicing, point->loop)->latest > point->time &&
           !affine_implies(model, point->facts, point->terms.items[0]);
  Search search = {&slicing->needed, false};
  ir_visit_definitions(stmt, search_definition, &search);
  for (int i = point->first_access; i < point->end_access && model->accesses.items[i]->point == point; i++)
    if (model->accesses.items[i]->writes) search_definition(&model->accesses.items[i]->var, &search);
  return search.found;
}

static bool need_for_probe(IrStmt *stmt, void *slicing) {
  ir_visit_slots(stmt, need_slot, slicing);
  return false;
}

static void find_needs(Slicing *slicing) {
  Point **points = slicing->model->points.items;
  for (int time = slicing->nest->time + 1; time <= slicing->nest->end; time++) {
    IrBlock probes = *edit_before(slicing->probes, points[time]);
    if (!probes.count) continue;
    slicing->reader = points[time];
    ir_any_stmt(probes, need_for_probe, slicing);
    note_needed_at(slicing, points[time]);
    keep(slicing, points[time]->parent);
  }
  while (slicing->changed && slicing->possible) {
    slicing->changed = false;
    for (int time = slicing->nest->end; time > slicing->nest->time; time--)
      if (!part_of(slicing, points[time])->kept && is_wanted(slicing, points[time]))
        keep(slicing, points[time]);
  }
}

// The copy shares its variables with the nest.
static IrStmt *copy_kept(Slicing *slicing, const Point *point) {
  Arena *arena = &slicing->model->unit->arena;
  IrStmt *copy = part_of(slicing, point)->copy = arena_copy(arena, point->stmt, sizeof *copy);
  if (copy->kind == STMT_COMBINE) return copy;
  if (copy->kind == STMT_LEAVE) copy->leave.scope = part_of(slicing, scope_left(point))->copy;
  if (is_doall(copy)) copy->loop.mode = LOOP_PARALLEL;
  if (copy->kind == STMT_FOR) copy->loop.source = NULL;
  if (copy->kind == STMT_PAR)
    copy->par.branches.items =
        arena_copy(arena, copy->par.branches.items, (size_t)copy->par.branches.count * sizeof(IrBlock));
  for (int i = 0; ir_child(copy, i); i++) *ir_child(copy, i) = (IrBlock){0};
  for (int time = point->time + 1; time <= point->end; time = slicing->model->points.items[time]->end + 1) {
    const Point *child = slicing->model->points.items[time];
    IrBlock *block = ir_child(copy, child->branch);
    EACH (probe, *edit_before(slicing->probes, child)) PUSH(arena, *block, *probe);
    if (part_of(slicing, child)->kept) PUSH(arena, *block, copy_kept(slicing, child));
  }
  return copy;
}

bool slice_nest(Model *model, const Point *nest, Edits *probes, IrBlock *slice) {
  Slicing slicing = {.model = model, .nest = nest, .probes = probes, .possible = true};
  slicing.parts = NEW_ARRAY(&model->arena, struct Part, nest->end - nest->time + 1);
  find_needs(&slicing);
  if (!slicing.possible) return false;
  IrStmt *copy = copy_kept(&slicing, nest);
  *slice = ir_clone(model->unit, ir_only(&copy), NULL);
  depend_flatten_pars(model->unit, slice);
  return true;
}
