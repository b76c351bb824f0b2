// Products on a GPU. A work-group computes a tile of the result, a warp a block of that, and an item a block
// of sums in registers:
//
//   fetch the first slab of the operands into registers
//   for each slab { put it in local memory; barrier; fetch the next; add this one's terms to the sums }
//   the same for what is left of the depth; finish each element
//
// Local memory holds two slabs, so one barrier is enough for each, and the next is on its way meanwhile.
#ifndef DOALL_GPU_PRODUCT_H
#define DOALL_GPU_PRODUCT_H

#include "kernels/gpu/grid.h"

// Pairs are indexed by side: 0 for the rows, and 1 for the columns.
typedef struct {
  int tile[2];  // of a work-group
  int block[2]; // of an item
  int lanes[2]; // the items of a warp
  int run[2];   // a block is made of runs of neighbours, with those of the warp's other items between them
  int slab, size;
  bool mma;     // the warps multiply with the matrix instruction
  bool aligned; // accesses may be wide
  bool narrow;  // subscripts have 32 bits
} ProductShape;

// With this many more elements in each line of a slab, a warp that writes down its columns meets no bank
// twice.
enum { SLAB_PADDING = 4 };

typedef struct {
  const Product *product;
  ProductShape shape;
  Grid grid;
  IrExpr *corner[2], *length[2]; // of the tile, and of the result
  IrExpr *offset[2];             // of the item's first element in the tile
  IrExpr *from, *to;             // the group's part of the depth
  DepthRange common;             // where every element of a ragged product's tile has terms
  IrVar *slabs[PRODUCT_OPERANDS];
} ProductKernel;

static inline IrStmt *product_side(const Product *product, int side) {
  return side ? product->column : product->row;
}

// The variables of a product's loops, as the part of a region that changes.
Region product_loops(const Product *product);

// product_slab.c: the way of an operand from memory to its slab.
typedef struct {
  int operand, width, turns; // an item moves `width` neighbours in each turn
  bool across;               // they are neighbours along the row or column, rather than along the depth
  bool partial;              // the slab may reach past the end of the depth
  IrExprs loads;
  IrVars held; // for each load
} SlabFetch;
SlabFetch slab_plan(ProductKernel *k, int operand, bool partial);
void slab_fetch(ProductKernel *k, const SlabFetch *fetch, IrExpr *start);
void slab_put(ProductKernel *k, const SlabFetch *fetch, IrExpr *start, IrExpr *buffer);
// Whether, at run time, all the operands can be fetched as for an aligned shape.
IrExpr *slab_is_aligned(const Product *product);
// Likewise for a narrow shape.
IrExpr *slab_is_narrow(const Product *product);

// product_kernel.c: the depth is cut into `pieces` of `piece_length`. With more than one, the sums go to
// `parts`.
typedef struct {
  IrExpr *pieces, *piece_length;
  IrVar *parts; // NULL if there is always one piece
} ProductSplit;
void product_launch(const Mapper *m, IrBuilder *b, const Product *product, ProductShape shape,
                    const ProductSplit *split);
// Whether, at run time, the elements can be finished as for an aligned shape.
IrExpr *product_finish_is_aligned(const Product *product);

#endif
