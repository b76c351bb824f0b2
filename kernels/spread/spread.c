// Decides which loops are split, and what each statement uses.
#include "kernels/spread/spread.h"

#include "frontend/depend/between.h"
#include "kernels/map/map.h"

// With less work than this, a form of a loop that costs more is not worth its messages.
static const double worthwhile_work = 4e6;

typedef struct {
  Unit *unit;
  Survey *survey;
  Placements placements;
} Partitioner;

// All places must take the same path, so the planner's questions get answers that no device has a say in.
static IrExpr *answer(IrExpr *expr, void *target) {
  if (expr->kind != EXPR_OP || !ir_op_is_question(expr->op)) return expr;
  if (expr->op == OP_IS_WIDE) return ir_bool(expr->unit, false);
  bool always = ((const Target *)target)->always_launch;
  if (always || expr->op != OP_WORTH_KERNEL) return ir_bool(expr->unit, always);
  return ir_less(ir_float(expr->unit, DOALL_F64, worthwhile_work), expr->operands[0]);
}

static bool is_splittable(IrStmt *stmt, void *context) {
  (void)context;
  const unsigned in_order = IR_KIND(STMT_CALL) | IR_KIND(STMT_PRINT) | IR_KIND(STMT_CLAIM);
  return stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER &&
         !ir_contains(stmt->loop.body, in_order) && !ir_escapes(stmt->loop.body);
}

static bool is_colliding(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_FOR && stmt->loop.colliding;
}

// The loop of a nest whose variable is the row of the first array that is written, or else the outermost.
static int loop_over_rows(const Nest *nest) {
  Region region = region_of(nest->loops[0]);
  Touches touches = touches_of(nest->body, NULL);
  EACH (touch, touches) {
    if (!touch->written || !touch->place->count || region_defines(&region, touch->place->var)) continue;
    IrExpr *row = write_out_lets(nest->body, touch->place->operands[0]);
    for (int d = 0; row && d < nest->depth; d++)
      if (ir_mentions(row, nest->loops[d]->loop.var)) return d;
    break;
  }
  return 0;
}

static void put_rows_outermost(IrStmt *loop) {
  if (!is_parallel(loop) || ir_any_stmt(ir_only(&loop), is_colliding, NULL) || sharing_of(loop).ordered)
    return;
  Nest nest = nest_of(loop, NEST_DEPTH);
  int keys[NEST_DEPTH] = {0};
  keys[loop_over_rows(&nest)] = -1;
  nest_sort(&nest, keys);
}

static void prepare_block(IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (is_splittable(stmt, NULL)) {
      put_rows_outermost(stmt);
      continue;
    }
    if (stmt->kind == STMT_FOR) stmt->loop.mode = LOOP_IN_ORDER;
    for (int c = 0; ir_child(stmt, c); c++) prepare_block(*ir_child(stmt, c));
  }
}

static void add_use(Unit *unit, Placement *placement, Footprint rows, int access) {
  PUSH(&unit->arena, placement->uses, (Use){rows, access});
}

static void add_footprints(Partitioner *p, Placement *placement, FootprintScope scope, IrVars left_out) {
  Footprints footprints = footprint_of(p->survey, placement->stmt, scope);
  EACH (rows, footprints)
    if (!ir_has_var(left_out, rows->array))
      add_use(p->unit, placement, *rows, rows->writes ? DOALL_ACCESS_WRITE : DOALL_ACCESS_READ);
}

// The arrays that different blocks may update in the same elements, and that the loop does nothing else with.
static IrVars add_merged(Partitioner *p, Placement *placement) {
  IrStmt *loop = placement->stmt;
  IrVars merged = {0}, suspects = loop->loop.colliding ? suspect_updates(loop) : (IrVars){0};
  EACH (array, suspects) {
    IrOp op;
    if (!depend_only_updates(loop->loop.body, *array, &op)) continue;
    ir_add_var(&merged, *array);
    add_use(p->unit, placement, footprint_whole(*array, true), depend_access_of_update(op));
  }
  return merged;
}

// The mappings may pass over all of an array whose updates collide.
static bool add_room(IrStmt *stmt, void *context) {
  Placement *placement = context;
  if (!is_colliding(stmt, NULL)) return false;
  Region region = region_of(placement->stmt);
  IrVars suspects = suspect_updates(stmt);
  EACH (array, suspects)
    if (!region_defines(&region, *array))
      add_use(loop_unit(stmt), placement, footprint_whole(*array, false), DOALL_NEED_ROOM);
  return false;
}

static Placement place_loop(Partitioner *p, IrStmt *loop) {
  Placement placement = {.stmt = loop, .splits = true, .sharing = sharing_of(loop)};
  add_footprints(p, &placement, FOOTPRINT_ITERATIONS, add_merged(p, &placement));
  ir_any_stmt(ir_only(&loop), add_room, &placement);
  Region region = region_of(loop);
  EACH (var, region.written)
    if ((*var)->space == SPACE_CELL) ir_add_var(&placement.cells, *var);
  const Sharing *sharing = &placement.sharing;
  if (placement.cells.count) placement.traits |= DOALL_SPLIT_SHARES;
  if (sharing->ordered) placement.traits |= DOALL_SPLIT_ORDERED;
  if (loop->loop.mode == LOOP_SCAN || sharing->stores || sharing->tangled)
    placement.traits |= DOALL_SPLIT_IN_TURN;
  if (ir_contains(loop->loop.body, IR_KIND(STMT_CHECK))) placement.traits |= DOALL_SPLIT_CAN_FAIL;
  return placement;
}

// A swap moves no rows, so a statement is entered for its swaps too.
static bool is_entered(IrStmt *stmt) {
  return stmt->kind != STMT_COMBINE && ir_child(stmt, 0) &&
         (ir_any_stmt(ir_only(&stmt), is_splittable, NULL) ||
          ir_contains(ir_only(&stmt), IR_KIND(STMT_SWAP)));
}

static void spread_block(Partitioner *p, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(p->unit, &result, stmt);
    Placement placement = is_splittable(stmt, NULL) ? place_loop(p, stmt) : (Placement){.stmt = stmt};
    bool entered = !placement.splits && is_entered(stmt);
    if (!placement.splits)
      add_footprints(p, &placement, entered ? FOOTPRINT_OWN : FOOTPRINT_ALL, (IrVars){0});
    if (placement.splits || placement.uses.count) PUSH(&p->unit->arena, p->placements, placement);
    (placement.splits ? steps_split : steps_hold)(&b, &placement);
    for (int c = 0; entered && ir_child(stmt, c); c++) spread_block(p, ir_child(stmt, c));
  }
  *block = result;
}

Placements spread_entry(Unit *unit, IrFunction *entry, const Target *target) {
  ir_rewrite_block(entry->body, answer, (void *)target);
  simplify(unit, &entry->body);
  prepare_combiners(unit, &entry->body);
  prepare_block(entry->body);
  Partitioner p = {.unit = unit, .survey = footprint_survey(unit, entry)};
  spread_block(&p, &entry->body);
  footprint_release(p.survey);
  return p.placements;
}

// Every place makes each call of a recursive function. On the host they all get the same result.
void spread_program(Unit *unit, IrFunction *entry, const Target *target) {
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions) (*function)->on_host = *function != entry;
  spread_entry(unit, entry, target);
}
