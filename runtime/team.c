#include "runtime/team.h"

#include "runtime/clock.h"
#include "runtime/fork.h"
#include "runtime/stack.h"

// Each task of a fork gets an equal part of its share, and code with no share left does not fork. A task that
// another thread has to take shows that there were too few, so it earns more for the time that it has waited.
enum { SHARE_OF_THREAD = 128, NANOSECONDS_TO_EARN = 50000 };

typedef struct Team {
  Call *call;
  doall_fork *outermost;
  bool succeeded;
  pthread_mutex_t turn;
  pthread_mutex_t lock; // of what follows, and of every fork
  pthread_cond_t changed;
  Fork *forks; // the oldest first, since their tasks are the largest
  int idle;    // threads that have no OpenMP task
} Team;

int64_t team_first_share(int threads) { return threads > 1 ? (int64_t)threads * SHARE_OF_THREAD : 0; }

// A fork with a ready task, within `outer` unless that is NULL.
static Fork *find_ready(const Team *team, const Fork *outer) {
  Fork *fork = team->forks;
  while (fork && !(fork->ready && fork_is_within(fork, outer))) fork = fork->next;
  return fork;
}

static void serve(void *team);

// Gives up the lock, and tells the other threads of any task that is left for them.
static void unlock_and_offer(Team *team) {
  bool ready = find_ready(team, NULL), offers = ready && team->idle > 0;
  team->idle -= offers;
  if (ready) pthread_cond_broadcast(&team->changed);
  pthread_mutex_unlock(&team->lock);
  if (offers) team->outermost->offer(serve, team);
}

static int64_t share_of_task(const Team *team, const Fork *fork, bool stolen) {
  int64_t earned = stolen ? (clock_nanoseconds() - fork->started) / NANOSECONDS_TO_EARN : 0;
  int64_t share = (earned > fork->share ? earned : fork->share) / fork->plan->count;
  return share < team->call->services.share ? share : team->call->services.share;
}

static bool fork_in_task(doall_call *services, doall_fork *plan);

// The caller holds the lock, which is given up while the task runs.
static void run_task(Team *team, Fork *fork, const char *stack_limit, bool stolen) {
  Running running = {.team = team};
  doall_call *services = &running.task.services;
  task_start(&running.task, team->call, &team->turn);
  services->stack_limit = stack_limit;
  services->share = share_of_task(team, fork, stolen);
  services->fork = fork_in_task;
  int task = fork_take(fork, &running);
  unlock_and_offer(team);

  int64_t start = clock_nanoseconds();
  bool succeeded = fork->plan->run(services, fork->plan, task);
  int64_t own = clock_nanoseconds() - start - running.waited;
  running.effort = (Effort){running.effort.total + own, running.effort.longest + own};
  task_end(&running.task);

  pthread_mutex_lock(&team->lock);
  fork_finish(fork, task, succeeded);
  if (!fork->unfinished || fork->ready) pthread_cond_broadcast(&team->changed);
}

typedef struct {
  Team *team;
  const char *stack_limit;
} Server;

static void take_sparks(void *state) {
  const Server *server = state;
  Team *team = server->team;
  pthread_mutex_lock(&team->lock);
  for (Fork *fork = find_ready(team, NULL); fork; fork = find_ready(team, NULL))
    run_task(team, fork, server->stack_limit, true);
  team->idle++;
  pthread_mutex_unlock(&team->lock);
}

// The body of an OpenMP task. Without memory for a stack it leaves the sparks to the threads that forked.
static void serve(void *team) {
  Server server = {team, NULL};
  if (!server.team->call->function->program->recursive) {
    take_sparks(&server);
    return;
  }
  void *stack = stack_create();
  if (!stack) return;
  server.stack_limit = stack_limit(stack);
  stack_run(stack, take_sparks, &server);
  stack_release(stack);
}

static Fork **link_to(Team *team, const Fork *fork) {
  Fork **link = &team->forks;
  while (*link != fork) link = &(*link)->next;
  return link;
}

// The caller holds the lock.
static void join(Team *team, Fork *fork, const char *stack_limit) {
  *link_to(team, NULL) = fork;
  while (fork->unfinished) {
    Fork *ready = find_ready(team, fork);
    if (ready)
      run_task(team, ready, stack_limit, ready != fork);
    else
      pthread_cond_wait(&team->changed, &team->lock);
  }
  *link_to(team, fork) = fork->next;
}

// `owner` is the task that forks, if one does.
static bool run_fork(Team *team, Running *owner, doall_fork *plan) {
  doall_call *services = owner ? &owner->task.services : &team->call->services;
  Spark sparks[plan->count + 1];
  Fork fork;
  fork_start(&fork, plan, sparks);
  fork.owner = owner;
  fork.share = services->share;
  fork.started = clock_nanoseconds();

  pthread_mutex_lock(&team->lock);
  fork.failed = services->abandoned;
  if (owner) owner->inner = &fork;
  if (!fork.failed) join(team, &fork, services->stack_limit);
  if (owner) owner->inner = NULL;
  pthread_mutex_unlock(&team->lock);

  plan->overlap = fork.effort.total - fork.effort.longest;
  array_hand_over(&fork.owned, owner ? &owner->task.owned : &team->call->owned);
  if (owner) {
    owner->waited += clock_nanoseconds() - fork.started;
    owner->effort =
        (Effort){owner->effort.total + fork.effort.total, owner->effort.longest + fork.effort.longest};
  }
  return !fork.failed;
}

static bool fork_in_task(doall_call *services, doall_fork *plan) {
  Running *running = (Running *)services;
  return run_fork(running->team, running, plan);
}

static void lead(void *state, int threads) {
  Team *team = state;
  team->idle = threads - 1;
  team->succeeded = run_fork(team, NULL, team->outermost);
}

bool team_fork(doall_call *services, doall_fork *plan) {
  Team team = {.call = (Call *)services,
               .outermost = plan,
               .turn = PTHREAD_MUTEX_INITIALIZER,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .changed = PTHREAD_COND_INITIALIZER};
  plan->gather(team.call->context->threads, lead, &team);
  pthread_cond_destroy(&team.changed);
  pthread_mutex_destroy(&team.lock);
  pthread_mutex_destroy(&team.turn);
  return team.succeeded;
}
