// Vector code for the inside of a tile. Its rows are short and in the cache, so their ends matter, and so do
// stores that cross cache lines. The middle of a row is whole vectors with aligned stores, and its two ends
// run under masks. A core with no masks runs whole vectors there too, if the row can be computed twice.
//
//   for i, j in low..high { b[i, j] = f(a[i - 1, j], a[i + 1, j]) }
//
// becomes
//
//   for i step 2 { for j in start..stop step 8 { rows i and i + 1 }; for each row and end { under a mask } }
#include "kernels/cpu/cpu.h"
#include "kernels/stencil/stencil.h"

typedef struct {
  IrExpr *start, *stop;
} Stretch;

// How many elements the first store of a row lies past the start of a vector.
static IrExpr *misalignment(const Core *core, IrStmt *row) {
  Lanes lanes = lanes_of(core, row);
  Touches touches = touches_of(row->loop.body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (!touch->written || place->var->space != SPACE_ARRAY ||
        lanes_access(&lanes, place) != ACCESS_CONTIGUOUS)
      continue;
    IrExpr *offset = first_offset(row, place, row->loop.low);
    if (offset) return ir_and(offset, ir_int(place->unit, lanes.count - 1));
  }
  return ir_int(loop_unit(row), 0);
}

static void run_vector(const Core *core, IrBuilder *b, IrStmt *row, int count, IrExpr *first) {
  Unit *unit = b->unit;
  IrBlock block = {0};
  IrBuilder inner = ir_builder(unit, &block, row);
  IrStmt *lanes = ir_begin_for(&inner, "lane", ir_int(unit, 0), ir_int(unit, count), LOOP_PARALLEL);
  ir_append_all(&inner, ir_clone_with(row->loop.body, row->loop.var, ir_add(first, lanes->loop.var->ref)));
  IrBlock wide = {0};
  inner = ir_builder(unit, &wide, row);
  widen_iterations(&(Vectoriser){.core = core}, &inner, lanes, count, lanes->loop.low, lanes->loop.high);
  IrStmt *once = wide.items[wide.count - 1];
  ir_append_all(b, block_part(wide, 0, wide.count - 1));
  ir_append_all(b, ir_clone_with(once->loop.body, once->loop.var, ir_int(unit, 0)));
}

static void run_singly(IrBuilder *b, IrStmt *row, IrExpr *start, IrExpr *stop) {
  loop_append_part(b, row, start, stop)->loop.mode = LOOP_IN_ORDER;
}

// The first and the last vector overlap their aligned neighbours.
static void run_overlapping(const Core *core, IrBuilder *b, IrStmt *row) {
  int lanes = lanes_of(core, row).count;
  IrExpr *low = row->loop.low, *last = ir_let(b, "last_vector", ir_plus(row->loop.high, -lanes));
  ir_begin_if(b, ir_at_most(low, last));
  IrExpr *aligned = ir_let(b, "aligned_start", ir_sub(low, misalignment(core, row)));
  IrExpr *at = loop_begin_stepped(b, "aligned", aligned, row->loop.high, lanes)->loop.var->ref;
  run_vector(core, b, row, lanes, ir_let(b, row->loop.var->name, ir_min(ir_max(at, low), last)));
  ir_end(b);
  ir_begin_else(b);
  run_singly(b, row, low, row->loop.high);
  ir_end(b);
}

// The row's bounds must be in order.
static Stretch run_middle(const Core *core, IrBuilder *b, IrStmt *row) {
  int lanes = lanes_of(core, row).count;
  IrExpr *head = ir_and(ir_unary(OP_NEG, misalignment(core, row)), ir_int(b->unit, lanes - 1));
  IrExpr *start = ir_let(b, "vector_start", ir_min(ir_add(row->loop.low, head), row->loop.high));
  IrExpr *whole = ir_and(ir_sub(row->loop.high, start), ir_int(b->unit, -lanes));
  Stretch middle = {start, ir_let(b, "vector_end", ir_add(start, whole))};
  widen_iterations(&(Vectoriser){.core = core}, b, row, lanes, middle.start, middle.stop);
  return middle;
}

static void run_ends(const Core *core, IrBuilder *b, IrStmt *row, Stretch middle) {
  IrExpr *end = ir_begin_for(b, "end", ir_int(b->unit, 0), ir_int(b->unit, 2), LOOP_IN_ORDER)->loop.var->ref;
  IrExpr *start = ir_let(b, "end_start", ir_select(is_below(end, 1), row->loop.low, middle.stop));
  IrExpr *stop = ir_let(b, "end_stop", ir_select(is_below(end, 1), middle.start, row->loop.high));
  if (lanes_mask_well(core, row))
    widen_few(&(Vectoriser){.core = core}, b, row, lanes_of(core, row).count, start, stop);
  else
    run_singly(b, row, start, stop);
  ir_end(b);
}

static bool is_repeatable(IrStmt *loop) {
  IrEffects effects = ir_effects(loop->loop.body);
  EACH (var, effects.written)
    if (ir_has_var(effects.read, *var)) return false;
  return true;
}

static bool is_row(const Core *core, IrStmt *loop) {
  return stencil_is_long(loop) && !ir_any_stmt(loop->loop.body, stencil_is_lengthy, NULL) &&
         lanes_pay(core, loop);
}

