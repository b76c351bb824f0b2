"""Arguments for a program, made from its signature and a short recipe, so that a kept failure stands alone.

A recipe has a `seed`, the `sizes` and scalars by name, and for some arrays their `contents`: a range, whose
ends may use the sizes, or one of the words in `KINDS`. Other arrays hold small whole numbers.
"""

import re
import zlib

import numpy as np

PARAMETER = re.compile(r"(\w+): (\w+)(?:\[([^\]]*)\])?")


def wild(numbers, dtype, count):
    """The edges of a type, among ordinary values. Products of two such floats are exact."""
    if dtype.kind == "f":
        values = [np.nan, np.inf, -np.inf, -0.0, 0.0, 2.0**40, -(2.0**31), *np.arange(-24, 25) / 4]
        return numbers.choice(values, count)
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1], dtype)
    anything = numbers.integers(limits.min, limits.max, count, dtype, endpoint=True)
    small = numbers.integers(-4, 70, count).astype(dtype)
    return np.choose(numbers.integers(0, 4, count), [numbers.choice(edges, count), anything, small, small])


KINDS = {
    "wild": wild,
    "ties": lambda numbers, _, count: numbers.choice([np.nan, -np.inf, np.inf, -0.0, 0, 1, 2, -1], count),
    "permutation": lambda numbers, _, count: numbers.permutation(count),
    "ascending": lambda numbers, _, count: np.sort(numbers.integers(0, max(count - 1, 1), count)),
}


def numpy_type(name, source):
    alias = re.search(rf"type {name} = (\w+)", source)
    name = alias[1] if alias else name
    return np.dtype(bool if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


def fill(numbers, dtype, count, contents, sizes):
    if dtype.kind == "b":
        return numbers.integers(0, 2, count)
    if isinstance(contents, str):
        return KINDS[contents](numbers, dtype, count)
    low, high = (eval(str(end), dict(sizes)) for end in contents or (0 if dtype.kind == "u" else -9, 10))
    return numbers.integers(low, max(high, low + 1), count)


def arguments(source, recipe):
    """The arguments of `main` by name, but for the one that selects a program in a batch."""
    signature, sizes = re.search(r"fn main\((.*?)\)\s*(->|\{)", source, re.DOTALL)[1], recipe["sizes"]
    values = {}
    for name, element, extents in PARAMETER.findall(signature.replace("which: i64", "")):
        dtype = numpy_type(element, source)
        numbers = np.random.default_rng([recipe["seed"], zlib.crc32(name.encode())])
        shape = eval(f"({extents},)", dict(sizes)) if extents else ()
        if name in sizes:
            values[name] = dtype.type(sizes[name])
        else:
            flat = fill(numbers, dtype, int(np.prod(shape)), recipe["contents"].get(name), sizes)
            values[name] = flat.astype(dtype).reshape(shape)[()]
    return values
