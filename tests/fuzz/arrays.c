// Fuzzes the readers of arguments. An input's first three bytes choose the reader, the type and the rank.
#include "cli/literal.h"
#include "cli/npy.h"
#include "cli/npz.h"
#include "cli/table.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum { CHOICE_BYTES = 3, RANKS = 4 };

static const struct {
  const char *path; // in the working directory, or NULL if the input is the argument itself
  bool (*read)(Input *input);
} readers[] = {{"input.npy", npy_read},   {"input.npz", npz_read},   {"input.csv", table_read},
               {"input.tsv", table_read}, {"input.txt", table_read}, {NULL, literal_read}};

static void save(const char *path, const uint8_t *data, size_t size) {
  FILE *file = fopen(path, "wbe");
  if (!file || fwrite(data, 1, size, file) != size || fclose(file)) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(readability-identifier-naming)
  if (size < CHOICE_BYTES) return 0;
  size_t chosen = data[0] % (sizeof readers / sizeof *readers);
  const char *path = readers[chosen].path;
  if (path) save(path, data + CHOICE_BYTES, size - CHOICE_BYTES);
  char *literal = strndup((const char *)data + CHOICE_BYTES, size - CHOICE_BYTES);
  doall_error error = {0};
  doall_context *context = doall_context_create(&(doall_context_options){.device = "interp"}, &error);
  doall_parameter parameter = {.name = "x", .type = data[1] % (DOALL_F64 + 1), .rank = data[2] % RANKS};
  Input input = {context, &parameter, path ? path : literal, &error, NULL};
  bool read = readers[chosen].read(&input);
  // A reader gives either an array of the rank that was asked for, or a reason.
  if (read ? error.status || doall_array_rank(input.array) != parameter.rank : !error.status) abort();
  doall_array_release(input.array);
  doall_context_release(context);
  doall_error_clear(&error);
  free(literal);
  return 0;
}
