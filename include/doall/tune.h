// Searching for the tile and work-group sizes that suit an entry point on a device. Link with the library
// doall.
#ifndef DOALL_TUNE_H
#define DOALL_TUNE_H

#include "doall/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DOALL_TUNING_TEXT 1024

typedef enum {
  DOALL_TRIAL_DEFAULT,   // the first, which gives the results that the others must match
  DOALL_TRIAL_FASTER,    // than the best so far, by more than noise
  DOALL_TRIAL_NO_FASTER, // or slower
  DOALL_TRIAL_WRONG,     // its results differ by more than rounding
  DOALL_TRIAL_FAILED,    // to compile or to run
} doall_verdict;

typedef struct {
  const char *settings; // those that differ from the defaults, as in "group=128,run=8"
  doall_verdict verdict;
  double seconds; // for one call; 0 if it was wrong or failed
  double elapsed; // since the search began
} doall_trial;

typedef struct {
  double budget; // in seconds; the defaults are timed however long that takes
  void (*progress)(void *user, const doall_trial *trial); // may be NULL
  void *user;
} doall_tune_options;

typedef struct {
  char settings[DOALL_TUNING_TEXT]; // of the winner; empty if the defaults stay
  double seconds, default_seconds;  // for one call
  int setting_count;                // how many settings change this program
  int trial_count;                  // besides the defaults
  bool finished;                    // the candidates ran out before the budget did
} doall_tuning;

// Times candidates on some arguments, which it leaves unchanged. The outcome is kept in the cache, and
// later compilations of the same function, with the same options and for the same device, follow it.
bool doall_tune(doall_context *context, const doall_compile_options *compile, const doall_value *arguments,
                const doall_tune_options *options, doall_tuning *tuning, doall_error *error);

#ifdef __cplusplus
}
#endif

#endif
