// A directed graph over a few numbered nodes, for finding its cycles.
#ifndef DOALL_GRAPH_H
#define DOALL_GRAPH_H

#include "frontend/base/unit.h"

#include <stdint.h>

typedef struct {
  int count, words;
  uint64_t *rows;
} Graph;

Graph graph_create(Unit *unit, int count);
void graph_link(Graph *graph, int from, int to);
bool graph_linked(const Graph *graph, int from, int to);
// Links each node to every node that a path leads to.
void graph_close(Graph *graph);

// In a closed graph, whether two nodes are in one strongly connected component.
static inline bool graph_together(const Graph *graph, int a, int b) {
  return a == b || (graph_linked(graph, a, b) && graph_linked(graph, b, a));
}

#endif
