// Builds a model by running through a function once, symbolically. Each variable holds a term: a value its
// definition, a cell what was last stored in it, and an array an unknown that stands for its contents.
#include "frontend/depend/model.h"
#include "frontend/depend/territory.h"

#include <isl/aff.h>
#include <isl/set.h>
#include <limits.h>

// A fact is looked for among only the latest ones, and a branch with more checks passes none of them on.
enum { RECENT_FACTS = 64, MOST_BRANCH_CHECKS = 8 };

typedef struct {
  Term *term;
  int since; // the time from which it has held the term
  Point *definition;
} Variable;

// A scope that is being walked, and the merged state of the paths that have reached its end.
typedef struct Scope {
  Point *point;
  IrVars written;
  Term **held;
  Term *reached;
  const Fact *common; // the facts of every such path
  struct Scope *outer;
} Scope;

typedef struct {
  Model *model;
  const Fact *facts;
  Point *parent, *loop;
  int depth;
  Scope *scope;
  const int *block_end;
  LIST(IrStmt *) path; // to the focus, from the inside out
} Walk;

static int now(const Model *model) { return model->points.count - 1; }

static Term *unknown(Walk *walk, doall_type type) {
  return term_symbol(&walk->model->terms, TERM_UNKNOWN, type, walk->depth);
}

static void add_name(Term *term, IrExpr *expr, int from, const int *until) {
  if (term->kind == TERM_CONSTANT) return;
  term->names = arena_copy(term->table->arena, &(Name){expr, from, until, term->names}, sizeof(Name));
}

static Term *new_symbol(Model *model, TermKind kind, IrVar *var, int depth) {
  Term *term = term_symbol(&model->terms, kind, var->type, depth);
  term->var = var;
  if (var->is_size) term->range = term->unwrapped = (Range){0, DOALL_EXTENT_LIMIT - 1};
  return term;
}

static Variable *define(Model *model, IrVar *var, Term *term, Point *definition) {
  Variable *variable = arena_copy(&model->arena, &(Variable){term, now(model), definition}, sizeof(Variable));
  ir_map_set(&model->variables, var, variable);
  return variable;
}

static Variable *variable_of(Model *model, IrVar *var) {
  static const int for_ever = INT_MAX;
  Variable *variable = ir_map_get(&model->variables, var);
  if (variable) return variable;
  Term *input = new_symbol(model, var->space == SPACE_VALUE ? TERM_INPUT : TERM_UNKNOWN, var, 0);
  input->size = var->is_size;
  if (var->space == SPACE_VALUE) add_name(input, var->ref, -1, &for_ever);
  return define(model, var, input, NULL);
}

Point *model_definition(const Model *model, const IrVar *var) {
  const Variable *variable = ir_map_get(&model->variables, var);
  return variable ? variable->definition : NULL;
}

bool model_may_overlap(const Model *model, const IrVar *var) {
  if (!model->function->overlapping) return false;
  EACH (parameter, model->function->parameters)
    if (parameter->var == var) return parameter->inout;
  return false;
}

Term *model_term(Model *model, IrExpr *expr) {
  if (expr->kind == EXPR_CONSTANT) return term_constant(&model->terms, expr->type, expr->constant);
  if (expr->kind == EXPR_VALUE) return variable_of(model, expr->var)->term;
  const Point *point = model->points.count ? model->points.items[now(model)] : NULL;
  if (expr->kind == EXPR_OP && expr->op >= OP_WORTH_KERNEL)
    return term_symbol(&model->terms, TERM_UNKNOWN, expr->type, point ? point->depth : 0);
  Term *operands[IR_MAX_RANK + 1] = {0};
  for (int i = 0; i < expr->count; i++) operands[i + 1] = model_term(model, expr->operands[i]);
  if (expr->kind == EXPR_OP) return term_op(expr->op, expr->type, operands + 1);
  const Variable *memory = variable_of(model, expr->var);
  operands[0] = memory->term;
  if (memory->term->symbol && point)
    add_name(memory->term, expr->count ? NULL : expr, memory->since, &point->time);
  return expr->count ? term_load(expr->var, operands) : memory->term;
}

const Fact *model_assume(Model *model, const Fact *facts, FactKind kind, Term *condition) {
  if (term_is(condition, true)) return facts;
  if (term_is_op(condition, OP_AND))
    return model_assume(model, model_assume(model, facts, kind, condition->operands[0]), kind,
                        condition->operands[1]);
  const Fact *known = kind == FACT_CHECK ? facts : NULL;
  for (int i = 0; known && i < RECENT_FACTS; i++, known = known->earlier)
    if (known->condition == condition) return facts;
  return arena_copy(&model->arena, &(Fact){kind, condition, facts}, sizeof(Fact));
}

