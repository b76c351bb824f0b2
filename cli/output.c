#include "cli/output.h"

#include "cli/npy.h"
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

typedef struct {
  const char *extension;
  int rank_limit;
  void (*write)(FILE *file, const View *view);
} Format;

static const Format formats[] = {
    {".npy", DOALL_MAX_RANK, npy_write}, {".csv", 2, table_write_commas}, {".tsv", 2, table_write_tabs}};

static const Format *find_format(const char *path) {
  for (size_t index = 0; index < sizeof formats / sizeof *formats; index++)
    if (has_extension(path, formats[index].extension)) return &formats[index];
  return NULL;
}

static bool cannot_write(const char *path, doall_error *error) {
  return doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: %m", path);
}

// The file that a path names, through any symbolic links, whether or not it exists yet.
static bool resolve(const char *path, char target[PATH_MAX]) {
  if (realpath(path, target)) return true;
  char copy[PATH_MAX], folder[PATH_MAX];
  if (errno != ENOENT) return false;
  snprintf(copy, sizeof copy, "%s", path);
  if (!realpath(dirname(copy), folder)) return false;
  const char *slash = strrchr(path, '/');
  errno = ENAMETOOLONG;
  return snprintf(target, PATH_MAX, "%s/%s", folder, slash ? slash + 1 : path) < PATH_MAX;
}

static bool check_target(const Results *results, const char *path, doall_error *error) {
  char target[PATH_MAX], other[PATH_MAX];
  if (!resolve(path, target)) return cannot_write(path, error);
  for (const Result *result = results->items; result < results->items + results->count; result++)
    if (result->path && resolve(result->path, other) && strcmp(target, other) == 0)
      return doall_fail(error, DOALL_BAD_INPUT, "two results cannot both be written to %s", path);
  struct stat file;
  bool exists = stat(target, &file) == 0;
  if (exists && !S_ISREG(file.st_mode))
    return doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: it is not a regular file", path);
  return ((!exists || access(target, W_OK) == 0) && access(dirname(target), W_OK) == 0) ||
         cannot_write(path, error);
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
    const Format *format = find_format(path);
    if (result->path) return doall_fail(error, DOALL_BAD_INPUT, "-o names `%s` twice", parameter->name);
    if (!format)
      return doall_fail(error, DOALL_BAD_INPUT, "cannot write `%s`: its name must end in .npy, .csv or .tsv",
                        path);
    if (parameter->rank > format->rank_limit)
      return doall_fail(error, DOALL_BAD_INPUT,
                        "`%s` has rank %d, which a table cannot hold\nhelp: write it to a .npy file",
                        parameter->name, parameter->rank);
    if (!check_target(results, path, error)) return false;
    result->path = path;
    return true;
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
  bool exists;
} Draft;

static mode_t permissions_for(const char *target) {
  struct stat file;
  if (stat(target, &file) == 0) return file.st_mode & ACCESSPERMS;
  mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

static FILE *open_draft(Draft *draft, const char *path) {
  if (!resolve(path, draft->target)) return NULL;
  int folder_length = (int)(strrchr(draft->target, '/') - draft->target);
  snprintf(draft->path, PATH_MAX, "%.*s/.doall-XXXXXX", folder_length, draft->target);
  int descriptor = mkostemp(draft->path, O_CLOEXEC);
  if (descriptor < 0) return NULL;
  draft->exists = true;
  fchmod(descriptor, permissions_for(draft->target));
  FILE *file = fdopen(descriptor, "wb");
  if (!file) close(descriptor);
  return file;
}

static bool close_draft(FILE *file, const char *path, doall_error *error) {
  bool failed = ferror(file);
  return (fclose(file) == 0 && !failed) || cannot_write(path, error);
}

static bool write_draft(Draft *draft, const Result *result, doall_error *error) {
  View view;
  if (!results_view(result, &view, error)) return false;
  FILE *file = open_draft(draft, result->path);
  if (!file) return cannot_write(result->path, error);
  find_format(result->path)->write(file, &view);
  return close_draft(file, result->path, error);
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
    if (!draft->exists) continue;
    if (written && rename(draft->path, draft->target) != 0) written = cannot_write(draft->target, error);
    if (!written) unlink(draft->path);
  }
  handle_signals(SIG_DFL);
  if (held_signal) raise(held_signal);
  return written;
}

bool output_write(const Results *results, doall_error *error) {
  Draft *drafts = calloc((size_t)results->count + 1, sizeof *drafts);
  if (!drafts) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  begin_drafts();
  bool written = true;
  for (int index = 0; index < results->count && written; index++)
    if (results->items[index].path)
      written = write_draft(&drafts[index], &results->items[index], error) && !held_signal;
  written = finish_drafts(drafts, results->count, written, error);
  free(drafts);
  return written;
}

bool output_write_text(const char *path, const char *text, doall_error *error) {
  if (!check_target(&(Results){&(Result){0}, 0}, path, error)) return false;
  Draft draft = {0};
  begin_drafts();
  FILE *file = open_draft(&draft, path);
  if (file) fputs(text, file);
  return finish_drafts(&draft, 1, file ? close_draft(file, path, error) : cannot_write(path, error), error);
}
