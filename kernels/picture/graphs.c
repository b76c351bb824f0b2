// The graphs of data dependence and of control dependence. Their nodes are the statements of the source.
#include "kernels/picture/picture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// All the dependences of one kind between two statements: those that loops carry, or those that none does.
typedef struct {
  const Node *from, *to;
  DependKind kind;
  bool carried;
  Words labels;
} Edge;
typedef LIST(Edge) Edges;

void graph_begin(Picture *picture, const char *name, const char *direction) {
  picture->stretch = 0;
  DRAW(picture,
       "digraph %s {\n"
       "  graph [id=%s rankdir=%s bgcolor=transparent nodesep=0.25 ranksep=0.3 fontname=monospace "
       "fontsize=11\n"
       "         fontcolor=\"#5b6779\" color=\"#d5dbe4\" style=rounded labeljust=l]\n"
       "  node [shape=box style=\"rounded,filled\" fillcolor=white color=\"%s\" fontcolor=\"#1c2533\"\n"
       "        fontname=monospace fontsize=11 height=0.32 margin=\"0.12,0.04\"]\n"
       "  edge [fontname=monospace fontsize=10 color=\"#5b6779\" fontcolor=\"#5b6779\" arrowsize=0.75]\n",
       name, name, direction, tone_palette(TONE_NONE)->ink);
}

static void draw_node(Picture *picture, const Node *node) {
  const Palette *palette = tone_palette(tone_of_node(picture, node));
  DRAW(picture, "  s%d [label=\"%s\" class=\"%s\" color=\"%s\" fillcolor=\"%s\"]\n", node->number,
       dot_caption(picture, node->head), line_class(picture, node->head), palette->ink, palette->wash);
}

static const char *function_name(const Picture *picture, const Node *function) {
  return span_text(picture->unit, function->head);
}

static const char *label_of(const Picture *picture, const Arrow *arrow) {
  const char *on = as_dot(picture, arrow->report.on);
  if (!arrow->loop) return on;
  const char *name = arrow->loop->copies.items[0]->name;
  if (!arrow->report.constant) return arena_format(&picture->unit->arena, "%s (later %s)", on, name);
  return arena_format(&picture->unit->arena, "%s (%s+%" PRId64 ")", on, name, arrow->report.distance);
}

static void add_edge(const Picture *picture, Edges *edges, const Arrow *arrow, DependKind kind) {
  Edge added = {.from = outline_find(picture, arrow->from),
                .to = outline_find(picture, arrow->to),
                .kind = kind,
                .carried = arrow->loop != NULL};
  if (!added.from || !added.to || !added.from->stmt || !added.to->stmt) return;
  Edge *edge = NULL;
  for (int i = edges->count - 1; i >= 0 && !edge; i--) {
    Edge *known = &edges->items[i];
    // Within a block, all the arrows to one statement come together.
    if (!added.carried && known->to != added.to) break;
    if (known->from == added.from && known->to == added.to && known->kind == kind &&
        known->carried == added.carried)
      edge = known;
  }
  if (!edge) {
    PUSH(&picture->unit->arena, *edges, added);
    edge = &edges->items[edges->count - 1];
  }
  explain_add_word(picture->unit, &edge->labels, label_of(picture, arrow));
}

static bool is_loop_on(const Edge *edge, const Node *node) { return edge->from == node && edge->to == node; }

// The loops from one statement to itself lie inside each other, so the outermost gets the labels of all.
static void draw_labels(Picture *picture, Edges edges, const Edge *edge) {
  if (edge->from != edge->to) {
    EACH (label, edge->labels) DRAW(picture, " %s \\l", *label);
    return;
  }
  EACH (other, edges)
    if (other > edge && is_loop_on(other, edge->from)) return;
  EACH (other, edges)
    if (is_loop_on(other, edge->from))
      EACH (label, other->labels) DRAW(picture, " %s: %s\\l", explain_kind(other->kind), *label);
}

