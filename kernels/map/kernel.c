// Turns a finished body into a launch. A kernel can neither allocate arrays nor store to the host's cells, so
// both are given memory around the launch. Resident cells get theirs around the whole time loop.
#include "kernels/map/map.h"

enum { CACHE_LINE_PAIR = 128 };

IrExpr *array_elements(const IrVar *array) {
  IrExpr *elements = ir_int(array->ref->unit, 1);
  for (int d = 0; d < array->rank; d++) elements = ir_mul(elements, array->extent[d]);
  return elements;
}

IrVar *array_copies(const IrVar *array, IrExpr *count) {
  Unit *unit = count->unit;
  IrExpr *extents[IR_MAX_RANK] = {count}, *row_bytes = ir_int(unit, doall_type_size(array->type));
  for (int d = 0; d < array->rank; d++) extents[d + 1] = array->extent[d];
  for (int d = 1; d < array->rank; d++) row_bytes = ir_mul(row_bytes, array->extent[d]);
  // Compilers leave a division in the loops, so rows of unknown length get enough padding for any.
  IrExpr *padding =
      row_bytes->kind == EXPR_CONSTANT
          ? ceiling_div(ir_int(unit, CACHE_LINE_PAIR), at_least(row_bytes, 1))
          : ir_select(is_below(row_bytes, CACHE_LINE_PAIR),
                      ir_int(unit, CACHE_LINE_PAIR / doall_type_size(array->type)), ir_int(unit, 1));
  extents[1] = ir_add(extents[1], padding);
  // Vectors then start on a line in every copy.
  if (array->rank == 1) extents[1] = round_up(extents[1], CACHE_LINE_PAIR / doall_type_size(array->type));
  return ir_new_array(unit, array->name, array->type, array->rank + 1, extents);
}

typedef struct {
  const IrVar *array;
  IrVar *copies;
  IrExpr *which;
} Redirection;

static IrExpr *redirect(IrExpr *expr, void *context) {
  Redirection *redirection = context;
  if (expr->kind != EXPR_LOAD || expr->var != redirection->array) return expr;
  IrExpr *subscripts[IR_MAX_RANK] = {redirection->which};
  for (int d = 0; d < expr->count; d++) subscripts[d + 1] = expr->operands[d];
  IrExpr *access = ir_load_at(redirection->copies, subscripts, expr->span);
  access->lanes = expr->lanes;
  access->mask = expr->mask;
  return access;
}

void array_redirect(IrBlock block, const IrVar *array, IrVar *copies, IrExpr *which) {
  ir_rewrite_block(block, redirect, &(Redirection){array, copies, which});
}

IrVar *array_on_stack(IrBuilder *b, const char *name, doall_type type, int rank, const int64_t *extents) {
  IrExpr *constants[IR_MAX_RANK];
  for (int d = 0; d < rank; d++) constants[d] = ir_int(b->unit, extents[d]);
  IrVar *array = ir_new_array(b->unit, name, type, rank, constants);
  array->space = SPACE_PRIVATE;
  return ir_allocate(b, array);
}

static void take_allocations(IrBlock *block, IrVars *arrays) {
  int kept = 0;
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) take_allocations(child, arrays);
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_ARRAY)
      ir_add_var(arrays, stmt->let.var);
    else
      block->items[kept++] = stmt;
  }
  block->count = kept;
}

void kernel_finish(const Mapper *m, IrBuilder *b, Kernel *kernel) {
  Unit *unit = m->unit;
  IrExpr *zero = ir_int(unit, 0);
  // The runtime skips an empty launch anyway, and resident statements need to see where the launches are.
  if (!m->resident) ir_begin_if(b, is_above(kernel->groups, 0));
  IrVars private = {0};
  take_allocations(&kernel->body, &private);
  EACH (array, private) {
    for (int d = 0; d < (*array)->rank; d++) (*array)->extent[d] = ir_let(b, "extent", (*array)->extent[d]);
    IrVar *scratch = ir_allocate(b, array_copies(*array, kernel->workers));
    array_redirect(kernel->body, *array, scratch, kernel->worker);
  }
  IrBlock after = {0};
  IrBuilder later = ir_builder(unit, &after, kernel->loop);
  IrEffects effects = ir_effects(kernel->body);
  EACH (item, effects.written) {
    IrVar *cell = *item;
    if (cell->rank || m->resident) continue;
    IrVar *box = ir_allocate(b, ir_new_array(unit, cell->name, cell->type, 1, (IrExpr *[]){ir_int(unit, 1)}));
    ir_store(b, IR_AT(box, zero), cell->ref);
    array_redirect(kernel->body, cell, box, zero);
    ir_store(&later, cell->ref, IR_AT(box, zero));
  }
  IrStmt *launch = ir_emit(b, STMT_LAUNCH);
  launch->span = kernel->loop->span;
  launch->launch.name =
      arena_format(&unit->arena, "%s_line%d%s%s", m->function, span_line(kernel->loop->span),
                   kernel->kind ? "_" : "", kernel->kind ? kernel->kind : "");
  launch->launch.groups = kernel->groups;
  launch->launch.group_size = kernel->group_size;
  launch->launch.body = kernel->body;
  ir_append_all(b, after);
  if (!m->resident) ir_end(b);
}
