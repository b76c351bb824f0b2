// Reads a file and its imports, and takes them through the front end.
#include "frontend/frontend.h"

#include "frontend/lower/lower.h"
#include "frontend/syntax/parse.h"
#include "frontend/types/check.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SOURCE_BYTES = 1 << 26, MAX_IMPORT_DEPTH = 1000, READ_BYTES = 1 << 16 };

// Two paths name one file when they lead to the same inode. A text that was never saved has only its path.
typedef struct {
  const char *path;
  bool exists;
  dev_t device;
  ino_t inode;
} Identity;

typedef struct {
  Identity identity;
  AstFile *file;
} Known;

typedef struct {
  Unit *unit;
  const LoadRequest *request;
  LIST(Known) known;
  AstFiles files;
} Loader;

static Identity identify(const char *path) {
  struct stat status;
  if (stat(path, &status)) return (Identity){.path = path};
  return (Identity){path, true, status.st_dev, status.st_ino};
}

static bool same_file(Identity a, Identity b) {
  return a.exists && b.exists ? a.device == b.device && a.inode == b.inode : !strcmp(a.path, b.path);
}

// Reads to the end, since a pipe has no size. It returns 0, or the errno of the failure.
static int read_all(Arena *arena, int descriptor, Source *source) {
  char *text = NULL;
  for (size_t length = 0, room = 0; length <= MAX_SOURCE_BYTES;) {
    if (length + 1 >= room) {
      room = 2 * room + READ_BYTES;
      char *larger = arena_allocate(arena, room);
      text = length ? memcpy(larger, text, length) : larger;
    }
    ssize_t got = read(descriptor, text + length, room - length - 1);
    if (got < 0 && errno != EINTR) return errno;
    if (got > 0) length += (size_t)got;
    source->text = text;
    source->length = (int)length;
    if (!got) return 0;
  }
  return EFBIG;
}

static bool read_source(Unit *unit, Source *source, Span from) {
  source->text = "";
  int descriptor = open(source->path, O_RDONLY | O_CLOEXEC);
  int failure = descriptor < 0 ? errno : read_all(&unit->arena, descriptor, source);
  if (descriptor >= 0) close(descriptor);
  if (!failure) return true;
  char reason[128];
  report_error(unit, from, "cannot read %s: %s", source->path, strerror_r(failure, reason, sizeof reason));
  report_help(unit, "%s",
              from.source ? "the path of an import is relative to the file that imports it"
                          : "give the path of a .doall file");
  return false;
}

// Drops a byte-order mark, and refuses a file whose encoding or line ends would be misread.
static bool accept_encoding(Unit *unit, Source *source) {
  if (!strncmp(source->text, "\xef\xbb\xbf", 3)) {
    source->text += 3;
    source->length -= 3;
  }
  if (memchr(source->text, 0, (size_t)source->length)) {
    report_error(unit, (Span){source, 0, 0}, "this file is not UTF-8 text");
    report_help(unit, "if it is a Doall program, save it as UTF-8 and not as UTF-16");
    return false;
  }
  // An editor shows what follows such a character as a new line, while a comment would swallow it.
  for (const char *at = source->text; (at = strchr(at, '\r')); at++) {
    if (!at[1] || at[1] == '\n' || at[1] == '\r') continue;
    int offset = (int)(at - source->text);
    report_error(unit, (Span){source, offset, offset + 1}, "this line ends in a carriage return alone");
    report_help(unit, "save the file with LF or CRLF line ends");
    return false;
  }
  return true;
}

static const char *import_path(Unit *unit, const char *importer, const char *path) {
  const char *slash = strrchr(importer, '/');
  if (path[0] == '/' || !slash) return path;
  return arena_format(&unit->arena, "%.*s/%s", (int)(slash - importer), importer, path);
}

static AstFile *load_import(Loader *loader, const AstFile *importer, AstName path, int depth);

static AstFile *load_source(Loader *loader, Source *source, int depth) {
  Arena *arena = &loader->unit->arena;
  PUSH(arena, loader->unit->paths, source->path);
  PUSH(arena, loader->unit->sources, *source);
  source_count_lines(loader->unit, source);
  AstFile *file = syntax_parse(loader->unit, source);
  PUSH(arena, loader->known, (Known){identify(source->path), file});
  EACH (definition, file->definitions) {
    AstFile *imported =
        definition->kind == AST_IMPORT ? load_import(loader, file, definition->name, depth + 1) : NULL;
    if (!imported) continue;
    definition->imported = imported;
    PUSH(arena, file->imports, imported);
  }
  PUSH(arena, loader->files, file);
  return file;
}

static AstFile *load_import(Loader *loader, const AstFile *importer, AstName path, int depth) {
  Unit *unit = loader->unit;
  Source *source = NEW(&unit->arena, Source);
  source->path = import_path(unit, importer->source->path, path.text);
  Identity identity = identify(source->path);
  EACH (known, loader->known) {
    if (!same_file(known->identity, identity)) continue;
    const Source *loaded = known->file->source;
    if (strcmp(loaded->path, source->path) != 0)
      PUSH(&unit->arena, unit->sources, (Source){source->path, loaded->text, loaded->length, NULL});
    return known->file;
  }
  if (depth > MAX_IMPORT_DEPTH) {
    report_error(unit, path.span, "imports are nested more than %d deep, which is a limit of the compiler",
                 MAX_IMPORT_DEPTH);
    report_help(unit, "import the later files directly from the first");
    return NULL;
  }
  for (int i = 0; i < loader->request->unsaved_count; i++)
    if (same_file(identify(loader->request->unsaved[i].path), identity))
      *source = loader->request->unsaved[i];
  if (!source->text && !read_source(unit, source, path.span)) return NULL;
  return accept_encoding(unit, source) ? load_source(loader, source, depth) : NULL;
}

LoadStatus frontend_read(Unit *unit, const LoadRequest *request, Source *source, bool *marked) {
  source->path = arena_format(&unit->arena, "%s", request->path);
  if (request->text) {
    source->text = arena_format(&unit->arena, "%s", request->text);
    source->length = (int)strlen(source->text);
  } else if (!read_source(unit, source, (Span){0})) {
    return LOAD_BAD_REQUEST;
  }
  const char *start = source->text;
  bool accepted = accept_encoding(unit, source);
  if (marked) *marked = source->text > start;
  return accepted ? LOAD_OK : LOAD_REJECTED;
}

// A tree with statements missing would give messages about names that are really there, so they are dropped.
static void index_broken_files(Unit *unit, AstFiles files, const LoadRequest *request) {
  Unit before = *unit;
  unit->messages = (Text){0};
  types_check(unit, files, request, &(Program){0});
  unit->messages = before.messages;
  unit->diagnostics.count = before.diagnostics.count;
  unit->error_count = before.error_count;
}

LoadStatus frontend_load(Unit *unit, const LoadRequest *request, IrProgram *program) {
  *program = (IrProgram){0};
  int errors = unit->error_count;
  Source *source = NEW(&unit->arena, Source);
  LoadStatus status = frontend_read(unit, request, source, NULL);
  if (status != LOAD_OK) return status;
  Loader loader = {.unit = unit, .request = request};
  load_source(&loader, source, 0);
  if (request->index) request->index->files = loader.files;
  if (unit->error_count > errors) {
    if (request->index) index_broken_files(unit, loader.files, request);
    return LOAD_REJECTED;
  }
  Program typed = {0};
  status = types_check(unit, loader.files, request, &typed);
  if (status != LOAD_OK) return status;
  return lower_program(unit, &typed, program) ? LOAD_OK : LOAD_REJECTED;
}
