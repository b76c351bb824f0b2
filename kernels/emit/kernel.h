// Blocks that become functions of their own, with what they use from around them as parameters.
#ifndef DOALL_EMIT_KERNEL_H
#define DOALL_EMIT_KERNEL_H

#include "kernels/emit/writer.h"

// Before anything is written: notes whether a launch in the block can fail, and moves to the runtime any
// array on the host's stack that one uses.
void kernel_survey(Emitter *emitter, IrBlock block);

// Writes a launch's body as a kernel, and the host's call of it.
void kernel_launch(Writer *w, const IrStmt *launch);

// C compilers heed `restrict` only on parameters. So this writes a host loop nest, whose pointers are valid,
// as a function and a call of it. It returns false, having done nothing, when that would not help.
bool kernel_outline(Writer *w, IrStmt *nest);

#endif
