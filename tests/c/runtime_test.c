// Tests the runtime without the compiler, through programs that are written by hand.
#include "tests/c/expect.h"

#include <sys/resource.h>

enum { COUNT = 1001 };

static const char source[] =
    "kernel void increment(global long *status, global int *to, global const int *from) {\n"
    "  int i = get_global_id(0);\n"
    "  if (from[i] < 0) { status[0] = 1; status[1] = i; status[2] = from[i]; }\n"
    "  to[i] = from[i] + 1;\n"
    "}\n";
static const char *const kernel_names[] = {"increment"};
static const doall_site sites[] = {{"test.doall:2:3", "element {} is {}", "{} stays", "  2 | excerpt\n"}};

static bool increment(doall_call *call, doall_array *to, doall_array *from) {
  doall_argument arguments[] = {{.array = to, .mode = DOALL_WRITE}, {.array = from, .mode = DOALL_READ}};
  return call->launch(call, 0, call->shape(to)[0], 1, arguments, 2);
}

// Adds `steps` to x through a second array, and returns that array, which is one step behind.
static bool run_steps(doall_call *call, const doall_program *program, doall_value *arguments,
                      doall_value *results) {
  (void)program;
  doall_array *x = arguments[0].array, *other = call->create(call, sites, DOALL_I32, 1, call->shape(x));
  if (!other) return false;
  for (int64_t step = 0; step < arguments[1].scalar.i64; step++) {
    if (!increment(call, other, x)) return false;
    call->swap(call, x, other);
  }
  results[0].array = other;
  return true;
}

// Sets x to y + 1 on the device, then to twice that on the host, and then adds 1 on the device.
static bool run_mixed(doall_call *call, const doall_program *program, doall_value *arguments,
                      doall_value *results) {
  (void)program;
  (void)results;
  doall_array *x = arguments[0].array, *y = arguments[1].array;
  int32_t *host = increment(call, x, y) ? call->acquire(call, x, DOALL_READ | DOALL_WRITE) : NULL;
  const int32_t *original = host ? call->acquire(call, y, DOALL_READ) : NULL;
  if (!original) return false;
  for (int64_t index = 0; index < call->shape(x)[0]; index++) host[index] += original[index] + 1;
  return increment(call, x, x);
}

static doall_program program_of(const doall_parameter *parameters, int result_count,
                                bool (*run)(doall_call *, const doall_program *, doall_value *,
                                            doall_value *)) {
  static const doall_parameter result = {"behind", DOALL_I32, 1, false};
  return (doall_program){.name = "test",
                         .parameters = parameters,
                         .parameter_count = 2,
                         .results = &result,
                         .result_count = result_count,
                         .sites = sites,
                         .site_count = 1,
                         .kernel_source = source,
                         .kernel_names = kernel_names,
                         .kernel_count = 1,
                         .kernels_can_fail = true,
                         .run = run};
}

static doall_array *wrap(doall_context *context, int32_t *elements, int64_t count) {
  doall_error error = {0};
  doall_array *array = doall_array_wrap(context, DOALL_I32, 1, &count, elements, &error);
  EXPECT(array != NULL);
  return array;
}

static bool counts_from(const int32_t *elements, int32_t first, int32_t step) {
  for (int index = 0; index < COUNT; index++)
    if (elements[index] != first + index * step) return false;
  return true;
}

static void count_up(int32_t *elements, int count) {
  for (int index = 0; index < count; index++) elements[index] = index;
}

static void test_swaps_and_failures(doall_context *context) {
  static const doall_parameter parameters[] = {{"x", DOALL_I32, 1, true}, {"steps", DOALL_I64, 0, false}};
  doall_program program = program_of(parameters, 1, run_steps);
  doall_error error = {0};
  doall_function *function = doall_function_create(context, &program, &error);
  int32_t memory[COUNT] = {[7] = -5};
  doall_value arguments[] = {{.array = wrap(context, memory, COUNT)}, {.scalar.i64 = 1}}, result;
  EXPECT(!doall_function_call(function, arguments, &result, &error));
  EXPECT(failed_with(&error, DOALL_RUN_FAILED,
                     "test.doall:2:3: error: element 7 is -5: {} stays\n  2 | excerpt"));
  for (int steps = 1; steps <= 4; steps++) {
    count_up(memory, COUNT);
    arguments[1].scalar.i64 = steps;
    int64_t launches = doall_context_launches(context);
    EXPECT(doall_function_call(function, arguments, &result, &error));
    EXPECT(doall_context_launches(context) == launches + steps);
    EXPECT(counts_from(memory, steps, 1));
    EXPECT(counts_from(doall_array_read(result.array, &error), steps - 1, 1));
    doall_array_release(result.array);
  }
  doall_array_release(arguments[0].array);
  doall_function_release(function);
}

