// A descent from the defaults. It moves one setting to a neighbouring value; then two settings of one family,
// since a wider tile may pay only when it is shorter too; and last one setting to any value.
#include "kernels/tune/search.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROUNDS = 5, ROUNDS_FOR_A_LOSS = 7 };

static const double least_gain = 1.03;

// False if the setting has no value that many places away.
static bool move(Tuning *tuning, Setting setting, int steps) {
  const int *values = tuning_info(setting)->values;
  int place = 0;
  while (values[place] && values[place] != tuning_get(tuning, setting)) place++;
  place += steps;
  if (place < 0 || place >= SETTING_VALUES || !values[place]) return false;
  tuning->values[setting] = values[place];
  return true;
}

static bool is_same(const Tuning *one, const Tuning *other) {
  for (Setting setting = 0; setting < SETTING_COUNT; setting++)
    if (tuning_get(one, setting) != tuning_get(other, setting)) return false;
  return true;
}

static bool is_new(const Search *search, const Tuning *candidate) {
  for (int index = 0; index < search->seen_count; index++)
    if (is_same(&search->seen[index], candidate)) return false;
  return tuning_is_valid(candidate, search->group_limit);
}

static bool move_one(const Search *search, int distance, Tuning *candidate) {
  for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
    for (int steps = distance; search->matters[setting] && steps >= -distance; steps -= 2 * distance) {
      *candidate = search->best;
      if (move(candidate, setting, steps) && is_new(search, candidate)) return true;
    }
  }
  return false;
}

static bool move_both(const Search *search, Setting one, Setting other, Tuning *candidate) {
  if (!search->matters[one] || !search->matters[other] ||
      strcmp(tuning_info(one)->family, tuning_info(other)->family) != 0)
    return false;
  for (int signs = 0; signs < 4; signs++) {
    *candidate = search->best;
    if (move(candidate, one, signs & 1 ? -1 : 1) && move(candidate, other, signs & 2 ? 1 : -1) &&
        is_new(search, candidate))
      return true;
  }
  return false;
}

static bool find_candidate(const Search *search, Tuning *candidate) {
  if (move_one(search, 1, candidate)) return true;
  for (Setting one = 0; one < SETTING_COUNT; one++)
    for (Setting other = one + 1; other < SETTING_COUNT; other++)
      if (move_both(search, one, other, candidate)) return true;
  for (int distance = 2; distance < SETTING_VALUES; distance++)
    if (move_one(search, distance, candidate)) return true;
  return false;
}

bool search_next(Search *search, Tuning *candidate) {
  if (search->seen_count == 0) search->seen[search->seen_count++] = search->best;
  if (search->seen_count == SEARCH_LIMIT || !find_candidate(search, candidate)) return false;
  search->seen[search->seen_count++] = *candidate;
  return true;
}

static int compare_times(const void *first, const void *second) {
  double one = *(const double *)first, other = *(const double *)second;
  return (one > other) - (one < other);
}

double search_median(const double *times, int count) {
  double sorted[MOST_ROUNDS];
  memcpy(sorted, times, (size_t)count * sizeof *times);
  qsort(sorted, (size_t)count, sizeof *sorted, compare_times);
  return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

// A challenger may lose one round in seven. Between equals, that happens by chance in one duel of 16 at most,
// and in one of 1,300 when there are 21 rounds.
bool search_is_lost(const Duel *duel, int rounds) {
  int losses = 0;
  for (int round = 0; round < duel->rounds; round++) losses += duel->challenger[round] >= duel->holder[round];
  return losses > rounds / ROUNDS_FOR_A_LOSS;
}

bool search_is_won(const Duel *duel) {
  return duel->rounds >= FEWEST_ROUNDS && !search_is_lost(duel, duel->rounds) &&
         search_median(duel->challenger, duel->rounds) * least_gain <=
             search_median(duel->holder, duel->rounds);
}
