#include "cli/ranks.h"

#include "cli/input.h"
#include "cli/output.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static void silence(FILE *stream) {
  int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (nowhere < 0) return;
  dup2(nowhere, fileno(stream));
  close(nowhere);
}

// The options are not parsed yet, so that a mistake in them is reported once too.
bool ranks_join(int count, char **words, doall_cluster **cluster, doall_error *error) {
  bool wanted = false;
  for (int index = 0; index < count && strcmp(words[index], "--") != 0; index++)
    wanted |= strcmp(words[index], "--mpi") == 0;
  *cluster = wanted ? doall_cluster_join(error) : NULL;
  if (!ranks_is_first(*cluster)) silence(stdout);
  return *cluster || !wanted;
}

bool ranks_leave(doall_cluster *cluster, bool succeeded, doall_error *error) {
  if (!cluster) return succeeded;
  succeeded = doall_cluster_agree(cluster, succeeded && results_flush(error), error);
  bool reports = ranks_is_first(cluster);
  // A launcher may end the other ranks as soon as one has failed, so the message goes out before MPI ends.
  fflush(stdout);
  if (!succeeded && reports) fprintf(stderr, "%s\n", doall_error_message(error));
  doall_cluster_leave(cluster);
  if (!succeeded) silence(stderr);
  return succeeded;
}

int ranks_threads(const doall_cluster *cluster, int asked) {
  int neighbours = doall_cluster_rank(cluster).local_count;
  if (asked || neighbours == 1) return asked;
  int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / neighbours;
  return share > 1 ? share : 1;
}

static bool collect(const Result *result, bool whole, doall_error *error) {
  if (result->parameter->rank == 0) return true;
  doall_array *array = result->value->array;
  int64_t rows = doall_array_shape(array)[0];
  if (whole || doall_array_count(array) <= DOALL_FORMAT_LONG)
    return doall_array_collect(array, 0, rows, error);
  return doall_array_collect(array, 0, DOALL_FORMAT_EDGE, error) &&
         doall_array_collect(array, rows - DOALL_FORMAT_EDGE, rows, error);
}

bool ranks_print(doall_cluster *cluster, const Results *results, bool json, doall_error *error) {
  for (const Result *result = results->items; result < results->items + results->count; result++)
    if (!result->path && !collect(result, json, error)) return false;
  return !ranks_is_first(cluster) || results_print(results, json, error);
}

bool ranks_write(doall_cluster *cluster, const Results *results, doall_error *error) {
  for (const Result *result = results->items; result < results->items + results->count; result++)
    if (result->path && !collect(result, true, error)) return false;
  return !ranks_is_first(cluster) || output_write(results, error);
}
