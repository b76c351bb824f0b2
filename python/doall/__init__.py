"""Compile Doall programs, and call them on NumPy arrays.

>>> import doall
>>> m = doall.compile("fn norm(x: f64[n]) -> f64 { return sqrt(sum(x * x)) }")
>>> print(m.norm([3, 4]))
5.0
"""

from doall import _native
from doall._array import DeviceArray
from doall._devices import Device, devices, release_memory, to_device
from doall._errors import ArgumentError, CompileError, DeviceError, Error, RunError
from doall._function import Function
from doall._module import Module, compile, load
from doall._source import Explanation

__version__ = _native.version

__all__ = [
    "ArgumentError",
    "CompileError",
    "Device",
    "DeviceArray",
    "DeviceError",
    "Error",
    "Explanation",
    "Function",
    "Module",
    "RunError",
    "compile",
    "devices",
    "load",
    "release_memory",
    "to_device",
]

# Tracebacks, help and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
