// Operations on vectors, as C and as OpenCL C, with the meanings of scalar.h. DOALL_VECTORS(8) defines the
// types from i8x8 to f64x8, and DOALL_VECTOR_splat(f32, 8) defines splat_f32x8. A mask is a vector of
// signed integers, each -1 or 0, as wide as the lanes that it governs.
#define DOALL_PASTE(a, b) a##b
#define DOALL_JOIN(a, b) DOALL_PASTE(a, b)
#define DOALL_V(T, N) DOALL_JOIN(T, x##N)

#define DOALL_MASK_u8 i8
#define DOALL_MASK_u16 i16
#define DOALL_MASK_u32 i32
#define DOALL_MASK_u64 i64
#define DOALL_MASK(T) DOALL_JOIN(DOALL_MASK_, DOALL_JOIN(DOALL_BITS_, T))
#define DOALL_M(T, N) DOALL_V(DOALL_MASK(T), N)
#define DOALL_UNSIGNED(T, N, v) DOALL_AS(DOALL_BITS_##T, N, v)

// clang-format off
#define DOALL_VECTORS(N) \
  DOALL_TYPEDEF(i8, N) DOALL_TYPEDEF(i16, N) DOALL_TYPEDEF(i32, N) DOALL_TYPEDEF(i64, N) \
  DOALL_TYPEDEF(u8, N) DOALL_TYPEDEF(u16, N) DOALL_TYPEDEF(u32, N) DOALL_TYPEDEF(u64, N) \
  DOALL_TYPEDEF(f32, N) DOALL_TYPEDEF_f64(N)
// clang-format on

#define DOALL_EACH_2(X, y) X(0, y), X(1, y)
#define DOALL_EACH_4(X, y) DOALL_EACH_2(X, y), X(2, y), X(3, y)
#define DOALL_EACH_8(X, y) DOALL_EACH_4(X, y), X(4, y), X(5, y), X(6, y), X(7, y)
#define DOALL_EACH_16(X, y)                                                                                  \
  DOALL_EACH_8(X, y), X(8, y), X(9, y), X(a, y), X(b, y), X(c, y), X(d, y), X(e, y), X(f, y)
#define DOALL_SIXTEEN(X, y, high)                                                                            \
  X(high##0, y), X(high##1, y), X(high##2, y), X(high##3, y), X(high##4, y), X(high##5, y), X(high##6, y),   \
      X(high##7, y), X(high##8, y), X(high##9, y), X(high##a, y), X(high##b, y), X(high##c, y),              \
      X(high##d, y), X(high##e, y), X(high##f, y)
#define DOALL_EACH_32(X, y) DOALL_EACH_16(X, y), DOALL_SIXTEEN(X, y, 1)
#define DOALL_EACH_64(X, y) DOALL_EACH_32(X, y), DOALL_SIXTEEN(X, y, 2), DOALL_SIXTEEN(X, y, 3)
#define DOALL_SAME(digit, value) value
#define DOALL_NUMBER(digit, T) (T)0x##digit
#define DOALL_SPLAT(T, N, value) DOALL_MAKE(DOALL_V(T, N), DOALL_EACH_##N(DOALL_SAME, (T)(value)))

#define DOALL_LANES(T, N)                                                                                    \
  union {                                                                                                    \
    DOALL_V(T, N) whole;                                                                                     \
    T lane[N];                                                                                               \
  }

// These define `name` to evaluate a scalar expression in `a`, `b` and `c` for each lane in turn.
#define DOALL_LANEWISE1(name, T, N, scalar)                                                                  \
  DOALL_FUNCTION T##x##N name(T##x##N first) {                                                               \
    DOALL_LANES(T, N) x = {first};                                                                           \
    DOALL_EACH_LANE(i, N) {                                                                                  \
      T a = x.lane[i];                                                                                       \
      x.lane[i] = (scalar);                                                                                  \
    }                                                                                                        \
    return x.whole;                                                                                          \
  }
#define DOALL_LANEWISE2(name, T, N, scalar, B)                                                               \
  DOALL_FUNCTION T##x##N name(T##x##N first, B##x##N second) {                                               \
    DOALL_LANES(T, N) x = {first};                                                                           \
    DOALL_LANES(B, N) y = {second};                                                                          \
    DOALL_EACH_LANE(i, N) {                                                                                  \
      T a = x.lane[i];                                                                                       \
      B b = y.lane[i];                                                                                       \
      x.lane[i] = (scalar);                                                                                  \
    }                                                                                                        \
    return x.whole;                                                                                          \
  }
#define DOALL_LANEWISE3(name, T, N, scalar)                                                                  \
  DOALL_FUNCTION T##x##N name(T##x##N first, T##x##N second, T##x##N third) {                                \
    DOALL_LANES(T, N) x = {first}, y = {second}, z = {third};                                                \
    DOALL_EACH_LANE(i, N) {                                                                                  \
      T a = x.lane[i], b = y.lane[i], c = z.lane[i];                                                         \
      x.lane[i] = (scalar);                                                                                  \
    }                                                                                                        \
    return x.whole;                                                                                          \
  }
