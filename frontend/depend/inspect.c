// An inspector is a slice of the nest with probes in it, between loops that clear and read shadow arrays.
// Each variable gets the cheapest of three forms that fits:
//
//   segments  each iteration stays within one interval, and the intervals must all move one way;
//   marks     each access is a write to a fresh element: they mark bytes, and the marks are counted;
//   owners    each element records the least and greatest iteration to touch it, and the kinds of access.
#include "frontend/depend/inspect.h"
#include "frontend/depend/slice.h"
#include "frontend/ir/build.h"

// Shadows with more elements than this for each iteration cost more than tracking does.
enum { SPARSEST = 4096, FREE_ELEMENTS = 1 << 18 };

typedef LIST(const Access *) Suspects;

struct Inspector {
  Model *model;
  Point *nest;
  IrVar *unsafe;
  IrBlock prologue, epilogue;
  Edits probes;
  Suspects marked;
  IrExpr *affordable;
};

Inspector *inspector_create(Model *model, Point *nest) {
  Inspector *inspector = NEW(&model->arena, Inspector);
  *inspector = (Inspector){.model = model,
                           .nest = nest,
                           .unsafe = ir_new_cell(model->unit, "unsafe", DOALL_BOOL, 1),
                           .affordable = ir_bool(model->unit, true)};
  return inspector;
}

IrVar *inspector_answer(const Inspector *inspector) { return inspector->unsafe; }

static IrBuilder builder_for(const Inspector *inspector, IrBlock *block) {
  return ir_builder(inspector->model->unit, block, inspector->nest->stmt);
}

static IrBuilder probe_before(Inspector *inspector, const Point *point) {
  return builder_for(inspector, edit_before(&inspector->probes, point));
}

static void unsafe_if(const Inspector *inspector, IrBuilder *b, IrExpr *condition) {
  ir_update(b, OP_OR, inspector->unsafe->ref, condition);
}

static bool is_guarded(const Point *point, const Point *outer) {
  for (const Fact *fact = point->facts; fact != outer->facts; fact = fact->earlier)
    if (fact->kind == FACT_GUARD) return true;
  return false;
}

// ---- Segments ----

typedef struct {
  Term *low, *high;
  const Point *loop;
} Segment;

// Whether a bound is likely to move one way with the claim's loop, as an entry in a table of offsets does,
// rather than to be found through an index array.
static bool is_steady(const Term *term, int depth) {
  if (term->depth <= depth || term->kind == TERM_COUNTER) return true;
  for (int i = 0; i < term->count; i++) {
    const Term *operand = term->operands[i];
    bool steady = term->kind != TERM_LOAD ? is_steady(operand, depth)
                  : i                     ? term_is_affine_below(operand, depth)
                                          : operand->depth <= depth;
    if (!steady) return false;
  }
  return term->kind != TERM_UNKNOWN && !term_is_op(term, OP_MOD);
}

static bool has_load(const Term *term, int depth) {
  for (int i = 0; term->depth > depth && term->kind != TERM_COUNTER && i < term->count; i++)
    if (term->kind == TERM_LOAD || has_load(term->operands[i], depth)) return true;
  return false;
}

// The interval that a subscript covers in one iteration of the claim, as a loop directly inside steps it.
static bool find_segment(const Point *claim, const Access *access, int dimension, Segment *segment) {
  const Point *loop = access->point->loop;
  while (loop != claim && loop->loop != claim) loop = loop->loop;
  Term *subscript = access->subscripts[dimension];
  if (loop == claim || loop->stmt->kind != STMT_FOR) return false;
  Term *base = term_binary(OP_SUB, subscript, loop->counter);
  *segment = (Segment){term_binary(OP_ADD, base, loop->counter->operands[0]),
                       term_binary(OP_ADD, base, loop->counter->operands[1]), loop};
  // Rows of one length that start where data says, as in p[i] * n + k, are a scatter.
  bool scatters = term_binary(OP_SUB, segment->high, segment->low)->depth <= claim->depth &&
                  has_load(segment->low, claim->depth);
  return base->depth <= loop->depth && is_steady(segment->low, claim->depth) &&
         is_steady(segment->high, claim->depth) && !term_is_affine_below(segment->low, claim->depth) &&
         !scatters;
}

