// Runs neighbouring iterations of a parallel loop in the lanes of vectors. Control flow that differs between
// lanes becomes masks: both sides of a branch run, and a loop runs until no lane is left in it.
//
//   for i { if x[i] > 0 { y[i] = 1 } }   becomes   for i step 16 { y[i:i+16] = 1 where x[i:i+16] > 0 }
#include "kernels/cpu/cpu.h"

// The lanes that have not yet left a scope.
typedef struct Scope {
  const IrStmt *source;
  IrExpr *alive;
  const struct Scope *outer;
} Scope;

typedef struct {
  const Vectoriser *vectoriser;
  IrBuilder *b;
  Lanes lanes;
  Region region;       // of the loop
  IrRenaming renaming; // the loop's own variable stands for that of the first lane
  IrMap declared;      // the mask under which each cell was allocated
  IrExprs loaded;      // with every lane on, so far in this iteration
  IrExpr *mask;        // NULL when every lane is on
  const Scope *scope;
  bool combining;
} Widener;

static void widen_block(Widener *w, IrBlock block);

static IrExpr *splat(const Widener *w, IrExpr *scalar) { return ir_splat(scalar, w->lanes.count); }
static IrExpr *ramp(const Widener *w) { return ir_op(w->b->unit, OP_RAMP, DOALL_I64, w->lanes.count, NULL); }
static IrExpr *both(IrExpr *mask, IrExpr *condition) { return mask ? ir_and(mask, condition) : condition; }

static IrExpr *widen(Widener *w, IrExpr *expr);

static IrExpr *as_needed(Widener *w, IrExpr *expr) {
  return lanes_vary(&w->lanes, expr) ? widen(w, expr) : ir_renamed(&w->renaming, expr);
}

// A mask would have to be reversed with the lanes, so a reversed access under one goes lane by lane.
static Access access_of(const Widener *w, IrExpr *place) {
  Access access = lanes_access(&w->lanes, place);
  return access == ACCESS_REVERSED && w->mask ? ACCESS_SCATTERED : access;
}

// Turns a vector from the order of the lanes to that of an access's memory, or back.
static IrExpr *oriented(const Widener *w, IrExpr *place, IrExpr *vector) {
  return access_of(w, place) == ACCESS_REVERSED ? ir_unary(OP_REVERSED, vector) : vector;
}

// A private array has a last dimension for the lanes.
static IrExpr *widen_access(Widener *w, IrExpr *place) {
  if (!place->count) return ir_renamed(&w->renaming, place)->var->ref;
  bool scattered = access_of(w, place) == ACCESS_SCATTERED;
  IrVar *private = ir_map_get(&w->renaming.memory, place->var);
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < place->count; d++)
    subscripts[d] =
        scattered ? as_needed(w, place->operands[d]) : ir_renamed(&w->renaming, place->operands[d]);
  if (access_of(w, place) == ACCESS_REVERSED)
    subscripts[place->count - 1] = ir_plus(subscripts[place->count - 1], 1 - w->lanes.count);
  if (private) subscripts[place->count] = scattered ? ramp(w) : ir_int(place->unit, 0);
  IrExpr *access =
      vector_at(ir_load_at(private ? private : place->var, subscripts, place->span), w->lanes.count);
  access->mask = w->mask;
  return access;
}

// What has been loaded with no mask can be loaded again with none.
static IrExpr *widen_load(Widener *w, IrExpr *load) {
  IrExpr *wide = widen_access(w, load);
  bool steady = load->count && access_of(w, load) == ACCESS_CONTIGUOUS;
  for (int d = 0; d < load->count; d++) steady = steady && !ir_loads(load->operands[d]);
  if (steady && !w->mask) PUSH(&load->unit->arena, w->loaded, load);
  if (steady && ir_has_expr(w->loaded, load)) wide->mask = NULL;
  return oriented(w, load, wide);
}

