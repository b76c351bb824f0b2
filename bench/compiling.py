"""How the time to compile grows: programs of 2,000 statements beside ten of 200."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import BUILD, DOALL, Case, Inputs, Row, execute, median_seconds
from bench.long_programs import SHAPES
from bench.report import Suite, duration

FACTOR = 10
PEER = "ten of a tenth the length"
FOLDER = BUILD / "long-programs"


def saved(shape: str, count: int) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / f"{shape.replace(' ', '_')}_{count}.doall"
    path.write_text(SHAPES[shape](count))
    return path


def translating_seconds(path: Path) -> float:
    """From source text to C and OpenCL C. With no driver to find, little else takes time."""
    words = [
        str(BUILD / "doall"),
        "build",
        str(path),
        "--emit=opencl",
        "--mapping=cpu",
        "-o",
        f"{FOLDER}/out.cl",
    ]
    return median_seconds(lambda: execute(words, {"OCL_ICD_VENDORS": str(FOLDER / "no-drivers")}))[0]


def shorter(short: Path, long: Path, inputs: Inputs) -> tuple[float, Any]:
    """The result that is expected is the interpreter's, for the long program."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        np.save(f"{folder}/x.npy", inputs["x"])
        words = [str(long), "--device", "interp", f"x={folder}/x.npy", "-o", f"y={folder}/y.npy"]
        subprocess.run([BUILD / "doall", "run", *words], check=True)
        return FACTOR * translating_seconds(short), np.load(f"{folder}/y.npy")


def longer(path: Path, words: list[str], row: Row) -> float:
    row.device = "none: only the compiler is timed"
    execute([BUILD / "doall", "run", *words, "--device", "interp"], {"DOALL_INTERPRET": "scheduled"})
    return translating_seconds(path)


def cases(count: int) -> Iterator[Case]:
    for shape in SHAPES:
        short, long = saved(shape, count // FACTOR), saved(shape, count)
        yield Case(
            f"{count} statements",
            shape,
            long,
            "main",
            lambda: {"x": np.linspace(0, 1, 16)},
            {PEER: partial(shorter, short, long)},
            result="y",
            tolerance=1e-9,
            timer=partial(longer, long),
            pause=0,
        )


def findings(rows: list[Row]) -> list[str]:
    slowest = max(rows, key=lambda row: row.seconds[DOALL])
    growth = FACTOR / min(row.speedup(PEER) for row in rows)
    return [
        f"Ten times the statements take at most {growth:.1f} times as long.",
        f"The longest is {slowest.name}, at {duration(slowest.seconds[DOALL])}.",
    ]


SUITE = Suite("compiling", partial(cases, 2000), "", (PEER,), list, partial(cases, 10), 1, findings)
