// A serial loop that compares two elements, to choose what it stores and which counter moves, guesses wrong
// half of the time. Such a choice becomes arithmetic.
//
//   if a[i] <= b[j] { c[k] = a[i]; i += 1 }      let first = a[i] <= b[j]
//   else { c[k] = b[j]; j += 1 }                 c[k] = first ? a[i] : b[j]
//                                                i += i64(first); j += i64(!first)
#include "kernels/map/branchless.h"
#include "kernels/schedule/passes.h"

enum { LONGEST_BODY = 48, MOST_TESTS = 3 };

typedef struct {
  IrExpr *comparison;
  bool known;
} Loading;

static bool is_same(IrExpr *expr, void *other) { return ir_equal(expr, other); }

static bool is_new_load(IrExpr *expr, void *comparison) {
  return expr->kind == EXPR_LOAD && expr->count && !(comparison && ir_any_expr(comparison, is_same, expr));
}

static bool compares_elements(IrExpr *condition) {
  return condition && (ir_is_op(condition, OP_LT) || ir_is_op(condition, OP_LE)) &&
         ir_any_expr(condition->operands[0], is_new_load, NULL) &&
         ir_any_expr(condition->operands[1], is_new_load, NULL);
}

static void note_loads(IrExpr **slot, bool written, void *context) {
  Loading *loading = context;
  if (!written) loading->known &= !ir_any_expr(*slot, is_new_load, loading->comparison);
  for (int d = 0; written && d < (*slot)->count; d++) note_loads(&(*slot)->operands[d], false, context);
}

// Whether a statement reads no element but those of the comparison, which may be NULL.
static bool loads_only(IrStmt *stmt, IrExpr *comparison) {
  Loading loading = {comparison, true};
  ir_visit_slots(stmt, note_loads, &loading);
  return loading.known;
}

static bool is_count(IrStmt *stmt) {
  return stmt->kind == STMT_UPDATE && stmt->store.op == OP_ADD && !stmt->store.place->count &&
         doall_type_is_integer(stmt->store.place->type) && loads_only(stmt, NULL);
}

// A side is lets and checks, then one store to an array, then counts. This is where the store is, or -1.
static int find_store(IrBlock side, IrExpr *comparison) {
  int at = 0;
  while (at < side.count && (side.items[at]->kind == STMT_LET || side.items[at]->kind == STMT_CHECK)) at++;
  if (at == side.count || side.items[at]->kind != STMT_STORE || !side.items[at]->store.place->count)
    return -1;
  for (int i = 0; i < side.count; i++)
    if (i <= at ? !loads_only(side.items[i], comparison) : !is_count(side.items[i])) return -1;
  return at;
}

// The check's own condition is tested first, since that is easy to predict.
static void append_start(IrBuilder *b, IrBlock start, IrExpr *taken) {
  EACH (stmt, start) {
    bool is_check = (*stmt)->kind == STMT_CHECK;
    if (is_check) ir_begin_if(b, ir_not((*stmt)->check.condition));
    if (is_check) (*stmt)->check.condition = ir_not(taken);
    ir_append(b, *stmt);
    if (is_check) ir_end(b);
  }
}

static void append_counts(IrBuilder *b, IrBlock counts, IrExpr *taken) {
  EACH (stmt, counts) {
    IrExpr **value = &(*stmt)->store.value;
    *value = ir_binary(OP_MUL, ir_cast((*value)->type, taken), *value);
    ir_append(b, *stmt);
  }
}

// False, with nothing appended, unless the statement is such a choice. `before` is the start of its block.
static bool convert(IrBuilder *b, IrBlock before, IrStmt *stmt) {
  if (stmt->kind != STMT_IF || !compares_elements(write_out_lets(before, stmt->branch.condition)))
    return false;
  IrBlock then = stmt->branch.then, otherwise = stmt->branch.otherwise;
  int one = find_store(then, stmt->branch.condition), other = find_store(otherwise, stmt->branch.condition);
  if (one < 0 || other < 0) return false;
  IrExpr *place = then.items[one]->store.place, *other_place = otherwise.items[other]->store.place;
  if (place->var != other_place->var) return false;
  IrExpr *first = ir_let(b, "first", stmt->branch.condition), *subscripts[IR_MAX_RANK];
  append_start(b, block_part(then, 0, one), first);
  append_start(b, block_part(otherwise, 0, other), ir_not(first));
  for (int d = 0; d < place->count; d++)
    subscripts[d] = ir_equal(place->operands[d], other_place->operands[d])
                        ? place->operands[d]
                        : ir_select(first, place->operands[d], other_place->operands[d]);
  ir_store(b, ir_load(place->var, subscripts),
           ir_select(first, then.items[one]->store.value, otherwise.items[other]->store.value));
  append_counts(b, block_part(then, one + 1, then.count), first);
  append_counts(b, block_part(otherwise, other + 1, otherwise.count), ir_not(first));
  return true;
}

static bool convert_all(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  bool converted = false;
  EACH (item, *block) {
    IrBuilder b = ir_builder(unit, &result, *item);
    for (int c = 0; (*item)->kind == STMT_IF && c < 2; c++)
      converted |= convert_all(unit, ir_child(*item, c));
    if (convert(&b, result, *item))
      converted = true;
    else
      ir_append(&b, *item);
  }
  *block = result;
  return converted;
}

static bool sets_flag(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_STORE && stmt->store.place->type == DOALL_BOOL && !stmt->store.place->count;
}

// A comparison behind `&&` or `||` reaches its choice through a flag. With the rest of the block copied to
// the end of each path, it does so directly.
static void copy_tails(Unit *unit, IrBlock *block, int tests) {
  for (int i = 0; i < block->count && tests > 0; i++) {
    IrStmt *stmt = block->items[i];
    if (stmt->kind != STMT_IF || ir_escapes(ir_only(&stmt)) || !ir_any_stmt(ir_only(&stmt), sets_flag, NULL))
      continue;
    for (int side = 0; side < 2; side++) {
      IrBuilder b = ir_builder(unit, ir_child(stmt, side), NULL);
      ir_append_all(&b, ir_clone(unit, block_part(*block, i + 1, block->count), NULL));
      copy_tails(unit, ir_child(stmt, side), tests - 1);
    }
    block->count = i + 1;
  }
}

static bool is_unfit(IrStmt *stmt, void *count) {
  const unsigned plain = IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) |
                         IR_KIND(STMT_UPDATE) | IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF) | IR_KIND(STMT_LEAVE);
  return !(IR_KIND(stmt->kind) & plain) || ++*(int *)count > LONGEST_BODY;
}

static void convert_loop(Unit *unit, IrStmt *loop) {
  int count = 0;
  if (ir_any_stmt(loop->loop.body, is_unfit, &count) || !ir_contains(loop->loop.body, IR_KIND(STMT_IF)))
    return;
  IrBlock body = ir_clone(unit, loop->loop.body, NULL);
  copy_tails(unit, &body, MOST_TESTS);
  simplify(unit, &body);
  if (!convert_all(unit, &body)) return;
  simplify(unit, &body);
  loop->loop.body = body;
}

void branchless_choices(Unit *unit, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER) continue;
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT) convert_loop(unit, stmt);
    for (int c = 0; ir_child(stmt, c); c++) branchless_choices(unit, *ir_child(stmt, c));
  }
}
