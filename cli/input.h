// What the readers of arguments share. A reader makes an array of its parameter's type and rank, which is 0
// for a scalar.
#ifndef DOALL_INPUT_H
#define DOALL_INPUT_H

#include "doall/cluster.h"

#include <string.h>

typedef struct {
  doall_context *context;
  const doall_parameter *parameter;
  const char *text; // the VALUE of NAME=VALUE
  doall_error *error;
  doall_array *array; // the caller releases it, after a failure too
} Input;

// Reports bad input, naming the parameter and its type, and returns false.
bool input_fail(const Input *input, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool input_out_of_memory(const Input *input);
// Creates the array, with the parameter's rank, and returns its elements; or NULL after an error.
char *input_create(Input *input, const int64_t *shape);
// The same, where each rank of a cluster fills only its share of the elements.
char *input_create_share(Input *input, const int64_t *shape, doall_share *share);
FILE *input_open(const Input *input, const char *path);

// Elements of the parameter's type that are gathered before their shape is known.
typedef struct {
  char *bytes;
  size_t size, capacity;
} Elements;

// Room for more bytes after those in use; or NULL after an error.
char *input_reserve(const Input *input, Elements *elements, size_t bytes);
bool input_append(const Input *input, Elements *elements, doall_scalar value);
bool input_create_from(Input *input, const int64_t *shape, const Elements *elements);

// With a constant size each copy is one move.
static inline void copy_element(void *target, const void *source, int size) {
  switch (size) {
  case 1: memcpy(target, source, 1); break;
  case 2: memcpy(target, source, 2); break;
  case 4: memcpy(target, source, 4); break;
  default: memcpy(target, source, 8); break;
  }
}

bool has_extension(const char *path, const char *extension);
// The length of the path in PATH or PATH:PART, or 0 if it does not have the extension.
int path_length(const char *text, const char *extension);

// Adds to a list of names for a message, as far as they fit.
enum { NAME_LIST_BYTES = 512 };
void list_name(char list[NAME_LIST_BYTES], const char *name);

#endif
