// Traversals of the IR. These are the only functions that know where each statement keeps its parts.
#include "frontend/ir/walk.h"
#include "frontend/ir/build.h"

IrBlock *ir_child(IrStmt *stmt, int index) {
  switch (stmt->kind) {
  case STMT_IF: return index == 0 ? &stmt->branch.then : index == 1 ? &stmt->branch.otherwise : NULL;
  case STMT_PAR: return index < stmt->par.branches.count ? &stmt->par.branches.items[index] : NULL;
  case STMT_FOR:
  case STMT_REPEAT: return index ? NULL : &stmt->loop.body;
  case STMT_SCOPE: return index ? NULL : &stmt->scope.body;
  case STMT_LAUNCH: return index ? NULL : &stmt->launch.body;
  case STMT_COMBINE: return index ? NULL : &stmt->combine.combiner->body;
  default: return NULL;
  }
}

bool ir_any_stmt(IrBlock block, IrStmtVisitor *visit, void *context) {
  EACH (stmt, block) {
    if (visit(*stmt, context)) return true;
    IrBlock *child;
    for (int i = 0; (child = ir_child(*stmt, i)); i++)
      if (ir_any_stmt(*child, visit, context)) return true;
  }
  return false;
}

static bool is_of_kind(IrStmt *stmt, void *kinds) { return IR_KIND(stmt->kind) & *(unsigned *)kinds; }

bool ir_contains(IrBlock block, unsigned kinds) { return ir_any_stmt(block, is_of_kind, &kinds); }

typedef struct Enclosing {
  const IrStmt *stmt;
  const struct Enclosing *outer;
} Enclosing;

static bool escapes(IrBlock block, const Enclosing *inside) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_RETURN) return true;
    if (stmt->kind == STMT_LEAVE) {
      const Enclosing *target = inside;
      while (target && target->stmt != stmt->leave.scope) target = target->outer;
      if (!target) return true;
    }
    IrBlock *child;
    for (int i = 0; (child = ir_child(stmt, i)); i++)
      if (escapes(*child, &(Enclosing){stmt, inside})) return true;
  }
  return false;
}

bool ir_escapes(IrBlock block) { return escapes(block, NULL); }

bool ir_any_expr(IrExpr *expr, IrExprVisitor *visit, void *context) {
  if (visit(expr, context)) return true;
  for (int i = 0; i < expr->count; i++)
    if (ir_any_expr(expr->operands[i], visit, context)) return true;
  return expr->kind == EXPR_LOAD && expr->mask && ir_any_expr(expr->mask, visit, context);
}

IrOperands *ir_operands(IrStmt *stmt) {
  switch (stmt->kind) {
  case STMT_LEAVE: return &stmt->leave.operands;
  case STMT_CALL: return &stmt->call.arguments;
  case STMT_RETURN:
  case STMT_PRINT: return &stmt->operands;
  default: return NULL;
  }
}

static void visit_reads(IrExpr **slots, int count, IrSlotVisitor *visit, void *context) {
  for (int i = 0; i < count; i++)
    if (slots[i]) visit(&slots[i], false, context);
}

static void visit_operand(IrOperand *operand, IrSlotVisitor *visit, void *context) {
  int rank = operand->var ? operand->var->rank : 0;
  visit_reads(&operand->value, 1, visit, context);
  visit_reads(operand->start, rank, visit, context);
  visit_reads(operand->length, rank, visit, context);
  visit_reads(operand->step, rank, visit, context);
}

