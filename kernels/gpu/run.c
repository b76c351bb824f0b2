#include "kernels/gpu/run.h"

enum { MOST_STREAMS = 12, LONGEST_RUN = 16 };

IrExpr *begin_unrolled(IrBuilder *b, const char *name, int64_t count) {
  IrStmt *loop = ir_begin_for(b, name, ir_int(b->unit, 0), ir_int(b->unit, count), LOOP_IN_ORDER);
  loop->loop.unroll = (int)count;
  return loop->loop.var->ref;
}

IrExpr *begin_rolled(IrBuilder *b, const char *name, IrExpr *low, IrExpr *high, int64_t step) {
  IrStmt *loop = loop_begin_stepped(b, name, low, high, step);
  loop->loop.unroll = 1;
  return loop->loop.var->ref;
}

static int widest_lanes(doall_type type, int count) {
  int lanes = WIDE_BYTES / doall_type_size(type);
  return lanes < count ? lanes : count;
}

static IrExpr *further(IrExpr *place, int distance) {
  IrExpr *moved = ir_with_operands(place, place->operands);
  moved->operands[place->count - 1] = ir_plus(place->operands[place->count - 1], distance);
  return moved;
}

void move_wide(IrBuilder *b, IrExpr *to, IrExpr *from, int count) {
  int lanes = widest_lanes(to->type, count);
  for (int done = 0; done < count; done += lanes)
    ir_store(b, vector_at(further(to, done), lanes), vector_at(further(from, done), lanes))->store.aligned =
        lanes > 1;
}

// The statements that every iteration reaches, before anything can stop it.
static IrBlock unguarded_part(IrBlock body) {
  int count = 0;
  for (bool open = true; open && count < body.count; count++) {
    IrBlock one = block_part(body, count, count + 1);
    open = !ir_contains(one, IR_KIND(STMT_CHECK)) && !ir_escapes(one);
  }
  return block_part(body, 0, count);
}

// An array that the loop writes can be held only if each iteration has one element of it, and always writes
// that.
static bool may_hold(IrBlock body, IrExpr *place) {
  bool always_written = false;
  Touches touches = touches_of(body, place->var);
  EACH (touch, touches) {
    if (!ir_equal(touch->place, place)) return false;
    if (touch->written && (touch->stmt->kind == STMT_COMBINE || touch->stmt->store.atomic)) return false;
    always_written |= touch->written && is_among(body, touch->stmt);
  }
  return always_written && !ir_escapes(body) && is_among(body, touches.items[0].stmt);
}

static bool moves_alone(const Region *region, IrExpr *place, const IrVar *var) {
  for (int d = 0; d < place->count; d++)
    if (!region_invariant(region, ir_substitute(place->operands[d], var, ir_int(place->unit, 0))))
      return false;
  return !region_defines(region, place->var) && place->var->space != SPACE_PRIVATE;
}

static bool has_stream(const Run *run, IrExpr *place) {
  EACH (stream, run->streams)
    if (ir_equal(stream->place, place)) return true;
  return false;
}

Run run_of_length(IrStmt *loop, int length) {
  Run run = {.loop = loop, .length = length};
  IrBlock body = loop->loop.body, unguarded = unguarded_part(body);
  Region region = region_of(loop);
  Touches touches = touches_of(body, NULL);
  EACH (touch, touches) {
    IrExpr *place = touch->place;
    if (length == 1 || run.streams.count == MOST_STREAMS || !index_is_consecutive(place, loop->loop.var) ||
        !moves_alone(&region, place, loop->loop.var) || has_stream(&run, place))
      continue;
    Stream stream = {.place = place, .stored = ir_has_var(region.written, place->var), .loaded = true};
    if (stream.stored) {
      Touch first = touches_of(body, place->var).items[0];
      if (first.place != place || first.stmt != touch->stmt || !may_hold(body, place)) continue;
      stream.loaded = !first.written || first.stmt->kind != STMT_STORE ||
                      ir_mentions(first.stmt->store.value, place->var);
    }
    if (!stream.loaded || is_among(unguarded, touch->stmt)) PUSH(&place->unit->arena, run.streams, stream);
  }
  return run;
}

// The setting counts elements of 4 bytes. A run that stores nothing can be longer, since only stores suffer
// when neighbouring items are more than one wide access apart.
Run run_plan(const Mapper *m, IrStmt *loop) {
  int length = target_setting(m->target, SETTING_RUN), widest = 0;
  if (ir_contains(loop->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT))) length = 1;
  Run run = run_of_length(loop, length);
  bool stores = loop->loop.mode == LOOP_SCAN;
  EACH (stream, run.streams) {
    if (doall_type_size(stream->place->type) > widest) widest = doall_type_size(stream->place->type);
    stores |= stream->stored;
  }
  if (widest) run.length = length * (stores || run.streams.count > 2 ? 4 : 8) / widest;
  if (run.length > LONGEST_RUN) run.length = LONGEST_RUN;
  return run;
}

static IrExpr *stream_at(const Run *run, const Stream *stream, IrExpr *iteration) {
  return ir_substitute(stream->place, run->loop->loop.var, iteration);
}

