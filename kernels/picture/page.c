// The frame of the page. It loads nothing, and its policy tells the browser so.
#include "kernels/picture/picture.h"

enum { MOST_SHORT_LINES = 20 };

extern const char library_page_css[], library_page_js[];

static void draw_palette(Picture *picture, const Palette *palette) {
  DRAW(picture, ".%s { --ink: %s; --wash: %s; }\n", palette->name, palette->ink, palette->wash);
}

static void draw_head(Picture *picture) {
  DRAW(picture,
       "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
       "<meta http-equiv=\"Content-Security-Policy\" "
       "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
       "<title>%s · doall explain</title>\n<style>\n",
       as_html(picture, picture->explainer->entry->name));
  for (Tone tone = TONE_PARALLEL; tone < TONE_COUNT; tone++) draw_palette(picture, tone_palette(tone));
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++)
    draw_palette(picture, dependence_palette(kind));
  DRAW(picture, "%s</style>\n</head>\n", library_page_css);
}

static void count_whiles(Nodes nodes, int *count) {
  EACH (item, nodes) {
    const Node *node = *item;
    *count += node->stmt && node->stmt->kind == AST_WHILE;
    if (node->stmt || node->reached) count_whiles(node->children, count);
  }
}

static void draw_summary(Picture *picture) {
  int counts[TONE_COUNT] = {0};
  EACH (loop, picture->explainer->loops) counts[tone_of_loop(*loop)]++;
  count_whiles(picture->functions, &counts[TONE_SERIAL]);
  DRAW(picture, "<header><h1><small>doall explain</small> %s</h1><ul>\n",
       as_html(picture, picture->explainer->entry->name));
  for (Tone tone = TONE_PARALLEL; tone < TONE_COUNT; tone++)
    if (counts[tone])
      DRAW(picture, "<li class=\"%s\">%d %s %s</li>\n", tone_palette(tone)->name, counts[tone],
           counts[tone] == 1 ? "loop is" : "loops are", tone_palette(tone)->meaning);
  DRAW(picture, "</ul></header>\n");
}

static void begin_section(Picture *picture, const char *id, const char *title, const char *lead) {
  DRAW(picture, "<section id=\"%s\"><h2>%s</h2><p class=\"lead\">%s</p>\n", id, title, lead);
}

static void draw_source(Picture *picture) {
  begin_section(picture, "source", "Source", "Each loop has the colour of its verdict.");
  source_draw_files(picture);
  const Explainer *explainer = picture->explainer;
  if (explainer->checks.count)
    DRAW(picture, "<details class=\"card checks\"><summary>Checks that remain at run time: %d</summary>\n",
         explainer->checks.count);
  EACH (check, explainer->checks)
    DRAW(picture, "<p class=\"%s\"><b>line %d, %s:</b> fails if %s</p>\n", line_class(picture, check->span),
         span_line(check->span), check->in_loop ? "in a loop" : "once", as_prose(picture, check->failure));
  DRAW(picture, "%s</section>\n",
       explainer->checks.count ? "</details>" : "<p class=\"aside\">No checks remain at run time.</p>");
}

static void draw_spaces(Picture *picture) {
  if (!picture->instances.count) return;
  begin_section(
      picture, "spaces", "Iteration spaces",
      "Each dot is an iteration of a small instance, as written. An arrow goes to one that must wait.");
  DRAW(picture, "<div class=\"row\">\n");
  EACH (instance, picture->instances) space_draw(picture, *instance);
  DRAW(picture, "</div></section>\n");
}

static void draw_key(Picture *picture) {
  DRAW(picture, "<figcaption>");
  for (DependKind kind = DEPEND_FLOW; kind <= DEPEND_OUTPUT; kind++) {
    const Palette *palette = dependence_palette(kind);
    DRAW(picture, "<label><input type=\"checkbox\" value=\"%s\" checked>", palette->name);
    space_draw_key(picture, kind);
    DRAW(picture, " <b>%s</b> %s</label>\n", palette->name, palette->meaning);
  }
  DRAW(picture, "</figcaption>");
}

static void draw_graph(Picture *picture, doall_graph graph, const char *svg) {
  static const struct {
    const char *id, *title, *lead;
  } sections[] = {
      [DOALL_GRAPH_DATA] = {"data", "Data dependences",
                            "An arrow at a loop or a branch stands for all that is in it. A dashed one goes "
                            "to a later iteration."},
      [DOALL_GRAPH_CONTROL] = {"control", "Control dependences",
                               "An arrow comes from the choice that decides whether a statement runs."},
      [DOALL_GRAPH_TASKS] =
          {"tasks", "Tasks",
           "A Petri net of what may run at once. A box runs when each circle before it holds a token."},
  };
  const char *id = sections[graph].id;
  begin_section(picture, arena_format(&picture->unit->arena, "%s-graph", id), sections[graph].title,
                sections[graph].lead);
  if (!svg) {
    DRAW(picture,
         "<p class=\"aside\">This graph is too large for a page. <code>doall explain --dot --graph %s</code> "
         "prints it.</p></section>\n",
         id);
    return;
  }
  DRAW(picture, "<figure class=\"card graph\"><div class=\"drawing\">%s</div>", svg);
  if (graph == DOALL_GRAPH_DATA) draw_key(picture);
  DRAW(picture, "</figure></section>\n");
}

static int count_reached_lines(const Picture *picture) {
  int count = 0;
  EACH (item, picture->functions) {
    Span span = (*item)->span;
    if ((*item)->reached) count += span_line((Span){span.source, span.end, span.end}) - span_line(span) + 1;
  }
  return count;
}

// A long source stays in view while the pictures scroll past it. A short one leaves room for the first graph.
static void draw_columns(Picture *picture, const char *const *graphs) {
  bool is_long = count_reached_lines(picture) > MOST_SHORT_LINES;
  DRAW(picture, "<div class=\"columns%s\">\n<div>\n", is_long ? " long" : "");
  draw_source(picture);
  if (!is_long) draw_graph(picture, DOALL_GRAPH_DATA, graphs[DOALL_GRAPH_DATA]);
  DRAW(picture, "</div>\n<div>\n");
  draw_spaces(picture);
  for (doall_graph graph = is_long ? DOALL_GRAPH_DATA : DOALL_GRAPH_CONTROL; graph <= DOALL_GRAPH_TASKS;
       graph++)
    draw_graph(picture, graph, graphs[graph]);
  DRAW(picture, "</div>\n</div>\n");
}

void page_draw(Picture *picture, const char *const *graphs, const Emitted *emitted, const Target *target) {
  draw_head(picture);
  DRAW(picture, "<body>\n");
  space_draw_marks(picture);
  draw_summary(picture);
  DRAW(picture, "<main>\n");
  draw_columns(picture, graphs);
  begin_section(picture, "kernels", "Kernels",
                target->mapping == MAPPING_GPU
                    ? "The OpenCL C for a typical GPU, beside the lines that it came from."
                    : "The OpenCL C for this CPU, beside the lines that it came from.");
  kernels_draw(picture, emitted);
  DRAW(picture, "</section>\n</main>\n<script>\n%s</script>\n</body>\n</html>\n", library_page_js);
}
