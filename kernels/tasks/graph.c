// Which statements of a block must wait for which.
#include "frontend/depend/between.h"
#include "kernels/tasks/planner.h"

// A statement's input and output sets, and the other ways in which it can be seen.
typedef struct {
  IrEffects effects;
  IrVars defined;
  int source;    // if not 0, only the nodes that wait for this one need wait for its check
  bool guards;   // later subscripts may have been proved safe by a check in it
  bool guarded;  // it touches an array, so it may have such subscripts
  bool launches; // a kernel may move its arrays, whole, to the device and back
} Sets;

static void note_definition(IrVar **slot, void *vars) { ir_add_var(vars, *slot); }

// Nothing is learned from the checks in a loop, which may be empty.
static bool has_open_check(IrBlock block) {
  EACH (stmt, block) {
    if ((*stmt)->kind == STMT_CHECK) return true;
    if ((*stmt)->kind == STMT_FOR || (*stmt)->kind == STMT_REPEAT) continue;
    for (int c = 0; ir_child(*stmt, c); c++)
      if (has_open_check(*ir_child(*stmt, c))) return true;
  }
  return false;
}

static bool is_array_allocation(IrStmt *stmt, void *context) {
  (void)context;
  return stmt->kind == STMT_ALLOCATE && stmt->let.var->rank;
}

static bool has_array(IrVars vars) {
  EACH (var, vars)
    if ((*var)->rank) return true;
  return false;
}

static Sets sets_of(Unit *unit, IrStmt *stmt, TaskOptions options) {
  IrBlock block = ir_only(&stmt);
  bool allocates = ir_any_stmt(block, is_array_allocation, NULL);
  Sets sets = {.effects = ir_effects(block),
               .guards = has_open_check(block),
               .launches = options.launches && reach_launches(unit, block)};
  sets.guarded = allocates || has_array(sets.effects.read) || has_array(sets.effects.written);
  ir_visit_definitions(stmt, note_definition, &sets.defined);
  return sets;
}

static TaskChoices choices_of(Unit *unit, IrStmt *stmt) {
  TaskChoices choices = {0};
  while (stmt && stmt->kind == STMT_IF && stmt->branch.condition->kind == EXPR_VALUE &&
         !stmt->branch.then.count != !stmt->branch.otherwise.count) {
    bool taken = stmt->branch.then.count > 0;
    PUSH(&unit->arena, choices, (TaskChoice){stmt, stmt->branch.condition->var, taken});
    const IrBlock *side = ir_child(stmt, !taken);
    stmt = side->count == 1 ? side->items[0] : NULL;
  }
  return choices;
}

static TaskNode node_of(Unit *unit, IrStmt *stmt, TaskOptions options) {
  const unsigned risks = IR_KIND(STMT_CHECK) | IR_KIND(STMT_CALL) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_SORT);
  IrBlock block = ir_only(&stmt);
  Region region = region_of(stmt);
  TaskNode node = {.stmt = stmt,
                   .choices = choices_of(unit, stmt),
                   .size = estimate_size(estimate_block(unit, &region, block, options)),
                   .barrier = ir_escapes(block) || reach_contains(unit, block, IR_KIND(STMT_CLAIM)),
                   .prints = reach_contains(unit, block, IR_KIND(STMT_PRINT)),
                   .risky = ir_contains(block, risks) || ir_any_stmt(block, is_array_allocation, NULL)};
  bool awaited = estimate_is_awaited(unit, stmt, options);
  if (awaited && node.size < options.grain) node.size = options.grain;
  node.anchor = node.barrier || node.prints || awaited || estimate_is_weighty(unit, stmt, options);
  return node;
}

bool task_choices_exclude(TaskChoices first, TaskChoices second) {
  EACH (a, first)
    EACH (b, second)
      if (a->condition == b->condition && a->taken != b->taken) return true;
  return false;
}

// Bernstein's conditions for the cells and, if `whole`, the arrays too. Sections are for isl to compare.
static bool writes_any_of(const Sets *writer, const Sets *other, bool whole) {
  EACH (var, writer->effects.written)
    if ((whole || !(*var)->rank) && ir_touches(&other->effects, *var)) return true;
  return false;
}

static bool shares_data(const Sets *first, const Sets *second) {
  EACH (var, first->defined)
    if (ir_touches(&second->effects, *var)) return true;
  bool whole = first->launches || second->launches;
  return writes_any_of(first, second, whole) || writes_any_of(second, first, whole);
}

// A line is printed only once nothing before it can fail, and always if the failure comes after it. A later
// statement that is sure to stay a task need not wait, since its failure spares the tasks that lead to a
// print.
static bool keeps_output(const TaskNode *nodes, int first, int second, double grain) {
  if (nodes[second].prints) return nodes[first].anchor || nodes[first].risky;
  bool stays_task = nodes[second].anchor && nodes[second].size >= grain;
  return nodes[first].prints && nodes[second].risky && !stays_task;
}

static bool must_wait(const TaskNode *nodes, const Sets *sets, int first, int second, double grain) {
  if (nodes[first].barrier || nodes[second].barrier) return true;
  if (task_choices_exclude(nodes[first].choices, nodes[second].choices)) return false;
  return (sets[first].guards && !sets[first].source && sets[second].guarded) ||
         shares_data(&sets[first], &sets[second]) || keeps_output(nodes, first, second, grain);
}

static void link_sections(Unit *unit, IrFunction *function, IrBlock *block, TaskGraph *graph) {
  IrBlock *runs = NEW_ARRAY(&unit->arena, IrBlock, graph->count);
  for (int i = 1; i < graph->count - 1; i++) runs[i] = ir_only(&graph->nodes[i].stmt);
  Dependences found = depend_between(unit, function, block, runs, graph->count);
  EACH (each, found)
    if (!task_choices_exclude(graph->nodes[each->from_index].choices, graph->nodes[each->to_index].choices))
      graph_link(&graph->needs, each->from_index, each->to_index);
}

static void link_checks_of_results(TaskGraph *graph, const Sets *sets) {
  for (int check = 1; check < graph->count; check++) {
    if (!sets[check].source) continue;
    for (int later = check + 1; later < graph->count; later++)
      if (graph_linked(&graph->needs, sets[check].source, later)) graph_link(&graph->needs, check, later);
    graph_close(&graph->needs);
  }
}

TaskGraph task_graph_build(Unit *unit, IrFunction *function, IrBlock *block, IrBlock stmts,
                           TaskOptions options) {
  int count = stmts.count + 2;
  TaskGraph graph = {NEW_ARRAY(&unit->arena, TaskNode, count), count, graph_create(unit, count)};
  Sets *sets = NEW_ARRAY(&unit->arena, Sets, count);
  graph.nodes[0] = graph.nodes[count - 1] = (TaskNode){.barrier = true, .anchor = true};
  for (int i = 1; i < count - 1; i++) {
    sets[i] = sets_of(unit, stmts.items[i - 1], options);
    sets[i].source = guards_find_early(unit, stmts, i - 1).source + 1;
    graph.nodes[i] = node_of(unit, stmts.items[i - 1], options);
  }
  for (int second = 1; second < count; second++)
    for (int first = 0; first < second; first++)
      if (must_wait(graph.nodes, sets, first, second, options.grain)) graph_link(&graph.needs, first, second);
  link_sections(unit, function, block, &graph);
  graph_close(&graph.needs);
  link_checks_of_results(&graph, sets);
  return graph;
}
