"""Matrix products, beside NumPy's OpenBLAS and CLBlast."""

import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from bench.harness import TYPES, Case, Inputs, Peer, c_argument, c_library, median_seconds
from bench.report import Suite

SQUARE = [(n, n, n) for n in (300, 512, 1000, 1536, 2048, 4096, 6000)]
PRIME = [(307, 311, 313), (1009, 1013, 1019), (2503, 701, 1201), (3001, 2999, 3011)]
THIN = [
    (6000, 300, 300),
    (300, 6000, 300),
    (300, 300, 6000),
    (6000, 300, 6000),
    (300, 6000, 6000),
    (6000, 6000, 300),
]
FORMS = ["operator", "generator", "private_sum", "ijk", "ikj", "jik", "jki", "kij", "kji"]
FORMS += ["a_transposed", "b_transposed", "both_transposed", "bias_relu"]


def operands(real: str, shape: tuple[int, int, int], form: str) -> Inputs:
    m, k, n = shape
    random = np.random.default_rng(1)
    shapes = {"a": (m, k), "b": (k, n)}
    for name in shapes:
        if form in (f"{name}_transposed", "both_transposed"):
            shapes[name] = shapes[name][::-1]
    inputs = {name: random.uniform(-1, 1, size).astype(TYPES[real]) for name, size in shapes.items()}
    return {**inputs, "bias": random.uniform(-1, 1, n).astype(TYPES[real])} if form == "bias_relu" else inputs


def openblas(form: str) -> Peer:
    def peer(inputs: Inputs) -> tuple[float, Any]:
        a, b = (inputs[x].T if form in (f"{x}_transposed", "both_transposed") else inputs[x] for x in "ab")
        c = np.empty((a.shape[0], b.shape[1]), a.dtype)

        def call() -> Any:
            np.matmul(a, b, out=c)
            return np.maximum(np.add(c, inputs["bias"], out=c), 0, out=c) if "bias" in inputs else c

        return median_seconds(call)

    return peer


def clblast(inputs: Inputs) -> tuple[float, Any]:
    a, b = inputs["a"], inputs["b"]
    c = np.empty((a.shape[0], b.shape[1]), a.dtype)
    gemm = c_library("clblast", "-lclblast", "-lOpenCL").time_gemm
    gemm.restype = ctypes.c_double
    seconds = gemm(*map(c_argument, (a.itemsize, *a.shape, b.shape[1], a, b, c)))
    if seconds < 0:
        raise SystemExit("CLBlast failed")
    return seconds, c


def product(group: str, real: str, shape: tuple[int, int, int], form: str = "private_sum") -> Case:
    m, k, n = shape
    return Case(
        group,
        f"{real} {form}" if group.startswith("Ways") else f"{real} {m}x{k}x{n}",
        "products.doall",
        form,
        partial(operands, real, shape, form),
        {"OpenBLAS": openblas(form), **({"CLBlast": clblast} if group == "CLBlast" else {})},
        work=2 * m * k * n,
        result="c",
        options=["-D", f"real={real}"],
        tolerance=100 * float(np.finfo(TYPES[real]).eps),
    )


def cases() -> Iterator[Case]:
    yield from (product("Shapes", real, shape) for real in TYPES for shape in SQUARE + PRIME + THIN)
    yield from (
        product("Ways to write it, n = 1500", real, (1500,) * 3, form) for real in TYPES for form in FORMS
    )
    yield from (product("CLBlast", real, (n,) * 3) for real in TYPES for n in (1024, 2048))
    yield from (product("Small", real, (n,) * 3) for real in TYPES for n in (16, 32, 64, 128, 256))


def versions() -> list[str]:
    blas = next(library for library in threadpool_info() if library["user_api"] == "blas")
    kernel = f"{blas['architecture']} kernels, {blas['num_threads']} threads"
    return [
        f"NumPy {np.__version__} with OpenBLAS {blas['version']}: {kernel}",
        "CLBlast as installed, untuned",
    ]


SUITE = Suite("products", cases, "GFLOP/s", ("OpenBLAS",), versions)
