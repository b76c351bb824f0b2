// Quick, purely structural facts about integer expressions. What needs a proof goes to isl instead.
#ifndef DOALL_LINEAR_H
#define DOALL_LINEAR_H

#include "frontend/ir/build.h"
#include "frontend/ir/walk.h"

int expr_size(const IrExpr *expr); // in nodes

bool loads_array(IrExpr *expr);

// Collects like terms of an i64 sum, where that makes it smaller.
IrExpr *linear_tidy(IrExpr *expr);
bool linear_same(IrExpr *a, IrExpr *b);
bool same_row(const IrExpr *a, const IrExpr *b); // whether two places differ in their last subscripts at most

// Writes `expr` as `factor * var + rest`, where `rest` does not mention `var`.
bool linear_split(IrExpr *expr, const IrVar *var, int64_t *factor, IrExpr **rest);

// What changes inside one statement, usually a loop.
typedef struct {
  IrMap definitions; // the statement that defines each variable
  IrVars written;    // memory from outside
} Region;

Region region_of(IrStmt *stmt);
static inline bool region_defines(const Region *region, const IrVar *var) {
  return ir_map_get(&region->definitions, var) != NULL;
}
bool region_invariant(const Region *region, IrExpr *expr);

// The largest or smallest value of an i64 in the region, as an expression that can be evaluated before it,
// or NULL. It may be loose.
IrExpr *region_bound(const Region *region, IrExpr *expr, bool largest);

// The dimension in which an access moves with the loop's variable and with nothing else, or -1. Different
// iterations then touch different elements.
int region_moving_dimension(const Region *region, IrExpr *access, const IrVar *var);

static inline IrExpr *quotient(IrExpr *a, IrExpr *b) { return ir_binary(OP_QUOTIENT, a, b); }
static inline IrExpr *remainder_of(IrExpr *a, IrExpr *b) { return ir_binary(OP_REMAINDER, a, b); }
static inline IrExpr *ceiling_div(IrExpr *a, IrExpr *b) {
  return quotient(linear_tidy(ir_add(a, ir_plus(b, -1))), b);
}
static inline IrExpr *ceiling_div_by(IrExpr *a, int64_t b) { return ceiling_div(a, ir_int(a->unit, b)); }
static inline IrExpr *round_up(IrExpr *a, int64_t unit) { return ir_times(ceiling_div_by(a, unit), unit); }
static inline IrExpr *at_least(IrExpr *a, int64_t b) { return ir_max(a, ir_int(a->unit, b)); }
static inline IrExpr *at_most(IrExpr *a, int64_t b) { return ir_min(a, ir_int(a->unit, b)); }
static inline IrExpr *is_below(IrExpr *a, int64_t b) { return ir_less(a, ir_int(a->unit, b)); }
static inline IrExpr *is_above(IrExpr *a, int64_t b) { return ir_less(ir_int(a->unit, b), a); }

#endif
