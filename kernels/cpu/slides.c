// A vector as wide as a cache line usually lies across two, and costs two loads. Where a loop reads several
// neighbours along a row, it loads only the furthest, and slides the others out of that and the one before.
//
//   for j step 8 { b[j:] = a[j - 1:] + a[j + 1:] }
//
// becomes
//
//   for j step 8 { next = a[j + 1:]; b[j:] = slide(last, next, 2) + next; last = next }
#include "kernels/cpu/cpu.h"

enum { MOST_LOADS = 256 };

// The loads of one row, by their distance from the first that was found.
typedef struct {
  IrExpr *model;
  int64_t lowest, highest;
  IrExpr *last, *next; // a cell and a value, for a row that is carried
} Stream;

typedef struct {
  const Core *core;
  IrStmt *loop;
  Region region;
  LIST(Stream) streams;
  IrExprs loads; // all the different ones of vectors
  int saved;
} Slider;

static IrExpr *along(const IrExpr *load) { return load->operands[load->count - 1]; }

static bool is_streamed(const Slider *s, IrExpr *load) {
  if (load->kind != EXPR_LOAD || !load->count || load->mask || load->lanes != s->loop->loop.step ||
      load->var->strided)
    return false;
  int size = doall_type_size(load->type), bytes = size * load->lanes;
  if (size < 4 || bytes < CACHE_LINE || (bytes > CACHE_LINE && !s->core->long_vectors)) return false;
  int64_t factor;
  IrExpr *rest;
  for (int d = 0; d < load->count; d++)
    if (load->operands[d]->lanes > 1) return false;
  return linear_split(along(load), s->loop->loop.var, &factor, &rest) && factor == 1 &&
         region_invariant(&s->region, ir_substitute(load, s->loop->loop.var, s->loop->loop.low));
}

static bool distance_in(const Stream *stream, IrExpr *load, int64_t *distance) {
  return same_row(load, stream->model) &&
         ir_as_int(linear_tidy(ir_sub(along(load), along(stream->model))), distance);
}

static bool note_load(IrExpr *load, void *context) {
  Slider *s = context;
  if (load->kind != EXPR_LOAD || !load->count || load->lanes == 1) return false;
  if (ir_has_expr(s->loads, load)) return false;
  PUSH(&load->unit->arena, s->loads, load);
  if (!is_streamed(s, load)) return false;
  int64_t distance;
  EACH (stream, s->streams) {
    if (!distance_in(stream, load, &distance) || distance <= stream->highest - load->lanes ||
        distance >= stream->lowest + load->lanes)
      continue;
    if (distance < stream->lowest) stream->lowest = distance;
    if (distance > stream->highest) stream->highest = distance;
    s->saved++;
    return false;
  }
  PUSH(&load->unit->arena, s->streams, (Stream){.model = load});
  return false;
}

static void note_slot(IrExpr **slot, bool written, void *slider) {
  if (!written) ir_any_expr(*slot, note_load, slider);
}

static IrExpr *load_at(const Stream *stream, int64_t distance) {
  IrExpr *subscripts[IR_MAX_RANK];
  for (int d = 0; d < stream->model->count; d++) subscripts[d] = stream->model->operands[d];
  subscripts[stream->model->count - 1] = linear_tidy(ir_plus(along(stream->model), distance));
  return ir_with_operands(stream->model, subscripts);
}

static IrExpr *replace_load(IrExpr *load, void *context) {
  const Slider *s = context;
  if (!is_streamed(s, load)) return load;
  int64_t distance;
  EACH (stream, s->streams) {
    if (!stream->last || !distance_in(stream, load, &distance) || distance < stream->lowest ||
        distance > stream->highest)
      continue;
    return distance == stream->highest ? stream->next
                                       : ir_slide(stream->last, stream->next, stream->highest - distance);
  }
  return load;
}

static bool has_neighbours(const Stream *stream) { return stream->lowest < stream->highest; }

// Only what every iteration loads before any check is noted, so nothing is loaded that the loop would have
// left alone.
static bool find_streams(Slider *s) {
  if (s->core->vector_bytes != CACHE_LINE || loop_constant_trips(s->loop, &(int64_t){0}) ||
      ir_escapes(s->loop->loop.body))
    return false;
  s->region = region_of(s->loop);
  EACH (stmt, s->loop->loop.body) {
    if (ir_contains(ir_only(stmt), IR_KIND(STMT_CHECK)) || s->loads.count > MOST_LOADS) break;
    ir_visit_slots(*stmt, note_slot, s);
  }
  // With fewer, the loop waits for the cache and not for its loads.
  return s->saved > 0 && 3 * s->saved >= s->loads.count;
}

void slides_append(const Core *core, IrBuilder *b, IrStmt *loop) {
  Slider s = {.core = core, .loop = loop};
  if (!find_streams(&s)) {
    ir_append(b, loop);
    return;
  }
  IrBlock body = loop->loop.body;
  loop->loop.body = (IrBlock){0};
  IrBuilder inside = ir_builder(b->unit, &loop->loop.body, loop);
  ir_begin_if(b, ir_less(loop->loop.low, loop->loop.high));
  int room = core->vector_registers * CACHE_LINE / 2;
  EACH (stream, s.streams) {
    int lanes = stream->model->lanes, bytes = lanes * doall_type_size(stream->model->type);
    if (!has_neighbours(stream) || bytes > room) continue;
    room -= bytes;
    IrExpr *first =
        ir_let(b, "first", ir_substitute(load_at(stream, stream->lowest), loop->loop.var, loop->loop.low));
    stream->last = ir_cell(b, "last", ir_slide(first, first, lanes - (stream->highest - stream->lowest)));
    stream->next = ir_let(&inside, "next", load_at(stream, stream->highest));
  }
  ir_rewrite_block(body, replace_load, &s);
  ir_append_all(&inside, body);
  EACH (stream, s.streams)
    if (stream->last) ir_store(&inside, stream->last, stream->next);
  ir_append(b, loop);
  ir_end(b);
}
