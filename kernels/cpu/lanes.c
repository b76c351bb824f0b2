// Which values differ between lanes, and what a loop would cost in vectors.
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/short_rows.h"

enum {
  MOST_LANES = 16,
  SHORTEST_REGISTER = 16, // in bytes
  LONGEST_VECTOR = 64,
  MOST_REGISTERS = 4,
  ASSUMED_TRIPS = 128,
  LARGEST_WIDENED_ARRAY = 2048
};

int lanes_in_register(const Core *core, doall_type type) {
  int lanes = core->vector_bytes / doall_type_size(type);
  return lanes < MOST_LANES ? lanes : MOST_LANES;
}

IrExpr *lanes_reduce(IrBuilder *b, IrOp op, IrExpr *vector) {
  for (int half = vector->lanes / 2; half; half /= 2) {
    // Rotations become the cheapest shuffles, but masks have none.
    bool rotates = vector->type != DOALL_BOOL;
    IrExpr *one = rotates ? vector : ir_binary(OP_EVENS, vector, vector);
    IrExpr *other =
        rotates ? ir_slide(vector, vector, vector->lanes - half) : ir_binary(OP_ODDS, vector, vector);
    vector = ir_let(b, "halved", ir_binary(op, one, other));
  }
  return ir_binary(OP_LANE, vector, ir_int(b->unit, 0));
}

static bool is_varying(IrExpr *expr, void *context) {
  const Lanes *lanes = context;
  if (expr->kind != EXPR_VALUE && expr->kind != EXPR_LOAD) return false;
  return expr->var == lanes->var || ir_map_get(&lanes->varying, expr->var);
}

bool lanes_vary(const Lanes *lanes, IrExpr *expr) { return ir_any_expr(expr, is_varying, (void *)lanes); }

static void mark(IrVar **slot, void *lanes) { ir_map_set(&((Lanes *)lanes)->varying, *slot, *slot); }

// Each lane has its own copy of the loop's variables. Only lets and loop variables can be the same in all.
static bool find_varying(IrStmt *stmt, void *lanes) {
  if ((stmt->kind != STMT_LET || lanes_vary(lanes, stmt->let.value)) &&
      (stmt->kind != STMT_FOR || lanes_vary(lanes, stmt->loop.low)))
    ir_visit_definitions(stmt, mark, lanes);
  return false;
}

int lanes_spacing(const Lanes *lanes, IrExpr *place) {
  int64_t spacing = 0, stride = 1, factor, extent;
  if (!lanes->spaced_accesses || place->var->strided || ir_map_get(&lanes->varying, place->var)) return 0;
  for (int d = place->count - 1; d >= 0; d--) {
    IrExpr *rest;
    if (!linear_split(place->operands[d], lanes->var, &factor, &rest) || lanes_vary(lanes, rest) ||
        factor < 0 || factor > WIDEST_SPACING)
      return 0;
    spacing += factor * stride;
    bool is_short = ir_as_int(place->var->extent[d], &extent) && extent > 0 && extent <= WIDEST_SPACING;
    stride *= is_short ? extent : WIDEST_SPACING + 1;
  }
  return spacing <= WIDEST_SPACING ? (int)spacing : 0;
}

typedef struct {
  const Lanes *lanes;
  int widest_stored, widest_computed; // in bytes
  int least_lanes;                    // with which spaced accesses fill the shortest register
  int cells, inner_loops;
  int irregular, irregular_inside; // accesses that are not contiguous, in all and in inner loops
  bool short_only;                 // it has something that suits only OpenCL's own vectors
} Survey;

static void survey_expr(Survey *s, IrExpr *expr, bool inside) {
  if (!lanes_vary(s->lanes, expr) && expr->kind != EXPR_LOAD) return;
  int size = doall_type_size(expr->type);
  if (size > s->widest_computed) s->widest_computed = size;
  if (expr->kind != EXPR_LOAD) {
    for (int i = 0; i < expr->count; i++) survey_expr(s, expr->operands[i], inside);
    return;
  }
  if (size > s->widest_stored) s->widest_stored = size;
  Access access = expr->count ? lanes_access(s->lanes, expr) : ACCESS_CONTIGUOUS;
  bool spaced = access == ACCESS_SCATTERED && lanes_spacing(s->lanes, expr);
  if (spaced && SHORTEST_REGISTER / size > s->least_lanes) s->least_lanes = SHORTEST_REGISTER / size;
  bool irregular = (access == ACCESS_SCATTERED && !spaced) || access == ACCESS_REVERSED;
  s->irregular += irregular;
  s->irregular_inside += irregular && inside;
  s->short_only |= access == ACCESS_REVERSED || (spaced && inside);
  for (int d = 0; irregular && d < expr->count; d++)
    if (ir_loads(expr->operands[d])) survey_expr(s, expr->operands[d], inside);
}

