"""Seeded nests of `do` loops, however they are transformed, must give the in-order results and failures.

DOALL_FUZZ_SEEDS=FIRST:LAST runs a longer campaign, and DOALL_FUZZ_COMPILED=N compiles every Nth program for
a device too. The floats are small whole numbers or NaN, so regrouping them changes nothing.
"""

import json
import os
import random

import numpy as np
import pytest
from conftest import Doall

USUAL = 90
FIRST, LAST = map(int, os.environ.get("DOALL_FUZZ_SEEDS", f"0:{USUAL}").split(":"))
COMPILED = int(os.environ.get("DOALL_FUZZ_COMPILED", "40"))
METHODS = {
    *("renaming", "copy", "induction", "reduction", "scan", "commutative"),
    *("alignment", "distribution", "splitting", "interchange", "wavefront", "versioning"),
}
HEADER = """fn main(m: i64, n: i64, d: i64, x: i64[3 * n + 12], p: i64[n + 4], f: f64[n + 4],
    inout a: i64[3 * n + 12], inout b: i64[3 * n + 12], inout c: i64[3 * n + 12],
    inout g: i64[m + 4, n + 4], inout h: i64[m + 4, n + 4], inout e: f64)
    -> (s: i64, t: i64, k: i64, q: i32, z: f64, w: u8, flag: bool) {
  var r, u: i64
  var row: i64[n + 4]
  s = 3; t = -2; k = 2; q = 2; w = 7
"""


class Writer:
    """Writes statements for a loop over `index`, which stays within 2..n+2."""

    def __init__(self, chance, index="i"):
        self.chance, self.i, self.names = chance, index, 0

    def pick(self, *choices):
        return self.chance.choice(choices)

    def near(self, index=None):
        return f"{index or self.i}{self.pick('', '', ' - 1', ' + 1', ' - 2')}"

    def subscript(self):
        i = self.i
        odd = self.pick(f"{i} + d", "d", "3", f"n + 3 - {i}", f"2 * {i}", f"p[{i}]", "k", f"2 * {i} + 1")
        return odd if self.chance.random() < 0.2 else self.near()

    def element(self):
        return f"{self.pick('a', 'a', 'b', 'c')}[{self.subscript()}]"

    def cell(self):
        return self.pick("s", "t", "r", "u")

    def input(self):
        return self.pick(
            f"x[{self.near()}]", f"x[{self.i}] * 3", self.i, f"(x[{self.i}] - {self.i})", "d", "2"
        )

    def term(self):
        return self.pick(self.input, self.input, self.input, self.input, self.element, self.cell)()

    def condition(self):
        i = self.i
        return self.pick(f"x[{i}] > 0", f"x[{i}] % 3 == 0", f"{i} % 2 == 0", f"{i} > d", f"{self.term()} < 2")

    def name(self):
        self.names += 1
        return f"{self.i}{self.names}"

    def accumulation(self):
        s, term, i = self.cell(), self.term(), self.i
        named, target = self.name(), self.pick(s, s, "c[d]")
        return self.pick(
            f"{target} {self.pick('+=', '-=', '^=', '*=', '|=')} {term}",
            f"{s} = {self.pick('min', 'max')}({term}, {s})",
            f"{target} = {target} * {self.term()} + {term}",
            f"{s} = {term} - ({s} << 1)",
            f"{s} += {self.pick('2', i, 'd', f'3 * {i} - d', f'{i} * {i}', 't')}",
            f"let {named} = {s} + {term}; {self.element()} = {named}; {s} = {named}",
            f"{s} = {self.condition()} ? {s} + {term} : {self.pick(s, '0')}",
            f"if {self.condition()} {{ {s} = 0 }}; {s} += {term}",
            f"w = w * 3 + u8({term})",
            f"s, t = t + {self.pick('0', term)}, s * {self.input()} - t",
            f"flag = flag {self.pick('||', '&&')} {self.condition()}",
            f"if x[{i}] {self.pick('<', '>=')} x[k] {{ k = {i} }}",
            f"a[{i}] = a[{i} - 2] * {self.input()} + {self.pick(term, f'a[{i} - 1]')}",
            f"w += u8({i}); {self.element()} = i64(w)",
            f"z += {self.pick('2.0', f'f64(x[{i}])')}; b[{i}] = i64(z)",
            f"if {self.condition()} {{ flag = {self.pick('true', '!flag', self.condition())} }}",
        )

    def extreme(self):
        key, value = self.pick(
            ("e", f"f[{self.i}]"), (self.cell(), self.term()), (f"c[p[{self.i}]]", self.input())
        )
        test = f"{value} {self.pick('<', '<=', '>', '>=')} {key}"
        if self.chance.random() < 0.2:
            return f"{key} = {test} ? {value} : {key}"
        test = self.pick(test, test, test, f"{self.condition()} && {test}", f"!({test})")
        extra = self.pick("", f"; t = {self.i}", f"; {self.cell()} = {self.term()}", "; k += 1")
        return f"if {test} {{ {key} = {value}{extra} }}"

    def assignment(self):
        s, i, array = self.cell(), self.i, self.pick("a", "b")
        return self.pick(
            f"{self.element()} = {self.term()} + {self.term()}",
            f"{self.element()} = {self.element()} * {self.term()}",
            f"{self.element()} {self.pick('+=', '^=')} {self.term()}",
            f"{self.element()} = {s}",
            f"{s} = {self.term()}",
            f"{s} = {self.input()}; {self.element()} = {s} * {s}",
            f"{array}[{i}] = {self.pick('', f'x[{i}] * ')}{array}[{i} - 1] + {self.term()}",
            f"{array}[{i}] += {array}[{i} - 1]",
            f"{array}[{i}] = {array}[{self.pick('d', '3', f'n + 3 - {i}', f'{i} + d', f'{i} + 2')}] * x[{i}]",
            f"b[{i}] = a[{i} - 2] * 5; a[{i}] = {self.input()}",
            f"c[p[{i}]] += {self.input()}",
        )

    def counter(self):
        steps = [
            f"c[k{self.pick('', '', ' + 1', ' - 1')}] = {self.term()}" for _ in range(self.pick(1, 1, 2))
        ]
        steps += [f"k += {self.pick(1, 1, 2, -1)}"]
        self.chance.shuffle(steps)
        text = "; ".join(steps).replace("k", self.pick("k", "k", "q"))
        return self.pick(text, f"if x[{self.i}] > 0 {{ {text} }}")

    def hazard(self):
        return self.pick(
            f"assert({self.term()} != 7)",
            f"{self.cell()} += 100 // ({self.term()} + 8)",
            f"if {self.condition()} {{ {self.pick('continue', 'continue', 'break')} }}",
            f"print({self.term()})",
        )

    def branch(self):
        otherwise = self.pick("", f" else {{ {self.statement()} }}")
        more = self.pick("", f"; {self.statement()}")
        return f"if {self.condition()} {{ {self.statement()}{more} }}{otherwise}"

    def statement(self):
        kinds = [self.accumulation, self.extreme, self.assignment, self.counter, self.branch, self.hazard]
        return self.chance.choices(kinds, [8, 3, 12, 2, 2, 1])[0]()

    def body(self):
        return "\n    ".join(self.statement() for _ in range(self.pick(1, 1, 2, 2, 3, 4)))

    def range(self):
        return self.pick(*["2..n + 2"] * 6, "n + 1..1 by -1", "2..n + 2 by 2", "max(d, 2)..n + 2")


