// Calling several compilations of one entry point on the same arguments, and comparing their results.
#ifndef DOALL_TUNE_RIG_H
#define DOALL_TUNE_RIG_H

#include "doall/compiler.h"

// A zeroed rig may be released.
typedef struct {
  doall_context *context;
  const doall_value *originals;
  int parameter_count, count;
  // Each of these has the parameters, and then the results.
  doall_parameter *slots; // without their names
  doall_value *values;    // of the last call, whose inout arrays are the rig's own
  doall_value *expected;
} Rig;

// Calls a module once, and keeps its results as the expected ones.
bool rig_start(Rig *rig, doall_context *context, doall_module *module, const doall_value *arguments,
               doall_error *error);
// The mean time of enough calls for the clock to measure, or a negative number after an error.
double rig_time(Rig *rig, doall_module *module, doall_error *error);
// Whether the last call's results are the expected ones, but for the rounding of floats.
bool rig_agrees(const Rig *rig, doall_error *error);
void rig_release(Rig *rig);

// Seconds since some fixed moment.
double rig_clock(void);

#endif
