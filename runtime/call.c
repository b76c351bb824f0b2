#include "runtime/call.h"

#include "runtime/claims.h"
#include "runtime/clock.h"
#include "runtime/error.h"
#include "runtime/kernels.h"
#include "runtime/team.h"

#include <stdlib.h>
#include <string.h>

// Each queued command holds memory in the driver, so a long time loop may not run ahead without limit.
enum { QUEUE_DEPTH = 4096, STATUS_BYTES = DOALL_STATUS_WORDS * sizeof(int64_t) };

// What has been queued cannot be stopped, so a call that may be stopped queues only about this much time.
enum { STOPPING_NANOSECONDS = 200000000, FIRST_DEPTH = 8, DEPTH_GROWTH = 16 };

static const int never = 0;

static Call *call_of(doall_call *services) { return (Call *)services; }

static bool clear_status(doall_context *context, doall_error *error) {
  if (!block_to_host(context->status, &context->queue, DOALL_WRITE, error)) return false;
  memset(context->status->host, 0, STATUS_BYTES);
  return true;
}

static bool check_status(Call *call) {
  doall_context *context = call->context;
  if (!block_to_host(context->status, &context->queue, DOALL_READ, call->error)) return false;
  const int64_t *words = (const int64_t *)context->status->host;
  uint32_t site = (uint32_t)words[0];
  if (site == 0) return true;
  const doall_program *program = call->function->program;
  if (site <= (uint32_t)program->site_count)
    error_from_site(call->error, &program->sites[site - 1], words + 1);
  else
    doall_fail(call->error, DOALL_UNAVAILABLE,
               "a kernel damaged its status record; this is a bug in Doall, please report it");
  clear_status(context, call->error);
  return false;
}

bool call_settle(Call *call) {
  Queue *queue = &call->context->queue;
  if (call->checked < queue->issued) {
    call->checked = queue->issued;
    bool can_fail = call->function->program->kernels_can_fail && call->context->status;
    if ((can_fail && !check_status(call)) || !queue_wait(queue, queue->issued, call->error))
      call->failed = true;
  }
  return !call->failed;
}

// In order, a kernel's failure would have come before whatever the host does next.
static bool no_kernel_failed(Call *call) {
  return call->function->program->kernels_can_fail ? call_settle(call) : !call->failed;
}

static doall_array *create(doall_call *services, const doall_site *site, doall_type type, int rank,
                           const int64_t *shape) {
  Call *call = call_of(services);
  doall_array *array = array_create(call->context, site, type, rank, shape, call->error);
  if (array) array_link(array, &call->owned);
  return array;
}

void call_disown(doall_array *array) {
  array_unlink(array);
  array->owner = NULL;
  array->site = NULL;
}

static void release(doall_call *services, doall_array *array) {
  (void)services;
  call_disown(array);
  array_release(array);
}

// The application's memory must not end up in another array, which may be returned and is taken to be
// aligned. So before its first swap a wrapped array moves into the pool, until the end of the call.
static bool leave_home(Call *call, doall_array *array) {
  if (!array->block->borrowed) return true;
  Block *block = pool_take(&call->context->pool, array->block->bytes);
  if (!block) return error_out_of_memory(call->error);
  array->block = block;
  return array_copy_block(call->context, block, array->home, call->error);
}

static void swap(doall_call *services, doall_array *first, doall_array *second) {
  Call *call = call_of(services);
  if (!leave_home(call, first) || !leave_home(call, second)) {
    call->failed = true;
    return;
  }
  Block *block = first->block;
  first->block = second->block;
  second->block = block;
}

static void shorten(doall_call *services, doall_array *array, int64_t length) {
  (void)services;
  array->shape[0] = length;
  array->block->bytes = (size_t)(doall_array_count(array) * doall_type_size(array->type));
}

static void *acquire(doall_call *services, doall_array *array, int mode) {
  Call *call = call_of(services);
  Block *block = array->block;
  if (!call->failed && !block->buffer) return block_on_host(block, mode);
  if (call->failed || (block_obstacle(block, mode) > call->checked && !call_settle(call))) return NULL;
  return block_to_host(block, &call->context->queue, mode, call->error) ? block->host : NULL;
}

static bool prepare_kernels(Call *call) {
  doall_context *context = call->context;
  if (!context->status) {
    context->status = block_create(STATUS_BYTES, context->pool.shared, 0);
    if (!context->status) return error_out_of_memory(call->error);
    context->status->bytes = STATUS_BYTES;
    if (!clear_status(context, call->error)) return false;
  }
  doall_function *function = call->function;
  if (!function->kernels)
    function->kernels = kernels_build(&context->queue, function->program, function->binaries, call->error);
  return function->kernels && block_to_device(context->status, &context->queue, call->error);
}

static bool pass(Call *call, cl_kernel kernel, int index, size_t size, const void *value) {
  cl_int code = clSetKernelArg(kernel, (cl_uint)index, size, value);
  return code == CL_SUCCESS || error_from_driver(call->error, "clSetKernelArg", code);
}

static bool pass_arguments(Call *call, cl_kernel kernel, const doall_argument *arguments, int count) {
  bool passed = pass(call, kernel, 0, sizeof(cl_mem), &call->context->status->buffer);
  for (int index = 0; passed && index < count; index++) {
    const doall_argument *argument = &arguments[index];
    if (argument->array)
      passed = array_to_device(argument->array, call->error) &&
               pass(call, kernel, index + 1, sizeof(cl_mem), &argument->array->block->buffer);
    else
      passed = pass(call, kernel, index + 1, (size_t)argument->size, &argument->value);
  }
  return passed;
}

