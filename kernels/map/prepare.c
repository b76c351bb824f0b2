// Takes out of a loop what a kernel cannot do: allocate, swap, sort, or start a combiner with no identity.
#include "kernels/map/map.h"
#include "kernels/schedule/record.h"
#include "kernels/schedule/sort.h"

// The largest private array that goes on the stack. A GPU has only registers for it.
static const int64_t stack_bytes[] = {[MAPPING_CPU] = 8192, [MAPPING_GPU] = 512};
// All of a loop's together may take this many times as much. The rest get scratch memory.
enum { STACK_SHARES = 64 };
// Clang takes 256 brackets inside each other, and the mappings and the expressions need some of them.
enum { DEEPEST_BLOCKS = 200 };

static void swap_elements(IrBuilder *b, IrVar *one, IrVar *other) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < one->rank; d++)
    subscripts[d] = ir_begin_for(b, "i", ir_int(b->unit, 0), one->extent[d], LOOP_PARALLEL)->loop.var->ref;
  IrExpr *held = ir_let(b, "held", ir_load(one, subscripts));
  ir_store(b, ir_load(one, subscripts), ir_load(other, subscripts));
  ir_store(b, ir_load(other, subscripts), held);
  for (int d = 0; d < one->rank; d++) ir_end(b);
}

static void expand_wholes(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) expand_wholes(unit, child);
    if (stmt->kind == STMT_SWAP)
      swap_elements(&b, stmt->whole.to, stmt->whole.from);
    else if (stmt->kind == STMT_SORT)
      sort_expand(&b, stmt);
    else
      ir_append(&b, stmt);
  }
  *block = result;
}

static bool bound_array(const Mapper *m, const Region *region, IrBuilder *b, IrVar *array, double *room) {
  double bytes = doall_type_size(array->type);
  bool constant = true;
  for (int d = 0; d < array->rank; d++) {
    IrExpr *extent = array->extent[d], *bound = region_bound(region, extent, true);
    if (!bound) return false;
    if (!region_invariant(region, extent))
      ir_check(b, ir_at_most(extent, bound), "an extent of {} is beyond what this compiler can plan for",
               &extent, 1);
    array->extent[d] = at_least(bound, 1);
    int64_t length = 0;
    constant = constant && ir_as_int(array->extent[d], &length);
    bytes *= (double)length;
  }
  if (constant && bytes <= (double)stack_bytes[m->target->mapping] && bytes <= *room) {
    array->space = SPACE_PRIVATE;
    *room -= bytes;
  }
  return true;
}

static bool bound_arrays(const Mapper *m, const Region *region, IrBlock *block, double *room) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(m->unit, &result, stmt);
    if (stmt->kind == STMT_SCOPE && stmt->scope.results.count) return false;
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var->space == SPACE_ARRAY &&
        !bound_array(m, region, &b, stmt->let.var, room))
      return false;
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++)
      if (!bound_arrays(m, region, child, room)) return false;
    ir_append(&b, stmt);
  }
  *block = result;
  return true;
}

// A loop inside a kernel is never worth a kernel of its own.
static IrExpr *decline_kernel(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_OP && ir_op_is_question(expr->op) ? ir_bool(expr->unit, false) : expr;
}

static IrStmt *refuse(const IrStmt *loop, const char *reason) {
  if (record_of(loop)) record_of(loop)->unlaunched = reason;
  return NULL;
}

// On a CPU, racing stores of one byte with one value are harmless, and need not read it first.
static bool store_flag(IrStmt *stmt, void *context) {
  (void)context;
  if (stmt->kind == STMT_UPDATE && stmt->store.place->count && stmt->store.op == OP_OR &&
      ir_is_bool(stmt->store.value, true))
    stmt->kind = STMT_STORE;
  return false;
}

// The mappings round a loop's bounds up, which could overflow near the ends of i64. Counts cannot.
static void count_from_zero(IrStmt *loop) {
  int64_t low;
  if (ir_as_int(loop->loop.low, &low) && low > -DOALL_EXTENT_LIMIT && low < DOALL_EXTENT_LIMIT) return;
  IrVar *var = loop->loop.var;
  IrExpr *value = ir_add(loop->loop.low, var->ref);
  loop->loop.body = ir_clone_with(loop->loop.body, var, value);
  loop->loop.shown = ir_substitute(loop->loop.shown, var, value);
  loop->loop.high = loop_trips(loop);
  loop->loop.low = ir_int(value->unit, 0);
}

