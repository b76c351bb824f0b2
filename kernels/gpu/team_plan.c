// Which parts of a row a team can share, how its members should lie in the work-group, and how many there
// are.
#include "kernels/gpu/team.h"

enum { SHORT_LOOP = 8, UNKNOWN_TRIPS = 32, MOST_COMMON_READS = 8 };
// A team that reads along memory should cover a cache line, and a pairwise one leave some rows to a group.
enum { ITEMS_TO_A_LINE = 8, FEWEST_PAIRWISE_ROWS = 8 };

static bool is_short(const IrStmt *loop) {
  int64_t trips;
  return loop_constant_trips(loop, &trips) && trips <= SHORT_LOOP;
}

static bool belongs_to_member(const TeamPlan *plan, const IrVar *var) {
  return region_defines(&plan->region, var) && var->space != SPACE_ARRAY;
}

static bool updates_apart(IrStmt *loop) {
  IrVars suspects = suspect_updates(loop);
  EACH (array, suspects) {
    Touches touches = touches_of(loop->loop.body, *array);
    EACH (touch, touches)
      if (touch->written && touch->stmt->kind == STMT_UPDATE && !touch->stmt->store.atomic) return false;
  }
  return true;
}

Nest team_nest(IrStmt *loop) {
  bool alone = loop->loop.mode == LOOP_SCAN || sharing_of(loop).ordered;
  Nest nest = nest_of(loop, alone ? 1 : NEST_DEPTH);
  int depth = 1;
  for (int d = 1; d < nest.depth && updates_apart(nest.loops[d]); d++)
    if (!is_short(nest.loops[d])) depth = d + 1;
  return nest_of(loop, depth);
}

static bool can_share(const TeamPlan *plan, IrStmt *loop) {
  if (loop->kind != STMT_FOR || (!is_parallel(loop) && loop->loop.mode != LOOP_SCAN) ||
      ir_escapes(ir_only(&loop)) || !updates_apart(loop))
    return false;
  Nest nest = team_nest(loop);
  Sharing sharing = sharing_of(loop);
  if (is_short(nest.loops[nest.depth - 1]) || sharing.tangled || sharing.stores) return false;
  IrVars written = region_of(loop).written;
  EACH (var, written) {
    if ((*var)->space == SPACE_PRIVATE && belongs_to_member(plan, *var)) return false;
    if (!(*var)->rank && !belongs_to_member(plan, *var) && (sharing.ordered || !is_parallel(loop)))
      return false;
  }
  return is_parallel(loop) || scan_totals(loop);
}

static bool is_uniform(const TeamPlan *plan, IrExpr *expr) {
  EACH (var, plan->uniform) expr = ir_substitute(expr, *var, ir_int(expr->unit, 0));
  return region_invariant(&plan->region, expr);
}

bool team_has_uniform_bounds(const TeamPlan *plan, const IrStmt *loop) {
  return is_uniform(plan, loop->loop.low) && is_uniform(plan, loop->loop.high);
}

static bool has_shared_part(const TeamPlan *plan, IrBlock block) {
  EACH (stmt, block)
    if (team_part(plan, *stmt) <= PART_NESTED) return true;
  return false;
}

TeamPart team_part(const TeamPlan *plan, IrStmt *stmt) {
  if (can_share(plan, stmt)) return PART_SHARED;
  if (stmt->kind == STMT_IF &&
      (has_shared_part(plan, stmt->branch.then) || has_shared_part(plan, stmt->branch.otherwise)))
    return PART_NESTED;
  if (stmt->kind == STMT_FOR && team_has_uniform_bounds(plan, stmt) && !ir_escapes(ir_only(&stmt)) &&
      has_shared_part(plan, stmt->loop.body))
    return PART_NESTED;
  IrVars written = region_of(stmt).written;
  int own = 0;
  EACH (var, written) own += belongs_to_member(plan, *var);
  return own == written.count ? PART_REPEATED : own ? PART_IMPOSSIBLE : PART_LEADER;
}

int team_tail(const TeamPlan *plan) {
  int count = plan->nest->body.count;
  while (count && team_part(plan, plan->nest->body.items[count - 1]) > PART_NESTED) count--;
  return count;
}

