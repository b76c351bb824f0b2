// Extents and the ranges of loops. Their arithmetic is exact and affine wherever rough intervals show that it
// cannot wrap, since the dependence analysis can only reason about such loops.
#include "frontend/lower/lowering.h"

// A loop by a step up to this would take years to get half way along the integers.
enum { SMALL_STEP = 1024 };
#define HALF_WAY ((int64_t)1 << 62)

typedef struct {
  __int128 low, high;
} Interval;

static const Interval any_i64 = {INT64_MIN, INT64_MAX};

static __int128 lesser(__int128 a, __int128 b) { return a < b ? a : b; }
static __int128 greater(__int128 a, __int128 b) { return a < b ? b : a; }
static bool fits(Interval x) { return x.low >= INT64_MIN && x.high <= INT64_MAX; }

static Interval combine(IrOp op, Interval a, Interval b) {
  switch (op) {
  case OP_ADD: return (Interval){a.low + b.low, a.high + b.high};
  case OP_SUB: return (Interval){a.low - b.high, a.high - b.low};
  case OP_MUL:
    return (Interval){
        lesser(lesser(a.low * b.low, a.low * b.high), lesser(a.high * b.low, a.high * b.high)),
        greater(greater(a.low * b.low, a.low * b.high), greater(a.high * b.low, a.high * b.high))};
  case OP_MIN: return (Interval){lesser(a.low, b.low), lesser(a.high, b.high)};
  case OP_MAX: return (Interval){greater(a.low, b.low), greater(a.high, b.high)};
  case OP_FLOOR_DIV: return b.low > 0 ? (Interval){lesser(a.low, 0), greater(a.high, 0)} : any_i64;
  case OP_MOD: return b.low > 0 ? (Interval){0, b.high - 1} : any_i64;
  default: return any_i64;
  }
}

static Interval interval_of(const Lowering *l, const IrExpr *expr) {
  if (expr->kind == EXPR_CONSTANT) return (Interval){expr->constant.i64, expr->constant.i64};
  if (expr->kind == EXPR_VALUE) {
    const Interval *known = ir_map_get(&l->intervals, expr->var);
    return expr->var->is_size ? (Interval){0, DOALL_EXTENT_LIMIT - 1} : known ? *known : any_i64;
  }
  if (ir_is_op(expr, OP_CAST)) {
    doall_type from = expr->operands[0]->type;
    if (doall_type_is_float(from) || doall_type_size(from) == 8) return any_i64;
    return (Interval){doall_type_is_signed(from) ? INT32_MIN : 0, UINT32_MAX};
  }
  if (expr->kind != EXPR_OP || expr->count != 2) return any_i64;
  Interval result = combine(expr->op, interval_of(l, expr->operands[0]), interval_of(l, expr->operands[1]));
  return fits(result) ? result : any_i64;
}

static void note_interval(Lowering *l, const IrVar *var, Interval interval) {
  ir_map_set(&l->intervals, var, arena_copy(l->arena, &interval, sizeof interval));
}

void note_value(Lowering *l, const IrVar *var, IrExpr *value) {
  if (var->type == DOALL_I64) note_interval(l, var, interval_of(l, value));
}

void emit_check(Lowering *l, Span span, IrExpr *condition, const char *message, IrExpr *const *values,
                int count) {
  Span statement = l->b.span;
  l->b.span = span;
  ir_check(&l->b, condition, message, values, count);
  l->b.span = statement;
}

IrExpr *not_negative(Lowering *l, IrExpr *expr) {
  return interval_of(l, expr).low >= 0 ? expr : ir_max(expr, ir_int(l->unit, 0));
}

IrExpr *as_index(Lowering *l, const char *name, IrExpr *integer) {
  if (integer->type == DOALL_U64) integer = ir_min(integer, ir_number(l->unit, DOALL_U64, INT64_MAX));
  return steady(l, name, ir_cast(DOALL_I64, integer));
}

IrExpr *as_extent(Lowering *l, IrExpr *integer, Span span) {
  IrExpr *extent = as_index(l, "extent", integer);
  Interval interval = interval_of(l, extent);
  if (interval.low < 0)
    CHECK(l, span, ir_at_most(ir_int(l->unit, 0), extent), "the extent {} is negative", extent);
  if (interval.high >= DOALL_EXTENT_LIMIT)
    CHECK(l, span, ir_less(extent, ir_int(l->unit, DOALL_EXTENT_LIMIT)),
          "the extent {} is too large for any memory", extent);
  return extent;
}

static bool is_moderate(Interval x) { return x.low >= -HALF_WAY / 2 && x.high <= HALF_WAY / 2; }

