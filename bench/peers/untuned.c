// The loops of bench/programs/untuned in C, with arguments laid out as in kernels.c.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void overlap(long sites, long bond, long spins, const double a[restrict sites][bond * spins][bond],
             const double b[restrict sites][bond][spins * bond], double edge[restrict bond][bond]) {
  double *restrict half = malloc(bond * spins * bond * sizeof *half);
  for (long i = 0; i < bond; i++) edge[i][i] = 1;
  for (long site = 0; site < sites; site++) {
#pragma omp parallel for
    for (long i = 0; i < bond; i++) {
      double *restrict row = memset(half + i * spins * bond, 0, spins * bond * sizeof *half);
      for (long j = 0; j < bond; j++)
        for (long l = 0; l < spins * bond; l++) row[l] += edge[i][j] * b[site][j][l];
    }
#pragma omp parallel for
    for (long k = 0; k < bond; k++) {
      memset(edge[k], 0, sizeof edge[k]);
      for (long i = 0; i < bond * spins; i++)
        for (long l = 0; l < bond; l++) edge[k][l] += a[site][i][k] * half[i * bond + l];
    }
  }
  free(half);
}

static void *copy_of(const void *array, size_t bytes) { return memcpy(malloc(bytes), array, bytes); }

// The steps of a time loop write to an array and its spare by turns.
static void finish(void *array, void *spare, size_t bytes, long steps) {
  if (steps % 2) memcpy(array, spare, bytes);
  free(spare);
}

static void seep(long nx, long ny, long nz, const float p[restrict nx][ny][nz],
                 const float perm[restrict nx][ny][nz], const float well[restrict nx][ny][nz], float dt,
                 float next[restrict nx][ny][nz]) {
#pragma omp parallel for
  for (long i = 1; i < nx - 1; i++)
    for (long j = 1; j < ny - 1; j++)
#pragma omp simd
      for (long k = 1; k < nz - 1; k++) {
        float inflow = well[i][j][k], here = p[i][j][k], own = perm[i][j][k];
#pragma GCC unroll 2
        for (long d = -1; d < 2; d += 2) {
          inflow += (own + perm[i + d][j][k]) * (p[i + d][j][k] - here);
          inflow += (own + perm[i][j + d][k]) * (p[i][j + d][k] - here);
          inflow += (own + perm[i][j][k + d]) * (p[i][j][k + d] - here);
        }
        next[i][j][k] = here + dt * inflow;
      }
}

void groundwater(long nx, long ny, long nz, float *p, const float perm[nx][ny][nz],
                 const float well[nx][ny][nz], float dt, long steps) {
  size_t bytes = nx * ny * nz * sizeof *p;
  void *both[] = {p, copy_of(p, bytes)};
  for (long t = 0; t < steps; t++) seep(nx, ny, nz, both[t % 2], perm, well, dt, both[1 - t % 2]);
  finish(p, both[1], bytes, steps);
}

static void turn(long h, long w, double to[restrict h][w], const double f[restrict h][w],
                 const double potential[restrict h][w], double dt) {
#pragma omp parallel for
  for (long i = 1; i < h - 1; i++)
#pragma omp simd
    for (long j = 1; j < w - 1; j++)
      to[i][j] += dt * ((2 + potential[i][j]) * f[i][j] -
                        0.5 * (f[i - 1][j] + f[i + 1][j] + f[i][j - 1] + f[i][j + 1]));
}

void wave_packet(long h, long w, double re[h][w], double im[h][w], const double potential[h][w], double dt,
                 long steps) {
  for (long t = 0; t < steps; t++) turn(h, w, re, im, potential, dt), turn(h, w, im, re, potential, -dt);
}

static inline uint8_t vote(const uint8_t *above, const uint8_t *row, const uint8_t *below, long left, long j,
                           long right) {
  uint8_t wanted = (row[j] + 1) & 3, votes = (row[left] == wanted) + (row[right] == wanted);
  votes += (above[left] == wanted) + (above[j] == wanted) + (above[right] == wanted);
  votes += (below[left] == wanted) + (below[j] == wanted) + (below[right] == wanted);
  return votes >= 3 ? wanted : row[j];
}

static void recolour(long h, long w, const uint8_t old[restrict h][w], uint8_t new[restrict h][w]) {
#pragma omp parallel for
  for (long i = 0; i < h; i++) {
    const uint8_t *above = old[(i + h - 1) % h], *below = old[(i + 1) % h];
    new[i][0] = vote(above, old[i], below, w - 1, 0, 1);
#pragma omp simd
    for (long j = 1; j < w - 1; j++) new[i][j] = vote(above, old[i], below, j - 1, j, j + 1);
    new[i][w - 1] = vote(above, old[i], below, w - 2, w - 1, 0);
  }
}

