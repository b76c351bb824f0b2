// A library to preload. It writes a line to standard error for each launch, transfer and wait. It declares
// OpenCL's functions itself, since a machine with a GPU need not have the headers.
#include <dlfcn.h>
#include <stdio.h>

enum { KERNEL_FUNCTION_NAME = 0x1190 };

int clGetKernelInfo(void *kernel, unsigned what, size_t size, void *value, size_t *written);

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int clFinish(void *queue) {
  fputs("wait\n", stderr);
  return NEXT(clFinish)(queue);
}

#define TRANSFER(function)                                                                                   \
  int function(void *queue, void *buffer, unsigned blocks, size_t offset, size_t size, void *memory,         \
               unsigned awaited, void *events, void *event) {                                                \
    fputs("transfer\n", stderr);                                                                             \
    return NEXT(function)(queue, buffer, blocks, offset, size, memory, awaited, events, event);              \
  }
TRANSFER(clEnqueueReadBuffer)
TRANSFER(clEnqueueWriteBuffer)

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned rank, void *offsets, void *items, void *group,
                           unsigned awaited, void *events, void *event) {
  char name[128] = "";
  NEXT(clGetKernelInfo)(kernel, KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  fprintf(stderr, "%s launch\n", name);
  return NEXT(clEnqueueNDRangeKernel)(queue, kernel, rank, offsets, items, group, awaited, events, event);
}
