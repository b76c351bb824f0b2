// Which way a loop's dependences go in a plane that its statements are placed on.
#ifndef DOALL_DIRECTIONS_H
#define DOALL_DIRECTIONS_H

#include "frontend/depend/depend.h"

// The two coordinates of each instance of one statement of the loop's own body, and of those inside it. They
// load nothing, and mention only the loops that are around all of that statement's accesses.
typedef struct {
  IrExpr *along[2];
} DependPlace;

// Whether no dependence in the loop goes one way along an axis while another goes the other. `places` has one
// entry for each statement of the body. `forward` then says, for each axis, whether they go up it.
bool depend_is_monotone(Unit *unit, IrFunction *function, IrStmt *loop, const DependPlace *places,
                        bool forward[2]);

#endif
