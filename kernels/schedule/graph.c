#include "kernels/schedule/graph.h"

static uint64_t *row_of(const Graph *graph, int node) {
  return graph->rows + (size_t)node * (size_t)graph->words;
}

Graph graph_create(Unit *unit, int count) {
  int words = count / 64 + 1;
  return (Graph){count, words, NEW_ARRAY(&unit->arena, uint64_t, (size_t)(count + 1) * (size_t)words)};
}

void graph_link(Graph *graph, int from, int to) { row_of(graph, from)[to / 64] |= UINT64_C(1) << to % 64; }

bool graph_linked(const Graph *graph, int from, int to) {
  return row_of(graph, from)[to / 64] >> to % 64 & 1;
}

void graph_close(Graph *graph) {
  for (int via = 0; via < graph->count; via++)
    for (int from = 0; from < graph->count; from++)
      for (int word = 0; word < graph->words && graph_linked(graph, from, via); word++)
        row_of(graph, from)[word] |= row_of(graph, via)[word];
}
