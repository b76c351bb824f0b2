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

static void note_table(Unit *unit, IrVar *array, IrBlock later) {
  IrExpr **constants = NULL;
  int stores = 0;
  for (; stores < later.count; stores++) {
    IrStmt *store = later.items[stores];
    if (store->kind != STMT_STORE || store->store.place->var != array) break;
    int64_t position = constant_position(store->store.place, LARGEST_TABLE);
    if (position < 0 || store->store.value->kind != EXPR_CONSTANT) return;
    if (!constants) constants = NEW_ARRAY(&unit->arena, IrExpr *, LARGEST_TABLE);
    constants[position] = store->store.value;
  }
  later = block_part(later, stores, later.count);
  if (constants && !ir_has_var(ir_effects(later).written, array)) array->constants = constants;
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