// Names a row's bounds, and starts the branch in which it is not empty.
static void begin_row(IrBuilder *b, IrStmt *row) {
  row->loop.low = ir_let(b, "row_start", row->loop.low);
  row->loop.high = ir_let(b, "row_end", row->loop.high);
  ir_begin_if(b, ir_less(row->loop.low, row->loop.high));
}

static void run_row(const Core *core, IrBuilder *b, IrStmt *row) {
  begin_row(b, row);
  if (is_repeatable(row) && !lanes_mask_well(core, row))
    run_overlapping(core, b, row);
  else
    run_ends(core, b, row, run_middle(core, b, row));
  ir_end(b);
}

// Whether the next row of a sweep reads some row of an array that this one does.
static bool shares_loads(IrStmt *rows) {
  Touches touches = touches_of(rows->loop.body, NULL);
  EACH (touch, touches) {
    if (touch->written || !ir_mentions(touch->place, rows->loop.var)) continue;
    IrExpr *next = ir_substitute(touch->place, rows->loop.var, ir_plus(rows->loop.var->ref, 1));
    EACH (other, touches)
      if (same_row(next, other->place)) return true;
  }
  return false;
}

// The tiles of a volume have too few rows in each plane to gain.
static bool is_worth_pairing(const Core *core, IrStmt *rows) {
  const int most_accesses = 32;
  if (!stencil_is_long(rows) || rows->loop.colliding || rows->loop.body.count != 1) return false;
  IrStmt *row = rows->loop.body.items[0];
  Region region = region_of(rows);
  if (!is_row(core, row) || !region_invariant(&region, row->loop.low) ||
      !region_invariant(&region, row->loop.high) || ir_escapes(row->loop.body) || !lanes_mask_well(core, row))
    return false;
  int accesses = 0;
  Touches touches = touches_of(row->loop.body, NULL);
  EACH (touch, touches) {
    if (touch->place->count > 2) return false;
    accesses += touch->place->count > 0;
  }
  return accesses <= most_accesses && shares_loads(rows);
}

// A row that is left over has no middle, and runs as an end.
static void run_pairs(const Core *core, IrBuilder *b, IrStmt *rows) {
  const int count = STENCIL_ROWS_TOGETHER;
  IrStmt *row = rows->loop.body.items[0];
  begin_row(b, row);
  IrExpr *high = ir_let(b, "rows_end", rows->loop.high);
  IrExpr *first = loop_begin_stepped(b, rows->loop.var->name, rows->loop.low, high, count)->loop.var->ref;
  IrExpr *taken = ir_let(b, "rows", at_most(ir_sub(high, first), count));
  IrExpr *stop = ir_let(b, "shared_end", ir_select(is_below(taken, count), row->loop.low, row->loop.high));
  IrBlock block = {0};
  IrBuilder jamming = ir_builder(b->unit, &block, row);
  IrStmt *all = loop_begin_like(&jamming, row, row->loop.low, stop);
  for (int r = 0; r < count; r++) {
    IrRenaming renaming = {0};
    ir_rename_value(&renaming, rows->loop.var, ir_plus(first, r));
    ir_rename_value(&renaming, row->loop.var, all->loop.var->ref);
    ir_append_all(&jamming, ir_clone(b->unit, row->loop.body, &renaming));
  }
  Stretch middle = run_middle(core, b, all);
  ir_begin_if(b, ir_or(ir_less(row->loop.low, middle.start), ir_less(middle.stop, row->loop.high)));
  IrExpr *each = loop_begin_stepped(b, rows->loop.var->name, first, ir_add(first, taken), 1)->loop.var->ref;
  run_ends(core, b, ir_clone_with(rows->loop.body, rows->loop.var, each).items[0], middle);
  for (int level = 0; level < 4; level++) ir_end(b);
}

static void run_block(const void *core, IrBuilder *b, IrBlock block) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    b->span = stmt->span;
    b->origin = stmt->origin;
    if (is_worth_pairing(core, stmt)) {
      run_pairs(core, b, stmt);
    } else if (is_row(core, stmt)) {
      run_row(core, b, stmt);
    } else {
      if (stmt->kind == STMT_FOR) stmt->loop.mode = LOOP_IN_ORDER;
      ir_append_rebuilt(b, stmt, run_block, core);
    }
  }
}

// Points are independent of each other, so one register at a time keeps the core busy.
static void run_chunk(const Core *core, IrBuilder *b, IrStmt *chunks, IrExpr *chunk) {
  Core narrow = *core;
  narrow.registers_together = 1;
  run_block(&narrow, b, ir_clone_with(chunks->loop.body, chunks->loop.var, chunk));
}

void stencil_launch(const Mapper *m, IrBuilder *b, IrStmt *chunks) {
  bool launches = !m->never_launch, stays = !launches || !m->target->always_launch;
  if (launches && stays) ir_begin_if(b, is_above(chunks->loop.high, 1));
  if (launches) {
    Kernel kernel = {.loop = chunks};
    IrBuilder inside;
    IrExpr *chunk = cpu_begin_tasks(b, &kernel, &inside, chunks->loop.high);
    run_chunk(&m->target->device, &inside, chunks, chunk);
    kernel_finish(m, b, &kernel);
  }
  if (launches && stays) ir_begin_else(b);
  if (stays) run_chunk(&m->target->host, b, chunks, ir_int(b->unit, 0));
  if (launches && stays) ir_end(b);
}
