"""Parallelism between statements: two threads against one, and one against the same program in C."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import harness
from bench.harness import BUILD, DOALL, Case, Inputs, Row
from bench.report import Suite

ALONE = "Doall, one thread"


@dataclass
class Program:
    entry: str
    in_c: str
    size: int
    tiny_size: int
    element: Any = np.int64
    sorts: bool = False


GROUPS = {
    "without par": [
        Program("nfib", "nfib", 42, 20),
        Program("sort_in_place", "sort_in_place", 5_000_000, 1000, sorts=True),
        Program("sort_copies", "sort_copies", 5_000_000, 1000, sorts=True),
        Program("sort_bounds", "sort_bounds", 5_000_000, 1000, sorts=True),
        Program("quicksort", "quicksort", 5_000_000, 1000, sorts=True),
        Program("region", "region", 40_000_000, 1000, np.uint64),
    ],
    "with par": [
        Program("nfib_par", "nfib", 42, 20),
        Program("sort_in_place_par", "sort_in_place", 5_000_000, 1000, sorts=True),
        Program("sort_copies_par", "sort_copies", 5_000_000, 1000, sorts=True),
        Program("sort_bounds_par", "sort_bounds", 5_000_000, 1000, sorts=True),
        Program("region_par", "region_par", 40_000_000, 1000, np.uint64),
    ],
    "a doall that recurses": [Program("queens", "queens", 13, 6)],
    "too small for tasks": [
        Program("tiny_statements", "tiny_statements", 100_000_000, 1000, np.uint64),
        Program("tiny_recursions", "tiny_recursions", 10_000_000, 1000),
    ],
}


def inputs_of(program: Program, n: int) -> Inputs:
    return {"x": np.random.default_rng(1).integers(0, 1 << 40, n)} if program.sorts else {"n": n}


def in_c(program: Program, inputs: Inputs) -> tuple[float, Any]:
    function = getattr(harness.c_library("tasks"), program.in_c)
    given = (len(inputs["x"]), inputs["x"]) if program.sorts else (inputs["n"],)
    result = np.empty(given[0] if program.sorts else (), program.element)
    arguments = [harness.c_argument(value) for value in (*given, result)]
    return harness.median_seconds(lambda: function(*arguments))[0], result


def on_one_thread(case: Case, inputs: Inputs) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        alone = replace(case, options=["--threads", "1"])
        words = harness.doall_words(alone, harness.save_inputs(inputs, folder), folder)
        return harness.doall_bench(words, Row(case.group, case.name, 0)), harness.load_results(case, folder)


def cases(tiny: bool = False) -> Iterator[Case]:
    for group, programs in GROUPS.items():
        for program in programs:
            inputs = partial(inputs_of, program, program.tiny_size if tiny else program.size)
            case = Case(
                group, program.entry, "tasks.doall", program.entry, inputs, {}, options=["--threads", "2"]
            )
            case.peers = {"C": partial(in_c, program), ALONE: partial(on_one_thread, case)}
            yield case


def findings(rows: list[Row]) -> list[str]:
    return [
        f"`{row.name}` is {row.seconds[ALONE] / row.seconds[DOALL]:.2f} times as fast on two threads "
        f"as on one, where it takes {row.seconds[ALONE] / row.seconds['C']:.2f} times as long as C."
        for row in rows
        if {ALONE, "C"} <= row.seconds.keys()
    ]


def versions() -> list[str]:
    return [f"{harness.tool_version('cc')}, -O3 -march=native, one thread, no bounds checks"]


SUITE = Suite("tasks", cases, "", ("C",), versions, partial(cases, tiny=True), findings=findings)
