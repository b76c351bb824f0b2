// The transport between the ranks of MPI. It makes no blocking call, since those spin and hear no alarm.
#include "runtime/clock.h"
#include "runtime/error.h"
#include "runtime/spread/link.h"
#include "runtime/spread/mpi_library.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TAG_ROWS, TAG_ALARM };
enum { THREAD_FUNNELED = 1, HOST_NAME_BYTES = LINK_PAYLOAD };
// A long message goes in pieces, so that a rank can tell a transfer in progress from an idle wait.
enum { PIECE_BYTES = 1 << 20 };
enum { EAGER_NANOSECONDS = 200000, LONGEST_SLEEP_NANOSECONDS = 1000000, SLEEP_SHARE = 16 };

typedef struct {
  MpiHandle handle;
  bool sending;
} Request;

typedef struct {
  Link link; // first, so that it leads back to the rank
  MpiLibrary mpi;
  Request *requests;
  int count, completed, capacity;
  MpiHandle listening; // for the next alarm, until every other rank's has come
  int alarms;
  int64_t heard, earliest, sounded; // each a number of waits
  bool has_sounded;
  char discarded[PIECE_BYTES];
} Rank;

// A short wait only yields. A longer one sleeps for a small share of the time that it has lasted.
static void rest(int64_t since) {
  int64_t waited = clock_nanoseconds() - since, sleep = waited / SLEEP_SHARE;
  if (waited < EAGER_NANOSECONDS)
    sched_yield();
  else
    nanosleep(&(struct timespec){0, sleep < LONGEST_SLEEP_NANOSECONDS ? sleep : LONGEST_SLEEP_NANOSECONDS},
              NULL);
}

static bool is_done(const Rank *rank, MpiHandle *request, MpiStatus *status) {
  int done = 0;
  rank->mpi.Test(request, &done, status);
  return done;
}

static MpiStatus finish(const Rank *rank, MpiHandle *request) {
  MpiStatus status;
  for (int64_t since = clock_nanoseconds(); !is_done(rank, request, &status);) rest(since);
  return status;
}

static bool is_listening(const Rank *rank) { return rank->alarms < rank->link.facts.count - 1; }

static void listen_for_alarm(Rank *rank) {
  const MpiLibrary *mpi = &rank->mpi;
  if (is_listening(rank))
    mpi->Irecv(&rank->heard, sizeof rank->heard, mpi->byte, mpi->any_source, TAG_ALARM, mpi->world,
               &rank->listening);
}

static void note_alarm(Rank *rank) {
  if (rank->heard < rank->earliest) rank->earliest = rank->heard;
  rank->alarms++;
  listen_for_alarm(rank);
}

static bool post_piece(Rank *rank, int peer, char *bytes, int size, bool sending) {
  if (rank->count == rank->capacity) {
    Request *requests = realloc(rank->requests, sizeof *requests * (2 * (size_t)rank->capacity + 8));
    if (!requests) return false;
    rank->requests = requests;
    rank->capacity = 2 * rank->capacity + 8;
  }
  const MpiLibrary *mpi = &rank->mpi;
  Request *request = &rank->requests[rank->count++];
  *request = (Request){.sending = sending};
  if (sending)
    mpi->Isend(bytes, size, mpi->byte, peer, TAG_ROWS, mpi->world, &request->handle);
  else
    mpi->Irecv(bytes, size, mpi->byte, peer, TAG_ROWS, mpi->world, &request->handle);
  return true;
}

static bool post(Link *link, int peer, char *bytes, size_t size, bool sending) {
  for (size_t offset = 0; offset < size; offset += PIECE_BYTES)
    if (!post_piece((Rank *)link, peer, bytes + offset,
                    size - offset < PIECE_BYTES ? (int)(size - offset) : PIECE_BYTES, sending))
      return false;
  return true;
}

static bool wait_for_messages(Link *link) {
  Rank *rank = (Rank *)link;
  MpiStatus status;
  for (; rank->completed < rank->count; rank->completed++) {
    for (int64_t since = clock_nanoseconds();
         !is_done(rank, &rank->requests[rank->completed].handle, &status);) {
      if (is_listening(rank) && is_done(rank, &rank->listening, &status)) note_alarm(rank);
      if (rank->earliest <= link->waits) return false;
      rest(since);
    }
  }
  rank->count = rank->completed = 0;
  return true;
}

