// Dependence analysis. isl answers every question; when it runs out of budget the answer is the safe one.
#ifndef DOALL_DEPEND_H
#define DOALL_DEPEND_H

#include "frontend/ir/ir.h"

// Judges each doall and par where it is written, and reports those that are refuted. It returns false if any
// is. The copies that inlining made get their verdicts when they are settled.
bool depend_judge_claims(Unit *unit, IrProgram *program);

// Makes an entry point, and what it calls, safe to run: a proved doall becomes LOOP_PARALLEL, a checked claim
// gets its run-time check, and each par becomes plain statements. With `fast`, a checked doall also gets a
// parallel form behind a cheaper test, where there is one.
void depend_settle_claims(Unit *unit, IrFunction *entry, bool fast);

// Removes the checks that cannot fail, moves those it can out of their loops, and decides the conditions,
// minima and maxima that the sizes and loop bounds decide.
void depend_prove_checks(Unit *unit, IrFunction *function);

typedef enum { DEPEND_FLOW, DEPEND_ANTI, DEPEND_OUTPUT } DependKind;

// Some instance of `from` touches a location that a later instance of `to` touches, and one of them writes.
typedef struct {
  DependKind kind;
  IrVar *var;
  IrStmt *from, *to;
  int from_index, to_index; // which statements of the loop's own body hold them
  bool constant;            // whether `distance` is the same for every such pair
  int64_t distance;         // in iterations of the loop
  bool commutes;            // both are updates of one kind, or the same combine
} Dependence;
typedef LIST(Dependence) Dependences;

// The dependences between different iterations of one run of a loop in `function`.
Dependences depend_carried(Unit *unit, IrFunction *function, IrStmt *loop);

#endif
