// What all the sorts of a program share, as C and as OpenCL C: their sizes, and the layout of their memory.
//
// The other sort files are pasted once for each kind of sort, after these are defined:
//   SORT_TYPE    the element type, and SORT_BITS the unsigned type as which elements are moved
//   SORT_FLOATS  whether that is a float type
//   SORT_PLACES  whether the result holds places rather than elements
//   SORT(name)   the name for this kind
enum {
  SORT_HOST_LIMIT = 1 << 15, // fewer elements than this are sorted on the host

  // One thread.
  SORT_SMALL = 16,       // the longest bucket that exchanges finish; even
  SORT_WINDOW = 1024,    // the pairs exchanged at a time, within the level 1 cache
  SORT_BLOCK = 256,      // the bucket numbers computed at a time
  SORT_CACHED = 1 << 16, // this many items and their spare fit the level 2 cache
  SORT_FINE = 1 << 15,   // the most buckets for a range that is cached
  SORT_COARSE = 512,     // the buckets for one that is not

  // The CPU mapping.
  SORT_TASK = 1 << 13,      // the elements of short rows that are dealt at a time
  SORT_LONG_ROW = 1 << 15,  // a row this long is split among the workers
  SORT_ROWS_TO_SHARE = 4,   // unless each can have this many whole rows
  SORT_BUCKET = 1 << 14,    // the length that a long row's buckets aim for
  SORT_MOST_BUCKETS = 4096, // no more than 4096
  SORT_SAMPLES = 16,        // for each bucket
  SORT_CELL_BITS = 12,      // the resolution of the sampled distribution; no more than 20

  // The GPU mapping.
  SORT_HELD = 4,     // the elements of a tile of short rows for each work-item; a power of two
  SORT_DIGITS = 256, // of a radix pass
  SORT_COPIES = 8,   // of their counts, so that the items of a warp seldom meet in one
  SORT_LANES = 32,   // the most items that add up one digit's counts
};

typedef enum { SORT_ROWS, SORT_SAMPLE, SORT_COUNT, SORT_SCATTER, SORT_FINISH } doall_sort_phase;

#ifdef __OPENCL_C_VERSION__
#define SORT_GLOBAL global
#else
#define SORT_GLOBAL
#endif
// Oclgrind cannot run what clang makes of `restrict` in a function that it inlines.
#ifdef __SPIR__
#define SORT_RESTRICT
#else
#define SORT_RESTRICT restrict
#endif
// Left to itself, clang vectorises for half of a 512-bit register.
#if defined(__AVX512F__) && defined(__clang__)
#define SORT_FUNCTION static __attribute__((unused, min_vector_width(512)))
#define SORT_WIDE _Pragma("clang loop vectorize_width(16)")
#else
#define SORT_FUNCTION static __attribute__((unused))
#define SORT_WIDE
#endif

// Elements of 8 and 16 bits are only counted, with a bucket for each value.
#define SORT_COUNTED (sizeof(SORT_BITS) <= 2 && !SORT_PLACES)
#define SORT_TALLIES (1 << 16)

// What one worker finds in its part of a long row.
typedef struct {
  u64 low, high;
  u64 inexact; // some element cannot be rebuilt from its key
  u32 tally[SORT_TALLIES];
  u32 cursor[SORT_MOST_BUCKETS];
} doall_sort_part;

// How a long row is split. One doall_sort_part for each worker follows it.
typedef struct {
  u64 low, high; // of the sample
  u64 lead;      // the leading zeros of their difference
  // For each equal share of that range: its first bucket, then how many it spans, in 16 bits of sixteenths.
  u32 cell[1 << SORT_CELL_BITS];
  u32 start[SORT_MOST_BUCKETS + 2];
} doall_sort_plan;

// The words of a workspace hold SORT_FINE counts for each worker, and then the lists of waiting ranges. The
// ranges are disjoint and longer than SORT_SMALL, so the list for some spare items fits beside them.
#define SORT_LIST_AT(item) ((item) / (SORT_SMALL / 2))

DOALL_FUNCTION i64 doall_sort_min(i64 a, i64 b) { return a < b ? a : b; }
DOALL_FUNCTION i64 doall_sort_shares(i64 count, i64 share) { return (count + share - 1) / share; }
DOALL_FUNCTION int doall_sort_bits(u64 number) { return number ? 64 - (int)DOALL_CLZ(number) : 0; }
