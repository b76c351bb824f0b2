// Guesses a territory and proves it by induction: if each recursive call keeps the promise and stays inside
// its own territory, then this call stays inside its territory too.
//
//   fn sort(inout a: i64[n], lo: i64, hi: i64)      promise 0 <= lo <= hi <= n; touches only a[lo:hi]
#include "frontend/depend/territory.h"
#include "frontend/depend/invariant.h"
#include "frontend/ir/build.h"

#include <isl/options.h>

enum { BUDGET = 4000000, MOST_INDICES = 10 };

typedef struct {
  Unit *unit;
  isl_ctx *isl;
  IrFunction *function;
  IrExprs indices; // the integer parameters that are not sizes
  IrExprs clauses; // of the promise
  Box *boxes;
  Moments moments;
} Search;

IrExpr *territory_at_call(const IrStmt *call, IrExpr *expr) {
  IrRenaming renaming = {0};
  for (int i = 0; i < call->call.arguments.count; i++) {
    const IrParameter *parameter = &call->call.function->parameters.items[i];
    const IrOperand *argument = &call->call.arguments.items[i];
    if (!argument->var) ir_rename_value(&renaming, parameter->var, argument->value);
    for (int d = 0, kept = 0; argument->var && d < argument->var->rank; d++)
      if (argument->length[d]) ir_rename_value(&renaming, parameter->actual[kept++], argument->length[d]);
  }
  return ir_renamed(&renaming, expr);
}

static bool is_recursion(const Search *search, const IrStmt *stmt) {
  return stmt->kind == STMT_CALL && stmt->call.function == search->function;
}

// Whether one subscript of one array stays in an interval.
typedef struct {
  const Search *search;
  IrVar *array;
  int dimension;
  Interval interval;
  bool guessing; // recursive calls are taken to touch the same interval of whatever they are given
  isl_set *state;
  bool holds;
  bool used; // an access can happen, so the interval does not hold merely because nothing is touched
} Trial;

static void require(Trial *trial, IrExpr *condition) {
  trial->holds = trial->holds && state_proves(trial->state, condition);
}

static void note_use(Trial *trial) {
  trial->used = trial->used || !state_proves(trial->state, ir_bool(trial->search->unit, false));
}

static void require_element(Trial *trial, IrExpr *subscript) {
  note_use(trial);
  require(trial,
          ir_and(ir_at_most(trial->interval.low, subscript), ir_less(subscript, trial->interval.high)));
}

static bool try_load(IrExpr *expr, void *context) {
  Trial *trial = context;
  if (expr->kind == EXPR_LOAD && expr->var == trial->array)
    require_element(trial, expr->operands[trial->dimension]);
  return false;
}

static void try_slot(IrExpr **slot, bool written, void *trial) {
  (void)written;
  ir_any_expr(*slot, try_load, trial);
}

static void try_whole(IrVar **slot, bool written, void *context) {
  (void)written;
  Trial *trial = context;
  trial->holds &= *slot != trial->array;
}

static void try_section(Trial *trial, IrStmt *stmt, int index) {
  const IrOperand *section = &ir_operands(stmt)->items[index];
  int d = trial->dimension, kept = 0;
  if (!section->length[d]) return require_element(trial, section->start[d]);
  for (int earlier = 0; earlier < d; earlier++) kept += section->length[earlier] != NULL;
  Interval part = {0};
  if (is_recursion(trial->search, stmt))
    part = trial->guessing ? trial->interval : trial->search->boxes[index].sides[kept];
  else
    note_use(trial);
  IrExpr *low = part.low ? territory_at_call(stmt, part.low) : ir_int(trial->search->unit, 0);
  IrExpr *high = part.low ? territory_at_call(stmt, part.high) : section->length[d];
  IrExpr *inside = ir_and(ir_at_most(trial->interval.low, ir_binary(OP_ADD, section->start[d], low)),
                          ir_at_most(ir_binary(OP_ADD, section->start[d], high), trial->interval.high));
  trial->holds &= ir_is_int(section->step[d], 1);
  require(trial, ir_or(ir_at_most(high, low), inside));
}

// `given` is a further condition on the parameters.
static bool stays_inside(Trial trial, IrExpr *given) {
  trial.holds = true;
  EACH (moment, trial.search->moments) {
    IrOperands *operands = ir_operands(moment->stmt);
    trial.state = state_assume(isl_set_copy(moment->state), given, true);
    ir_visit_slots(moment->stmt, try_slot, &trial);
    if (!operands) ir_visit_wholes(moment->stmt, try_whole, &trial);
    for (int i = 0; operands && i < operands->count; i++)
      if (operands->items[i].var == trial.array) try_section(&trial, moment->stmt, i);
    isl_set_free(trial.state);
    if (!trial.holds) return false;
  }
  return trial.used;
}

