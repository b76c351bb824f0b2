// A sweep may also add up something, such as a residual, that the grid does not depend on. Each chunk then
// keeps a part of that for every step of a block, and the statements that use it run after the block.
//
//   for t { var s = 0; for i { v[i] = f(u); s += g(u) }; swap; out[t] = s }
//
// becomes
//
//   tiles: for t { var tally = 0; for i { v[i] = f(u); tally += g(u) }; swap; parts[chunk, t] += tally }
//   after: for t { var s = 0; for chunk { s += parts[chunk, t] }; out[t] = s }
#include "kernels/stencil/stencil.h"

static bool is_sweep_loop(IrStmt *stmt, void *context) {
  (void)context;
  return stencil_is_long(stmt);
}

static bool is_sweep(IrStmt *stmt) {
  return stmt->kind == STMT_SWAP || ir_any_stmt(ir_only(&stmt), is_sweep_loop, NULL);
}

static void add_definition(IrVar **slot, void *vars) { ir_add_var(vars, *slot); }

static IrVars changed_by(IrStmt *stmt) {
  IrVars vars = ir_effects(ir_only(&stmt)).written;
  ir_visit_definitions(stmt, add_definition, &vars);
  return vars;
}

static bool touches_any(IrStmt *stmt, IrVars vars) {
  IrEffects effects = ir_effects(ir_only(&stmt));
  IrVars changed = changed_by(stmt);
  EACH (var, vars)
    if (ir_touches(&effects, *var) || ir_has_var(changed, *var)) return true;
  return false;
}

// The variables that depend on the sums, and all others that the statements which touch those change.
static IrVars spread_from(IrVars sums, IrBlock step) {
  for (int known = 0; known < sums.count;) {
    known = sums.count;
    EACH (stmt, step) {
      IrVars changed = !is_sweep(*stmt) && touches_any(*stmt, sums) ? changed_by(*stmt) : (IrVars){0};
      EACH (var, changed) ir_add_var(&sums, *var);
    }
  }
  return sums;
}

static Sharing sums_of(IrStmt *stmt) {
  Sharing sharing = stencil_is_long(stmt) ? sharing_of(stmt) : (Sharing){0};
  EACH (accumulator, sharing.accumulators)
    if (accumulator->model->kind != STMT_UPDATE) return (Sharing){0};
  return sharing.tangled || sharing.stores ? (Sharing){0} : sharing;
}

// Parts take many terms one after another, so those of an f32 sum are wider.
static doall_type part_type(const IrStmt *update) {
  doall_type type = update->store.place->type;
  return type == DOALL_F32 && update->store.op == OP_ADD ? DOALL_F64 : type;
}

static void start_tally(Tallies *tallies, IrBuilder *tile, IrBuilder *after, IrStmt *update,
                        IrRenaming *renaming) {
  Unit *unit = tile->unit;
  IrExpr *sum = update->store.place;
  IrOp op = update->store.op;
  // The spare steps keep two chunks out of one cache line.
  IrExpr *extents[] = {tallies->chunks->ref, ir_plus(tallies->steps->ref, STENCIL_SHORT)};
  Tally tally = {ir_cell(tile, sum->var->name, ir_identity(unit, op, sum->type))->var,
                 ir_new_array(unit, "parts", part_type(update), 2, extents), op};
  PUSH(&unit->arena, *tallies, tally);
  ir_rename_memory(renaming, sum->var, tally.cell);
  IrExpr *chunk = ir_begin_for(after, "chunk", ir_int(unit, 0), extents[0], LOOP_IN_ORDER)->loop.var->ref;
  IrExpr *part = IR_AT(tally.parts, chunk, ir_sub(tallies->time->ref, tallies->first->ref));
  ir_update(after, op, sum, ir_cast(sum->type, part))->store.grouping = GROUPING_FREE;
  ir_end(after);
}

bool tallies_separate(Stencil *stencil) {
  Unit *unit = loop_unit(stencil->loop);
  IrBlock step = stencil->loop->loop.body, tiled = {0}, later = {0}, outline = {0};
  IrVars sums = {0};
  EACH (stmt, step) {
    Sharing sharing = sums_of(*stmt);
    EACH (accumulator, sharing.accumulators) ir_add_var(&sums, accumulator->cells.items[0]->var);
  }
  IrVars dependent = spread_from(sums, step);
  Tallies *tallies = &stencil->tallies;
  tallies->time = stencil->loop->loop.var;
  tallies->chunks = ir_new_value(unit, "chunks", DOALL_I64, 1);
  tallies->first = ir_new_value(unit, "first", DOALL_I64, 1);
  tallies->steps = ir_new_value(unit, "steps", DOALL_I64, 1);
  EACH (stmt, step) {
    IrBuilder tile = ir_builder(unit, &tiled, *stmt), after = ir_builder(unit, &outline, *stmt);
    Sharing sharing = sums_of(*stmt);
    IrRenaming renaming = {0};
    EACH (accumulator, sharing.accumulators)
      start_tally(tallies, &tile, &after, accumulator->model, &renaming);
    if (sharing.accumulators.count) {
      ir_append_all(&tile, ir_clone(unit, ir_only(stmt), &renaming));
      continue;
    }
    ir_append(&after, *stmt);
    PUSH(&unit->arena, *(!is_sweep(*stmt) && touches_any(*stmt, dependent) ? &later : &tiled), *stmt);
  }
  IrStmt whole = *stencil->loop;
  whole.loop.body = outline;
  stencil->outline = loop_clone(&whole);
  stencil->loop->loop.body = tiled;
  EACH (stmt, tiled)
    if (touches_any(*stmt, dependent)) return false;
  IrVars written = region_of(stencil->loop).written;
  IrEffects effects = ir_effects(later);
  EACH (var, written)
    if ((*var)->rank && ir_touches(&effects, *var)) return false;
  return true;
}

bool tallies_hold(const Tallies *tallies, const IrVar *cell) {
  EACH (tally, *tallies)
    if (tally->cell == cell) return true;
  return false;
}

void tallies_begin_block(IrBuilder *b, const Tallies *tallies, IrExpr *chunks, IrExpr *first, IrExpr *steps) {
  if (!tallies->count) return;
  ir_define(b, tallies->chunks, chunks);
  ir_define(b, tallies->first, first);
  ir_define(b, tallies->steps, steps);
  EACH (tally, *tallies) {
    ir_allocate(b, tally->parts);
    IrExpr *chunk = ir_begin_for(b, "chunk", ir_int(b->unit, 0), chunks, LOOP_IN_ORDER)->loop.var->ref;
    IrExpr *step = ir_begin_for(b, "step", ir_int(b->unit, 0), steps, LOOP_IN_ORDER)->loop.var->ref;
    ir_store(b, IR_AT(tally->parts, chunk, step), ir_identity(b->unit, tally->op, tally->parts->type));
    ir_end(b);
    ir_end(b);
  }
}

void tallies_save(IrBuilder *b, const Tallies *tallies, IrExpr *chunk, IrExpr *step) {
  EACH (tally, *tallies) {
    IrExpr *part = IR_AT(tally->parts, chunk, step);
    ir_store(b, part, ir_binary(tally->op, part, ir_cast(part->type, tally->cell->ref)));
  }
}
