// Loops whose iterations update the same elements, such as histograms. There are four ways to run one:
//
//   sums:    each element of a tiny array is a reduction over the whole loop
//   copies:  each piece of the loop updates an array of its own, and the copies are merged afterwards
//   owners:  each worker reads the whole loop, and makes only the updates that fall in its share of the array
//   atomics: every update is atomic; a GPU makes those of a small array in local memory first
#include "kernels/cpu/cpu.h"
#include "kernels/gpu/gpu.h"
#include "kernels/map/map.h"

// Float updates of one element wait for each other, so a small array gets several copies in each piece.
enum { SMALL_ARRAY = 1024, INTERLEAVED_COPIES = 4 };
enum { TINY_ARRAY = 4, FEW_CORES = 4, LIGHT_ITERATION = 100, UNEVEN_TURNS = 64 };
enum { WORK_PER_CACHED_COPY = 32, WORK_PER_LARGE_COPY = 200 }; // of one element

// The operator of the updates, if the loop does nothing else with the array.
static bool only_updates(IrStmt *loop, const IrVar *array, IrOp *op) {
  Touches touches = touches_of(loop->loop.body, array);
  *op = touches.items[0].stmt->kind == STMT_UPDATE ? touches.items[0].stmt->store.op : OP_ADD;
  EACH (touch, touches)
    if (!touch->written || touch->stmt->kind != STMT_UPDATE || touch->stmt->store.op != *op) return false;
  return true;
}

static void begin_elements(IrBuilder *b, const IrVar *array, IrExpr **subscripts) {
  for (int d = 0; d < array->rank; d++)
    subscripts[d] =
        ir_begin_for(b, "bin", ir_int(b->unit, 0), array->extent[d], LOOP_PARALLEL)->loop.var->ref;
}

static void end_elements(IrBuilder *b, const IrVar *array) {
  for (int d = 0; d < array->rank; d++) ir_end(b);
}

static void merge_copies(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVar *array, IrVar *copies, IrOp op) {
  IrBlock merge = {0};
  IrBuilder inner = ir_builder(m->unit, &merge, loop);
  IrExpr *subscripts[IR_MAX_RANK];
  begin_elements(&inner, array, subscripts + 1);
  IrExpr *total = ir_cell(&inner, "total", ir_load(array, subscripts + 1));
  IrLoopMode mode = m->target->mapping == MAPPING_GPU ? LOOP_PARALLEL : LOOP_IN_ORDER;
  subscripts[0] = ir_begin_for(&inner, "copy", ir_int(m->unit, 0), copies->extent[0], mode)->loop.var->ref;
  ir_update(&inner, op, total, ir_load(copies, subscripts));
  ir_end(&inner);
  ir_store(&inner, ir_load(array, subscripts + 1), total);
  map_launch(m, b, merge.items[0]);
}

static void launch_with_copies(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVars arrays, IrExpr *pieces,
                               IrExpr *interleaved) {
  // Where iterations differ in length, as in a triangle, the pieces take turns.
  IrExpr *turns =
      ir_int(m->unit, m->target->mapping == MAPPING_CPU && cpu_is_uneven(loop) ? UNEVEN_TURNS : 1);
  IrExpr *length = ir_let(b, "piece_length", ceiling_div(loop_trips(loop), ir_mul(pieces, turns)));
  IrBlock pass = {0};
  IrBuilder inner = ir_builder(m->unit, &pass, loop);
  IrExpr *piece = ir_begin_for(&inner, "piece", ir_int(m->unit, 0), pieces, LOOP_PARALLEL)->loop.var->ref;
  IrExpr *first = ir_mul(piece, interleaved);
  IrStmt *part = loop_clone(loop);
  IrVars copies = {0};
  IrOp op;
  EACH (array, arrays) {
    only_updates(loop, *array, &op);
    IrVar *copy = ir_allocate(b, array_copies(*array, ir_mul(pieces, interleaved)));
    ir_add_var(&copies, copy);
    IrExpr *subscripts[IR_MAX_RANK];
    subscripts[0] =
        ir_begin_for(&inner, "copy", first, ir_add(first, interleaved), LOOP_IN_ORDER)->loop.var->ref;
    begin_elements(&inner, *array, subscripts + 1);
    ir_store(&inner, ir_load(copy, subscripts), ir_identity(m->unit, op, copy->type));
    end_elements(&inner, *array);
    order_loops(inner.block->items[0]);
    ir_end(&inner);
    IrExpr *turn = ir_is_int(interleaved, 1) ? ir_int(m->unit, 0)
                                             : ir_and(part->loop.var->ref, ir_plus(interleaved, -1));
    array_redirect(part->loop.body, *array, copy, ir_add(first, turn));
  }
  IrExpr *number = piece;
  if (!ir_is_int(turns, 1))
    number = ir_add(
        ir_mul(ir_begin_for(&inner, "turn", ir_int(m->unit, 0), turns, LOOP_IN_ORDER)->loop.var->ref, pieces),
        piece);
  part->loop.low = ir_add(loop->loop.low, ir_mul(number, length));
  part->loop.high = ir_min(ir_add(part->loop.low, length), loop->loop.high);
  ir_append(&inner, part);
  map_launch_pieces(m, b, pass.items[0]);
  for (int i = 0; i < arrays.count; i++) {
    only_updates(loop, arrays.items[i], &op);
    merge_copies(m, b, loop, arrays.items[i], copies.items[i], op);
  }
}

