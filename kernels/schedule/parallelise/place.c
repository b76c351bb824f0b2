// A wavefront changes the order of the iterations, which would change the winner among equal candidates. With
// the candidate in the high half of an integer and its iteration in the low, a plain maximum picks the same
// one.
//
//   for i, j { if x > best { best = x; at = i } }
//
// becomes
//
//   for i, j { packed max= (x, -iteration) }; if the x in packed > best { best = that x; at = its i }
#include "kernels/schedule/grid.h"
#include "kernels/schedule/parallelise/planner.h"

static const int64_t half = (int64_t)1 << 32;

typedef struct {
  IrStmt *outer, *inner, *branch;
  Contest contest;
  IrBlock stores; // of the branch, other than that of the candidate
} Packing;

// Whether the branch only notes, in cells that nothing else uses, values that follow from the iteration.
static bool notes_place(Packing *k) {
  Region region = region_of(k->outer);
  IrExpr *zero = ir_int(loop_unit(k->outer), 0);
  EACH (stmt, k->branch->branch.then) {
    if ((*stmt)->kind == STMT_LET) continue;
    IrStmt *store = contest_store(k->branch, *stmt);
    IrVar *cell = store ? store->store.place->var : NULL;
    if (!cell || cell->rank || region_defines(&region, cell)) return false;
    bool is_key = cell == k->contest.store->store.place->var;
    if (touches_of(k->outer->loop.body, cell).count != 1 + is_key) return false;
    if (is_key) continue;
    IrExpr *value =
        ir_substitute(ir_substitute(store->store.value, k->outer->loop.var, zero), k->inner->loop.var, zero);
    if (!region_invariant(&region, value)) return false;
    PUSH(&zero->unit->arena, k->stores, store);
  }
  return k->stores.count > 0;
}

static bool find_contest(Packing *k) {
  EACH (stmt, k->inner->loop.body) {
    if (!contest_of(*stmt, &k->contest)) continue;
    k->branch = *stmt;
    doall_type type = k->contest.store->store.place->type;
    return doall_type_is_integer(type) && (doall_type_size(type) < 4 || type == DOALL_I32) &&
           ir_is_bool(k->contest.guard, true) && !k->branch->branch.otherwise.count && notes_place(k);
  }
  return false;
}

// These two are their own inverses. Each makes what should win the larger, and a rank is never 0.
static IrExpr *oriented(const Packing *k, IrExpr *key) { return k->contest.upward ? key : ir_not(key); }
static IrExpr *ranked(const Packing *k, IrExpr *number) {
  return k->contest.ties ? number : ir_sub(ir_int(number->unit, half), number);
}

static void unpack(IrBuilder *b, const Packing *k, IrExpr *packed) {
  IrExpr *best = k->contest.store->store.place, *columns = loop_trips(k->inner);
  IrExpr *key = ir_let(b, "candidate",
                       ir_cast(best->type, oriented(k, ir_binary(OP_SHR, packed, ir_int(b->unit, 32)))));
  IrExpr *rank = ir_let(b, "rank", ir_and(packed, ir_int(b->unit, half - 1)));
  IrExpr *wins = ir_binary(k->contest.ties ? OP_LE : OP_LT, k->contest.upward ? best : key,
                           k->contest.upward ? key : best);
  ir_begin_if(b, ir_and(is_above(rank, 0), wins));
  ir_store(b, best, key);
  IrExpr *before = ir_plus(ranked(k, rank), -1);
  IrRenaming renaming = {0};
  ir_rename_value(&renaming, k->outer->loop.var,
                  ir_add(k->outer->loop.low, ir_binary(OP_FLOOR_DIV, before, columns)));
  ir_rename_value(&renaming, k->inner->loop.var,
                  ir_add(k->inner->loop.low, ir_binary(OP_MOD, before, columns)));
  ir_append_all(b, ir_clone(b->unit, k->stores, &renaming));
  ir_end(b);
}

IrStmt *pack_place(Planner *p, IrStmt *loop) {
  Packing k = {.outer = loop, .inner = grid_inner_loop(loop)};
  Region region = region_of(loop);
  if (!k.inner || !region_invariant(&region, k.inner->loop.low) ||
      !region_invariant(&region, k.inner->loop.high) || !find_contest(&k))
    return loop;
  IrBlock before = {0}, after = {0}, update = {0};
  IrBuilder b = ir_builder(p->unit, &before, k.branch);
  IrExpr *packed = ir_cell(&b, "packed", ir_int(p->unit, INT64_MIN)), *columns = loop_trips(k.inner);
  b.block = &after;
  unpack(&b, &k, packed);
  IrExpr *number = ir_plus(ir_add(ir_mul(iterations_before(loop), columns), iterations_before(k.inner)), 1);
  IrExpr *key = oriented(&k, ir_cast(DOALL_I64, k.contest.store->store.value));
  b.block = &update;
  *k.branch =
      *ir_update(&b, OP_MAX, packed, ir_or(ir_binary(OP_SHL, key, ir_int(p->unit, 32)), ranked(&k, number)));
  IrExpr *iterations = ir_binary(OP_MUL, ir_cast(DOALL_F64, loop_trips(loop)), ir_cast(DOALL_F64, columns));
  p->progress.needs = ir_less(iterations, ir_float(p->unit, DOALL_F64, (double)half));
  return plan_surround(loop, before, after);
}
