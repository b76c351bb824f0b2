#include "runtime/kernels.h"

#include "runtime/cache.h"
#include "runtime/error.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>

static const char *build_options(const Device *device) {
  return device->exact_division ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                : "-cl-std=CL1.2 -w";
}

static cl_int build(cl_program built, const Device *device) {
  return clBuildProgram(built, 1, &device->id, build_options(device), NULL, NULL);
}

// The macro is the guard of PoCL's header of built-in functions. A program then declares those that it needs.
static cl_int build_without_header(cl_program built, const Device *device) {
  char options[KERNELS_IDENTITY_BYTES];
  snprintf(options, sizeof options, "%s -D_OPENCL_H_ -DDOALL_DECLARES", build_options(device));
  return clBuildProgram(built, 1, &device->id, options, NULL, NULL);
}

// Passes on a program that builds. Either may be NULL.
static cl_program if_it_builds(cl_program built, const Device *device) {
  if (!built || build(built, device) == CL_SUCCESS) return built;
  clReleaseProgram(built);
  return NULL;
}

static cl_program load_binary(const Queue *queue, const unsigned char *bytes, size_t size) {
  const Device *device = queue->device;
  return if_it_builds(clCreateProgramWithBinary(queue->context, 1, &device->id, &size, &bytes, NULL, NULL),
                      device);
}

static cl_program load_spirv(const Queue *queue, const doall_binary *binary) {
  const Device *device = queue->device;
  char versions[KERNELS_IDENTITY_BYTES] = "";
  clGetDeviceInfo(device->id, CL_DEVICE_IL_VERSION_KHR, sizeof versions - 1, versions, NULL);
  if (!strstr(versions, "SPIR-V")) return NULL;
  clCreateProgramWithILKHR_fn create = (clCreateProgramWithILKHR_fn)clGetExtensionFunctionAddressForPlatform(
      device->platform, "clCreateProgramWithILKHR");
  return create ? if_it_builds(create(queue->context, binary->bytes, binary->size, NULL), device) : NULL;
}

void kernels_identify(const Device *device, char identity[KERNELS_IDENTITY_BYTES]) {
  snprintf(identity, KERNELS_IDENTITY_BYTES, "%s; %s; %s", device->facts.name, device->facts.platform,
           device->driver);
}

// Drivers are not careful with what they are given, so each sees only its own vendor's formats.
static cl_program load_embedded(const Queue *queue, const doall_binary *binary) {
  const char *platform = queue->device->facts.platform;
  char identity[KERNELS_IDENTITY_BYTES];
  kernels_identify(queue->device, identity);
  bool is_for_it = false;
  switch (binary->kind) {
  case DOALL_BINARY_DEVICE: is_for_it = strcmp(identity, binary->target) == 0; break;
  case DOALL_BINARY_CUBIN:
  case DOALL_BINARY_PTX: is_for_it = strstr(platform, "NVIDIA"); break;
  case DOALL_BINARY_AMDGPU: is_for_it = strstr(platform, "AMD"); break;
  case DOALL_BINARY_SPIRV: return load_spirv(queue, binary);
  }
  return is_for_it ? load_binary(queue, binary->bytes, binary->size) : NULL;
}

static cl_program load_cached(const Queue *queue, const char *path) {
  size_t size = 0;
  unsigned char *binary = cache_read(path, &size);
  cl_program built = binary ? load_binary(queue, binary, size) : NULL;
  free(binary);
  return built;
}

static unsigned char *take_binary(cl_program built, size_t *size) {
  *size = 0;
  clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL);
  unsigned char *binary = *size ? malloc(*size) : NULL;
  if (binary && clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
    return binary;
  free(binary);
  return NULL;
}

static void save_binary(cl_program built, const char *path) {
  size_t size = 0;
  unsigned char *binary = take_binary(built, &size);
  if (binary) cache_write(path, binary, size);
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
  const Device *device = queue->device;
  code = device->is_pocl ? build_without_header(built, device) : build(built, device);
  // PoCL can fail a build while another process writes the same entry of its cache. The second try is plain.
  if (code == CL_BUILD_PROGRAM_FAILURE && device->is_pocl) code = build(built, device);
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
  cl_program built = cached ? load_cached(queue, path) : NULL;
  if (built) return built;
  built = compile_source(queue, source, error);
  if (built && cached) save_binary(built, path);
  return built;
}

void kernels_prepare(Queue *queue, const char *source) {
  // The first launch will meet the same failure, and report it.
  doall_error ignored = {0};
  queue_forget_prepared(queue);
  if (queue_open(queue, &ignored)) queue->prepared = obtain_program(queue, source, &ignored);
  if (queue->prepared) queue->prepared_source = strdup(source);
  doall_error_clear(&ignored);
}

static cl_program take_program(Queue *queue, const char *source, doall_error *error) {
  if (!queue->prepared_source || strcmp(queue->prepared_source, source) != 0)
    return obtain_program(queue, source, error);
  cl_program built = queue->prepared;
  queue->prepared = NULL;
  queue_forget_prepared(queue);
  return built;
}

void *kernels_binary(Queue *queue, const char *source, size_t *size, doall_error *error) {
  cl_program built = queue_open(queue, error) ? compile_source(queue, source, error) : NULL;
  if (!built) return NULL;
  void *binary = take_binary(built, size);
  clReleaseProgram(built);
  if (!binary)
    doall_fail(error, DOALL_UNAVAILABLE, "the driver of %s gives no binary", queue->device->facts.name);
  return binary;
}

// This releases `built`, which may be NULL.
static cl_kernel *create_kernels(cl_program built, const doall_program *program, doall_error *error) {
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

cl_kernel *kernels_build(Queue *queue, const doall_program *program, Binaries binaries, doall_error *error) {
  if (!queue_open(queue, error)) return NULL;
  for (int index = 0; index < binaries.count; index++) {
    doall_error refusal = {0};
    cl_kernel *kernels = create_kernels(load_embedded(queue, &binaries.items[index]), program, &refusal);
    doall_error_clear(&refusal);
    if (kernels) return kernels;
  }
  return create_kernels(take_program(queue, program->kernel_source, error), program, error);
}

void kernels_release(cl_kernel *kernels, int count) {
  for (int index = 0; kernels && index < count; index++)
    if (kernels[index]) clReleaseKernel(kernels[index]);
  free(kernels);
}
