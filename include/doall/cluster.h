// Running on the ranks of MPI. Link with doall_runtime; the MPI library is loaded when a cluster is joined.
//
// Every rank makes the same calls in the same order, from the thread that joined. A call on a context that
// has a cluster splits its loops between the ranks, and leaves each with some rows of the arrays. NULL may be
// passed for a cluster, and is one of a single rank.
#ifndef DOALL_CLUSTER_H
#define DOALL_CLUSTER_H

#include "doall/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct doall_cluster doall_cluster;

// Starts MPI, which a process can do only once.
doall_cluster *doall_cluster_join(doall_error *error);
// Ends MPI. Call it after the last doall_cluster_agree, once the cluster's contexts are gone.
void doall_cluster_leave(doall_cluster *cluster);

typedef struct {
  int rank, count;
  int local_rank, local_count; // among the ranks on this machine
} doall_rank;

doall_rank doall_cluster_rank(const doall_cluster *cluster);

// Waits for all the ranks, and returns whether all have succeeded. If not, each gets the same error, and the
// cluster can only be left. A rank that has failed calls this at once, whatever the others are calling.
bool doall_cluster_agree(doall_cluster *cluster, bool succeeded, doall_error *error);
// Gives every rank the bytes of rank 0.
bool doall_cluster_broadcast(doall_cluster *cluster, void *bytes, size_t size, doall_error *error);

// How many places the calls on a context are split between: ranks, or devices.
int doall_context_places(const doall_context *context);
// The bytes that all of them have sent to each other during calls.
int64_t doall_context_bytes_sent(doall_context *context);

// Elements `first` up to `end` of an array, in row-major order. They make whole rows.
typedef struct {
  int64_t first, end;
} doall_share;

// Declares that each rank holds an equal share of an array, and no more. The rank should fill its share.
bool doall_array_divide(doall_array *array, doall_share *share, doall_error *error);
// Brings rows `low` up to `high` of the first dimension to rank 0.
bool doall_array_collect(doall_array *array, int64_t low, int64_t high, doall_error *error);
// Moves to the next elements after `share` that this rank answers for, or returns false. Each element has one
// such rank, which holds it. Start with a zeroed share.
bool doall_array_next_share(const doall_array *array, doall_share *share);

#ifdef __cplusplus
}
#endif

#endif
