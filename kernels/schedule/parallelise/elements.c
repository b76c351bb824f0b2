// Turns the elements that an array carries from one iteration to the next into cells.
//
//   for i { a[i + 1] = a[i] + c[i] }   becomes   var s = a[0]; for i { let t = s + c[i]; s = t; a[i + 1] = t
//   } for i { f(a[k]) }                  becomes   var s = a[k]; for i { f(s) }; a[k] = s
#include "kernels/schedule/parallelise/planner.h"

typedef struct {
  IrExpr *place, *value;
  bool found;
} Exchange;

static bool same_element(IrExpr *a, IrExpr *b) {
  if (a->kind != EXPR_LOAD || a->var != b->var) return false;
  for (int d = 0; d < a->count; d++)
    if (!linear_same(a->operands[d], b->operands[d])) return false;
  return true;
}

static IrExpr *exchange_element(IrExpr *expr, void *context) {
  Exchange *exchange = context;
  if (!same_element(expr, exchange->place)) return expr;
  exchange->found = true;
  return exchange->value;
}

// Opens a branch that is taken if the loop runs and the element exists. If it does not, no iteration reaches
// it.
static void begin_if_there(IrBuilder *b, const IrStmt *loop, IrExpr *place) {
  IrExpr *there = ir_less(loop->loop.low, loop->loop.high);
  for (int d = 0; d < place->count; d++)
    there = ir_and(there, ir_and(ir_at_most(ir_int(b->unit, 0), place->operands[d]),
                                 ir_less(place->operands[d], place->var->extent[d])));
  ir_begin_if(b, there);
}

static IrExpr *load_into_cell(IrBuilder *b, const IrStmt *loop, IrExpr *place) {
  IrExpr *cell = ir_cell(b, place->var->name, ir_number(b->unit, place->type, 0));
  begin_if_there(b, loop, place);
  ir_store(b, cell, place);
  ir_end(b);
  return cell;
}

// The element that all the writes of an array are to, if only the loop's variable changes it; otherwise NULL.
static IrExpr *written_element(IrStmt *loop, IrVar *array) {
  IrBlock writes = writes_of(loop->loop.body, array);
  if (!writes.count || used_whole(loop->loop.body, array)) return NULL;
  IrExpr *place = writes.items[0]->store.place;
  Region region = region_of(loop);
  ir_map_set(&region.definitions, loop->loop.var, NULL);
  for (int d = 0; d < place->count; d++)
    if (!region_invariant(&region, place->operands[d]) || ir_loads(place->operands[d])) return NULL;
  EACH (write, writes)
    if (!same_element((*write)->store.place, place)) return NULL;
  return with_wrapping(place);
}

static void hold_steady(IrStmt *loop, IrExpr *place, IrBuilder *before, IrBuilder *after) {
  Touches touches = touches_of(loop->loop.body, place->var);
  EACH (touch, touches)
    if (!same_element(touch->place, place)) return;
  IrExpr *cell = load_into_cell(before, loop, place);
  ir_rewrite_block(loop->loop.body, exchange_element, &(Exchange){.place = place, .value = cell});
  begin_if_there(after, loop, place);
  ir_store(after, place, cell);
  ir_end(after);
}

static void store_to_both(IrStmt *write, IrExpr *cell) {
  IrBuilder b = plan_replace(cell->unit, write, &write);
  IrExpr *value = write->store.value = ir_let(&b, cell->var->name, write->store.value);
  ir_store(&b, cell,
           write->kind == STMT_UPDATE ? ir_binary(write->store.op, write->store.place, value) : value);
  ir_append(&b, write);
}

// The element that the iteration `distance` before `index` writes.
static IrExpr *element_before(const IrStmt *loop, IrExpr *place, IrExpr *index, int distance) {
  return ir_substitute(place, loop->loop.var, ir_binary(OP_SUB, index, ir_int(place->unit, distance)));
}

// An iteration that does not write its element hands on what was there.
static IrBlock or_else_load(const IrStmt *loop, IrBlock body, IrExpr *cell, IrExpr *place) {
  IrBlock result = {0}, writes = writes_of(body, cell->var);
  IrBuilder b = ir_builder(cell->unit, &result, loop);
  IrExpr *old = load_into_cell(&b, loop, place), *missed = ir_cell(&b, "missed", ir_bool(b.unit, true));
  EACH (item, writes) {
    IrStmt *write = *item;
    IrBuilder both = plan_replace(b.unit, write, &write);
    ir_append(&both, write);
    ir_store(&both, missed, ir_bool(b.unit, false));
  }
  ir_append_all(&b, body);
  ir_begin_if(&b, missed);
  ir_store(&b, cell, old);
  ir_end(&b);
  return result;
}

// Each distance up to the furthest that is read has a cell, and every iteration passes their values along.
static void hand_on(IrStmt *loop, IrExpr *place, IrBuilder *before) {
  Unit *unit = before->unit;
  IrVar *earlier[HIGHEST_ORDER];
  IrBlock body = ir_clone(unit, loop->loop.body, NULL), loads = {0}, passing = {0};
  int order = 0;
  for (int k = 0; k < HIGHEST_ORDER; k++) {
    earlier[k] = ir_new_value(unit, place->var->name, place->type, 1);
    Exchange exchange = {.place = element_before(loop, place, loop->loop.var->ref, k + 1),
                         .value = earlier[k]->ref};
    ir_rewrite_block(body, exchange_element, &exchange);
    if (exchange.found) order = k + 1;
  }
  Region region = region_of(loop);
  if (!order || region_moving_dimension(&region, place, loop->loop.var) < 0) return;

  IrBuilder outside = ir_builder(unit, &loads, loop), inside = ir_builder(unit, &passing, loop);
  IrBlock writes = writes_of(body, place->var);
  for (int k = 0; k < order; k++) {
    IrExpr *cell = load_into_cell(&outside, loop, element_before(loop, place, loop->loop.low, k + 1));
    ir_define(&inside, earlier[k], cell);
    if (k) {
      ir_store(&inside, cell, earlier[k - 1]->ref);
      continue;
    }
    EACH (write, writes) store_to_both(*write, cell);
    if (first_use(body, cell->var) != USE_OVERWRITE) body = or_else_load(loop, body, cell, place);
  }
  ir_append_all(before, loads);
  ir_append_all(&inside, body);
  loop->loop.body = passing;
}

bool remedy_elements(Planner *p, IrStmt *loop, unsigned allowed) {
  IrBlock before = {0}, after = {0};
  IrBuilder early = ir_builder(p->unit, &before, loop), late = ir_builder(p->unit, &after, loop);
  IrVars blockers = p->left;
  EACH (array, blockers) {
    IrExpr *place = (*array)->rank ? written_element(loop, *array) : NULL;
    if (place && ir_mentions(place, loop->loop.var))
      hand_on(loop, place, &early);
    else if (place && !p->enclosed) // The element might belong to another iteration of the loop around.
      hold_steady(loop, place, &early, &late);
  }
  if (!before.count) return false;
  simplify(p->unit, &loop->loop.body);
  return plan_solve(p, plan_surround(loop, before, after), allowed & WHOLLY);
}
