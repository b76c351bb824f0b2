// Writes out the shortest loops, so that small arrays such as a point's coordinates become plain variables.
//
//   var d[2]; for k in 0..2 { d[k] = p[j, k] - p[i, k] }   becomes   var d0, d1; d0 = ...; d1 = ...
#include "kernels/schedule/passes.h"

enum { MOST_TRIPS = 4, MOST_STATEMENTS = 48, MOST_ELEMENTS = 32 };

static bool count_stmt(IrStmt *stmt, void *count) {
  // A parallel loop can share its cells through one combine only, so a combine is never repeated.
  const unsigned whole = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_COMBINE);
  *(int64_t *)count += IR_KIND(stmt->kind) & whole ? MOST_STATEMENTS + 1 : 1;
  return false;
}

static bool is_short(IrStmt *stmt, int64_t *trips) {
  int64_t low, statements = 0;
  if (stmt->kind != STMT_FOR || !ir_as_int(stmt->loop.low, &low) || !loop_constant_trips(stmt, trips))
    return false;
  ir_any_stmt(stmt->loop.body, count_stmt, &statements);
  return *trips <= MOST_TRIPS && *trips * statements <= MOST_STATEMENTS;
}

// Each addition to a float waits for the last. A sum with many terms in each iteration is taken in parts.
static IrBlock long_sums(IrStmt *loop) {
  const int many_terms = 5;
  IrBlock models = {0};
  Sharing sharing = is_parallel(loop) ? sharing_of(loop) : (Sharing){0};
  EACH (accumulator, sharing.accumulators) {
    IrStmt *model = accumulator->model;
    if (!sharing.tangled && model->kind == STMT_UPDATE && model->store.op == OP_ADD &&
        doall_type_is_float(model->store.place->type) &&
        touches_of(loop->loop.body, model->store.place->var).count >= many_terms)
      PUSH(&loop_unit(loop)->arena, models, model);
  }
  return models;
}

void unroll_wholly(IrBuilder *b, IrStmt *loop, int64_t trips) {
  IrBlock sums = long_sums(loop);
  for (int64_t trip = 0; trip < trips; trip++) {
    IrRenaming renaming = {0};
    ir_rename_value(&renaming, loop->loop.var, ir_plus(loop->loop.low, trip));
    EACH (sum, sums) {
      IrVar *cell = (*sum)->store.place->var;
      ir_rename_memory(&renaming, cell, ir_cell(b, "part", ir_identity(b->unit, OP_ADD, cell->type))->var);
    }
    ir_append_all(b, ir_clone(b->unit, loop->loop.body, &renaming));
    EACH (sum, sums) {
      IrExpr *cell = (*sum)->store.place;
      ir_update(b, OP_ADD, cell, ir_renamed(&renaming, cell))->store.grouping = (*sum)->store.grouping;
    }
  }
}

// `nested` says that the block is all of a nest's body. A short loop there is better merged with the nest.
static void unroll_block(Unit *unit, IrBlock *block, bool in_loop, bool nested) {
  IrBlock result = {0};
  EACH (item, *block) {
    IrStmt *stmt = *item;
    IrBuilder b = ir_builder(unit, &result, stmt);
    IrBlock *child;
    int64_t trips;
    for (int c = 0; (child = ir_child(stmt, c)); c++)
      unroll_block(unit, child, in_loop || stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT,
                   is_parallel(stmt) && child->count == 1 &&
                       (nested || !loop_constant_trips(stmt, &trips) || trips > MOST_TRIPS));
    if (!in_loop || !is_short(stmt, &trips) || (nested && is_parallel(stmt))) {
      ir_append(&b, stmt);
      continue;
    }
    unroll_wholly(&b, stmt, trips);
  }
  *block = result;
}

void unroll_loops(Unit *unit, IrFunction *function) { unroll_block(unit, &function->body, false, false); }

typedef struct {
  const IrVar *array;
  IrVar *cells[MOST_ELEMENTS];
} Scattering;

static IrExpr *use_cell(IrExpr *expr, void *context) {
  Scattering *scattering = context;
  if (expr->kind != EXPR_LOAD || expr->var != scattering->array) return expr;
  return scattering->cells[constant_position(expr, MOST_ELEMENTS)]->ref;
}

static bool split_array(IrBuilder *b, IrVar *array, IrBlock later) {
  Touches touches = touches_of(later, array);
  EACH (touch, touches)
    if (constant_position(touch->place, MOST_ELEMENTS) < 0) return false;
  if (used_whole(later, array)) return false;
  Scattering scattering = {.array = array};
  EACH (touch, touches) {
    IrVar **cell = &scattering.cells[constant_position(touch->place, MOST_ELEMENTS)];
    if (!*cell) *cell = ir_allocate(b, ir_new_cell(b->unit, array->name, array->type, 1));
  }
  ir_rewrite_block(later, use_cell, &scattering);
  return true;
}

static void split_arrays(Unit *unit, IrBlock *block) {
  IrBlock result = {0};
  for (int i = 0; i < block->count; i++) {
    IrStmt *stmt = block->items[i];
    IrBuilder b = ir_builder(unit, &result, stmt);
    int64_t extent;
    if (stmt->kind == STMT_ALLOCATE && stmt->let.var->rank && ir_as_int(stmt->let.var->extent[0], &extent) &&
        split_array(&b, stmt->let.var, block_part(*block, i + 1, block->count)))
      continue;
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) split_arrays(unit, child);
    ir_append(&b, stmt);
  }
  *block = result;
}

void split_small_arrays(Unit *unit, IrFunction *function) { split_arrays(unit, &function->body); }
