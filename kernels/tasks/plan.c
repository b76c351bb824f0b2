// Partitions the statements of a block into tasks.
//
// Each anchor starts a group, and every other statement joins the earliest group that it can. Groups then
// merge wherever that loses no parallelism, and small ones wherever they start together. Those that are still
// too small lose their anchors, and it all begins again.
#include "frontend/depend/between.h"
#include "kernels/tasks/planner.h"

typedef struct {
  int anchor; // its first, or -1
  double size;
  bool fixed; // it holds a barrier or a print
  bool checks;
  int predecessors, successors;
} Group;

typedef struct {
  Unit *unit;
  TaskGraph graph;
  double grain;
  int *group_of; // for each node, the number of a node of its group, the same for all of them
  Group *groups;
  IrIndices live;         // the numbers of the groups
  Graph order, essential; // between groups: the closure, and the links that no path implies
} Partition;

static bool needs(const Partition *p, int later, int earlier) {
  return graph_linked(&p->graph.needs, earlier, later);
}

// Whether a node that is not an anchor can start exactly when an earlier node is over.
static bool starts_with(const Partition *p, int node, int earlier) {
  for (int k = 0; k < node; k++)
    if (p->graph.nodes[k].anchor && needs(p, node, k) != (k == earlier || needs(p, earlier, k))) return false;
  return true;
}

static void gather(Partition *p) {
  for (int node = 0; node < p->graph.count; node++) {
    int *group = &p->group_of[node];
    *group = p->graph.nodes[node].anchor ? node : 0;
    while (*group < node && (p->group_of[*group] != *group || !starts_with(p, node, *group))) ++*group;
  }
}

static void describe_groups(Partition *p) {
  p->live.count = 0;
  for (int i = 0; i < p->graph.count; i++) {
    p->groups[i] = (Group){.anchor = -1};
    if (p->group_of[i] == i) PUSH(&p->unit->arena, p->live, i);
  }
  for (int i = 0; i < p->graph.count; i++) {
    const TaskNode *node = &p->graph.nodes[i];
    Group *group = &p->groups[p->group_of[i]];
    if (node->anchor && group->anchor < 0) group->anchor = i;
    if (node->anchor) group->size += node->size;
    group->checks |= node->stmt && ir_contains(ir_only(&p->graph.nodes[i].stmt), IR_KIND(STMT_CHECK));
    group->fixed |= node->barrier || node->prints;
  }
}

static bool is_implied(const Partition *p, int from, int to) {
  EACH (via, p->live)
    if (graph_linked(&p->order, from, *via) && graph_linked(&p->order, *via, to)) return true;
  return false;
}

static void survey(Partition *p) {
  describe_groups(p);
  p->order = graph_create(p->unit, p->graph.count);
  p->essential = graph_create(p->unit, p->graph.count);
  for (int later = 0; later < p->graph.count; later++)
    for (int earlier = 0; earlier < later; earlier++)
      if (needs(p, later, earlier) && p->group_of[earlier] != p->group_of[later])
        graph_link(&p->order, p->group_of[earlier], p->group_of[later]);
  graph_close(&p->order);
  EACH (from, p->live)
    EACH (to, p->live) {
      if (!graph_linked(&p->order, *from, *to) || is_implied(p, *from, *to)) continue;
      graph_link(&p->essential, *from, *to);
      p->groups[*from].successors++;
      p->groups[*to].predecessors++;
    }
}

static void merge(Partition *p, int one, int other) {
  int kept = p->group_of[one], dropped = p->group_of[other];
  for (int node = 0; node < p->graph.count; node++)
    if (p->group_of[node] == dropped) p->group_of[node] = kept;
}

static TaskChoices choices_of(const Partition *p, int group) {
  return p->groups[group].anchor < 0 ? (TaskChoices){0} : p->graph.nodes[p->groups[group].anchor].choices;
}

static bool same_choices(TaskChoices a, TaskChoices b) {
  for (int i = 0; i < a.count && a.count == b.count; i++)
    if (a.items[i].condition != b.items[i].condition || a.items[i].taken != b.items[i].taken) return false;
  return a.count == b.count;
}

// A group with no anchor can wait for the other inputs of the next, unless it holds a check: they may never
// come.
static bool is_trifle(const Partition *p, int from, int to) {
  return p->groups[from].anchor < 0 && (!p->groups[from].checks || p->groups[to].predecessors == 1);
}

