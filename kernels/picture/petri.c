// The task graph, as a Petri net for each block. A task is a transition. It forks if it fills several places,
// and joins if it empties several. A choice is one place that two transitions compete for.
//
//   let a = f(x)                (•) - fork - ( ) - [a = f(x)] ------------------------ ( ) - [return a + b]
//   if x > 0 { b = g(x) }               |                 , true - ( ) - [b = g(x)] .          |
//   return a + b                       ( ) - [if] - ( ) <                             > ( ) ---'
//                                                         ` false -------------------'
#include "kernels/picture/net.h"

enum { MOST_CAPTIONS = 6 };

static const char token[] = " label=\"●\" fontsize=8";

typedef struct {
  Picture *picture;
  Net net;
  int number; // of the net
  int places;
  bool starts_with_fork;
} Petri;

static const Event *event_at(const Petri *p, int event) { return &p->net.events.items[event]; }

static const char *transition(const Petri *p, int event) {
  return arena_format(&p->picture->unit->arena, "t%d_%d", p->number, event);
}

static const char *side(const Petri *p, int test, bool taken) {
  return arena_format(&p->picture->unit->arena, "%s_%s", transition(p, test), taken ? "true" : "false");
}

static const char *add_place(Petri *p, const char *style) {
  const char *name = arena_format(&p->picture->unit->arena, "p%d_%d", p->number, p->places++);
  DRAW(
      p->picture,
      "  %s [shape=circle style=filled fixedsize=true width=0.2 height=0.2 color=\"#1c2533\" label=\"\"%s]\n",
      name, style);
  return name;
}

static void add_arc(const Petri *p, const char *from, const char *to) {
  DRAW(p->picture, "  %s -> %s\n", from, to);
}

static void draw_bar(const Petri *p, const char *name, const char *label) {
  DRAW(p->picture,
       "  %s [label=%s style=filled fontsize=9 height=0.17 margin=0.02 color=\"#1c2533\" "
       "fillcolor=\"#1c2533\" "
       "fontcolor=white]\n",
       name, label);
}

static void draw_box(const Petri *p, int event, Spans captions) {
  Picture *picture = p->picture;
  Tone tone = TONE_NONE;
  DRAW(picture, "  %s [label=\"", transition(p, event));
  for (int i = 0; i < captions.count; i++) {
    const Node *node = outline_find(picture, captions.items[i]);
    if (node && !tone) tone = tone_of_node(picture, node);
    if (i < MOST_CAPTIONS) DRAW(picture, "%s\\l", dot_caption(picture, captions.items[i]));
  }
  if (captions.count > MOST_CAPTIONS) DRAW(picture, "and %d more\\l", captions.count - MOST_CAPTIONS);
  DRAW(picture, "\" style=filled class=\"%s\" color=\"%s\" fillcolor=\"%s\"]\n",
       line_class(picture, captions.items[0]), tone_palette(tone)->ink, tone_palette(tone)->wash);
}

static void draw_choice(Petri *p, int event) {
  const IrStmt *branch = event_at(p, event)->test->branch;
  const Node *node = outline_find(p->picture, branch->span);
  Span head = node && same_span(node->span, branch->span) ? node->head : branch->span;
  draw_box(p, event, (Spans){&head, 1, 0});
  const char *place = add_place(p, " class=choice fillcolor=\"#fbd38d\"");
  add_arc(p, transition(p, event), place);
  for (int taken = 1; taken >= 0; taken--) {
    draw_bar(p, side(p, event, taken), taken ? "true" : "false");
    add_arc(p, place, side(p, event, taken));
  }
}

static bool lies_on(const Event *event, const Event *guide, int depth, bool taken) {
  return net_share_choices(guide->choices, event->choices, depth) && depth < event->choices.count &&
         event->choices.items[depth].condition == guide->choices.items[depth].condition &&
         event->choices.items[depth].taken == taken;
}

// Where none of a place's sources runs, the side of the choice that was taken fills the place itself.
static void draw_bypasses(const Petri *p, IrIndices sources, int target, const char *place) {
  EACH (source, sources) {
    const Event *event = event_at(p, *source);
    for (int depth = 0; depth < event->choices.count; depth++) {
      bool taken = event->choices.items[depth].taken;
      bool needless = lies_on(event_at(p, target), event, depth, taken);
      EACH (other, sources)
        needless |= lies_on(event_at(p, *other), event, depth, !taken) ||
                    (other < source && lies_on(event_at(p, *other), event, depth, taken));
      if (!needless) add_arc(p, side(p, net_test_of(&p->net, event, depth), !taken), place);
    }
  }
}

