// Stores and updates, atomic ones included.
#ifndef DOALL_EMIT_STORE_H
#define DOALL_EMIT_STORE_H

#include "kernels/emit/writer.h"

void store_write(Writer *w, const IrStmt *stmt);

#endif
