"""The loops of bench/programs/polybench in Numba."""

from typing import Any

import numpy as np
from numba import prange

from bench.peers.jit import THREADS, parallel, serial


@serial
def dealt(turn: Any, n: Any) -> Any:
    """Row number `turn` when short and long rows alternate, since a prange is split into equal parts."""
    half = np.int64(turn) // 2
    return half if turn % 2 == 0 else n - 1 - half


@parallel
def correlation(data: Any, corr: Any) -> None:
    n, m = data.shape
    average, deviation = np.zeros(m), np.zeros(m)
    for j in prange(m):
        for i in range(n):
            average[j] += data[i, j]
        average[j] /= n
    for j in prange(m):
        for i in range(n):
            deviation[j] += (data[i, j] - average[j]) ** 2
        deviation[j] = np.sqrt(deviation[j] / n)
        deviation[j] = 1.0 if deviation[j] <= 0.1 else deviation[j]
    for i in prange(n):
        for j in range(m):
            data[i, j] = (data[i, j] - average[j]) / (np.sqrt(n) * deviation[j])
    for turn in prange(m):
        row = dealt(turn, m)
        corr[row, row] = 1
        for column in range(row + 1, m):
            total = 0.0
            for k in range(n):
                total += data[k, row] * data[k, column]
            corr[row, column] = corr[column, row] = total


@parallel
def covariance(data: Any, cov: Any) -> None:
    n, m = data.shape
    average = np.zeros(m)
    for j in prange(m):
        for i in range(n):
            average[j] += data[i, j]
        average[j] /= n
    for i in prange(n):
        for j in range(m):
            data[i, j] -= average[j]
    for turn in prange(m):
        row = dealt(turn, m)
        for column in range(row, m):
            total = 0.0
            for k in range(n):
                total += data[k, row] * data[k, column]
            cov[row, column] = cov[column, row] = total / (n - 1)


@parallel
def gemm(alpha: Any, beta: Any, c: Any, a: Any, b: Any) -> None:
    for i in prange(len(c)):
        for j in range(c.shape[1]):
            c[i, j] *= beta
        for k in range(len(b)):
            scaled = alpha * a[i, k]
            for j in range(c.shape[1]):
                c[i, j] += scaled * b[k, j]


@parallel
def gemver(
    alpha: Any, beta: Any, a: Any, u1: Any, v1: Any, u2: Any, v2: Any, w: Any, x: Any, y: Any, z: Any
) -> None:
    n = len(a)
    for i in prange(n):
        for j in range(n):
            a[i, j] += u1[i] * v1[j] + u2[i] * v2[j]
    for i in prange(n):
        total = x[i]
        for j in range(n):
            total += beta * a[j, i] * y[j]
        x[i] = total + z[i]
    for i in prange(n):
        total = w[i]
        for j in range(n):
            total += alpha * a[i, j] * x[j]
        w[i] = total


@parallel
def gesummv(alpha: Any, beta: Any, a: Any, b: Any, x: Any, y: Any) -> None:
    for i in prange(len(a)):
        ax, bx = 0.0, 0.0
        for j in range(len(a)):
            ax += a[i, j] * x[j]
            bx += b[i, j] * x[j]
        y[i] = alpha * ax + beta * bx


@parallel
def symm(alpha: Any, beta: Any, c: Any, a: Any, b: Any) -> None:
    for i in range(len(c)):
        for j in prange(c.shape[1]):
            below = 0.0
            for k in range(i):
                c[k, j] += alpha * b[i, j] * a[i, k]
                below += b[k, j] * a[i, k]
            c[i, j] = beta * c[i, j] + alpha * b[i, j] * a[i, i] + alpha * below


@parallel
def syr2k(alpha: Any, beta: Any, c: Any, a: Any, b: Any) -> None:
    for turn in prange(len(c)):
        i = dealt(turn, len(c))
        for j in range(i + 1):
            c[i, j] *= beta
        for k in range(a.shape[1]):
            for j in range(i + 1):
                c[i, j] += a[j, k] * alpha * b[i, k] + b[j, k] * alpha * a[i, k]


