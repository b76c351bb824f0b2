// Compiling ahead of time, as `doall build` does. Link with the library doall.
#ifndef DOALL_BUILD_H
#define DOALL_BUILD_H

#include "doall/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

// Zero whatever you do not need. The texts are spelled as on the command line.
typedef struct {
  doall_compile_options compile;
  const char *output; // the path that the files are named after
  const char *emit;   // exe, lib, c, opencl, ir, ptx, cubin, amdgpu, spirv or device; NULL means exe
  const char *arch;   // with commas between them: sm_90, gfx90a, x86-64-v3, native and the like
  const char *embed;  // with commas between them: the kinds of binary that an exe, a lib or C carries
  const char *prefix; // starts the names in a header; by default the name of `output`
  const char *device; // as in doall_context_options
  // An executable needs an object file that holds the runtime and a `main`, which runs `doall_built_bundle`.
  const void *launcher;
  size_t launcher_size;
} doall_build_options;

typedef struct {
  const char *path;
  const void *bytes;
  size_t size;
  bool executable;
} doall_built_file;

typedef struct {
  const doall_built_file *files; // the main one, and then its header or its manifest
  int file_count;
  const char *const *sources; // the paths of the source file and its imports
  int source_count;
} doall_product;

// Makes the files in memory, and leaves writing them to the caller.
doall_product *doall_build(const doall_build_options *options, doall_error *error);
void doall_product_release(doall_product *product);

#ifdef __cplusplus
}
#endif

#endif
