#include "kernels/schedule/nest.h"

bool loop_constant_trips(const IrStmt *loop, int64_t *trips) {
  return ir_as_int(linear_tidy(ir_sub(loop->loop.high, loop->loop.low)), trips);
}

IrExpr *loop_trips(const IrStmt *loop) {
  IrExpr *low = loop->loop.low, *high = loop->loop.high;
  if (ir_is_int(low, 0)) return high->kind == EXPR_VALUE && high->var->is_size ? high : at_least(high, 0);
  return ir_binary(OP_SUB, ir_max(high, low), low);
}

bool loop_sweeps(const IrStmt *loop, IrExpr *subscript, IrExpr *extent) {
  int64_t factor;
  IrExpr *rest;
  if (!linear_split(subscript, loop->loop.var, &factor, &rest) || (factor != 1 && factor != -1)) return false;
  IrExpr *start = factor == 1 ? loop->loop.low : ir_plus(loop->loop.high, -1);
  return ir_is_int(linear_tidy(ir_substitute(subscript, loop->loop.var, start)), 0) &&
         linear_same(ir_sub(loop->loop.high, loop->loop.low), extent);
}

IrStmt *loop_clone(IrStmt *loop) { return ir_clone(loop_unit(loop), ir_only(&loop), NULL).items[0]; }

IrStmt *loop_begin_like(IrBuilder *b, const IrStmt *model, IrExpr *low, IrExpr *high) {
  IrStmt *loop = ir_begin_for(b, model->loop.var->name, low, high, model->loop.mode);
  loop->span = model->span;
  loop->origin = model->origin;
  loop->loop.source = model->loop.source;
  loop->loop.colliding = model->loop.colliding;
  return loop;
}

IrStmt *loop_begin_stepped(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high, int64_t step) {
  IrStmt *loop = ir_begin_for(b, name, low, high, LOOP_IN_ORDER);
  loop->loop.step = step;
  return loop;
}

IrStmt *loop_append_part(IrBuilder *b, IrStmt *loop, IrExpr *low, IrExpr *high) {
  IrStmt *part = loop_clone(loop);
  part->loop.low = low;
  part->loop.high = high;
  ir_append(b, part);
  return part;
}

IrStmt *scope_around(Unit *unit, IrBlock block) {
  IrStmt *scope = NEW(&unit->arena, IrStmt);
  scope->kind = STMT_SCOPE;
  scope->scope.body = block;
  return scope;
}

// A negative index is a huge unsigned one, so one comparison tests both ends.
IrExpr *place_in_bounds(IrExpr *place, int dimensions) {
  IrExpr *inside = ir_bool(place->unit, true);
  for (int d = 0; d < dimensions; d++) {
    IrExpr *index = ir_cast(DOALL_U64, place->operands[d]);
    inside = ir_and(inside, ir_less(index, ir_cast(DOALL_U64, place->var->extent[d])));
  }
  return inside;
}

static bool is_not_negative(IrExpr *expr) {
  int64_t value;
  return expr && ir_as_int(linear_tidy(expr), &value) && value >= 0 && value < DOALL_EXTENT_LIMIT;
}

bool place_exists(const Region *region, const IrExpr *place) {
  for (int d = 0; d < place->count; d++) {
    IrExpr *largest = region_bound(region, place->operands[d], true);
    if (!largest || !is_not_negative(ir_sub(place->var->extent[d], ir_plus(largest, 1))) ||
        !is_not_negative(region_bound(region, place->operands[d], false)))
      return false;
  }
  return true;
}

IrExpr *write_out_lets(IrBlock block, IrExpr *expr) {
  const int largest = 200;
  for (int i = block.count - 1; i >= 0 && expr; i--) {
    IrStmt *stmt = block.items[i];
    if (stmt->kind == STMT_LET) expr = ir_substitute(expr, stmt->let.var, stmt->let.value);
    if (expr_size(expr) > largest) expr = NULL;
  }
  return expr;
}

typedef struct {
  const IrVar *var;
  IrStmt *stmt;
  IrExpr *written;
  Touches found;
} Search;

static bool note_load(IrExpr *expr, void *context) {
  Search *search = context;
  if (expr->kind == EXPR_LOAD && (!search->var || expr->var == search->var))
    PUSH(&expr->unit->arena, search->found, (Touch){expr, search->stmt, expr == search->written});
  return false;
}

static void search_slot(IrExpr **slot, bool written, void *context) {
  ((Search *)context)->written = written ? *slot : NULL;
  ir_any_expr(*slot, note_load, context);
}

static bool search_stmt(IrStmt *stmt, void *context) {
  ((Search *)context)->stmt = stmt;
  ir_visit_slots(stmt, search_slot, context);
  return false;
}

Touches touches_of(IrBlock block, const IrVar *var) {
  Search search = {.var = var};
  ir_any_stmt(block, search_stmt, &search);
  return search.found;
}