Term *model_conjunction(Model *model, const Fact *facts, const Fact *until, FactKind kind) {
  Term *all = term_bool(&model->terms, true);
  for (; facts != until; facts = facts->earlier)
    if (facts->kind == kind) all = term_and(facts->condition, all);
  return all;
}

static void assume(Walk *walk, FactKind kind, Term *condition) {
  walk->facts = model_assume(walk->model, walk->facts, kind, condition);
}

static void hold(Model *model, IrVar *var, Term *term) {
  Variable *variable = variable_of(model, var);
  variable->term = term;
  variable->since = now(model);
}

// Notes a write to `var`, after which a cell holds `term`, if that is known.
static void overwrite(Walk *walk, IrVar *var, Term *term) {
  Model *model = walk->model;
  if (model_may_overlap(model, var))
    EACH (parameter, model->function->parameters)
      if (parameter->inout) hold(model, parameter->var, unknown(walk, parameter->var->type));
  hold(model, var, term && !var->rank ? term : unknown(walk, var->type));
}

static void overwrite_whole(IrVar **slot, bool written, void *walk) {
  if (written) overwrite(walk, *slot, NULL);
}

static void overwrite_slot(IrExpr **slot, bool written, void *walk) {
  if (written) overwrite(walk, (*slot)->var, NULL);
}

static bool overwrite_targets(IrStmt *stmt, void *walk) {
  if (stmt->kind == STMT_STORE || stmt->kind == STMT_UPDATE || stmt->kind == STMT_COMBINE)
    ir_visit_slots(stmt, overwrite_slot, walk);
  ir_visit_wholes(stmt, overwrite_whole, walk);
  return false;
}

// Forgets what is in the memory that a statement, or one inside it, may write.
static void overwrite_all(Walk *walk, IrStmt *stmt) { ir_any_stmt(ir_only(&stmt), overwrite_targets, walk); }

static IrVars written_by(const Walk *walk, IrStmt *stmt) {
  IrVars written = ir_effects(ir_only(&stmt)).written;
  if (walk->model->function->overlapping)
    EACH (parameter, walk->model->function->parameters)
      if (parameter->inout) ir_add_var(&written, parameter->var);
  return written;
}

static Term **snapshot(Model *model, IrVars vars) {
  Term **held = NEW_ARRAY(&model->arena, Term *, vars.count + 1);
  for (int i = 0; i < vars.count; i++) held[i] = variable_of(model, vars.items[i])->term;
  return held;
}

static void restore(Model *model, IrVars vars, Term **held) {
  for (int i = 0; i < vars.count; i++) hold(model, vars.items[i], held[i]);
}

// Replaces each term in `held` by what its variable holds now, on the paths where the condition is true.
static void merge(Walk *walk, IrVars vars, Term *condition, Term **held) {
  for (int i = 0; i < vars.count; i++) {
    IrVar *var = vars.items[i];
    Term *present = variable_of(walk->model, var)->term;
    bool chosen = !var->rank || condition->kind == TERM_CONSTANT || present == held[i];
    held[i] = chosen ? term_select(condition, present, held[i]) : unknown(walk, var->type);
  }
}

static void define_unknown(IrVar **slot, void *context) {
  Walk *walk = context;
  Model *model = walk->model;
  Term *term = new_symbol(model, TERM_UNKNOWN, *slot, walk->depth);
  define(model, *slot, term, walk->parent);
  if ((*slot)->space == SPACE_VALUE) add_name(term, (*slot)->ref, now(model), walk->block_end);
}

static void walk_stmt(Walk *walk, IrStmt *stmt, int branch, int index);

static void walk_block(Walk *walk, IrBlock block, int branch) {
  const int *outer_end = walk->block_end;
  int *end = NEW(&walk->model->arena, int);
  *end = INT_MAX;
  if (!walk->parent || walk->parent->stmt->kind != STMT_PAR) walk->block_end = end;
  for (int i = 0; i < block.count && !walk->model->focus; i++) walk_stmt(walk, block.items[i], branch, i);
  *end = now(walk->model);
  walk->block_end = outer_end;
}

