// Only `bench/run checks` builds this into a compiler, to measure what bounds checks cost. The linker puts it
// after the pass that proves and hoists checks, and it drops the bounds checks that are left.
#include "frontend/ir/walk.h"

#include <string.h>

void __real_depend_prove_checks(Unit *unit, IrFunction *function);

static void drop_bounds_checks(IrBlock *block) {
  int kept = 0;
  EACH (stmt, *block) {
    if ((*stmt)->kind == STMT_CHECK && strstr((*stmt)->check.message, "out of bounds")) continue;
    for (int index = 0; ir_child(*stmt, index); index++) drop_bounds_checks(ir_child(*stmt, index));
    block->items[kept++] = *stmt;
  }
  block->count = kept;
}

void __wrap_depend_prove_checks(Unit *unit, IrFunction *function) {
  __real_depend_prove_checks(unit, function);
  drop_bounds_checks(&function->body);
}
