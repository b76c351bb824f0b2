// Sets and tables of variables, and what a block does with those around it.
#include "frontend/ir/walk.h"

bool ir_has_var(IrVars vars, const IrVar *var) {
  EACH (item, vars)
    if (*item == var) return true;
  return false;
}

void ir_add_var(IrVars *vars, IrVar *var) {
  if (!ir_has_var(*vars, var)) PUSH(&var->ref->unit->arena, *vars, var);
}

struct IrMapEntry {
  const IrVar *var;
  void *value;
};

static struct IrMapEntry *find_entry(const IrMap *map, const IrVar *var) {
  unsigned mask = (unsigned)map->capacity - 1;
  unsigned slot = ((unsigned)var->id * 2654435761U >> 8) & mask;
  while (map->entries[slot].var && map->entries[slot].var != var) slot = (slot + 1) & mask;
  return &map->entries[slot];
}

void *ir_map_get(const IrMap *map, const IrVar *var) {
  return map->capacity ? find_entry(map, var)->value : NULL;
}

void ir_map_set(IrMap *map, const IrVar *var, void *value) {
  if (2 * map->count >= map->capacity) {
    IrMap larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 8;
    larger.entries =
        NEW_ARRAY(map->arena ? map->arena : &var->ref->unit->arena, struct IrMapEntry, larger.capacity);
    for (int i = 0; i < map->capacity; i++)
      if (map->entries[i].var) *find_entry(&larger, map->entries[i].var) = map->entries[i];
    *map = larger;
  }
  struct IrMapEntry *entry = find_entry(map, var);
  map->count += !entry->var;
  *entry = (struct IrMapEntry){var, value};
}

typedef struct {
  IrEffects effects;
  IrMap defined;
  bool overwrites; // the current statement does not read the place that it writes
} Gathering;

static void note_definition(IrVar **slot, void *context) {
  ir_map_set(&((Gathering *)context)->defined, *slot, *slot);
}

static void note(Gathering *gathering, IrVars *vars, IrVar *var) {
  if (!ir_map_get(&gathering->defined, var)) ir_add_var(vars, var);
}

static bool note_use(IrExpr *expr, void *context) {
  Gathering *gathering = context;
  if (expr->kind == EXPR_VALUE) note(gathering, &gathering->effects.values, expr->var);
  if (expr->kind == EXPR_LOAD) note(gathering, &gathering->effects.read, expr->var);
  return false;
}

static void note_slot(IrExpr **slot, bool written, void *context) {
  Gathering *gathering = context;
  IrExpr *expr = *slot;
  if (written) note(gathering, &gathering->effects.written, expr->var);
  if (!written || !gathering->overwrites) {
    ir_any_expr(expr, note_use, context);
    return;
  }
  for (int i = 0; i < expr->count; i++) ir_any_expr(expr->operands[i], note_use, context);
  if (expr->mask) ir_any_expr(expr->mask, note_use, context);
}

static void note_whole(IrVar **slot, bool written, void *context) {
  Gathering *gathering = context;
  if (written) note(gathering, &gathering->effects.written, *slot);
  if (!written || !gathering->overwrites) note(gathering, &gathering->effects.read, *slot);
}

static bool note_definitions(IrStmt *stmt, void *context) {
  ir_visit_definitions(stmt, note_definition, context);
  return false;
}

static bool note_uses(IrStmt *stmt, void *context) {
  ((Gathering *)context)->overwrites = stmt->kind == STMT_STORE || stmt->kind == STMT_SORT;
  ir_visit_slots(stmt, note_slot, context);
  ir_visit_wholes(stmt, note_whole, context);
  return false;
}

IrEffects ir_effects(IrBlock block) {
  Gathering gathering = {0};
  ir_any_stmt(block, note_definitions, &gathering);
  ir_any_stmt(block, note_uses, &gathering);
  return gathering.effects;
}
