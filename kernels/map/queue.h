// Host loops that only queue kernels, and never wait for one.
#ifndef DOALL_MAP_QUEUE_H
#define DOALL_MAP_QUEUE_H

#include "kernels/map/map.h"

// Rewrites a loop so that only parallel loops touch the arrays that it changes. Then, if they are all
// launched, the host need not wait. False, with nothing changed, if it would have to wait anyway.
bool queue_steps(IrStmt *loop);

#endif
