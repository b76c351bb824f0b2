// Decides where each parallel loop runs. Sizes are known only at run time, so most choices are host code:
//
//   if the loop is too small to pay for a launch { vector code on the host }
//   else if it is a product with room for tiles  { the product kernel }
//   else if its outer loops are too few          { cut up the loop inside them }
//   else                                         { one kernel }
#include "kernels/map/map.h"
#include "kernels/cpu/batch.h"
#include "kernels/gpu/gpu.h"
#include "kernels/kernels.h"
#include "kernels/map/branchless.h"
#include "kernels/map/queue.h"
#include "kernels/spread/spread.h"
#include "kernels/stencil/stencil.h"
#include "kernels/tasks/tasks.h"

// The operations that a core gets through in the time of a launch and a wait.
static const double launch_work[] = {[MAPPING_CPU] = 4e6, [MAPPING_GPU] = 1e5};

// Iterations for each core, beyond which even a slow way of sharing them beats launching what is inside them.
enum { FEW_EACH = 16 };

static void map_block(const Mapper *m, IrBuilder *b, IrBlock block);

static IrExpr *worth_kernel(const Mapper *m, IrExpr *work) {
  if (m->target->always_launch || m->never_launch) return ir_bool(m->unit, !m->never_launch);
  return ir_less(ir_float(m->unit, DOALL_F64, launch_work[m->target->mapping]), work);
}

static IrExpr *outruns(const Mapper *m, IrExpr *handicap) {
  const double cores_in_a_gpu = 256;
  if (m->target->always_launch || m->never_launch) return ir_bool(m->unit, !m->never_launch);
  bool on_cpu = m->target->mapping == MAPPING_CPU;
  return ir_less(handicap, on_cpu ? ir_cast(DOALL_F64, workers(m->unit))
                                  : ir_float(m->unit, DOALL_F64, cores_in_a_gpu));
}

IrExpr *map_pieces(const Mapper *m) {
  return m->target->mapping == MAPPING_CPU ? ir_times(workers(m->unit), 8)
                                           : ir_int(m->unit, gpu_busy_items(m));
}

void map_launch(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  (m->target->mapping == MAPPING_CPU ? cpu_launch : gpu_launch)(m, b, loop);
}

void map_launch_pieces(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Mapper pieces = *m;
  pieces.in_pieces = true;
  map_launch(&pieces, b, loop);
}

static bool is_launchable(IrStmt *stmt) { return stmt->kind == STMT_FOR && stmt->loop.mode != LOOP_IN_ORDER; }

static bool may_be_long(IrStmt *stmt, void *context) {
  (void)context;
  int64_t trips;
  return is_launchable(stmt) && !(loop_constant_trips(stmt, &trips) && trips <= 1024);
}

static void map_child(const void *mapper, IrBuilder *b, IrBlock block) { map_block(mapper, b, block); }

// Runs a statement on the host, and maps what is inside it.
static void map_inside(const Mapper *m, IrBuilder *b, IrStmt *stmt) {
  ir_append_rebuilt(b, stmt, map_child, m);
}

// A product with a small result has few tiles, however many elements that is.
static IrExpr *is_deep(const Fold *fold) {
  const int64_t small_result = 1 << 14, long_depth = 1 << 13;
  return ir_and(is_below(nest_trips(&fold->outer), small_result),
                is_above(loop_trips(fold->loop), long_depth));
}

static IrExpr *wants_pieces(const Mapper *m, IrBuilder *b, IrStmt *loop, const Fold *fold) {
  if (m->target->mapping == MAPPING_GPU) return ir_less(gpu_piece_length(m, b, fold), loop_trips(fold->loop));
  IrExpr *enough = ir_times(cpu_enough_trips(m, &fold->outer), 8);
  IrExpr *few = ir_or(ir_less(nest_trips(&fold->outer), ir_min(enough, loop_trips(fold->loop))),
                      strip_prefers_rows(&m->target->device, fold));
  return is_product(loop) ? ir_or(few, is_deep(fold)) : few;
}

