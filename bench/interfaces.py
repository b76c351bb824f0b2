"""What the ways into Doall cost: Python, a built library and a built executable, and the readers of files."""

import ctypes
import importlib
import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import (
    BENCH,
    BUILD,
    DOALL,
    Case,
    CaseError,
    Inputs,
    Row,
    c_argument,
    c_library,
    execute,
    median_seconds,
    save_inputs,
)
from bench.report import Suite, duration
from bench.startup import doall_warm

PROGRAM = BENCH / "programs" / "interfaces.doall"
PYTHON, LIBRARY, EXECUTABLE, NUMPY = "Python", "C library", "executable", "NumPy"
CALLS = "One call, where Doall is `doall bench`"
PROCESSES = "A whole process, where Doall is `doall run`"
FILES = "Reading a file, where Doall is the whole of `doall run`"

# The formats of tables: what numpy.savetxt writes by default, and what a spreadsheet might.
TABLES = {"%.18e": " ", "%.3f": ",", "%d": "\t"}


@cache
def workspace() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=BUILD)


def scratch(name: str) -> Path:
    return Path(workspace().name, name)


@cache
def package() -> Path:
    """Install the Python package as a user would. Its build folder is kept, so that later runs are quick."""
    options = ["--quiet", "--no-deps", f"--config-settings=build-dir={BUILD / 'bench-wheel'}"]
    site = scratch("site")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "--target", site, BENCH.parent], check=True
    )
    return site


@cache
def built(name: str, *options: str) -> Path:
    execute([BUILD / "doall", "build", PROGRAM, "-o", scratch(name), *options])
    return scratch(name)


def apart(function: Callable[..., tuple[float, Any]], *arguments: Any) -> tuple[float, Any]:
    """Run in a new process, so that OpenCL's threads and settings do not stay in this one."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def time_python(site: Path, entry: str, inputs: Inputs) -> tuple[float, Any]:
    sys.path.insert(0, str(site))
    function = importlib.import_module("doall").load(PROGRAM)[entry]
    x, y = inputs["x"], inputs["y"]
    return median_seconds(lambda: function(x, y))


def time_library(library: Path, entry: str, inputs: Inputs) -> tuple[float, Any]:
    folder = library.parent
    client = c_library(
        "client", f"-DFUNCTION=built_{entry}", f"-I{folder}", f"{library}.so", f"-Wl,-rpath,{folder}"
    )
    client.client_open.restype = client.client_close.restype = ctypes.c_bool
    x, y, z = inputs["x"], inputs["y"], np.empty_like(inputs["x"])
    shape = np.array(x.shape, np.int64)
    if not client.client_open(*map(c_argument, (x.ndim, shape, x, y))):
        raise CaseError("the library could not start")
    seconds, _ = median_seconds(client.client_call)
    if not client.client_close(c_argument(z)):
        raise CaseError("the library's call failed")
    return seconds, z


def python(entry: str, inputs: Inputs) -> tuple[float, Any]:
    return apart(time_python, package(), entry, inputs)


def library(entry: str, inputs: Inputs) -> tuple[float, Any]:
    return apart(time_library, built("built", "--emit", "lib"), entry, inputs)


def executable(entry: str, inputs: Inputs) -> tuple[float, Any]:
    result = scratch("z.npy")
    command = [str(built(entry, "-e", entry)), *save_inputs(inputs, result.parent), "-o", f"z={result}"]
    return median_seconds(lambda: execute(command), 1)[0], np.load(result)


def operands(shape: tuple[int, ...]) -> Inputs:
    return {name: np.random.default_rng(seed).random(shape, np.float32) for seed, name in enumerate("xy")}


def call(group: str, entry: str, shape: tuple[int, ...], peers: dict[str, Any], **rest: Any) -> Case:
    return Case(
        group,
        f"{entry} {'x'.join(map(str, shape))}",
        PROGRAM,
        entry,
        partial(operands, shape),
        {who: partial(peer, entry) for who, peer in peers.items()},
        result="z",
        tolerance=1e-5,
        expected=lambda given: given["x"] @ given["y"] if entry == "product" else 2 * given["x"] + given["y"],
        **rest,
    )


def write_file(name: str, shape: tuple[int, int], save: Callable[[Path, Any], None]) -> Inputs:
    save(scratch(name), 1000 * np.random.default_rng(1).random(shape))
    return {"x": str(scratch(name))}


def reading(title: str, name: str, shape: tuple[int, int], save: Any, load: Callable[[str], Any]) -> Case:
    def numpy(inputs: Inputs) -> tuple[float, Any]:
        return median_seconds(lambda: load(inputs["x"])[-1, -1])

    inputs = partial(write_file, name, shape, save)
    return Case(FILES, title, PROGRAM, "corner", inputs, {NUMPY: numpy}, timer=doall_warm)


def cases(length: int, side: int, rows: int, table_rows: int) -> Iterator[Case]:
    large = [("scale", (length,)), ("product", (side, side))]
    yield call(CALLS, "scale", (4,), {PYTHON: python})
    yield from (call(CALLS, *pair, {PYTHON: python, LIBRARY: library}) for pair in large)
    yield from (call(PROCESSES, *pair, {EXECUTABLE: executable}, timer=doall_warm) for pair in large)
    yield reading(f".npy of {rows * 8000 / 1e6:g} MB", "x.npy", (rows, 1000), np.save, np.load)
    for form, separator in TABLES.items():
        save, load = (
            partial(np.savetxt, fmt=form, delimiter=separator),
            partial(np.loadtxt, delimiter=separator),
        )
        yield reading(f"table of {table_rows}x20, {form}", "x.txt", (table_rows, 20), save, load)


def findings(rows: list[Row]) -> list[str]:
    return [
        f"{row.name}: a call from {who} takes {duration(row.seconds[who])}, which is "
        f"{row.seconds[who] / row.seconds[DOALL]:.2f} times the figure of `doall bench`."
        for row in rows
        for who in (PYTHON, LIBRARY)
        if who in row.seconds
    ]


def versions() -> list[str]:
    return [f"Python {sys.version.split()[0]}, NumPy {np.__version__}; files are in the system's cache"]


SUITE = Suite(
    "interfaces",
    partial(cases, 1 << 25, 2048, 125_000, 500_000),
    "",
    (PYTHON, LIBRARY, EXECUTABLE, NUMPY),
    versions,
    partial(cases, 100, 8, 2, 3),
    findings=findings,
)
