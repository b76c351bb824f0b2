// Loops whose bounds depend on the loops around them, such as those over a triangle or a band.
#ifndef DOALL_RAGGED_H
#define DOALL_RAGGED_H

#include "kernels/schedule/nest.h"

// Whether what changes in a bound goes only through sums that cannot wrap, and their minima and maxima.
bool bound_is_plain(const Region *region, IrExpr *bound);

// As nest_of, but a loop's bounds may be plain functions of the variables of those around it.
Nest nest_ragged(IrStmt *loop);
// As nest_sort, for such a nest. It stays as it is if some bound cannot be turned round.
void ragged_sort(const Nest *nest, const int *keys);

// A *limit* is an i64 that is not negative for the iterations that run. These add to a list those of one
// loop, or of a condition; the second fails unless the condition is nothing but limits.
void limits_add_loop(IrExprs *limits, const IrStmt *loop);
bool limits_add_condition(IrExprs *limits, const Region *region, IrExpr *condition);
// Narrows a loop by the limits that mention its variable with a factor of 1 or -1, and removes them.
void limits_narrow(IrExprs *limits, IrStmt *loop);
IrExpr *limits_hold(Unit *unit, IrExprs limits);

// A copy of a loop's head that covers all its runs in a region, or NULL. It has the same variable.
IrStmt *loop_hull(const Region *region, const IrStmt *loop);
// Makes a region take a value to lie anywhere from `low` up to `high`.
void region_range(Region *region, IrVar *var, IrExpr *low, IrExpr *high);
// A test to make before a region, true only if all the loads in `expr` stay within bounds; or NULL.
IrExpr *region_stays_inside(const Region *region, IrExpr *expr);

#endif
