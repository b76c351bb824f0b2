#include "kernels/schedule/linear.h"

enum { MOST_TERMS = 16 };

// The arithmetic wraps, as the language's does, so a sum means the same however it is rearranged.
typedef struct {
  IrExpr *atoms[MOST_TERMS];
  uint64_t factors[MOST_TERMS];
  int count;
  uint64_t constant;
  bool wraps, too_long;
} Sum;

int expr_size(const IrExpr *expr) {
  int size = 1;
  for (int i = 0; i < expr->count; i++) size += expr_size(expr->operands[i]);
  return size;
}

static bool is_element(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_LOAD && expr->count;
}

bool loads_array(IrExpr *expr) { return ir_any_expr(expr, is_element, NULL); }

static void add_atom(Sum *sum, IrExpr *atom, uint64_t factor) {
  int i = 0;
  while (i < sum->count && !ir_equal(sum->atoms[i], atom)) i++;
  if (i == MOST_TERMS) {
    sum->too_long = true;
    return;
  }
  if (i == sum->count) sum->atoms[sum->count++] = atom;
  sum->factors[i] += factor;
}

static void add_terms(Sum *sum, IrExpr *expr, uint64_t factor) {
  int64_t constant;
  if (ir_as_int(expr, &constant)) {
    sum->constant += factor * (uint64_t)constant;
    return;
  }
  if (ir_is_op(expr, OP_ADD) || ir_is_op(expr, OP_SUB)) {
    add_terms(sum, expr->operands[0], factor);
    add_terms(sum, expr->operands[1], expr->op == OP_ADD ? factor : -factor);
  } else if (ir_is_op(expr, OP_NEG)) {
    add_terms(sum, expr->operands[0], -factor);
  } else if (ir_is_op(expr, OP_MUL) && ir_as_int(expr->operands[0], &constant)) {
    add_terms(sum, expr->operands[1], factor * (uint64_t)constant);
  } else if (ir_is_op(expr, OP_MUL) && ir_as_int(expr->operands[1], &constant)) {
    add_terms(sum, expr->operands[0], factor * (uint64_t)constant);
  } else {
    add_atom(sum, expr, factor);
    return;
  }
  sum->wraps |= !expr->exact;
}

static bool sum_of(IrExpr *expr, Sum *sum) {
  *sum = (Sum){0};
  if (expr->type != DOALL_I64 || expr->lanes != 1) return false;
  add_terms(sum, expr, 1);
  return !sum->too_long;
}

static IrExpr *add_scaled(IrExpr *total, IrExpr *atom, uint64_t factor, bool wraps) {
  bool subtract = (int64_t)factor < 0;
  IrExpr *scale = ir_int(atom->unit, (int64_t)(subtract ? -factor : factor));
  if (wraps) return ir_binary(subtract ? OP_SUB : OP_ADD, total, ir_binary(OP_MUL, scale, atom));
  return (subtract ? ir_sub : ir_add)(total, ir_mul(scale, atom));
}

static IrExpr *sum_expr(Unit *unit, const Sum *sum) {
  IrExpr *total = ir_int(unit, 0);
  for (int i = 0; i < sum->count; i++)
    if ((int64_t)sum->factors[i] > 0) total = add_scaled(total, sum->atoms[i], sum->factors[i], sum->wraps);
  total = add_scaled(total, ir_int(unit, 1), sum->constant, sum->wraps);
  for (int i = 0; i < sum->count; i++)
    if ((int64_t)sum->factors[i] < 0) total = add_scaled(total, sum->atoms[i], sum->factors[i], sum->wraps);
  return total;
}

// Whether a sum is of so few sizes, and their minima and maxima, that it is far from wrapping.
static bool is_moderate(const Sum *sum) {
  bool moderate = sum->constant + DOALL_EXTENT_LIMIT <= 2 * (uint64_t)DOALL_EXTENT_LIMIT;
  for (int i = 0; moderate && i < sum->count; i++) {
    IrExpr *atom = sum->atoms[i];
    Sum parts[2];
    bool is_extreme = (ir_is_op(atom, OP_MIN) || ir_is_op(atom, OP_MAX)) && expr_size(atom) <= MOST_TERMS &&
                      sum_of(atom->operands[0], &parts[0]) && sum_of(atom->operands[1], &parts[1]) &&
                      is_moderate(&parts[0]) && is_moderate(&parts[1]);
    bool is_size = atom->kind == EXPR_VALUE && atom->var->is_size;
    moderate = !sum->factors[i] || ((is_size || is_extreme) && sum->factors[i] + 2 <= 4);
  }
  return moderate;
}

