// Finds the loops that batch.c can run, and the slabs that their iterations work on.
#include "kernels/cpu/batch.h"

enum { SHORT_LOOP = 32, FEWEST_ELEMENTS = 8, MOST_SLABS = 12, LARGEST_PRODUCT = 16 };

IrExpr *slab_elements(const Slab *slab) {
  const IrVar *array = slab->first->var;
  IrExpr *elements = ir_int(slab->first->unit, 1);
  for (int d = slab->kept; d < array->rank; d++) elements = ir_mul(elements, array->extent[d]);
  return elements;
}

bool slab_holds(const Slab *slab, const IrExpr *place) {
  if (place->kind != EXPR_LOAD || place->var != slab->first->var) return false;
  for (int d = 0; d < slab->kept; d++)
    if (!linear_same(place->operands[d], slab->first->operands[d])) return false;
  return true;
}

typedef struct {
  const Core *core;
  const Nest *shared;
  Batch *batch;
  Region region;
  Lanes lanes;
} Search;

static bool is_steady(const Search *s, IrExpr *subscript) {
  return region_invariant(&s->region, subscript) && !ir_loads(subscript);
}

static bool share_subscript(const Search *s, Touches touches, int d) {
  IrExpr *subscript = touches.items[0].place->operands[d];
  EACH (touch, touches)
    if (!linear_same(touch->place->operands[d], subscript) ||
        (ir_is_int(subscript, 0) && place_may_run_on(touch->place)))
      return false;
  return is_steady(s, subscript);
}

// The slab that an access lies in. False unless the loop's variable picks it, in a dimension before the last.
static bool slab_around(const Search *s, Touches touches, IrExpr *place, Slab *slab) {
  int moving = region_moving_dimension(&s->region, place, s->batch->loop->loop.var);
  if (moving < 0 || moving == place->count - 1 || ir_loads(place->operands[moving])) return false;
  *slab = (Slab){.kept = moving + 1};
  while (slab->kept < place->count - 1 && share_subscript(s, touches, slab->kept)) slab->kept++;
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < place->count; d++) {
    if (d < moving && !is_steady(s, place->operands[d])) return false;
    subscripts[d] = d < slab->kept ? place->operands[d] : ir_int(place->unit, 0);
  }
  slab->first = ir_with_operands(place, subscripts);
  return true;
}

// Staging pays when inner loops walk over a slab, all lanes together, or straight code uses most of it.
static bool is_worth_staging(const Search *s, Touches touches, const Slab *slab) {
  int64_t elements, uses = 0;
  EACH (touch, touches) {
    if (!slab_holds(slab, touch->place)) continue;
    bool together = true, walks = false;
    for (int d = slab->kept; d < touch->place->count; d++) {
      together = together && !lanes_vary(&s->lanes, touch->place->operands[d]);
      walks = walks || !region_invariant(&s->region, touch->place->operands[d]);
    }
    if (together && walks) return true;
    uses += together;
  }
  return ir_as_int(slab_elements(slab), &elements) && elements >= FEWEST_ELEMENTS && 2 * uses >= elements;
}

// A slab is written back whole, so no other core may be writing any part of it.
static bool is_owned(const Search *s, const Slab *slab) {
  if (!s->shared || !s->shared->depth) return !s->shared;
  Touches touches = touches_of(s->shared->body, slab->first->var);
  Region region = region_of(s->shared->loops[0]);
  for (int k = 0; k < s->shared->depth && touches.count; k++) {
    int d = touches_aligned(&region, touches, s->shared->loops[k]->loop.var);
    if (d < 0 || d >= slab->kept) return false;
  }
  return true;
}

