#include "runtime/queue.h"

#include "runtime/clock.h"
#include "runtime/error.h"

#include <sched.h>
#include <stdlib.h>

enum { POLL_NANOSECONDS = 200000 };

static void forget_launch(Queue *queue) {
  if (queue->last_launch) clReleaseEvent(queue->last_launch);
  queue->last_launch = NULL;
}

bool queue_open(Queue *queue, doall_error *error) {
  if (queue->commands) return true;
  const Device *device = queue->device;
  if (!device->id) return doall_fail(error, DOALL_UNAVAILABLE, "the interpreter cannot run OpenCL kernels");
  cl_int code = CL_SUCCESS;
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
  if (!queue->context) queue->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &code);
  if (code != CL_SUCCESS) return error_from_driver(error, "clCreateContext", code);
  cl_command_queue_properties timing = queue->profiler.on ? CL_QUEUE_PROFILING_ENABLE : 0;
  queue->commands = clCreateCommandQueue(queue->context, device->id, timing, &code);
  return code == CL_SUCCESS || error_from_driver(error, "clCreateCommandQueue", code);
}

static void close_commands(Queue *queue) {
  forget_launch(queue);
  staging_release(&queue->staging, queue->commands);
  queue->staging = (Staging){0};
  if (queue->commands) clReleaseCommandQueue(queue->commands);
  queue->commands = NULL;
}

void queue_forget_prepared(Queue *queue) {
  if (queue->prepared) clReleaseProgram(queue->prepared);
  free(queue->prepared_source);
  queue->prepared = NULL;
  queue->prepared_source = NULL;
}

void queue_close(Queue *queue) {
  profiler_clear(&queue->profiler);
  close_commands(queue);
  queue_forget_prepared(queue);
  if (queue->context && !queue->until_exit) clReleaseContext(queue->context);
}

// Whether a queue times its commands is fixed when it is created.
bool queue_set_profiling(Queue *queue, bool on, doall_error *error) {
  bool was_open = queue->commands;
  if (!queue_wait(queue, queue->issued, error)) return false;
  profiler_collect(&queue->profiler);
  close_commands(queue);
  queue->profiler.on = on;
  return !was_open || queue_open(queue, error);
}

bool queue_launch(Queue *queue, cl_kernel kernel, size_t groups, size_t group_size, doall_error *error) {
  size_t items = groups * group_size;
  forget_launch(queue);
  cl_event *event = queue->device->shares_memory || queue->profiler.on ? &queue->last_launch : NULL;
  cl_int code = clEnqueueNDRangeKernel(queue->commands, kernel, 1, NULL, &items, &group_size, 0, NULL, event);
  if (code != CL_SUCCESS) return error_from_driver(error, "clEnqueueNDRangeKernel", code);
  queue->issued++;
  queue->launches++;
  code = clFlush(queue->commands);
  return code == CL_SUCCESS || error_from_driver(error, "clFlush", code);
}

bool queue_upload(Queue *queue, cl_mem buffer, const void *source, size_t bytes, doall_error *error) {
  cl_int code =
      staging_takes(&queue->staging, queue->context, queue->commands, bytes)
          ? staging_upload(&queue->staging, queue->commands, buffer, source, bytes)
          : clEnqueueWriteBuffer(queue->commands, buffer, CL_FALSE, 0, bytes, source, 0, NULL, NULL);
  if (code != CL_SUCCESS) return error_from_driver(error, "clEnqueueWriteBuffer", code);
  queue->profiler.profile.bytes_to_device += (int64_t)bytes;
  queue->issued++;
  return true;
}

bool queue_download(Queue *queue, cl_mem buffer, void *target, size_t bytes, doall_error *error) {
  cl_int code = staging_takes(&queue->staging, queue->context, queue->commands, bytes)
                    ? staging_download(&queue->staging, queue->commands, buffer, target, bytes)
                    : clEnqueueReadBuffer(queue->commands, buffer, CL_TRUE, 0, bytes, target, 0, NULL, NULL);
  if (code != CL_SUCCESS) return error_from_driver(error, "clEnqueueReadBuffer", code);
  queue->profiler.profile.bytes_to_host += (int64_t)bytes;
  queue->finished = queue->issued;
  return true;
}

// PoCL puts a waiting thread to sleep, and waking it takes longer than a short kernel does. So the wait
// starts by polling, while yielding this CPU to any worker that wants it.
static void poll_briefly(cl_event event) {
  for (int64_t deadline = clock_nanoseconds() + POLL_NANOSECONDS; clock_nanoseconds() < deadline;
       sched_yield()) {
    cl_int state = CL_COMPLETE;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state <= CL_COMPLETE) return;
  }
}

bool queue_wait(Queue *queue, int64_t command, doall_error *error) {
  if (command <= queue->finished) return true;
  if (queue->last_launch && queue->device->shares_memory) poll_briefly(queue->last_launch);
  forget_launch(queue);
  cl_int code = clFinish(queue->commands);
  if (code != CL_SUCCESS) return error_from_driver(error, "clFinish", code);
  profiler_collect(&queue->profiler);
  queue->finished = queue->issued;
  return true;
}
