// Gives a dynamic program that keeps only its latest rows the table that a wavefront needs, for a band of
// rows at a time. A CPU then stores hardly any of that table.
//
//   for i { row[0] = ...; for j { row[j] = f(row[j - 1], old[j]) }; swap row and old }
//
// becomes
//
//   for band { t[0, :] = old
//              for i in band { t[i + 1, 0] = ... }
//              for i in band, j { t[i + 1, j] = f(t[i + 1, j - 1], t[i, j]) }
//              old = the last row of t }
#include "kernels/schedule/parallelise/rolling.h"

enum { BAND_ELEMENTS = 1 << 24, LOWEST_BAND = 16, HIGHEST_BAND = 2048, NARROWEST = 64 };

typedef struct {
  const Rolling *r;
  IrExpr *top, *height;
  IrVars trails; // for each carried cell, its value after each iteration
  // Inside the loops of the grid.
  IrExpr *row;
  IrExprs owns; // for each roll, a cell with its element, if it is overwritten in place
  bool spoilt;
} Band;

// Starts a loop over the band's rows, with the outer loop's variable in `renaming`.
static IrStmt *begin_rows(IrBuilder *b, const Band *band, IrRenaming *renaming) {
  const IrStmt *outer = band->r->outer;
  IrStmt *rows = loop_begin_like(b, outer, ir_int(b->unit, 0), band->height);
  ir_rename_value(renaming, outer->loop.var, ir_add(band->top, rows->loop.var->ref));
  return rows;
}

static void turn_margin(IrBuilder *b, const Roll *roll, IrExpr *margin) {
  IrExpr *value = ir_let(b, "margin", IR_AT(roll->current, margin));
  if (roll->swapped) ir_store(b, IR_AT(roll->current, margin), IR_AT(roll->previous, margin));
  ir_store(b, IR_AT(roll->previous, margin), value);
}

// The prefixes run on the vectors themselves, whose margins therefore stay up to date.
static void start_rows(IrBuilder *b, const Band *band) {
  const Rolling *r = band->r;
  IrRenaming renaming = {0};
  IrStmt *rows = begin_rows(b, band, &renaming);
  rows->loop.source = NULL;
  IrExpr *row = rows->loop.var->ref;
  ir_append_all(b, ir_clone(b->unit, r->prefix, &renaming));
  for (int k = 0; k < r->cells.count; k++)
    ir_store(b, IR_AT(band->trails.items[k], row, ir_int(b->unit, 0)),
             ir_renamed(&renaming, r->cells.items[k]->ref));
  EACH (roll, r->rolls)
    EACH (margin, roll->margins) {
      ir_store(b, IR_AT(roll->table, ir_plus(row, 1), *margin), IR_AT(roll->current, *margin));
      if (roll->previous) turn_margin(b, roll, *margin);
    }
  ir_end(b);
}

static IrExpr *use_tables(IrExpr *expr, void *context) {
  Band *band = context;
  for (int k = 0; expr->kind == EXPR_LOAD && k < band->r->rolls.count; k++) {
    const Roll *roll = &band->r->rolls.items[k];
    if (expr->var != roll->current && expr->var != roll->previous) continue;
    IrExpr *index = expr->operands[0];
    int64_t distance = 0;
    band->spoilt |= !linear_same(index, roll->subscript) &&
                    !ir_as_int(linear_tidy(ir_sub(index, roll->subscript)), &distance);
    if (!roll->previous && !distance) return band->owns.items[k];
    bool is_new = roll->previous ? expr->var == roll->current : (distance < 0) == (roll->sign > 0);
    return ir_load_at(roll->table, (IrExpr *[]){ir_plus(band->row, is_new), index}, expr->span);
  }
  return expr;
}

// One iteration, still in terms of the variables of the loops as written.
static IrBlock iteration(Band *band) {
  const Rolling *r = band->r;
  IrBlock result = {0};
  IrBuilder b = ir_builder(band->row->unit, &result, r->inner);
  IrExpr *done = iterations_before(r->inner);
  IrRenaming renaming = {0};
  for (int k = 0; k < r->cells.count; k++) {
    IrExpr *cell = ir_cell(&b, r->cells.items[k]->name, IR_AT(band->trails.items[k], band->row, done));
    ir_rename_memory(&renaming, r->cells.items[k], cell->var);
  }
  EACH (roll, r->rolls)
    PUSH(&b.unit->arena, band->owns,
         roll->previous ? NULL
                        : ir_cell(&b, roll->current->name, IR_AT(roll->table, band->row, roll->subscript)));
  IrBlock body = ir_clone(b.unit, r->inner->loop.body, &renaming);
  ir_rewrite_block(body, use_tables, band);
  ir_append_all(&b, body);
  for (int k = 0; k < r->rolls.count; k++) {
    const Roll *roll = &r->rolls.items[k];
    if (!roll->previous)
      ir_store(&b, IR_AT(roll->table, ir_plus(band->row, 1), roll->subscript), band->owns.items[k]);
  }
  for (int k = 0; k < r->cells.count; k++)
    ir_store(&b, IR_AT(band->trails.items[k], band->row, ir_plus(done, 1)),
             ir_renamed(&renaming, r->cells.items[k]->ref));
  return result;
}

