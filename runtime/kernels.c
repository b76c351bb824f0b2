#include "runtime/kernels.h"

#include "runtime/cache.h"
#include "runtime/error.h"

#include <stdlib.h>

static const char *build_options(const Device *device) {
  return device->exact_division ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                : "-cl-std=CL1.2 -w";
}

static cl_int build(cl_program built, const Device *device) {
  return clBuildProgram(built, 1, &device->id, build_options(device), NULL, NULL);
}

static cl_program load_binary(const Queue *queue, const char *path) {
  size_t size = 0;
  unsigned char *binary = cache_read(path, &size);
  if (!binary) return NULL;
  const unsigned char *binaries[] = {binary};
  cl_program built =
      clCreateProgramWithBinary(queue->context, 1, &queue->device->id, &size, binaries, NULL, NULL);
  free(binary);
  if (!built || build(built, queue->device) == CL_SUCCESS) return built;
  clReleaseProgram(built);
  return NULL;
}

static void save_binary(cl_program built, const char *path) {
  size_t size = 0;
  clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  unsigned char *binary = size ? malloc(size) : NULL;
  if (binary && clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
    cache_write(path, binary, size);
  free(binary);
}

static void report_build(cl_program built, const Device *device, cl_int code, doall_error *error) {
  size_t size = 0;
  clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = calloc(1, size + 1);
  if (log) clGetProgramBuildInfo(built, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  doall_fail(
      error, DOALL_UNAVAILABLE,
      "%s could not build the kernels (OpenCL error %d)\n%s\n"
      "note: unless the driver is broken or its cache is full, this is a bug in Doall; please report it",
      device->facts.name, code, log ? log : "");
  free(log);
}

static cl_program compile_source(const Queue *queue, const char *source, doall_error *error) {
  cl_int code = CL_SUCCESS;
  cl_program built = clCreateProgramWithSource(queue->context, 1, &source, NULL, &code);
  if (code != CL_SUCCESS) {
    error_from_driver(error, "clCreateProgramWithSource", code);
    return NULL;
  }
  code = build(built, queue->device);
  if (code == CL_SUCCESS) return built;
  report_build(built, queue->device, code, error);
  clReleaseProgram(built);
  return NULL;
}

// PoCL keeps its own cache, and compiles every kernel once more when it is asked for a binary. A checker's
// options come from outside, so with exact buffers nothing is cached either.
static cl_program obtain_program(const Queue *queue, const char *source, doall_error *error) {
  const Device *device = queue->device;
  const char *key[] = {
      source, build_options(device), device->facts.platform, device->facts.name, device->driver, NULL};
  char path[PATH_MAX];
  bool cached = !device->is_pocl && !getenv("DOALL_BUFFERS") && cache_entry(path, "kernels", key);
  cl_program built = cached ? load_binary(queue, path) : NULL;
  if (built) return built;
  built = compile_source(queue, source, error);
  if (built && cached) save_binary(built, path);
  return built;
}

cl_kernel *kernels_build(Queue *queue, const doall_program *program, doall_error *error) {
  cl_program built = queue_open(queue, error) ? obtain_program(queue, program->kernel_source, error) : NULL;
  if (!built) return NULL;
  cl_kernel *kernels = calloc((size_t)program->kernel_count, sizeof(cl_kernel));
  cl_int code = kernels ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
  for (int index = 0; index < program->kernel_count && code == CL_SUCCESS; index++)
    kernels[index] = clCreateKernel(built, program->kernel_names[index], &code);
  clReleaseProgram(built);
  if (code == CL_SUCCESS) return kernels;
  error_from_driver(error, "clCreateKernel", code);
  kernels_release(kernels, program->kernel_count);
  return NULL;
}

void kernels_release(cl_kernel *kernels, int count) {
  for (int index = 0; kernels && index < count; index++)
    if (kernels[index]) clReleaseKernel(kernels[index]);
  free(kernels);
}
