// The `main` of every built executable. It is `doall run` itself, linked with stand-ins for the compiler that
// find their answer in the executable's bundle.
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/invoke.h"
#include "doall/bundle.h"

#include <stdlib.h>

extern const doall_bundle doall_built_bundle;

struct doall_module {
  doall_library *library;
  doall_function *function;
};

static void list_entries(char names[NAME_LIST_BYTES]) {
  for (int index = 0; index < doall_built_bundle.entry_count; index++)
    list_name(names, doall_built_bundle.entries[index].name);
}

static int find_entry(const char *name, doall_error *error) {
  if (!name) return doall_built_bundle.default_entry;
  for (int index = 0; index < doall_built_bundle.entry_count; index++)
    if (strcmp(name, doall_built_bundle.entries[index].name) == 0) return index;
  char names[NAME_LIST_BYTES] = "";
  list_entries(names);
  doall_fail(error, DOALL_BAD_INPUT, "there is no function `%s`\nhelp: the functions are %s", name, names);
  return -1;
}

// Of several defines of one name, the last holds.
static bool check_define(const char *define, doall_error *error) {
  size_t length = strcspn(define, "=") + 1;
  const char *built = "";
  for (int index = 0; index < doall_built_bundle.define_count; index++)
    if (strncmp(define, doall_built_bundle.defines[index], length) == 0)
      built = doall_built_bundle.defines[index];
  return strcmp(define, built) == 0 ||
         doall_fail(error, DOALL_BAD_INPUT,
                    "types and constants were fixed when this program was built\n"
                    "help: give `-D %s` to `doall build`",
                    define);
}

// The code that runs in order keeps its arithmetic as written in any build.
static doall_style choose_style(const doall_compile_options *options) {
  if (!options->strict_fp || doall_built_bundle.strict_fp) return (doall_style)options->mapping;
  fputs("note: this program was built without --strict-fp, so with it every loop runs in order\n", stderr);
  return DOALL_STYLE_IN_ORDER;
}

doall_module *doall_compile(doall_context *context, const doall_compile_options *options,
                            doall_error *error) {
  for (int index = 0; index < options->define_count; index++)
    if (!check_define(options->defines[index], error)) return NULL;
  int entry = find_entry(options->entry, error);
  if (entry < 0) return NULL;
  doall_module *module = calloc(1, sizeof *module);
  if (!module) {
    doall_fail(error, DOALL_RUN_FAILED, "out of memory");
    return NULL;
  }
  module->library = doall_library_create(context, &doall_built_bundle, choose_style(options), error);
  if (module->library)
    module->function = (options->spread ? doall_library_streaming_function
                                        : doall_library_function)(module->library, entry, error);
  if (module->function) return module;
  doall_module_release(module);
  return NULL;
}

void doall_module_release(doall_module *module) {
  if (module) doall_library_release(module->library);
  free(module);
}

doall_function *doall_module_function(doall_module *module) { return module->function; }

// OpenMP is linked in, and reads its settings before `main` can call doall_prepare_process.
__attribute__((constructor(101))) static void prepare_openmp(void) {
  setenv("OMP_WAIT_POLICY", "passive", false);
}

// The help says what the program's functions take, since its user has no source to look at.
static char *summarise(void) {
  char *text = NULL;
  size_t size = 0;
  FILE *summary = open_memstream(&text, &size);
  if (!summary) return NULL;
  fputs("run a function of this Doall program; * marks the default\n", summary);
  for (int index = 0; index < doall_built_bundle.entry_count; index++)
    fprintf(summary, "\n%c fn %s", index == doall_built_bundle.default_entry ? '*' : ' ',
            doall_built_bundle.entries[index].declaration);
  fclose(summary);
  return text;
}

int main(int count, char **words) {
  char *summary = summarise();
  Command command = {"", "[NAME=VALUE...]", summary ? summary : "", TAKES_RUNNING | TAKES_NO_FILE,
                     command_run};
  doall_error error = {0};
  bool succeeded = count > 0 && invoke_command(&command, words[0], count - 1, words + 1, &error);
  free(summary);
  return invoke_finish(succeeded, &error);
}
