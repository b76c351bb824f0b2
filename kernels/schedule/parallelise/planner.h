// What the parts of the loop paralleliser share.
//
// A *remedy* rewrites a loop where it stands in its function, so that isl sees it with everything around it,
// and says whether that made it parallel. It works on a copy, and plan_attempt puts the loop back if it
// fails.
#ifndef DOALL_PLANNER_H
#define DOALL_PLANNER_H

#include "frontend/depend/loops.h"
#include "kernels/schedule/passes.h"
#include "kernels/schedule/record.h"

// In the order in which they are tried. Each may be followed by those after it.
typedef enum {
  REMEDY_SCAN = 1 << 0, // and the other accumulations that cost more than the loop as written
  REMEDY_ALIGN = 1 << 1,
  REMEDY_ELEMENTS = 1 << 2,
  REMEDY_RENAME = 1 << 3,
  REMEDY_SPLIT = 1 << 4,
  REMEDY_COPY = 1 << 5,
  REMEDY_EXTRACT = 1 << 6,
  REMEDY_DISTRIBUTE = 1 << 7,
  REMEDY_VERSION = 1 << 8,
  REMEDY_ROLLING = 1 << 9,
  REMEDY_WAVEFRONT = 1 << 10,
  REMEDY_ISOLATE_WAVEFRONT = 1 << 11,
  REMEDY_INTERCHANGE = 1 << 12,
  REMEDY_PARTLY = 1 << 13,
  WHOLLY = REMEDY_ROLLING - 1, // those that leave nothing in order
} Remedies;

typedef enum {
  COST_SECOND_PASS,
  COST_SELECTION,
  COST_RECURRENCE,
  COST_PRIVATE_ARRAY,
  COST_COPY,
  COST_PASS,
  COST_EXPANSION,
  COST_SERIAL_PART,
  COST_WAVEFRONT,
  COST_GRID,   // a wavefront whose tiles a CPU runs in vectors
  COST_LAYERS, // the same with the loop around it, which only a CPU wants
  COST_INTERCHANGE,
  COST_STEPS_INSIDE, // an interchange that only gains
} Cost;

typedef enum { REACH_WHOLLY, REACH_PARTLY, REACH_INNER_LOOP } Reach;

typedef struct {
  IrSourceLoop *source;
  Step step;
} Note;

// What the attempts so far have done to one loop.
typedef struct {
  Reach reach;
  LIST(Note) notes;
  LIST(Cost) costs;
  IrExprs extras; // f64 counts of the operations that temporary arrays cost
  IrExpr *needs;  // NULL, or a further condition for the form to be chosen
} Progress;

typedef struct {
  Unit *unit;
  IrFunction *function;
  bool enclosed; // whether a loop around this one is parallel
  bool freed;    // whether some subscript may have become affine, so that its check can go
  Progress progress;
  IrVars blockers; // of the loop before any remedy
  IrVars left;     // on entry to a remedy, the variables whose dependences plan_finish could not remove
} Planner;

typedef bool Remedy(Planner *p, IrStmt *loop, unsigned allowed);

// solve.c
bool plan_attempt(Planner *p, IrStmt *loop, Remedy *remedy, unsigned allowed);
Remedy plan_solve;  // tries each remedy that is allowed
Remedy plan_finish; // turns the cells into accumulators, and marks the loop
// As plan_finish, for a loop that is known to carry nothing through arrays.
Remedy plan_finish_trusting;
void plan_note(Planner *p, const IrStmt *loop, Method method, const IrVar *var);
// Whether all the cells of a combine are outside a loop. Otherwise it belongs to a loop inside that one.
bool plan_shares_tuple(IrStmt *loop, const IrStmt *combine);
// Whether a dependence that a loop carries keeps its iterations in order.
bool plan_binds(const Planner *p, IrStmt *loop, const Dependence *dependence);
bool plan_is_free(Planner *p, IrStmt *loop); // of such dependences
// Empties a statement, for the builder to fill. What it was is moved to `*moved`.
IrBuilder plan_replace(Unit *unit, IrStmt *stmt, IrStmt **moved);
// Puts statements around a loop, and returns where the loop is now.
IrStmt *plan_surround(IrStmt *loop, IrBlock before, IrBlock after);

// costs.c
void plan_charge(Planner *p, Cost cost);
// These take an f64 count of elements.
void plan_charge_copy(Planner *p, IrExpr *elements);
void plan_charge_private_array(Planner *p, const IrStmt *loop, IrExpr *elements);
// The test that chooses a costly parallel form over `loop`; NULL if it cannot be made before `form`.
IrExpr *plan_guard(const Planner *p, IrStmt *loop, IrStmt *form);
IrExpr *plan_is_wide(Unit *unit); // whether the device wants tiles of a few elements
bool plan_is_charged(const Planner *p, Cost cost);
// The side of a wavefront's tiles, along a loop of some length.
typedef enum { SIDE_ROWS, SIDE_COLUMNS, SIDE_LAYERS, SIDE_STRIP } TileSide;
IrExpr *plan_tile(IrExpr *length, TileSide side);
// Whether a block holds a parallel loop that may be long enough to fill a device.
bool plan_has_parallelism(IrBlock block);

