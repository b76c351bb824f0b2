// What the command does differently under --mpi. With no cluster each of these does the plain thing.
#ifndef DOALL_RANKS_H
#define DOALL_RANKS_H

#include "cli/results.h"
#include "doall/cluster.h"

// Joins the cluster if one of the words is --mpi. Only rank 0 keeps its standard output.
bool ranks_join(int count, char **words, doall_cluster **cluster, doall_error *error);
// Returns whether every rank has succeeded. Only rank 0 is left able to report the error.
bool ranks_leave(doall_cluster *cluster, bool succeeded, doall_error *error);
// The threads for one rank, or 0 for any number.
int ranks_threads(const doall_cluster *cluster, int asked);

static inline bool ranks_is_first(const doall_cluster *cluster) {
  return doall_cluster_rank(cluster).rank == 0;
}

// As results_print and output_write, for results that the ranks hold parts of.
bool ranks_print(doall_cluster *cluster, const Results *results, bool json, doall_error *error);
bool ranks_write(doall_cluster *cluster, const Results *results, doall_error *error);

#endif
