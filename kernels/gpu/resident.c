// Keeps a time loop's scalars on the device, so that the host only queues work and never waits for it.
//
//   s = 0; launch { s += ... }; let alpha = r / s; launch { ... alpha ... }
//
// becomes
//
//   launch { s[0] = 0; s[0] += ...; alpha[0] = r[0] / s[0] }; launch { ... alpha[0] ... }
//
// Short statements that touch the device's memory run there, on one item. Where they can, they join a kernel
// that already ends with one item, such as the second pass of a reduction. What the host itself needs, as for
// the test of a `while`, it still fetches.
#include "kernels/gpu/grid.h"

enum { SHORT_LOOP = 64, FEW_STEPS = 256, MUCH_BYTES = 1 << 20 };

typedef struct {
  const Mapper *mapper;
  IrBlock block;
  IrVars produced; // the memory and the values that the device writes
  IrVars arrays;   // the arrays that it touches
  IrVars needed;   // what the statements that stay on the host read
  IrBlock moved, pinned;
} Residence;

IrExpr *gpu_holds_much(Unit *unit, IrStmt *stmt) {
  IrExpr *much = ir_bool(unit, false);
  IrEffects effects = ir_effects(ir_only(&stmt));
  EACH (var, effects.written) ir_add_var(&effects.read, *var);
  EACH (var, effects.read)
    if ((*var)->space == SPACE_ARRAY && !(*var)->strided)
      much = ir_or(much, is_above(array_elements(*var), MUCH_BYTES / doall_type_size((*var)->type)));
  return much;
}

IrExpr *gpu_has_few_steps(Unit *unit, const IrStmt *loop) {
  return loop->kind == STMT_FOR ? is_below(loop_trips(loop), FEW_STEPS) : ir_bool(unit, false);
}

// A cell that is passed by reference has to stay where it is.
static bool takes_cell(IrStmt *stmt, void *context) {
  (void)context;
  if (stmt->kind != STMT_CLAIM) return stmt->kind == STMT_CALL || stmt->kind == STMT_PAR;
  const IrVar *var = stmt->claim.action == CLAIM_ACCESS ? stmt->claim.operand->var : stmt->claim.forgotten;
  return var && !var->rank;
}

bool gpu_can_keep_resident(IrStmt *stmt) { return !ir_any_stmt(ir_only(&stmt), takes_cell, NULL); }

static bool meets(IrVars one, IrVars other) {
  EACH (var, one)
    if (ir_has_var(other, *var)) return true;
  return false;
}

static void add_all(IrVars *vars, IrVars more) {
  EACH (var, more) ir_add_var(vars, *var);
}

static bool is_for_host(IrStmt *stmt, void *context) {
  (void)context;
  int64_t trips;
  switch (stmt->kind) {
  case STMT_LET: return stmt->let.var->lanes > 1;
  case STMT_ALLOCATE: return stmt->let.var->space != SPACE_CELL;
  case STMT_FOR: return !loop_constant_trips(stmt, &trips) || trips > SHORT_LOOP;
  case STMT_SCOPE: return stmt->scope.results.count;
  case STMT_STORE:
  case STMT_UPDATE:
  case STMT_COMBINE:
  case STMT_CHECK:
  case STMT_IF:
  case STMT_LEAVE: return false;
  default: return true;
  }
}

static bool can_move(IrStmt *stmt) {
  return stmt->kind != STMT_ALLOCATE && !ir_any_stmt(ir_only(&stmt), is_for_host, NULL) &&
         !ir_escapes(ir_only(&stmt));
}

static void launch_one_item(const Mapper *m, IrBuilder *b, IrBlock body) {
  Kernel kernel = {
      .loop = body.items[0], .kind = "single", .groups = ir_int(m->unit, 1), .group_size = 1, .body = body};
  kernel_finish(m, b, &kernel);
}

