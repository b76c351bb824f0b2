// What vector.h needs to know of the instruction set, as C and as OpenCL C. A vector of BITS is handled in
// pieces of DOALL_PIECE_##BITS, one register each. DOALL_MASKING and DOALL_TESTING say whether masked
// accesses and tests of a mask go by PIECES or by LANES.
#if defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define DOALL_PIECE_256 256
#define DOALL_PIECE_512 512
#elif defined(__AVX2__)
#define DOALL_PIECE_256 256
#define DOALL_PIECE_512 256
#else
#define DOALL_PIECE_256 128
#define DOALL_PIECE_512 128
#endif
#define DOALL_PIECE_128 128
#define DOALL_PIECE_1024 DOALL_PIECE_512
#define DOALL_PIECE_2048 DOALL_PIECE_512
#define DOALL_PIECE_4096 DOALL_PIECE_512
#define DOALL_REGISTER_BYTES (DOALL_PIECE_512 / 8)

#if DOALL_REGISTER_BYTES == 64 || defined(__aarch64__)
#define DOALL_CONVERTS_64_BITS true
#else
#define DOALL_CONVERTS_64_BITS false
#endif

// Without this, clang may split each 512-bit operation in two.
#if DOALL_REGISTER_BYTES == 64 && defined(__clang__)
#define DOALL_WIDE __attribute__((min_vector_width(512)))
#else
#define DOALL_WIDE
#endif

#define DOALL_PIECES(V, T, bytes)                                                                            \
  union {                                                                                                    \
    V whole;                                                                                                 \
    T __attribute__((vector_size(bytes))) piece[sizeof(V) / (bytes)];                                        \
  }
#define DOALL_EACH_PIECE(i, x)                                                                               \
  _Pragma("GCC unroll 8") for (unsigned i = 0; i < sizeof x / sizeof x.piece[0]; i++)

#define DOALL_FILLS_16(way) LANES
#define DOALL_FILLS_32(way) LANES
#define DOALL_FILLS_64(way) LANES
#define DOALL_FILLS_128(way) way
#define DOALL_FILLS_256(way) way
#define DOALL_FILLS_512(way) way
#define DOALL_FILLS_1024(way) way
#define DOALL_FILLS_2048(way) way
#define DOALL_FILLS_4096(way) way

#ifdef __x86_64__
// The element types of the x86 built-ins, by mask type.
#define DOALL_X86_i8 char
#define DOALL_X86_i16 short
#define DOALL_X86_i32 int
#ifdef __OPENCL_C_VERSION__
#define DOALL_X86_i64 long
#else
#define DOALL_X86_i64 long long
#endif
#define DOALL_X86(T) DOALL_JOIN(DOALL_X86_, DOALL_MASK(T))
#define DOALL_X86_PIECES(V, T, BITS) DOALL_PIECES(V, DOALL_X86(T), DOALL_PIECE_##BITS / 8)
// The built-ins take no address space.
#define DOALL_X86_ADDRESS(x, i) (void *)((size_t)p + (i) * sizeof x.piece[0])