// After an `if`, the checks that one branch made are known to hold under its condition.
static void assume_branch_checks(Walk *walk, Term *condition, const Fact *facts, const Fact *until) {
  int count = 0;
  for (const Fact *fact = facts; fact != until; fact = fact->earlier) count += fact->kind == FACT_CHECK;
  for (const Fact *fact = facts; fact != until && count <= MOST_BRANCH_CHECKS; fact = fact->earlier)
    if (fact->kind == FACT_CHECK) assume(walk, FACT_CHECK, term_or(term_not(condition), fact->condition));
}

static void walk_if(Walk *walk, Point *point, Term *condition) {
  Model *model = walk->model;
  IrVars written = written_by(walk, point->stmt);
  Term *taken[] = {condition, term_not(condition)}, *goes_on[2];
  Term **before = snapshot(model, written), **held = NULL;
  const Fact *after[2];
  for (int side = 0; side < 2; side++) {
    if (side) {
      held = snapshot(model, written);
      restore(model, written, before);
    }
    const Fact *start = walk->facts = model_assume(model, point->facts, FACT_GUARD, taken[side]);
    walk_block(walk, *ir_child(point->stmt, side), side);
    after[side] = walk->facts;
    goes_on[side] = model_conjunction(model, walk->facts, start, FACT_GUARD);
  }
  bool first_leaves = term_is(goes_on[0], false), one_leaves = first_leaves || term_is(goes_on[1], false);
  merge(walk, written, one_leaves ? term_bool(&model->terms, first_leaves) : taken[1], held);
  restore(model, written, held);
  walk->facts = one_leaves ? after[first_leaves] : point->facts;
  if (one_leaves) return;
  assume(walk, FACT_GUARD, term_select(condition, goes_on[0], goes_on[1]));
  for (int side = 0; side < 2; side++) assume_branch_checks(walk, taken[side], after[side], point->facts);
}

static Term *new_counter(Walk *walk, IrStmt *loop) {
  Model *model = walk->model;
  bool counted = loop->kind == STMT_FOR;
  Term **bounds = NEW_ARRAY(&model->arena, Term *, 2);
  bounds[0] = counted ? model_term(model, loop->loop.low) : term_int(&model->terms, 0);
  bounds[1] = counted ? model_term(model, loop->loop.high) : term_int(&model->terms, INT64_MAX);
  Term *counter = term_symbol(&model->terms, TERM_COUNTER, DOALL_I64, walk->depth + 1);
  counter->var = counted ? loop->loop.var : NULL;
  counter->operands = bounds;
  counter->count = counted ? 2 : 0;
  Range range = {bounds[0]->range.low, bounds[1]->range.high - 1};
  Wide furthest = bounds[0]->range.high + DOALL_EXTENT_LIMIT;
  if (!model->options.endless && range.high > furthest) range.high = furthest;
  if (range.high < range.low) range.high = range.low;
  counter->range = counter->unwrapped = range;
  return counter;
}

// A loop that must run to its end cannot have a bound such as k - 1 that wrapped to the far end of an i64.
static void assume_finite(Walk *walk, Term *low, Term *high) {
  const int64_t far = (int64_t)1 << 62;
  if (term_wraps(high) && low->range.high < far / 2)
    assume(walk, FACT_CHECK, term_binary(OP_LT, high, term_int(high->table, far)));
  if (term_wraps(low) && high->range.low > -far / 2)
    assume(walk, FACT_CHECK, term_binary(OP_LT, term_int(low->table, -far), low));
}

static void walk_loop(Walk *walk, Point *point) {
  Model *model = walk->model;
  IrStmt *stmt = point->stmt;
  Term *counter = point->shown = point->counter = new_counter(walk, stmt);
  point->exits = ir_escapes(stmt->loop.body);
  walk->loop = point;
  walk->depth++;
  overwrite_all(walk, stmt);
  if (stmt->kind == STMT_FOR) {
    define(model, stmt->loop.var, counter, point);
    add_name(counter, stmt->loop.var->ref, point->time, &point->end);
    assume(walk, FACT_BOUND, term_binary(OP_LE, counter->operands[0], counter));
    assume(walk, FACT_BOUND, term_binary(OP_LT, counter, counter->operands[1]));
    if (!point->exits && !model->options.endless)
      assume_finite(walk, counter->operands[0], counter->operands[1]);
    if (stmt->loop.shown) point->shown = model_term(model, stmt->loop.shown);
  }
  if (point->exits) assume(walk, FACT_GUARD, unknown(walk, DOALL_BOOL));
  walk_block(walk, stmt->loop.body, 0);
  walk->depth--;
  walk->loop = point->loop;
  walk->facts = point->facts;
  overwrite_all(walk, stmt);
  if (point->exits)
    assume(walk, FACT_GUARD,
           stmt->kind == STMT_FOR ? unknown(walk, DOALL_BOOL) : term_bool(&model->terms, false));
}

