// Picks the kernel for a parallel nest. Sizes are known only at run time, so the choice is host code:
//
//   if its rows are few, or read along memory { a team for each row }
//   else if two of its loops are long         { tiles }
//   else                                      { runs of iterations }
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/team.h"

// An access in an inner loop outweighs those around it.
static int weigh_steps(IrBlock block, const IrVar *var, int weight) {
  const int inner_weight = 4, heaviest = 1 << 12;
  int steps = 0;
  EACH (stmt, block) {
    if ((*stmt)->kind == STMT_FOR) {
      steps += weigh_steps((*stmt)->loop.body, var, weight < heaviest ? weight * inner_weight : weight);
      continue;
    }
    Touches touches = touches_of(ir_only(stmt), NULL);
    EACH (touch, touches) steps += weight * index_is_consecutive(touch->place, var);
  }
  return steps;
}

// Neighbouring items take neighbouring iterations of the innermost loop, so that should be the one along
// which most accesses step. The shared part of the mappings has already seen to the nests with no loops
// inside.
static void choose_innermost(const Nest *nest) {
  if (!ir_contains(nest->body, IR_KIND(STMT_FOR)) || sharing_of(nest->loops[0]).ordered) return;
  int keys[NEST_DEPTH] = {0}, best = nest->depth - 1, most = 0;
  for (int d = nest->depth - 1; d >= 0; d--) {
    int steps = weigh_steps(nest->body, nest->loops[d]->loop.var, 1);
    if (steps <= most || nest->loops[d]->loop.colliding) continue;
    most = steps;
    best = d;
  }
  keys[best] = !nest->loops[0]->loop.colliding;
  nest_sort(nest, keys);
}

// A GPU divides 64-bit integers in software, and the subscripts of a periodic boundary seldom wrap.
static IrExpr *skip_division(IrExpr *expr, void *context) {
  (void)context;
  if (!ir_is_op(expr, OP_MOD) || expr->type != DOALL_I64) return expr;
  IrExpr *dividend = expr->operands[0], *divisor = expr->operands[1];
  if (divisor->kind != EXPR_VALUE || !divisor->var->is_size || ir_loads(dividend) || expr_size(dividend) > 5)
    return expr;
  return ir_select(ir_less(ir_cast(DOALL_U64, dividend), ir_cast(DOALL_U64, divisor)), dividend, expr);
}

static Nest prepare_nest(IrStmt *loop) {
  loop = loop_clone(loop);
  ir_rewrite_block(loop->loop.body, skip_division, NULL);
  Nest nest = nest_apart(loop, NEST_DEPTH);
  choose_innermost(&nest);
  return nest_apart(loop, nest.depth);
}

static void launch_items(const Mapper *m, IrBuilder *b, const Nest *nest) {
  bool has_tiles = nest->depth > 1 && !m->rare && !m->in_pieces && !sharing_of(nest->loops[0]).ordered;
  IrExpr *roomy = has_tiles ? tile_is_roomy(m, nest) : ir_bool(m->unit, false);
  ir_begin_if(b, roomy);
  if (!ir_is_bool(roomy, false)) tile_launch(m, b, nest);
  ir_begin_else(b);
  flat_launch(m, b, nest);
  end_choice(b);
}

static void launch_nest(const Mapper *m, IrBuilder *b, const Nest *nest) {
  TeamPlan plan;
  if (!team_plan(m, nest, &plan)) {
    launch_items(m, b, nest);
    return;
  }
  IrExpr *bits = team_bits(&plan, b);
  // A team of one is only a little slower than a kernel made for single items, which takes time to compile.
  ir_begin_if(b, plan.pairwise || m->in_pieces || m->rare ? ir_bool(m->unit, true) : is_above(bits, 0));
  team_launch(&plan, b, bits);
  ir_begin_else(b);
  launch_items(m, b, nest);
  end_choice(b);
}

void gpu_launch(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Fold fold = {.loop = loop};
  // Teams combine terms in order and still read along memory, which single items cannot.
  if (sharing_of(loop).ordered && fold_can_split(&fold)) {
    fold_split(m, b, &fold);
    return;
  }
  Nest nest = prepare_nest(loop);
  launch_nest(m, b, &nest);
}

void gpu_launch_atomic(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVars arrays) {
  Nest nest = prepare_nest(loop);
  IrExpr *fits = histogram_fits(m, &nest, arrays);
  ir_begin_if(b, fits);
  if (!ir_is_bool(fits, false)) histogram_launch(m, b, &nest, arrays);
  ir_begin_else(b);
  launch_nest(m, b, &nest);
  end_choice(b);
}

IrExpr *gpu_prefers_inside(const Mapper *m, const Nest *nest) {
  // The operations that one work-group gets through in the time of a few launches.
  const double launch_work = 2e6;
  TeamPlan plan;
  IrExpr *rows = nest_trips(nest);
  int64_t enough =
      team_plan(m, nest, &plan) ? target_setting(m->target, SETTING_BUSY_GROUPS) / 8 : gpu_busy_items(m) / 8;
  IrExpr *launching = ir_binary(OP_MUL, ir_cast(DOALL_F64, rows), ir_float(m->unit, DOALL_F64, launch_work));
  return ir_and(is_below(rows, enough), ir_less(launching, work_of_loop(nest->loops[0])));
}