static void launch_fold(const Mapper *m, IrBuilder *b, IrStmt *loop, const Fold *fold) {
  ir_begin_if(b, wants_pieces(m, b, loop, fold));
  fold_split(m, b, fold);
  ir_begin_else(b);
  map_launch(m, b, loop);
  ir_end(b);
}

// `loop` is the prepared copy of `source`.
static void launch_general(const Mapper *m, IrBuilder *b, IrStmt *loop, IrStmt *source) {
  if (loop->loop.mode == LOOP_SCAN) {
    fold_split(m, b, &(Fold){.loop = loop});
    return;
  }
  if (loop->loop.colliding) {
    collide_launch(m, b, loop);
    return;
  }
  Nest nest = nest_apart(loop, NEST_DEPTH);
  Fold fold;
  if (!ir_any_stmt(nest.body, may_be_long, NULL)) {
    map_launch(m, b, loop);
  } else if (fold_find(&nest, &fold) && fold_can_split(&fold)) {
    launch_fold(m, b, loop, &fold);
  } else if (m->target->always_launch && m->target->mapping == MAPPING_CPU) {
    map_launch(m, b, loop);
  } else {
    // With only a few iterations, the parallelism is in the loops inside them.
    ir_begin_if(b, m->target->mapping == MAPPING_CPU
                       ? ir_less(nest_trips(&nest),
                                 ir_min(cpu_enough_trips(m, &nest), ir_times(workers(m->unit), FEW_EACH)))
                       : gpu_prefers_inside(m, &nest));
    Mapper rare = *m;
    rare.rare = rare.repeated = true;
    rare.queued = false;
    map_inside(&rare, b, loop_clone(source));
    ir_begin_else(b);
    map_launch(m, b, loop);
    ir_end(b);
  }
}

static void launch_tiled_or_not(const Mapper *m, IrBuilder *b, IrStmt *loop, IrStmt *source) {
  Product product;
  bool on_cpu = m->target->mapping == MAPPING_CPU;
  if (!product_find(loop, &product) || !(on_cpu || gpu_product_fits(m, &product))) {
    launch_general(m, b, loop, source);
    return;
  }
  Nest nest = nest_of(loop, NEST_DEPTH);
  Fold fold;
  bool splits = on_cpu && fold_find(&nest, &fold) && fold_can_split(&fold);
  ir_begin_if(b,
              ir_and(product_is_roomy(&product), splits ? ir_not(is_deep(&fold)) : ir_bool(m->unit, true)));
  (on_cpu ? cpu_launch_product : gpu_launch_product)(m, b, &product);
  ir_begin_else(b);
  launch_general(m, b, loop, source);
  ir_end(b);
}

static void launch_loop(const Mapper *m, IrBuilder *b, IrStmt *loop, IrStmt *source) {
  bool may_be_batch = m->target->mapping == MAPPING_CPU && is_product(loop);
  IrExpr *small = may_be_batch ? batch_suits_products(&m->target->device, loop) : ir_bool(m->unit, false);
  if (ir_is_bool(small, false)) {
    launch_tiled_or_not(m, b, loop, source);
    return;
  }
  Mapper whole = *m;
  whole.whole = true;
  ir_begin_if(b, small);
  map_launch(&whole, b, loop);
  ir_begin_else(b);
  launch_tiled_or_not(m, b, loop, source);
  ir_end(b);
}

// Outside the host's loops, small work on a large array is launched too, rather than fetch the array for it.
static bool spares_transfers(const Mapper *m) {
  return m->target->mapping == MAPPING_GPU && !m->repeated && !m->never_launch;
}