// The latest check, or `start`, that every path from `start` to `facts` has passed before any guard.
static const Fact *unguarded(const Fact *facts, const Fact *start) {
  const Fact *latest = facts;
  for (; facts != start; facts = facts->earlier)
    if (facts->kind != FACT_CHECK) latest = facts->earlier;
  return latest;
}

static void arrive(Walk *walk, Scope *scope) {
  Model *model = walk->model;
  Walk at_end = *walk;
  at_end.depth = scope->point->depth;
  bool from_loop = walk->depth > at_end.depth;
  Term *path = from_loop ? unknown(&at_end, DOALL_BOOL)
                         : model_conjunction(model, walk->facts, scope->point->facts, FACT_GUARD);
  if (scope->held) {
    merge(&at_end, scope->written, path, scope->held);
  } else {
    scope->held = snapshot(model, scope->written);
    scope->common = from_loop ? scope->point->facts : unguarded(walk->facts, scope->point->facts);
  }
  for (int i = 0; from_loop && i < scope->written.count; i++)
    scope->held[i] = unknown(&at_end, scope->written.items[i]->type);
  scope->reached = term_or(scope->reached, path);
}

static void walk_scope(Walk *walk, Point *point) {
  Model *model = walk->model;
  Scope scope = {.point = point,
                 .written = written_by(walk, point->stmt),
                 .reached = term_bool(&model->terms, false),
                 .outer = walk->scope};
  walk->scope = &scope;
  walk_block(walk, point->stmt->scope.body, 0);
  arrive(walk, &scope);
  walk->scope = scope.outer;
  restore(model, scope.written, scope.held);
  walk->facts = scope.common;
  if (ir_escapes(ir_only(&point->stmt))) assume(walk, FACT_GUARD, scope.reached);
  ir_visit_definitions(point->stmt, define_unknown, walk);
}

static void walk_leave(Walk *walk, const IrStmt *stmt) {
  for (Scope *scope = walk->scope; scope && stmt->kind == STMT_LEAVE; scope = scope->outer)
    if (scope->point->stmt == stmt->leave.scope) arrive(walk, scope);
  assume(walk, FACT_GUARD, term_bool(&walk->model->terms, false));
}

// A combiner is applied to values in any grouping, so nothing that happens in it is known outside.
static void walk_combine(Walk *walk, Point *point) {
  const int *block_end = walk->block_end;
  walk->block_end = &point->end;
  ir_visit_definitions(point->stmt, define_unknown, walk);
  walk->block_end = block_end;
  assume(walk, FACT_GUARD, unknown(walk, DOALL_BOOL));
  walk_block(walk, point->stmt->combine.combiner->body, 0);
  walk->facts = point->facts;
  overwrite_targets(point->stmt, walk);
}

static void note_extents(Walk *walk, const IrVar *array, bool checked) {
  for (int d = 0; d < array->rank; d++) {
    Term *extent = model_term(walk->model, array->extent[d]);
    if (extent->kind == TERM_INPUT) extent->size = true;
    if (checked) assume(walk, FACT_CHECK, term_below(extent, term_int(extent->table, DOALL_EXTENT_LIMIT)));
  }
}

static bool is_supplied_extent(const IrFunction *function, const Term *term) {
  EACH (parameter, function->parameters)
    for (int d = 0; term->kind == TERM_INPUT && d < parameter->var->rank; d++)
      if (parameter->actual[d] == term->var && parameter->var->extent[d] != term->var->ref) return true;
  return false;
}

// The extent that a caller supplies is used only to check the declared one, so it is kept out of the facts.
static Term *learned_from(const Model *model, Term *condition) {
  for (int side = 0; side < 2 && term_is_op(condition, OP_EQ); side++)
    if (is_supplied_extent(model->function, condition->operands[side]))
      return term_below(condition->operands[!side], term_int(condition->table, DOALL_EXTENT_LIMIT));
  return condition;
}

static void walk_store(Walk *walk, const IrStmt *stmt) {
  IrExpr *place = stmt->store.place;
  Term *value = place->count ? NULL : model_term(walk->model, stmt->store.value);
  if (value && stmt->kind == STMT_UPDATE)
    value = term_binary(stmt->store.op, model_term(walk->model, place), value);
  overwrite(walk, place->var, value);
}