typedef struct {
  Survey *survey;
  bool inside;
} Surveying;

static void survey_slot(IrExpr **slot, bool written, void *context) {
  Surveying *at = context;
  survey_expr(at->survey, *slot, at->inside);
  at->survey->irregular +=
      written && (*slot)->count && lanes_access(at->survey->lanes, *slot) == ACCESS_UNIFORM;
}

static void survey_block(Survey *s, IrBlock block, bool inside) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    bool is_loop = stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT;
    ir_visit_slots(stmt, survey_slot, &(Surveying){s, inside});
    s->inner_loops += is_loop;
    if (stmt->kind == STMT_ALLOCATE) s->cells++;
    s->short_only |= stmt->kind == STMT_ALLOCATE && stmt->let.var->rank;
    for (int c = 0; ir_child(stmt, c); c++) survey_block(s, *ir_child(stmt, c), inside || is_loop);
  }
}

static Survey survey_of(const Lanes *lanes, IrStmt *loop) {
  Survey s = {.lanes = lanes, .widest_stored = 1, .short_only = loop->loop.mode == LOOP_SCAN};
  survey_block(&s, loop->loop.body, false);
  return s;
}

// Narrow elements fill a register at least. An inner loop that waits for its own last results takes as many
// registers for each value as there is room for.
static int choose_count(const Core *core, const Lanes *lanes, IrStmt *loop) {
  const int registers_per_cell = 2;
  Survey s = survey_of(lanes, loop);
  int one = core->vector_bytes / s.widest_stored, count = core->registers_together * one;
  if (count > MOST_LANES) count = MOST_LANES;
  if (count < s.least_lanes) count = s.least_lanes;
  if (!core->long_vectors || s.short_only || s.irregular_inside || (s.irregular && !s.inner_loops))
    return count;
  int registers = s.inner_loops && core->registers_together > 1 ? MOST_REGISTERS : 1;
  while (registers > 1 && registers * registers_per_cell * s.cells > core->vector_registers) registers /= 2;
  int longest = registers * one;
  if (longest > LONGEST_VECTOR) longest = LONGEST_VECTOR;
  while (!s.inner_loops && longest * s.widest_computed > MOST_REGISTERS * core->vector_bytes) longest /= 2;
  return longest > count ? longest : count;
}

bool lanes_mask_well(const Core *core, IrStmt *loop) {
  const int width_with_masks = 64;
  Lanes lanes = lanes_of(core, loop);
  Survey s = survey_of(&lanes, loop);
  return core->vector_bytes == width_with_masks && is_parallel(loop) && !s.irregular_inside &&
         (!s.irregular || s.inner_loops);
}

Lanes lanes_of(const Core *core, IrStmt *loop) {
  Lanes lanes = {.var = loop->loop.var, .spaced_accesses = core->spaced_accesses};
  IrVars written = loop->loop.mode == LOOP_SCAN ? region_of(loop).written : (IrVars){0};
  EACH (cell, written) {
    if ((*cell)->rank || !is_read(loop->loop.body, *cell)) continue;
    ir_add_var(&lanes.scanned, *cell);
    mark(cell, &lanes);
  }
  ir_any_stmt(loop->loop.body, find_varying, &lanes);
  lanes.count = choose_count(core, &lanes, loop);
  int64_t trips;
  while (loop_constant_trips(loop, &trips) && lanes.count > 4 && lanes.count > trips) lanes.count /= 2;
  return lanes;
}

Access lanes_access(const Lanes *lanes, IrExpr *place) {
  bool is_private = ir_map_get(&lanes->varying, place->var);
  for (int d = 0; d < place->count; d++) {
    if (!lanes_vary(lanes, place->operands[d])) continue;
    int64_t factor;
    IrExpr *rest;
    bool steps = d == place->count - 1 && linear_split(place->operands[d], lanes->var, &factor, &rest) &&
                 (factor == 1 || factor == -1) && !lanes_vary(lanes, rest);
    if (!steps || is_private || place->var->strided) return ACCESS_SCATTERED;
    if (factor == 1) return ACCESS_CONTIGUOUS;
    return place->type == DOALL_BOOL ? ACCESS_SCATTERED : ACCESS_REVERSED;
  }
  return is_private ? ACCESS_CONTIGUOUS : ACCESS_UNIFORM;
}

