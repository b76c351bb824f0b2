// What `doall build` compiles into an executable or a library, and how it is called. Only generated code and
// the launcher of executables use this header.
#ifndef DOALL_BUNDLE_H
#define DOALL_BUNDLE_H

#include "doall/runtime.h"

// It rises with each release that changes this header or program.h.
#define DOALL_BUNDLE_FORMAT 1

// In the order in which they are offered to a driver.
typedef enum {
  DOALL_BINARY_DEVICE,
  DOALL_BINARY_CUBIN,
  DOALL_BINARY_PTX,
  DOALL_BINARY_AMDGPU,
  DOALL_BINARY_SPIRV,
} doall_binary_kind;

typedef struct {
  doall_binary_kind kind;
  const char *target; // an architecture, or the device and driver that made it
  const unsigned char *bytes;
  size_t size;
} doall_binary;

// The first three have the numbers of doall_mapping.
typedef enum { DOALL_STYLE_ANY, DOALL_STYLE_CPU, DOALL_STYLE_GPU, DOALL_STYLE_IN_ORDER } doall_style;

// The instructions that host code may use. Other processors than x86-64 have only the first.
typedef enum { DOALL_LEVEL_BASE, DOALL_LEVEL_AVX2, DOALL_LEVEL_AVX512 } doall_level;

// An entry point as it is compiled for one kind of machine.
typedef struct {
  const doall_program *program;
  doall_style style;
  bool always_launches;
  doall_level level;
  int group_limit; // with `local_bytes`, the least that the device must offer
  int64_t local_bytes;
  const doall_binary *binaries; // of the program's kernels
  int binary_count;
} doall_variant;

typedef struct {
  const char *name, *declaration;
  const doall_variant *variants; // of two that suit a machine equally, the later is the faster
  int variant_count;
} doall_bundled_entry;

typedef struct {
  int format;
  const doall_bundled_entry *entries;
  int entry_count, default_entry;
  const char *const *defines; // each NAME=VALUE that it was built with
  int define_count;
  bool strict_fp;
} doall_bundle;

// A bundle that is bound to a context, which it keeps alive.
typedef struct doall_library doall_library;

// With DOALL_STYLE_ANY, each entry point gets the variant that suits the device best.
doall_library *doall_library_create(doall_context *context, const doall_bundle *bundle, doall_style style,
                                    doall_error *error);
void doall_library_release(doall_library *library);
// The library owns the function.
doall_function *doall_library_function(doall_library *library, int entry, doall_error *error);
// The form that a call turns to when its arrays outgrow the device. Only executables carry one.
doall_function *doall_library_streaming_function(doall_library *library, int entry, doall_error *error);

#endif
