"""A program of the suites, whose inputs and results are laid out from the signature in its source."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import Inputs, Results

SCALES = ("large", "small", "tiny")
ELEMENTS = {"i8": "int8", "u8": "uint8", "i32": "int32", "i64": "int64", "f32": "float32", "f64": "float64"}

Sizes = dict[str, Any]
# Makes the elements of one array from a generator, the array's shape and the program's sizes.
Data = Callable[[np.random.Generator, tuple[int, ...], Sizes], Any]


def evaluate(formula: str, sizes: Sizes) -> Any:
    return eval(formula, {}, sizes)


def uniform(low: float, high: float) -> Data:
    return lambda random, shape, _: random.uniform(low, high, shape)


def integers(low: int, high: int) -> Data:
    return lambda random, shape, _: random.integers(low, high, shape, np.int32)


@dataclass
class Variable:
    name: str
    inout: bool
    element: np.dtype[Any]
    extents: list[str]

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(evaluate(extent, sizes) for extent in self.extents)


@dataclass
class Program:
    path: Path
    # Each size and scalar argument: one value, or one for each of SCALES.
    values: dict[str, Any]
    # The arithmetic of one call, as a formula in those. A function such as `exp` counts as one operation.
    operations: str
    data: dict[str, Data] = field(default_factory=dict)  # the other arrays are uniform in [0, 1)
    touched: float = 1  # the share of the arguments and results that a call has to move
    tolerance: float = 0  # relative to a result's largest element; by default it follows from the type
    strays: float = 0  # the share of elements that may differ, where rounding decides a branch
    meaningful: Callable[[Results], Results] = dict  # the part of the results that is not rounding noise

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def signature(self) -> tuple[str, list[Variable], list[Variable]]:
        """The name, parameters and named results of the file's last function."""
        source = re.sub("#.*", "", self.path.read_text(encoding="utf-8"))
        aliases = dict(re.findall(r"^type (\w+) = (\w+)", source, re.MULTILINE))
        entry, header = re.findall(r"^fn (\w+)([^{]*)", source, re.MULTILINE)[-1]

        def variables(text: str) -> list[Variable]:
            found = re.findall(r"(inout )?(\w+): (\w+)(?:\[(.*?)\])?", text)
            return [
                Variable(
                    name,
                    bool(inout),
                    np.dtype(ELEMENTS[aliases.get(element, element)]),
                    extents.split(", ") if extents else [],
                )
                for inout, name, element, extents in found
            ]

        parameters, _, results = header.partition("->")
        return entry, variables(parameters), variables(results)

    @property
    def entry(self) -> str:
        return self.signature[0]

    @property
    def parameters(self) -> list[Variable]:
        return self.signature[1]

    @property
    def results(self) -> list[Variable]:
        return self.signature[2]

    @property
    def outputs(self) -> list[str]:
        """The names of the results and of the inout parameters."""
        return [variable.name for variable in (*self.results, *(p for p in self.parameters if p.inout))]

    def sizes(self, scale: str) -> Sizes:
        place = SCALES.index(scale)
        return {name: v[place] if isinstance(v, tuple) else v for name, v in self.values.items()}

    def inputs(self, scale: str) -> Inputs:
        sizes = self.sizes(scale)
        inputs = {}
        for parameter in self.parameters:
            random = np.random.default_rng(zlib.crc32(parameter.name.encode()))
            make = self.data.get(parameter.name, uniform(0, 1))
            shape = parameter.shape(sizes)
            inputs[parameter.name] = (
                np.ascontiguousarray(make(random, shape, sizes), parameter.element)
                if shape
                else parameter.element.type(sizes[parameter.name])
            )
        return inputs

    def workspace(self, scale: str, inputs: Inputs) -> dict[str, Any]:
        """What a peer is called with: the inputs, with copies of those it changes, and zeroed results."""
        sizes = self.sizes(scale)
        own = {p.name: inputs[p.name].copy() if p.inout else inputs[p.name] for p in self.parameters}
        # np.zeros would leave the peer to pay for fresh pages.
        return own | {result.name: np.full(result.shape(sizes), 0, result.element) for result in self.results}

    def bound_sizes(self, scale: str) -> list[int]:
        """The sizes that the arrays give, in the order of their first use."""
        scalars = {parameter.name for parameter in self.parameters}
        extents = dict.fromkeys(extent for parameter in self.parameters for extent in parameter.extents)
        sizes = self.sizes(scale)
        return [sizes[extent] for extent in extents if extent in sizes and extent not in scalars]

    def least_bytes(self, scale: str) -> float:
        """What a call moves if it reads each argument once, and writes each result once."""
        sizes = self.sizes(scale)
        return self.touched * sum(
            (1 + variable.inout) * variable.element.itemsize * int(np.prod(variable.shape(sizes)))
            for variable in (*self.parameters, *self.results)
        )

    def agrees(self, got: Results, expected: Results) -> bool:
        got, expected = self.meaningful(got), self.meaningful(expected)
        return all(self.is_close(got[name], expected[name]) for name in self.outputs)

    def is_close(self, got: Any, expected: Any) -> bool:
        if got.shape != expected.shape:
            return False
        if expected.dtype.kind != "f":
            return bool(np.mean(got != expected) <= self.strays)
        tolerance = self.tolerance or {4: 1e-4, 8: 1e-9}[expected.itemsize]
        largest = np.abs(expected).max()
        return bool(np.isfinite(largest) and np.abs(got - expected).max() <= tolerance * largest)
