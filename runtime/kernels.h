// Building the OpenCL C of a program for a device.
#ifndef DOALL_RUNTIME_KERNELS_H
#define DOALL_RUNTIME_KERNELS_H

#include "runtime/queue.h"

// One kernel for each of the program's names, or NULL after an error. This opens the queue.
cl_kernel *kernels_build(Queue *queue, const doall_program *program, doall_error *error);
void kernels_release(cl_kernel *kernels, int count);

#endif
