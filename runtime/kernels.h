// Building the OpenCL C of a program for a device.
#ifndef DOALL_RUNTIME_KERNELS_H
#define DOALL_RUNTIME_KERNELS_H

#include "doall/bundle.h"
#include "runtime/queue.h"

// Those that a built program carries, to be tried before its source.
typedef struct {
  const doall_binary *items;
  int count;
} Binaries;

// One kernel for each of the program's names, or NULL after an error. This opens the queue.
cl_kernel *kernels_build(Queue *queue, const doall_program *program, Binaries binaries, doall_error *error);
void kernels_release(cl_kernel *kernels, int count);
// Builds a source now, if it can, for the next kernels_build to use.
void kernels_prepare(Queue *queue, const char *source);

// The driver's own binary of a source, to be freed; or NULL after an error.
void *kernels_binary(Queue *queue, const char *source, size_t *size, doall_error *error);
// Text that differs between any two devices or drivers that cannot share such a binary.
enum { KERNELS_IDENTITY_BYTES = 520 };
void kernels_identify(const Device *device, char identity[KERNELS_IDENTITY_BYTES]);

#endif
