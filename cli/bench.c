// `doall bench`.
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Without --runs, calls are timed until they have filled the budget, within these counts.
enum { BUDGET_NANOSECONDS = 500000000, FEWEST_RUNS = 3, MOST_RUNS = 1000000 };

typedef struct {
  Job job;
  void **originals; // the bytes of each inout argument before any call
  int64_t *nanoseconds;
  int runs;
  int64_t launches, bytes_sent;
  Profile profile;
} Bench;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

// The bytes of an inout argument that this rank starts a call with. It is NULL after an error.
static char *own_bytes(const doall_parameter *parameter, doall_value *value, size_t *bytes,
                       doall_error *error) {
  int64_t size = doall_type_size(parameter->type);
  *bytes = (size_t)size;
  if (parameter->rank == 0) return (char *)&value->scalar;
  doall_share share;
  char *elements = doall_array_write(value->array, error);
  if (!elements || !doall_array_divide(value->array, &share, error)) return NULL;
  *bytes = (size_t)((share.end - share.first) * size);
  return elements + share.first * size;
}

static bool save_arguments(Bench *bench, doall_error *error) {
  const doall_program *program = bench->job.program;
  for (int index = 0; index < program->parameter_count; index++) {
    const doall_parameter *parameter = &program->parameters[index];
    if (!parameter->inout) continue;
    size_t bytes = 0;
    const char *elements = own_bytes(parameter, &bench->job.arguments[index], &bytes, error);
    if (!elements) return false;
    bench->originals[index] = malloc(bytes + 1);
    if (!bench->originals[index])
      return doall_fail(error, DOALL_RUN_FAILED, "too little memory for a copy of `%s`", parameter->name);
    memcpy(bench->originals[index], elements, bytes);
  }
  return true;
}

// A function that launches nothing reads its arguments on the host, where they also stay.
static bool restore_arguments(Bench *bench, doall_error *error) {
  const doall_program *program = bench->job.program;
  for (int index = 0; index < program->parameter_count; index++) {
    const doall_parameter *parameter = &program->parameters[index];
    doall_value *value = &bench->job.arguments[index];
    if (!bench->originals[index]) continue;
    size_t bytes = 0;
    char *elements = own_bytes(parameter, value, &bytes, error);
    if (!elements) return false;
    memcpy(elements, bench->originals[index], bytes);
    if (parameter->rank && bench->launches > 0 && !doall_array_upload(value->array, error)) return false;
  }
  return true;
}

static bool time_call(Bench *bench, int64_t *nanoseconds, doall_error *error) {
  int64_t launches = doall_context_launches(bench->job.context);
  if (!doall_cluster_agree(bench->job.cluster, true, error)) return false;
  int64_t bytes_sent = doall_context_bytes_sent(bench->job.context);
  int64_t start = now();
  bool succeeded = job_call(&bench->job, error);
  *nanoseconds = now() - start;
  bench->launches = doall_context_launches(bench->job.context) - launches;
  bench->bytes_sent = doall_context_bytes_sent(bench->job.context) - bytes_sent;
  return succeeded;
}

static bool time_calls(Bench *bench, int runs, doall_error *error) {
  int limit = runs ? runs : MOST_RUNS;
  bench->originals = calloc((size_t)bench->job.program->parameter_count + 1, sizeof(void *));
  bench->nanoseconds = malloc((size_t)limit * sizeof(int64_t));
  if (!bench->originals || !bench->nanoseconds) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  int64_t warm_up = 0;
  if (!save_arguments(bench, error) || !time_call(bench, &warm_up, error)) return false;
  for (int64_t start = now(); bench->runs < limit; bench->runs++) {
    bool enough = !runs && bench->runs >= FEWEST_RUNS && now() - start >= BUDGET_NANOSECONDS;
    if (!doall_cluster_broadcast(bench->job.cluster, &enough, sizeof enough, error)) return false;
    if (enough) break;
    job_drop_results(&bench->job);
    if (!restore_arguments(bench, error) || !time_call(bench, &bench->nanoseconds[bench->runs], error))
      return false;
  }
  return true;
}

// Timing each launch slows a call, so the profile has a call of its own.
static bool profile_call(Bench *bench, doall_error *error) {
  doall_context *context = bench->job.context;
  bench->profile.program = bench->job.program;
  job_drop_results(&bench->job);
  return restore_arguments(bench, error) && doall_profile_start(context, error) &&
         time_call(bench, &bench->profile.nanoseconds, error) &&
         doall_profile_finish(context, &bench->profile.recorded, error);
}

static int compare_times(const void *first, const void *second) {
  int64_t one = *(const int64_t *)first, other = *(const int64_t *)second;
  return (one > other) - (one < other);
}

static void print_time(const char *label, double seconds) {
  char text[PROFILE_TIME_TEXT];
  profile_format_time(text, seconds);
  printf("%-9s %s\n", label, text);
}

static bool report(Bench *bench, const Options *options, doall_error *error) {
  int64_t *times = bench->nanoseconds;
  qsort(times, (size_t)bench->runs, sizeof *times, compare_times);
  int64_t middle_pair = times[(bench->runs - 1) / 2] + times[bench->runs / 2];
  double median = (double)middle_pair / 2e9, least = (double)times[0] / 1e9;
  const char *device = doall_context_device(bench->job.context)->name;
  int places = doall_context_places(bench->job.context);
  bool is_split = bench->job.cluster || places > 1;
  if (options->json) {
    printf("{\"median_s\": %.9g, \"min_s\": %.9g, \"runs\": %d, \"device\": ", median, least, bench->runs);
    results_print_json_string(device);
    if (is_split) printf(", \"places\": %d, \"bytes_sent\": %" PRId64, places, bench->bytes_sent);
    printf(", \"launches\": %" PRId64 "%s", bench->launches, options->profile ? ", \"profile\": " : "");
    if (options->profile && !profile_print_json(&bench->profile, error)) return false;
    puts("}");
  } else {
    printf("%s on %s\n", bench->job.program->name, device);
    print_time("median", median);
    print_time("fastest", least);
    printf("runs      %d\nlaunches  %" PRId64 " in each run\n", bench->runs, bench->launches);
    if (is_split)
      printf("places    %d\nsent      %" PRId64 " bytes in each run, by all together\n", places,
             bench->bytes_sent);
    if (options->profile && !profile_print_table(&bench->profile, error)) return false;
  }
  return results_flush(error);
}

static bool measure(Bench *bench, const Options *options, doall_error *error) {
  progress_set(bench->job.progress, "timing");
  if (!time_calls(bench, options->runs, error)) return false;
  if ((options->profile || options->trace) && !profile_call(bench, error)) return false;
  progress_set(bench->job.progress, NULL);
  const char *device = doall_context_device(bench->job.context)->name;
  return report(bench, options, error) &&
         (!options->trace || !ranks_is_first(bench->job.cluster) ||
          profile_write_trace(&bench->profile, device, options->trace, error));
}

bool command_bench(const Options *options, doall_error *error) {
  Bench bench = {0};
  bool succeeded = job_prepare(&bench.job, options, false, error) && measure(&bench, options, error) &&
                   job_write_results(&bench.job, error);
  free(bench.profile.recorded.launches);
  for (int index = 0; bench.originals && index < bench.job.program->parameter_count; index++)
    free(bench.originals[index]);
  free(bench.originals);
  free(bench.nanoseconds);
  job_release(&bench.job);
  return succeeded;
}
