// The loops of bench/programs/polybench in C. GCC follows the pragmas, and Polly finds its own parallelism.
// A function takes the sizes in the order of their first use, the parameters, and then the results, zeroed.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

void correlation(long n, long m, double data[restrict n][m], double corr[restrict m][m]) {
  double average[m], deviation[m];
#pragma omp parallel for
  for (long j = 0; j < m; j++) {
    average[j] = 0;
    for (long i = 0; i < n; i++) average[j] += data[i][j];
    average[j] /= n;
  }
#pragma omp parallel for
  for (long j = 0; j < m; j++) {
    deviation[j] = 0;
    for (long i = 0; i < n; i++) deviation[j] += (data[i][j] - average[j]) * (data[i][j] - average[j]);
    deviation[j] = sqrt(deviation[j] / n);
    deviation[j] = deviation[j] <= 0.1 ? 1 : deviation[j];
  }
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++) data[i][j] = (data[i][j] - average[j]) / (sqrt(n) * deviation[j]);
#pragma omp parallel for schedule(dynamic, 8)
  for (long i = 0; i < m - 1; i++) {
    corr[i][i] = 1;
    for (long j = i + 1; j < m; j++) {
      corr[i][j] = 0;
      for (long k = 0; k < n; k++) corr[i][j] += data[k][i] * data[k][j];
      corr[j][i] = corr[i][j];
    }
  }
  corr[m - 1][m - 1] = 1;
}

void covariance(long n, long m, double data[restrict n][m], double cov[restrict m][m]) {
  double average[m];
#pragma omp parallel for
  for (long j = 0; j < m; j++) {
    average[j] = 0;
    for (long i = 0; i < n; i++) average[j] += data[i][j];
    average[j] /= n;
  }
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++) data[i][j] -= average[j];
#pragma omp parallel for schedule(dynamic, 8)
  for (long i = 0; i < m; i++)
    for (long j = i; j < m; j++) {
      cov[i][j] = 0;
      for (long k = 0; k < n; k++) cov[i][j] += data[k][i] * data[k][j];
      cov[i][j] /= n - 1;
      cov[j][i] = cov[i][j];
    }
}

void gemm(long ni, long nj, long nk, double alpha, double beta, double c[restrict ni][nj],
          const double a[restrict ni][nk], const double b[restrict nk][nj]) {
#pragma omp parallel for
  for (long i = 0; i < ni; i++) {
    for (long j = 0; j < nj; j++) c[i][j] *= beta;
    for (long k = 0; k < nk; k++)
      for (long j = 0; j < nj; j++) c[i][j] += alpha * a[i][k] * b[k][j];
  }
}

void gemver(long n, double alpha, double beta, double a[restrict n][n], const double u1[restrict n],
            const double v1[restrict n], const double u2[restrict n], const double v2[restrict n],
            double w[restrict n], double x[restrict n], const double y[restrict n],
            const double z[restrict n]) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) a[i][j] += u1[i] * v1[j] + u2[i] * v2[j];
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) x[i] += beta * a[j][i] * y[j];
  for (long i = 0; i < n; i++) x[i] += z[i];
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) w[i] += alpha * a[i][j] * x[j];
}

void gesummv(long n, double alpha, double beta, const double a[restrict n][n], const double b[restrict n][n],
             const double x[restrict n], double y[restrict n]) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) {
    double ax = 0, bx = 0;
    for (long j = 0; j < n; j++) {
      ax += a[i][j] * x[j];
      bx += b[i][j] * x[j];
    }
    y[i] = alpha * ax + beta * bx;
  }
}

// Each thread keeps the same columns throughout, so none waits for another.
void symm(long m, long n, double alpha, double beta, double c[restrict m][n], const double a[restrict m][m],
          const double b[restrict m][n]) {
#pragma omp parallel
  for (long i = 0; i < m; i++) {
#pragma omp for schedule(static) nowait
    for (long j = 0; j < n; j++) {
      double below = 0;
      for (long k = 0; k < i; k++) {
        c[k][j] += alpha * b[i][j] * a[i][k];
        below += b[k][j] * a[i][k];
      }
      c[i][j] = beta * c[i][j] + alpha * b[i][j] * a[i][i] + alpha * below;
    }
  }
}

