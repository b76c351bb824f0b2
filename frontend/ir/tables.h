// The descriptions that a doall_program carries, for the interpreter and the emitter.
#ifndef DOALL_TABLES_H
#define DOALL_TABLES_H

#include "frontend/ir/ir.h"

// Whether a statement gives the runtime a site: a check, a call, a sort, the allocation of a runtime array,
// and the claims that begin or access.
bool ir_has_site(const IrStmt *stmt);
doall_site ir_site(Unit *unit, const IrStmt *stmt);

// A program with the name, parameters and results of `entry`, and whether it is recursive.
doall_program ir_signature(Unit *unit, IrFunction *entry);

#endif
