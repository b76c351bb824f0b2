// doall_tune: finds the settings that change a program, lets candidates challenge the best so far while the
// budget lasts, and stores the last of those if it beats the defaults in a longer duel.
#include "doall/tune.h"

#include "kernels/driver/compile.h"
#include "kernels/driver/machine.h"
#include "kernels/tune/rig.h"
#include "kernels/tune/search.h"
#include "kernels/tune/stored.h"
#include "runtime/error.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIAL_ROUNDS = 7 };

// A candidate that is this much slower in its first round gets no second.
static const double hopeless = 1.3;
// The last duel gets at most this share of the budget, unless even a short one needs more.
static const double last_share = 0.25;

typedef struct {
  doall_context *context;
  const doall_compile_options *compile;
  const doall_tune_options *options;
  Target target;
  char path[PATH_MAX]; // of the stored tuning
  double start;
  double trial_seconds,
      round_seconds; // the longest trial so far, and a round of the defaults against themselves
  Search search;
  Rig rig;
  doall_module *standard, *best;    // the same until some candidate wins
  uint64_t codes[SEARCH_LIMIT + 1]; // those that have been tried, starting with the defaults'
  int code_count;
  doall_tuning *outcome;
} Tuner;

static Aim aim_with(const Tuner *tuner, const Tuning *tuning) {
  Aim aim = {tuner->target, doall_context_device(tuner->context), true};
  aim.target.tuning = *tuning;
  return aim;
}

// A hash of the code that a tuning gives, or 0 after an error. This needs no C compiler, so it is cheap.
static uint64_t hash_code(Tuner *tuner, const Tuning *tuning, doall_error *error) {
  Aim aim = aim_with(tuner, tuning);
  Translation translation;
  doall_module *module = compile_to_text(tuner->compile, &aim, &translation, error);
  if (!module) return 0;
  if (translation.tuning_path) snprintf(tuner->path, sizeof tuner->path, "%s", translation.tuning_path);
  // The host's code holds the text of the kernels.
  uint64_t hash = XXH3_64bits(translation.emitted.host, strlen(translation.emitted.host)) | 1;
  doall_module_release(module);
  return hash;
}

static int extreme_value(Setting setting, bool last) {
  const int *value = tuning_info(setting)->values;
  while (last && value[1]) value++;
  return *value;
}

// Whether the code changes when the settings from `first` up to `end` all take their least or greatest
// values.
static bool changes_code(Tuner *tuner, Setting first, Setting end) {
  bool changes = false;
  for (int last = 0; last < 2 && !changes; last++) {
    Tuning tuning = {0};
    for (Setting setting = first; setting < end; setting++)
      tuning.values[setting] = extreme_value(setting, last);
    doall_error ignored = {0};
    changes = hash_code(tuner, &tuning, &ignored) != tuner->codes[0];
    doall_error_clear(&ignored);
  }
  return changes;
}

static double time_left(const Tuner *tuner) { return tuner->options->budget - (rig_clock() - tuner->start); }

// Most settings are for kinds of loop that a program does not have, so whole ranges are ruled out at once.
static void find_settings(Tuner *tuner, Setting first, Setting end) {
  while (first < end && tuning_info(first)->mapping != tuner->target.mapping) first++;
  while (first < end && tuning_info(end - 1)->mapping != tuner->target.mapping) end--;
  if (first == end) return;
  if (time_left(tuner) <= 0) tuner->outcome->finished = false;
  if (!tuner->outcome->finished || !changes_code(tuner, first, end)) return;
  if (end - first == 1) {
    tuner->search.matters[first] = true;
    tuner->outcome->setting_count++;
    return;
  }
  find_settings(tuner, first, (first + end) / 2);
  find_settings(tuner, (first + end) / 2, end);
}

static void report(const Tuner *tuner, const Tuning *tuning, doall_verdict verdict, double seconds) {
  char text[DOALL_TUNING_TEXT];
  stored_text(text, tuning);
  doall_trial trial = {text, verdict, seconds, rig_clock() - tuner->start};
  if (tuner->options->progress) tuner->options->progress(tuner->options->user, &trial);
}

// The two take turns at going first, since that one may find the caches colder.
static bool run_duel(Tuner *tuner, doall_module *holder, doall_module *challenger, int rounds, Duel *duel,
                     doall_error *error) {
  for (*duel = (Duel){0}; duel->rounds < rounds && !search_is_lost(duel, rounds);) {
    int round = duel->rounds++;
    if (round % 2 == 0) duel->holder[round] = rig_time(&tuner->rig, holder, error);
    duel->challenger[round] = rig_time(&tuner->rig, challenger, error);
    if (round % 2 == 1) duel->holder[round] = rig_time(&tuner->rig, holder, error);
    if (error->status != DOALL_OK) return false;
    if (round == 0 && duel->challenger[0] > hopeless * duel->holder[0]) break;
  }
  return true;
}

// The first call builds the kernels, so it is checked and not timed.
static doall_verdict judge(Tuner *tuner, doall_module *module, double *seconds, doall_error *error) {
  if (!module || rig_time(&tuner->rig, module, error) < 0) return DOALL_TRIAL_FAILED;
  if (!rig_agrees(&tuner->rig, error))
    return error->status == DOALL_OK ? DOALL_TRIAL_WRONG : DOALL_TRIAL_FAILED;
  Duel duel;
  if (!run_duel(tuner, tuner->best, module, TRIAL_ROUNDS, &duel, error)) return DOALL_TRIAL_FAILED;
  *seconds = search_median(duel.challenger, duel.rounds);
  return search_is_won(&duel) ? DOALL_TRIAL_FASTER : DOALL_TRIAL_NO_FASTER;
}

