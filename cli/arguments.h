// From the words NAME=VALUE to the arguments of a call.
#ifndef DOALL_ARGUMENTS_H
#define DOALL_ARGUMENTS_H

#include "cli/options.h"

// `values` has a zeroed place for each parameter. The caller owns the arrays left there, after a failure too.
bool arguments_read(doall_context *context, const doall_program *program, WordList words, doall_value *values,
                    doall_error *error);

#endif
