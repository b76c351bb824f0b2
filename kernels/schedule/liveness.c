// Whether what a variable holds can still be seen. Only a cell is ever taken to be overwritten.
#include "kernels/schedule/passes.h"

typedef struct {
  const IrVar *var;
  bool stores, read;
} Search;

static void search_slot(IrExpr **slot, bool written, void *context) {
  Search *search = context;
  if (!written || !search->stores) search->read |= ir_mentions(*slot, search->var);
  for (int d = 0; written && d < (*slot)->count; d++)
    search->read |= ir_mentions((*slot)->operands[d], search->var);
}

static void search_whole(IrVar **slot, bool written, void *context) {
  (void)written;
  Search *search = context;
  search->read |= *slot == search->var;
}

static FirstUse first_use_in(IrStmt *stmt, const IrVar *var) {
  Search search = {.var = var, .stores = stmt->kind == STMT_STORE};
  ir_visit_slots(stmt, search_slot, &search);
  ir_visit_wholes(stmt, search_whole, &search);
  if (search.read) return USE_READ;
  if (search.stores) return !var->rank && stmt->store.place->var == var ? USE_OVERWRITE : USE_MAYBE_NONE;
  bool overwritten = stmt->kind == STMT_IF || stmt->kind == STMT_SCOPE;
  for (int c = 0; ir_child(stmt, c); c++) {
    FirstUse use = first_use(*ir_child(stmt, c), var);
    if (use == USE_READ) return use;
    overwritten &= use == USE_OVERWRITE;
  }
  return overwritten ? USE_OVERWRITE : USE_MAYBE_NONE;
}

FirstUse first_use(IrBlock block, const IrVar *var) {
  for (int i = 0; i < block.count; i++) {
    FirstUse use = first_use_in(block.items[i], var);
    if (use == USE_OVERWRITE && ir_escapes(block_part(block, 0, i))) break;
    if (use != USE_MAYBE_NONE) return use;
  }
  return USE_MAYBE_NONE;
}

typedef struct {
  const IrStmt *start;
  const IrVar *var;
  FirstUse use;
  bool jumped; // a leave may have passed over whatever comes next
} Continuation;

static void continue_with(Continuation *rest, IrBlock block) {
  FirstUse use = rest->use ? rest->use : first_use(block, rest->var);
  if (use == USE_READ || !rest->jumped) rest->use = use;
  rest->jumped |= ir_escapes(block);
}

// Returns whether the start is in the block, and if so follows the paths from it to the block's end.
static bool follow(Continuation *rest, IrBlock block) {
  for (int i = 0; i < block.count; i++) {
    IrStmt *stmt = block.items[i];
    bool found = stmt == rest->start;
    for (int c = 0; !found && ir_child(stmt, c); c++) found = follow(rest, *ir_child(stmt, c));
    if (!found) continue;
    bool repeats = stmt != rest->start && (stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT);
    if (repeats && !rest->use && first_use(stmt->loop.body, rest->var) == USE_READ) rest->use = USE_READ;
    rest->jumped |= repeats && ir_escapes(stmt->loop.body);
    continue_with(rest, block_part(block, i + 1, block.count));
    for (int k = 0; k < i && !rest->use; k++)
      if (block.items[k]->kind == STMT_ALLOCATE && block.items[k]->let.var == rest->var)
        rest->use = USE_OVERWRITE;
    return true;
  }
  return false;
}

bool live_after(IrFunction *function, IrStmt *stmt, const IrVar *var) {
  Continuation rest = {.start = stmt, .var = var};
  follow(&rest, function->body);
  return rest.use != USE_OVERWRITE;
}
