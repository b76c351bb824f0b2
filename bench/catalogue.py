"""The programs of the suites, with their sizes and data.

A triple gives a size at each scale: large for timing, small for tests, and tiny for simulators.
"""

from typing import Any

import numpy as np

from bench.harness import BENCH, Results
from bench.program import Data, Program, Sizes, integers, uniform

Random = np.random.Generator
Shape = tuple[int, ...]


def dominant(random: Random, shape: Shape, _: Sizes) -> Any:
    """A matrix whose diagonal outweighs the rest, so that it needs no pivoting and is well conditioned."""
    return random.uniform(-1, 1, shape) + max(shape[-2:]) * np.eye(shape[-2], shape[-1])


def autocorrelation(_: Random, shape: Shape, __: Sizes) -> Any:
    """A convex, falling sequence, whose Toeplitz matrix is positive definite."""
    return 1 / (2 + np.arange(shape[0]))


def independent_columns(results: Results) -> Results:
    """Beyond as many columns as there are rows, Gram-Schmidt normalises nothing but rounding errors."""
    rank = min(results["a"].shape)
    return {"a": results["a"][:, :rank], "q": results["q"][:, :rank], "r": results["r"][:rank]}


def offsets(random: Random, shape: Shape, sizes: Sizes) -> Any:
    """Where each of some rows of uneven length starts. A few are empty."""
    cuts = np.sort(random.integers(0, sizes["entries"], shape[0] - 2))
    return np.concatenate([[0], cuts, [sizes["entries"]]])