@parallel
def syrk(alpha: Any, beta: Any, c: Any, a: Any) -> None:
    for turn in prange(len(c)):
        i = dealt(turn, len(c))
        for j in range(i + 1):
            c[i, j] *= beta
        for k in range(a.shape[1]):
            for j in range(i + 1):
                c[i, j] += alpha * a[i, k] * a[j, k]


@parallel
def trmm(alpha: Any, a: Any, b: Any) -> None:
    for i in range(len(b)):
        for j in prange(b.shape[1]):
            total = b[i, j]
            for k in range(i + 1, len(b)):
                total += a[k, i] * b[k, j]
            b[i, j] = alpha * total


@parallel
def multiply(alpha: Any, a: Any, b: Any, beta: Any, c: Any) -> None:
    for i in prange(len(c)):
        for j in range(c.shape[1]):
            total = beta * c[i, j]
            for k in range(len(b)):
                total += alpha * a[i, k] * b[k, j]
            c[i, j] = total


@serial
def two_mm(alpha: Any, beta: Any, a: Any, b: Any, c: Any, d: Any) -> None:
    ab = np.zeros((len(a), len(c)))
    multiply(alpha, a, b, 0.0, ab)
    multiply(1.0, ab, c, beta, d)


@serial
def three_mm(a: Any, b: Any, c: Any, d: Any, g: Any) -> None:
    e, f = np.zeros((len(a), len(c))), np.zeros((len(c), d.shape[1]))
    multiply(1.0, a, b, 0.0, e)
    multiply(1.0, c, d, 0.0, f)
    multiply(1.0, e, f, 0.0, g)