static IrExpr *test_alignment(const Run *run, const Region *region, IrExpr *first) {
  IrExpr *aligned = ir_bool(first->unit, run->streams.count > 0);
  EACH (stream, run->streams) {
    IrExpr *index = index_flat(stream_at(run, stream, first));
    int lanes = widest_lanes(stream->place->type, run->length);
    aligned = ir_and(
        aligned, region ? index_is_multiple(region, index, lanes)
                        : ir_equals(ir_and(index, ir_int(first->unit, lanes - 1)), ir_int(first->unit, 0)));
  }
  return aligned;
}

IrExpr *run_is_aligned(const Run *run, IrExpr *first) { return test_alignment(run, NULL, first); }

IrExpr *run_is_always_aligned(const Run *run, const Region *region) {
  return test_alignment(run, region, run->loop->loop.low);
}

static IrExpr *iteration_of(RunPlace at, IrExpr *position) {
  return ir_add(at.first, ir_mul(position, at.spacing));
}

void run_allocate(IrBuilder *b, Run *run) {
  EACH (stream, run->streams) {
    const char *name = arena_format(&b->unit->arena, "%s_run", stream->place->var->name);
    stream->held = array_on_stack(b, name, stream->place->type, 1, (int64_t[]){run->length});
  }
}

static void move_streams(IrBuilder *b, const Run *run, RunPlace at, bool storing, bool wide) {
  IrExpr *position = wide ? ir_int(b->unit, 0) : begin_unrolled(b, "r", run->length);
  EACH (stream, run->streams) {
    if (storing ? !stream->stored : !stream->loaded) continue;
    IrExpr *sides[] = {IR_AT(stream->held, position), stream_at(run, stream, iteration_of(at, position))};
    move_wide(b, sides[storing], sides[!storing], wide ? run->length : 1);
  }
  if (!wide) ir_end(b);
}

static void transfer(IrBuilder *b, const Run *run, RunPlace at, bool storing) {
  ir_begin_if(b, at.wide);
  move_streams(b, run, at, storing, true);
  ir_begin_else(b);
  move_streams(b, run, at, storing, false);
  end_choice(b);
}

void run_load(IrBuilder *b, const Run *run, RunPlace at) { transfer(b, run, at, false); }
void run_store(IrBuilder *b, const Run *run, RunPlace at) { transfer(b, run, at, true); }

void run_compute(IrBuilder *b, const Run *run, RunPlace at, IrBlock body) {
  Unit *unit = b->unit;
  IrStmt copy = *run->loop;
  copy.loop.body = ir_clone(unit, body, NULL);
  // A built-in sum adds up each run first, so that its blocks are no longer for the runs.
  IrVars sums = run->length > 1 ? accurate_cells(&copy) : (IrVars){0};
  IrRenaming parts = {0};
  EACH (sum, sums)
    ir_rename_memory(&parts, *sum, ir_cell(b, "part", ir_identity(unit, OP_ADD, (*sum)->type))->var);
  IrExpr *position = run->length > 1 ? begin_unrolled(b, "r", run->length) : ir_int(unit, 0);
  EACH (stream, run->streams) index_replace(copy.loop.body, stream->place, IR_AT(stream->held, position));
  ir_rename_value(&parts, copy.loop.var, ir_let(b, copy.loop.var->name, iteration_of(at, position)));
  ir_append_all(b, ir_clone(unit, copy.loop.body, &parts));
  if (run->length > 1) ir_end(b);
  EACH (sum, sums)
    ir_update(b, OP_ADD, (*sum)->ref, ir_renamed(&parts, (*sum)->ref))->store.grouping = GROUPING_TREE;
}

void run_append(IrBuilder *b, Run *run, RunPlace at) {
  run_allocate(b, run);
  run_load(b, run, at);
  run_compute(b, run, at, run->loop->loop.body);
  run_store(b, run, at);
}

IrStmt *run_singly(IrBuilder *b, IrStmt *loop, IrExpr *first, IrExpr *spacing, IrExpr *high) {
  first = ir_let(b, "first", first);
  IrStmt *rest = ir_begin_for(b, "done", ir_int(b->unit, 0), ir_sub(high, first), LOOP_IN_ORDER);
  IrExpr *offset = rest->loop.var->ref;
  // A loop's step has to be a constant. Any other spacing is a power of two.
  if (!ir_as_int(spacing, &rest->loop.step)) {
    rest->loop.high = shifted_down(ir_add(rest->loop.high, ir_plus(spacing, -1)), bits_for(spacing));
    offset = ir_mul(offset, spacing);
  }
  IrExpr *iteration = ir_let(b, loop->loop.var->name, ir_add(first, offset));
  ir_append_all(b, ir_clone_with(loop->loop.body, loop->loop.var, iteration));
  ir_end(b);
  return rest;
}

void run_leftovers(IrBuilder *b, IrStmt *loop, IrExpr *first, IrExpr *spacing, IrExpr *high) {
  IrStmt *rest = run_singly(b, loop, first, spacing, high);
  rest->loop.unroll = 1;
  IrVars sums = accurate_cells(loop);
  EACH (sum, sums) accurate_exempt(rest->loop.body, *sum);
}
