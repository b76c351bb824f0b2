// The parts of tuning that no clock affects. With the arguments FILE SETTINGS, it instead stores a tuning as
// if it had won under the GPU mapping.
#include "kernels/driver/compile.h"
#include "kernels/driver/machine.h"
#include "kernels/tune/rig.h"
#include "kernels/tune/search.h"
#include "kernels/tune/stored.h"
#include "runtime/cache.h"
#include "tests/c/expect.h"

// Only a change of both settings at once makes this any less.
static int cost(const Tuning *tuning) {
  int group = tuning_get(tuning, SETTING_GROUP), run = tuning_get(tuning, SETTING_RUN);
  return group * run == 1024 ? group : 1000;
}

static void test_search_follows_a_valley(void) {
  static Search search = {.matters = {[SETTING_GROUP] = true, [SETTING_RUN] = true}, .group_limit = 256};
  for (Tuning candidate; search_next(&search, &candidate);) {
    EXPECT(tuning_is_valid(&candidate, search.group_limit));
    if (cost(&candidate) < cost(&search.best)) search.best = candidate;
  }
  char text[DOALL_TUNING_TEXT];
  stored_text(text, &search.best);
  EXPECT(strcmp(text, "group=64,run=16") == 0);
}

static bool wins(int rounds, double time, int losses) {
  Duel duel = {.rounds = rounds};
  for (int round = 0; round < rounds; round++) {
    duel.holder[round] = 1;
    duel.challenger[round] = round < losses ? 2 : time;
  }
  return search_is_won(&duel);
}

static void test_a_winner_is_clearly_faster(void) {
  EXPECT(wins(7, 0.9, 1) && wins(21, 0.9, 3));
  EXPECT(!wins(7, 0.9, 2) && !wins(21, 0.5, 4) && !wins(21, 0.99, 0) && !wins(2, 0.5, 0));
}

// Programs that differ in a constant stand for a right candidate and a wrong one.
static bool agrees(const char *define) {
  doall_error error = {0};
  doall_context *context = doall_context_create(&(doall_context_options){.device = "interp"}, &error);
  doall_compile_options options = {
      .text = "const A = 1.0 const K = 1 const N = 1\n"
              "fn f(inout x: f32[n]) -> (k: i64, y: bool[?]) { x += A return K, [true for i in 0..N] }"};
  doall_module *standard = doall_compile(context, &options, &error);
  options.defines = &define;
  options.define_count = 1;
  doall_module *other = doall_compile(context, &options, &error);
  float x[] = {1, 2};
  doall_value argument = {.array = doall_array_wrap(context, DOALL_F32, 1, (int64_t[]){2}, x, &error)};
  Rig rig;
  EXPECT(standard && other && rig_start(&rig, context, standard, &argument, &error));
  EXPECT(rig_time(&rig, other, &error) >= 0 && x[0] == 1);
  bool same = rig_agrees(&rig, &error);
  rig_release(&rig);
  doall_array_release(argument.array);
  doall_module_release(standard);
  doall_module_release(other);
  doall_context_release(context);
  return same;
}

static void store(const char *path, const char *settings) {
  doall_error error = {0};
  doall_prepare_process(0, false);
  doall_context *context = doall_context_create(NULL, &error);
  EXPECT(context != NULL);
  const doall_device *device = doall_context_device(context);
  Aim aim = {machine_target(device, DOALL_MAPPING_GPU), device, false};
  Translation translation;
  doall_module *module = compile_to_text(&(doall_compile_options){.path = path}, &aim, &translation, &error);
  EXPECT(module && translation.tuning_path);
  cache_write(translation.tuning_path, settings, strlen(settings) + 1);
  doall_module_release(module);
  doall_context_release(context);
}

int main(int count, char **words) {
  if (count == 3) {
    store(words[1], words[2]);
    return 0;
  }
  test_search_follows_a_valley();
  test_a_winner_is_clearly_faster();
  EXPECT(agrees("A=1.000001") && !agrees("A=1.01") && !agrees("K=2") && !agrees("N=2"));
  return 0;
}
