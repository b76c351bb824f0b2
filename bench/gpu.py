"""Products, primitives and the applications on a GPU, beside the array libraries that are installed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from bench import catalogue, nests
from bench.harness import TYPES, Case, CaseError, Inputs, Limit, Peer, median_seconds
from bench.peers import arrays, libraries
from bench.peers.libraries import Function, Library
from bench.program import Program
from bench.report import Suite

RIVALS = ("CuPy", "PyTorch", "torch.compile", "JAX", "NumPy")
PRODUCTS = [(4096,) * 3, (8192,) * 3, (1009, 1013, 1019), (128, 262144, 128), (65536, 256, 256)]
VECTOR = (2**28,)

# The entry in primitives.doall: its peer, parameters and shape, and the passes over memory that it needs.
PRIMITIVES: dict[str, tuple[Function, str, tuple[int, ...], int]] = {
    "triad": (lambda _, x, y: 2.5 * x + y, "xy", VECTOR, 3),
    "maths": (lambda library, x: library.xp.exp(x) + library.xp.log(x + 1), "x", VECTOR, 2),
    "turn": (lambda library, a: a.T.reshape(-1).reshape(a.shape[::-1]), "a", (2**14, 2**14), 2),
    "total": (lambda library, x: library.xp.sum(x), "x", VECTOR, 1),
    "greatest": (lambda library, x: library.xp.max(x), "x", VECTOR, 1),
    "distance": (lambda library, x, y: library.xp.sqrt(library.xp.sum((x - y) ** 2)), "xy", VECTOR, 2),
    "row_sums": (lambda library, a: library.xp.sum(a, 1), "a", (2**14, 2**14), 1),
    "column_sums": (lambda library, a: library.xp.sum(a, 0), "a", (2**14, 2**14), 1),
    "prefix": (lambda library, x: library.xp.cumsum(x, 0), "x", VECTOR, 2),
    "ordered": (lambda library, x: library.sort(x), "x", (2**26,), 2),
}

# The sizes for a CPU would leave a GPU idle.
GRID = {"h": 8192, "w": 8192}
SIZES: dict[str, dict[str, int]] = {
    "black_scholes": {"n": 10**8},
    "mandelbrot": {"height": 4096, "width": 4096},
    "nbody": {"n": 32768},
    "kmeans": {"n": 2 * 10**6},
    "spmv": {"n": 4 * 10**6, "bounds": 4 * 10**6 + 1, "entries": 64 * 10**6},
    "convolution": GRID,
    "softmax": {"rows": 32768, "columns": 4096},
    "monte_carlo": {"samples": 2 * 10**8},
    "life": GRID,
    "thermal": GRID,
    "perceptron": {"batch": 65536},
}


@cache
def peer_libraries(tiny: bool) -> list[Library]:
    """A test may use any library, but a time means something only from one that is on the GPU."""
    if tiny:
        return [libraries.numpy(), *libraries.present()]
    found = [library for library in libraries.present() if library.on_gpu]
    if not found:
        raise SystemExit("none of CuPy, PyTorch and JAX has a GPU here; --tiny checks the suite without one")
    return found


def time_library(library: Library, prepare: Callable[..., arrays.Call], inputs: Inputs) -> tuple[float, Any]:
    """As for Doall, a call starts with its inputs on the device, and lasts until the device is idle."""
    values = [library.to_device(value) if value.ndim else value.item() for value in inputs.values()]
    call = prepare(library, *values)

    def finished() -> Any:
        outputs = call()
        library.wait(outputs)
        return outputs

    seconds, outputs = median_seconds(finished, 0.1)
    return seconds, [library.to_host(output) for output in outputs]


def peers(tiny: bool, prepare: Callable[..., arrays.Call], result: Callable[[Any], Any]) -> dict[str, Peer]:
    def peer(library: Library, inputs: Inputs) -> tuple[float, Any]:
        try:
            seconds, outputs = time_library(library, prepare, inputs)
        # Each library has exceptions of its own, for too little memory or a compiler that is missing.
        except Exception as error:
            raise CaseError(repr(error)[:200]) from error
        finally:
            library.release()
        return seconds, result(outputs)

    return {library.name: partial(peer, library) for library in peer_libraries(tiny)}


def function_peers(tiny: bool, function: Function) -> dict[str, Peer]:
    def prepare(library: Library, *values: Any) -> arrays.Call:
        return lambda: [library.fused(function)(*values)]

    return peers(tiny, prepare, lambda outputs: outputs[0])


def uniform(real: str, shapes: dict[str, tuple[int, ...]], low: float = 0) -> Inputs:
    random = np.random.default_rng(1)
    return {name: random.random(shape, TYPES[real]) + low for name, shape in shapes.items()}


@cache
def copy_bandwidth(tiny: bool) -> float:
    """Bytes read and written in a second by the fastest library's copy."""
    inputs = uniform("f32", {"x": (1000,) if tiny else VECTOR})
    copies = peers(tiny, lambda library, x: lambda: [library.copy(x)], list)
    return float(2 * inputs["x"].nbytes / min(copy(inputs)[0] for copy in copies.values()))