void spirals(long h, long w, uint8_t *cell, long steps) {
  void *both[] = {cell, malloc(h * w)};
  for (long t = 0; t < steps; t++) recolour(h, w, both[t % 2], both[1 - t % 2]);
  finish(cell, both[1], h * w, steps);
}

void morse(long n, const double at[restrict n][3], double stiffness, double energy[restrict n],
           double force[restrict n][3]) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    double e = 0, fx = 0, fy = 0, fz = 0;
    for (int side = 0; side < 2; side++)
      for (long j = side ? i + 1 : 0, end = side ? n : i; j < end; j++) {
        double x = at[i][0] - at[j][0], y = at[i][1] - at[j][1], z = at[i][2] - at[j][2];
        double r = sqrt(x * x + y * y + z * z), decay = exp(stiffness * (1 - r));
        double push = 2 * stiffness * decay * (decay - 1) / r;
        e += 0.5 * decay * (decay - 2), fx += push * x, fy += push * y, fz += push * z;
      }
    energy[i] = e, force[i][0] = fx, force[i][1] = fy, force[i][2] = fz;
  }
}

void silhouette(long n, long d, const float x[restrict n][d], const int32_t label[restrict n], long clusters,
                float total[restrict n][clusters]) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      float square = 0;
      for (long k = 0; k < d; k++) square += (x[i][k] - x[j][k]) * (x[i][k] - x[j][k]);
      total[i][label[j]] += sqrtf(square);
    }
}

void prediction(long frames, long n, const double frame[restrict frames][n], long order,
                double a[restrict frames][order]) {
#pragma omp parallel for
  for (long f = 0; f < frames; f++) {
    double r[order + 1], old[order];
    for (long lag = 0; lag <= order; lag++) {
      double sum = 0;
      for (long i = lag; i < n; i++) sum += frame[f][i] * frame[f][i - lag];
      r[lag] = sum;
    }
    double error = r[0];
    for (long m = 0; m < order; m++) {
      double k = r[m + 1];
      for (long j = 0; j < m; j++) k -= (old[j] = a[f][j]) * r[m - j];
      k /= error;
      for (long j = 0; j < m; j++) a[f][j] -= k * old[m - 1 - j];
      a[f][m] = k, error *= 1 - k * k;
    }
  }
}

void palindromes(long n, const uint8_t text[restrict n], int32_t longest[restrict n]) {
  int32_t(*restrict best)[n] = calloc(n, sizeof *best);
  for (long i = n - 1; i >= 0; i--) {
    int32_t last = best[i][i] = 1;
    for (long j = i + 1; j < n; j++) {
      int32_t matched = text[i] == text[j] ? best[i + 1][j - 1] + 2 : best[i + 1][j];
      best[i][j] = last = matched > last ? matched : last;
    }
    longest[i] = last;
  }
  free(best);
}

void smoothing(long n, long bounds, long entries, float *at, const int32_t start[restrict bounds],
               const int32_t next[restrict entries], long rounds) {
  size_t bytes = n * 3 * sizeof *at;
  void *both[] = {at, malloc(bytes)};
  for (long round = 0; round < rounds; round++) {
    float(*restrict old)[3] = both[round % 2], (*restrict new)[3] = both[1 - round % 2];
#pragma omp parallel for
    for (long v = 0; v < n; v++) {
      float pull[3] = {0}, share = 0.5f / fmaxf(start[v + 1] - start[v], 1);
      for (long e = start[v]; e < start[v + 1]; e++)
        for (int c = 0; c < 3; c++) pull[c] += old[next[e]][c] - old[v][c];
      for (int c = 0; c < 3; c++) new[v][c] = old[v][c] + share *pull[c];
    }
  }
  finish(at, both[1], bytes, rounds);
}

void hail(long n, float x[restrict n], float z[restrict n], float u[restrict n], float w[restrict n],
          float radius[restrict n], float dt, long steps) {
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for simd
    for (long i = 0; i < n; i++) {
      float step = z[i] > 0 ? dt : 0, slip = u[i] - 2 * z[i];
      float drag = 0.2f * sqrtf(slip * slip + w[i] * w[i]) / radius[i];
      u[i] -= step * drag * slip, w[i] -= step * (0.5f + drag * w[i]);
      x[i] += step * u[i], z[i] += step * w[i];
      radius[i] *= 1 - step * 0.1f * fmaxf(0.5f - z[i], 0);
    }
  }
}