// A let as a store to a new cell, which `b` allocates.
static IrStmt *as_store(IrBuilder *b, const IrStmt *let) {
  IrVar *cell = ir_allocate(b, ir_new_cell(b->unit, let->let.var->name, let->let.var->type, 1));
  IrBlock block = {0};
  IrBuilder storing = ir_builder(b->unit, &block, let);
  return ir_store(&storing, cell->ref, let->let.value);
}

static bool shares_array(IrStmt *loop, void *arrays) {
  if (loop->kind != STMT_FOR || loop->loop.mode == LOOP_IN_ORDER) return false;
  IrEffects effects = ir_effects(ir_only(&loop));
  return meets(*(IrVars *)arrays, effects.read) || meets(*(IrVars *)arrays, effects.written);
}

bool gpu_visit_elements(const Mapper *m, IrBuilder *b, IrStmt *stmt, IrBlock block) {
  if (!can_move(stmt) || stmt->kind == STMT_FOR) return false;
  IrVars arrays = {0};
  Touches touches = touches_of(ir_only(&stmt), NULL);
  EACH (touch, touches)
    if (touch->place->count) ir_add_var(&arrays, touch->place->var);
  IrExpr *much = gpu_holds_much(m->unit, stmt);
  if (ir_is_bool(much, false) || !ir_any_stmt(block, shares_array, &arrays)) return false;
  IrStmt *work = stmt->kind == STMT_LET ? as_store(b, stmt) : stmt;
  ir_begin_if(b, much);
  launch_one_item(m, b, ir_clone(m->unit, ir_only(&work), NULL));
  ir_begin_else(b);
  ir_append(b, work);
  ir_end(b);
  if (work != stmt) ir_define(b, stmt->let.var, work->store.place);
  return true;
}

// A loop that launches only now and then would be far slower with a launch for each of its statements.
static bool surely_launches(IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_LAUNCH || stmt->kind == STMT_SORT) return true;
    if (stmt->kind == STMT_IF) {
      if (surely_launches(stmt->branch.then) && surely_launches(stmt->branch.otherwise)) return true;
    } else if (ir_child(stmt, 0) && surely_launches(*ir_child(stmt, 0))) {
      return true;
    }
  }
  return false;
}

static bool is_loop(const IrStmt *stmt) { return stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT; }

static void note_device_work(Residence *r, IrStmt *stmt) {
  IrEffects effects = ir_effects(ir_only(&stmt));
  add_all(&r->produced, effects.written);
  if (stmt->kind == STMT_LET) ir_add_var(&r->produced, stmt->let.var);
  EACH (var, effects.read)
    if ((*var)->rank) ir_add_var(&r->arrays, *var);
}

static bool note_needed(IrExpr *expr, void *needed) {
  if (expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD) ir_add_var(needed, expr->var);
  return false;
}

static void note_slot(IrExpr **slot, bool written, void *needed) {
  (void)written;
  ir_any_expr(*slot, note_needed, needed);
}

static bool touches_device(const Residence *r, IrStmt *stmt) {
  IrEffects effects = ir_effects(ir_only(&stmt));
  return meets(effects.read, r->produced) || meets(effects.values, r->produced) ||
         meets(effects.written, r->produced) || meets(effects.written, r->arrays);
}

static void classify(Residence *r, IrBlock block, bool movable) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (movable && can_move(stmt) && !is_among(r->pinned, stmt) && touches_device(r, stmt)) {
      PUSH(&r->mapper->unit->arena, r->moved, stmt);
      note_device_work(r, stmt);
      continue;
    }
    ir_visit_slots(stmt, note_slot, &r->needed);
    if (stmt->kind == STMT_LAUNCH || stmt->kind == STMT_SORT || stmt->kind == STMT_SWAP) {
      note_device_work(r, stmt);
      continue;
    }
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++)
      classify(r, *child, is_loop(stmt) ? surely_launches(*child) : movable && stmt->kind != STMT_COMBINE);
  }
}

