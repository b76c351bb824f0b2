"""The array primitives, beside NumPy, Numba and the bandwidth of memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np

from bench import numba_peers
from bench.harness import TYPES, Case, Inputs, c_argument, c_library, calling, median_seconds
from bench.report import Suite

Shape = int | tuple[int, int]


def uniform(shape: Shape, real: str, seed: int = 1) -> Any:
    return np.random.default_rng(seed).random(shape, TYPES[real])


def one(shape: Shape, real: str) -> Inputs:
    return {"x" if isinstance(shape, int) else "a": uniform(shape, real)}


def two(shape: Shape, real: str) -> Inputs:
    return {"x": uniform(shape, real), "y": uniform(shape, real, 2)}


def indexed(shape: Shape, real: str) -> Inputs:
    x = uniform(shape, real)
    return {"x": x, "places": np.random.default_rng(2).integers(0, x.size, shape, np.int32)}


def keyed(bins: int, used: int) -> Callable[[Shape, str], Inputs]:
    return lambda shape, _: {
        "keys": np.random.default_rng(1).integers(0, used, shape, np.int32),
        "bins": bins,
    }


@dataclass
class Primitive:
    entry: str
    numpy: Callable[..., Any]
    numba: Callable[..., Any] | None
    inputs: Callable[[Shape, str], Inputs] = one
    rounds: bool = False  # so the result is compared within a tolerance

    def case(self, group: str, name: str, shape: Shape, real: str = "f32") -> Case:
        size = f"{shape:.0e}" if isinstance(shape, int) else "x".join(map(str, shape))
        peers = {"NumPy": calling(self.numpy)}
        if self.numba and group != "Small":
            peers["Numba"] = calling(self.numba)
        return Case(
            group,
            f"{name}, {real} {size}".replace("e+0", "e"),
            "primitives.doall",
            self.entry,
            lambda: self.inputs(shape, real),
            peers,
            options=["-D", f"real={real}"],
            tolerance=(1e-3 if real == "f32" else 1e-9) if self.rounds else 0,
        )


def counting(bins: int, used: int) -> Primitive:
    def bincount(keys: Any, length: int) -> Any:
        return np.bincount(keys, minlength=length)

    return Primitive("histogram", bincount, numba_peers.histogram, keyed(bins, used))


VECTORS = {
    "map": Primitive("triad", lambda x, y: 2.5 * x + y, numba_peers.triad, two, rounds=True),
    "map of exp and log": Primitive(
        "maths", lambda x: np.exp(x) + np.log(x + 1), numba_peers.maths, rounds=True
    ),
    "sum": Primitive("total", np.sum, numba_peers.total, rounds=True),
    "distance": Primitive(
        "distance", lambda x, y: np.sqrt(np.sum((x - y) ** 2)), numba_peers.distance, two, True
    ),
    "max": Primitive("greatest", np.max, numba_peers.greatest),
    "argmax": Primitive("place", np.argmax, numba_peers.place),
    "filter": Primitive("filter", lambda x: x[x > 0.5], numba_peers.keep),
    "gather": Primitive("gather", np.take, numba_peers.gather, indexed),
    "histogram, 256 bins": counting(256, 256),
    "sort": Primitive("ordered", np.sort, None),
    "argsort": Primitive("order", lambda x: np.argsort(x, kind="stable"), None),
}
# The large cases of these are f64, since NumPy's f32 sums in order are too inexact to check against.
PREFIX = Primitive("prefix", np.cumsum, numba_peers.prefix, rounds=True)
MATRICES = {
    "row sums": Primitive("row_sums", lambda a: a.sum(axis=1), numba_peers.row_sums, rounds=True),
    "column sums": Primitive("column_sums", lambda a: a.sum(axis=0), numba_peers.column_sums, rounds=True),
    "row cumsum": Primitive(
        "row_prefixes", lambda a: a.cumsum(axis=1), numba_peers.row_prefixes, rounds=True
    ),
    "column cumsum": Primitive(
        "column_prefixes", lambda a: a.cumsum(axis=0), numba_peers.column_prefixes, rounds=True
    ),
    "transpose": Primitive("turn", lambda a: np.ascontiguousarray(a.T), numba_peers.turn),
}
HISTOGRAMS = {
    "2 bins": counting(2, 2),
    "1e7 bins": counting(10**7, 10**7),
    "one key of 1000": counting(1000, 1),
}


def aligned(array: Any) -> Any:
    room = np.empty(array.size + 16, array.dtype)
    start = -room.ctypes.data % 64 // array.itemsize
    room[start : start + array.size] = array
    return room[start : start + array.size]


def hand_written(inputs: Inputs) -> tuple[float, Any]:
    library = c_library("bandwidth", "-fopenmp")
    arrays = [aligned(array) for array in inputs.values()]
    maps = len(arrays) == 2
    result = aligned(arrays[0]) if maps else np.zeros(())
    arguments = [c_argument(value) for value in (arrays[0].size, *arrays, result)]
    return median_seconds(lambda: (library.triad if maps else library.total)(*arguments))[0], result


def cases() -> Iterator[Case]:
    large = "Large"
    for name, primitive in VECTORS.items():
        sizes = (10**7,) if name == "argsort" else (10**7, 10**8)
        yield from (primitive.case(large, name, size) for size in sizes)
    yield from (VECTORS[name].case(large, name, 10**7, "f64") for name in ("sort", "argsort"))
    yield from (PREFIX.case(large, "cumsum", size, "f64") for size in (10**7, 10**8))
    yield from (primitive.case(large, f"histogram, {name}", 10**8) for name, primitive in HISTOGRAMS.items())
    for name, primitive in MATRICES.items():
        yield from (
            primitive.case(large, name, shape, "f64") for shape in ((10**7, 3), (3, 10**7), (5000, 5000))
        )
    for name, arrays in (("map", 3), ("sum", 1)):
        case = VECTORS[name].case("Bandwidth", name, 10**8)
        yield replace(case, peers={"hand-written C": hand_written}, work=4 * arrays * 10**8)
    for name, primitive in {**VECTORS, "cumsum": PREFIX}.items():
        yield from (primitive.case("Small", name, size) for size in (100, 1000, 10000))
    for name, primitive in MATRICES.items():
        yield from (primitive.case("Small", name, (side, side)) for side in (10, 100))


def versions() -> list[str]:
    return [f"NumPy {np.__version__}", f"Numba {numba.__version__}, {numba.get_num_threads()} threads"]


SUITE = Suite("primitives", cases, "GB/s", ("NumPy", "Numba", "hand-written C"), versions)
