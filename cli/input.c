#include "cli/input.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

bool input_fail(const Input *input, const char *format, ...) {
  char *words = NULL;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&words, format, arguments);
  va_end(arguments);
  if (length < 0) return doall_fail(input->error, DOALL_RUN_FAILED, "out of memory");
  const doall_parameter *parameter = input->parameter;
  char rank[DOALL_SCALAR_TEXT] = "";
  if (parameter->rank > 0) snprintf(rank, sizeof rank, " of rank %d", parameter->rank);
  doall_fail(input->error, DOALL_BAD_INPUT, "argument `%s` (%s%s): %s", parameter->name,
             doall_type_name(parameter->type), rank, words);
  free(words);
  return false;
}

bool input_out_of_memory(const Input *input) {
  return doall_fail(input->error, DOALL_RUN_FAILED, "too little memory for the argument `%s`",
                    input->parameter->name);
}

char *input_create(Input *input, const int64_t *shape) {
  input->array =
      doall_array_create(input->context, input->parameter->type, input->parameter->rank, shape, input->error);
  return input->array ? doall_array_write(input->array, input->error) : NULL;
}

char *input_create_share(Input *input, const int64_t *shape, doall_share *share) {
  char *elements = input_create(input, shape);
  return elements && doall_array_divide(input->array, share, input->error) ? elements : NULL;
}

FILE *input_open(const Input *input, const char *path) {
  struct stat status;
  FILE *file = NULL;
  if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
    errno = EISDIR;
  else
    file = fopen(path, "rbe");
  if (!file) input_fail(input, "cannot read %s: %m", path);
  return file;
}

char *input_reserve(const Input *input, Elements *elements, size_t bytes) {
  if (elements->capacity - elements->size < bytes) {
    size_t capacity = 2 * (elements->capacity + bytes);
    char *larger = realloc(elements->bytes, capacity);
    if (!larger) {
      input_out_of_memory(input);
      return NULL;
    }
    elements->bytes = larger;
    elements->capacity = capacity;
  }
  return elements->bytes + elements->size;
}

bool input_append(const Input *input, Elements *elements, doall_scalar value) {
  int size = doall_type_size(input->parameter->type);
  char *room = input_reserve(input, elements, (size_t)size);
  if (!room) return false;
  copy_element(room, &value, size);
  elements->size += (size_t)size;
  return true;
}

bool input_create_from(Input *input, const int64_t *shape, const Elements *elements) {
  char *target = input_create(input, shape);
  if (target && elements->size) memcpy(target, elements->bytes, elements->size);
  return target != NULL;
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

int path_length(const char *text, const char *extension) {
  int length = 0;
  for (const char *found = text; (found = strcasestr(found, extension)); found++) {
    const char *end = found + strlen(extension);
    if (*end == ':' || !*end) length = (int)(end - text);
  }
  return length;
}

void list_name(char list[NAME_LIST_BYTES], const char *name) {
  size_t length = strlen(list);
  snprintf(list + length, NAME_LIST_BYTES - length, "%s%s", length ? ", " : "", name);
}
