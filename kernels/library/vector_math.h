// Functions whose vector forms in PoCL take several times as long as these. All are within OpenCL's bounds.
#define DOALL_HORNER(V, result, x, ...)                                                                      \
  V result;                                                                                                  \
  {                                                                                                          \
    const __typeof__((x).s0) factors[] = {__VA_ARGS__};                                                      \
    result = factors[0];                                                                                     \
    _Pragma("unroll") for (int i = 1; i < sizeof factors / sizeof *factors; i++) result =                    \
        result * (x) + factors[i];                                                                           \
  }

// erfc(x) is exp(-x * x) P(u) / (1 + 2 x), for u = (x - centre) / (x + centre). Each P is a Chebyshev fit, as
// far as the x at which erfc underflows.
#define DOALL_ERFC_f32                                                                                       \
  2, 10.1F, 12, -0.000423322257F, -0.0012623772F, 0.00132829174F, 0.00866313716F, -0.00806145042F,           \
      -0.0542140764F, 0.16405506F, -0.166030427F, -0.0927639562F, 1.27697838F
#define DOALL_ERFC_f64                                                                                       \
  4, 27.3, 27, -8.8278241394762649e-09, -9.2297829649065689e-09, 1.018155763923159e-07,                      \
      5.8295860251036508e-08, -8.1908031484500407e-07, 3.1046088701816412e-07, 5.7072832284892709e-06,       \
      -1.1232342560632099e-05, -2.4398917153665706e-05, 0.00015062573837285406, -0.00019925657847632148,     \
      -0.00075777431355172615, 0.005031969925454691, -0.016197733896283931, 0.037167515546005871,            \
      -0.066330365827137402, 0.093732834997724779, -0.10103906603559304, 0.068097054254710743,               \
      0.015379652102606434, -0.13962111684056264, 1.2329951186255526
