"""Seeded nests of three loops over matrices, with every kind of bound and feedback, against the interpreter.

The arithmetic is on integers that wrap, so that any difference in the order of dependent steps shows.
"""

import os
import random

import numpy as np
import pytest

FIRST, LAST = map(int, os.environ.get("DOALL_FUZZ_SEEDS", "0:30").split(":"))
HEADER = "fn main(a: i32[n, n], b: i32[n, n], inout c: i32[n, n]) {"


def span(rng, outer):
    """A range within 1..n - 1, so that a subscript may be one off."""
    low, high = "1", "n - 1"
    if outer and rng.random() < 0.7:
        edge = rng.choice(outer) + rng.choice(["", " + 1"])
        low, high = (edge, high) if rng.random() < 0.5 else (low, edge)
        if len(outer) == 2 and rng.random() < 0.3:
            first, second = rng.sample(outer, 2)
            low, high = rng.choice([(f"{first} + 1", second), ("1", f"min({first}, {second})")])
    return f"{high} - 1..{low} - 1 by -1" if rng.random() < 0.15 else f"{low}..{high}"


def element(rng, arrays, first, second):
    subscripts = [name + rng.choice([""] * 10 + [" + 1", " - 1"]) for name in (first, second)]
    if rng.random() < 0.25:
        subscripts.reverse()
    return f"{rng.choice(arrays)}[{', '.join(subscripts)}]"


def aside(rng, names):
    if rng.random() < 0.6:
        return ""
    own = [name for name in "ij" if name in names] or ["k"]
    target = f"c[{own[0]}, {rng.choice([own[-1], names[-1]])}]"
    return f"{target} = 3 * {target} + {element(rng, 'abc', rng.choice(names), rng.choice(names))}"


def nest(rng):
    order = rng.choice(["ijk", "ijk", "kij", "kij", "jik", "ikj", "kji"])
    arrays = rng.choice(["ab", "ac", "c", "c"])
    row, column = element(rng, arrays, "i", "k"), element(rng, arrays, "k", "j")
    text = rng.choice(
        [
            f"c[i, j] += {row} * {column}",
            f"c[i, j] -= ({row} ^ c[k, k]) + {column} * {row}",
            f"c[i, j] = max(c[i, j], {row} * 5 + {column})",
            f"c[i, j] = c[i, j] * 3 + {row} - {column}",
        ]
    )
    for depth in (2, 1, 0):
        text = f"do {order[depth]} in {span(rng, list(order[:depth]))} {{\n{text}\n}}"
        if depth:
            text = "\n".join([aside(rng, order[:depth]), text, aside(rng, order[:depth])])
    return text


def transformed_program(doall, seed):
    """Most nests are too tangled for blocks or tiles, and would test nothing here."""
    rng = random.Random(seed)
    for _ in range(200):
        source = f"{HEADER}\n{nest(rng)}\n}}"
        done = doall.command("explain", doall.write(source), env={"DOALL_DUMP": "mapped"})
        assert done.returncode == 0, source
        if "blocking" in done.stdout or "packed_columns" in done.stderr:
            return source
    pytest.fail("no nest reached the tiles")


def compare(doall, seed, n, **settings):
    source, rng = transformed_program(doall, seed), np.random.default_rng(seed)
    arrays = {name: rng.integers(-99, 99, (n, n), dtype=np.int32) for name in "abc"}
    expected = doall.run(source, arrays, "c", mode="interp")
    assert np.array_equal(doall.run(source, arrays, "c", **settings), expected), source


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_planned_form(doall, seed):
    compare(doall, seed, 53 + seed % 7 * 9, mode="interp", env={"DOALL_INTERPRET": "scheduled,backward"})


@pytest.mark.parametrize("seed", range(FIRST, LAST, 12))
def test_kernels(doall, seed):
    compare(doall, seed, 131, mode="gpu" if seed % 30 == 12 else "cpu")