static void walk_effects(Walk *walk, Point *point) {
  Model *model = walk->model;
  IrStmt *stmt = point->stmt;
  switch (stmt->kind) {
  case STMT_LET: {
    Term *term = model_term(model, stmt->let.value);
    define(model, stmt->let.var, term, point);
    add_name(term, stmt->let.var->ref, point->time, walk->block_end);
    break;
  }
  case STMT_ALLOCATE:
    note_extents(walk, stmt->let.var, true);
    define_unknown(&stmt->let.var, walk);
    break;
  case STMT_STORE:
  case STMT_UPDATE: walk_store(walk, stmt); break;
  case STMT_CHECK:
    PUSH(&model->arena, point->terms, model_term(model, stmt->check.condition));
    EACH (value, stmt->check.values) PUSH(&model->arena, point->terms, model_term(model, *value));
    assume(walk, FACT_CHECK, learned_from(model, point->terms.items[0]));
    break;
  case STMT_COMBINE: walk_combine(walk, point); break;
  case STMT_IF: walk_if(walk, point, model_term(model, stmt->branch.condition)); break;
  case STMT_FOR:
  case STMT_REPEAT: walk_loop(walk, point); break;
  case STMT_SCOPE: walk_scope(walk, point); break;
  case STMT_LEAVE:
  case STMT_RETURN: walk_leave(walk, stmt); break;
  default:
    overwrite_targets(stmt, walk);
    ir_visit_definitions(stmt, define_unknown, walk);
    for (int i = 0; ir_child(stmt, i); i++) walk_block(walk, *ir_child(stmt, i), i);
  }
}

// Whether a statement is a loop before the focus, of which nothing matters but what it writes.
static bool is_aside(const Walk *walk, const IrStmt *stmt) {
  return walk->path.count && walk->path.items[walk->path.count - 1] != stmt && stmt->kind == STMT_FOR &&
         !ir_escapes(stmt->loop.body);
}

static void walk_stmt(Walk *walk, IrStmt *stmt, int branch, int index) {
  Model *model = walk->model;
  Point *point = NEW(&model->arena, Point);
  *point = (Point){.stmt = stmt,
                   .time = model->points.count,
                   .end = INT_MAX,
                   .parent = walk->parent,
                   .branch = branch,
                   .index = index,
                   .loop = walk->loop,
                   .depth = walk->depth,
                   .facts = walk->facts,
                   .first_access = model->accesses.count};
  PUSH(&model->arena, model->points, point);
  if (point->depth > model->deepest) model->deepest = point->depth;
  bool aside = is_aside(walk, stmt);
  if (walk->path.count && walk->path.items[walk->path.count - 1] == stmt) walk->path.count--;
  if (model->options.visit) model->options.visit(model, point);
  if (!walk->path.count) access_record(model, point);
  walk->parent = point;
  if (aside)
    overwrite_all(walk, stmt);
  else
    walk_effects(walk, point);
  if (!walk->path.count) access_record_definitions(model, point);
  walk->parent = point->parent;
  point->end = now(model);
  point->end_access = model->accesses.count;
  if (stmt == model->options.focus) model->focus = point;
}

static bool find_path(Walk *walk, IrBlock block) {
  EACH (stmt, block) {
    bool found = *stmt == walk->model->options.focus;
    IrBlock *child;
    for (int i = 0; !found && (child = ir_child(*stmt, i)); i++) found = find_path(walk, *child);
    if (!found) continue;
    PUSH(&walk->model->arena, walk->path, *stmt);
    return true;
  }
  return false;
}

Model *model_create(Unit *unit, IrFunction *function, ModelOptions options) {
  Model *model = NEW(&unit->arena, Model);
  *model = (Model){.unit = unit, .function = function, .options = options};
  arena_open(&model->arena, &unit->arena);
  model->terms.arena = model->variables.arena = &model->arena;
  Walk walk = {.model = model};
  EACH (parameter, function->parameters) note_extents(&walk, parameter->var, false);
  EACH (parameter, function->parameters) variable_of(model, parameter->var);
  if (function->territory) assume(&walk, FACT_CHECK, model_term(model, function->territory->promise));
  if (options.focus) find_path(&walk, function->body);
  walk_block(&walk, function->body, 0);
  return model;
}

void model_release(Model *model) {
  EACH (term, model->terms.all) {
    isl_pw_aff_free((*term)->value);
    isl_set_free((*term)->truth);
  }
  if (model->isl) model->unit->budgets_spent += isl_ctx_last_error(model->isl) == isl_error_quota;
  if (model->isl) isl_ctx_free(model->isl);
  arena_close(&model->arena);
}