static IrExpr *widen(Widener *w, IrExpr *expr) {
  if (!lanes_vary(&w->lanes, expr)) return splat(w, ir_renamed(&w->renaming, expr));
  if (expr->kind == EXPR_LOAD) return widen_load(w, expr);
  if (expr->kind == EXPR_VALUE) {
    IrExpr *value = ir_renamed(&w->renaming, expr);
    return expr->var == w->lanes.var ? ir_add(splat(w, value), ramp(w)) : value;
  }
  IrExpr *operands[3];
  for (int i = 0; i < expr->count; i++) operands[i] = widen(w, expr->operands[i]);
  return ir_op(expr->unit, expr->op, expr->type, w->lanes.count, operands);
}

static IrExpr *named(Widener *w, const char *name, IrExpr *expr) {
  return ir_let(w->b, name, as_needed(w, expr));
}

// Lanes are taken one at a time from memory: an index into a register would spill it for every lane.
static IrExpr *spilled(Widener *w, IrExpr *value) {
  if (!value || value->lanes == 1) return value;
  IrVar *lanes = array_on_stack(w->b, "lanes", value->type, 1, (int64_t[]){value->lanes});
  IrExpr *all = vector_at(IR_AT(lanes, ir_int(value->unit, 0)), value->lanes);
  ir_store(w->b, all, value);
  return all;
}

static IrExpr *in_lane(IrExpr *spilled, IrExpr *lane) {
  return spilled->lanes > 1 ? IR_AT(spilled->var, lane) : spilled;
}

static IrExpr *begin_lanes(Widener *w) {
  Unit *unit = w->b->unit;
  return ir_begin_for(w->b, "lane", ir_int(unit, 0), ir_int(unit, w->lanes.count), LOOP_IN_ORDER)
      ->loop.var->ref;
}

// A write that several lanes might make to one element.
static void write_lane_by_lane(Widener *w, IrStmt *stmt) {
  IrExpr *place = stmt->store.place, *value = spilled(w, named(w, "value", stmt->store.value)),
         *subscripts[IR_MAX_RANK];
  for (int d = 0; d < place->count; d++) subscripts[d] = spilled(w, named(w, "index", place->operands[d]));
  IrExpr *mask = spilled(w, w->mask);
  IrExpr *lane = begin_lanes(w);
  for (int d = 0; d < place->count; d++) subscripts[d] = in_lane(subscripts[d], lane);
  IrVar *private = ir_map_get(&w->renaming.memory, place->var);
  subscripts[place->count] = lane;
  if (mask) ir_begin_if(w->b, in_lane(mask, lane));
  IrStmt *copy = ir_store(w->b, ir_load(private ? private : place->var, subscripts), in_lane(value, lane));
  copy->kind = stmt->kind;
  copy->store.op = stmt->store.op;
  if (mask) ir_end(w->b);
  ir_end(w->b);
}

// Each lane gets the total of the terms up to its own, and the loop's cell keeps that of the last.
static void scan_lanes(Widener *w, IrStmt *stmt) {
  IrExpr *cell = stmt->store.place, *running = widen_access(w, cell),
         *totals = ir_let(w->b, "terms", widen(w, stmt->store.value));
  IrOp op = stmt->store.op;
  IrExpr *nothing = splat(w, ir_identity(cell->unit, op, cell->type));
  for (int distance = 1; distance < w->lanes.count; distance *= 2) {
    totals = ir_let(w->b, "totals", ir_binary(op, ir_slide(nothing, totals, distance), totals));
  }
  ir_store(w->b, running, ir_binary(op, splat(w, cell), totals));
  ir_update(w->b, op, cell, ir_binary(OP_LANE, totals, ir_int(cell->unit, w->lanes.count - 1)));
}

static void write_cell(Widener *w, IrStmt *stmt) {
  if (ir_has_var(w->lanes.scanned, stmt->store.place->var)) {
    scan_lanes(w, stmt);
    return;
  }
  IrExpr *cell = widen_access(w, stmt->store.place), *value = widen(w, stmt->store.value);
  bool masked = w->mask && ir_map_get(&w->declared, cell->var) != w->mask;
  if (stmt->kind == STMT_STORE) {
    ir_store(w->b, cell, masked ? ir_select(w->mask, value, cell) : value);
    return;
  }
  if (masked)
    value = ir_select(w->mask, value, splat(w, ir_identity(cell->unit, stmt->store.op, cell->type)));
  ir_update(w->b, stmt->store.op, cell, value)->store.grouping = stmt->store.grouping;
}