static void test_coherence_and_overlap(doall_context *context) {
  doall_parameter parameters[] = {{"x", DOALL_I32, 1, true}, {"y", DOALL_I32, 1, false}};
  doall_program program = program_of(parameters, 0, run_mixed);
  doall_error error = {0};
  doall_function *function = doall_function_create(context, &program, &error);
  int32_t memory[COUNT + 1];
  count_up(memory, COUNT + 1);
  doall_value arguments[] = {{.array = wrap(context, memory + 1, COUNT)},
                             {.array = wrap(context, memory, COUNT)}};
  EXPECT(doall_function_call(function, arguments, NULL, &error));
  EXPECT(counts_from(memory + 1, 3, 2));

  parameters[1].inout = true;
  EXPECT(!doall_function_call(function, arguments, NULL, &error));
  EXPECT(failed_with(&error, DOALL_BAD_INPUT, "`x` and `y` overlap"));
  parameters[1].type = DOALL_F32;
  EXPECT(!doall_function_call(function, arguments, NULL, &error));
  EXPECT(failed_with(&error, DOALL_BAD_INPUT, "`y` needs f32 of rank 1, but was given i32 of rank 1"));
  doall_array_release(arguments[0].array);
  doall_array_release(arguments[1].array);
  doall_function_release(function);
}

static void test_impossible_arrays(doall_context *context) {
  doall_error error = {0};
  const int64_t huge = (int64_t)1 << 40;
  EXPECT(!doall_array_create(context, DOALL_F64, 2, (int64_t[]){3, -1}, &error));
  EXPECT(failed_with(&error, DOALL_RUN_FAILED, "f64[3, -1] has a negative extent"));
  EXPECT(!doall_array_create(context, DOALL_F64, 2, (int64_t[]){huge, huge}, &error));
  EXPECT(failed_with(&error, DOALL_RUN_FAILED, "overflows"));
  EXPECT(!doall_array_create(context, DOALL_F64, 2, (int64_t[]){huge, 1024}, &error));
  EXPECT(failed_with(&error, DOALL_RUN_FAILED, "too little memory"));
  int64_t words[2] = {0};
  EXPECT(!doall_array_wrap(context, DOALL_I32, 1, (int64_t[]){2}, (char *)words + 1, &error));
  EXPECT(failed_with(&error, DOALL_BAD_INPUT, "multiple of 4"));
  doall_array *empty = doall_array_create(context, DOALL_F64, 3, (int64_t[]){huge, huge, 0}, &error);
  EXPECT(empty && doall_array_count(empty) == 0 && doall_array_read(empty, &error));
  doall_array_release(empty);
}

static int64_t peak_bytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

// No size here can reuse the one before it, and together they come to five times the largest.
static void test_idle_memory_makes_way(doall_context *context) {
  doall_error error = {0};
  int64_t before = peak_bytes(), largest = 0;
  for (int64_t bytes = 16 << 20; bytes <= 128 << 20; bytes += bytes / 4) {
    doall_array *array = doall_array_create(context, DOALL_U8, 1, &bytes, &error);
    EXPECT(array != NULL);
    void *elements = doall_array_write(array, &error);
    EXPECT((uintptr_t)elements % 128 == 0);
    memset(elements, 1, (size_t)bytes);
    doall_array_release(array);
    largest = bytes;
  }
  EXPECT(peak_bytes() - before < largest + (24 << 20));
}

static void test_broken_kernels(doall_context *context) {
  static const doall_parameter parameters[] = {{"x", DOALL_I32, 1, true}, {"y", DOALL_I32, 1, false}};
  doall_program program = program_of(parameters, 0, run_mixed);
  program.kernel_source = "kernel void increment() { nonsense; }";
  doall_error error = {0};
  doall_function *function = doall_function_create(context, &program, &error);
  int32_t x = 0, y = 0;
  doall_value arguments[] = {{.array = wrap(context, &x, 1)}, {.array = wrap(context, &y, 1)}};
  EXPECT(!doall_function_call(function, arguments, NULL, &error));
  EXPECT(failed_with(&error, DOALL_UNAVAILABLE, "nonsense"));
  doall_array_release(arguments[0].array);
  doall_array_release(arguments[1].array);
  doall_function_release(function);
}

// No device at hand lacks f64, so the context's record of one is altered.
static void test_missing_f64(doall_context *context) {
  ((doall_device *)doall_context_device(context))->has_f64 = false;
  doall_error error = {0};
  EXPECT(!doall_function_create(context, &(doall_program){.name = "wide", .kernels_use_f64 = true}, &error));
  EXPECT(failed_with(&error, DOALL_UNAVAILABLE, "`wide` computes with f64"));
}

int main(void) {
  doall_prepare_process(0, false);
  doall_error error = {0};
  doall_context *context = doall_context_create(NULL, &error);
  EXPECT(context != NULL);
  test_idle_memory_makes_way(context);
  test_impossible_arrays(context);
  test_swaps_and_failures(context);
  test_coherence_and_overlap(context);
  test_broken_kernels(context);
  test_missing_f64(context);

  // An array keeps its context alive.
  doall_array *last = doall_array_create(context, DOALL_U8, 1, (int64_t[]){3}, &error);
  doall_context_release(context);
  EXPECT(doall_array_write(last, &error) != NULL);
  doall_array_release(last);
  return EXIT_SUCCESS;
}
