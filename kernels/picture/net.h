// The tasks of one block, and the tests that choose between them, in the order that a Petri net must show.
#ifndef DOALL_NET_H
#define DOALL_NET_H

#include "kernels/picture/picture.h"
#include "kernels/schedule/graph.h"
#include "kernels/tasks/plan.h"

typedef LIST(Span) Spans;

typedef struct {
  TaskChoices choices;    // that it runs under
  const TaskChoice *test; // NULL unless it makes a choice
  Spans captions;         // the source that a task runs; the start and the end of the block have none
  bool leaves;            // it ends the block, so nothing that waits for it runs
} Event;

typedef struct Net {
  const char *title;  // ready for Graphviz
  Span owner;         // the statement whose block it is; nowhere for a function
  LIST(Event) events; // each after those that it waits for; the first is the start, and the last the end
  Graph order;        // closed
  bool forks;
  bool too_long; // to be taken apart, so it is one task
} Net;

// Whether the first `count` choices of `inner` are those of `outer`.
bool net_share_choices(TaskChoices outer, TaskChoices inner, int count);
// Whether an event runs whenever another does.
bool net_covers(const Event *outer, const Event *inner);
// Whether no run has both events.
bool net_exclude(const Event *a, const Event *b);
// Whether one task must hand a token to another, since no other event is sure to pass it on.
bool net_hands_over(const Net *net, int from, int to);
// The test that makes one of an event's choices.
int net_test_of(const Net *net, const Event *event, int depth);

#endif
