// The partitioner. It makes a scheduled entry point into the program that each of several *places* runs:
// ranks, devices, or the one device that arrays are streamed through. Each outermost parallel loop gets a
// range from the runtime, and every statement first declares the rows that it touches. The mappings then see
// ordinary loops.
#ifndef DOALL_KERNELS_SPREAD_H
#define DOALL_KERNELS_SPREAD_H

#include "doall/explain.h"
#include "frontend/depend/footprint.h"
#include "kernels/schedule/passes.h"
#include "kernels/target.h"

// A footprint, with what is done there: a doall_access, or DOALL_NEED_ROOM.
typedef struct {
  Footprint rows;
  int access;
} Use;

// How one statement is run.
typedef struct {
  IrStmt *stmt;
  bool splits; // otherwise every place runs it
  int traits;  // a union of doall_split_trait
  Sharing sharing;
  IrVars cells; // from outside, that the loop writes
  LIST(Use) uses;
} Placement;
typedef LIST(Placement) Placements;

void spread_program(Unit *unit, IrFunction *entry, const Target *target);
// Rewrites only the entry point. Returns what was decided, for the statements that are split or touch arrays.
Placements spread_entry(Unit *unit, IrFunction *entry, const Target *target);

// steps.c: these append the calls of the runtime that go before a statement, or the loop that replaces it.
void steps_hold(IrBuilder *b, const Placement *placement);
void steps_split(IrBuilder *b, const Placement *placement);

// account.c: adds to an explanation what the partitioner would do with a scheduled entry point.
typedef struct {
  const char *text;
  const doall_split_report *reports;
  int count;
} Account;
Account spread_account(Unit *unit, const IrFunction *entry, const Target *target);

#endif
