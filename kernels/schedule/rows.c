// A solver along rows often keeps its intermediate values in a whole matrix, of which each iteration fills a
// row and then uses it. A row of its own for each iteration stays in the cache.
//
//   var p[m, n]; for i { for j { p[i, j] = ... }; ... p[i, k] }   becomes   for i { var p[n]; ... }
#include "frontend/depend/loops.h"
#include "kernels/schedule/passes.h"
#include "kernels/schedule/record.h"

typedef struct {
  Unit *unit;
  IrFunction *function;
  IrVar *array;
  IrBlock keepers; // the loops that use the array only as scratch, a row for each iteration
  bool read_elsewhere;
} Survey;

static bool is_recurrence(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_FOR && !is_parallel(stmt) && !ir_contains(stmt->loop.body, IR_KIND(STMT_FOR));
}

static bool keeps_rows(const Survey *s, IrStmt *loop) {
  Region region = region_of(loop);
  return is_parallel(loop) && ir_has_var(region.written, s->array) &&
         ir_any_stmt(loop->loop.body, is_recurrence, NULL) &&
         touches_aligned(&region, touches_of(loop->loop.body, s->array), loop->loop.var) >= 0 &&
         is_read(loop->loop.body, s->array) && depend_is_scratch(s->unit, s->function, loop, s->array, false);
}

static void note_read(IrExpr **slot, bool written, void *context) {
  Survey *s = context;
  IrExpr *expr = *slot;
  if (!written) s->read_elsewhere |= ir_mentions(expr, s->array);
  for (int d = 0; written && d < expr->count; d++)
    s->read_elsewhere |= ir_mentions(expr->operands[d], s->array);
}

static void survey_block(Survey *s, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (!touches_of(ir_only(item), s->array).count) continue;
    if (keeps_rows(s, stmt)) {
      PUSH(&s->unit->arena, s->keepers, stmt);
      continue;
    }
    ir_visit_slots(stmt, note_read, s);
    for (int c = 0; ir_child(stmt, c); c++) survey_block(s, *ir_child(stmt, c));
  }
}

// `life` holds the statements after the array's allocation.
static bool is_replaced_after(Unit *unit, IrBlock life, const IrStmt *loop, const IrVar *array) {
  for (int k = 0; k < life.count; k++)
    if (life.items[k] == loop) return storage_is_replaced(unit, block_part(life, k + 1, life.count), array);
  return false;
}

static void privatise_in(Unit *unit, IrFunction *function, IrBlock block) {
  for (int k = 0; k < block.count; k++) {
    IrStmt *stmt = block.items[k];
    for (int c = 0; ir_child(stmt, c); c++) privatise_in(unit, function, *ir_child(stmt, c));
    IrBlock life = block_part(block, k + 1, block.count);
    if (stmt->kind != STMT_ALLOCATE || stmt->let.var->rank < 2 || !ir_any_stmt(life, is_recurrence, NULL))
      continue;
    Survey s = {.unit = unit, .function = function, .array = stmt->let.var};
    s.read_elsewhere = used_whole(life, s.array);
    survey_block(&s, life);
    EACH (loop, s.keepers)
      if (!used_whole((*loop)->loop.body, s.array) &&
          (!s.read_elsewhere || is_replaced_after(unit, life, *loop, s.array)) &&
          shrink_into_loop(unit, s.array, *loop))
        record_remark(*loop, "each iteration has a row of its own in place of a scratch matrix");
  }
}

void privatise_rows(Unit *unit, IrFunction *function) { privatise_in(unit, function, function->body); }
