// The planner's passes. Each rewrites plain IR in place, and keeps its in-order meaning.
#ifndef DOALL_PASSES_H
#define DOALL_PASSES_H

#include "kernels/schedule/nest.h"

// Propagates values, forwards stores to loads, tidies control flow, and then prunes.
void simplify(Unit *unit, IrBlock *block);
// Removes what nothing observes. Memory that the block does not allocate is taken to be observed.
void prune(Unit *unit, IrBlock *block);

// Cuts a loop where its variable passes a number from the data that it is tested against.
void cut_at_thresholds(Unit *unit, IrFunction *function);

// Keeps only the latest rows of a table whose earlier ones nothing reads again.
void keep_recent_rows(Unit *unit, IrFunction *function);

// Keeps a table's first filling out of the part that a dynamic program writes before it reads.
void trim_fills(Unit *unit, IrFunction *function);

// Turns a test of a loop's variable, around all of its body, into bounds.
void narrow_loops(Unit *unit, IrFunction *function);

// Marks the `do` loops that are parallel at no cost.
void mark_parallel_loops(Unit *unit, IrFunction *function);
// Cuts factorisations and their like into blocks, so that most of their work is in products.
void block_recurrences(Unit *unit, IrFunction *function);
// Rewrites the other `do` loops that can run in parallel so that they do.
void parallelise_loops(Unit *unit, IrFunction *function);

// Marks the parallel loops whose array updates may collide. Under --strict-fp, those that would regroup
// float updates are put back in order.
void settle_updates(Unit *unit, IrFunction *function);

// Writes out the shortest inner loops. Then an array whose subscripts are all constants can be cells.
void unroll_loops(Unit *unit, IrFunction *function);
void unroll_wholly(IrBuilder *b, IrStmt *loop, int64_t trips); // appends a loop's iterations
void split_small_arrays(Unit *unit, IrFunction *function);

// Notes the tables of constants. It comes last, since eliding a copy may make any array change.
void note_constants(Unit *unit, IrFunction *function);
IrExpr *constant_element(const IrExpr *load); // NULL unless it is known
// The row-major number of an element, or -1 unless its subscripts are constants, in an array of at most
// `most`.
int64_t constant_position(const IrExpr *place, int64_t most);

// Brings accumulations to one form: parallel loops, around a cell, around the loops that sum into it.
void raise_folds(Unit *unit, IrFunction *function);

// Makes one loop of the summing loops of each product.
void merge_depths(Unit *unit, IrFunction *function);
// Takes the products out of parallel loops that use their results and keep none.
void expose_products(Unit *unit, IrFunction *function);

// Drops writes of arrays that are never read, and turns copies into renamings or swaps.
void elide_storage(Unit *unit, IrFunction *function);
// Whether a block is sure to overwrite all of an array before anything can read it.
bool storage_is_replaced(Unit *unit, IrBlock block, const IrVar *array);

// Takes column sums row by row, where that lets them share a pass over their matrix.
void turn_column_sums(Unit *unit, IrFunction *function);
// A matrix that a parallel loop's variable indexes in one dimension, and a loop inside it in the other; or
// NULL.
IrVar *matrix_walked(IrStmt *loop, int dimension);

// Merges loops that pass over the same arrays, and shrinks the temporaries between them.
void fuse_loops(Unit *unit, IrFunction *function);
// Gives each iteration a new array in place of its own part of one. False unless they keep to such parts.
bool shrink_into_loop(Unit *unit, IrVar *array, IrStmt *loop);

// Gives the iterations of a solver rows of their own, where a matrix serves only as their scratch.
void privatise_rows(Unit *unit, IrFunction *function);

// Splits a parallel loop into up to three: for the statements before the one at `index`, for that one, and
// for those after. Variables that cross become arrays. False, with nothing appended, when one cannot.
bool distribute(IrBuilder *b, IrStmt *loop, int index);

// A rough count of a loop's operations, as an f64 that can be evaluated before it.
IrExpr *work_of_loop(IrStmt *loop);
// The most work that any one parallel loop in a statement can have; NULL if data decides, or there is none.
IrExpr *work_of_largest_inside(IrStmt *stmt);
IrExpr *work_bytes_stored(IrStmt *loop); // likewise an f64, or NULL if it stores to no array
int work_of_op(const IrExpr *expr);      // of its top operator alone

bool work_is_costly(IrExpr *expr); // whether any of its operators takes longer than an addition

// What a block does first with a variable, on every path.
typedef enum { USE_MAYBE_NONE, USE_READ, USE_OVERWRITE } FirstUse;
FirstUse first_use(IrBlock block, const IrVar *var);
// Whether anything can see what a statement leaves in a variable.
bool live_after(IrFunction *function, IrStmt *stmt, const IrVar *var);

// A copy of a scan that only accumulates, or NULL if its terms need its totals or what it has written.
IrStmt *scan_totals(IrStmt *scan);

#endif
