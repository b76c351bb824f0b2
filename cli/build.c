// `doall build`.
#include "doall/build.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

extern const char embedded_launcher[], embedded_launcher_end[];

// A product is one or two files, and the rule for make is another.
enum { MOST_FILES = 3 };

static bool is_same_file(const char *first, const char *second) {
  struct stat one, other;
  return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

static bool spares_sources(const doall_product *product, const char *path, doall_error *error) {
  for (int index = 0; index < product->source_count; index++)
    if (is_same_file(path, product->sources[index]))
      return doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: it is a source of the program", path);
  return true;
}

static void write_path(FILE *rule, const char *path) {
  for (; *path; path++) {
    if (strchr(" #$", *path)) fputc(*path == '$' ? '$' : '\\', rule);
    fputc(*path, rule);
  }
}

// The line that tells make or ninja which files the product depends on, to be freed; or NULL.
static char *write_rule(const doall_product *product) {
  char *text = NULL;
  size_t size = 0;
  FILE *rule = open_memstream(&text, &size);
  if (!rule) return NULL;
  write_path(rule, product->files[0].path);
  fputc(':', rule);
  for (int index = 0; index < product->source_count; index++) {
    fputc(' ', rule);
    write_path(rule, product->sources[index]);
  }
  fputc('\n', rule);
  fclose(rule);
  return text;
}

static bool write_files(const doall_product *product, const char *depfile, doall_error *error) {
  doall_built_file files[MOST_FILES];
  int count = product->file_count;
  memcpy(files, product->files, sizeof *files * (size_t)count);
  char *rule = depfile ? write_rule(product) : NULL;
  if (depfile && !rule) return doall_fail(error, DOALL_RUN_FAILED, "out of memory");
  if (rule) files[count++] = (doall_built_file){depfile, rule, strlen(rule), false};
  bool written = true;
  for (int index = 0; index < count; index++) written &= spares_sources(product, files[index].path, error);
  written = written && output_write_files(files, count, error);
  free(rule);
  return written;
}

static bool is_stream(const char *path) {
  return path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
}

bool command_build(const Options *options, doall_error *error) {
  doall_build_options settings = options->build;
  settings.compile = options->compile;
  settings.device = options->context.device;
  settings.launcher = embedded_launcher;
  settings.launcher_size = (size_t)(embedded_launcher_end - embedded_launcher);
  bool prints = is_stream(settings.output);
  if (prints) settings.output = "program";
  doall_prepare_process(0, false);
  Progress *progress = progress_create();
  progress_set(progress, "building");
  doall_product *product = doall_build(&settings, error);
  progress_release(progress);
  if (!product) return false;
  bool written = true;
  if (!prints)
    written = write_files(product, options->depfile, error);
  else if (product->files[0].executable)
    written =
        doall_fail(error, DOALL_BAD_INPUT, "an executable or a library needs a file\nhelp: give -o PATH");
  else
    fwrite(product->files[0].bytes, 1, product->files[0].size, stdout);
  doall_product_release(product);
  return written;
}
