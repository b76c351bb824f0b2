#include "runtime/spread/rows.h"

#include <stdlib.h>
#include <string.h>

Stretch stretch_hull(Stretch a, Stretch b) {
  if (stretch_is_empty(a) || stretch_is_empty(b)) return stretch_is_empty(a) ? b : a;
  return (Stretch){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

Stretch stretch_part(Stretch whole, int part, int count) {
  __int128 length = stretch_is_empty(whole) ? 0 : (__int128)whole.high - whole.low;
  return (Stretch){(int64_t)(whole.low + length * part / count),
                   (int64_t)(whole.low + length * (part + 1) / count)};
}

// The index of the first stretch that ends after a row.
static int first_after(const Rows *rows, int64_t row) {
  int low = 0, high = rows->count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (rows->items[middle].high > row)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

static bool make_room(Rows *rows) {
  if (rows->count < rows->capacity) return true;
  int capacity = 2 * rows->capacity + 4;
  Stretch *items = realloc(rows->items, sizeof *items * (size_t)capacity);
  if (items) *rows = (Rows){items, rows->count, capacity};
  return items;
}

bool rows_set(Rows *rows, Stretch stretch, bool member) {
  if (stretch_is_empty(stretch)) return true;
  if (!make_room(rows)) return false;
  int first = first_after(rows, stretch.low - 1), end = first, count = 0;
  Stretch all = stretch, replacement[2];
  while (end < rows->count && rows->items[end].low <= stretch.high)
    all = stretch_hull(all, rows->items[end++]);
  if (member) replacement[count++] = all;
  if (!member && all.low < stretch.low) replacement[count++] = (Stretch){all.low, stretch.low};
  if (!member && stretch.high < all.high) replacement[count++] = (Stretch){stretch.high, all.high};
  memmove(rows->items + first + count, rows->items + end, sizeof(Stretch) * (size_t)(rows->count - end));
  memcpy(rows->items + first, replacement, sizeof(Stretch) * (size_t)count);
  rows->count += count - (end - first);
  return true;
}

Stretch rows_find(const Rows *rows, Stretch within, bool member) {
  int next = first_after(rows, within.low);
  if (member) return next < rows->count ? stretch_common(rows->items[next], within) : (Stretch){0};
  if (next < rows->count && rows->items[next].low <= within.low) within.low = rows->items[next++].high;
  if (next < rows->count && rows->items[next].low < within.high) within.high = rows->items[next].low;
  return within;
}

void rows_release(Rows *rows) {
  free(rows->items);
  *rows = (Rows){0};
}
