// What the parts of a CPU's product share: product.c cuts the result into tasks, pack.c moves the operands,
// and tile.c does the arithmetic.
#ifndef DOALL_CPU_PRODUCT_H
#define DOALL_CPU_PRODUCT_H

#include "kernels/cpu/cpu.h"

enum { TILE_ROWS = 8, TILE_VECTORS = 3 }; // at most

// The register tile and the cache blocks, in elements.
typedef struct {
  int lanes, rows, vectors;
  int64_t width; // of a panel: the tile's vectors side by side
  int64_t depth, columns, task_rows;
  int64_t band; // the rows that are packed together
} Tiling;

typedef struct {
  const Core *core;
  const Product *product;
  Tiling tiling;
  IrBuilder *b;
  IrRenaming batch;
  Patch patch;
  IrExpr *start, *length; // of the current block of the depth
  IrExpr *first_block, *last_block;
  IrVar *packed[PRODUCT_OPERANDS], *sums;
} Task;

static inline IrExpr *number(const Task *task, int64_t value) { return ir_int(task->b->unit, value); }

static inline IrExpr *begin_loop(Task *task, const char *name, IrExpr *high, int64_t step) {
  return loop_begin_stepped(task->b, name, number(task, 0), high, step)->loop.var->ref;
}

// Where a tile is: its panels, and its place among the sums.
typedef struct {
  IrExpr *row_panel, *column_panel, *slot;
  IrExpr *row, *column; // offsets in the whole result
  DepthRange shared;    // of the current block, where every element has a term
} Tile;

// Where in the current block all the elements of a patch have terms or, without `all`, any.
DepthRange task_terms(Task *task, const Patch *patch, bool all);

// A packed operand is [panel, depth, across], except that rows which lie along the depth stay that way.
bool packs_along(const Task *task, const Operand *operand);
IrExpr *packed_at(const Task *task, int index, IrExpr *panel, IrExpr *along, IrExpr *across);
// Packs `count` rows or columns of an operand from `first` on, in panels of `width`.
void pack_operand(Task *task, int index, IrExpr *first, IrExpr *count, int64_t width);
// While the tiles of one band are computed, each asks for a part of the rows that the next band will pack.
void pack_prefetch(Task *task, const Tile *tile, IrExpr *along, int64_t line);

// Adds the current block's terms to a tile whose panels and row are set, and finishes it after the last
// block.
void tile_run(Task *task, Tile *tile, IrExpr *panels);

#endif