static void map_loop(const Mapper *m, IrBuilder *b, IrStmt *source) {
  IrStmt *loop = prepare_loop(m, source);
  if (!loop) {
    Mapper inside = *m;
    inside.queued = false;
    map_inside(&inside, b, source);
    return;
  }
  order_loops(loop);
  IrExpr *worth = m->queued ? ir_bool(m->unit, true) : worth_kernel(m, work_of_loop(loop));
  if ((m->resident || (m->large && is_product(loop))) && !m->never_launch) worth = ir_bool(m->unit, true);
  if (spares_transfers(m)) worth = ir_or(worth, gpu_holds_much(m->unit, loop));
  if (loop->loop.mode == LOOP_SCAN && !fold_can_split(&(Fold){.loop = loop})) worth = ir_bool(m->unit, false);
  bool undecided = worth->kind != EXPR_CONSTANT;
  if (undecided) ir_begin_if(b, worth);
  Mapper launching = *m;
  launching.stored = work_bytes_stored(loop);
  if (!ir_is_bool(worth, false)) launch_loop(&launching, b, loop, source);
  if (undecided) ir_begin_else(b);
  if (!ir_is_bool(worth, true)) {
    if (m->rare)
      ir_append(b, loop_clone(loop));
    else
      vectorise(&(Vectoriser){.core = &m->target->host,
                              .products = true,
                              .shared = m->threaded ? &(Nest){.depth = 0} : NULL},
                b, loop_clone(loop));
  }
  if (undecided) ir_end(b);
}

// Maps a loop on the host that is known to launch something large.
static void map_time_loop(Mapper m, IrBuilder *b, IrStmt *loop) {
  if (m.resident) {
    map_inside(&m, b, loop);
    return;
  }
  IrBlock mapped = {0};
  IrBuilder inner = ir_builder(m.unit, &mapped, loop);
  m.resident = m.target->mapping == MAPPING_GPU && gpu_can_keep_resident(loop);
  m.queued = !m.resident && queue_steps(loop);
  map_inside(&m, m.resident ? &inner : b, loop);
  if (m.resident) gpu_keep_resident(&m, b, mapped);
}

// A loop that might launch must ask for its arrays again in every iteration. Where the sizes show beforehand
// that nothing in it will be large, it runs a version that need not.
static void map_host_loop(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Mapper inside = *m;
  inside.repeated = true;
  IrExpr *work = work_of_largest_inside(loop), *worth = work ? worth_kernel(m, work) : NULL;
  if (worth && m->resident) worth = ir_or(worth, gpu_has_few_steps(m->unit, loop));
  if (worth && ir_is_bool(worth, true) && m->target->mapping == MAPPING_GPU) {
    map_time_loop(inside, b, loop);
    return;
  }
  if (!worth || worth->kind == EXPR_CONSTANT) {
    inside.never_launch |= worth && m->resident;
    map_inside(&inside, b, loop);
    return;
  }
  ir_begin_if(b, worth);
  map_time_loop(inside, b, ir_clone(m->unit, ir_only(&loop), NULL).items[0]);
  ir_begin_else(b);
  inside.never_launch = true;
  map_inside(&inside, b, loop);
  ir_end(b);
}

static bool map_stencil(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  if (m->target->mapping != MAPPING_CPU || m->rare || m->chunks) return false;
  IrBlock tiled = {0};
  IrBuilder tiling = ir_builder(m->unit, &tiled, loop);
  Room room = stencil_room(m);
  Mapper inside = *m;
  inside.repeated = true;
  inside.chunks = stencil_tile(&tiling, loop, &room);
  map_block(&inside, b, tiled);
  return inside.chunks;
}

static bool map_overlap(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  return m->target->mapping == MAPPING_CPU && !m->rare &&
         overlap_run(&(Vectoriser){.core = &m->target->host}, b, loop);
}

// The iterations of a loop on the host's threads share their arrays, which a launch would move.
static void map_threads(const Mapper *m, IrBuilder *b, IrStmt *loop) {
  Mapper inside = *m;
  inside.repeated = inside.never_launch = inside.threaded = true;
  map_inside(&inside, b, loop);
}

