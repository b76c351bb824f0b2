// The services of one task. Its small arrays are its own affair, and for everything else it takes its turn at
// the call.
#ifndef DOALL_TASK_H
#define DOALL_TASK_H

#include "runtime/call.h"

typedef struct {
  doall_call services; // first, so that the program's pointer is the task's
  Call *call;
  pthread_mutex_t *turn; // held while a task uses the call, the context or the device
  Pool pool;
  doall_array *owned; // a list
} Task;

void task_start(Task *task, Call *call, pthread_mutex_t *turn);
// The task still owns its arrays.
void task_end(Task *task);

#endif