// The rounding of x * x would be magnified by the exponential, so it is recovered from the halves of x.
#define DOALL_COMPLEMENT(T, N, centre, largest, low_bits, ...)                                               \
  T##x##N x = fabs(a) > largest ? (T##x##N)largest : fabs(a);                                                \
  T##x##N high = DOALL_AS(T, N, DOALL_UNSIGNED(T, N, x) >> low_bits << low_bits), square = x * x;            \
  T##x##N lost = (high * high - square) + (x - high) * (x + high);                                           \
  T##x##N sum = x + centre, scale = 1 + 2 * x, both = 1 / (sum * scale), u = (x - centre) * scale * both;    \
  DOALL_HORNER(T##x##N, fit, u, __VA_ARGS__)                                                                 \
  fit *= sum * both;                                                                                         \
  T##x##N complement = (fit - fit * lost) * exp(-square)
#define DOALL_APPLY(macro, ...) macro(__VA_ARGS__)

#define DOALL_QUICK_erfc(name, T, N)                                                                         \
  DOALL_FUNCTION T##x##N name(T##x##N a) {                                                                   \
    DOALL_APPLY(DOALL_COMPLEMENT, T, N, DOALL_ERFC_##T);                                                     \
    return a < 0 ? 2 - complement : complement;                                                              \
  }

// Beyond 3.92, an f32 erf rounds to 1. Up to there it is a fitted ratio of polynomials.
#define DOALL_ERF_f32(N)                                                                                     \
  f32x##N x = fabs(a) > 4 ? (f32x##N)4 : fabs(a), square = x * x;                                            \
  DOALL_HORNER(f32x##N, above, square, 2.05009547e-06F, 0.000284881933F, 0.00376557863F, 0.0527486074F,      \
               0.190405563F, 1.12837915F)                                                                    \
  DOALL_HORNER(f32x##N, below, square, 3.80917577e-05F, 0.00116252629F, 0.0149691407F, 0.114108741F,         \
               0.502075278F, 1)                                                                              \
  f32x##N ratio = x * above / below;                                                                         \
  return copysign((x > 3.92F) | (ratio > 1) ? (f32x##N)1 : ratio, a)
#define DOALL_ERF_f64(N)                                                                                     \
  DOALL_APPLY(DOALL_COMPLEMENT, f64, N, DOALL_ERFC_f64);                                                     \
  DOALL_HORNER(f64x##N, near, square, 1.4725865480556744e-06, -1.4845849259707869e-05,                       \
               0.00012053335124353741, -0.00085482977536749665, 0.0052239773730214699,                       \
               -0.026866170632887928, 0.11283791670925353, -0.37612638903183476, 1.1283791670955126)         \
  return copysign(x < 0.5 ? x * near : 1 - complement, a)
#define DOALL_QUICK_erf(name, T, N)                                                                          \
  DOALL_FUNCTION T##x##N name(T##x##N a) { DOALL_ERF_##T(N); }

// An f64 has the bits to spare for the plain formula.
#if defined(DOALL_ON_CPU) && defined(cl_khr_fp64)
#define DOALL_PLAIN_POWER(N)                                                                                 \
  if (!any_i32x##N(~((a > 0) & (a <= FLT_MAX) & (fabs(b) <= FLT_MAX))))                                      \
  return DOALL_CONVERT(f32, N, exp(DOALL_CONVERT(f64, N, b) * log(DOALL_CONVERT(f64, N, a))))
#else
#define DOALL_PLAIN_POWER(N)
#endif
#define DOALL_QUICK_pow(name, T, N)                                                                          \
  DOALL_FUNCTION f32x##N name(f32x##N a, f32x##N b) {                                                        \
    DOALL_PLAIN_POWER(N);                                                                                    \
    return pow(a, b);                                                                                        \
  }

// A sine or cosine is that of the distance to the nearest zero, which fused operations find from three parts
// of pi. The polynomial is a weighted least-squares fit. Arguments too large for that go to `general`.
#define DOALL_WAVE_f32                                                                                       \
  0x1p17F, 0x1.8p23F, 0x1.921fb6p+1F, -0x1.777a5cp-24F, -0x1.ee59dap-49F, 2.59923399e-06F, -0.000198066948F, \
      0.00833302736F, -0.166666582F
#define DOALL_WAVE_f64                                                                                       \
  0x1p30, 0x1.8p52, 0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109,                    \
      2.721048834746683e-15, -7.642978626358468e-13, 1.6058939168895106e-10, -2.5052106861015955e-08,        \
      2.7557319210992233e-06, -0.00019841269841208237, 0.008333333333333191, -0.16666666666666666
#if defined(__FMA__) || defined(__aarch64__)
#define DOALL_WAVE(T, N, is_cosine, general, largest, rounder, pi0, pi1, pi2, ...)                           \
  const T shift = is_cosine ? (T)0.5F : 0;                                                                   \
  T##x##N x = fabs(a), turns = (x * (1 / pi0) - shift) + rounder, zero = (turns - rounder) + shift;          \
  T##x##N near = fma(zero, (T##x##N)(-(pi0)), x);                                                            \
  near = fma(zero, (T##x##N)(-(pi2)), fma(zero, (T##x##N)(-(pi1)), near));                                   \
  T##x##N square = near * near;                                                                              \
  DOALL_HORNER(T##x##N, fit, square, __VA_ARGS__)                                                            \
  DOALL_V(DOALL_BITS_##T, N) flip = DOALL_UNSIGNED(T, N, turns) << (DOALL_WIDTH(T) - 1);                     \
  flip ^= (is_cosine ? DOALL_UNSIGNED(T, N, -x) : DOALL_UNSIGNED(T, N, a)) & ~DOALL_MAGNITUDE(T);            \
  T##x##N wave = DOALL_AS(T, N, DOALL_UNSIGNED(T, N, fma(fit * square, near, near)) ^ flip);                 \
  DOALL_M(T, N) far = ~(x < largest);                                                                        \
  if (DOALL_RARELY(DOALL_JOIN(any_, DOALL_M(T, N))(far))) wave = far ? general(a) : wave;                    \
  return wave
#else
#define DOALL_WAVE(T, N, is_cosine, general, ...) return general(a)
#endif
#define DOALL_QUICK_sin(name, T, N, general)                                                                 \
  DOALL_FUNCTION T##x##N name(T##x##N a) { DOALL_APPLY(DOALL_WAVE, T, N, false, general, DOALL_WAVE_##T); }
#define DOALL_QUICK_cos(name, T, N, general)                                                                 \
  DOALL_FUNCTION T##x##N name(T##x##N a) { DOALL_APPLY(DOALL_WAVE, T, N, true, general, DOALL_WAVE_##T); }
