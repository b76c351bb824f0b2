// How far from an iteration's own position its accesses lie, on a ring whose two ends are neighbours.
#ifndef DOALL_REACH_H
#define DOALL_REACH_H

#include "frontend/ir/ir.h"

// The furthest that a subscript may be from its origin, and still be called near.
enum { REACH_LIMIT = 16 };

typedef struct {
  int64_t low, high; // both included
} Offsets;

typedef struct {
  IrStmt *stmt;
  IrExpr *place; // a load or a place of that statement
  int dimension;
  IrExpr *origin; // it loads nothing, and is the variable of a loop around the statement if `moving`
  IrExpr *ring;   // it loads nothing, and never changes
  bool moving;
} ReachQuestion;

// The analysis of one loop, which must not change until it is released.
typedef struct Model Reach;
Reach *reach_create(Unit *unit, IrStmt *loop);
void reach_release(Reach *reach);

// Whether the subscript is always the origin plus one of a few offsets, plus a multiple of the ring's length.
// An origin that is `moving` must also be shown to lie on the ring.
bool reach_offsets(Reach *reach, const ReachQuestion *question, Offsets *offsets);

#endif
