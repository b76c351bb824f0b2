// Removes the dependences that come only from the reuse of an array's memory, by giving it a second home.
//
//   for i { t[:] = f(i); g(t) }   becomes   for i in 0..n-1 { var t; t[:] = f(i); g(t) }; the last iteration
//   for i { a[i] = a[i + 1] }     becomes   let old = a[1:]; for i { a[i] = old[i] }
#include "kernels/schedule/parallelise/planner.h"

// A box of an array's elements, and an array that stands for it.
typedef struct {
  const IrVar *array;
  IrVar *copy;
  IrExpr *start[IR_MAX_RANK];
  IrExpr *elements; // how many, as an f64
  IrExprs places;   // the accesses to redirect, or none for all of them
} Window;

// The furthest that some accesses reach in one dimension, or else `edge`.
static IrExpr *reach_of(const Region *region, IrExprs places, int d, IrExpr *edge, bool largest) {
  IrExpr *reach = NULL;
  EACH (place, places) {
    IrExpr *bound = region_bound(region, (*place)->operands[d], largest);
    if (!bound) return edge;
    bound = with_wrapping(bound);
    reach = reach && !ir_equal(reach, bound) ? ir_binary(largest ? OP_MAX : OP_MIN, reach, bound) : bound;
  }
  return ir_binary(largest ? OP_MIN : OP_MAX, reach, edge);
}

static Window window_around(Planner *p, IrBuilder *b, IrStmt *loop, IrExprs places) {
  const IrVar *array = places.items[0]->var;
  Window window = {.array = array};
  Region region = region_of(loop);
  IrExpr *extents[IR_MAX_RANK], *elements = ir_float(p->unit, DOALL_F64, 1);
  for (int d = 0; d < array->rank; d++) {
    IrExpr *first = reach_of(&region, places, d, ir_int(p->unit, 0), false);
    IrExpr *end = ir_plus(reach_of(&region, places, d, ir_plus(array->extent[d], -1), true), 1);
    IrExpr *length = ir_sub(ir_max(end, first), first);
    elements = ir_binary(OP_MUL, elements, ir_cast(DOALL_F64, length));
    window.start[d] = ir_let(b, "start", first);
    extents[d] = ir_let(b, "length", length);
  }
  window.elements = elements;
  window.copy = ir_new_array(p->unit, array->name, array->type, array->rank, extents);
  return window;
}

static IrExpr *through_window(IrExpr *expr, void *context) {
  const Window *window = context;
  if (expr->kind != EXPR_LOAD || expr->var != window->array) return expr;
  bool chosen = !window->places.count;
  EACH (place, window->places) chosen |= ir_equal(*place, expr);
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < expr->count; d++) subscripts[d] = ir_sub(expr->operands[d], window->start[d]);
  return chosen ? ir_load_at(window->copy, subscripts, expr->span) : expr;
}

// In a nest a private array goes as deep as it can, and frees the inner loops too. NULL is the loop itself.
static IrStmt *deepest_home(Planner *p, IrStmt *loop, const IrVar *array) {
  IrStmt *home = NULL;
  for (IrBlock body = loop->loop.body; body.count == 1; body = home->loop.body) {
    IrStmt *inner = body.items[0];
    if (inner->kind != STMT_FOR || is_parallel(inner) || !is_read(body, array) ||
        !depend_is_scratch(p->unit, p->function, inner, array, false))
      break;
    home = inner;
  }
  return home;
}

static void make_private(Planner *p, IrBuilder *b, IrStmt *loop, IrVar *array, const IrStmt *innermost) {
  IrBlock body = loop->loop.body;
  IrExprs places = {0};
  Touches touches = touches_of(body, array);
  EACH (touch, touches)
    if (touch->written) PUSH(&p->unit->arena, places, touch->place);
  Window window = window_around(p, b, loop, places);
  plan_note(p, loop, METHOD_RENAMING, array);

  IrStmt *home = loop;
  while (innermost && home != innermost) {
    home = body.items[0];
    body = home->loop.body;
    plan_note(p, home, METHOD_RENAMING, array);
  }
  ir_rewrite_block(body, through_window, &window);
  home->loop.body = (IrBlock){0};
  IrBuilder inside = ir_builder(p->unit, &home->loop.body, home);
  ir_allocate(&inside, window.copy);
  ir_append_all(&inside, body);
  plan_charge_private_array(p, loop, window.elements);
}

