// A time loop often computes the inside of one array and copies it back to another. Where what is copied
// will be overwritten before it is read, a swap does as well, once the frames around it have been put right.
//
//   for t { v[inside] = f(u); u[inside] = v[inside] }
//   becomes   for t { v[inside] = f(u); exchange u[frame] with v[frame]; swap u with v }
//
//   for t { v = 0; v[inside] = f(u); ... }   becomes   for t { v[frame] = 0; v[inside] = f(u); ... }
#include "kernels/schedule/copies.h"

// An array of constant size that is smaller than this costs less to copy than to swap.
enum { SMALLEST_SWAPPED = 512 };

typedef struct {
  Unit *unit;
  IrFunction *function;
  IrStmt *loop;
  IrBlock *around; // the block that holds it
} Elision;

// A nest that does nothing but store to a box of one array.
typedef struct {
  IrStmt *loops[NEST_DEPTH];
  int depth;
  IrStmt *store;
  Margins margins;
} Sweep;

static bool find_sweep(IrStmt *stmt, Sweep *sweep) {
  sweep->depth = 0;
  for (; is_parallel(stmt) && stmt->loop.body.count == 1; stmt = stmt->loop.body.items[0]) {
    if (sweep->depth == NEST_DEPTH) return false;
    sweep->loops[sweep->depth++] = stmt;
  }
  if (!sweep->depth || stmt->kind != STMT_STORE) return false;
  sweep->store = stmt;
  IrExpr *elements = ir_int(stmt->store.place->unit, 1);
  const IrVar *array = stmt->store.place->var;
  for (int d = 0; d < array->rank; d++) elements = ir_mul(elements, array->extent[d]);
  int64_t count;
  return !(ir_as_int(elements, &count) && count < SMALLEST_SWAPPED) &&
         margins_of_place((IrBlock){sweep->loops, sweep->depth, 0}, stmt->store.place, &sweep->margins);
}

static int index_of_loop(const Elision *e) {
  int at = 0;
  while (e->around->items[at] != e->loop) at++;
  return at;
}

static void replace(Unit *unit, IrBlock *block, int from, int to, IrBlock replacement) {
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, NULL);
  ir_append_all(&b, block_part(*block, 0, from));
  ir_append_all(&b, replacement);
  ir_append_all(&b, block_part(*block, to, block->count));
  *block = result;
}

static bool same_subscripts(const IrExpr *a, const IrExpr *b) {
  if (a->kind != EXPR_LOAD || b->kind != EXPR_LOAD || a->count != b->count) return false;
  for (int d = 0; d < a->count; d++)
    if (!linear_same(a->operands[d], b->operands[d])) return false;
  return true;
}

// A nest of several copies, all at the same place, becomes one nest for each.
static void separate_copies(Unit *unit, IrBlock *body, int index) {
  if (!is_parallel(body->items[index])) return;
  Nest nest = nest_of(body->items[index], NEST_DEPTH);
  IrBlock copies = nest.body, nests = {0};
  if (copies.count < 2) return;
  EACH (copy, copies)
    if ((*copy)->kind != STMT_STORE || !same_subscripts((*copy)->store.place, copies.items[0]->store.place) ||
        !same_subscripts((*copy)->store.place, (*copy)->store.value) || !(*copy)->store.place->count)
      return;
  EACH (copy, copies) {
    nest.body = ir_only(copy);
    PUSH(&unit->arena, nests, nest_build(&nest));
    if (!find_sweep(nests.items[nests.count - 1], &(Sweep){0})) return;
  }
  replace(unit, body, index, index + 1, nests);
}

static IrStmt *allocation_in(IrBlock block, const IrVar *array) {
  EACH (stmt, block)
    if ((*stmt)->kind == STMT_ALLOCATE && (*stmt)->let.var == array) return *stmt;
  return NULL;
}

typedef struct {
  const IrVar *small;
  IrVar *large;
  const Margins *margins;
} Enlarging;

static IrExpr *enlarge_access(IrExpr *expr, void *context) {
  const Enlarging *e = context;
  if (expr->kind != EXPR_LOAD || expr->var != e->small) return expr;
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < expr->count; d++) subscripts[d] = ir_plus(expr->operands[d], e->margins->before[d]);
  return ir_load_at(e->large, subscripts, expr->span);
}

