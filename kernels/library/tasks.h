// Tasks as generated host code starts them. The runtime decides which runs next and where, and this file
// gives it OpenMP's threads, so that a program with no tasks links none. DOALL_GRAIN is the least work for a
// task.
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_num_threads() 1
#endif

// ThreadSanitizer cannot see into OpenMP's library, so it is told the two things that OpenMP promises: a task
// starts after it is made, and ends before its team does. The flag `abandoned` guards no data, and elsewhere
// a volatile read of it leaves the loop around it more free than an atomic one.
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define DOALL_OPENMP static __attribute__((no_sanitize("thread")))
#define DOALL_BEFORE(event) __tsan_release(event)
#define DOALL_AFTER(event) __tsan_acquire(event)
#define DOALL_ABANDONED(call) __atomic_load_n(&(call)->abandoned, __ATOMIC_RELAXED)
#else
#define DOALL_OPENMP static
#define DOALL_BEFORE(event)
#define DOALL_AFTER(event)
#define DOALL_ABANDONED(call) (*(const volatile int *)&(call)->abandoned)
#endif
#define DOALL_TASK_START(team) (team)
#define DOALL_TEAM_END(team) ((char *)(team) + 1)

// A task gives up when the application stops the call, or when a failure has made it needless.
#undef DOALL_POLL
#define DOALL_POLL() (*run->call->stop | DOALL_ABANDONED(run->call) ? doall_give_up(run) : (void)0)

// Timing decides whether code runs as a task or in line, so both must round alike. This keeps the C compiler
// from fusing a product on one side of a task's edge with a sum on the other.
#if defined __x86_64__
#define DOALL_EDGE(number) __asm__("" : "+x"(number))
#elif defined __aarch64__
#define DOALL_EDGE(number) __asm__("" : "+w"(number))
#else
#define DOALL_EDGE(number) __asm__("" : "+g"(number))
#endif

// An update of an integer that other tasks may be updating too. `combined` is in terms of `a` and `b`.
#define DOALL_ATOMIC_HOST(name, T, combined)                                                                 \
  static inline void name(T *place, T b) {                                                                   \
    T a = __atomic_load_n(place, __ATOMIC_RELAXED);                                                          \
    while (!__atomic_compare_exchange_n(place, &a, combined, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))      \
      continue;                                                                                              \
  }

typedef void doall_tasks(doall_run *run, uintptr_t limit, void *frame, int task);

typedef struct {
  doall_fork plan;
  doall_tasks *body;
  void *frame;
  const doall_site *sites;
} doall_forking;

static bool doall_run_task(doall_call *call, const doall_fork *plan, int task) {
  const doall_forking *forking = (const doall_forking *)plan;
  doall_run run = {.call = call, .sites = forking->sites};
  if (setjmp(run.failed)) return false;
  forking->body(&run, (uintptr_t)call->stack_limit, forking->frame, task);
  return true;
}

DOALL_OPENMP void doall_gather(int threads, void (*lead)(void *, int), void *team) {
#pragma omp parallel num_threads(threads)
#pragma omp master
  lead(team, omp_get_num_threads());
  DOALL_AFTER(DOALL_TEAM_END(team));
}

DOALL_OPENMP void doall_offer(void (*serve)(void *), void *team) {
  DOALL_BEFORE(DOALL_TASK_START(team));
#pragma omp task
  {
    DOALL_AFTER(DOALL_TASK_START(team));
    serve(team);
    DOALL_BEFORE(DOALL_TEAM_END(team));
  }
}

// Whether the fork with this number should be made, rather than run in line.
static inline bool doall_forks(doall_run *run, int number) {
  if (run->call->share < 2 || run->forks[number].rest-- > 0) return false;
  run->forking = &run->forks[number];
  return true;
}

// A fork that turns out to be too small rests, for longer the more often it has been met.
static __attribute__((noinline)) void doall_fork_tasks(doall_run *run, doall_tasks *body, void *frame,
                                                       int count, const doall_task *tasks) {
  const double operations_in_nanosecond = 4;
  doall_forking forking = {
      {count, tasks, doall_run_task, doall_gather, doall_offer}, body, frame, run->sites};
  doall_history *history = run->forking;
  doall_require(run, run->call->fork(run->call, &forking.plan));
  history->small = forking.plan.overlap * operations_in_nanosecond < DOALL_GRAIN ? history->small + 1 : 0;
  history->rest = history->small / 4;
  history->small += history->rest;
}

DOALL_SERVICE void doall_in_order(doall_run *run, uintptr_t limit, doall_tasks *body, void *frame,
                                  int count) {
  for (int task = 0; task < count; task++) body(run, limit, frame, task);
}