def single_loop(chance):
    writer = Writer(chance)
    return f"do i in {writer.range()} {{\n    {writer.body()}\n  }}"


def grid_statement(writer):
    def point():
        return f"{writer.pick('g', 'g', 'h')}[{writer.near('i')}, {writer.near('j')}]"

    return writer.pick(
        f"g[i, j] = {point()} * {point()} + {point()}",
        f"g[i, j] = g[i, j - 1] * {point()} + g[i - 1, {writer.near('j')}]",
        f"r = g[i - 1, j] * {point()}; g[i, j] = r * r; s += r",
        f"{point()} += {point()} * x[j]",
        "g[i, j] = min(g[i, j], g[i, d] + g[2, j])",
        f"if {point()} {writer.pick('>', '>=')} s {{ s = h[i, j]; t = i; u = j }}",
        "if h[i, j] >= s { s = h[i, j]; t = i * 100 + j }",
        f"row[j] = {point()} + i",
        "g[i, j] = g[i - 1, j] * g[i - 2, j] + x[j]",
        "if j < 4 { c[k] = i - j; k += 1 }",
        "c[k] = i - j; k += 1",
        f"h[i, j] = row[{writer.near('j')}]",
        writer.statement(),
        writer.statement(),
    )


def nest(chance):
    writer = Writer(chance, "j")
    pick = writer.pick

    def inner():
        body = "; ".join(grid_statement(writer) for _ in range(pick(1, 1, 2)))
        return f"do j in {pick(writer.range(), writer.range(), '2..min(i, n) + 2', 'i..n + 2')} {{ {body} }}"

    fill = f"do j in {pick('0..n + 4', '0..n + 4', '2..n + 2', '0..min(i, n)')} {{ row[j] = g[i, j] * i }}"
    before = pick("", "", "", "r = i", f"{writer.cell()} = 0", "g[i, 1] = i", fill, inner())
    after = pick("", "", "", f"h[i, 0] = {writer.cell()}", "k += 1")
    parts = (
        [fill, f"do j in 2..n + 2 {{ h[i, j] = row[{writer.near()}] - row[{pick('j', 'p[j]')}] }}", after]
        if chance.random() < 0.15
        else [before, inner(), after]
    )
    lines = pick("{}", "{}", "{}", "if g[i, 0] > 0 {{ {} }}").format(
        "\n    ".join(part for part in parts if part)
    )
    return f"do i in {pick('2..m + 2', '2..m + 2', 'm + 1..1 by -1')} {{\n    {lines}\n  }}"


