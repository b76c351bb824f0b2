// The GPU mapping's sort of long rows: a radix sort, a byte at a time from the lowest. Each row is cut into
// pieces, one for each work-group. A pass counts the digits in each piece, adds up the counts of the pieces
// before it, and then moves the elements. `counts` has SORT_DIGITS words for each piece of a row, and then as
// many for the whole row.
#define SORT_DIGIT(element, shift) ((int)(SORT(key)(element) >> (shift)) & (SORT_DIGITS - 1))
#define SORT_RADIX_TILE (SORT_GROUP * SORT_KEYS)
// A word in every 32 is skipped, so that both a column and a stretch of the counters miss no bank.
#define SORT_COUNTER(index) ((index) + (index) / 32)
#define SORT_KERNEL_OF(name) kernel __attribute__((reqd_work_group_size(SORT_GROUP, 1, 1))) void SORT(name)

SORT_KERNEL_OF(count)
(global i64 *status, global u32 *restrict counts, global const SORT_BITS *restrict from, i64 length,
 i64 pieces, i64 piece_length, i64 shift) {
  local u32 tally[SORT_DIGITS * SORT_COPIES];
  int item = get_local_id(0);
  u32 row = get_group_id(0) / (u32)pieces, piece = get_group_id(0) % (u32)pieces;
  for (int slot = item; slot < SORT_DIGITS * SORT_COPIES; slot += SORT_GROUP) tally[slot] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  from += row * length;
  i64 column = piece * piece_length + item, end = doall_sort_min((piece + 1) * piece_length, length);
  for (; column + (SORT_KEYS - 1) * SORT_GROUP < end; column += SORT_RADIX_TILE) {
    SORT_BITS held[SORT_KEYS];
    DOALL_UNROLL(SORT_KEYS)
    for (int i = 0; i < SORT_KEYS; i++) held[i] = from[column + i * SORT_GROUP];
    DOALL_UNROLL(SORT_KEYS)
    for (int i = 0; i < SORT_KEYS; i++)
      atomic_inc(&tally[SORT_DIGIT(held[i], shift) * SORT_COPIES + item % SORT_COPIES]);
  }
  for (; column < end; column += SORT_GROUP)
    atomic_inc(&tally[SORT_DIGIT(from[column], shift) * SORT_COPIES + item % SORT_COPIES]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int digit = item; digit < SORT_DIGITS; digit += SORT_GROUP) {
    u32 count = 0;
    for (int copy = 0; copy < SORT_COPIES; copy++) count += tally[digit * SORT_COPIES + copy];
    counts[(row * (pieces + 1) + piece) * SORT_DIGITS + digit] = count;
  }
}

// Each digit of a row has `lanes` items, which take a stretch of the pieces each.
SORT_KERNEL_OF(offsets)(global i64 *status, global u32 *counts, i64 pieces, i64 lanes) {
  local u32 sums[SORT_GROUP];
  int item = get_local_id(0), digits = SORT_GROUP / (int)lanes, lane = item / digits;
  i64 flat = (i64)get_group_id(0) * digits + item % digits;
  counts += flat / SORT_DIGITS * (pieces + 1) * SORT_DIGITS + flat % SORT_DIGITS;
  int stretch = doall_sort_shares(pieces, lanes), first = lane * stretch,
      end = doall_sort_min(first + stretch, pieces);
  u32 sum = 0, before = 0;
  for (int piece = first; piece < end; piece++) sum += counts[piece * SORT_DIGITS];
  sums[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int other = item % digits; other < item; other += digits) before += sums[other];
  for (int piece = first; piece < end; piece++) {
    u32 count = counts[piece * SORT_DIGITS];
    counts[piece * SORT_DIGITS] = before;
    before += count;
  }
  if (lane == lanes - 1) counts[pieces * SORT_DIGITS] = before;
}