bool remedy_rename(Planner *p, IrStmt *loop, unsigned allowed) {
  IrVars blockers = p->left, scratch = {0};
  IrMap homes = {0};
  bool needed_later = false;
  EACH (array, blockers) {
    if (!(*array)->rank || used_whole(loop->loop.body, *array)) continue;
    bool live = live_after(p->function, loop, *array);
    if (!depend_is_scratch(p->unit, p->function, loop, *array, live)) continue;
    ir_add_var(&scratch, *array);
    ir_map_set(&homes, *array, deepest_home(p, loop, *array));
    needed_later |= live;
  }
  if (!scratch.count) return false;
  IrBuilder b = plan_replace(p->unit, loop, &loop);
  IrBlock last = {0};
  if (needed_later) {
    ir_begin_if(&b, ir_less(loop->loop.low, loop->loop.high));
    loop->loop.high = ir_plus(loop->loop.high, -1);
    last = ir_clone_with(loop->loop.body, loop->loop.var, loop->loop.high);
  }
  EACH (array, scratch) make_private(p, &b, loop, *array, ir_map_get(&homes, *array));
  ir_append(&b, loop);
  ir_append_all(&b, last);
  return plan_solve(p, loop, allowed & WHOLLY);
}

static void fill_window(IrBuilder *b, const Window *window) {
  IrVar *copy = ir_allocate(b, window->copy);
  IrExpr *to[IR_MAX_RANK], *from[IR_MAX_RANK];
  for (int d = 0; d < copy->rank; d++) {
    to[d] = ir_begin_for(b, "i", ir_int(b->unit, 0), copy->extent[d], LOOP_PARALLEL)->loop.var->ref;
    from[d] = ir_add(window->start[d], to[d]);
  }
  ir_store(b, ir_load(copy, to), ir_load((IrVar *)window->array, from));
  for (int d = 0; d < copy->rank; d++) ir_end(b);
}

static void redirect_read(IrExpr **slot, bool written, void *window) {
  if (!written) {
    *slot = ir_rewrite_expr(*slot, through_window, window);
    return;
  }
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < (*slot)->count; d++)
    subscripts[d] = ir_rewrite_expr((*slot)->operands[d], through_window, window);
  if ((*slot)->count) *slot = ir_with_operands(*slot, subscripts);
}

static void read_from_copy(Planner *p, IrBuilder *b, IrStmt *loop, DependReads reads) {
  IrExprs places = {0};
  EACH (read, reads) PUSH(&p->unit->arena, places, read->place);
  Window window = window_around(p, b, loop, places);
  fill_window(b, &window);
  EACH (read, reads) {
    window.places = (IrExprs){&read->place, 1, 0};
    ir_visit_slots(read->stmt, redirect_read, &window);
  }
  plan_note(p, loop, METHOD_COPY, window.array);
  plan_charge_copy(p, window.elements);
}

static DependReads all_reads(IrStmt *loop, const IrVar *array) {
  DependReads reads = {0};
  Touches touches = touches_of(loop->loop.body, array);
  EACH (touch, touches)
    if (!touch->written)
      PUSH(&loop_unit(loop)->arena, reads, (DependRead){.stmt = touch->stmt, .place = touch->place});
  return reads;
}

bool remedy_copy(Planner *p, IrStmt *loop, unsigned allowed) {
  IrVars blockers = p->left;
  LIST(DependReads) stale = {0};
  IrExpr *safe = ir_bool(p->unit, true);
  EACH (array, blockers) {
    if (!(*array)->rank) continue;
    IrExpr *trails = counter_trails_if(loop, *array);
    if (trails) safe = ir_and(safe, trails);
    DependReads reads =
        trails ? all_reads(loop, *array) : depend_stale_reads(p->unit, p->function, loop, *array);
    if (reads.count) PUSH(&p->unit->arena, stale, reads);
  }
  if (!stale.count) return false;
  IrBuilder b = plan_replace(p->unit, loop, &loop);
  if (!ir_is_bool(safe, true)) {
    ir_begin_if(&b, ir_not(safe));
    ir_append(&b, loop_clone(loop));
    ir_begin_else(&b);
  }
  EACH (reads, stale) read_from_copy(p, &b, loop, *reads);
  ir_append(&b, loop);
  return plan_solve(p, loop, allowed & WHOLLY);
}
