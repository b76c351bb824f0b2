// An element that an array of indices chooses is often outside the cache, and a mispredicted branch keeps the
// core from reaching it early. So a loop asks for the one that is chosen some way further along the indices.
//
//   for e { s += x[column[e]] }
//
// becomes
//
//   for e { s += x[column[e]]; prefetch x[column[min(e + 32, last)]] }
#include "kernels/cpu/cpu.h"

enum { LOOK_AHEAD = 32, ROWS_AHEAD = 8, MOST_PREFETCHES = 4 };

typedef struct {
  const Region *region;
  const IrVar *var;
  int distance;
  bool found;
} Foresight;

static IrExpr *look_ahead(IrExpr *load, void *context) {
  Foresight *f = context;
  int64_t factor;
  IrExpr *rest;
  if (load->kind != EXPR_LOAD || load->count != 1 ||
      !linear_split(load->operands[0], f->var, &factor, &rest) || factor != 1 ||
      !region_invariant(f->region, ir_with_operands(load, &rest)))
    return load;
  f->found = true;
  IrExpr *ahead = ir_min(ir_plus(load->operands[0], f->distance), ir_plus(load->var->extent[0], -1));
  return ir_with_operands(load, &ahead);
}

// What a later iteration will touch in a row, if one load of an index says which. That is its first element,
// unless a loop goes `along` it.
static IrExpr *later_place(const Region *region, IrStmt *loop, const IrStmt *along, IrExpr *place) {
  if (!place->count || region_defines(region, place->var)) return NULL;
  IrExpr *subscripts[IR_MAX_RANK];
  Foresight f = {region, loop->loop.var, along ? ROWS_AHEAD : LOOK_AHEAD, false};
  for (int d = 0; d < place->count; d++) {
    IrExpr *subscript = along ? write_out_lets(along->loop.body, place->operands[d]) : place->operands[d];
    subscript = subscripts[d] = write_out_lets(loop->loop.body, subscript);
    if (!subscript) return NULL;
    if (along && d == place->count - 1) {
      if (subscript != along->loop.var->ref) return NULL;
      continue;
    }
    IrExpr *index = ir_is_op(subscript, OP_CAST) ? subscript->operands[0] : subscript;
    IrExpr *later = look_ahead(index, &f);
    if (later != index)
      subscripts[d] = ir_cast(DOALL_I64, later);
    else if (subscript->kind == EXPR_CONSTANT && f.found)
      subscripts[d] = ir_int(place->unit, 0);
    else if (ir_loads(subscript) || !region_invariant(region, subscript))
      return NULL;
  }
  return f.found ? ir_with_operands(place, subscripts) : NULL;
}

// The prefetches come last, once the iteration has shown that the array of indices is not empty.
void foresee_targets(const Core *core, IrStmt *loop) {
  const unsigned straight = IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_CHECK) |
                            IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE);
  Unit *unit = loop_unit(loop);
  IrBlock *body = &loop->loop.body;
  IrStmt *along =
      body->count && is_parallel(body->items[body->count - 1]) ? body->items[body->count - 1] : NULL;
  if (along) body = &along->loop.body;
  // A place that holds only some rows of the indices cannot look beyond them.
  if (unit->spread || ir_contains(*body, ~straight)) return;
  Region region = region_of(loop);
  IrExprs places = {0};
  Touches touches = touches_of(*body, NULL);
  EACH (touch, touches) {
    IrExpr *place = later_place(&region, loop, along, touch->place);
    if (place && places.count < MOST_PREFETCHES && !ir_has_expr(places, place))
      PUSH(&unit->arena, places, place);
  }
  if (!places.count) return;
  IrExpr *large = ir_bool(unit, false);
  EACH (place, places) {
    const IrVar *array = (*place)->var;
    large =
        ir_or(large, is_above(array_elements(array), core->level2_bytes / 2 / doall_type_size(array->type)));
  }
  IrBuilder b = ir_builder(unit, body, loop);
  if (!along) ir_begin_if(&b, large);
  EACH (place, places) ir_emit(&b, STMT_PREFETCH)->store.place = *place;
}
