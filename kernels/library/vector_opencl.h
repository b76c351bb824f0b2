// The primitives of vector.h in OpenCL C. A lane is named by a hexadecimal digit.
#define DOALL_NAME_i8 char
#define DOALL_NAME_i16 short
#define DOALL_NAME_i32 int
#define DOALL_NAME_i64 long
#define DOALL_NAME_u8 uchar
#define DOALL_NAME_u16 ushort
#define DOALL_NAME_u32 uint
#define DOALL_NAME_u64 ulong
#define DOALL_NAME_f32 float
#define DOALL_NAME_f64 double
#define DOALL_NAME(T, N) DOALL_JOIN(DOALL_JOIN(DOALL_NAME_, T), N)

// OpenCL's own vectors end at 16 lanes. Longer ones are clang's, and are asked for only on a CPU.
#ifdef DOALL_LONG_VECTORS
#define DOALL_TYPEDEF(T, N) typedef T DOALL_V(T, N) __attribute__((ext_vector_type(N)));
#define DOALL_LANE(v, digit) (v)[0x##digit]
#define DOALL_AS(T, N, v) __builtin_astype((v), DOALL_V(T, N))
#else
#define DOALL_TYPEDEF(T, N) typedef DOALL_NAME(T, N) DOALL_V(T, N);
#define DOALL_LANE(v, digit) (v).s##digit
#define DOALL_AS(T, N, v) DOALL_JOIN(as_, DOALL_NAME(T, N))(v)
#endif
#ifdef cl_khr_fp64
#define DOALL_TYPEDEF_f64(N) DOALL_TYPEDEF(f64, N)
#else
#define DOALL_TYPEDEF_f64(N)
#endif

#define DOALL_SPACE_global global
#define DOALL_SPACE_local local
#define DOALL_SPACE_private

#define DOALL_MAKE(V, lanes) ((V)(lanes))
#define DOALL_COMPARE(T, N, a, symbol, b) ((a)symbol(b))
#define DOALL_SELECT(T, N, mask, a, b) ((mask) ? (a) : (b))
#define DOALL_EVENS(T, N, a, b) (DOALL_V(T, N))((a).even, (b).even)
#define DOALL_ODDS(T, N, a, b) (DOALL_V(T, N))((a).odd, (b).odd)
#define DOALL_BACKWARDS_2 s10
#define DOALL_BACKWARDS_4 s3210
#define DOALL_BACKWARDS_8 s76543210
#define DOALL_BACKWARDS_16 sfedcba9876543210
#define DOALL_REVERSED(T, N, a) (a).DOALL_BACKWARDS_##N

// On a CPU the driver is built on clang, whose own forms fold away where the library's functions may not.
#if defined(DOALL_ON_CPU) || defined(DOALL_LONG_VECTORS)
#define DOALL_CONVERT(T, N, v) __builtin_convertvector(v, DOALL_V(T, N))
#define DOALL_SHUFFLE(T, N, a, b, lanes) __builtin_shufflevector(a, b, lanes)
// This keeps the loads of a gather apart. Gather instructions are several times slower on many processors.
#define DOALL_APART volatile
#define DOALL_LOOSE(T, N) typedef T Loose __attribute__((ext_vector_type(N), aligned(sizeof(T))))
#define DOALL_LOAD(T, N, space, p)                                                                           \
  DOALL_LOOSE(T, N);                                                                                         \
  return *(const space Loose *)(p)
#define DOALL_STORE(T, N, space, p, v)                                                                       \
  DOALL_LOOSE(T, N);                                                                                         \
  *(space Loose *)(p) = (v)
#else
#define DOALL_CONVERT(T, N, v) DOALL_JOIN(convert_, DOALL_NAME(T, N))(v)
#define DOALL_SHUFFLE(T, N, a, b, lanes) shuffle2(a, b, (DOALL_V(DOALL_BITS_##T, N))(lanes))
#define DOALL_APART
#define DOALL_LOAD(T, N, space, p) return vload##N(0, p)
#define DOALL_STORE(T, N, space, p, v) vstore##N(v, 0, p)
#endif

