// Sets of the rows of an array, a row being one index of its first dimension.
#ifndef DOALL_SPREAD_ROWS_H
#define DOALL_SPREAD_ROWS_H

#include <stdbool.h>
#include <stdint.h>

// From `low` up to but not including `high`.
typedef struct {
  int64_t low, high;
} Stretch;

static inline bool stretch_is_empty(Stretch stretch) { return stretch.low >= stretch.high; }
static inline Stretch stretch_common(Stretch a, Stretch b) {
  return (Stretch){a.low > b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
}
Stretch stretch_hull(Stretch a, Stretch b);
// One of `count` consecutive parts, whose lengths differ by at most one.
Stretch stretch_part(Stretch whole, int part, int count);

// Stretches in order, with gaps between them. A zeroed set is empty.
typedef struct {
  Stretch *items;
  int count, capacity;
} Rows;

// Puts rows in the set or takes them out. False when there is no memory.
bool rows_set(Rows *rows, Stretch stretch, bool member);
// The first run of members, or of the others, within a stretch. It is empty if there is none.
Stretch rows_find(const Rows *rows, Stretch within, bool member);
void rows_release(Rows *rows);

#define EACH_RUN(name, rows, within, member)                                                                 \
  for (Stretch name = rows_find(rows, within, member); !stretch_is_empty(name);                              \
       (name) = rows_find(rows, (Stretch){(name).high, (within).high}, member))

#endif
