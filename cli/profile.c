#include "cli/profile.h"

#include "cli/output.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { TIME_WIDTH = 10 };

typedef struct {
  const char *name;
  const doall_kernel_origin *origin;
  int64_t launches, nanoseconds, bytes_read, bytes_written;
} Total;

static double in_seconds(int64_t nanoseconds) { return (double)nanoseconds / 1e9; }

static int compare_totals(const void *first, const void *second) {
  const Total *one = first, *other = second;
  if (!one->launches != !other->launches) return one->launches ? -1 : 1;
  return (one->nanoseconds < other->nanoseconds) - (one->nanoseconds > other->nanoseconds);
}

// The kernels that ran, slowest first, and then a zeroed total; to be freed.
static Total *add_up(const Profile *profile) {
  const doall_program *program = profile->program;
  Total *totals = calloc((size_t)program->kernel_count + 1, sizeof *totals);
  if (!totals) return NULL;
  for (int64_t index = 0; index < profile->recorded.launch_count; index++) {
    const doall_launch_record *launch = &profile->recorded.launches[index];
    Total *total = &totals[launch->kernel];
    total->name = program->kernel_names[launch->kernel];
    total->origin = &program->kernel_origins[launch->kernel];
    total->launches++;
    total->nanoseconds += launch->end_ns - launch->start_ns;
    total->bytes_read += launch->bytes_read;
    total->bytes_written += launch->bytes_written;
  }
  qsort(totals, (size_t)program->kernel_count, sizeof *totals, compare_totals);
  return totals;
}

static int64_t time_outside(const Profile *profile, const Total *totals) {
  int64_t rest = profile->nanoseconds;
  for (const Total *total = totals; total->launches; total++) rest -= total->nanoseconds;
  return rest > 0 ? rest : 0;
}

void profile_format_time(char text[PROFILE_TIME_TEXT], double seconds) {
  static const char *const units[] = {"s", "ms", "µs", "ns"};
  size_t unit = 0;
  for (; seconds < 1 && unit + 1 < sizeof units / sizeof *units; unit++) seconds *= 1000;
  snprintf(text, PROFILE_TIME_TEXT, "%.4g %s", seconds, units[unit]);
}

static void print_share(const Profile *profile, int64_t nanoseconds) {
  char time[PROFILE_TIME_TEXT];
  profile_format_time(time, in_seconds(nanoseconds));
  // The micro sign takes two bytes, but one column.
  printf("%*s %5.1f%%", TIME_WIDTH + (strstr(time, "µ") != NULL), time,
         100 * (double)nanoseconds / (double)(profile->nanoseconds > 0 ? profile->nanoseconds : 1));
}

static void print_bytes(int64_t bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
  double amount = (double)bytes;
  size_t unit = 0;
  for (; amount >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++) amount /= 1000;
  printf(" %5.3g %-2s", amount, units[unit]);
}

// Runs of lines are joined, as in heat.doall:3-5,9.
static void print_origin(const doall_kernel_origin *origin) {
  for (int first = 0, last = 0; first < origin->line_count; first = ++last) {
    while (last + 1 < origin->line_count && origin->lines[last + 1] == origin->lines[last] + 1) last++;
    if (first == 0) printf("  %s", origin->file);
    printf("%c%d", first ? ',' : ':', origin->lines[first]);
    if (last > first) printf("-%d", origin->lines[last]);
  }
}

bool profile_print_table(const Profile *profile, doall_error *error) {
  Total *totals = add_up(profile);
  if (!totals) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  printf("\n%*s %6s %9s %8s %8s  %s\n", TIME_WIDTH, "time", "share", "launches", "read", "written", "kernel");
  for (const Total *total = totals; total->launches; total++) {
    print_share(profile, total->nanoseconds);
    printf(" %9" PRId64, total->launches);
    print_bytes(total->bytes_read);
    print_bytes(total->bytes_written);
    printf("  %s", total->name);
    print_origin(total->origin);
    putchar('\n');
  }
  print_share(profile, time_outside(profile, totals));
  printf(" %9s %8s %8s  %s\n", "", "", "", "the host, copies and waits");
  if (profile->recorded.bytes_to_device || profile->recorded.bytes_to_host)
    printf("copied %" PRId64 " bytes to the device, and %" PRId64 " back\n",
           profile->recorded.bytes_to_device, profile->recorded.bytes_to_host);
  if (!totals->launches) puts("no kernel ran: no parallel loop was large enough to pay for a launch");
  free(totals);
  return true;
}

