// The state of one fork: which of its tasks are ready, and which of those should start next. The callers of
// these functions hold the team's lock.
#ifndef DOALL_FORK_H
#define DOALL_FORK_H

#include "runtime/task.h"

// Nanoseconds in a program's own code: over all its tasks, and along its longest path.
typedef struct {
  int64_t total, longest;
} Effort;

// A task that has started.
typedef struct {
  Task task; // first, so that the program's pointer is the running task's
  struct Team *team;
  struct Fork *fork, *inner; // the fork that it belongs to, and the one that it is waiting for
  int64_t waited;            // nanoseconds in its own forks
  Effort effort;
} Running;

typedef struct {
  int waiting;    // for how many other tasks; negative once it has started, or been dropped
  double urgency; // the work along the longest path that starts with it
  Running *running;
} Spark;

typedef struct Fork {
  const doall_fork *plan;
  Spark *sparks;
  Running *owner; // NULL for the outermost
  int ready, unfinished;
  bool failed;
  int64_t share, started;
  Effort effort;
  doall_array *owned; // what its finished tasks have left
  struct Fork *next;
} Fork;

// There is room in `sparks` for each task.
void fork_start(Fork *fork, const doall_fork *plan, Spark *sparks);
// Starts one of the ready tasks, and returns its number.
int fork_take(Fork *fork, Running *running);
void fork_finish(Fork *fork, int task, bool succeeded);
bool fork_is_within(const Fork *fork, const Fork *outer);

#endif
