// Hand-written streaming kernels on every core, as the measure of what the machine can deliver. The arrays
// are aligned to 64 bytes, and their length is a multiple of 64.
#include <stdint.h>
#ifdef __SSE2__
#include <immintrin.h>
#endif

typedef float Vector __attribute__((vector_size(64)));

static inline void stream(Vector *to, const Vector *value) {
#if defined(__AVX512F__)
  _mm512_stream_ps((float *)to, *value);
#elif defined(__SSE2__)
  for (int i = 0; i < 4; i++) _mm_stream_ps((float *)((__m128 *)to + i), ((const __m128 *)value)[i]);
#else
  *to = *value;
#endif
}

void triad(int64_t n, const Vector *x, const Vector *y, Vector *z) {
#pragma omp parallel for
  for (int64_t i = 0; i < n / 16; i++) stream(&z[i], &(Vector[]){2.5F * x[i] + y[i]}[0]);
}

void total(int64_t n, const Vector *x, double *result) {
  const int64_t block = 1024;
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int64_t start = 0; start < n / 16; start += block) {
    Vector even = {0}, odd = {0};
    for (int64_t i = start; i < start + block && i < n / 16; i += 2) {
      even += x[i];
      odd += x[i + 1];
    }
    for (int lane = 0; lane < 16; lane++) sum += even[lane] + odd[lane];
  }
  *result = sum;
}

// Enough independent chains to fill the multiply-add units, and few enough to stay in registers.
#if defined(__AVX512F__)
enum { CHAINS = 16, WIDTH = 64 };
#elif defined(__AVX__)
enum { CHAINS = 12, WIDTH = 32 };
#else
enum { CHAINS = 12, WIDTH = 16 };
#endif
typedef double Register __attribute__((vector_size(WIDTH)));

// Does nothing but f64 arithmetic on every core, and returns the number of operations.
double multiply_add(int64_t rounds, double factor) {
  double operations = 0;
#pragma omp parallel reduction(+ : operations)
  {
    Register chains[CHAINS];
    for (int i = 0; i < CHAINS; i++) chains[i] = (Register){0} + factor * i;
    for (int64_t round = 0; round < rounds; round++)
      for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * factor + 1;
    for (int i = 1; i < CHAINS; i++) chains[0] += chains[i];
    volatile Register kept = chains[0];
    (void)kept;
    operations += 2.0 * rounds * CHAINS * (WIDTH / sizeof(double));
  }
  return operations;
}
