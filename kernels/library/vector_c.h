// The primitives of vector.h in C, with the vector extensions of GCC and clang. A lane is named by a
// hexadecimal digit.
#pragma GCC diagnostic ignored "-Wpsabi"
#define DOALL_ON_CPU

#define DOALL_TYPEDEF(T, N) typedef T DOALL_V(T, N) __attribute__((vector_size(sizeof(T) * (N))));
#define DOALL_TYPEDEF_f64(N) DOALL_TYPEDEF(f64, N)

#define DOALL_SPACE_global
#define DOALL_APART

#define DOALL_MAKE(V, lanes) ((V){lanes})
#define DOALL_LANE(v, digit) (v)[0x##digit]
#define DOALL_AS(T, N, v) ((DOALL_V(T, N))(v))
#define DOALL_CONVERT(T, N, v) __builtin_convertvector(v, DOALL_V(T, N))
#define DOALL_SELECT(T, N, mask, a, b)                                                                       \
  DOALL_AS(T, N, (DOALL_AS(DOALL_MASK(T), N, a) & (mask)) | (DOALL_AS(DOALL_MASK(T), N, b) & ~(mask)))

#define DOALL_LOOSE(T, N) typedef T Loose __attribute__((vector_size(sizeof(T) * (N)), aligned(sizeof(T))))
#define DOALL_LOAD(T, N, space, p)                                                                           \
  DOALL_LOOSE(T, N);                                                                                         \
  return *(const Loose *)(p)
#define DOALL_STORE(T, N, space, p, v)                                                                       \
  DOALL_LOOSE(T, N);                                                                                         \
  *(Loose *)(p) = (v)
// What runs on the host is small enough to stay in the cache.
#define DOALL_STREAM(T, N, space, p, v)

#ifdef __clang__
#define DOALL_SHUFFLE(T, N, a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define DOALL_SHUFFLE(T, N, a, b, lanes) __builtin_shuffle(a, b, (DOALL_V(DOALL_MASK(T), N)){lanes})
#endif
#define DOALL_TWICE(digit, plus) 2 * 0x##digit + (plus)
#define DOALL_MIRROR(digit, N) (N) - 1 - 0x##digit
#define DOALL_EVENS(T, N, a, b) DOALL_SHUFFLE(T, N, a, b, DOALL_EACH_##N(DOALL_TWICE, 0))
#define DOALL_ODDS(T, N, a, b) DOALL_SHUFFLE(T, N, a, b, DOALL_EACH_##N(DOALL_TWICE, 1))
#define DOALL_REVERSED(T, N, a) DOALL_SHUFFLE(T, N, a, a, DOALL_EACH_##N(DOALL_MIRROR, N))

// GCC compares lane by lane when a vector is wider than a register, so it is given one register at a time.
#define DOALL_COMPARE(T, N, a, symbol, b)                                                                    \
  ({                                                                                                         \
    enum { BYTES = sizeof(T) * (N) < DOALL_REGISTER_BYTES ? sizeof(T) * (N) : DOALL_REGISTER_BYTES };        \
    DOALL_PIECES(DOALL_V(T, N), T, BYTES) left_ = {a}, right_ = {b};                                         \
    DOALL_PIECES(DOALL_V(DOALL_MASK(T), N), DOALL_MASK(T), BYTES) mask_;                                     \
    DOALL_EACH_PIECE(i, mask_) mask_.piece[i] = left_.piece[i] symbol right_.piece[i];                       \
    mask_.whole;                                                                                             \
  })

// These define a function of <math.h> for a vector of BITS, through glibc's vector forms where it has them.
#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define DOALL_ABI_f32_128 "bN4"
#define DOALL_ABI_f64_128 "bN2"
#define DOALL_ABI_f32_256 "dN8"
#define DOALL_ABI_f64_256 "dN4"
#define DOALL_ABI_f32_512 "eN16"
#define DOALL_ABI_f64_512 "eN8"
#define DOALL_SUFFIX_f32 "f"
#define DOALL_SUFFIX_f64 ""
#define DOALL_LIBRARY(name, T, N, BITS, kinds, types, arguments)                                             \
  DOALL_PIECES(T##x##N, T, DOALL_PIECE_##BITS / 8) x = {a}, y = {b};                                         \
  typedef __typeof__(x.piece[0]) Piece;                                                                      \
  __attribute__((const)) Piece glibc_##name##_##T##x##N types __asm__(                                       \
      "_ZGV" DOALL_JOIN(DOALL_ABI_##T##_, DOALL_PIECE_##BITS) kinds "_" #name DOALL_SUFFIX_##T);             \
  DOALL_EACH_PIECE(i, y) x.piece[i] = glibc_##name##_##T##x##N arguments;                                    \
  return x.whole
#define DOALL_VECTOR_MATH1(name, T, N, BITS)                                                                 \
  DOALL_FUNCTION T##x##N name##_##T##x##N(T##x##N a) {                                                       \
    T##x##N b = a;                                                                                           \
    DOALL_LIBRARY(name, T, N, BITS, "v", (Piece), (x.piece[i]));                                             \
  }
#define DOALL_VECTOR_MATH2(name, T, N, BITS)                                                                 \
  DOALL_FUNCTION T##x##N name##_##T##x##N(T##x##N a, T##x##N b) {                                            \
    DOALL_LIBRARY(name, T, N, BITS, "vv", (Piece, Piece), (x.piece[i], y.piece[i]));                         \
  }
#else
#define DOALL_VECTOR_MATH1(name, T, N, BITS) DOALL_LANEWISE1(name##_##T##x##N, T, N, DOALL_MATH_##T(name)(a))
#define DOALL_VECTOR_MATH2(name, T, N, BITS)                                                                 \
  DOALL_LANEWISE2(name##_##T##x##N, T, N, DOALL_MATH_##T(name)(a, b), T)
#endif
