// The one meaning of each scalar operation, as C and as OpenCL C 1.2. DOALL_INTEGER_min(i32) defines the
// function min_i32, and so on, so a program compiles only those that it uses. An operation that is missing
// here is the C operator, or the function of <math.h>, of the same name.
#ifndef DOALL_SCALAR_H
#define DOALL_SCALAR_H

#ifdef __OPENCL_C_VERSION__
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
#define DOALL_MATH_f32(name) name
#define DOALL_POPCOUNT(a) popcount(a)
#define DOALL_CLZ(a) clz(a)
#else
#include <math.h>
#include <stdint.h>
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef float f32;
typedef double f64;
#define DOALL_MATH_f32(name) name##f
#define DOALL_POPCOUNT(a) __builtin_popcountll(a)
#define DOALL_CLZ(a) __builtin_clzll(a)
#endif
#define DOALL_MATH_f64(name) name

// Only a CPU gains from asking, and some other drivers cannot link the question.
#if defined(__x86_64__) || defined(__aarch64__)
#define DOALL_IS_CONSTANT(a) __builtin_constant_p(a)
#else
#define DOALL_IS_CONSTANT(a) 1
#endif
#define DOALL_FUNCTION static inline __attribute__((always_inline, unused))

// The unsigned type of the same size.
#define DOALL_BITS_i8 u8
#define DOALL_BITS_i16 u16
#define DOALL_BITS_i32 u32
#define DOALL_BITS_i64 u64
#define DOALL_BITS_u8 u8
#define DOALL_BITS_u16 u16
#define DOALL_BITS_u32 u32
#define DOALL_BITS_u64 u64
#define DOALL_BITS_f32 u32
#define DOALL_BITS_f64 u64

#define DOALL_WIDTH(T) (8 * (int)sizeof(T))
#define DOALL_SIGNED(T) ((T)~0 < (T)1)
// Not `a < 0`, which compilers warn of for the unsigned types.
#define DOALL_NEGATIVE(T, a) (DOALL_SIGNED(T) && (a) < 1 && (a) != 0)
#define DOALL_HIGHEST(T) ((T)(~(u64)0 >> (64 - DOALL_WIDTH(T) + DOALL_SIGNED(T))))
#define DOALL_LOWEST(T) ((T)~DOALL_HIGHEST(T))
// An operand of arithmetic that wraps. Adding 0U keeps a narrow type from being promoted to a signed one.
#define DOALL_WRAPPING(T, a) ((DOALL_BITS_##T)(a) + 0U)

#define DOALL_INTEGER_add(T)                                                                                 \
  DOALL_FUNCTION T add_##T(T a, T b) { return (T)(DOALL_WRAPPING(T, a) + DOALL_WRAPPING(T, b)); }
#define DOALL_INTEGER_sub(T)                                                                                 \
  DOALL_FUNCTION T sub_##T(T a, T b) { return (T)(DOALL_WRAPPING(T, a) - DOALL_WRAPPING(T, b)); }
#define DOALL_INTEGER_mul(T)                                                                                 \
  DOALL_FUNCTION T mul_##T(T a, T b) { return (T)(DOALL_WRAPPING(T, a) * DOALL_WRAPPING(T, b)); }
#define DOALL_INTEGER_neg(T)                                                                                 \
  DOALL_FUNCTION T neg_##T(T a) { return (T)(0U - DOALL_WRAPPING(T, a)); }
#define DOALL_INTEGER_abs(T)                                                                                 \
  DOALL_FUNCTION T abs_##T(T a) { return DOALL_NEGATIVE(T, a) ? (T)(0U - DOALL_WRAPPING(T, a)) : a; }
#define DOALL_INTEGER_min(T)                                                                                 \
  DOALL_FUNCTION T min_##T(T a, T b) { return a < b ? a : b; }
#define DOALL_INTEGER_max(T)                                                                                 \
  DOALL_FUNCTION T max_##T(T a, T b) { return a < b ? b : a; }

#define DOALL_INTEGER_floor_div(T)                                                                           \
  DOALL_FUNCTION T floor_div_##T(T a, T b) {                                                                 \
    if (b == 0) return 0;                                                                                    \
    if (DOALL_SIGNED(T) && b == (T)~0) return (T)(0U - DOALL_WRAPPING(T, a));                                \
    T rest = (T)(a % b);                                                                                     \
    return (T)(a / b - (DOALL_NEGATIVE(T, b) ? rest > 0 : DOALL_NEGATIVE(T, rest)));                         \
  }
