// The order of the planner's passes.
#include "frontend/depend/depend.h"
#include "kernels/kernels.h"
#include "kernels/schedule/copies.h"

static void (*const passes[])(Unit *, IrFunction *) = {
    cut_at_thresholds,  depend_prove_checks, narrow_loops,   trim_fills,       mark_parallel_loops,
    block_recurrences,  parallelise_loops,   settle_updates, merge_depths,     unroll_loops,
    split_small_arrays, expose_products,     raise_folds,    elide_storage,    turn_column_sums,
    delay_overwrites,   elide_copies,        settle_updates, keep_recent_rows, fuse_loops,
    privatise_rows,     elide_storage,       settle_updates, note_constants,
};

void schedule_program(Unit *unit, IrFunction *entry) {
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (function, functions) {
    if ((*function)->overlapping) continue;
    simplify(unit, &(*function)->body);
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++) {
      passes[i](unit, *function);
      if (passes[i] != settle_updates) simplify(unit, &(*function)->body);
    }
  }
}