def near_diagonal(random: Random, shape: Shape, sizes: Sizes) -> Any:
    n = sizes["n"]
    return (np.arange(shape[0]) * n // shape[0] + random.integers(-n // 20, n // 20 + 1, shape)) % n


def clustered(in_order: bool) -> Data:
    """Points in clusters so far apart that rounding cannot change which centre is nearest."""

    def make(random: Random, shape: Shape, sizes: Sizes) -> Any:
        middles = 100 * np.random.default_rng(0).random((sizes["k"], shape[1]), np.float32)
        chosen = middles if in_order else middles[random.integers(0, sizes["k"], shape[0])]
        return chosen + random.random(shape, np.float32)

    return make


def anywhere(random: Random, shape: Shape, sizes: Sizes) -> Any:
    return random.integers(0, sizes["n"], shape)


def near_rest(random: Random, shape: Shape, _: Sizes) -> Any:
    weights = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
    return weights[:, None, None] * random.uniform(0.9, 1.1, shape)


def crystal(random: Random, shape: Shape, sizes: Sizes) -> Any:
    """Atoms near the points of a cubic lattice, in no order, so that no two overlap."""
    side = round(shape[0] ** (1 / 3))
    points = random.permutation(np.indices((side,) * 3).reshape(3, -1).T)
    return (points + random.uniform(0, 0.1, shape)) * sizes["box"] / side


def kernel(name: str, operations: str, values: dict[str, Any], **options: Any) -> Program:
    path = BENCH / "programs" / "polybench" / f"{name}.doall"
    return Program(path, {"alpha": 1.5, "beta": 1.2, **values}, operations, **options)


def sample(name: str, operations: str, values: dict[str, Any], **options: Any) -> Program:
    return Program(BENCH.parent / "samples" / f"{name}.doall", values, operations, **options)


def other(name: str, operations: str, values: dict[str, Any], **options: Any) -> Program:
    return Program(BENCH / "programs" / "others" / f"{name}.doall", values, operations, **options)


N1000, N1100, N1200 = (1000, 101, 13), (1100, 131, 21), (1200, 83, 19)
N800, N900, N2000 = (800, 67, 7), (900, 97, 18), (2000, 167, 21)
SIGNED, ZERO = uniform(-1, 1), uniform(0, 0)

KERNELS = [
    kernel("correlation", "n * m * m + 8 * n * m", {"n": (1400, 131, 21), "m": N1200}),
    kernel("covariance", "n * m * m + 2 * n * m", {"n": (1400, 131, 21), "m": N1200}),
    kernel("gemm", "2 * ni * nj * nk", {"ni": N1000, "nj": N1100, "nk": N1200}),
    kernel("gemver", "8 * n * n", {"n": (2000, 613, 21)}),
    kernel("gesummv", "4 * n * n", {"n": (1300, 613, 21)}),
    kernel("symm", "2 * m * m * n", {"m": N1000, "n": N1200}),
    kernel("syr2k", "2 * n * n * m", {"n": N1200, "m": N1000}),
    kernel("syrk", "n * n * m", {"n": N1200, "m": N1000}),
    kernel("trmm", "m * m * n", {"m": N1000, "n": N1200}),
    kernel("2mm", "2 * ni * nj * (nk + nl)", {"ni": N800, "nj": N900, "nk": N1100, "nl": N1200}),
    kernel(
        "3mm",
        "2 * nj * (ni * nk + nl * nm + ni * nl)",
        {"ni": N800, "nj": N900, "nk": N1000, "nl": N1100, "nm": N1200},
    ),
    kernel("atax", "4 * m * n", {"m": (1900, 571, 19), "n": (2100, 613, 21)}),
    kernel("bicg", "4 * m * n", {"m": (1900, 571, 19), "n": (2100, 613, 21)}),
    kernel("doitgen", "2 * nr * nq * np * np", {"nr": (150, 23, 3), "nq": (140, 19, 5), "np": (160, 53, 19)}),
    kernel("mvt", "4 * n * n", {"n": (2000, 613, 21)}),
    kernel("cholesky", "n**3 / 3", {"n": N2000}, data={"a": dominant}, touched=0.5),
    kernel("durbin", "2 * n * n", {"n": (2000, 613, 21)}, data={"r": autocorrelation}),
    kernel(
        "gramschmidt",
        "2 * m * n * n",
        {"m": (1000, 101, 21), "n": N1200},
        data={"a": dominant},
        meaningful=independent_columns,
    ),
    kernel("lu", "2 * n**3 / 3", {"n": N2000}, data={"a": dominant}),
    kernel("ludcmp", "2 * n**3 / 3 + 2 * n * n", {"n": N2000}, data={"a": dominant}),
    kernel("trisolv", "n * n", {"n": (2000, 613, 21)}, data={"l": dominant}, touched=0.5),
    kernel("deriche", "30 * w * h", {"w": (4096, 307, 21), "h": (2160, 211, 19), "alpha": 0.25}),
    kernel("floyd-warshall", "2 * n**3", {"n": (2800, 131, 19)}, data={"path": integers(1, 10000)}),
    kernel("nussinov", "n**3 / 3", {"n": (2500, 167, 21)}, data={"bases": integers(0, 4)}),
    kernel("adi", "28 * steps * n * n", {"steps": (500, 5, 2), "n": (1000, 131, 21)}, tolerance=1e-7),
    kernel("fdtd-2d", "11 * steps * nx * ny", {"steps": (500, 19, 3), "nx": N1000, "ny": (1200, 211, 19)}),
    kernel("heat-3d", "30 * steps * (n - 2) ** 3", {"steps": (500, 7, 2), "n": (120, 37, 7)}),
    kernel("jacobi-1d", "6 * steps * n", {"steps": (500, 37, 3), "n": (2000, 1009, 37)}),
    kernel("jacobi-2d", "10 * steps * n * n", {"steps": (500, 19, 3), "n": (1300, 167, 21)}),
    kernel("seidel-2d", "9 * steps * n * n", {"steps": (500, 19, 3), "n": N2000}),
]

GRID = {"h": (2048, 131, 13), "w": (2048, 211, 21)}

APPLICATIONS = [
    sample(
        "black_scholes",
        "28 * n",
        {"n": (10**7, 100003, 37), "rate": 0.02, "volatility": 0.3},
        data={"spot": uniform(50, 150), "strike": uniform(50, 150), "years": uniform(0.25, 5)},
    ),
    # A fifth of the picture is in the set, and takes every step.
    sample(
        "mandelbrot",
        "8 * height * width * limit / 5",
        {"height": GRID["h"], "width": GRID["w"], "limit": (256, 50, 20)},
        strays=0.01,
    ),
    sample(
        "nbody",
        "19 * steps * n * n",
        {"n": (16384, 613, 21), "steps": 2, "dt": 1e-4},
        data={"velocity": ZERO},
    ),
    sample(
        "kmeans",
        "3 * rounds * n * k * d",
        {"n": (200000, 3001, 37), "k": (32, 11, 3), "d": (16, 7, 3), "rounds": (10, 3, 2)},
        data={"points": clustered(in_order=False), "centres": clustered(in_order=True)},
    ),
    sample(
        "spmv",
        "2 * entries",
        {"n": (10**6, 20011, 37), "bounds": (10**6 + 1, 20012, 38), "entries": (16 * 10**6, 200003, 151)},
        data={"start": offsets, "column": near_diagonal},
    ),
    sample(
        "convolution",
        "2 * (h - kh + 1) * (w - kw + 1) * kh * kw",
        {**GRID, "kh": (7, 5, 2), "kw": (7, 7, 3)},
    ),
    sample(
        "softmax",
        "5 * rows * columns",
        {"rows": (8192, 307, 5), "columns": (2048, 613, 37)},
        data={"scores": uniform(-5, 5)},
    ),
    # Each random number takes ten rounds of two wide multiplications and four exclusive ors.
    sample("monte_carlo", "130 * samples", {"samples": (2 * 10**7, 100003, 301), "seed": 1}),
    sample(
        "life",
        "12 * generations * h * w",
        {**GRID, "generations": (50, 19, 3)},
        data={"board": integers(0, 2)},
    ),
    sample(
        "thermal",
        "11 * steps * h * w",
        {**GRID, "steps": (100, 19, 3)},
        data={"temperature": uniform(300, 320)},
    ),
    sample(
        "perceptron",
        "2 * batch * units * (inputs + outputs)",
        {"batch": (4096, 131, 13), "inputs": (784, 101, 7), "units": (1024, 83, 19), "outputs": (10, 10, 3)},
        data={"x": SIGNED, "w1": uniform(-0.1, 0.1), "b1": SIGNED, "w2": uniform(-0.1, 0.1), "b2": SIGNED},
    ),
]

OTHERS = [
    other("contraction", "2 * v**3 * o**3", {"v": (48, 13, 5), "o": (20, 7, 3)}),
    other(
        "acoustic_wave",
        "21 * steps * (nx - 4) * (ny - 4) * (nz - 4)",
        {"nx": (200, 29, 6), "ny": (200, 37, 7), "nz": (200, 53, 23), "steps": (50, 7, 3)},
        data={"speed": uniform(0.1, 0.4)},
    ),
    other(
        "shallow_water",
        "17 * steps * m * n",
        {"m": N1000, "n": (1200, 211, 19), "dt": 0.05, "steps": (100, 19, 3)},
        data={"h": uniform(0.99, 1.01), "u": ZERO, "v": ZERO},
    ),
    other(
        "lattice_boltzmann",
        "150 * steps * h * w",
        {"h": (768, 53, 5), "w": (1024, 83, 19), "omega": 1.2, "steps": (20, 5, 3)},
        data={"f": near_rest},
    ),
    other(
        "lennard_jones",
        "20 * n * n",
        {"n": (23**3, 7**3, 3**3), "box": (25.3, 7.7, 3.3), "cutoff": (2.5, 2.5, 1.6)},
        data={"position": crystal},
    ),
    other(
        "batched_solve",
        "batch * (2 * n**3 / 3 + 2 * n * n)",
        {"batch": (100000, 1009, 19), "n": (12, 11, 5)},
        data={"a": dominant},
    ),
    other(
        "smith_waterman",
        "9 * m * n",
        {"m": (5000, 571, 19), "n": (6000, 613, 21)},
        data={"first": integers(0, 4), "second": integers(0, 4)},
    ),
    other(
        "viterbi",
        "2 * n * states * states",
        {"states": (300, 131, 19), "symbols": 5, "n": (3000, 37, 4)},
        data={"transition": uniform(-9, 0), "emission": uniform(-3, 0), "seen": integers(0, 5)},
    ),
    other(
        "pagerank",
        "rounds * (entries + 3 * n)",
        {
            "n": (10**6, 20011, 37),
            "bounds": (10**6 + 1, 20012, 38),
            "entries": (10**7, 200003, 151),
            "rounds": (10, 3, 2),
        },
        data={"start": offsets, "source": anywhere},
    ),
    other(
        "particle_in_cell",
        "20 * steps * n",
        {"n": (2 * 10**6, 50021, 101), "cells": (1024, 131, 7), "dt": 0.1, "steps": (10, 3, 2)},
        data={"v": SIGNED},
    ),
]

SUITES = {"kernels": KERNELS, "applications": APPLICATIONS, "others": OTHERS}
