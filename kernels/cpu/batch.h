// A parallel loop each of whose iterations works on rows, or small matrices, of its own.
#ifndef DOALL_BATCH_H
#define DOALL_BATCH_H

#include "kernels/cpu/stage.h"

// The part of an array that one iteration picks with its first `kept` subscripts.
typedef struct {
  IrExpr *first; // its first element, in terms of the loop's variable
  int kept;
  bool written;
  bool filled; // the iteration writes all of it before it reads any
} Slab;

typedef struct {
  IrStmt *loop;
  int lanes;
  LIST(Slab) slabs;
  IrVars privates; // the arrays that the body allocates
  bool recurrent;  // some inner loop could not have vectors in any other way
} Batch;

// slabs.c: false unless the loop is better run with its iterations in lanes and its slabs staged.
// `shared` holds the loops that are cut up between cores, as in a Vectoriser. With none in it, as on the
// host's threads, nothing is known of how the cores share arrays.
bool batch_find(const Core *core, const Nest *shared, IrStmt *loop, Batch *batch);
// Whether, at run time, a product is a batch of ones so small that lanes do better than register tiles.
IrExpr *batch_suits_products(const Core *core, IrStmt *loop);
IrExpr *slab_elements(const Slab *slab);
bool slab_holds(const Slab *slab, const IrExpr *place);

// carry.c: makes each recurrence keep in a cell what it stores for its next iteration.
void batch_carry_values(Unit *unit, IrBlock *block);

// batch.c: false, with nothing appended, if the lanes would not pay after all.
bool batch_run(const Vectoriser *v, IrBuilder *b, const Batch *batch);

#endif
