#include "cli/output.h"

#include "cli/image.h"
#include "cli/npy.h"
#include "cli/npz.h"
#include "cli/table.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum { FORMAT_NPY, FORMAT_NPZ, FORMAT_CSV, FORMAT_TSV, FORMAT_TXT, FORMAT_PNG, FORMAT_NONE } Format;

static Format find_format(const char *path) {
  static const char *const extensions[FORMAT_NONE] = {".npy", ".npz", ".csv", ".tsv", ".txt", ".png"};
  if (npz_path_length(path)) return FORMAT_NPZ;
  Format format = 0;
  while (format < FORMAT_NONE && !has_extension(path, extensions[format])) format++;
  return format;
}

static bool cannot_write(const char *path, doall_error *error) {
  return doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: %m", path);
}

// The file that a result goes to, through any symbolic links, whether or not it exists yet.
static bool resolve(const Result *result, char target[PATH_MAX]) {
  char path[PATH_MAX], copy[PATH_MAX], folder[PATH_MAX];
  int length = npz_path_length(result->path);
  snprintf(path, sizeof path, "%.*s", length ? length : PATH_MAX - 1, result->path);
  if (realpath(path, target)) return true;
  if (errno != ENOENT) return false;
  snprintf(copy, sizeof copy, "%s", path);
  if (!realpath(dirname(copy), folder)) return false;
  const char *slash = strrchr(path, '/');
  errno = ENAMETOOLONG;
  return snprintf(target, PATH_MAX, "%s/%s", folder, slash ? slash + 1 : path) < PATH_MAX;
}

static bool goes_to(const Result *result, const char *target) {
  char own[PATH_MAX];
  return result->path && resolve(result, own) && strcmp(own, target) == 0;
}

static bool can_share_file(const Result *one, const Result *other) {
  return find_format(one->path) == FORMAT_NPZ && find_format(other->path) == FORMAT_NPZ &&
         strcmp(npz_key(one), npz_key(other)) != 0;
}

static bool check_target(const Results *results, const Result *result, doall_error *error) {
  const char *path = result->path;
  char target[PATH_MAX];
  if (!resolve(result, target)) return cannot_write(path, error);
  for (const Result *other = results->items; other < results->items + results->count; other++)
    if (other != result && goes_to(other, target) && !can_share_file(result, other))
      return doall_fail(error, DOALL_BAD_INPUT, "two results cannot both be written to %s", path);
  struct stat file;
  bool exists = stat(target, &file) == 0;
  if (exists && !S_ISREG(file.st_mode))
    return doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: it is not a regular file", path);
  return ((!exists || access(target, W_OK) == 0) && access(dirname(target), W_OK) == 0) ||
         cannot_write(path, error);
}

static bool check_format(const Result *result, doall_error *error) {
  Format format = find_format(result->path);
  int rank = result->parameter->rank;
  if (format == FORMAT_NONE)
    return doall_fail(error, DOALL_BAD_INPUT,
                      "cannot write `%s`: its name must end in .npy, .npz, .csv, .tsv, .txt or .png",
                      result->path);
  if (format == FORMAT_NPY || format == FORMAT_NPZ ||
      (format == FORMAT_PNG ? rank == 2 || rank == 3 : rank <= 2))
    return true;
  return doall_fail(error, DOALL_BAD_INPUT,
                    "`%s` has rank %d, which %s cannot hold\nhelp: write it to a .npy file",
                    result->parameter->name, rank, format == FORMAT_PNG ? "an image" : "a table");
}

static bool report_unknown(const Results *results, const char *word, doall_error *error) {
  char names[NAME_LIST_BYTES] = "";
  for (int index = 0; index < results->count; index++)
    list_name(names, results->items[index].parameter->name);
  return doall_fail(error, DOALL_BAD_INPUT, "there is no result `%.*s` to write\nhelp: the function has %s%s",
                    (int)strcspn(word, "="), word, *names ? "the results " : "no results", names);
}

