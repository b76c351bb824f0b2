// The temporary files that pass between tools. Their names are ours, so no tool takes one for an option.
#include "kernels/build/build.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool workspace_open(Build *build) {
  if (build->folder) return true;
  const char *root = getenv("TMPDIR");
  char *folder = BUILD_TEXT(build, "%s/doall-build-XXXXXX", root && root[0] == '/' ? root : "/tmp");
  if (!mkdtemp(folder))
    return doall_fail(build->error, DOALL_UNAVAILABLE,
                      "cannot create %s: %m\nhelp: set TMPDIR to a folder that you can write to", folder);
  build->folder = folder;
  return true;
}

char *workspace_path(Build *build, const char *extension) {
  if (!workspace_open(build)) return NULL;
  return BUILD_TEXT(build, "%s/part%d.%s", build->folder, build->temporary_count++, extension);
}

char *workspace_write(Build *build, const char *extension, Contents contents) {
  char *path = workspace_path(build, extension);
  return path && tool_write_file(path, contents.bytes, contents.size, build->error) ? path : NULL;
}

Contents workspace_read(Build *build, const char *path) {
  if (!path) return (Contents){0};
  struct stat status;
  size_t size = stat(path, &status) == 0 ? (size_t)status.st_size : 0;
  char *bytes = arena_allocate(build->arena, size + 1);
  FILE *file = fopen(path, "rbe");
  bool whole = file && fread(bytes, 1, size, file) == size;
  if (!whole) doall_fail(build->error, DOALL_UNAVAILABLE, "cannot read %s: %m", path);
  if (file) fclose(file);
  return (Contents){whole ? bytes : NULL, size};
}

char *workspace_make(Build *build, CommandLine command, const char *extension, const char *advice) {
  char *product = workspace_path(build, extension);
  if (!product) return NULL;
  PUSH(build->arena, command, "-o");
  PUSH(build->arena, command, product);
  ToolRun run = {.product = product, .log = workspace_path(build, "log")};
  if (!tool_start(build->arena, command, &run, build->error)) return NULL;
  const char *log = tool_finish(build->arena, &run);
  if (!log) return product;
  doall_fail(build->error, DOALL_UNAVAILABLE, "`%s` failed\n%s\nhelp: %s", command.items[0], log, advice);
  return NULL;
}

void workspace_remove(Build *build) {
  DIR *folder = build->folder ? opendir(build->folder) : NULL;
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));) unlinkat(dirfd(folder), entry->d_name, 0);
  closedir(folder);
  rmdir(build->folder);
}
