// The values in a grid that belong to a row or to a column, such as the two strings of an alignment.
//
// A row's are saved once for each strip. The lanes meet the columns backwards, `skew` apart, so a column's
// are saved in reverse and dealt into `skew` piles. Either way a front reads neighbouring elements.
#include "kernels/cpu/lockstep.h"

// Whether a load depends on the row alone or on the column alone, and then how.
static bool as_heading(const Grid *grid, const Region *region, IrExpr *load, Heading *heading) {
  *heading = (Heading){.source = load};
  IrExpr *zero = ir_int(load->unit, 0);
  bool by_row = ir_mentions(load, grid->row);
  for (int d = 0; d < load->count; d++) {
    IrExpr *subscript = load->operands[d];
    if (ir_loads(subscript)) return false;
    if (region_invariant(region, ir_substitute(subscript, grid->row, zero))) continue;
    if (by_row || heading->sign) return false;
    heading->dimension = d;
    heading->sign = grid_direction(region, subscript, grid->column);
    if (!heading->sign) return false;
  }
  return (by_row || heading->sign) && !ir_has_var(region->written, load->var);
}

Headings headings_find(const Grid *grid) {
  Headings headings = {0};
  Arena *arena = &loop_unit(grid->outer)->arena;
  Region region = grid_region(grid);
  IrEffects effects = ir_effects(grid->body);
  EACH (stmt, grid->prefix)
    if ((*stmt)->kind == STMT_LET && ir_touches(&effects, (*stmt)->let.var))
      PUSH(arena, headings, (Heading){.source = (*stmt)->let.var->ref});
  Touches touches = touches_of(grid->body, NULL);
  EACH (touch, touches) {
    Heading heading;
    bool known = false;
    EACH (other, headings) known |= ir_equal(other->source, touch->place);
    if (!known && as_heading(grid, &region, touch->place, &heading)) PUSH(arena, headings, heading);
  }
  return headings;
}

static int last_in_pile(const Lockstep *s) { return (s->length - 1) / s->grid->skew + GRID_STRIP - 1; }

void heading_allocate(IrBuilder *b, const Lockstep *s, Heading *heading) {
  const IrVar *var = heading->source->var;
  int64_t piles[] = {s->grid->skew, last_in_pile(s) + 1};
  heading->scratch = heading->sign ? array_on_stack(b, var->name, var->type, 2, piles)
                                   : array_on_stack(b, var->name, var->type, 1, (int64_t[]){GRID_STRIP});
}

// The body may read it only under a condition that keeps it within bounds.
void heading_load_row(IrBuilder *b, const Heading *heading, IrRenaming *prefix, IrExpr *lane) {
  IrExpr *value = ir_renamed(prefix, heading->source);
  bool loads = heading->source->kind == EXPR_LOAD;
  if (loads) ir_begin_if(b, place_in_bounds(value, value->count));
  ir_store(b, IR_AT(heading->scratch, lane), value);
  if (loads) ir_end(b);
}

// `position` counts the columns from that of the last lane in the chunk's first front.
static IrExpr *in_piles(const Lockstep *s, const Heading *heading, IrExpr *position, IrExpr *later) {
  Unit *unit = position->unit;
  IrExpr *skew = ir_int(unit, s->grid->skew);
  IrExpr *pile = s->grid->skew > 1 ? remainder_of(position, skew) : ir_int(unit, 0);
  return IR_AT(heading->scratch, pile,
               ir_add(ir_sub(ir_int(unit, last_in_pile(s)), quotient(position, skew)), later));
}

void heading_load_chunk(IrBuilder *b, const Lockstep *s, const Heading *heading) {
  const Grid *grid = s->grid;
  Fronts valid = window_valid_columns(grid, heading->source, heading->dimension, heading->sign);
  IrExpr *leftmost = ir_plus(s->chunk, -(int64_t)grid->skew * (GRID_STRIP - 1));
  IrExpr *from = ir_let(b, "from", ir_max(leftmost, valid.from));
  IrExpr *first = ir_substitute(heading->source, grid->column, from);
  ir_begin_if(b, place_in_bounds(first, first->count));
  IrExpr *column =
      loop_begin_stepped(b, "column", from, ir_min(ir_plus(s->chunk, s->length), valid.to), 1)->loop.var->ref;
  ir_store(b, in_piles(s, heading, ir_sub(column, leftmost), ir_int(b->unit, 0)),
           ir_substitute(heading->source, grid->column, column));
  ir_end(b);
  ir_end(b);
}

IrExpr *heading_element(const Lockstep *s, const Heading *heading, IrExpr *lane, IrExpr *step) {
  return heading->sign ? in_piles(s, heading, step, ir_plus(lane, 1 - GRID_STRIP))
                       : IR_AT(heading->scratch, lane);
}
