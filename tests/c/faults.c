// A program that does not arm a fault itself takes the number of a system call from $FAULT_NUMBER, and says
// on standard error when it is reached. With $FAULT_SIGNAL, that signal arrives there and nothing fails.
// NOLINTBEGIN: the linker chooses these names, and the macros' arguments are types and lists.
#include "tests/c/faults.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_int remaining[FAULT_OPENCL + 1], live;
static const char *_Atomic failed;
static int signal_number;
static bool announces;

void faults_arm(FaultKind kind, int number) {
  failed = NULL;
  remaining[kind] = number;
}

const char *faults_disarm(void) {
  remaining[FAULT_SYSTEM] = remaining[FAULT_OPENCL] = 0;
  return failed;
}

int faults_live_objects(void) { return live; }

__attribute__((constructor)) static void arm_from_environment(void) {
  const char *number = getenv("FAULT_NUMBER"), *sent = getenv("FAULT_SIGNAL");
  announces = number != NULL;
  if (number) faults_arm(FAULT_SYSTEM, atoi(number));
  if (sent) signal_number = atoi(sent);
}

static bool fails(FaultKind kind, const char *name) {
  if (remaining[kind] <= 0 || remaining[kind]-- != 1) return false;
  failed = name;
  if (announces) fprintf(stderr, "fault in %s\n", name);
  if (signal_number) raise(signal_number);
  return !signal_number;
}

#define WRAP(type, name, parameters)                                                                         \
  type __real_##name parameters;                                                                             \
  type __wrap_##name parameters