static bool merge_sequences(Partition *p) {
  bool merged = false;
  EACH (from, p->live)
    EACH (to, p->live) {
      if (!graph_linked(&p->essential, *from, *to) || p->groups[*from].successors > 1) continue;
      bool follows =
          p->groups[*to].predecessors == 1 && same_choices(choices_of(p, *from), choices_of(p, *to));
      if (!follows && !is_trifle(p, *from, *to)) continue;
      merge(p, *from, *to);
      merged = true;
    }
  return merged;
}

static bool is_small(const Partition *p, int number) {
  const Group *group = &p->groups[number];
  return group->anchor >= 0 && !group->fixed && group->size < p->grain;
}

static bool start_together(const Partition *p, int one, int other) {
  EACH (earlier, p->live)
    if (graph_linked(&p->order, *earlier, one) != graph_linked(&p->order, *earlier, other)) return false;
  return true;
}

static bool merge_small(Partition *p) {
  bool merged = false;
  EACH (one, p->live)
    EACH (other, p->live) {
      if (other <= one || p->group_of[*one] != *one || p->group_of[*other] != *other || !is_small(p, *one) ||
          !is_small(p, *other) || !start_together(p, *one, *other))
        continue;
      p->groups[*one].size += p->groups[*other].size;
      merge(p, *one, *other);
      merged = true;
    }
  return merged;
}

static bool dissolve_small(Partition *p) {
  bool dissolved = false;
  for (int node = 0; node < p->graph.count; node++) {
    if (!is_small(p, p->group_of[node])) continue;
    p->graph.nodes[node].anchor = false;
    dissolved = true;
  }
  return dissolved;
}

// Of the groups that have not been listed and wait for none that has not, the first in the source; or -1.
static int next_group(const Partition *p, const bool *listed) {
  int best = -1;
  EACH (group, p->live) {
    bool ready = !listed[*group];
    EACH (earlier, p->live) ready &= listed[*earlier] || !graph_linked(&p->order, *earlier, *group);
    if (ready && (best < 0 || p->groups[*group].anchor < p->groups[best].anchor)) best = *group;
  }
  return best;
}

// `numbers` are the groups of the tasks before it.
static Task task_of(const Partition *p, int group, IrIndices numbers) {
  Task task = {.choices = choices_of(p, group), .alone = true};
  for (int i = 0; i < p->graph.count; i++) {
    const TaskNode *node = &p->graph.nodes[i];
    if (p->group_of[i] != group || !node->stmt) continue;
    PUSH(&p->unit->arena, task.stmts, node->stmt);
    task.prints |= node->prints;
  }
  for (int i = 0; i < numbers.count; i++)
    if (graph_linked(&p->essential, numbers.items[i], group)) PUSH(&p->unit->arena, task.after, i);
  EACH (other, p->live) {
    if (*other == group || graph_linked(&p->order, *other, group) || graph_linked(&p->order, group, *other))
      continue;
    task.alone = false;
    task.overlaps |= p->groups[group].size >= p->grain && p->groups[*other].size >= p->grain &&
                     !task_choices_exclude(task.choices, choices_of(p, *other));
  }
  return task;
}

static Tasks list_tasks(const Partition *p) {
  Tasks tasks = {0};
  IrIndices numbers = {0};
  bool *listed = NEW_ARRAY(&p->unit->arena, bool, p->graph.count);
  for (int group = next_group(p, listed); group >= 0; group = next_group(p, listed)) {
    listed[group] = true;
    Task task = task_of(p, group, numbers);
    if (!task.stmts.count) continue;
    PUSH(&p->unit->arena, tasks, task);
    PUSH(&p->unit->arena, numbers, group);
  }
  return tasks;
}

Tasks tasks_plan(Unit *unit, IrFunction *function, IrBlock *block, TaskOptions options) {
  IrBlock stmts = ir_clone(unit, *block, NULL);
  depend_flatten_pars(unit, &stmts);
  split_branches(unit, &stmts, options);
  if (!function->overlapping) rename_storage(unit, &stmts, options);
  guards_check_early(unit, &stmts);
  Partition p = {unit, task_graph_build(unit, function, block, stmts, options), .grain = options.grain};
  p.group_of = NEW_ARRAY(&unit->arena, int, p.graph.count);
  p.groups = NEW_ARRAY(&unit->arena, Group, p.graph.count);
  do {
    gather(&p);
    do survey(&p);
    while (merge_sequences(&p) || merge_small(&p));
  } while (dissolve_small(&p));
  return list_tasks(&p);
}
