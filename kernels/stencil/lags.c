// How far tiles lean. If a point x of one part touches what a point x + d of a later part does, and one of
// them writes, then an edge that leans back must have moved at least -d between the two, and an edge that
// leans forward at least d.
#include "kernels/stencil/stencil.h"

// What two parts that share nothing need: less than any lag could make up for.
static const int64_t nothing = INT32_MIN;

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

IrVar *stencil_earlier_name(const Stencil *stencil, IrVar *array, const IrStmt *until) {
  IrBlock step = stencil->loop->loop.body;
  int end = 0;
  while (end < step.count && step.items[end] != until) end++;
  while (end-- > 0) {
    const IrStmt *swap = step.items[end];
    if (swap->kind != STMT_SWAP) continue;
    if (array == swap->whole.to)
      array = swap->whole.from;
    else if (array == swap->whole.from)
      array = swap->whole.to;
  }
  return array;
}

// How far an edge must move from one part to another that runs `steps` steps later.
static int64_t distance(const Stencil *stencil, const Part *first, const Part *second, int steps, Lean lean) {
  int64_t most = nothing;
  EACH (later, second->contacts) {
    IrVar *array = later->array;
    for (int step = 0; step < steps; step++) array = stencil_earlier_name(stencil, array, NULL);
    EACH (earlier, first->contacts)
      if (earlier->array == array && (earlier->written || later->written))
        most = larger(most, lean == LEAN_BACK ? later->offsets.high - earlier->offsets.low
                                              : earlier->offsets.high - later->offsets.low);
  }
  return most;
}

// Parts that are more than a period apart share the same arrays as closer ones, and so need no more.
static void lean_one_way(const Stencil *stencil, Axis *axis, Lean lean) {
  EACH (second, axis->parts)
    for (const Part *first = axis->parts.items; first < second; first++)
      second->lag[lean] =
          larger(second->lag[lean], first->lag[lean] + distance(stencil, first, second, 0, lean));
  for (int steps = 1; steps <= stencil->period; steps++)
    EACH (first, axis->parts)
      EACH (second, axis->parts) {
        int64_t needed = first->lag[lean] + distance(stencil, first, second, steps, lean) - second->lag[lean];
        axis->slope[lean] = larger(axis->slope[lean], (needed + steps - 1) / steps);
      }
}

void axis_lean(const Stencil *stencil, Axis *axis) {
  lean_one_way(stencil, axis, LEAN_BACK);
  lean_one_way(stencil, axis, LEAN_FORWARD);
  EACH (part, axis->parts) {
    axis->lag = larger(axis->lag, part->lag[LEAN_BACK] + part->lag[LEAN_FORWARD]);
    EACH (contact, part->contacts)
      if (!part->position)
        axis->reach = larger(axis->reach, larger(-contact->offsets.low, contact->offsets.high));
  }
}
