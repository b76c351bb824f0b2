// Statements as C and OpenCL C.
#ifndef DOALL_EMIT_STMT_H
#define DOALL_EMIT_STMT_H

#include "kernels/emit/writer.h"

// Writes a block's statements at the current depth. Its names and its arrays end with it.
void stmt_block(Writer *w, IrBlock block);
// Writes statements whose names and arrays last until the end of the block that is being written.
void stmt_open_block(Writer *w, IrBlock block);
// As stmt_block, in braces of its own.
void stmt_braced(Writer *w, IrBlock block);
// Declares an array of constant extents.
void stmt_declare_fixed(Writer *w, IrVar *var);

#endif