static bool gives_new_code(Tuner *tuner, const Tuning *tuning, doall_error *error) {
  uint64_t code = hash_code(tuner, tuning, error);
  for (int index = 0; index < tuner->code_count; index++)
    if (tuner->codes[index] == code) return false;
  tuner->codes[tuner->code_count++] = code;
  return true;
}

// A candidate may ask more of a device than it has, so its failure does not end the search.
static void try_candidate(Tuner *tuner, const Tuning *tuning) {
  doall_error error = {0};
  double start = rig_clock(), seconds = 0;
  if (gives_new_code(tuner, tuning, &error)) {
    Aim aim = aim_with(tuner, tuning);
    doall_module *module = compile_on_device(tuner->context, tuner->compile, &aim, &error);
    doall_verdict verdict = judge(tuner, module, &seconds, &error);
    if (verdict == DOALL_TRIAL_FASTER) {
      doall_module *beaten = tuner->best;
      tuner->best = module;
      tuner->search.best = *tuning;
      module = beaten == tuner->standard ? NULL : beaten;
    }
    doall_module_release(module);
    tuner->outcome->trial_count++;
    tuner->trial_seconds = fmax(tuner->trial_seconds, rig_clock() - start);
    report(tuner, tuning, verdict, seconds);
  }
  doall_error_clear(&error);
}

static int last_rounds(const Tuner *tuner) {
  double affordable = last_share * tuner->options->budget / tuner->round_seconds;
  return (int)fmax(TRIAL_ROUNDS, fmin(MOST_ROUNDS, affordable));
}

static bool can_afford_trial(const Tuner *tuner) {
  return time_left(tuner) >= tuner->trial_seconds + last_rounds(tuner) * tuner->round_seconds;
}

static bool time_defaults(Tuner *tuner, const doall_value *arguments, doall_error *error) {
  const Tuning defaults = {0};
  Aim aim = aim_with(tuner, &defaults);
  tuner->codes[tuner->code_count++] = hash_code(tuner, &defaults, error);
  tuner->standard = tuner->codes[0] ? compile_on_device(tuner->context, tuner->compile, &aim, error) : NULL;
  tuner->best = tuner->standard;
  if (!tuner->standard || !rig_start(&tuner->rig, tuner->context, tuner->standard, arguments, error))
    return false;
  double start = rig_clock(), seconds = rig_time(&tuner->rig, tuner->standard, error);
  if (seconds < 0) return false;
  tuner->round_seconds = 2 * (rig_clock() - start);
  tuner->trial_seconds = TRIAL_ROUNDS * tuner->round_seconds;
  tuner->outcome->seconds = tuner->outcome->default_seconds = seconds;
  report(tuner, &defaults, DOALL_TRIAL_DEFAULT, seconds);
  return true;
}

// Of many candidates some win a short duel by luck, so the survivor has to win again, on new samples.
static bool conclude(Tuner *tuner, doall_error *error) {
  doall_tuning *outcome = tuner->outcome;
  Tuning winner = {0};
  if (tuner->best != tuner->standard) {
    Duel duel;
    if (!run_duel(tuner, tuner->standard, tuner->best, last_rounds(tuner), &duel, error)) return false;
    outcome->seconds = outcome->default_seconds = search_median(duel.holder, duel.rounds);
    if (search_is_won(&duel)) {
      winner = tuner->search.best;
      outcome->seconds = search_median(duel.challenger, duel.rounds);
    }
  }
  stored_text(outcome->settings, &winner);
  return stored_write(tuner->path, &winner, &tuner->target) ||
         doall_fail(
             error, DOALL_UNAVAILABLE,
             "cannot store the tuning\nhelp: set DOALL_CACHE_DIR to a folder of your own that has room");
}

static bool tune(Tuner *tuner, const doall_value *arguments, doall_error *error) {
  if (!time_defaults(tuner, arguments, error)) return false;
  // An earlier winner always gets its turn, so that a shorter search cannot lose it.
  Tuning candidate = stored_read(tuner->path, &tuner->target);
  try_candidate(tuner, &candidate);
  find_settings(tuner, 0, SETTING_COUNT);
  while (search_next(&tuner->search, &candidate) && (tuner->outcome->finished &= can_afford_trial(tuner)))
    try_candidate(tuner, &candidate);
  return conclude(tuner, error);
}

bool doall_tune(doall_context *context, const doall_compile_options *compile, const doall_value *arguments,
                const doall_tune_options *options, doall_tuning *tuning, doall_error *error) {
  *tuning = (doall_tuning){.finished = true};
  const doall_device *device = doall_context_device(context);
  if (device->kind == DOALL_DEVICE_INTERPRETER) return true;
  Tuner *tuner = calloc(1, sizeof *tuner);
  if (!tuner) return error_out_of_memory(error);
  tuner->context = context;
  tuner->compile = compile;
  tuner->options = options;
  tuner->outcome = tuning;
  tuner->target = machine_target(device, compile->mapping);
  tuner->search.group_limit = tuner->target.group_limit;
  tuner->start = rig_clock();
  bool tuned = tune(tuner, arguments, error);
  rig_release(&tuner->rig);
  if (tuner->best != tuner->standard) doall_module_release(tuner->best);
  doall_module_release(tuner->standard);
  free(tuner);
  return tuned;
}
