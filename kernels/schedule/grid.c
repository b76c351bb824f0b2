// Finds the tables of two loops. Their subscripts differ only by constants, so the distance of every
// dependence can be read off them exactly.
#include "kernels/schedule/grid.h"

enum { MOST_TABLES = 8 };

static bool combines_outside(IrStmt *stmt, void *region) {
  if (stmt->kind != STMT_COMBINE) return false;
  EACH (cell, stmt->combine.cells)
    if (!region_defines(region, (*cell)->var)) return true;
  return false;
}

IrStmt *grid_inner_loop(IrStmt *loop) {
  IrBlock body = loop->loop.body;
  if (!body.count || body.items[body.count - 1]->kind != STMT_FOR) return NULL;
  IrBlock prefix = block_part(body, 0, body.count - 1);
  Region region = region_of(loop);
  IrEffects effects = ir_effects(prefix);
  EACH (var, effects.read)
    if (ir_has_var(region.written, *var)) return NULL;
  bool idle = !effects.written.count &&
              !ir_contains(prefix, ~(IR_KIND(STMT_LET) | IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF)));
  return idle && !ir_any_stmt(body, combines_outside, &region) ? body.items[body.count - 1] : NULL;
}

int grid_direction(const Region *region, IrExpr *subscript, const IrVar *var) {
  int64_t factor;
  IrExpr *rest;
  bool steps = linear_split(subscript, var, &factor, &rest) && (factor == 1 || factor == -1);
  return steps && region_invariant(region, rest) && !ir_loads(rest) ? (int)factor : 0;
}

static bool distance_between(IrExpr *from, IrExpr *to, int64_t *distance) {
  *distance = 0;
  return ir_equal(from, to) || ir_as_int(linear_tidy(ir_sub(to, from)), distance);
}

bool grid_plainly_less(IrExpr *a, IrExpr *b) {
  int64_t distance;
  return distance_between(a, b, &distance) && distance > 0;
}

bool grid_margins(IrExpr *lowest, IrExpr *highest, IrExpr *extent, IrExprs *margins) {
  int64_t before, after;
  if (!ir_as_int(lowest, &before) || !distance_between(highest, ir_plus(extent, -1), &after) || before < 0 ||
      before > GRID_REACH || after < 0 || after > GRID_REACH)
    return false;
  Unit *unit = extent->unit;
  for (int64_t k = 0; k < before; k++) PUSH(&unit->arena, *margins, ir_int(unit, k));
  for (int64_t k = 1; k <= after; k++) PUSH(&unit->arena, *margins, linear_tidy(ir_plus(extent, -k)));
  return true;
}

bool table_offset(const Table *table, IrExpr *place, Offset *offset) {
  if (place->kind != EXPR_LOAD || place->var != table->place->var) return false;
  for (int d = 0; d < place->count; d++) {
    int64_t distance;
    if (!distance_between(table->place->operands[d], place->operands[d], &distance) ||
        distance < -GRID_REACH || distance > GRID_REACH)
      return false;
    if (d == table->row_dimension)
      offset->rows = (int)distance * table->row_sign;
    else if (d == place->count - 1)
      offset->columns = (int)distance * table->column_sign;
    else if (distance)
      return false;
  }
  return true;
}

static bool in_another_plane(const Table *table, IrExpr *place) {
  for (int d = 0; d < place->count - 1; d++) {
    int64_t distance;
    if (d != table->row_dimension &&
        distance_between(table->place->operands[d], place->operands[d], &distance) && distance)
      return true;
  }
  return false;
}

static bool table_around(const Grid *grid, const Region *region, IrExpr *place, Table *table) {
  if (place->count < 2 || place->var->strided) return false;
  *table = (Table){.place = place};
  table->column_sign = grid_direction(region, place->operands[place->count - 1], grid->column);
  for (int d = 0; d < place->count - 1; d++) {
    IrExpr *subscript = place->operands[d];
    if (region_invariant(region, subscript) && !ir_loads(subscript)) continue;
    if (table->row_sign) return false;
    table->row_dimension = d;
    table->row_sign = grid_direction(region, subscript, grid->row);
    if (!table->row_sign) return false;
  }
  return table->row_sign && table->column_sign;
}

static bool is_own(const Table *table, IrExpr *place) {
  Offset offset = {0};
  return table_offset(table, place, &offset) && !offset.rows && !offset.columns;
}

// Adds an access to its table. False if it could meet a write in some other way.
static bool add_access(Grid *grid, const Region *region, const Touch *touch) {
  IrExpr *place = touch->place;
  Arena *arena = &place->unit->arena;
  EACH (table, grid->tables) {
    Offset offset = {0};
    if (table_offset(table, place, &offset)) {
      PUSH(arena, table->offsets, offset);
      return !touch->written || is_own(table, place);
    }
    if (table->written && table->place->var == place->var && !in_another_plane(table, place)) return false;
  }
  Table table;
  if (!table_around(grid, region, place, &table)) return !touch->written;
  table.written = touch->written;
  PUSH(arena, table.offsets, (Offset){0, 0});
  PUSH(arena, grid->tables, table);
  return grid->tables.count <= MOST_TABLES;
}

static bool always_writes(IrBlock block, const Table *table) {
  EACH (item, block) {
    const IrStmt *stmt = *item;
    if (stmt->kind == STMT_STORE || stmt->kind == STMT_UPDATE
            ? is_own(table, stmt->store.place)
            : stmt->kind == STMT_IF && always_writes(stmt->branch.then, table) &&
                  always_writes(stmt->branch.otherwise, table))
      return true;
  }
  return false;
}

