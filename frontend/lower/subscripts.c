// Lowers elements, slices, gathers and filters.
#include "frontend/lower/lowering.h"

// The array under a subscript. A variable is only referred to, and is read once its subscripts are known.
// Any other array is evaluated, and so read, whole.
static Value *lower_base(Lowering *l, const Term *term) {
  const Term *base = term->operands.items[0];
  Value *array = lower_term(l, base);
  if (term_root(base)) return array;
  array = value_evaluated(l, value_kept(l, array, term->operands.items + 1, term->operands.count - 1));
  if (base->kind != TERM_SUBSCRIPT) value_read_whole(l, array);
  return array;
}

// Names a dimension of the array of a subscript, for a message.
static const char *dimension_text(Lowering *l, const Term *term, int dimension) {
  const Term *base = term->operands.items[0], *root = base;
  while (root->kind == TERM_SUBSCRIPT) root = root->operands.items[0];
  const char *name = root->kind == TERM_VARIABLE   ? root->variable->name
                     : root->kind == TERM_CONSTANT ? root->constant->name
                                                   : NULL;
  const char *array =
      !name ? "this array" : arena_format(l->arena, "%s`%s`", root == base ? "" : "this part of ", name);
  return base->type.rank > 1 ? arena_format(l->arena, "dimension %d of %s", dimension, array) : array;
}

static IrExpr *checked_index(Lowering *l, const Term *term, int dimension, IrExpr *integer, IrExpr *extent) {
  IrExpr *index = steady(l, "index", ir_cast(DOALL_I64, integer));
  const char *message =
      arena_format(l->arena, "the index %s is out of bounds for %s, whose extent is {}",
                   integer->type == DOALL_U64 ? "{u}" : "{}", dimension_text(l, term, dimension));
  CHECK(l, term->span, ir_and(ir_at_most(ir_int(l->unit, 0), index), ir_less(index, extent)), message, index,
        extent);
  return index;
}

// What a subscript takes from one dimension. An index has only a start.
typedef struct {
  IrExpr *start, *length, *step;
} Cut;

static Cut checked_slice(Lowering *l, const Term *term, int dimension, Value *const **parts, IrExpr *extent) {
  Subscript slice = term->subscripts.items[dimension];
  IrExpr *zero = ir_int(l->unit, 0), *one = ir_int(l->unit, 1);
  IrExpr *low = slice.low ? as_index(l, "low", (*(*parts)++)->element) : zero;
  IrExpr *high = slice.high ? as_index(l, "high", (*(*parts)++)->element) : extent;
  IrExpr *step = slice.step ? as_index(l, "step", (*(*parts)++)->element) : one;
  IrExpr *within = ir_at_most(zero, low);
  if (!ir_equal(high, extent)) {
    IrExpr *ends_inside = ir_at_most(high, extent);
    if (!ir_is_int(low, 0)) ends_inside = ir_or(ends_inside, ir_at_most(high, low));
    within = ir_and(ir_and(within, ir_at_most(zero, high)), ends_inside);
  }
  CHECK(l, term->span, within,
        arena_format(l->arena, "the slice {}:{} is out of bounds for %s, whose extent is {}",
                     dimension_text(l, term, dimension)),
        low, high, extent);
  CHECK(l, term->span, ir_less(zero, step), "the step of a slice must be positive, and this is {}", step);
  IrExpr *length = ir_sub(high, low);
  if (!ir_is_int(step, 1)) length = ir_plus(ir_binary(OP_FLOOR_DIV, ir_plus(length, -1), step), 1);
  if (!ir_is_int(low, 0) || !ir_is_int(step, 1)) length = not_negative(l, length);
  return (Cut){low, steady(l, "length", length), step};
}

static Value *cut_array(Lowering *l, const Value *array, const Cut *cuts) {
  IrExpr *extents[DOALL_MAX_RANK], *index[DOALL_MAX_RANK], *source[DOALL_MAX_RANK];
  int rank = 0;
  for (int d = 0; d < array->rank; d++)
    if (cuts[d].length) extents[rank++] = cuts[d].length;
  Value *part = value_begin(l, rank, extents, index);
  if (array->axes) part->axes = NEW_ARRAY(l->arena, Axis, rank);
  for (int d = 0, kept = 0; d < array->rank; d++) {
    source[d] = cuts[d].start;
    if (!cuts[d].length) continue;
    source[d] = ir_add(source[d], ir_mul(index[kept], cuts[d].step));
    // The steps of two slices of one element each may multiply to anything.
    if (array->axes)
      part->axes[kept] =
          (Axis){array->axes[d].dimension, ir_binary(OP_MUL, array->axes[d].step, cuts[d].step)};
    kept++;
  }
  return value_end(l, part, value_at(l, array, source));
}

