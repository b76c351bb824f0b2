// Names the tasks of a block by their source, and adds the tests that their choices stand for.
#include "kernels/picture/net.h"

#include "frontend/ir/walk.h"

// Planning takes time in the cube of a block's length when no task is too small.
enum { MOST_STATEMENTS = 300 };

// The source of one IR statement: its statement in the block, and then those that were inlined into that.
typedef struct {
  int task;
  bool works; // it is a loop or a call
  Spans path;
} Trail;

typedef struct {
  const Picture *picture;
  Tasks tasks;
  const IrOrigin *owner;
  LIST(Trail) trails;
  Net net;
} Builder;

static Arena *arena_of(const Builder *b) { return &b->picture->unit->arena; }

static bool is_choice(const Builder *b, Span span) {
  EACH (task, b->tasks)
    EACH (choice, task->choices)
      if (choice->branch->origin && same_span(choice->branch->origin->span, span)) return true;
  return false;
}

// A par and a choice are drawn by the net itself, so what is inside them takes their place.
static void follow_origins(const Builder *b, Spans *path, const IrOrigin *origin) {
  if (!origin || origin == b->owner) return;
  follow_origins(b, path, origin->parent);
  const Node *node = outline_find(b->picture, origin->span);
  if (node && node->stmt && node->stmt->kind != AST_PAR && !is_choice(b, origin->span))
    PUSH(arena_of(b), *path, node->head);
}

// Setting a variable to zero is not worth a place in the picture.
static bool is_trifle(const Builder *b, const IrStmt *stmt) {
  const Node *node = stmt->origin ? outline_find(b->picture, stmt->origin->span) : NULL;
  if (node && node->stmt && node->stmt->kind == AST_DECLARE && !node->stmt->declare.values.count) return true;
  return stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_CHECK ||
         (stmt->kind == STMT_LET && stmt->let.var->temporary);
}

static void add_trails(Builder *b, int task, IrBlock block) {
  const unsigned work = IR_KIND(STMT_FOR) | IR_KIND(STMT_REPEAT) | IR_KIND(STMT_CALL) | IR_KIND(STMT_SORT);
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_IF || stmt->kind == STMT_SCOPE) {
      for (int c = 0; ir_child(stmt, c); c++) add_trails(b, task, *ir_child(stmt, c));
      continue;
    }
    Trail trail = {.task = task, .works = IR_KIND(stmt->kind) & work};
    if (!is_trifle(b, stmt)) follow_origins(b, &trail.path, stmt->origin);
    if (trail.path.count && stmt->kind == STMT_CALL) PUSH(arena_of(b), trail.path, stmt->span);
    if (trail.path.count) PUSH(arena_of(b), b->trails, trail);
  }
}

// How many other tasks do some of the work of one step of a trail, counting up to two.
static int count_sharers(const Builder *b, const Trail *trail, int depth) {
  int sharer = -1;
  EACH (other, b->trails) {
    if (other->task == trail->task || !other->works || depth >= other->path.count ||
        !same_span(other->path.items[depth], trail->path.items[depth]))
      continue;
    if (sharer >= 0 && sharer != other->task) return 2;
    sharer = other->task;
  }
  return sharer >= 0;
}

static void add_caption(const Builder *b, Spans *captions, Span caption) {
  EACH (known, *captions)
    if (same_span(*known, caption)) return;
  PUSH(arena_of(b), *captions, caption);
}

// A statement is shown in the task that does its work. Where several do, each names the part that it runs,
// and the statement itself is shown where it takes their results.
static Spans captions_of(const Builder *b, int task) {
  Spans captions = {0};
  EACH (trail, b->trails) {
    if (trail->task != task) continue;
    int depth = 0, sharers = count_sharers(b, trail, 0);
    if (!trail->works && sharers && (sharers == 1 || trail->path.count > 1)) continue;
    while (trail->works && depth < trail->path.count - 1 && count_sharers(b, trail, depth)) depth++;
    Span part = trail->path.items[depth];
    if (!span_contains(trail->path.items[0], part)) add_caption(b, &captions, trail->path.items[0]);
    add_caption(b, &captions, part);
  }
  return captions;
}

