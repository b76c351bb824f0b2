// Calling a program: checking its arguments, running it, and handing its results over.
#include "runtime/call.h"
#include "runtime/error.h"
#include "runtime/kernels.h"
#include "runtime/spread/spread.h"
#include "runtime/stack.h"

#include <stdlib.h>

doall_function *doall_function_create(doall_context *context, const doall_program *program,
                                      doall_error *error) {
  if (program->kernels_use_f64 && !context->device.facts.has_f64) {
    doall_fail(error, DOALL_UNAVAILABLE,
               "`%s` computes with f64, which %s does not support\nhelp: use f32, or another device such as "
               "`--device cpu`",
               program->name, context->device.facts.name);
    return NULL;
  }
  doall_function *function = malloc(sizeof *function);
  if (!function) {
    error_out_of_memory(error);
    return NULL;
  }
  *function = (doall_function){.context = context, .program = program};
  context_lock(context);
  context->references++;
  context_unlock(context);
  return function;
}

void doall_function_release(doall_function *function) {
  if (!function) return;
  doall_function_release(function->peer);
  context_lock(function->context);
  kernels_release(function->kernels, function->program->kernel_count);
  context_leave(function->context);
  free(function);
}

const doall_program *doall_function_program(const doall_function *function) { return function->program; }

static bool check_argument(const doall_context *context, const doall_parameter *parameter,
                           const doall_array *array, doall_error *error) {
  if (!array || array->context != context)
    return doall_fail(error, DOALL_BAD_INPUT, "`%s` needs an array of the function's own context",
                      parameter->name);
  if (array->type == parameter->type && array->rank == parameter->rank) return true;
  return doall_fail(error, DOALL_BAD_INPUT, "`%s` needs %s of rank %d, but was given %s of rank %d",
                    parameter->name, doall_type_name(parameter->type), parameter->rank,
                    doall_type_name(array->type), array->rank);
}

bool function_check_arguments(const doall_function *function, const doall_value *arguments,
                              doall_error *error) {
  for (int index = 0; index < function->program->parameter_count; index++) {
    const doall_parameter *parameter = &function->program->parameters[index];
    if (parameter->rank > 0 && !check_argument(function->context, parameter, arguments[index].array, error))
      return false;
  }
  return true;
}

static bool overlap(const doall_array *first, const doall_array *second) {
  uintptr_t one = (uintptr_t)first->block->host, other = (uintptr_t)second->block->host;
  return one < other + second->block->bytes && other < one + first->block->bytes;
}

// A read-only argument keeps the value that it had at the call, so one that an inout overlaps is copied.
static bool separate_from(Call *call, doall_value *values, int changed) {
  const doall_program *program = call->function->program;
  for (int index = 0; index < program->parameter_count; index++) {
    const doall_parameter *parameter = &program->parameters[index];
    doall_array *array = values[index].array;
    if (index == changed || parameter->rank == 0 || !overlap(array, values[changed].array)) continue;
    if (parameter->inout)
      return doall_fail(call->error, DOALL_BAD_INPUT,
                        "the inout arguments `%s` and `%s` overlap; pass a copy of one",
                        program->parameters[changed].name, parameter->name);
    doall_array *copy = call->services.create(&call->services, NULL, array->type, array->rank, array->shape);
    if (!copy || !array_copy_block(call->context, copy->block, array->block, call->error)) return false;
    values[index].array = copy;
  }
  return true;
}

static bool take_arguments(Call *call, const doall_value *arguments, doall_value *values) {
  const doall_program *program = call->function->program;
  for (int index = 0; index < program->parameter_count; index++) {
    const doall_parameter *parameter = &program->parameters[index];
    values[index] = arguments[index];
    if (parameter->rank == 0) continue;
    if (values[index].array->home) values[index].array->home->device_stale = true;
  }
  for (int index = 0; index < program->parameter_count; index++)
    if (program->parameters[index].inout && program->parameters[index].rank > 0 &&
        !separate_from(call, values, index))
      return false;
  return true;
}

// Leaves the contents of a wrapped array in the application's memory.
static bool return_home(Call *call, doall_array *array) {
  Block *block = array->block;
  if (block == array->home) return block_to_host(block, &call->context->queue, DOALL_READ, call->error);
  bool copied = array_copy_block(call->context, array->home, block, call->error);
  pool_give(&call->context->pool, block);
  array->block = array->home;
  return copied;
}

static bool return_arguments(Call *call, doall_value *arguments, const doall_value *values) {
  const doall_program *program = call->function->program;
  bool returned = true;
  for (int index = 0; index < program->parameter_count; index++) {
    if (!program->parameters[index].inout) continue;
    if (program->parameters[index].rank == 0)
      arguments[index] = values[index];
    else if (arguments[index].array->home)
      returned &= return_home(call, arguments[index].array);
  }
  return returned;
}

static void hand_over_results(Call *call, const doall_value *results) {
  const doall_program *program = call->function->program;
  for (int index = 0; index < program->result_count; index++) {
    if (program->results[index].rank == 0) continue;
    call_disown(results[index].array);
    call->context->references++;
  }
}

typedef struct {
  Call *call;
  doall_value *arguments, *results;
  bool succeeded;
} Run;

static void run_program(void *state) {
  Run *run = state;
  const doall_program *program = run->call->function->program;
  run->succeeded = program->run(&run->call->services, program, run->arguments, run->results);
}

static bool run_with_stack(Call *call, doall_value *arguments, doall_value *results) {
  Run run = {call, arguments, results, false};
  doall_context *context = call->context;
  if (!call->function->program->recursive) {
    run_program(&run);
    return run.succeeded;
  }
  if (!context->stack) context->stack = stack_create();
  if (!context->stack)
    return error_at_site(call->error, NULL, "too little memory for the stack of a recursive program");
  call->services.stack_limit = stack_limit(context->stack);
  stack_run(context->stack, run_program, &run);
  if (!run.succeeded) {
    // Runaway recursion has touched every page, and the context should not keep them.
    stack_release(context->stack);
    context->stack = NULL;
  }
  return run.succeeded;
}

bool function_run(doall_function *function, doall_value *arguments, doall_value *results,
                  doall_error *error) {
  const doall_program *program = function->program;
  doall_value values[program->parameter_count + 1];
  Call call;
  call_start(&call, function, error);
  bool succeeded = take_arguments(&call, arguments, values);
  if (succeeded) {
    succeeded = (!program->spreads || spread_start(&call, values)) && run_with_stack(&call, values, results);
    succeeded &= call_settle(&call);
    if (program->spreads) succeeded = spread_finish(&call, succeeded, values, results);
    succeeded &= return_arguments(&call, arguments, values);
  } else if (program->spreads) {
    doall_cluster_agree(function->context->link, false, error);
  }
  if (succeeded) {
    hand_over_results(&call, results);
  } else {
    if (*call.services.stop) doall_fail(error, DOALL_RUN_FAILED, "the call was stopped");
    // Only an interpreter that cannot allocate its own memory fails without having said why.
    error_out_of_memory(error);
    for (int index = 0; index < program->result_count; index++) results[index] = (doall_value){0};
  }
  call_end(&call);
  return succeeded;
}
