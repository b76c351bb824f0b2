#include "kernels/tune/stored.h"

#include "frontend/ir/print.h"
#include "kernels/driver/machine.h"
#include "runtime/cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char kind[] = "tunings";

const char *stored_path(Unit *unit, IrFunction *entry, const doall_device *device, const Target *target) {
  Arena *arena = &unit->arena;
  const char *options =
      arena_format(arena, "%d %d %d", target->mapping, unit->strict_fp, target->device.vector_bytes);
  const char *key[] = {ir_print(unit, entry),   options,         device->name, device->platform,
                       machine_identity(arena), doall_version(), NULL};
  char path[PATH_MAX];
  return cache_entry(path, kind, key) ? arena_format(arena, "%s", path) : NULL;
}

void stored_text(char text[DOALL_TUNING_TEXT], const Tuning *tuning) {
  *text = '\0';
  for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
    const SettingInfo *info = tuning_info(setting);
    size_t length = strlen(text);
    if (tuning_get(tuning, setting) != info->standard)
      snprintf(text + length, DOALL_TUNING_TEXT - length, "%s%s=%d", length ? "," : "", info->name,
               tuning_get(tuning, setting));
  }
}

Tuning stored_read(const char *path, const Target *target) {
  size_t size = 0;
  char *text = path ? cache_read(path, &size) : NULL;
  Tuning tuning = {0};
  bool usable = text && text[size - 1] == '\0' && tuning_parse(&tuning, text) &&
                tuning_is_valid(&tuning, target->group_limit);
  free(text);
  return usable ? tuning : (Tuning){0};
}

bool stored_write(const char *path, const Tuning *tuning, const Target *target) {
  char text[DOALL_TUNING_TEXT], stored[DOALL_TUNING_TEXT];
  stored_text(text, tuning);
  if (*text)
    cache_write(path, text, strlen(text) + 1);
  else
    unlink(path);
  Tuning found = stored_read(path, target);
  stored_text(stored, &found);
  return strcmp(stored, text) == 0;
}

// Entries are renamed into their folder, which therefore changes with each of them.
int64_t stored_stamp(void) {
  char path[PATH_MAX];
  struct stat folder;
  if (!cache_folder(path, kind) || stat(path, &folder) != 0) return 0;
  return folder.st_mtim.tv_sec * 1000000000 + folder.st_mtim.tv_nsec;
}
