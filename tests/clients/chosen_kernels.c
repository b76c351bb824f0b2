// Prints the kernels that the library `chosen` takes for the default device.
#include "chosen.h"

#include "doall/bundle.h"

int main(void) {
  doall_error error = {0};
  doall_context *context = doall_context_create(NULL, &error);
  chosen_module *module = context ? chosen_module_create(context, &error) : NULL;
  doall_function *function = module ? doall_library_function((doall_library *)module, 0, &error) : NULL;
  puts(function ? doall_function_program(function)->kernel_source : doall_error_message(&error));
  chosen_module_release(module);
  doall_context_release(context);
  return (int)error.status;
}