// Whether loops in a block, one for each dimension from `d` on, are sure to make a store to every element.
static bool fills(IrBlock block, const IrStmt *store, int d) {
  IrExpr *place = store->store.place;
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (ir_escapes(ir_only(item))) return false;
    if (d == place->count
            ? stmt == store
            : stmt->kind == STMT_FOR && loop_sweeps(stmt, place->operands[d], place->var->extent[d]) &&
                  fills(stmt->loop.body, store, d + 1))
      return true;
  }
  return false;
}

static bool is_filled(IrBlock body, const Slab *slab) {
  EACH (stmt, body) {
    Touches touches = touches_of(ir_only(stmt), slab->first->var);
    if (touches.count)
      return touches.count == 1 && touches.items[0].written && touches.items[0].stmt->kind == STMT_STORE &&
             fills(ir_only(stmt), touches.items[0].stmt, slab->kept);
  }
  return false;
}

static bool is_known(const Batch *batch, const IrExpr *place) {
  EACH (slab, batch->slabs)
    if (slab_holds(slab, place)) return true;
  return false;
}

// False if the array is written in a way that spoils the batch.
static bool add_slabs(Search *s, const IrVar *array) {
  IrBlock body = s->batch->loop->loop.body;
  Touches touches = touches_of(body, array);
  bool written = ir_has_var(s->region.written, array);
  EACH (touch, touches) {
    Slab slab;
    if (is_known(s->batch, touch->place) || !slab_around(s, touches, touch->place, &slab) ||
        !is_worth_staging(s, touches, &slab))
      continue;
    EACH (other, touches)
      if (written && !slab_holds(&slab, other->place)) return false;
    if (written && !is_owned(s, &slab)) return false;
    slab.written = written;
    slab.filled = written && is_filled(body, &slab);
    PUSH(&array->ref->unit->arena, s->batch->slabs, slab);
  }
  return true;
}

static bool note_private(IrStmt *stmt, void *batch) {
  if (stmt->kind != STMT_ALLOCATE || !stmt->let.var->rank) return false;
  ir_add_var(&((Batch *)batch)->privates, stmt->let.var);
  return stmt->let.var->rank > DOALL_MAX_RANK;
}

typedef struct {
  int depth;
  bool recurrent; // an innermost loop goes in order over the batch's data, with no long parallel loop around
                  // it
  bool stepwise;  // a loop that is in order holds others, as in a factorisation
  bool awkward;   // an innermost loop would not fill vectors
  bool unbounded; // a parallel loop may be long
} Shape;

static bool touches_batch(const Batch *batch, IrBlock block) {
  Touches touches = touches_of(block, NULL);
  EACH (touch, touches)
    if (is_known(batch, touch->place) || ir_has_var(batch->privates, touch->place->var)) return true;
  return false;
}

static bool may_be_long(const Search *s, const IrStmt *loop) {
  IrExpr *most = region_bound(&s->region, ir_sub(loop->loop.high, loop->loop.low), true);
  int64_t trips;
  return !most || !ir_as_int(most, &trips) || trips > SHORT_LOOP;
}

static void survey(const Search *s, Shape *shape, IrBlock block, int depth, bool under_parallel) {
  const unsigned loops = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT);
  if (depth > shape->depth) shape->depth = depth;
  EACH (item, block) {
    IrStmt *stmt = *item;
    bool is_loop = IR_KIND(stmt->kind) & loops, is_long = is_parallel(stmt) && may_be_long(s, stmt);
    if (is_loop && ir_contains(stmt->loop.body, loops)) {
      shape->stepwise |= !is_parallel(stmt);
    } else if (is_loop && !lanes_pay(s->core, stmt)) {
      shape->awkward = true;
      shape->recurrent |= !is_parallel(stmt) && !under_parallel && touches_batch(s->batch, stmt->loop.body);
    }
    shape->unbounded |= is_long;
    for (int c = 0; stmt->kind != STMT_COMBINE && ir_child(stmt, c); c++)
      survey(s, shape, *ir_child(stmt, c), depth + is_loop, under_parallel || is_long);
  }
}

