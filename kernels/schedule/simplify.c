// Forward simplification: what is known at one statement is used in the later ones.
#include "kernels/schedule/passes.h"

// Older facts are dropped, so that time grows linearly with the length of a block.
enum { MOST_FACTS = 128, LARGEST_INLINED_INDEX = 24, LARGEST_SELECTED = 8 };

// An expression is known to equal a constant or a value.
typedef struct {
  IrExpr *expr, *value;
  bool stored; // it is a place, and this was written to it
} Fact;
typedef LIST(Fact) Facts;

typedef struct {
  Unit *unit;
  IrMap inlined;
  Facts facts;
} Simplifier;

static void simplify_block(Simplifier *s, IrBlock *block);

static void learn(Simplifier *s, Fact fact) {
  if (s->facts.count == MOST_FACTS)
    s->facts = (Facts){s->facts.items + 1, MOST_FACTS - 1, s->facts.capacity - 1};
  PUSH(&s->unit->arena, s->facts, fact);
}

static const Fact *recall(const Simplifier *s, IrExpr *expr) {
  for (int i = s->facts.count - 1; i >= 0; i--)
    if (ir_equal(s->facts.items[i].expr, expr)) return &s->facts.items[i];
  return NULL;
}

static void forget(Simplifier *s, const IrVar *var) {
  int kept = 0;
  EACH (fact, s->facts)
    if (!ir_mentions(fact->expr, var)) s->facts.items[kept++] = *fact;
  s->facts.count = kept;
}

static void forget_writes(Simplifier *s, IrStmt *stmt) {
  Region region = region_of(stmt);
  EACH (var, region.written) forget(s, *var);
}

static bool is_size(const IrExpr *expr) { return expr->kind == EXPR_VALUE && expr->var->is_size; }

// Equal integers cannot be told apart, so the choice of the lesser is a minimum however it breaks ties.
static IrExpr *as_extreme(IrExpr *expr) {
  if (!ir_is_op(expr, OP_SELECT) || !doall_type_is_integer(expr->type)) return expr;
  IrExpr *test = expr->operands[0], *const *choices = expr->operands + 1;
  if (!ir_is_op(test, OP_LT) && !ir_is_op(test, OP_LE)) return expr;
  for (int lesser = 0; lesser < 2; lesser++)
    if (ir_equal(test->operands[0], choices[lesser]) && ir_equal(test->operands[1], choices[!lesser]))
      return ir_binary(lesser ? OP_MAX : OP_MIN, choices[0], choices[1]);
  return expr;
}

static IrExpr *simplify_node(IrExpr *expr, void *context) {
  Simplifier *s = context;
  if (expr->kind == EXPR_VALUE) {
    IrExpr *value = ir_map_get(&s->inlined, expr->var);
    return value ? value : expr;
  }
  if (expr->kind == EXPR_LOAD && constant_element(expr)) return constant_element(expr);
  if (ir_is_op(expr, OP_MAX) && is_size(expr->operands[0]) && ir_is_int(expr->operands[1], 0))
    return expr->operands[0];
  expr = linear_tidy(as_extreme(expr));
  const Fact *fact = expr->kind == EXPR_CONSTANT ? NULL : recall(s, expr);
  return fact ? fact->value : expr;
}

static IrExpr *simplify_place(Simplifier *s, IrExpr *place) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < place->count; d++)
    subscripts[d] = ir_rewrite_expr(place->operands[d], simplify_node, s);
  return place->count ? ir_with_operands(place, subscripts) : place;
}

static void simplify_slot(IrExpr **slot, bool written, void *context) {
  *slot = written ? simplify_place(context, *slot) : ir_rewrite_expr(*slot, simplify_node, context);
}

// The answer differs inside a kernel, so a question must stay where it was asked.
static bool is_question(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_OP && ir_op_is_question(expr->op);
}

// Subscripts and bounds are analysed by their structure, so index arithmetic is written out where it is used.
static bool worth_inlining(IrExpr *value) {
  if (value->kind == EXPR_CONSTANT || value->kind == EXPR_VALUE) return true;
  return value->type == DOALL_I64 && !ir_loads(value) && expr_size(value) <= LARGEST_INLINED_INDEX &&
         !ir_any_expr(value, is_question, NULL);
}

