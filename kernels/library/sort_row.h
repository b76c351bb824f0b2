// A sort on one thread, as C and as OpenCL C. Items are counted into about as many buckets as there are
// items, in proportion to their values, and any bucket that is still long is treated likewise. No item is
// then far from its place, and a few passes that exchange neighbours finish the work. Only the counting is
// scalar, and nothing branches on a comparison. Equal items are identical, so the order among them is free.
#define SORT_ITEM SORT(item)
#define SORT_ITEMS SORT_GLOBAL SORT_ITEM *SORT_RESTRICT
#define SORT_ELEMENTS const SORT_GLOBAL SORT_BITS *SORT_RESTRICT
#define SORT_WORDS SORT_GLOBAL u32 *SORT_RESTRICT

typedef struct {
  SORT_GLOBAL SORT_ITEM *spare;
  SORT_GLOBAL u32 *counts, *waiting;
} SORT(space);

// How the items of a range are given their buckets.
typedef struct {
  SORT_ITEM low;
  int shift;
  u32 buckets;
  bool by_value; // most floats are spread more evenly than their keys are
#if SORT_FLOATS
  SORT_TYPE origin, factor;
#endif
} SORT(scale);

#if SORT_FLOATS && !SORT_PLACES
DOALL_FUNCTION SORT_TYPE SORT(value)(SORT_ITEM item) {
  union {
    SORT_BITS bits;
    SORT_TYPE value;
  } both = {SORT(element)(item)};
  return both.value;
}
#endif

// Returns false when the items are in order already.
DOALL_FUNCTION bool SORT(measure)(SORT_ITEMS items, i64 count, bool whole, SORT(scale) * scale) {
  SORT_ITEM low = items[0], high = low, descents = 0;
  SORT_WIDE
  for (i64 i = 1; i < count; i++) {
    low = items[i] < low ? items[i] : low;
    high = items[i] > high ? items[i] : high;
    descents |= items[i] < items[i - 1];
  }
  u32 wanted = count > SORT_CACHED ? SORT_COARSE : doall_sort_min(count, SORT_FINE);
  u64 range = high - low;
  int shift = doall_sort_bits(range / wanted);
  *scale = (SORT(scale)){.low = low, .shift = shift, .buckets = (u32)(range >> shift) + 1};
#if SORT_FLOATS && !SORT_PLACES
  // Only keys are sure to make progress, so values get one try.
  scale->origin = SORT(value)(low);
  scale->factor = (SORT_TYPE)(wanted - 1) / (SORT(value)(high) - scale->origin);
  scale->by_value = whole && shift > 0 && scale->factor > 0 && scale->factor < INFINITY;
  if (scale->by_value) scale->buckets = wanted;
#endif
  return descents != 0;
}

SORT_FUNCTION void SORT(number)(SORT_ITEMS items, int count, SORT(scale) scale, u32 *SORT_RESTRICT buckets) {
#if SORT_FLOATS && !SORT_PLACES
  if (scale.by_value) {
    SORT_WIDE
    for (int i = 0; i < count; i++) buckets[i] = (i32)((SORT(value)(items[i]) - scale.origin) * scale.factor);
    return;
  }
#endif
  SORT_WIDE
  for (int i = 0; i < count; i++) buckets[i] = (u32)((SORT_ITEM)(items[i] - scale.low) >> scale.shift);
}

DOALL_FUNCTION void SORT(count)(SORT_ITEMS items, i64 count, SORT(scale) scale, SORT_WORDS counts) {
  u32 buckets[SORT_BLOCK];
  for (i64 bucket = 0; bucket < scale.buckets; bucket++) counts[bucket] = 0;
  for (i64 first = 0; first < count; first += SORT_BLOCK) {
    int block = doall_sort_min(count - first, SORT_BLOCK);
    SORT(number)(items + first, block, scale, buckets);
    for (int i = 0; i < block; i++) counts[buckets[i]]++;
  }
}

DOALL_FUNCTION void SORT(distribute)(SORT_ITEMS items, i64 count, SORT(scale) scale, SORT_WORDS cursors,
                                     SORT_ITEMS spare) {
  u32 buckets[SORT_BLOCK];
  for (i64 first = 0; first < count; first += SORT_BLOCK) {
    int block = doall_sort_min(count - first, SORT_BLOCK);
    SORT(number)(items + first, block, scale, buckets);
    for (int i = 0; i < block; i++) spare[cursors[buckets[i]]++] = items[first + i];
  }
  for (i64 i = 0; i < count; i++) items[i] = spare[i];
}

// Leaves the items in ascending buckets, and returns the length of the longest that may be out of order.
DOALL_FUNCTION u32 SORT(split)(SORT_GLOBAL SORT_ITEM *items, i64 count, SORT(space) space) {
  u32 longest = 0;
  space.waiting[0] = 0, space.waiting[1] = count;
  bool whole = true;
  for (i64 waiting = 2; waiting > 0; whole = false) {
    u32 length = space.waiting[--waiting], start = space.waiting[--waiting];
    SORT(scale) scale;
    if (!SORT(measure)(items + start, length, whole, &scale)) continue;
    SORT(count)(items + start, length, scale, space.counts);
    u32 most = 0;
    for (u32 bucket = 0, sum = 0; bucket < scale.buckets; bucket++) {
      u32 size = space.counts[bucket];
      space.counts[bucket] = sum;
      if (size <= SORT_SMALL)
        most = size > most ? size : most;
      else
        space.waiting[waiting++] = start + sum, space.waiting[waiting++] = size;
      sum += size;
    }
    if (scale.shift > 0 && most > longest) longest = most;
    SORT(distribute)(items + start, length, scale, space.counts, space.spare);
  }
  return longest;
}

