// The runtime's services as generated host code calls them. A failure jumps straight back to the caller of
// the entry point, since the runtime releases what the call owns, so no call needs a test after it.
#include <setjmp.h>

// How a fork has fared lately.
typedef struct {
  i64 small; // how often it has been met since it last paid
  i64 rest;  // how often it is still to run in line
} doall_history;

// Each task has its own. DOALL_FORKS is the number of places that fork.
typedef struct {
  doall_call *call;
  const doall_site *sites;
  jmp_buf failed;
  doall_history forks[DOALL_FORKS], *forking;
} doall_run;

#define DOALL_SERVICE static __attribute__((unused))

// Each call raises the limit a little, so endless recursion fails even when the C compiler makes it a loop.
#define DOALL_TOO_DEEP(limit) ((uintptr_t)__builtin_frame_address(0) < (limit))
#define DOALL_DEEPER(limit) ((limit) + 16)

#define DOALL_ARRAY(handle, modes)                                                                           \
  { .array = (handle), .mode = (modes) }
#define DOALL_SCALAR(T, scalar)                                                                              \
  { .size = sizeof(T), .value.T = (scalar) }

DOALL_SERVICE void doall_require(doall_run *run, bool succeeded) {
  if (!succeeded) longjmp(run->failed, 1);
}

DOALL_SERVICE __attribute__((cold, noinline, noreturn)) void doall_stop(doall_run *run, int site, i64 a,
                                                                        i64 b, i64 c, i64 d, i64 e, i64 f) {
  run->call->fail(run->call, &run->sites[site], (i64[DOALL_SITE_VALUES]){a, b, c, d, e, f});
  longjmp(run->failed, 1);
}
#define DOALL_FAIL(...) DOALL_FAIL_WITH(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define DOALL_FAIL_WITH(site, a, b, c, d, e, f, ...) doall_stop(run, site, a, b, c, d, e, f)

DOALL_SERVICE __attribute__((cold, noinline, noreturn)) void doall_give_up(doall_run *run) {
  longjmp(run->failed, 1);
}
#define DOALL_POLL() (*run->call->stop ? doall_give_up(run) : (void)0)

DOALL_SERVICE doall_array *doall_create(doall_run *run, int site, doall_type type, int rank,
                                        const i64 *shape) {
  doall_array *array = run->call->create(run->call, &run->sites[site], type, rank, shape);
  doall_require(run, array);
  return array;
}

DOALL_SERVICE void doall_release(doall_run *run, doall_array *array) { run->call->release(run->call, array); }

DOALL_SERVICE void *doall_acquire(doall_run *run, doall_array *array, int mode) {
  void *elements = run->call->acquire(run->call, array, mode);
  doall_require(run, elements);
  return elements;
}

DOALL_SERVICE void doall_launch(doall_run *run, int kernel, i64 groups, int group_size, int count,
                                const doall_argument *arguments) {
  doall_require(run, run->call->launch(run->call, kernel, groups, group_size, arguments, count));
}

static void doall_body(doall_run *run, uintptr_t limit, doall_value *arguments, doall_value *results)
    __attribute__((noinline));

static bool doall_start(doall_call *call, const doall_program *program, doall_value *arguments,
                        doall_value *results) {
  doall_run run = {.call = call, .sites = program->sites};
  if (setjmp(run.failed)) return false;
  doall_body(&run, (uintptr_t)call->stack_limit, arguments, results);
  return true;
}
