// Lowers the expressions that build an array or rearrange one. Nearly all of them stay delayed.
#include "frontend/lower/lowering.h"

// A literal of up to this many scalars is a tree of selections, which needs no memory.
enum { SELECTED_ITEMS = 16 };

static IrExpr *select_item(Lowering *l, IrExpr *const *items, int low, int high, IrExpr *index) {
  if (high - low == 1) return items[low];
  int middle = (low + high) / 2;
  return ir_select(ir_less(index, ir_int(l->unit, middle)), select_item(l, items, low, middle, index),
                   select_item(l, items, middle, high, index));
}

Value *lower_list(Lowering *l, const Term *term) {
  Values items = lower_operands(l, term->operands);
  const Value *first = items.items[0];
  IrExpr *extents[DOALL_MAX_RANK] = {ir_int(l->unit, items.count)}, *index[DOALL_MAX_RANK];
  if (!first->rank && items.count <= SELECTED_ITEMS) {
    IrExpr *scalars[SELECTED_ITEMS] = {0};
    for (int i = 0; i < items.count; i++) scalars[i] = temporary(l, "item", items.items[i]->element);
    Value *list = value_begin(l, 1, extents, index);
    return value_end(l, list, select_item(l, scalars, 0, items.count, index[0]));
  }
  for (int d = 0; d < first->rank; d++) extents[d + 1] = first->extent[d];
  Value *list = value_allocate(l, "literal", first->type, first->rank + 1, extents);
  for (int i = 0; i < items.count; i++) {
    for (int d = 0; d < first->rank; d++)
      check_same_extent(l, first, d, items.items[i], d, "the shapes of the items of this array do not match",
                        term->span);
    index[0] = ir_int(l->unit, i);
    loops_begin(l, first->rank, first->extent, index + 1, LOOP_PARALLEL);
    IrExpr *element = value_at(l, items.items[i], index + 1);
    ir_store(&l->b, value_at(l, list, index), element);
    loops_end(l, first->rank);
  }
  return list;
}

Value *lower_comprehension(Lowering *l, const Term *term) {
  Ranges ranges = term->builtin.ranges;
  Counter counters[DOALL_MAX_RANK];
  IrExpr *extents[DOALL_MAX_RANK] = {0}, *index[DOALL_MAX_RANK];
  for (int d = 0; d < ranges.count; d++) {
    counters[d] = lower_range(l, &ranges.items[d]);
    extents[d] = as_extent(l, counter_trips(l, counters[d]), ranges.items[d].span);
  }
  Value *built = value_begin(l, ranges.count, extents, index);
  for (int d = 0; d < ranges.count; d++) {
    IrExpr *variable = counter_variable(counters[d], ir_add(counters[d].low, index[d]));
    bind_variable(l, ranges.items[d].variable, value_scalar(l, variable));
  }
  return value_end(l, built, lower_term(l, term->operands.items[0])->element);
}

// The dimensions of a shape that are not 1, by number.
typedef struct {
  int dimension[DOALL_MAX_RANK], count;
} Dimensions;

static Dimensions proper_dimensions(int rank, IrExpr *const *extents) {
  Dimensions proper = {0};
  for (int d = 0; d < rank; d++)
    if (!ir_is_int(extents[d], 1)) proper.dimension[proper.count++] = d;
  return proper;
}

static IrExpr *product_of(Lowering *l, doall_type type, int rank, IrExpr *const *extents) {
  IrExpr *product = ir_number(l->unit, type, 1);
  for (int d = 0; d < rank; d++) product = ir_binary(OP_MUL, product, ir_cast(type, extents[d]));
  return product;
}

static void check_same_size(Lowering *l, const Value *array, int rank, IrExpr *const *extents, Span span) {
  // A product that wraps could match by chance.
  if (proper_dimensions(rank, extents).count > 1)
    emit_check(l, span,
               ir_less(product_of(l, DOALL_F64, rank, extents), ir_float(l->unit, DOALL_F64, 0x1p62)),
               "the new shape has too many elements for any memory", NULL, 0);
  IrExpr *before = product_of(l, DOALL_I64, array->rank, array->extent),
         *after = product_of(l, DOALL_I64, rank, extents);
  if (!ir_equal(before, after))
    CHECK(l, span, ir_equals(before, after), "cannot reshape {} elements into a shape that has {}", before,
          after);
}