// A subscript that wraps round is at most one length away, and then needs no division.
#define DOALL_INTEGER_mod(T)                                                                                 \
  DOALL_FUNCTION T mod_##T(T a, T b) {                                                                       \
    if (b == 0 || (DOALL_SIGNED(T) && b == (T)~0)) return 0;                                                 \
    T near = (T)(DOALL_NEGATIVE(T, a) ? DOALL_WRAPPING(T, a) + DOALL_WRAPPING(T, b)                          \
                                      : DOALL_WRAPPING(T, a) - DOALL_WRAPPING(T, a < b ? 0 : b));            \
    if (!DOALL_IS_CONSTANT(b) && !DOALL_NEGATIVE(T, near) && near < b) return near;                          \
    T rest = (T)(a % b);                                                                                     \
    return (DOALL_NEGATIVE(T, b) ? rest > 0 : DOALL_NEGATIVE(T, rest)) ? (T)(rest + b) : rest;               \
  }
#define DOALL_INTEGER_pow(T)                                                                                 \
  DOALL_FUNCTION T pow_##T(T a, T b) {                                                                       \
    if (DOALL_NEGATIVE(T, b)) return 0;                                                                      \
    T power = 1;                                                                                             \
    for (; b != 0; b >>= 1) {                                                                                \
      if (b & 1) power = (T)(DOALL_WRAPPING(T, power) * DOALL_WRAPPING(T, a));                               \
      a = (T)(DOALL_WRAPPING(T, a) * DOALL_WRAPPING(T, a));                                                  \
    }                                                                                                        \
    return power;                                                                                            \
  }

#define DOALL_INTEGER_shl(T)                                                                                 \
  DOALL_FUNCTION T shl_##T(T a, i64 count) {                                                                 \
    return (u64)count < DOALL_WIDTH(T) ? (T)(DOALL_WRAPPING(T, a) << count) : (T)0;                          \
  }
#define DOALL_INTEGER_shr(T)                                                                                 \
  DOALL_FUNCTION T shr_##T(T a, i64 count) {                                                                 \
    return (T)((u64)count < DOALL_WIDTH(T) ? a >> count : DOALL_NEGATIVE(T, a) ? (T)~0 : (T)0);              \
  }
#define DOALL_INTEGER_popcount(T)                                                                            \
  DOALL_FUNCTION T popcount_##T(T a) { return (T)DOALL_POPCOUNT((u64)(DOALL_BITS_##T)a); }
#define DOALL_INTEGER_clz(T)                                                                                 \
  DOALL_FUNCTION T clz_##T(T a) {                                                                            \
    return (T)((a == 0 ? 64 : (int)DOALL_CLZ((u64)(DOALL_BITS_##T)a)) - 64 + DOALL_WIDTH(T));                \
  }

// From the float type F. The highest value may round up as a float, which leaves the comparison right.
#define DOALL_INTEGER_from(T, F)                                                                             \
  DOALL_FUNCTION T T##_from_##F(F a) {                                                                       \
    if (DOALL_SIGNED(T) && DOALL_MATH_##F(fabs)(a) < (F)DOALL_HIGHEST(T)) return (T)a;                       \
    if (a >= (F)DOALL_HIGHEST(T)) return DOALL_HIGHEST(T);                                                   \
    if (a > (F)DOALL_LOWEST(T)) return (T)a;                                                                 \
    return a == a ? DOALL_LOWEST(T) : (T)0;                                                                  \
  }

#define DOALL_PUN(T)                                                                                         \
  union {                                                                                                    \
    T value;                                                                                                 \
    DOALL_BITS_##T bits;                                                                                     \
  }

#define DOALL_FLOAT_bits(T)                                                                                  \
  DOALL_FUNCTION DOALL_BITS_##T bits_##T(T a) {                                                              \
    DOALL_PUN(T) both = {a};                                                                                 \
    return both.bits;                                                                                        \
  }

// The two ways round give different answers only for a NaN or for zeros of both signs. Merging their bits
// keeps the NaN and picks the sign, with no branch.
#define DOALL_FLOAT_min(T)                                                                                   \
  DOALL_FUNCTION T min_##T(T a, T b) {                                                                       \
    DOALL_PUN(T) one = {a < b ? a : b}, other = {b < a ? b : a};                                             \
    one.bits |= other.bits;                                                                                  \
    return one.value;                                                                                        \
  }
#define DOALL_FLOAT_max(T)                                                                                   \
  DOALL_FUNCTION T max_##T(T a, T b) {                                                                       \
    DOALL_PUN(T) one = {a > b ? a : b}, other = {b > a ? b : a};                                             \
    one.bits = (one.bits & other.bits) | ((one.bits | other.bits) & DOALL_HIGHEST(DOALL_BITS_##T) >> 1);     \
    return one.value;                                                                                        \
  }
#define DOALL_FLOAT_abs(T)                                                                                   \
  DOALL_FUNCTION T abs_##T(T a) { return DOALL_MATH_##T(fabs)(a); }
#define DOALL_FLOAT_rsqrt(T)                                                                                 \
  DOALL_FUNCTION T rsqrt_##T(T a) { return 1 / DOALL_MATH_##T(sqrt)(a); }
#define DOALL_FLOAT_round(T)                                                                                 \
  DOALL_FUNCTION T round_##T(T a) { return DOALL_MATH_##T(rint)(a); }

#define DOALL_FLOAT_mod(T)                                                                                   \
  DOALL_FUNCTION T mod_##T(T a, T b) {                                                                       \
    T rest = DOALL_MATH_##T(fmod)(a, b);                                                                     \
    if (rest == 0) return DOALL_MATH_##T(copysign)((T)0, b);                                                 \
    return (rest < 0) != (b < 0) ? rest + b : rest;                                                          \
  }
// The quotient comes from the exact remainder, since a / b may round up to a whole number.
#define DOALL_FLOAT_floor_div(T)                                                                             \
  DOALL_FUNCTION T floor_div_##T(T a, T b) {                                                                 \
    if (b == 0) return a / b;                                                                                \
    T rest = DOALL_MATH_##T(fmod)(a, b);                                                                     \
    T nearly = (a - rest) / b;                                                                               \
    if (rest != 0 && (rest < 0) != (b < 0)) nearly -= 1;                                                     \
    if (nearly == 0) return DOALL_MATH_##T(copysign)((T)0, a / b);                                           \
    T whole = DOALL_MATH_##T(floor)(nearly);                                                                 \
    return nearly - whole > (T)0.5F ? whole + 1 : whole;                                                     \
  }

