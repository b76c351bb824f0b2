// The rows that a statement touches, a row being one index of an array's first dimension.
#ifndef DOALL_FOOTPRINT_H
#define DOALL_FOOTPRINT_H

#include "frontend/ir/ir.h"

// In an iteration i with from <= i <= to, an access keeps to the rows from slope * i + below to
// slope * i + above. These are i64 that can be evaluated before the statement, and load from no array. A
// bound that is not known is the extreme of its type.
typedef struct {
  IrVar *array;
  bool writes;
  bool ring; // the rows are taken modulo the extent
  IrExpr *from, *to, *slope, *below, *above;
} Footprint;
typedef LIST(Footprint) Footprints;

typedef enum {
  FOOTPRINT_OWN,        // of the statement itself, without those inside it
  FOOTPRINT_ALL,        // with them
  FOOTPRINT_ITERATIONS, // of a loop's body, with slopes
} FootprintScope;

// The analysis of a function. Its statements may move meanwhile, and change once they have been asked about.
typedef struct Model Survey;
Survey *footprint_survey(Unit *unit, IrFunction *function);
void footprint_release(Survey *survey);

// Arrays that the statement defines are left out, and so are those that it only swaps or returns.
Footprints footprint_of(Survey *survey, const IrStmt *stmt, FootprintScope scope);
Footprint footprint_whole(IrVar *array, bool writes);

#endif
