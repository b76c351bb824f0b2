// A small instance of a loop nest: its iterations, and which of them depends directly on which.
#ifndef DOALL_INSTANCE_H
#define DOALL_INSTANCE_H

#include "frontend/depend/depend.h"

// An iteration, or what an iteration of the outer loop does before or after the inner loop.
typedef struct {
  enum { SPOT_BEFORE, SPOT_ITERATION, SPOT_AFTER } part;
  int64_t outer, inner; // the values of the loops' variables
} Spot;

// A write and a read of its value, a read and the next write, or a write and the next.
typedef struct {
  DependKind kind;
  int from, to; // among the spots
} SpotArrow;

typedef struct {
  const char *name;
  int64_t value;
} Choice;

typedef struct {
  const IrSourceLoop *outer, *inner; // `inner` is NULL unless exactly one loop lies directly in `outer`
  LIST(Spot) spots;                  // in the order in which they run
  LIST(SpotArrow) arrows;
  IrVars on[DEPEND_OUTPUT + 1]; // the variables that each kind of arrow is about
  LIST(Choice) choices;         // of sizes, parameters and the variables of the loops around
  IrVars unknown;               // the variables with accesses that data chooses, which have no arrows
  bool conditional;             // some condition depends on data, and is taken to hold
  bool clipped;                 // only the first iterations of some loop were followed
} Instance;

// NULL if no choice of sizes gives a few iterations.
Instance *depend_instance(Unit *unit, IrFunction *function, IrStmt *loop);

#endif