// A ragged product's loops range over subscripts, and counts would hide which operand follows which.
static void count_all_from_zero(IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    Product product;
    if (product_find(stmt, &product) && product_is_ragged(&product)) continue;
    if (stmt->kind == STMT_FOR) count_from_zero(stmt);
    for (int c = 0; ir_child(stmt, c); c++) count_all_from_zero(*ir_child(stmt, c));
  }
}

static bool is_deeper(IrBlock block, int depth) {
  EACH (stmt, block)
    for (int c = 0; ir_child(*stmt, c); c++)
      if (depth == 0 || is_deeper(*ir_child(*stmt, c), depth - 1)) return true;
  return false;
}

IrStmt *prepare_loop(const Mapper *m, IrStmt *loop) {
  if (ir_contains(loop->loop.body, IR_KIND(STMT_CALL))) return refuse(loop, "it calls a recursive function");
  if (ir_contains(loop->loop.body, IR_KIND(STMT_PRINT) | IR_KIND(STMT_CLAIM)) || ir_escapes(loop->loop.body))
    return refuse(loop, "a claim inside it is checked in order");
  if (is_deeper(loop->loop.body, DEEPEST_BLOCKS))
    return refuse(loop, "its blocks are nested too deeply for an OpenCL compiler");
  loop = loop_clone(loop);
  ir_rewrite_block(loop->loop.body, decline_kernel, NULL);
  count_all_from_zero(ir_only(&loop));
  expand_wholes(m->unit, &loop->loop.body);
  simplify(m->unit, &loop->loop.body);
  if (m->target->mapping == MAPPING_CPU) ir_any_stmt(loop->loop.body, store_flag, NULL);
  Region region = region_of(loop);
  if (sharing_of(loop).tangled)
    return refuse(loop, "it both accumulates into a variable and uses it in another way");
  double room = STACK_SHARES * (double)stack_bytes[m->target->mapping];
  if (bound_arrays(m, &region, &loop->loop.body, &room)) return loop;
  return refuse(loop, "the size of an array inside it cannot be bounded before it starts");
}

// The tuple gets a flag that says whether it holds anything, and the empty tuple is the identity. Pieces of a
// loop start empty; the program's own cells and terms never are.
static void add_presence(Unit *unit, IrStmt *stmt, IrExpr *present) {
  IrCombiner *combiner = stmt->combine.combiner;
  IrVar *has_left = ir_new_value(unit, "has_left", DOALL_BOOL, 1);
  IrVar *has_right = ir_new_value(unit, "has_right", DOALL_BOOL, 1);
  IrBlock inner = combiner->body;
  combiner->body = (IrBlock){0};
  IrBuilder b = ir_builder(unit, &combiner->body, stmt);
  IrExprs results = {0};
  for (int i = 0; i < combiner->left.count; i++) {
    IrExpr *left = combiner->left.items[i]->ref;
    PUSH(&unit->arena, results,
         ir_cell(&b, "combined", ir_select(has_left->ref, left, combiner->right.items[i]->ref)));
    PUSH(&unit->arena, combiner->identity, ir_number(unit, left->type, 0));
  }
  ir_begin_if(&b, ir_and(has_left->ref, has_right->ref));
  ir_append_all(&b, inner);
  for (int i = 0; i < results.count; i++) ir_store(&b, results.items[i], combiner->results.items[i]);
  PUSH(&unit->arena, results, ir_or(has_left->ref, has_right->ref));
  combiner->results = results;
  PUSH(&unit->arena, combiner->left, has_left);
  PUSH(&unit->arena, combiner->right, has_right);
  PUSH(&unit->arena, combiner->identity, ir_bool(unit, false));
  PUSH(&unit->arena, stmt->combine.cells, present);
  PUSH(&unit->arena, stmt->combine.values, ir_bool(unit, true));
}

typedef struct {
  IrBuilder *b;
  const Region *region;
} Presence;

static bool give_identity(IrStmt *stmt, void *context) {
  Presence *presence = context;
  if (stmt->kind == STMT_COMBINE && !stmt->combine.combiner->identity.count &&
      !region_defines(presence->region, stmt->combine.cells.items[0]->var))
    add_presence(presence->b->unit, stmt, ir_cell(presence->b, "present", ir_bool(presence->b->unit, true)));
  return false;
}

void prepare_combiners(Unit *unit, IrBlock *body) {
  IrBlock result = {0};
  EACH (item, *body) {
    IrBuilder b = ir_builder(unit, &result, *item);
    Region region = region_of(*item);
    ir_any_stmt(ir_only(item), give_identity, &(Presence){&b, &region});
    IrBlock *child;
    for (int c = 0; (child = ir_child(*item, c)); c++) prepare_combiners(unit, child);
    ir_append(&b, *item);
  }
  *body = result;
}
