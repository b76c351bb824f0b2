// Makes each call of one kind fail in turn, from a context's creation to its release. Every step must give
// the right answer or an error, must then work when it is tried again, and must leave nothing behind.
//   usage: fault_test system|opencl ENTRY
#include "doall/compiler.h"
#include "tests/c/expect.h"
#include "tests/c/faults.h"

// Arrays of this length are large enough to be mapped, and staged on their way to a device.
enum { LENGTH = 140000, LINE_BYTES = 64 };

// Each entry point gives y[i] = 2 * x[p[i]], and prints y[0].
static const char source[] =
    "fn kernels(x: f64[n], p: i64[n]) -> (y: f64[n]) {\n"
    "  doall i in 0..n { y[i] = 2 * x[p[i]] }\n"
    "  print(\"first\", y[0])\n"
    "}\n"
    "fn depth(k: i64) -> i64 { if k < 2 { return 1 } return depth(k - 1) + depth(k - 2) }\n"
    "fn host(x: f64[n], p: i64[n]) -> (y: f64[n]) {\n"
    "  var seen: i64[3]\n"
    "  doall i in 0..3 { seen[p[i] % 3] = depth(p[i] % 3) }\n"
    "  let calls = depth(20) - 10946 + sum(seen) - 2\n"
    "  do i in 0..n { y[i] = f64(calls) * x[p[i]] }\n"
    "  print(\"first\", y[0])\n"
    "}\n";

typedef struct {
  const char *entry;
  char line[LINE_BYTES];
  doall_context *context;
  doall_module *module;
  doall_value arguments[2], result;
} Session;

static void keep_line(void *session, const char *line) {
  snprintf(((Session *)session)->line, LINE_BYTES, "%s", line);
}

static bool create_context(Session *session, doall_error *error) {
  session->context =
      doall_context_create(&(doall_context_options){.print = keep_line, .user = session}, error);
  return session->context != NULL;
}

static bool compile(Session *session, doall_error *error) {
  doall_compile_options options = {.text = source, .entry = session->entry, .grain = 1};
  if (strcmp(session->entry, "kernels") == 0) options.mapping = DOALL_MAPPING_CPU;
  session->module = doall_compile(session->context, &options, error);
  return session->module != NULL;
}

static bool create_values(Session *session, doall_error *error) {
  doall_array **x = &session->arguments[0].array;
  if (!*x) *x = doall_array_create(session->context, DOALL_F64, 1, (int64_t[]){LENGTH}, error);
  double *elements = *x ? doall_array_write(*x, error) : NULL;
  for (int i = 0; elements && i < LENGTH; i++) elements[i] = i;
  return elements && doall_array_upload(*x, error);
}

static bool wrap_order(Session *session, doall_error *error) {
  static int64_t order[LENGTH];
  for (int i = 0; i < LENGTH; i++) order[i] = LENGTH - 1 - i;
  session->arguments[1].array =
      doall_array_wrap(session->context, DOALL_I64, 1, (int64_t[]){LENGTH}, order, error);
  return session->arguments[1].array != NULL;
}

static bool call(Session *session, doall_error *error) {
  return doall_function_call(doall_module_function(session->module), session->arguments, &session->result,
                             error);
}

static bool read_result(Session *session, doall_error *error) {
  const double *y = doall_array_read(session->result.array, error);
  int wrong = 0;
  for (int i = 0; y && i < LENGTH; i++) wrong += y[i] != 2 * (LENGTH - 1 - i);
  EXPECT(!wrong && strcmp(session->line, "first 279998.0") == 0);
  return y != NULL;
}

// Returns whether a step failed.
static bool run_session(const char *entry) {
  bool (*const steps[])(Session *, doall_error *) = {create_context, compile, create_values,
                                                     wrap_order,     call,    read_result};
  Session session = {.entry = entry};
  bool failed = false;
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    doall_error error = {0};
    if (!steps[i](&session, &error)) {
      EXPECT(error.status == DOALL_RUN_FAILED || error.status == DOALL_UNAVAILABLE);
      EXPECT(strstr(doall_error_message(&error), "error: ") != NULL);
      doall_error_clear(&error);
      failed = true;
      EXPECT(steps[i](&session, &error));
    }
    EXPECT(error.status == DOALL_OK);
  }
  doall_array_release(session.result.array);
  for (int i = 0; i < 2; i++) doall_array_release(session.arguments[i].array);
  doall_module_release(session.module);
  doall_context_release(session.context);
  return failed;
}

int main(int count, char **words) {
  EXPECT(count == 3);
  doall_prepare_process(0, false);
  EXPECT(!run_session(words[2]));
  for (int number = 1;; number++) {
    printf("%d ", number);
    fflush(stdout);
    faults_arm(strcmp(words[1], "opencl") == 0 ? FAULT_OPENCL : FAULT_SYSTEM, number);
    bool failed = run_session(words[2]);
    const char *name = faults_disarm();
    printf("%s %s\n", name ? name : "nothing", failed ? "reported" : "survived");
    EXPECT(faults_live_objects() == 0);
    if (!name) return EXIT_SUCCESS;
  }
}
