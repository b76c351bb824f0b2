// What every kernel may need: the status record, and atomic updates.
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

#if defined(__x86_64__) || defined(__aarch64__)
#define DOALL_ON_CPU
#define DOALL_RARELY(condition) __builtin_expect(condition, 0)
#define DOALL_PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define DOALL_RARELY(condition) (condition)
#define DOALL_PREFETCH(address)
#endif

// A GPU has only registers for private arrays, so the loops over them must be written out. An aligned vector
// is one instruction there, where vloadN is several. A CPU's arrays may be the application's, with any
// alignment.
#ifdef DOALL_ON_CPU
#define DOALL_UNROLL(count)
#define DOALL_ROLLED
#define DOALL_AS_IS _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#define DOALL_MOVE(T, N, to_space, to, from_space, from)                                                     \
  do {                                                                                                       \
    typedef T Loose __attribute__((ext_vector_type(N), aligned(sizeof(T))));                                 \
    *(to_space Loose *)(to) = *(const from_space Loose *)(from);                                             \
  } while (false)
#else
#define DOALL_AS_IS
#define DOALL_PRAGMA(words) _Pragma(#words)
#define DOALL_UNROLL(count) DOALL_PRAGMA(unroll count)
#define DOALL_ROLLED DOALL_PRAGMA(nounroll)
#define DOALL_MOVE(T, N, to_space, to, from_space, from)                                                     \
  (*(to_space T##N *)(to) = *(const from_space T##N *)(from))
// A GPU has an instruction for this, which is within the language's bound.
#undef DOALL_FLOAT_rsqrt
#define DOALL_FLOAT_rsqrt(T)                                                                                 \
  DOALL_FUNCTION T rsqrt_##T(T a) { return rsqrt(a); }
#endif

// Reads a word that others update atomically. A stale value is harmless, but a race detector cannot know it.
#ifdef __SPIR__
#define DOALL_PEEK(atomic, word) atomic##_add(word, 0)
#else
#define DOALL_PEEK(atomic, word) (*(word))
#endif

// Only the failures of earlier kernels matter, so the word may come from a cache. Every item reads it.
DOALL_FUNCTION bool doall_has_failed(global i64 *status) { return DOALL_PEEK(atomic, (global u32 *)status); }

// Only the first failure is recorded.
DOALL_FUNCTION void doall_record(global i64 *status, u32 site, i64 a, i64 b, i64 c, i64 d, i64 e, i64 f) {
  if (atomic_cmpxchg((volatile global u32 *)status, 0U, site + 1) != 0) return;
  status[1] = a, status[2] = b, status[3] = c, status[4] = d, status[5] = e, status[6] = f;
}

// The next iteration that no work-group has taken. Every group draws one ticket too many, so the one that
// draws the very last knows that it can reset the counter for the next kernel.
DOALL_FUNCTION i64 doall_deal(global i64 *status, i64 groups, i64 low, i64 high, i64 stride) {
  volatile global u32 *counter = (volatile global u32 *)(status + DOALL_STATUS_TICKET);
  i64 ticket = atomic_inc(counter), trips = high > low ? (high - low + stride - 1) / stride : 0;
  if (ticket == trips + groups - 1) atomic_xchg(counter, 0U);
  return low + ticket * stride;
}

// Each of these defines `name` to replace an element `a` by `combined`, an expression in `a` and `b`.
// This one swaps the whole word W around the element, and compares bits, so that a NaN equals itself.
#define DOALL_ATOMIC_SWAPPING(name, T, space, combined, W, atomic)                                           \
  DOALL_FUNCTION void name(space T *element, T b) {                                                          \
    size_t place = (size_t)element % sizeof(W) / sizeof(T);                                                  \
    volatile space W *word = (volatile space W *)(element - place);                                          \
    union {                                                                                                  \
      W word;                                                                                                \
      T part[sizeof(W) / sizeof(T)];                                                                         \
    } next;                                                                                                  \
    for (W seen = DOALL_PEEK(atomic, word), expected = ~seen; seen != expected;) {                           \
      expected = next.word = seen;                                                                           \
      T a = next.part[place];                                                                                \
      next.part[place] = (combined);                                                                         \
      if (next.word != expected) seen = atomic##_cmpxchg(word, expected, next.word);                         \
    }                                                                                                        \
  }
#define DOALL_ATOMIC_NATIVE(name, T, space, function)                                                        \
  DOALL_FUNCTION void name(space T *element, T b) { function((volatile space T *)element, b); }
#ifdef cl_khr_int64_extended_atomics
#define DOALL_ATOMIC_EXTENDED(name, T, space, combined, function)                                            \
  DOALL_ATOMIC_NATIVE(name, T, space, function)
#else
#define DOALL_ATOMIC_EXTENDED(name, T, space, combined, function)                                            \
  DOALL_ATOMIC_SWAPPING(name, T, space, combined, u64, atom)
#endif