#define DOALL_EACH_LANE(i, N) for (int i = 0; i < (N); i++)

#define DOALL_UNARY(name, T, N, result)                                                                      \
  DOALL_FUNCTION T##x##N name(T##x##N a) { return result; }
#define DOALL_BINARY(name, T, N, result)                                                                     \
  DOALL_FUNCTION T##x##N name(T##x##N a, T##x##N b) { return result; }

#define DOALL_VECTOR_splat(T, N)                                                                             \
  DOALL_FUNCTION T##x##N splat_##T##x##N(T a) { return DOALL_SPLAT(T, N, a); }
#define DOALL_VECTOR_ramp(T, N)                                                                              \
  DOALL_FUNCTION T##x##N ramp_##T##x##N(void) { return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_NUMBER, T)); }
#define DOALL_VECTOR_lane(T, N)                                                                              \
  DOALL_FUNCTION T lane_##T##x##N(T##x##N a, i64 i) {                                                        \
    DOALL_LANES(T, N) x = {a};                                                                               \
    return x.lane[i];                                                                                        \
  }
#define DOALL_VECTOR_evens(T, N) DOALL_BINARY(evens_##T##x##N, T, N, DOALL_EVENS(T, N, a, b))
#define DOALL_VECTOR_odds(T, N) DOALL_BINARY(odds_##T##x##N, T, N, DOALL_ODDS(T, N, a, b))
#define DOALL_VECTOR_reversed(T, N) DOALL_UNARY(reversed_##T##x##N, T, N, DOALL_REVERSED(T, N, a))
#define DOALL_FROM(digit, first) (first) + 0x##digit
#define DOALL_VECTOR_SLIDE(name, T, N, n)                                                                    \
  DOALL_BINARY(name, T, N, DOALL_SHUFFLE(T, N, a, b, DOALL_EACH_##N(DOALL_FROM, N - n)))
#define DOALL_VECTOR_select(T, N)                                                                            \
  DOALL_FUNCTION T##x##N select_##T##x##N(DOALL_M(T, N) mask, T##x##N a, T##x##N b) {                        \
    return DOALL_SELECT(T, N, mask, a, b);                                                                   \
  }
#define DOALL_VECTOR_COMPARE(name, T, N, symbol)                                                             \
  DOALL_FUNCTION DOALL_M(T, N) name(T##x##N a, T##x##N b) { return DOALL_COMPARE(T, N, a, symbol, b); }

#define DOALL_VECTOR_CONVERT(T, F, N)                                                                        \
  DOALL_FUNCTION T##x##N T##x##N##_from_##F(F##x##N a) { return DOALL_CONVERT(T, N, a); }
#define DOALL_VECTOR_SATURATE(T, F, N)                                                                       \
  DOALL_FUNCTION T##x##N T##x##N##_from_##F(F##x##N a) {                                                     \
    F##x##N lowest = DOALL_SPLAT(F, N, DOALL_LOWEST(T)), highest = DOALL_SPLAT(F, N, DOALL_HIGHEST(T));      \
    DOALL_M(F, N) high = DOALL_COMPARE(F, N, a, >=, highest);                                                \
    DOALL_M(F, N) fits = DOALL_COMPARE(F, N, a, <, highest);                                                 \
    F##x##N raised = DOALL_SELECT(F, N, DOALL_COMPARE(F, N, a, >, lowest), a, lowest);                       \
    F##x##N safe = DOALL_SELECT(F, N, fits, raised, DOALL_SPLAT(F, N, 0));                                   \
    DOALL_M(T, N) full = DOALL_CONVERT(DOALL_MASK(T), N, high);                                              \
    return DOALL_SELECT(T, N, full, DOALL_SPLAT(T, N, DOALL_HIGHEST(T)), DOALL_CONVERT(T, N, safe));         \
  }

#define DOALL_WRAP(T, N, a, symbol, b) DOALL_AS(T, N, DOALL_UNSIGNED(T, N, a) symbol DOALL_UNSIGNED(T, N, b))
#define DOALL_IS_NEGATIVE(T, N, a) DOALL_COMPARE(T, N, a, <, DOALL_SPLAT(T, N, 0))
#define DOALL_LESSER(T, N, a, b) DOALL_SELECT(T, N, DOALL_COMPARE(T, N, a, <, b), a, b)
#define DOALL_GREATER(T, N, a, b) DOALL_SELECT(T, N, DOALL_COMPARE(T, N, a, >, b), a, b)
#define DOALL_INTEGERS_add(T, N) DOALL_BINARY(add_##T##x##N, T, N, DOALL_WRAP(T, N, a, +, b))
#define DOALL_INTEGERS_sub(T, N) DOALL_BINARY(sub_##T##x##N, T, N, DOALL_WRAP(T, N, a, -, b))
#define DOALL_INTEGERS_mul(T, N) DOALL_BINARY(mul_##T##x##N, T, N, DOALL_WRAP(T, N, a, *, b))
#define DOALL_INTEGERS_neg(T, N) DOALL_UNARY(neg_##T##x##N, T, N, DOALL_AS(T, N, -DOALL_UNSIGNED(T, N, a)))
#define DOALL_INTEGERS_abs(T, N)                                                                             \
  DOALL_UNARY(abs_##T##x##N, T, N,                                                                           \
              DOALL_SELECT(T, N, DOALL_IS_NEGATIVE(T, N, a), DOALL_AS(T, N, -DOALL_UNSIGNED(T, N, a)), a))
#define DOALL_INTEGERS_min(T, N) DOALL_BINARY(min_##T##x##N, T, N, DOALL_LESSER(T, N, a, b))
#define DOALL_INTEGERS_max(T, N) DOALL_BINARY(max_##T##x##N, T, N, DOALL_GREATER(T, N, a, b))

// A count that is out of range becomes the highest in range, which is right for a signed shift to the right.
// The other shifts then clear those lanes.
#define DOALL_SHIFT(name, T, N, symbol, keeps_sign)                                                          \
  DOALL_FUNCTION T##x##N name(T##x##N a, i64x##N count) {                                                    \
    i64x##N near = DOALL_COMPARE(u64, N, DOALL_AS(u64, N, count), <, DOALL_SPLAT(u64, N, DOALL_WIDTH(T)));   \
    T##x##N shifted = a symbol DOALL_CONVERT(T, N, (count | ~near) & (i64)(DOALL_WIDTH(T) - 1));             \
    return keeps_sign ? shifted : shifted & DOALL_CONVERT(T, N, near);                                       \
  }
