// Nests that sweep over a matrix and feed on their own results: factorisations, triangular solves, shortest
// paths, dynamic programs over intervals. Cut into blocks, most of their work is in products.
#ifndef DOALL_BLOCKS_H
#define DOALL_BLOCKS_H

#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

// The blocked form of a loop, and a test without which it would be wrong or pointless.
typedef struct {
  IrBlock body;
  IrExpr *applies;
} Blocked;

// Each takes a copy of the loop that stands in its place in the function, and may spoil it.

// delay.c: for a loop whose every step updates the whole matrix from one row and one column of it.
bool block_steps(IrFunction *function, IrStmt *loop, Blocked *blocked);
// tiles.c: for a loop that finishes one element after another, each from a sum over earlier ones.
bool block_elements(IrFunction *function, IrStmt *loop, Blocked *blocked);

// plane.c: the statements of such a loop, each placed at the element that it works on.
typedef struct {
  IrBlock statements; // of the outer loop's body: one inner loop, or several other statements
  IrStmt *inner;      // that loop, or NULL
  IrExpr *along[2];   // the subscripts of the element
  IrRenaming inverse; // with an inner loop, the two loops' variables in terms of the plane's
} Part;

typedef struct {
  IrStmt *outer;
  IrBlock lets; // that any part may repeat
  LIST(Part) parts;
  IrVar *along[2];          // stand for the coordinates
  IrExpr *low[2], *high[2]; // of the coordinates
  bool forward[2];          // whether dependences go up each axis
} Plane;

// Whether the loop can be so placed, with no dependence against the direction of either axis. What its parts
// need to share is allocated in `before`.
bool plane_find(IrFunction *function, IrStmt *loop, IrBuilder *before, Plane *plane);
// An expression of a part with an inner loop, in terms of the coordinates.
IrExpr *plane_express(Part *part, IrExpr *expr);
// The axis whose coordinate is one subscript of every write to an array, or -1.
int plane_axis_of(const Plane *plane, const IrVar *array, int dimension);

#endif