// JSON is UTF-8, which the name of a file or a device need not be.
static json_t *text_or_null(const char *path) {
  json_t *name = path ? json_string(path) : NULL;
  return name ? name : json_null();
}

static json_t *describe(const doall_kernel_origin *origin, int64_t bytes_read, int64_t bytes_written) {
  json_t *lines = json_array();
  for (int index = 0; index < origin->line_count; index++)
    json_array_append_new(lines, json_integer(origin->lines[index]));
  return json_pack("{so so sI sI}", "file", text_or_null(origin->file), "lines", lines, "bytes_read",
                   (json_int_t)bytes_read, "bytes_written", (json_int_t)bytes_written);
}

// This releases `value`, which may be NULL.
static bool print_json(FILE *stream, json_t *value) {
  bool printed = value && json_dumpf(value, stream, JSON_REAL_PRECISION(12)) == 0;
  json_decref(value);
  return printed;
}

bool profile_print_json(const Profile *profile, doall_error *error) {
  Total *totals = add_up(profile);
  if (!totals) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  json_t *kernels = json_array();
  bool whole = true;
  for (const Total *total = totals; total->launches; total++) {
    json_t *kernel = json_pack("{ss sf sI}", "name", total->name, "time_s", in_seconds(total->nanoseconds),
                               "launches", (json_int_t)total->launches);
    whole &=
        !json_object_update_new(kernel, describe(total->origin, total->bytes_read, total->bytes_written));
    whole &= !json_array_append_new(kernels, kernel);
  }
  json_t *report = json_pack("{sf sf sI sI so}", "time_s", in_seconds(profile->nanoseconds), "host_s",
                             in_seconds(time_outside(profile, totals)), "bytes_to_device",
                             (json_int_t)profile->recorded.bytes_to_device, "bytes_to_host",
                             (json_int_t)profile->recorded.bytes_to_host, "kernels", kernels);
  free(totals);
  return (print_json(stdout, report) && whole) ||
         doall_fail(error, DOALL_RUN_FAILED, "cannot print the profile");
}

// A trace counts in microseconds.
static json_t *trace_event(const doall_launch_record *launch) {
  const doall_program *program = launch->program;
  return json_pack(
      "{ss ss ss si si sf sf so}", "name", program->kernel_names[launch->kernel], "cat", "kernel", "ph", "X",
      "pid", 1, "tid", 1, "ts", (double)launch->start_ns / 1e3, "dur",
      (double)(launch->end_ns - launch->start_ns) / 1e3, "args",
      describe(&program->kernel_origins[launch->kernel], launch->bytes_read, launch->bytes_written));
}

bool profile_write_trace(const Profile *profile, const char *device, const char *path, doall_error *error) {
  char *text = NULL;
  size_t size = 0;
  FILE *trace = open_memstream(&text, &size);
  if (!trace) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  fputs("{\"traceEvents\": [\n", trace);
  bool whole = print_json(trace, json_pack("{ss ss si s{so}}", "name", "process_name", "ph", "M", "pid", 1,
                                           "args", "name", text_or_null(device)));
  for (int64_t index = 0; whole && index < profile->recorded.launch_count; index++) {
    fputs(",\n", trace);
    whole = print_json(trace, trace_event(&profile->recorded.launches[index]));
  }
  fputs("\n]}\n", trace);
  whole &= fclose(trace) == 0;
  bool written =
      whole ? output_write_text(path, text, error) : doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  free(text);
  return written;
}
