// Parallelism on the host's threads: independent statements, and the loops that cannot be kernels.
#ifndef DOALL_TASKS_H
#define DOALL_TASKS_H

#include "frontend/ir/ir.h"
#include "kernels/target.h"

// The simple operations that a task must be able to overlap, to pay for waking a thread and waiting for it.
#define TASKS_DEFAULT_GRAIN 4e5

static inline double tasks_grain(const Unit *unit) {
  return unit->grain > 0 ? unit->grain : TASKS_DEFAULT_GRAIN;
}

// Gives a scheduled entry point, and what it calls, their pars and forked loops.
void tasks_extract(Unit *unit, IrFunction *entry, const Target *target);

// Lines that list the tasks of a mapped entry point; empty when it has none.
const char *tasks_describe(Unit *unit, IrFunction *entry);

// For extract.c.
void tasks_spread_loops(Unit *unit, IrFunction *function, const Target *target);
void tasks_hasten_base_cases(IrFunction *function);
void tasks_bound_depth(Unit *unit, IrFunction *function);

#endif