static void widen_write(Widener *w, IrStmt *stmt) {
  IrExpr *source = stmt->store.place;
  Access access = access_of(w, source);
  if (access == ACCESS_UNIFORM ||
      (access == ACCESS_SCATTERED && stmt->kind == STMT_UPDATE && !lanes_spacing(&w->lanes, source))) {
    write_lane_by_lane(w, stmt);
    return;
  }
  if (!source->count) {
    write_cell(w, stmt);
    return;
  }
  IrExpr *place = widen_access(w, source), *value = oriented(w, source, widen(w, stmt->store.value));
  if (stmt->kind == STMT_UPDATE && access == ACCESS_SCATTERED) {
    ir_store(w->b, place, ir_binary(stmt->store.op, place, value));
  } else if (stmt->kind == STMT_UPDATE) {
    ir_update(w->b, stmt->store.op, place, value);
  } else if (w->vectoriser->streams && access == ACCESS_CONTIGUOUS && !w->mask &&
             ir_has_var(w->vectoriser->unread, place->var)) {
    value = ir_let(w->b, "value", value);
    ir_begin_if(w->b, w->vectoriser->streams);
    ir_store(w->b, place, value)->store.streaming = true;
    ir_begin_else(w->b);
    ir_store(w->b, place, value);
    ir_end(w->b);
  } else {
    ir_store(w->b, place, value);
  }
}

static void widen_allocate(Widener *w, const IrVar *var) {
  IrVar *wide;
  if (var->rank) {
    wide = ir_new_like(var);
    wide->extent[wide->rank++] = ir_int(w->b->unit, w->lanes.count);
  } else {
    wide = ir_new_cell(w->b->unit, var->name, var->type, w->lanes.count);
    ir_map_set(&w->declared, wide, w->mask);
  }
  ir_rename_memory(&w->renaming, var, ir_allocate(w->b, wide));
  // A masked store reads the cell, and a C compiler may do anything with a value that was never set.
  if (!var->rank) ir_store(w->b, wide->ref, splat(w, ir_number(w->b->unit, var->type, 0)));
}

static void widen_combine(Widener *w, IrStmt *stmt) {
  const IrCombiner *combiner = stmt->combine.combiner;
  IrExprs cells = stmt->combine.cells, results = {0};
  for (int i = 0; i < cells.count; i++) {
    ir_rename_value(&w->renaming, combiner->left.items[i], ir_let(w->b, "left", widen(w, cells.items[i])));
    IrExpr *right = ir_let(w->b, "right", widen(w, stmt->combine.values.items[i]));
    ir_rename_value(&w->renaming, combiner->right.items[i], right);
  }
  w->combining = true;
  widen_block(w, combiner->body);
  w->combining = false;
  EACH (result, combiner->results)
    PUSH(&w->b->unit->arena, results, ir_let(w->b, "combined", widen(w, *result)));
  for (int i = 0; i < cells.count; i++) {
    IrExpr *cell = widen_access(w, cells.items[i]);
    ir_store(w->b, cell, w->mask ? ir_select(w->mask, results.items[i], cell) : results.items[i]);
  }
}

static void widen_check(Widener *w, IrStmt *stmt) {
  IrExpr *failing = ir_let(w->b, "failing", both(w->mask, ir_not(widen(w, stmt->check.condition))));
  ir_begin_if(w->b, ir_unary(OP_ANY, failing));
  IrExpr *values[DOALL_SITE_VALUES];
  int count = stmt->check.values.count;
  for (int i = 0; i < count; i++) values[i] = spilled(w, named(w, "value", stmt->check.values.items[i]));
  failing = spilled(w, failing);
  IrExpr *lane = begin_lanes(w);
  for (int i = 0; i < count; i++) values[i] = in_lane(values[i], lane);
  ir_check(w->b, ir_not(in_lane(failing, lane)), stmt->check.message, values, count);
  w->b->block->items[0]->check.text = stmt->check.text;
  ir_end(w->b);
  ir_end(w->b);
}