static bool calls_keep(const Search *search, IrExpr *clause, IrExpr *given) {
  EACH (moment, search->moments) {
    if (!is_recursion(search, moment->stmt)) continue;
    IrExpr *kept = ir_or(ir_not(given), territory_at_call(moment->stmt, clause));
    if (!state_proves(moment->state, kept)) return false;
  }
  return true;
}

static void add_clause(Unit *unit, IrExprs *clauses, IrExpr *clause) {
  if (!ir_has_expr(*clauses, clause)) PUSH(&unit->arena, *clauses, clause);
}

// Sums of indices like this one do not wrap.
static void add_moderation(Unit *unit, IrExprs *clauses, IrExpr *index) {
  int bytes = doall_type_size(ir_is_op(index, OP_CAST) ? index->operands[0]->type : index->type);
  int64_t limit = bytes < 8 ? ((int64_t)1 << (8 * bytes - 2)) - 1 : 2 * DOALL_EXTENT_LIMIT;
  add_clause(unit, clauses, ir_at_most(ir_int(unit, -limit), index));
  add_clause(unit, clauses, ir_at_most(index, ir_int(unit, limit)));
}

// A base case such as `if hi - lo <= 1 { return a[lo] }` stays only inside an interval that is not empty.
static bool guess_interval(Search *search, int parameter, int d, Interval interval, IrExpr *other) {
  Unit *unit = search->unit;
  const IrParameter *array = &search->function->parameters.items[parameter];
  Trial trial = {search, array->var, d, interval, .guessing = true};
  IrExpr *filled = ir_less(interval.low, interval.high);
  bool always = stays_inside(trial, ir_bool(unit, true));
  if (!always && !(calls_keep(search, filled, filled) && stays_inside(trial, filled))) return false;
  search->boxes[parameter].sides[d] = interval;
  add_moderation(unit, &search->clauses, interval.low);
  add_moderation(unit, &search->clauses, other);
  add_clause(unit, &search->clauses, ir_at_most(ir_int(unit, 0), interval.low));
  add_clause(unit, &search->clauses, always ? ir_at_most(interval.low, interval.high) : filled);
  add_clause(unit, &search->clauses, ir_at_most(interval.high, array->actual[d]->ref));
  return true;
}

// One index is the start, and another is the end, the last or the length.
static void guess_side(Search *search, int parameter, int d) {
  EACH (low, search->indices)
    EACH (other, search->indices) {
      IrExpr *ends[] = {*other, ir_binary(OP_ADD, *other, ir_int(search->unit, 1)),
                        ir_binary(OP_ADD, *low, *other)};
      for (size_t i = 0; low != other && i < sizeof ends / sizeof *ends; i++)
        if (guess_interval(search, parameter, d, (Interval){*low, ends[i]}, *other)) return;
    }
}

static void analyse(Search *search, IrExprs assumed) {
  invariant_release(&search->moments, 0);
  search->moments = invariant_find(search->isl, search->unit, search->function, assumed);
}

static void guess(Search *search) {
  IrExprs moderate = {0};
  EACH (index, search->indices) add_moderation(search->unit, &moderate, *index);
  analyse(search, moderate);
  for (int i = 0; i < search->function->parameters.count; i++)
    for (int d = 0; d < search->function->parameters.items[i].var->rank; d++) guess_side(search, i, d);
}

// These two return whether they dropped anything, on which the rest may have depended.
static bool drop_clauses(Search *search) {
  IrExprs kept = {0};
  EACH (clause, search->clauses)
    if (calls_keep(search, *clause, ir_bool(search->unit, true))) PUSH(&search->unit->arena, kept, *clause);
  bool dropped = kept.count < search->clauses.count;
  search->clauses = kept;
  return dropped;
}

static bool drop_sides(Search *search) {
  bool dropped = false;
  for (int i = 0; i < search->function->parameters.count; i++) {
    IrVar *array = search->function->parameters.items[i].var;
    for (int d = 0; d < array->rank; d++) {
      Interval *side = &search->boxes[i].sides[d];
      if (!side->low) continue;
      if (state_proves(search->moments.items[0].state, ir_at_most(ir_int(search->unit, 0), side->low)) &&
          stays_inside((Trial){search, array, d, *side, .guessing = false}, ir_bool(search->unit, true)))
        continue;
      *side = (Interval){0};
      dropped = true;
    }
  }
  return dropped;
}

