// A gather from an array of points, such as x[near[i], 0], loads whole points and shuffles them. The cost
// model and the emitter must agree on when.
#ifndef DOALL_SHORT_ROWS_H
#define DOALL_SHORT_ROWS_H

#include "frontend/ir/build.h"
#include "kernels/target.h"

// The length of the rows that a gather of `lanes` loads whole, or 0.
static inline int short_row_width(bool spaced_accesses, const IrExpr *place, int lanes) {
  int64_t width;
  int last = place->count - 1;
  bool suits = spaced_accesses && last > 0 && !place->var->strided && doall_type_size(place->type) >= 4 &&
               lanes >= WIDEST_SPACING && lanes <= WIDEST_SPACING * WIDEST_SPACING &&
               place->operands[last]->kind == EXPR_CONSTANT && ir_as_int(place->var->extent[last], &width);
  return suits && width > 1 && width <= WIDEST_SPACING ? (int)width : 0;
}

#endif