#define DOALL_TESTING(BITS) DOALL_FILLS_##BITS(PIECES)
#define DOALL_ANY_PIECES(T, N, BITS)                                                                         \
  DOALL_PIECES(T##x##N, DOALL_TESTED(T), DOALL_PIECE_##BITS / 8) on = {mask};                                \
  DOALL_EACH_PIECE(i, on) on.piece[0] |= on.piece[i];                                                        \
  return DOALL_SIGNS(T, BITS)(on.piece[0]) != 0
#define DOALL_LOAD_PIECES(T, N, BITS)                                                                        \
  DOALL_X86_PIECES(T##x##N, T, BITS) x = {DOALL_SPLAT(T, N, 0)};                                             \
  DOALL_X86_PIECES(DOALL_M(T, N), T, BITS) on = {mask};                                                      \
  DOALL_EACH_PIECE(i, x)                                                                                     \
  x.piece[i] = DOALL_LOAD_PIECE(T, BITS, DOALL_X86_ADDRESS(x, i), x.piece[i], on.piece[i]);                  \
  return x.whole
#define DOALL_STORE_PIECES(T, N, BITS)                                                                       \
  DOALL_X86_PIECES(T##x##N, T, BITS) x = {v};                                                                \
  DOALL_X86_PIECES(DOALL_M(T, N), T, BITS) on = {mask};                                                      \
  DOALL_EACH_PIECE(i, x) DOALL_STORE_PIECE(T, BITS, DOALL_X86_ADDRESS(x, i), x.piece[i], on.piece[i])
#else
#define DOALL_TESTING(BITS) LANES
#endif

#define DOALL_BY_TYPE(table, T) DOALL_JOIN(table, DOALL_MASK(T))
#define DOALL_BUILTIN(stem, kind, rest) DOALL_JOIN(DOALL_JOIN(__builtin_ia32_##stem, kind), rest)
#define DOALL_LETTER_i8 b
#define DOALL_LETTER_i16 w
#define DOALL_LETTER_i32 d
#define DOALL_LETTER_i64 q

#if DOALL_REGISTER_BYTES == 64
#define DOALL_MODE_i8 qi
#define DOALL_MODE_i16 hi
#define DOALL_MODE_i32 si
#define DOALL_MODE_i64 di
#define DOALL_MASKING(T, BITS) DOALL_FILLS_##BITS(PIECES)
#define DOALL_TESTED(T) DOALL_X86(T)
#define DOALL_SIGNS(T, BITS)                                                                                 \
  DOALL_BUILTIN(cvt, DOALL_BY_TYPE(DOALL_LETTER_, T), DOALL_JOIN(2mask, DOALL_PIECE_##BITS))
#define DOALL_MASKED(stem, T, BITS)                                                                          \
  DOALL_BUILTIN(stem, DOALL_BY_TYPE(DOALL_MODE_, T), DOALL_JOIN(DOALL_PIECE_##BITS, _mask))
#define DOALL_LOAD_PIECE(T, BITS, address, zero, on)                                                         \
  DOALL_MASKED(loaddqu, T, BITS)(address, zero, DOALL_SIGNS(T, BITS)(on))
#define DOALL_STORE_PIECE(T, BITS, address, value, on)                                                       \
  DOALL_MASKED(storedqu, T, BITS)(address, value, DOALL_SIGNS(T, BITS)(on))
#else
#define DOALL_TESTED(T) char
#define DOALL_SIGNS(T, BITS) DOALL_JOIN(__builtin_ia32_pmovmskb, DOALL_PIECE_##BITS)
#endif

#if DOALL_REGISTER_BYTES == 32
#define DOALL_WAY_i8 LANES
#define DOALL_WAY_i16 LANES
#define DOALL_WAY_i32 PIECES
#define DOALL_WAY_i64 PIECES
#define DOALL_ENDING_128
#define DOALL_ENDING_256 256
#define DOALL_MASKING(T, BITS) DOALL_FILLS_##BITS(DOALL_BY_TYPE(DOALL_WAY_, T))
#define DOALL_MASKED(stem, T, BITS)                                                                          \
  DOALL_BUILTIN(stem, DOALL_BY_TYPE(DOALL_LETTER_, T), DOALL_JOIN(DOALL_ENDING_, DOALL_PIECE_##BITS))
#define DOALL_LOAD_PIECE(T, BITS, address, zero, on) DOALL_MASKED(maskload, T, BITS)(address, on)
#define DOALL_STORE_PIECE(T, BITS, address, value, on) DOALL_MASKED(maskstore, T, BITS)(address, on, value)
#elif DOALL_REGISTER_BYTES == 16
#define DOALL_MASKING(T, BITS) LANES
#endif
