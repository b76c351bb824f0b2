#include "runtime/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  mkdir(path, S_IRWXU);
}

static bool make_private_folder(char *path) {
  if (access(path, F_OK) != 0) make_folders(path);
  struct stat folder;
  struct statvfs volume;
  return lstat(path, &folder) == 0 && S_ISDIR(folder.st_mode) && folder.st_uid == geteuid() &&
         !(folder.st_mode & (S_IWGRP | S_IWOTH)) && access(path, W_OK | X_OK) == 0 &&
         statvfs(path, &volume) == 0 && !(volume.f_flag & ST_NOEXEC);
}

static bool chosen_root(char root[PATH_MAX]) {
  const char *own = setting("DOALL_CACHE_DIR"), *shared = setting("XDG_CACHE_HOME"), *home = setting("HOME");
  if (own) return snprintf(root, PATH_MAX, "%s", own) < PATH_MAX;
  return shared ? join(root, shared, "doall") : home && join(root, home, ".cache/doall");
}

static bool temporary_root(char root[PATH_MAX]) {
  const char *folder = setting("TMPDIR");
  return snprintf(root, PATH_MAX, "%s/doall-%u", folder ? folder : "/tmp", geteuid()) < PATH_MAX &&
         make_private_folder(root);
}

// The result is absolute, so that no tool can take it for an option.
static bool folder_in(char path[PATH_MAX], const char *root, const char *kind) {
  char folder[PATH_MAX];
  return join(folder, root, kind) && make_private_folder(folder) && realpath(folder, path);
}

bool cache_folder(char path[PATH_MAX], const char *kind) {
  char root[PATH_MAX];
  return (chosen_root(root) && folder_in(path, root, kind)) ||
         (temporary_root(root) && folder_in(path, root, kind));
}

bool cache_entry(char path[PATH_MAX], const char *kind, const char *const *texts) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (; *texts; texts++) XXH3_128bits_update(&state, *texts, strlen(*texts) + 1);
  XXH128_hash_t hash = XXH3_128bits_digest(&state);
  char folder[PATH_MAX], name[2 * sizeof hash + 1];
  snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return cache_folder(folder, kind) && join(path, folder, name);
}

static char *read_whole(const char *path, size_t *size) {
  FILE *file = fopen(path, "rbe");
  if (!file) return NULL;
  struct stat status;
  *size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
  char *contents = *size ? malloc(*size) : NULL;
  if (contents && fread(contents, 1, *size, file) != *size) {
    free(contents);
    contents = NULL;
  }
  fclose(file);
  return contents;
}

static bool append(const char *path, const void *contents, size_t size) {
  FILE *file = fopen(path, "abe");
  if (!file) return false;
  bool written = fwrite(contents, 1, size, file) == size;
  return fclose(file) == 0 && written;
}

// The name takes part, so that a whole entry under another's name is not believed.
static XXH64_hash_t checksum_of(const char *path, const void *contents, size_t size) {
  const char *name = strrchr(path, '/');
  return XXH3_64bits_withSeed(contents, size, XXH3_64bits(name, strlen(name)));
}

bool cache_publish(const char *finished, const char *path) {
  size_t size = 0;
  char *contents = read_whole(finished, &size);
  if (!contents) return false;
  XXH64_hash_t checksum = checksum_of(path, contents, size);
  free(contents);
  return append(finished, &checksum, sizeof checksum) && rename(finished, path) == 0;
}

void cache_write(const char *path, const void *contents, size_t size) {
  char draft[PATH_MAX];
  if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= PATH_MAX) return;
  int descriptor = mkostemp(draft, O_CLOEXEC);
  if (descriptor < 0) return;
  close(descriptor);
  if (!append(draft, contents, size) || !cache_publish(draft, path)) unlink(draft);
}

void *cache_read(const char *path, size_t *size) {
  char *contents = read_whole(path, size);
  XXH64_hash_t checksum;
  if (contents && *size > sizeof checksum) {
    *size -= sizeof checksum;
    memcpy(&checksum, contents + *size, sizeof checksum);
    if (checksum == checksum_of(path, contents, *size)) return contents;
  }
  free(contents);
  return NULL;
}
