#include "kernels/gpu/index.h"

bool is_among(IrBlock block, const IrStmt *stmt) {
  EACH (item, block)
    if (*item == stmt) return true;
  return false;
}

void end_choice(IrBuilder *b) {
  ir_end(b);
  const IrStmt *choice = b->block->items[b->block->count - 1];
  if (choice->branch.condition->kind != EXPR_CONSTANT) return;
  b->block->count--;
  ir_append_all(b,
                ir_is_bool(choice->branch.condition, true) ? choice->branch.then : choice->branch.otherwise);
}

IrExpr *bits_for(IrExpr *count) {
  return ir_sub(ir_int(count->unit, 64), ir_unary(OP_CLZ, ir_plus(at_least(count, 1), -1)));
}

IrExpr *index_flat(IrExpr *place) {
  IrExpr *index = place->operands[0];
  for (int d = 1; d < place->count; d++)
    index = ir_add(ir_mul(index, place->var->extent[d]), place->operands[d]);
  return index;
}

IrExpr *index_in_bounds(IrExpr *place) {
  return ir_less(ir_cast(DOALL_U64, index_flat(place)), ir_cast(DOALL_U64, array_elements(place->var)));
}

bool index_is_consecutive(IrExpr *place, const IrVar *var) {
  if (!place->count || place->var->strided) return false;
  for (int d = 0; d < place->count - 1; d++)
    if (ir_mentions(place->operands[d], var)) return false;
  int64_t factor;
  IrExpr *rest;
  return linear_split(place->operands[place->count - 1], var, &factor, &rest) && factor == 1;
}

IrExpr *index_is_multiple(const Region *region, IrExpr *expr, int factor) {
  if (region_invariant(region, expr) && !ir_loads(expr))
    return ir_equals(ir_and(expr, ir_int(expr->unit, factor - 1)), ir_int(expr->unit, 0));
  if (!ir_is_op(expr, OP_ADD) && !ir_is_op(expr, OP_SUB) && !ir_is_op(expr, OP_MUL))
    return ir_bool(expr->unit, false);
  return ir_binary(expr->op == OP_MUL ? OP_OR : OP_AND, index_is_multiple(region, expr->operands[0], factor),
                   index_is_multiple(region, expr->operands[1], factor));
}

// The low half of a sum or a product depends only on the low halves of its operands.
static IrExpr *low_half(IrExpr *expr) {
  if (!ir_is_op(expr, OP_ADD) && !ir_is_op(expr, OP_SUB) && !ir_is_op(expr, OP_MUL))
    return ir_cast(DOALL_U32, expr);
  return ir_binary(expr->op, low_half(expr->operands[0]), low_half(expr->operands[1]));
}

// Subscripts are flattened when code is written, so the last may run on through the rows after its own.
IrExpr *index_narrowed(IrExpr *place) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < place->count; d++) subscripts[d] = ir_int(place->unit, 0);
  subscripts[place->count - 1] = ir_cast(DOALL_I64, low_half(index_flat(place)));
  return ir_with_operands(place, subscripts);
}

// With s = 31 + ceil(log2 d) and r = ceil(2^s / d), n * r >> s is n / d for every n and d below 2^31.
static IrExpr *divide(IrBuilder *host, IrExpr *dividend, IrExpr *divisor, IrExpr *is_small) {
  if (divisor->kind == EXPR_CONSTANT) return quotient(dividend, at_least(divisor, 1));
  IrExpr *bounded = ir_let(host, "divisor", at_most(at_least(divisor, 1), INT32_MAX));
  IrExpr *shift = ir_let(host, "shift", ir_plus(bits_for(bounded), 31));
  IrExpr *reciprocal =
      ir_let(host, "reciprocal", ceiling_div(shifted_up(ir_int(host->unit, 1), shift), bounded));
  return ir_select(is_small, shifted_down(ir_mul(dividend, reciprocal), shift), quotient(dividend, divisor));
}

void index_locate(IrBuilder *host, IrBuilder *b, const Nest *nest, IrExpr *flat, IrRenaming *renaming) {
  // An idle item may be given a place a little past the end.
  IrExpr *is_small = nest->depth > 1 ? ir_let(host, "small", is_below(nest_trips(nest), 1 << 30)) : NULL;
  for (int d = nest->depth - 1; d >= 0; d--) {
    const IrStmt *loop = nest->loops[d];
    IrExpr *offset = flat;
    bool is_outermost = true;
    for (int e = 0; e < d; e++) is_outermost &= ir_is_int(loop_trips(nest->loops[e]), 1);
    if (is_outermost) {
      flat = ir_int(b->unit, 0);
    } else {
      IrExpr *trips = ir_let(host, "trips", loop_trips(loop));
      IrExpr *outer = ir_let(b, "outer", divide(host, flat, trips, is_small));
      offset = ir_sub(flat, ir_mul(outer, trips));
      flat = outer;
    }
    ir_rename_value(renaming, loop->loop.var,
                    ir_let(b, loop->loop.var->name, ir_add(loop->loop.low, offset)));
  }
}

typedef struct {
  const IrVar *array;
  IrVar *store;
  IrExpr *offset, *stride;
} Relocation;

static IrExpr *relocate(IrExpr *expr, void *context) {
  const Relocation *to = context;
  if (expr->kind != EXPR_LOAD || expr->var != to->array) return expr;
  IrExpr *index = ir_add(to->offset, ir_mul(index_flat(expr), to->stride));
  return ir_load_at(to->store, &index, expr->span);
}

void index_relocate(IrBlock block, const IrVar *array, IrVar *store, IrExpr *offset, IrExpr *stride) {
  ir_rewrite_block(block, relocate, &(Relocation){array, store, offset, stride});
}

static IrExpr *replace(IrExpr *expr, void *context) {
  IrExpr **pair = context;
  return expr->kind == EXPR_LOAD && ir_equal(expr, pair[0]) ? pair[1] : expr;
}

void index_replace(IrBlock block, IrExpr *place, IrExpr *other) {
  ir_rewrite_block(block, replace, (void *)(IrExpr *[]){place, other});
}
