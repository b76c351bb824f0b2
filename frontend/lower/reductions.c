// Lowers reductions, products and prefixes. Each is a cell that a loop accumulates into:
//
//   cell = identity; for p { cell += x[p] }; use cell
#include "frontend/lower/lowering.h"

typedef struct {
  const Builtin *builtin;
  IrExpr *cell;
  IrExpr *place; // of the best element, for argmin and argmax
} Accumulator;

static IrExpr *no_place(Lowering *l) { return ir_int(l->unit, INT64_MAX); }

static doall_type rank_type(doall_type type) {
  return type == DOALL_F32 ? DOALL_I32 : type == DOALL_F64 ? DOALL_I64 : type;
}

static Accumulator start_accumulator(Lowering *l, const Builtin *builtin, doall_type type) {
  if (builtin->kind == BUILTIN_PLACE) type = rank_type(type);
  // The sum of nothing is +0, although the identity of a float sum is -0.
  bool sums = builtin->op == OP_ADD && builtin->kind != BUILTIN_PREFIX;
  IrExpr *start = sums ? ir_number(l->unit, type, 0) : ir_identity(l->unit, builtin->op, type);
  const char *name = builtin->kind == BUILTIN_PRODUCT ? "sum"
                     : builtin->kind == BUILTIN_PLACE ? "best"
                                                      : builtin->name;
  Accumulator accumulator = {builtin, temporary_cell(l, name, start), NULL};
  if (builtin->kind == BUILTIN_PLACE) accumulator.place = temporary_cell(l, "place", no_place(l));
  return accumulator;
}

static IrExpr *new_operand(Lowering *l, IrVars *side, const char *name, doall_type type) {
  IrVar *var = ir_new_value(l->unit, name, type, 1);
  var->temporary = true;
  PUSH(l->arena, *side, var);
  return var->ref;
}

// An integer in the order of the elements, since integers compare in one step. NaN is the best, and -0 is
// below +0.
static IrExpr *rank_of(Lowering *l, IrOp op, IrExpr *element) {
  if (!doall_type_is_float(element->type)) return element;
  doall_type type = rank_type(element->type);
  element = temporary(l, "element", element);
  IrExpr *bits = temporary(l, "bits", ir_op(l->unit, OP_BITS, type, 1, &element));
  IrExpr *highest = ir_identity(l->unit, OP_MIN, type), *lowest = ir_identity(l->unit, OP_MAX, type);
  IrExpr *negative = ir_less(bits, ir_number(l->unit, type, 0));
  IrExpr *rank = ir_select(negative, ir_binary(OP_XOR, bits, highest), bits);
  return ir_select(ir_binary(OP_NE, element, element), op == OP_MIN ? lowest : highest, rank);
}

// Of two equal elements the one at the lower place wins, so the order in which they meet does not matter.
static IrCombiner *best_combiner(Lowering *l, IrOp op, doall_type type) {
  IrCombiner *combiner = NEW(l->arena, IrCombiner);
  IrExpr *a = new_operand(l, &combiner->left, "best", type),
         *i = new_operand(l, &combiner->left, "best_place", DOALL_I64);
  IrExpr *b = new_operand(l, &combiner->right, "next", type),
         *j = new_operand(l, &combiner->right, "next_place", DOALL_I64);
  ir_enter(&l->b, &combiner->body);
  IrExpr *best = temporary_cell(l, "best", a), *place = temporary_cell(l, "place", i);
  // Most elements fall at this first test, which need not wait for the place.
  ir_begin_if(&l->b, op == OP_MIN ? ir_at_most(b, a) : ir_at_most(a, b));
  ir_store(&l->b, place, ir_select(ir_equals(a, b), ir_min(i, j), j));
  ir_store(&l->b, best, b);
  ir_end(&l->b);
  ir_end(&l->b);
  PUSH(l->arena, combiner->results, best);
  PUSH(l->arena, combiner->results, place);
  PUSH(l->arena, combiner->identity, ir_identity(l->unit, op, type));
  PUSH(l->arena, combiner->identity, no_place(l));
  combiner->commutative = true;
  return combiner;
}

static void accumulate(Lowering *l, const Accumulator *accumulator, IrExpr *element, IrExpr *place) {
  const Builtin *builtin = accumulator->builtin;
  if (!accumulator->place) {
    bool accurate = builtin->op == OP_ADD && doall_type_is_float(element->type) &&
                    builtin->kind != BUILTIN_PRODUCT && builtin->kind != BUILTIN_PREFIX;
    ir_update(&l->b, builtin->op, accumulator->cell, element)->store.grouping =
        accurate ? GROUPING_TREE : GROUPING_FREE;
    return;
  }
  element = rank_of(l, builtin->op, element);
  IrStmt *stmt = ir_emit(&l->b, STMT_COMBINE);
  stmt->combine.combiner = best_combiner(l, builtin->op, element->type);
  PUSH(l->arena, stmt->combine.cells, accumulator->cell);
  PUSH(l->arena, stmt->combine.cells, accumulator->place);
  PUSH(l->arena, stmt->combine.values, element);
  PUSH(l->arena, stmt->combine.values, place);
}