// Whether a block surely jumps out, given the choices from `depth` on.
static bool jumps(IrBlock block, TaskChoices choices, int depth) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    if (stmt->kind == STMT_RETURN || stmt->kind == STMT_LEAVE) return true;
    if (stmt->kind != STMT_IF || depth == choices.count) continue;
    const TaskChoice *choice = &choices.items[depth];
    if (stmt->branch.condition == choice->condition->ref &&
        jumps(*ir_child(stmt, !choice->taken), choices, depth + 1))
      return true;
  }
  return false;
}

bool net_share_choices(TaskChoices outer, TaskChoices inner, int count) {
  if (outer.count < count || inner.count < count) return false;
  for (int i = 0; i < count; i++)
    if (outer.items[i].condition != inner.items[i].condition || outer.items[i].taken != inner.items[i].taken)
      return false;
  return true;
}

bool net_covers(const Event *outer, const Event *inner) {
  return net_share_choices(outer->choices, inner->choices, outer->choices.count);
}

bool net_exclude(const Event *a, const Event *b) {
  int depth = 0;
  while (net_share_choices(a->choices, b->choices, depth + 1)) depth++;
  return depth < a->choices.count && depth < b->choices.count &&
         a->choices.items[depth].condition == b->choices.items[depth].condition;
}

int net_test_of(const Net *net, const Event *event, int depth) {
  EACH (other, net->events)
    if (other->test && other->choices.count == depth && net_covers(other, event) &&
        other->test->condition == event->choices.items[depth].condition)
      return (int)(other - net->events.items);
  return -1;
}

bool net_hands_over(const Net *net, int from, int to) {
  const Event *events = net->events.items;
  if (events[from].test || !graph_linked(&net->order, from, to) || net_exclude(&events[from], &events[to]))
    return false;
  for (int via = from + 1; via < to; via++)
    if (graph_linked(&net->order, from, via) && graph_linked(&net->order, via, to) &&
        (net_covers(&events[via], &events[from]) || net_covers(&events[via], &events[to])))
      return false;
  return true;
}

static int add_event(Builder *b, Event event) {
  PUSH(arena_of(b), b->net.events, event);
  return b->net.events.count - 1;
}

// A task with nothing to name is left out, and those after it wait for what it waits for.
static void wait_for_task(Builder *b, int event, int task, const int *event_of, bool *seen) {
  if (seen[task]) return;
  seen[task] = true;
  if (event_of[task])
    graph_link(&b->net.order, event_of[task], event);
  else
    EACH (earlier, b->tasks.items[task].after) wait_for_task(b, event, *earlier, event_of, seen);
}

static bool defines(IrStmt *stmt, void *var) { return stmt->kind == STMT_LET && stmt->let.var == var; }

// Adds the tests of a task that no earlier task has needed, and gives the innermost, or else the start.
static int add_tests(Builder *b, int task, const int *event_of) {
  Event member = {.choices = b->tasks.items[task].choices};
  int outer = 0;
  for (int depth = 0; depth < member.choices.count; depth++) {
    int test = net_test_of(&b->net, &member, depth);
    if (test < 0) {
      const TaskChoice *choice = &member.choices.items[depth];
      test = add_event(b, (Event){.choices = {member.choices.items, depth, 0}, .test = choice});
      graph_link(&b->net.order, outer, test);
      for (int decider = 0; decider <= task; decider++)
        if (ir_any_stmt(b->tasks.items[decider].stmts, defines, choice->condition))
          wait_for_task(b, test, decider, event_of, NEW_ARRAY(arena_of(b), bool, b->tasks.count));
    }
    outer = test;
  }
  return outer;
}

static bool has_fork(const Net *net) {
  for (int to = 0; to < net->events.count; to++)
    for (int from = 0; from < to; from++)
      if (!graph_linked(&net->order, from, to) &&
          !net_exclude(&net->events.items[from], &net->events.items[to]))
        return true;
  return false;
}

