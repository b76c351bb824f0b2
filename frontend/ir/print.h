// The IR as text, for people to read.
#ifndef DOALL_PRINT_H
#define DOALL_PRINT_H

#include "frontend/ir/ir.h"

// A function, and those that it calls. A name that several variables have gets a number: i, i.2, i.3.
const char *ir_print(Unit *unit, IrFunction *function);
// The first line of a statement.
const char *ir_print_stmt(Unit *unit, IrStmt *stmt);
const char *ir_print_expr(Unit *unit, const IrExpr *expr);

// The fewest digits that read back as a finite float, with a point or an exponent, whatever the locale.
const char *ir_float_text(Unit *unit, doall_type type, doall_scalar value);

#endif
