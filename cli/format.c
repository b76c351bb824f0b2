// `doall fmt`: lays source files out in place, or says which are not laid out.
#include "cli/commands.h"
#include "cli/output.h"
#include "doall/editor.h"

#include <stdlib.h>
#include <string.h>

static char *format_standard_input(bool *changed, doall_error *error) {
  char *text = NULL, *formatted = NULL;
  size_t room = 0;
  ssize_t length = getdelim(&text, &room, '\0', stdin);
  if (length < 0 && !feof(stdin))
    doall_fail(error, DOALL_BAD_INPUT, "cannot read standard input: %m");
  else if (length > 0 && text[length - 1] == '\0')
    doall_fail(error, DOALL_REJECTED, "standard input is not UTF-8 text");
  else
    formatted = doall_format("<stdin>", length > 0 ? text : "", changed, error);
  free(text);
  return formatted;
}

static bool format_file(const char *path, bool check, doall_error *error) {
  bool piped = strcmp(path, "-") == 0, changed = false;
  char *text = piped ? format_standard_input(&changed, error) : doall_format(path, NULL, &changed, error);
  bool done = text != NULL;
  if (done && check && changed)
    done = doall_fail(error, DOALL_REJECTED, "%s is not formatted\nhelp: run `doall fmt` on it",
                      piped ? "standard input" : path);
  else if (done && !check && piped)
    fputs(text, stdout);
  else if (done && changed)
    done = output_write_text(path, text, error);
  free(text);
  return done;
}

// One bad file does not stop the others. The last failure is left to the caller, with the worst status.
bool command_format(const Options *options, doall_error *error) {
  for (int index = 0; index < options->arguments.count; index++) {
    doall_error failure = {0};
    if (format_file(options->arguments.items[index], options->check, &failure)) continue;
    if (error->status > failure.status) failure.status = error->status;
    if (error->status) fprintf(stderr, "%s\n", doall_error_message(error));
    doall_error_clear(error);
    *error = failure;
  }
  return error->status == DOALL_OK;
}
