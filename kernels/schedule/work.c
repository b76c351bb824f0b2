// Estimates of work, in simple operations on one element.
#include "kernels/schedule/passes.h"
#include "kernels/schedule/product.h"

// The guess for a loop whose length depends on data.
enum { UNKNOWN_TRIPS = 32 };

int work_of_op(const IrExpr *expr) {
  if (expr->kind == EXPR_LOAD) {
    for (int d = 0; d < expr->count; d++)
      if (ir_loads(expr->operands[d])) return 16;
    return expr->count ? 3 : 0;
  }
  if (expr->kind != EXPR_OP) return 0;
  switch (expr->op) {
  case OP_DIV:
  case OP_SQRT:
  case OP_RSQRT: return 5;
  case OP_FLOOR_DIV:
  case OP_MOD: return 20;
  case OP_RANDOM: return 80;
  case OP_POW:
  case OP_POWN: return 40;
  default: return expr->op >= OP_CBRT && expr->op <= OP_HYPOT ? 20 : 1;
  }
}

static bool is_costly(IrExpr *expr, void *context) {
  (void)context;
  return expr->kind == EXPR_OP && work_of_op(expr) > 1;
}

bool work_is_costly(IrExpr *expr) { return ir_any_expr(expr, is_costly, NULL); }

static bool add_op(IrExpr *expr, void *total) {
  *(double *)total += work_of_op(expr);
  return false;
}

static void add_slot(IrExpr **slot, bool written, void *total) {
  (void)written;
  ir_any_expr(*slot, add_op, total);
}

static IrExpr *work_of_block(Unit *unit, const Region *region, IrBlock block) {

  // A register tile does many times more, for each byte of its type.
  const double tile_discount = 1.0 / 24;
  double fixed = 0;
  IrExpr *loops = NULL;
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind != STMT_FOR) ir_visit_slots(stmt, add_slot, &fixed);
    fixed += stmt->kind == STMT_UPDATE;
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) {
      IrExpr *work = work_of_block(unit, region, *child);
      Product product;
      if (product_find(stmt, &product) && !product.batch.depth &&
          region_invariant(region, product_is_roomy(&product)))
        work = ir_binary(OP_MUL, work,
                         ir_select(product_is_roomy(&product),
                                   ir_float(unit, DOALL_F64, doall_type_size(product.type) * tile_discount),
                                   ir_float(unit, DOALL_F64, 1)));
      if (stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT) {
        IrExpr *trips = stmt->kind == STMT_FOR ? region_bound(region, loop_trips(stmt), true) : NULL;
        trips = trips ? at_least(trips, 0) : ir_int(unit, UNKNOWN_TRIPS);

        work = ir_binary(OP_MUL, ir_cast(DOALL_F64, trips), work);
      }
      if (work->kind == EXPR_CONSTANT)
        fixed += work->constant.f64;
      else
        loops = loops ? ir_binary(OP_ADD, loops, work) : work;
    }
  }
  IrExpr *straight = ir_float(unit, DOALL_F64, fixed);
  return !loops ? straight : fixed > 0 ? ir_binary(OP_ADD, loops, straight) : loops;
}

IrExpr *work_of_loop(IrStmt *loop) {
  Region region = region_of(loop);
  return work_of_block(loop_unit(loop), &region, ir_only(&loop));
}

typedef struct {
  Region region;
  IrExpr *largest;
  bool unknown;
} Survey;

static void survey_block(Survey *survey, IrBlock block, const Region *parallel) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    Region own;
    const Region *inside = parallel;
    if (!parallel && stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER) {
      own = region_of(stmt);
      inside = &own;
      IrExpr *work = work_of_block(loop_unit(stmt), &survey->region, ir_only(item));
      survey->largest = survey->largest ? ir_max(survey->largest, work) : work;
    }
    if (inside && stmt->kind == STMT_FOR && region_bound(inside, loop_trips(stmt), true))
      survey->unknown |= !region_bound(&survey->region, loop_trips(stmt), true);
    IrBlock *child;
    for (int c = 0; (child = ir_child(stmt, c)); c++) survey_block(survey, *child, inside);
  }
}

IrExpr *work_of_largest_inside(IrStmt *stmt) {
  Survey survey = {.region = region_of(stmt)};
  survey_block(&survey, ir_only(&stmt), NULL);
  return survey.unknown ? NULL : survey.largest;
}

// About how much a block stores to the arrays outside a region, as an f64; NULL for nothing.
static IrExpr *bytes_stored(const Region *region, IrBlock block) {
  IrExpr *total = NULL;
  EACH (item, block) {
    IrStmt *stmt = *item;
    IrExpr *bytes = NULL, *place = stmt->kind == STMT_STORE ? stmt->store.place : NULL;
    if (place && place->count && !region_defines(region, place->var))
      bytes = ir_float(place->unit, DOALL_F64, doall_type_size(place->type));
    IrExpr *each = stmt->kind == STMT_FOR ? bytes_stored(region, stmt->loop.body) : NULL;
    IrExpr *trips =
        each ? region_bound(region, linear_tidy(ir_sub(stmt->loop.high, stmt->loop.low)), true) : NULL;
    if (trips) bytes = ir_binary(OP_MUL, ir_cast(DOALL_F64, trips), each);
    if (bytes) total = total ? ir_binary(OP_ADD, total, bytes) : bytes;
  }
  return total;
}

IrExpr *work_bytes_stored(IrStmt *loop) {
  Region region = region_of(loop);
  return bytes_stored(&region, ir_only(&loop));
}