static bool note_scalar(IrExpr *expr, void *vars) {
  if ((expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD) && !expr->count && expr->type == DOALL_I64)
    ir_add_var(vars, expr->var);
  return false;
}

// The scalars from which the arguments of recursive calls are computed.
static IrVars sources_of_arguments(const Search *search) {
  IrVars sources = {0};
  for (int i = search->moments.count - 1; i >= 0; i--) {
    IrStmt *stmt = search->moments.items[i].stmt;
    if (stmt->kind == STMT_LET && ir_has_var(sources, stmt->let.var))
      ir_any_expr(stmt->let.value, note_scalar, &sources);
    if (!is_recursion(search, stmt)) continue;
    EACH (argument, stmt->call.arguments)
      if (!argument->var) ir_any_expr(argument->value, note_scalar, &sources);
  }
  return sources;
}

static void state_order(IrBuilder *b, isl_set *state, IrVar *lesser, IrVar *greater) {
  if (lesser == greater || lesser->space != SPACE_CELL || greater->space != SPACE_CELL) return;
  for (int margin = -1; margin <= 1 && state_knows(state, lesser) && state_knows(state, greater); margin++) {
    IrExpr *order = ir_at_most(lesser->ref, ir_binary(OP_ADD, greater->ref, ir_int(b->unit, margin)));
    if (!state_proves(state, order)) continue;
    return ir_check(b, order,
                    "two indices are not in the order that the compiler proved: please report that bug", NULL,
                    0);
  }
}

// A model forgets where a loop leaves two indices, such as the ends of the middle part of a partition. So
// their order is stated before the next call, as a check that cannot fail.
static void state_orders(const Search *search) {
  IrVars sources = sources_of_arguments(search);
  bool moved = false;
  EACH (moment, search->moments) {
    moved |= moment->stmt->kind == STMT_FOR || moment->stmt->kind == STMT_REPEAT;
    if (!moved || !is_recursion(search, moment->stmt)) continue;
    moved = false;
    IrBlock result = {0};
    IrBuilder b = ir_builder(search->unit, &result, moment->stmt);
    EACH (stmt, *moment->block) {
      for (int i = 0; *stmt == moment->stmt && i < sources.count * sources.count; i++)
        state_order(&b, moment->state, sources.items[i / sources.count], sources.items[i % sources.count]);
      ir_append(&b, *stmt);
    }
    *moment->block = result;
  }
}

static void remove_checks(const Search *search) {
  EACH (moment, search->moments) {
    if (moment->stmt->kind != STMT_CHECK || !state_proves(moment->state, moment->stmt->check.condition))
      continue;
    IrBlock rest = {0};
    EACH (stmt, *moment->block)
      if (*stmt != moment->stmt) PUSH(&search->unit->arena, rest, *stmt);
    *moment->block = rest;
  }
}

static void prove(Search *search) {
  do analyse(search, search->clauses);
  while (drop_clauses(search));
  while (drop_sides(search)) continue;
  remove_checks(search);
  if (!search->clauses.count) return;
  state_orders(search);
  Territory *territory = NEW(&search->unit->arena, Territory);
  *territory = (Territory){ir_bool(search->unit, true), search->boxes};
  EACH (clause, search->clauses) territory->promise = ir_and(territory->promise, *clause);
  search->function->territory = territory;
}

void territory_find(Unit *unit, IrFunction *function) {
  Search search = {.unit = unit, .function = function};
  bool has_array = false;
  EACH (parameter, function->parameters) {
    IrVar *var = parameter->var;
    has_array |= var->rank > 0;
    if (var->space == SPACE_VALUE && doall_type_is_integer(var->type) && !var->is_size)
      PUSH(&unit->arena, search.indices, ir_cast(DOALL_I64, var->ref));
  }
  bool guesses = search.indices.count > 1 && search.indices.count <= MOST_INDICES;
  bool loops = ir_contains(function->body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT));
  if (!has_array || !(guesses || loops) || unit->arena.starved) return;
  search.isl = isl_ctx_alloc();
  if (!search.isl) longjmp(*unit->arena.exhausted, 1);
  isl_options_set_on_error(search.isl, ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(search.isl, BUDGET);
  search.boxes = NEW_ARRAY(&unit->arena, Box, function->parameters.count);
  if (guesses) guess(&search);
  prove(&search);
  invariant_release(&search.moments, 0);
  isl_ctx_free(search.isl);
}