// With no lane on, an access that is the same for all lanes has nothing to keep it within bounds.
static bool needs_a_lane(Widener *w, IrBlock block) {
  const int most_accesses = 6;
  if (ir_contains(block, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT))) return true;
  Touches touches = touches_of(block, NULL);
  int accesses = 0;
  EACH (touch, touches) {
    if (!touch->place->count) continue;
    Access access = lanes_access(&w->lanes, touch->place);
    if (access == ACCESS_UNIFORM && !touch->written && !w->b->unit->spread &&
        place_exists(&w->region, touch->place))
      continue;
    if (access != ACCESS_CONTIGUOUS) return true;
    accesses++;
  }
  return accesses > most_accesses || block.count > 4 * most_accesses;
}

static void widen_under(Widener *w, IrExpr *condition, IrBlock block, bool tested) {
  if (!block.count) return;
  IrExpr *outer = w->mask;
  w->mask = ir_let(w->b, "active", both(outer, condition));
  tested = tested || needs_a_lane(w, block);
  if (tested) ir_begin_if(w->b, ir_unary(OP_ANY, w->mask));
  widen_block(w, block);
  if (tested) ir_end(w->b);
  w->mask = outer;
}

static void widen_if(Widener *w, IrStmt *stmt) {
  IrExpr *condition = named(w, "condition", stmt->branch.condition);
  if (condition->lanes > 1) {
    // A test breaks the chain from one combine to the next. One on the position alone is predictable, and
    // saves masked accesses far outside an array, which are very slow.
    bool tested = w->combining ||
                  (ir_mentions(stmt->branch.condition, w->lanes.var) && !ir_loads(stmt->branch.condition));
    widen_under(w, condition, stmt->branch.then, tested);
    widen_under(w, ir_not(condition), stmt->branch.otherwise, tested);
    return;
  }
  ir_begin_if(w->b, condition);
  widen_block(w, stmt->branch.then);
  ir_begin_else(w->b);
  widen_block(w, stmt->branch.otherwise);
  ir_end(w->b);
}

static IrExpr *begin_turns(Widener *w, IrStmt *loop, IrExpr *low, IrExpr *first, IrExpr *end) {
  IrExpr *turn = ir_begin_for(w->b, "turn", first, end, LOOP_IN_ORDER)->loop.var->ref;
  IrExpr *value = ir_binary(OP_ADD, low, ir_splat(turn, low->lanes));
  ir_rename_value(&w->renaming, loop->loop.var, ir_let(w->b, loop->loop.var->name, value));
  return turn;
}

// Starts the loop. If its bounds vary, the result says which lanes take part in the current iteration.
static IrExpr *begin_inner_for(Widener *w, IrStmt *loop) {
  IrBuilder *b = w->b;
  IrExpr *low = named(w, "low", loop->loop.low), *high = named(w, "high", loop->loop.high);
  if (low->lanes == 1 && high->lanes == 1) {
    ir_rename_value(&w->renaming, loop->loop.var, loop_begin_like(b, loop, low, high)->loop.var->ref);
    return NULL;
  }
  IrExpr *zero = ir_int(b->unit, 0);
  IrExpr *trips = ir_binary(OP_SUB, ir_max(splat(w, high), splat(w, low)), splat(w, low));
  trips = ir_let(b, "trips", w->mask ? ir_select(w->mask, trips, splat(w, zero)) : trips);
  IrExpr *longest = ir_let(b, "longest", lanes_reduce(b, OP_MAX, trips));
  IrExpr *common = zero;
  // The rows of a triangle differ only at their ends, and the rest of them needs no mask.
  const unsigned loops = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT);
  if (!w->mask && !has_length_from_data(loop) && !ir_escapes(loop->loop.body) &&
      !ir_contains(loop->loop.body, loops)) {
    common = ir_let(b, "shortest", lanes_reduce(b, OP_MIN, trips));
    begin_turns(w, loop, low, zero, common);
    widen_block(w, loop->loop.body);
    ir_end(b);
  }
  return ir_less(splat(w, begin_turns(w, loop, low, common, longest)), trips);
}

