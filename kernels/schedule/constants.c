// Notes the arrays that hold only constants, such as the directions of a lattice. Once a mapping has written
// out the loop over them, their elements are known wherever they are read.
#include "kernels/schedule/passes.h"

enum { LARGEST_TABLE = 256 };

int64_t constant_position(const IrExpr *place, int64_t most) {
  int64_t position = 0, elements = 1;
  for (int d = 0; d < place->count; d++) {
    int64_t index, extent;
    if (!ir_as_int(place->operands[d], &index) || !ir_as_int(place->var->extent[d], &extent) || index < 0 ||
        index >= extent || extent > most || (elements *= extent) > most)
      return -1;
    position = position * extent + index;
  }
  return position;
}

IrExpr *constant_element(const IrExpr *load) {
  int64_t position = load->var->constants && load->lanes == 1 ? constant_position(load, LARGEST_TABLE) : -1;
  return position < 0 ? NULL : load->var->constants[position];
}

typedef struct {
  Unit *unit;
  IrVar *array;
  IrExpr **constants;
} Table;

// False unless the statement only stores constants in the table. A short literal does that in a loop.
static bool note_stores(Table *table, IrStmt *stmt, int64_t room) {
  int64_t trips;
  if (stmt->kind == STMT_FOR && stmt->loop.body.count == 1 && loop_constant_trips(stmt, &trips)) {
    if (trips > room || !ir_has_var(ir_effects(stmt->loop.body).written, table->array)) return false;
    for (int64_t trip = 0; trip < trips; trip++) {
      IrBlock one = ir_clone_with(stmt->loop.body, stmt->loop.var, ir_plus(stmt->loop.low, trip));
      if (!note_stores(table, one.items[0], room / trips)) return false;
    }
    return true;
  }
  if (stmt->kind != STMT_STORE || stmt->store.place->var != table->array) return false;
  int64_t position = constant_position(stmt->store.place, LARGEST_TABLE);
  if (position < 0 || stmt->store.value->kind != EXPR_CONSTANT) return false;
  if (!table->constants) table->constants = NEW_ARRAY(&table->unit->arena, IrExpr *, LARGEST_TABLE);
  table->constants[position] = stmt->store.value;
  return true;
}

static void note_table(Unit *unit, IrVar *array, IrBlock later) {
  Table table = {.unit = unit, .array = array};
  int stores = 0;
  while (stores < later.count && note_stores(&table, later.items[stores], LARGEST_TABLE)) stores++;
  later = block_part(later, stores, later.count);
  if (table.constants && !ir_has_var(ir_effects(later).written, array)) array->constants = table.constants;
}

static void note_in_block(Unit *unit, IrBlock block) {
  for (int i = 0; i < block.count; i++) {
    IrStmt *stmt = block.items[i];
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var->rank)
      note_table(unit, stmt->let.var, block_part(block, i + 1, block.count));
    for (int c = 0; ir_child(stmt, c); c++) note_in_block(unit, *ir_child(stmt, c));
  }
}

void note_constants(Unit *unit, IrFunction *function) { note_in_block(unit, function->body); }
