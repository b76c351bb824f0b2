// The loops of bench/programs/loops.doall, in order. Each takes the extents of `x` first.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t i64;
typedef const i64 *restrict Input;
typedef i64 *restrict Output;

enum { BINS = 64, SEGMENT = 20 };

void independent(i64 n, Input x, Output a) {
  for (i64 i = 0; i < n; i++) a[i] = a[i] * 3 + x[i];
}

void rename_scalar(i64 n, Input x, Output a) {
  i64 t = 0;
  for (i64 i = 1; i < n; i++) {
    t = x[i] * 5 - i;
    a[i] = t ^ (t >> 3);
  }
  a[0] = t;
}

void rename_conditional(i64 n, Input x, Output a) {
  i64 t = 0;
  for (i64 i = 1; i < n; i++)
    if (x[i] > 900) a[i] = t = x[i] + i;
  a[0] = t;
}

void rename_array(i64 m, i64 n, Input x, Output a) {
  i64 *row = calloc((size_t)n, sizeof *row);
  for (i64 i = 0; row && i < m; i++) {
    for (i64 j = 0; j < n; j++) row[j] = x[i * n + j] * x[i * n + j] + i;
    for (i64 j = 0; j < n; j++) a[i * n + j] = row[j] - row[n - 1 - j];
  }
  free(row);
}

void copy(i64 n, Input x, Output a) {
  for (i64 i = 0; i < n - 2; i++) a[i] = a[i + 1] * a[i + 2] + x[i];
}

void induction_linear(i64 n, Input x, Output a) {
  for (i64 i = 0, k = 0; i < n / 2; i++, k += 2) {
    a[k] = x[i];
    a[k + 1] = i;
  }
}

void induction_second_order(i64 n, Input x, Output a) {
  for (i64 i = 0, step = 0, total = 0; i < n; i++) {
    step += 3;
    total += step;
    a[i] = total ^ x[i];
  }
}

void induction_wrap_around(i64 n, Input x, Output a) {
  for (i64 i = 0, previous = n - 1; i < n; previous = i++) a[i] = x[i] - x[previous];
}

void reduction(i64 n, const double *restrict x, double *restrict a) {
  double total = 0;
  for (i64 i = 0; i < n; i++) total += x[i];
  a[0] = total;
}

void reduction_conditional(i64 n, Input x, Output a) {
  i64 total = 0;
  for (i64 i = 0; i < n; i++)
    if (x[i] > 0) total += x[i];
  a[0] = total;
}

void arg_extreme(i64 n, const double *restrict x, double *restrict a) {
  double best = -INFINITY;
  i64 place = 0;
  for (i64 i = 0; i < n; i++)
    if (x[i] > best) best = x[place = i];
  a[0] = (double)place;
}

void prefix_sum(i64 n, Input x, Output a) {
  for (i64 i = 1; i < n; i++) a[i] = a[i - 1] + x[i];
}

void linear_recurrence(i64 n, Input x, Output a) {
  for (i64 i = 1; i < n; i++) a[i] = a[i - 1] * 31 + x[i];
}

void filter(i64 n, Input x, Output a) {
  for (i64 i = 0, k = 0; i < n; i++)
    if (x[i] > 0) a[k++] = x[i];
}

void histogram(i64 n, Input x, Output a) {
  i64 bins[BINS] = {0};
  for (i64 i = 0; i < n; i++) bins[x[i] & (BINS - 1)]++;
  memcpy(a, bins, sizeof bins);
}

void commuting_calls(i64 n, Input x, Output a) {
  i64 bins[BINS] = {0};
  for (i64 i = 0; i < n; i++) {
    bins[x[i] & (BINS - 1)] += i;
    bins[i & (BINS - 1)] -= x[i];
  }
  memcpy(a, bins, sizeof bins);
}

void alignment(i64 n, Input x, Output b, Output a) {
  for (i64 i = 2; i < n; i++) {
    a[i] += b[i - 2];
    b[i] = x[i] * 7;
  }
}

void distribution(i64 n, Input x, Output b, Output a) {
  for (i64 i = 1; i < n; i++) {
    b[i] = b[i - 1] + x[i];
    a[i] = a[i - 1] + b[i];
  }
}

void partial_distribution(i64 n, Input x, Output b, Output a) {
  for (i64 i = 1; i < n; i++) {
    b[i] = x[i] * x[i];
    a[i] = a[i - 1] * a[i - 1] + b[i];
  }
}

void splitting(i64 n, Input x, Output a) {
  for (i64 i = 0; i < n; i++) a[i] = a[n - 1 - i] * 3 + x[i];
}

void interchange(i64 m, i64 n, Input x, Output a) {
  for (i64 i = 1; i < m; i++)
    for (i64 j = 0; j < n; j++) a[i * n + j] = a[(i - 1) * n + j] * a[(i - 1) * n + j] + x[i * n + j];
}

void wavefront(i64 m, i64 n, Input x, Output a) {
  for (i64 i = 1; i < m; i++)
    for (i64 j = 1; j < n; j++) a[i * n + j] = a[(i - 1) * n + j] * a[i * n + j - 1] + x[i * n + j];
}

void versioning(i64 n, Input x, i64 d, Output a) {
  for (i64 i = 0; i < n - d; i++) a[i + d] = a[i] * a[i] + x[i];
}

void checked_scatter(i64 n, Input x, Input to, Output a) {
  for (i64 i = 0; i < n; i++) a[to[i]] = x[i];
}

void unchecked_scatter(i64 n, Input x, Input to, Output a) {
  for (i64 i = 0; i < n; i++) a[to[i]] += x[i];
}

void unchecked_gather(i64 n, Input x, Input to, Output a) {
  for (i64 i = 0; i < n; i++) a[i] = x[to[i]];
}

void checked_segments(i64 n, Input x, Input start, Output a) {
  for (i64 row = 0; row < n / SEGMENT; row++)
    for (i64 k = start[row]; k < start[row + 1]; k++) a[k] = x[k] * row;
}

void unchecked_segments(i64 n, Input x, Input start, Output a) {
  for (i64 row = 0; row < n / SEGMENT; row++)
    for (i64 k = 0; k < SEGMENT; k++) a[row * SEGMENT + k] = x[start[row] + k] * row;
}
