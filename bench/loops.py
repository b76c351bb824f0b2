"""Plain `do` loops of each kind, and checked claims, beside the same loops in C."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Case, Inputs, Peer, c_argument, c_library, tool_version
from bench.report import Suite

SIZES = {"10^2": 100, "10^4": 10**4, "10^5": 316**2, "10^6": 10**6, "10^7.5": 5624**2}
SEGMENT = 20


def numbers(shape: int | tuple[int, int], seed: int) -> Any:
    return np.random.default_rng(seed).integers(-1000, 1000, shape)


def vectors(n: int, **between: Any) -> Inputs:
    return {"x": numbers(n, 1), **between, "a": numbers(n, 2)}


def floats(n: int) -> Inputs:
    """Whole numbers, so that a sum is exact in any order."""
    return {name: array.astype(np.float64) for name, array in vectors(n).items()}


def grids(n: int) -> Inputs:
    side = math.isqrt(n)
    return {"x": numbers((side, side), 1), "a": numbers((side, side), 2)}


def two_outputs(n: int) -> Inputs:
    return vectors(n, b=numbers(n, 3))


def permuted(n: int) -> Inputs:
    return vectors(n, to=np.random.default_rng(3).permutation(n))


def segmented(n: int) -> Inputs:
    return vectors(n, start=np.arange(n // SEGMENT + 1) * SEGMENT)


KINDS: dict[str, Callable[[int], Inputs]] = {
    "independent": vectors,
    "rename_scalar": vectors,
    "rename_conditional": vectors,
    "rename_array": grids,
    "copy": vectors,
    "induction_linear": vectors,
    "induction_second_order": vectors,
    "induction_wrap_around": vectors,
    "reduction": floats,
    "reduction_conditional": vectors,
    "arg_extreme": floats,
    "prefix_sum": vectors,
    "linear_recurrence": vectors,
    "filter": vectors,
    "histogram": vectors,
    "commuting_calls": vectors,
    "alignment": two_outputs,
    "distribution": two_outputs,
    "partial_distribution": two_outputs,
    "splitting": vectors,
    "interchange": grids,
    "wavefront": grids,
    "versioning": lambda n: vectors(n, d=n // 2),
    "checked_scatter": permuted,
    "unchecked_scatter": permuted,
    "unchecked_gather": permuted,
    "checked_segments": segmented,
    "unchecked_segments": segmented,
}


def in_c(kind: str) -> Peer:
    def peer(inputs: Inputs) -> tuple[float, Any]:
        own = {name: value.copy() if name in ("a", "b") else value for name, value in inputs.items()}
        arguments = [c_argument(value) for value in (*own["x"].shape, *own.values())]
        function = getattr(c_library("loops", "-fwrapv"), kind)
        samples: list[float] = []
        deadline = time.perf_counter() + 0.4
        while len(samples) < 4 or time.perf_counter() < deadline:
            # As in `doall bench`, the arrays that the loop changes are restored between calls.
            for name in own.keys() & {"a", "b"}:
                np.copyto(own[name], inputs[name])
            start = time.perf_counter()
            function(*arguments)
            samples.append(time.perf_counter() - start)
        return statistics.median(samples[1:]), own["a"]

    return peer


def cases() -> Iterator[Case]:
    for size, n in SIZES.items():
        for kind, inputs in KINDS.items():
            yield Case(
                f"{size} elements",
                kind,
                "loops.doall",
                kind,
                partial(inputs, n),
                {"C": in_c(kind)},
                result="a",
            )


def versions() -> list[str]:
    return [f"{tool_version('cc')}, -O3 -march=native, one thread, no bounds checks"]


SUITE = Suite("loops", cases, "", ("C",), versions)
