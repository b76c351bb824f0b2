// The in-order command queue of a device. Commands are numbered from 1, so that memory can tell whether one
// that uses it may still be running.
#ifndef DOALL_QUEUE_H
#define DOALL_QUEUE_H

#include "runtime/device.h"
#include "runtime/profile.h"
#include "runtime/staging.h"

typedef struct {
  const Device *device;
  cl_context context; // NULL until the queue is opened
  bool until_exit;    // the context is left to the end of the process
  cl_command_queue commands;
  int64_t issued, finished; // the numbers of the last command queued, and of the last known to be over
  int64_t launches;
  cl_event last_launch; // kept only where waiting polls it, and for the profiler
  Staging staging;
  Profiler profiler;
  cl_program prepared; // built ahead of its first launch, or NULL
  char *prepared_source;
  _Atomic size_t small_bytes; // in the small blocks that its pools have made, with what each costs besides
} Queue;

// Opening costs milliseconds, so it waits until something needs the device.
bool queue_open(Queue *queue, doall_error *error);
void queue_close(Queue *queue);
void queue_forget_prepared(Queue *queue);
// Waits for the commands so far, and has the device time the later ones, or not.
bool queue_set_profiling(Queue *queue, bool on, doall_error *error);

bool queue_launch(Queue *queue, cl_kernel kernel, size_t groups, size_t group_size, doall_error *error);
// `source` must stay as it is until the command is over.
bool queue_upload(Queue *queue, cl_mem buffer, const void *source, size_t bytes, doall_error *error);
// This waits for the data.
bool queue_download(Queue *queue, cl_mem buffer, void *target, size_t bytes, doall_error *error);
// Returns once the command with this number is over.
bool queue_wait(Queue *queue, int64_t command, doall_error *error);

#endif
