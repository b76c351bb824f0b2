// Runs on the host's threads the parallel loops that cannot be kernels, since they recurse or allocate.
//
//   parallel i in 0..n { s += f(i) }      if forks {
//                                           forked piece in 0..pieces {
//                                             var part = 0; for i in the piece { part += f(i) }
//                                             parts[piece] = part
//                                           }
//                                           for piece in 0..pieces { s += parts[piece] }
//                                         } else { for i in 0..n { s += f(i) } }
//
// Data decides how long such a loop takes, so only a run can tell whether forking pays.
// The pieces depend only on the loop's bounds. A float sum has them on both paths, so it rounds alike.
#include "frontend/depend/loops.h"
#include "frontend/depend/between.h"
#include "kernels/map/map.h"
#include "kernels/schedule/record.h"
#include "kernels/tasks/planner.h"
#include "kernels/tasks/tasks.h"

enum { MOST_PIECES = 256 };

typedef struct {
  Unit *unit;
  IrFunction *function;
  const Target *target;
} Spreader;

static bool has_calls(const IrStmt *loop) { return ir_contains(loop->loop.body, IR_KIND(STMT_CALL)); }

static bool allocates(IrStmt *stmt, void *context) {
  (void)context;
  return (stmt->kind == STMT_ALLOCATE && stmt->let.var->rank) ||
         (stmt->kind == STMT_SCOPE && stmt->scope.results.count);
}

static bool is_refused(const Spreader *s, IrStmt *loop) {
  if (loop->loop.mode != LOOP_PARALLEL) return loop->loop.mode == LOOP_IN_ORDER && has_calls(loop);
  return (has_calls(loop) || ir_any_stmt(loop->loop.body, allocates, NULL)) &&
         !prepare_loop(&(Mapper){.unit = s->unit, .target = s->target, .function = s->function->name}, loop);
}

// Each piece has a cell of its own, and an element is updated atomically. That takes the updates in any
// order, so they must be exact, and it cannot reach into a call.
static bool can_share(const Unit *unit, const Dependence *updates) {
  bool is_float = doall_type_is_float(updates->var->type), by_call = updates->from->kind == STMT_CALL;
  if (updates->var->rank) return !is_float && !by_call && updates->to->kind != STMT_CALL;
  return !unit->strict_fp || !(by_call ? is_float : depend_rounds_as_written(updates->from));
}

// A `do` has not yet been shown to be parallel. `colliding` receives the arrays whose updates may meet.
static bool has_free_iterations(const Spreader *s, IrStmt *loop, IrVars *colliding) {
  Dependences carried = depend_carried(s->unit, s->function, loop);
  EACH (each, carried) {
    if (each->commutes ? !can_share(s->unit, each) : loop->loop.mode == LOOP_IN_ORDER) return false;
    if (each->commutes && each->var->rank) ir_add_var(colliding, each->var);
  }
  return true;
}

static bool collides(IrStmt *stmt, void *arrays) {
  return stmt->kind == STMT_UPDATE && ir_has_var(*(IrVars *)arrays, stmt->store.place->var);
}

// Vector code would gather such updates and store them plainly, so the loops around them stay scalar.
static bool make_atomic(IrStmt *stmt, void *arrays) {
  if (collides(stmt, arrays)) stmt->store.atomic = true;
  if (stmt->kind == STMT_FOR && ir_any_stmt(stmt->loop.body, collides, arrays))
    stmt->loop.mode = LOOP_IN_ORDER;
  return false;
}

// Iterations share arrays by their elements, so nothing in them may launch.
static bool can_stay_on_host(const Spreader *s, IrBlock body) {
  if (s->target->always_launch) return !reach_launches(s->unit, body);
  IrFunctions reached = reach_functions(s->unit, body);
  for (int i = 1; i < reached.count; i++)
    if (!reach_fits_host(s->unit, reached.items[i]->body)) return false;
  return true;
}

// A copy of the loop, in which a cell that calls update is updated by a statement of the loop itself.
static IrStmt *with_plain_updates(Unit *unit, IrStmt *source) {
  IrStmt *loop = loop_clone(source);
  IrVars written = ir_effects(loop->loop.body).written;
  EACH (var, written) {
    IrBlock body = loop->loop.body;
    IrOp op = OP_ADD;
    if ((*var)->rank || !used_whole(body, *var) || !depend_only_updates(body, *var, &op)) continue;
    loop->loop.body = (IrBlock){0};
    IrBuilder b = ir_builder(unit, &loop->loop.body, loop);
    rename_updates(&b, body, *var, op);
  }
  loop->loop.mode = LOOP_IN_ORDER;
  return loop;
}