static bool holds_matrices(const Batch *batch) {
  EACH (slab, batch->slabs)
    if (slab->first->count - slab->kept > 1) return true;
  EACH (array, batch->privates)
    if ((*array)->rank > 1) return true;
  return false;
}

static bool has_constant_sizes(const Batch *batch) {
  int64_t elements;
  EACH (slab, batch->slabs)
    if (!ir_as_int(slab_elements(slab), &elements)) return false;
  return batch->slabs.count > 0;
}

// Whether the slabs have rows that fill vectors anyway, and are few, or too large for the level 1 cache.
static bool has_whole_vectors(const Core *core, const Batch *batch) {
  int64_t bytes = 0, elements, row;
  EACH (slab, batch->slabs) {
    const IrVar *array = slab->first->var;
    if (!ir_as_int(slab_elements(slab), &elements) || !ir_as_int(array->extent[array->rank - 1], &row) ||
        row % lanes_in_register(core, array->type))
      return false;
    bytes += elements < INT32_MAX ? elements * doall_type_size(array->type) : INT32_MAX;
  }
  return bytes * batch->lanes > core->level1_bytes || loop_constant_trips(batch->loop, &(int64_t){0});
}

// Private arrays of constant size need no help to be widened.
static bool has_work_to_do(const Batch *batch) {
  EACH (array, batch->privates)
    if (lanes_array_is_large(*array)) return true;
  return batch->slabs.count > 0;
}

// A nest of long loops is cut up in every dimension, unless it has been launched whole.
static bool is_plain_nest(const Search *s, IrStmt *loop) {
  Nest nest = nest_of(loop, 2);
  return nest.depth > 1 && may_be_long(s, nest.loops[1]) &&
         !(s->shared && s->shared->depth == 1 && is_product(loop));
}

bool batch_find(const Core *core, const Nest *shared, IrStmt *loop, Batch *batch) {
  if (!is_parallel(loop) || loop->loop.colliding) return false;
  Search s = {core, shared, batch, region_of(loop), lanes_of(core, loop)};
  if (is_plain_nest(&s, loop)) return false;
  *batch = (Batch){.loop = loop, .lanes = s.lanes.count};
  if (ir_any_stmt(loop->loop.body, note_private, batch)) return false;
  IrEffects effects = ir_effects(loop->loop.body);
  EACH (var, effects.written) ir_add_var(&effects.read, *var);
  EACH (var, effects.read)
    if ((*var)->rank > 1 && (*var)->rank <= DOALL_MAX_RANK && !(*var)->strided && !add_slabs(&s, *var))
      return false;
  int64_t trips;
  if (!has_work_to_do(batch) || batch->slabs.count > MOST_SLABS ||
      (loop_constant_trips(loop, &trips) && trips < batch->lanes))
    return false;
  Shape shape = {0};
  survey(&s, &shape, loop->loop.body, 0, false);
  batch->recurrent = shape.recurrent || (shape.stepwise && !shape.unbounded);
  if (!shape.recurrent && !shape.stepwise && has_whole_vectors(core, batch)) return false;
  if (has_constant_sizes(batch) && !shape.unbounded && (!shape.depth || shape.awkward)) return true;
  return shape.recurrent || shape.stepwise || shape.depth > (holds_matrices(batch) ? 2 : 1);
}

IrExpr *batch_suits_products(const Core *core, IrStmt *loop) {
  Nest whole = nest_of(loop, 1);
  Batch batch;
  if (!batch_find(core, &whole, loop, &batch) || !holds_matrices(&batch))
    return ir_bool(loop_unit(loop), false);
  IrExpr *suits = is_above(loop_trips(loop), (int64_t)2 * batch.lanes);
  EACH (slab, batch.slabs)
    for (int d = slab->kept; d < slab->first->count; d++)
      suits = ir_and(suits, is_below(slab->first->var->extent[d], LARGEST_PRODUCT + 1));
  return suits;
}
