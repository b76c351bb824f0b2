#include "kernels/driver/native.h"

#include "kernels/driver/machine.h"
#include "runtime/cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef LIST(char *) Words;

static const char flags[] = "-O3 -march=native -fwrapv -fno-math-errno -fno-trapping-math "
                            "-fPIC -shared -w";

enum { LOG_BYTES = 4000 };

static void add_words(Arena *arena, Words *words, const char *text, const char *separators) {
  char *rest = NULL;
  for (char *word = strtok_r(arena_format(arena, "%s", text), separators, &rest); word;
       word = strtok_r(NULL, separators, &rest))
    PUSH(arena, *words, word);
}

static bool is_executable(const char *path, struct stat *file) {
  return stat(path, file) == 0 && S_ISREG(file->st_mode) && access(path, X_OK) == 0;
}

static char *find_program(Arena *arena, char *name, struct stat *file) {
  if (strchr(name, '/')) return is_executable(name, file) ? name : NULL;
  const char *search = getenv("PATH");
  Words folders = {0};
  add_words(arena, &folders, search ? search : "/usr/bin:/bin", ":");
  EACH (folder, folders) {
    char *path = arena_format(arena, "%s/%s", *folder, name);
    if (is_executable(path, file)) return path;
  }
  return NULL;
}

// Fills in the compiler and its flags, and returns text that changes whenever either does.
static const char *start_command(Unit *unit, Words *command, doall_error *error) {
  Arena *arena = &unit->arena;
  const char *setting = getenv("CC");
  if (setting) add_words(arena, command, setting, " \t");
  if (!command->items) PUSH(arena, *command, "cc");
  struct stat file;
  char *compiler = find_program(arena, command->items[0], &file);
  if (!compiler) {
    doall_fail(error, DOALL_UNAVAILABLE,
               "cannot find the C compiler `%s`, which builds a program's host code\n"
               "help: install one (`sudo apt install gcc`), or name one in $CC; `--device interp` needs none",
               command->items[0]);
    return NULL;
  }
  command->items[0] = compiler;
  add_words(arena, command, flags, " ");
  add_words(arena, command, unit->strict_fp ? "-ffp-contract=off" : "-ffp-contract=fast", "");
  Text identity = {0};
  text_append(arena, &identity, "%lld %lld", (long long)file.st_size, (long long)file.st_mtime);
  EACH (word, *command) text_append(arena, &identity, " %s", *word);
  return identity.text;
}

// The files of one run of the compiler, in a folder of their own.
typedef struct {
  char *folder, *source, *object, *log;
} Workspace;

static bool write_source(const char *path, const char *source, doall_error *error) {
  FILE *file = fopen(path, "we");
  bool written = file && fputs(source, file) != EOF;
  if (file && fclose(file) != 0) written = false;
  return written || doall_fail(error, DOALL_UNAVAILABLE, "cannot write %s: %m", path);
}

static bool report_failure(const char *compiler, const Workspace *files, doall_error *error) {
  char log[LOG_BYTES + 1] = "";
  FILE *file = fopen(files->log, "re");
  if (file) {
    log[fread(log, 1, LOG_BYTES, file)] = '\0';
    fclose(file);
  }
  return doall_fail(
      error, DOALL_UNAVAILABLE,
      "the C compiler `%s` failed on the generated code\n%s\n"
      "help: $CC must be a working GCC or Clang, with the C library's headers; if it is, this is a bug "
      "in Doall, so please report it",
      compiler, log);
}

static bool run_compiler(char *const *command, const Workspace *files, doall_error *error) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, files->log, O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  errno = posix_spawn(&child, command[0], &actions, NULL, command, environ);
  if (errno) doall_fail(error, DOALL_UNAVAILABLE, "cannot run the C compiler `%s`: %m", command[0]);
  posix_spawn_file_actions_destroy(&actions);
  if (child == 0) return false;
  // An application that ignores SIGCHLD leaves no status to collect, and then the object file has to tell.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return (status == 0 && access(files->object, R_OK) == 0) || report_failure(command[0], files, error);
}

static bool build(Arena *arena, Words command, const char *source, const char *path, doall_error *error) {
  Workspace files = {.folder = arena_format(arena, "%s.XXXXXX", path)};
  if (!mkdtemp(files.folder))
    return doall_fail(error, DOALL_UNAVAILABLE, "cannot create %s: %m", files.folder);
  files.source = arena_format(arena, "%s/program.c", files.folder);
  files.object = arena_format(arena, "%s/program.so", files.folder);
  files.log = arena_format(arena, "%s/log", files.folder);
  char *rest[] = {files.source, "-o", files.object, "-lm", NULL};
  for (size_t index = 0; index < sizeof rest / sizeof *rest; index++) PUSH(arena, command, rest[index]);
  bool built = write_source(files.source, source, error) && run_compiler(command.items, &files, error) &&
               (cache_publish(files.object, path) ||
                doall_fail(error, DOALL_UNAVAILABLE, "cannot write %s: %m", path));
  unlink(files.source);
  unlink(files.object);
  unlink(files.log);
  rmdir(files.folder);
  return built;
}

// The loader trusts what it maps, so a damaged file must be caught before it gets there.
static void *load_if_whole(const char *path) {
  size_t size = 0;
  void *contents = cache_read(path, &size);
  if (!contents) return NULL;
  free(contents);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

void *native_load(Unit *unit, const char *source, doall_error *error) {
  Words command = {0};
  const char *compiler = start_command(unit, &command, error);
  if (!compiler) return NULL;
  const char *key[] = {source, compiler, machine_identity(&unit->arena), NULL};
  char path[PATH_MAX];
  if (!cache_entry(path, "host", key)) {
    doall_fail(error, DOALL_UNAVAILABLE,
               "there is nowhere to put compiled code\n"
               "help: set DOALL_CACHE_DIR to a folder of your own that allows writing and executing");
    return NULL;
  }
  void *library = load_if_whole(path);
  if (library || !build(&unit->arena, command, source, path, error)) return library;
  library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) doall_fail(error, DOALL_UNAVAILABLE, "cannot load the compiled program: %s", dlerror());
  return library;
}