static void simplify_let(Simplifier *s, IrBuilder *b, IrStmt *stmt) {
  if (worth_inlining(stmt->let.value)) {
    ir_map_set(&s->inlined, stmt->let.var, stmt->let.value);
    return;
  }
  learn(s, (Fact){stmt->let.value, stmt->let.var->ref, false});
  ir_append(b, stmt);
}

// The stored value gets a name, so that later loads can use it. Pruning undoes this where none does.
static void simplify_store(Simplifier *s, IrBuilder *b, IrStmt *stmt) {
  IrExpr *place = stmt->store.place;
  const Fact *known = recall(s, place);
  // An update of a place that has only been read may be a step of a scan, and has to stay an update.
  if (stmt->kind == STMT_UPDATE && known && known->stored) {
    stmt->kind = STMT_STORE;
    stmt->store.value = ir_binary(stmt->store.op, known->value, stmt->store.value);
  }
  if (stmt->kind == STMT_STORE && !worth_inlining(stmt->store.value)) {
    stmt->store.value = ir_let(b, place->var->name, stmt->store.value);
    stmt->store.value->var->temporary = true;
  }
  forget(s, place->var);
  bool subscripts_load = false;
  for (int d = 0; d < place->count; d++) subscripts_load |= ir_mentions(place->operands[d], place->var);
  if (stmt->kind == STMT_STORE && !subscripts_load) learn(s, (Fact){place, stmt->store.value, true});
  ir_append(b, stmt);
}

static void simplify_inner(Simplifier *s, IrBlock *block) {
  Facts outer = s->facts;
  s->facts.items = arena_copy(&s->unit->arena, outer.items, (size_t)outer.count * sizeof(Fact));
  s->facts.capacity = outer.count;
  simplify_block(s, block);
  s->facts = outer;
}

static void simplify_into(Simplifier *s, IrBuilder *b, IrBlock block) {
  simplify_block(s, &block);
  ir_append_all(b, block);
}

static bool is_same(IrExpr *expr, void *other) { return ir_equal(expr, other); }

// The operations that an expression adds to those of a condition; many if it loads what the condition does
// not.
static int size_beyond(IrExpr *expr, IrExpr *condition) {
  if (ir_any_expr(condition, is_same, expr)) return 1;
  int size = expr->kind == EXPR_LOAD ? LARGEST_SELECTED + 1 : 1;
  for (int i = 0; i < expr->count; i++) size += size_beyond(expr->operands[i], condition);
  return size;
}

static bool is_plain_store(IrBlock block, IrExpr *condition) {
  return block.count == 1 && block.items[0]->kind == STMT_STORE &&
         size_beyond(block.items[0]->store.value, condition) <= LARGEST_SELECTED;
}

static void simplify_if(Simplifier *s, IrBuilder *b, IrStmt *stmt) {
  IrExpr *condition = stmt->branch.condition;
  IrBlock *then = &stmt->branch.then, *otherwise = &stmt->branch.otherwise;
  if (condition->kind == EXPR_CONSTANT) {
    simplify_into(s, b, condition->constant.u8 ? *then : *otherwise);
    return;
  }
  if (is_plain_store(*then, condition) && is_plain_store(*otherwise, condition) &&
      ir_equal(then->items[0]->store.place, otherwise->items[0]->store.place)) {
    IrStmt *store = then->items[0];
    store->store.value = ir_select(condition, store->store.value, otherwise->items[0]->store.value);
    simplify_into(s, b, *then);
    return;
  }
  simplify_inner(s, then);
  simplify_inner(s, otherwise);
  forget_writes(s, stmt);
  ir_append(b, stmt);
}

// Every operator is total, so a let that reads no array may be evaluated even if its loop is empty.
static void hoist_lets(IrBuilder *b, IrStmt *loop) {
  Region region = region_of(loop);
  int kept = 0;
  EACH (item, loop->loop.body) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_LET && region_invariant(&region, stmt->let.value) &&
        !loads_array(stmt->let.value)) {
      ir_map_set(&region.definitions, stmt->let.var, NULL);
      ir_append(b, stmt);
    } else {
      loop->loop.body.items[kept++] = stmt;
    }
  }
  loop->loop.body.count = kept;
}

