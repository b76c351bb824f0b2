// Keeps the cache within its limit, by removing the entries that were used longest ago.
#include "runtime/cache.h"

#include <fcntl.h>
#include <fts.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
  DEFAULT_MEGABYTES = 1024,
  SHORTEST_NAME = 32,   // of an entry
  RECENT_SECONDS = 600, // another process may still need so new an entry, and so new a survey still holds
  BLOCK_BYTES = 512,    // of st_blocks
  POCL_LEVEL = 2,
};

static const char pocl_letters[] = "ABCDEFGHIJKLMNOP";

// Only what has the name of an entry is ever removed. PoCL's are folders, one level down.
static const struct {
  const char *name, *letters;
  int level;
} kinds[] = {
    {"host", "0123456789abcdef", 1},
    {"modules", "0123456789abcdef", 1},
    {"kernels", "0123456789abcdef", 1},
    {"pocl", pocl_letters, POCL_LEVEL},
};

typedef struct {
  char *path;
  int64_t bytes;
  time_t used;
} Entry;

typedef struct {
  Entry *items;
  size_t count, capacity;
  int64_t bytes;
} Entries;

static FTS *walk(char *path) {
  return fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

static Entry *add_entry(Entries *entries, const char *path) {
  if (entries->count == entries->capacity) {
    size_t capacity = 2 * entries->capacity + 64;
    Entry *items = realloc(entries->items, capacity * sizeof *items);
    if (!items) return NULL;
    entries->items = items;
    entries->capacity = capacity;
  }
  char *copy = strdup(path);
  if (!copy) return NULL;
  entries->items[entries->count] = (Entry){.path = copy};
  return &entries->items[entries->count++];
}

// Listing a folder counts as an access to it, so only a file's says that the entry was used.
static void weigh(Entries *entries, Entry *entry, const struct stat *file) {
  entry->bytes += file->st_blocks * BLOCK_BYTES;
  entries->bytes += file->st_blocks * BLOCK_BYTES;
  if (file->st_mtime > entry->used) entry->used = file->st_mtime;
  if (S_ISREG(file->st_mode) && file->st_atime > entry->used) entry->used = file->st_atime;
}

// PoCL leaves one of these behind each time that it builds a program.
static bool is_litter(const FTSENT *file, time_t now) {
  return file->fts_level == 1 && strncmp(file->fts_name, "tempfile_", strlen("tempfile_")) == 0 &&
         now - file->fts_statp->st_mtime >= RECENT_SECONDS;
}

static void survey(Entries *entries, char *folder, const char *letters, int level, time_t now) {
  FTS *tree = walk(folder);
  Entry *entry = NULL;
  for (FTSENT *file; tree && (file = fts_read(tree));) {
    if (file->fts_info != FTS_F && file->fts_info != FTS_D) continue;
    if (is_litter(file, now)) unlink(file->fts_path);
    bool starts = file->fts_level == level && strspn(file->fts_name, letters) >= SHORTEST_NAME;
    if (file->fts_level <= level) entry = starts ? add_entry(entries, file->fts_path) : NULL;
    if (entry) weigh(entries, entry, file->fts_statp);
  }
  if (tree) fts_close(tree);
}

static void remove_entry(char *path) {
  FTS *tree = walk(path);
  for (FTSENT *file; tree && (file = fts_read(tree));)
    if (file->fts_info != FTS_D) remove(file->fts_path);
  if (tree) fts_close(tree);
}

void cache_vet_pocl(char *folder) {
  char witness[PATH_MAX];
  if (snprintf(witness, sizeof witness, "%s/witness", folder) >= PATH_MAX) return;
  size_t size = 0;
  void *contents = cache_read(witness, &size);
  free(contents);
  if (contents) return;
  Entries entries = {0};
  if (access(witness, F_OK) == 0) survey(&entries, folder, pocl_letters, POCL_LEVEL, time(NULL));
  for (size_t index = 0; index < entries.count; index++) {
    remove_entry(entries.items[index].path);
    free(entries.items[index].path);
  }
  free(entries.items);
  cache_write(witness, "", 1);
}

static int compare_ages(const void *first, const void *second) {
  time_t one = ((const Entry *)first)->used, other = ((const Entry *)second)->used;
  return (one > other) - (one < other);
}

static int64_t limit_bytes(void) {
  const char *setting = getenv("DOALL_CACHE_MEGABYTES");
  char *end = NULL;
  long long megabytes = setting ? strtoll(setting, &end, 10) : -1;
  if (megabytes < 0 || end == setting || *end) megabytes = DEFAULT_MEGABYTES;
  return (megabytes < INT32_MAX ? megabytes : INT32_MAX) * (int64_t)1000000;
}

static bool is_due(time_t now) {
  char stamp[PATH_MAX];
  struct stat status;
  if (!cache_entry(stamp, "trimmed", (const char *[]){NULL})) return false;
  if (stat(stamp, &status) == 0 && llabs(now - status.st_mtime) < RECENT_SECONDS) return false;
  cache_write(stamp, "", 1);
  return true;
}

void cache_trim(void) {
  time_t now = time(NULL);
  if (!is_due(now)) return;
  Entries entries = {0};
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
    char folder[PATH_MAX];
    if (cache_folder(folder, kinds[kind].name))
      survey(&entries, folder, kinds[kind].letters, kinds[kind].level, now);
  }
  if (entries.items) qsort(entries.items, entries.count, sizeof *entries.items, compare_ages);
  int64_t limit = limit_bytes();
  for (size_t index = 0; index < entries.count; index++) {
    Entry *entry = &entries.items[index];
    if (entries.bytes > limit && now - entry->used >= RECENT_SECONDS) {
      remove_entry(entry->path);
      entries.bytes -= entry->bytes;
    }
    free(entry->path);
  }
  free(entries.items);
}