// A temporary that holds a slice takes the shape of the array that it is copied into.
static void enlarge_source(const Elision *e, const Sweep *copy) {
  IrExpr *to = copy->store->store.place, *from = copy->store->store.value;
  IrStmt *allocation = allocation_in(e->loop->loop.body, from->var);
  Margins own;
  if (!allocation || from->count != to->count || margins_are_none(&copy->margins) ||
      used_whole(e->loop->loop.body, from->var) ||
      !margins_of_place((IrBlock){(IrStmt **)copy->loops, copy->depth, 0}, from, &own) ||
      !margins_are_none(&own))
    return;
  Region region = region_of(e->loop);
  for (int d = 0; d < to->count; d++)
    if (!linear_same(ir_plus(from->operands[d], copy->margins.before[d]), to->operands[d]) ||
        !region_invariant(&region, to->var->extent[d]))
      return;
  IrVar *large = ir_new_array(e->unit, from->var->name, from->type, to->count, to->var->extent);
  large->temporary = from->var->temporary;
  allocation->let.var = large;
  ir_rewrite_block(e->loop->loop.body, enlarge_access, &(Enlarging){from->var, large, &copy->margins});
}

// What happens to an array after a statement of the loop.
typedef struct {
  Margins margins; // of what is overwritten or given up before any of the array is read
  bool may_end;    // the loop may end first
} Fate;

static bool find_fate(const Elision *e, int index, const IrVar *array, Fate *fate) {
  IrBlock body = e->loop->loop.body;
  *fate = (Fate){0};
  for (int next = index + 1; next < index + body.count; next++) {
    if (next == body.count && allocation_in(body, array)) break;
    IrStmt *stmt = body.items[next % body.count];
    if (ir_has_var(ir_effects(ir_only(&stmt)).read, array) || used_whole(ir_only(&stmt), array)) return false;
    fate->may_end |= next == body.count || ir_escapes(ir_only(&stmt));
    if (margins_overwritten(stmt, array, &fate->margins)) return true;
  }
  *fate = (Fate){0};
  return allocation_in(body, array);
}

static void end_loops(IrBuilder *b, const IrVar *array) {
  for (int d = 0; d < array->rank; d++) ir_end(b);
}

static void begin_frame(IrBuilder *b, const IrVar *array, const Margins *margins, IrExpr **subscripts) {
  margins_begin_loops(b, array, &(Margins){0}, subscripts);
  ir_begin_if(b, ir_not(margins_hold(array, margins, subscripts)));
}

// Before the swap, each array takes the elements that the other must keep.
static void exchange_frames(IrBuilder *b, IrVar *to, const Margins *copied, IrVar *from,
                            const Margins *lost) {
  Margins frame = margins_widest(copied, lost);
  if (margins_are_none(&frame)) return;
  IrExpr *subscripts[IR_MAX_RANK];
  begin_frame(b, to, &frame, subscripts);
  IrExpr *places[] = {ir_load(to, subscripts), ir_load(from, subscripts)};
  IrExpr *values[] = {ir_let(b, from->name, places[1]), ir_let(b, to->name, places[0])};
  const Margins *boxes[] = {lost, copied};
  for (int side = 0; side < 2; side++) {
    IrExpr *inside = margins_equal(boxes[side], &frame) ? ir_bool(b->unit, false)
                                                        : margins_hold(to, boxes[side], subscripts);
    ir_begin_if(b, ir_not(inside));
    ir_store(b, places[side], values[side]);
    ir_end(b);
  }
  ir_end(b);
  end_loops(b, to);
}

// The source of the last copy must get its elements back, if they can be seen after the loop.
static bool restore_after(const Elision *e, int index, const Sweep *copy, const Fate *fate) {
  IrStmt *loop = e->loop;
  IrVar *to = copy->store->store.place->var, *from = copy->store->store.value->var;
  IrEffects later = ir_effects(block_part(loop->loop.body, index + 1, loop->loop.body.count));
  Margins both = margins_widest(&copy->margins, &fate->margins);
  if (loop->kind != STMT_FOR || ir_escapes(loop->loop.body) || ir_has_var(later.written, to) ||
      ir_has_var(later.written, from) || allocation_in(loop->loop.body, to) ||
      !margins_equal(&both, &fate->margins))
    return false;
  IrBlock restoring = {0};
  IrBuilder b = ir_builder(e->unit, &restoring, copy->loops[0]);
  IrExpr *subscripts[IR_MAX_RANK];
  ir_begin_if(&b, ir_less(loop->loop.low, loop->loop.high));
  margins_begin_loops(&b, from, &fate->margins, subscripts);
  ir_store(&b, ir_load(from, subscripts), ir_load(to, subscripts));
  int at = index_of_loop(e);
  replace(e->unit, e->around, at + 1, at + 1, restoring);
  return true;
}