static IrStmt *append_grid(IrBuilder *b, Band *band) {
  const Rolling *r = band->r;
  IrRenaming renaming = {0};
  IrStmt *rows = begin_rows(b, band, &renaming), inner = *r->inner, *only = &inner;
  band->row = rows->loop.var->ref;
  inner.loop.body = iteration(band);
  ir_append_all(b, ir_clone(b->unit, r->lets, &renaming));
  ir_append_all(b, ir_clone(b->unit, ir_only(&only), &renaming));
  ir_end(b);
  return rows;
}

static IrVar *new_table(IrBuilder *b, const IrVar *model, IrExpr *rows, IrExpr *columns) {
  return ir_allocate(b, ir_new_array(b->unit, model->name, model->type, 2, (IrExpr *[]){rows, columns}));
}

static void open_band(IrBuilder *b, Band *band) {
  const Rolling *r = band->r;
  IrExpr *zero = ir_int(b->unit, 0);
  EACH (cell, r->cells)
    ir_add_var(&band->trails, new_table(b, *cell, band->height, ir_plus(loop_trips(r->inner), 1)));
  EACH (roll, r->rolls) {
    IrExpr *length = roll->current->extent[0];
    roll->table = new_table(b, roll->current, ir_plus(band->height, 1), length);
    IrExpr *at = ir_begin_for(b, "at", zero, length, LOOP_PARALLEL)->loop.var->ref;
    ir_store(b, IR_AT(roll->table, zero, at), IR_AT(roll->previous ? roll->previous : roll->current, at));
    ir_end(b);
  }
}

static void close_band(IrBuilder *b, const Band *band) {
  EACH (roll, band->r->rolls) {
    IrExpr *at = ir_begin_for(b, "at", roll->lowest, ir_plus(roll->highest, 1), LOOP_PARALLEL)->loop.var->ref;
    IrExpr *last = IR_AT(roll->table, band->height, at);
    if (roll->previous) ir_store(b, IR_AT(roll->previous, at), last);
    if (!roll->swapped) ir_store(b, IR_AT(roll->current, at), last);
    ir_end(b);
  }
}

// A table starts with nothing in it, so no iteration may look at what an older row left in a vector.
static bool is_fresh_grid(IrStmt *rows, const Rolling *r) {
  Grid grid;
  if (!grid_find(rows, &grid)) return false;
  EACH (table, grid.tables)
    EACH (roll, r->rolls)
      if (table->place->var == roll->table && !table->fresh) return false;
  return true;
}

bool remedy_rolling(Planner *p, IrStmt *loop, unsigned allowed) {
  Rolling r;
  if (p->enclosed || !rolling_find(p, loop, &r)) return false;
  IrBuilder b = plan_replace(p->unit, loop, &r.outer);
  IrExpr *rows = loop_trips(r.outer), *columns = loop_trips(r.inner);
  IrExpr *fitting = quotient(ir_int(p->unit, BAND_ELEMENTS), at_least(columns, 1));
  IrExpr *most =
      ir_let(&b, "band_rows",
             at_least(ir_and(at_most(fitting, HIGHEST_BAND), ir_int(p->unit, -GRID_STRIP)), LOWEST_BAND));
  IrExpr *number =
      ir_begin_for(&b, "band", ir_int(p->unit, 0), ceiling_div(rows, most), LOOP_IN_ORDER)->loop.var->ref;
  Band band = {.r = &r, .top = ir_add(r.outer->loop.low, ir_mul(number, most))};
  band.height = ir_let(&b, "height", ir_min(most, ir_sub(rows, ir_mul(number, most))));
  open_band(&b, &band);
  start_rows(&b, &band);
  IrStmt *grid = append_grid(&b, &band);
  close_band(&b, &band);
  if (band.spoilt || !is_fresh_grid(grid, &r) || !plan_attempt(p, grid, remedy_wavefront, allowed))
    return false;
  EACH (roll, r.rolls) plan_note(p, r.outer, METHOD_RENAMING, roll->current);
  // This replaces any limit on one band's iterations, which the last test implies.
  p->progress.needs = ir_and(ir_not(plan_is_wide(p->unit)),
                             ir_and(is_above(rows, LOWEST_BAND - 1), is_above(columns, NARROWEST - 1)));
  p->progress.needs = ir_and(p->progress.needs, is_below(columns, BAND_ELEMENTS));
  return true;
}
