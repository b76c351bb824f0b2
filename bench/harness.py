"""Times one case in Doall and in each peer, turn by turn, and checks every result."""

import ctypes
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
DOALL = "Doall"

TYPES: dict[str, Any] = {"f32": np.float32, "f64": np.float64}

Inputs = dict[str, Any]
Results = dict[str, Any]
# A peer takes the inputs, and returns the seconds for one call and the call's result.
Peer = Callable[[Inputs], tuple[float, Any]]


@dataclass
class Case:
    group: str
    name: str
    program: str
    entry: str
    inputs: Callable[[], Inputs]
    peers: dict[str, Peer]  # the first gives the expected result, unless there is an `expected`
    work: float = 0  # in the suite's unit: operations or bytes
    result: str = "result"
    options: Sequence[str] = ()
    tolerance: float = 0  # relative to the largest element
    expected: Callable[[Inputs], Any] | None = None


@dataclass
class Row:
    group: str
    name: str
    work: float
    seconds: dict[str, float] = field(default_factory=dict)
    launches: int = 0
    data_bytes: int = 0  # of the inputs and the result
    peak_bytes: int = 0  # of Doall's process
    device: str = ""

    def speedup(self, *peers: str) -> float:
        """How many times faster Doall is than the fastest of some peers."""
        return min(self.seconds[peer] for peer in peers if peer in self.seconds) / self.seconds[DOALL]


def median_seconds(call: Callable[[], Any], budget: float = 0.4) -> tuple[float, Any]:
    """Time a call after a first untimed one. Very short calls are timed in batches."""
    call()
    start = time.perf_counter()
    result = call()
    once = time.perf_counter() - start
    batch = max(1, int(1e-4 / once))
    samples = []
    for _ in range(max(3, min(1000, int(budget / (once * batch))))):
        start = time.perf_counter()
        for _ in range(batch):
            del result
            result = call()
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples), result


def calling(function: Callable[..., Any]) -> Peer:
    """A peer that is a Python function of the inputs, in order."""

    def peer(inputs: Inputs) -> tuple[float, Any]:
        arguments = tuple(inputs.values())
        return median_seconds(lambda: function(*arguments))

    return peer


@cache
def c_library(name: str, *flags: str) -> ctypes.CDLL:
    """Build and load one of the peers that are written in C."""
    library = BUILD / f"bench-{name}.so"
    source = BENCH / "peers" / f"{name}.c"
    command = ["cc", "-O3", "-march=native", "-fwrapv", "-shared", "-fPIC", str(source), "-o", str(library)]
    subprocess.run([*command, *flags], check=True)
    return ctypes.CDLL(str(library))


def c_argument(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)


def save_inputs(inputs: Inputs, folder: Path) -> list[str]:
    words = []
    for name, value in inputs.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
            words.append(f"{name}={folder / name}.npy")
        else:
            words.append(f"{name}={value}")
    return words


def run_doall(case: Case, arguments: list[str], folder: Path, row: Row) -> tuple[float, Any]:
    output, memory = folder / "output.npy", folder / "memory"
    command = [str(BUILD / "doall"), "bench", str(BENCH / "programs" / case.program), "-e", case.entry]
    command += [*arguments, *case.options, "--json", "-o", f"{case.result}={output}"]
    measured = ["/usr/bin/time", "--format=%M", f"--output={memory}", *command]
    report = json.loads(subprocess.run(measured, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    row.launches, row.device = report["launches"], report["device"]
    row.peak_bytes = 1024 * int(memory.read_text())
    return report["median_s"], np.load(output)


def check(case: Case, who: str, got: Any, expected: Any) -> None:
    got, expected = np.asarray(got), np.asarray(expected)
    if got.shape != expected.shape:
        right = False
    elif case.tolerance:
        right = np.abs(got - expected).max() <= case.tolerance * np.abs(expected).max()
    else:
        right = np.array_equal(got, expected)
    if not right:
        raise SystemExit(f"{case.group}, {case.name}: the result of {who} is wrong")


def measure(case: Case, rounds: int) -> Row:
    """The best, over some rounds, of each contestant's median time."""
    inputs = case.inputs()
    row = Row(case.group, case.name, case.work)
    expected = case.expected(inputs) if case.expected else None
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        arguments = save_inputs(inputs, Path(folder))
        contestants: dict[str, Peer] = {**case.peers}
        contestants[DOALL] = lambda _: run_doall(case, arguments, Path(folder), row)
        for _ in range(rounds):
            for who, contestant in contestants.items():
                # The threads of the last contestant may still be spinning.
                time.sleep(0.15)
                seconds, result = contestant(inputs)
                expected = np.array(result) if expected is None else expected
                check(case, who, result, expected)
                row.seconds[who] = min(seconds, row.seconds.get(who, seconds))
    row.data_bytes = sum(np.asarray(value).nbytes for value in (*inputs.values(), result))
    return row