#define DOALL_SHIFT_ALL(name, T, N, symbol, keeps_sign)                                                      \
  DOALL_FUNCTION T##x##N name(T##x##N a, i64 count) {                                                        \
    bool near = (u64)count < DOALL_WIDTH(T);                                                                 \
    T##x##N shifted = a symbol(T)(near ? count : DOALL_WIDTH(T) - 1);                                        \
    return keeps_sign || near ? shifted : DOALL_SPLAT(T, N, 0);                                              \
  }
#define DOALL_INTEGERS_shl(T, N) DOALL_SHIFT(shl_##T##x##N, T, N, <<, false)
#define DOALL_INTEGERS_shr(T, N) DOALL_SHIFT(shr_##T##x##N, T, N, >>, DOALL_SIGNED(T))
#define DOALL_VECTOR_shl_by(T, N) DOALL_SHIFT_ALL(shl_by_##T##x##N, T, N, <<, false)
#define DOALL_VECTOR_shr_by(T, N) DOALL_SHIFT_ALL(shr_by_##T##x##N, T, N, >>, DOALL_SIGNED(T))

// Division of every lane by one number. The C compiler multiplies instead for a constant, but only up to 32
// bits. Otherwise, for |rest| < 2^50, (rest + 1/2) / b is further from any whole number than the error of
// multiplying by a reciprocal in f64. A 64-bit number is first brought that low by an underestimate.
#if defined(DOALL_ON_CPU) && (defined(cl_khr_fp64) || !defined(__OPENCL_C_VERSION__))
#define DOALL_DIVIDE_AT_ONCE(T, N)                                                                           \
  if (__builtin_constant_p(b) && b > 0 && sizeof(T) < 8) {                                                   \
    T##x##N flip = DOALL_AS(T, N, DOALL_IS_NEGATIVE(T, N, a));                                               \
    return DOALL_AS(T, N, DOALL_UNSIGNED(T, N, a ^ flip) / (DOALL_BITS_##T)b) ^ flip;                        \
  }                                                                                                          \
  if (b > 0 && (u64)b < (u64)1 << 48 && (sizeof(T) < 8 || DOALL_CONVERTS_64_BITS)) {                         \
    f64 reciprocal = 1 / (f64)b;                                                                             \
    T##x##N most = DOALL_SPLAT(T, N, 0);                                                                     \
    if (sizeof(T) == 8) most = DOALL_CONVERT(T, N, DOALL_CONVERT(f64, N, a) * (reciprocal * (1 - 0x1p-50))); \
    T##x##N rest = a - most * b;                                                                             \
    return most + DOALL_CONVERT(T, N, (DOALL_CONVERT(f64, N, rest) + 0.5) * reciprocal) +                    \
           DOALL_AS(T, N, DOALL_IS_NEGATIVE(T, N, rest));                                                    \
  }
#else
#define DOALL_DIVIDE_AT_ONCE(T, N)
#endif
#define DOALL_VECTOR_floor_div_by(T, N)                                                                      \
  DOALL_FUNCTION T##x##N floor_div_by_##T##x##N(T##x##N a, T b) {                                            \
    DOALL_DIVIDE_AT_ONCE(T, N)                                                                               \
    DOALL_LANES(T, N) x = {a};                                                                               \
    DOALL_EACH_LANE(i, N) x.lane[i] = floor_div_##T(x.lane[i], b);                                           \
    return x.whole;                                                                                          \
  }
#define DOALL_VECTOR_mod_by(T, N)                                                                            \
  DOALL_FUNCTION T##x##N mod_by_##T##x##N(T##x##N a, T b) {                                                  \
    T##x##N length = DOALL_SPLAT(T, N, b);                                                                   \
    T##x##N near = DOALL_SELECT(T, N, DOALL_COMPARE(T, N, a, <, length), a, DOALL_WRAP(T, N, a, -, length)); \
    near = DOALL_SELECT(T, N, DOALL_IS_NEGATIVE(T, N, a), DOALL_WRAP(T, N, a, +, length), near);             \
    DOALL_M(T, N) far = DOALL_IS_NEGATIVE(T, N, near) | DOALL_COMPARE(T, N, near, >=, length);               \
    if (!DOALL_IS_CONSTANT(b) && !DOALL_JOIN(any_, DOALL_M(T, N))(far)) return near;                         \
    T##x##N whole = floor_div_by_##T##x##N(a, b);                                                            \
    whole = DOALL_WRAP(T, N, whole, *, DOALL_SPLAT(T, N, b));                                                \
    return b == 0 ? whole : DOALL_WRAP(T, N, a, -, whole);                                                   \
  }

