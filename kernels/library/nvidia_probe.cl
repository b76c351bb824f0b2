// One warp tries an instruction of NVIDIA's, chosen by a PROBE_ macro, and compares it with plain arithmetic.
// Each item sets its own word of `passed`.
DOALL_NVIDIA_SHUFFLE(f64)

DOALL_FUNCTION f64 probe_row(int row, int term) { return row * 7 + term * term - 20; }
DOALL_FUNCTION f64 probe_column(int term, int column) { return term * 11 - column * column + 3; }

kernel __attribute__((reqd_work_group_size(32, 1, 1))) void probe(global i64 *status, global i64 *passed,
                                                                  global f64 *totals) {
  int lane = get_local_id(0);
  bool right = true;
#if defined(PROBE_atomics)
  global f32 *narrow = (global f32 *)(totals + 1);
  doall_atomic_add_f64(totals, lane);
  doall_atomic_add_f32(narrow, lane);
  barrier(CLK_GLOBAL_MEM_FENCE);
  right = *(volatile global f64 *)totals == 496 && *(volatile global f32 *)narrow == 496;
#elif defined(PROBE_shuffles)
  for (int distance = 1; distance < 32; distance *= 2)
    right &= shuffle_f64(1.0 / (lane + 1), distance) == 1.0 / ((lane ^ distance) + 1);
#else
  int group = lane / 4, term = lane % 4;
  f64 sums[4] = {0, 1, 2, 3}, rows[2] = {probe_row(group, term), probe_row(group + 8, term)};
#ifdef PROBE_mma
  doall_mma(sums, rows, probe_column(term, group));
#else
  doall_mma_wide(sums, rows, probe_column(term, group));
#endif
  for (int i = 0; i < 4; i++) {
    f64 expected = i;
    for (int t = 0; t < 4; t++)
      expected += probe_row(group + i / 2 * 8, t) * probe_column(t, 2 * term + i % 2);
    right &= sums[i] == expected;
  }
#endif
  passed[lane] = right;
}
