// The ends of a row, where its neighbours are clamped or wrap around.
#ifndef DOALL_BORDERS_H
#define DOALL_BORDERS_H

#include "kernels/map/map.h"

// Appends a parallel loop as in-order borders and a simpler parallel interior, all in plain IR. False, with
// nothing appended, if no part of it would be simpler.
bool borders_split(IrBuilder *b, IrStmt *loop);

#endif
