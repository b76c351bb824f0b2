// Passes the result of one Doall function to another. It stays on the device in between.
#include "libstats.h"

int main(void) {
  doall_error error = {0};
  float scores[] = {2, 3, 10}, low = 0, high = 0;
  int64_t shape[] = {3};

  doall_context *context = doall_context_create(NULL, &error);
  stats_module *stats = context ? stats_module_create(context, &error) : NULL;
  doall_array *x = stats ? doall_array_wrap(context, DOALL_F32, 1, shape, scores, &error) : NULL;
  doall_array *centred = NULL;

  if (x && stats_centre(stats, x, &centred, &error) && stats_extremes(stats, centred, &low, &high, &error))
    printf("from %g to %g\n", low, high);
  else
    fprintf(stderr, "%s\n", doall_error_message(&error));

  int status = (int)error.status;
  doall_error_clear(&error);
  doall_array_release(centred);
  doall_array_release(x);
  stats_module_release(stats);
  doall_context_release(context);
  return status;
}
