// The threads that run a call's tasks.
//
// A fork only lists its tasks, as *sparks*, and the thread that forked starts on them. While a thread of the
// team is idle, a spark is offered to it as an OpenMP task. A thread that must wait for the rest of its fork
// takes any spark from within that fork, and otherwise sleeps.
#ifndef DOALL_TEAM_H
#define DOALL_TEAM_H

#include "doall/program.h"

// The `share` of a call that may use so many threads.
int64_t team_first_share(int threads);
// The `fork` service of a call. The team exists until it returns.
bool team_fork(doall_call *services, doall_fork *plan);

#endif
