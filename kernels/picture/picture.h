// Draws what `doall explain` finds: graphs in Graphviz's language, and one page of HTML.
#ifndef DOALL_PICTURE_H
#define DOALL_PICTURE_H

#include "frontend/depend/instance.h"
#include "frontend/frontend.h"
#include "kernels/explain/explain.h"
#include "kernels/kernels.h"

typedef struct Node Node;
typedef LIST(Node *) Nodes;

// A statement runs only if `node` takes the way that `label` names.
typedef struct {
  const Node *node;
  const char *label;
} Control;
typedef LIST(Control) Controls;

// A function or a statement of the source.
struct Node {
  int number;
  const AstStmt *stmt; // NULL for a function
  Span span, head;     // the head stops before the first block
  Node *parent;
  Nodes children;
  Controls controls;
  bool reached; // of a function: the entry point is it, or calls it
};

typedef struct {
  Unit *unit;
  const Explainer *explainer;
  SourceIndex index;
  Nodes functions; // the entry point first
  int node_count;
  LIST(struct Net *) nets;
  LIST(Instance *) instances;
  Text text;
  long stretch; // of the graph being drawn: how many nodes its edges pass, in all
} Picture;

#define DRAW(picture, ...) text_append(&(picture)->unit->arena, &(picture)->text, __VA_ARGS__)
// What has been drawn since the last time.
const char *picture_take(Picture *picture);

// outline.c
void outline_program(Picture *picture);
// The innermost statement or function that holds a span, or NULL.
const Node *outline_find(const Picture *picture, Span span);

// words.c
typedef enum { TONE_NONE, TONE_PARALLEL, TONE_CHECKED, TONE_PARTLY, TONE_SERIAL, TONE_COUNT } Tone;
typedef struct {
  const char *name, *meaning, *ink, *wash;
} Palette;
const Palette *tone_palette(Tone tone);
const Palette *dependence_palette(DependKind kind);
Tone tone_of_loop(const ExplainedLoop *loop);
// That of a loop's statement is the tone of its first variable that is not serial.
Tone tone_of_node(const Picture *picture, const Node *node);
const char *as_html(const Picture *picture, const char *text);
const char *as_prose(const Picture *picture, const char *text); // HTML, with `this` set as code
const char *as_dot(const Picture *picture, const char *text);   // for between double quotes
// The line number and the start of some source text, for between double quotes.
const char *dot_caption(const Picture *picture, Span span);
// The class that ties the parts of the page that are about one line together.
const char *line_class(const Picture *picture, Span span);

// Each graph is one `digraph`.
void graph_begin(Picture *picture, const char *name, const char *direction);
void graph_data(Picture *picture);
void graph_control(Picture *picture);
void graph_tasks(Picture *picture);

// net.c: finds the tasks that graph_tasks draws, in the IR as it was written.
void net_plan_all(Picture *picture);

// layout.c: an SVG element, or NULL after an error.
const char *layout_graph(Unit *unit, const char *graph, doall_error *error);

// The parts of the page.
void source_draw_files(Picture *picture);
void source_draw_lines(Picture *picture, const Source *source, const bool *shown); // by line number
void space_draw(Picture *picture, const Instance *instance);
void space_draw_marks(Picture *picture); // the arrowheads that all the spaces share
void space_draw_key(Picture *picture, DependKind kind);
void kernels_draw(Picture *picture, const Emitted *emitted);
// `graphs` are SVG, or NULL for those that are too large to lay out.
void page_draw(Picture *picture, const char *const *graphs, const Emitted *emitted, const Target *target);

#endif