// Dimensions that the two shapes share at either end keep their subscripts. Only those between them go
// through a flat position.
static Value *reshape(Lowering *l, const Value *array, int rank, IrExpr *const *extents, Span span) {
  Dimensions from = proper_dimensions(array->rank, array->extent), to = proper_dimensions(rank, extents);
  int first = 0;
  while (first < from.count && first < to.count &&
         ir_equal(array->extent[from.dimension[first]], extents[to.dimension[first]]))
    first++;
  int from_end = from.count, to_end = to.count;
  while (from_end > first && to_end > first &&
         ir_equal(array->extent[from.dimension[from_end - 1]], extents[to.dimension[to_end - 1]]))
    from_end--, to_end--;
  if (from_end > first || to_end > first) check_same_size(l, array, rank, extents, span);
  IrExpr *index[DOALL_MAX_RANK], *source[DOALL_MAX_RANK], *flat = ir_int(l->unit, 0);
  Value *reshaped = value_begin(l, rank, extents, index);
  for (int d = 0; d < array->rank; d++) source[d] = flat;
  for (int i = 0; i < first; i++) source[from.dimension[i]] = index[to.dimension[i]];
  for (int i = from_end; i < from.count; i++)
    source[from.dimension[i]] = index[to.dimension[i - from_end + to_end]];
  for (int i = first; i < to_end; i++)
    flat = ir_add(ir_mul(flat, extents[to.dimension[i]]), index[to.dimension[i]]);
  for (int i = from_end - 1; i > first; i--) {
    IrExpr *extent = array->extent[from.dimension[i]];
    flat = temporary(l, "position", flat);
    source[from.dimension[i]] = ir_binary(OP_MOD, flat, extent);
    flat = ir_binary(OP_FLOOR_DIV, flat, extent);
  }
  if (from_end > first) source[from.dimension[first]] = flat;
  return value_end(l, reshaped, value_at(l, array, source));
}

static Value *lower_reshape(Lowering *l, const Term *term, Values operands) {
  IrExpr *extents[DOALL_MAX_RANK];
  for (int d = 0; d < term->type.rank; d++)
    extents[d] = as_extent(l, operands.items[d + 1]->element, term->operands.items[d + 1]->span);
  return reshape(l, operands.items[0], term->type.rank, extents, term->span);
}

static Value *transpose(Lowering *l, const Value *array, const int *order) {
  IrExpr *extents[DOALL_MAX_RANK], *index[DOALL_MAX_RANK], *source[DOALL_MAX_RANK];
  for (int d = 0; d < array->rank; d++) extents[d] = array->extent[order[d]];
  Value *turned = value_begin(l, array->rank, extents, index);
  for (int d = 0; d < array->rank; d++) source[order[d]] = index[d];
  return value_end(l, turned, value_at(l, array, source));
}

static Value *reverse(Lowering *l, const Value *array) {
  IrExpr *index[DOALL_MAX_RANK];
  Value *reversed = value_begin(l, array->rank, array->extent, index);
  index[0] = ir_sub(ir_plus(array->extent[0], -1), index[0]);
  return value_end(l, reversed, value_at(l, array, index));
}

static Value *concatenate(Lowering *l, const Value *a, const Value *b, Span span) {
  IrExpr *extents[DOALL_MAX_RANK], *index[DOALL_MAX_RANK];
  for (int d = 1; d < a->rank; d++) {
    check_same_extent(l, a, d, b, d, "the arguments of `concat` differ beyond their first dimension", span);
    extents[d] = a->extent[d];
  }
  extents[0] = as_extent(l, ir_add(a->extent[0], b->extent[0]), span);
  Value *joined = value_begin(l, a->rank, extents, index);
  IrExpr *in_first = ir_less(index[0], a->extent[0]);
  Lazy first = lazy_element(l, a, index);
  index[0] = ir_sub(index[0], a->extent[0]);
  return value_end(l, joined, choose(l, in_first, first, lazy_element(l, b, index)));
}

static Value *iota(Lowering *l, IrExpr *extent) {
  IrExpr *index;
  Value *counted = value_begin(l, 1, &extent, &index);
  return value_end(l, counted, index);
}

static IrExpr *size_along(Lowering *l, const Term *term, Values operands) {
  const Value *array = value_evaluated(l, operands.items[0]);
  if (operands.count == 1) return array->extent[term->builtin.axis];
  IrExpr *dimension = as_index(l, "dimension", operands.items[1]->element),
         *rank = ir_int(l->unit, array->rank);
  CHECK(l, term->span, ir_and(ir_at_most(ir_int(l->unit, 0), dimension), ir_less(dimension, rank)),
        "an array of rank {} has no dimension {}", rank, dimension);
  return select_item(l, array->extent, 0, array->rank, dimension);
}

Value *lower_shape_builtin(Lowering *l, const Term *term) {
  Values operands = lower_operands(l, term->operands);
  Value *first = operands.items[0];
  switch (term->builtin.which->kind) {
  case BUILTIN_SIZE: return value_scalar(l, size_along(l, term, operands));
  case BUILTIN_IOTA: return iota(l, as_extent(l, first->element, term->span));
  case BUILTIN_RESHAPE: return lower_reshape(l, term, operands);
  case BUILTIN_TRANSPOSE: return transpose(l, first, term->builtin.order);
  case BUILTIN_REVERSE: return reverse(l, first);
  default: return concatenate(l, first, operands.items[1], term->span);
  }
}
