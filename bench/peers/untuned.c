// The loops of bench/programs/untuned in C, with arguments laid out as in kernels.c.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void tucker(long ni, long nj, long nk, long r, const float x[restrict ni][nj][nk],
            const float a[restrict ni][r], const float b[restrict nj][r], const float c[restrict nk][r],
            float core[restrict r][r][r]) {
  float(*restrict z)[r][r] = calloc(ni, sizeof *z);
#pragma omp parallel for
  for (long i = 0; i < ni; i++)
    for (long j = 0; j < nj; j++) {
      float y[r];
      for (long w = 0; w < r; w++) y[w] = 0;
      for (long k = 0; k < nk; k++)
        for (long w = 0; w < r; w++) y[w] += x[i][j][k] * c[k][w];
      for (long v = 0; v < r; v++)
        for (long w = 0; w < r; w++) z[i][v][w] += y[w] * b[j][v];
    }
#pragma omp parallel for
  for (long u = 0; u < r; u++)
    for (long i = 0; i < ni; i++)
      for (long v = 0; v < r; v++)
        for (long w = 0; w < r; w++) core[u][v][w] += z[i][v][w] * a[i][u];
  free(z);
}

enum { P = 8 };

void spectral_element(long elements, const double u[restrict elements][P][P][P],
                      const double g[restrict elements][3][P][P][P], const double d[restrict P][P],
                      double w[restrict elements][P][P][P]) {
#pragma omp parallel for
  for (long e = 0; e < elements; e++) {
    double ur[P][P][P], us[P][P][P], ut[P][P][P];
    for (long i = 0; i < P; i++)
      for (long j = 0; j < P; j++)
#pragma omp simd
        for (long k = 0; k < P; k++) {
          double r = 0, s = 0, t = 0;
          for (long l = 0; l < P; l++) {
            r += d[i][l] * u[e][l][j][k];
            s += d[j][l] * u[e][i][l][k];
            t += d[k][l] * u[e][i][j][l];
          }
          ur[i][j][k] = g[e][0][i][j][k] * r;
          us[i][j][k] = g[e][1][i][j][k] * s;
          ut[i][j][k] = g[e][2][i][j][k] * t;
        }
    for (long i = 0; i < P; i++)
      for (long j = 0; j < P; j++)
#pragma omp simd
        for (long k = 0; k < P; k++) {
          double s = 0;
          for (long l = 0; l < P; l++)
            s += d[l][i] * ur[l][j][k] + d[l][j] * us[i][l][k] + d[l][k] * ut[i][j][l];
          w[e][i][j][k] = s;
        }
  }
}

#define LAPLACIAN(a)                                                                                         \
  (a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] + a[i][j + 1][k] + a[i][j][k - 1] + a[i][j][k + 1] -     \
   6 * a[i][j][k])

void cahn_hilliard(long nx, long ny, long nz, float c[restrict nx][ny][nz], float kappa, float dt,
                   long steps) {
  float(*restrict mu)[ny][nz] = calloc(nx, sizeof *mu);
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long i = 1; i < nx - 1; i++)
      for (long j = 1; j < ny - 1; j++)
#pragma omp simd
        for (long k = 1; k < nz - 1; k++)
          mu[i][j][k] = c[i][j][k] * c[i][j][k] * c[i][j][k] - c[i][j][k] - kappa * LAPLACIAN(c);
#pragma omp parallel for
    for (long i = 1; i < nx - 1; i++)
      for (long j = 1; j < ny - 1; j++)
#pragma omp simd
        for (long k = 1; k < nz - 1; k++) c[i][j][k] += dt * LAPLACIAN(mu);
  }
  free(mu);
}

static inline float diff(float a, float b, float c, float d) { return 1.125F * (c - b) - (d - a) / 24; }

