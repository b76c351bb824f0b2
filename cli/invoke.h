// Running one command from its words, for `doall` itself and for the executables that it builds.
#ifndef DOALL_INVOKE_H
#define DOALL_INVOKE_H

#include "cli/options.h"

typedef struct {
  const char *name, *operands, *summary;
  int takes;
  bool (*run)(const Options *options, doall_error *error);
} Command;

// `spelling` is how the user calls the command, such as "doall run".
bool invoke_command(const Command *command, const char *spelling, int count, char **words,
                    doall_error *error);
// Reports the failure, if there was one, and returns the exit status.
int invoke_finish(bool succeeded, doall_error *error);

#endif