Value *lower_subscript(Lowering *l, const Term *term) {
  Value *array = lower_base(l, term);
  Value *const *parts =
      lower_operands(l, (Terms){term->operands.items + 1, term->operands.count - 1, 0}).items;
  Cut cuts[DOALL_MAX_RANK];
  for (int d = 0; d < array->rank; d++) {
    if (d >= term->subscripts.count)
      cuts[d] = (Cut){ir_int(l->unit, 0), array->extent[d], ir_int(l->unit, 1)};
    else if (term->subscripts.items[d].slice)
      cuts[d] = checked_slice(l, term, d, &parts, array->extent[d]);
    else
      cuts[d] = (Cut){.start = checked_index(l, term, d, (*parts++)->element, array->extent[d])};
  }
  return value_with_span(l, cut_array(l, array, cuts), term->span);
}

Value *lower_gather(Lowering *l, const Term *term) {
  Value *array = value_with_span(l, value_reusable(l, lower_base(l, term)), term->span);
  Value *indices = lower_term(l, term->operands.items[1]);
  IrExpr *extents[DOALL_MAX_RANK], *index[DOALL_MAX_RANK];
  // The indices of rows are checked once each and beforehand, since the rows may be long, or empty.
  bool rows = array->rank > 1;
  if (rows) {
    indices = value_reusable(l, indices);
    loops_begin(l, indices->rank, indices->extent, index, LOOP_PARALLEL);
    checked_index(l, term, 0, value_at(l, indices, index), array->extent[0]);
    loops_end(l, indices->rank);
  }
  for (int d = 0; d < term->type.rank; d++)
    extents[d] = d < indices->rank ? indices->extent[d] : array->extent[d - indices->rank + 1];
  Value *gathered = value_begin(l, term->type.rank, extents, index);
  IrExpr *row = value_at(l, indices, index), **source = index + indices->rank - 1;
  source[0] = rows ? temporary(l, "index", ir_cast(DOALL_I64, row))
                   : checked_index(l, term, 0, row, array->extent[0]);
  return value_end(l, gathered, value_at(l, array, source));
}

// for i { if mask[i] { kept[count] = x[i]; count += 1 } }
Value *lower_filter(Lowering *l, const Term *term) {
  Values operands = lower_operands(l, term->operands);
  Value *array = operands.items[0], *mask = operands.items[1];
  check_same_extent(l, array, 0, mask, 0, "the shapes of this array and of its mask do not match",
                    term->span);
  if (array->rank > 1) array = value_evaluated(l, array);
  // An element that can fail is computed whether or not it is kept.
  bool eager = value_may_fail(array);
  if (!eager && !term_root(term->operands.items[0])) value_read_whole(l, array);
  Value *kept = value_allocate(l, "kept", array->type, array->rank, array->extent);
  IrExpr *zero = ir_int(l->unit, 0), *count = temporary_cell(l, "count", zero), *index[DOALL_MAX_RANK];
  index[0] = loop_begin(l, "i", zero, array->extent[0], LOOP_SCAN);
  IrExpr *element = eager ? temporary(l, "element", value_at(l, array, index)) : NULL;
  ir_begin_if(&l->b, value_at(l, mask, index));
  IrExpr *place = temporary(l, "place", count);
  loops_begin(l, array->rank - 1, array->extent + 1, index + 1, LOOP_PARALLEL);
  if (!eager) element = value_at(l, array, index);
  index[0] = place;
  ir_store(&l->b, value_at(l, kept, index), element);
  loops_end(l, array->rank - 1);
  ir_update(&l->b, OP_ADD, count, ir_int(l->unit, 1))->store.grouping = GROUPING_FREE;
  ir_end(&l->b);
  loops_end(l, 1);
  kept->extent[0] = temporary(l, "length", count);
  kept->extent[0]->var->is_size = true;
  return kept;
}