// The sum of the values of the items before this one, and in `total` that of the whole group.
DOALL_FUNCTION u32 SORT(scan)(local u32 *sums, u32 value, u32 *total) {
  int item = get_local_id(0);
  u32 before = 0;
  for (int distance = 1, side = 0; distance < SORT_GROUP; distance *= 2, side ^= SORT_GROUP) {
    sums[side + item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 other = sums[side + (item ^ distance)];
    value += other;
    before += item & distance ? other : 0;
  }
  *total = value;
  return before;
}

// Sorts a tile by four bits. Each item counts the digits of its own stretch, in a column of 16 counters that
// are packed two to a word, and one scan of all the counters then gives every element its place.
DOALL_FUNCTION void SORT(split)(local SORT_BITS *elements, local u16 *sources, local u32 *counters,
                                local u32 *sums, int shift) {
  int item = get_local_id(0);
  SORT_BITS held[SORT_KEYS];
  u32 rank[SORT_KEYS], sum = 0, total;
  for (int word = 0; word < 8; word++) counters[SORT_COUNTER(word * SORT_GROUP + item)] = 0;
  DOALL_UNROLL(SORT_KEYS)
  for (int i = 0; i < SORT_KEYS; i++) {
    held[i] = elements[item * SORT_KEYS + i];
    u32 digit = SORT_DIGIT(held[i], shift), at = SORT_COUNTER((digit & 7) * SORT_GROUP + item),
        both = counters[at];
    counters[at] = both + (1U << 2 * (digit & 8));
    rank[i] = (both >> 2 * (digit & 8) & 0xff) | digit << 8 |
              (SORT_PLACES ? sources[item * SORT_KEYS + i] << 16 : 0);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int word = 0; word < 8; word++) sum += counters[SORT_COUNTER(item * 8 + word)];
  u32 before = SORT(scan)(sums, sum, &total);
  before += total << 16;
  for (int word = 0; word < 8; word++) {
    u32 both = counters[SORT_COUNTER(item * 8 + word)];
    counters[SORT_COUNTER(item * 8 + word)] = before;
    before += both;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  DOALL_UNROLL(SORT_KEYS)
  for (int i = 0; i < SORT_KEYS; i++) {
    u32 digit = rank[i] >> 8, both = counters[SORT_COUNTER((digit & 7) * SORT_GROUP + item)];
    u32 slot = (both >> 2 * (digit & 8) & 0xffff) + (rank[i] & 0xff);
    elements[slot] = held[i];
    if (SORT_PLACES) sources[slot] = rank[i] >> 16;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Sets each digit's cursor to where the piece's first element with that digit goes.
DOALL_FUNCTION void SORT(start_cursors)(local u32 *cursors, local u32 *sums, global const u32 *counts,
                                        i64 piece, i64 pieces) {
  int first = get_local_id(0) * (SORT_DIGITS / SORT_GROUP), end = first + SORT_DIGITS / SORT_GROUP;
  u32 sum = 0, total;
  for (int digit = first; digit < end; digit++) sum += counts[pieces * SORT_DIGITS + digit];
  u32 before = SORT(scan)(sums, sum, &total);
  for (int digit = first; digit < end; digit++) {
    cursors[digit] = before + counts[piece * SORT_DIGITS + digit];
    before += counts[pieces * SORT_DIGITS + digit];
  }
}

// A tile is sorted in local memory first, so that the elements of a digit go out together. Places have 32
// bits until the last pass, which writes only `result`.
SORT_KERNEL_OF(scatter)
(global i64 *status, global SORT_BITS *restrict to, global u32 *restrict to_places,
 global i64 *restrict result, global const SORT_BITS *restrict from, global const u32 *restrict from_places,
 global const u32 *restrict counts, i64 length, i64 pieces, i64 piece_length, i64 shift) {
  local SORT_BITS elements[SORT_RADIX_TILE];
  local u16 sources[SORT_PLACES ? SORT_RADIX_TILE : 1];
  local u32 counters[SORT_COUNTER(8 * SORT_GROUP)], sums[2 * SORT_GROUP], cursors[SORT_DIGITS];
  int item = get_local_id(0);
  u32 row = get_group_id(0) / (u32)pieces, piece = get_group_id(0) % (u32)pieces;
  i64 start = row * length, end = doall_sort_min((piece + 1) * piece_length, length);
  bool is_last = SORT_PLACES && shift + 8 == DOALL_WIDTH(SORT_BITS);
  SORT(start_cursors)(cursors, sums, counts + row * (pieces + 1) * SORT_DIGITS, piece, pieces);
  for (i64 column = piece * piece_length; column < end; column += SORT_RADIX_TILE) {
    int count = doall_sort_min(end - column, SORT_RADIX_TILE);
    // The padding has the last key, so it stays at the end.
    DOALL_UNROLL(SORT_KEYS)
    for (int i = 0; i < SORT_KEYS; i++) {
      int slot = i * SORT_GROUP + item;
      elements[slot] = slot < count ? from[start + column + slot] : SORT(element)(SORT_LAST_KEY);
      if (SORT_PLACES) sources[slot] = slot;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    DOALL_ROLLED
    for (int low = shift; low < shift + 8; low += 4) SORT(split)(elements, sources, counters, sums, low);
    // The first element of each digit moves the cursor back to the start of the tile, and the last moves it
    // on.
    for (int slot = item; slot < count; slot += SORT_GROUP) {
      int digit = SORT_DIGIT(elements[slot], shift);
      if (slot == 0 || SORT_DIGIT(elements[slot - 1], shift) != digit) cursors[digit] -= slot;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int slot = item; slot < count; slot += SORT_GROUP) {
      i64 target = start + (u32)(cursors[SORT_DIGIT(elements[slot], shift)] + slot);
      if (!is_last) to[target] = elements[slot];
      if (!SORT_PLACES) continue;
      u32 place = shift ? from_places[start + column + sources[slot]] : column + sources[slot];
      if (is_last)
        result[target] = place;
      else
        to_places[target] = place;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int slot = item; slot < count; slot += SORT_GROUP) {
      int digit = SORT_DIGIT(elements[slot], shift);
      if (slot == count - 1 || SORT_DIGIT(elements[slot + 1], shift) != digit) cursors[digit] += slot + 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