void ir_visit_slots(IrStmt *stmt, IrSlotVisitor *visit, void *context) {
  switch (stmt->kind) {
  case STMT_LET: visit(&stmt->let.value, false, context); break;
  case STMT_ALLOCATE: visit_reads(stmt->let.var->extent, stmt->let.var->rank, visit, context); break;
  case STMT_STORE:
  case STMT_UPDATE:
    visit(&stmt->store.value, false, context);
    visit(&stmt->store.place, true, context);
    break;
  case STMT_PREFETCH: visit(&stmt->store.place, false, context); break;
  case STMT_COMBINE: {
    IrExprs results = stmt->combine.combiner->results;
    visit_reads(stmt->combine.values.items, stmt->combine.values.count, visit, context);
    visit_reads(results.items, results.count, visit, context);
    EACH (cell, stmt->combine.cells) visit(cell, true, context);
    break;
  }
  case STMT_CHECK:
    visit(&stmt->check.condition, false, context);
    visit_reads(stmt->check.values.items, stmt->check.values.count, visit, context);
    break;
  case STMT_IF: visit(&stmt->branch.condition, false, context); break;
  case STMT_FOR:
    visit(&stmt->loop.low, false, context);
    visit(&stmt->loop.high, false, context);
    visit_reads(&stmt->loop.shown, 1, visit, context);
    break;
  case STMT_LEAVE:
  case STMT_CALL:
  case STMT_RETURN:
  case STMT_PRINT:
    EACH (operand, *ir_operands(stmt)) visit_operand(operand, visit, context);
    break;
  case STMT_CLAIM: visit_reads(&stmt->claim.operand, 1, visit, context); break;
  case STMT_LAUNCH: visit(&stmt->launch.groups, false, context); break;
  case STMT_PAR:
    visit_reads(&stmt->par.worth, 1, visit, context);
    EACH (task, stmt->par.tasks) visit(&task->work, false, context);
    break;
  case STMT_REPEAT:
  case STMT_SCOPE:
  case STMT_SWAP:
  case STMT_SORT:
  case STMT_BARRIER: break;
  }
}

void ir_visit_wholes(IrStmt *stmt, IrWholeVisitor *visit, void *context) {
  if (stmt->kind == STMT_SWAP || stmt->kind == STMT_SORT) {
    visit(&stmt->whole.from, stmt->kind == STMT_SWAP, context);
    visit(&stmt->whole.to, true, context);
  }
  if (stmt->kind == STMT_CLAIM && stmt->claim.forgotten) visit(&stmt->claim.forgotten, false, context);
  IrOperands *operands = ir_operands(stmt);
  for (int i = 0; operands && i < operands->count; i++) {
    bool written = stmt->kind == STMT_CALL && stmt->call.function->parameters.items[i].inout;
    if (operands->items[i].var) visit(&operands->items[i].var, written, context);
  }
}

// The extents of a result are defined with it, and before it.
static void visit_results(IrVars results, IrDefinitionVisitor *visit, void *context) {
  EACH (result, results) {
    for (int d = 0; d < (*result)->rank; d++) {
      IrVar *extent = (*result)->extent[d]->var;
      visit(&extent, context);
    }
    visit(result, context);
  }
}

void ir_visit_definitions(IrStmt *stmt, IrDefinitionVisitor *visit, void *context) {
  switch (stmt->kind) {
  case STMT_LET:
  case STMT_ALLOCATE: visit(&stmt->let.var, context); break;
  case STMT_FOR: visit(&stmt->loop.var, context); break;
  case STMT_SCOPE: visit_results(stmt->scope.results, visit, context); break;
  case STMT_CALL: visit_results(stmt->call.results, visit, context); break;
  case STMT_COMBINE:
    EACH (var, stmt->combine.combiner->left) visit(var, context);
    EACH (var, stmt->combine.combiner->right) visit(var, context);
    break;
  default: break;
  }
}

IrExpr *ir_rewrite_expr(IrExpr *expr, IrRewriter *rewrite, void *context) {
  IrExpr *operands[IR_MAX_RANK];
  IrExpr *mask = expr->kind == EXPR_LOAD && expr->mask ? ir_rewrite_expr(expr->mask, rewrite, context) : NULL;
  bool changed = mask && mask != expr->mask;
  for (int i = 0; i < expr->count; i++) {
    operands[i] = ir_rewrite_expr(expr->operands[i], rewrite, context);
    changed = changed || operands[i] != expr->operands[i];
  }
  if (changed) {
    int count = expr->count;
    bool is_load = expr->kind == EXPR_LOAD;
    expr = ir_with_operands(expr, operands);
    if (is_load) expr->mask = mask;
    // Folding may have left an operand, which is rewritten already.
    for (int i = 0; i < count; i++)
      if (expr == operands[i]) return expr;
  }
  return rewrite(expr, context);
}

