// The programs of bench/programs/tasks.doall, in order and on one thread.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t i64;
typedef uint64_t u64;

static i64 count_calls(i64 n) { return n <= 1 ? 1 : count_calls(n - 1) + count_calls(n - 2) + 1; }

void nfib(i64 n, i64 *result) { *result = count_calls(n); }

static void merge(const i64 *a, i64 p, const i64 *b, i64 q, i64 *to) {
  i64 i = 0, j = 0;
  while (i < p && j < q) *to++ = a[i] <= b[j] ? a[i++] : b[j++];
  while (i < p) *to++ = a[i++];
  while (j < q) *to++ = b[j++];
}

static void sort_slices(i64 *a, i64 *spare, i64 n) {
  if (n < 2) return;
  i64 half = n / 2;
  sort_slices(a, spare, half);
  sort_slices(a + half, spare + half, n - half);
  merge(a, half, a + half, n - half, spare);
  memcpy(a, spare, (size_t)n * sizeof *a);
}

void sort_in_place(i64 n, const i64 *x, i64 *result) {
  i64 *spare = malloc((size_t)n * sizeof *spare);
  memcpy(result, x, (size_t)n * sizeof *x);
  sort_slices(result, spare, n);
  free(spare);
}

static i64 *sorted(const i64 *x, i64 n) {
  i64 *result = malloc((size_t)n * sizeof *result);
  if (n < 2) return memcpy(result, x, (size_t)n * sizeof *x);
  i64 *low = sorted(x, n / 2), *high = sorted(x + n / 2, n - n / 2);
  merge(low, n / 2, high, n - n / 2, result);
  free(low);
  free(high);
  return result;
}

void sort_copies(i64 n, const i64 *x, i64 *result) {
  i64 *all = sorted(x, n);
  memcpy(result, all, (size_t)n * sizeof *all);
  free(all);
}

static void sort_between(i64 *a, i64 *spare, i64 low, i64 high) {
  if (high - low < 2) return;
  i64 middle = (low + high) / 2;
  sort_between(a, spare, low, middle);
  sort_between(a, spare, middle, high);
  merge(a + low, middle - low, a + middle, high - middle, spare + low);
  memcpy(a + low, spare + low, (size_t)(high - low) * sizeof *a);
}

void sort_bounds(i64 n, const i64 *x, i64 *result) {
  i64 *spare = malloc((size_t)n * sizeof *spare);
  memcpy(result, x, (size_t)n * sizeof *x);
  sort_between(result, spare, 0, n);
  free(spare);
}

static void exchange(i64 *a, i64 *b) {
  i64 held = *a;
  *a = *b;
  *b = held;
}

static void quick_between(i64 *a, i64 first, i64 last) {
  if (first >= last) return;
  i64 pivot = a[last], place = first;
  for (i64 j = first; j < last; j++)
    if (a[j] < pivot) exchange(&a[place++], &a[j]);
  exchange(&a[place], &a[last]);
  quick_between(a, first, place - 1);
  quick_between(a, place + 1, last);
}

void quicksort(i64 n, const i64 *x, i64 *result) {
  memcpy(result, x, (size_t)n * sizeof *x);
  quick_between(result, 0, n - 1);
}

static u64 stir(u64 x, i64 steps) {
  for (i64 t = 0; t < steps; t++) {
    x ^= x << 13;
    x ^= x >> 7;
    x ^= x << 17;
  }
  return x;
}

void region(i64 n, u64 *result) {
  u64 a = stir(1, 2 * n);
  *result = a ^ (n % 2 == 0 ? stir(2, 4 * n) ^ stir(a, n) : stir(3, 3 * n)) ^ stir(4, n);
}

void region_par(i64 n, u64 *result) {
  *result = stir(1, 2 * n) ^ (n % 2 == 0 ? stir(2, 4 * n) ^ stir(5, n) : stir(3, 3 * n)) ^ stir(4, n);
}

static i64 placements(i64 n, i64 rows, i64 down, i64 left, i64 right) {
  if (rows == 0) return 1;
  i64 ways = 0;
  for (i64 column = 0; column < n; column++) {
    i64 bit = (i64)1 << column;
    if (!((down | left | right) & bit))
      ways += placements(n, rows - 1, down | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return ways;
}

void queens(i64 n, i64 *result) { *result = placements(n, n, 0, 0, 0); }

void tiny_statements(i64 n, u64 *result) {
  u64 a = 0, b = 0;
  for (i64 t = 0; t < n; t++) {
    a = (a ^ (a >> 7)) * 5 + 1;
    b = (b ^ (b >> 9)) * 9 + 3;
  }
  *result = a ^ b;
}

void tiny_recursions(i64 n, i64 *result) {
  i64 last = 0;
  for (i64 t = 0; t < n; t++) last = count_calls((last + t) & 7);
  *result = last;
}
