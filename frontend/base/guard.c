#include "frontend/base/guard.h"

#include <pthread.h>

// Only the pages that are used cost memory.
enum { STACK_BYTES = 128 << 20 };

typedef struct {
  Arena *arena;
  bool (*work)(void *context);
  void *context;
  GuardOutcome outcome;
} Guarded;

static void *run(void *argument) {
  Guarded *guarded = argument;
  jmp_buf exhausted;
  guarded->arena->exhausted = &exhausted;
  if (!setjmp(exhausted))
    guarded->outcome = guarded->work(guarded->context) ? GUARD_SUCCEEDED : GUARD_FAILED;
  else if (arena_is_full(guarded->arena))
    guarded->outcome = GUARD_TOO_LARGE;
  guarded->arena->exhausted = NULL;
  return NULL;
}

// A thread is the one way to another stack that debuggers and sanitizers all follow.
GuardOutcome guard_run(Unit *unit, bool (*work)(void *context), void *context) {
  Guarded guarded = {&unit->arena, work, context, GUARD_NO_MEMORY};
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  if (pthread_create(&thread, &attributes, run, &guarded) == 0) pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  return guarded.outcome;
}
