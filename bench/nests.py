"""The programs of the catalogue, beside the same loops under GCC with OpenMP, Polly, and Numba."""

import ctypes
import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module, metadata
from typing import Any

from bench import catalogue, limits, untuned
from bench.harness import (
    LONG_CALL,
    Case,
    Inputs,
    Limit,
    Results,
    Row,
    c_argument,
    c_library,
    doall_bench,
    tool_version,
)
from bench.program import Program, evaluate
from bench.report import Suite

POLLY_CRASHES = ("morse", "prediction")  # in Polly 19's code generator
POLLY = ("-polly", "-polly-parallel", "-polly-vectorizer=stripmine")
POLLY_SKIPS = tuple(f"-polly-ignore-func={name}" for name in POLLY_CRASHES)
COMPILERS = {
    "GCC": ("gcc", "-ffast-math", "-fopenmp"),
    "Polly": (
        "clang-19",
        "-ffast-math",
        "-fveclib=libmvec",
        *(f"-mllvm={flag}" for flag in POLLY + POLLY_SKIPS),
    ),
}
# Polly 19 gives wrong results for these, unless it runs before LLVM has moved their sums into registers.
POLLY_FIRST = ("gemver", "trmm")
# Polly takes over a minute on this, fifty times as long as GCC.
WITHOUT_POLLY = ("floyd-warshall",)
BUDGET = 0.25  # seconds of calls for each contestant

# Takes a program's workspace, and works in place.
Loops = Callable[[dict[str, Any]], None]


@cache
def reuse_freed_memory() -> None:
    """Doall keeps its temporaries from one call to the next. This spares the peers fresh pages too."""
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)


def in_c(library: ctypes.CDLL, program: Program, scale: str) -> Loops:
    function, sizes = getattr(library, program.entry), program.bound_sizes(scale)
    return lambda workspace: function(*map(c_argument, (*sizes, *workspace.values())))


def in_numba(suite: str, program: Program) -> Loops:
    function = getattr(import_module(f"bench.peers.{suite}"), program.entry)
    return lambda workspace: function(*workspace.values())


def compiled(who: str, suite: str, program: Program, scale: str) -> Loops:
    if who in COMPILERS:
        compiler, *flags = COMPILERS[who]
        if who == "Polly" and program.name in POLLY_FIRST:
            flags += ["-mllvm=-polly-position=early", f"-mllvm=-polly-only-func={program.entry}"]
        return in_c(c_library(suite, *flags, "-lm", "-lgomp", compiler=compiler), program, scale)
    loops = in_numba(suite, program)
    loops(program.workspace("tiny", program.inputs("tiny")))
    return loops


def call_once(loops: Loops, program: Program, scale: str, inputs: Inputs) -> tuple[float, Results]:
    workspace = program.workspace(scale, inputs)
    start = time.perf_counter()
    loops(workspace)
    return time.perf_counter() - start, {name: workspace[name] for name in program.outputs}


def peer(who: str, suite: str, program: Program, scale: str, inputs: Inputs) -> tuple[float, Results]:
    """The median of some calls after a first, or only the first if it is long."""
    reuse_freed_memory()
    call = partial(call_once, compiled(who, suite, program, scale), program, scale, inputs)
    seconds, results = call()
    samples: list[float] = []
    deadline = time.perf_counter() + (BUDGET if scale == "large" else 0)
    while seconds < LONG_CALL and (not samples or time.perf_counter() < deadline):
        seconds, results = call()
        samples.append(seconds)
    return statistics.median(samples or [seconds]), results


def bench_briefly(words: list[str], row: Row, **settings: Any) -> float:
    """One timed call, and then as many as fit the budget."""
    seconds = doall_bench([*words, "--runs", "1"], row, **settings)
    runs = min(1000, int(BUDGET / seconds))
    return doall_bench([*words, "--runs", str(runs)], row, **settings) if runs > 1 else seconds


def limit(program: Program, scale: str) -> Limit:
    arrays = [variable for variable in (*program.parameters, *program.results) if variable.extents]
    width = max((array.element.itemsize for array in arrays), default=8)
    operations = evaluate(program.operations, program.sizes(scale))
    return limits.limit(operations, width, program.least_bytes(scale))


def case(group: str, program: Program, scale: str, **fields: Any) -> Case:
    return Case(
        group,
        program.name,
        program.path,
        program.entry,
        partial(program.inputs, scale),
        **{"result": program.outputs, "agrees": program.agrees, "pause": 0.03, **fields},
    )


def rivals(suite: str, name: str = "") -> tuple[str, ...]:
    absent = {"Numba": suite not in catalogue.SUITES, "Polly": name in WITHOUT_POLLY + POLLY_CRASHES}
    return tuple(who for who in (*COMPILERS, "Numba") if not absent.get(who))


def cases(suite: str, scale: str) -> Iterator[Case]:
    for program in catalogue.SUITES.get(suite, untuned.PROGRAMS):
        yield case(
            suite,
            program,
            scale,
            peers={who: partial(peer, who, suite, program, scale) for who in rivals(suite, program.name)},
            work=evaluate(program.operations, program.sizes(scale)),
            timer=bench_briefly,
            limit=partial(limit, program, scale),
        )


def versions() -> list[str]:
    compilers = [
        f"{who}: {tool_version(compiler)}, `-O3 -march=native {' '.join(flags)}`"
        for who, (compiler, *flags) in COMPILERS.items()
    ]
    numba = f"Numba {metadata.version('numba')}, `parallel=True, fastmath=True`"
    return [*compilers, numba, limits.description()]


def suite(name: str) -> Suite:
    large, tiny = partial(cases, name, "large"), partial(cases, name, "tiny")
    return Suite(name, large, "operations per nanosecond", rivals(name), versions, tiny, rounds=1)


KERNELS, APPLICATIONS, OTHERS, UNTUNED = map(suite, ("kernels", "applications", "others", "untuned"))
