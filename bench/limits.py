"""What this machine's processor can do at best: its rate of arithmetic, and of reading memory."""

import ctypes
from functools import cache

import numpy as np

from bench.harness import Limit, c_argument, c_library, median_seconds

MEBIBYTE = 2**20


@cache
def operation_bytes() -> float:
    """Operations in a second, times the width in bytes of their type, since vectors have a fixed width."""
    multiply_add = c_library("bandwidth", "-fopenmp").multiply_add
    multiply_add.restype = ctypes.c_double
    seconds, operations = median_seconds(lambda: multiply_add(c_argument(10**6), c_argument(0.5)), 0.2)
    return float(8 * operations / seconds)


@cache
def bandwidth(mebibytes: int) -> float:
    """Bytes in a second, when summing an array of some size again and again."""
    room = np.ones(mebibytes * MEBIBYTE // 4 + 16, np.float32)
    array, total = room[-room.ctypes.data % 64 // 4 :][: room.size - 16], np.zeros(())
    arguments = [c_argument(value) for value in (array.size, array, total)]
    function = c_library("bandwidth", "-fopenmp").total
    return array.nbytes / median_seconds(lambda: function(*arguments), 0.1)[0]


def limit(operations: float, width: int, least_bytes: float) -> Limit:
    """Data may fit a cache, so the bandwidth is measured for the power of two below its size."""
    mebibytes = 2 ** int(np.clip(np.log2(least_bytes / MEBIBYTE), 0, 8))
    times = {
        "arithmetic": operations * width / operation_bytes(),
        "memory": least_bytes / bandwidth(mebibytes),
    }
    bound_by = max(times, key=times.__getitem__)
    return Limit(times[bound_by], least_bytes, bound_by)


def description() -> str:
    rates = ", ".join(f"{bandwidth(size) * 1e-9:.0f} GB/s from {size} MiB" for size in (1, 16, 256))
    return f"Limits measured in this run: {operation_bytes() / 8e9:.0f} GFLOP/s in f64; reading {rates}"
