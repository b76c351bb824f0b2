// Distribution of a parallel loop. Its iterations are independent, so only its own variables tie the parts.
//
//   for i { var s; A(s); B(s) }   becomes   var s[n]; for i { A(s[i]) }; for i { B(s[i]) }
#include "kernels/schedule/passes.h"

typedef struct {
  IrMap arrays; // from each variable that crosses a cut to the array that replaces it
  IrExpr *offset;
} Expansion;

static IrExpr *expand(IrExpr *expr, void *context) {
  Expansion *expansion = context;
  bool names = expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD;
  IrVar *array = names ? ir_map_get(&expansion->arrays, expr->var) : NULL;
  if (!array) return expr;
  IrExpr *subscripts[IR_MAX_RANK] = {expansion->offset};
  for (int d = 0; d < expr->count; d++) subscripts[d + 1] = expr->operands[d];
  return ir_load_at(array, subscripts, expr->span);
}

// Lets that every part can simply evaluate again.
static IrVars repeatable_lets(IrStmt *loop) {
  IrVars lets = {0};
  Region region = region_of(loop);
  ir_map_set(&region.definitions, loop->loop.var, NULL);
  EACH (stmt, loop->loop.body) {
    if ((*stmt)->kind != STMT_LET || !region_invariant(&region, (*stmt)->let.value)) continue;
    ir_map_set(&region.definitions, (*stmt)->let.var, NULL);
    ir_add_var(&lets, (*stmt)->let.var);
  }
  return lets;
}

static bool is_combined(IrBlock block, const IrVar *cell) {
  Touches touches = touches_of(block, cell);
  EACH (touch, touches)
    if (touch->written && touch->stmt->kind == STMT_COMBINE) return true;
  return false;
}

static bool plan_expansion(IrStmt *loop, const int cuts[4], IrVars repeatable, Expansion *expansion,
                           IrVars *arrays) {
  IrBlock body = loop->loop.body;
  Region region = region_of(loop);
  for (int part = 0; part < 2; part++) {
    IrEffects later = ir_effects(block_part(body, cuts[part + 1], body.count));
    for (int i = cuts[part]; i < cuts[part + 1]; i++) {
      IrStmt *stmt = body.items[i];
      if (stmt->kind == STMT_CALL || (stmt->kind == STMT_SCOPE && stmt->scope.results.count)) return false;
      if (stmt->kind != STMT_LET && stmt->kind != STMT_ALLOCATE) continue;
      IrVar *var = stmt->let.var;
      if (ir_has_var(repeatable, var) || !ir_touches(&later, var)) continue;
      if (stmt->kind == STMT_LET && var->type == DOALL_I64) return false; // it may be a bound or an extent
      if (var->rank >= DOALL_MAX_RANK || used_whole(body, var) || is_combined(body, var)) return false;
      IrExpr *extents[IR_MAX_RANK] = {loop_trips(loop)};
      for (int d = 0; d < var->rank; d++) {
        if (!region_invariant(&region, var->extent[d])) return false;
        extents[d + 1] = at_least(var->extent[d], 0);
      }
      IrVar *array = ir_new_array(loop_unit(loop), var->name, var->type, var->rank + 1, extents);
      ir_map_set(&expansion->arrays, var, array);
      ir_add_var(arrays, array);
    }
  }
  return true;
}

static void append_part(IrBuilder *b, IrStmt *loop, int from, int to, IrVars repeatable,
                        Expansion *expansion) {
  IrBlock part = {0};
  IrBuilder inner = ir_builder(b->unit, &part, loop);
  for (int i = 0; i < to; i++) {
    IrStmt *stmt = loop->loop.body.items[i];
    bool defines = stmt->kind == STMT_LET || stmt->kind == STMT_ALLOCATE;
    if (i < from && !(defines && ir_has_var(repeatable, stmt->let.var))) continue;
    if (!defines || !ir_map_get(&expansion->arrays, stmt->let.var))
      ir_append(&inner, stmt);
    else if (stmt->kind == STMT_LET)
      ir_store(&inner, expand(stmt->let.var->ref, expansion), stmt->let.value);
  }
  IrStmt *copy = loop_begin_like(b, loop, loop->loop.low, loop->loop.high);
  part = ir_clone(b->unit, part, NULL);
  ir_rewrite_block(part, expand, expansion);
  copy->loop.body = ir_clone_with(part, loop->loop.var, copy->loop.var->ref);
  prune(b->unit, &copy->loop.body);
  ir_end(b);
}

// Moves a statement up past the cells that it has nothing to do with, so that fewer cross a cut.
static int raise_statement(IrBlock body, int index) {
  for (int i = index - 1; i >= 0; i--) {
    IrStmt *stmt = body.items[i];
    bool movable = (stmt->kind == STMT_ALLOCATE && !stmt->let.var->rank) ||
                   (stmt->kind == STMT_STORE && !stmt->store.place->count);
    for (int later = i + 1; movable && later <= index; later++)
      movable = !must_precede(stmt, body.items[later]);
    if (!movable) continue;
    for (int at = i; at < index; at++) body.items[at] = body.items[at + 1];
    body.items[index--] = stmt;
  }
  return index;
}

bool distribute(IrBuilder *b, IrStmt *loop, int index) {
  index = raise_statement(loop->loop.body, index);
  const int cuts[4] = {0, index, index + 1, loop->loop.body.count};
  IrVars repeatable = repeatable_lets(loop), arrays = {0};
  Expansion expansion = {.offset = ir_sub(loop->loop.var->ref, loop->loop.low)};
  if (!plan_expansion(loop, cuts, repeatable, &expansion, &arrays)) return false;
  EACH (array, arrays) ir_allocate(b, *array);
  for (int part = 0; part < 3; part++)
    append_part(b, loop, cuts[part], cuts[part + 1], repeatable, &expansion);
  return true;
}