@parallel
def atax(a: Any, x: Any, y: Any) -> None:
    m, n = a.shape
    parts = np.zeros((THREADS, n))
    for part in prange(THREADS):
        for i in range(part * m // THREADS, (part + 1) * m // THREADS):
            ax = 0.0
            for j in range(n):
                ax += a[i, j] * x[j]
            for j in range(n):
                parts[part, j] += a[i, j] * ax
    y[:] = parts.sum(axis=0)


@parallel
def bicg(a: Any, p: Any, r: Any, s: Any, q: Any) -> None:
    n, m = a.shape
    parts = np.zeros((THREADS, m))
    for part in prange(THREADS):
        for i in range(part * n // THREADS, (part + 1) * n // THREADS):
            total, weight = 0.0, r[i]
            for j in range(m):
                parts[part, j] += weight * a[i, j]
                total += a[i, j] * p[j]
            q[i] = total
    s[:] = parts.sum(axis=0)


@parallel
def doitgen(a: Any, c4: Any) -> None:
    n = len(c4)
    for r in prange(len(a)):
        row = np.empty(n)
        for q in range(a.shape[1]):
            for p in range(n):
                total = 0.0
                for s in range(n):
                    total += a[r, q, s] * c4[s, p]
                row[p] = total
            for p in range(n):
                a[r, q, p] = row[p]


@parallel
def mvt(x1: Any, x2: Any, y1: Any, y2: Any, a: Any) -> None:
    n = len(a)
    for i in prange(n):
        total = x1[i]
        for j in range(n):
            total += a[i, j] * y1[j]
        x1[i] = total
    for i in prange(n):
        total = x2[i]
        for j in range(n):
            total += a[j, i] * y2[j]
        x2[i] = total


@serial
def cholesky(a: Any) -> None:
    for i in range(len(a)):
        for j in range(i + 1):
            w = a[i, j]
            for k in range(j):
                w -= a[i, k] * a[j, k]
            a[i, j] = w / a[j, j] if j < i else np.sqrt(w)


@serial
def durbin(r: Any, y: Any) -> None:
    z = np.empty(len(r))
    beta, alpha = 1.0, -r[0]
    y[0] = alpha
    for k in range(1, len(r)):
        beta *= 1 - alpha * alpha
        total = 0.0
        for i in range(k):
            total += r[k - i - 1] * y[i]
        alpha = -(r[k] + total) / beta
        for i in range(k):
            z[i] = y[i] + alpha * y[k - i - 1]
        for i in range(k):
            y[i] = z[i]
        y[k] = alpha


@parallel
def gramschmidt(a: Any, r: Any, q: Any) -> None:
    m, n = a.shape
    for k in range(n):
        squares = 0.0
        for i in range(m):
            squares += a[i, k] * a[i, k]
        r[k, k] = np.sqrt(squares)
        for i in range(m):
            q[i, k] = a[i, k] / r[k, k]
        for j in prange(k + 1, n):
            along = 0.0
            for i in range(m):
                along += q[i, k] * a[i, j]
            r[k, j] = along
            for i in range(m):
                a[i, j] -= q[i, k] * along


@parallel
def lu(a: Any) -> None:
    for i in range(len(a)):
        for j in range(i):
            w = a[i, j]
            for k in range(j):
                w -= a[i, k] * a[k, j]
            a[i, j] = w / a[j, j]
        for column in prange(i, len(a)):
            rest = a[i, column]
            for k in range(i):
                rest -= a[i, k] * a[k, column]
            a[i, column] = rest


@serial
def ludcmp(a: Any, b: Any, x: Any) -> None:
    n = len(a)
    lu(a)
    y = np.empty(n)
    for i in range(n):
        w = b[i]
        for j in range(i):
            w -= a[i, j] * y[j]
        y[i] = w
    for i in range(n - 1, -1, -1):
        w = y[i]
        for j in range(i + 1, n):
            w -= a[i, j] * x[j]
        x[i] = w / a[i, i]


@serial
def trisolv(lower: Any, b: Any, x: Any) -> None:
    for i in range(len(b)):
        w = b[i]
        for j in range(i):
            w -= lower[i, j] * x[j]
        x[i] = w / lower[i, i]


@parallel
def deriche(alpha: Any, image: Any, smooth: Any) -> None:
    w, h = image.shape
    real, decay = np.float32, np.exp(-alpha)
    k = (1 - decay) ** 2 / (1 + 2 * alpha * decay - np.exp(2 * alpha))
    a1, a2, a3 = real(k), real(k * decay * (alpha - 1)), real(k * decay * (alpha + 1))
    a4, b1, b2 = real(-k * np.exp(-2 * alpha)), real(2.0**-alpha), real(-np.exp(-2 * alpha))
    forward, backward = np.empty_like(image), np.empty_like(image)
    for i in prange(w):
        x1 = y1 = y2 = real(0)
        for j in range(h):
            forward[i, j] = a1 * image[i, j] + a2 * x1 + b1 * y1 + b2 * y2
            x1, y1, y2 = image[i, j], forward[i, j], y1
    for i in prange(w):
        x1 = x2 = y1 = y2 = real(0)
        for j in range(h - 1, -1, -1):
            backward[i, j] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2
            x1, x2, y1, y2 = image[i, j], x1, backward[i, j], y1
    for i in prange(w):
        for j in range(h):
            smooth[i, j] = forward[i, j] + backward[i, j]
    for column in prange(h):
        x1 = y1 = y2 = real(0)
        for row in range(w):
            forward[row, column] = a1 * smooth[row, column] + a2 * x1 + b1 * y1 + b2 * y2
            x1, y1, y2 = smooth[row, column], forward[row, column], y1
    for column in prange(h):
        x1 = x2 = y1 = y2 = real(0)
        for row in range(w - 1, -1, -1):
            backward[row, column] = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2
            x1, x2, y1, y2 = smooth[row, column], x1, backward[row, column], y1
    for i in prange(w):
        for j in range(h):
            smooth[i, j] = forward[i, j] + backward[i, j]


@parallel
def floyd_warshall(path: Any) -> None:
    n = len(path)
    for k in range(n):
        for i in prange(n):
            first = path[i, k]
            for j in range(n):
                path[i, j] = min(path[i, j], np.int32(first + path[k, j]))


@serial
def nussinov(bases: Any, table: Any) -> None:
    n = len(bases)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            paired = table[i + 1, j - 1] + (i < j - 1 and bases[i] + bases[j] == 3)
            best = max(table[i, j - 1], table[i + 1, j], paired)
            for k in range(i + 1, j):
                best = max(best, table[i, k] + table[k + 1, j])
            table[i, j] = best


@parallel
def adi(steps: int, u: Any) -> None:
    n = len(u)
    along = n * n / steps
    a, b, d, e = -along, 1 + 2 * along, -along / 2, 1 + along
    v, p, q = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    for _ in range(steps):
        for i in prange(1, n - 1):
            v[0, i] = q[i, 0] = v[n - 1, i] = 1
            for j in range(1, n - 1):
                side = -d * u[j, i - 1] + (1 + 2 * d) * u[j, i] - d * u[j, i + 1]
                p[i, j] = -a / (a * p[i, j - 1] + b)
                q[i, j] = (side - a * q[i, j - 1]) / (a * p[i, j - 1] + b)
            for j in range(n - 2, 0, -1):
                v[j, i] = p[i, j] * v[j + 1, i] + q[i, j]
        for i in prange(1, n - 1):
            u[i, 0] = u[i, n - 1] = 1
            for j in range(1, n - 1):
                side = -a * v[i - 1, j] + (1 + 2 * a) * v[i, j] - a * v[i + 1, j]
                p[i, j] = -d / (d * p[i, j - 1] + e)
                q[i, j] = (side - d * q[i, j - 1]) / (d * p[i, j - 1] + e)
            for j in range(n - 2, 0, -1):
                u[i, j] = p[i, j] * u[i, j + 1] + q[i, j]


@parallel
def fdtd_2d(ex: Any, ey: Any, hz: Any, source: Any) -> None:
    nx, ny = ex.shape
    for t in range(len(source)):
        for j in range(ny):
            ey[0, j] = source[t]
        for i in prange(1, nx):
            for j in range(ny):
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        for i in prange(nx):
            for j in range(1, ny):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])
        for i in prange(nx - 1):
            for j in range(ny - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])


