// A device with its queue and its memory.
#ifndef DOALL_CONTEXT_H
#define DOALL_CONTEXT_H

#include "runtime/pool.h"

#include <pthread.h>

struct doall_context {
  pthread_mutex_t lock;
  int64_t references; // the application's, and one for each array and function that it holds
  Device device;
  Queue queue;
  Pool pool;
  Block *status; // the record that kernels report failures in; NULL until the first launch
  void *stack;   // for recursive programs; NULL until the first
  int threads;   // the most that tasks may use
  void (*print)(void *user, const char *line);
  void *user;
  const volatile int *stop;   // the application's flag, or NULL
  struct doall_cluster *link; // to the other places: the cluster or, during a call, the peers; or NULL
  doall_context *peer;        // of the next device, or NULL
  int64_t bytes_sent;         // between the devices
  struct Attempt *attempt;    // of a call that may start again, streaming; or NULL
};

static inline void context_lock(doall_context *context) { pthread_mutex_lock(&context->lock); }
static inline void context_unlock(doall_context *context) { pthread_mutex_unlock(&context->lock); }
// Builds the OpenCL C of a function that is about to be created, so that its first launch need not.
void context_prepare_kernels(doall_context *context, const char *source);
// How many of the CPUs that this process may use fit within a limit, which is 0 for none.
int context_threads(int limit);
// Gives up a reference and the lock.
void context_leave(doall_context *context);

#endif
