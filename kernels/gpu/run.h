// A run is a few iterations of a loop that one work-item takes together. Its loads all come first, so that
// they are in flight at once, and where the iterations are neighbours they are 16 bytes wide.
//
//   for r in 0..4 { y[i + r] = f(x[i + r]) }
//
// becomes
//
//   xs[0..4] = x[i..i + 4]; for r in 0..4 { ys[r] = f(xs[r]) }; y[i..i + 4] = ys[0..4]
#ifndef DOALL_GPU_RUN_H
#define DOALL_GPU_RUN_H

#include "kernels/gpu/index.h"

// An access that every iteration makes, at the element after that of the iteration before.
typedef struct {
  IrExpr *place;
  bool loaded, stored;
  IrVar *held; // the run's elements, in registers
} Stream;

typedef struct {
  IrStmt *loop; // its bounds are not used
  int length;
  LIST(Stream) streams;
} Run;

// Finds the streams of a parallel loop or a scan, and a length that suits them.
Run run_plan(const Mapper *m, IrStmt *loop);
// The same with a given length, which must be a power of two.
Run run_of_length(IrStmt *loop, int length);

// Whether a run of neighbouring iterations from `first` on may make wide accesses. So may every later one.
IrExpr *run_is_aligned(const Run *run, IrExpr *first);
// A test, which can be made before the region, that every run from the loop's start on is aligned.
IrExpr *run_is_always_aligned(const Run *run, const Region *region);

// The iterations `first`, `first + spacing` and so on. Where `wide` holds, they are aligned neighbours.
typedef struct {
  IrExpr *first, *spacing, *wide;
} RunPlace;

// Appends a whole run, as the four steps below.
void run_append(IrBuilder *b, Run *run, RunPlace at);
void run_allocate(IrBuilder *b, Run *run);
void run_load(IrBuilder *b, const Run *run, RunPlace at);
// `body` is the loop's, or a slice of it.
void run_compute(IrBuilder *b, const Run *run, RunPlace at, IrBlock body);
void run_store(IrBuilder *b, const Run *run, RunPlace at);

// Appends, one at a time, the iterations `first`, `first + spacing` and so on that are below `high`.
IrStmt *run_singly(IrBuilder *b, IrStmt *loop, IrExpr *first, IrExpr *spacing, IrExpr *high);
// The same, when they are too few for a run.
void run_leftovers(IrBuilder *b, IrStmt *loop, IrExpr *first, IrExpr *spacing, IrExpr *high);

// Starts a loop from 0 to `count` that the device's compiler writes out in full, and returns its variable.
IrExpr *begin_unrolled(IrBuilder *b, const char *name, int64_t count);
// Starts a loop that it leaves as it is, which saves registers.
IrExpr *begin_rolled(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high, int64_t step);
// Copies `count` consecutive elements, a power of two, with wide accesses. Both places must be aligned.
void move_wide(IrBuilder *b, IrExpr *to, IrExpr *from, int count);

#endif
