// Fuzzes the front end: an input is a source text, which is checked and formatted.
#include "doall/compiler.h"
#include "doall/editor.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void expect_no_bug(const doall_error *error) {
  if (!error->status || !strstr(doall_error_message(error), "a bug in")) return;
  fprintf(stderr, "%s\n", doall_error_message(error));
  abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(readability-identifier-naming)
  char *text = strndup((const char *)data, size);
  doall_error error = {0};
  bool accepted = doall_check(&(doall_compile_options){.path = "input.doall", .text = text}, &error);
  if (accepted != (error.status == DOALL_OK)) abort();
  // A message quotes the source, which may itself hold any words.
  if (!strstr(text, "a bug in")) expect_no_bug(&error);
  doall_error_clear(&error);
  bool changed = false;
  char *formatted = doall_format("input.doall", text, &changed, &error);
  if (accepted && !formatted) abort();
  doall_error_clear(&error);
  free(formatted);
  free(text);
  return 0;
}
