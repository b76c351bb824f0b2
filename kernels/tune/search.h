// The order in which tunings are tried, and the test that a faster one must pass. Nothing here runs a
// program.
#ifndef DOALL_TUNE_SEARCH_H
#define DOALL_TUNE_SEARCH_H

#include "kernels/tuning.h"

enum { SEARCH_LIMIT = 1024, MOST_ROUNDS = 21 };

typedef struct {
  bool matters[SETTING_COUNT]; // the others keep their defaults
  int group_limit;
  Tuning best;
  Tuning seen[SEARCH_LIMIT];
  int seen_count;
} Search;

// The tuning nearest to the best that has not been given before. False when there is none.
bool search_next(Search *search, Tuning *candidate);

// The times of two programs, which were run in turn so that both met the same disturbances.
typedef struct {
  double holder[MOST_ROUNDS], challenger[MOST_ROUNDS];
  int rounds;
} Duel;

// Whether the challenger is faster, by more than noise would explain.
bool search_is_won(const Duel *duel);
// Whether it could not be, even if it won every round up to this many.
bool search_is_lost(const Duel *duel, int rounds);
double search_median(const double *times, int count);

#endif
