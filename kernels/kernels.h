// From the checked loop IR to OpenCL C and host C.
#ifndef DOALL_KERNELS_H
#define DOALL_KERNELS_H

#include "frontend/ir/ir.h"
#include "kernels/target.h"

// Rewrites an entry point whose claims are settled, and what it calls, into the loops that should run. The
// result is still plain IR, which the interpreter can run.
void schedule_program(Unit *unit, IrFunction *entry);

// Turns the parallel loops of a scheduled entry point into launches and vector code for a target.
void map_program(Unit *unit, IrFunction *entry, const Target *target);

// A launch statement, and the name and code of the kernel that it became.
typedef struct {
  const IrStmt *stmt;
  const char *kernel, *code;
} EmittedLaunch;
typedef LIST(EmittedLaunch) EmittedLaunches;

typedef struct {
  const char *host;    // C that needs only the C library, and exports a doall_program called `doall_entry`
  const char *kernels; // the OpenCL C that it embeds, or NULL
  EmittedLaunches launches;
} Emitted;

Emitted emit_program(Unit *unit, IrFunction *entry, const Target *target);

#endif
