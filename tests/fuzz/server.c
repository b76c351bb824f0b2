// Fuzzes the language server. An input is a session: messages with zero bytes between them. Each gets a
// header with its length, which mutation would seldom keep right, unless it starts with a header of its own.
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static const char session_path[] = "session";

static void save_session(const char *data, size_t size) {
  FILE *file = fopen(session_path, "wbe");
  if (!file) abort();
  for (size_t at = 0, length = 0; at < size; at += length + 1) {
    length = strnlen(data + at, size - at);
    if (data[at] != 'C') fprintf(file, "Content-Length: %zu\r\n\r\n", length);
    fwrite(data + at, 1, length, file);
  }
  if (fclose(file)) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(readability-identifier-naming)
  save_session((const char *)data, size);
  if (!freopen(session_path, "rb", stdin) || !freopen("/dev/null", "wb", stdout)) abort();
  doall_error error = {0};
  command_lsp(&(Options){0}, &error);
  doall_error_clear(&error);
  return 0;
}
