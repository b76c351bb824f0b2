// Finding and running other programs. No shell is involved, so any text is safe as a word.
#ifndef DOALL_TOOL_H
#define DOALL_TOOL_H

#include "doall/runtime.h"
#include "frontend/base/arena.h"

#include <sys/types.h>

typedef LIST(char *) CommandLine;

void tool_add_words(Arena *arena, CommandLine *words, const char *text, const char *separators);
// The path of a program that is on $PATH or named with a slash, or NULL.
char *tool_find(Arena *arena, const char *name);

bool tool_write_file(const char *path, const void *bytes, size_t size, doall_error *error);

// One run of a program that makes the file `product`. Whatever it prints goes to the file `log`.
typedef struct {
  const char *product, *log;
  pid_t child;
} ToolRun;

// The first word is the program's path.
bool tool_start(Arena *arena, CommandLine command, ToolRun *run, doall_error *error);
// Waits for the program. It returns NULL after a success, and otherwise the start of the log.
const char *tool_finish(Arena *arena, ToolRun *run);

#endif
