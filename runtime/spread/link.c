#include "runtime/spread/link.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

static size_t piece_at(size_t offset, size_t size) {
  return size - offset < LINK_PAYLOAD ? size - offset : LINK_PAYLOAD;
}

// The place whose failure came first, or -1.
static int first_failed(const Link *link) {
  int first = -1;
  for (int place = 0; place < link->facts.count; place++)
    if (link->slots[place].status && (first < 0 || link->slots[place].waits < link->slots[first].waits))
      first = place;
  return first;
}

// Gives every place the error of one, a slot's worth at a time.
static bool adopt_failure(Link *link, int failed, doall_error *error) {
  doall_status status = (doall_status)link->slots[failed].status;
  const char *own = link->facts.rank == failed ? doall_error_message(error) : "";
  char *text = NULL;
  size_t length = 0, own_length = strlen(own);
  FILE *stream = open_memstream(&text, &length);
  for (size_t offset = 0, got = LINK_PAYLOAD; got == LINK_PAYLOAD; offset += LINK_PAYLOAD) {
    Slot slot = {0};
    if (offset < own_length) memcpy(slot.payload, own + offset, piece_at(offset, own_length));
    link->transport->gather(link, &slot);
    got = strnlen(link->slots[failed].payload, LINK_PAYLOAD);
    if (stream) fwrite(link->slots[failed].payload, 1, got, stream);
  }
  if (stream) fclose(stream);
  link->transport->drain(link);
  link->broken = true;
  doall_error_clear(error);
  error_report(error, status, text ? text : "error: out of memory");
  free(text);
  return false;
}

static bool meet(Link *link, Slot *slot, doall_error *error) {
  if (link->broken)
    return doall_fail(error, DOALL_RUN_FAILED, "the ranks have stopped after an earlier error");
  slot->waits = link->waits;
  slot->bytes_sent = link->bytes_sent;
  if (slot->status) link->transport->alarm(link);
  link->transport->gather(link, slot);
  link->bytes_sent_by_all = 0;
  for (int place = 0; place < link->facts.count; place++)
    link->bytes_sent_by_all += link->slots[place].bytes_sent;
  int failed = first_failed(link);
  return failed < 0 || adopt_failure(link, failed, error);
}

bool doall_cluster_agree(doall_cluster *cluster, bool succeeded, doall_error *error) {
  if (!cluster) return succeeded;
  if (!succeeded) error_out_of_memory(error);
  return meet(cluster, &(Slot){.status = succeeded ? DOALL_OK : error->status}, error);
}

bool link_post(Link *link, int peer, char *bytes, size_t size, bool sending, doall_error *error) {
  if (sending) link->bytes_sent += (int64_t)size;
  return size == 0 || link->transport->post(link, peer, bytes, size, sending) ||
         doall_cluster_agree(link, false, error);
}

bool link_wait(Link *link, doall_error *error) {
  if (!link->transport->wait(link)) return meet(link, &(Slot){0}, error);
  link->waits++;
  return true;
}

bool link_gather(Link *link, const void *own, size_t size, void *all, doall_error *error) {
  link->bytes_sent += (int64_t)size * (link->facts.count - 1);
  for (size_t offset = 0; offset < size; offset += LINK_PAYLOAD) {
    Slot slot = {0};
    memcpy(slot.payload, (const char *)own + offset, piece_at(offset, size));
    if (!meet(link, &slot, error)) return false;
    for (int place = 0; place < link->facts.count; place++)
      memcpy((char *)all + (size_t)place * size + offset, link->slots[place].payload, piece_at(offset, size));
  }
  return true;
}

bool doall_cluster_broadcast(doall_cluster *cluster, void *bytes, size_t size, doall_error *error) {
  for (size_t offset = 0; cluster && offset < size; offset += LINK_PAYLOAD) {
    Slot slot = {0};
    memcpy(slot.payload, (char *)bytes + offset, piece_at(offset, size));
    if (!meet(cluster, &slot, error)) return false;
    memcpy((char *)bytes + offset, cluster->slots[0].payload, piece_at(offset, size));
  }
  return true;
}

doall_rank doall_cluster_rank(const doall_cluster *cluster) {
  return cluster ? cluster->facts : (doall_rank){.count = 1, .local_count = 1};
}