static bool find_common_segment(const Point *claim, Suspects suspects, Segment *first) {
  for (int d = 0; d < suspects.items[0]->var->rank; d++) {
    bool common = find_segment(claim, suspects.items[0], d, first) && !is_guarded(first->loop, claim);
    Segment other;
    for (int i = 1; common && i < suspects.count; i++)
      common = find_segment(claim, suspects.items[i], d, &other) && other.low == first->low &&
               other.high == first->high;
    if (common) return true;
  }
  return false;
}

static IrExpr *trip_count(const IrStmt *loop) {
  return ir_max(ir_binary(OP_SUB, loop->loop.high, loop->loop.low), ir_int(loop->loop.low->unit, 0));
}

// Keeps each iteration's interval, and afterwards compares it with the next.
static void compare_neighbours(Inspector *inspector, IrBuilder *probe, IrExpr *low, IrExpr *high) {
  const IrStmt *loop = inspector->nest->stmt;
  IrBuilder b = builder_for(inspector, &inspector->prologue);
  IrExpr *count = ir_let(&b, "count", trip_count(loop));
  inspector->affordable = ir_and(inspector->affordable, ir_less(trip_count(loop), ir_int(b.unit, INT32_MAX)));
  IrVar *lows = ir_allocate(&b, ir_new_array(b.unit, "lows", DOALL_I64, 1, &count));
  IrVar *highs = ir_allocate(&b, ir_new_array(b.unit, "highs", DOALL_I64, 1, &count));
  IrExpr *position = ir_sub(loop->loop.var->ref, loop->loop.low);
  ir_store(probe, IR_AT(lows, position), low);
  ir_store(probe, IR_AT(highs, position), ir_max(low, high));
  b = builder_for(inspector, &inspector->epilogue);
  IrExpr *falls = ir_cell(&b, "falls", ir_bool(b.unit, false)),
         *rises = ir_cell(&b, "rises", ir_bool(b.unit, false));
  IrExpr *k = ir_begin_for(&b, "k", ir_int(b.unit, 1), count, LOOP_PARALLEL)->loop.var->ref;
  ir_update(&b, OP_OR, falls, ir_less(IR_AT(lows, k), IR_AT(highs, ir_plus(k, -1))));
  ir_update(&b, OP_OR, rises, ir_less(IR_AT(lows, ir_plus(k, -1)), IR_AT(highs, k)));
  ir_end(&b);
  unsafe_if(inspector, &b, ir_and(falls, rises));
}

static bool add_segments(Inspector *inspector, const Point *claim, Suspects suspects) {
  Segment segment;
  if (!find_common_segment(claim, suspects, &segment)) return false;
  Term *counter = claim->counter;
  bool chained = term_substitute(segment.low, counter, term_plus(counter, 1)) == segment.high;
  IrExpr *low = express_term(inspector->model, segment.loop, segment.low);
  IrExpr *high = express_term(inspector->model, segment.loop, segment.high);
  if (!low || !high || (!chained && claim != inspector->nest)) return false;
  IrBuilder probe = probe_before(inspector, segment.loop);
  // An empty loop may have any bounds, unless the next interval starts at one of them.
  const IrStmt *loop = segment.loop->stmt;
  IrExpr *matters = chained ? ir_bool(probe.unit, true) : ir_less(loop->loop.low, loop->loop.high);
  unsafe_if(inspector, &probe, ir_and(matters, ir_less(high, low)));
  if (!chained) compare_neighbours(inspector, &probe, low, high);
  return true;
}

// ---- Shadow arrays ----

static void begin_sweep(IrBuilder *b, const IrVar *array, IrExpr **subscripts) {
  for (int d = 0; d < array->rank; d++)
    subscripts[d] = ir_begin_for(b, "k", ir_int(b->unit, 0), array->extent[d], LOOP_PARALLEL)->loop.var->ref;
}

static IrVar *add_shadow(Inspector *inspector, const char *name, const IrVar *var, IrExpr *initial) {
  IrBuilder b = builder_for(inspector, &inspector->prologue);
  IrVar *shadow = ir_allocate(&b, ir_new_array(b.unit, name, initial->type, var->rank, var->extent));
  shadow->temporary = true;
  IrExpr *subscripts[IR_MAX_RANK];
  begin_sweep(&b, shadow, subscripts);
  ir_store(&b, ir_load(shadow, subscripts), initial);
  return shadow;
}