static void widen_inner_loop(Widener *w, IrStmt *loop) {
  IrBuilder *b = w->b;
  IrExpr *outer = w->mask, *running = NULL;
  IrStmt *exit = ir_escapes(loop->loop.body) ? ir_begin_scope(b) : NULL;
  if (loop->kind == STMT_FOR)
    running = begin_inner_for(w, loop);
  else
    ir_begin_repeat(b);
  if (exit) running = both(running, w->scope->alive);
  if (running) w->mask = ir_let(b, "active", both(outer, running));
  if (exit) {
    ir_begin_if(b, ir_not(ir_unary(OP_ANY, w->mask)));
    ir_leave(b, exit);
    ir_end(b);
  }
  widen_block(w, loop->loop.body);
  ir_end(b);
  if (exit) ir_end(b);
  w->mask = outer;
}

static void widen_scope(Widener *w, IrStmt *stmt) {
  IrExpr *everyone = splat(w, ir_bool(w->b->unit, true));
  Scope scope = {stmt, ir_cell(w->b, "alive", everyone), w->scope};
  w->scope = &scope;
  widen_block(w, stmt->scope.body);
  w->scope = scope.outer;
}

static void widen_leave(Widener *w, IrStmt *stmt) {
  IrExpr *staying = w->mask ? ir_not(w->mask) : splat(w, ir_bool(w->b->unit, false));
  for (const Scope *scope = w->scope; scope; scope = scope->outer) {
    ir_store(w->b, scope->alive, ir_and(scope->alive, staying));
    if (scope->source == stmt->leave.scope) break;
  }
}

static void widen_stmt(Widener *w, IrStmt *stmt) {
  w->b->span = stmt->span;
  w->b->origin = stmt->origin;
  switch (stmt->kind) {
  case STMT_LET:
    ir_rename_value(&w->renaming, stmt->let.var, named(w, stmt->let.var->name, stmt->let.value));
    break;
  case STMT_ALLOCATE: widen_allocate(w, stmt->let.var); break;
  case STMT_STORE:
  case STMT_UPDATE: widen_write(w, stmt); break;
  case STMT_COMBINE: widen_combine(w, stmt); break;
  case STMT_CHECK: widen_check(w, stmt); break;
  case STMT_IF: widen_if(w, stmt); break;
  case STMT_FOR:
  case STMT_REPEAT: widen_inner_loop(w, stmt); break;
  case STMT_SCOPE: widen_scope(w, stmt); break;
  case STMT_LEAVE: widen_leave(w, stmt); break;
  case STMT_PREFETCH:
    ir_emit(w->b, STMT_PREFETCH)->store.place = ir_renamed(&w->renaming, stmt->store.place);
    break;
  default: break; // A prepared loop holds no other kind.
  }
}

static void widen_block(Widener *w, IrBlock block) {
  int loaded = w->loaded.count;
  for (int i = 0; i < block.count; i++) {
    widen_stmt(w, block.items[i]);
    if (!ir_escapes(block_part(block, i, i + 1))) continue;
    widen_under(w, w->scope->alive, block_part(block, i + 1, block.count), false);
    break;
  }
  w->loaded.count = loaded;
}

// Each lane accumulates on its own.
static void start_accumulators(Widener *w, const Sharing *sharing) {
  EACH (accumulator, sharing->accumulators) {
    for (int i = 0; i < accumulator->cells.count; i++) {
      IrVar *cell = accumulator->cells.items[i]->var;
      IrVar *wide = ir_cell(w->b, cell->name, splat(w, accumulator_identity(accumulator, i)))->var;
      ir_rename_memory(&w->renaming, cell, wide);
      ir_map_set(&w->lanes.varying, cell, cell);
    }
  }
}

