// The sort of the GPU mapping: a merge sort. A work-group sorts a tile in local memory, and then runs are
// merged in pairs. Without SORT_PLACES, the arrays of places are not touched.
#define SORT_TILE (SORT_GROUP * SORT_HELD)

// Where the key at `slot` goes when its run of `width` is merged with the neighbouring one. Of equal keys,
// those from the left come first.
DOALL_FUNCTION int SORT(merged_slot)(const local SORT_BITS *keys, int slot, int width) {
  SORT_BITS key = keys[slot];
  const local SORT_BITS *other = keys + ((slot ^ width) & -width);
  bool right = slot & width;
  int before = 0;
  for (int stride = width; stride > 0; stride /= 2) {
    int probe = before + stride - 1;
    if (probe < width && (other[probe] < key || (right && other[probe] == key))) before += stride;
  }
  return (slot & ~width) + before;
}

// Each row is padded to `padded`, a power of two or a multiple of the tile. The padding has the last key, so
// it stays at the end.
kernel __attribute__((reqd_work_group_size(SORT_GROUP, 1, 1))) void
SORT(tiles)(global i64 *status, global SORT_BITS *elements, global i64 *places, global const SORT_BITS *from,
            i64 rows, i64 length, i64 padded) {
  local SORT_BITS keys[SORT_TILE];
  local u16 sources[SORT_TILE];
  int run = doall_sort_min(padded, SORT_TILE), item = get_local_id(0);
  i64 first_row = (i64)get_group_id(0) * SORT_TILE / padded,
      first_column = (i64)get_group_id(0) * SORT_TILE % padded;
  for (int slot = item; slot < SORT_TILE; slot += SORT_GROUP) {
    i64 row = first_row + slot / run, column = first_column + slot % run;
    keys[slot] = row < rows && column < length ? SORT(key)(from[row * length + column]) : SORT_LAST_KEY;
    sources[slot] = slot % run;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = 1; width < run; width *= 2) {
    SORT_BITS key[SORT_HELD];
    int source[SORT_HELD], target[SORT_HELD];
    for (int i = 0; i < SORT_HELD; i++) {
      int slot = i * SORT_GROUP + item;
      key[i] = keys[slot], source[i] = sources[slot], target[i] = SORT(merged_slot)(keys, slot, width);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < SORT_HELD; i++) keys[target[i]] = key[i], sources[target[i]] = source[i];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int slot = item; slot < SORT_TILE; slot += SORT_GROUP) {
    i64 row = first_row + slot / run, column = first_column + slot % run,
        place = first_column + sources[slot];
    if (row >= rows || column >= length) continue;
    elements[row * length + column] = from[row * length + place];
    if (SORT_PLACES) places[row * length + column] = place;
  }
}

// A work-item searches for how much of each run comes before its share of the output, and merges from there.
kernel __attribute__((reqd_work_group_size(SORT_GROUP, 1, 1))) void
SORT(merge)(global i64 *status, global SORT_BITS *elements, global i64 *places, global const SORT_BITS *from,
            global const i64 *from_places, i64 rows, i64 length, i64 width) {
  i64 shares = doall_sort_shares(length, SORT_MERGED),
      item = (i64)get_group_id(0) * SORT_GROUP + get_local_id(0);
  if (item >= rows * shares) return;
  i64 row = item / shares * length, column = item % shares * SORT_MERGED;
  i64 start = row + (column & -(2 * width)), output = row + column;
  i64 middle = doall_sort_min(start + width, row + length),
      end = doall_sort_min(middle + width, row + length);
  i64 sum = output + middle; // of the positions in the two runs
  i64 left = sum - end > start ? sum - end : start;
  for (i64 high = doall_sort_min(output, middle); left < high;) {
    i64 probe = (left + high) / 2;
    if (SORT(key)(from[probe]) <= SORT(key)(from[sum - probe - 1]))
      left = probe + 1;
    else
      high = probe;
  }
  for (i64 right = sum - left, stop = doall_sort_min(output + SORT_MERGED, end); output < stop; output++) {
    bool from_left = right == end || (left < middle && SORT(key)(from[left]) <= SORT(key)(from[right]));
    i64 source = from_left ? left++ : right++;
    elements[output] = from[source];
    if (SORT_PLACES) places[output] = from_places[source];
  }
}
