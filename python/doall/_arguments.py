"""Turning any argument into one that a compiled function takes as it is, or saying why it cannot be."""

import itertools
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from doall import _native
from doall._array import DeviceArray
from doall._errors import ArgumentError

Array = NDArray[Any]

DLPACK_HOST_MEMORY = (1, 3)  # ordinary, and pinned by CUDA
LITERALS = (int, float, list, tuple, range)


def type_name(dtype: np.dtype[Any]) -> str:
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


class Parameter(NamedTuple):
    name: str
    scalar_type: type[np.generic]
    rank: int
    inout: bool

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.scalar_type)

    def refuse(self, reason: object) -> ArgumentError:
        rank = f" of rank {self.rank}" if self.rank else ""
        return ArgumentError(f"error: argument `{self.name}` ({type_name(self.dtype)}{rank}): {reason}")


def from_dlpack(value: Any) -> Array:
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] not in DLPACK_HOST_MEMORY:
        raise ValueError("it is not in the host's memory\nhelp: copy it there first, as with .cpu()")
    view: Array = np.from_dlpack(value)
    if view.flags.writeable:
        return view
    # The protocol's first version cannot mark memory as read-only, so owners of such memory refuse it. NumPy
    # takes all that comes that way to be read-only nonetheless.
    try:
        value.__dlpack__()
    except BufferError:
        return view
    interface = {**view.__array_interface__, "data": (view.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=view))


def memory_of(value: Any) -> Array | None:
    """A view of the value's own memory, if it offers that."""
    if isinstance(value, np.ndarray):
        # NumPy loads numpy.ma on first use, which a plain array need not wait for.
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise ValueError("some of its elements are masked\nhelp: choose their value, with .filled(...)")
        return np.asarray(value)
    if isinstance(value, (*LITERALS, np.generic)):
        return None
    try:
        return np.asarray(memoryview(value))
    except (TypeError, BufferError):
        pass
    return from_dlpack(value) if hasattr(value, "__dlpack__") else None


def numbers_of(value: Any, wanted: np.dtype[Any] | None) -> Array:
    """The value as a numeric array. Python's own numbers are literals, which a float type rounds."""
    memory = memory_of(value)
    array = np.asarray(value) if memory is None else memory
    if isinstance(value, LITERALS) and wanted is not None:
        if array.dtype.kind in "fO" and wanted.kind in "iu":
            # NumPy finds no integer type for 1 beside 2**63, and would round them as floats.
            exact = np.array(value, object)
            if all(type(item) is int for item in exact.flat):
                return integers_of(exact, wanted)
        whole = array.dtype.kind in "iu" or (
            array.dtype == object and all(type(x) is int for x in array.flat)
        )
        if whole and wanted.kind == "f":
            return array.astype(np.float64)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        what = f"holds {array.dtype.name}" if array.ndim else f"is a {type(value).__name__}"
        raise ValueError(f"it {what}, which Doall has no type for")
    return array


def integers_of(exact: Array, wanted: np.dtype[Any]) -> Array:
    limits = np.iinfo(wanted)
    for item in exact.flat:
        if not limits.min <= item <= limits.max:
            raise ValueError(f"{item} does not fit in {type_name(wanted)}")
    return exact.astype(wanted)


def plain(array: Array) -> Array:
    """The same values in one of Doall's types, row-major and aligned. It copies only if it must."""
    dtype = np.dtype(np.float32) if array.dtype.char == "e" else array.dtype.newbyteorder("=")
    return np.array(array, dtype, order="C") if not array.flags.aligned else np.asarray(array, dtype, "C")


def converted(array: Array, wanted: np.dtype[Any]) -> Array:
    """By the command's rule: no value may change, except that an f64 is rounded to a finite f32."""
    source = plain(array)
    if source.dtype == wanted:
        return source
    target = np.empty(source.shape, wanted)
    index = _native.convert(source, target)
    if index == source.size:
        return target
    if source.ndim == 0:
        raise ValueError(f"{source[()]!s} does not fit in {type_name(wanted)}")
    raise ValueError(
        f"the array holds {type_name(array.dtype)}, and its value {source.flat[index]!s} (at flat index "
        f"{index}) would change as {type_name(wanted)}\n"
        f"help: convert it with .astype(numpy.{wanted.name}), or change the parameter's type"
    )


def for_device(value: Any, dtype: DTypeLike | None) -> Array:
    """What `to_device` uploads."""
    try:
        wanted = None if dtype is None else plain(numbers_of(np.empty(0, dtype), None)).dtype
        array = numbers_of(value, wanted)
        return plain(array) if wanted is None else converted(array, wanted)
    except (ValueError, OverflowError, BufferError) as reason:
        raise ArgumentError(f"error: the array cannot go to a device: {reason}") from None


