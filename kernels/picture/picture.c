// Follows one compilation, and draws it.
#include "kernels/picture/picture.h"

#include "frontend/ir/walk.h"
#include "kernels/driver/observe.h"

#include <string.h>

// Graphviz takes far more than linear time, above all for long edges, and nobody could read a larger graph in
// a page.
enum { MOST_GRAPH_LINES = 900, MOST_STRETCH = 2000, MOST_INSTANCES = 48 };

typedef struct {
  Observer observer; // first, so that it leads back here
  Picture picture;
  doall_graph graph;
  IrFunction *function;
  LIST(Span) tried; // the loops whose instances have been looked for
} Drawing;

static bool is_drawn_inside(const Picture *picture, Span loop) {
  EACH (instance, picture->instances)
    if ((*instance)->inner && same_span((*instance)->inner->span, loop)) return true;
  return false;
}

static bool find_instance(IrStmt *stmt, void *context) {
  Drawing *drawing = context;
  Picture *picture = &drawing->picture;
  if (stmt->kind != STMT_FOR || !stmt->loop.source) return false;
  Span span = stmt->loop.source->span;
  EACH (tried, drawing->tried)
    if (same_span(*tried, span)) return false;
  PUSH(&picture->unit->arena, drawing->tried, span);
  Instance *instance = depend_instance(picture->unit, drawing->function, stmt);
  if (instance && (instance->inner || !is_drawn_inside(picture, span)))
    PUSH(&picture->unit->arena, picture->instances, instance);
  return picture->instances.count == MOST_INSTANCES;
}

static void start_picture(Drawing *drawing, const Explainer *explainer) {
  drawing->picture.unit = explainer->unit;
  drawing->picture.explainer = explainer;
  outline_program(&drawing->picture);
}

static void start_graph(Observer *observer, const Explainer *explainer) {
  Drawing *drawing = (Drawing *)observer;
  start_picture(drawing, explainer);
  if (drawing->graph == DOALL_GRAPH_TASKS) net_plan_all(&drawing->picture);
}

static void start_page(Observer *observer, const Explainer *explainer) {
  Drawing *drawing = (Drawing *)observer;
  start_picture(drawing, explainer);
  net_plan_all(&drawing->picture);
  IrFunctions functions = ir_reachable(explainer->unit, explainer->entry);
  EACH (function, functions) {
    drawing->function = *function;
    if (ir_any_stmt((*function)->body, find_instance, drawing)) return;
  }
}

static const char *graph_text(Picture *picture, doall_graph graph) {
  switch (graph) {
  case DOALL_GRAPH_DATA: graph_data(picture); break;
  case DOALL_GRAPH_CONTROL: graph_control(picture); break;
  case DOALL_GRAPH_TASKS: graph_tasks(picture); break;
  }
  return picture_take(picture);
}

static const char *finish_graph(Observer *observer, const Target *target, doall_error *error) {
  (void)target, (void)error;
  Drawing *drawing = (Drawing *)observer;
  return graph_text(&drawing->picture, drawing->graph);
}

static int count_lines(const char *text) {
  int count = 0;
  while ((text = strchr(text, '\n'))) text++, count++;
  return count;
}

static const char *finish_page(Observer *observer, const Target *target, doall_error *error) {
  Picture *picture = &((Drawing *)observer)->picture;
  const char *drawings[DOALL_GRAPH_TASKS + 1] = {0};
  for (doall_graph graph = DOALL_GRAPH_DATA; graph <= DOALL_GRAPH_TASKS; graph++) {
    const char *text = graph_text(picture, graph);
    if (count_lines(text) > MOST_GRAPH_LINES || picture->stretch > MOST_STRETCH) continue;
    drawings[graph] = layout_graph(picture->unit, text, error);
    if (!drawings[graph]) return NULL;
  }
  Emitted emitted = emit_program(picture->unit, picture->explainer->entry, target);
  page_draw(picture, drawings, &emitted, target);
  return picture_take(picture);
}

char *doall_explain_dot(const doall_compile_options *options, doall_graph graph, doall_error *error) {
  if ((unsigned)graph > DOALL_GRAPH_TASKS) {
    doall_fail(error, DOALL_BAD_INPUT, "there is no graph number %d", (int)graph);
    return NULL;
  }
  Drawing drawing = {
      .observer = {.index = &drawing.picture.index, .start = start_graph, .finish = finish_graph},
      .graph = graph};
  return observe_plan(options, &drawing.observer, error);
}

char *doall_explain_html(const doall_compile_options *options, doall_error *error) {
  Drawing drawing = {
      .observer = {.index = &drawing.picture.index, .start = start_page, .finish = finish_page}};
  return observe_plan(options, &drawing.observer, error);
}
