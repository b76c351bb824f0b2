// The statements that only the runtime can carry out: printing, and the checks of claims.
#ifndef DOALL_EMIT_SERVICES_H
#define DOALL_EMIT_SERVICES_H

#include "kernels/emit/writer.h"

void services_print(Writer *w, const IrStmt *stmt);
void services_claim(Writer *w, const IrStmt *stmt);
void services_spread(Writer *w, IrStmt *stmt);

#endif
