#include "kernels/driver/native.h"

#include "kernels/driver/machine.h"
#include "runtime/cache.h"
#include "runtime/context.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool native_compiler(Arena *arena, CommandLine *command, doall_error *error) {
  const char *setting = getenv("CC");
  if (setting) tool_add_words(arena, command, setting, " \t");
  if (!command->items) PUSH(arena, *command, "cc");
  char *compiler = tool_find(arena, command->items[0]);
  if (!compiler)
    return doall_fail(
        error, DOALL_UNAVAILABLE,
        "cannot find the C compiler `%s`, which builds a program's host code\n"
        "help: install one (`sudo apt install gcc`), or name one in $CC; `--device interp` needs none",
        command->items[0]);
  command->items[0] = compiler;
  return true;
}

void native_add_flags(Arena *arena, CommandLine *command, bool strict_fp) {
  tool_add_words(arena, command, "-O3 -fwrapv -fno-math-errno -fno-trapping-math -fPIC -w", " ");
  PUSH(arena, *command, strict_fp ? "-ffp-contract=off" : "-ffp-contract=fast");
}

// OpenMP's threads outlive a call, so the code that they sleep in must not be unloaded with the program.
void native_add_task_flags(Arena *arena, CommandLine *command) {
  tool_add_words(arena, command, "-fopenmp -Wl,-z,nodelete", " ");
}

bool native_finish(Arena *arena, ToolRun *run, const char *compiler, doall_error *error) {
  const char *log = tool_finish(arena, run);
  return !log ||
         doall_fail(error, DOALL_UNAVAILABLE,
                    "the C compiler `%s` failed on the generated code\n%s\n"
                    "help: $CC must be a working GCC or Clang, with the C library's headers; if it is, this "
                    "is a bug in Doall, so please report it",
                    compiler, log);
}

// Fills in the compiler and its flags, and returns text that changes whenever either does.
static const char *start_command(Unit *unit, CommandLine *command, doall_error *error) {
  Arena *arena = &unit->arena;
  if (!native_compiler(arena, command, error)) return NULL;
  native_add_flags(arena, command, unit->strict_fp);
  if (unit->forks) native_add_task_flags(arena, command);
  tool_add_words(arena, command, "-march=native -shared", " ");
  struct stat file = {0};
  stat(command->items[0], &file);
  Text identity = {0};
  text_append(arena, &identity, "%lld %lld", (long long)file.st_size, (long long)file.st_mtime);
  EACH (word, *command) text_append(arena, &identity, " %s", *word);
  return identity.text;
}

const char *native_identity(Unit *unit) {
  doall_error missing = {0};
  const char *identity = start_command(unit, &(CommandLine){0}, &missing);
  doall_error_clear(&missing);
  return identity;
}

// The files of one run of the compiler, in a folder of their own.
typedef struct {
  char *folder, *source, *object, *log;
} Workspace;

static bool build(Arena *arena, CommandLine command, const NativeRequest *request, const char *path,
                  doall_error *error) {
  Workspace files = {.folder = arena_format(arena, "%s.XXXXXX", path)};
  if (!mkdtemp(files.folder))
    return doall_fail(error, DOALL_UNAVAILABLE, "cannot create %s: %m", files.folder);
  files.source = arena_format(arena, "%s/program.c", files.folder);
  files.object = arena_format(arena, "%s/program.so", files.folder);
  files.log = arena_format(arena, "%s/log", files.folder);
  char *rest[] = {files.source, "-o", files.object, "-lm"};
  for (size_t index = 0; index < sizeof rest / sizeof *rest; index++) PUSH(arena, command, rest[index]);
  ToolRun run = {.product = files.object, .log = files.log};
  bool started = tool_write_file(files.source, request->source, strlen(request->source), error) &&
                 tool_start(arena, command, &run, error);
  if (started) cache_trim();
  if (started && request->kernels) context_prepare_kernels(request->context, request->kernels);
  bool built = started && native_finish(arena, &run, command.items[0], error) &&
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

void *native_reload(Arena *arena, const char *name) {
  char folder[PATH_MAX];
  return cache_folder(folder, "host") ? load_if_whole(arena_format(arena, "%s/%s", folder, name)) : NULL;
}

void *native_load(Unit *unit, const NativeRequest *request, const char **name, doall_error *error) {
  CommandLine command = {0};
  const char *compiler = start_command(unit, &command, error);
  if (!compiler) return NULL;
  const char *key[] = {request->source, compiler, machine_identity(&unit->arena), NULL};
  char path[PATH_MAX];
  if (!cache_entry(path, "host", key)) {
    doall_fail(error, DOALL_UNAVAILABLE,
               "there is nowhere to put compiled code\n"
               "help: set DOALL_CACHE_DIR to a folder of your own that allows writing and executing");
    return NULL;
  }
  *name = arena_format(&unit->arena, "%s", strrchr(path, '/') + 1);
  void *library = load_if_whole(path);
  if (library || !build(&unit->arena, command, request, path, error)) return library;
  library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) doall_fail(error, DOALL_UNAVAILABLE, "cannot load the compiled program: %s", dlerror());
  return library;
}
