// Time tiling for the CPU mapping. A stencil is an in-order loop whose every step sweeps over a grid, and in
// which each point touches only its neighbours. Tiles run many steps on a piece of the grid while it is in
// the cache.
#ifndef DOALL_STENCIL_H
#define DOALL_STENCIL_H

#include "frontend/depend/reach.h"
#include "kernels/map/map.h"

enum {
  STENCIL_AXES = 2,          // the most dimensions that are cut
  STENCIL_PERIOD = 4,        // the most steps after which swapped arrays are back under their own names
  STENCIL_SHORT = 32,        // a loop or a dimension of at most this constant length is not part of the grid
  STENCIL_ROWS_TOGETHER = 2, // of a plane, in one pass
};

// The sides of a tile lean, since a point needs its neighbours from the step before.
typedef enum { LEAN_BACK, LEAN_FORWARD, LEANS } Lean;

// Where a part touches an array that changes. The array goes by the name that it had when the step began.
typedef struct {
  IrVar *array;
  bool written;
  Offsets offsets;
} Contact;

// A statement of the step that is either a parallel loop along an axis, or stays at one `position` on it.
typedef struct {
  IrStmt *stmt;
  IrExpr *position; // NULL for a loop
  LIST(Contact) contacts;
  int64_t lag[LEANS]; // how far its edges lean beyond those of the start of its step
} Part;

// An axis is always taken to be a ring, which covers periodic grids and boundaries that are copied across.
typedef struct {
  IrStmt *loop; // along it, in the largest sweep
  IrExpr *length;
  LIST(Part) parts;
  int64_t slope[LEANS]; // how much further the edges lean with each step
  int64_t lag;          // the most that the two lags of a part add up to
  int64_t reach;        // the furthest neighbour of a loop along it
} Axis;

// What one tile's part of a sweep accumulates, and where each chunk keeps that for each step of a block.
typedef struct {
  IrVar *cell, *parts;
  IrOp op;
} Tally;
typedef struct {
  Tally *items;
  int count, capacity;
  IrVar *time, *chunks, *first, *steps; // the last three are defined for each block
} Tallies;

typedef struct {
  IrStmt *loop;    // a copy of the time loop, without what depends on its tallies
  IrStmt *outline; // another, with that, and with the gathering of the parts for each sweep that has any
  Tallies tallies;
  IrBlock temporaries; // the allocations of arrays, taken out of the step
  IrVars changing;     // the arrays that a step writes or swaps
  IrVars clocks;       // the cells that a step changes without looking at those arrays
  int period;          // of the swaps
  IrBlock grid;        // the long loops of the largest sweep, from the outermost dimension inwards
  IrExprs lengths;     // the most iterations of each
  Axis axes[STENCIL_AXES];
  int axis_count;
} Stencil;

// find.c
bool stencil_find(IrStmt *loop, Stencil *stencil);
bool stencil_is_long(const IrStmt *stmt); // a parallel loop that is not short
IrStmtVisitor stencil_is_lengthy;         // any loop that is not short
bool stencil_touches_grid(const Stencil *stencil, IrStmt *stmt);

// flatten.c: turns the small branches in a time loop into selections.
void stencil_flatten(IrStmt *loop);

// tallies.c: false if the grid depends on what a sweep accumulates.
bool tallies_separate(Stencil *stencil);
bool tallies_hold(const Tallies *tallies, const IrVar *cell);
void tallies_begin_block(IrBuilder *b, const Tallies *tallies, IrExpr *chunks, IrExpr *first, IrExpr *steps);
void tallies_save(IrBuilder *b, const Tallies *tallies, IrExpr *chunk, IrExpr *step); // at the end of a step

// axis.c: cuts the step into parts along a loop of the largest sweep. False if some access is not near.
bool axis_find(const Stencil *stencil, Reach *reach, IrStmt *loop, Axis *axis);
// lags.c: finds how far the tiles must lean to keep every dependence.
void axis_lean(const Stencil *stencil, Axis *axis);
// The name, at the start of a step, of the array that is called `array` before `until`, or after the step.
IrVar *stencil_earlier_name(const Stencil *stencil, IrVar *array, const IrStmt *until);

// sizes.c: what tiles are cut for, and their sizes as values of the running program.
typedef struct {
  IrExpr *workers;
  int64_t tile_bytes;   // for what one sweep of one tile touches
  int64_t window_bytes; // for what a tile leaves to the next
  int64_t shared_bytes; // for all the workers' windows, when that is too little
  int64_t row_bytes;    // of one array's stretch of a row
  int64_t most_steps;   // in a block
} Room;
typedef struct {
  IrExpr *depth; // the steps in a block, a multiple of the period
  IrExpr *chunks;
  IrExpr *side[STENCIL_AXES];
  IrExpr *leans[STENCIL_AXES]; // 1, or 0 where one tile has the whole axis
} Sizes;
Room stencil_room(const Mapper *m);
Room stencil_tiny_room(Unit *unit); // it cuts up even the smallest grids
Sizes stencil_sizes(IrBuilder *b, const Stencil *stencil, const Room *room, IrExpr *steps);

// clip.c: a step that runs only within one tile, in terms of values that the caller defines.
typedef struct {
  IrExpr *low, *high;               // of the tile, before it leans
  IrExpr *start, *stop;             // of its chunk
  IrExpr *start_moves, *stop_moves; // 1 for an edge that leans forward, and 0 for one that leans back
  IrExpr *leans;
} Frame;
IrBlock stencil_clip(const Stencil *stencil, const Frame *frames, IrExpr *step);

// layout.c: copies arrays that end in a short dimension to and from ones whose rows are contiguous.
typedef struct {
  IrVars originals, copies;
} Layout;
Layout layout_begin(IrBuilder *b, const Stencil *stencil);
void layout_apply(const Layout *layout, IrBlock block);
void layout_end(IrBuilder *b, const Stencil *stencil, const Layout *layout);

// tile.c: appends plain IR in place of a time loop, and returns its parallel loop over chunks. NULL, with
// nothing appended, unless the loop is a stencil.
IrStmt *stencil_tile(IrBuilder *b, IrStmt *loop, const Room *room);
// Gives tiny tiles to the stencils of a scheduled function, for the interpreter to run.
void stencil_tile_all(Unit *unit, IrFunction *entry);

// rows.c: runs a loop over chunks, in a kernel if there are several.
void stencil_launch(const Mapper *m, IrBuilder *b, IrStmt *chunks);

#endif
