// The GPU mapping's sort of short rows: a work-group merges a tile of whole rows in local memory.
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

// Each row is padded to `run`, a power of two. The padding has the last key, so
// it stays at the end.
kernel __attribute__((reqd_work_group_size(SORT_GROUP, 1, 1))) void
SORT(tiles)(global i64 *status, global SORT(item) * to, global const SORT_BITS *from, i64 rows, i64 length,
            i64 run) {
  local SORT_BITS keys[SORT_TILE];
  local u16 sources[SORT_TILE];
  int item = get_local_id(0), bits = doall_sort_bits(run - 1);
  i64 first_row = (i64)get_group_id(0) * SORT_TILE >> bits;
  for (int slot = item; slot < SORT_TILE; slot += SORT_GROUP) {
    i64 row = first_row + (slot >> bits), column = slot & (run - 1);
    keys[slot] = row < rows && column < length ? SORT(key)(from[row * length + column]) : SORT_LAST_KEY;
    sources[slot] = column;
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
    i64 row = first_row + (slot >> bits), column = slot & (run - 1);
    if (row >= rows || column >= length) continue;
    to[row * length + column] = SORT_PLACES ? sources[slot] : from[row * length + sources[slot]];
  }
}
