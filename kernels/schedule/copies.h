// Copies and fills that a loop would repeat in every step.
#ifndef DOALL_COPIES_H
#define DOALL_COPIES_H

#include "kernels/schedule/passes.h"

// Makes such a copy of a store in place, where that lets the loops before it fuse.
void delay_overwrites(Unit *unit, IrFunction *function);
// Turns them into swaps, and into moves of the thin frame around what the loop overwrites anyway.
void elide_copies(Unit *unit, IrFunction *function);

// How many elements a box leaves out at each end of each dimension of an array.
typedef struct {
  int64_t before[IR_MAX_RANK], after[IR_MAX_RANK];
} Margins;

// margins.c
bool margins_are_none(const Margins *margins);
bool margins_equal(const Margins *a, const Margins *b);
Margins margins_widest(const Margins *a, const Margins *b);
// Whether a place reaches every element of a box with thin margins, once in each iteration of `loops`.
bool margins_of_place(IrBlock loops, IrExpr *place, Margins *margins);
// Whether a statement is sure to store to every element of such a box.
bool margins_overwritten(IrStmt *stmt, const IrVar *array, Margins *margins);
// Starts loops over a box of an array, and gives their variables.
void margins_begin_loops(IrBuilder *b, const IrVar *array, const Margins *margins, IrExpr **subscripts);
IrExpr *margins_hold(const IrVar *array, const Margins *margins, IrExpr *const *subscripts);

#endif
