// Recognises the loops that rolling.c can rewrite:
//
//   for i { the row's margins and first values; for j { the rest of the row }; swaps or copies of whole rows
//   }
#include "kernels/schedule/parallelise/rolling.h"

static Roll *roll_of(const Rolling *r, const IrVar *current) {
  EACH (roll, r->rolls)
    if (roll->current == current) return roll;
  return NULL;
}

static bool add_roll(Rolling *r, const Region *region, IrExpr *place) {
  Roll *known = roll_of(r, place->var);
  if (known) return linear_same(known->subscript, place->operands[0]);
  const IrStmt *inner = r->inner;
  Roll roll = {.current = place->var, .subscript = place->operands[0]};
  roll.sign = grid_direction(region, roll.subscript, inner->loop.var);
  IrExpr *first = linear_tidy(ir_substitute(roll.subscript, inner->loop.var, inner->loop.low));
  IrExpr *last = linear_tidy(ir_substitute(roll.subscript, inner->loop.var, ir_plus(inner->loop.high, -1)));
  roll.lowest = roll.sign > 0 ? first : last;
  roll.highest = roll.sign > 0 ? last : first;
  if (!roll.sign || place->var->strided || region_defines(region, place->var) ||
      !grid_margins(roll.lowest, roll.highest, place->var->extent[0], &roll.margins))
    return false;
  PUSH(&place->unit->arena, r->rolls, roll);
  return true;
}

// The two vectors of a loop that copies one whole to the other.
static bool is_copy(IrStmt *stmt, IrVar **to, IrVar **from) {
  if (stmt->kind != STMT_FOR || stmt->loop.body.count != 1 || stmt->loop.body.items[0]->kind != STMT_STORE)
    return false;
  IrExpr *place = stmt->loop.body.items[0]->store.place, *value = stmt->loop.body.items[0]->store.value;
  if (place->count != 1 || value->kind != EXPR_LOAD || value->count != 1) return false;
  *to = place->var;
  *from = value->var;
  return ir_equal(place->operands[0], value->operands[0]) &&
         loop_sweeps(stmt, place->operands[0], place->var->extent[0]);
}

static bool add_turn(Planner *p, Rolling *r, const Region *region, IrStmt *stmt) {
  IrVar *previous, *current;
  bool swapped = stmt->kind == STMT_SWAP;
  if (swapped) {
    bool first = roll_of(r, stmt->whole.to) != NULL;
    current = first ? stmt->whole.to : stmt->whole.from;
    previous = first ? stmt->whole.from : stmt->whole.to;
  } else if (!is_copy(stmt, &previous, &current)) {
    return false;
  }
  EACH (other, r->rolls)
    if (other->previous == previous || other->current == previous) return false;
  Roll *roll = roll_of(r, current);
  if (!roll || roll->previous || previous->strided || region_defines(region, previous) ||
      !linear_same(previous->extent[0], current->extent[0]))
    return false;
  roll->previous = previous;
  roll->swapped = swapped;
  // The row before the last is not kept.
  return !swapped || !live_after(p->function, r->outer, current);
}

static bool is_in_margin(const Rolling *r, const Touch *touch) {
  EACH (roll, r->rolls) {
    if (touch->place->var != roll->current && touch->place->var != roll->previous) continue;
    IrExpr *index = touch->place->operands[0];
    bool below = grid_plainly_less(index, roll->lowest), above = grid_plainly_less(roll->highest, index);
    if (!touch->written) return below || above;
    // In place, the margin ahead is read as part of the row before, so it must stay as it is.
    return touch->place->var == roll->current && (roll->previous   ? below || above
                                                  : roll->sign > 0 ? below
                                                                   : above);
  }
  return false;
}

// The prefixes of many rows will run ahead of the inner loops, so they may meet those only in the margins.
static bool check_prefix(Rolling *r, const Region *region) {
  const unsigned plain = IR_KIND(STMT_LET) | IR_KIND(STMT_ALLOCATE) | IR_KIND(STMT_STORE) |
                         IR_KIND(STMT_UPDATE) | IR_KIND(STMT_CHECK) | IR_KIND(STMT_IF);
  Touches touches = touches_of(r->prefix, NULL);
  EACH (touch, touches)
    if (ir_has_var(region->written, touch->place->var) && !is_in_margin(r, touch)) return false;
  return !ir_contains(r->prefix, ~plain);
}

// False if the inner loop needs something from the prefix that cannot be had again.
static bool split_prefix(Rolling *r) {
  Region changing = region_of(r->outer);
  ir_map_set(&changing.definitions, r->outer->loop.var, NULL);
  IrEffects uses = ir_effects(r->inner->loop.body);
  EACH (item, r->prefix) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_LET && region_invariant(&changing, stmt->let.value)) {
      ir_map_set(&changing.definitions, stmt->let.var, NULL);
      PUSH(&loop_unit(r->outer)->arena, r->lets, stmt);
    } else if ((stmt->kind == STMT_LET || stmt->kind == STMT_ALLOCATE) && ir_touches(&uses, stmt->let.var)) {
      if (stmt->let.var->space != SPACE_CELL) return false;
      ir_add_var(&r->cells, stmt->let.var);
    }
  }
  return true;
}

bool rolling_find(Planner *p, IrStmt *loop, Rolling *r) {
  IrBlock body = loop->loop.body;
  int index = 0;
  while (index < body.count && body.items[index]->kind != STMT_FOR) index++;
  if (index == body.count) return false;
  *r = (Rolling){.outer = loop, .inner = body.items[index], .prefix = block_part(body, 0, index)};
  Region region = region_of(loop);
  if (r->inner->loop.mode != LOOP_IN_ORDER || !grid_body_is_plain(r->inner->loop.body) ||
      !region_invariant(&region, r->inner->loop.low) || !region_invariant(&region, r->inner->loop.high))
    return false;
  Touches touches = touches_of(r->inner->loop.body, NULL);
  EACH (touch, touches)
    if (touch->written && touch->place->count == 1 && !add_roll(r, &region, touch->place)) return false;
  for (int k = index + 1; k < body.count; k++)
    if (!add_turn(p, r, &region, body.items[k])) return false;
  return r->rolls.count && check_prefix(r, &region) && split_prefix(r);
}
