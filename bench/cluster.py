"""Two ranks of one thread, beside one rank and beside the same loops in C with MPI, on this machine."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import (
    BENCH,
    BUILD,
    DOALL,
    Case,
    Inputs,
    Row,
    doall_words,
    execute,
    load_results,
    save_inputs,
    tool_version,
)
from bench.report import Suite

BY_HAND, ONE_RANK, WITHOUT_MPI = "C with MPI, two ranks", "Doall, one rank", "Doall without --mpi"
FLAGS = ("-O3", "-march=native", "-ffast-math")
SAMPLES = BENCH.parent / "samples"
RESULTS = {"matmul": "c", "nbody": "position", "thermal": "temperature"}
# The size and the steps of each program.
SIZES = {
    "large": {"matmul": (2048, 1), "nbody": (16384, 4), "thermal": (4096, 50)},
    "tiny": {"matmul": (9, 1), "nbody": (9, 2), "thermal": (9, 3)},
}


def on_ranks(ranks: int, *command: str | Path) -> list[str | Path]:
    """Each rank has one core, for its own thread and its device's."""
    return ["mpirun", "--bind-to", "core", "-n", str(ranks), *command]


def inputs(name: str, size: int, steps: int) -> Inputs:
    random = partial(np.random.default_rng(size).random, dtype=np.float32)
    if name == "matmul":
        return {"a": random((size, size)), "b": random((size, size))}
    if name == "nbody":
        bodies = {"position": random((size, 3)), "velocity": random((size, 3)), "mass": random(size)}
        return {**bodies, "dt": 1e-4, "steps": steps}
    return {"temperature": 300 + 20 * random((size, size)), "power": random((size, size)), "steps": steps}


def bench_report(ranks: int, words: list[str]) -> dict[str, Any]:
    command: list[str | Path] = [BUILD / "doall", "bench", *words, "--threads", "1", "--json"]
    report: dict[str, Any] = json.loads(execute(on_ranks(ranks, *command, "--mpi") if ranks else command))
    return report


def time_two_ranks(words: list[str], row: Row) -> float:
    report = bench_report(2, words)
    row.launches, row.device = report["launches"], report["device"]
    return float(report["median_s"])


def fewer_ranks(ranks: int, case: Case, values: Inputs) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        report = bench_report(ranks, doall_words(case, save_inputs(values, folder), folder))
        return report["median_s"], load_results(case, folder)


@cache
def peer_program() -> Path:
    path = BUILD / "bench-cluster"
    subprocess.run(["mpicc", *FLAGS, str(BENCH / "peers" / "cluster.c"), "-o", str(path), "-lm"], check=True)
    return path


def by_hand(name: str, size: int, steps: int, values: Inputs) -> tuple[float, Any]:
    arrays = [value for value in values.values() if isinstance(value, np.ndarray)]
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        for index, array in enumerate(arrays):
            array.tofile(Path(folder, str(index)))
        seconds = execute(on_ranks(2, peer_program(), name, str(size), str(steps), folder))
        return float(seconds), np.fromfile(Path(folder, "result"), np.float32).reshape(arrays[0].shape)


def cases(scale: str) -> Iterator[Case]:
    for name, (size, steps) in SIZES[scale].items():
        case = Case(
            "Two ranks",
            name,
            SAMPLES / f"{name}.doall",
            name,
            partial(inputs, name, size, steps),
            {BY_HAND: partial(by_hand, name, size, steps)},
            result=RESULTS[name],
            tolerance=1e-4,
            timer=time_two_ranks,
        )
        case.peers |= {ONE_RANK: partial(fewer_ranks, 1, case), WITHOUT_MPI: partial(fewer_ranks, 0, case)}
        yield case


def stencil_words(size: int) -> list[str]:
    grids = [f"{name}=random:{size}x{size}" for name in ("temperature", "power")]
    return [str(SAMPLES / "thermal.doall"), *grids, "steps=2"]


def peak_bytes(ranks: int, size: int) -> int:
    """The most memory that any rank has for the stencil. A first run leaves no compiling for the second."""
    command: list[str | Path] = [BUILD / "doall", "run", "--mpi", "--threads", "1", "--mapping", "cpu"]
    execute(on_ranks(ranks, *command, *stencil_words(size)))
    with tempfile.NamedTemporaryFile("r") as peaks:
        measured = ["time", "--format=%M", "--append", f"--output={peaks.name}"]
        execute(on_ranks(ranks, *measured, *command, *stencil_words(size)))
        return 1024 * max(map(int, peaks.read().split()))


def findings(rows: list[Row]) -> list[str]:
    scaling = [f"{row.name} {row.speedup(ONE_RANK):.2f}" for row in rows if ONE_RANK in row.seconds]
    small, large = 2048, 4096
    sent = [bench_report(2, [*stencil_words(size), "--runs", "1"])["bytes_sent"] for size in (small, large)]
    one, two = (peak_bytes(ranks, large) - peak_bytes(ranks, 8) for ranks in (1, 2))
    return [
        f"The column {DOALL} has two ranks. Their speed-ups over one rank: {', '.join(scaling)}.",
        f"Two steps of the stencil send {sent[0]} bytes on a grid of side {small}, and {sent[1]} at {large}.",
        f"At {large}, beyond the memory that a tiny grid needs, one rank has {one / 1e6:.0f} MB and each "
        f"of two at most {two / 1e6:.0f} MB, which is {2 * two / one:.2f} times its share.",
    ]


def versions() -> list[str]:
    library = subprocess.run(["mpirun", "--version"], check=True, capture_output=True, text=True).stdout
    compiler = f"C: {tool_version('mpicc')}, `{' '.join(FLAGS)}`"
    return [compiler, f"mpirun: {' '.join(library.split()[:5])}; all ranks on one machine"]


SUITE = Suite(
    "cluster", partial(cases, "large"), "", (BY_HAND,), versions, partial(cases, "tiny"), 3, findings
)
