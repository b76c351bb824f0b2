"""CuPy, PyTorch and JAX behind one NumPy-like face, so that each peer is written once."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

Function = Callable[..., Any]


@dataclass
class Library:
    name: str
    description: str
    on_gpu: bool
    xp: Any  # the namespace
    erf: Function
    copy: Function
    sort: Function
    # From a seed and a count to that many f64 in [0, 1), by the library's own generator.
    uniform: Function
    # From offsets, columns, values and a number of columns to a sparse matrix.
    sparse: Function
    to_device: Function
    to_host: Function
    wait: Function  # until some results are ready
    compile: Callable[[Function], Function] = lambda function: function
    release: Callable[[], Any] = lambda: None  # gives the device's memory back
    compiled: dict[Function, Function] = field(default_factory=dict)

    def fused(self, function: Function) -> Function:
        """A function whose first parameter is the library, compiled if this library compiles."""
        if function not in self.compiled:
            self.compiled[function] = self.compile(partial(function, self))
        return self.compiled[function]


class Rows:
    """A sparse matrix for NumPy, which has none."""

    def __init__(self, start: Any, column: Any, value: Any, _: int) -> None:
        self.count, self.column, self.value = len(start) - 1, column, value
        self.row = np.repeat(np.arange(self.count), np.diff(start))

    def __matmul__(self, x: Any) -> Any:
        return np.bincount(self.row, self.value * x[self.column], self.count)


def numpy() -> Library:
    return Library(
        "NumPy",
        f"NumPy {np.__version__} on the CPU",
        on_gpu=False,
        xp=np,
        erf=lambda x: np.vectorize(math.erf, [x.dtype])(x),
        copy=np.copy,
        sort=np.sort,
        uniform=lambda seed, count: np.random.default_rng(seed).random(count),
        sparse=Rows,
        to_device=np.asarray,
        to_host=np.asarray,
        wait=lambda _: None,
    )


def cupy() -> list[Library]:
    xp, sparse = import_module("cupy"), import_module("cupyx.scipy.sparse")
    library = Library(
        "CuPy",
        f"CuPy {xp.__version__}, whose products are cuBLAS's, on {xp.cuda.Device()}",
        on_gpu=True,
        xp=xp,
        erf=import_module("cupyx.scipy.special").erf,
        copy=xp.copy,
        sort=xp.sort,
        uniform=lambda _, count: xp.random.random(count),
        sparse=lambda start, column, value, n: sparse.csr_matrix((value, column, start), (len(start) - 1, n)),
        to_device=xp.asarray,
        to_host=xp.asnumpy,
        wait=lambda _: xp.cuda.Device().synchronize(),
        release=xp.get_default_memory_pool().free_all_blocks,
    )
    return [library]


def torch() -> list[Library]:
    xp = import_module("torch")
    on_gpu = xp.cuda.is_available()
    # A default device would slow every call, so only the calls that make arrays name it.
    device = "cuda" if on_gpu else "cpu"
    xp.set_float32_matmul_precision("highest")
    eager = Library(
        "PyTorch",
        f"PyTorch {xp.__version__} on {xp.cuda.get_device_name() if on_gpu else 'the CPU'}",
        on_gpu=on_gpu,
        xp=xp,
        erf=xp.erf,
        copy=xp.clone,
        sort=lambda x: xp.sort(x).values,
        uniform=lambda _, count: xp.rand(count, dtype=xp.float64, device=device),
        sparse=lambda start, column, value, n: xp.sparse_csr_tensor(
            start, column, value, (len(start) - 1, n)
        ),
        to_host=lambda x: x.cpu().numpy(),
        wait=lambda _: xp.cuda.synchronize() if on_gpu else None,
        to_device=partial(xp.asarray, device=device),
        release=xp.cuda.empty_cache,
    )

    def forget() -> None:
        """After a few shapes of one function, torch.compile would silently stop compiling it."""
        xp.compiler.reset()
        xp.cuda.empty_cache()

    compiling = partial(xp.compile, dynamic=False)
    return [eager, replace(eager, name="torch.compile", compile=compiling, release=forget, compiled={})]


def jax() -> list[Library]:
    top, xp = import_module("jax"), import_module("jax.numpy")
    top.config.update("jax_enable_x64", True)
    top.config.update("jax_default_matmul_precision", "highest")
    rows = import_module("jax.experimental.sparse").CSR
    library = Library(
        "JAX",
        f"JAX {top.__version__} on {top.devices()[0].device_kind}",
        on_gpu=top.default_backend() == "gpu",
        xp=xp,
        erf=import_module("jax.scipy.special").erf,
        copy=xp.copy,
        sort=xp.sort,
        uniform=lambda seed, count: top.random.uniform(top.random.key(seed), (count,), xp.float64),
        sparse=lambda start, column, value, n: rows((value, column, start), shape=(len(start) - 1, n)),
        to_host=np.asarray,
        wait=top.block_until_ready,
        to_device=xp.asarray,
        compile=top.jit,
    )
    return [library]


@cache
def present() -> list[Library]:
    """The libraries that are installed and start, with TF32 off and no claim on the whole device."""
    os.environ.update(NVIDIA_TF32_OVERRIDE="0", CUPY_TF32="0", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    libraries = []
    for start in (cupy, torch, jax):
        try:
            libraries += start() if find_spec(start.__name__) else []
        except (ImportError, RuntimeError) as error:
            print(f"{start.__name__} is left out: {error}")
    return libraries
