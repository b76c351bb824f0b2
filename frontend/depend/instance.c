// Runs the subscripts of a loop nest, without its data, for small sizes. The last write and the reads since
// then are kept for each element, so the arrows are the direct dependences, and not all that they imply.
#include "frontend/depend/instance.h"

#include "frontend/depend/verdict.h"

#include <string.h>

enum { MOST_ITERATIONS = 8, MOST_STEPS = 6000, SMALL_PARAMETER = 1, NOBODY = -1 };

typedef struct {
  int size;
  bool last; // the loops around the nest are in their last iterations, and not their first
} Attempt;

typedef struct {
  int64_t subscripts[IR_MAX_RANK];
  int writer;
  LIST(int) readers;
} Element;
typedef LIST(Element) Elements;

typedef struct {
  Model *model;
  Attempt attempt;
  const Point *inner;
  Instance *instance;
  Bindings bindings;
  IrMap memory; // the Elements of each variable that the nest writes
  int steps;
  bool lost; // the inner loop's range depends on data
} Trace;

static Arena *lasting(const Trace *trace) { return &trace->model->unit->arena; }

static bool evaluate(const Trace *trace, Term *term, int64_t *value) {
  return witness_evaluate(trace->bindings, term, value);
}

static void choose(Trace *trace, Term *symbol, int64_t value) {
  PUSH(&trace->model->arena, trace->bindings, (Binding){symbol, value});
  if (symbol->var && !symbol->var->temporary)
    PUSH(lasting(trace), trace->instance->choices, (Choice){symbol->var->name, value});
}

// An input that makes a loop longer is taken as a size, and any other as a small offset.
static void choose_inputs(Trace *trace, Term *term, bool lengthens) {
  if (!term || term->kind == TERM_COUNTER || term->kind == TERM_LOAD) return;
  int64_t known;
  if (term->kind == TERM_INPUT && doall_type_is_integer(term->type) && !evaluate(trace, term, &known))
    choose(trace, term, lengthens || term->size ? trace->attempt.size : SMALL_PARAMETER);
  for (int i = 0; i < term->count; i++) {
    bool shortens = term->kind == TERM_SUM ? term->factors[i] < 0 : i && term_is_op(term, OP_FLOOR_DIV);
    choose_inputs(trace, term->operands[i], lengthens && !shortens);
  }
}

static void choose_for_bounds(Trace *trace, const Point *point) {
  if (!point->counter || !point->counter->count) return;
  choose_inputs(trace, point->counter->operands[1], true);
  choose_inputs(trace, point->counter->operands[0], false);
  choose_inputs(trace, point->shown, false);
}

static void choose_around(Trace *trace, const Point *loop) {
  if (!loop) return;
  choose_around(trace, loop->loop);
  choose_for_bounds(trace, loop);
  int64_t value = 0;
  if (!loop->counter->count) return;
  if (evaluate(trace, loop->counter->operands[trace->attempt.last], &value)) value -= trace->attempt.last;
  PUSH(&trace->model->arena, trace->bindings, (Binding){loop->counter, value});
  if (loop->stmt->loop.source && evaluate(trace, loop->shown, &value))
    PUSH(lasting(trace), trace->instance->choices, (Choice){loop->stmt->loop.source->name, value});
}

static void forget_elements(Trace *trace, const IrVar *var) {
  ir_map_set(&trace->memory, var, NEW(&trace->model->arena, Elements));
}

static void prepare(Trace *trace) {
  Model *model = trace->model;
  const Point *focus = model->focus;
  for (int time = focus->time; time <= focus->end; time++)
    choose_for_bounds(trace, model->points.items[time]);
  choose_around(trace, focus->loop);
  for (int i = focus->first_access; i < focus->end_access; i++) {
    const Access *access = model->accesses.items[i];
    if (access->writes && access->var->space != SPACE_VALUE && !access->var->temporary)
      forget_elements(trace, access->var);
    for (int d = 0; d < access->var->rank; d++) choose_inputs(trace, access->subscripts[d], false);
  }
}

static void add_arrow(Trace *trace, DependKind kind, IrVar *var, int from) {
  Instance *instance = trace->instance;
  int to = instance->spots.count - 1;
  if (from == NOBODY || from == to) return;
  ir_add_var(&instance->on[kind], var);
  for (int i = instance->arrows.count - 1; i >= 0 && instance->arrows.items[i].to == to; i--)
    if (instance->arrows.items[i].kind == kind && instance->arrows.items[i].from == from) return;
  PUSH(lasting(trace), instance->arrows, (SpotArrow){kind, from, to});
}

static bool happens(Trace *trace, const Fact *facts) {
  bool unsure = false;
  for (const Fact *fact = facts; fact && fact != trace->model->focus->facts; fact = fact->earlier) {
    int64_t truth = true;
    if (fact->kind != FACT_GUARD) continue;
    if (!evaluate(trace, fact->condition, &truth))
      unsure = true;
    else if (!truth)
      return false;
  }
  trace->instance->conditional |= unsure;
  return true;
}