static void draw_edge(Picture *picture, Edges edges, const Edge *edge) {
  static const char *const heads[] = {
      [DEPEND_FLOW] = "normal", [DEPEND_ANTI] = "normalnonetee", [DEPEND_OUTPUT] = "normalodot"};
  const Palette *palette = dependence_palette(edge->kind);
  picture->stretch += abs(edge->to->number - edge->from->number);
  DRAW(picture, "  s%d -> s%d [label=\"", edge->from->number, edge->to->number);
  draw_labels(picture, edges, edge);
  DRAW(picture, "\" class=%s arrowhead=%s color=\"%s\"", palette->name, heads[edge->kind], palette->ink);
  if (edge->from != edge->to) DRAW(picture, " fontcolor=\"%s\"", palette->ink);
  DRAW(picture, "%s]\n", edge->carried ? " style=dashed" : "");
}

// A statement that only names a value, such as `let b = a`, does nothing: its users depend on the value
// itself.
static bool does_something(const Picture *picture, const Node *node) {
  EACH (statement, picture->explainer->statements)
    if (span_contains(node->span, statement->span)) return true;
  return false;
}

// A statement with a block is a frame, which holds a node for the statement as a whole.
static void draw_nested(Picture *picture, const Node *node, Nodes *column) {
  bool framed = node->children.count || !node->stmt;
  if (framed)
    DRAW(picture, "  subgraph cluster_%d {\n  graph [label=\"%s\" color=\"%s60\"]\n", node->number,
         node->stmt ? "" : function_name(picture, node), tone_palette(tone_of_node(picture, node))->ink);
  if (node->stmt) draw_node(picture, node);
  EACH (child, node->children) {
    if (!does_something(picture, *child)) continue;
    PUSH(&picture->unit->arena, *column, *child);
    draw_nested(picture, *child, column);
  }
  if (framed) DRAW(picture, "  }\n");
}

void graph_data(Picture *picture) {
  Edges edges = {0};
  EACH (arrow, picture->explainer->arrows)
    for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++)
      if (!strcmp(arrow->report.kind, explain_kind(kind))) add_edge(picture, &edges, arrow, kind);
  graph_begin(picture, "data", "TB");
  DRAW(picture, "  graph [ranksep=0.12 nodesep=0.3]\n");
  Nodes column = {0};
  EACH (function, picture->functions) {
    bool shown = function == picture->functions.items;
    EACH (edge, edges) shown |= span_contains((*function)->span, edge->to->span);
    if (shown) draw_nested(picture, *function, &column);
  }
  // Unseen edges keep the statements in one column, in the order of the source.
  for (int i = 1; i < column.count; i++)
    DRAW(picture, "  s%d -> s%d [style=invis weight=20]\n", column.items[i - 1]->number,
         column.items[i]->number);
  EACH (edge, edges) draw_edge(picture, edges, edge);
  DRAW(picture, "}\n");
}

static void draw_controlled(Picture *picture, const Node *parent) {
  EACH (item, parent->children) {
    const Node *node = *item;
    draw_node(picture, node);
    EACH (control, node->controls)
      DRAW(picture, "  s%d -> s%d [label=\"%s\"%s]\n", control->node->number, node->number, control->label,
           control->node->number >= node->number ? " style=dashed" : "");
    draw_controlled(picture, node);
  }
}

void graph_control(Picture *picture) {
  graph_begin(picture, "control", "LR");
  DRAW(picture, "  graph [nodesep=0.12 ordering=out]\n");
  EACH (item, picture->functions) {
    const Node *function = *item;
    if (!function->reached) continue;
    DRAW(picture,
         "  s%d [label=\"%s\" class=\"%s\" color=\"#1c2533\" fillcolor=\"#1c2533\" fontcolor=white]\n",
         function->number, function_name(picture, function), line_class(picture, function->head));
    draw_controlled(picture, function);
  }
  DRAW(picture, "}\n");
}
