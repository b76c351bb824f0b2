// From generated C to loaded machine code, by way of the system's C compiler and the cache.
#ifndef DOALL_NATIVE_H
#define DOALL_NATIVE_H

#include "frontend/base/unit.h"
#include "kernels/driver/tool.h"

// A handle for dlsym and dlclose, or NULL after an error.
void *native_load(Unit *unit, const char *source, doall_error *error);

// Starts an empty command with the words of $CC, or else cc.
bool native_compiler(Arena *arena, CommandLine *command, doall_error *error);
// The flags that generated C needs on any processor.
void native_add_flags(Arena *arena, CommandLine *command, bool strict_fp);
// What host code with tasks needs besides, to compile and to link.
void native_add_task_flags(Arena *arena, CommandLine *command);
// Waits for the compiler, and explains its failure.
bool native_finish(Arena *arena, ToolRun *run, const char *compiler, doall_error *error);

#endif