// A value that the host needs is computed there. So is a check of it, since the host would not wait for one.
static bool pin_needed(Residence *r) {
  int before = r->pinned.count;
  EACH (stmt, r->moved) {
    IrEffects effects = ir_effects(ir_only(stmt));
    IrVars fetched = {0};
    EACH (var, r->needed)
      if (ir_has_var(r->produced, *var) && ir_touches(&effects, *var)) ir_add_var(&fetched, *var);
    if (((*stmt)->kind == STMT_LET && ir_has_var(r->needed, (*stmt)->let.var)) ||
        (fetched.count && ir_contains(ir_only(stmt), IR_KIND(STMT_CHECK))))
      PUSH(&r->mapper->unit->arena, r->pinned, *stmt);
  }
  return r->pinned.count > before;
}

static void choose_moved(Residence *r) {
  do {
    r->produced = r->arrays = (IrVars){0};
    for (int known = -1; known < r->produced.count + r->arrays.count;) {
      known = r->produced.count + r->arrays.count;
      r->moved = (IrBlock){0};
      r->needed = (IrVars){0};
      classify(r, r->block, true);
    }
  } while (pin_needed(r));
}

// The block that only one item of a launch runs, after all else, or NULL.
static IrBlock *conclusion_of(IrStmt *stmt) {
  if (stmt->kind != STMT_LAUNCH || !stmt->launch.concludes) return NULL;
  IrStmt *last = stmt->launch.body.items[stmt->launch.body.count - 1];
  return last->kind == STMT_IF ? &last->branch.then : NULL;
}

typedef struct {
  Residence *residence;
  IrMap cells; // for the moved values
} Moving;

// A kernel starts by reading the values that earlier ones have left in cells.
static IrBlock with_values(Moving *moving, IrBlock body) {
  Unit *unit = moving->residence->mapper->unit;
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, body.count ? body.items[0] : NULL);
  IrRenaming renaming = {0};
  IrVars values = ir_effects(body).values;
  EACH (value, values) {
    IrVar *cell = ir_map_get(&moving->cells, *value);
    if (cell) ir_rename_value(&renaming, *value, ir_let(&b, cell->name, cell->ref));
  }
  if (!result.count) return body;
  ir_append_all(&b, ir_clone(unit, body, &renaming));
  return result;
}

static void join(Unit *unit, IrBlock *block, IrBlock first, IrBlock second) {
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, NULL);
  ir_append_all(&b, first);
  ir_append_all(&b, second);
  *block = result;
}

static bool can_pass(IrBlock waiting, IrStmt *stmt) {
  const unsigned seen = IR_KIND(STMT_PRINT) | IR_KIND(STMT_CALL) | IR_KIND(STMT_CLAIM);
  if (ir_contains(ir_only(&stmt), seen) || ir_escapes(ir_only(&stmt)) ||
      ir_contains(waiting, IR_KIND(STMT_CHECK)))
    return false;
  EACH (earlier, waiting)
    if (must_precede(*earlier, stmt)) return false;
  return true;
}

// Launches the waiting statements: at the end of the last kernel if that has a conclusion, or else on their
// own.
static void flush(const Mapper *m, IrBuilder *b, IrBlock *waiting, IrBlock *conclusion) {
  if (!waiting->count) return;
  if (conclusion)
    join(m->unit, conclusion, *conclusion, *waiting);
  else
    launch_one_item(m, b, *waiting);
  *waiting = (IrBlock){0};
}

// Whether statements can run at the start of a launch's conclusion rather than before the launch.
static bool can_join(IrBlock waiting, IrStmt *launch) {
  IrBlock body = launch->launch.body;
  EACH (earlier, waiting)
    for (int i = 0; i < body.count - 1; i++)
      if (must_precede(*earlier, body.items[i])) return false;
  return !ir_contains(waiting, IR_KIND(STMT_CHECK));
}

