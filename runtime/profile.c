#include "runtime/profile.h"

#include "runtime/context.h"
#include "runtime/error.h"

#include <stdlib.h>

static bool make_room(Profiler *profiler) {
  if (profiler->profile.launch_count < profiler->capacity) return true;
  size_t capacity = 2 * (size_t)profiler->capacity + 64;
  doall_launch_record *launches = realloc(profiler->profile.launches, capacity * sizeof *launches);
  if (launches) profiler->profile.launches = launches;
  cl_event *events = launches ? realloc(profiler->events, capacity * sizeof(cl_event)) : NULL;
  if (!events) return false;
  profiler->events = events;
  profiler->capacity = (int64_t)capacity;
  return true;
}

void profiler_add(Profiler *profiler, cl_event event, const doall_program *program, int kernel,
                  int64_t groups, const doall_argument *arguments, int count) {
  if (!profiler->on) return;
  if (!make_room(profiler)) {
    profiler->incomplete = true;
    return;
  }
  doall_launch_record record = {.program = program, .kernel = kernel, .groups = groups};
  for (const doall_argument *argument = arguments; count-- > 0; argument++) {
    const doall_array *array = argument->array;
    int64_t bytes = array ? doall_array_count(array) * doall_type_size(doall_array_type(array)) : 0;
    if (argument->mode & DOALL_READ) record.bytes_read += bytes;
    if (argument->mode & DOALL_WRITE) record.bytes_written += bytes;
  }
  clRetainEvent(event);
  profiler->events[profiler->profile.launch_count] = event;
  profiler->profile.launches[profiler->profile.launch_count++] = record;
}

static cl_ulong moment(Profiler *profiler, cl_event event, cl_profiling_info which) {
  cl_ulong nanoseconds = 0;
  if (clGetEventProfilingInfo(event, which, sizeof nanoseconds, &nanoseconds, NULL) != CL_SUCCESS)
    profiler->incomplete = true;
  return nanoseconds;
}

void profiler_collect(Profiler *profiler) {
  for (; profiler->timed < profiler->profile.launch_count; profiler->timed++) {
    cl_event event = profiler->events[profiler->timed];
    doall_launch_record *record = &profiler->profile.launches[profiler->timed];
    if (profiler->timed == 0) profiler->epoch = moment(profiler, event, CL_PROFILING_COMMAND_QUEUED);
    record->start_ns = (int64_t)(moment(profiler, event, CL_PROFILING_COMMAND_START) - profiler->epoch);
    record->end_ns = (int64_t)(moment(profiler, event, CL_PROFILING_COMMAND_END) - profiler->epoch);
    clReleaseEvent(event);
  }
}

void profiler_clear(Profiler *profiler) {
  profiler_collect(profiler);
  free(profiler->events);
  free(profiler->profile.launches);
  *profiler = (Profiler){0};
}

bool doall_profile_start(doall_context *context, doall_error *error) {
  context_lock(context);
  profiler_clear(&context->queue.profiler);
  bool started = queue_set_profiling(&context->queue, true, error);
  context_unlock(context);
  return started;
}

bool doall_profile_finish(doall_context *context, doall_profile *profile, doall_error *error) {
  context_lock(context);
  Profiler *profiler = &context->queue.profiler;
  bool finished = queue_set_profiling(&context->queue, false, error);
  if (finished && profiler->incomplete)
    finished =
        doall_fail(error, DOALL_UNAVAILABLE, "%s could not time every launch", context->device.facts.name);
  *profile = finished ? profiler->profile : (doall_profile){0};
  if (finished) profiler->profile.launches = NULL;
  profiler_clear(profiler);
  context_unlock(context);
  return finished;
}
