// Calls a compiled program of one i64 with each number on the command line, and prints its i64 result or its
// error. tests/test_tasks.py builds it, the program and the runtime with ThreadSanitizer.
#include "doall/runtime.h"

#include <inttypes.h>
#include <stdlib.h>

extern const doall_program doall_entry;

// OpenMP's library is not instrumented, so the locks around its own malloc and free are invisible.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
const char *__tsan_default_suppressions(void) { return "called_from_lib:libgomp.so"; }

static void print_line(void *user, const char *line) {
  (void)user;
  puts(line);
}

int main(int count, char **words) {
  doall_error error = {0};
  doall_context *context =
      doall_context_create(&(doall_context_options){.device = "interp", .print = print_line}, &error);
  doall_function *function = context ? doall_function_create(context, &doall_entry, &error) : NULL;
  for (int index = 1; function && index < count; index++) {
    doall_value argument = {.scalar.i64 = strtol(words[index], NULL, 10)}, result;
    if (doall_function_call(function, &argument, &result, &error))
      printf("%" PRId64 "\n", result.scalar.i64);
    else
      puts(doall_error_message(&error));
    doall_error_clear(&error);
  }
  doall_function_release(function);
  doall_context_release(context);
  return function ? EXIT_SUCCESS : EXIT_FAILURE;
}
