// A record is a row of strings: the name of the host code, and then the path and the text of each source.
#include "kernels/driver/recall.h"

#include "frontend/frontend.h"
#include "kernels/driver/machine.h"
#include "kernels/driver/native.h"
#include "kernels/tune/stored.h"
#include "runtime/cache.h"

#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef LIST(const char *) Key;

typedef struct {
  const unsigned char *bytes;
  size_t size;
} BuildId;

static size_t padded(size_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

static void read_notes(const char *notes, size_t size, size_t alignment, BuildId *id) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
    size_t contents = padded(at + sizeof *note + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID)
      *id = (BuildId){(const unsigned char *)notes + contents, note->n_descsz};
    at = padded(contents + note->n_descsz, alignment);
  }
}

static int find_own_build(struct dl_phdr_info *object, size_t size, void *id) {
  (void)size;
  const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
  bool holds_this_code = false;
  for (const ElfW(Phdr) *part = first; part < end; part++)
    holds_this_code |= part->p_type == PT_LOAD &&
                       (uintptr_t)find_own_build - object->dlpi_addr - part->p_vaddr < part->p_memsz;
  for (const ElfW(Phdr) *part = first; holds_this_code && part < end; part++)
    if (part->p_type == PT_NOTE) // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives only numbers
      read_notes((const char *)(object->dlpi_addr + part->p_vaddr), part->p_memsz, part->p_align == 8 ? 8 : 4,
                 id);
  return holds_this_code;
}

// A version number would not tell two builds of the compiler apart, but the linker's hash of it does.
static const char *build_identity(Arena *arena) {
  BuildId id = {0};
  dl_iterate_phdr(find_own_build, &id);
  Text text = {0};
  for (size_t index = 0; index < id.size; index++) text_append(arena, &text, "%02x", id.bytes[index]);
  return text.text;
}

static bool is_setting(const char *variable) {
  return !strncmp(variable, "DOALL_", strlen("DOALL_")) &&
         strncmp(variable, "DOALL_CACHE", strlen("DOALL_CACHE")) != 0;
}

static void add_request(Arena *arena, Key *key, const doall_compile_options *options) {
  const char *texts[] = {options->path, options->text, options->entry};
  for (size_t index = 0; index < sizeof texts / sizeof *texts; index++)
    PUSH(arena, *key, texts[index] ? arena_format(arena, "=%s", texts[index]) : "");
  PUSH(arena, *key,
       arena_format(arena, "%d %d %d %a %d", options->mapping, options->spread, options->strict_fp,
                    options->grain, options->define_count));
  for (int index = 0; index < options->define_count; index++) PUSH(arena, *key, options->defines[index]);
  // The same relative path in two folders should not have to share one record.
  char *folder = arena_allocate(arena, PATH_MAX);
  PUSH(arena, *key, getcwd(folder, PATH_MAX) ? folder : "");
}

static void add_machine(Arena *arena, Key *key, const doall_device *device) {
  PUSH(arena, *key, device->name);
  PUSH(arena, *key, device->platform);
  PUSH(arena, *key,
       arena_format(arena, "%d %d %d %d %" PRId64, device->kind, device->has_f64, device->group_limit,
                    device->vector_bytes, device->local_bytes));
  PUSH(arena, *key, machine_identity(arena));
  PUSH(arena, *key, arena_format(arena, "%" PRId64, stored_stamp()));
  for (char **variable = environ; variable && *variable; variable++)
    if (is_setting(*variable)) PUSH(arena, *key, *variable);
}

const char *recall_path(Unit *unit, const doall_compile_options *options, const doall_device *device) {
  Arena *arena = &unit->arena;
  const char *build = build_identity(arena), *compiler = native_identity(unit);
  if (!build || !compiler) return NULL;
  Key key = {0};
  PUSH(arena, key, build);
  PUSH(arena, key, compiler);
  add_request(arena, &key, options);
  add_machine(arena, &key, device);
  PUSH(arena, key, NULL);
  char *path = arena_allocate(arena, PATH_MAX);
  return cache_entry(path, "modules", key.items) ? path : NULL;
}

// A pipe can be read only once, and that must be left to the front end.
static bool is_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_unchanged(Unit *unit, const char *path, const char *text) {
  // The message about a file that has gone must not stay in the unit.
  Unit quiet = {.arena = unit->arena};
  Source source = {0};
  bool same = is_file(path) &&
              frontend_read(&quiet, &(LoadRequest){.path = path}, &source, NULL) == LOAD_OK &&
              strcmp(source.text, text) == 0;
  unit->arena = quiet.arena;
  return same;
}

const char *recall_library(Unit *unit, const char *path) {
  size_t size = 0;
  char *contents = cache_read(path, &size);
  if (!contents) return NULL;
  char *record = memcpy(arena_allocate(&unit->arena, size + 2), contents, size);
  free(contents);
  for (const char *at = strchr(record, '\0') + 1; at < record + size;) {
    const char *text = strchr(at, '\0') + 1;
    if (!is_unchanged(unit, at, text)) return NULL;
    at = strchr(text, '\0') + 1;
  }
  return record;
}

void recall_store(Unit *unit, const char *path, const doall_compile_options *options, const char *library) {
  Text record = {0};
  text_append(&unit->arena, &record, "%s%c", library, '\0');
  // A text that came with the request is in the key.
  for (int index = options->text ? 1 : 0; index < unit->sources.count; index++) {
    const Source *source = &unit->sources.items[index];
    if (!is_file(source->path)) return;
    text_append(&unit->arena, &record, "%s%c%s%c", source->path, '\0', source->text, '\0');
  }
  cache_write(path, record.text, record.length);
}
