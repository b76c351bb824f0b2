"""The loops of bench/programs/others in Numba."""

from typing import Any

import numpy as np
from numba import prange

from bench.peers.jit import THREADS, parallel, serial

f32 = np.float32


@parallel
def contraction(t: Any, w: Any, r: Any) -> None:
    v, o = len(t), len(w)
    for a in prange(v):
        for b in range(v):
            for i in range(o):
                for j in range(o):
                    total = 0.0
                    for k in range(o):
                        for c in range(v):
                            total += t[a, c, i, k] * w[k, b, c, j]
                    r[a, b, i, j] = total


@parallel
def acoustic_wave(wave: Any, speed: Any, steps: int) -> None:
    nx, ny, nz = wave.shape
    u, old = wave, wave.copy()
    for _ in range(steps):
        for i in prange(2, nx - 2):
            for j in range(2, ny - 2):
                for k in range(2, nz - 2):
                    near = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                    far = u[i - 2, j, k] + u[i + 2, j, k] + u[i, j - 2, k] + u[i, j + 2, k]
                    near += u[i, j, k - 1] + u[i, j, k + 1]
                    far += u[i, j, k - 2] + u[i, j, k + 2]
                    laplacian = (f32(16) * near - far - f32(90) * u[i, j, k]) / f32(12)
                    change = speed[i, j, k] * speed[i, j, k] * laplacian
                    old[i, j, k] = f32(2) * u[i, j, k] - old[i, j, k] + change
        u, old = old, u
    if steps % 2:
        wave[:] = u


@parallel
def shallow_water(h: Any, u: Any, v: Any, dt: Any, steps: int) -> None:
    m, n = h.shape
    down, across = np.zeros((m, n)), np.zeros((m, n))
    for _ in range(steps):
        for i in prange(m - 1):
            for j in range(n - 1):
                u[i, j] -= 9.81 * dt * (h[i + 1, j] - h[i, j])
                v[i, j] -= 9.81 * dt * (h[i, j + 1] - h[i, j])
                down[i, j] = u[i, j] * 0.5 * (h[i, j] + h[i + 1, j])
                across[i, j] = v[i, j] * 0.5 * (h[i, j] + h[i, j + 1])
        for i in prange(1, m - 1):
            for j in range(1, n - 1):
                h[i, j] -= dt * (down[i, j] - down[i - 1, j] + across[i, j] - across[i, j - 1])


DX, DY = np.array([[0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]])
WEIGHT = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1], f32) / 36


@serial
def lattice_row(f: Any, later: Any, i: Any, omega: Any) -> None:
    _, h, w = f.shape
    arriving = np.empty(9, f32)
    rows = ((i + 1) % h, i, (i - 1) % h)
    for j in range(w):
        columns = (j + 1 if j < w - 1 else 0, j, j - 1 if j > 0 else w - 1)
        density, ux, uy = f32(0), f32(0), f32(0)
        for q in range(9):
            arriving[q] = f[q, rows[1 + DY[q]], columns[1 + DX[q]]]
            density += arriving[q]
            ux += f32(DX[q]) * arriving[q]
            uy += f32(DY[q]) * arriving[q]
        ux, uy = ux / density, uy / density
        for q in range(9):
            along = f32(DX[q]) * ux + f32(DY[q]) * uy
            shape = f32(1) + f32(3) * along + f32(4.5) * along * along - f32(1.5) * (ux * ux + uy * uy)
            later[q, i, j] = arriving[q] + omega * (WEIGHT[q] * density * shape - arriving[q])


@parallel
def lattice_boltzmann(f: Any, omega: Any, steps: int) -> None:
    now, later = f, np.empty_like(f)
    for _ in range(steps):
        for i in prange(f.shape[1]):
            lattice_row(now, later, np.int64(i), omega)
        now, later = later, now
    if steps % 2:
        f[:] = now


