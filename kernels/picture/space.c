// The iteration space of a small instance, in SVG: a dot for each iteration, and an arrow for each
// dependence. Coordinates are whole numbers, which print alike in every locale.
#include "kernels/picture/picture.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { CELL = 52, LEFT = 58, TOP = 42, DOT = 6, CLEARANCE = 9 };

typedef LIST(int64_t) Axis; // the values of a loop's variable, in ascending order

typedef struct {
  Picture *picture;
  const Instance *instance;
  Axis rows, columns;
  bool *joined;       // for each spot, whether an arrow touches it
  bool before, after; // whether there are columns for what surrounds the inner loop
  int headroom;       // for the arcs above and below a single row
} Space;

typedef struct {
  double x, y;
} Place;

static int index_on(Axis axis, int64_t value) {
  int index = 0;
  while (index < axis.count && axis.items[index] < value) index++;
  return index;
}

static void add_value(Arena *arena, Axis *axis, int64_t value) {
  int index = index_on(*axis, value);
  if (index < axis->count && axis->items[index] == value) return;
  PUSH(arena, *axis, value);
  for (int i = axis->count - 1; i > index; i--) axis->items[i] = axis->items[i - 1];
  axis->items[index] = value;
}

static Space measure(Picture *picture, const Instance *instance) {
  Arena *arena = &picture->unit->arena;
  Space space = {picture, instance, .joined = NEW_ARRAY(arena, bool, instance->spots.count)};
  EACH (arrow, instance->arrows) space.joined[arrow->from] = space.joined[arrow->to] = true;
  EACH (spot, instance->spots) {
    bool joined = space.joined[spot - instance->spots.items];
    space.before |= joined && spot->part == SPOT_BEFORE;
    space.after |= joined && spot->part == SPOT_AFTER;
    if (instance->inner) add_value(arena, &space.rows, spot->outer);
    if (spot->part == SPOT_ITERATION)
      add_value(arena, &space.columns, instance->inner ? spot->inner : spot->outer);
  }
  space.headroom = instance->inner ? 0 : CELL / 4;
  return space;
}

static int column_x(const Space *space, int column) {
  return LEFT + CELL / 2 + CELL * (column + space->before);
}
static int row_y(const Space *space, int row) { return TOP + CELL / 2 + space->headroom + CELL * row; }

static Place place_of(const Space *space, const Spot *spot) {
  if (!space->instance->inner)
    return (Place){column_x(space, index_on(space->columns, spot->outer)), row_y(space, 0)};
  int column = spot->part == SPOT_BEFORE  ? -1
               : spot->part == SPOT_AFTER ? space->columns.count
                                          : index_on(space->columns, spot->inner);
  return (Place){column_x(space, column), row_y(space, index_on(space->rows, spot->outer))};
}