void syr2k(long n, long m, double alpha, double beta, double c[restrict n][n], const double a[restrict n][m],
           const double b[restrict n][m]) {
#pragma omp parallel for schedule(dynamic, 8)
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < i + 1; j++) c[i][j] *= beta;
    for (long k = 0; k < m; k++)
      for (long j = 0; j < i + 1; j++) c[i][j] += a[j][k] * alpha * b[i][k] + b[j][k] * alpha * a[i][k];
  }
}

void syrk(long n, long m, double alpha, double beta, double c[restrict n][n], const double a[restrict n][m]) {
#pragma omp parallel for schedule(dynamic, 8)
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < i + 1; j++) c[i][j] *= beta;
    for (long k = 0; k < m; k++)
      for (long j = 0; j < i + 1; j++) c[i][j] += alpha * a[i][k] * a[j][k];
  }
}

void trmm(long m, long n, double alpha, const double a[restrict m][m], double b[restrict m][n]) {
#pragma omp parallel
  for (long i = 0; i < m; i++) {
#pragma omp for schedule(static) nowait
    for (long j = 0; j < n; j++) {
      for (long k = i + 1; k < m; k++) b[i][j] += a[k][i] * b[k][j];
      b[i][j] *= alpha;
    }
  }
}

void two_mm(long ni, long nk, long nj, long nl, double alpha, double beta, const double a[restrict ni][nk],
            const double b[restrict nk][nj], const double c[restrict nj][nl], double d[restrict ni][nl]) {
  double(*restrict ab)[nj] = malloc(ni * sizeof *ab);
#pragma omp parallel for
  for (long i = 0; i < ni; i++)
    for (long j = 0; j < nj; j++) {
      ab[i][j] = 0;
      for (long k = 0; k < nk; k++) ab[i][j] += alpha * a[i][k] * b[k][j];
    }
#pragma omp parallel for
  for (long i = 0; i < ni; i++)
    for (long j = 0; j < nl; j++) {
      d[i][j] *= beta;
      for (long k = 0; k < nj; k++) d[i][j] += ab[i][k] * c[k][j];
    }
  free(ab);
}

static void multiply(long m, long inner, long n, const double a[restrict m][inner],
                     const double b[restrict inner][n], double c[restrict m][n]) {
#pragma omp parallel for
  for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++) {
      c[i][j] = 0;
      for (long k = 0; k < inner; k++) c[i][j] += a[i][k] * b[k][j];
    }
}

void three_mm(long ni, long nk, long nj, long nm, long nl, const double a[restrict ni][nk],
              const double b[restrict nk][nj], const double c[restrict nj][nm],
              const double d[restrict nm][nl], double g[restrict ni][nl]) {
  double(*e)[nj] = malloc(ni * sizeof *e), (*f)[nl] = malloc(nj * sizeof *f);
  multiply(ni, nk, nj, a, b, e);
  multiply(nj, nm, nl, c, d, f);
  multiply(ni, nj, nl, e, f, g);
  free(e);
  free(f);
}

void atax(long m, long n, const double a[restrict m][n], const double x[restrict n], double y[restrict n]) {
#pragma omp parallel for reduction(+ : y[:n])
  for (long i = 0; i < m; i++) {
    double ax = 0;
    for (long j = 0; j < n; j++) ax += a[i][j] * x[j];
    for (long j = 0; j < n; j++) y[j] += a[i][j] * ax;
  }
}

void bicg(long n, long m, const double a[restrict n][m], const double p[restrict m],
          const double r[restrict n], double s[restrict m], double q[restrict n]) {
#pragma omp parallel for reduction(+ : s[:m])
  for (long i = 0; i < n; i++) {
    double total = 0;
    for (long j = 0; j < m; j++) {
      s[j] += r[i] * a[i][j];
      total += a[i][j] * p[j];
    }
    q[i] = total;
  }
}

