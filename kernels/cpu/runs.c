// A loop that divides its variable into subscripts would gather every element. Between two multiples of the
// divisor, though, the quotient stands still and the remainder steps evenly.
//
//   for t { b[t] = a[t / n, t % n] }   becomes   for q { for t in q * n..(q + 1) * n { b[t] = a[q, t - q * n]
//   } }
#include "kernels/cpu/cpu.h"
#include "kernels/schedule/ragged.h"

enum { SHORTEST_RUN = 8 }; // for a constant divisor
enum { WIDEST_STEP = 4 };

typedef struct {
  const IrVar *var;
  Region region;
  IrExpr *dividend, *offset, *divisor;
  int64_t factor;
  IrExpr *quotient, *base; // of the current run
} Runs;

static bool is_division(const IrExpr *expr) {
  return ir_is_op(expr, OP_QUOTIENT) || ir_is_op(expr, OP_FLOOR_DIV);
}

static bool is_remainder(const IrExpr *expr) {
  return ir_is_op(expr, OP_REMAINDER) || ir_is_op(expr, OP_MOD);
}

static bool divides_variable(IrExpr *expr, void *context) {
  Runs *runs = context;
  if (!is_division(expr) && !is_remainder(expr)) return false;
  IrExpr *divisor = runs->divisor = expr->operands[1];
  int64_t constant;
  bool positive = expr->op == OP_QUOTIENT || expr->op == OP_REMAINDER ||
                  (divisor->kind == EXPR_VALUE && divisor->var->is_size);
  if (ir_as_int(divisor, &constant)) positive = constant >= SHORTEST_RUN && constant < DOALL_EXTENT_LIMIT;
  runs->dividend = expr->operands[0];
  return positive && !ir_loads(expr) && bound_is_plain(&runs->region, runs->dividend) &&
         linear_split(runs->dividend, runs->var, &runs->factor, &runs->offset) && runs->factor >= 1 &&
         runs->factor <= WIDEST_STEP && region_invariant(&runs->region, runs->offset) &&
         region_invariant(&runs->region, divisor);
}

static IrExpr *within_run(IrExpr *expr, void *context) {
  const Runs *runs = context;
  if ((!is_division(expr) && !is_remainder(expr)) || !ir_equal(expr->operands[1], runs->divisor) ||
      !linear_same(expr->operands[0], runs->dividend))
    return expr;
  return is_division(expr) ? runs->quotient : ir_sub(ir_times(runs->var->ref, runs->factor), runs->base);
}

bool runs_split(IrBuilder *b, IrStmt *loop) {
  if (!is_parallel(loop) || accurate_cells(loop).count) return false;
  Runs runs = {.var = loop->loop.var, .region = region_of(loop)};
  Touches touches = touches_of(loop->loop.body, NULL);
  bool found = false;
  // An outer loop is cut only for a last subscript, which the inner one may then read as a transpose.
  bool outer = ir_contains(loop->loop.body, IR_KIND(STMT_FOR));
  EACH (touch, touches)
    for (int d = touch->place->count - 1; !found && d >= (outer ? touch->place->count - 1 : 0) && d >= 0; d--)
      found = ir_any_expr(touch->place->operands[d], divides_variable, &runs);
  if (!found) return false;
  IrExpr *length = ir_let(b, "run_length", at_least(runs.divisor, 1));
  IrExpr *low = ir_let(b, "low", loop->loop.low), *high = ir_let(b, "high", loop->loop.high);
  IrExpr *start = ir_let(b, "start", ir_binary(OP_ADD, ir_times(low, runs.factor), runs.offset));
  IrExpr *first = ir_let(b, "first_run", ir_binary(OP_FLOOR_DIV, start, length));
  IrExpr *passed = ir_let(b, "passed", ir_binary(OP_SUB, start, ir_binary(OP_MUL, first, length)));
  IrExpr *span = ir_plus(ir_times(loop_trips(loop), runs.factor), 1 - runs.factor);
  IrExpr *count =
      ir_select(ir_less(low, high), ceiling_div(ir_add(passed, span), length), ir_int(b->unit, 0));
  IrExpr *run = ir_begin_for(b, "run", ir_int(b->unit, 0), count, LOOP_IN_ORDER)->loop.var->ref;
  runs.quotient = ir_let(b, "quotient", ir_add(first, run));
  IrExpr *ahead = ir_let(b, "ahead", ir_sub(ir_mul(run, length), passed));
  runs.base = ir_let(b, "run_start", ir_add(ir_times(low, runs.factor), ahead));
  ir_rewrite_block(loop->loop.body, within_run, &runs);
  loop->loop.low = ir_add(low, ceiling_div_by(at_least(ahead, 0), runs.factor));
  loop->loop.high = ir_min(high, ir_add(low, ceiling_div_by(ir_add(ahead, length), runs.factor)));
  ir_append(b, loop);
  ir_end(b);
  return true;
}
