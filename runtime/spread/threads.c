// The transport between threads. A message is a copy in the receiver's queue, so a sender never waits.
#include "runtime/spread/link.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct Message {
  struct Message *next;
  int peer;
  char *target; // of a receipt, which has no contents
  size_t size;
  char contents[];
} Message;

typedef struct {
  Link link; // first, so that it leads back to the member
  Circle *circle;
  Message *arrived, *expected; // each in order
} Member;

struct Circle {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int count, gathered;
  int64_t gatherings;
  int64_t alarm; // the fewest waits after which a place has failed
  Slot *slots;   // those being brought, and then each member's copy
  Member members[];
};

static void append(Message **list, Message *message) {
  while (*list) list = &(*list)->next;
  *list = message;
}

static bool post(Link *link, int peer, char *bytes, size_t size, bool sending) {
  Member *member = (Member *)link;
  Circle *circle = member->circle;
  Message *message = malloc(sizeof *message + (sending ? size : 0));
  if (!message) return false;
  *message = (Message){.peer = sending ? link->facts.rank : peer, .target = bytes, .size = size};
  if (sending) memcpy(message->contents, bytes, size);
  pthread_mutex_lock(&circle->lock);
  append(sending ? &circle->members[peer].arrived : &member->expected, message);
  pthread_cond_broadcast(&circle->changed);
  pthread_mutex_unlock(&circle->lock);
  return true;
}

// The next message from a peer, or NULL after an alarm.
static Message *receive(Member *member, int peer) {
  Circle *circle = member->circle;
  Message *message = NULL;
  pthread_mutex_lock(&circle->lock);
  while (!message && circle->alarm > member->link.waits) {
    Message **next = &member->arrived;
    while (*next && (*next)->peer != peer) next = &(*next)->next;
    message = *next;
    if (message)
      *next = message->next;
    else
      pthread_cond_wait(&circle->changed, &circle->lock);
  }
  pthread_mutex_unlock(&circle->lock);
  return message;
}

static bool wait_for_messages(Link *link) {
  Member *member = (Member *)link;
  while (member->expected) {
    Message *receipt = member->expected, *message = receive(member, receipt->peer);
    if (!message) return false;
    memcpy(receipt->target, message->contents, receipt->size);
    member->expected = receipt->next;
    free(receipt);
    free(message);
  }
  return true;
}

static void gather(Link *link, const Slot *own) {
  Circle *circle = ((Member *)link)->circle;
  pthread_mutex_lock(&circle->lock);
  circle->slots[link->facts.rank] = *own;
  int64_t gathering = circle->gatherings;
  if (++circle->gathered == circle->count) {
    for (int place = 0; place < circle->count; place++)
      memcpy(circle->members[place].link.slots, circle->slots, sizeof(Slot) * (size_t)circle->count);
    circle->gathered = 0;
    circle->gatherings++;
    pthread_cond_broadcast(&circle->changed);
  }
  while (circle->gatherings == gathering) pthread_cond_wait(&circle->changed, &circle->lock);
  pthread_mutex_unlock(&circle->lock);
}

static void sound_alarm(Link *link) {
  Circle *circle = ((Member *)link)->circle;
  pthread_mutex_lock(&circle->lock);
  if (link->waits < circle->alarm) circle->alarm = link->waits;
  pthread_cond_broadcast(&circle->changed);
  pthread_mutex_unlock(&circle->lock);
}

static void release_messages(Message **list) {
  while (*list) {
    Message *message = *list;
    *list = message->next;
    free(message);
  }
}

static void drain(Link *link) {
  release_messages(&((Member *)link)->arrived);
  release_messages(&((Member *)link)->expected);
}

static const Transport transport = {post, wait_for_messages, gather, sound_alarm, drain};

Circle *circle_create(int count) {
  Circle *circle = calloc(1, sizeof *circle + sizeof(Member) * (size_t)count);
  Slot *slots = calloc((size_t)count * ((size_t)count + 1), sizeof *slots);
  if (!circle || !slots) {
    free(circle);
    free(slots);
    return NULL;
  }
  *circle = (Circle){.count = count, .alarm = INT64_MAX, .slots = slots};
  pthread_mutex_init(&circle->lock, NULL);
  pthread_cond_init(&circle->changed, NULL);
  for (int place = 0; place < count; place++) {
    Link link = {.transport = &transport, .facts = {place, count, place, count}, .centred = true};
    link.slots = slots + (size_t)count * ((size_t)place + 1);
    circle->members[place] = (Member){.link = link, .circle = circle};
  }
  return circle;
}

Link *circle_link(Circle *circle, int place) { return &circle->members[place].link; }

void circle_release(Circle *circle) {
  if (!circle) return;
  pthread_cond_destroy(&circle->changed);
  pthread_mutex_destroy(&circle->lock);
  free(circle->slots);
  free(circle);
}