static void require_dense(Inspector *inspector, Suspects suspects) {
  Unit *unit = inspector->model->unit;
  const IrVar *var = suspects.items[0]->var;
  if (var->rank != 1 ||
      ir_contains(inspector->nest->stmt->loop.body, IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT)))
    return;
  IrExpr *least = ir_binary(OP_FLOOR_DIV, ir_plus(var->extent[0], -FREE_ELEMENTS), ir_int(unit, SPARSEST));
  inspector->affordable = ir_and(inspector->affordable, ir_at_most(least, trip_count(inspector->nest->stmt)));
}

static bool same_place(const Access *a, const Access *b) {
  for (int d = 0; d < a->var->rank; d++)
    if (a->subscripts[d] != b->subscripts[d]) return false;
  return true;
}

// Whether the in-order loops inside the claim move an access to another element each time.
static bool moves_on(const Point *claim, const Access *access) {
  for (const Point *loop = access->point->loop; loop != claim; loop = loop->loop) {
    bool moves = is_doall(loop->stmt);
    for (int d = 0; d < access->var->rank; d++) {
      const Term *slope = term_slope(access->subscripts[d], loop->counter);
      moves |= slope && !term_is(slope, 0);
    }
    if (!moves) return false;
  }
  return true;
}

// Whether `later` runs only after `first` has, in the same iteration of every loop around `first`.
static bool follows(const Point *first, const Point *later) {
  while (later && later->parent != first->parent) later = later->parent;
  return later && later->branch == first->branch && later->index >= first->index;
}

// Whether `later` touches the same element as `first`, and runs only after it.
static bool repeats(const Access *first, const Access *later) {
  return same_place(first, later) && follows(first->point, later->point);
}

static bool always_repeats(const Access *first, const Access *later) {
  return repeats(first, later) && first->point->loop == later->point->loop &&
         !is_guarded(later->point, first->point);
}

static bool are_exclusive(const Point *a, const Point *b) {
  while (!point_contains(a->parent, b)) a = a->parent;
  while (b->parent != a->parent) b = b->parent;
  return a->parent->stmt->kind == STMT_IF && a->branch != b->branch;
}

// Chooses the accesses that stand for all, if every iteration makes at most one of them to any element, and
// goes on to write it.
static bool choose_marks(Model *model, const Point *claim, Suspects suspects, Suspects *marks) {
  EACH (item, suspects) {
    const Access *access = *item;
    bool covered = false, written = false;
    EACH (mark, *marks) {
      if (repeats(*mark, access))
        covered = true;
      else if ((*mark)->point == access->point || point_contains((*mark)->point, access->point) ||
               !are_exclusive((*mark)->point, access->point))
        return false;
    }
    if (covered) continue;
    EACH (other, suspects) written |= (*other)->kind == DOALL_ACCESS_WRITE && always_repeats(access, *other);
    if (!written || !moves_on(claim, access)) return false;
    PUSH(&model->arena, *marks, access);
  }
  return true;
}

static bool is_marked(const Inspector *inspector, const Access *access) {
  EACH (marked, inspector->marked)
    if (*marked == access) return true;
  return false;
}

static bool add_marks(Inspector *inspector, const Point *claim, Suspects suspects) {
  Model *model = inspector->model;
  Suspects marks = {0};
  if (!choose_marks(model, claim, suspects, &marks)) return false;
  // The marks of an outer claim show that no two iterations of an inner doall meet either.
  if (marks.count == 1 && is_marked(inspector, marks.items[0])) return true;
  IrVar *shadow = add_shadow(inspector, "marks", suspects.items[0]->var, ir_bool(model->unit, false));
  IrBuilder b = builder_for(inspector, &inspector->prologue);
  IrExpr *made = ir_cell(&b, "made", ir_int(b.unit, 0)), *found = ir_cell(&b, "found", ir_int(b.unit, 0));
  EACH (mark, marks) {
    b = probe_before(inspector, (*mark)->point);
    ir_update(&b, OP_OR, ir_load(shadow, (*mark)->place->operands), ir_bool(b.unit, true));
    ir_update(&b, OP_ADD, made, ir_int(b.unit, 1));
    PUSH(&model->arena, inspector->marked, *mark);
  }
  IrExpr *subscripts[IR_MAX_RANK];
  b = builder_for(inspector, &inspector->epilogue);
  begin_sweep(&b, shadow, subscripts);
  ir_update(&b, OP_ADD, found, ir_cast(DOALL_I64, ir_load(shadow, subscripts)));
  b = builder_for(inspector, &inspector->epilogue);
  unsafe_if(inspector, &b, ir_binary(OP_NE, made, found));
  return true;
}