// Odd-even transposition, which sorts n items in n passes. The windows overlap by a bucket.
DOALL_FUNCTION void SORT(exchange)(SORT_ITEMS items, i64 count, u32 passes) {
  for (i64 first = 0; first < count && passes > 1; first += 2 * SORT_WINDOW - SORT_SMALL) {
    i64 window = doall_sort_min(count - first, 2 * SORT_WINDOW + 1);
    for (u32 pass = 0; pass < passes; pass++) {
      SORT_GLOBAL SORT_ITEM *pairs = items + first + pass % 2;
      SORT_WIDE
      for (i64 i = 0; i < (window - pass % 2) / 2; i++) {
        SORT_ITEM a = pairs[2 * i], b = pairs[2 * i + 1];
        pairs[2 * i] = a < b ? a : b;
        pairs[2 * i + 1] = a < b ? b : a;
      }
    }
  }
}

SORT_FUNCTION __attribute__((noinline)) void SORT(items)(SORT_GLOBAL SORT_ITEM *items, i64 count,
                                                         SORT(space) space) {
  SORT(exchange)(items, count, count <= SORT_SMALL ? (u32)count : SORT(split)(items, count, space));
}

// What is known of a row's keys.
typedef struct {
  SORT_BITS low, high, inexact;
} SORT(survey);

DOALL_FUNCTION SORT(survey) SORT(look)(SORT_ELEMENTS from, i64 count, SORT(survey) survey) {
  SORT_BITS low = survey.low, high = survey.high, inexact = survey.inexact;
  SORT_WIDE
  for (i64 i = 0; i < count; i++) {
    SORT_BITS key = SORT(key)(from[i]);
    if (SORT_PLACES) low = key < low ? key : low, high = key > high ? key : high;
    if (!SORT_PLACES) inexact |= SORT(element)(key) ^ from[i];
  }
  return (SORT(survey)){low, high, inexact};
}

// How keys become items, for one row.
typedef struct {
  SORT(survey) survey;
  int place_bits, dropped_bits;
} SORT(packing);

DOALL_FUNCTION SORT(packing) SORT(choose_packing)(SORT(survey) survey, i64 length) {
  int place_bits = doall_sort_bits(length - 1),
      excess = doall_sort_bits(survey.high - survey.low) + place_bits - 64;
  return (SORT(packing)){survey, place_bits, excess > 0 ? excess : 0};
}

#if SORT_PLACES
DOALL_FUNCTION SORT_ITEM SORT(pack)(SORT_BITS key, i64 place, SORT(packing) packing) {
  return (u64)(key - packing.survey.low) >> packing.dropped_bits << packing.place_bits | place;
}

// Items that tie on the top of their keys are sorted again on the bits that were dropped. These fit, since
// there are no more of them than a place has.
DOALL_FUNCTION void SORT(unpack)(SORT_GLOBAL SORT_ITEM *items, i64 count, SORT_ELEMENTS from, i64 length,
                                 SORT(packing) packing, SORT(space) space) {
  u64 places = ((u64)1 << packing.place_bits) - 1, dropped = ((u64)1 << packing.dropped_bits) - 1;
  for (i64 first = 0, end = 1; dropped && end < count; first = end++) {
    while (end < count && (items[end] ^ items[first]) <= places) end++;
    if (end - first == 1) continue;
    for (i64 i = first; i < end; i++) {
      u64 place = items[i] & places;
      items[i] = ((SORT(key)(from[place]) - packing.survey.low) & dropped) << packing.place_bits | place;
    }
    SORT(items)(items + first, end - first, space);
  }
  for (i64 i = 0; i < count; i++) items[i] &= places;
}
#else
DOALL_FUNCTION SORT_ITEM SORT(pack)(SORT_BITS key, i64 place, SORT(packing) packing) { return key; }

// Zeros differ in their signs, and NaNs in their bits, so those are copied from the row in its order.
DOALL_FUNCTION void SORT(unpack)(SORT_GLOBAL SORT_ITEM *items, i64 count, SORT_ELEMENTS from, i64 length,
                                 SORT(packing) packing, SORT(space) space) {
  i64 zero = 0, last = 0;
  for (i64 i = 0; SORT_FLOATS && packing.survey.inexact && i < count; i++)
    zero += items[i] < SORT_SIGN, last += items[i] < SORT_LAST_KEY;
  bool zeros = SORT_FLOATS && packing.survey.inexact && zero < count && items[zero] == SORT_SIGN;
  bool nans = SORT_FLOATS && packing.survey.inexact && last < count;
  for (i64 i = 0; i < count; i++) items[i] = SORT(element)(items[i]);
  for (i64 i = 0; (zeros || nans) && i < length; i++) {
    if (zeros && SORT(key)(from[i]) == SORT_SIGN) items[zero++] = from[i];
    if (nans && SORT(key)(from[i]) == SORT_LAST_KEY) items[last++] = from[i];
  }
}
#endif

SORT_FUNCTION void SORT(rows)(SORT_GLOBAL SORT_ITEM *to, SORT_ELEMENTS from, i64 rows, i64 length,
                              SORT(space) space) {
  for (i64 row = 0; row < rows; row++, to += length, from += length) {
    SORT(packing)
    packing = SORT(choose_packing)(SORT(look)(from, length, (SORT(survey)){SORT_LAST_KEY, 0, 0}), length);
    for (i64 i = 0; i < length; i++) to[i] = SORT(pack)(SORT(key)(from[i]), i, packing);
    SORT(items)(to, length, space);
    SORT(unpack)(to, length, from, length, packing, space);
  }
}