static bool survey(TeamPlan *plan, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    TeamPart part = team_part(plan, stmt);
    if (part == PART_IMPOSSIBLE) return false;
    if (part == PART_SHARED) PUSH(&plan->mapper->unit->arena, plan->loops, stmt);
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_ARRAY)
      ir_add_var(&plan->arrays, stmt->let.var);
    if (part != PART_NESTED) continue;
    if (stmt->kind == STMT_FOR) ir_add_var(&plan->uniform, stmt->loop.var);
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++)
      if (!survey(plan, *child)) return false;
  }
  return true;
}

// Whether all the rows touch the same element in an iteration of the loop.
static bool is_common(const TeamPlan *plan, const IrStmt *loop, IrExpr *place) {
  for (int d = 0; d < place->count; d++)
    if (!is_uniform(plan, ir_substitute(place->operands[d], loop->loop.var, ir_int(place->unit, 0))))
      return false;
  return team_has_uniform_bounds(plan, loop) && !region_defines(&plan->region, place->var);
}

IrExprs team_common_reads(const TeamPlan *plan, IrStmt *loop) {
  IrExprs reads = {0};
  if (!is_parallel(loop) || sharing_of(loop).ordered || team_nest(loop).depth > 1 ||
      ir_is_int(nest_trips(plan->nest), 1))
    return reads;
  Touches touches = touches_of(loop->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (!place->count || !ir_mentions(place, loop->loop.var)) continue;
    if (!is_common(plan, loop, place) || ir_has_var(plan->region.written, place->var)) return (IrExprs){0};
    bool skipped = place->var->strided || ir_loads(index_flat(place)) || reads.count == MOST_COMMON_READS;
    EACH (read, reads) skipped |= ir_equal(*read, place);
    if (!skipped) PUSH(&place->unit->arena, reads, place);
  }
  return reads;
}

static IrStmt *dealt_loop(IrStmt *loop) {
  Nest nest = team_nest(loop);
  return nest.loops[nest.depth - 1];
}

static void choose_layout(TeamPlan *plan) {
  const IrVar *row = plan->nest->loops[plan->nest->depth - 1]->loop.var;
  int along = 0, across = 0;
  EACH (shared, plan->loops) {
    IrStmt *loop = dealt_loop(*shared);
    Touches touches = touches_of(loop->loop.body, NULL);
    EACH (touch, touches) {
      if (!ir_mentions(touch->place, loop->loop.var) || is_common(plan, loop, touch->place)) continue;
      along += index_is_consecutive(touch->place, loop->loop.var);
      across += index_is_consecutive(touch->place, row);
    }
    plan->pairwise |= team_common_reads(plan, *shared).count > 0;
  }
  plan->coalesces = along > across;
  plan->pairwise &= !plan->coalesces;
  plan->layout = !plan->coalesces && (across || plan->pairwise) ? LAYOUT_ACROSS : LAYOUT_ALONG;
}

static int64_t local_bytes_per_item(const TeamPlan *plan) {
  // The length of the longest scan in the group, and the flag for failure.
  int64_t bytes = 2 * (int64_t)(sizeof(int64_t) + 1) + grid_exchange_bytes(sharing_of(plan->nest->loops[0]));
  EACH (loop, plan->loops) {
    bytes += grid_exchange_bytes(sharing_of(*loop));
    IrExprs reads = team_common_reads(plan, *loop);
    EACH (read, reads) bytes += doall_type_size((*read)->type);
  }
  return bytes;
}

bool team_plan(const Mapper *m, const Nest *nest, TeamPlan *plan) {
  *plan = (TeamPlan){.mapper = m, .nest = nest, .region = region_of(nest->loops[0])};
  if (sharing_of(nest->loops[0]).ordered || !survey(plan, block_part(nest->body, 0, team_tail(plan))) ||
      !plan->loops.count)
    return false;
  choose_layout(plan);
  plan->checks = ir_contains(nest->body, IR_KIND(STMT_CHECK));
  // The other half of local memory is for the rows' arrays.
  plan->size = grid_size(m, (plan->arrays.count ? 2 : 1) * local_bytes_per_item(plan));
  return plan->size > 1;
}

