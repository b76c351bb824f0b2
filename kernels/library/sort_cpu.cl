// The sort of the CPU mapping. Short rows are dealt to the workers whole. A long row is scattered into
// buckets that fit the cache, by a distribution estimated from a sample, and then the buckets are dealt. The
// phases share one kernel, because each kernel takes PoCL time to compile.
#define SORT_PLAN global doall_sort_plan *SORT_RESTRICT
#define SORT_PARTS global doall_sort_part *SORT_RESTRICT

// Where a key lies in the sample's range: a cell, then 12 bits within it.
DOALL_FUNCTION u32 SORT(position)(SORT_BITS key, SORT_BITS low, SORT_BITS high, int lead) {
  SORT_BITS distance = (key < low ? low : key > high ? high : key) - low;
  u32 top = sizeof distance == 8 ? (u32)((u64)distance << lead >> 32) : (u32)distance << (lead - 32);
  return top >> (20 - SORT_CELL_BITS);
}

// The samples are spread evenly, with a jitter against periodic data.
DOALL_FUNCTION SORT_BITS SORT(sampled)(SORT_ELEMENTS from, u32 number, u32 spacing) {
  return SORT(key)(from[(i64)number * spacing + number * 2654435761U % spacing]);
}

SORT_FUNCTION void SORT(sample)(SORT_ELEMENTS from, i64 length, u32 buckets, SORT_PLAN plan) {
  u32 samples = doall_sort_min(length, buckets * SORT_SAMPLES), spacing = length / samples;
  SORT_BITS low = SORT_LAST_KEY, high = 0;
  for (u32 i = 0; i < samples; i++) {
    SORT_BITS key = SORT(sampled)(from, i, spacing);
    low = key < low ? key : low, high = key > high ? key : high;
  }
  plan->low = low, plan->high = high, plan->lead = 64 - doall_sort_bits((u64)(high - low) | 1);
  for (int cell = 0; cell < 1 << SORT_CELL_BITS; cell++) plan->cell[cell] = 0;
  for (u32 i = 0; i < samples; i++)
    plan->cell[SORT(position)(SORT(sampled)(from, i, spacing), low, high, plan->lead) >> 12]++;
  for (u32 cell = 0, seen = 0, first = 0; cell < 1 << SORT_CELL_BITS; cell++) {
    seen += plan->cell[cell];
    u32 next = (u64)seen * (16 * buckets - 1) / samples;
    plan->cell[cell] = first << 16 | (next - first);
    first = next;
  }
}

SORT_FUNCTION void SORT(classify)(SORT_ELEMENTS from, int count, const SORT_PLAN plan,
                                  u32 *SORT_RESTRICT buckets) {
  SORT_BITS low = plan->low, high = plan->high;
  int lead = plan->lead;
  SORT_WIDE
  for (int i = 0; i < count; i++) {
    u32 position = SORT(position)(SORT(key)(from[i]), low, high, lead), cell = plan->cell[position >> 12];
    buckets[i] = ((cell >> 16 << 12) + (cell & 0xffff) * (position & 0xfff)) >> 16;
  }
}

SORT_FUNCTION void SORT(count_part)(SORT_ELEMENTS from, i64 first, i64 end, u32 buckets, const SORT_PLAN plan,
                                    SORT_PARTS part) {
  SORT(survey) survey = {SORT_LAST_KEY, 0, 0};
  u32 numbers[SORT_BLOCK];
  for (i64 bucket = 0; bucket < buckets; bucket++) part->tally[bucket] = 0;
  for (; SORT_COUNTED && first < end; first++) part->tally[SORT(key)(from[first])]++;
  for (; first < end; first += SORT_BLOCK) {
    int block = doall_sort_min(end - first, SORT_BLOCK);
    survey = SORT(look)(from + first, block, survey);
    SORT(classify)(from + first, block, plan, numbers);
    for (int i = 0; i < block; i++) part->tally[numbers[i]]++;
  }
  part->low = survey.low, part->high = survey.high, part->inexact = survey.inexact;
}

DOALL_FUNCTION SORT(packing) SORT(agree_packing)(const global doall_sort_part *parts, i64 length) {
  SORT(survey) survey = {SORT_LAST_KEY, 0, 0};
  for (const global doall_sort_part *part = parts; part < parts + get_num_groups(0); part++) {
    if (part->low < survey.low) survey.low = part->low;
    if (part->high > survey.high) survey.high = part->high;
    survey.inexact |= part->inexact;
  }
  return SORT(choose_packing)(survey, length);
}

// Each worker finds for itself where its share of each bucket starts.
DOALL_FUNCTION void SORT(place_part)(u32 buckets, global doall_sort_plan *plan,
                                     global doall_sort_part *parts) {
  size_t own = get_group_id(0);
  for (u32 bucket = 0, sum = 0; bucket < buckets; bucket++) {
    if (own == 0) plan->start[bucket] = sum;
    for (size_t part = 0; part < get_num_groups(0); part++) {
      if (part == own) parts[own].cursor[bucket] = sum;
      sum += parts[part].tally[bucket];
    }
    if (own == 0) plan->start[bucket + 1] = sum;
  }
}

