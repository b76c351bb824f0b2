// Two loops that read an array along the outer one. Square tiles of it are loaded by rows and turned over in
// registers, so that the inner loop can read them as vectors.
//
//   for i, j { b[i, j] = a[j, i] }   becomes   for tiles { t = transposed a[tile]; for i, j in tile { b[i, j]
//   = t[i, j] } }
#include "kernels/cpu/stage.h"

// Several tiles along the outer loop go together, so that each visit to a row reads a run of cache lines.
enum { RUN_BYTES = 256 };

static bool can_stage(const Nest *nest, const Region *region, IrExpr *load) {
  IrVar *outer = nest->loops[0]->loop.var, *inner = nest->loops[1]->loop.var;
  int64_t factor;
  IrExpr *rest, *zero = ir_int(load->unit, 0);
  if (load->count < 2 || load->var->strided ||
      !linear_split(load->operands[load->count - 1], outer, &factor, &rest) || factor != 1 ||
      ir_mentions(rest, inner) || !ir_mentions(load, inner))
    return false;
  for (int d = 0; d < load->count; d++)
    if (ir_loads(load->operands[d]) || (d < load->count - 1 && ir_mentions(load->operands[d], outer)))
      return false;
  return region_invariant(region, ir_substitute(ir_substitute(load, outer, zero), inner, zero));
}

// The loads to turn over. They are read early, so the body must be straight, with nothing that could guard
// them.
static IrExprs staged_loads(IrStmt *loop, Nest *nest) {
  IrExprs loads = {0};
  if (!is_parallel(loop)) return loads;
  *nest = nest_of(loop, 2);
  if (nest->depth < 2 || sharing_of(loop).accumulators.count || sharing_of(loop).tangled) return loads;
  EACH (stmt, nest->body)
    if ((*stmt)->kind != STMT_LET && (*stmt)->kind != STMT_STORE && (*stmt)->kind != STMT_UPDATE)
      return loads;
  Region region = region_of(loop);
  Touches touches = touches_of(nest->body, NULL);
  EACH (touch, touches) {
    bool known = false;
    EACH (load, loads) known |= ir_equal(*load, touch->place);
    if (!known && !touch->written && can_stage(nest, &region, touch->place))
      PUSH(&touch->place->unit->arena, loads, touch->place);
  }
  return loads;
}

int transpose_side(const Core *core, IrStmt *loop) {
  Nest nest;
  IrExprs loads = staged_loads(loop, &nest);
  if (!loads.count) return 0;
  int side = lanes_in_register(core, loads.items[0]->type);
  int64_t trips;
  for (int d = 0; d < 2; d++)
    while (loop_constant_trips(nest.loops[d], &trips) && side > trips && side > 1) side /= 2;
  return side > 1 ? side : 0;
}

static IrVar *stage_tile(IrBuilder *b, const Nest *nest, IrExpr *load, IrExpr *const corner[2], int side) {
  IrVar *tile = array_on_stack(b, "tile", load->type, 2, (int64_t[]){side, side});
  Staging s = stage_create(b->unit);
  load = ir_substitute(load, nest->loops[0]->loop.var, ir_add(corner[0], s.step->ref));
  s.home = ir_substitute(load, nest->loops[1]->loop.var, ir_add(corner[1], s.lane->ref));
  s.staged = IR_AT(tile, s.step->ref, s.lane->ref);
  stage_square(b, &s, STAGE_IN, ir_int(b->unit, 0), ir_int(b->unit, 0), side);
  return tile;
}

typedef struct {
  IrExpr *load, *staged;
} Replacement;

static IrExpr *read_tile(IrExpr *expr, void *context) {
  Replacement *replacement = context;
  return ir_equal(expr, replacement->load) ? replacement->staged : expr;
}

static void run_tile(const Vectoriser *v, IrBuilder *b, const Nest *nest, IrExprs loads,
                     IrExpr *const corner[2], int side) {
  IrVar *outer = nest->loops[0]->loop.var, *inner = nest->loops[1]->loop.var;
  IrBlock body = ir_clone(b->unit, nest->body, NULL), row = {0};
  EACH (load, loads) {
    IrVar *tile = stage_tile(b, nest, *load, corner, side);
    IrExpr *staged = IR_AT(tile, ir_sub(outer->ref, corner[0]), ir_sub(inner->ref, corner[1]));
    ir_rewrite_block(body, read_tile, &(Replacement){*load, staged});
  }
  IrRenaming renaming = {0};
  ir_rename_value(&renaming, outer,
                  loop_begin_stepped(b, outer->name, corner[0], ir_plus(corner[0], side), 1)->loop.var->ref);
  IrBuilder aside = ir_builder(b->unit, &row, nest->loops[1]);
  IrStmt *across = loop_begin_like(&aside, nest->loops[1], corner[1], ir_plus(corner[1], side));
  ir_rename_value(&renaming, inner, across->loop.var->ref);
  across->loop.body = ir_clone(b->unit, body, &renaming);
  widen_loop(v, b, across, side);
  ir_end(b);
}

static void run_edge(IrBuilder *b, const Nest *nest, IrExpr *top, IrExpr *bottom, IrExpr *left) {
  IrStmt *edge = nest_build(nest);
  edge->loop.low = top;
  edge->loop.high = bottom;
  edge->loop.body.items[0]->loop.low = left;
  ir_append(b, edge);
}

void transpose_tiles(const Vectoriser *v, IrBuilder *b, IrStmt *loop) {
  Nest nest;
  IrExprs loads = staged_loads(loop, &nest);
  int side = transpose_side(v->core, loop);
  IrExpr *lows[2], *ends[2], *corner[2];
  for (int d = 0; d < 2; d++) {
    lows[d] = nest.loops[d]->loop.low;
    ends[d] =
        ir_let(b, "tiles_end", ir_add(lows[d], ir_and(loop_trips(nest.loops[d]), ir_int(b->unit, -side))));
  }
  int64_t run = RUN_BYTES / doall_type_size(loads.items[0]->type);
  IrExpr *top = loop_begin_stepped(b, "run", lows[0], ends[0], run)->loop.var->ref;
  IrExpr *bottom = ir_let(b, "run_end", ir_min(ir_plus(top, run), ends[0]));
  corner[1] = loop_begin_stepped(b, "left", lows[1], ends[1], side)->loop.var->ref;
  corner[0] = loop_begin_stepped(b, "top", top, bottom, side)->loop.var->ref;
  run_tile(v, b, &nest, loads, corner, side);
  ir_end(b);
  ir_end(b);
  run_edge(b, &nest, top, bottom, ends[1]);
  ir_end(b);
  run_edge(b, &nest, ends[0], loop->loop.high, lows[1]);
}
