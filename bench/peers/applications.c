// The samples in C, with arguments laid out as in kernels.c.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline float normal_cdf(float x) { return 0.5F * (1 + erff(x * 0.70710678F)); }

void black_scholes(long n, const float spot[restrict n], const float strike[restrict n],
                   const float years[restrict n], float rate, float volatility, float call[restrict n],
                   float put[restrict n]) {
#pragma omp parallel for simd
  for (long i = 0; i < n; i++) {
    float spread = volatility * sqrtf(years[i]);
    float d1 = (logf(spot[i] / strike[i]) + (rate + 0.5F * volatility * volatility) * years[i]) / spread;
    float discounted = strike[i] * expf(-rate * years[i]);
    call[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    put[i] = call[i] - spot[i] + discounted;
  }
}

void mandelbrot(long height, long width, int32_t limit, int32_t image[restrict height][width]) {
#pragma omp parallel for schedule(dynamic)
  for (long row = 0; row < height; row++)
    for (long column = 0; column < width; column++) {
      float re = -2 + 3.0F * column / width, im = -1.25F + 2.5F * row / height, x = 0, y = 0;
      int32_t steps = 0;
      for (; steps < limit && x * x + y * y <= 4; steps++) {
        float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
      }
      image[row][column] = steps;
    }
}

void nbody(long n, float position[restrict n][3], float velocity[restrict n][3], const float mass[restrict n],
           float dt, long steps) {
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
      float ax = 0, ay = 0, az = 0;
      for (long j = 0; j < n; j++) {
        float dx = position[j][0] - position[i][0], dy = position[j][1] - position[i][1];
        float dz = position[j][2] - position[i][2];
        float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
        float pull = mass[j] * inverse * inverse * inverse;
        ax += pull * dx, ay += pull * dy, az += pull * dz;
      }
      velocity[i][0] += dt * ax, velocity[i][1] += dt * ay, velocity[i][2] += dt * az;
    }
    for (long i = 0; i < n; i++)
      for (long axis = 0; axis < 3; axis++) position[i][axis] += dt * velocity[i][axis];
  }
}

void kmeans(long n, long d, long k, const float points[restrict n][d], float centres[restrict k][d],
            long rounds, long cluster[restrict n]) {
  float totals[k * d];
  long members[k];
  for (long t = 0; t < rounds; t++) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
      float least = 0;
      long nearest = 0;
      for (long c = 0; c < k; c++) {
        float distance = 0;
        for (long p = 0; p < d; p++)
          distance += (points[i][p] - centres[c][p]) * (points[i][p] - centres[c][p]);
        if (c == 0 || distance < least) least = distance, nearest = c;
      }
      cluster[i] = nearest;
    }
    memset(totals, 0, sizeof totals);
    memset(members, 0, sizeof members);
#pragma omp parallel for reduction(+ : totals[:k * d], members[:k])
    for (long i = 0; i < n; i++) {
      members[cluster[i]]++;
      for (long p = 0; p < d; p++) totals[cluster[i] * d + p] += points[i][p];
    }
    for (long c = 0; c < k; c++)
      if (members[c] > 0)
        for (long p = 0; p < d; p++) centres[c][p] = totals[c * d + p] / members[c];
  }
}

void spmv(long bounds, long entries, long n, const int32_t start[restrict bounds],
          const int32_t column[restrict entries], const double value[restrict entries],
          const double x[restrict n], double y[restrict bounds - 1]) {
#pragma omp parallel for
  for (long i = 0; i < bounds - 1; i++) {
    double total = 0;
    for (long k = start[i]; k < start[i + 1]; k++) total += value[k] * x[column[k]];
    y[i] = total;
  }
}

void convolution(long h, long w, long kh, long kw, const float image[restrict h][w],
                 const float weights[restrict kh][kw], float filtered[restrict h - kh + 1][w - kw + 1]) {
#pragma omp parallel for
  for (long i = 0; i < h - kh + 1; i++)
    for (long j = 0; j < w - kw + 1; j++) {
      float total = 0;
      for (long p = 0; p < kh; p++)
        for (long q = 0; q < kw; q++) total += image[i + p][j + q] * weights[p][q];
      filtered[i][j] = total;
    }
}

void softmax(long rows, long columns, const float scores[restrict rows][columns],
             float probabilities[restrict rows][columns]) {
#pragma omp parallel for
  for (long i = 0; i < rows; i++) {
    float largest = scores[i][0], total = 0;
    for (long j = 0; j < columns; j++) largest = fmaxf(largest, scores[i][j]);
    for (long j = 0; j < columns; j++) total += probabilities[i][j] = expf(scores[i][j] - largest);
    for (long j = 0; j < columns; j++) probabilities[i][j] /= total;
  }
}

