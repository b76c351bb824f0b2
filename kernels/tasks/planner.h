// What the steps of task extraction share.
#ifndef DOALL_TASKS_PLANNER_H
#define DOALL_TASKS_PLANNER_H

#include "kernels/schedule/graph.h"
#include "kernels/schedule/passes.h"
#include "kernels/tasks/plan.h"

// estimate.c: work in simple operations, as f64 expressions that can be evaluated before a region.
typedef struct {
  IrExpr *host, *device;
  bool open; // a recursion or a loop in it ends only when data says so, so `host` is a guess
} Estimate;

Estimate estimate_block(Unit *unit, const Region *region, IrBlock block, TaskOptions options);
// The host's work as a number, which is infinite when only a run can tell.
double estimate_size(Estimate estimate);
// Whether a statement may be a task, or the heart of one, rather than a trifle that joins another.
bool estimate_is_weighty(Unit *unit, IrStmt *stmt, TaskOptions options);
// Whether the host would wait for a kernel of the statement to leave a scalar, and could work meanwhile.
bool estimate_is_awaited(Unit *unit, IrStmt *stmt, TaskOptions options);
int estimate_count_weighty(Unit *unit, IrBlock block, TaskOptions options);

// reach.c: what a block does, itself or through the functions that it calls.
IrFunctions reach_functions(Unit *unit, IrBlock block); // the first stands for the block itself
bool reach_fits_host(Unit *unit, IrBlock block);        // no large product, which only a kernel does well
bool reach_contains(Unit *unit, IrBlock block, unsigned kinds);
bool reach_launches(Unit *unit, IrBlock block); // whether a parallel loop there may become a kernel

// split.c: gives each statement under an `if` a test of its own.
void split_branches(Unit *unit, IrBlock *block, TaskOptions options);

// rename.c: removes anti and output dependences, and those between commutative updates.
void rename_storage(Unit *unit, IrBlock *block, TaskOptions options);
// Appends a block that only updates a cell by `op`, changed to update a cell of its own, which is added
// after.
void rename_updates(IrBuilder *b, IrBlock block, IrVar *cell, IrOp op);

// guards.c: the part of a check that need not wait for the result that it is about.
typedef struct {
  int source;                 // the statement that makes the result, or -1 if the check has no such part
  IrExpr *condition, *extent; // the part, and the value to show if it fails
} EarlyCheck;
EarlyCheck guards_find_early(Unit *unit, IrBlock block, int at);
void guards_check_early(Unit *unit, IrBlock *block); // puts each such part before its source

// graph.c: the statements of a block, between an empty first node and an empty last one.
typedef struct {
  IrStmt *stmt;
  TaskChoices choices;
  double size;  // as estimate_size
  bool barrier; // it stays between the statements before it and those after it
  bool prints;
  bool risky;  // it may fail, or never end
  bool anchor; // the other nodes gather round these
} TaskNode;

typedef struct {
  TaskNode *nodes;
  int count;
  Graph needs; // closed; from each node to those that must wait for it
} TaskGraph;

bool task_choices_exclude(TaskChoices first, TaskChoices second);
// `stmts` stand in for `block`.
TaskGraph task_graph_build(Unit *unit, IrFunction *function, IrBlock *block, IrBlock stmts,
                           TaskOptions options);

#endif
