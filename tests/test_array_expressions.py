"""Seeded random programs of array expressions and overlapping assignments, against NumPy.

Each expression is built for a wanted shape, as its text together with its value.
"""

import os

import numpy as np
import pytest

HELPERS = """
fn twice(v: i64[k]) -> i64[k] { return v + reverse(v) }
fn once(v: i64[k]) -> i64[k] { return v * 3 }
fn fold(v: i64) -> i64 { if v < 0 { return -v } return v // 2 }
fn pour(inout to: i64[k], from: i64[k]) { do i in 0..k { to[i] += from[k - 1 - i] } }
fn spoil(inout v: i64[k]) -> i64 { v = v * 2 + 1; return k }
"""
SIDE = 5


class Generator:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.arrays = {name: self.random.integers(-9, 10, [SIDE] * rank) for name, rank in self.ranks()}
        self.names = 0

    @staticmethod
    def ranks():
        return [("x", 1), ("y", 1), ("a", 2), ("b", 2), ("c", 3)]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def extent(self):
        return int(self.random.integers(1, SIDE + 1))

    def place(self, shape):
        """A section of a variable, whose value is a NumPy view."""
        name = self.pick([name for name, rank in self.ranks() if rank >= len(shape)])
        rank = self.arrays[name].ndim
        extents = iter(shape)
        kept = self.random.choice(rank, len(shape), replace=False)
        texts, cuts = [], []
        for dimension in range(rank):
            length = next(extents) if dimension in kept else 1
            step = self.pick([1, 2]) if 2 * length - 1 <= SIDE else 1
            low = int(self.random.integers(SIDE - (length - 1) * step))
            high = low + (length - 1) * step + 1
            # Bounds that are written in terms of n are not known when compiling.
            start = self.pick([str(low), f"n - {SIDE - low}"])
            texts.append(f"{start}:{high}:{step}" if dimension in kept else start)
            cuts.append(slice(low, high, step) if dimension in kept else low)
        return f"{name}[{', '.join(texts)}]", self.arrays[name][(*cuts, ...)]

    def expression(self, shape, depth):
        if depth == 0:
            text, view = self.place(shape)
            return text, view.copy()
        forms = [self.arithmetic, self.choice, self.mapped, self.effect]
        if len(shape) < 3:
            forms += [self.reduction, self.indexed, self.product]
        if shape:
            forms += [self.rearranged, self.joined, self.gathered, self.ordered, self.stretched]
        if len(shape) == 1:
            forms += [self.called, self.built]
        text, value = self.pick(forms)(shape, depth - 1)
        return text, np.asarray(value)

    def arithmetic(self, shape, depth):
        left, a = self.expression(shape, depth)
        right, b = self.expression(shape[self.random.integers(len(shape) + 1) :], depth)
        operator, apply = self.pick([("+", np.add), ("-", np.subtract), ("*", np.multiply)])
        return f"({left} {operator} {right})", apply(a, b)

    def choice(self, shape, depth):
        condition, c = self.expression(self.pick([(), shape]), depth)
        # The sides are places, which have no effects to skip.
        (left, a), (right, b) = self.expression(shape, 0), self.expression(self.pick([(), shape]), 0)
        return f"({condition} > 0 ? {left} : {right})", np.where(c > 0, a, b)

    def mapped(self, shape, depth):
        text, v = self.expression(shape, depth)
        return f"fold({text} % 100 - 50)", np.where(v % 100 < 50, 50 - v % 100, (v % 100 - 50) // 2)

    def effect(self, shape, depth):
        text, value = self.expression(shape, depth)
        place, view = self.place((self.extent(),))
        view[...] = view * 2 + 1
        return f"({text} + spoil({place}))", value + len(view)

    def reduction(self, shape, depth):
        axis = int(self.random.integers(len(shape) + 1))
        text, value = self.expression((*shape[:axis], self.extent(), *shape[axis:]), depth)
        name = self.pick(["sum", "prod", "min", "max", "argmin", "argmax"])
        return f"{name}({text}, axis={axis})", getattr(np, name)(value, axis=axis)

    def indexed(self, shape, depth):
        text, value = self.expression((self.extent(), *shape), depth)
        index = self.random.integers(len(value))
        return f"{text}[{index}]", value[index]

    def product(self, shape, depth):
        inner, rows = self.extent(), len(shape) // 2 + (len(shape) == 1 and self.pick([0, 1]))
        left, a = self.expression((*shape[:rows], inner), depth)
        right, b = self.expression((inner, *shape[rows:]), depth)
        return f"({left} @ {right})", a @ b

    def rearranged(self, shape, depth):
        text, value = self.expression(shape[::-1], depth)
        if self.pick([True, False]):
            return f"reverse(transpose({text}))", value.T[::-1]
        return f"reshape({text}, {', '.join(f'{extent} + 0' for extent in shape)})", value.reshape(shape)

    def joined(self, shape, depth):
        if shape[0] == 1:
            text, value = self.expression(shape[1:], depth)
            return f"[{text}]", value[None]
        cut = int(self.random.integers(1, shape[0]))
        left, a = self.expression((cut, *shape[1:]), depth)
        right, b = self.expression((shape[0] - cut, *shape[1:]), depth)
        return f"concat({left}, {right})", np.concatenate([a, b])

    def gathered(self, shape, depth):
        text, value = self.expression((self.extent(), *shape[1:]), depth)
        indices, picks = self.expression(shape[:1], depth)
        return f"({text} + 0)[{indices} % {len(value)}]", value[picks % len(value)]

    def ordered(self, shape, depth):
        text, value = self.expression(shape, depth)
        axis = self.random.integers(len(shape))
        return self.pick(
            [
                (f"sort({text})", np.sort(value)),
                (f"argsort({text})", np.argsort(value, kind="stable")),
                (f"cumsum({text}, axis={axis})", np.cumsum(value, axis=axis)),
            ]
        )

    def stretched(self, shape, depth):
        axis = self.random.integers(len(shape))
        (left, a), (right, b) = self.expression(shape, depth), self.expression(shape, depth)
        return f"(max({left}, axis={axis}, keepdims=true) - {right})", a.max(axis=axis, keepdims=True) - b

    def called(self, shape, depth):
        text, value = self.expression(shape, depth)
        return self.pick([(f"twice({text})", value + value[::-1]), (f"once({text})", value * 3)])

    def built(self, shape, _):
        self.names += 1
        text, value = self.expression(shape, 0)
        i = f"i{self.names}"
        return f"[{text}[{i}] * {i} for {i} in 0..{shape[0]}]", value * np.arange(shape[0])

    def statement(self):
        shape = tuple(self.extent() for _ in range(self.pick([0, 1, 1, 2, 2, 3])))
        form = self.pick(["=", "+=", "long", "pair", "pour" if len(shape) == 1 else "="])
        place, view = self.place(shape)
        before = view.copy()
        text, value = self.expression(shape, int(self.random.integers(4)))
        if form == "pair":
            (other, other_view), (other_text, other_value) = self.place(shape), self.expression(shape, 1)
            view[...] = value
            other_view[...] = other_value
            return f"{place}, {other} = {text}, {other_text}"
        view[...] = {"=": value, "+=": view + value, "long": before - value, "pour": view + np.flip(value)}[
            form
        ]
        if form == "long":
            return f"{place} = {place} - {text}"
        return f"pour({place}, {text})" if form == "pour" else f"{place} {form} {text}"


MODES = os.environ.get("DOALL_MODES", "interp,interp,default,interp,cpu,interp,gpu").split(",")


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("seed", range(int(os.environ.get("DOALL_SEEDS", "14"))))
def test_random_program_agrees_with_numpy(doall, seed):
    generator = Generator(seed)
    arguments = {name: array.copy() for name, array in generator.arrays.items()}
    parameters = ", ".join(f"inout {name}: i64[{', '.join('n' * rank)}]" for name, rank in generator.ranks())
    body = "\n".join(generator.statement() for _ in range(12))
    source = f"{HELPERS}\nfn main({parameters}) {{\n{body}\n}}\n"
    results = doall.run(source, arguments, list(arguments), mode=MODES[seed % len(MODES)])
    for name, result in zip(arguments, results, strict=True):
        np.testing.assert_array_equal(result, generator.arrays[name], err_msg=source)
