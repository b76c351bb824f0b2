// Follows one axis of the grid through a step: which dimension of each array and which loops lie along it,
// and how far along it each statement reaches.
#include "kernels/stencil/stencil.h"

typedef struct {
  const Stencil *stencil;
  Reach *reach;
  Axis *axis;
  Region region;    // of the time loop
  IrVars counters;  // of the loops along the axis
  IrMap dimensions; // of the arrays that have the axis: a pointer to their extent along it
  IrStmt *current;  // the statement of the step that is being cut
  bool grew;
} Search;

static int dimension_of(const Search *s, const IrVar *array) {
  IrExpr *const *extent = ir_map_get(&s->dimensions, array);
  return extent ? (int)(extent - array->extent) : -1;
}

static void give_dimension(Search *s, IrVar *array, int dimension) {
  if (dimension < 0 || dimension_of(s, array) >= 0 || !ir_has_var(s->stencil->changing, array)) return;
  ir_map_set(&s->dimensions, array, &array->extent[dimension]);
  s->grew = true;
}

static bool spread(IrStmt *stmt, void *context) {
  Search *s = context;
  if (stmt->kind == STMT_SWAP) {
    give_dimension(s, stmt->whole.to, dimension_of(s, stmt->whole.from));
    give_dimension(s, stmt->whole.from, dimension_of(s, stmt->whole.to));
  }
  if (!stencil_is_long(stmt)) return false;
  IrVar *counter = stmt->loop.var;
  Touches touches = touches_of(stmt->loop.body, NULL);
  EACH (touch, touches)
    for (int d = 0; d < touch->place->count; d++) {
      if (!ir_mentions(touch->place->operands[d], counter)) continue;
      if (ir_has_var(s->counters, counter)) {
        give_dimension(s, touch->place->var, d);
      } else if (dimension_of(s, touch->place->var) == d) {
        ir_add_var(&s->counters, counter);
        s->grew = true;
      }
    }
  return false;
}

// The arrays of a staggered grid differ by a few elements, and the ring has room for the longest.
static IrExpr *ring_length(const Search *s) {
  IrExpr *length = NULL;
  EACH (array, s->stencil->changing) {
    IrExpr **extent = ir_map_get(&s->dimensions, *array);
    int64_t excess = 0;
    if (extent && (!length || (ir_as_int(linear_tidy(ir_sub(*extent, length)), &excess) && excess > 0)))
      length = *extent;
  }
  return length;
}

static bool is_along(IrStmt *stmt, void *context) {
  const Search *s = context;
  return stmt->kind == STMT_FOR && ir_has_var(s->counters, stmt->loop.var);
}

static IrExpr *position_of(const Search *s, IrStmt *stmt) {
  Touches touches = touches_of(ir_only(&stmt), NULL);
  EACH (touch, touches) {
    int d = dimension_of(s, touch->place->var);
    IrExpr *subscript = d < 0 ? NULL : touch->place->operands[d];
    if (subscript && !ir_loads(subscript) && region_invariant(&s->region, subscript)) return subscript;
  }
  return NULL;
}

// An array without the axis, such as a record of one point through time, must belong to one fixed part.
static bool belongs_to(const Search *s, const Part *part, IrVar *array) {
  IrBlock step = s->stencil->loop->loop.body;
  IrStmt *stmt = part->stmt;
  return part->position && !used_whole(step, array) &&
         touches_of(step, array).count == touches_of(ir_only(&stmt), array).count;
}

static bool add_contact(Search *s, Part *part, const Touch *touch) {
  IrVar *array = touch->place->var;
  ReachQuestion question = {.stmt = touch->stmt,
                            .place = touch->place,
                            .dimension = dimension_of(s, array),
                            .origin = part->position ? part->position : part->stmt->loop.var->ref,
                            .ring = s->axis->length,
                            .moving = !part->position};
  if (question.dimension < 0) return belongs_to(s, part, array);
  Contact contact = {.array = stencil_earlier_name(s->stencil, array, s->current), .written = touch->written};
  if (!reach_offsets(s->reach, &question, &contact.offsets)) return false;
  PUSH(&array->ref->unit->arena, part->contacts, contact);
  return true;
}

static bool add_part(Search *s, IrStmt *stmt) {
  Part part = {.stmt = stmt};
  if (is_along(stmt, s)) {
    if (stmt->loop.colliding || !region_invariant(&s->region, loop_trips(stmt))) return false;
  } else if (stmt->kind == STMT_LET || !(part.position = position_of(s, stmt))) {
    return false;
  }
  IrVars written = region_of(stmt).written;
  EACH (var, written)
    if (!ir_has_var(s->stencil->changing, *var) && !tallies_hold(&s->stencil->tallies, *var)) return false;
  Touches touches = touches_of(ir_only(&stmt), NULL);
  EACH (touch, touches)
    if (ir_has_var(s->stencil->changing, touch->place->var) && !add_contact(s, &part, touch)) return false;
  PUSH(&loop_unit(s->stencil->loop)->arena, s->axis->parts, part);
  return true;
}

static bool reads_grid(const Search *s, IrExpr *expr) {
  EACH (array, s->stencil->changing)
    if (ir_mentions(expr, *array)) return true;
  return false;
}

// Every tile repeats what stands around its parts, so that must not depend on the grid, nor carry anything.
static bool can_surround(const Search *s, IrStmt *stmt) {
  if (stmt->kind == STMT_IF) return !reads_grid(s, stmt->branch.condition);
  if (!is_parallel(stmt) || stmt->loop.colliding) return false;
  Sharing sharing = sharing_of(stmt);
  EACH (accumulator, sharing.accumulators)
    if (!tallies_hold(&s->stencil->tallies, accumulator->cells.items[0]->var)) return false;
  return !sharing.stores;
}

static bool cut_stmt(Search *s, IrStmt *stmt) {
  if (stmt->kind == STMT_SWAP) return dimension_of(s, stmt->whole.to) == dimension_of(s, stmt->whole.from);
  if (!stencil_touches_grid(s->stencil, stmt)) return !ir_any_stmt(ir_only(&stmt), stencil_is_lengthy, NULL);
  if (is_along(stmt, s) || !ir_any_stmt(ir_only(&stmt), is_along, s)) return add_part(s, stmt);
  if (!can_surround(s, stmt)) return false;
  for (int c = 0; ir_child(stmt, c); c++)
    EACH (inner, *ir_child(stmt, c))
      if (!cut_stmt(s, *inner)) return false;
  return true;
}

bool axis_find(const Stencil *stencil, Reach *reach, IrStmt *loop, Axis *axis) {
  *axis = (Axis){.loop = loop};
  Search s = {.stencil = stencil, .reach = reach, .axis = axis, .region = region_of(stencil->loop)};
  IrBlock step = stencil->loop->loop.body;
  ir_add_var(&s.counters, loop->loop.var);
  do {
    s.grew = false;
    ir_any_stmt(step, spread, &s);
  } while (s.grew);
  axis->length = ring_length(&s);
  if (!axis->length) return false;
  EACH (stmt, step) {
    s.current = *stmt;
    if (!cut_stmt(&s, *stmt)) return false;
  }
  return true;
}