// Tasks of which at most one runs share a place.
static IrIndices take_alternatives(const Petri *p, IrIndices *pending) {
  IrIndices taken = {0};
  int kept = 0;
  EACH (source, *pending) {
    bool fits = true;
    EACH (other, taken) fits &= net_exclude(event_at(p, *source), event_at(p, *other));
    if (fits)
      PUSH(&p->picture->unit->arena, taken, *source);
    else
      pending->items[kept++] = *source;
  }
  pending->count = kept;
  return taken;
}

static IrIndices sources_of(const Petri *p, int target) {
  IrIndices sources = {0};
  for (int source = 0; source < target; source++)
    if (net_hands_over(&p->net, source, target)) PUSH(&p->picture->unit->arena, sources, source);
  return sources;
}

// An event in a branch takes a token from the choice, unless it waits for a task that can only have run then.
static void draw_control(Petri *p, int target, IrIndices sources) {
  const Event *event = event_at(p, target);
  int depth = event->choices.count - 1;
  EACH (source, sources)
    if (net_covers(event, event_at(p, *source)) && net_covers(event_at(p, *source), event)) return;
  if (depth < 0) return;
  const char *place = add_place(p, "");
  add_arc(p, side(p, net_test_of(&p->net, event, depth), event->choices.items[depth].taken), place);
  add_arc(p, place, transition(p, target));
}

// Draws the place that one of some tasks fills for a later event.
static const char *draw_handover(Petri *p, IrIndices sources, int target) {
  p->picture->stretch += target - sources.items[0];
  bool starts = sources.items[0] == 0 && !p->starts_with_fork;
  const char *place = add_place(p, starts ? token : "");
  EACH (source, sources)
    if (!starts && !event_at(p, *source)->leaves) add_arc(p, transition(p, *source), place);
  draw_bypasses(p, sources, target, place);
  return place;
}

static void draw_inputs(Petri *p, int target) {
  IrIndices pending = sources_of(p, target);
  draw_control(p, target, pending);
  while (pending.count)
    add_arc(p, draw_handover(p, take_alternatives(p, &pending), target), transition(p, target));
}

// The start needs a transition only if it forks.
static void draw_start(Petri *p) {
  int starters = 0;
  for (int event = 1; event < p->net.events.count; event++) starters += net_hands_over(&p->net, 0, event);
  p->starts_with_fork = starters > 1;
  if (!p->starts_with_fork) return;
  draw_bar(p, transition(p, 0), "fork");
  add_arc(p, add_place(p, token), transition(p, 0));
}

// The end needs one only if it joins.
static void draw_end(Petri *p) {
  int end = p->net.events.count - 1;
  IrIndices pending = sources_of(p, end), first = take_alternatives(p, &pending);
  const char *last = pending.count ? add_place(p, "") : draw_handover(p, first, end);
  if (pending.count) {
    draw_bar(p, transition(p, end), "join");
    draw_inputs(p, end);
    add_arc(p, transition(p, end), last);
  }
  for (int event = 0; event < end; event++)
    if (event_at(p, event)->leaves) add_arc(p, transition(p, event), last);
}

static void draw_net(Picture *picture, Net net, int number) {
  Petri p = {picture, net, .number = number};
  DRAW(picture, "  subgraph cluster_%d {\n  graph [label=\"%s%s\"]\n", number, net.title,
       net.too_long ? ": too long to take apart" : "");
  draw_start(&p);
  for (int event = 1; event < net.events.count - 1; event++) {
    if (event_at(&p, event)->test)
      draw_choice(&p, event);
    else
      draw_box(&p, event, event_at(&p, event)->captions);
    draw_inputs(&p, event);
  }
  draw_end(&p);
  DRAW(picture, "  }\n");
}

static bool is_in_kernel(const Picture *picture, const Net *net) {
  EACH (loop, picture->explainer->loops)
    if ((*loop)->kernels.count && (*loop)->record.parallel && span_contains((*loop)->statement, net->owner))
      return true;
  return false;
}

void graph_tasks(Picture *picture) {
  graph_begin(picture, "tasks", "TB");
  DRAW(picture, "  graph [ranksep=0.2]\n  edge [arrowsize=0.55]\n");
  EACH (net, picture->nets)
    if (!is_in_kernel(picture, *net)) draw_net(picture, **net, (int)(net - picture->nets.items));
  DRAW(picture, "}\n");
}
