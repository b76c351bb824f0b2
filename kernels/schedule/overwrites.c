// A step that works on whole arrays keeps a temporary for each of its terms, because it overwrites a grid
// whose neighbours the earlier terms read. With one temporary for the new grid instead, all its loops fuse,
// and the copy back becomes a swap.
//
//   for t { d = laplacian(u); u[inside] += d }   becomes   for t { d = ...; v = u[inside] + d; u[inside] = v
//   }
#include "kernels/schedule/copies.h"

static bool has_same_box(const Nest *a, const Nest *b) {
  for (int d = 0; d < a->depth && a->depth == b->depth; d++)
    if (!linear_same(a->loops[d]->loop.low, b->loops[d]->loop.low) ||
        !linear_same(a->loops[d]->loop.high, b->loops[d]->loop.high))
      return false;
  return a->depth == b->depth;
}

static bool reads_neighbours(const Nest *reader, const Nest *writer, IrExpr *place) {
  for (int d = 0; d < writer->depth; d++)
    place = ir_substitute(place, writer->loops[d]->loop.var, reader->loops[d]->loop.var->ref);
  Touches touches = touches_of(reader->body, place->var);
  EACH (touch, touches)
    for (int d = 0; d < place->count; d++)
      if (!linear_same(touch->place->operands[d], place->operands[d])) return true;
  return false;
}

// Whether the nests just before one would fuse with it, but for what they read of the array that it writes.
static bool blocks_fusion(const Region *region, IrBlock earlier, const Nest *writer, IrExpr *place) {
  for (int i = earlier.count - 1; i >= 0; i--) {
    IrStmt *stmt = earlier.items[i];
    if (!is_parallel(stmt)) continue;
    Nest reader = nest_of(stmt, NEST_DEPTH);
    IrVars written = region_of(stmt).written;
    if (!has_same_box(&reader, writer) || ir_has_var(written, place->var)) return false;
    if (written.count == 1 && region_defines(region, written.items[0]) &&
        reads_neighbours(&reader, writer, place))
      return true;
  }
  return false;
}

static bool write_aside(IrBuilder *b, const Region *region, IrStmt *stmt) {
  Nest nest = nest_of(stmt, NEST_DEPTH);
  IrStmt *write = nest.body.count ? nest.body.items[nest.body.count - 1] : NULL;
  if (!write || (write->kind != STMT_STORE && write->kind != STMT_UPDATE) ||
      ir_contains(block_part(nest.body, 0, nest.body.count - 1), ~IR_KIND(STMT_LET)))
    return false;
  IrExpr *place = write->store.place, *extents[IR_MAX_RANK], *subscripts[IR_MAX_RANK];
  // A copy back is already what this would make.
  if (write->kind == STMT_STORE && write->store.value->kind == EXPR_LOAD) return false;
  if (place->count != nest.depth || region_defines(region, place->var) ||
      !margins_of_place((IrBlock){nest.loops, nest.depth, 0}, place, &(Margins){0}) ||
      !blocks_fusion(region, *b->block, &nest, place))
    return false;
  for (int d = 0; d < nest.depth; d++) {
    extents[d] = linear_tidy(loop_trips(nest.loops[d]));
    subscripts[d] = ir_sub(nest.loops[d]->loop.var->ref, nest.loops[d]->loop.low);
  }
  IrVar *next = ir_allocate(b, ir_new_array(b->unit, place->var->name, place->type, nest.depth, extents));
  if (write->kind == STMT_UPDATE) write->store.value = ir_binary(write->store.op, place, write->store.value);
  write->kind = STMT_STORE;
  write->store.place = ir_load(next, subscripts);
  ir_append(b, stmt);
  nest.body = (IrBlock){0};
  IrBuilder inner = ir_builder(b->unit, &nest.body, write);
  ir_store(&inner, place, write->store.place);
  ir_append(b, nest_build(&nest));
  return true;
}

static void delay_in_block(Unit *unit, IrBlock block) {
  EACH (item, block) {
    IrStmt *loop = *item;
    if (loop->kind == STMT_FOR && loop->loop.mode != LOOP_IN_ORDER) continue;
    for (int c = 0; ir_child(loop, c); c++) delay_in_block(unit, *ir_child(loop, c));
    if (loop->kind != STMT_FOR && loop->kind != STMT_REPEAT) continue;
    Region region = region_of(loop);
    IrBlock body = loop->loop.body;
    loop->loop.body = (IrBlock){0};
    EACH (stmt, body) {
      IrBuilder b = ir_builder(unit, &loop->loop.body, *stmt);
      if (!is_parallel(*stmt) || !write_aside(&b, &region, *stmt)) ir_append(&b, *stmt);
    }
  }
}

void delay_overwrites(Unit *unit, IrFunction *function) { delay_in_block(unit, function->body); }