def columns(chance):
    """A nest whose outer loop carries a recurrence, and whose inner one often carries nothing."""
    writer = Writer(chance, "j")
    step = f"g[i, j] = g[i - 1, j] * g[i - 2, {writer.near()}] + {writer.input()}"
    more = writer.pick("", "; h[i, j] ^= g[i, j]", "; s += g[i, j]")
    return f"do i in 2..m + 2, j in {writer.range()} {{ {step}{more} }}"


def program(seed):
    chance = random.Random(seed)
    kinds = chance.choices([single_loop, nest, columns], [10, 5, 1], k=chance.choice([1, 1, 2]))
    loops = [kind(chance) for kind in kinds]
    if chance.random() < 0.1:
        loops = [f"do step in 0..2 {{ {loop} }}" for loop in loops]
    ending = chance.choice(["", "", "s += r * 5 + u", "t += sum(row * iota(n + 4))"])
    return HEADER + "".join(f"  {part}\n" for part in [*loops, ending]) + "}\n"


def inputs(numbers, m, n):
    def literal(values):
        return json.dumps(values.tolist(), separators=(",", ":")).replace("NaN", "nan")

    arrays = {name: numbers.integers(-9, 10, 3 * n + 12) for name in "xabc"}
    arrays |= {name: numbers.integers(-9, 10, (m + 4, n + 4)) for name in "gh"}
    arrays["p"] = numbers.integers(0, n + 4, n + 4)
    if numbers.random() < 0.1:
        arrays["p"][numbers.integers(n + 4)] = -1
    arrays["f"] = numbers.choice(
        [np.nan, -np.inf, np.inf, -0.0, 0.0, 1.0, 2.0, -1.0][numbers.integers(2) * 3 :], n + 4
    )
    scalars = {
        "m": m,
        "n": n,
        "d": numbers.choice([0, 1, 2, 3, n // 2, n, n + 3, -1]),
        "e": numbers.choice([0.0, 1.0, np.nan]),
    }
    words = {name: literal(values).replace("Infinity", "inf") for name, values in arrays.items()}
    return words | {name: str(value) for name, value in scalars.items()}


def outcome(doall, source, arguments, options, **settings):
    done = doall.start(source, arguments, options=["--json", *options], **settings)
    assert done.returncode in (0, 3), f"{done.stderr}\n{source}"
    # What a failing run has printed is compared too.
    return done.returncode, done.stdout


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_transformed_loops_agree_with_the_interpreter(doall, seed):
    source, numbers = program(seed), np.random.default_rng(seed)
    options = ["--strict-fp"] if seed % 7 == 6 else []
    modes = [{"mode": "interp", "env": {"DOALL_INTERPRET": "scheduled,backward"}}]
    if seed % COMPILED == 0:
        modes += [{"mode": mode} for mode in ("default", "cpu", "gpu")]
    for m, n in [numbers.integers(0, [3, 6]), numbers.integers([4, 6], [12, 70])]:
        arguments = inputs(numbers, int(m), int(n))
        expected = outcome(doall, source, arguments, options, mode="interp")
        for settings in modes:
            assert outcome(doall, source, arguments, options, **settings) == expected, (
                f"{settings}, {m}x{n}:\n{source}"
            )


def test_the_programs_need_every_method(tmp_path):
    doall, unseen = Doall(tmp_path), set(METHODS)
    for seed in range(USUAL):
        done = doall.command("explain", "--json", doall.write(program(seed)))
        assert done.returncode == 0, done.stderr
        unseen -= {method for loop in json.loads(done.stdout)["loops"] for method in loop["how"]}
        if not unseen:
            break
    assert not unseen
