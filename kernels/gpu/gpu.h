// The GPU mapping, as the shared part of the mappings sees it.
#ifndef DOALL_GPU_H
#define DOALL_GPU_H

#include "kernels/map/map.h"

// About as many work-items as the device needs to hide its latencies.
static inline int64_t gpu_busy_items(const Mapper *m) {
  return (int64_t)target_setting(m->target, SETTING_BUSY_GROUPS) * target_setting(m->target, SETTING_GROUP);
}

// choose.c: launches a parallel loop as one of the kernels that suit it, chosen from the run-time sizes.
void gpu_launch(const Mapper *m, IrBuilder *b, IrStmt *loop);
// The same for a loop whose updates of `arrays` are atomic.
void gpu_launch_atomic(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVars arrays);
// Whether, at run time, the iterations are so few and so large that each had better launch its own kernels.
IrExpr *gpu_prefers_inside(const Mapper *m, const Nest *nest);

// team_plan.c: how long the pieces of a fold's inner loop should be. One piece means that it is best left
// whole.
IrExpr *gpu_piece_length(const Mapper *m, IrBuilder *b, const Fold *fold);

// grid.c: accumulates all of a vector of pieces, in order.
void gpu_gather(const Mapper *m, IrBuilder *b, IrStmt *loop, const Partials *partials, IrExpr *count);

// product.c
bool gpu_product_fits(const Mapper *m, const Product *product);
void gpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product);

// resident.c: whether a statement touches so much memory that fetching it would cost more than a launch.
IrExpr *gpu_holds_much(Unit *unit, IrStmt *stmt);
// Appends a short statement of `block` so that it runs on the device, if it touches a few elements of a large
// array that the loops around it have there. False, with nothing appended, for any other statement.
bool gpu_visit_elements(const Mapper *m, IrBuilder *b, IrStmt *stmt, IrBlock block);
// Whether a loop of small steps is short enough to launch each, rather than fetch its arrays.
IrExpr *gpu_has_few_steps(Unit *unit, const IrStmt *loop);
// Whether the scalars of a statement that has yet to be mapped may be kept on the device.
bool gpu_can_keep_resident(IrStmt *stmt);
// Takes a mapped block, in which every parallel loop is launched, and appends a version whose scalars stay on
// the device between the launches.
void gpu_keep_resident(const Mapper *m, IrBuilder *b, IrBlock block);

#endif
