// The loops of bench/programs/others in C, with arguments laid out as in kernels.c.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void contraction(long v, long o, const double t[restrict v][v][o][o], const double w[restrict o][v][v][o],
                 double r[restrict v][v][o][o]) {
#pragma omp parallel for
  for (long a = 0; a < v; a++)
    for (long b = 0; b < v; b++)
      for (long i = 0; i < o; i++)
        for (long j = 0; j < o; j++) {
          double total = 0;
          for (long k = 0; k < o; k++)
            for (long c = 0; c < v; c++) total += t[a][c][i][k] * w[k][b][c][j];
          r[a][b][i][j] = total;
        }
}

static void wave_step(long nx, long ny, long nz, const float u[restrict nx][ny][nz],
                      float old[restrict nx][ny][nz], const float speed[restrict nx][ny][nz]) {
#pragma omp parallel for
  for (long i = 2; i < nx - 2; i++)
    for (long j = 2; j < ny - 2; j++)
      for (long k = 2; k < nz - 2; k++) {
        float near = u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] + u[i][j][k - 1] +
                     u[i][j][k + 1];
        float far = u[i - 2][j][k] + u[i + 2][j][k] + u[i][j - 2][k] + u[i][j + 2][k] + u[i][j][k - 2] +
                    u[i][j][k + 2];
        float laplacian = (16 * near - far - 90 * u[i][j][k]) / 12;
        old[i][j][k] = 2 * u[i][j][k] - old[i][j][k] + speed[i][j][k] * speed[i][j][k] * laplacian;
      }
}

void acoustic_wave(long nx, long ny, long nz, void *u, const float speed[restrict nx][ny][nz], long steps) {
  size_t bytes = sizeof(float[nx][ny][nz]);
  void *grids[] = {u, memcpy(malloc(bytes), u, bytes)};
  for (long t = 0; t < steps; t++) wave_step(nx, ny, nz, grids[t % 2], grids[1 - t % 2], speed);
  if (steps % 2) memcpy(u, grids[1], bytes);
  free(grids[1]);
}

void shallow_water(long m, long n, double h[restrict m][n], double u[restrict m][n], double v[restrict m][n],
                   double dt, long steps) {
  double(*restrict down)[n] = calloc(m, sizeof *down), (*restrict across)[n] = calloc(m, sizeof *across);
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long i = 0; i < m - 1; i++)
      for (long j = 0; j < n - 1; j++) {
        u[i][j] -= 9.81 * dt * (h[i + 1][j] - h[i][j]);
        v[i][j] -= 9.81 * dt * (h[i][j + 1] - h[i][j]);
        down[i][j] = u[i][j] * 0.5 * (h[i][j] + h[i + 1][j]);
        across[i][j] = v[i][j] * 0.5 * (h[i][j] + h[i][j + 1]);
      }
#pragma omp parallel for
    for (long i = 1; i < m - 1; i++)
      for (long j = 1; j < n - 1; j++)
        h[i][j] -= dt * (down[i][j] - down[i - 1][j] + across[i][j] - across[i][j - 1]);
  }
  free(down);
  free(across);
}

static void lattice_step(long h, long w, const float f[restrict 9][h][w], float next[restrict 9][h][w],
                         float omega) {
  static const int dx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  static const float thirty_sixths[] = {16, 4, 4, 4, 4, 1, 1, 1, 1};
#pragma omp parallel for
  for (long i = 0; i < h; i++)
    for (long j = 0; j < w; j++) {
      long rows[] = {i < h - 1 ? i + 1 : 0, i, i > 0 ? i - 1 : h - 1};
      long columns[] = {j < w - 1 ? j + 1 : 0, j, j > 0 ? j - 1 : w - 1};
      float arriving[9], density = 0, ux = 0, uy = 0;
      for (long q = 0; q < 9; q++) {
        arriving[q] = f[q][rows[1 + dy[q]]][columns[1 + dx[q]]];
        density += arriving[q], ux += dx[q] * arriving[q], uy += dy[q] * arriving[q];
      }
      ux /= density, uy /= density;
      for (long q = 0; q < 9; q++) {
        float along = dx[q] * ux + dy[q] * uy;
        float settled = thirty_sixths[q] / 36 * density *
                        (1 + 3 * along + 4.5F * along * along - 1.5F * (ux * ux + uy * uy));
        next[q][i][j] = arriving[q] + omega * (settled - arriving[q]);
      }
    }
}

void lattice_boltzmann(long h, long w, void *f, float omega, long steps) {
  void *grids[] = {f, malloc(sizeof(float[9][h][w]))};
  for (long t = 0; t < steps; t++) lattice_step(h, w, grids[t % 2], grids[1 - t % 2], omega);
  if (steps % 2) memcpy(f, grids[1], sizeof(float[9][h][w]));
  free(grids[1]);
}