bool is_read(IrBlock block, const IrVar *var) {
  Touches touches = touches_of(block, var);
  EACH (touch, touches)
    if (!touch->written) return true;
  return used_whole(block, var);
}

static void forget_if_named(IrVar **slot, bool written, void *context) {
  (void)written;
  const IrVar **wanted = context;
  if (*slot == *wanted) *wanted = NULL;
}

static bool names_whole(IrStmt *stmt, void *var) {
  if (stmt->kind == STMT_CLAIM && stmt->claim.operand && ir_mentions(stmt->claim.operand, var)) return true;
  ir_visit_wholes(stmt, forget_if_named, (void *)&var);
  return !var;
}

bool used_whole(IrBlock block, const IrVar *var) { return ir_any_stmt(block, names_whole, (void *)var); }

int touches_aligned(const Region *region, Touches touches, const IrVar *var) {
  if (!touches.count) return -1;
  IrExpr *first = touches.items[0].place;
  int d = region_moving_dimension(region, first, var);
  EACH (touch, touches)
    if (d < 0 || !linear_same(touch->place->operands[d], first->operands[d])) return -1;
  return d;
}

static bool meets(IrVars vars, const IrEffects *effects) {
  EACH (var, vars)
    if (ir_touches(effects, *var)) return true;
  return false;
}

bool must_precede(IrStmt *first, IrStmt *second) {
  IrEffects a = ir_effects(ir_only(&first)), b = ir_effects(ir_only(&second));
  bool defines = first->kind == STMT_LET || first->kind == STMT_ALLOCATE;
  return (defines && ir_touches(&b, first->let.var)) || meets(a.written, &b) || meets(b.written, &a);
}

// A let may move into the loop after it if that loop writes nothing that it reads.
static bool only_lets_before(IrBlock body) {
  if (body.count == 1) return true;
  Region inner = region_of(body.items[body.count - 1]);
  for (int i = 0; i < body.count - 1; i++)
    if (body.items[i]->kind != STMT_LET || !region_invariant(&inner, body.items[i]->let.value)) return false;
  return true;
}

Nest nest_where(IrStmt *loop, int most_depth, BoundTest *accepts) {
  Nest nest = {0};
  Region region = region_of(loop);
  IrBuilder b = ir_builder(loop_unit(loop), &nest.body, loop);
  for (;;) {
    nest.loops[nest.depth++] = loop;
    IrBlock body = loop->loop.body;
    IrStmt *inner = body.count ? body.items[body.count - 1] : NULL;
    if (nest.depth == most_depth || !inner || !is_parallel(inner) || !only_lets_before(body) ||
        !accepts(&nest, &region, inner->loop.low) || !accepts(&nest, &region, inner->loop.high)) {
      ir_append_all(&b, body);
      return nest;
    }
    ir_append_all(&b, block_part(body, 0, body.count - 1));
    loop = inner;
  }
}

static bool is_fixed(const Nest *so_far, const Region *region, IrExpr *bound) {
  (void)so_far;
  return region_invariant(region, bound);
}

Nest nest_of(IrStmt *loop, int most_depth) { return nest_where(loop, most_depth, is_fixed); }

Nest nest_apart(IrStmt *loop, int most_depth) {
  Nest nest = nest_of(loop, most_depth);
  for (int d = 1; d < nest.depth; d++)
    if (nest.loops[d]->loop.colliding) return nest_of(loop, d);
  return nest;
}

IrExpr *nest_trips(const Nest *nest) {
  IrExpr *trips = loop_trips(nest->loops[0]);
  for (int d = 1; d < nest->depth; d++) trips = ir_mul(trips, loop_trips(nest->loops[d]));
  return trips;
}

void nest_begin(IrBuilder *b, const Nest *nest, IrRenaming *renaming) {
  for (int d = 0; d < nest->depth; d++) {
    const IrStmt *model = nest->loops[d];
    IrStmt *loop = loop_begin_like(b, model, ir_renamed(renaming, model->loop.low),
                                   ir_renamed(renaming, model->loop.high));
    ir_rename_value(renaming, model->loop.var, loop->loop.var->ref);
  }
}

void nest_end(IrBuilder *b, const Nest *nest) {
  for (int d = 0; d < nest->depth; d++) ir_end(b);
}

IrStmt *nest_build(const Nest *nest) {
  IrBlock result = {0};
  IrBuilder b = ir_builder(loop_unit(nest->loops[0]), &result, nest->loops[0]);
  IrRenaming renaming = {0};
  nest_begin(&b, nest, &renaming);
  ir_append_all(&b, ir_clone(b.unit, nest->body, &renaming));
  return result.items[0];
}

