// Hand-written streaming kernels on every core, as the measure of what memory can deliver. The arrays are
// aligned to 64 bytes, and their length is a multiple of 64.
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