void doitgen(long nr, long nq, long np, double a[restrict nr][nq][np], const double c4[restrict np][np]) {
#pragma omp parallel for
  for (long r = 0; r < nr; r++) {
    double row[np];
    for (long q = 0; q < nq; q++) {
      for (long p = 0; p < np; p++) {
        row[p] = 0;
        for (long s = 0; s < np; s++) row[p] += a[r][q][s] * c4[s][p];
      }
      for (long p = 0; p < np; p++) a[r][q][p] = row[p];
    }
  }
}

void mvt(long n, double x1[restrict n], double x2[restrict n], const double y1[restrict n],
         const double y2[restrict n], const double a[restrict n][n]) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) x1[i] += a[i][j] * y1[j];
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) x2[i] += a[j][i] * y2[j];
}

// Only the innermost loops are parallel. They are sums, which vectorise once they are kept in a scalar.
void cholesky(long n, double a[restrict n][n]) {
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < i; j++) {
      double w = a[i][j];
      for (long k = 0; k < j; k++) w -= a[i][k] * a[j][k];
      a[i][j] = w / a[j][j];
    }
    double w = a[i][i];
    for (long k = 0; k < i; k++) w -= a[i][k] * a[i][k];
    a[i][i] = sqrt(w);
  }
}

void durbin(long n, const double r[restrict n], double y[restrict n]) {
  double z[n], beta = 1, alpha = -r[0];
  y[0] = -r[0];
  for (long k = 1; k < n; k++) {
    beta *= 1 - alpha * alpha;
    double total = 0;
    for (long i = 0; i < k; i++) total += r[k - i - 1] * y[i];
    alpha = -(r[k] + total) / beta;
    for (long i = 0; i < k; i++) z[i] = y[i] + alpha * y[k - i - 1];
    for (long i = 0; i < k; i++) y[i] = z[i];
    y[k] = alpha;
  }
}

void gramschmidt(long m, long n, double a[restrict m][n], double r[restrict n][n], double q[restrict m][n]) {
  for (long k = 0; k < n; k++) {
    double squares = 0;
    for (long i = 0; i < m; i++) squares += a[i][k] * a[i][k];
    r[k][k] = sqrt(squares);
    for (long i = 0; i < m; i++) q[i][k] = a[i][k] / r[k][k];
#pragma omp parallel for
    for (long j = k + 1; j < n; j++) {
      double along = 0;
      for (long i = 0; i < m; i++) along += q[i][k] * a[i][j];
      r[k][j] = along;
      for (long i = 0; i < m; i++) a[i][j] -= q[i][k] * along;
    }
  }
}

void lu(long n, double a[restrict n][n]) {
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < i; j++) {
      double w = a[i][j];
      for (long k = 0; k < j; k++) w -= a[i][k] * a[k][j];
      a[i][j] = w / a[j][j];
    }
#pragma omp parallel for
    for (long j = i; j < n; j++) {
      double w = a[i][j];
      for (long k = 0; k < i; k++) w -= a[i][k] * a[k][j];
      a[i][j] = w;
    }
  }
}

void ludcmp(long n, double a[restrict n][n], const double b[restrict n], double x[restrict n]) {
  double y[n];
  lu(n, a);
  for (long i = 0; i < n; i++) {
    double w = b[i];
    for (long j = 0; j < i; j++) w -= a[i][j] * y[j];
    y[i] = w;
  }
  for (long i = n - 1; i >= 0; i--) {
    double w = y[i];
    for (long j = i + 1; j < n; j++) w -= a[i][j] * x[j];
    x[i] = w / a[i][i];
  }
}

