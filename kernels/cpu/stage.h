// Staging: copies between the rows of an array and scratch memory in which each row has become a lane.
#ifndef DOALL_STAGE_H
#define DOALL_STAGE_H

#include "kernels/cpu/cpu.h"

typedef enum { STAGE_IN, STAGE_OUT } StageDirection;

// Both places are written in terms of `lane` and `step`. Along `step`, the elements of `home` are neighbours;
// along `lane`, those of `staged` are.
typedef struct {
  IrVar *lane, *step;
  IrExpr *home, *staged;
  bool backward; // `home` moves down through memory as `step` goes up
  IrExpr *ahead; // NULL, or how many steps further on to prefetch when reading
} Staging;

// Makes the two variables, for the caller to write the places with.
Staging stage_create(Unit *unit);
// `expr` at one lane and step.
IrExpr *stage_at(const Staging *s, IrExpr *expr, IrExpr *lane, IrExpr *step);
void stage_prefetch(IrBuilder *b, const Staging *s, IrExpr *lane, IrExpr *step);

// The side of the squares for a type. Larger ones would take far more code, for little gain.
int stage_side(const Core *core, doall_type type);
// Copies a square whose side is a power of two that fits a vector.
void stage_square(IrBuilder *b, const Staging *s, StageDirection direction, IrExpr *lane, IrExpr *step,
                  int side);
// Copies `side` lanes, square by square. The steps must be none, or at least `side`.
void stage_squares(IrBuilder *b, const Staging *s, StageDirection direction, IrExpr *lane, IrExpr *from,
                   IrExpr *to, int side);
// Copies some steps of one lane, an element at a time.
void stage_elements(IrBuilder *b, const Staging *s, StageDirection direction, IrExpr *lane, IrExpr *from,
                    IrExpr *to);

#endif