// The tasks of a par wait for each other only over the arrays of their parallel loops.
static void map_tasks(const Mapper *m, IrBuilder *b, IrStmt *par) {
  Mapper inside = *m;
  inside.threaded = true;
  map_inside(&inside, b, par);
}

static bool asks_worth(IrExpr *expr, void *context) {
  (void)context;
  return ir_is_op(expr, OP_WORTH_KERNEL);
}

static bool chooses_large_products(const Mapper *m, IrStmt *stmt) {
  return m->target->mapping == MAPPING_CPU && stmt->kind == STMT_IF &&
         ir_any_expr(stmt->branch.condition, asks_worth, NULL) && holds_product(stmt->branch.then);
}

// Versions for small sizes would never run here, and a product takes long to compile.
static void map_large(const Mapper *m, IrBuilder *b, IrStmt *choice) {
  Mapper large = *m;
  large.large = large.repeated = true;
  ir_begin_if(b, choice->branch.condition);
  map_block(&large, b, choice->branch.then);
  ir_begin_else(b);
  map_block(m, b, choice->branch.otherwise);
  ir_end(b);
}

static IrExpr *answer_worth(IrExpr *expr, void *mapper) {
  if (ir_is_op(expr, OP_IS_WIDE))
    return ir_bool(expr->unit, ((const Mapper *)mapper)->target->mapping == MAPPING_GPU);
  if (ir_is_op(expr, OP_OUTRUNS)) return outruns(mapper, expr->operands[0]);
  return ir_is_op(expr, OP_WORTH_KERNEL) ? worth_kernel(mapper, expr->operands[0]) : expr;
}

static void answer_slot(IrExpr **slot, bool written, void *mapper) {
  (void)written;
  *slot = ir_rewrite_expr(*slot, answer_worth, mapper);
}

static void map_block(const Mapper *m, IrBuilder *b, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    b->span = stmt->span;
    b->origin = stmt->origin;
    bool large = chooses_large_products(m, stmt);
    ir_visit_slots(stmt, answer_slot, (void *)m);
    if (stmt->kind == STMT_IF && stmt->branch.condition->kind == EXPR_CONSTANT)
      map_block(m, b, stmt->branch.condition->constant.u8 ? stmt->branch.then : stmt->branch.otherwise);
    else if (large)
      map_large(m, b, stmt);
    else if (stmt == m->chunks)
      stencil_launch(m, b, stmt);
    else if (stmt->kind == STMT_FOR && stmt->loop.on_host)
      map_threads(m, b, stmt);
    else if (is_launchable(stmt))
      map_loop(m, b, stmt);
    else if (stmt->kind == STMT_FOR && (map_stencil(m, b, stmt) || map_overlap(m, b, stmt)))
      continue;
    else if ((stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT) &&
             (!m->repeated || (m->resident && !m->never_launch)))
      map_host_loop(m, b, stmt);
    else if (stmt->kind == STMT_PAR)
      map_tasks(m, b, stmt);
    else if (m->threaded || !spares_transfers(m) || !gpu_visit_elements(m, b, stmt, block))
      map_inside(m, b, stmt);
  }
}

void map_program(Unit *unit, IrFunction *entry, const Target *target) {
  (unit->spread ? spread_program : tasks_extract)(unit, entry, target);
  IrFunctions functions = ir_reachable(unit, entry);
  EACH (item, functions) {
    IrFunction *function = *item;
    if (!function->overlapping) {
      branchless_choices(unit, function->body);
      prepare_combiners(unit, &function->body);
      IrBlock body = function->body;
      function->body = (IrBlock){0};
      IrBuilder b = ir_builder(unit, &function->body, NULL);
      map_block(&(Mapper){.unit = unit,
                          .target = target,
                          .function = function->name,
                          .never_launch = function->on_host,
                          .threaded = function->on_host},
                &b, body);
    }
    accurate_sums(unit, &function->body);
    if (!function->overlapping) prune(unit, &function->body);
  }
}