#define SYSTEM(name, type, failure, cause, parameters, ...)                                                  \
  WRAP(type, name, parameters) {                                                                             \
    return fails(FAULT_SYSTEM, #name) ? (errno = cause, failure) : __real_##name(__VA_ARGS__);               \
  }

// clang-format off
SYSTEM(malloc, void *, NULL, ENOMEM, (size_t a), a)
SYSTEM(calloc, void *, NULL, ENOMEM, (size_t a, size_t b), a, b)
SYSTEM(realloc, void *, NULL, ENOMEM, (void *a, size_t b), a, b)
SYSTEM(aligned_alloc, void *, NULL, ENOMEM, (size_t a, size_t b), a, b)
SYSTEM(posix_memalign, int, ENOMEM, ENOMEM, (void **a, size_t b, size_t c), a, b, c)
SYSTEM(strdup, char *, NULL, ENOMEM, (const char *a), a)
SYSTEM(strndup, char *, NULL, ENOMEM, (const char *a, size_t b), a, b)
SYSTEM(vasprintf, int, -1, ENOMEM, (char **a, const char *b, va_list c), a, b, c)
SYSTEM(open_memstream, FILE *, NULL, ENOMEM, (char **a, size_t *b), a, b)
SYSTEM(fopen, FILE *, NULL, ENOMEM, (const char *a, const char *b), a, b)
SYSTEM(fdopen, FILE *, NULL, ENOMEM, (int a, const char *b), a, b)
SYSTEM(rename, int, -1, ENOSPC, (const char *a, const char *b), a, b)
SYSTEM(linkat, int, -1, ENOSPC, (int a, const char *b, int c, const char *d, int e), a, b, c, d, e)
SYSTEM(pthread_create, int, EAGAIN, EAGAIN,
       (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), a, b, c, d)
// clang-format on

// A full disk may show only when a file is closed.
WRAP(int, fclose, (FILE * file)) {
  bool full = fails(FAULT_SYSTEM, "fclose");
  int result = __real_fclose(file);
  return full ? (errno = ENOSPC, EOF) : result;
}

WRAP(void *, mmap, (void *a, size_t b, int c, int d, int e, off_t f)) {
  void *pages = fails(FAULT_SYSTEM, "mmap") ? (errno = ENOMEM, MAP_FAILED) : __real_mmap(a, b, c, d, e, f);
  live += pages != MAP_FAILED;
  return pages;
}

WRAP(int, munmap, (void *pages, size_t bytes)) {
  live--;
  return __real_munmap(pages, bytes);
}

// Minizip does not test the one small allocation that it makes here.
WRAP(int, zipOpenNewFileInZip4_64,
     (void *a, const char *b, const void *c, const void *d, unsigned e, const void *f, unsigned g,
      const char *h, int i, int j, int k, int l, int m, int n, const char *o, unsigned long p,
      unsigned long q, unsigned long r, int s)) {
  int held = atomic_exchange(&remaining[FAULT_SYSTEM], 0);
  int status = __real_zipOpenNewFileInZip4_64(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s);
  remaining[FAULT_SYSTEM] = held;
  return status;
}

// It leaks a buffer here if zlib's allocation fails.
WRAP(int, unzOpenCurrentFile, (void *archive)) {
  int held = atomic_exchange(&remaining[FAULT_SYSTEM], 0);
  int status = __real_unzOpenCurrentFile(archive);
  remaining[FAULT_SYSTEM] = held;
  return status;
}

#define REFUSED(name, parameters, ...)                                                                       \
  WRAP(cl_int, name, parameters) {                                                                           \
    return fails(FAULT_OPENCL, #name) ? CL_OUT_OF_RESOURCES : __real_##name(__VA_ARGS__);                    \
  }

#define ENQUEUES(name, parameters, ...)                                                                      \
  WRAP(cl_int, name, parameters) {                                                                           \
    cl_int code = fails(FAULT_OPENCL, #name) ? CL_OUT_OF_RESOURCES : __real_##name(__VA_ARGS__, event);      \
    live += event && code == CL_SUCCESS;                                                                     \
    return code;                                                                                             \
  }

#define MAKES(name, type, objects, parameters, ...)                                                          \
  WRAP(type, name, parameters) {                                                                             \
    if (code) *code = CL_OUT_OF_HOST_MEMORY;                                                                 \
    type made = fails(FAULT_OPENCL, #name) ? NULL : __real_##name(__VA_ARGS__, code);                        \
    live += made ? objects : 0;                                                                              \
    return made;                                                                                             \
  }

// These do their work before they fail, as a driver does that has lost its device: nothing runs on.
#define ENDS(name, objects, parameters, ...)                                                                 \
  WRAP(cl_int, name, parameters) {                                                                           \
    cl_int code = __real_##name(__VA_ARGS__);                                                                \
    live -= objects;                                                                                         \
    return fails(FAULT_OPENCL, #name) ? CL_OUT_OF_RESOURCES : code;                                          \
  }

#define ANSWER size_t size, void *value, size_t *needed
#define WAITING cl_uint count, const cl_event *events, cl_event *event

// clang-format off
REFUSED(clGetPlatformIDs, (cl_uint a, cl_platform_id *b, cl_uint *c), a, b, c)
REFUSED(clGetDeviceIDs, (cl_platform_id a, cl_device_type b, cl_uint c, cl_device_id *d, cl_uint *e), a, b, c, d, e)
REFUSED(clGetPlatformInfo, (cl_platform_id a, cl_uint b, ANSWER), a, b, size, value, needed)
REFUSED(clGetDeviceInfo, (cl_device_id a, cl_uint b, ANSWER), a, b, size, value, needed)
REFUSED(clGetProgramInfo, (cl_program a, cl_uint b, ANSWER), a, b, size, value, needed)
REFUSED(clGetProgramBuildInfo, (cl_program a, cl_device_id b, cl_uint c, ANSWER), a, b, c, size, value, needed)
REFUSED(clGetEventInfo, (cl_event a, cl_uint b, ANSWER), a, b, size, value, needed)
REFUSED(clGetEventProfilingInfo, (cl_event a, cl_uint b, ANSWER), a, b, size, value, needed)
REFUSED(clBuildProgram, (cl_program a, cl_uint b, const cl_device_id *c, const char *d,
                         void (*e)(cl_program, void *), void *f), a, b, c, d, e, f)
REFUSED(clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), a, b, c, d)
ENQUEUES(clEnqueueNDRangeKernel, (cl_command_queue a, cl_kernel b, cl_uint c, const size_t *d, const size_t *e,
                                  const size_t *f, WAITING), a, b, c, d, e, f, count, events)
ENQUEUES(clEnqueueReadBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void *f, WAITING),
         a, b, c, d, e, f, count, events)
ENQUEUES(clEnqueueWriteBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, const void *f, WAITING),
         a, b, c, d, e, f, count, events)
MAKES(clEnqueueMapBuffer, void *, 0, (cl_command_queue a, cl_mem b, cl_bool c, cl_map_flags d, size_t e, size_t f,
                                      WAITING, cl_int *code), a, b, c, d, e, f, count, events, event)
MAKES(clCreateContext, cl_context, 1, (const cl_context_properties *a, cl_uint b, const cl_device_id *c,
      void (*d)(const char *, const void *, size_t, void *), void *e, cl_int *code), a, b, c, d, e)
MAKES(clCreateCommandQueue, cl_command_queue, 1,
      (cl_context a, cl_device_id b, cl_command_queue_properties c, cl_int *code), a, b, c)
MAKES(clCreateBuffer, cl_mem, 1, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *code), a, b, c, d)
MAKES(clCreateProgramWithSource, cl_program, 1,
      (cl_context a, cl_uint b, const char **c, const size_t *d, cl_int *code), a, b, c, d)
MAKES(clCreateProgramWithBinary, cl_program, 1, (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d,
                                                 const unsigned char **e, cl_int *f, cl_int *code), a, b, c, d, e, f)
MAKES(clCreateKernel, cl_kernel, 1, (cl_program a, const char *b, cl_int *code), a, b)
ENDS(clEnqueueUnmapMemObject, 0, (cl_command_queue a, cl_mem b, void *c, WAITING), a, b, c, count, events, event)
ENDS(clFlush, 0, (cl_command_queue a), a)
ENDS(clFinish, 0, (cl_command_queue a), a)
ENDS(clWaitForEvents, 0, (cl_uint a, const cl_event *b), a, b)
ENDS(clRetainEvent, -1, (cl_event a), a)
ENDS(clReleaseEvent, 1, (cl_event a), a)
ENDS(clReleaseKernel, 1, (cl_kernel a), a)
ENDS(clReleaseProgram, 1, (cl_program a), a)
ENDS(clReleaseMemObject, 1, (cl_mem a), a)
ENDS(clReleaseCommandQueue, 1, (cl_command_queue a), a)
ENDS(clReleaseContext, 1, (cl_context a), a)
// clang-format on
// NOLINTEND
