// Compiles a function, and calls it on the program's own memory.
#include "doall/compiler.h"

int main(void) {
  doall_error error = {0};
  doall_compile_options options = {.text = "fn norm(x: f32[n]) -> f32 { return sqrt(sum(x * x)) }"};
  float x[] = {3, 4};
  int64_t shape[] = {2};

  doall_context *context = doall_context_create(NULL, &error);
  doall_module *module = context ? doall_compile(context, &options, &error) : NULL;
  doall_array *array = module ? doall_array_wrap(context, DOALL_F32, 1, shape, x, &error) : NULL;

  doall_value argument = {.array = array}, result;
  if (array && doall_function_call(doall_module_function(module), &argument, &result, &error))
    printf("norm = %g\n", result.scalar.f32);
  else
    fprintf(stderr, "%s\n", doall_error_message(&error));

  int status = (int)error.status;
  doall_error_clear(&error);
  doall_array_release(array);
  doall_module_release(module);
  doall_context_release(context);
  return status;
}
