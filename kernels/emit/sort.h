// Sorts on the host's level, through the library's skeletons.
#ifndef DOALL_EMIT_SORT_H
#define DOALL_EMIT_SORT_H

#include "kernels/emit/writer.h"

void sort_write(Writer *w, const IrStmt *sort);

#endif