def copy_limit(tiny: bool, least_bytes: int) -> Limit:
    return Limit(least_bytes / copy_bandwidth(tiny), least_bytes, "the device's copy")


def products(tiny: bool) -> Iterator[Case]:
    for real in TYPES:
        for m, k, n in [(37, 21, 19)] if tiny else PRODUCTS:
            yield Case(
                "Products",
                f"{real} {m}x{k}x{n}",
                "products.doall",
                "private_sum",
                partial(uniform, real, {"a": (m, k), "b": (k, n)}, -0.5),
                function_peers(tiny, arrays.product),
                work=2 * m * k * n,
                result="c",
                options=["-D", f"real={real}"],
                tolerance=1000 * float(np.finfo(TYPES[real]).eps),
            )


def primitives(tiny: bool) -> Iterator[Case]:
    for entry, (function, parameters, large, passes) in PRIMITIVES.items():
        shape = (37, 21)[: len(large)] if tiny else large
        yield Case(
            "Primitives",
            entry,
            "primitives.doall",
            entry,
            partial(uniform, "f32", dict.fromkeys(parameters, shape)),
            function_peers(tiny, function),
            tolerance=0 if entry in ("turn", "greatest", "ordered") else 1e-3,
            limit=partial(copy_limit, tiny, 4 * passes * int(np.prod(shape))),
        )


def named(names: list[str], outputs: list[Any]) -> dict[str, Any]:
    return dict(zip(names, outputs, strict=True))


def application_programs(tiny: bool) -> list[Program]:
    programs = []
    for original in catalogue.APPLICATIONS:
        program = replace(original, values=original.values | ({} if tiny else SIZES[original.name]))
        if program.name == "monte_carlo":
            # Each library draws its own numbers, so allow seven standard deviations of the difference.
            program.tolerance = 4 / program.sizes("tiny" if tiny else "large")["samples"] ** 0.5
        programs.append(program)
    return programs


def applications(tiny: bool) -> Iterator[Case]:
    for program in application_programs(tiny):
        rivals = peers(tiny, getattr(arrays, program.entry), partial(named, program.outputs))
        yield nests.case("Applications", program, "tiny" if tiny else "large", peers=rivals)


def cases(tiny: bool) -> Iterator[Case]:
    where = ["--mapping", "gpu"] if tiny else ["--device", "gpu"]
    for case in (*products(tiny), *primitives(tiny), *applications(tiny)):
        yield replace(case, options=[*case.options, *where], pause=0)


def versions() -> list[str]:
    return [*dict.fromkeys(library.description for library in libraries.present()), "TF32 is off"]


SUITE = Suite("gpu", partial(cases, False), "GFLOP/s", RIVALS, versions, partial(cases, True), rounds=1)
