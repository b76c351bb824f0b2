#include "kernels/driver/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_BYTES = 4000 };

void tool_add_words(Arena *arena, CommandLine *words, const char *text, const char *separators) {
  char *rest = NULL;
  for (char *word = strtok_r(arena_format(arena, "%s", text), separators, &rest); word;
       word = strtok_r(NULL, separators, &rest))
    PUSH(arena, *words, word);
}

static bool is_executable(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

char *tool_find(Arena *arena, const char *name) {
  if (strchr(name, '/')) return is_executable(name) ? arena_format(arena, "%s", name) : NULL;
  const char *search = getenv("PATH");
  CommandLine folders = {0};
  tool_add_words(arena, &folders, search ? search : "/usr/bin:/bin", ":");
  EACH (folder, folders) {
    char *path = arena_format(arena, "%s/%s", *folder, name);
    if (is_executable(path)) return path;
  }
  return NULL;
}

bool tool_write_file(const char *path, const void *bytes, size_t size, doall_error *error) {
  FILE *file = fopen(path, "wbe");
  bool written = file && fwrite(bytes, 1, size, file) == size;
  if (file && fclose(file) != 0) written = false;
  return written || doall_fail(error, DOALL_UNAVAILABLE, "cannot write %s: %m", path);
}

bool tool_start(Arena *arena, CommandLine command, ToolRun *run, doall_error *error) {
  PUSH(arena, command, NULL);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, run->log, O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  int failure = posix_spawn(&run->child, command.items[0], &actions, NULL, command.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  return !failure || doall_fail(error, DOALL_UNAVAILABLE, "cannot run `%s`: %m", command.items[0]);
}

const char *tool_finish(Arena *arena, ToolRun *run) {
  // An application that ignores SIGCHLD leaves no status to collect, and then the product has to tell.
  int status = 0;
  while (waitpid(run->child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0 && access(run->product, R_OK) == 0) return NULL;
  char *log = arena_allocate(arena, LOG_BYTES + 1);
  FILE *file = fopen(run->log, "re");
  if (file) {
    log[fread(log, 1, LOG_BYTES, file)] = '\0';
    fclose(file);
  }
  return log;
}