static void finish_accumulators(Widener *w, const Sharing *sharing) {
  EACH (accumulator, sharing->accumulators) {
    if (ir_has_var(w->lanes.scanned, accumulator->cells.items[0]->var)) continue;
    bool combines = accumulator->model->kind == STMT_COMBINE;
    IrExprs values = {0};
    EACH (cell, accumulator->cells) {
      IrExpr *wide = widen_access(w, *cell);
      PUSH(&w->b->unit->arena, values,
           combines ? spilled(w, wide) : lanes_reduce(w->b, accumulator->model->store.op, wide));
    }
    IrExpr *lane = combines ? begin_lanes(w) : NULL;
    EACH (value, values) *value = in_lane(*value, lane);
    accumulator_add(w->b, accumulator, accumulator->cells, values);
    if (combines) ir_end(w->b);
  }
}

static void mask_beyond(Widener *w, IrExpr *first, IrExpr *stop) {
  IrExpr *left = ir_cast(DOALL_I32, at_most(ir_sub(stop, first), w->lanes.count));
  IrExpr *numbers = ir_op(first->unit, OP_RAMP, DOALL_I32, w->lanes.count, NULL);
  w->mask = ir_let(w->b, "active", ir_less(numbers, splat(w, left)));
}

// Starts three loops, which take the even steps of each short stretch and then the odd ones.
static IrExpr *begin_alternating(IrBuilder *b, const char *name, IrExpr *start, IrExpr *stop, int64_t step) {
  const int64_t steps = 8;
  start = loop_begin_stepped(b, "stretch", start, stop, steps * step)->loop.var->ref;
  stop = ir_let(b, "stretch_end", ir_min(ir_plus(start, steps * step), stop));
  start = loop_begin_stepped(b, "first", start, ir_plus(start, 2 * step), step)->loop.var->ref;
  return loop_begin_stepped(b, name, start, stop, 2 * step)->loop.var->ref;
}

static void widen_range(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, int turns, IrExpr *start,
                        IrExpr *stop, bool masked) {
  Widener wideners[WIDEN_TURNS];
  Sharing sharing = sharing_of(loop);
  if (sharing.accumulators.count) ir_begin_if(b, ir_less(start, stop));
  for (Widener *w = wideners; w < wideners + turns; w++) {
    *w = (Widener){.vectoriser = v, .b = b, .lanes = lanes_of(v->core, loop), .region = region_of(loop)};
    w->lanes.count = lanes;
    start_accumulators(w, &sharing);
  }
  int64_t step = (int64_t)lanes * turns;
  bool alternates = !masked && lanes_overlap(loop);
  IrExpr *first;
  if (alternates)
    first = begin_alternating(b, loop->loop.var->name, start, stop, step);
  else
    first = loop_begin_stepped(b, loop->loop.var->name, start, stop, step)->loop.var->ref;
  for (Widener *w = wideners; w < wideners + turns; w++) {
    ir_rename_value(&w->renaming, loop->loop.var, ir_plus(first, (w - wideners) * lanes));
    if (masked) mask_beyond(w, first, stop);
    widen_block(w, loop->loop.body);
  }
  ir_end(b);
  slides_append(v->core, b, b->block->items[--b->block->count]);
  for (int outer = 0; alternates && outer < 2; outer++) ir_end(b);
  for (Widener *w = wideners + 1; w < wideners + turns; w++)
    EACH (accumulator, sharing.accumulators) {
      IrExpr *cell = accumulator->cells.items[0];
      ir_update(b, accumulator->model->store.op, widen_access(wideners, cell), widen_access(w, cell));
    }
  finish_accumulators(wideners, &sharing);
  if (sharing.accumulators.count) ir_end(b);
}

void widen_iterations(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, IrExpr *start,
                      IrExpr *stop) {
  widen_range(v, b, loop, lanes, 1, start, stop, false);
}

void widen_in_turns(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, int turns, IrExpr *start,
                    IrExpr *stop) {
  widen_range(v, b, loop, lanes, turns, start, stop, false);
}

void widen_few(const Vectoriser *v, IrBuilder *b, IrStmt *loop, int lanes, IrExpr *start, IrExpr *stop) {
  widen_range(v, b, loop, lanes, 1, start, stop, true);
}
