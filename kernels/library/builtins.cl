// The functions of OpenCL C that kernels call. PoCL reads a header of 13,000 overloads for every program,
// even a cached one, so the runtime tells it to skip that, and defines DOALL_DECLARES.
#ifdef DOALL_DECLARES
#define DOALL_OVERLOAD __attribute__((overloadable))
#define DOALL_PURE __attribute__((overloadable, const))

size_t DOALL_PURE get_group_id(uint), DOALL_PURE get_local_id(uint), DOALL_PURE get_num_groups(uint);
void DOALL_OVERLOAD __attribute__((convergent)) barrier(cl_mem_fence_flags);
ulong DOALL_PURE popcount(ulong), DOALL_PURE clz(ulong);

// clang-format off
#define DOALL_DECLARE_MATH(T) \
  T DOALL_PURE fabs(T), DOALL_PURE sqrt(T), DOALL_PURE cbrt(T), DOALL_PURE exp(T), DOALL_PURE exp2(T), \
    DOALL_PURE expm1(T), DOALL_PURE log(T), DOALL_PURE log2(T), DOALL_PURE log10(T), DOALL_PURE log1p(T), \
    DOALL_PURE sin(T), DOALL_PURE cos(T), DOALL_PURE tan(T), DOALL_PURE asin(T), DOALL_PURE acos(T), \
    DOALL_PURE atan(T), DOALL_PURE sinh(T), DOALL_PURE cosh(T), DOALL_PURE tanh(T), DOALL_PURE erf(T), \
    DOALL_PURE erfc(T), DOALL_PURE floor(T), DOALL_PURE ceil(T), DOALL_PURE rint(T), DOALL_PURE trunc(T), \
    DOALL_PURE copysign(T, T), DOALL_PURE atan2(T, T), DOALL_PURE hypot(T, T), DOALL_PURE pow(T, T), \
    DOALL_PURE fmod(T, T), DOALL_PURE fma(T, T, T);
#define DOALL_DECLARE_FLOATS(T) \
  DOALL_DECLARE_MATH(T) DOALL_DECLARE_MATH(T##2) DOALL_DECLARE_MATH(T##4) DOALL_DECLARE_MATH(T##8) \
  DOALL_DECLARE_MATH(T##16)
#define DOALL_DECLARE_UPDATES(T, P, stem) \
  T DOALL_OVERLOAD stem##_inc(P), DOALL_OVERLOAD stem##_add(P, T), DOALL_OVERLOAD stem##_and(P, T), \
    DOALL_OVERLOAD stem##_or(P, T), DOALL_OVERLOAD stem##_xor(P, T), DOALL_OVERLOAD stem##_min(P, T), \
    DOALL_OVERLOAD stem##_max(P, T), DOALL_OVERLOAD stem##_xchg(P, T), DOALL_OVERLOAD stem##_cmpxchg(P, T, T);
#define DOALL_DECLARE_ATOMICS(T, stem) \
  DOALL_DECLARE_UPDATES(T, volatile global T *, stem) DOALL_DECLARE_UPDATES(T, volatile local T *, stem)
// clang-format on

DOALL_DECLARE_FLOATS(float)
#ifdef cl_khr_fp64
DOALL_DECLARE_FLOATS(double)
#endif
DOALL_DECLARE_ATOMICS(int, atomic)
DOALL_DECLARE_ATOMICS(uint, atomic)
DOALL_DECLARE_ATOMICS(long, atom)
DOALL_DECLARE_ATOMICS(ulong, atom)
#endif
