// The assertion of the C tests, which holds in every type of build.
#ifndef DOALL_EXPECT_H
#define DOALL_EXPECT_H

#include "doall/runtime.h"

#include <stdlib.h>
#include <string.h>

static inline void expect(bool holds, const char *file, int line, const char *condition) {
  if (holds) return;
  fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
  exit(EXIT_FAILURE);
}

#define EXPECT(...) expect(__VA_ARGS__, __FILE__, __LINE__, #__VA_ARGS__)

// Whether the error has this status and these words. It is then cleared.
static inline bool failed_with(doall_error *error, doall_status status, const char *words) {
  bool matches = error->status == status && strstr(doall_error_message(error), words);
  if (!matches) fprintf(stderr, "status %d: %s\n", error->status, doall_error_message(error));
  doall_error_clear(error);
  return matches;
}

#endif