#define DOALL_MAGNITUDE(T) (DOALL_BITS_##T)(DOALL_HIGHEST(DOALL_BITS_##T) >> 1)
#define DOALL_FLOATS_abs(T, N)                                                                               \
  DOALL_UNARY(abs_##T##x##N, T, N, DOALL_AS(T, N, DOALL_UNSIGNED(T, N, a) & DOALL_MAGNITUDE(T)))
#define DOALL_FLOATS_copysign(T, N)                                                                          \
  DOALL_BINARY(copysign_##T##x##N, T, N,                                                                     \
               DOALL_AS(T, N,                                                                                \
                        (DOALL_UNSIGNED(T, N, a) & DOALL_MAGNITUDE(T)) |                                     \
                            (DOALL_UNSIGNED(T, N, b) & ~DOALL_MAGNITUDE(T))))
#define DOALL_FLOATS_min(T, N)                                                                               \
  DOALL_BINARY(min_##T##x##N, T, N, DOALL_WRAP(T, N, DOALL_LESSER(T, N, a, b), |, DOALL_LESSER(T, N, b, a)))
#define DOALL_FLOATS_max(T, N)                                                                               \
  DOALL_FUNCTION T##x##N max_##T##x##N(T##x##N a, T##x##N b) {                                               \
    DOALL_V(DOALL_BITS_##T, N) one = DOALL_UNSIGNED(T, N, DOALL_GREATER(T, N, a, b));                        \
    DOALL_V(DOALL_BITS_##T, N) other = DOALL_UNSIGNED(T, N, DOALL_GREATER(T, N, b, a));                      \
    return DOALL_AS(T, N, (one & other) | ((one | other) & DOALL_MAGNITUDE(T)));                             \
  }
#define DOALL_FLOATS_bits(T, N)                                                                              \
  DOALL_FUNCTION DOALL_M(T, N) bits_##T##x##N(T##x##N a) { return DOALL_AS(DOALL_MASK(T), N, a); }
// Only for the powers from 0 to DOALL_SMALL_POWER.
#define DOALL_VECTOR_small_power(T, N)                                                                       \
  DOALL_FUNCTION T##x##N small_power_##T##x##N(T##x##N a, i64 n) {                                           \
    DOALL_SQUARING(T##x##N, DOALL_SPLAT(T, N, 1), a, n);                                                     \
  }
#define DOALL_FLOATS_random(T, N)                                                                            \
  DOALL_FUNCTION T##x##N random_##T##x##N(i64x##N seed, i64x##N index) {                                     \
    DOALL_PHILOX(u64x##N, bits, DOALL_AS(u64, N, seed), DOALL_AS(u64, N, index));                            \
    return DOALL_CONVERT(T, N, DOALL_AS(i64, N, bits)) * 0x1p-53;                                            \
  }

// Memory. `space` is the address space of the pointer, and a lane that is off never touches its element.
#define DOALL_VECTOR_load(name, T, N, space)                                                                 \
  DOALL_FUNCTION T##x##N name(const DOALL_SPACE_##space T *p) { DOALL_LOAD(T, N, DOALL_SPACE_##space, p); }
#define DOALL_VECTOR_store(name, T, N, space)                                                                \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, T##x##N v) {                                            \
    DOALL_STORE(T, N, DOALL_SPACE_##space, p, v);                                                            \
  }
#define DOALL_VECTOR_stream(name, T, N, space)                                                               \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, T##x##N v) {                                            \
    DOALL_STREAM(T, N, DOALL_SPACE_##space, p, v);                                                           \
    DOALL_STORE(T, N, DOALL_SPACE_##space, p, v);                                                            \
  }

#define DOALL_LOAD_LANES(T, N, BITS)                                                                         \
  DOALL_LANES(T, N) x = {DOALL_SPLAT(T, N, 0)};                                                              \
  DOALL_LANES(DOALL_MASK(T), N) on = {mask};                                                                 \
  DOALL_EACH_LANE(i, N) if (on.lane[i]) x.lane[i] = p[i];                                                    \
  return x.whole
#define DOALL_STORE_LANES(T, N, BITS)                                                                        \
  DOALL_LANES(T, N) x = {v};                                                                                 \
  DOALL_LANES(DOALL_MASK(T), N) on = {mask};                                                                 \
  DOALL_EACH_LANE(i, N) if (on.lane[i]) p[i] = x.lane[i]
#define DOALL_ANY_LANES(T, N, BITS)                                                                          \
  DOALL_LANES(T, N) on = {mask};                                                                             \
  T some = 0;                                                                                                \
  DOALL_EACH_LANE(i, N) some |= on.lane[i];                                                                  \
  return some != 0
#define DOALL_VECTOR_load_if(name, T, N, space, BITS)                                                        \
  DOALL_FUNCTION T##x##N name(const DOALL_SPACE_##space T *p, DOALL_M(T, N) mask) {                          \
    DOALL_JOIN(DOALL_LOAD_, DOALL_MASKING(T, BITS))(T, N, BITS);                                             \
  }
#define DOALL_VECTOR_store_if(name, T, N, space, BITS)                                                       \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, T##x##N v, DOALL_M(T, N) mask) {                        \
    DOALL_JOIN(DOALL_STORE_, DOALL_MASKING(T, BITS))(T, N, BITS);                                            \
  }
#define DOALL_VECTOR_any(T, N, BITS)                                                                         \
  DOALL_FUNCTION bool any_##T##x##N(T##x##N mask) { DOALL_JOIN(DOALL_ANY_, DOALL_TESTING(BITS))(T, N, BITS); }

// Elements that lie evenly apart.
#define DOALL_STEP(digit, p) p[0x##digit * stride]
#define DOALL_PUT_STEP(digit, p) DOALL_STEP(digit, p) = DOALL_LANE(v, digit)
#define DOALL_VECTOR_load_every(name, T, N, space)                                                           \
  DOALL_FUNCTION T##x##N name(const DOALL_APART DOALL_SPACE_##space T *p, i64 stride) {                      \
    return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_STEP, p));                                               \
  }