// Keeps only the updates of `array` whose first subscript is among `count` from `first` on.
static void keep_to_share(IrBlock block, const IrVar *array, IrExpr *first, IrExpr *count) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) keep_to_share(*child, array, first, count);
    if (stmt->kind != STMT_UPDATE || stmt->store.place->var != array) continue;
    IrBlock guarded = {0};
    IrBuilder b = ir_builder(first->unit, &guarded, stmt);
    IrExpr *offset = ir_sub(stmt->store.place->operands[0], first);
    *item = ir_begin_if(&b, ir_less(ir_cast(DOALL_U64, offset), ir_cast(DOALL_U64, count)));
    ir_append(&b, stmt);
  }
}

static void launch_with_owners(const Mapper *m, IrBuilder *b, IrStmt *loop, const IrVar *array) {
  IrBlock pass = {0};
  IrBuilder inner = ir_builder(m->unit, &pass, loop);
  IrExpr *owners = ir_let(b, "owners", workers(m->unit));
  IrExpr *share = ir_let(b, "share", ceiling_div(array->extent[0], owners));
  IrExpr *owner = ir_begin_for(&inner, "owner", ir_int(m->unit, 0), owners, LOOP_PARALLEL)->loop.var->ref;
  IrStmt *whole = loop_append_part(&inner, loop, loop->loop.low, loop->loop.high);
  keep_to_share(whole->loop.body, array, ir_mul(owner, share), share);
  map_launch_pieces(m, b, pass.items[0]);
}

static void launch_as_sums(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVar *array) {
  IrOp op;
  only_updates(loop, array, &op);
  IrBlock pass = {0};
  IrBuilder inner = ir_builder(m->unit, &pass, loop);
  IrExpr *bin;
  begin_elements(&inner, array, &bin);
  IrExpr *total = ir_cell(&inner, "total", ir_identity(m->unit, op, array->type));
  IrStmt *whole = loop_append_part(&inner, loop, loop->loop.low, loop->loop.high);
  whole->loop.colliding = false;
  keep_to_share(whole->loop.body, array, bin, ir_int(m->unit, 1));
  Touches updates = touches_of(whole->loop.body, array);
  EACH (update, updates) update->stmt->store.place = total;
  ir_update(&inner, op, IR_AT(array, bin), total);
  Nest bins = nest_of(pass.items[0], 1);
  Fold fold;
  fold_find(&bins, &fold);
  fold_split(m, b, &fold);
}

static bool mark_atomic(IrStmt *stmt, void *arrays) {
  if (stmt->kind == STMT_FOR) stmt->loop.colliding = false;
  if (stmt->kind == STMT_UPDATE && ir_has_var(*(IrVars *)arrays, stmt->store.place->var))
    stmt->store.atomic = true;
  return false;
}

static void launch_with_atomics(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVars arrays) {
  loop = loop_clone(loop);
  // A loop inside may collide on another array, and then has to stay in one piece.
  Nest nest = nest_of(loop, NEST_DEPTH);
  for (int d = 1; d < nest.depth; d++) {
    Region region = region_of(loop);
    IrVars more = nest.loops[d]->loop.colliding ? suspect_updates(nest.loops[d]) : (IrVars){0};
    EACH (array, more)
      if (!region_defines(&region, *array)) ir_add_var(&arrays, *array);
  }
  ir_any_stmt(ir_only(&loop), mark_atomic, &arrays);
  bool copyable = m->target->mapping == MAPPING_GPU;
  IrOp op;
  EACH (array, arrays) copyable &= only_updates(loop, *array, &op);
  if (copyable)
    gpu_launch_atomic(m, b, loop, arrays);
  else
    map_launch(m, b, loop);
}

// Atomic float updates land in any order, which the language allows only where data chooses the element.
static bool must_repeat(IrStmt *loop, IrVars arrays) {
  EACH (array, arrays) {
    Touches touches = touches_of(loop->loop.body, *array);
    EACH (touch, touches) {
      if (!touch->written || !doall_type_is_float((*array)->type)) continue;
      IrExpr *place = write_out_lets(nest_of(loop, NEST_DEPTH).body, touch->place);
      bool by_data = !place;
      for (int d = 0; place && d < place->count; d++) by_data |= ir_loads(place->operands[d]);
      if (!by_data) return true;
    }
  }
  return false;
}

