// Atomic updates of a small array go to the work-group's own copies of it, in local memory:
//
//   for i { h[key[i]] += 1 }
//
// becomes
//
//   copies = 0; barrier; for i in the group's share { copies[key[i], item % count] += 1 }; barrier
//   for bin { h[bin] += the sum of its copies }
//
// The copies of a bin are neighbours, so with a warp's worth of them no two items of a warp meet in a bank.
#include "kernels/gpu/kernels.h"

typedef struct {
  IrVar *array, *copies;
  IrOp op;
  IrExpr *bits; // the logarithm of the number of copies
} Bins;

// Local memory has no fast 64-bit addition, and a group that counts its iterations stays far below 2^32.
static bool only_counts(const Nest *nest, const IrVar *array) {
  Touches touches = touches_of(nest->body, array);
  EACH (touch, touches) {
    IrExpr *value = touch->stmt->store.value;
    if (touch->stmt->store.op != OP_ADD || value->kind != EXPR_CONSTANT || value->constant.u64 != 1)
      return false;
  }
  EACH (stmt, nest->body)
    if (touches_of(ir_only(stmt), array).count &&
        ir_contains(ir_only(stmt), IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)))
      return false;
  return doall_type_is_integer(array->type) && doall_type_size(array->type) == 8;
}

static doall_type type_of_copies(const Nest *nest, const IrVar *array) {
  return only_counts(nest, array) ? DOALL_U32 : array->type;
}

static int64_t capacity(const Mapper *m, const Nest *nest, IrVars arrays, const IrVar *array) {
  int64_t exchanged = grid_exchange_bytes(sharing_of(nest->loops[0])) * flat_group_size(m, nest);
  int64_t bytes = target_setting(m->target, SETTING_HISTOGRAM_BYTES);
  while (bytes * arrays.count > m->target->local_bytes - exchanged - WIDE_BYTES * (int64_t)arrays.count)
    bytes /= 2;
  return bytes / doall_type_size(type_of_copies(nest, array));
}

IrExpr *histogram_fits(const Mapper *m, const Nest *nest, IrVars arrays) {
  const int64_t most_trips = 1 << 24;
  IrExpr *trips = nest_trips(nest);
  IrExpr *fits = ir_bool(m->unit, arrays.count && !sharing_of(nest->loops[0]).ordered);
  EACH (array, arrays) {
    if ((*array)->strided) return ir_bool(m->unit, false);
    IrExpr *elements = array_elements(*array);
    fits = ir_and(fits,
                  ir_and(is_below(elements, capacity(m, nest, arrays, *array) + 1), is_above(elements, 0)));
    if (only_counts(nest, *array))
      fits = ir_and(fits, is_below(trips, most_trips * target_setting(m->target, SETTING_BUSY_GROUPS)));
  }
  // A few long iterations need the parallelism inside them more.
  bool has_loops = ir_contains(nest->body, IR_KIND(STMT_FOR)) && !m->target->always_launch;
  return has_loops ? ir_and(fits, is_above(trips, gpu_busy_items(m) / WARP)) : fits;
}

static IrExpr *begin_shared_loop(Grid *g, const char *name, IrExpr *count) {
  return loop_begin_stepped(&g->b, name, g->item, count, g->size)->loop.var->ref;
}

static Bins prepare_bins(Grid *g, const Nest *nest, IrVars arrays, IrVar *array, IrStmt *loop) {
  Unit *unit = g->b.unit;
  int64_t room = capacity(g->mapper, nest, arrays, array);
  IrExpr *elements = array_elements(array);
  Touches updates = touches_of(loop->loop.body, array);
  Bins bins = {.array = array, .op = updates.items[0].stmt->store.op};
  bins.copies = grid_local(g, "copies", type_of_copies(nest, array), 1, &room);
  bins.bits = ir_let(g->host, "copy_bits",
                     at_most(ir_sub(ir_int(unit, log2_of(room)), bits_for(elements)), log2_of(WARP)));
  IrExpr *count = ir_let(&g->b, "copy_count", shifted_up(ir_int(unit, 1), bins.bits));
  IrExpr *slot = begin_shared_loop(g, "slot", ir_mul(elements, count));
  ir_store(&g->b, IR_AT(bins.copies, slot), ir_identity(unit, bins.op, bins.copies->type));
  ir_end(&g->b);
  EACH (update, updates) update->stmt->store.value = ir_cast(bins.copies->type, update->stmt->store.value);
  index_relocate(loop->loop.body, array, bins.copies,
                 ir_let(&g->b, "copy", ir_and(g->item, ir_plus(count, -1))), count);
  return bins;
}

// Each item starts at another copy, and so in another bank.
static void merge_bins(Grid *g, const Bins *bins) {
  IrBuilder *b = &g->b;
  IrExpr *subscripts[IR_MAX_RANK], *identity = ir_identity(b->unit, bins->op, bins->array->type);
  IrExpr *count = shifted_up(ir_int(b->unit, 1), bins->bits);
  IrExpr *bin = begin_shared_loop(g, "bin", array_elements(bins->array)),
         *total = ir_cell(b, "total", identity);
  IrExpr *turn = ir_begin_for(b, "turn", ir_int(b->unit, 0), count, LOOP_IN_ORDER)->loop.var->ref;
  IrExpr *slot = ir_add(ir_mul(bin, count), ir_and(ir_add(turn, bin), ir_plus(count, -1)));
  ir_update(b, bins->op, total, ir_cast(total->type, IR_AT(bins->copies, slot)));
  ir_end(b);
  for (int d = 0; d < bins->array->rank; d++)
    subscripts[d] = d == bins->array->rank - 1 ? bin : ir_int(b->unit, 0);
  // A float sum of +0 equals the identity, -0, but may still change a sign.
  IrExpr *sides[] = {total, identity};
  for (int i = 0; i < 2 && doall_type_is_float(total->type); i++)
    sides[i] = ir_op(b->unit, OP_BITS, total->type == DOALL_F32 ? DOALL_I32 : DOALL_I64, 1, &sides[i]);
  ir_begin_if(b, ir_binary(OP_NE, sides[0], sides[1]));
  ir_update(b, bins->op, ir_load(bins->array, subscripts), total)->store.atomic = true;
  ir_end(b);
  ir_end(b);
}

void histogram_launch(const Mapper *m, IrBuilder *b, const Nest *nest, IrVars arrays) {
  Grid g;
  grid_open(&g, m, b, nest->loops[0], flat_group_size(m, nest), true);
  g.kernel.kind = "bins";
  IrStmt *loop = flat_loop(&g, nest);
  LIST(Bins) all = {0};
  EACH (array, arrays) PUSH(&m->unit->arena, all, prepare_bins(&g, nest, arrays, *array, loop));
  grid_barrier(&g);
  flat_append(&g, loop, ir_int(m->unit, target_setting(m->target, SETTING_BUSY_GROUPS)));
  grid_barrier(&g);
  EACH (bins, all) merge_bins(&g, bins);
  grid_close(&g);
}
