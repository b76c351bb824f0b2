// Lowers blocks and control flow.
#include "frontend/lower/lowering.h"

const IrOrigin *enter_step(Lowering *l, const Step *step) {
  descend(l, step->span);
  IrOrigin *origin = NEW(l->arena, IrOrigin);
  *origin = (IrOrigin){step->span, l->b.origin, l->frame->inlined, step->kind == STEP_PAR};
  l->b.origin = origin;
  l->b.span = step->span;
  return origin->parent;
}

void leave_step(Lowering *l, const IrOrigin *outer) {
  l->b.origin = outer;
  l->b.span = outer ? outer->span : l->function->span;
  l->depth--;
}

// Notes what a claim writes of the memory that is declared outside it, and gives what `leave_claim` needs.
static int enter_claim(Lowering *l, const Step *step) {
  int outer = l->contested.count;
  EACH (variable, step->loop.written) {
    const Value *value = bound_value(l, *variable);
    if (value) ir_add_var(&l->contested, value->element->var);
  }
  l->parallel_depth++;
  return outer;
}

static void leave_claim(Lowering *l, int outer) {
  l->contested.count = outer;
  l->parallel_depth--;
}

static void lower_loop_body(Lowering *l, const Step *step, IrStmt *break_scope) {
  Frame *frame = l->frame;
  IrStmt *outer_break = frame->break_scope, *outer_continue = frame->continue_scope;
  frame->break_scope = break_scope;
  frame->continue_scope = step->loop.continues ? ir_begin_scope(&l->b) : NULL;
  lower_steps(l, step->loop.body);
  if (step->loop.continues) ir_end(&l->b);
  frame->break_scope = outer_break;
  frame->continue_scope = outer_continue;
}

static void lower_loop(Lowering *l, const Step *step) {
  const Range *range = &step->loop.range;
  Counter counter = lower_range(l, range);
  IrStmt *scope = step->loop.breaks ? ir_begin_scope(&l->b) : NULL;
  IrStmt *loop = range_begin(l, range, counter, LOOP_IN_ORDER);
  loop->loop.source = NEW(l->arena, IrSourceLoop);
  *loop->loop.source =
      (IrSourceLoop){.name = range->variable->name, .span = range->span, .doall = step->loop.doall};
  int outer = step->loop.doall ? enter_claim(l, step) : 0;
  lower_loop_body(l, step, scope);
  if (step->loop.doall) leave_claim(l, outer);
  ir_end(&l->b);
  if (scope) ir_end(&l->b);
}

static void lower_while(Lowering *l, const Step *step) {
  bool endless = term_is_bool(step->loop.condition, true);
  IrStmt *scope = step->loop.breaks || !endless ? ir_begin_scope(&l->b) : NULL;
  ir_begin_repeat(&l->b);
  Terms parts = endless ? (Terms){0} : conjuncts(l, step->loop.condition);
  EACH (part, parts) {
    ir_begin_if(&l->b, ir_not(lower_term(l, *part)->element));
    ir_leave(&l->b, scope);
    ir_end(&l->b);
  }
  lower_loop_body(l, step, scope);
  ir_end(&l->b);
  if (scope) ir_end(&l->b);
}

// With no `else`, `if a && b` is `if a { if b }` wherever b must wait for a, so that an affine a stays
// visible.
static int begin_nested_ifs(Lowering *l, const Term *term) {
  Terms parts = conjuncts(l, term);
  IrExpr *condition = lower_term(l, parts.items[0])->element;
  int opened = 1;
  for (int i = 1; i < parts.count; i++) {
    Lazy part = lazy_term(l, parts.items[i]);
    if (is_speculable(l, part.block, part.result)) {
      ir_append_all(&l->b, part.block);
      condition = ir_and(condition, part.result);
      continue;
    }
    ir_begin_if(&l->b, condition);
    ir_append_all(&l->b, part.block);
    condition = part.result;
    opened++;
  }
  ir_begin_if(&l->b, condition);
  return opened;
}

static void lower_if(Lowering *l, const Step *step) {
  if (!step->branch.otherwise.count) {
    int opened = begin_nested_ifs(l, step->branch.condition);
    lower_steps(l, step->branch.then);
    while (opened--) ir_end(&l->b);
    return;
  }
  ir_begin_if(&l->b, lower_term(l, step->branch.condition)->element);
  lower_steps(l, step->branch.then);
  ir_begin_else(&l->b);
  lower_steps(l, step->branch.otherwise);
  ir_end(&l->b);
}

static void lower_step(Lowering *l, const Step *step, bool in_par);

static void lower_par(Lowering *l, const Step *step, bool in_par) {
  IrStmt *par = ir_emit(&l->b, STMT_PAR);
  int outer = enter_claim(l, step);
  EACH (branch, step->loop.body) {
    IrBlock block = {0};
    ir_enter(&l->b, &block);
    lower_step(l, *branch, true);
    ir_end(&l->b);
    PUSH(l->arena, par->par.branches, block);
  }
  // What a par inside a par declares is declared in the outer one too.
  leave_claim(l, in_par ? l->contested.count : outer);
}

static void lower_evaluation(Lowering *l, const Step *step) {
  Values dropped = lower_values(l, step->call);
  EACH (value, dropped) {
    value_read_whole(l, *value);
    value_evaluated(l, *value);
  }
}

static void lower_step(Lowering *l, const Step *step, bool in_par) {
  const IrOrigin *outer = enter_step(l, step);
  switch (step->kind) {
  case STEP_DECLARE: lower_declaration(l, step, in_par); break;
  case STEP_ASSIGN:
  case STEP_UPDATE: lower_assignment(l, step); break;
  case STEP_LOOP: lower_loop(l, step); break;
  case STEP_WHILE: lower_while(l, step); break;
  case STEP_IF: lower_if(l, step); break;
  case STEP_PAR: lower_par(l, step, in_par); break;
  case STEP_EVALUATE: lower_evaluation(l, step); break;
  case STEP_RETURN: lower_return(l, step); break;
  case STEP_BREAK: ir_leave(&l->b, l->frame->break_scope); break;
  case STEP_CONTINUE: ir_leave(&l->b, l->frame->continue_scope); break;
  }
  leave_step(l, outer);
}

void lower_steps(Lowering *l, Steps steps) {
  EACH (step, steps) lower_step(l, *step, false);
}