static IrExpr *accumulated(const Accumulator *accumulator, IrExpr *count) {
  if (accumulator->builtin->kind == BUILTIN_MEAN)
    return ir_binary(OP_DIV, accumulator->cell, ir_cast(accumulator->cell->type, count));
  return accumulator->place ? accumulator->place : accumulator->cell;
}

static bool needs_elements(const Builtin *builtin) { return builtin->op == OP_MIN || builtin->op == OP_MAX; }

static void check_not_empty(Lowering *l, const Term *term, IrExpr *some) {
  const Builtin *builtin = term->builtin.which;
  if (needs_elements(builtin))
    emit_check(l, term->span, some, arena_format(l->arena, "`%s` of no elements has no value", builtin->name),
               NULL, 0);
}

static Value *reduce_generator(Lowering *l, const Term *term) {
  const Builtin *builtin = term->builtin.which;
  Ranges ranges = term->builtin.ranges;
  const Term *element = term->operands.items[0];
  IrExpr *zero = ir_int(l->unit, 0), *count = NULL, *position = NULL;
  Counter counter = lower_range(l, &ranges.items[0]);
  // A later range may depend on an earlier variable, so the elements of a nest are counted as it runs.
  bool counts = ranges.count > 1 && (needs_elements(builtin) || builtin->kind == BUILTIN_MEAN);
  if (counts) count = temporary_cell(l, "count", zero);
  if (ranges.count == 1) check_not_empty(l, term, ir_less(counter.low, counter.high));
  if (!counts && builtin->kind == BUILTIN_MEAN) count = counter_trips(l, counter);
  Accumulator accumulator = start_accumulator(l, builtin, element->type.element);
  for (int i = 0; i < ranges.count; i++) {
    if (i) counter = lower_range(l, &ranges.items[i]);
    if (counts && i == ranges.count - 1)
      ir_update(&l->b, OP_ADD, count, counter_trips(l, counter))->store.grouping = GROUPING_FREE;
    position = range_begin(l, &ranges.items[i], counter, LOOP_PARALLEL)->loop.var->ref;
    l->parallel_depth++;
  }
  accumulate(l, &accumulator, lower_term(l, element)->element, position);
  loops_end(l, ranges.count);
  if (counts) check_not_empty(l, term, ir_less(zero, count));
  IrExpr *result = accumulated(&accumulator, count);
  return value_scalar(l, accumulator.place ? counter_variable(counter, result) : result);
}

Value *lower_reduction(Lowering *l, const Term *term) {
  if (term->builtin.ranges.count) return reduce_generator(l, term);
  const Value *array = lower_term(l, term->operands.items[0]);
  IrExpr *zero = ir_int(l->unit, 0), *one = ir_int(l->unit, 1), *count = one, *position = zero;
  IrExpr *extents[DOALL_MAX_RANK], *index[DOALL_MAX_RANK], *source[DOALL_MAX_RANK];
  int axis = term->builtin.axis, first = axis < 0 ? 0 : axis, end = axis < 0 ? array->rank : axis + 1,
      rank = 0;
  for (int d = 0; d < array->rank; d++) {
    bool reduced = d >= first && d < end;
    if (reduced) check_not_empty(l, term, ir_less(zero, array->extent[d]));
    if (!reduced || term->builtin.keepdims) extents[rank++] = reduced ? one : array->extent[d];
  }
  Value *result = value_begin(l, rank, extents, index);
  for (int d = 0; d < array->rank; d++)
    if (d < first || d >= end) source[d] = index[d < first ? d : d - array->rank + rank];
  Accumulator accumulator = start_accumulator(l, term->builtin.which, array->type);
  loops_begin(l, end - first, array->extent + first, source + first, LOOP_PARALLEL);
  for (int d = first; d < end; d++) {
    position = ir_add(ir_mul(position, array->extent[d]), source[d]);
    count = ir_binary(OP_MUL, count, array->extent[d]);
  }
  accumulate(l, &accumulator, value_at(l, array, source), position);
  loops_end(l, end - first);
  return value_end(l, result, accumulated(&accumulator, count));
}

// An operand of a product is read again for each row or column of the other, if that has any.
static Value *as_factor(Lowering *l, Value *factor, const Value *other) {
  if (other->rank == 1) return factor;
  if (factor->rank == 1) return value_reusable(l, factor);
  return value_has_loops(factor) ? value_stored(l, factor) : value_evaluated(l, factor);
}