static bool can_swap(const IrExpr *to, const IrExpr *from) {
  if (!same_subscripts(to, from) || to->var == from->var || to->var->strided || from->var->strided)
    return false;
  for (int d = 0; d < to->count; d++)
    if (!linear_same(to->var->extent[d], from->var->extent[d])) return false;
  return true;
}

static bool swap_instead(const Elision *e, int index, const Sweep *copy, IrBuilder *b) {
  if (copy->store->store.value->kind != EXPR_LOAD || copy->store->store.place->var->strided) return false;
  enlarge_source(e, copy);
  IrExpr *to = copy->store->store.place, *from = copy->store->store.value;
  Fate fate;
  if (!can_swap(to, from) || !find_fate(e, index, from->var, &fate)) return false;
  if (fate.may_end && !allocation_in(e->loop->loop.body, from->var) &&
      live_after(e->function, e->loop, from->var) && !restore_after(e, index, copy, &fate))
    return false;
  exchange_frames(b, to->var, &copy->margins, from->var, &fate.margins);
  IrStmt *swap = ir_emit(b, STMT_SWAP);
  swap->whole.to = to->var;
  swap->whole.from = from->var;
  return true;
}

static void keep_to_frame(const Sweep *fill, const Margins *margins) {
  IrExpr *place = fill->store->store.place;
  IrBlock *innermost = &fill->loops[fill->depth - 1]->loop.body;
  *innermost = (IrBlock){0};
  IrBuilder inner = ir_builder(place->unit, innermost, fill->store);
  ir_begin_if(&inner, ir_not(margins_hold(place->var, margins, place->operands)));
  ir_append(&inner, fill->store);
}

static bool fill_frame_only(const Elision *e, int index, const Sweep *fill, IrBuilder *b) {
  IrExpr *place = fill->store->store.place;
  Fate fate;
  if (!margins_are_none(&fill->margins) || !find_fate(e, index, place->var, &fate) || fate.may_end)
    return false;
  keep_to_frame(fill, &fate.margins);
  ir_append(b, fill->loops[0]);
  return true;
}

// A work array needs no first value where the loop overwrites it, and nothing looks at it afterwards.
static void trim_earlier_fills(const Elision *e) {
  int at = index_of_loop(e);
  for (int index = 0; index < at; index++) {
    Sweep fill;
    if (!find_sweep(e->around->items[index], &fill) || !margins_are_none(&fill.margins)) continue;
    IrVar *array = fill.store->store.place->var;
    IrBlock between = block_part(*e->around, index + 1, at);
    Fate fate;
    if (!ir_has_var(ir_effects(between).read, array) && !used_whole(between, array) && !ir_escapes(between) &&
        find_fate(e, -1, array, &fate) && !live_after(e->function, e->loop, array))
      keep_to_frame(&fill, &fate.margins);
  }
}

static void elide_in_loop(const Elision *e) {
  IrBlock *body = &e->loop->loop.body;
  for (int index = 0; index < body->count; index++) {
    separate_copies(e->unit, body, index);
    Sweep sweep;
    IrBlock replacement = {0};
    IrBuilder b = ir_builder(e->unit, &replacement, body->items[index]);
    if (!find_sweep(body->items[index], &sweep)) continue;
    if (!swap_instead(e, index, &sweep, &b) && !fill_frame_only(e, index, &sweep, &b)) continue;
    replace(e->unit, body, index, index + 1, replacement);
    index += replacement.count - 1;
  }
  trim_earlier_fills(e);
}

static void elide_in_block(Unit *unit, IrFunction *function, IrBlock *block) {
  for (int index = 0; index < block->count; index++) {
    IrStmt *stmt = block->items[index];
    bool repeats = stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT;
    if (stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER) continue;
    if (repeats) elide_in_loop(&(Elision){unit, function, stmt, block});
    bool in_order = repeats || stmt->kind == STMT_IF || stmt->kind == STMT_SCOPE;
    for (int c = 0; in_order && ir_child(stmt, c); c++) elide_in_block(unit, function, ir_child(stmt, c));
  }
}

void elide_copies(Unit *unit, IrFunction *function) { elide_in_block(unit, function, &function->body); }