static void simplify_loop(Simplifier *s, IrBuilder *b, IrStmt *stmt) {
  int64_t low, high;
  if (stmt->kind == STMT_FOR && ir_as_int(stmt->loop.low, &low) && ir_as_int(stmt->loop.high, &high)) {
    if (high <= low) return;
    if (high - 1 == low && !stmt->loop.source) {
      ir_map_set(&s->inlined, stmt->loop.var, stmt->loop.low);
      simplify_into(s, b, stmt->loop.body);
      return;
    }
  }
  forget_writes(s, stmt);
  simplify_inner(s, &stmt->loop.body);
  hoist_lets(b, stmt);
  ir_append(b, stmt);
}

static bool leaves(IrStmt *stmt, void *scope) {
  return stmt->kind == STMT_LEAVE && stmt->leave.scope == scope;
}

static bool ends_by_leaving(IrBlock block, IrStmt *scope) {
  return block.count && leaves(block.items[block.count - 1], scope);
}

// At the end of a scope, `if c { a; leave }; b` is `if c { a } else { b }`.
static void remove_leaves(Unit *unit, IrBlock *block, IrStmt *scope) {
  for (int i = 0; i < block->count; i++) {
    IrStmt *stmt = block->items[i];
    if (leaves(stmt, scope)) block->count = i;
    if (stmt->kind != STMT_IF) continue;
    IrBlock *rest = ends_by_leaving(stmt->branch.then, scope)        ? &stmt->branch.otherwise
                    : ends_by_leaving(stmt->branch.otherwise, scope) ? &stmt->branch.then
                                                                     : NULL;
    if (rest) {
      IrBuilder b = ir_builder(unit, rest, NULL);
      ir_append_all(&b, block_part(*block, i + 1, block->count));
      block->count = i + 1;
    }
    if (i + 1 < block->count) continue;
    remove_leaves(unit, &stmt->branch.then, scope);
    remove_leaves(unit, &stmt->branch.otherwise, scope);
  }
}

static void simplify_scope(Simplifier *s, IrBuilder *b, IrStmt *stmt) {
  if (!stmt->scope.results.count) remove_leaves(s->unit, &stmt->scope.body, stmt);
  if (!stmt->scope.results.count && !ir_any_stmt(stmt->scope.body, leaves, stmt)) {
    simplify_into(s, b, stmt->scope.body);
    return;
  }
  simplify_inner(s, &stmt->scope.body);
  forget_writes(s, stmt);
  ir_append(b, stmt);
}

static void simplify_stmt(Simplifier *s, IrBuilder *b, IrStmt *stmt) {
  b->span = stmt->span;
  b->origin = stmt->origin;
  if (stmt->kind == STMT_COMBINE) simplify_inner(s, &stmt->combine.combiner->body);
  if (stmt->kind == STMT_CLAIM && stmt->claim.action == CLAIM_ACCESS)
    stmt->claim.operand = simplify_place(s, stmt->claim.operand);
  else
    ir_visit_slots(stmt, simplify_slot, s);
  switch (stmt->kind) {
  case STMT_LET: simplify_let(s, b, stmt); break;
  case STMT_STORE:
  case STMT_UPDATE: simplify_store(s, b, stmt); break;
  case STMT_IF: simplify_if(s, b, stmt); break;
  case STMT_FOR:
  case STMT_REPEAT: simplify_loop(s, b, stmt); break;
  case STMT_SCOPE: simplify_scope(s, b, stmt); break;
  case STMT_CHECK:
    if (ir_is_bool(stmt->check.condition, true)) break;
    learn(s, (Fact){stmt->check.condition, ir_bool(s->unit, true), false});
    ir_append(b, stmt);
    break;
  default: forget_writes(s, stmt); ir_append(b, stmt);
  }
}

static void simplify_block(Simplifier *s, IrBlock *block) {
  IrBlock old = *block;
  *block = (IrBlock){0};
  IrBuilder b = ir_builder(s->unit, block, NULL);
  EACH (stmt, old) simplify_stmt(s, &b, *stmt);
}

void simplify(Unit *unit, IrBlock *block) {
  simplify_block(&(Simplifier){.unit = unit}, block);
  prune(unit, block);
}