// For an array that is too large to copy. Owners all do the whole loop's work, and atomics are slow, so on a
// few cores one core alone is often quicker.
static void launch_in_place(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVars arrays, IrExpr *light,
                            bool alone) {
  Unit *unit = m->unit;
  IrExpr *many = m->target->always_launch ? ir_bool(unit, true) : is_above(workers(unit), FEW_CORES);
  bool atomics = !must_repeat(loop, arrays);
  if (alone) {
    IrVar *array = arrays.items[0];
    IrExpr *uncached =
        is_above(array_elements(array), m->target->device.last_level_bytes / doall_type_size(array->type));
    ir_begin_if(b, ir_and(light, ir_or(many, uncached)));
    launch_with_owners(m, b, loop, array);
    ir_begin_else(b);
  }
  ir_begin_if(b, atomics ? ir_or(many, ir_not(light)) : ir_bool(unit, false));
  if (atomics) launch_with_atomics(m, b, loop, arrays);
  ir_begin_else(b);
  vectorise(&(Vectoriser){.core = &m->target->host}, b, loop_clone(loop));
  ir_end(b);
  if (alone) ir_end(b);
}

static void launch_on_cpu(const Mapper *m, IrBuilder *b, IrStmt *loop, IrVars arrays, IrExpr *elements) {
  Unit *unit = m->unit;
  IrVar *first = arrays.items[0];
  // Sums and owners both run the loop several times, so it must do nothing else.
  bool alone = region_of(loop).written.count == 1;
  Touches updates = touches_of(loop->loop.body, first);
  EACH (update, updates)
    alone &= !ir_is_int(update->place->operands[0], 0) || !place_may_run_on(update->place);
  bool sums =
      alone && first->rank == 1 && !ir_contains(loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT));
  IrExpr *work = ir_let(b, "work", work_of_loop(loop));
  IrExpr *light =
      ir_let(b, "light", ir_less(work, ir_cast(DOALL_F64, ir_times(loop_trips(loop), LIGHT_ITERATION))));
  if (sums) {
    ir_begin_if(b, ir_and(ir_and(is_above(elements, 0), is_below(elements, TINY_ARRAY)), light));
    launch_as_sums(m, b, loop, first);
    ir_begin_else(b);
  }
  // Copies must be few beside the work, or they cost more time and memory than they save.
  IrExpr *copied = ir_mul(elements, workers(unit));
  IrExpr *cached = is_below(copied, m->target->device.last_level_bytes / doall_type_size(first->type));
  IrExpr *each = ir_select(cached, ir_int(unit, WORK_PER_CACHED_COPY), ir_int(unit, WORK_PER_LARGE_COPY));
  IrExpr *merging = ir_cast(DOALL_F64, ir_mul(copied, each));
  ir_begin_if(b, ir_or(ir_less(merging, work), is_below(elements, 8 * (int64_t)SMALL_ARRAY)));
  bool by_data = doall_type_is_float(first->type) && !must_repeat(loop, arrays);
  IrExpr *crowded = by_data ? is_below(elements, SMALL_ARRAY) : ir_bool(unit, false);
  IrExpr *interleaved = ir_select(crowded, ir_int(unit, INTERLEAVED_COPIES), ir_int(unit, 1));
  launch_with_copies(m, b, loop, arrays, ir_let(b, "pieces", workers(unit)),
                     ir_let(b, "interleaved", interleaved));
  ir_begin_else(b);
  launch_in_place(m, b, loop, arrays, light, alone);
  ir_end(b);
  if (sums) ir_end(b);
}

void collide_launch(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Unit *unit = m->unit;
  bool on_cpu = m->target->mapping == MAPPING_CPU, copyable = true;
  loop = loop_clone(loop);
  IrVars arrays = suspect_updates(loop);
  IrExpr *elements = ir_int(unit, 0);
  EACH (array, arrays) {
    IrOp op;
    copyable &= only_updates(loop, *array, &op);
    elements = ir_add(elements, array_elements(*array));
  }
  bool repeats = must_repeat(loop, arrays);
  if (!arrays.count || (!repeats && (!copyable || !on_cpu))) {
    launch_with_atomics(m, b, loop, arrays);
  } else if (!copyable) {
    vectorise(&(Vectoriser){.core = &m->target->host}, b, loop);
  } else if (!on_cpu) {
    const int64_t room = 1 << 24;
    IrExpr *pieces = ir_min(quotient(ir_int(unit, room), at_least(elements, 1)), loop_trips(loop));
    launch_with_copies(m, b, loop, arrays, ir_let(b, "pieces", at_least(at_most(pieces, 4096), 1)),
                       ir_int(unit, 1));
  } else {
    launch_on_cpu(m, b, loop, arrays, elements);
  }
}
