// From Doall source to a function that can be called. Link with the library doall.
#ifndef DOALL_COMPILER_H
#define DOALL_COMPILER_H

#include "doall/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  DOALL_MAPPING_DEFAULT, // the device's own style, with loops too small for a launch left on the host
  DOALL_MAPPING_CPU,
  DOALL_MAPPING_GPU,
} doall_mapping;

// Zero whatever you do not need.
typedef struct {
  const char *path;           // the source file; it names `text` in messages, and anchors imports
  const char *text;           // the source, or NULL to read `path`
  const char *entry;          // by default `main`, else the last function
  const char *const *defines; // each NAME=VALUE, overriding a type or a const
  int define_count;
  doall_mapping mapping;
  bool strict_fp;
  double grain;          // the least work, in simple operations, that is worth a task; 0 for the default
  bool expects_launches; // the data will be large, so the kernels are built while the C compiler runs
  // Compiles the form that splits loops between places and streams arrays, as a context with several places
  // does anyway. Without it, that form is compiled when a call first needs it.
  bool spread;
  // Receives the stages of compilation that $DOALL_DUMP names.
  void (*dump)(void *user, const char *text);
  void *user;
} doall_compile_options;

// Parses, type-checks and dependence-checks. This needs no device and no C compiler.
bool doall_check(const doall_compile_options *options, doall_error *error);

typedef struct {
  const char *name;
  const char *declaration; // as it is written, from the name up to the body, on one line
  const char *comment;     // the lines just above it, without their #
  const doall_parameter *parameters, *results;
  int parameter_count, result_count;
} doall_signature;

typedef struct {
  const char *comment;                  // the one that starts the file
  const doall_signature *functions;     // the imported ones too
  const doall_signature *default_entry; // NULL when the file has no function
  int function_count;
  const char *const *sources; // the paths of the file and of all that it imports
  int source_count;
} doall_description;

// As doall_check, and then lists the entry points.
doall_description *doall_describe(const doall_compile_options *options, doall_error *error);
void doall_description_release(doall_description *description);

// One entry point, compiled for the device of one context.
typedef struct doall_module doall_module;

// Unless the device is the interpreter, this runs the C compiler ($CC, else cc), or finds its work in the
// cache.
doall_module *doall_compile(doall_context *context, const doall_compile_options *options, doall_error *error);
void doall_module_release(doall_module *module);
// The module owns the function.
doall_function *doall_module_function(doall_module *module);

const char *doall_version(void);

#ifdef __cplusplus
}
#endif

#endif