Nest nest_sorted(const Nest *nest, const int *keys) {
  Nest sorted = *nest;
  for (int d = 0; d < nest->depth; d++) {
    int place = 0;
    for (int e = 0; e < nest->depth; e++) place += keys[e] < keys[d] || (keys[e] == keys[d] && e < d);
    sorted.loops[place] = nest->loops[d];
  }
  return sorted;
}

void nest_sort(const Nest *nest, const int *keys) {
  Nest sorted = nest_sorted(nest, keys);
  bool moved = false;
  for (int d = 0; d < nest->depth; d++) moved |= sorted.loops[d] != nest->loops[d];
  if (moved) *nest->loops[0] = *nest_build(&sorted);
}

IrStmt *nest_flatten(const Nest *nest) {
  IrBlock result = {0};
  IrBuilder b = ir_builder(loop_unit(nest->loops[0]), &result, nest->loops[0]);
  IrRenaming renaming = {0};
  IrStmt *flat = loop_begin_like(&b, nest->loops[0], ir_int(b.unit, 0), nest_trips(nest));
  for (int d = 0; d < nest->depth; d++) flat->loop.colliding |= nest->loops[d]->loop.colliding;
  nest_locate(&b, nest, flat->loop.var->ref, &renaming);
  ir_append_all(&b, ir_clone(b.unit, nest->body, &renaming));
  return flat;
}

void nest_locate(IrBuilder *b, const Nest *nest, IrExpr *flat, IrRenaming *renaming) {
  for (int d = nest->depth - 1; d >= 0; d--) {
    const IrStmt *loop = nest->loops[d];
    IrExpr *trips = loop_trips(loop);
    IrExpr *value = ir_add(loop->loop.low, d ? remainder_of(flat, trips) : flat);
    ir_rename_value(renaming, loop->loop.var, ir_let(b, loop->loop.var->name, value));
    if (d) flat = quotient(flat, trips);
  }
}

static bool accumulates_alike(const IrStmt *a, const IrStmt *b) {
  return a == b || (a->kind == STMT_UPDATE && b->kind == STMT_UPDATE && a->store.op == b->store.op);
}

static void classify_cell(Sharing *sharing, IrStmt *loop, IrVar *cell) {
  Touches touches = touches_of(loop->loop.body, cell);
  IrStmt *model = NULL;
  EACH (touch, touches)
    if (touch->written && touch->stmt->kind != STMT_STORE) model = touch->stmt;
  if (!model) {
    sharing->stores = true;
    return;
  }
  EACH (touch, touches)
    sharing->tangled |=
        touch->written ? !accumulates_alike(touch->stmt, model) : loop->loop.mode != LOOP_SCAN;
  if (model->kind == STMT_UPDATE) {
    Accumulator accumulator = {.model = model};
    PUSH(&cell->ref->unit->arena, accumulator.cells, cell->ref);
    PUSH(&cell->ref->unit->arena, sharing->accumulators, accumulator);
  } else if (model->combine.cells.items[0]->var == cell) {
    sharing->ordered |= !model->combine.combiner->commutative;
    PUSH(&cell->ref->unit->arena, sharing->accumulators, (Accumulator){model, model->combine.cells});
  }
}

Sharing sharing_of(IrStmt *loop) {
  Sharing sharing = {0};
  Region region = region_of(loop);
  EACH (var, region.written)
    if ((*var)->space == SPACE_CELL) classify_cell(&sharing, loop, *var);
  return sharing;
}

IrExpr *accumulator_identity(const Accumulator *accumulator, int index) {
  const IrStmt *model = accumulator->model;
  if (model->kind == STMT_COMBINE) return model->combine.combiner->identity.items[index];
  return ir_identity(model->store.place->unit, model->store.op, model->store.place->type);
}

void accumulator_add(IrBuilder *b, const Accumulator *accumulator, IrExprs cells, IrExprs values) {
  IrStmt *model = accumulator->model;
  if (model->kind == STMT_UPDATE) {
    ir_update(b, model->store.op, cells.items[0], values.items[0])->store.grouping = model->store.grouping;
    return;
  }
  IrStmt *copy = ir_clone(b->unit, ir_only(&model), NULL).items[0];
  for (int i = 0; i < cells.count; i++) {
    copy->combine.cells.items[i] = cells.items[i];
    copy->combine.values.items[i] = values.items[i];
  }
  ir_append(b, copy);
}

IrVars suspect_updates(IrStmt *loop) {
  IrVars suspects = {0};
  Region region = region_of(loop);
  EACH (array, region.written) {
    if (!(*array)->rank) continue;
    Touches updates = {0}, all = touches_of(loop->loop.body, *array);
    EACH (touch, all)
      if (touch->written && touch->stmt->kind == STMT_UPDATE) PUSH(&loop_unit(loop)->arena, updates, *touch);
    if (updates.count && touches_aligned(&region, updates, loop->loop.var) < 0) ir_add_var(&suspects, *array);
  }
  return suspects;
}