// From a small table, whose loads the compiler may move out of loops.
#define DOALL_VECTOR_pick_every(name, T, N, space)                                                           \
  DOALL_FUNCTION T##x##N name(const DOALL_SPACE_##space T *p, i64 stride) {                                  \
    return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_STEP, p));                                               \
  }
#define DOALL_VECTOR_store_every(name, T, N, space)                                                          \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, i64 stride, T##x##N v) {                                \
    DOALL_EACH_##N(DOALL_PUT_STEP, p);                                                                       \
  }

// The indices are of the integer type I, and a mask is as wide as they are.
#define DOALL_ELEMENT(digit, p) p[DOALL_LANE(index, digit)]
#define DOALL_ELEMENT_IF(digit, T) (DOALL_LANE(mask, digit) ? DOALL_ELEMENT(digit, p) : (T)0)
#define DOALL_PUT(digit, p) DOALL_ELEMENT(digit, p) = DOALL_LANE(v, digit)
// A branch for each lane would often be mispredicted, so on a CPU the lanes that are off write to a spare.
#ifdef DOALL_ON_CPU
#define DOALL_PUT_IF(digit, p)                                                                               \
  bases[DOALL_LANE(mask, digit) & 1][DOALL_LANE(index, digit) & DOALL_LANE(mask, digit)] =                   \
      DOALL_LANE(v, digit)