void trisolv(long n, const double l[restrict n][n], const double b[restrict n], double x[restrict n]) {
  for (long i = 0; i < n; i++) {
    double w = b[i];
    for (long j = 0; j < i; j++) w -= l[i][j] * x[j];
    x[i] = w / l[i][i];
  }
}

void deriche(long w, long h, float alpha, const float image[restrict w][h], float smooth[restrict w][h]) {
  float decay = expf(-alpha), k = (1 - decay) * (1 - decay) / (1 + 2 * alpha * decay - expf(2 * alpha));
  float a1 = k, a2 = k * decay * (alpha - 1), a3 = k * decay * (alpha + 1), a4 = -k * expf(-2 * alpha);
  float b1 = exp2f(-alpha), b2 = -expf(-2 * alpha);
  float(*restrict forward)[h] = malloc(w * sizeof *forward);
  float(*restrict backward)[h] = malloc(w * sizeof *backward);
#pragma omp parallel for
  for (long i = 0; i < w; i++) {
    float x1 = 0, y1 = 0, y2 = 0;
    for (long j = 0; j < h; j++) {
      forward[i][j] = a1 * image[i][j] + a2 * x1 + b1 * y1 + b2 * y2;
      x1 = image[i][j], y2 = y1, y1 = forward[i][j];
    }
  }
#pragma omp parallel for
  for (long i = 0; i < w; i++) {
    float x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (long j = h - 1; j >= 0; j--) {
      backward[i][j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
      x2 = x1, x1 = image[i][j], y2 = y1, y1 = backward[i][j];
    }
  }
#pragma omp parallel for
  for (long i = 0; i < w; i++)
    for (long j = 0; j < h; j++) smooth[i][j] = forward[i][j] + backward[i][j];
#pragma omp parallel for
  for (long j = 0; j < h; j++) {
    float x1 = 0, y1 = 0, y2 = 0;
    for (long i = 0; i < w; i++) {
      forward[i][j] = a1 * smooth[i][j] + a2 * x1 + b1 * y1 + b2 * y2;
      x1 = smooth[i][j], y2 = y1, y1 = forward[i][j];
    }
  }
#pragma omp parallel for
  for (long j = 0; j < h; j++) {
    float x1 = 0, x2 = 0, y1 = 0, y2 = 0;
    for (long i = w - 1; i >= 0; i--) {
      backward[i][j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
      x2 = x1, x1 = smooth[i][j], y2 = y1, y1 = backward[i][j];
    }
  }
#pragma omp parallel for
  for (long i = 0; i < w; i++)
    for (long j = 0; j < h; j++) smooth[i][j] = forward[i][j] + backward[i][j];
  free(forward);
  free(backward);
}

// Step k leaves row k and column k as they are, since no distance is negative.
void floyd_warshall(long n, int32_t path[restrict n][n]) {
  for (long k = 0; k < n; k++) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
#pragma omp simd
      for (long j = 0; j < n; j++)
        path[i][j] = path[i][j] < path[i][k] + path[k][j] ? path[i][j] : path[i][k] + path[k][j];
    }
  }
}

static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

void nussinov(long n, const int8_t bases[restrict n], int32_t table[restrict n][n]) {
  for (long i = n - 1; i >= 0; i--)
    for (long j = i + 1; j < n; j++) {
      int32_t best = larger(table[i][j - 1], table[i + 1][j]);
      best = larger(best, table[i + 1][j - 1] + (i < j - 1 && bases[i] + bases[j] == 3));
      for (long k = i + 1; k < j; k++) best = larger(best, table[i][k] + table[k + 1][j]);
      table[i][j] = best;
    }
}

