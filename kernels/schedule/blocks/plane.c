// Places each statement of a loop at the element of a matrix that it works on.
//
//   for i { for j in 0..i { ...; a[i, j] = s }; ...; a[i, i] = sqrt(s) }   has parts at (i, j) and at (i, i)
#include "frontend/depend/directions.h"
#include "kernels/schedule/blocks/blocks.h"
#include "kernels/schedule/parallelise/planner.h"

enum { MOST_ACCESSES = 40 }; // isl is asked about every pair

// The last element of a matrix from outside the loop that a block writes, or NULL.
static IrExpr *written_element(const Region *region, IrBlock block) {
  IrExpr *last = NULL;
  Touches touches = touches_of(block, NULL);
  EACH (touch, touches)
    if (touch->written && touch->place->count == 2 && !region_defines(region, touch->place->var))
      last = touch->place;
  return last;
}

// A subscript as `outer * i + inner * j + rest`, with factors from -1 to 1.
typedef struct {
  int64_t outer, inner;
  IrExpr *rest;
} Form;

static bool form_of(const Plane *plane, const Region *region, const Part *part, int axis, Form *form) {
  *form = (Form){0};
  return bound_is_plain(region, part->along[axis]) &&
         linear_split(part->along[axis], plane->outer->loop.var, &form->outer, &form->rest) &&
         (!part->inner || linear_split(form->rest, part->inner->loop.var, &form->inner, &form->rest)) &&
         form->outer >= -1 && form->outer <= 1 && form->inner >= -1 && form->inner <= 1 &&
         region_invariant(region, form->rest);
}

static bool place_part(Plane *plane, const Region *region, Part *part) {
  IrExpr *element = written_element(region, part->statements), *offsets[2];
  Form forms[2];
  for (int axis = 0; axis < 2; axis++) {
    if (!element) return false;
    part->along[axis] = element->operands[axis];
    if (!form_of(plane, region, part, axis, &forms[axis])) return false;
    offsets[axis] = ir_sub(plane->along[axis]->ref, forms[axis].rest);
    IrExpr *low = region_bound(region, part->along[axis], false),
           *high = region_bound(region, part->along[axis], true);
    if (!low || !high) return false;
    plane->low[axis] = plane->low[axis] ? linear_tidy(ir_min(plane->low[axis], low)) : low;
    high = linear_tidy(ir_plus(high, 1));
    plane->high[axis] = plane->high[axis] ? linear_tidy(ir_max(plane->high[axis], high)) : high;
  }
  if (!part->inner) return forms[0].outer || forms[1].outer;
  int64_t determinant = forms[0].outer * forms[1].inner - forms[0].inner * forms[1].outer;
  if (determinant != 1 && determinant != -1) return false;
  IrExpr *outer = ir_sub(ir_times(offsets[0], forms[1].inner * determinant),
                         ir_times(offsets[1], forms[0].inner * determinant));
  IrExpr *inner = ir_sub(ir_times(offsets[1], forms[0].outer * determinant),
                         ir_times(offsets[0], forms[1].outer * determinant));
  ir_rename_value(&part->inverse, plane->outer->loop.var, linear_tidy(outer));
  ir_rename_value(&part->inverse, part->inner->loop.var, linear_tidy(inner));
  return true;
}

static IrExpr *tidy(IrExpr *expr, void *context) {
  (void)context;
  return linear_tidy(expr);
}

IrExpr *plane_express(Part *part, IrExpr *expr) {
  return ir_rewrite_expr(ir_renamed(&part->inverse, expr), tidy, NULL);
}

static void split_parts(Plane *plane) {
  Arena *arena = &loop_unit(plane->outer)->arena;
  Region region = region_of(plane->outer);
  ir_map_set(&region.definitions, plane->outer->loop.var, NULL);
  EACH (item, plane->outer->loop.body) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_LET && region_invariant(&region, stmt->let.value)) {
      ir_map_set(&region.definitions, stmt->let.var, NULL);
      PUSH(arena, plane->lets, stmt);
      continue;
    }
    IrExpr *element = stmt->kind == STMT_FOR ? written_element(&region, stmt->loop.body) : NULL;
    IrStmt *inner = element && ir_mentions(element, stmt->loop.var) ? stmt : NULL;
    if (inner || !plane->parts.count || plane->parts.items[plane->parts.count - 1].inner)
      PUSH(arena, plane->parts, (Part){.inner = inner});
    PUSH(arena, plane->parts.items[plane->parts.count - 1].statements, stmt);
  }
}

typedef struct {
  const IrVar *value;
  IrExpr *element;
} Keeping;

static IrExpr *read_kept(IrExpr *expr, void *context) {
  Keeping *keeping = context;
  return ir_equal(expr, keeping->value->ref) ? keeping->element : expr;
}

