// Where the time of a call goes, by the device's own clock. Link with doall_runtime.
#ifndef DOALL_PROFILE_H
#define DOALL_PROFILE_H

#include "doall/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const doall_program *program;
  int kernel;               // its place in the program's tables
  int64_t start_ns, end_ns; // since the first launch was queued
  int64_t groups;
  // The sizes of the arrays that it may read, and of those that it may write.
  int64_t bytes_read, bytes_written;
} doall_launch_record;

typedef struct {
  doall_launch_record *launches; // in order, in memory to pass to free
  int64_t launch_count;
  int64_t bytes_to_device, bytes_to_host; // copied; none where the device works in the host's memory
} doall_profile;

// Records the launches of the calls on a context, which slows them a little, until the profile is finished.
bool doall_profile_start(doall_context *context, doall_error *error);
bool doall_profile_finish(doall_context *context, doall_profile *profile, doall_error *error);

#ifdef __cplusplus
}
#endif

#endif
