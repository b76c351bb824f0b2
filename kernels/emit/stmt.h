// Statements as C and OpenCL C.
#ifndef DOALL_EMIT_STMT_H
#define DOALL_EMIT_STMT_H

#include "kernels/emit/writer.h"

// Writes a block's statements at the current depth. Its names and its arrays end with it.
void stmt_block(Writer *w, IrBlock block);
// Likewise, in braces of its own.
void stmt_braced(Writer *w, IrBlock block);
// Declares an array of constant extents.
void stmt_declare_fixed(Writer *w, IrVar *var);

#endif
