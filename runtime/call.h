// One running call, and the services that its program uses. The call holds the context's lock throughout.
#ifndef DOALL_CALL_H
#define DOALL_CALL_H

#include "runtime/array.h"
#include "runtime/kernels.h"

struct doall_function {
  doall_context *context;
  const doall_program *program;
  Binaries binaries;
  cl_kernel *kernels; // NULL until the first launch
};

typedef struct {
  doall_call services; // first, so that the program's pointer is the call's
  doall_function *function;
  doall_context *context;
  doall_error *error;
  bool failed;        // in a service that cannot say so
  int64_t checked;    // the last command that is known not to have failed
  int64_t depth;      // how many commands may be queued after that one
  doall_array *owned; // a list
  struct Claims *claims;
  FILE *line; // what is being printed
  char *line_text;
  size_t line_length;
} Call;

void call_start(Call *call, doall_function *function, doall_error *error);
// Waits until the device is idle, and returns whether every kernel succeeded.
bool call_settle(Call *call);
// Takes an array out of those that call_end releases.
void call_disown(doall_array *array);
void call_end(Call *call);

#endif
