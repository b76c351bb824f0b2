// Loops that are parallel over parts of their range, or for some values of their parameters.
//
//   for i { a[i] *= a[k] }      becomes   for i in 0..k { ... }; the iteration k; for i in k+1..n { ... }
//   for i { a[i + d] = a[i] }   becomes   if d == 0 || abs(d) >= n { parallel } else { as written }
#include "kernels/schedule/parallelise/planner.h"

// Cutting a loop that is very short into single iterations would not make it parallel.
enum { MOST_CUTS = 3, SHORTEST_SPLIT = 2 * (MOST_CUTS + 1) };

bool remedy_split(Planner *p, IrStmt *loop, unsigned allowed) {
  int64_t trips;
  if (loop_constant_trips(loop, &trips) && trips < SHORTEST_SPLIT) return false;
  DependCuts cuts = depend_cuts(p->unit, p->function, loop, MOST_CUTS);
  if (!cuts.count) return false;
  plan_note(p, loop, METHOD_SPLITTING, NULL);
  IrBuilder b = plan_replace(p->unit, loop, &loop);
  IrBlock pieces = {0};
  IrExpr *from = loop->loop.low, *high = loop->loop.high;
  ir_begin_if(&b, ir_less(from, high));
  EACH (cut, cuts) {
    IrExpr *to = cut->at ? ir_let(&b, "cut", cut->at) : ir_plus(ir_min(from, ir_plus(high, -1)), 1);
    if (cut->at) {
      to = ir_let(&b, "cut", ir_min(ir_max(to, from), high));
      PUSH(&p->unit->arena, pieces, loop_append_part(&b, loop, from, to));
    } else {
      ir_begin_if(&b, ir_less(from, high));
      ir_append_all(&b, ir_clone_with(loop->loop.body, loop->loop.var, from));
      ir_end(&b);
    }
    from = to;
  }
  PUSH(&p->unit->arena, pieces, loop_append_part(&b, loop, from, high));
  EACH (piece, pieces)
    if (!plan_finish(p, *piece, allowed)) return false;
  return true;
}

bool remedy_version(Planner *p, IrStmt *loop, unsigned allowed) {
  IrExpr *test = depend_independent_if(p->unit, p->function, loop);
  if (!test || test->kind == EXPR_CONSTANT) return false;
  plan_note(p, loop, METHOD_VERSIONING, NULL);
  IrBuilder b = plan_replace(p->unit, loop, &loop);
  ir_begin_if(&b, test);
  ir_append(&b, loop);
  ir_begin_else(&b);
  ir_append(&b, loop_clone(loop));
  return plan_finish_trusting(p, loop, allowed);
}
