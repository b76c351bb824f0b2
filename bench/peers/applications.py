"""The samples in Numba. Constants are cast, since Python's own would turn f32 arithmetic into f64."""

import math
from typing import Any

import numpy as np
from numba import prange

from bench.peers.jit import parallel, serial

f32 = np.float32


@serial
def normal_cdf(x: Any) -> Any:
    return f32(0.5) * (f32(1) + f32(math.erf(x * f32(0.70710678))))


@parallel
def black_scholes(
    spot: Any, strike: Any, years: Any, rate: Any, volatility: Any, call: Any, put: Any
) -> None:
    for i in prange(len(spot)):
        spread = volatility * np.sqrt(years[i])
        d1 = (np.log(spot[i] / strike[i]) + (rate + f32(0.5) * volatility * volatility) * years[i]) / spread
        discounted = strike[i] * np.exp(-rate * years[i])
        call[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
        put[i] = call[i] - spot[i] + discounted


@parallel
def mandelbrot(height: int, width: int, limit: int, image: Any) -> None:
    for row in prange(height):
        for column in range(width):
            re, im = f32(-2 + 3 * column / width), f32(-1.25 + 2.5 * row / height)
            x, y, steps = f32(0), f32(0), 0
            while steps < limit and x * x + y * y <= f32(4):
                x, y = x * x - y * y + re, f32(2) * x * y + im
                steps += 1
            image[row, column] = steps


@parallel
def nbody(position: Any, velocity: Any, mass: Any, dt: Any, steps: int) -> None:
    for _ in range(steps):
        for i in prange(len(mass)):
            ax, ay, az = f32(0), f32(0), f32(0)
            for j in range(len(mass)):
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                inverse = f32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + f32(0.01))
                pull = mass[j] * inverse * inverse * inverse
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            velocity[i, 0] += dt * ax
            velocity[i, 1] += dt * ay
            velocity[i, 2] += dt * az
        position += dt * velocity


@parallel
def kmeans(points: Any, centres: Any, rounds: int, cluster: Any) -> None:
    k, d = centres.shape
    for _ in range(rounds):
        for i in prange(len(points)):
            least, nearest = f32(0), 0
            for c in range(k):
                distance = f32(0)
                for p in range(d):
                    distance += (points[i, p] - centres[c, p]) * (points[i, p] - centres[c, p])
                if c == 0 or distance < least:
                    least, nearest = distance, c
            cluster[i] = nearest
        totals, members = np.zeros((k, d), f32), np.zeros(k, np.int64)
        for point in range(len(points)):
            own = cluster[point]
            members[own] += 1
            for p in range(d):
                totals[own, p] += points[point, p]
        for c in range(k):
            for p in range(d if members[c] else 0):
                centres[c, p] = totals[c, p] / members[c]


@parallel
def spmv(start: Any, column: Any, value: Any, x: Any, y: Any) -> None:
    for i in prange(len(y)):
        total = 0.0
        for k in range(start[i], start[i + 1]):
            total += value[k] * x[column[k]]
        y[i] = total


@parallel
def convolution(image: Any, weights: Any, filtered: Any) -> None:
    for i in prange(len(filtered)):
        for j in range(filtered.shape[1]):
            total = f32(0)
            for p in range(len(weights)):
                for q in range(weights.shape[1]):
                    total += image[i + p, j + q] * weights[p, q]
            filtered[i, j] = total


@parallel
def softmax(scores: Any, probabilities: Any) -> None:
    rows, columns = scores.shape
    for i in prange(rows):
        largest, total = scores[i, 0], f32(0)
        for j in range(columns):
            largest = max(largest, scores[i, j])
        for j in range(columns):
            probabilities[i, j] = np.exp(scores[i, j] - largest)
            total += probabilities[i, j]
        for j in range(columns):
            probabilities[i, j] /= total


@serial
def uniform(seed: int, index: int) -> Any:
    """Philox4x32-10, which is the language's `random`."""
    u32, u64, half = np.uint32, np.uint64, np.uint64(32)
    key0, key1, word0, word1 = u32(seed), u32(seed >> 32), u32(index), u32(index >> 32)
    word2 = word3 = u32(0)
    for _ in range(10):
        first, second = u64(word0) * u64(0xD2511F53), u64(word2) * u64(0xCD9E8D57)
        word0, word1 = u32((second >> half) ^ word1 ^ key0), u32(second)
        word2, word3 = u32((first >> half) ^ word3 ^ key1), u32(first)
        key0, key1 = u32(key0 + 0x9E3779B9), u32(key1 + 0xBB67AE85)
    return np.int64((u64(word1) << half | word0) >> u64(11)) * 2.0**-53


@parallel
def monte_carlo(samples: int, seed: int, integral: Any) -> None:
    total = 0.0
    for i in prange(samples):
        x, y = uniform(seed, 2 * i), uniform(seed, 2 * i + 1)
        total += np.exp(-x * x - y * y)
    integral[()] = total / samples


@parallel
def life(board: Any, generations: int) -> None:
    h, w = board.shape
    now, later = board, np.empty_like(board)
    for _ in range(generations):
        for i in prange(h):
            up, down = (i - 1) % h, (i + 1) % h
            for j in range(w):
                left, right = j - 1 if j > 0 else w - 1, j + 1 if j < w - 1 else 0
                neighbours = now[up, left] + now[up, j] + now[up, right] + now[i, left] + now[i, right]
                neighbours += now[down, left] + now[down, j] + now[down, right]
                later[i, j] = (neighbours == 3) | ((neighbours == 2) & (now[i, j] == 1))
        now, later = later, now
    if generations % 2:
        board[:] = now


@parallel
def thermal(temperature: Any, power: Any, steps: int) -> None:
    h, w = temperature.shape
    now, later = temperature, np.empty_like(temperature)
    for _ in range(steps):
        for i in prange(h):
            up, down = max(i - 1, 0), min(i + 1, h - 1)
            for j in range(w):
                here = now[i, j]
                around = now[up, j] + now[down, j] + now[i, max(j - 1, 0)] + now[i, min(j + 1, w - 1)]
                change = f32(0.2) * (around - f32(4) * here) + f32(0.01) * (f32(300) - here)
                later[i, j] = here + power[i, j] + change
        now, later = later, now
    if steps % 2:
        temperature[:] = now


@parallel
def layer(x: Any, weights: Any, bias: Any, y: Any) -> None:
    for i in prange(len(x)):
        for j in range(len(bias)):
            y[i, j] = bias[j]
        for k in range(len(weights)):
            strength = x[i, k]
            for j in range(len(bias)):
                y[i, j] += strength * weights[k, j]


@parallel
def perceptron(x: Any, w1: Any, b1: Any, w2: Any, b2: Any, y: Any) -> None:
    hidden = np.empty((len(x), len(b1)), f32)
    layer(x, w1, b1, hidden)
    layer(np.maximum(hidden, f32(0)), w2, b2, y)
    y[:] = f32(1) / (f32(1) + np.exp(-y))
