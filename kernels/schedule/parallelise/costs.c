// What a parallel form costs beyond the loop as written, and the test that chooses between the two.
#include "kernels/schedule/grid.h"
#include "kernels/schedule/parallelise/planner.h"

#include <math.h>

// A form does `factor` times the work of the loop, after adding `operations` to each iteration. It must have
// `launches` times the work that pays for one kernel.
static const struct {
  double operations, factor, launches;
} costs[] = {
    [COST_SECOND_PASS] = {0, 1.5, 2}, [COST_SELECTION] = {3, 1, 1},
    [COST_RECURRENCE] = {2, 1.5, 1},  [COST_PRIVATE_ARRAY] = {8, 1, 1},
    [COST_COPY] = {0, 1, 2},          [COST_PASS] = {12, 1, 1.5},
    [COST_EXPANSION] = {24, 1, 1},    [COST_SERIAL_PART] = {48, 1.25, 1},
    [COST_WAVEFRONT] = {0, 1.25, 8},  [COST_INTERCHANGE] = {0, 32, 1},
    [COST_STEPS_INSIDE] = {0, 1, 1},  [COST_GRID] = {0, 1.25, 8},
    [COST_LAYERS] = {0, 1, 1},
};

// A private array is charged in every iteration, so that a large one that each uses little of is not
// multiplied.
static const double operations_per_copied_element = 24, operations_per_private_element = 1;

// Vectors along a grid's fronts pay on the host too, from this share of the work that pays for a kernel.
static const double least_grid = 1.0 / 32;

enum {
  SHORT_LOOP = 16, // a loop with no more iterations gives no parallelism to speak of
  TILES_ALONG = 32,
  FEW_WORKERS = 6,
  TILES_PER_WORKER = 2,
  SMALL_TILE = 4,
  LEAST_TILE_COLUMNS = 256,
  MOST_LAYERS = 16,
};

static IrExpr *real(Unit *unit, double value) { return ir_float(unit, DOALL_F64, value); }
static IrExpr *scaled(IrExpr *work, double factor) {
  return factor == 1 ? work : ir_binary(OP_MUL, work, real(work->unit, factor));
}

void plan_charge(Planner *p, Cost cost) { PUSH(&p->unit->arena, p->progress.costs, cost); }

bool plan_is_charged(const Planner *p, Cost cost) {
  EACH (charged, p->progress.costs)
    if (*charged == cost) return true;
  return false;
}

IrExpr *plan_is_wide(Unit *unit) { return ir_unary(OP_IS_WIDE, real(unit, SMALL_TILE * SMALL_TILE)); }

void plan_charge_copy(Planner *p, IrExpr *elements) {
  plan_charge(p, COST_COPY);
  PUSH(&p->unit->arena, p->progress.extras, scaled(elements, operations_per_copied_element));
}

void plan_charge_private_array(Planner *p, const IrStmt *loop, IrExpr *elements) {
  plan_charge(p, COST_PRIVATE_ARRAY);
  IrExpr *in_all = ir_binary(OP_MUL, ir_cast(DOALL_F64, loop_trips(loop)), elements);
  PUSH(&p->unit->arena, p->progress.extras, scaled(in_all, operations_per_private_element));
}

static bool is_long_and_parallel(IrStmt *stmt, void *context) {
  (void)context;
  int64_t trips;
  return stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER &&
         !(loop_constant_trips(stmt, &trips) && trips <= SHORT_LOOP);
}

bool plan_has_parallelism(IrBlock block) { return ir_any_stmt(block, is_long_and_parallel, NULL); }

IrExpr *plan_guard(const Planner *p, IrStmt *loop, IrStmt *form) {
  Unit *unit = p->unit;
  if (plan_is_charged(p, COST_LAYERS) && !p->progress.extras.count) return ir_not(plan_is_wide(unit));
  if (p->progress.costs.count == 1 && plan_is_charged(p, COST_STEPS_INSIDE)) return ir_bool(unit, true);
  double operations = 0, factor = 1, launches = 1;
  EACH (cost, p->progress.costs) {
    operations += costs[*cost].operations;
    factor *= costs[*cost].factor;
    launches *= costs[*cost].launches;
  }
  IrExpr *work = work_of_loop(loop), *trips = ir_cast(DOALL_F64, loop_trips(loop));
  IrExpr *total = operations > 0 ? ir_binary(OP_ADD, work, scaled(trips, operations)) : work;
  Region region = region_of(form);
  EACH (extra, p->progress.extras) {
    if (!region_invariant(&region, *extra)) return NULL;
    total = ir_binary(OP_ADD, total, *extra);
  }
  IrExpr *handicap = total == work ? real(unit, factor) : scaled(ir_binary(OP_DIV, total, work), factor);
  IrExpr *guard =
      ir_and(ir_unary(OP_WORTH_KERNEL, scaled(work, 1 / launches)), ir_unary(OP_OUTRUNS, handicap));
  if (plan_is_charged(p, COST_GRID))
    guard = ir_select(plan_is_wide(unit), guard, ir_unary(OP_WORTH_KERNEL, scaled(work, 1 / least_grid)));
  if (p->progress.needs)
    return region_invariant(&region, p->progress.needs) ? ir_and(p->progress.needs, guard) : NULL;
  if (!plan_has_parallelism(loop->loop.body)) return guard;
  // Tiles repay the cost even on one core.
  if (plan_holds_product(loop)) return ir_unary(OP_WORTH_KERNEL, scaled(work, launches));
  // When the loops inside are worth kernels of their own, only a request for kernels everywhere is a reason
  // to look further.
  IrExpr *largest = work_of_largest_inside(loop);
  IrExpr *inner_suffice = ir_unary(OP_WORTH_KERNEL, largest ? largest : ir_binary(OP_DIV, work, trips));
  return ir_and(guard, ir_or(ir_not(inner_suffice), ir_unary(OP_OUTRUNS, real(unit, INFINITY))));
}

// A few cores need only a few tiles in a front, and long rows are quicker to read.
static IrExpr *tiles_across(Unit *unit) {
  IrExpr *tiles = ir_int(unit, (int64_t)2 * TILES_PER_WORKER);
  tiles = ir_select(ir_unary(OP_OUTRUNS, real(unit, 2)),
                    ir_int(unit, (int64_t)FEW_WORKERS * TILES_PER_WORKER), tiles);
  return ir_select(ir_unary(OP_OUTRUNS, real(unit, FEW_WORKERS)), ir_int(unit, TILES_ALONG), tiles);
}

IrExpr *plan_tile(IrExpr *length, TileSide side) {
  Unit *unit = length->unit;
  if (side == SIDE_STRIP) return ir_int(unit, GRID_STRIP);
  IrExpr *share = at_least(ceiling_div_by(length, TILES_ALONG), 1);
  if (side == SIDE_LAYERS) return at_most(share, MOST_LAYERS);
  IrExpr *large = side == SIDE_ROWS ? round_up(share, GRID_STRIP)
                                    : at_least(ceiling_div(length, tiles_across(unit)), LEAST_TILE_COLUMNS);
  return ir_select(plan_is_wide(unit), ir_int(unit, SMALL_TILE), large);
}
