// One running call, and the services that its program uses. The call holds the context's lock throughout.
#ifndef DOALL_CALL_H
#define DOALL_CALL_H

#include "runtime/array.h"
#include "runtime/kernels.h"

// Gives the form of a function that streams, which `owner` keeps. It is called without the context's lock.
typedef struct {
  doall_function *(*find)(void *owner, doall_function *plain, doall_error *error);
  void *owner;
} StreamingForm;

struct doall_function {
  doall_context *context;
  const doall_program *program;
  Binaries binaries;
  cl_kernel *kernels;      // NULL until the first launch
  StreamingForm streaming; // zero if there is none
  bool outgrown;           // its last call failed, too late to turn to that
  doall_function *peer;    // on the context's next device; NULL until it is needed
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
  struct Spread *spread;
  FILE *line; // what is being printed
  char *line_text;
  size_t line_length;
} Call;

bool function_check_arguments(const doall_function *function, const doall_value *arguments,
                              doall_error *error);
// One call with arguments that have been checked, at one place. The caller holds the context's lock.
bool function_run(doall_function *function, doall_value *arguments, doall_value *results, doall_error *error);

void call_start(Call *call, doall_function *function, doall_error *error);
// Waits until the device is idle, and returns whether every kernel succeeded.
bool call_settle(Call *call);
// Takes an array out of those that call_end releases.
void call_disown(doall_array *array);
void call_end(Call *call);

#endif
