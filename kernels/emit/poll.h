// Where host code looks at the flag that stops a call.
#ifndef DOALL_POLL_H
#define DOALL_POLL_H

#include "kernels/emit/writer.h"

// Starts the body of a loop with a test of the flag, if the loop may run for long.
void poll_write(Writer *w, const IrStmt *loop);

#endif
