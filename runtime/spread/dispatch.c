// Chooses how to make a call: plainly, on several devices, on the ranks of a cluster, or streaming.
#include "runtime/error.h"
#include "runtime/spread/devices.h"
#include "runtime/spread/outgrow.h"
#include "runtime/spread/spread.h"

// Stands in front of a context's printer, and counts the lines.
typedef struct {
  void (*print)(void *user, const char *line);
  void *user;
  int64_t lines, muted;
} Printer;

struct Attempt {
  doall_function *function;
  const doall_value *arguments;
  Block **blocks;   // of the arguments, at the start
  int64_t borrowed; // the bytes of those that the pool does not count
  bool outgrown, too_late;
};

static void print_counted(void *user, const char *line) {
  Printer *printer = user;
  if (printer->lines++ >= printer->muted) printer->print(printer->user, line);
}

static bool run_counted(doall_function *function, doall_value *arguments, doall_value *results,
                        int64_t *lines, doall_error *error) {
  doall_context *context = function->context;
  Printer printer = {context->print, context->user, 0, *lines};
  if (printer.print) context->print = print_counted;
  context->user = &printer;
  bool succeeded = function_run(function, arguments, results, error);
  context->print = printer.print;
  context->user = printer.user;
  *lines = printer.lines;
  return succeeded;
}

static bool lacks_room(const Attempt *attempt, int64_t largest, int64_t more) {
  const doall_context *context = attempt->function->context;
  int64_t total = (int64_t)context->pool.live_bytes + attempt->borrowed + more;
  return largest > context->device.facts.buffer_limit || total > context->device.facts.memory_bytes;
}

bool outgrow_interrupts(Attempt *attempt, int64_t bytes) {
  const doall_program *program = attempt->function->program;
  const Pool *pool = &attempt->function->context->pool;
  // What the host has no room for either is an error at once.
  if ((size_t)bytes + pool->live_bytes > pool->memory_bytes || !lacks_room(attempt, bytes, bytes))
    return false;
  for (int index = 0; index < program->parameter_count; index++) {
    if (!program->parameters[index].inout || program->parameters[index].rank == 0) continue;
    const Block *block = attempt->arguments[index].array->block;
    attempt->too_late |= block != attempt->blocks[index] || block->changed;
  }
  return attempt->outgrown = !attempt->too_late;
}

// Runs the plain form, unless it turns out that the other is needed.
static bool try_plainly(Attempt *attempt, doall_value *arguments, doall_value *results, int64_t *lines,
                        doall_error *error) {
  doall_function *function = attempt->function;
  int64_t largest = 0;
  for (int index = 0; index < function->program->parameter_count; index++) {
    if (function->program->parameters[index].rank == 0) continue;
    Block *block = attempt->blocks[index] = arguments[index].array->block;
    block->changed = false;
    if (block->borrowed) attempt->borrowed += (int64_t)block->bytes;
    if ((int64_t)block->bytes > largest) largest = (int64_t)block->bytes;
  }
  attempt->outgrown = lacks_room(attempt, largest, 0);
  if (attempt->outgrown) return false;
  function->context->attempt = attempt;
  bool succeeded = run_counted(function, arguments, results, lines, error);
  function->context->attempt = NULL;
  return succeeded;
}

static bool run_or_stream(doall_function *function, doall_value *arguments, doall_value *results,
                          doall_error *error) {
  Block *blocks[function->program->parameter_count + 1];
  Attempt attempt = {.function = function, .arguments = arguments, .blocks = blocks};
  int64_t lines = 0;
  doall_error first = {0};
  bool succeeded = try_plainly(&attempt, arguments, results, &lines, &first);
  function->outgrown = !succeeded && attempt.too_late;
  if (succeeded) return true;
  if (!attempt.outgrown) error_report(error, first.status, doall_error_message(&first));
  doall_error_clear(&first);
  if (!attempt.outgrown) return false;
  pool_trim(&function->context->pool);
  context_unlock(function->context);
  doall_function *streaming = function->streaming.find(function->streaming.owner, function, error);
  context_lock(function->context);
  return streaming && run_counted(streaming, arguments, results, &lines, error);
}

// A program that was not compiled to be spread runs whole on every rank.
static bool run_everywhere(doall_function *function, doall_value *arguments, doall_value *results,
                           doall_error *error) {
  Link *link = function->context->link;
  for (int index = 0; index < function->program->parameter_count; index++) {
    if (function->program->parameters[index].rank == 0) continue;
    doall_array *array = arguments[index].array;
    if (!exchange_fetch(link, array, array_rows(array), EVERY_PLACE, error)) return false;
    sheet_release(array->block);
  }
  return doall_cluster_agree(link, function_run(function, arguments, results, error), error);
}

static bool dispatch(doall_function *function, doall_value *arguments, doall_value *results,
                     doall_error *error) {
  doall_context *context = function->context;
  if (!function_check_arguments(function, arguments, error))
    return doall_cluster_agree(context->link, false, error);
  if (function->program->spreads)
    return (context->peer ? devices_run : function_run)(function, arguments, results, error);
  if (context->link) return run_everywhere(function, arguments, results, error);
  return (function->streaming.find ? run_or_stream : function_run)(function, arguments, results, error);
}

bool doall_function_call(doall_function *function, doall_value *arguments, doall_value *results,
                         doall_error *error) {
  for (int index = 0; index < function->program->result_count; index++) results[index] = (doall_value){0};
  context_lock(function->context);
  bool succeeded = dispatch(function, arguments, results, error);
  context_unlock(function->context);
  return succeeded;
}

bool doall_function_was_outgrown(doall_function *function) {
  context_lock(function->context);
  bool outgrown = function->outgrown;
  context_unlock(function->context);
  return outgrown;
}
