"""Times one case in Doall and in each peer, turn by turn, and checks every result."""

import copy
import ctypes
import json
import os
import pickle
import shlex
import statistics
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

BENCH = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("DOALL_BUILD_DIR", BENCH.parent / "build")).resolve()
DOALL = "Doall"
LONG_CALL = 1.0  # seconds; a longer call is timed only once
PATIENCE = 180  # seconds for one command

TYPES: dict[str, Any] = {"f32": np.float32, "f64": np.float64}

Inputs = dict[str, Any]
Results = dict[str, Any]
# A peer takes the inputs, and returns the seconds for one call and the call's result.
Peer = Callable[[Inputs], tuple[float, Any]]


class CaseError(Exception):
    """A contestant has no time, because its result is wrong or it failed."""


@dataclass
class Limit:
    """The least time that the machine could take for a case."""

    seconds: float
    bytes: float
    bound_by: str


@dataclass
class Case:
    group: str
    name: str
    program: str | Path  # relative to bench/programs
    entry: str
    inputs: Callable[[], Inputs]
    peers: dict[str, Peer]  # the first gives the expected result, unless there is an `expected`
    work: float = 0  # in the suite's unit: operations or bytes
    result: str | list[str] = "result"  # with a list of names, results are dictionaries
    options: Sequence[str] = ()
    tolerance: float = 0  # relative to the largest element
    expected: Callable[[Inputs], Any] | None = None
    agrees: Callable[[Any, Any], bool] | None = None  # in place of a tolerance
    timer: Callable[[list[str], "Row"], float] | None = None  # in place of `doall_bench`
    limit: Callable[[], Limit] | None = None
    pause: float = 0.15  # seconds between contestants; OpenBLAS's threads spin for long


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
    limit: Limit | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # why a peer has no time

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
def c_library(name: str, *flags: str, compiler: str = "cc") -> ctypes.CDLL:
    """Build and load one of the peers that are written in C."""
    library = BUILD / f"bench-{name}-{zlib.crc32(repr((compiler, flags)).encode()):08x}.so"
    source = BENCH / "peers" / f"{name}.c"
    command = [compiler, "-O3", "-march=native", "-shared", "-fPIC", str(source), "-o", str(library)]
    subprocess.run([*command, *flags], check=True)
    return ctypes.CDLL(str(library))


def c_argument(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, np.generic):
        return np.ctypeslib.as_ctypes(np.array(value))
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)


def tool_version(command: str) -> str:
    done = subprocess.run([command, "--version"], check=True, capture_output=True, text=True)
    return done.stdout.splitlines()[0]


def save_inputs(inputs: Inputs, folder: Path) -> list[str]:
    words = []
    for name, value in inputs.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
            words.append(f"{name}={folder / name}.npy")
        else:
            words.append(f"{name}={value}")
    return words


def execute(
    command: Sequence[str | Path], environment: dict[str, str] | None = None, under: Sequence[str] = ()
) -> str:
    """Run a program, which must succeed, and return the last line that it prints."""
    words = [*under, "timeout", "--foreground", str(PATIENCE), *map(str, command)]
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, env={**os.environ, **(environment or {})})
    if done.returncode:
        cause = (
            f"took over {PATIENCE} s" if done.returncode == 124 else f"ended with status {done.returncode}"
        )
        raise CaseError(f"{shlex.join(map(str, command))} {cause}")
    return done.stdout.rstrip().rpartition("\n")[2]


def doall_words(case: Case, arguments: list[str], folder: Path) -> list[str]:
    """What follows the verb in a command that runs a case, and leaves its results in a folder."""
    names = [case.result] if isinstance(case.result, str) else case.result
    outputs = [word for name in names for word in ("-o", f"{name}={folder / name}.out.npy")]
    return [str(BENCH / "programs" / case.program), "-e", case.entry, *arguments, *case.options, *outputs]


