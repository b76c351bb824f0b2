"""How long a program takes to start: cold beside Numba's first call, and warm beside bare OpenCL."""

import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from bench import catalogue, nests
from bench.harness import BENCH, BUILD, DOALL, Case, Inputs, Results, Row, execute, median_seconds
from bench.report import Suite, duration

COLD, BARE = "Cold", "bare OpenCL"
# At these sizes the host would do much of the work, and no kernel would be built for it.
AS_KERNELS = ("--mapping", "cpu")


def first_call(suite: str, index: int, scale: str, inputs: Inputs) -> tuple[float, Results]:
    """This needs a new process. Starting Python and importing Numba are not timed."""
    program = catalogue.SUITES[suite][index]
    with tempfile.TemporaryDirectory(dir=BUILD) as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        return nests.call_once(nests.in_numba(suite, program), program, scale, inputs)


def numba_cold(*arguments: Any) -> tuple[float, Results]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(first_call, arguments)


def default_device() -> str:
    listing = subprocess.run([BUILD / "doall", "devices"], check=True, capture_output=True, text=True).stdout
    return next(" ".join(line.split()[1:]) for line in listing.splitlines() if line.startswith("*"))


def doall_cold(words: list[str], row: Row) -> float:
    row.device = default_device()
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        execute(
            [BUILD / "doall", "run", *words], {"DOALL_CACHE_DIR": cache, "POCL_CACHE_DIR": f"{cache}/pocl"}
        )
        return time.perf_counter() - start


def doall_warm(words: list[str], row: Row) -> float:
    row.device = default_device()
    return median_seconds(lambda: execute([BUILD / "doall", "run", *words]), 1)[0]


def bare(inputs: Inputs) -> tuple[float, Any]:
    program = BUILD / "bench-bare"
    subprocess.run(["cc", "-O2", BENCH / "peers" / "bare.c", "-o", program, "-lOpenCL"], check=True)
    with tempfile.TemporaryDirectory() as cache:
        numbers = [str(number) for array in inputs.values() for number in array]
        command = [str(program), f"{cache}/binary", *numbers]
        seconds, line = median_seconds(lambda: execute(command, {"POCL_CACHE_DIR": cache}), 1)
    return seconds, np.array(json.loads(line), np.float32)


def cases(scale: str) -> Iterator[Case]:
    for suite, programs in catalogue.SUITES.items():
        for index, program in enumerate(programs):
            peers = {"Numba": partial(numba_cold, suite, index, scale)}
            yield nests.case(COLD, program, scale, peers=peers, options=AS_KERNELS, timer=doall_cold)
    yield Case(
        "Warm",
        "one map",
        "primitives.doall",
        "triad",
        lambda: {"x": np.arange(4, dtype=np.float32), "y": np.ones(4, np.float32)},
        {BARE: bare},
        options=AS_KERNELS,
        timer=doall_warm,
    )


def findings(rows: list[Row]) -> list[str]:
    cold = sorted((row.seconds[DOALL], row.name) for row in rows if row.group == COLD)
    longest = [
        f"The longest cold run, all compiling included, is {name}'s: {duration(s)}." for s, name in cold[-1:]
    ]
    ratios = [1 / row.speedup(BARE) for row in rows if BARE in row.seconds]
    return longest + [f"A warm run takes {ratio:.2f} times as long as bare OpenCL." for ratio in ratios]


def versions() -> list[str]:
    return [f"Numba {metadata.version('numba')}: the first call alone, without starting Python or importing"]


SUITE = Suite(
    "startup", partial(cases, "small"), "", ("Numba", BARE), versions, partial(cases, "tiny"), 1, findings
)
