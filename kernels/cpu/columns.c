// A loop over columns can go down the rows in wide strips only if it holds one walk (see strip.c). One that
// holds several, as a filter that runs down and then up does, is split between them.
//
//   for j { for i { down }; for i { up } }   becomes   for j { for i { down } }; for j { for i { up } }
#include "kernels/cpu/cpu.h"

static IrStmt *loop_around(IrStmt *loop, IrBlock body) {
  IrStmt part = *loop;
  part.loop.body = body;
  IrStmt *copy = loop_clone(&part);
  prune(loop_unit(loop), &copy->loop.body);
  return copy;
}

// Whether the statements from `cut` on use a variable that those before it define.
static bool is_crossed(IrBlock body, int cut) {
  IrEffects later = ir_effects(block_part(body, cut, body.count));
  for (int k = 0; k < cut; k++) {
    const IrStmt *stmt = body.items[k];
    if ((stmt->kind == STMT_LET || stmt->kind == STMT_ALLOCATE) && ir_touches(&later, stmt->let.var))
      return true;
  }
  return false;
}

bool columns_split(const Core *core, IrStmt *loop, IrStmt *parts[2]) {
  IrBlock body = loop->loop.body;
  if (!is_parallel(loop) || ir_escapes(body)) return false;
  int cut = 0;
  while (cut < body.count && body.items[cut++]->kind != STMT_FOR) continue;
  while (cut < body.count && is_crossed(body, cut)) cut++;
  IrBlock rest = block_part(body, cut, body.count);
  if (!ir_contains(rest, IR_KIND(STMT_FOR)) || sharing_of(loop).accumulators.count) return false;
  parts[0] = loop_around(loop, block_part(body, 0, cut));
  parts[1] = loop_around(loop, rest);
  return strip_find(core, parts[0], &(Fold){0});
}