static void move_block(Moving *moving, IrBlock *block) {
  const Mapper *m = moving->residence->mapper;
  IrBlock result = {0}, waiting = {0}, *conclusion = NULL;
  IrBuilder b = ir_builder(m->unit, &result, NULL), later = ir_builder(m->unit, &waiting, NULL);
  EACH (item, *block) {
    IrStmt *stmt = *item;
    if (is_among(moving->residence->moved, stmt)) {
      if (stmt->kind == STMT_LET) {
        stmt = as_store(&b, stmt);
        ir_map_set(&moving->cells, (*item)->let.var, stmt->store.place->var);
      }
      ir_append_all(&later, with_values(moving, ir_only(&stmt)));
      continue;
    }
    IrBlock *child;
    for (int c = 0; stmt->kind != STMT_LAUNCH && (child = ir_child(stmt, c)); c++) move_block(moving, child);
    if (stmt->kind == STMT_LAUNCH) stmt->launch.body = with_values(moving, stmt->launch.body);
    // What follows a conclusion directly joins it, so a cell for that may be made before the launch.
    if (conclusion && stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_CELL) {
      ir_append(&b, stmt);
      continue;
    }
    if (conclusion) flush(m, &b, &waiting, conclusion);
    conclusion = conclusion_of(stmt);
    if (conclusion && can_join(waiting, stmt)) {
      join(m->unit, conclusion, waiting, *conclusion);
      waiting = (IrBlock){0};
    }
    if (conclusion || !can_pass(waiting, stmt)) flush(m, &b, &waiting, NULL);
    ir_append(&b, stmt);
  }
  flush(m, &b, &waiting, conclusion);
  *block = result;
}

static bool note_written_cells(IrStmt *stmt, void *cells) {
  IrVars written = stmt->kind == STMT_LAUNCH ? ir_effects(stmt->launch.body).written : (IrVars){0};
  EACH (var, written)
    if (!(*var)->rank) ir_add_var(cells, *var);
  return false;
}

// Puts a copy of `statements` before each way out of a block but its end.
static void before_exits(Unit *unit, IrBlock *block, IrBlock scopes, IrBlock statements) {
  IrBlock result = {0};
  IrBuilder b = ir_builder(unit, &result, NULL);
  EACH (item, *block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_RETURN || (stmt->kind == STMT_LEAVE && !is_among(scopes, stmt->leave.scope)))
      ir_append_all(&b, ir_clone(unit, statements, NULL));
    if (stmt->kind == STMT_SCOPE) PUSH(&unit->arena, scopes, stmt);
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) before_exits(unit, child, scopes, statements);
    ir_append(&b, stmt);
  }
  *block = result;
}

// A kernel cannot store to a cell, so each that one writes lives in an array for as long as the block runs.
static void box_cells(IrBuilder *b, IrBlock block) {
  Unit *unit = b->unit;
  IrVars cells = {0}, outer = ir_effects(block).written;
  IrBlock unboxing = {0};
  IrBuilder after = ir_builder(unit, &unboxing, block.items[0]);
  IrExpr *zero = ir_int(unit, 0), *one = ir_int(unit, 1);
  ir_any_stmt(block, note_written_cells, &cells);
  EACH (item, cells) {
    IrVar *cell = *item, *box = ir_allocate(b, ir_new_array(unit, cell->name, cell->type, 1, &one));
    array_redirect(block, cell, box, zero);
    if (!ir_has_var(outer, cell)) continue;
    ir_store(b, IR_AT(box, zero), cell->ref);
    ir_store(&after, cell->ref, IR_AT(box, zero));
  }
  before_exits(unit, &block, (IrBlock){0}, unboxing);
  ir_append_all(b, block);
  ir_append_all(b, unboxing);
}

void gpu_keep_resident(const Mapper *m, IrBuilder *b, IrBlock block) {
  Residence r = {.mapper = m, .block = block};
  prune(m->unit, &r.block);
  if (!r.block.count) return;
  choose_moved(&r);
  move_block(&(Moving){.residence = &r}, &r.block);
  box_cells(b, r.block);
}