// PoCL's own rounding takes a dozen instructions where one will do.
#if (defined(__SSE4_1__) || defined(__aarch64__)) && __clang_major__ >= 14
#define DOALL_VECTOR_ROUNDING(name, T, N, function, builtin) DOALL_UNARY(name, T, N, builtin(a))
#else
#define DOALL_VECTOR_ROUNDING(name, T, N, function, builtin) DOALL_UNARY(name, T, N, function(a))
#endif

#ifdef __x86_64__
// The empty statement keeps the optimiser from merging the two stores into a plain one.
#define DOALL_STREAM(T, N, space, p, v)                                                                      \
  if ((size_t)(p) % (sizeof(v) < 64 ? sizeof(v) : 64) == 0) {                                                \
    typedef T Lines __attribute__((ext_vector_type(N), aligned(sizeof(v) < 64 ? sizeof(v) : 64)));           \
    __builtin_nontemporal_store(v, (space Lines *)(p));                                                      \
    return;                                                                                                  \
  }                                                                                                          \
  __asm__ volatile("")
#define DOALL_STREAM_FENCE() __builtin_ia32_sfence()
#else
#define DOALL_STREAM(T, N, space, p, v)
#define DOALL_STREAM_FENCE()
#endif

// In PoCL 3.1 one awkward lane spoils the others: a huge argument of an f32 sin, cos or tan, or a base of an
// f64 pow that is not a normal number. Its scalar forms are right, so those lanes go through them instead.
#define DOALL_GUARDED(T, N, is_tame, vector, scalar)                                                         \
  DOALL_M(T, N) awkward = ~(is_tame);                                                                        \
  T##x##N tame = awkward ? (T##x##N)1 : a;                                                                   \
  DOALL_LANES(T, N) result = {vector}, x = {a}, y = {b};                                                     \
  if (!DOALL_JOIN(any_, DOALL_M(T, N))(awkward)) return result.whole;                                        \
  DOALL_LANES(DOALL_MASK(T), N) on = {awkward};                                                              \
  DOALL_EACH_LANE(i, N) if (on.lane[i]) result.lane[i] = scalar;                                             \
  return result.whole
#define DOALL_VECTOR_PERIODIC(name, function, N)                                                             \
  DOALL_FUNCTION f32x##N name(f32x##N a) {                                                                   \
    f32x##N b = a;                                                                                           \
    DOALL_GUARDED(f32, N, fabs(a) < 0x1p23F, function(tame), function(x.lane[i]));                           \
  }
#define DOALL_VECTOR_POWER(name, function, N)                                                                \
  DOALL_FUNCTION f64x##N name(f64x##N a, f64x##N b) {                                                        \
    DOALL_GUARDED(f64, N, (fabs(a) >= DBL_MIN) & (fabs(a) <= DBL_MAX), function(tame, b),                    \
                  function(x.lane[i], y.lane[i]));                                                           \
  }

// A function of a long vector is that of each sixteen lanes.
#define DOALL_PART1(function) function(x.part[i])
#define DOALL_PART2(function) function(x.part[i], y.part[i])
#define DOALL_PART3(function) function(x.part[i], y.part[i], z.part[i])
#define DOALL_PARAMETERS1(V) V a
#define DOALL_PARAMETERS2(V) V a, V b
#define DOALL_PARAMETERS3(V) V a, V b, V c
#define DOALL_PARTS1 x = {a}
#define DOALL_PARTS2 x = {a}, y = {b}
#define DOALL_PARTS3 x = {a}, y = {b}, z = {c}
#define DOALL_VECTOR_BY_PARTS(name, T, N, function, operands)                                                \
  DOALL_FUNCTION T##x##N name(DOALL_PARAMETERS##operands(T##x##N)) {                                         \
    union {                                                                                                  \
      T##x##N whole;                                                                                         \
      T##x16 part[N / 16];                                                                                   \
    } DOALL_PARTS##operands;                                                                                 \
    _Pragma("unroll") for (int i = 0; i < N / 16; i++) x.part[i] = DOALL_PART##operands(function);           \
    return x.whole;                                                                                          \
  }

// Elements a few apart lie in as many whole vectors, which `whole` moves. Without a mask, the last of those
// starts early, so that it ends with the last element.
#define DOALL_SPACED(T, N, S)                                                                                \
  union {                                                                                                    \
    T##x##N part[S];                                                                                         \
    T lane[S * N];                                                                                           \
  } x
