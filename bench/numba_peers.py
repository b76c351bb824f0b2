"""The array primitives as parallel Numba loops. Numba has no parallel sort, so NumPy stands alone there."""

from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange

Array = Any
parallel = njit(parallel=True, fastmath=True)


@parallel
def triad(x: Array, y: Array) -> Array:
    z = np.empty_like(x)
    scale = x.dtype.type(2.5)
    for i in prange(x.size):
        z[i] = scale * x[i] + y[i]
    return z


@parallel
def maths(x: Array) -> Array:
    z = np.empty_like(x)
    one = x.dtype.type(1)
    for i in prange(x.size):
        z[i] = np.exp(x[i]) + np.log(x[i] + one)
    return z


@parallel
def total(x: Array) -> float:
    s = 0.0
    for i in prange(x.size):
        s += x[i]
    return s


@parallel
def distance(x: Array, y: Array) -> Any:
    s = 0.0
    for i in prange(x.size):
        s += (x[i] - y[i]) ** 2
    return np.sqrt(s)


@parallel
def greatest(x: Array) -> Any:
    best = x[0]
    for i in prange(x.size):
        best = max(best, x[i])
    return best


@parallel
def place(x: Array) -> Any:
    pieces = get_num_threads()
    best = np.empty(pieces, np.int64)
    for p in prange(pieces):
        start = p * x.size // pieces
        best[p] = start + np.argmax(x[start : (p + 1) * x.size // pieces])
    return best[np.argmax(x[best])]


@parallel
def row_sums(a: Array) -> Array:
    sums = np.empty(a.shape[0], a.dtype)
    for i in prange(a.shape[0]):
        s = 0.0
        for j in range(a.shape[1]):
            s += a[i, j]
        sums[i] = s
    return sums


@parallel
def column_sums(a: Array) -> Array:
    m, n = a.shape
    pieces = get_num_threads()
    if n > m:
        sums = np.zeros(n, a.dtype)
        for p in prange(pieces):
            start, stop = p * n // pieces, (p + 1) * n // pieces
            for i in range(m):
                part, row = sums[start:stop], a[i, start:stop]
                for j in range(stop - start):
                    part[j] += row[j]
        return sums
    parts = np.zeros((pieces, n + 16))
    for p in prange(pieces):
        for i in range(p * m // pieces, (p + 1) * m // pieces):
            for j in range(n):
                parts[p, j] += a[i, j]
    return parts.sum(axis=0)[:n].astype(a.dtype)


@parallel
def prefix(x: Array) -> Array:
    pieces = get_num_threads()
    totals = np.zeros(pieces + 1)
    for p in prange(pieces - 1):
        totals[p + 1] = x[p * x.size // pieces : (p + 1) * x.size // pieces].sum()
    totals = np.cumsum(totals)
    y = np.empty_like(x)
    for p in prange(pieces):
        s = totals[p]
        for i in range(p * x.size // pieces, (p + 1) * x.size // pieces):
            s += x[i]
            y[i] = s
    return y


@parallel
def row_prefixes(a: Array) -> Array:
    b = np.empty_like(a)
    for i in prange(a.shape[0]):
        s = 0.0
        for j in range(a.shape[1]):
            s += a[i, j]
            b[i, j] = s
    return b


@parallel
def column_prefixes(a: Array) -> Array:
    m, n = a.shape
    pieces = get_num_threads() if n >= 64 else 1
    b = np.empty_like(a)
    for p in prange(pieces):
        start, stop = p * n // pieces, (p + 1) * n // pieces
        b[0, start:stop] = a[0, start:stop]
        for i in range(1, m):
            for j in range(start, stop):
                b[i, j] = b[i - 1, j] + a[i, j]
    return b


@parallel
def keep(x: Array) -> Array:
    pieces = get_num_threads()
    counts = np.zeros(pieces + 1, np.int64)
    for p in prange(pieces):
        count = 0
        for value in x[p * x.size // pieces : (p + 1) * x.size // pieces]:
            count += value > 0.5
        counts[p + 1] = count
    starts = np.cumsum(counts)
    y = np.empty(starts[-1], x.dtype)
    for p in prange(pieces):
        k = starts[p]
        for value in x[p * x.size // pieces : (p + 1) * x.size // pieces]:
            if value > 0.5:
                y[k] = value
                k += 1
    return y


@parallel
def gather(x: Array, places: Array) -> Array:
    y = np.empty(places.size, x.dtype)
    for i in prange(places.size):
        y[i] = x[places[i]]
    return y


@parallel
def histogram(keys: Array, bins: int) -> Array:
    pieces = get_num_threads()
    parts = np.zeros((pieces, bins + 16), np.int64)
    for p in prange(pieces):
        for key in keys[p * keys.size // pieces : (p + 1) * keys.size // pieces]:
            parts[p, key] += 1
    for b in prange(bins):
        for p in range(1, pieces):
            parts[0, b] += parts[p, b]
    return parts[0, :bins]


@parallel
def turn(a: Array) -> Array:
    m, n = a.shape
    b = np.empty((n, m), a.dtype)
    for tile in prange((n + 31) // 32):
        for top in range(0, m, 32):
            for j in range(32 * tile, min(32 * tile + 32, n)):
                for i in range(top, min(top + 32, m)):
                    b[j, i] = a[i, j]
    return b