static bool is_later(Offset offset) { return offset.rows ? offset.rows > 0 : offset.columns > 0; }

static bool is_fresh(IrBlock body, const Table *table) {
  EACH (offset, table->offsets)
    if (is_later(*offset)) return false;
  EACH (stmt, body) {
    Touches touches = touches_of(ir_only(stmt), table->place->var);
    EACH (touch, touches)
      if (is_own(table, touch->place) && (!touch->written || touch->stmt->kind == STMT_UPDATE)) return false;
    if (always_writes(ir_only(stmt), table)) return true;
  }
  return false;
}

// False unless some row needs another.
static bool describe_writes(Grid *grid) {
  bool tied = false;
  EACH (table, grid->tables) {
    if (!table->written) continue;
    table->always = always_writes(grid->body, table);
    table->passing = table->fresh = is_fresh(grid->body, table);
    Touches touches = touches_of(grid->body, table->place->var);
    EACH (touch, touches)
      if (touch->written) table->passing &= touch->stmt->store.passing;
    EACH (offset, table->offsets) {
      int sign = offset->rows > 0 ? 1 : -1;
      while (offset->rows && sign * (offset->columns + grid->skew * offset->rows) < 1) grid->skew++;
      tied |= offset->rows != 0;
    }
  }
  return tied;
}

static bool is_beyond_a_grid(IrStmt *stmt, void *context) {
  (void)context;
  const unsigned plain = IR_KIND(STMT_LET) | IR_KIND(STMT_STORE) | IR_KIND(STMT_UPDATE) |
                         IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF) | IR_KIND(STMT_SCOPE) | IR_KIND(STMT_LEAVE);
  return stmt->kind == STMT_ALLOCATE ? stmt->let.var->rank > 0 : !(IR_KIND(stmt->kind) & plain);
}

bool grid_body_is_plain(IrBlock body) { return !ir_any_stmt(body, is_beyond_a_grid, NULL); }

static IrExpr *tidy(IrExpr *expr, void *context) {
  (void)context;
  return linear_tidy(expr);
}

// A copy of the inner loop that does not need the prefix for its index arithmetic.
static IrStmt *with_indices_written_out(const Grid *grid) {
  IrRenaming renaming = {0};
  EACH (item, grid->prefix) {
    const IrStmt *stmt = *item;
    if (stmt->kind == STMT_LET && stmt->let.var->type == DOALL_I64 && !ir_loads(stmt->let.value))
      ir_rename_value(&renaming, stmt->let.var, ir_renamed(&renaming, stmt->let.value));
  }
  IrStmt *inner = grid->inner;
  return ir_clone(loop_unit(inner), ir_only(&inner), &renaming).items[0];
}

// In a tile of a wavefront, each row counts its columns from a different place.
static IrExpr *origin_of_row(const Region *region, IrStmt *inner) {
  Touches touches = touches_of(inner->loop.body, NULL);
  Region own = region_of(inner);
  EACH (touch, touches) {
    if (!touch->written || !touch->place->count) continue;
    IrExpr *subscript = touch->place->operands[touch->place->count - 1];
    int sign = grid_direction(&own, subscript, inner->loop.var);
    IrExpr *origin = ir_substitute(subscript, inner->loop.var, ir_int(subscript->unit, 0));
    if (!sign || region_invariant(region, origin)) break;
    return linear_tidy(ir_times(origin, sign));
  }
  return ir_int(loop_unit(inner), 0);
}

static void straighten(Grid *grid, const Region *region) {
  IrStmt *inner = with_indices_written_out(grid);
  IrExpr *origin = origin_of_row(region, inner);
  grid->column = ir_new_like(inner->loop.var);
  grid->low = ir_add(inner->loop.low, origin);
  grid->high = ir_add(inner->loop.high, origin);
  grid->body = ir_clone_with(inner->loop.body, inner->loop.var, ir_sub(grid->column->ref, origin));
  ir_rewrite_block(grid->body, tidy, NULL);
}

Region grid_region(const Grid *grid) {
  IrStmt inner = *grid->inner, outer = *grid->outer;
  inner.loop.var = grid->column;
  inner.loop.body = grid->body;
  Arena *arena = &loop_unit(&outer)->arena;
  outer.loop.body = block_part(grid->prefix, 0, grid->prefix.count);
  PUSH(arena, outer.loop.body, arena_copy(arena, &inner, sizeof inner));
  return region_of(arena_copy(arena, &outer, sizeof outer));
}

static bool is_in_order(const IrStmt *stmt) {
  return stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_IN_ORDER && stmt->loop.step == 1;
}

bool grid_find(IrStmt *outer, Grid *grid) {
  if (!is_in_order(outer) || !outer->loop.body.count) return false;
  IrBlock body = outer->loop.body;
  *grid = (Grid){.outer = outer, .inner = body.items[body.count - 1], .row = outer->loop.var, .skew = 1};
  grid->prefix = block_part(body, 0, body.count - 1);
  if (!is_in_order(grid->inner) || !grid_body_is_plain(grid->inner->loop.body) || ir_escapes(body))
    return false;
  Region region = region_of(outer);
  straighten(grid, &region);
  region = grid_region(grid);
  Touches touches = touches_of(grid->body, NULL);
  // The writes come first, since the distances are measured from them.
  for (int written = 1; written >= 0; written--)
    EACH (touch, touches)
      if (touch->place->count && touch->written == written && !add_access(grid, &region, touch)) return false;
  return describe_writes(grid);
}
