#include "runtime/context.h"

#include "runtime/error.h"
#include "runtime/kernels.h"
#include "runtime/spread/devices.h"
#include "runtime/stack.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

int context_threads(int limit) {
  cpu_set_t allowed;
  int usable = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : (int)sysconf(_SC_NPROCESSORS_CONF);
  return limit > 0 && limit < usable ? limit : usable;
}

// A setting for tests, with which small arrays outgrow a device.
static void limit_memory(doall_device *device) {
  const char *setting = getenv("DOALL_DEVICE_BYTES");
  int64_t bytes = setting ? strtoll(setting, NULL, 10) : 0;
  if (bytes <= 0 || bytes >= device->memory_bytes) return;
  device->memory_bytes = bytes;
  if (device->buffer_limit > bytes / 4) device->buffer_limit = bytes / 4;
}

doall_context *doall_context_create(const doall_context_options *options, doall_error *error) {
  const doall_context_options defaults = {0};
  if (!options) options = &defaults;
  if (devices_are_asked(options)) return devices_create_context(options, error);
  Device device;
  if (!device_select(&device, options->device, error)) return NULL;
  limit_memory(&device.facts);
  if (device.facts.kind == DOALL_DEVICE_CPU && options->threads > 0 &&
      options->threads < device.facts.compute_units)
    device.facts.compute_units = options->threads;
  doall_context *context = malloc(sizeof *context);
  if (!context) {
    error_out_of_memory(error);
    return NULL;
  }
  *context =
      (doall_context){.references = 1, .device = device, .print = options->print, .user = options->user};
  context->stop = options->stop;
  context->threads = context_threads(options->threads);
  pthread_mutex_init(&context->lock, NULL);
  context->queue.device = &context->device;
  context->queue.until_exit = options->until_exit;
  pool_start(&context->pool, &context->queue);
  return context;
}

void context_leave(doall_context *context) {
  bool last = --context->references == 0;
  context_unlock(context);
  if (!last) return;
  doall_context_release(context->peer);
  block_release(context->status, &context->queue);
  pool_trim(&context->pool);
  queue_close(&context->queue);
  stack_release(context->stack);
  pthread_mutex_destroy(&context->lock);
  free(context);
}

void doall_context_release(doall_context *context) {
  if (!context) return;
  context_lock(context);
  context_leave(context);
}

const doall_device *doall_context_device(const doall_context *context) { return &context->device.facts; }

int64_t doall_context_launches(doall_context *context) {
  context_lock(context);
  int64_t launches = context->queue.launches;
  context_unlock(context);
  return launches;
}

void context_prepare_kernels(doall_context *context, const char *source) {
  context_lock(context);
  kernels_prepare(&context->queue, source);
  context_unlock(context);
}

void doall_context_trim(doall_context *context) {
  context_lock(context);
  pool_trim(&context->pool);
  stack_release(context->stack);
  context->stack = NULL;
  context_unlock(context);
}