static Place towards(Place from, Place to, double distance) {
  double share = distance / hypot(to.x - from.x, to.y - from.y);
  return (Place){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

// Each kind bends its own way, and a long arrow bends further, to pass the dots between its ends.
static void draw_arrow(const Space *space, const SpotArrow *arrow) {
  static const int sides[] = {[DEPEND_FLOW] = 0, [DEPEND_ANTI] = -24, [DEPEND_OUTPUT] = 24};
  const Spot *spots = space->instance->spots.items;
  Place from = place_of(space, &spots[arrow->from]), to = place_of(space, &spots[arrow->to]);
  double length = hypot(to.x - from.x, to.y - from.y);
  if (length < 1) return;
  double detour = length > 1.5 * CELL ? fmin(length / 3.5, CELL * 1.3) : 0;
  double bend = (sides[arrow->kind] + (arrow->kind == DEPEND_ANTI ? -detour : detour)) / length;
  Place middle = {(from.x + to.x) / 2 + (to.y - from.y) * bend, (from.y + to.y) / 2 - (to.x - from.x) * bend};
  from = towards(from, middle, CLEARANCE);
  to = towards(to, middle, CLEARANCE);
  DRAW(space->picture, "<path class=\"arrow %s\" d=\"M%ld %ldQ%ld %ld %ld %ld\"/>\n",
       dependence_palette(arrow->kind)->name, lround(from.x), lround(from.y), lround(middle.x),
       lround(middle.y), lround(to.x), lround(to.y));
}

static const char *tone_name(const Picture *picture, const IrSourceLoop *source) {
  EACH (loop, picture->explainer->loops)
    if (same_span((*loop)->span, source->span)) return tone_palette(tone_of_loop(*loop))->name;
  return tone_palette(TONE_NONE)->name;
}

static void draw_label(const Space *space, const char *class, int x, int y, const char *text) {
  DRAW(space->picture, "<text class=\"%s\" x=\"%d\" y=\"%d\">%s</text>\n", class, x, y,
       as_html(space->picture, text));
}

static void draw_axes(const Space *space) {
  Picture *picture = space->picture;
  Arena *arena = &picture->unit->arena;
  const Instance *instance = space->instance;
  const IrSourceLoop *across = instance->inner ? instance->inner : instance->outer;
  draw_label(space, arena_format(arena, "axis %s", tone_name(picture, across)),
             (column_x(space, 0) + column_x(space, space->columns.count - 1)) / 2, 12, across->name);
  for (int i = 0; i < space->columns.count; i++)
    draw_label(space, "tick", column_x(space, i), TOP - 6,
               arena_format(arena, "%" PRId64, space->columns.items[i]));
  if (space->before) draw_label(space, "tick", column_x(space, -1), TOP - 6, "before");
  if (space->after) draw_label(space, "tick", column_x(space, space->columns.count), TOP - 6, "after");
  if (!instance->inner) return;
  for (int i = 0; i < space->rows.count; i++)
    draw_label(space, "tick", LEFT - 10, row_y(space, i),
               arena_format(arena, "%" PRId64, space->rows.items[i]));
  draw_label(space,
             arena_format(arena, "axis %s %s", tone_name(picture, instance->outer),
                          strlen(instance->outer->name) > 2 ? "upright" : ""),
             18, (row_y(space, 0) + row_y(space, space->rows.count - 1)) / 2, instance->outer->name);
}

static void draw_spots(const Space *space) {
  EACH (spot, space->instance->spots) {
    Place place = place_of(space, spot);
    if (spot->part == SPOT_ITERATION)
      DRAW(space->picture, "<circle class=\"spot\" cx=\"%d\" cy=\"%d\" r=\"%d\"/>\n", (int)place.x,
           (int)place.y, DOT);
    else if (space->joined[spot - space->instance->spots.items])
      DRAW(space->picture, "<rect class=\"side\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>\n",
           (int)place.x - DOT + 1, (int)place.y - DOT + 1, 2 * DOT - 2, 2 * DOT - 2);
  }
}

static void draw_names(Picture *picture, IrVars vars) {
  Words names = {0};
  EACH (var, vars) explain_add_word(picture->unit, &names, (*var)->name);
  EACH (name, names)
    DRAW(picture, "%s<code>%s</code>", name > names.items ? ", " : "", as_html(picture, *name));
}

static void draw_notes(Picture *picture, const Instance *instance) {
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++) {
    if (!instance->on[kind].count) continue;
    DRAW(picture, "<p>");
    space_draw_key(picture, kind);
    DRAW(picture, " %s on ", dependence_palette(kind)->name);
    draw_names(picture, instance->on[kind]);
    DRAW(picture, "</p>\n");
  }
  if (instance->unknown.count) {
    DRAW(picture, "<p>Not drawn: the accesses to ");
    draw_names(picture, instance->unknown);
    DRAW(picture, " whose places are known only at run time.</p>\n");
  } else if (!instance->arrows.count) {
    DRAW(picture, "<p>None of these iterations depends on another.</p>\n");
  }
  if (instance->conditional)
    DRAW(picture, "<p>Every statement under a condition on data is taken to run.</p>\n");
  if (instance->clipped) DRAW(picture, "<p>Only the first iterations of a long loop are followed.</p>\n");
}

void space_draw(Picture *picture, const Instance *instance) {
  Space space = measure(picture, instance);
  int width = column_x(&space, space.columns.count + space.after);
  int height = row_y(&space, instance->inner ? space.rows.count : 1) - CELL / 2 + space.headroom;
  DRAW(picture, "<figure class=\"card space\"><h3 class=\"%s\">line %d <small>",
       line_class(picture, instance->outer->span), span_line(instance->outer->span));
  EACH (choice, instance->choices)
    DRAW(picture, "%s %s = %" PRId64, choice > instance->choices.items ? "," : "with",
         as_html(picture, choice->name), choice->value);
  int left = instance->inner ? 0 : LEFT - CELL / 2;
  DRAW(picture, "</small></h3>\n<svg width=\"%d\" height=\"%d\" viewBox=\"%d 0 %d %d\" role=\"img\">\n",
       width - left, height, left, width - left, height);
  draw_axes(&space);
  EACH (arrow, instance->arrows) draw_arrow(&space, arrow);
  draw_spots(&space);
  DRAW(picture, "</svg>\n<figcaption>");
  draw_notes(picture, instance);
  DRAW(picture, "</figcaption></figure>\n");
}

void space_draw_key(Picture *picture, DependKind kind) {
  DRAW(picture,
       "<svg class=\"key\" width=\"36\" height=\"12\"><path class=\"arrow %s\" d=\"M0 6H34\"/></svg>",
       dependence_palette(kind)->name);
}

void space_draw_marks(Picture *picture) {
  static const char *const marks[] = {[DEPEND_FLOW] = "",
                                      [DEPEND_ANTI] = "<path d=\"M7 1.5V10.5\" stroke-width=\"1.6\"/>",
                                      [DEPEND_OUTPUT] =
                                          "<circle cx=\"7\" cy=\"6\" r=\"2.8\" fill=\"white\"/>"};
  DRAW(picture, "<svg class=\"marks\" aria-hidden=\"true\"><defs>\n");
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++) {
    const Palette *palette = dependence_palette(kind);
    DRAW(picture,
         "<marker id=\"head-%s\" markerWidth=\"20\" markerHeight=\"12\" refX=\"17\" refY=\"6\" "
         "orient=\"auto\" "
         "markerUnits=\"userSpaceOnUse\" fill=\"%s\" stroke=\"%s\"><path d=\"M12 3.2L18 6L12 "
         "8.8Z\"/>%s</marker>\n",
         palette->name, palette->ink, palette->ink, marks[kind]);
  }
  DRAW(picture, "</defs></svg>\n");
}
