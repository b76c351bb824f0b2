#include "runtime/error.h"

#include <CL/cl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *doall_error_message(const doall_error *error) {
  if (error->text) return error->text;
  return error->status == DOALL_OK ? "" : "error: out of memory";
}

void doall_error_clear(doall_error *error) {
  free(error->text);
  *error = (doall_error){0};
}

// A failure whose text cannot be allocated keeps its status, and reads as being out of memory.
static bool record(doall_error *error, doall_status status, const char *format, ...) {
  if (error->status != DOALL_OK) return false;
  error->status = status;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&error->text, format, arguments);
  va_end(arguments);
  if (length < 0) error->text = NULL;
  while (length > 0 && error->text[length - 1] == '\n') error->text[--length] = '\0';
  return false;
}

static void record_words(doall_error *error, doall_status status, const doall_site *site, const char *format,
                         va_list arguments) {
  char *words = NULL;
  if (vasprintf(&words, format, arguments) < 0) {
    error_out_of_memory(error);
    return;
  }
  bool placed = site && site->position && *site->position;
  record(error, status, "%s%serror: %s\n%s", placed ? site->position : "", placed ? ": " : "", words,
         site && site->excerpt ? site->excerpt : "");
  free(words);
}

bool doall_fail(doall_error *error, doall_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record_words(error, status, NULL, format, arguments);
  va_end(arguments);
  return false;
}

bool error_check_created(doall_error *error, const void *object, const char *kind) {
  return object ||
         doall_fail(error, DOALL_BAD_INPUT, "the %s is NULL\nhelp: check that creating it succeeded", kind);
}

bool error_at_site(doall_error *error, const doall_site *site, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record_words(error, DOALL_RUN_FAILED, site, format, arguments);
  va_end(arguments);
  return false;
}

bool error_report(doall_error *error, doall_status status, const char *message) {
  return record(error, status, "%s", message);
}

bool error_out_of_memory(doall_error *error) {
  if (error->status == DOALL_OK) error->status = DOALL_RUN_FAILED;
  return false;
}

bool error_from_site(doall_error *error, const doall_site *site, const int64_t *values) {
  char *words = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&words, &length);
  if (!stream) return error_out_of_memory(error);
  for (const char *next = site->message; *next; next++) {
    if (strncmp(next, "{}", 2) == 0) {
      fprintf(stream, "%" PRId64, *values++);
      next += 1;
    } else if (strncmp(next, "{u}", 3) == 0) {
      fprintf(stream, "%" PRIu64, (uint64_t)*values++);
      next += 2;
    } else {
      fputc(*next, stream);
    }
  }
  if (site->text) fprintf(stream, ": %s", site->text);
  if (fclose(stream) == 0 && words)
    error_at_site(error, site, "%s", words);
  else
    error_out_of_memory(error);
  free(words);
  return false;
}

bool error_from_driver(doall_error *error, const char *call, int code) {
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
    return error_at_site(error, NULL, "too little memory: %s failed with OpenCL error %d", call, code);
  return doall_fail(error, DOALL_UNAVAILABLE,
                    "the device failed: %s gave OpenCL error %d\n"
                    "help: try another device (see `doall devices`), or `--device interp`",
                    call, code);
}
