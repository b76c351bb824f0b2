#include "kernels/driver/nvidia.h"

#include "kernels/library/library.h"
#include "kernels/target.h"

#include <stdlib.h>
#include <string.h>

enum { WARP = 32, TOTALS = 2 };

static const struct {
  const char *word;
  NvidiaPath path;
} known_paths[] = {{"atomics", NVIDIA_ATOMICS},
                   {"shuffles", NVIDIA_SHUFFLES},
                   {"mma", NVIDIA_MMA},
                   {"wide_mma", NVIDIA_WIDE_MMA}};
#define PATH_COUNT (sizeof known_paths / sizeof *known_paths)

unsigned nvidia_requested(void) {
  const char *setting = getenv("DOALL_NVIDIA");
  unsigned paths = 0;
  for (size_t i = 0; setting && i < PATH_COUNT; i++)
    if (strstr(setting, known_paths[i].word)) paths |= known_paths[i].path;
  return paths;
}

static doall_array *create_zeros(doall_call *call, doall_type type, int64_t count) {
  doall_array *array = call->create(call, NULL, type, 1, &count);
  void *elements = array ? call->acquire(call, array, DOALL_WRITE) : NULL;
  if (elements) memset(elements, 0, (size_t)(count * doall_type_size(type)));
  return elements ? array : NULL;
}

static bool run_probe(doall_call *call, const doall_program *program, doall_value *arguments,
                      doall_value *results) {
  (void)program;
  (void)arguments;
  doall_array *passed = create_zeros(call, DOALL_I64, WARP);
  doall_array *totals = passed ? create_zeros(call, DOALL_F64, TOTALS) : NULL;
  const doall_argument arrays[] = {{.array = passed, .mode = DOALL_WRITE},
                                   {.array = totals, .mode = DOALL_READ | DOALL_WRITE}};
  if (!totals || !call->launch(call, 0, 1, WARP, arrays, 2)) return false;
  const int64_t *words = call->acquire(call, passed, DOALL_READ);
  results[0].scalar.i64 = 0;
  for (int lane = 0; words && lane < WARP; lane++) results[0].scalar.i64 += words[lane];
  return words != NULL;
}

// A driver that does not know an instruction fails to build the kernel, which is an answer and not an error.
static bool passes(doall_context *context, const char *word) {
  char *source;
  if (asprintf(&source, "#define DOALL_STATUS_TICKET %d\n#define PROBE_%s\n%s\n%s\n%s\n%s",
               DOALL_STATUS_TICKET, word, library_scalar_h, library_device_cl, library_nvidia_cl,
               library_nvidia_probe_cl) < 0)
    return false;
  const doall_program program = {.name = "probe",
                                 .results = &(doall_parameter){.name = "passed", .type = DOALL_I64},
                                 .result_count = 1,
                                 .kernel_source = source,
                                 .kernel_names = (const char *[]){"probe"},
                                 .kernel_count = 1,
                                 .kernels_use_f64 = true,
                                 .run = run_probe};
  doall_error ignored = {0};
  doall_value result = {0};
  doall_function *function = doall_function_create(context, &program, &ignored);
  bool passed =
      function && doall_function_call(function, NULL, &result, &ignored) && result.scalar.i64 == WARP;
  doall_function_release(function);
  doall_error_clear(&ignored);
  free(source);
  return passed;
}

unsigned nvidia_probe(doall_context *context, unsigned paths) {
  if (paths & NVIDIA_MMA) paths |= NVIDIA_WIDE_MMA;
  for (size_t i = 0; i < PATH_COUNT; i++)
    if ((paths & known_paths[i].path) && !passes(context, known_paths[i].word))
      paths &= ~(unsigned)known_paths[i].path;
  return paths;
}