void lennard_jones(long n, const double position[restrict n][3], double box, double cutoff,
                   double force[restrict n][3], double *energy) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (long i = 0; i < n; i++) {
    double fx = 0, fy = 0, fz = 0;
    for (long j = 0; j < n; j++) {
      double dx = position[i][0] - position[j][0], dy = position[i][1] - position[j][1];
      double dz = position[i][2] - position[j][2];
      dx -= box * rint(dx / box), dy -= box * rint(dy / box), dz -= box * rint(dz / box);
      double squared = dx * dx + dy * dy + dz * dz;
      if (j != i && squared < cutoff * cutoff) {
        double sixth = 1 / (squared * squared * squared), push = 24 * sixth * (2 * sixth - 1) / squared;
        fx += push * dx, fy += push * dy, fz += push * dz;
        total += 2 * sixth * (sixth - 1);
      }
    }
    force[i][0] = fx, force[i][1] = fy, force[i][2] = fz;
  }
  *energy = total;
}

void batched_solve(long batch, long n, double a[restrict batch][n][n], double x[restrict batch][n]) {
#pragma omp parallel for
  for (long s = 0; s < batch; s++) {
    for (long k = 0; k < n; k++)
      for (long i = k + 1; i < n; i++) {
        double factor = a[s][i][k] / a[s][k][k];
        for (long j = k; j < n; j++) a[s][i][j] -= factor * a[s][k][j];
        x[s][i] -= factor * x[s][k];
      }
    for (long i = n - 1; i >= 0; i--) {
      double w = x[s][i];
      for (long j = i + 1; j < n; j++) w -= a[s][i][j] * x[s][j];
      x[s][i] = w / a[s][i][i];
    }
  }
}

static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

void smith_waterman(long m, long n, const uint8_t first[restrict m], const uint8_t second[restrict n],
                    int32_t score[restrict m + 1][n + 1], int32_t *best) {
  int32_t highest = 0;
  for (long i = 1; i < m + 1; i++)
    for (long j = 1; j < n + 1; j++) {
      int32_t diagonal = score[i - 1][j - 1] + (first[i - 1] == second[j - 1] ? 2 : -1);
      score[i][j] = larger(larger(larger(0, diagonal), score[i - 1][j] - 2), score[i][j - 1] - 2);
      highest = larger(highest, score[i][j]);
    }
  *best = highest;
}

void viterbi(long states, long symbols, long n, const double transition[restrict states][states],
             const double emission[restrict states][symbols], const int32_t seen[restrict n],
             double score[restrict n][states]) {
  for (long s = 0; s < states; s++) score[0][s] = emission[s][seen[0]];
  for (long t = 1; t < n; t++) {
#pragma omp parallel for
    for (long s = 0; s < states; s++) {
      double best = score[t - 1][0] + transition[0][s];
      for (long r = 1; r < states; r++) best = fmax(best, score[t - 1][r] + transition[r][s]);
      score[t][s] = best + emission[s][seen[t]];
    }
  }
}

void pagerank(long bounds, long entries, const int32_t start[restrict bounds],
              const int32_t source[restrict entries], long rounds, double rank[restrict bounds - 1]) {
  long n = bounds - 1;
  int32_t *degree = calloc(n, sizeof *degree);
  double *share = malloc(n * sizeof *share);
  for (long e = 0; e < entries; e++) degree[source[e]]++;
  for (long v = 0; v < n; v++) rank[v] = 1.0 / n;
  for (long t = 0; t < rounds; t++) {
#pragma omp parallel for
    for (long v = 0; v < n; v++) share[v] = rank[v] / larger(degree[v], 1);
#pragma omp parallel for
    for (long v = 0; v < n; v++) {
      double total = 0;
      for (long e = start[v]; e < start[v + 1]; e++) total += share[source[e]];
      rank[v] = 0.15 / n + 0.85 * total;
    }
  }
  free(degree);
  free(share);
}

void particle_in_cell(long n, double x[restrict n], double v[restrict n], long cells, double dt, long steps,
                      double field[restrict cells]) {
  double charge[cells];
  for (long t = 0; t < steps; t++) {
    memset(charge, 0, sizeof charge);
#pragma omp parallel for reduction(+ : charge[:cells])
    for (long p = 0; p < n; p++) {
      long left = (long)(x[p] * cells) % cells, right = left + 1 < cells ? left + 1 : 0;
      double part = x[p] * cells - floor(x[p] * cells);
      charge[left] += 1 - part;
      charge[right] += part;
    }
    double total = 0, mean = 0;
    for (long c = 0; c < cells; c++) {
      field[c] = total += charge[c] / n - 1.0 / cells;
      mean += total / cells;
    }
    for (long c = 0; c < cells; c++) field[c] -= mean;
#pragma omp parallel for
    for (long p = 0; p < n; p++) {
      long left = (long)(x[p] * cells) % cells, right = left + 1 < cells ? left + 1 : 0;
      double part = x[p] * cells - floor(x[p] * cells);
      v[p] += dt * ((1 - part) * field[left] + part * field[right]);
      x[p] += dt * v[p];
      x[p] -= floor(x[p]);
    }
  }
}
