// The state of one `doall build`, and what its parts share.
#ifndef DOALL_BUILD_STATE_H
#define DOALL_BUILD_STATE_H

#include "doall/build.h"
#include "doall/bundle.h"
#include "kernels/driver/compile.h"
#include "kernels/driver/tool.h"

typedef LIST(const char *) Names;

// A zero follows the bytes, so that they serve as text too. They are NULL after an error.
typedef struct {
  const char *bytes;
  size_t size;
} Contents;

// The kinds of binary keep their numbers.
typedef enum {
  EMIT_DEVICE = DOALL_BINARY_DEVICE,
  EMIT_CUBIN = DOALL_BINARY_CUBIN,
  EMIT_PTX = DOALL_BINARY_PTX,
  EMIT_AMDGPU = DOALL_BINARY_AMDGPU,
  EMIT_SPIRV = DOALL_BINARY_SPIRV,
  EMIT_EXE,
  EMIT_LIB,
  EMIT_C,
  EMIT_OPENCL,
  EMIT_IR,
  EMIT_COUNT,
} Emit;

// A binary that is asked for. Its `arch` is NULL where the kind has none.
typedef struct {
  doall_binary_kind kind;
  const char *arch;
} Wanted;

// The options, understood.
typedef struct {
  Emit emit;
  LIST(Wanted) binaries; // the one to emit, or those to embed
  bool names_gpu;        // --arch does
  doall_level lowest, highest;
} Request;

typedef struct {
  doall_product product; // first, so that it leads back to the build that holds it
  Unit unit;             // for its arena
  Arena *arena;
  const doall_build_options *options;
  doall_compile_options source; // those of the options, with the text read
  Request request;
  doall_error *error;
  doall_description *description;
  doall_module *translated; // holds the last translation
  doall_context *context;   // NULL when there is none, for the reason in `no_device`
  doall_error no_device;
  const doall_device *device; // whose stored tunings apply; NULL unless it is a real one
  const char *folder;         // for temporary files; NULL until the first
  int temporary_count;
  LIST(doall_built_file) files;
} Build;

#define BUILD_TEXT(build, ...) arena_format((build)->arena, __VA_ARGS__)
#define BUILD_APPEND(build, text, ...) text_append((build)->arena, text, __VA_ARGS__)

void build_add_file(Build *build, const char *path, Contents contents, bool executable);
Contents build_text_contents(const char *text);
// The translation lasts until the next. A NULL `entry` is the one that the options choose.
bool build_translate(Build *build, const char *entry, const Target *target, Translation *translation);
// The context of the device that the options choose, or NULL after an error.
doall_context *build_context(Build *build);

// request.c
bool request_read(Build *build);
const char *request_name(Emit emit);

// workspace.c. A path is NULL after an error.
bool workspace_open(Build *build);
char *workspace_path(Build *build, const char *extension);
char *workspace_write(Build *build, const char *extension, Contents contents);
Contents workspace_read(Build *build, const char *path);
// Runs `command -o PATH` for a new path. The `advice` explains a failure.
char *workspace_make(Build *build, CommandLine command, const char *extension, const char *advice);
void workspace_remove(Build *build);

// binary.c
bool binary_make(Build *build, Wanted wanted, const char *kernel_source, doall_binary *binary);
// The kernels' source with its macros expanded, or NULL after an error.
const char *binary_preprocess(Build *build, doall_binary_kind kind, const char *kernel_source);

// manifest.c. It returns NULL after an error.
const char *manifest_write(Build *build, const Translation *translation, const doall_binary *binary);

#endif