void elastic_wave(long h, long w, float vx[restrict h][w], float vz[restrict h][w],
                  const float lam[restrict h][w], const float mu[restrict h][w], float dt, long steps,
                  float sxx[restrict h][w], float szz[restrict h][w], float sxz[restrict h][w]) {
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long i = 2; i < h - 2; i++)
#pragma omp simd
      for (long j = 2; j < w - 2; j++) {
        float exx = diff(vx[i][j - 2], vx[i][j - 1], vx[i][j], vx[i][j + 1]);
        float ezz = diff(vz[i - 2][j], vz[i - 1][j], vz[i][j], vz[i + 1][j]);
        float exz = diff(vx[i - 1][j], vx[i][j], vx[i + 1][j], vx[i + 2][j]) +
                    diff(vz[i][j - 1], vz[i][j], vz[i][j + 1], vz[i][j + 2]);
        sxx[i][j] += dt * (lam[i][j] * (exx + ezz) + 2 * mu[i][j] * exx);
        szz[i][j] += dt * (lam[i][j] * (exx + ezz) + 2 * mu[i][j] * ezz);
        sxz[i][j] += dt * mu[i][j] * exz;
      }
#pragma omp parallel for
    for (long i = 2; i < h - 2; i++)
#pragma omp simd
      for (long j = 2; j < w - 2; j++) {
        vx[i][j] += dt * (diff(sxx[i][j - 1], sxx[i][j], sxx[i][j + 1], sxx[i][j + 2]) +
                          diff(sxz[i - 2][j], sxz[i - 1][j], sxz[i][j], sxz[i + 1][j]));
        vz[i][j] += dt * (diff(sxz[i][j - 2], sxz[i][j - 1], sxz[i][j], sxz[i][j + 1]) +
                          diff(szz[i - 1][j], szz[i][j], szz[i + 1][j], szz[i + 2][j]));
      }
  }
}

static inline long up(long i, long n) { return i + 1 == n ? 0 : i + 1; }
static inline long down(long i, long n) { return i == 0 ? n - 1 : i - 1; }

static void drift(long count, double *restrict phi, const double *restrict p, double by) {
#pragma omp parallel for simd
  for (long i = 0; i < count; i++) phi[i] += by * p[i];
}

void phi4(long nt, long n, double phi[restrict nt][n][n][n], double p[restrict nt][n][n][n], double kappa,
          double lambda, double eps, long steps) {
  for (long step = 0; step < steps; step++) {
    drift(nt * n * n * n, (double *)phi, (double *)p, 0.5 * eps);
#pragma omp parallel for collapse(2)
    for (long t = 0; t < nt; t++)
      for (long x = 0; x < n; x++)
        for (long y = 0; y < n; y++) {
          double row[n + 2];
          row[0] = phi[t][x][y][n - 1], row[n + 1] = phi[t][x][y][0];
          for (long z = 0; z < n; z++) row[z + 1] = phi[t][x][y][z];
          const double *a = phi[up(t, nt)][x][y], *b = phi[down(t, nt)][x][y], *c = phi[t][up(x, n)][y],
                       *d = phi[t][down(x, n)][y], *e = phi[t][x][up(y, n)], *g = phi[t][x][down(y, n)];
#pragma omp simd
          for (long z = 0; z < n; z++) {
            double hop = a[z] + b[z] + c[z] + d[z] + e[z] + g[z] + row[z + 2] + row[z], f = row[z + 1];
            p[t][x][y][z] += eps * (2 * kappa * hop - 2 * f - 4 * lambda * f * (f * f - 1));
          }
        }
    drift(nt * n * n * n, (double *)phi, (double *)p, 0.5 * eps);
  }
}

void biot_savart(long n, const float x[restrict n][3], const float strength[restrict n][3], float core,
                 float u[restrict n][3]) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    float a = 0, b = 0, c = 0;
    for (long j = 0; j < n; j++) {
      float rx = x[i][0] - x[j][0], ry = x[i][1] - x[j][1], rz = x[i][2] - x[j][2];
      float s = rx * rx + ry * ry + rz * rz + core * core, f = 1 / (s * sqrtf(s));
      a += (strength[j][1] * rz - strength[j][2] * ry) * f;
      b += (strength[j][2] * rx - strength[j][0] * rz) * f;
      c += (strength[j][0] * ry - strength[j][1] * rx) * f;
    }
    u[i][0] = a / 12.566371F, u[i][1] = b / 12.566371F, u[i][2] = c / 12.566371F;
  }
}

