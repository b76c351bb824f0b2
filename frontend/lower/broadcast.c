// Shapes that must agree, and dimensions that stretch.
#include "frontend/lower/lowering.h"

static void describe_shape(Lowering *l, const Value *value, Text *message, IrExprs *values) {
  for (int d = 0; d < value->rank; d++) {
    text_append(l->arena, message, "%s{}", d ? ", " : "[");
    PUSH(l->arena, *values, value->extent[d]);
  }
  text_append(l->arena, message, "]");
}

void check_same_extent(Lowering *l, const Value *a, int a_dimension, const Value *b, int b_dimension,
                       const char *problem, Span span) {
  IrExpr *x = a->extent[a_dimension], *y = b->extent[b_dimension];
  if (ir_equal(x, y)) return;
  if (a->rank + b->rank > DOALL_SITE_VALUES) {
    CHECK(l, span, ir_equals(x, y),
          arena_format(l->arena, "%s: {} in dimension %d, and {} in dimension %d", problem, a_dimension,
                       b_dimension),
          x, y);
    return;
  }
  Text message = {0};
  IrExprs values = {0};
  text_append(l->arena, &message, "%s: ", problem);
  describe_shape(l, a, &message, &values);
  text_append(l->arena, &message, " and ");
  describe_shape(l, b, &message, &values);
  emit_check(l, span, ir_equals(x, y), message.text, values.items, values.count);
}

static bool stretches(const Value *value, int dimension) {
  return dimension < 0 || value->stretch >> dimension & 1;
}

void check_fits(Lowering *l, const Value *value, const Value *shape, Span span) {
  for (int d = 0; d < value->rank; d++)
    if (!stretches(value, d))
      check_same_extent(l, value, d, shape, d + shape->rank - value->rank,
                        "the shapes of this value and of its destination do not match", span);
}

Value *value_stretched(Lowering *l, Value *value, const Value *shape) {
  int missing = shape->rank - value->rank;
  bool repeats = shape->rank && !value->rank;
  for (int d = 0; d < shape->rank; d++)
    repeats |= stretches(value, d - missing) && !ir_is_int(shape->extent[d], 1);
  if (!repeats && !missing) return value;
  if (repeats) value = value_reusable(l, value);
  IrExpr *index[DOALL_MAX_RANK];
  Value *stretched = value_begin(l, shape->rank, shape->extent, index);
  for (int d = 0; d < value->rank; d++)
    if (stretches(value, d)) index[d + missing] = ir_int(l->unit, 0);
  return value_end(l, stretched, value_at(l, value, index + missing));
}

void broadcast_together(Lowering *l, Values values, Span span) {
  IrExpr *extents[DOALL_MAX_RANK];
  Value shape = {.extent = extents};
  EACH (value, values)
    if ((*value)->rank > shape.rank) shape.rank = (*value)->rank;
  for (int d = 0; d < shape.rank; d++) {
    const Value *giver = NULL;
    EACH (value, values) {
      int own = d - shape.rank + (*value)->rank;
      if (stretches(*value, own)) continue;
      if (!giver) giver = *value;
      check_same_extent(l, giver, d - shape.rank + giver->rank, *value, own,
                        "the shapes of these operands do not match", span);
    }
    extents[d] = giver ? giver->extent[d - shape.rank + giver->rank] : ir_int(l->unit, 1);
  }
  EACH (value, values) *value = value_stretched(l, *value, &shape);
}

Value *value_conformed(Lowering *l, Value *value, Type type, IrExpr *const *extents, Span span) {
  IrExpr **given = NEW_ARRAY(l->arena, IrExpr *, type.rank);
  for (int d = 0; d < type.rank; d++)
    given[d] = extents[d] ? extents[d] : value->extent[d - type.rank + value->rank];
  Value shape = {.rank = type.rank, .extent = given};
  check_fits(l, value, &shape, span);
  value = value_copy(l, value_stretched(l, value_cast(l, value, type.element), &shape));
  // A view keeps its own extents, which show whether it is all of its array.
  if (!value->axes) value->extent = given;
  value->stretch = type.stretch;
  return value;
}

IrExpr **lower_extents(Lowering *l, const Declared *declared) {
  IrExpr **extents = NEW_ARRAY(l->arena, IrExpr *, declared->extents.count);
  for (int d = 0; d < declared->extents.count; d++) {
    const Term *extent = declared->extents.items[d];
    if (extent) extents[d] = as_extent(l, lower_term(l, extent)->element, extent->span);
  }
  return extents;
}
