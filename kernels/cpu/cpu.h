// The CPU mapping. A kernel has one work-item for each core; they draw tasks from a counter, and run each
// with explicit vectors. Loops too small for a launch get the same vector code on the host.
#ifndef DOALL_CPU_H
#define DOALL_CPU_H

#include "kernels/map/map.h"

enum { CACHE_LINE = 64 };

// launch.c
void cpu_launch(const Mapper *m, IrBuilder *b, IrStmt *loop);
bool cpu_is_uneven(IrStmt *loop); // whether the loops inside differ in length between its iterations
// How many iterations a nest needs for each worker to have a task that runs at full speed.
IrExpr *cpu_enough_trips(const Mapper *m, const Nest *nest);
// Starts a kernel whose workers share `tasks` between them, and moves `inside` into the body of one task.
IrExpr *cpu_begin_tasks(IrBuilder *b, Kernel *kernel, IrBuilder *inside, IrExpr *tasks);

// vectorise.c: appends the code for one core to run a statement, which it may take apart.
typedef struct {
  const Core *core;
  bool products;      // whether to tile the products in it
  IrExpr *streams;    // NULL, or whether it writes too much for the caches to keep
  const Nest *shared; // NULL, or the loops around it that are cut up between cores
  IrVars unread;      // the arrays that those only write, whose stores may bypass the cache
} Vectoriser;
void vectorise(const Vectoriser *v, IrBuilder *b, IrStmt *stmt);
void vectorise_block(const Vectoriser *v, IrBuilder *b, IrBlock block);
// The multiple of iterations in which a loop's vector code runs at full speed.
int vectorise_granule(const Core *core, IrStmt *loop);

// lanes.c: what differs between the lanes, when neighbouring iterations of a loop run side by side.
typedef struct {
  const IrVar *var;
  int count;
  bool spaced_accesses;
  IrMap varying;
  IrVars scanned; // the cells that a scan both accumulates and reads
} Lanes;
typedef enum { ACCESS_UNIFORM, ACCESS_CONTIGUOUS, ACCESS_REVERSED, ACCESS_SCATTERED } Access;
Lanes lanes_of(const Core *core, IrStmt *loop);
bool lanes_vary(const Lanes *lanes, IrExpr *expr);
Access lanes_access(const Lanes *lanes, IrExpr *place);
// How far apart the elements of a scattered access are, if that is so little that they move together; else 0.
int lanes_spacing(const Lanes *lanes, IrExpr *place);
// Whether it is legal, and better than leaving the vectors to the loops inside.
bool lanes_pay(const Core *core, IrStmt *loop);
// Whether a vector with some lanes off is about as quick as a whole one.
bool lanes_mask_well(const Core *core, IrStmt *loop);
// Whether a vector would load across the end of the one that was just stored, as in a red-black sweep. It
// would have to wait for that to reach the cache, so the even vectors then run before the odd ones.
bool lanes_overlap(IrStmt *loop);
bool has_length_from_data(const IrStmt *loop);
int lanes_in_register(const Core *core, doall_type type);
bool lanes_array_is_large(const IrVar *array); // whether a private one cannot simply be widened
IrExpr *lanes_reduce(IrBuilder *b, IrOp op, IrExpr *vector);

// widen.c: runs some of a loop's iterations, a multiple of `lanes`, in vectors.
void widen_iterations(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, IrExpr *start,
                      IrExpr *stop);
// The same for a multiple of `turns` vectors, each of which has sums of its own.
enum { WIDEN_TURNS = 4 }; // at most
void widen_in_turns(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, int turns, IrExpr *start,
                    IrExpr *stop);
// The same for any number of them, with every vector under a mask.
void widen_few(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, IrExpr *start, IrExpr *stop);
// slides.c: appends a widened loop, whose neighbouring loads may then come from registers.
void slides_append(const Core *core, IrBuilder *b, IrStmt *loop);
// edges.c: runs them all, with masks or scalar code at the ends.
// How many elements into its array a place is at the start of a loop, if that is known before it; or NULL.
IrExpr *first_offset(IrStmt *loop, IrExpr *place, IrExpr *start);
void widen_loop(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes);

// strip.c: a loop over columns, each of which walks down the rows.
enum { STRIP_GRANULE = 256 };
bool strip_find(const Core *core, IrStmt *loop, Fold *fold);
// Whether, at run time, workers should take whole rows of a fold rather than narrow strips of all of them.
IrExpr *strip_prefers_rows(const Core *core, const Fold *fold);
void strip_columns(const Vectoriser *v, IrBuilder *b, const Fold *fold);

// columns.c: splits a loop over columns after its first walk down the rows. False if it has no second.
bool columns_split(const Core *core, IrStmt *loop, IrStmt *parts[2]);

// transpose.c: two loops that read along one and write along the other.
int transpose_side(const Core *core, IrStmt *loop); // of its tiles; 0 for any other loop
void transpose_tiles(const Vectoriser *v, IrBuilder *b, IrStmt *loop);

// runs.c: appends a loop in pieces that need no division. False, with nothing appended, if it has none.
bool runs_split(IrBuilder *b, IrStmt *loop);

// hoist.c: moves out of a parallel loop's inner loops the accesses that its lanes would repeat.
void hoist_gathers(const Core *core, IrStmt *loop);

// jam.c: appends a loop with several rows in each pass of its inner loops. False, with nothing appended,
// unless that pays.
bool jam_rows(const Core *core, IrBuilder *b, IrStmt *loop);

// overlap.c: runs a loop that is in order in vectors, where its accesses allow. False, with nothing appended,
// if not.
bool overlap_run(const Vectoriser *v, IrBuilder *b, IrStmt *loop);

// sift.c: a loop that does its work under a condition on data. False, with nothing appended, for any other.
bool sift_loop(IrBuilder *b, IrStmt *loop);

// foresee.c: makes a scalar loop prefetch the elements that its indices will choose.
void foresee_targets(const Core *core, IrStmt *loop);

// product.c
void cpu_launch_product(const Mapper *m, IrBuilder *b, const Product *product);
void cpu_run_product(const Core *core, IrBuilder *b, const Product *product);

#endif