static inline double dot(long n, const double *a, const double *b) {
  double s = 0;
  for (long i = 0; i < n; i++) s += a[i] * b[i];
  return s;
}

void batched_cg(long batch, long m, long n, const double a[restrict batch][m][n],
                const double b[restrict batch][m], double ridge, long rounds, double x[restrict batch][n]) {
#pragma omp parallel for
  for (long s = 0; s < batch; s++) {
    double gram[n][n], r[n], p[n], q[n];
    for (long i = 0; i < n; i++) {
      r[i] = 0;
      for (long j = 0; j < n; j++) gram[i][j] = 0;
      for (long k = 0; k < m; k++) {
        r[i] += b[s][k] * a[s][k][i];
        for (long j = 0; j < n; j++) gram[i][j] += a[s][k][i] * a[s][k][j];
      }
      p[i] = r[i];
    }
    double old = dot(n, r, r);
    for (long round = 0; round < rounds; round++) {
      for (long i = 0; i < n; i++) q[i] = dot(n, gram[i], p) + ridge * p[i];
      double alpha = old / dot(n, p, q);
      for (long i = 0; i < n; i++) x[s][i] += alpha * p[i], r[i] -= alpha * q[i];
      double new = dot(n, r, r);
      for (long i = 0; i < n; i++) p[i] = r[i] + new / old *p[i];
      old = new;
    }
  }
}

void segmentation(long n, const double y[restrict n], long k, double best[restrict k][n]) {
  double s[n], q[n], total = 0, squares = 0;
  for (long j = 0; j < n; j++) {
    s[j] = total += y[j], q[j] = squares += y[j] * y[j];
    best[0][j] = q[j] - s[j] * s[j] / (j + 1);
  }
  for (long c = 1; c < k; c++) {
#pragma omp parallel for schedule(static, 16)
    for (int j = 0; j < n; j++) {
      double least = best[c - 1][j];
      for (int i = 0; i < j; i++)
        least = fmin(least, best[c - 1][i] + q[j] - q[i] - (s[j] - s[i]) * (s[j] - s[i]) / (j - i));
      best[c][j] = least;
    }
  }
}

void triangles(long n, long degree, const int32_t next[restrict n][degree], int64_t closed[restrict n]) {
#pragma omp parallel for
  for (long u = 0; u < n; u++) {
    long found = 0;
    for (long e = 0; e < degree; e++)
      for (long v = next[u][e], i = 0, j = 0; i < degree && j < degree;) {
        int32_t a = next[u][i], b = next[v][j];
        found += a == b, i += a <= b, j += b <= a;
      }
    closed[u] = found;
  }
}

static inline long wrap(long i, long n) { return i %= n, i < 0 ? i + n : i; }

static inline void velocity(long h, long w, const double flow[h][w][2], double x, double y, double out[2]) {
  double fx = x - floor(x), fy = y - floor(y);
  long i = wrap(floor(y), h), j = wrap(floor(x), w), i1 = up(i, h), j1 = up(j, w);
  for (long c = 0; c < 2; c++)
    out[c] = (1 - fy) * ((1 - fx) * flow[i][j][c] + fx * flow[i][j1][c]) +
             fy * ((1 - fx) * flow[i1][j][c] + fx * flow[i1][j1][c]);
}

void tracers(long n, long h, long w, double x[restrict n], double y[restrict n],
             const double flow[restrict h][w][2], double dt, long steps) {
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long p = 0; p < n; p++) {
      double first[2], middle[2];
      velocity(h, w, flow, x[p], y[p], first);
      velocity(h, w, flow, x[p] + 0.5 * dt * first[0], y[p] + 0.5 * dt * first[1], middle);
      x[p] += dt * middle[0], y[p] += dt * middle[1];
    }
  }
}
