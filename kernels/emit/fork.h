// Pars and forked loops. Their tasks become one function, which is given a frame and the number of a task.
#ifndef DOALL_EMIT_FORK_H
#define DOALL_EMIT_FORK_H

#include "kernels/emit/writer.h"

// Whether a statement in the block itself may start tasks.
bool fork_is_in(IrBlock block);
// Whether to fork just now, for the next fork that is written.
const char *fork_question(Writer *w);
void fork_par(Writer *w, IrStmt *par);
// False, with nothing written, when this version of the function runs the loop in order.
bool fork_loop(Writer *w, IrStmt *loop);
// Marks a float that passes from one task to another.
void fork_edge(Writer *w, const IrVar *var);

#endif