@parallel
def heat_3d(steps: int, a: Any, b: Any) -> None:
    n = len(a)
    for _ in range(2 * steps):
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                for k in range(1, n - 1):
                    b[i, j, k] = (
                        0.125 * (a[i + 1, j, k] - 2 * a[i, j, k] + a[i - 1, j, k])
                        + 0.125 * (a[i, j + 1, k] - 2 * a[i, j, k] + a[i, j - 1, k])
                        + 0.125 * (a[i, j, k + 1] - 2 * a[i, j, k] + a[i, j, k - 1])
                        + a[i, j, k]
                    )
        a, b = b, a


@serial
def jacobi_1d(steps: int, a: Any, b: Any) -> None:
    for _ in range(2 * steps):
        for i in range(1, len(a) - 1):
            b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1])
        a, b = b, a


@parallel
def jacobi_2d(steps: int, a: Any, b: Any) -> None:
    n = len(a)
    for _ in range(2 * steps):
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                b[i, j] = 0.2 * (a[i, j] + a[i, j - 1] + a[i, j + 1] + a[i + 1, j] + a[i - 1, j])
        a, b = b, a


@serial
def seidel_2d(steps: int, a: Any) -> None:
    n = len(a)
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                above = a[i - 1, j - 1] + a[i - 1, j] + a[i - 1, j + 1]
                below = a[i + 1, j - 1] + a[i + 1, j] + a[i + 1, j + 1]
                a[i, j] = (above + below + a[i, j + 1] + a[i, j] + a[i, j - 1]) / 9
