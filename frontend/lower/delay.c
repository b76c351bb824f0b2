// Decides when a delayed array has to be stored, for its meaning or for its cost.
#include "frontend/lower/lowering.h"

enum { TRIVIAL_NODES = 24 };

// A loop with no bound and a recursive call count as failures, since they might not end.
bool value_may_fail(const Value *value) {
  return ir_contains(value->setup, IR_KIND(STMT_CHECK) | IR_KIND(STMT_CALL) | IR_KIND(STMT_REPEAT));
}

bool value_has_loops(const Value *value) {
  return ir_contains(value->setup,
                     IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_CALL) | IR_KIND(STMT_SORT));
}

// A search through every expression of a template.
typedef struct {
  IrExprVisitor *visit;
  void *context;
  bool found;
} Search;

static void search_slot(IrExpr **slot, bool written, void *context) {
  (void)written;
  Search *search = context;
  search->found = search->found || ir_any_expr(*slot, search->visit, search->context);
}

// A section stands for a load of no element in particular.
static void search_whole(IrVar **slot, bool written, void *context) {
  IrExpr *whole = (*slot)->ref;
  search_slot(&whole, written, context);
}

static bool search_statement(IrStmt *stmt, void *search) {
  ir_visit_slots(stmt, search_slot, search);
  ir_visit_wholes(stmt, search_whole, search);
  return ((Search *)search)->found;
}

static bool template_has(IrBlock setup, IrExpr *element, IrExprVisitor *visit, void *context) {
  return ir_any_expr(element, visit, context) ||
         ir_any_stmt(setup, search_statement, &(Search){visit, context, false});
}

static bool is_expensive(IrExpr *expr, void *context) {
  (void)context;
  if (expr->kind != EXPR_OP) return false;
  return expr->op == OP_POW || expr->op == OP_POWN || expr->op == OP_RANDOM ||
         (expr->op >= OP_SQRT && expr->op <= OP_HYPOT);
}

static bool is_weighty(IrExpr *expr, void *nodes) {
  return is_expensive(expr, NULL) || ++*(int *)nodes > TRIVIAL_NODES;
}

bool value_is_trivial(const Value *value) {
  int nodes = 0;
  return !value->setup.count && !ir_any_expr(value->element, is_weighty, &nodes);
}

static bool is_inout(const IrFunction *function, const IrVar *var) {
  EACH (parameter, function->parameters)
    if (parameter->var == var) return parameter->inout;
  return false;
}

bool may_alias(const Lowering *l, const IrVar *a, const IrVar *b) {
  return a == b || (l->function->overlapping && is_inout(l->function, a) && is_inout(l->function, b));
}

bool aliases_any(const Lowering *l, const IrVar *var, IrVars others) {
  EACH (other, others)
    if (may_alias(l, var, *other)) return true;
  return false;
}

typedef struct {
  Lowering *l;
  IrVars memory;
} Memory;

static bool loads_from(IrExpr *expr, void *context) {
  const Memory *memory = context;
  return expr->kind == EXPR_LOAD && aliases_any(memory->l, expr->var, memory->memory);
}

bool value_reads_any(Lowering *l, const Value *value, IrVars memory) {
  return memory.count && template_has(value->setup, value->element, loads_from, &(Memory){l, memory});
}

// Whether `a` is below `b` whatever their variables hold, as in `k` and `k + 1`, or in `0` and `1`.
static bool is_below(const IrExpr *a, const IrExpr *b) {
  int64_t x, y;
  if (ir_as_int(a, &x) && ir_as_int(b, &y)) return x < y;
  return ir_is_op(b, OP_ADD) && ir_equal(a, b->operands[0]) && ir_as_int(b->operands[1], &y) && y > 0;
}

typedef struct {
  Lowering *l;
  const Value *target;
  IrOperand section;
} Overlap;

// Whether a load may read an element that the store writes at another index.
static bool meets_other_store(IrExpr *load, void *context) {
  const Overlap *overlap = context;
  const IrExpr *place = overlap->target->element;
  if (load->kind != EXPR_LOAD || !may_alias(overlap->l, load->var, place->var)) return false;
  if (load->var != place->var || load->count != place->count) return true;
  bool in_step = true;
  for (int d = 0; d < load->count; d++) {
    const IrExpr *start = overlap->section.start[d], *subscript = load->operands[d];
    bool runs = overlap->section.length[d] != NULL;
    if (is_below(subscript, start) || (!runs && is_below(start, subscript))) return false;
    in_step = in_step && (!runs || ir_equal(subscript, place->operands[d]));
  }
  return !in_step;
}

bool value_overlaps(Lowering *l, const Value *source, const Value *target) {
  IrVar *base = target->element->var;
  if (!value_reads_any(l, source, (IrVars){&base, 1, 0})) return false;
  IrExpr *index[DOALL_MAX_RANK];
  for (int d = 0; d < target->rank; d++) index[d] = target->index[d]->ref;
  Lazy element = lazy_element(l, source, index);
  return template_has(element.block, element.result, meets_other_store,
                      &(Overlap){l, target, value_operand(l, target)});
}

static bool note_inouts(const Term *term, void *context) {
  Memory *written = context;
  for (int i = 0; term->kind == TERM_CALL && i < term->operands.count; i++)
    if (term->call.function->parameters.items[i].inout)
      ir_add_var(&written->memory, bound_value(written->l, term_root(term->operands.items[i]))->element->var);
  return false;
}

IrVars term_written(Lowering *l, const Term *term) {
  Memory written = {.l = l};
  if (term->writes) term_any(term, note_inouts, &written);
  return written.memory;
}

Value *value_evaluated(Lowering *l, Value *value) {
  return value_may_fail(value) ? value_stored(l, value) : value;
}

Value *value_reusable(Lowering *l, Value *value) {
  if (!value->rank) return value_scalar(l, temporary(l, "scalar", value->element));
  bool costly = value_has_loops(value) || template_has(value->setup, value->element, is_expensive, NULL);
  return costly ? value_stored(l, value) : value_evaluated(l, value);
}

Value *value_kept(Lowering *l, Value *value, Term *const *later, int count) {
  for (int i = 0; i < count; i++) {
    if (value_reads_any(l, value, term_written(l, later[i])))
      return value->rank ? value_stored(l, value) : value_reusable(l, value);
    // A run that fails prints nothing after the failure.
    if (value_may_fail(value) && term_prints(later[i])) return value_stored(l, value);
  }
  return value;
}

// The loads are there only for the verdicts, and dead code removal drops them afterwards.
void value_read_whole(Lowering *l, const Value *value) {
  if (!value_reads_any(l, value, l->contested)) return;
  IrExpr *index[DOALL_MAX_RANK];
  loops_begin(l, value->rank, value->extent, index, LOOP_PARALLEL);
  temporary(l, "read", value_at(l, value, index));
  loops_end(l, value->rank);
}

static bool is_guarded_load(IrExpr *expr, void *context) {
  const Lowering *l = context;
  return expr->kind == EXPR_LOAD && (expr->var->rank || aliases_any(l, expr->var, l->contested));
}

bool is_speculable(Lowering *l, IrBlock block, IrExpr *expr) {
  EACH (stmt, block)
    if ((*stmt)->kind != STMT_LET) return false;
  return !template_has(block, expr, is_guarded_load, l);
}
