// Tests the compiler's C interface, on the device that $DOALL_DEVICE names.
#include "doall/compiler.h"
#include "tests/c/expect.h"

#include <pthread.h>

enum { THREADS = 4, CALLS = 200, LINE_BYTES = 64 };

static const char source[] = "const OFFSET = 0\n"
                             "fn scale(x: f64[n], factor: f64) -> (y: f64[n]) {\n"
                             "  doall i in 0..n { y[i] = factor * x[i] + OFFSET }\n"
                             "}\n"
                             "fn depth(n: i64) -> i64 { if n == 0 { return 0 } return 1 + depth(n - 1) }\n"
                             "fn greet(inout n: i64) { print(\"n is\", n, [1.5, 2.0]) n += 1 }\n";

static doall_module *compile(doall_context *context, const char *entry) {
  const char *defines[] = {"OFFSET=1"};
  doall_compile_options options = {.text = source, .entry = entry, .defines = defines, .define_count = 1};
  options.mapping = DOALL_MAPPING_CPU;
  doall_error error = {0};
  doall_module *module = doall_compile(context, &options, &error);
  if (!module) fprintf(stderr, "%s\n", doall_error_message(&error));
  EXPECT(module != NULL);
  return module;
}

static void test_check(void) {
  doall_error error = {0};
  EXPECT(doall_check(&(doall_compile_options){.text = source}, &error));
  doall_compile_options racy = {.path = "racy.doall",
                                .text = "fn f(inout a: f32[n]) { doall i in 1..n { a[i] = a[i - 1] } }"};
  EXPECT(!doall_check(&racy, &error));
  EXPECT(failed_with(&error, DOALL_REJECTED, "racy.doall:1:"));
  EXPECT(!doall_check(&(doall_compile_options){0}, &error));
  EXPECT(failed_with(&error, DOALL_BAD_INPUT, "neither a path nor a text"));
}

typedef struct {
  doall_context *context;
  doall_function *scale;
} Shared;

static void *call_repeatedly(void *state) {
  const Shared *shared = state;
  doall_error error = {0};
  double x[] = {1, 2, 3};
  doall_value arguments[2] = {
      {.array = doall_array_wrap(shared->context, DOALL_F64, 1, (int64_t[]){3}, x, &error)}};
  for (int call = 0; call < CALLS; call++) {
    doall_value y;
    x[2] = call;
    arguments[1].scalar.f64 = 10;
    EXPECT(doall_function_call(shared->scale, arguments, &y, &error));
    const double *elements = doall_array_read(y.array, &error);
    EXPECT(doall_array_shape(y.array)[0] == 3 && elements[0] == 11 && elements[2] == 10 * call + 1);
    doall_array_release(y.array);
  }
  doall_array_release(arguments[0].array);
  return NULL;
}

static void test_threads(doall_context *context) {
  doall_module *module = compile(context, "scale");
  Shared shared = {context, doall_module_function(module)};
  pthread_t threads[THREADS];
  for (int index = 0; index < THREADS; index++)
    EXPECT(pthread_create(&threads[index], NULL, call_repeatedly, &shared) == 0);
  for (int index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
  doall_module_release(module);
}

static void test_recursion(doall_context *context) {
  doall_module *module = compile(context, "depth");
  doall_error error = {0};
  doall_value n = {.scalar.i64 = -1}, result;
  EXPECT(!doall_function_call(doall_module_function(module), &n, &result, &error));
  EXPECT(failed_with(&error, DOALL_RUN_FAILED, "deep"));
  n.scalar.i64 = 50000;
  EXPECT(doall_function_call(doall_module_function(module), &n, &result, &error) &&
         result.scalar.i64 == 50000);
  doall_module_release(module);
}

static void keep_line(void *user, const char *line) { snprintf(user, LINE_BYTES, "%s", line); }

static void test_print(doall_context *context, const char *line) {
  doall_module *module = compile(context, "greet");
  doall_error error = {0};
  doall_value n = {.scalar.i64 = 41};
  EXPECT(doall_function_call(doall_module_function(module), &n, NULL, &error));
  EXPECT(n.scalar.i64 == 42 && strcmp(line, "n is 41 [1.5, 2.0]") == 0);
  doall_module_release(module);
}

int main(void) {
  doall_prepare_process(0, false);
  test_check();
  char line[LINE_BYTES] = "";
  doall_error error = {0};
  doall_context *context =
      doall_context_create(&(doall_context_options){.print = keep_line, .user = line}, &error);
  EXPECT(context != NULL);
  test_threads(context);
  test_recursion(context);
  test_print(context, line);
  doall_context_release(context);
  return EXIT_SUCCESS;
}