bool lanes_overlap(IrStmt *loop) {
  if (!is_parallel(loop) || loop_constant_trips(loop, &(int64_t){0}) || sharing_of(loop).ordered)
    return false;
  Touches touches = touches_of(loop->loop.body, NULL);
  IrMap stores = {0};
  EACH (touch, touches)
    if (touch->written && touch->place->count) ir_map_set(&stores, touch->place->var, touch->place);
  EACH (touch, touches) {
    IrExpr *load = touch->place, *store = ir_map_get(&stores, load->var);
    int last = load->count - 1;
    int64_t gap;
    if (store && same_row(load, store) && ir_mentions(load->operands[last], loop->loop.var) &&
        ir_as_int(linear_tidy(ir_sub(load->operands[last], store->operands[last])), &gap) && gap < 0)
      return true;
  }
  return false;
}

bool lanes_array_is_large(const IrVar *array) {
  int64_t elements;
  return array->space != SPACE_PRIVATE || !ir_as_int(array_elements(array), &elements) ||
         elements * doall_type_size(array->type) > LARGEST_WIDENED_ARRAY;
}

static bool forbids_lanes(IrStmt *stmt, void *context) {
  (void)context;
  if (stmt->kind == STMT_UPDATE) return stmt->store.atomic;
  return stmt->kind == STMT_ALLOCATE && stmt->let.var->rank && lanes_array_is_large(stmt->let.var);
}

// Lanes can scan a cell that is updated once in every iteration, before it is read.
static bool scans_in_lanes(IrStmt *loop, const Sharing *sharing) {
  EACH (accumulator, sharing->accumulators) {
    IrVar *cell = accumulator->cells.items[0]->var;
    if (accumulator->model->kind != STMT_UPDATE) return false;
    if (!is_read(loop->loop.body, cell)) continue;
    Touches touches = touches_of(loop->loop.body, cell);
    bool at_top = false;
    EACH (stmt, loop->loop.body) at_top |= *stmt == accumulator->model;
    EACH (touch, touches)
      if (touch->written != (touch == touches.items)) return false;
    if (!at_top || cell->type == DOALL_BOOL) return false;
  }
  return !sharing->stores;
}

static bool can_widen(IrStmt *loop) {
  if (loop->kind != STMT_FOR || loop->loop.mode == LOOP_IN_ORDER ||
      ir_any_stmt(loop->loop.body, forbids_lanes, NULL))
    return false;
  Sharing sharing = sharing_of(loop);
  return !sharing.tangled && !sharing.ordered && (is_parallel(loop) || scans_in_lanes(loop, &sharing));
}

typedef struct {
  const Lanes *lanes; // NULL for scalar code
  bool updates;       // the current statement is an update
  bool masked;
  double cost;
} Costing;

static bool goes_lane_by_lane(const IrExpr *expr) {
  if (expr->kind != EXPR_OP || (expr->op != OP_FLOOR_DIV && expr->op != OP_MOD && expr->op != OP_POW))
    return false;
  return doall_type_is_integer(expr->type);
}

static bool is_irregular(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD || goes_lane_by_lane(expr);
}

// Subscripts that are not evenly spaced have to be taken out of their vector too.
static double cost_of_lane(const Costing *c, IrExpr *place, bool written) {
  if (written) return 3 + 3 * c->updates + (c->updates ? 8 : 2) * c->masked;
  bool even = true;
  for (int d = 0; d < place->count; d++) {
    IrExpr *rest = place->operands[d];
    even &= linear_split(rest, c->lanes->var, &(int64_t){0}, &rest) && !lanes_vary(c->lanes, rest);
  }
  int width = c->masked ? 0 : short_row_width(c->lanes->spaced_accesses, place, c->lanes->count);
  return even ? 1.5 : width ? 4.0 / width : 5.5;
}

static void cost_expr(Costing *c, IrExpr *expr, bool written) {
  bool varies = c->lanes && lanes_vary(c->lanes, expr);
  Access access = varies && expr->kind == EXPR_LOAD ? lanes_access(c->lanes, expr) : ACCESS_UNIFORM;
  if (expr->kind != EXPR_LOAD) {
    // A core has about twice as many units for scalars as for vectors.
    bool one_divisor = varies && (ir_is_op(expr, OP_FLOOR_DIV) || ir_is_op(expr, OP_MOD)) &&
                       !lanes_vary(c->lanes, expr->operands[1]);
    double share = !varies ? 0.4 : goes_lane_by_lane(expr) && !one_divisor ? 0.4 * c->lanes->count : 0.8;
    c->cost += share * work_of_op(expr);
  } else if (expr->count) {
    bool by_lane = c->lanes && (access == ACCESS_SCATTERED || (written && access == ACCESS_UNIFORM));
    int spacing = access == ACCESS_SCATTERED ? lanes_spacing(c->lanes, expr) : 0;
    c->cost += spacing ? 2 * spacing : by_lane ? cost_of_lane(c, expr, written) * c->lanes->count : 1;
    // Subscripts that step evenly cost nothing, one lane at a time or all together.
    for (int d = 0; d < expr->count; d++)
      if (ir_any_expr(expr->operands[d], is_irregular, NULL)) cost_expr(c, expr->operands[d], false);
    return;
  }
  for (int i = 0; i < expr->count; i++) cost_expr(c, expr->operands[i], false);
}

