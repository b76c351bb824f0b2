// The shapes of loops that the planner and the mappings work on.
#ifndef DOALL_NEST_H
#define DOALL_NEST_H

#include "kernels/schedule/linear.h"

// Statements `from` up to `to`. The result shares the block's storage, and has no spare room in it.
static inline IrBlock block_part(IrBlock block, int from, int to) {
  return (IrBlock){from < to ? block.items + from : NULL, to - from, 0};
}

static inline Unit *loop_unit(const IrStmt *loop) { return loop->loop.var->ref->unit; }
static inline bool is_parallel(const IrStmt *stmt) {
  return stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_PARALLEL;
}

IrExpr *loop_trips(const IrStmt *loop); // never negative
bool loop_constant_trips(const IrStmt *loop, int64_t *trips);
// Whether a subscript takes each value below `extent` once as the loop runs, in either direction.
bool loop_sweeps(const IrStmt *loop, IrExpr *subscript, IrExpr *extent);
IrStmt *loop_clone(IrStmt *loop);
// Starts a loop with the position, name and mode of `model`, and a variable of its own.
IrStmt *loop_begin_like(IrBuilder *b, const IrStmt *model, IrExpr *low, IrExpr *high);
IrStmt *loop_begin_stepped(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high, int64_t step);
// Appends a copy of a loop that covers only part of its range.
IrStmt *loop_append_part(IrBuilder *b, IrStmt *loop, IrExpr *low, IrExpr *high);

// A block as one statement, for the functions that take one.
IrStmt *scope_around(Unit *unit, IrBlock block);

// Whether the first `dimensions` subscripts of a place are within bounds.
IrExpr *place_in_bounds(IrExpr *place, int dimensions);
// Whether the bounds of a region's loops alone keep a place within its array.
bool place_exists(const Region *region, const IrExpr *place);

// An expression with the block's own lets written out in it. NULL if it is NULL, or grows too large.
IrExpr *write_out_lets(IrBlock block, IrExpr *expr);

// Every load and place of an array or a cell in a block, in order.
typedef struct {
  IrExpr *place;
  IrStmt *stmt;
  bool written;
} Touch;
typedef LIST(Touch) Touches;
Touches touches_of(IrBlock block, const IrVar *var); // of every variable, if `var` is NULL

bool is_read(IrBlock block, const IrVar *var); // other than by its own accumulations

// Whether a call, return, print, swap, sort or claim in the block names the variable, or its elements.
bool used_whole(IrBlock block, const IrVar *var);

// Whether every touch has the same subscript in one dimension, which moves with `var`: the dimension or -1.
int touches_aligned(const Region *region, Touches touches, const IrVar *var);

// Whether two statements of a block share a variable in a way that fixes their order.
bool must_precede(IrStmt *first, IrStmt *second);

enum { NEST_DEPTH = 12 };

// Parallel loops, one directly inside the other, whose bounds do not depend on each other. Any lets between
// the loops start `body`, so it can stand alone under the loops' variables.
typedef struct {
  IrStmt *loops[NEST_DEPTH];
  int depth;
  IrBlock body;
} Nest;

Nest nest_of(IrStmt *loop, int most_depth);
// The same, with another test of each bound of the next loop.
typedef bool BoundTest(const Nest *so_far, const Region *region, IrExpr *bound);
Nest nest_where(IrStmt *loop, int most_depth, BoundTest *accepts);
// As much of the nest as can be cut up freely: it stops above any inner loop whose updates collide.
Nest nest_apart(IrStmt *loop, int most_depth);
IrExpr *nest_trips(const Nest *nest);
// Starts copies of the loops, and maps their variables in `renaming`.
void nest_begin(IrBuilder *b, const Nest *nest, IrRenaming *renaming);
void nest_end(IrBuilder *b, const Nest *nest);
// A copy of the nest, with its loops in the order that it lists them.
IrStmt *nest_build(const Nest *nest);
// Nests the loops in the order of their keys, in place. Loops that are all parallel may go in any order.
void nest_sort(const Nest *nest, const int *keys);
Nest nest_sorted(const Nest *nest, const int *keys); // only lists them in that order
// One loop over all the iterations of a nest.
IrStmt *nest_flatten(const Nest *nest);
// Names the loops' variables at the iteration that comes `flat` places from the start.
void nest_locate(IrBuilder *b, const Nest *nest, IrExpr *flat, IrRenaming *renaming);

// Cells that a loop accumulates into, by updates of one kind or by one combine, of which `model` is one.
typedef struct {
  IrStmt *model;
  IrExprs cells;
} Accumulator;

// What a parallel loop or a scan does with the cells outside it.
typedef struct {
  LIST(Accumulator) accumulators;
  bool stores;  // some other cell is stored to, so by one iteration at most
  bool tangled; // some cell is both accumulated and used in another way
  bool ordered; // some accumulator is not commutative
} Sharing;

Sharing sharing_of(IrStmt *loop);
IrExpr *accumulator_identity(const Accumulator *accumulator, int index);
// cells = cells combined with values.
void accumulator_add(IrBuilder *b, const Accumulator *accumulator, IrExprs cells, IrExprs values);

// The arrays outside a loop whose updates are not plainly to different elements in different iterations.
IrVars suspect_updates(IrStmt *loop);

#endif
