"""The samples as whole-array code, for any library.

Each takes the library and the program's inputs, and returns the call to time, which gives the outputs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.peers.libraries import Library

Call = Callable[[], Any]


def prices(library: Library, spot: Any, strike: Any, years: Any, rate: Any, volatility: Any) -> Any:
    xp = library.xp
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    first, second = (0.5 * (1 + library.erf(d * 0.5**0.5)) for d in (d1, d1 - spread))
    call = spot * first - discounted * second
    return call, call - spot + discounted


def black_scholes(library: Library, *inputs: Any) -> Call:
    return lambda: library.fused(prices)(*inputs)


def repeated(library: Library, step: Callable[..., Any], times: int, state: Any, *fixed: Any) -> Any:
    """Only the step is compiled, since a compiler would unroll a Python loop."""
    for _ in range(times):
        state = library.fused(step)(*state, *fixed)
    return state


def escape(library: Library, steps: Any, x: Any, y: Any, re: Any, im: Any) -> Any:
    inside, where = x * x + y * y <= 4, library.xp.where
    return steps + inside, where(inside, x * x - y * y + re, x), where(inside, 2 * x * y + im, y)


def mandelbrot(library: Library, height: int, width: int, limit: int) -> Call:
    re = library.to_device(-2 + 3 * np.arange(width, dtype=np.float32) / width)
    im = library.to_device(-1.25 + 2.5 * np.arange(height, dtype=np.float32)[:, None] / height)
    start = [library.to_device(np.zeros((height, width), kind)) for kind in ("int32", "float32", "float32")]
    return lambda: repeated(library, escape, limit, start, re, im)[:1]


def attract(library: Library, position: Any, velocity: Any, mass: Any, dt: Any) -> Any:
    xp = library.xp
    dx, dy, dz = (position[None, :, axis] - position[:, None, axis] for axis in range(3))
    inverse = 1 / xp.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
    pull = mass * inverse * inverse * inverse
    velocity = velocity + dt * xp.stack([xp.sum(pull * apart, 1) for apart in (dx, dy, dz)], 1)
    return position + dt * velocity, velocity


def nbody(library: Library, position: Any, velocity: Any, mass: Any, dt: float, steps: int) -> Call:
    return lambda: repeated(library, attract, steps, (position, velocity), mass, dt)


def lloyd(library: Library, _: Any, centres: Any, points: Any, labels: Any) -> Any:
    xp = library.xp
    cluster = xp.argmin(xp.sum(centres * centres, 1) - 2 * (points @ centres.T), 1)
    belongs = xp.where(cluster[:, None] == labels, xp.ones_like(centres[:, 0]), 0)
    members = xp.sum(belongs, 0)[:, None]
    return cluster, xp.where(members > 0, belongs.T @ points / xp.clip(members, 1, None), centres)


def kmeans(library: Library, points: Any, centres: Any, rounds: int) -> Call:
    labels = library.to_device(np.arange(len(centres)))
    return lambda: repeated(library, lloyd, rounds, (None, centres), points, labels)


def product(_: Library, a: Any, b: Any) -> Any:
    return a @ b


def spmv(library: Library, start: Any, column: Any, value: Any, x: Any) -> Call:
    matrix = library.sparse(start, column, value, len(x))
    return lambda: [matrix @ x]


def slide(_: Library, image: Any, weights: Any) -> Any:
    (kh, kw), (h, w) = weights.shape, image.shape
    shifts = [(p, q) for p in range(kh) for q in range(kw)]
    return [sum(weights[p, q] * image[p : h - kh + 1 + p, q : w - kw + 1 + q] for p, q in shifts)]


def convolution(library: Library, *inputs: Any) -> Call:
    return lambda: library.fused(slide)(*inputs)


def normalise(library: Library, scores: Any) -> Any:
    weights = library.xp.exp(scores - library.xp.amax(scores, 1)[:, None])
    return [weights / library.xp.sum(weights, 1)[:, None]]


def softmax(library: Library, scores: Any) -> Call:
    return lambda: library.fused(normalise)(scores)


def monte_carlo(library: Library, samples: int, seed: int) -> Call:
    def estimate(library: Library, seed: Any) -> Any:
        x, y = library.uniform(seed, samples), library.uniform(seed + 1, samples)
        return [library.xp.mean(library.xp.exp(-x * x - y * y))]

    return lambda: library.fused(estimate)(seed)


def generation(library: Library, board: Any) -> Any:
    xp = library.xp
    columns = xp.roll(board, 1, 0) + board + xp.roll(board, -1, 0)
    neighbours = xp.roll(columns, 1, 1) + columns + xp.roll(columns, -1, 1) - board
    return [(neighbours == 3) | ((neighbours == 2) & board)]


def life(library: Library, board: Any, generations: int) -> Call:
    return lambda: repeated(library, generation, generations, [board])


def conduct(library: Library, here: Any, power: Any) -> Any:
    join = library.xp.concatenate
    tall, wide = join([here[:1], here, here[-1:]], 0), join([here[:, :1], here, here[:, -1:]], 1)
    around = tall[:-2] + tall[2:] + wide[:, :-2] + wide[:, 2:]
    return [here + power + 0.2 * (around - 4 * here) + 0.01 * (300 - here)]


def thermal(library: Library, temperature: Any, power: Any, steps: int) -> Call:
    return lambda: repeated(library, conduct, steps, [temperature], power)


def layers(library: Library, x: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
    hidden = library.xp.clip(x @ w1 + b1, 0, None)
    return [1 / (1 + library.xp.exp(-(hidden @ w2 + b2)))]


def perceptron(library: Library, *inputs: Any) -> Call:
    return lambda: library.fused(layers)(*inputs)