static void gather(Link *link, const Slot *own) {
  const MpiLibrary *mpi = &((Rank *)link)->mpi;
  MpiHandle request = 0;
  mpi->Iallgather(own, sizeof *own, mpi->byte, link->slots, sizeof *own, mpi->byte, mpi->world, &request);
  finish((Rank *)link, &request);
}

static void send_to_others(const Rank *rank, const void *bytes, int size, int tag) {
  const MpiLibrary *mpi = &rank->mpi;
  for (int peer = 0; peer < rank->link.facts.count; peer++) {
    if (peer == rank->link.facts.rank) continue;
    MpiHandle request = 0;
    mpi->Isend(bytes, size, mpi->byte, peer, tag, mpi->world, &request);
    mpi->Request_free(&request);
  }
}

static void sound_alarm(Link *link) {
  Rank *rank = (Rank *)link;
  if (rank->has_sounded) return;
  rank->has_sounded = true;
  rank->sounded = link->waits;
  send_to_others(rank, &rank->sounded, sizeof rank->sounded, TAG_ALARM);
}

// No rows are empty, so an empty message marks the end of a rank's.
static void discard_from(Rank *rank, int peer) {
  const MpiLibrary *mpi = &rank->mpi;
  for (int size = 1; size > 0;) {
    MpiHandle request = 0;
    mpi->Irecv(rank->discarded, PIECE_BYTES, mpi->byte, peer, TAG_ROWS, mpi->world, &request);
    MpiStatus status = finish(rank, &request);
    mpi->Get_count(&status, mpi->byte, &size);
  }
}

// MPI can end cleanly only once every message has been received.
static void drain(Link *link) {
  Rank *rank = (Rank *)link;
  for (int index = rank->count - 1; index >= rank->completed; index--)
    if (!rank->requests[index].sending) rank->mpi.Cancel(&rank->requests[index].handle);
  gather(link, &(Slot){0});
  sound_alarm(link);
  send_to_others(rank, rank->discarded, 0, TAG_ROWS);
  for (int peer = 0; peer < link->facts.count; peer++)
    if (peer != link->facts.rank) discard_from(rank, peer);
  for (; rank->completed < rank->count; rank->completed++)
    finish(rank, &rank->requests[rank->completed].handle);
  while (is_listening(rank)) {
    finish(rank, &rank->listening);
    note_alarm(rank);
  }
  gather(link, &(Slot){0});
}

static const Transport transport = {post, wait_for_messages, gather, sound_alarm, drain};

static void find_neighbours(Link *link) {
  Slot own = {0};
  gethostname(own.payload, HOST_NAME_BYTES - 1);
  gather(link, &own);
  for (int place = 0; place < link->facts.count; place++) {
    if (strcmp(link->slots[place].payload, own.payload) != 0) continue;
    link->facts.local_rank += place < link->facts.rank;
    link->facts.local_count++;
  }
}

static bool start(Rank *rank, doall_error *error) {
  const MpiLibrary *mpi = &rank->mpi;
  Link *link = &rank->link;
  int provided = 0;
  if (!mpi_library_load(&rank->mpi, error)) return false;
  if (mpi->Init_thread(NULL, NULL, THREAD_FUNNELED, &provided) != 0)
    return doall_fail(error, DOALL_UNAVAILABLE, "MPI could not start");
  mpi->Comm_rank(mpi->world, &link->facts.rank);
  mpi->Comm_size(mpi->world, &link->facts.count);
  link->transport = &transport;
  link->slots = calloc((size_t)link->facts.count, sizeof *link->slots);
  if (!link->slots) return error_out_of_memory(error);
  rank->earliest = INT64_MAX;
  listen_for_alarm(rank);
  find_neighbours(link);
  return true;
}

doall_cluster *doall_cluster_join(doall_error *error) {
  Rank *rank = calloc(1, sizeof *rank);
  if (rank ? start(rank, error) : error_out_of_memory(error)) return &rank->link;
  free(rank);
  return NULL;
}

void doall_cluster_leave(doall_cluster *cluster) {
  if (!cluster) return;
  Rank *rank = (Rank *)cluster;
  if (is_listening(rank)) {
    rank->mpi.Cancel(&rank->listening);
    finish(rank, &rank->listening);
  }
  rank->mpi.Finalize();
  free(rank->requests);
  free(cluster->slots);
  free(rank);
}
