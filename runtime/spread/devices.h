// Contexts that have several devices, or are one rank's.
#ifndef DOALL_SPREAD_DEVICES_H
#define DOALL_SPREAD_DEVICES_H

#include "runtime/call.h"

// Whether the options ask for more than one device on its own.
bool devices_are_asked(const doall_context_options *options);
doall_context *devices_create_context(const doall_context_options *options, doall_error *error);
// As function_run, with a thread for each further device.
bool devices_run(doall_function *function, doall_value *arguments, doall_value *results, doall_error *error);

#endif
