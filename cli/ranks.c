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

// The draft of a .npy file, which has only its header.
typedef struct {
  int64_t header_bytes;
  char path[PATH_MAX];
} Opening;

static bool write_bytes(int file, const char *bytes, int64_t size, int64_t offset) {
  while (size > 0) {
    ssize_t written = pwrite(file, bytes, (size_t)size, offset);
    if (written <= 0) return false;
    bytes += written;
    offset += written;
    size -= written;
  }
  return true;
}

static bool write_own_rows(const doall_cluster *cluster, const Result *result, const Opening *opening,
                           doall_error *error) {
  View view;
  if (!results_view(result, &view, error)) return false;
  int64_t size = doall_type_size(view.type);
  int file = open(opening->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
  bool written = file >= 0;
  for (doall_share share = {0}; written && doall_array_next_share(result->value->array, &share);)
    written = write_bytes(file, view.elements + share.first * size, (share.end - share.first) * size,
                          opening->header_bytes + share.first * size);
  if (file >= 0 && close(file) != 0) written = false;
  return written ||
         doall_fail(error, DOALL_BAD_INPUT,
                    "rank %d cannot write its part of %s: %m\nhelp: every rank must be able to write "
                    "in that folder",
                    doall_cluster_rank(cluster).rank, result->path);
}

// Only rank 0 knows the draft.
static bool write_together(void *cluster, const Result *result, const char *draft, doall_error *error) {
  Opening opening = {0};
  struct stat status;
  if (draft && stat(draft, &status) != 0)
    return doall_fail(error, DOALL_BAD_INPUT, "cannot write %s: %m", result->path);
  if (draft) opening.header_bytes = status.st_size;
  snprintf(opening.path, sizeof opening.path, "%s", draft ? draft : "");
  return doall_cluster_broadcast(cluster, &opening, sizeof opening, error) &&
         doall_cluster_agree(cluster, write_own_rows(cluster, result, &opening, error), error);
}

bool ranks_write(doall_cluster *cluster, const Results *results, doall_error *error) {
  if (!cluster) return output_write(results, NULL, error);
  const Result *end = results->items + results->count;
  for (const Result *result = results->items; result < end; result++)
    if (result->path && !output_has_rows(result) && !collect(result, true, error)) return false;
  if (ranks_is_first(cluster)) return output_write(results, &(RowWriter){write_together, cluster}, error);
  for (const Result *result = results->items; result < end; result++)
    if (output_has_rows(result) && !write_together(cluster, result, NULL, error)) return false;
  return true;
}
