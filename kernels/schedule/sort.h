// A sort as plain loops, for one that runs inside a kernel.
#ifndef DOALL_SCHEDULE_SORT_H
#define DOALL_SCHEDULE_SORT_H

#include "frontend/ir/build.h"

// Appends statements with the effect of `sort`. Unless its rows are known to be short, they allocate an array
// as long as a row.
void sort_expand(IrBuilder *b, IrStmt *sort);

#endif
