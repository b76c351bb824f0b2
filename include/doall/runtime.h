// Devices, arrays and calls of compiled Doall programs. Link with doall_runtime and the OpenCL ICD loader.
//
// A function that can fail takes a doall_error last, and returns false or NULL when it does. Any function may
// be called from any thread; the calls on one context take turns. A release function accepts NULL.
#ifndef DOALL_RUNTIME_H
#define DOALL_RUNTIME_H

#include "doall/program.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

// Errors

// Each value is the exit status of the command for that kind of failure.
typedef enum {
  DOALL_OK = 0,
  DOALL_REJECTED = 1,    // the source is not a valid program
  DOALL_BAD_INPUT = 2,   // wrong usage, or unreadable input
  DOALL_RUN_FAILED = 3,  // an error in the running program, or too little memory
  DOALL_UNAVAILABLE = 4, // no device, a missing feature, or a driver or tool that failed
} doall_status;

// Start with a zeroed record. It keeps the first failure until it is cleared.
typedef struct {
  doall_status status;
  char *text; // private: use doall_error_message
} doall_error;

// One or more lines for a person, with no newline after the last.
const char *doall_error_message(const doall_error *error);
void doall_error_clear(doall_error *error);
// Records "error: " and the formatted words, and returns false.
bool doall_fail(doall_error *error, doall_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Devices

typedef enum { DOALL_DEVICE_INTERPRETER, DOALL_DEVICE_CPU, DOALL_DEVICE_GPU } doall_device_kind;

typedef struct {
  char name[128], platform[128];
  doall_device_kind kind; // other accelerators count as GPUs
  bool is_default;
  bool has_f64;
  int compute_units;
  int group_limit;  // the most items in a work-group
  int vector_bytes; // the native vector width
  int64_t memory_bytes, buffer_limit, local_bytes;
} doall_device;

// Every OpenCL device, in the order of their indices, in memory to pass to free. Having none is an error.
doall_device *doall_device_list(int *count, doall_error *error);
// What to do about a GPU that is installed but that OpenCL cannot see, or NULL.
const char *doall_device_advice(void);

// Optional. PoCL reads its settings from the environment, so this sets those that the user has not: its cache
// goes inside Doall's, and it gets at most `threads` workers (0 for one on each usable CPU). With `pin`, each
// worker stays on one CPU, provided that the process has the whole machine. Call it before any other thread
// or context exists.
void doall_prepare_process(int threads, bool pin);

// Contexts

typedef struct doall_context doall_context;

typedef struct {
  // An index, "gpu", "cpu", part of a name, or "interp", which never touches OpenCL. NULL means
  // $DOALL_DEVICE, or else the best GPU, or else the CPU. With indices such as "0,1", calls are split between
  // those devices; in a cluster, the ranks of each machine take them in turn.
  const char *device;
  int threads; // the most workers on a CPU device, or 0 for no limit
  // Receives each line that a program prints, without a newline, and must not use the context. With NULL the
  // lines are dropped.
  void (*print)(void *user, const char *line);
  void *user;
  // A flag that outlives the context, or NULL. While it is not zero, calls fail at the next step of a long
  // loop. A signal handler or another thread may set it, and the application clears it.
  const volatile int *stop;
  struct doall_cluster *cluster; // from doall/cluster.h, or NULL; it must outlive the context
  // The process ends soon after the context, so the driver is not asked to free its compiler, which is slow.
  bool until_exit;
} doall_context_options;

// `options` may be NULL.
doall_context *doall_context_create(const doall_context_options *options, doall_error *error);
// The context lives on until its arrays and functions have been released too.
void doall_context_release(doall_context *context);
const doall_device *doall_context_device(const doall_context *context);
// How many kernels have been launched so far.
int64_t doall_context_launches(doall_context *context);
// Gives the memory that is kept for reuse back to the system.
void doall_context_trim(doall_context *context);

// Arrays are row-major, and move between the host and the device only when they are needed there.

// The contents are undefined.
doall_array *doall_array_create(doall_context *context, doall_type type, int rank, const int64_t *shape,
                                doall_error *error);
// An array in the caller's memory, which must outlive it. Each call sees what that memory holds, and leaves
// its changes there.
doall_array *doall_array_wrap(doall_context *context, doall_type type, int rank, const int64_t *shape,
                              void *elements, doall_error *error);
void doall_array_release(doall_array *array);

doall_type doall_array_type(const doall_array *array);
int doall_array_rank(const doall_array *array);
const int64_t *doall_array_shape(const doall_array *array);
int64_t doall_array_count(const doall_array *array);

// The elements on the host, to read or to change. The pointer is valid until the array is next passed to a
// call, uploaded or released.
const void *doall_array_read(doall_array *array, doall_error *error);
void *doall_array_write(doall_array *array, doall_error *error);
// Moves the elements to the device now, so that the next call need not.
bool doall_array_upload(doall_array *array, doall_error *error);

// Functions

typedef struct doall_function doall_function;

// Binds a compiled entry point, which must outlive the function, to a context.
doall_function *doall_function_create(doall_context *context, const doall_program *program,
                                      doall_error *error);
void doall_function_release(doall_function *function);
// The names and types of the parameters and results.
const doall_program *doall_function_program(const doall_function *function);

// Runs a function until the device is idle. There is one argument for each parameter, and room in `results`
// for each result. Inout arguments change in place, and two of them may not overlap. After a success the
// caller owns the arrays in `results`.
bool doall_function_call(doall_function *function, doall_value *arguments, doall_value *results,
                         doall_error *error);
// A call streams arrays that outgrow the device, but can start again to do so only until it has changed an
// argument. This says whether the last one failed after that. It may succeed when compiled to be `spread`.
bool doall_function_was_outgrown(doall_function *function);

// Text, which never depends on the locale

#define DOALL_SCALAR_TEXT 32

// The fewest digits that read back as the same value; or true, false, nan, inf or -inf.
void doall_format_scalar(char text[DOALL_SCALAR_TEXT], doall_type type, const void *element);
// An array of more than so many elements is shortened, to so many items at each end of a dimension.
#define DOALL_FORMAT_LONG 1000
#define DOALL_FORMAT_EDGE 3
// Nested brackets in aligned rows. The text starts at `column`, from 0.
void doall_format_array(FILE *stream, int column, doall_type type, int rank, const int64_t *shape,
                        const void *elements);

#ifdef __cplusplus
}
#endif

#endif