SORT_FUNCTION void SORT(scatter_part)(SORT_ITEMS to, SORT_ELEMENTS from, i64 first, i64 end,
                                      SORT(packing) packing, const SORT_PLAN plan, SORT_WORDS cursors) {
  u32 numbers[SORT_BLOCK];
  SORT_ITEM items[SORT_BLOCK];
  for (; first < end; first += SORT_BLOCK) {
    int block = doall_sort_min(end - first, SORT_BLOCK);
    SORT(classify)(from + first, block, plan, numbers);
    SORT_WIDE
    for (int i = 0; i < block; i++) items[i] = SORT(pack)(SORT(key)(from[first + i]), first + i, packing);
    for (int i = 0; i < block; i++) {
      global SORT_ITEM *target = to + cursors[numbers[i]]++;
      *target = items[i];
      DOALL_PREFETCH(target + 64 / sizeof(SORT_ITEM));
    }
  }
}

// Writes one part of the result from the counts alone.
SORT_FUNCTION void SORT(fill_part)(SORT_ITEMS to, i64 first, i64 end, const SORT_PARTS parts) {
  for (i64 key = 0, start = 0; start < end; key++) {
    i64 next = start;
    for (size_t part = 0; part < get_num_groups(0); part++) next += parts[part].tally[key];
    for (i64 i = start > first ? start : first; i < doall_sort_min(next, end); i++)
      to[i] = SORT(element)(key);
    start = next;
  }
}

// The spare items from `item` on, with this worker's counts.
DOALL_FUNCTION SORT(space) SORT(space_at)(global SORT_ITEM *spare, global u32 *words, i64 item) {
  return (SORT(space)){spare + item, words + get_group_id(0) * SORT_FINE,
                       words + get_num_groups(0) * SORT_FINE + SORT_LIST_AT(item)};
}

// A bucket that fits the cache uses the worker's own spare items, which are there already. After those of all
// the workers comes one for each element of the row.
SORT_FUNCTION void SORT(finish)(global i64 *status, global SORT_ITEM *to, SORT_ELEMENTS from, i64 length,
                                i64 buckets, global SORT_ITEM *spare, global u32 *words, const SORT_PLAN plan,
                                SORT(packing) packing) {
  for (i64 bucket; (bucket = doall_deal(status, get_num_groups(0), 0, buckets, 1)) < buckets;) {
    i64 start = plan->start[bucket], count = plan->start[bucket + 1] - start;
    i64 item = count <= SORT_CACHED ? get_group_id(0) * SORT_CACHED : get_num_groups(0) * SORT_CACHED + start;
    SORT(space) space = SORT(space_at)(spare, words, item);
    SORT(items)(to + start, count, space);
    SORT(unpack)(to + start, count, from, length, packing, space);
  }
}

// `number` is that of the rows for SORT_ROWS, and otherwise that of the long row.
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
SORT(cpu)(global i64 *status, global SORT_ITEM *to, global const SORT_BITS *from, global SORT_ITEM *spare,
          global u32 *words, global u64 *memory, i64 phase, i64 number, i64 length, i64 buckets) {
  // This adds zero. PoCL 7 puts barriers in loops that every item of a group must run, and then aborts on
  // these.
  phase += get_local_id(0);
  if (phase == SORT_ROWS) {
    i64 task = doall_sort_shares(SORT_TASK, length);
    SORT(space) space = SORT(space_at)(spare, words, get_group_id(0) * length);
    for (i64 row; (row = doall_deal(status, get_num_groups(0), 0, number, task)) < number;)
      SORT(rows)(to + row * length, from + row * length, doall_sort_min(task, number - row), length, space);
    return;
  }
  to += number * length, from += number * length;
  global doall_sort_plan *plan = (global doall_sort_plan *)memory;
  global doall_sort_part *parts = (global doall_sort_part *)(plan + 1), *own = parts + get_group_id(0);
  i64 first = length * get_group_id(0) / get_num_groups(0),
      end = length * (get_group_id(0) + 1) / get_num_groups(0);
  if (phase == SORT_COUNT) {
    SORT(count_part)(from, first, end, buckets, plan, own);
  } else if (SORT_COUNTED) {
    SORT(fill_part)(to, first, end, parts);
  } else if (phase == SORT_SAMPLE) {
    SORT(sample)(from, length, buckets, plan);
  } else if (phase == SORT_SCATTER) {
    SORT(place_part)(buckets, plan, parts);
    SORT(scatter_part)(to, from, first, end, SORT(agree_packing)(parts, length), plan, own->cursor);
  } else {
    SORT(finish)(status, to, from, length, buckets, spare, words, plan, SORT(agree_packing)(parts, length));
  }
}
