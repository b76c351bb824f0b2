// From generated C to loaded machine code, by way of the system's C compiler and the cache.
#ifndef DOALL_NATIVE_H
#define DOALL_NATIVE_H

#include "frontend/base/unit.h"
#include "kernels/driver/tool.h"

typedef struct {
  const char *source;
  // OpenCL C to build for a context while the C compiler runs, or NULL.
  const char *kernels;
  doall_context *context;
} NativeRequest;

// A handle for dlsym and dlclose, or NULL after an error. `name` receives the code's name in the cache.
void *native_load(Unit *unit, const NativeRequest *request, const char **name, doall_error *error);
// The same for code that has been built before; NULL if it is gone or damaged.
void *native_reload(Arena *arena, const char *name);
// Text that changes whenever the C compiler or its flags do; NULL if there is no compiler.
const char *native_identity(Unit *unit);

// Starts an empty command with the words of $CC, or else cc.
bool native_compiler(Arena *arena, CommandLine *command, doall_error *error);
// The flags that generated C needs on any processor.
void native_add_flags(Arena *arena, CommandLine *command, bool strict_fp);
// What host code with tasks needs besides, to compile and to link.
void native_add_task_flags(Arena *arena, CommandLine *command);
// Waits for the compiler, and explains its failure.
bool native_finish(Arena *arena, ToolRun *run, const char *compiler, doall_error *error);

#endif