static void cost_slot(IrExpr **slot, bool written, void *costing) { cost_expr(costing, *slot, written); }

bool has_length_from_data(const IrStmt *loop) {
  return loop->kind == STMT_REPEAT || ir_is_from_data(linear_tidy(ir_sub(loop->loop.high, loop->loop.low)));
}

static double assumed_trips(const IrStmt *stmt) {
  int64_t trips;
  if (stmt->kind == STMT_FOR && loop_constant_trips(stmt, &trips)) return (double)trips;
  // A length that comes from data, as in the rows of a sparse matrix, is usually short.
  return has_length_from_data(stmt) ? ASSUMED_TRIPS / 4 : ASSUMED_TRIPS;
}

// A vector that is updated, and then again one element further on, has to reach the cache in between.
static double cost_of_overlaps(const Lanes *lanes, IrStmt *inner) {
  const double stall = 40;
  double cost = 0;
  Touches touches = touches_of(inner->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (touch->written && place->count && touch->stmt->kind == STMT_UPDATE &&
        ir_mentions(place->operands[place->count - 1], lanes->var) &&
        ir_mentions(place->operands[place->count - 1], inner->loop.var))
      cost += stall * assumed_trips(inner);
  }
  return cost;
}

static double cost_widened(const Core *core, IrStmt *loop);

static double cost_block(const Core *core, const Lanes *lanes, IrBlock block, bool masked) {
  Costing c = {.lanes = lanes, .masked = masked};
  EACH (item, block) {
    IrStmt *stmt = *item;
    c.updates = stmt->kind == STMT_UPDATE;
    if (stmt->kind == STMT_CHECK && !lanes)
      c.cost += 0.5;
    else if (stmt->kind == STMT_CHECK)
      cost_expr(&c, stmt->check.condition, false);
    else
      ir_visit_slots(stmt, cost_slot, &c);
    double inside = 0;
    IrBlock *child;
    bool diverges = lanes && stmt->kind == STMT_IF && lanes_vary(lanes, stmt->branch.condition);
    for (int i = 0; (child = ir_child(stmt, i)); i++)
      inside += cost_block(core, lanes, *child, masked || diverges);
    // A branch on data is often mispredicted, which masks never are.
    if (stmt->kind == STMT_IF && !lanes) inside = inside / 2 + (ir_loads(stmt->branch.condition) ? 3 : 1);
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT) inside = (inside + 1) * assumed_trips(stmt);
    if (stmt->kind == STMT_FOR && lanes &&
        (lanes_vary(lanes, stmt->loop.low) || lanes_vary(lanes, stmt->loop.high)))
      inside *= 2;
    if (stmt->kind == STMT_FOR && lanes) inside += cost_of_overlaps(lanes, stmt);
    if (!lanes && can_widen(stmt)) {
      double widened = cost_widened(core, stmt);
      if (widened < inside) inside = widened;
    }
    c.cost += inside + c.updates;
  }
  return c.cost;
}

static double cost_widened(const Core *core, IrStmt *loop) {
  Lanes lanes = lanes_of(core, loop);
  double trips = assumed_trips(loop);
  if (trips < lanes.count && !has_length_from_data(loop)) return 1e30;
  const double horizontal = 8;
  const double prefix = 6;
  // The end of a second loop is one more branch to mispredict.
  double second_loop = has_length_from_data(loop) && !lanes_mask_well(core, loop) ? 40 : 0;
  return (cost_block(core, &lanes, loop->loop.body, false) + 1 + prefix * lanes.scanned.count) * trips /
             lanes.count +
         horizontal * sharing_of(loop).accumulators.count + second_loop;
}

bool lanes_pay(const Core *core, IrStmt *loop) {
  if (!can_widen(loop)) return false;
  double as_it_is = (cost_block(core, NULL, loop->loop.body, false) + 1) * assumed_trips(loop);
  return cost_widened(core, loop) < as_it_is;
}
