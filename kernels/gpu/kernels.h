// The kinds of kernel that choose.c picks among. Each launches a nest whose innermost loop is the one that
// neighbouring items should take.
#ifndef DOALL_GPU_KERNELS_H
#define DOALL_GPU_KERNELS_H

#include "kernels/gpu/grid.h"

// flat.c: an item for each run of iterations. The three parts can be used with other code between them.
void flat_launch(const Mapper *m, IrBuilder *b, const Nest *nest);
int flat_group_size(const Mapper *m, const Nest *nest);
IrStmt *flat_loop(Grid *g, const Nest *nest);
void flat_append(Grid *g, IrStmt *loop, IrExpr *most_groups);

// tile.c: a work-group for each rectangle of two of the loops.
IrExpr *tile_is_roomy(const Mapper *m, const Nest *nest);
void tile_launch(const Mapper *m, IrBuilder *b, const Nest *nest);

// histogram.c: a flat kernel that makes the atomic updates of small arrays in local memory first.
IrExpr *histogram_fits(const Mapper *m, const Nest *nest, IrVars arrays);
void histogram_launch(const Mapper *m, IrBuilder *b, const Nest *nest, IrVars arrays);

#endif
