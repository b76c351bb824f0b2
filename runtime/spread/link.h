// The connection between *places*: the ranks of a cluster, or the threads that drive several devices. Every
// place runs the same program, and makes the same waits and gatherings in the same order.
//
// All gatherings have one size, and say whether each place has failed. So a place that fails need only join
// the next one, whatever the others meant it for, and sound an alarm for those that wait for its messages.
#ifndef DOALL_SPREAD_LINK_H
#define DOALL_SPREAD_LINK_H

#include "doall/cluster.h"

enum { LINK_PAYLOAD = 128 };

// What one place brings to a gathering.
typedef struct {
  int64_t status, waits, bytes_sent;
  char payload[LINK_PAYLOAD];
} Slot;

typedef doall_cluster Link;

typedef struct {
  // Starts to send or to receive. Messages between two places keep their order. False without memory.
  bool (*post)(Link *, int peer, char *bytes, size_t size, bool sending);
  // Completes what is posted. False if a place has failed that had made no more waits than this one.
  bool (*wait)(Link *);
  // Fills the link's slots.
  void (*gather)(Link *, const Slot *own);
  void (*alarm)(Link *);
  // Once every place knows of a failure, drops the messages that are on their way.
  void (*drain)(Link *);
} Transport;

struct doall_cluster {
  const Transport *transport;
  doall_rank facts;
  bool centred; // the application's arrays are at place 0, before a call and after it
  bool broken;  // a failure has been agreed on
  int64_t waits;
  int64_t bytes_sent, bytes_sent_by_all; // the second as of the last gathering
  Slot *slots;                           // one for each place
};

// After these return false, the error is the same at every place.
bool link_post(Link *link, int peer, char *bytes, size_t size, bool sending, doall_error *error);
bool link_wait(Link *link, doall_error *error);
// Gives every place the `size` bytes of each, one place after another.
bool link_gather(Link *link, const void *own, size_t size, void *all, doall_error *error);

// threads.c: the links of `count` threads of this process, or NULL without memory.
typedef struct Circle Circle;
Circle *circle_create(int count);
Link *circle_link(Circle *circle, int place);
void circle_release(Circle *circle);

#endif