// A write conflicts even with another write, so it counts as two kinds.
static int kind_bits(const Access *access) {
  return 1 << access->kind | (access->kind == DOALL_ACCESS_WRITE) << DOALL_ACCESS_READ;
}

static void add_owners(Inspector *inspector, const Point *claim, Suspects suspects) {
  Unit *unit = inspector->model->unit;
  const IrVar *var = suspects.items[0]->var;
  IrVar *first = add_shadow(inspector, "first", var, ir_int(unit, INT64_MAX));
  IrVar *last = add_shadow(inspector, "last", var, ir_int(unit, INT64_MIN));
  IrVar *kinds = add_shadow(inspector, "kinds", var, ir_number(unit, DOALL_U32, 0));
  for (int i = 0; i < suspects.count; i++) {
    const Access *access = suspects.items[i];
    bool owned = false, noted = false;
    int bits = 0;
    for (int k = 0; k < i; k++) {
      owned |= repeats(suspects.items[k], access);
      noted |= always_repeats(suspects.items[k], access);
    }
    for (int k = i; k < suspects.count; k++)
      if (always_repeats(access, suspects.items[k])) bits |= kind_bits(suspects.items[k]);
    IrBuilder b = probe_before(inspector, access->point);
    IrExpr *const *place = access->place->operands;
    if (!noted) ir_update(&b, OP_OR, ir_load(kinds, place), ir_number(unit, DOALL_U32, bits));
    if (owned) continue;
    ir_update(&b, OP_MIN, ir_load(first, place), claim->stmt->loop.var->ref);
    ir_update(&b, OP_MAX, ir_load(last, place), claim->stmt->loop.var->ref);
  }
  IrExpr *subscripts[IR_MAX_RANK];
  IrBuilder b = builder_for(inspector, &inspector->epilogue);
  begin_sweep(&b, kinds, subscripts);
  IrExpr *mixed = ir_less(ir_number(unit, DOALL_U32, 1), ir_unary(OP_POPCOUNT, ir_load(kinds, subscripts)));
  unsafe_if(inspector, &b, ir_and(mixed, ir_less(ir_load(first, subscripts), ir_load(last, subscripts))));
}

static bool clashes(const Verdict *verdict, const Touch *touch) {
  EACH (clash, verdict->clashes)
    if (clash->from == touch || clash->to == touch) return true;
  return false;
}

// One shadow serves the whole nest, which is right if every loop around the claim in it is a doall too.
static bool shares_shadows(const Inspector *inspector, const Point *claim, const IrVar *var) {
  for (const Point *loop = claim; loop != inspector->nest; loop = loop->loop)
    if (!is_doall(loop->stmt)) return false;
  return !point_contains(inspector->nest, model_definition(inspector->model, var));
}

bool inspector_add(Inspector *inspector, const Verdict *verdict, IrVar *var) {
  Model *model = inspector->model;
  const Point *claim = verdict->region.point;
  if (!claim->counter) return false;
  EACH (clash, verdict->clashes)
    if (clash->from->access->var != clash->to->access->var) return false;
  Suspects suspects = {0};
  EACH (touch, verdict->region.touches) {
    if (touch->access->var != var || !clashes(verdict, touch)) continue;
    if (!touch->access->place) return false;
    PUSH(&model->arena, suspects, touch->access);
  }
  if (!suspects.count) return true;
  if (!inspector->probes.model) inspector->probes = edit_begin(model);
  if (add_segments(inspector, claim, suspects)) return true;
  if (!shares_shadows(inspector, claim, var)) return false;
  require_dense(inspector, suspects);
  if (!add_marks(inspector, claim, suspects)) add_owners(inspector, claim, suspects);
  return true;
}

bool inspector_build(Inspector *inspector, IrBlock *block) {
  IrBlock slice;
  if (!slice_nest(inspector->model, inspector->nest, &inspector->probes, &slice)) return false;
  IrBuilder b = builder_for(inspector, block);
  ir_begin_if(&b, inspector->affordable);
  ir_append_all(&b, inspector->prologue);
  ir_append_all(&b, slice);
  ir_append_all(&b, inspector->epilogue);
  ir_begin_else(&b);
  ir_store(&b, inspector->unsafe->ref, ir_bool(b.unit, true));
  return true;
}