// The lesser or greater of two sums may be plain to see.
static IrExpr *tidy_extreme(IrExpr *expr) {
  IrExpr *a = expr->operands[0], *b = expr->operands[1];
  Sum first;
  int64_t gap;
  if (ir_equal(a, b)) return a;
  if (!sum_of(a, &first) || !is_moderate(&first) || !ir_as_int(linear_tidy(ir_binary(OP_SUB, b, a)), &gap) ||
      gap < -DOALL_EXTENT_LIMIT || gap > DOALL_EXTENT_LIMIT)
    return expr;
  return (gap > 0) == (expr->op == OP_MAX) ? b : a;
}

IrExpr *linear_tidy(IrExpr *expr) {
  Sum sum;
  if (expr->type == DOALL_I64 && (ir_is_op(expr, OP_MIN) || ir_is_op(expr, OP_MAX)))
    return tidy_extreme(expr);
  if (expr->kind != EXPR_OP || expr->op > OP_MUL || !sum_of(expr, &sum)) return expr;
  IrExpr *tidy = sum_expr(expr->unit, &sum);
  return expr_size(tidy) < expr_size(expr) ? tidy : expr;
}

bool linear_same(IrExpr *a, IrExpr *b) { return ir_equal(a, b) || ir_is_int(linear_tidy(ir_sub(a, b)), 0); }

bool linear_split(IrExpr *expr, const IrVar *var, int64_t *factor, IrExpr **rest) {
  Sum sum;
  if (!sum_of(expr, &sum)) return false;
  *factor = 0;
  for (int i = 0; i < sum.count; i++) {
    if (sum.atoms[i]->kind == EXPR_VALUE && sum.atoms[i]->var == var) {
      *factor = (int64_t)sum.factors[i];
      sum.factors[i] = 0;
    } else if (ir_mentions(sum.atoms[i], var)) {
      return false;
    }
  }
  *rest = sum_expr(expr->unit, &sum);
  return true;
}

typedef struct {
  Region *region;
  IrStmt *stmt;
} Defining;

static void note_definition(IrVar **slot, void *context) {
  Defining *defining = context;
  ir_map_set(&defining->region->definitions, *slot, defining->stmt);
}

static void note_whole(IrVar **slot, bool written, void *context) {
  Region *region = context;
  if (written && !region_defines(region, *slot)) ir_add_var(&region->written, *slot);
}

static void note_place(IrExpr **slot, bool written, void *region) {
  if (written) note_whole(&(*slot)->var, true, region);
}

static bool note_changes(IrStmt *stmt, void *region) {
  ir_visit_definitions(stmt, note_definition, &(Defining){region, stmt});
  ir_visit_slots(stmt, note_place, region);
  ir_visit_wholes(stmt, note_whole, region);
  return false;
}

Region region_of(IrStmt *stmt) {
  Region region = {0};
  ir_any_stmt(ir_only(&stmt), note_changes, &region);
  return region;
}

static bool changes(IrExpr *expr, void *context) {
  const Region *region = context;
  if (expr->kind != EXPR_VALUE && expr->kind != EXPR_LOAD) return false;
  return region_defines(region, expr->var) || ir_has_var(region->written, expr->var);
}

bool region_invariant(const Region *region, IrExpr *expr) {
  return !ir_any_expr(expr, changes, (void *)region);
}

static IrExpr *bound_of_choice(const Region *region, IrExpr *a, IrExpr *b, IrOp op, bool largest) {
  a = region_bound(region, a, largest);
  b = region_bound(region, b, largest);
  if (a && b) return linear_tidy(ir_binary(op, a, b));
  // Either operand alone bounds a minimum from above.
  return (op == OP_MIN) == largest ? (a ? a : b) : NULL;
}

