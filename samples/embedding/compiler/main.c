// Integrates the user's formula in x from 0 to 1, by compiling it into a parallel loop.
#include <doall/compiler.h>

enum { LONGEST_SOURCE = 4096 };

int main(int count, char **words) {
  char source[LONGEST_SOURCE];
  if (count != 2 ||
      snprintf(source, sizeof source,
               "fn f(x: f64) -> f64 { return %s }\n"
               "fn main(n: i64) -> f64 { return mean(f((f64(i) + 0.5) / f64(n)) for i in 0..n) }",
               words[1]) >= LONGEST_SOURCE) {
    fputs("usage: integrate FORMULA\n", stderr);
    return DOALL_BAD_INPUT;
  }

  doall_error error = {0};
  doall_compile_options options = {.path = "formula", .text = source};
  doall_context *context = doall_context_create(NULL, &error);
  doall_module *module = context ? doall_compile(context, &options, &error) : NULL;

  doall_value points = {.scalar.i64 = 1000000}, result;
  if (module && doall_function_call(doall_module_function(module), &points, &result, &error))
    printf("%.6f\n", result.scalar.f64);
  else
    fprintf(stderr, "%s\n", doall_error_message(&error));

  int status = (int)error.status;
  doall_error_clear(&error);
  doall_module_release(module);
  doall_context_release(context);
  return status;
}