static bool assign(Results *results, const char *word, doall_error *error) {
  for (Result *result = results->items; result < results->items + results->count; result++) {
    const doall_parameter *parameter = result->parameter;
    const char *path = options_value_of(word, parameter->name);
    if (!path) continue;
    if (result->path) return doall_fail(error, DOALL_BAD_INPUT, "-o names `%s` twice", parameter->name);
    result->path = path;
    return check_format(result, error) && check_target(results, result, error);
  }
  return report_unknown(results, word, error);
}

bool output_assign(Results *results, WordList words, doall_error *error) {
  for (int index = 0; index < words.count; index++)
    if (!assign(results, words.items[index], error)) return false;
  return true;
}

// A result is written beside its target, and renamed once every result has been written.
typedef struct {
  char target[PATH_MAX], path[PATH_MAX];
  enum { DRAFT_NONE, DRAFT_NAMELESS, DRAFT_NAMED } state;
  int descriptor; // of a nameless one
} Draft;

enum { LINK_BYTES = 32 };

static mode_t permissions_for(const char *target) {
  struct stat file;
  if (stat(target, &file) == 0) return file.st_mode & ACCESSPERMS;
  mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

// A file with no name vanishes if the process is killed. Not every file system has those, and only /proc can
// give one a name.
static int create_draft(Draft *draft) {
  int folder_length = (int)(strrchr(draft->target, '/') - draft->target);
  snprintf(draft->path, PATH_MAX, "%.*s/", folder_length, draft->target);
  draft->descriptor = access("/proc/self/fd", X_OK)
                          ? -1
                          : open(draft->path, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  snprintf(draft->path, PATH_MAX, "%.*s/.doall-XXXXXX", folder_length, draft->target);
  if (draft->descriptor >= 0) {
    draft->state = DRAFT_NAMELESS;
    return fcntl(draft->descriptor, F_DUPFD_CLOEXEC, 0);
  }
  int descriptor = mkostemp(draft->path, O_CLOEXEC);
  if (descriptor >= 0) draft->state = DRAFT_NAMED;
  return descriptor;
}

// No other file in the folder has this one's inode, so the name is free.
static bool name_draft(Draft *draft) {
  struct stat file;
  char link[LINK_BYTES];
  if (fstat(draft->descriptor, &file) != 0) return false;
  char *suffix = strrchr(draft->path, '-');
  snprintf(suffix, (size_t)(draft->path + PATH_MAX - suffix), "-%llx", (unsigned long long)file.st_ino);
  snprintf(link, sizeof link, "/proc/self/fd/%d", draft->descriptor);
  return linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
}

static FILE *open_draft(Draft *draft) {
  int descriptor = create_draft(draft);
  if (descriptor < 0) return NULL;
  fchmod(descriptor, permissions_for(draft->target));
  FILE *file = fdopen(descriptor, "wb");
  if (!file) close(descriptor);
  return file;
}

static bool close_draft(FILE *file, const char *path, doall_error *error) {
  bool failed = ferror(file);
  return (fclose(file) == 0 && !failed) || cannot_write(path, error);
}

static bool write_archive(FILE *file, const Results *results, const char *target, doall_error *error) {
  Result items[results->count];
  Results members = {items, 0};
  for (const Result *result = results->items; result < results->items + results->count; result++)
    if (goes_to(result, target)) items[members.count++] = *result;
  return npz_write(file, &members, target, error);
}

bool output_has_rows(const Result *result) {
  return result->path && result->parameter->rank > 0 && find_format(result->path) == FORMAT_NPY;
}

static bool write_contents(FILE *file, const Results *results, const Result *result, const char *target,
                           bool only_header, doall_error *error) {
  View view;
  if (!results_view(result, &view, error)) return false;
  if (only_header) view.count = 0;
  switch (find_format(result->path)) {
  case FORMAT_NPY: npy_write(file, &view); break;
  case FORMAT_NPZ: return write_archive(file, results, target, error);
  case FORMAT_CSV: table_write_commas(file, &view); break;
  case FORMAT_TSV: table_write_tabs(file, &view); break;
  case FORMAT_TXT: table_write_spaces(file, &view); break;
  case FORMAT_PNG: return image_write(file, &view, result->path, error);
  case FORMAT_NONE: break;
  }
  return true;
}

// Other processes need a name to open the draft by.
static bool add_rows(Draft *draft, const Result *result, const RowWriter *rows, doall_error *error) {
  if (draft->state == DRAFT_NAMELESS) {
    if (!name_draft(draft)) return cannot_write(result->path, error);
    close(draft->descriptor);
    draft->state = DRAFT_NAMED;
  }
  return rows->write(rows->user, result, draft->path, error);
}

// The first result that goes to an archive writes the others too.
static bool write_draft(Draft *draft, const Results *results, const Result *result, const RowWriter *rows,
                        doall_error *error) {
  if (!resolve(result, draft->target)) return cannot_write(result->path, error);
  for (const Result *earlier = results->items; earlier < result; earlier++)
    if (goes_to(earlier, draft->target)) return true;
  FILE *file = open_draft(draft);
  if (!file) return cannot_write(result->path, error);
  bool in_parts = rows && output_has_rows(result);
  bool written = write_contents(file, results, result, draft->target, in_parts, error) ||
                 cannot_write(result->path, error);
  return close_draft(file, result->path, error) && written &&
         (!in_parts || add_rows(draft, result, rows, error));
}

// A signal that would end the process is held until the drafts are gone. A handler can reach only a global.
static volatile sig_atomic_t held_signal;

static void hold_signal(int number) { held_signal = number; }

static void handle_signals(void (*handler)(int)) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++)
    if (signal(numbers[index], handler) == SIG_IGN) signal(numbers[index], SIG_IGN);
}

