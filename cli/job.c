#include "cli/job.h"

#include "cli/arguments.h"
#include "cli/output.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAP_STEP_BYTES = 16 << 20 };

static void print_line(void *user, const char *line) {
  Job *job = user;
  if (job->lines++ >= job->muted) progress_print(job->progress, stdout, line);
}

// Whether an argument is a large file, a large number, or made-up data of a large shape.
static bool looks_large(const char *word) {
  const double large = 1 << 16;
  const char *value = strchr(word, '=') + 1;
  struct stat file;
  if (stat(value, &file) == 0) return (double)file.st_size >= large;
  char *next = strchr(value, ':');
  if (!next) return strtod(value, NULL) >= large;
  double count = 1;
  do count *= strtod(next + 1, &next);
  while (*next == 'x');
  return count >= large;
}

static bool compile(Job *job, const Options *options, doall_error *error) {
  doall_compile_options settings = options->compile;
  settings.spread |= job->outgrown != NULL;
  for (int index = 0; index < options->arguments.count; index++)
    settings.expects_launches |= looks_large(options->arguments.items[index]);
  // One rank of each machine goes first, and the others find its work in the cache.
  bool leads = doall_cluster_rank(job->cluster).local_rank == 0;
  if (!leads && !doall_cluster_agree(job->cluster, true, error)) return false;
  job->module = doall_compile(job->context, &settings, error);
  return leads ? doall_cluster_agree(job->cluster, job->module, error) : job->module != NULL;
}

// The results are what the function returns, and then its inout parameters.
static void list_results(Job *job) {
  const doall_program *program = job->program;
  Results *results = &job->results;
  for (int index = 0; index < program->result_count; index++)
    results->items[results->count++] = (Result){&program->results[index], &job->returned[index], NULL};
  for (int index = 0; index < program->parameter_count; index++)
    if (program->parameters[index].inout)
      results->items[results->count++] = (Result){&program->parameters[index], &job->arguments[index], NULL};
}

bool job_prepare(Job *job, const Options *options, bool prints, doall_error *error) {
  *job = (Job){.options = options, .cluster = options->context.cluster};
  doall_prepare_process(options->context.threads, !job->cluster);
  // PoCL's compiler makes a million small allocations, and would otherwise grow the heap a page at a time.
  mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
  job->progress = progress_create();
  progress_set(job->progress, "compiling");
  doall_context_options settings = options->context;
  settings.print = prints ? print_line : NULL;
  settings.user = job;
  settings.until_exit = true;
  job->context = doall_context_create(&settings, error);
  if (!job->context || !compile(job, options, error)) return false;

  const doall_program *program = doall_function_program(doall_module_function(job->module));
  size_t room = (size_t)program->parameter_count + (size_t)program->result_count + 1;
  job->arguments = calloc(room, sizeof *job->arguments);
  job->returned = calloc(room, sizeof *job->returned);
  job->results.items = calloc(room, sizeof *job->results.items);
  if (!job->arguments || !job->returned || !job->results.items)
    return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  job->program = program;
  list_results(job);
  progress_set(job->progress, "reading the arguments");
  bool ready = output_assign(&job->results, options->outputs, error) &&
               arguments_read(job->context, program, options->arguments, job->arguments, error);
  return doall_cluster_agree(job->cluster, ready, error);
}

static void release_values(const doall_parameter *parameters, doall_value *values, int count) {
  for (int index = 0; index < count; index++) {
    if (parameters[index].rank > 0) doall_array_release(values[index].array);
    values[index] = (doall_value){0};
  }
}

static bool can_read_again(WordList arguments) {
  struct stat file;
  for (int index = 0; index < arguments.count; index++)
    if (stat(strchr(arguments.items[index], '=') + 1, &file) == 0 && !S_ISREG(file.st_mode)) return false;
  return true;
}

// The call has changed its arguments, so they are read again for the form that streams.
static bool start_again(Job *job, doall_error *error) {
  doall_error_clear(error);
  job->outgrown = job->module;
  job->muted = job->lines;
  release_values(job->program->parameters, job->arguments, job->program->parameter_count);
  return compile(job, job->options, error) &&
         arguments_read(job->context, job->program, job->options->arguments, job->arguments, error);
}

bool job_call(Job *job, doall_error *error) {
  doall_function *function = doall_module_function(job->module);
  job->lines = 0;
  return doall_function_call(function, job->arguments, job->returned, error) ||
         (doall_function_was_outgrown(function) && can_read_again(job->options->arguments) &&
          start_again(job, error) && job_call(job, error));
}

bool job_write_results(Job *job, doall_error *error) {
  progress_set(job->progress, "writing the results");
  return ranks_write(job->cluster, &job->results, error);
}

void job_drop_results(Job *job) {
  release_values(job->program->results, job->returned, job->program->result_count);
}

void job_release(Job *job) {
  progress_release(job->progress);
  if (job->program) {
    job_drop_results(job);
    release_values(job->program->parameters, job->arguments, job->program->parameter_count);
  }
  free(job->arguments);
  free(job->returned);
  free(job->results.items);
  doall_module_release(job->module);
  doall_module_release(job->outgrown);
  doall_context_release(job->context);
}