void adi(long n, long steps, double u[restrict n][n]) {
  double along = (double)n * n / steps, across = 2 * along;
  double a = -across / 2, b = 1 + across, c = a, d = -along / 2, e = 1 + along, f = d;
  double(*restrict v)[n] = calloc(n, sizeof *v);
  double(*restrict p)[n] = calloc(n, sizeof *p), (*restrict q)[n] = calloc(n, sizeof *q);
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long i = 1; i < n - 1; i++) {
      v[0][i] = 1, p[i][0] = 0, q[i][0] = 1;
      for (long j = 1; j < n - 1; j++) {
        p[i][j] = -c / (a * p[i][j - 1] + b);
        q[i][j] = (-d * u[j][i - 1] + (1 + 2 * d) * u[j][i] - f * u[j][i + 1] - a * q[i][j - 1]) /
                  (a * p[i][j - 1] + b);
      }
      v[n - 1][i] = 1;
      for (long j = n - 2; j > 0; j--) v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
    }
#pragma omp parallel for
    for (long i = 1; i < n - 1; i++) {
      u[i][0] = 1, p[i][0] = 0, q[i][0] = 1;
      for (long j = 1; j < n - 1; j++) {
        p[i][j] = -f / (d * p[i][j - 1] + e);
        q[i][j] = (-a * v[i - 1][j] + (1 + 2 * a) * v[i][j] - c * v[i + 1][j] - d * q[i][j - 1]) /
                  (d * p[i][j - 1] + e);
      }
      u[i][n - 1] = 1;
      for (long j = n - 2; j > 0; j--) u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
    }
  }
  free(v);
  free(p);
  free(q);
}

void fdtd_2d(long nx, long ny, long steps, double ex[restrict nx][ny], double ey[restrict nx][ny],
             double hz[restrict nx][ny], const double source[restrict steps]) {
  for (long t = 0; t < steps; t++) {
    for (long j = 0; j < ny; j++) ey[0][j] = source[t];
#pragma omp parallel for
    for (long i = 1; i < nx; i++)
      for (long j = 0; j < ny; j++) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
#pragma omp parallel for
    for (long i = 0; i < nx; i++)
      for (long j = 1; j < ny; j++) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
#pragma omp parallel for
    for (long i = 0; i < nx - 1; i++)
      for (long j = 0; j < ny - 1; j++) hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
  }
}

static void heat_sweep(long n, const double a[restrict n][n][n], double b[restrict n][n][n]) {
#pragma omp parallel for
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      for (long k = 1; k < n - 1; k++)
        b[i][j][k] = 0.125 * (a[i + 1][j][k] - 2 * a[i][j][k] + a[i - 1][j][k]) +
                     0.125 * (a[i][j + 1][k] - 2 * a[i][j][k] + a[i][j - 1][k]) +
                     0.125 * (a[i][j][k + 1] - 2 * a[i][j][k] + a[i][j][k - 1]) + a[i][j][k];
}

void heat_3d(long n, long steps, double a[restrict n][n][n], double b[restrict n][n][n]) {
  for (long t = 0; t < steps; t++) {
    heat_sweep(n, a, b);
    heat_sweep(n, b, a);
  }
}

// A sweep is too short to share between threads.
void jacobi_1d(long n, long steps, double a[restrict n], double b[restrict n]) {
  for (long t = 0; t < steps; t++) {
    for (long i = 1; i < n - 1; i++) b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
    for (long i = 1; i < n - 1; i++) a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
  }
}

void jacobi_2d(long n, long steps, double a[restrict n][n], double b[restrict n][n]) {
  for (long t = 0; t < steps; t++) {
#pragma omp parallel for
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        b[i][j] = 0.2 * (a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j] + a[i - 1][j]);
#pragma omp parallel for
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        a[i][j] = 0.2 * (b[i][j] + b[i][j - 1] + b[i][j + 1] + b[i + 1][j] + b[i - 1][j]);
  }
}

void seidel_2d(long n, long steps, double a[restrict n][n]) {
  for (long t = 0; t < steps; t++)
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++)
        a[i][j] = (a[i - 1][j - 1] + a[i - 1][j] + a[i - 1][j + 1] + a[i][j - 1] + a[i][j] + a[i][j + 1] +
                   a[i + 1][j - 1] + a[i + 1][j] + a[i + 1][j + 1]) /
                  9;
}