static void append_pieces(IrBuilder *b, IrStmt *loop, bool forked) {
  Unit *unit = b->unit;
  Partials partials = partials_allocate(b, sharing_of(loop), 1, (IrExpr *[]){ir_int(unit, MOST_PIECES)});
  EACH (accumulator, partials.sharing.accumulators)
    EACH (cell, accumulator->cells)
      ((IrVar *)ir_map_get(&partials.arrays, (*cell)->var))->space = SPACE_PRIVATE;
  IrExpr *trips = ir_let(b, "trips", loop_trips(loop));
  IrExpr *length =
      ir_let(b, "length", ir_plus(quotient(ir_plus(at_least(trips, 1), -1), ir_int(unit, MOST_PIECES)), 1));
  IrExpr *pieces = ir_let(b, "pieces", ceiling_div(trips, length));
  IrStmt *outer = ir_begin_for(b, "piece", ir_int(unit, 0), pieces, LOOP_IN_ORDER);
  outer->loop.on_host = true;
  outer->loop.forked = forked;
  IrExpr *piece = outer->loop.var->ref, *skipped = ir_let(b, "skipped", ir_mul(piece, length));
  IrExpr *low = ir_let(b, "first", ir_add(loop->loop.low, skipped));
  IrExpr *high = ir_let(b, "end", ir_add(low, ir_min(length, ir_sub(trips, skipped))));
  IrRenaming renaming = {0};
  partials_start(b, &partials, &renaming);
  IrStmt *part = ir_clone(unit, ir_only(&loop), &renaming).items[0];
  part->loop.low = low;
  part->loop.high = high;
  ir_append(b, part);
  partials_save(b, &partials, &renaming, &piece);
  ir_end(b);
  partials_gather(b, &partials, pieces);
}

static bool rounds(Sharing sharing) {
  EACH (accumulator, sharing.accumulators)
    EACH (cell, accumulator->cells)
      if (doall_type_is_float((*cell)->type)) return true;
  return false;
}

static void note_spread(Unit *unit, const IrStmt *loop, Sharing sharing) {
  LoopRecord *record = record_of(loop);
  if (!record) return;
  record->parallel = true;
  record->obstacle = OBSTACLE_NONE;
  record->unlaunched = has_calls(loop)
                           ? "it calls a recursive function, so it runs on host threads"
                           : "the size of an array inside it cannot be bounded before it starts, so "
                             "it runs on host threads";
  if (loop->loop.mode != LOOP_IN_ORDER) return;
  EACH (accumulator, sharing.accumulators)
    PUSH(&unit->arena, record->steps, (Step){METHOD_REDUCTION, accumulator->cells.items[0]->var});
}

static bool can_spread(const Spreader *s, IrStmt *loop, IrVars *colliding) {
  IrBlock body = loop->loop.body;
  return !ir_escapes(body) && !reach_contains(s->unit, body, IR_KIND(STMT_PRINT) | IR_KIND(STMT_CLAIM)) &&
         can_stay_on_host(s, body) && has_free_iterations(s, loop, colliding) &&
         !sharing_of(with_plain_updates(s->unit, loop)).tangled;
}

static void spread(IrBuilder *b, IrStmt *source, IrVars colliding) {
  Unit *unit = b->unit;
  IrStmt *loop = with_plain_updates(unit, source);
  ir_any_stmt(loop->loop.body, make_atomic, &colliding);
  IrFunctions reached = reach_functions(unit, loop->loop.body);
  EACH (function, reached) (*function)->on_host = true;
  note_spread(unit, source, sharing_of(loop));
  IrBlock prepared = ir_only(&loop);
  prepare_combiners(unit, &prepared);
  ir_append_all(b, block_part(prepared, 0, prepared.count - 1));
  ir_begin_if(b, ir_op(unit, OP_FORKS, DOALL_BOOL, 1, NULL));
  append_pieces(b, loop, true);
  ir_begin_else(b);
  loop->loop.on_host = true;
  if (rounds(sharing_of(loop)))
    append_pieces(b, loop, false);
  else
    ir_append(b, loop);
  ir_end(b);
}

// The block is whole between one loop and the next, since each is analysed in its place.
static void spread_block(const Spreader *s, IrBlock *block) {
  for (int i = 0; i < block->count; i++) {
    IrStmt *stmt = block->items[i];
    IrVars colliding = {0};
    bool refused = stmt->kind == STMT_FOR && is_refused(s, stmt),
         spreads = refused && can_spread(s, stmt, &colliding);
    if (stmt->kind == STMT_COMBINE ||
        (stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER && !refused))
      continue;
    for (int c = 0; ir_child(stmt, c); c++) spread_block(s, ir_child(stmt, c));
    if (!spreads) continue;
    IrBlock result = block_part(*block, 0, i), rest = block_part(*block, i + 1, block->count);
    IrBuilder b = ir_builder(s->unit, &result, stmt);
    spread(&b, stmt, colliding);
    i = result.count - 1;
    ir_append_all(&b, rest);
    *block = result;
  }
}

void tasks_spread_loops(Unit *unit, IrFunction *function, const Target *target) {
  spread_block(&(Spreader){unit, function, target}, &function->body);
}