// normalise.c: writes each assignment to one of `cells` in terms of that cell, and as an update if it is one.
void normalise_cells(IrStmt *loop, IrVars cells);
IrBlock writes_of(IrBlock block, const IrVar *var);
// Replaces the loads of a cell, but not the places that are written.
void replace_reads(IrBlock block, const IrVar *cell, IrExpr *value);

// Forgets that arithmetic cannot wrap, so that it can be evaluated where it was not before.
IrExpr *with_wrapping(IrExpr *expr);
// Gives each iteration a cell of its own in place of `cell`, and returns it. `start` may be NULL.
IrExpr *privatise_cell(IrStmt *loop, IrVar *cell, IrExpr *start);

// induction.c: removes the cells that need no accumulation, and returns where the loop is now.
IrStmt *free_cells(Planner *p, IrStmt *loop);
IrVars outer_cells(IrStmt *loop); // that it writes
// Turns what the loops inside one add to its cells into single updates, which may then be its own increments.
void close_inner_inductions(Planner *p, IrStmt *loop);

// accumulate.c: rewrites a loop so that it accumulates into the `cells`, and returns where it is now. Those
// that it cannot do this for stay in the list.
IrStmt *accumulate_cells(Planner *p, IrStmt *loop, IrVars *cells, bool scans);
IrStmt *combine_begin(IrBuilder *b, IrExprs cells, IrExprs values); // for the caller to give results to
// Counts the iterations from 0.
static inline IrExpr *iterations_before(const IrStmt *loop) {
  return ir_binary(OP_SUB, loop->loop.var->ref, loop->loop.low);
}

// recurrence.c
enum { HIGHEST_ORDER = 3 };
// The cell at `index`, with those among `cells` that both feed it and are fed by it.
IrVars coupled_cells(IrStmt *loop, IrVars cells, int index);
// Makes one combine of cells that each iteration changes linearly. What else it needs is made in `before`.
bool accumulate_linear(Planner *p, IrStmt *loop, IrBuilder *before, IrVars cells);

// idioms.c
void normalise_flags(IrStmt *loop, IrVars cells);
IrStmt *remember_key(IrStmt *loop); // returns where the loop is now

// extreme.c
typedef struct {
  IrStmt *store;     // of the candidate to the key
  IrExpr *guard;     // the rest of the condition
  bool upward, ties; // whether larger candidates win, and whether equal ones do
} Contest;
bool contest_of(IrStmt *branch, Contest *contest);
// A copy of a statement of the first branch, in which the value is that before the `if`; NULL if there is
// none.
IrStmt *contest_store(IrStmt *branch, IrStmt *store);
// Turns each `if x < a[k] { a[k] = x }` on integers into an update.
void normalise_extremes(IrStmt *loop);
// Turns each `if x > best { best = x; ... }` into a combine. The cells that it needs are made in `before`.
void combine_extremes(Planner *p, IrStmt *loop, IrBuilder *before, IrVars cells);

// place.c: makes one maximum of an extreme and its place in two loops, and returns where they are now.
IrStmt *pack_place(Planner *p, IrStmt *loop);

// counters.c: whether a counter that only moves one way gives each iteration its own part of an array.
bool counter_separates(IrStmt *loop, const IrVar *array);
// For a filter that packs an array into itself, the test that no element is overwritten before it is read;
// otherwise NULL.
IrExpr *counter_trails_if(IrStmt *loop, const IrVar *array);

// nests.c: whether a loop holds only a grid, which it repeats or moves from plane to plane.
bool plan_is_layered(const Planner *p, IrStmt *loop);

// extract.c: whether a loop, with two of those inside it, sums a product.
bool plan_holds_product(IrStmt *loop);

// isl cannot tell tiles apart later, and would have every update of an array in them made atomic. As stores,
// they keep their order instead.
void updates_to_stores(IrStmt *loop);

Remedy remedy_extract;                                                           // extract.c
Remedy remedy_elements;                                                          // elements.c
Remedy remedy_rename, remedy_copy;                                               // arrays.c
Remedy remedy_split, remedy_version;                                             // pieces.c
Remedy remedy_align, remedy_distribute, remedy_partly, remedy_isolate_wavefront; // components.c
Remedy remedy_rolling;                                                           // rolling.c
Remedy remedy_wavefront, remedy_interchange;                                     // nests.c

#endif
