// Runs a compilation within its limits of stack and memory.
#ifndef DOALL_GUARD_H
#define DOALL_GUARD_H

#include "frontend/base/unit.h"

typedef enum {
  GUARD_FAILED, // the work returned false
  GUARD_SUCCEEDED,
  GUARD_NO_MEMORY,
  GUARD_TOO_LARGE, // the unit's arena has passed ARENA_LIMIT_MIB
} GuardOutcome;

// The work has a stack that is enough for the deepest program, however small the caller's is. It is
// abandoned if the unit's arena is exhausted.
GuardOutcome guard_run(Unit *unit, bool (*work)(void *context), void *context);

#endif
