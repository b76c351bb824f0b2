// A kernel of the GPU mapping under construction. Its work is cut into tasks, each for one work-group.
//
// Barriers stand only in straight-line code and in loops that the whole group runs alike. All the program's
// own code is inside guards, so an item that is idle, or has failed, still reaches every barrier.
#ifndef DOALL_GPU_GRID_H
#define DOALL_GPU_GRID_H

#include "kernels/gpu/gpu.h"
#include "kernels/gpu/run.h"

typedef struct {
  const Mapper *mapper;
  IrBuilder *host;
  IrBuilder b; // for the kernel
  Kernel kernel;
  int size;
  IrExpr *item;
  IrExpr *alive;       // a cell: nothing has failed, as far as this item knows. NULL without barriers.
  IrRenaming renaming; // gives the loop's accumulators a cell in each item
  Partials partials;   // one for each group
  bool repeats;        // a group takes several tasks
  IrVars of_teams;     // the loop's private arrays that have a copy for each team rather than each item
  IrVars in_local;     // those of them that are in local memory
  IrExpr *teams;       // in a group, if there are such arrays
  IrBlock locals;      // the allocations of local memory
  IrVars buffers;      // those of them that exchanges use
} Grid;

// The largest work-group, up to the setting, that local memory has room for.
int grid_size(const Mapper *m, int64_t bytes_per_item);
// The local memory that each item needs to exchange the accumulators of a loop.
int64_t grid_exchange_bytes(Sharing sharing);

// `loop` names the kernel, and its accumulators are the kernel's. They are reason enough for barriers.
void grid_open(Grid *g, const Mapper *m, IrBuilder *host, IrStmt *loop, int size, bool barriers);
// How many groups there may be, given a limit that may be NULL. NULL if each task can have its own.
IrExpr *grid_most_groups(const Grid *g, IrExpr *limit);
// Starts the code for one task, and returns its number. `most_groups` may be NULL.
IrExpr *grid_begin_task(Grid *g, IrExpr *tasks, IrExpr *most_groups);
// The same for a box of tasks with `rank` sides. It gives the task's place along each.
void grid_begin_box(Grid *g, int rank, IrExpr *const *counts, const char *const *names, IrExpr **places);
void grid_end_task(Grid *g);
// Combines the accumulators, and appends the launch to the host's code.
void grid_close(Grid *g);

IrVar *grid_local(Grid *g, const char *name, doall_type type, int rank, const int64_t *extents);
void grid_barrier(Grid *g);

// Starts a loop around barriers, from 0 to `count`, that runs once even if `count` is not positive. PoCL
// copies all that follows a barrier which might be skipped, so its time to compile would double with each
// such loop.
IrExpr *begin_at_least_once(IrBuilder *b, const char *name, IrExpr *count);

// Encloses code that runs only where `condition`, which may be NULL, holds and nothing has failed.
void guard_begin(Grid *g, IrExpr *condition);
void guard_end(Grid *g);
// A value that is computed under a guard, if it loads from an array or divides. It is zero elsewhere.
IrExpr *guard_value(Grid *g, const char *name, IrExpr *value, IrExpr *condition);

// exchange.c: the items whose numbers differ only in the bits `low` up to `high` form a team.
typedef struct {
  IrExpr *low, *high;
} TeamBits;
TeamBits exchange_whole_group(const Grid *g);
// Leaves the team's total in each member's cells, which are those of `sharing` under the renaming `totals`.
// With `prefixes`, each member also gets the total of the members before it, in cells that start at the
// identity.
void exchange_combine(Grid *g, Sharing sharing, TeamBits team, IrRenaming *totals, IrRenaming *prefixes);
IrExprs exchange_cells(const Accumulator *accumulator, IrRenaming *renaming);
// Adds a cell to those that are exchanged.
void exchange_add(Sharing *sharing, IrOp op, IrExpr *cell);

#endif