// Where data gives the bounds, as in a sparse matrix, the rows probably divide an array among them.
static IrExpr *typical_trips(const TeamPlan *plan, IrStmt *loop) {
  IrExpr *bound = region_bound(&plan->region, loop_trips(loop), true);
  if (bound) return bound;
  // A piece ends a fixed length after its start, or at the end of the whole.
  IrExpr *high = loop->loop.high;
  if (ir_is_op(high, OP_MIN))
    bound = region_bound(&plan->region, ir_sub(high->operands[0], loop->loop.low), true);
  if (bound) return bound;
  Touches touches = touches_of(loop->loop.body, NULL);
  EACH (touch, touches)
    if (index_is_consecutive(touch->place, loop->loop.var) &&
        !region_defines(&plan->region, touch->place->var))
      return quotient(array_elements(touch->place->var), at_least(nest_trips(plan->nest), 1));
  return ir_int(plan->mapper->unit, UNKNOWN_TRIPS);
}

static IrExpr *most_bits(const TeamPlan *plan) {
  IrExpr *group = ir_int(plan->mapper->unit, log2_of(plan->size));
  if (plan->layout == LAYOUT_ALONG) return group;
  IrExpr *neighbours = loop_trips(plan->nest->loops[plan->nest->depth - 1]);
  return at_least(ir_sub(group, bits_for(at_most(neighbours, plan->pairwise ? FEWEST_PAIRWISE_ROWS : WARP))),
                  0);
}

static int run_length(const TeamPlan *plan) {
  int shortest = INT32_MAX;
  EACH (loop, plan->loops) {
    int length = run_plan(plan->mapper, dealt_loop(*loop)).length;
    if (length < shortest) shortest = length;
  }
  return shortest;
}

// A team is as large as it takes to fill the device, if each member still has a run. One that reads along
// memory also grows with the rows, so that a row stays in the cache between its loops.
IrExpr *team_bits(const TeamPlan *plan, IrBuilder *b) {
  const Mapper *m = plan->mapper;
  IrExpr *trips = ir_int(m->unit, 0), *rows = at_least(nest_trips(plan->nest), 1);
  EACH (loop, plan->loops) trips = ir_max(trips, typical_trips(plan, dealt_loop(*loop)));
  IrExpr *runs = ir_let(b, "runs", quotient_by(at_least(trips, 0), run_length(plan)));
  IrExpr *members = quotient(ir_int(m->unit, gpu_busy_items(m)), rows);
  if (plan->coalesces)
    members = ir_max(at_least(members, ITEMS_TO_A_LINE),
                     quotient_by(runs, target_setting(m->target, SETTING_TEAM_RUNS)));
  // The largest power of two that there are runs for.
  IrExpr *fed = at_least(ir_plus(bits_for(ir_plus(runs, 1)), -1), 0);
  return ir_let(b, "team_bits", ir_min(ir_min(bits_for(members), fed), most_bits(plan)));
}

IrExpr *gpu_piece_length(const Mapper *m, IrBuilder *b, const Fold *fold) {
  const int64_t waves = 2, alignment = WIDE_BYTES;
  TeamPlan plan;
  IrExpr *members = ir_int(m->unit, grid_size(m, 0)), *rows = ir_int(m->unit, 1);
  if (fold->outer.depth) {
    rows = at_least(nest_trips(&fold->outer), 1);
    members = team_plan(m, &fold->outer, &plan) ? shifted_up(ir_int(m->unit, 1), most_bits(&plan))
                                                : ir_int(m->unit, 1);
  }
  IrExpr *teams = ir_let(b, "teams", ceiling_div(ir_int(m->unit, gpu_busy_items(m)), ir_mul(rows, members)));
  IrExpr *pieces = ir_select(is_above(teams, 1), ir_times(teams, waves), teams);
  IrExpr *step = ir_let(b, "step", ir_times(members, alignment));
  IrExpr *steps = ceiling_div(ceiling_div(loop_trips(fold->loop), pieces), step);
  return ir_let(b, "piece_length", ir_mul(at_least(steps, 1), step));
}
