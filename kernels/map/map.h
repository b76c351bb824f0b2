// What the two mappings share. Most steps rewrite an awkward loop as plain parallel loops, so that in the end
// a mapping only has to launch a nest of independent iterations, or a product.
#ifndef DOALL_MAP_H
#define DOALL_MAP_H

#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"
#include "kernels/target.h"

typedef struct {
  Unit *unit;
  const Target *target;
  const char *function; // names the kernels
  IrExpr *stored;       // about how many bytes the loop that is being launched stores, or NULL
  bool never_launch;    // the loops are known to be small
  bool in_pieces;       // the outermost loop is over a few large pieces of work
  bool whole;           // only the outermost loop is to be cut up
  bool large;    // they are in a form that is taken only for large sizes, so its products are always launched
  bool repeated; // they are inside a loop on the host
  bool threaded; // other host threads may be writing other elements of their arrays
  bool rare;     // this version is seldom taken, so its small loops are not worth compiling well
  bool queued;   // even small loops are launched, since the host would have to wait to run them
  const IrStmt *chunks; // the loop over the chunks of the stencil that is being mapped, or NULL
  bool resident; // on a GPU, a time loop whose loops are all launched, and whose cells stay on the device
} Mapper;

static inline IrExpr *workers(Unit *unit) { return ir_op(unit, OP_WORKERS, DOALL_I64, 1, NULL); }
static inline IrExpr *group_id(Unit *unit) { return ir_op(unit, OP_GROUP_ID, DOALL_I64, 1, NULL); }
static inline IrExpr *local_id(Unit *unit) { return ir_op(unit, OP_LOCAL_ID, DOALL_I64, 1, NULL); }

// The vector of consecutive elements from `place` on.
static inline IrExpr *vector_at(IrExpr *place, int lanes) {
  IrExpr *load = ir_with_operands(place, place->operands);
  load->lanes = lanes;
  return load;
}

// map.c: launches a parallel loop as it stands.
void map_launch(const Mapper *m, IrBuilder *b, IrStmt *loop);
void map_launch_pieces(const Mapper *m, IrBuilder *b, IrStmt *loop); // the same, for a loop over pieces
// How many independent pieces of work keep the device busy.
IrExpr *map_pieces(const Mapper *m);

// prepare.c: a copy of a parallel loop or a scan that can be the body of a kernel, or NULL. Its private
// arrays have extents that the host can compute.
IrStmt *prepare_loop(const Mapper *m, IrStmt *loop);
// Gives an identity to each combiner that has none.
void prepare_combiners(Unit *unit, IrBlock *body);

// order.c: nests the loops so that the innermost walks along memory, and merges loops over whole rows.
void order_loops(IrStmt *loop);
// Whether a place may be from a merged loop, as in a[i, 0, t]. Its last subscript then runs on through the
// later rows, so it may name the same element as a place with other subscripts.
static inline bool place_may_run_on(const IrExpr *place) {
  int last = place->count - 1;
  return last > 0 && ir_is_int(place->operands[last - 1], 0) && place->operands[last]->kind != EXPR_CONSTANT;
}

// kernel.c: a launch under construction. Private arrays of run-time size become slices of scratch memory.
typedef struct {
  IrStmt *loop;     // the source of the kernel's name and position
  const char *kind; // ends the name, or NULL
  IrExpr *groups;
  int group_size;
  IrExpr *workers; // how many work-items need scratch memory
  IrExpr *worker;  // in the body, which of them is running
  IrBlock body;
} Kernel;
void kernel_finish(const Mapper *m, IrBuilder *b, Kernel *kernel);
IrExpr *array_elements(const IrVar *array);
// `count` copies of an array, far enough apart that no two share a cache line.
IrVar *array_copies(const IrVar *array, IrExpr *count);
// Replaces each access of `array` by one of `copies`, at the copy numbered `which`.
void array_redirect(IrBlock block, const IrVar *array, IrVar *copies, IrExpr *which);
IrVar *array_on_stack(IrBuilder *b, const char *name, doall_type type, int rank, const int64_t *extents);

// partials.c: the values that pieces of a loop leave in its accumulators.
typedef struct {
  Sharing sharing;
  IrMap arrays; // from each cell
} Partials;
Partials partials_allocate(IrBuilder *b, Sharing sharing, int rank, IrExpr *const *extents);
// Gives the accumulators cells of their own in `renaming`, set to their identities.
void partials_start(IrBuilder *b, const Partials *partials, IrRenaming *renaming);
// Likewise, set to the values that they have.
void partials_copy(IrBuilder *b, const Partials *partials, IrRenaming *renaming);
void partials_save(IrBuilder *b, const Partials *partials, IrRenaming *renaming, IrExpr *const *where);
void partials_restore(IrBuilder *b, const Partials *partials, IrRenaming *renaming, IrExpr *const *where);
// Accumulates one saved piece. With `exchange`, the piece is replaced by the total of those before it.
void partials_add(IrBuilder *b, const Partials *partials, IrRenaming *renaming, IrExpr *const *where,
                  bool exchange);
// Accumulates all of a vector of pieces, in order.
void partials_gather(IrBuilder *b, const Partials *partials, IrExpr *count);

// fold.c: parallel loops around one inner loop, with statements before it that can safely be repeated.
typedef struct {
  Nest outer; // its depth may be 0
  IrBlock before, after;
  IrBlock repeated; // what `before` does to the iteration's own variables
  IrStmt *loop;
} Fold;
bool fold_find(const Nest *outer, Fold *fold);
// Whether the inner loop of a fold is a reduction or a scan that can be cut into pieces.
bool fold_can_split(const Fold *fold);
void fold_split(const Mapper *m, IrBuilder *b, const Fold *fold);

// collide.c: launches a loop whose updates of arrays may collide.
void collide_launch(const Mapper *m, IrBuilder *b, IrStmt *loop);

// accurate.c: makes the built-in float sums as accurate as pairwise ones.
void accurate_sums(Unit *unit, IrBlock *block);
// The cells around a loop that it only adds to, at least once as a built-in sum.
IrVars accurate_cells(IrStmt *loop);
// Marks a cell's updates in a block as so few that they can be added plainly.
void accurate_exempt(IrBlock block, const IrVar *cell);
// Adds a term to `sum`, and keeps the rounding error in `lost`, which starts at zero.
void accurate_add(IrBuilder *b, IrExpr *sum, IrExpr *lost, IrExpr *term);

#endif