Value *lower_product(Lowering *l, const Term *term) {
  Values operands = lower_operands(l, term->operands);
  Value *a = operands.items[0], *b = operands.items[1];
  int batch = b->rank > 2 ? b->rank - 2 : 0, rank = term->type.rank;
  for (int d = 0; d < batch; d++)
    check_same_extent(l, a, d, b, d, "the batch dimensions of this product do not match", term->span);
  check_same_extent(l, a, a->rank - 1, b, batch, "the inner dimensions of this product do not match",
                    term->span);
  a = as_factor(l, a, b);
  b = as_factor(l, b, a);
  IrExpr *extents[DOALL_MAX_RANK], *index[DOALL_MAX_RANK], *left[DOALL_MAX_RANK], *right[DOALL_MAX_RANK];
  for (int d = 0; d < rank; d++) extents[d] = d < a->rank - 1 ? a->extent[d] : b->extent[b->rank - 1];
  Value *product = value_begin(l, rank, extents, index);
  Accumulator accumulator = start_accumulator(l, term->builtin.which, a->type);
  IrExpr *inner = loop_begin(l, "p", ir_int(l->unit, 0), a->extent[a->rank - 1], LOOP_PARALLEL);
  for (int d = 0; d < a->rank; d++) left[d] = d < a->rank - 1 ? index[d] : inner;
  for (int d = 0; d < b->rank; d++) right[d] = d < batch ? index[d] : d == batch ? inner : index[rank - 1];
  IrExpr *first = value_at(l, a, left);
  accumulate(l, &accumulator, ir_binary(OP_MUL, first, value_at(l, b, right)), NULL);
  loops_end(l, 1);
  return value_end(l, product, accumulator.cell);
}

Value *lower_prefix(Lowering *l, const Term *term) {
  const Value *array = lower_term(l, term->operands.items[0]);
  int axis = term->builtin.axis, after = array->rank - axis - 1;
  Value *result = value_allocate(l, "prefix", array->type, array->rank, array->extent);
  IrExpr *index[DOALL_MAX_RANK];
  loops_begin(l, axis, array->extent, index, LOOP_PARALLEL);
  loops_begin(l, after, array->extent + axis + 1, index + axis + 1, LOOP_PARALLEL);
  Accumulator accumulator = start_accumulator(l, term->builtin.which, array->type);
  index[axis] = loop_begin(l, "p", ir_int(l->unit, 0), array->extent[axis], LOOP_SCAN);
  accumulate(l, &accumulator, value_at(l, array, index), NULL);
  ir_store(&l->b, value_at(l, result, index), accumulator.cell);
  loops_end(l, array->rank);
  return result;
}

static IrCombiner *lower_combining(Lowering *l, const Combining *combining) {
  IrCombiner *combiner = NEW(l->arena, IrCombiner);
  for (int i = 0; i < combining->variables.count; i++) {
    const Variable *variable = combining->variables.items[i];
    IrVars *side = 2 * i < combining->variables.count ? &combiner->left : &combiner->right;
    bind_variable(l, variable, value_scalar(l, new_operand(l, side, variable->name, variable->type.element)));
  }
  bool nested = l->in_combiner;
  l->in_combiner = true;
  ir_enter(&l->b, &combiner->body);
  Values results = lower_values(l, combining->application);
  EACH (result, results) PUSH(l->arena, combiner->results, temporary(l, "combined", (*result)->element));
  ir_end(&l->b);
  l->in_combiner = nested;
  return combiner;
}

Values lower_general(Lowering *l, const Term *term) {
  Values operands = lower_operands(l, term->operands), results = {0};
  int width = term->results.count;
  Value **vectors = operands.items + width;
  bool scans = term->builtin.which->kind == BUILTIN_SCAN;
  IrExprs cells = {0}, elements = {0};
  for (int i = 0; i < width; i++) {
    check_same_extent(l, vectors[0], 0, vectors[i], 0, "the lengths of these vectors do not match",
                      term->span);
    IrExpr *cell = temporary_cell(l, "running", operands.items[i]->element);
    PUSH(l->arena, cells, cell);
    PUSH(l->arena, results,
         scans ? value_allocate(l, "prefix", cell->type, 1, vectors[0]->extent) : value_scalar(l, cell));
  }
  IrExpr *index =
      loop_begin(l, "i", ir_int(l->unit, 0), vectors[0]->extent[0], scans ? LOOP_SCAN : LOOP_PARALLEL);
  for (int i = 0; i < width; i++) PUSH(l->arena, elements, value_at(l, vectors[i], &index));
  IrCombiner *combiner = lower_combining(l, term->builtin.combining);
  IrStmt *stmt = ir_emit(&l->b, STMT_COMBINE);
  stmt->combine.cells = cells;
  stmt->combine.values = elements;
  stmt->combine.combiner = combiner;
  for (int i = 0; scans && i < width; i++)
    ir_store(&l->b, value_at(l, results.items[i], &index), cells.items[i]);
  loops_end(l, 1);
  return results;
}
