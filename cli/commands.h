// The commands of `doall`. Each prints its answer on standard output, and leaves its failure to the caller.
#ifndef DOALL_COMMANDS_H
#define DOALL_COMMANDS_H

#include "cli/options.h"

bool command_run(const Options *options, doall_error *error);
bool command_build(const Options *options, doall_error *error);
bool command_bench(const Options *options, doall_error *error);
bool command_tune(const Options *options, doall_error *error);
bool command_explain(const Options *options, doall_error *error);
bool command_devices(const Options *options, doall_error *error);
bool command_format(const Options *options, doall_error *error);
bool command_lsp(const Options *options, doall_error *error);

#endif
