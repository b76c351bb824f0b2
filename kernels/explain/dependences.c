// The dependences that a loop carries as it is written, and which of them lie on a cycle of statements.
#include "frontend/depend/loops.h"
#include "kernels/explain/explain.h"
#include "kernels/schedule/graph.h"
#include "kernels/schedule/passes.h"

// The nodes are the statements of the source.
typedef struct {
  Unit *unit;
  LIST(const IrOrigin *) nodes;
  Graph graph;
  IrMap writers; // of each variable that the loop defines, the statements that have set it so far
  IrStmt *stmt;
} Cycles;

static int node_of(Cycles *cycles, const IrStmt *stmt) {
  for (int i = 0; i < cycles->nodes.count; i++)
    if (cycles->nodes.items[i] == stmt->origin) return i;
  PUSH(&cycles->unit->arena, cycles->nodes, stmt->origin);
  return cycles->nodes.count - 1;
}

static bool add_node(IrStmt *stmt, void *cycles) {
  node_of(cycles, stmt);
  return false;
}

static void link_statements(Cycles *cycles, const IrStmt *from, const IrStmt *to) {
  graph_link(&cycles->graph, node_of(cycles, from), node_of(cycles, to));
}

static bool link_use(IrExpr *expr, void *context) {
  Cycles *cycles = context;
  const IrBlock *writers =
      expr->kind == EXPR_VALUE || expr->kind == EXPR_LOAD ? ir_map_get(&cycles->writers, expr->var) : NULL;
  if (writers)
    EACH (writer, *writers) link_statements(cycles, *writer, cycles->stmt);
  return false;
}

static void link_slot(IrExpr **slot, bool written, void *context) {
  Cycles *cycles = context;
  ir_any_expr(*slot, link_use, cycles);
  IrBlock *writers = written ? ir_map_get(&cycles->writers, (*slot)->var) : NULL;
  if (writers) PUSH(&cycles->unit->arena, *writers, cycles->stmt);
}

static void note_definition(IrVar **slot, void *context) {
  Cycles *cycles = context;
  IrBlock *writers = NEW(&cycles->unit->arena, IrBlock);
  PUSH(&cycles->unit->arena, *writers, cycles->stmt);
  ir_map_set(&cycles->writers, *slot, writers);
}

// Links each statement to those that use its private variables, and to those that it controls.
static bool link_private(IrStmt *stmt, void *context) {
  Cycles *cycles = context;
  cycles->stmt = stmt;
  ir_visit_slots(stmt, link_slot, cycles);
  ir_visit_definitions(stmt, note_definition, cycles);
  for (int c = 0; ir_child(stmt, c); c++)
    EACH (child, *ir_child(stmt, c)) link_statements(cycles, stmt, *child);
  return false;
}

static bool is_indirect(IrStmt *loop, IrStmt *stmt, const IrVar *array) {
  Touches touches = touches_of(ir_only(&stmt), array);
  EACH (touch, touches)
    for (int d = 0; d < touch->place->count; d++) {
      IrExpr *subscript = write_out_lets(loop->loop.body, touch->place->operands[d]);
      if (!subscript || ir_loads(subscript)) return true;
    }
  return false;
}

static Span statement_span(const IrStmt *stmt) { return stmt->origin ? stmt->origin->span : stmt->span; }

static bool is_always_written(IrStmt *loop, const IrVar *cell) {
  EACH (stmt, loop->loop.body)
    if (((*stmt)->kind == STMT_STORE || (*stmt)->kind == STMT_UPDATE) && (*stmt)->store.place->var == cell)
      return true;
  return false;
}

// isl relates every two accesses of a cell. A reader expects only the nearest: no value flows into an
// iteration that sets the cell first, and none goes further than the next iteration that sets it.
static Dependences nearest_only(IrStmt *loop, Dependences carried) {
  int kept = 0;
  EACH (dependence, carried) {
    IrVar *var = dependence->var;
    if (!var->rank && dependence->kind == DEPEND_FLOW && first_use(loop->loop.body, var) != USE_READ)
      continue;
    if (!var->rank && is_always_written(loop, var)) {
      dependence->constant = true;
      dependence->distance = 1;
    }
    carried.items[kept++] = *dependence;
  }
  carried.count = kept;
  return carried;
}

const char *explain_kind(DependKind kind) {
  static const char *const kinds[] = {
      [DEPEND_FLOW] = "flow", [DEPEND_ANTI] = "anti", [DEPEND_OUTPUT] = "output"};
  return kinds[kind];
}

Links explain_dependences(Unit *unit, IrFunction *function, IrStmt *loop) {
  Links links = {0};
  Dependences carried = nearest_only(loop, depend_carried(unit, function, loop));
  if (!carried.count) return links;
  Dependences within = depend_within(unit, function, loop);
  Cycles cycles = {.unit = unit};
  ir_any_stmt(loop->loop.body, add_node, &cycles);
  cycles.graph = graph_create(unit, cycles.nodes.count);
  ir_any_stmt(loop->loop.body, link_private, &cycles);
  EACH (dependence, within) link_statements(&cycles, dependence->from, dependence->to);
  EACH (dependence, carried) link_statements(&cycles, dependence->from, dependence->to);
  graph_close(&cycles.graph);
  EACH (dependence, carried) {
    Link link = {.from = dependence->from,
                 .to = dependence->to,
                 .indirect = is_indirect(loop, dependence->from, dependence->var) ||
                             is_indirect(loop, dependence->to, dependence->var)};
    link.report =
        (doall_dependence){.kind = explain_kind(dependence->kind),
                           .on = dependence->var->name,
                           .from = span_line(statement_span(link.from)),
                           .to = span_line(statement_span(link.to)),
                           .constant = dependence->constant,
                           .distance = dependence->constant ? dependence->distance : 0,
                           .circular = graph_together(&cycles.graph, node_of(&cycles, dependence->from),
                                                      node_of(&cycles, dependence->to))};
    PUSH(&unit->arena, links, link);
  }
  return links;
}
