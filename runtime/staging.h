// Large transfers between the host and a device with memory of its own. A driver can copy straight from
// pinned memory only, so they pass through two pinned buffers in turn: the host fills or empties one while
// the other is on its way.
#ifndef DOALL_STAGING_H
#define DOALL_STAGING_H

#include <CL/cl.h>
#include <stdbool.h>

// A zeroed one holds nothing yet.
typedef struct {
  cl_mem buffer;
  char *memory;     // the buffer, mapped; it has two halves
  cl_event busy[2]; // the last transfer from or to each half, or NULL
} Staging;

// Whether a transfer of this size should be staged, and can be. The memory is pinned on first use.
bool staging_takes(Staging *staging, cl_context context, cl_command_queue commands, size_t bytes);
// An upload has read all of `source` when it returns. A download waits for the data.
cl_int staging_upload(Staging *staging, cl_command_queue commands, cl_mem buffer, const char *source,
                      size_t bytes);
cl_int staging_download(Staging *staging, cl_command_queue commands, cl_mem buffer, char *target,
                        size_t bytes);
void staging_release(Staging *staging, cl_command_queue commands);

#endif