typedef struct {
  IrRewriter *rewrite;
  void *context;
} Rewriting;

static void rewrite_slot(IrExpr **slot, bool written, void *context) {
  (void)written;
  Rewriting *rewriting = context;
  *slot = ir_rewrite_expr(*slot, rewriting->rewrite, rewriting->context);
}

static bool rewrite_stmt(IrStmt *stmt, void *context) {
  ir_visit_slots(stmt, rewrite_slot, context);
  return false;
}

void ir_rewrite_block(IrBlock block, IrRewriter *rewrite, void *context) {
  ir_any_stmt(block, rewrite_stmt, &(Rewriting){rewrite, context});
}

static bool rewrite_unless_allocation(IrStmt *stmt, void *context) {
  return stmt->kind != STMT_ALLOCATE && rewrite_stmt(stmt, context);
}

void ir_rewrite_but_extents(IrBlock block, IrRewriter *rewrite, void *context) {
  ir_any_stmt(block, rewrite_unless_allocation, &(Rewriting){rewrite, context});
}

bool ir_equal(const IrExpr *a, const IrExpr *b) {
  if (a == b) return true;
  if (!a || !b || a->kind != b->kind || a->type != b->type || a->lanes != b->lanes) return false;
  if (a->kind == EXPR_CONSTANT) return a->constant.u64 == b->constant.u64;
  if (a->kind == EXPR_OP ? a->op != b->op : a->var != b->var || !ir_equal(a->mask, b->mask)) return false;
  for (int i = 0; i < a->count; i++)
    if (!ir_equal(a->operands[i], b->operands[i])) return false;
  return true;
}

static bool names(IrExpr *expr, void *var) {
  return (expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD) && expr->var == var;
}

bool ir_mentions(IrExpr *expr, const IrVar *var) { return ir_any_expr(expr, names, (void *)var); }

static bool is_load(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD;
}

bool ir_has_expr(IrExprs exprs, const IrExpr *expr) {
  EACH (known, exprs)
    if (ir_equal(*known, expr)) return true;
  return false;
}

static bool is_from_data(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD ? expr->count > 0 : expr->kind == EXPR_VALUE && expr->var->from_data;
}

bool ir_is_from_data(IrExpr *expr) { return ir_any_expr(expr, is_from_data, NULL); }

bool ir_loads(IrExpr *expr) { return ir_any_expr(expr, is_load, NULL); }

typedef struct {
  const IrVar *var;
  IrExpr *value;
} Substitution;

static IrExpr *substitute(IrExpr *expr, void *context) {
  Substitution *substitution = context;
  return names(expr, (void *)substitution->var) ? substitution->value : expr;
}

IrExpr *ir_substitute(IrExpr *expr, const IrVar *var, IrExpr *value) {
  return ir_rewrite_expr(expr, substitute, &(Substitution){var, value});
}

typedef struct {
  Unit *unit;
  IrFunctions found;
} Reaching;

static bool note_callee(IrStmt *stmt, void *context) {
  Reaching *reaching = context;
  if (stmt->kind != STMT_CALL || ir_calls_service(stmt)) return false;
  EACH (known, reaching->found)
    if (*known == stmt->call.function) return false;
  PUSH(&reaching->unit->arena, reaching->found, stmt->call.function);
  return false;
}

IrFunctions ir_reachable(Unit *unit, IrFunction *entry) {
  Reaching reaching = {.unit = unit};
  PUSH(&unit->arena, reaching.found, entry);
  for (int i = 0; i < reaching.found.count; i++)
    ir_any_stmt(reaching.found.items[i]->body, note_callee, &reaching);
  return reaching.found;
}