// The steps of `stride` from `near` that stay below `far`, in affine form, or NULL. It may be negative.
static IrExpr *affine_trips(Lowering *l, IrExpr *near, IrExpr *far, int64_t stride) {
  for (int attempt = 0; attempt < 3; attempt++) {
    Interval from = interval_of(l, near), to = interval_of(l, far), distance = combine(OP_SUB, to, from);
    if (fits(combine(OP_ADD, distance, (Interval){0, stride - 1})))
      return ir_binary(OP_FLOOR_DIV, ir_plus(ir_sub(far, near), stride - 1), ir_int(l->unit, stride));
    // An empty range stays empty when it is clamped, and the end of an endless one is never reached.
    if (stride <= SMALL_STEP && is_moderate(from))
      far = distance.low < INT64_MIN ? ir_max(far, near) : ir_min(far, ir_int(l->unit, HALF_WAY));
    else if (stride <= SMALL_STEP && is_moderate(to))
      near = distance.low < INT64_MIN ? ir_min(near, far) : ir_max(near, ir_int(l->unit, -HALF_WAY));
  }
  return NULL;
}

// The distance between any two i64 fits in a u64.
static IrExpr *any_trips(Lowering *l, IrExpr *low, IrExpr *high, IrExpr *step) {
  IrExpr *upward = ir_less(ir_int(l->unit, 0), step);
  IrExpr *near = steady(l, "near", ir_select(upward, low, high)),
         *far = steady(l, "far", ir_select(upward, high, low));
  IrExpr *gap = ir_cast(DOALL_U64, ir_binary(OP_SUB, ir_binary(OP_SUB, far, near), ir_int(l->unit, 1)));
  IrExpr *later = ir_binary(OP_FLOOR_DIV, gap, ir_cast(DOALL_U64, ir_unary(OP_ABS, step)));
  later = ir_cast(DOALL_I64, ir_min(later, ir_number(l->unit, DOALL_U64, INT64_MAX - 1)));
  IrExpr *trips = temporary(l, "trips", ir_select(ir_less(near, far), ir_plus(later, 1), ir_int(l->unit, 0)));
  if (trips->kind == EXPR_VALUE) note_interval(l, trips->var, (Interval){0, INT64_MAX});
  return trips;
}

static IrExpr *count_trips(Lowering *l, IrExpr *low, IrExpr *high, IrExpr *step) {
  int64_t stride;
  IrExpr *trips = NULL;
  if (ir_as_int(step, &stride) && stride && stride != INT64_MIN)
    trips = stride > 0 ? affine_trips(l, low, high, stride) : affine_trips(l, high, low, -stride);
  return trips ? trips : any_trips(l, low, high, step);
}

static IrExpr *as_bound(Lowering *l, const char *name, IrExpr *integer, Span span) {
  IrExpr *bound = steady(l, name, ir_cast(DOALL_I64, integer));
  if (integer->type == DOALL_U64)
    CHECK(l, span, ir_at_most(ir_int(l->unit, 0), bound),
          "the bound {u} does not fit in a loop variable, which is an i64", bound);
  return bound;
}

Counter lower_range(Lowering *l, const Range *range) {
  Term *terms[] = {range->low, range->high, range->step};
  Values parts = lower_operands(l, (Terms){terms, range->step ? 3 : 2, 0});
  IrExpr *low = as_bound(l, "low", parts.items[0]->element, range->low->span);
  IrExpr *high = as_bound(l, "high", parts.items[1]->element, range->high->span);
  IrExpr *step = range->step ? as_index(l, "step", parts.items[2]->element) : NULL,
         *zero = ir_int(l->unit, 0);
  if (!step || ir_is_int(step, 1)) return (Counter){.low = low, .high = high};
  emit_check(l, range->step->span, ir_binary(OP_NE, step, zero), "the step of this range is zero", NULL, 0);
  return (Counter){zero, count_trips(l, low, high, step), low, step};
}

IrExpr *counter_trips(Lowering *l, Counter counter) {
  return not_negative(l, counter.step ? counter.high
                                      : count_trips(l, counter.low, counter.high, ir_int(l->unit, 1)));
}

IrExpr *counter_variable(Counter counter, IrExpr *count) {
  int64_t step;
  if (!counter.step) return count;
  // With a huge step the product may wrap although the sum is right.
  if (!ir_as_int(counter.step, &step) || step > SMALL_STEP || step < -SMALL_STEP)
    return ir_binary(OP_ADD, counter.first, ir_binary(OP_MUL, count, counter.step));
  return step > 0 ? ir_add(counter.first, ir_times(count, step))
                  : ir_sub(counter.first, ir_times(count, -step));
}

IrStmt *range_begin(Lowering *l, const Range *range, Counter counter, IrLoopMode mode) {
  const char *name = range->variable->name;
  IrStmt *loop = ir_begin_for(&l->b, counter.step ? "trip" : name, counter.low, counter.high, mode);
  IrVar *var = loop->loop.var;
  Interval low = interval_of(l, counter.low), high = interval_of(l, counter.high);
  note_interval(l, var, (Interval){low.low, greater(low.low, high.high - 1)});
  if (counter.step) {
    var->temporary = true;
    loop->loop.shown = counter_variable(counter, var->ref);
    var = ir_new_value(l->unit, name, DOALL_I64, 1);
    ir_define(&l->b, var, loop->loop.shown);
    note_value(l, var, loop->loop.shown);
  }
  bind_variable(l, range->variable, value_scalar(l, var->ref));
  return loop;
}
