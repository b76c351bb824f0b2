// The results of a call, and printing them on standard output.
#ifndef DOALL_RESULTS_H
#define DOALL_RESULTS_H

#include "doall/runtime.h"

typedef struct {
  const doall_parameter *parameter;
  const doall_value *value;
  const char *path; // the file that it goes to, or NULL if it is printed
} Result;

typedef struct {
  Result *items;
  int count;
} Results;

// A scalar or an array, on the host.
typedef struct {
  doall_type type;
  int rank;
  const int64_t *shape;
  int64_t count;
  const char *elements;
} View;

bool results_view(const Result *result, View *view, doall_error *error);
bool results_print(const Results *results, bool json, doall_error *error);
void results_print_json_string(const char *text);
// Fails if anything printed so far could not be written.
bool results_flush(doall_error *error);

#endif
