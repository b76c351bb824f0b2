#include "runtime/task.h"

static Task *task_of(doall_call *services) { return (Task *)services; }

static doall_call *take_turn(doall_call *services) {
  pthread_mutex_lock(task_of(services)->turn);
  return &task_of(services)->call->services;
}

static bool end_turn(doall_call *services, bool succeeded) {
  pthread_mutex_unlock(task_of(services)->turn);
  return succeeded;
}

// A failure is met again, and reported, in the task's turn.
static doall_array *create(doall_call *services, const doall_site *site, doall_type type, int rank,
                           const int64_t *shape) {
  Task *task = task_of(services);
  doall_context *context = task->call->context;
  doall_array *array = array_take_small(context, &task->pool, site, type, rank, shape);
  if (!array) {
    take_turn(services);
    array = array_create(context, site, type, rank, shape, task->call->error);
    end_turn(services, true);
  }
  if (array) array_link(array, &task->owned);
  return array;
}

static void release(doall_call *services, doall_array *array) {
  const Block *block = array->block;
  array_unlink(array);
  if (block->capacity <= BLOCK_SMALL_LIMIT && !block->buffer && !block->borrowed) {
    array_give(array, &task_of(services)->pool);
    return;
  }
  take_turn(services);
  array_release(array);
  end_turn(services, true);
}

static void swap(doall_call *services, doall_array *first, doall_array *second) {
  doall_call *call = take_turn(services);
  call->swap(call, first, second);
  end_turn(services, true);
}

// No other task can know of an array that this one has made.
static void *acquire(doall_call *services, doall_array *array, int mode) {
  if (array->owner == &task_of(services)->owned && !array->block->buffer)
    return block_on_host(array->block, mode);
  doall_call *call = take_turn(services);
  void *elements = call->acquire(call, array, mode);
  end_turn(services, true);
  return elements;
}

static bool launch(doall_call *services, int kernel, int64_t groups, int group_size,
                   const doall_argument *arguments, int count) {
  doall_call *call = take_turn(services);
  return end_turn(services, call->launch(call, kernel, groups, group_size, arguments, count));
}

static bool fail(doall_call *services, const doall_site *site, const int64_t *values) {
  doall_call *call = take_turn(services);
  return end_turn(services, call->fail(call, site, values));
}

static bool print_text(doall_call *services, const char *text) {
  doall_call *call = take_turn(services);
  return end_turn(services, call->print_text(call, text));
}

static bool print_value(doall_call *services, doall_type type, int rank, const int64_t *shape,
                        const void *elements) {
  doall_call *call = take_turn(services);
  return end_turn(services, call->print_value(call, type, rank, shape, elements));
}

static bool print_end(doall_call *services) {
  doall_call *call = take_turn(services);
  return end_turn(services, call->print_end(call));
}

// Code that checks a claim as it runs is never in a task.
void task_start(Task *task, Call *call, pthread_mutex_t *turn) {
  Pool *shared = &call->context->pool;
  *task = (Task){.services = {.workers = call->services.workers,
                              .stop = call->services.stop,
                              .create = create,
                              .release = release,
                              .swap = swap,
                              .shorten = call->services.shorten,
                              .shape = call->services.shape,
                              .acquire = acquire,
                              .launch = launch,
                              .fail = fail,
                              .print_text = print_text,
                              .print_value = print_value,
                              .print_end = print_end},
                 .call = call,
                 .turn = turn,
                 .pool = {.queue = shared->queue,
                          .shared = shared->shared,
                          .exact = shared->exact,
                          .memory_bytes = shared->memory_bytes}};
}

void task_end(Task *task) { pool_trim(&task->pool); }
