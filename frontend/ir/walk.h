// Generic ways to read, rewrite and copy the IR.
#ifndef DOALL_WALK_H
#define DOALL_WALK_H

#include "frontend/ir/ir.h"

// The blocks directly inside a statement, by number; NULL after the last.
IrBlock *ir_child(IrStmt *stmt, int index);

// Visits every statement in a block, each before those inside it, until a visit returns true.
typedef bool IrStmtVisitor(IrStmt *stmt, void *context);
bool ir_any_stmt(IrBlock block, IrStmtVisitor *visit, void *context);
// Whether any statement in the block is of a kind in `kinds`, a union of IR_KIND bits.
#define IR_KIND(kind) (1u << (kind))
bool ir_contains(IrBlock block, unsigned kinds);
// Whether a leave or a return in the block goes to somewhere outside it.
bool ir_escapes(IrBlock block);
// A block of one statement, valid while `*stmt` is.
static inline IrBlock ir_only(IrStmt **stmt) { return (IrBlock){stmt, 1, 0}; }

// Visits an expression and everything under it, until a visit returns true.
typedef bool IrExprVisitor(IrExpr *expr, void *context);
bool ir_any_expr(IrExpr *expr, IrExprVisitor *visit, void *context);

// Visits the expressions that one statement holds, not those of the statements inside it. `written` marks
// a place that is stored to, updated or combined. The extents of an allocation are among them.
typedef void IrSlotVisitor(IrExpr **slot, bool written, void *context);
void ir_visit_slots(IrStmt *stmt, IrSlotVisitor *visit, void *context);

// The operands of a call, a return, a print or a leave; otherwise NULL.
IrOperands *ir_operands(IrStmt *stmt);

// Visits the variables that a statement names outside its expressions: in sections, swaps and sorts.
typedef void IrWholeVisitor(IrVar **slot, bool written, void *context);
void ir_visit_wholes(IrStmt *stmt, IrWholeVisitor *visit, void *context);

// Visits the variables that one statement defines, for its own blocks or for the statements after it.
typedef void IrDefinitionVisitor(IrVar **slot, void *context);
void ir_visit_definitions(IrStmt *stmt, IrDefinitionVisitor *visit, void *context);

// Rebuilds an expression from the leaves up. `rewrite` returns its argument, or what replaces it.
typedef IrExpr *IrRewriter(IrExpr *expr, void *context);
IrExpr *ir_rewrite_expr(IrExpr *expr, IrRewriter *rewrite, void *context);
void ir_rewrite_block(IrBlock block, IrRewriter *rewrite, void *context); // in place, places included
// For a pass that names values inside a kernel: the host works out its arrays' extents, and cannot see those.
void ir_rewrite_but_extents(IrBlock block, IrRewriter *rewrite, void *context);

bool ir_equal(const IrExpr *a, const IrExpr *b); // in structure
bool ir_has_expr(IrExprs exprs, const IrExpr *expr);
bool ir_mentions(IrExpr *expr, const IrVar *var);
bool ir_loads(IrExpr *expr);
bool ir_is_from_data(IrExpr *expr); // whether it loads an element, or uses a value that is marked so
IrExpr *ir_substitute(IrExpr *expr, const IrVar *var, IrExpr *value);

bool ir_has_var(IrVars vars, const IrVar *var);
void ir_add_var(IrVars *vars, IrVar *var); // unless it is there

// What a block does with the variables that are defined outside it, each in order of first use. An updated
// variable is both read and written. The extents of an array are not counted as its uses.
typedef struct {
  IrVars values, read, written;
} IrEffects;
IrEffects ir_effects(IrBlock block);
static inline bool ir_touches(const IrEffects *effects, const IrVar *var) {
  return ir_has_var(effects->read, var) || ir_has_var(effects->written, var) ||
         ir_has_var(effects->values, var);
}

// A table from variables to anything. A zeroed one is empty.
typedef struct {
  struct IrMapEntry *entries;
  int count, capacity;
  Arena *arena; // where it grows, or NULL for the unit's
} IrMap;
void *ir_map_get(const IrMap *map, const IrVar *var); // NULL when absent
void ir_map_set(IrMap *map, const IrVar *var, void *value);

// Copies statements, with new variables for those they define. Before copying, a value may be mapped to any
// expression, and a cell or an array to another.
typedef struct {
  IrMap values, memory;
} IrRenaming;
void ir_rename_value(IrRenaming *renaming, const IrVar *var, IrExpr *value);
void ir_rename_memory(IrRenaming *renaming, const IrVar *var, IrVar *other);
IrExpr *ir_renamed(IrRenaming *renaming, IrExpr *expr);
IrBlock ir_clone(Unit *unit, IrBlock block, IrRenaming *renaming); // the renaming may be NULL
// A copy of a block with `value` for `var`.
IrBlock ir_clone_with(IrBlock block, const IrVar *var, IrExpr *value);

// Whether a statement calls one of the runtime's doall_spread services, which are functions with no body.
static inline bool ir_calls_service(const IrStmt *stmt) {
  return stmt->kind == STMT_CALL && stmt->call.function->is_service;
}

// The functions that `entry` reaches, starting with itself. Services are not among them.
IrFunctions ir_reachable(Unit *unit, IrFunction *entry);

#endif
