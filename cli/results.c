#include "cli/results.h"

#include <string.h>

bool results_view(const Result *result, View *view, doall_error *error) {
  *view = (View){.type = result->parameter->type, .rank = result->parameter->rank, .count = 1};
  if (view->rank == 0) {
    view->elements = (const char *)&result->value->scalar;
    return true;
  }
  view->shape = doall_array_shape(result->value->array);
  view->count = doall_array_count(result->value->array);
  view->elements = doall_array_read(result->value->array, error);
  return view->elements != NULL;
}

void results_print_json_string(const char *text) {
  putchar('"');
  for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
    if (*next < ' ' || *next == '"' || *next == '\\')
      printf("\\u%04x", *next);
    else
      putchar(*next);
  }
  putchar('"');
}

static void print_json(const View *view, int dimension, int64_t offset) {
  if (dimension == view->rank) {
    char text[DOALL_SCALAR_TEXT];
    doall_format_scalar(text, view->type, view->elements + offset * doall_type_size(view->type));
    // JSON has no nan and no inf, which are the only values with this letter.
    if (strchr(text, 'n'))
      results_print_json_string(text);
    else
      fputs(text, stdout);
    return;
  }
  putchar('[');
  for (int64_t index = 0; index < view->shape[dimension]; index++) {
    if (index > 0) fputs(", ", stdout);
    print_json(view, dimension + 1, offset * view->shape[dimension] + index);
  }
  putchar(']');
}

bool results_print(const Results *results, bool json, doall_error *error) {
  const char *separator = "";
  if (json) putchar('{');
  for (const Result *result = results->items; result < results->items + results->count; result++) {
    View view;
    if (result->path) continue;
    if (!results_view(result, &view, error)) return false;
    if (json) {
      printf("%s\"%s\": ", separator, result->parameter->name);
      print_json(&view, 0, 0);
      separator = ", ";
    } else {
      int column = printf("%s = ", result->parameter->name);
      doall_format_array(stdout, column, view.type, view.rank, view.shape, view.elements);
      putchar('\n');
    }
  }
  if (json) puts("}");
  return results_flush(error);
}

bool results_flush(doall_error *error) {
  return (fflush(stdout) == 0 && !ferror(stdout)) ||
         doall_fail(error, DOALL_BAD_INPUT, "cannot write to standard output: %m");
}