def repeats_elements(array: Array) -> bool:
    """Whether two of a view's indices lead to the same memory."""
    axes = sorted((abs(step), n) for step, n in zip(array.strides, array.shape, strict=True) if n > 1)
    reach = array.itemsize
    for step, n in axes:
        if step < reach and array.size:
            offsets = sum(np.ix_(*(np.arange(n) * step for step, n in axes)))
            return bool((np.diff(np.sort(offsets, axis=None)) < array.itemsize).any())
        reach += step * (n - 1)
    return False


def check_changeable(array: Array | DeviceArray, parameter: Parameter) -> None:
    if type_name(array.dtype) != type_name(parameter.dtype):
        raise ValueError(
            f"it is inout, and the array holds {type_name(array.dtype)}\n"
            f"help: pass an array of numpy.{parameter.dtype.name}, or change the parameter's type"
        )
    if isinstance(array, DeviceArray):
        return
    if not array.flags.writeable:
        raise ValueError("it is inout, and the array is read-only\nhelp: pass a copy, made with numpy.array")
    if repeats_elements(array):
        raise ValueError(
            "it is inout, and the view repeats elements\nhelp: pass a copy, made with numpy.array"
        )


class Argument:
    """What is passed for one parameter, and the caller's memory, if the function changes it."""

    def __init__(self, parameter: Parameter, value: Any, context: _native.Context) -> None:
        self.parameter = parameter
        self.home: Array | None = None
        try:
            on_device = isinstance(value, DeviceArray)
            self.passed: Any = self.from_device(value, context) if on_device else self.from_host(value)
        except (ValueError, OverflowError, BufferError) as reason:
            raise parameter.refuse(reason) from None

    def check_rank(self, array: Array | DeviceArray) -> None:
        if array.ndim != self.parameter.rank:
            raise ValueError(f"the value is {type_name(array.dtype)} of rank {array.ndim}")

    def from_device(self, array: DeviceArray, context: _native.Context) -> Any:
        self.check_rank(array)
        if array._owner.context is not context:
            raise ValueError(
                f"the array is on {array.device}, and the function on {context.identify()[0]}\n"
                "help: give `to_device` the same device= as the module"
            )
        if self.parameter.inout and not array.ndim:
            raise ValueError("a scalar cannot change on a device\nhelp: pass a number, and use the result")
        if self.parameter.inout:
            check_changeable(array, self.parameter)
        if array.ndim and array.dtype == self.parameter.dtype:
            return array
        passed = self.from_host(array.numpy())
        return context.upload(passed) if array.ndim else passed

    def from_host(self, value: Any) -> Any:
        parameter = self.parameter
        self.home = memory_of(value) if parameter.inout else None
        if parameter.inout and parameter.rank and self.home is None:
            raise ValueError(
                f"it is inout, and a {type(value).__name__} cannot be changed in place\n"
                "help: pass a NumPy array"
            )
        array = numbers_of(value if self.home is None else self.home, parameter.dtype)
        self.check_rank(array)
        if self.home is not None:
            check_changeable(self.home, parameter)
        array = converted(array, parameter.dtype)
        return array if parameter.rank else parameter.scalar_type(array[()])


def call_converting(
    entry: _native.Entry, context: _native.Context, parameters: list[Parameter], values: list[Any]
) -> Any:
    """Call with a copy of each argument that needs one, and copy the inout ones back."""
    arguments = [Argument(*pair, context) for pair in zip(parameters, values, strict=True)]
    changed = [(argument, argument.home) for argument in arguments if argument.home is not None]
    # The runtime sees only the copies, so it cannot tell that their originals overlap.
    for (one, one_home), (other, other_home) in itertools.combinations(changed, 2):
        if np.shares_memory(one_home, other_home):
            raise ArgumentError(
                f"error: the inout arguments `{one.parameter.name}` and `{other.parameter.name}` overlap; "
                "pass a copy of one"
            )
    result = entry(*(argument.passed for argument in arguments))
    if result is NotImplemented:
        raise ArgumentError("error: an imported file has changed since the program was loaded; load it again")
    scalars = [argument for argument in arguments if argument.parameter.inout and not argument.parameter.rank]
    for argument, value in zip(
        scalars[::-1], result[::-1] if type(result) is tuple else [result], strict=False
    ):
        argument.passed = value
    for argument, home in changed:
        if not np.may_share_memory(argument.passed, home):
            home[...] = argument.passed
    return result
