// The record that a queue keeps of its launches while it is being profiled.
#ifndef DOALL_RUNTIME_PROFILE_H
#define DOALL_RUNTIME_PROFILE_H

#include "doall/profile.h"

#include <CL/cl.h>

typedef struct {
  bool on;
  bool incomplete; // memory ran out, or the driver gave no times
  doall_profile profile;
  cl_event *events; // beside the launches; those from `timed` on are still held
  int64_t capacity, timed;
  cl_ulong epoch;
} Profiler;

// Notes the launch whose event this is.
void profiler_add(Profiler *profiler, cl_event event, const doall_program *program, int kernel,
                  int64_t groups, const doall_argument *arguments, int count);
// Takes the times of the launches so far, which must all be over.
void profiler_collect(Profiler *profiler);
void profiler_clear(Profiler *profiler);

#endif