def load_results(case: Case, folder: Path) -> Any:
    if isinstance(case.result, str):
        return np.load(folder / f"{case.result}.out.npy")
    return {name: np.load(folder / f"{name}.out.npy") for name in case.result}


def doall_bench(
    words: list[str], row: Row, command: Path = BUILD / "doall", environment: dict[str, str] | None = None
) -> float:
    with tempfile.NamedTemporaryFile("r") as memory:
        measured = ["time", "--format=%M", f"--output={memory.name}"]
        report = json.loads(execute([command, "bench", *words, "--json"], environment, measured))
        row.peak_bytes = 1024 * int(memory.read())
    row.launches, row.device = report["launches"], report["device"]
    return float(report["median_s"])


def check(case: Case, who: str, got: Any, expected: Any) -> None:
    if case.agrees:
        right = case.agrees(got, expected)
    elif np.shape(got) != np.shape(expected):
        right = False
    elif case.tolerance:
        right = np.abs(got - expected).max() <= case.tolerance * np.abs(expected).max()
    else:
        right = np.array_equal(got, expected)
    if not right:
        raise CaseError(f"the result of {who} is wrong")


@dataclass
class Contest:
    """All that is needed to time Doall on a case without its peers."""

    arguments: list[str]
    expected: Any
    row: Row

    def record(self, case: Case, who: str, seconds: float, result: Any) -> None:
        if self.expected is None:
            self.expected = copy.deepcopy(result)
        check(case, who, result, self.expected)
        self.row.seconds[who] = min(seconds, self.row.seconds.get(who, seconds))

    def wants(self, case: Case, who: str) -> bool:
        """Whether a contestant gets a turn. If so, the last one's threads get time to stop spinning."""
        if self.row.seconds.get(who, 0) > LONG_CALL:
            return False
        time.sleep(case.pause)
        return True

    def time_peers(self, case: Case, inputs: Inputs) -> None:
        for who, peer in case.peers.items():
            try:
                if self.wants(case, who):
                    self.record(case, who, *peer(inputs))
            except CaseError as error:
                self.row.left_out[who] = str(error)
        if not self.row.seconds.keys() - {DOALL}:
            raise CaseError(f"no peer could run it: {self.row.left_out}")

    def time_doall(self, case: Case) -> None:
        if not self.wants(case, DOALL):
            return
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            seconds = (case.timer or doall_bench)(doall_words(case, self.arguments, Path(folder)), self.row)
            self.record(case, DOALL, seconds, load_results(case, Path(folder)))


def total_bytes(value: Any) -> int:
    return sum(map(total_bytes, value.values())) if isinstance(value, dict) else np.asarray(value).nbytes


def measure(case: Case, rounds: int, saved: Path | None = None) -> Row:
    """The best, over some rounds, of each contestant's median time. `saved` is for `measure_alone`."""
    inputs = case.inputs()
    with tempfile.TemporaryDirectory(dir=BUILD) as temporary:
        folder = saved or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        row = Row(case.group, case.name, case.work, limit=case.limit() if case.limit else None)
        contest = Contest(save_inputs(inputs, folder), case.expected(inputs) if case.expected else None, row)
        for _ in range(rounds):
            contest.time_peers(case, inputs)
            row.data_bytes = total_bytes(inputs) + total_bytes(contest.expected)
            if saved:
                (saved / "contest.pickle").write_bytes(pickle.dumps(contest))
            contest.time_doall(case)
    return row


def measure_alone(case: Case, rounds: int, saved: Path) -> Row:
    """Time Doall against the peers' times and results that `measure` left in a folder."""
    if not (saved / "contest.pickle").exists():
        raise CaseError(f"nothing is saved in {saved}; run this case with --save first")
    contest: Contest = pickle.loads((saved / "contest.pickle").read_bytes())
    contest.row.seconds.pop(DOALL, None)
    for _ in range(rounds):
        contest.time_doall(case)
    return contest.row