static Element *element_of(Trace *trace, const Access *access) {
  Elements *elements = ir_map_get(&trace->memory, access->var);
  if (!elements || !happens(trace, access->facts)) return NULL;
  trace->steps++;
  Element wanted = {.writer = NOBODY};
  for (int d = 0; d < access->var->rank; d++) {
    if (evaluate(trace, access->subscripts[d], &wanted.subscripts[d])) continue;
    ir_add_var(&trace->instance->unknown, access->var);
    return NULL;
  }
  EACH (element, *elements)
    if (!memcmp(element->subscripts, wanted.subscripts, sizeof wanted.subscripts)) return element;
  PUSH(&trace->model->arena, *elements, wanted);
  return &elements->items[elements->count - 1];
}

static void make_access(Trace *trace, const Access *access, bool writing) {
  Element *element = (writing ? access->writes : access->reads) ? element_of(trace, access) : NULL;
  if (!element) return;
  int here = trace->instance->spots.count - 1;
  add_arrow(trace, writing ? DEPEND_OUTPUT : DEPEND_FLOW, access->var, element->writer);
  if (!writing) {
    PUSH(&trace->model->arena, element->readers, here);
    return;
  }
  EACH (reader, element->readers) add_arrow(trace, DEPEND_ANTI, access->var, *reader);
  element->readers.count = 0;
  element->writer = here;
}

static void run_statement(Trace *trace, const Point *point);

static void run_inside(Trace *trace, const Point *point) {
  Point **points = trace->model->points.items;
  for (int time = point->time + 1; time <= point->end; time = points[time]->end + 1)
    run_statement(trace, points[time]);
}

static void start_iteration(Trace *trace, const Point *loop, int64_t counter) {
  Instance *instance = trace->instance;
  int64_t shown;
  if (!evaluate(trace, loop->shown, &shown)) shown = counter;
  if (loop == trace->model->focus)
    PUSH(lasting(trace), instance->spots, (Spot){trace->inner ? SPOT_BEFORE : SPOT_ITERATION, shown, 0});
  if (loop == trace->inner)
    PUSH(lasting(trace), instance->spots,
         (Spot){SPOT_ITERATION, instance->spots.items[instance->spots.count - 1].outer, shown});
}

// The body of a loop that starts at an unknown place runs once, with its variable unknown.
static void run_loop(Trace *trace, const Point *loop) {
  Term *counter = loop->counter;
  int64_t low = 0, high = 0;
  if (!counter->count || !evaluate(trace, counter->operands[0], &low)) {
    trace->lost |= loop == trace->inner;
    if (loop != trace->model->focus) {
      run_inside(trace, loop);
      return;
    }
    low = 0;
  }
  Wide count = evaluate(trace, counter->operands[1], &high) ? (Wide)high - low : trace->attempt.size;
  trace->instance->clipped |= count > MOST_ITERATIONS;
  for (int i = 0; i < count && i < MOST_ITERATIONS && ++trace->steps < MOST_STEPS; i++) {
    int64_t value = (int64_t)((Wide)low + i);
    PUSH(&trace->model->arena, trace->bindings, (Binding){counter, value});
    start_iteration(trace, loop, value);
    run_inside(trace, loop);
    trace->bindings.count--;
  }
}

static void run_statement(Trace *trace, const Point *point) {
  Access **accesses = trace->model->accesses.items;
  for (int writing = 0; writing < 2; writing++)
    for (int i = point->first_access; i < point->end_access && accesses[i]->point == point; i++)
      make_access(trace, accesses[i], writing);
  if (point->stmt->kind == STMT_ALLOCATE && ir_map_get(&trace->memory, point->stmt->let.var))
    forget_elements(trace, point->stmt->let.var);
  if (!point->counter)
    run_inside(trace, point);
  else if (happens(trace, point->facts))
    run_loop(trace, point);
  Instance *instance = trace->instance;
  if (point == trace->inner)
    PUSH(lasting(trace), instance->spots,
         (Spot){SPOT_AFTER, instance->spots.items[instance->spots.count - 1].outer, 0});
}

static const Point *only_inner_loop(const Model *model) {
  const Point *found = NULL;
  for (int time = model->focus->time + 1; time <= model->focus->end; time++) {
    const Point *point = model->points.items[time];
    if (point->loop != model->focus || point->stmt->kind != STMT_FOR || !point->stmt->loop.source) continue;
    if (found) return NULL;
    found = point;
  }
  return found;
}

static Instance *try_sizes(Model *model, const Point *inner, Attempt attempt) {
  Instance *instance = NEW(&model->unit->arena, Instance);
  instance->outer = model->focus->stmt->loop.source;
  instance->inner = inner ? inner->stmt->loop.source : NULL;
  Trace trace = {.model = model, .attempt = attempt, .inner = inner, .instance = instance};
  prepare(&trace);
  run_loop(&trace, model->focus);
  int iterations = 0;
  EACH (spot, instance->spots) iterations += spot->part == SPOT_ITERATION;
  return !trace.lost && trace.steps < MOST_STEPS && iterations > 1 ? instance : NULL;
}

Instance *depend_instance(Unit *unit, IrFunction *function, IrStmt *loop) {
  static const Attempt attempts[] = {{6, false}, {6, true},   {3, false},
                                     {2, false}, {24, false}, {240, false}};
  Model *model = model_create(unit, function, (ModelOptions){.focus = loop});
  const Point *inner = only_inner_loop(model);
  Instance *instance = NULL;
  for (int nested = inner != NULL; nested >= 0; nested--)
    for (size_t i = 0; i < sizeof attempts / sizeof *attempts && !instance; i++)
      instance = try_sizes(model, nested ? inner : NULL, attempts[i]);
  model_release(model);
  return instance;
}