// Gives each part a cell of its own for one that it always sets before it reads it.
static bool privatise(Plane *plane, IrVar *cell) {
  EACH (part, plane->parts) {
    IrBlock *body = part->inner ? &part->inner->loop.body : &part->statements, old = *body;
    if (!touches_of(old, cell).count) continue;
    if (first_use(old, cell) == USE_READ) return false;
    *body = (IrBlock){0};
    IrBuilder b = ir_builder(cell->ref->unit, body, old.items[0]);
    Keeping own = {cell, ir_allocate(&b, ir_new_like(cell))->ref};
    EACH (stmt, old)
      if ((*stmt)->kind != STMT_ALLOCATE || (*stmt)->let.var != cell) ir_append(&b, *stmt);
    ir_rewrite_block(*body, read_kept, &own);
  }
  return true;
}

// A value that later parts use is kept in an array, with an element for each iteration of the outer loop.
static void keep_value(Plane *plane, IrBuilder *before, Part *home, IrVar *value) {
  IrStmt *outer = plane->outer;
  IrVar *array = ir_new_array(before->unit, value->name, value->type, 1, (IrExpr *[]){loop_trips(outer)});
  Keeping keeping = {value, IR_AT(ir_allocate(before, array), ir_sub(outer->loop.var->ref, outer->loop.low))};
  IrBuilder b = ir_builder(before->unit, &home->statements, home->statements.items[0]);
  ir_store(&b, keeping.element, value->ref);
  for (Part *part = home + 1; part < plane->parts.items + plane->parts.count; part++)
    ir_rewrite_block(part->statements, read_kept, &keeping);
}

static bool used_after(const Plane *plane, const Part *home, const IrVar *var) {
  for (const Part *part = home + 1; part < plane->parts.items + plane->parts.count; part++) {
    IrEffects effects = ir_effects(part->statements);
    if (ir_touches(&effects, var)) return true;
  }
  return false;
}

// Leaves the parts with nothing in common but arrays from outside the loop.
static bool separate_parts(IrFunction *function, Plane *plane, IrBuilder *before) {
  IrVars cells = outer_cells(plane->outer);
  EACH (cell, cells)
    if (live_after(function, plane->outer, *cell)) return false;
  EACH (part, plane->parts) {
    IrBlock statements = part->statements;
    EACH (item, statements) {
      IrStmt *stmt = *item;
      if ((stmt->kind != STMT_LET && stmt->kind != STMT_ALLOCATE) || !used_after(plane, part, stmt->let.var))
        continue;
      IrVar *var = stmt->let.var;
      if (var->rank || (stmt->kind == STMT_LET && var->type == DOALL_I64)) return false;
      if (stmt->kind == STMT_LET)
        keep_value(plane, before, part, var);
      else
        ir_add_var(&cells, var);
    }
  }
  EACH (cell, cells)
    if (!privatise(plane, *cell)) return false;
  int kept = 0;
  EACH (part, plane->parts) {
    if (!part->inner) prune(before->unit, &part->statements);
    if (part->statements.count) plane->parts.items[kept++] = *part;
  }
  plane->parts.count = kept;
  return true;
}

static bool is_monotone(IrFunction *function, Plane *plane) {
  Unit *unit = loop_unit(plane->outer);
  LIST(DependPlace) places = {0};
  plane->outer->loop.body = (IrBlock){0};
  IrBuilder b = ir_builder(unit, &plane->outer->loop.body, NULL);
  ir_append_all(&b, plane->lets);
  while (places.count < plane->lets.count) PUSH(&unit->arena, places, (DependPlace){{NULL}});
  EACH (part, plane->parts) {
    ir_append_all(&b, part->statements);
    while (places.count < b.block->count)
      PUSH(&unit->arena, places, (DependPlace){{part->along[0], part->along[1]}});
  }
  int accesses = 0;
  Region region = region_of(plane->outer);
  EACH (var, region.written) accesses += touches_of(plane->outer->loop.body, *var).count;
  return accesses <= MOST_ACCESSES &&
         depend_is_monotone(unit, function, plane->outer, places.items, plane->forward);
}

bool plane_find(IrFunction *function, IrStmt *loop, IrBuilder *before, Plane *plane) {
  if (ir_contains(loop->loop.body, IR_KIND(STMT_COMBINE))) return false;
  *plane = (Plane){.outer = loop};
  for (int axis = 0; axis < 2; axis++)
    plane->along[axis] = ir_new_value(before->unit, axis ? "column" : "row", DOALL_I64, 1);
  split_parts(plane);
  if (!separate_parts(function, plane, before)) return false;
  Region region = region_of(loop);
  EACH (part, plane->parts) {
    IrStmt *inner = part->inner;
    if (inner && (inner->loop.mode == LOOP_SCAN || !bound_is_plain(&region, inner->loop.low) ||
                  !bound_is_plain(&region, inner->loop.high)))
      return false;
    if (!place_part(plane, &region, part)) return false;
  }
  return plane->parts.count && is_monotone(function, plane);
}

int plane_axis_of(const Plane *plane, const IrVar *array, int dimension) {
  for (int axis = 0; axis < 2; axis++) {
    bool all = true;
    EACH (part, plane->parts) {
      Touches touches = touches_of(part->statements, array);
      EACH (touch, touches)
        all &= !touch->written || linear_same(touch->place->operands[dimension], part->along[axis]);
    }
    if (all) return axis;
  }
  return -1;
}
