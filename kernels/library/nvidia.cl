// Instructions of NVIDIA's that OpenCL C has no words for. The tests define DOALL_NVIDIA_EMULATED, and supply
// their own.
#ifndef DOALL_NVIDIA_EMULATED
// The f32 form treats subnormal numbers as zero, so terms that could lead to one take the portable way. A sum
// with any larger term is either zero or normal.
DOALL_ATOMIC_SWAPPING(doall_atomic_add_tiny, f32, global, a + b, u32, atomic)
DOALL_FUNCTION void doall_atomic_add_f32(global f32 *element, f32 term) {
  if (fabs(term) < 0x1p-100F)
    doall_atomic_add_tiny(element, term);
  else
    __asm__ volatile("red.global.add.f32 [%0], %1;" : : "l"((u64)element), "f"(term) : "memory");
}

DOALL_FUNCTION void doall_atomic_add_f64(global f64 *element, f64 term) {
  __asm__ volatile("red.global.add.f64 [%0], %1;" : : "l"((u64)element), "d"(term) : "memory");
}

// The value of the item whose number differs from this one's by the bits of `distance`. The whole warp takes
// part.
#define DOALL_NVIDIA_SHUFFLE(T)                                                                              \
  DOALL_FUNCTION T shuffle_##T(T value, i64 distance) {                                                      \
    union {                                                                                                  \
      u32 word[2];                                                                                           \
      T value;                                                                                               \
    } both = {{0, 0}};                                                                                       \
    both.value = value;                                                                                      \
    both.word[0] = doall_shuffle(both.word[0], (u32)distance);                                               \
    if (sizeof(T) > sizeof(u32)) both.word[1] = doall_shuffle(both.word[1], (u32)distance);                  \
    return both.value;                                                                                       \
  }
DOALL_FUNCTION u32 doall_shuffle(u32 word, u32 distance) {
  u32 other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(word), "r"(distance));
  return other;
}

// A warp adds the product of a 16 by 4 and a 4 by 8 matrix to its sums. The item in lane 4g + t has the term
// t of the rows g and g + 8 and of the column g, and the sums of those rows in the columns 2t and 2t + 1.
DOALL_FUNCTION void doall_mma_half(f64 *sums, f64 row, f64 column) {
  __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                   : "+d"(sums[0]), "+d"(sums[1])
                   : "d"(row), "d"(column));
}

DOALL_FUNCTION void doall_mma(f64 *sums, const f64 *rows, f64 column) {
  doall_mma_half(sums, rows[0], column);
  doall_mma_half(sums + 2, rows[1], column);
}

// The same as one instruction, from sm_90 on.
DOALL_FUNCTION void doall_mma_wide(f64 *sums, const f64 *rows, f64 column) {
  __asm__ volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(rows[0]), "d"(rows[1]), "d"(column));
}
#endif