// Up to this power, repeated squaring stays within the error that pow is allowed.
#define DOALL_SMALL_POWER 15
#define DOALL_SQUARING(T, one, a, n)                                                                         \
  T square = (a) * (a), fourth = square * square;                                                            \
  return ((n)&1 ? (a) : (one)) * ((n)&2 ? square : (one)) * ((n)&4 ? fourth : (one)) *                       \
         ((n)&8 ? fourth * fourth : (one))
// The sign is taken from the integer, because a large odd one is even as a float.
#define DOALL_FLOAT_pown(T)                                                                                  \
  DOALL_FUNCTION T pown_##T(T a, i64 n) {                                                                    \
    if (n == -1) return 1 / a;                                                                               \
    if ((u64)n <= DOALL_SMALL_POWER) {                                                                       \
      DOALL_SQUARING(T, (T)1, a, n);                                                                         \
    }                                                                                                        \
    T power = DOALL_MATH_##T(pow)(DOALL_MATH_##T(fabs)(a), (T)n);                                            \
    return n & 1 ? DOALL_MATH_##T(copysign)(power, a) : power;                                               \
  }

// Philox4x32-10, on 32-bit words held in the u64 type or vector U. It leaves 53 random bits in `bits`.
#define DOALL_PHILOX(U, bits, seed, index)                                                                   \
  const u64 low = 0xffffffff;                                                                                \
  U key0 = (seed), key1 = (seed) >> 32;                                                                      \
  U word0 = (index), word1 = (index) >> 32, word2 = (index)&0, word3 = word2;                                \
  _Pragma("GCC unroll 10") for (int pass = 0; pass < 10; pass++) {                                           \
    U first = (word0 & low) * (u64)0xd2511f53, second = (word2 & low) * (u64)0xcd9e8d57;                     \
    word0 = second >> 32 ^ word1 ^ key0;                                                                     \
    word2 = first >> 32 ^ word3 ^ key1;                                                                      \
    word1 = second;                                                                                          \
    word3 = first;                                                                                           \
    key0 += (u64)0x9e3779b9;                                                                                 \
    key1 += (u64)0xbb67ae85;                                                                                 \
  }                                                                                                          \
  U bits = (word1 << 32 | (word0 & low)) >> 11
#define DOALL_FLOAT_random(T)                                                                                \
  DOALL_FUNCTION T random_##T(i64 seed, i64 index) {                                                         \
    DOALL_PHILOX(u64, bits, (u64)seed, (u64)index);                                                          \
    return (T)(i64)bits * 0x1p-53;                                                                           \
  }

#endif
