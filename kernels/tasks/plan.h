// Cuts a block into tasks: sequences of statements, and the essential dependences between them.
#ifndef DOALL_TASKS_PLAN_H
#define DOALL_TASKS_PLAN_H

#include "frontend/ir/ir.h"

// One side of an `if`.
typedef struct {
  IrStmt *branch;   // it has the position and the origin of the user's `if`
  IrVar *condition; // a value that an earlier task defines, or that comes from outside the block
  bool taken;
} TaskChoice;
typedef LIST(TaskChoice) TaskChoices;

typedef struct {
  IrBlock stmts;       // those that the planner made up have no origin
  TaskChoices choices; // what its main statements are control dependent on, from the outside in
  IrIndices after;     // the earlier tasks that it must wait for, and that no other of them waits for
  bool alone;          // every other task comes before it or after it
  bool overlaps;       // it is worth a task, and so is another that may be running at the same time
  bool prints;
} Task;
typedef LIST(Task) Tasks;

typedef struct {
  double grain;    // a task with fewer simple operations is merged into others; 0 merges only sequences
  bool launches;   // parallel loops may become kernels, which take their arrays whole
  bool vectorised; // or they are vector code on the host
  bool repeated;   // the block is inside a loop or a recursion, so it gets no array that it did not ask for
} TaskOptions;

// The tasks of a block of `function`, at any stage before mapping. They hold copies of its statements, and
// running them in their order means what the block does. A loop or a call is one statement.
Tasks tasks_plan(Unit *unit, IrFunction *function, IrBlock *block, TaskOptions options);

#endif