@parallel
def lennard_jones(position: Any, box: Any, cutoff: Any, force: Any, energy: Any) -> None:
    total = 0.0
    for i in prange(len(position)):
        fx, fy, fz, own = 0.0, 0.0, 0.0, 0.0
        for j in range(len(position)):
            dx = position[i, 0] - position[j, 0]
            dy = position[i, 1] - position[j, 1]
            dz = position[i, 2] - position[j, 2]
            dx -= box * np.rint(dx / box)
            dy -= box * np.rint(dy / box)
            dz -= box * np.rint(dz / box)
            squared = dx * dx + dy * dy + dz * dz
            if j != i and squared < cutoff * cutoff:
                sixth = 1 / (squared * squared * squared)
                push = 24 * sixth * (2 * sixth - 1) / squared
                fx, fy, fz = fx + push * dx, fy + push * dy, fz + push * dz
                own += 2 * sixth * (sixth - 1)
        force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz
        total += own
    energy[()] = total


@parallel
def batched_solve(a: Any, x: Any) -> None:
    n = x.shape[1]
    for s in prange(len(x)):
        for k in range(n):
            for i in range(k + 1, n):
                factor = a[s, i, k] / a[s, k, k]
                for j in range(k, n):
                    a[s, i, j] -= factor * a[s, k, j]
                x[s, i] -= factor * x[s, k]
        for i in range(n - 1, -1, -1):
            w = x[s, i]
            for j in range(i + 1, n):
                w -= a[s, i, j] * x[s, j]
            x[s, i] = w / a[s, i, i]


@serial
def smith_waterman(first: Any, second: Any, score: Any, best: Any) -> None:
    highest = 0
    for i in range(1, len(first) + 1):
        for j in range(1, len(second) + 1):
            diagonal = score[i - 1, j - 1] + (2 if first[i - 1] == second[j - 1] else -1)
            score[i, j] = max(0, diagonal, score[i - 1, j] - 2, score[i, j - 1] - 2)
            highest = max(highest, score[i, j])
    best[()] = highest


@parallel
def viterbi(transition: Any, emission: Any, seen: Any, score: Any) -> None:
    score[0] = emission[:, seen[0]]
    for t in range(1, len(seen)):
        for s in prange(len(transition)):
            best = score[t - 1, 0] + transition[0, s]
            for r in range(1, len(transition)):
                best = max(best, score[t - 1, r] + transition[r, s])
            score[t, s] = best + emission[s, seen[t]]


@parallel
def pagerank(start: Any, source: Any, rounds: int, rank: Any) -> None:
    n = len(rank)
    degree = np.zeros(n, np.int32)
    for e in range(len(source)):
        degree[source[e]] += 1
    rank[:] = 1 / n
    for _ in range(rounds):
        share = rank / np.maximum(degree, 1)
        for v in prange(n):
            total = 0.0
            for e in range(start[v], start[v + 1]):
                total += share[source[e]]
            rank[v] = 0.15 / n + 0.85 * total


@serial
def locate(x: Any, cells: int) -> Any:
    left = int(x * cells) % cells
    return left, left + 1 if left + 1 < cells else 0, x * cells - np.floor(x * cells)


@parallel
def particle_in_cell(x: Any, v: Any, cells: int, dt: Any, steps: int, field: Any) -> None:
    n = len(x)
    for _ in range(steps):
        charge = np.zeros((THREADS, cells))
        for thread in prange(THREADS):
            for own in range(thread * n // THREADS, (thread + 1) * n // THREADS):
                left, right, part = locate(x[own], cells)
                charge[thread, left] += 1 - part
                charge[thread, right] += part
        potential = np.cumsum(charge.sum(axis=0) / n - 1 / cells)
        field[:] = potential - potential.mean()
        for p in prange(n):
            left, right, part = locate(x[p], cells)
            v[p] += dt * ((1 - part) * field[left] + part * field[right])
            x[p] += dt * v[p]
            x[p] -= np.floor(x[p])