// Lets a full queue drain, and chooses its next depth from the time that took.
static bool pace(Call *call) {
  if (!call->context->stop) return call_settle(call);
  int64_t before = clock_nanoseconds();
  bool settled = call_settle(call);
  int64_t waited = clock_nanoseconds() - before;
  int64_t depth = 1 + call->depth * STOPPING_NANOSECONDS / (waited + STOPPING_NANOSECONDS / DEPTH_GROWTH);
  call->depth = depth < QUEUE_DEPTH ? depth : QUEUE_DEPTH;
  return settled;
}

static bool launch(doall_call *services, int index, int64_t groups, int group_size,
                   const doall_argument *arguments, int count) {
  Call *call = call_of(services);
  if (call->failed) return false;
  if (groups <= 0) return true;
  Queue *queue = &call->context->queue;
  if ((queue->issued - call->checked >= call->depth && !pace(call)) || *services->stop) return false;
  if (!prepare_kernels(call)) return false;
  cl_kernel kernel = call->function->kernels[index];
  if (!pass_arguments(call, kernel, arguments, count) ||
      !queue_launch(queue, kernel, (size_t)groups, (size_t)group_size, call->error))
    return false;
  profiler_add(&queue->profiler, queue->last_launch, call->function->program, index, groups, arguments,
               count);
  block_mark(call->context->status, queue, DOALL_WRITE);
  for (int next = 0; next < count; next++)
    if (arguments[next].array) block_mark(arguments[next].array->block, queue, arguments[next].mode);
  return true;
}

static bool fail(doall_call *services, const doall_site *site, const int64_t *values) {
  Call *call = call_of(services);
  return no_kernel_failed(call) && error_from_site(call->error, site, values);
}

// Starts a line, or separates the next item of one.
static bool print_item(Call *call) {
  if (call->line) return fputc(' ', call->line) != EOF || error_out_of_memory(call->error);
  if (!no_kernel_failed(call)) return false;
  call->line = open_memstream(&call->line_text, &call->line_length);
  return call->line || error_out_of_memory(call->error);
}

static bool print_text(doall_call *services, const char *text) {
  Call *call = call_of(services);
  return print_item(call) && (fputs(text, call->line) != EOF || error_out_of_memory(call->error));
}

static bool print_value(doall_call *services, doall_type type, int rank, const int64_t *shape,
                        const void *elements) {
  Call *call = call_of(services);
  if (!print_item(call)) return false;
  if (fflush(call->line) != 0) return error_out_of_memory(call->error);
  const char *newline = strrchr(call->line_text, '\n');
  doall_format_array(call->line, (int)strlen(newline ? newline + 1 : call->line_text), type, rank, shape,
                     elements);
  return true;
}

static void drop_line(Call *call) {
  if (!call->line) return;
  fclose(call->line);
  free(call->line_text);
  call->line = NULL;
}

static bool print_end(doall_call *services) {
  Call *call = call_of(services);
  if (!call->line && !print_item(call)) return false;
  if (fflush(call->line) != 0 || ferror(call->line)) return error_out_of_memory(call->error);
  if (call->context->print) call->context->print(call->context->user, call->line_text);
  drop_line(call);
  return true;
}

static bool fail_claim(Call *call) {
  return no_kernel_failed(call) && error_report(call->error, DOALL_RUN_FAILED, claims_message(call->claims));
}

static bool claim_begin(doall_call *services, const doall_site *site) {
  Call *call = call_of(services);
  if (!call->claims) call->claims = claims_create();
  if (!call->claims) return error_out_of_memory(call->error);
  return claims_begin(call->claims, site) || fail_claim(call);
}

static void claim_step(doall_call *services, int64_t iteration) {
  claims_step(call_of(services)->claims, iteration);
}

static bool claim_access(doall_call *services, const doall_site *site, doall_access access,
                         const void *address, int rank, const int64_t *index) {
  Call *call = call_of(services);
  return !call->claims || claims_access(call->claims, site, access, address, rank, index) || fail_claim(call);
}

static void claim_forget(doall_call *services, const void *address, size_t bytes) {
  if (call_of(services)->claims) claims_forget(call_of(services)->claims, address, bytes);
}

static void claim_end(doall_call *services) { claims_end(call_of(services)->claims); }

void call_start(Call *call, doall_function *function, doall_error *error) {
  doall_context *context = function->context;
  *call = (Call){
      .services = {.workers = context->device.facts.compute_units,
                   .stop = context->stop ? context->stop : &never,
                   .create = create,
                   .release = release,
                   .swap = swap,
                   .shorten = shorten,
                   .shape = doall_array_shape,
                   .acquire = acquire,
                   .launch = launch,
                   .fail = fail,
                   .print_text = print_text,
                   .print_value = print_value,
                   .print_end = print_end,
                   .claim_begin = claim_begin,
                   .claim_step = claim_step,
                   .claim_access = claim_access,
                   .claim_forget = claim_forget,
                   .claim_end = claim_end,
                   .share = team_first_share(context->threads),
                   .fork = team_fork},
      .function = function,
      .context = context,
      .error = error,
      .checked = context->queue.issued,
      .depth = context->stop ? FIRST_DEPTH : QUEUE_DEPTH,
  };
}

void call_end(Call *call) {
  for (doall_array *array = call->owned, *next; array; array = next) {
    next = array->next;
    array_release(array);
  }
  if (call->claims) claims_release(call->claims);
  drop_line(call);
}