static IrExpr *bound_of_op(const Region *region, IrExpr *expr, bool largest) {
  IrExpr **operands = expr->operands;
  int64_t divisor;
  switch (expr->op) {
  case OP_MIN:
  case OP_MAX: return bound_of_choice(region, operands[0], operands[1], expr->op, largest);
  case OP_SELECT:
    return bound_of_choice(region, operands[1], operands[2], largest ? OP_MAX : OP_MIN, largest);
  case OP_MOD: {
    IrExpr *limit = region_bound(region, operands[1], largest);
    return limit ? ir_binary(largest ? OP_MAX : OP_MIN, limit, ir_int(expr->unit, 0)) : NULL;
  }
  case OP_QUOTIENT:
  case OP_FLOOR_DIV: {
    IrExpr *dividend = region_bound(region, operands[0], largest);
    bool monotone = dividend && ir_as_int(operands[1], &divisor) && divisor > 0;
    return monotone ? ir_binary(OP_FLOOR_DIV, dividend, operands[1]) : NULL;
  }
  default: return NULL;
  }
}

static IrExpr *bound_of_atom(const Region *region, IrExpr *atom, bool largest) {
  if (region_invariant(region, atom) && !ir_loads(atom)) return atom;
  if (atom->kind == EXPR_OP) return bound_of_op(region, atom, largest);
  IrStmt *definition = atom->kind == EXPR_VALUE ? ir_map_get(&region->definitions, atom->var) : NULL;
  bool is_let = definition && definition->kind == STMT_LET;
  return is_let ? region_bound(region, definition->let.value, largest) : NULL;
}

// Writes out the bounds of a sum's loop variables, the innermost first, since they may cancel outer ones.
static void eliminate_loops(const Region *region, Sum *sum, bool largest) {
  for (;;) {
    int last = -1;
    IrStmt *loop = NULL;
    for (int i = 0; i < sum->count; i++) {
      IrExpr *atom = sum->atoms[i];
      IrStmt *definition = atom->kind == EXPR_VALUE ? ir_map_get(&region->definitions, atom->var) : NULL;
      if (!sum->factors[i] || !definition || definition->kind != STMT_FOR) continue;
      if (loop && loop->loop.var->id > atom->var->id) continue;
      last = i;
      loop = definition;
    }
    if (!loop) return;
    uint64_t factor = sum->factors[last];
    sum->factors[last] = 0;
    add_terms(sum, largest == ((int64_t)factor > 0) ? ir_plus(loop->loop.high, -1) : loop->loop.low, factor);
  }
}

IrExpr *region_bound(const Region *region, IrExpr *expr, bool largest) {
  Sum sum;
  if (!sum_of(expr, &sum)) return NULL;
  eliminate_loops(region, &sum, largest);
  if (sum.too_long) return NULL;
  for (int i = 0; i < sum.count; i++) {
    if (!sum.factors[i]) continue;
    sum.atoms[i] = bound_of_atom(region, sum.atoms[i], largest == ((int64_t)sum.factors[i] > 0));
    if (!sum.atoms[i]) return NULL;
  }
  sum.wraps = !is_moderate(&sum);
  return linear_tidy(sum_expr(expr->unit, &sum));
}

int region_moving_dimension(const Region *region, IrExpr *access, const IrVar *var) {
  // A larger factor could wrap round to the same element.
  const int64_t largest_factor = INT64_MAX / DOALL_EXTENT_LIMIT;
  for (int d = 0; d < access->count; d++) {
    int64_t factor;
    IrExpr *rest;
    if (linear_split(access->operands[d], var, &factor, &rest) && factor && factor <= largest_factor &&
        factor >= -largest_factor && region_invariant(region, rest))
      return d;
  }
  return -1;
}

bool same_row(const IrExpr *a, const IrExpr *b) {
  for (int d = 0; a->var == b->var && d < a->count - 1; d++)
    if (!linear_same(a->operands[d], b->operands[d])) return false;
  return a->var == b->var;
}