// Philox4x32-10, which is the language's `random`.
static inline double uniform(uint64_t seed, uint64_t index) {
  uint32_t key0 = seed, key1 = seed >> 32, word0 = index, word1 = index >> 32, word2 = 0, word3 = 0;
  for (long pass = 0; pass < 10; pass++) {
    uint64_t first = (uint64_t)word0 * 0xd2511f53, second = (uint64_t)word2 * 0xcd9e8d57;
    word0 = (second >> 32) ^ word1 ^ key0, word1 = second;
    word2 = (first >> 32) ^ word3 ^ key1, word3 = first;
    key0 += 0x9e3779b9, key1 += 0xbb67ae85;
  }
  return (int64_t)(((uint64_t)word1 << 32 | word0) >> 11) * 0x1p-53;
}

void monte_carlo(long samples, long seed, double *integral) {
  double total = 0;
#pragma omp parallel for simd reduction(+ : total)
  for (long i = 0; i < samples; i++) {
    double x = uniform(seed, 2 * i), y = uniform(seed, 2 * i + 1);
    total += exp(-x * x - y * y);
  }
  *integral = total / samples;
}

static void life_step(long h, long w, const uint8_t board[restrict h][w], uint8_t next[restrict h][w]) {
#pragma omp parallel for
  for (long i = 0; i < h; i++)
    for (long j = 0; j < w; j++) {
      long up = i > 0 ? i - 1 : h - 1, down = i < h - 1 ? i + 1 : 0;
      long left = j > 0 ? j - 1 : w - 1, right = j < w - 1 ? j + 1 : 0;
      uint8_t neighbours = board[up][left] + board[up][j] + board[up][right] + board[i][left] +
                           board[i][right] + board[down][left] + board[down][j] + board[down][right];
      next[i][j] = (neighbours == 3) | ((neighbours == 2) & board[i][j]);
    }
}

void life(long h, long w, void *board, long generations) {
  void *grids[] = {board, malloc(h * w)};
  for (long t = 0; t < generations; t++) life_step(h, w, grids[t % 2], grids[1 - t % 2]);
  if (generations % 2) memcpy(board, grids[1], h * w);
  free(grids[1]);
}

static void thermal_step(long h, long w, const float now[restrict h][w], const float power[restrict h][w],
                         float next[restrict h][w]) {
#pragma omp parallel for
  for (long i = 0; i < h; i++)
    for (long j = 0; j < w; j++) {
      float here = now[i][j];
      float around = now[i > 0 ? i - 1 : 0][j] + now[i < h - 1 ? i + 1 : i][j] + now[i][j > 0 ? j - 1 : 0] +
                     now[i][j < w - 1 ? j + 1 : j];
      next[i][j] = here + power[i][j] + 0.2F * (around - 4 * here) + 0.01F * (300 - here);
    }
}

void thermal(long h, long w, void *temperature, const float power[restrict h][w], long steps) {
  void *grids[] = {temperature, malloc(sizeof(float[h][w]))};
  for (long t = 0; t < steps; t++) thermal_step(h, w, grids[t % 2], power, grids[1 - t % 2]);
  if (steps % 2) memcpy(temperature, grids[1], sizeof(float[h][w]));
  free(grids[1]);
}

static void layer(long m, long inner, long n, const float x[restrict m][inner],
                  const float weights[restrict inner][n], const float bias[restrict n],
                  float y[restrict m][n]) {
#pragma omp parallel for
  for (long i = 0; i < m; i++) {
    for (long j = 0; j < n; j++) y[i][j] = bias[j];
    for (long k = 0; k < inner; k++)
      for (long j = 0; j < n; j++) y[i][j] += x[i][k] * weights[k][j];
  }
}

void perceptron(long batch, long inputs, long units, long outputs, const float x[restrict batch][inputs],
                const float w1[restrict inputs][units], const float b1[restrict units],
                const float w2[restrict units][outputs], const float b2[restrict outputs],
                float y[restrict batch][outputs]) {
  float(*hidden)[units] = malloc(batch * sizeof *hidden);
  layer(batch, inputs, units, x, w1, b1, hidden);
#pragma omp parallel for
  for (long i = 0; i < batch; i++)
    for (long j = 0; j < units; j++) hidden[i][j] = fmaxf(hidden[i][j], 0);
  layer(batch, units, outputs, hidden, w2, b2, y);
  for (long i = 0; i < batch; i++)
    for (long j = 0; j < outputs; j++) y[i][j] = 1 / (1 + expf(-y[i][j]));
  free(hidden);
}
