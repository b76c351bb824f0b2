"""The cost of bounds checks: Doall beside a build of itself that leaves them out."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from bench import catalogue, nests
from bench.harness import BENCH, BUILD, Case, Inputs, Row, doall_words, load_results, save_inputs
from bench.report import Suite

PEER = "without checks"
UNCHECKED = BUILD / "unchecked"


@cache
def unchecked_command() -> Path:
    options = ["-DDOALL_BENCH_UNCHECKED=ON", "-DBUILD_TESTING=OFF"]
    for words in (
        ["-S", str(BENCH.parent), "-B", str(UNCHECKED), *options],
        ["--build", str(UNCHECKED), "--target", "doall_command", "--parallel", "4"],
    ):
        subprocess.run(["cmake", *words], check=True, stdout=subprocess.DEVNULL)
    return UNCHECKED / "doall"


def unchecked(case: Case, inputs: Inputs) -> tuple[float, Any]:
    # A cache of its own keeps its code from ever reaching the real command.
    settings = {"command": unchecked_command(), "environment": {"DOALL_CACHE_DIR": str(UNCHECKED / "cache")}}
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        words = doall_words(case, save_inputs(inputs, folder), folder)
        return nests.bench_briefly(words, Row(case.group, case.name, 0), **settings), load_results(
            case, folder
        )


def cases(scale: str) -> Iterator[Case]:
    for suite, programs in catalogue.SUITES.items():
        for program in programs:
            case = nests.case(suite, program, scale, peers={}, timer=nests.bench_briefly)
            case.peers[PEER] = partial(unchecked, case)
            yield case


def findings(rows: list[Row]) -> list[str]:
    cost = 1 / statistics.geometric_mean(row.speedup(PEER) for row in rows) - 1
    return [f"Bounds checks cost {cost:.1%}, in geometric mean over {len(rows)} programs."]


SUITE = Suite("checks", partial(cases, "large"), "", (PEER,), list, partial(cases, "tiny"), 1, findings)
