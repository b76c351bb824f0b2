// Puts the tasks of each block that can run side by side into a par, and leaves the others as plain code.
//
//   let a = f(n); check n > 0; let b = g(n)      check n > 0
//   let c = h(a); return b + c                   par { let a = f(n); let c = h(a) } and { let b = g(n) }
//                                                return b + c
#include "kernels/tasks/planner.h"
#include "kernels/tasks/tasks.h"

// Planning takes time in the square of a block's length, and a longer estimate costs too much to evaluate.
enum { LONGEST_BLOCK = 600, LARGEST_ESTIMATE = 400 };

// Work that data decides is taken to be enough, since a run soon learns when it is not.
static Estimate estimate_task(Unit *unit, const Region *region, IrBlock block, TaskOptions options) {
  const double largest_guess = 1e9;
  Estimate estimate = estimate_block(unit, region, block, options);
  IrExpr *enough = ir_float(unit, DOALL_F64, options.grain < largest_guess ? options.grain : largest_guess);
  if (expr_size(estimate.host) + expr_size(estimate.device) > LARGEST_ESTIMATE)
    return (Estimate){enough, ir_float(unit, DOALL_F64, 0), true};
  if (estimate.open) estimate.host = ir_max(estimate.host, enough);
  return estimate;
}

static IrExpr *total_of(Estimate estimate) {
  bool hosted = estimate.device->kind == EXPR_CONSTANT && estimate.device->constant.f64 == 0;
  return hosted ? estimate.host : ir_binary(OP_ADD, estimate.host, estimate.device);
}

// A par pays when the host has a grain of work, and a grain of all the work lies beside the longest task.
static void weigh(Unit *unit, IrStmt *par, const Task *tasks, TaskOptions options) {
  Region region = region_of(par);
  IrExpr *grain = ir_float(unit, DOALL_F64, options.grain), *host = NULL, *all = NULL, *longest = NULL;
  int certain = 0;
  for (int i = 0; i < par->par.tasks.count; i++) {
    Estimate estimate = estimate_task(unit, &region, par->par.branches.items[i], options);
    IrExpr *work = par->par.tasks.items[i].work = total_of(estimate);
    par->par.tasks.items[i].open = estimate.open;
    if (!tasks[i].overlaps) continue;
    certain += ir_is_bool(ir_at_most(grain, estimate.host), true);
    host = host ? ir_binary(OP_ADD, host, estimate.host) : estimate.host;
    all = all ? ir_binary(OP_ADD, all, work) : work;
    longest = longest ? ir_max(longest, work) : work;
  }
  if (certain > 1 || !host)
    par->par.worth = ir_bool(unit, certain > 1);
  else
    par->par.worth = ir_and(ir_at_most(grain, host), ir_at_most(grain, ir_binary(OP_SUB, all, longest)));
}

// The par of tasks `first` up to `end`, or NULL if it could never pay.
static IrStmt *par_of(Unit *unit, Tasks tasks, int first, int end, TaskOptions options) {
  IrBlock block = {0};
  IrBuilder b = ir_builder(unit, &block, NULL);
  IrStmt *par = ir_emit(&b, STMT_PAR);
  for (int i = first; i < end; i++) {
    const Task *task = &tasks.items[i];
    IrTask described = {.work = ir_float(unit, DOALL_F64, 0), .prints = task->prints};
    EACH (earlier, task->after)
      if (*earlier >= first) PUSH(&unit->arena, described.after, *earlier - first);
    EACH (stmt, task->stmts)
      if (!par->span.source) par->span = (*stmt)->span;
    PUSH(&unit->arena, par->par.branches, task->stmts);
    PUSH(&unit->arena, par->par.tasks, described);
  }
  weigh(unit, par, tasks.items + first, options);
  return ir_is_bool(par->par.worth, false) ? NULL : par;
}

static bool may_have_tasks(Unit *unit, IrBlock block, TaskOptions options) {
  if (block.count < 2 || block.count > LONGEST_BLOCK) return false;
  int weighty = estimate_count_weighty(unit, block, options), awaited = 0;
  for (int i = 0; weighty == 1 && i < block.count; i++)
    awaited += !estimate_is_weighty(unit, block.items[i], options) &&
               estimate_is_awaited(unit, block.items[i], options);
  return weighty + awaited > 1;
}

// A block with nothing worth a task stays exactly as it is.
static void extract_from(Unit *unit, IrFunction *function, IrBlock *block, TaskOptions options) {
  if (!may_have_tasks(unit, *block, options)) return;
  Tasks tasks = tasks_plan(unit, function, block, options);
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, NULL);
  bool gains = false;
  for (int first = 0, end = 1; first < tasks.count; first = end++) {
    while (!tasks.items[first].alone && end < tasks.count && !tasks.items[end].alone) end++;
    IrStmt *par = end - first > 1 ? par_of(unit, tasks, first, end, options) : NULL;
    if (par) ir_append(&b, par);
    for (int i = first; !par && i < end; i++) ir_append_all(&b, tasks.items[i].stmts);
    gains |= par != NULL;
  }
  if (gains) *block = result;
}

static void extract_inside(Unit *unit, IrFunction *function, IrBlock block, TaskOptions options) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    bool is_spread = stmt->kind == STMT_FOR && (stmt->loop.mode != LOOP_IN_ORDER || stmt->loop.on_host);
    if (is_spread || stmt->kind == STMT_COMBINE) continue;
    TaskOptions inner = options;
    inner.repeated |= stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT;
    for (int c = 0; ir_child(stmt, c); c++) {
      if (stmt->kind != STMT_PAR) extract_from(unit, function, ir_child(stmt, c), inner);
      extract_inside(unit, function, *ir_child(stmt, c), inner);
    }
  }
}

static void extract_function(Unit *unit, IrFunction *function) {
  TaskOptions options = {tasks_grain(unit), .launches = !function->on_host, .vectorised = function->on_host,
                         .repeated = function->called};
  extract_from(unit, function, &function->body, options);
  extract_inside(unit, function, function->body, options);
}

static bool forks_calls(IrStmt *stmt, void *context) {
  (void)context;
  int calling = 0;
  for (int c = 0; stmt->kind == STMT_PAR && ir_child(stmt, c); c++)
    calling += ir_contains(*ir_child(stmt, c), IR_KIND(STMT_CALL));
  return calling > 1;
}

// A recursion that branches fills the cores by itself, and its sections of one array cannot be on the device
// and on the host at once. So its loops stay on the host, if that lets its calls be tasks.
static void keep_branching_on_host(Unit *unit, IrFunctions functions) {
  IrFunctions tried = {0};
  EACH (item, functions) {
    IrFunction *function = *item;
    if (function->called && !function->overlapping && !function->on_host &&
        reach_fits_host(unit, function->body))
      PUSH(&unit->arena, tried, function);
  }
  EACH (function, tried) (*function)->on_host = true;
  EACH (function, tried) {
    IrFunction trial = **function;
    trial.body = ir_clone(unit, trial.body, NULL);
    extract_function(unit, &trial);
    (*function)->on_host = ir_any_stmt(trial.body, forks_calls, NULL);
  }
}

void tasks_extract(Unit *unit, IrFunction *entry, const Target *target) {
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions) {
    if ((*function)->called) tasks_hasten_base_cases(*function);
    if ((*function)->called) tasks_bound_depth(unit, *function);
    if (!(*function)->overlapping) tasks_spread_loops(unit, *function, target);
  }
  if (!target->always_launch) keep_branching_on_host(unit, functions);
  EACH (function, functions)
    if (!(*function)->overlapping) extract_function(unit, *function);
}