// `owner` is the statement that the block belongs to, or NULL for the body of a function.
static Net net_build(const Picture *picture, Tasks tasks, const IrOrigin *owner) {
  Builder b = {picture, tasks, .owner = owner};
  if (owner) b.net.owner = owner->span;
  int most = 2;
  for (int task = 0; task < tasks.count; task++) {
    add_trails(&b, task, tasks.items[task].stmts);
    most += 1 + tasks.items[task].choices.count;
  }
  b.net.order = graph_create(picture->unit, most);
  int *event_of = NEW_ARRAY(arena_of(&b), int, tasks.count); // 0 for a task that has none
  add_event(&b, (Event){0});
  for (int task = 0; task < tasks.count; task++) {
    Spans captions = captions_of(&b, task);
    if (!captions.count) continue;
    int test = add_tests(&b, task, event_of);
    TaskChoices choices = tasks.items[task].choices;
    bool leaves = choices.count && jumps(tasks.items[task].stmts, choices, 0);
    int event = add_event(&b, (Event){.choices = choices, .captions = captions, .leaves = leaves});
    graph_link(&b.net.order, test, event);
    wait_for_task(&b, event, task, event_of, NEW_ARRAY(arena_of(&b), bool, tasks.count));
    event_of[task] = event;
  }
  int end = add_event(&b, (Event){0});
  for (int event = 0; event < end; event++) graph_link(&b.net.order, event, end);
  graph_close(&b.net.order);
  b.net.forks = has_fork(&b.net);
  return b.net;
}

static Net *plan(const Picture *picture, IrFunction *function, IrBlock *block, const IrOrigin *owner) {
  TaskOptions options = {.grain = picture->unit->grain, .repeated = owner != NULL};
  bool too_long = block->count > MOST_STATEMENTS;
  Tasks whole = {&(Task){.stmts = *block}, 1, 0};
  Net net = net_build(picture, too_long ? whole : tasks_plan(picture->unit, function, block, options), owner);
  net.too_long = too_long;
  return arena_copy(&picture->unit->arena, &net, sizeof net);
}

static bool is_tested(const Net *net, const IrStmt *branch) {
  EACH (event, net->events)
    if (event->test && event->test->branch->origin == branch->origin) return true;
  return false;
}

// A loop is one task of the block around it, and its body gets a net of its own if something in it forks. So
// does a branch that was not taken apart.
static void plan_inside(Picture *picture, IrFunction *function, IrBlock block, Net *around) {
  EACH (item, block) {
    IrStmt *stmt = *item;
    const Node *node = stmt->origin ? outline_find(picture, stmt->origin->span) : NULL;
    if (!node || !node->stmt || (stmt->kind == STMT_FOR && !stmt->loop.source)) continue;
    bool is_branch = stmt->kind == STMT_IF && node->stmt->kind == AST_IF && !is_tested(around, stmt);
    for (int c = 0; ir_child(stmt, c); c++) {
      Net *net = around;
      if (is_branch || stmt->kind == STMT_FOR || stmt->kind == STMT_REPEAT) {
        net = plan(picture, function, ir_child(stmt, c), stmt->origin);
        net->title = arena_format(&picture->unit->arena, "%s %s", c ? "the else of" : "inside",
                                  dot_caption(picture, node->head));
        if (net->forks) PUSH(&picture->unit->arena, picture->nets, net);
      }
      plan_inside(picture, function, *ir_child(stmt, c), net);
    }
  }
}

void net_plan_all(Picture *picture) {
  IrFunctions functions = ir_reachable(picture->unit, picture->explainer->entry);
  EACH (item, functions) {
    IrFunction *function = *item;
    bool repeated = false;
    EACH (other, functions) repeated |= other < item && same_span((*other)->span, function->span);
    if (repeated) continue;
    Net *net = plan(picture, function, &function->body, NULL);
    net->title = function->name;
    PUSH(&picture->unit->arena, picture->nets, net);
    plan_inside(picture, function, function->body, net);
  }
}
