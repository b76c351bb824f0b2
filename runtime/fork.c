#include "runtime/fork.h"

// A task with more work than this may as well never end.
static const double endless_work = 1e11;

void fork_start(Fork *fork, const doall_fork *plan, Spark *sparks) {
  *fork = (Fork){.plan = plan, .sparks = sparks, .unfinished = plan->count};
  for (int i = 0; i < plan->count; i++) {
    sparks[i] = (Spark){.waiting = plan->tasks ? plan->tasks[i].after_count : 0};
    fork->ready += sparks[i].waiting == 0;
  }
  for (int i = plan->count - 1; plan->tasks && i >= 0; i--) {
    const doall_task *task = &plan->tasks[i];
    sparks[i].urgency += task->work;
    for (int k = 0; k < task->after_count; k++)
      if (sparks[task->after[k]].urgency < sparks[i].urgency)
        sparks[task->after[k]].urgency = sparks[i].urgency;
  }
}

// The most urgent task goes first. But one that may never end must not keep an earlier one from its failure.
static int choose(const Fork *fork) {
  const doall_task *tasks = fork->plan->tasks;
  if (!tasks) return fork->plan->count - fork->ready;
  int earliest = 0;
  bool led = false;
  for (; fork->sparks[earliest].waiting != 0; earliest++) led |= fork->sparks[earliest].running != NULL;
  int best = earliest;
  for (int i = earliest + 1; i < fork->plan->count; i++)
    if (fork->sparks[i].waiting == 0 && fork->sparks[i].urgency > fork->sparks[best].urgency) best = i;
  return led || (!tasks[best].open && tasks[best].work < endless_work) ? best : earliest;
}

int fork_take(Fork *fork, Running *running) {
  int task = choose(fork);
  fork->sparks[task].waiting = -1;
  fork->sparks[task].running = running;
  fork->ready--;
  running->fork = fork;
  return task;
}

// Drops the tasks from number `first` on, and tells those of them that have started to give up.
static void abandon(Fork *fork, int first) {
  fork->failed = true;
  for (Spark *spark = fork->sparks + first; spark < fork->sparks + fork->plan->count; spark++) {
    fork->ready -= spark->waiting == 0;
    fork->unfinished -= spark->waiting >= 0;
    spark->waiting = -1;
    if (!spark->running) continue;
    __atomic_store_n(&spark->running->task.services.abandoned, 1, __ATOMIC_RELAXED);
    if (spark->running->inner) abandon(spark->running->inner, 0);
  }
}

// In order, the lines of the earlier tasks would have been printed before a failure.
static int first_needless(const doall_task *tasks, int failed) {
  while (tasks && failed > 0 && !tasks[failed - 1].prints) failed--;
  return tasks ? failed : 0;
}

void fork_finish(Fork *fork, int task, bool succeeded) {
  const doall_task *tasks = fork->plan->tasks;
  Running *running = fork->sparks[task].running;
  fork->sparks[task].running = NULL;
  fork->unfinished--;
  fork->effort.total += running->effort.total;
  if (fork->effort.longest < running->effort.longest) fork->effort.longest = running->effort.longest;
  array_hand_over(&running->task.owned, &fork->owned);
  if (!succeeded) abandon(fork, first_needless(tasks, task));
  for (int later = task + 1; tasks && later < fork->plan->count; later++)
    for (int k = 0; k < tasks[later].after_count; k++)
      if (tasks[later].after[k] == task && fork->sparks[later].waiting > 0)
        fork->ready += --fork->sparks[later].waiting == 0;
}

bool fork_is_within(const Fork *fork, const Fork *outer) {
  while (fork && fork != outer) fork = fork->owner ? fork->owner->fork : NULL;
  return fork == outer;
}
