// Uses two libraries of one source, `one` and `two`, on one context. It is C and C++ at once.
#include "one.h"
#include "two.h"

#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                                     \
  if (!(condition)) {                                                                                        \
    fprintf(stderr, "line %d failed: %s\n", __LINE__, doall_error_message(error));                           \
    exit(1);                                                                                                 \
  }

static void pass_scalars(one_module *one, two_module *two, doall_error *error) {
  int32_t total = 0;
  CHECK(one_module_(one, 1, 2, 3, 4, 5, 6, 7, &total, error) && total == 28);
  double sum = 0;
  bool flag = false;
  CHECK(two_module_create_(two, -1, 65535, false, 10, &sum, &flag, error) && sum == 65544 && flag);
  int64_t counter = 41;
  CHECK(one_t_(one, &counter, &flag, error) && counter == 42 && !flag);
  CHECK(two_nothing(two, error));
}

static void pass_arrays(one_module *one, two_module *two, doall_error *error) {
  doall_array *down = NULL;
  int64_t picked = -1;
  CHECK(one_ramp(one, 5, NULL, &down, error) && two_pick(two, down, 1, &picked, error) && picked == 3);
  CHECK(!two_pick(two, down, 5, &picked, error) && picked == 3 && error->status == DOALL_RUN_FAILED);
  CHECK(strstr(doall_error_message(error), "awkward.doall:"));
  doall_error_clear(error);
  CHECK(!one_pick(one, NULL, 0, &picked, error) && error->status == DOALL_BAD_INPUT);
  doall_error_clear(error);
  doall_array_release(down);
}

// Each step passes on the NULL of the one before, and the first failure is the one that is kept.
static void fail_in_a_chain(doall_error *error) {
  int64_t shape[] = {1}, element = 0, picked = 0;
  one_module *one = one_module_create(NULL, error);
  doall_array *array = doall_array_wrap(NULL, DOALL_I64, 1, shape, &element, error);
  CHECK(!one && !array && !doall_array_create(NULL, DOALL_I64, 1, shape, error));
  CHECK(!one_pick(one, array, 0, &picked, error) && strstr(doall_error_message(error), "context is NULL"));
  doall_error_clear(error);
}

int main(void) {
  doall_error record = {DOALL_OK, NULL}, *error = &record;
  fail_in_a_chain(error);
  doall_context *context = doall_context_create(NULL, error);
  CHECK(context);
  one_module *one = one_module_create(context, error);
  two_module *two = two_module_create(context, error);
  CHECK(one && two);
  // The modules keep it alive.
  doall_context_release(context);
  pass_scalars(one, two, error);
  pass_arrays(one, two, error);
  one_module_release(one);
  two_module_release(two);
  return 0;
}
