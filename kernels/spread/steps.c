// Writes the calls of the runtime's doall_spread services. A split loop becomes a loop over the runtime's
// steps:
//
//   for i in 0..n {              need(a, rows i - 1 to i + 1); need(b, row i); split(0, n)
//     b[i] = f(a[i - 1..i + 1])    repeat {
//     total += b[i]                  step, first, end = next()
//   }                                if step is DONE { leave }
//                                    else if RUN { for i in first..end { the same body } }
//                                    else if RUN_ON_HOST { the same again, with no launch }
//                                    else if RESET { total = 0 }
//                                    else { offer(total); gather(); total = the sum of places first..end }
//                                  }
#include "kernels/spread/spread.h"

#include "kernels/schedule/product.h"

static IrStmt *call(IrBuilder *b, const char *service) {
  IrStmt *stmt = ir_emit(b, STMT_CALL);
  stmt->call.function = NEW(&b->unit->arena, IrFunction);
  *stmt->call.function = (IrFunction){.name = service, .called = true, .is_service = true};
  return stmt;
}

static void pass(Unit *unit, IrStmt *stmt, IrParameter parameter, IrOperand operand) {
  PUSH(&unit->arena, stmt->call.function->parameters, parameter);
  PUSH(&unit->arena, stmt->call.arguments, operand);
}

static void pass_value(IrStmt *stmt, IrExpr *value) {
  IrVar *parameter = ir_new_value(value->unit, "value", value->type, 1);
  pass(value->unit, stmt, (IrParameter){.var = parameter}, (IrOperand){.value = value});
}

static void pass_memory(IrStmt *stmt, IrVar *var, bool inout) {
  Unit *unit = var->ref->unit;
  pass(unit, stmt, (IrParameter){.var = ir_new_like(var), .inout = inout}, ir_whole(var));
  if (var->rank == 0) pass_value(stmt, ir_int(unit, doall_type_size(var->type)));
}

static IrExpr *receive(Unit *unit, IrStmt *stmt, const char *name) {
  IrVar *result = ir_new_value(unit, name, DOALL_I64, 1);
  PUSH(&unit->arena, stmt->call.function->results, (doall_parameter){.name = name, .type = DOALL_I64});
  PUSH(&unit->arena, stmt->call.results, result);
  return result->ref;
}

static void declare_uses(IrBuilder *b, const Placement *placement) {
  EACH (use, placement->uses) {
    const Footprint *rows = &use->rows;
    IrExpr *values[] = {
        ir_int(b->unit, use->access), rows->from, rows->to, rows->slope, rows->below, rows->above,
        ir_int(b->unit, rows->ring)};
    IrStmt *need = call(b, "need");
    pass_memory(need, rows->array, true);
    for (size_t index = 0; index < sizeof values / sizeof values[0]; index++) pass_value(need, values[index]);
  }
}

void steps_hold(IrBuilder *b, const Placement *placement) {
  declare_uses(b, placement);
  if (placement->uses.count) call(b, "hold");
  ir_append(b, placement->stmt);
}

static bool put_in_order(IrStmt *stmt, void *context) {
  (void)context;
  if (stmt->kind == STMT_FOR) stmt->loop.mode = LOOP_IN_ORDER;
  return false;
}

// This is seldom taken, so it is compiled plainly. A product is the exception: every block needs all of one
// operand, and its plain loops are far slower.
static void run_on_host(IrBuilder *b, IrStmt *loop, IrExpr *first, IrExpr *end) {
  ir_begin_for(b, "once", ir_int(b->unit, 0), ir_int(b->unit, 1), LOOP_IN_ORDER)->loop.on_host = true;
  IrStmt *part = loop_append_part(b, loop, first, end);
  if (!is_product(part)) ir_any_stmt(ir_only(&part), put_in_order, NULL);
  ir_end(b);
}

// The value that one place has offered for a cell.
static IrExpr *take(IrBuilder *b, const Placement *placement, IrExpr *place, const IrVar *cell) {
  int index = 0;
  while (placement->cells.items[index] != cell) index++;
  IrVar *part = ir_allocate(b, ir_new_cell(b->unit, "part", cell->type, 1));
  IrStmt *stmt = call(b, "take");
  pass_value(stmt, place);
  pass_value(stmt, ir_int(b->unit, index));
  pass_memory(stmt, part, true);
  return part->ref;
}

static void share_cells(IrBuilder *b, const Placement *placement, IrExpr *first, IrExpr *end) {
  EACH (cell, placement->cells) {
    IrVar *own = ir_cell(b, "own", (*cell)->ref)->var;
    pass_memory(call(b, "offer"), own, false);
  }
  call(b, "gather");
  EACH (cell, placement->cells) ir_store(b, (*cell)->ref, take(b, placement, first, *cell));
  if (placement->traits & DOALL_SPLIT_IN_TURN) return;
  IrExpr *place = ir_begin_for(b, "place", ir_plus(first, 1), end, LOOP_IN_ORDER)->loop.var->ref;
  EACH (accumulator, placement->sharing.accumulators) {
    IrExprs parts = {0};
    EACH (cell, accumulator->cells) PUSH(&b->unit->arena, parts, take(b, placement, place, (*cell)->var));
    accumulator_add(b, accumulator, accumulator->cells, parts);
  }
  ir_end(b);
}

static void reset_cells(IrBuilder *b, const Placement *placement) {
  if (placement->traits & DOALL_SPLIT_IN_TURN) return;
  EACH (accumulator, placement->sharing.accumulators)
    for (int i = 0; i < accumulator->cells.count; i++)
      ir_store(b, accumulator->cells.items[i], accumulator_identity(accumulator, i));
}

static void begin_step(IrBuilder *b, IrExpr *step, doall_step which) {
  ir_begin_if(b, ir_equals(step, ir_int(b->unit, which)));
}

void steps_split(IrBuilder *b, const Placement *placement) {
  IrStmt *loop = placement->stmt;
  declare_uses(b, placement);
  IrStmt *split = call(b, "split");
  pass_value(split, loop->loop.low);
  pass_value(split, loop->loop.high);
  pass_value(split, ir_int(b->unit, placement->traits));
  IrStmt *scope = ir_begin_scope(b);
  ir_begin_repeat(b);
  IrStmt *next = call(b, "next");
  IrExpr *step = receive(b->unit, next, "step");
  IrExpr *first = receive(b->unit, next, "first"), *end = receive(b->unit, next, "end");
  begin_step(b, step, DOALL_STEP_DONE);
  ir_leave(b, scope);
  ir_end(b);
  begin_step(b, step, DOALL_STEP_RUN);
  loop_append_part(b, loop, first, end);
  ir_end(b);
  begin_step(b, step, DOALL_STEP_RUN_ON_HOST);
  run_on_host(b, loop, first, end);
  ir_end(b);
  if (placement->cells.count) {
    begin_step(b, step, DOALL_STEP_RESET);
    reset_cells(b, placement);
    ir_end(b);
    begin_step(b, step, DOALL_STEP_SHARE);
    share_cells(b, placement, first, end);
    ir_end(b);
  }
  ir_end(b);
  ir_end(b);
}