#define DOALL_SPARE(T)                                                                                       \
  T spare;                                                                                                   \
  __typeof__(p) bases[] = {(__typeof__(p))(size_t)&spare, p};
#else
#define DOALL_PUT_IF(digit, p) (DOALL_LANE(mask, digit) ? (void)(DOALL_PUT(digit, p)) : (void)0)
#define DOALL_SPARE(T)
#endif
#define DOALL_VECTOR_gather(name, T, N, space, I)                                                            \
  DOALL_FUNCTION T##x##N name(const DOALL_APART DOALL_SPACE_##space T *p, I##x##N index) {                   \
    return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_ELEMENT, p));                                            \
  }
// If any lane is on then p[0] exists, and reading it in the other lanes saves a branch for each.
#ifdef DOALL_ON_CPU
#define DOALL_GATHER_ON(T, N, I)                                                                             \
  index &= DOALL_AS(I, N, mask);                                                                             \
  return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_ELEMENT, p))
#else
#define DOALL_GATHER_ON(T, N, I) return DOALL_MAKE(T##x##N, DOALL_EACH_##N(DOALL_ELEMENT_IF, T))
#endif
#define DOALL_VECTOR_gather_if(name, T, N, space, I)                                                         \
  DOALL_FUNCTION T##x##N name(const DOALL_APART DOALL_SPACE_##space T *p, I##x##N index,                     \
                              DOALL_M(I, N) mask) {                                                          \
    if (!DOALL_JOIN(any_, DOALL_M(I, N))(mask)) return DOALL_SPLAT(T, N, 0);                                 \
    DOALL_GATHER_ON(T, N, I);                                                                                \
  }
#define DOALL_VECTOR_scatter(name, T, N, space, I)                                                           \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, I##x##N index, T##x##N v) {                             \
    DOALL_EACH_##N(DOALL_PUT, p);                                                                            \
  }
#define DOALL_VECTOR_scatter_if(name, T, N, space, I)                                                        \
  DOALL_FUNCTION void name(DOALL_SPACE_##space T *p, I##x##N index, T##x##N v, DOALL_M(I, N) mask) {         \
    DOALL_SPARE(T)                                                                                           \
    if (DOALL_JOIN(any_, DOALL_M(I, N))(mask)) DOALL_EACH_##N(DOALL_PUT_IF, p);                              \
  }