#define DOALL_EACH_PART(k, S) _Pragma("unroll") for (int k = 0; k < (S); k++)
#define DOALL_PICK(digit, early)                                                                             \
  x.lane[0x##digit * spacing + (0x##digit * spacing >= (spacing - 1) * lanes ? (early) : 0)]
#define DOALL_SPREAD(digit, v) v[(k * lanes + 0x##digit) / spacing]
#define DOALL_SPREAD_MASK(digit, M)                                                                          \
  (M)((k * lanes + 0x##digit) % spacing ? 0 : mask[(k * lanes + 0x##digit) / spacing])
#define DOALL_PART_MASK(T, N) DOALL_MAKE(DOALL_M(T, N), DOALL_EACH_##N(DOALL_SPREAD_MASK, DOALL_MASK(T)))
#define DOALL_VECTOR_spaced_load(name, T, N, space, S, whole)                                                \
  DOALL_FUNCTION T##x##N name(const DOALL_SPACE_##space T *p) {                                              \
    const int spacing = S, lanes = N;                                                                        \
    DOALL_SPACED(T, N, S);                                                                                   \
    DOALL_EACH_PART(k, S) x.part[k] = whole(p + k * N - (k == S - 1 ? S - 1 : 0));                           \
    return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_PICK, S - 1));                                           \
  }
#define DOALL_VECTOR_spaced_load_if(name, T, N, space, S, whole)                                             \
  DOALL_FUNCTION T##x##N name(const DOALL_SPACE_##space T *p, DOALL_M(T, N) mask) {                          \
    const int spacing = S, lanes = N;                                                                        \
    DOALL_SPACED(T, N, S);                                                                                   \
    DOALL_EACH_PART(k, S) x.part[k] = whole(p + k * N, DOALL_PART_MASK(T, N));                               \
    return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_PICK, 0));                                               \
  }
#define DOALL_VECTOR_spaced_store_if(name, T, N, space, S, whole)                                            \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, T##x##N v, DOALL_M(T, N) mask) {                        \
    const int spacing = S, lanes = N;                                                                        \
    DOALL_EACH_PART(k, S)                                                                                    \
    whole(p + k * N, DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_SPREAD, v)), DOALL_PART_MASK(T, N));           \
  }

// One element from each of N short rows. Whole rows are loaded and shuffled, and the compiler shares that
// work between the gathers of a row's other elements. A row of three is loaded as four, under a mask.
#define DOALL_ROW_2(T, whole, k) whole(p + index[k])
#define DOALL_ROW_3(T, whole, k) whole(p + index[k], (DOALL_M(T, 4))(-1, -1, -1, 0))
#define DOALL_ROW_4(T, whole, k) whole(p + index[k])
#define DOALL_ROWS_1(row, T, whole, k) row(T, whole, k)
#define DOALL_ROWS_2(row, T, whole, k) row(T, whole, 2 * (k)), row(T, whole, 2 * (k) + 1)
#define DOALL_ROWS_4(row, T, whole, k)                                                                       \
  DOALL_ROWS_2(row, T, whole, 2 * (k)), DOALL_ROWS_2(row, T, whole, 2 * (k) + 1)
#define DOALL_ROWS_8(row, T, whole, k)                                                                       \
  DOALL_ROWS_4(row, T, whole, 2 * (k)), DOALL_ROWS_4(row, T, whole, 2 * (k) + 1)
#define DOALL_HALF(T, N, odd, a, b) ((odd) ? DOALL_ODDS(T, N, a, b) : DOALL_EVENS(T, N, a, b))
#define DOALL_VECTOR_gather_rows(name, T, N, space, I, WIDTH, ROWS, whole)                                   \
  DOALL_FUNCTION T##x##N name(const DOALL_SPACE_##space T *p, I##x##N index, int element) {                  \
    T##x##N part[4];                                                                                         \
    DOALL_EACH_PART(k, N / ROWS) part[k] = (T##x##N)(DOALL_ROWS_##ROWS(DOALL_ROW_##WIDTH, T, whole, k));     \
    T##x##N first = DOALL_HALF(T, N, element & 1, part[0], part[1]);                                         \
    if (WIDTH == 2) return first;                                                                            \
    T##x##N second = DOALL_HALF(T, N, element & 1, part[2], part[3]);                                        \
    return DOALL_HALF(T, N, element & 2, first, second);                                                     \
  }