static void begin_drafts(void) {
  signal(SIGXFSZ, SIG_IGN);
  handle_signals(hold_signal);
}

// Puts the drafts in their targets' places if all were written, and otherwise removes them.
static bool finish_drafts(Draft *drafts, int count, bool written, doall_error *error) {
  for (Draft *draft = drafts; draft < drafts + count; draft++) {
    if (draft->state != DRAFT_NAMELESS) continue;
    written = written && (name_draft(draft) || cannot_write(draft->target, error));
    draft->state = written ? DRAFT_NAMED : DRAFT_NONE;
    close(draft->descriptor);
  }
  for (Draft *draft = drafts; draft < drafts + count; draft++) {
    if (draft->state != DRAFT_NAMED) continue;
    if (written && rename(draft->path, draft->target) != 0) written = cannot_write(draft->target, error);
    if (!written) unlink(draft->path);
  }
  handle_signals(SIG_DFL);
  if (held_signal) raise(held_signal);
  return written;
}

bool output_write(const Results *results, const RowWriter *rows, doall_error *error) {
  Draft *drafts = calloc((size_t)results->count + 1, sizeof *drafts);
  if (!drafts) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  begin_drafts();
  bool written = true;
  for (int index = 0; index < results->count && written; index++)
    if (results->items[index].path)
      written = write_draft(&drafts[index], results, &results->items[index], rows, error) && !held_signal;
  written = finish_drafts(drafts, results->count, written, error);
  free(drafts);
  return written;
}

static bool write_file_draft(Draft *draft, const doall_built_file *built, doall_error *error) {
  Result only = {.path = built->path};
  if (!check_target(&(Results){&only, 1}, &only, error)) return false;
  FILE *file = resolve(&only, draft->target) ? open_draft(draft) : NULL;
  if (!file) return cannot_write(built->path, error);
  fwrite(built->bytes, 1, built->size, file);
  // Whoever may read an executable may run it.
  mode_t mode = permissions_for(draft->target);
  if (built->executable) fchmod(fileno(file), mode | (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2);
  return close_draft(file, built->path, error);
}

bool output_write_files(const doall_built_file *files, int count, doall_error *error) {
  Draft *drafts = calloc((size_t)count, sizeof *drafts);
  if (!drafts) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  begin_drafts();
  bool written = true;
  for (int index = 0; index < count && written; index++)
    written = write_file_draft(&drafts[index], &files[index], error) && !held_signal;
  written = finish_drafts(drafts, count, written, error);
  free(drafts);
  return written;
}

bool output_write_text(const char *path, const char *text, doall_error *error) {
  return output_write_files(&(doall_built_file){path, text, strlen(text), false}, 1, error);
}
