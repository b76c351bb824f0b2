// Graphviz lays the graphs out. It runs as a program, so that nothing else pays to load its libraries.
#include "kernels/driver/tool.h"
#include "kernels/picture/picture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  char *graph, *drawing, *log;
} Files;

static bool run_dot(Unit *unit, char *dot, const Files *files, doall_error *error) {
  char *words[] = {dot, "-Tsvg", "-o", files->drawing, files->graph};
  CommandLine command = {0};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) PUSH(&unit->arena, command, words[i]);
  ToolRun run = {.product = files->drawing, .log = files->log};
  if (!tool_start(&unit->arena, command, &run, error)) return false;
  const char *log = tool_finish(&unit->arena, &run);
  return !log || doall_fail(error, DOALL_UNAVAILABLE,
                            "Graphviz's `%s` could not lay a graph out\n%s\n"
                            "help: if `dot -Tsvg` works on other graphs, please report this",
                            dot, log);
}

// Keeps the <svg> element, less the titles, which a browser would show as tips with the nodes' inner names.
static const char *read_drawing(Unit *unit, const char *path, doall_error *error) {
  Source file = {0};
  bool read = frontend_read(unit, &(LoadRequest){.path = path}, &file, NULL) == LOAD_OK;
  const char *at = read ? strstr(file.text, "<svg") : NULL;
  if (!at) {
    doall_fail(error, DOALL_UNAVAILABLE, "Graphviz's `dot` wrote no SVG");
    return NULL;
  }
  Text svg = {0};
  for (const char *title, *end; (title = strstr(at, "<title>")) && (end = strstr(title, "</title>"));) {
    text_append(&unit->arena, &svg, "%.*s", (int)(title - at), at);
    at = end + strlen("</title>");
  }
  text_append(&unit->arena, &svg, "%s", at);
  return svg.text;
}

const char *layout_graph(Unit *unit, const char *graph, doall_error *error) {
  Arena *arena = &unit->arena;
  char *dot = tool_find(arena, "dot");
  if (!dot) {
    doall_fail(
        error, DOALL_UNAVAILABLE,
        "cannot find Graphviz's `dot`, which lays out the graphs of the page\n"
        "help: install it (`sudo apt install graphviz`); the listing, --json and --dot do not need it");
    return NULL;
  }
  const char *temporary = getenv("TMPDIR");
  char *folder =
      arena_format(arena, "%s/doall-graph-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
  if (!mkdtemp(folder)) {
    doall_fail(error, DOALL_UNAVAILABLE, "cannot create %s: %m", folder);
    return NULL;
  }
  Files files = {arena_format(arena, "%s/graph.dot", folder), arena_format(arena, "%s/graph.svg", folder),
                 arena_format(arena, "%s/log", folder)};
  bool drawn = tool_write_file(files.graph, graph, strlen(graph), error) && run_dot(unit, dot, &files, error);
  const char *svg = drawn ? read_drawing(unit, files.drawing, error) : NULL;
  unlink(files.graph);
  unlink(files.drawing);
  unlink(files.log);
  rmdir(folder);
  return svg;
}
