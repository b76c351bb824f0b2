"""Seeded regions of statements, with every statement a task, against the interpreter.

DOALL_FUZZ_SEEDS=FIRST:END chooses other programs.
"""

import os
import random

import pytest

FIRST, END = map(int, os.environ.get("DOALL_FUZZ_SEEDS", "0:2").split(":"))
REGIONS = 3
SCALARS = ["p", "q", "r", "s"]
SECTIONS = ["0:n // 2", "n // 2:n", "0:n // 3", "n // 3:n", "0:n:2", "1:n:2", "0:n"]

HELPERS = """
fn spin(x: i64, n: i64) -> (y: i64) { y = x; do t in 0..n { y = (y ^ (y >> 3)) * 5 + 1 } }
fn seek(x: i64) -> i64 { do t in 0..5000 { if (x + t * t) % 101 == 0 { return t } }; return -1 }
fn stir(inout a: i64[n], x: i64) { do i in 1..n { a[i] = (a[i] ^ (a[i - 1] >> 3)) * 3 + x } }
fn mix(a: i64[n]) -> (y: i64) { do i in 0..n { y = (y ^ (y >> 5)) * 3 + a[i] } }
fn tree(x: i64, n: i64, inout total: i64) {
  total += x
  if n > 0 { tree(x * 3, n - 1, total); tree(x + n, n - 1, total) }
}
fn grow(x: i64, n: i64) -> i64[?] {
  if n == 0 { return [x] }
  return concat(grow(x * 3, n - 1), grow(x + 1, n - 1))
}
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0

    def value(self, known):
        return self.random.choice([*SCALARS, *known, *known, "k", "k + 1", str(self.random.randrange(9))])

    def section(self):
        return f"{self.random.choice('ab')}[{self.random.choice(SECTIONS)}]"

    def work(self, known):
        x = self.value(known)
        return self.random.choice(
            [
                f"spin({x}, 4 * n)",
                f"spin({x}, 3000)",
                f"seek({x})",
                f"mix({self.section()})",
                f"mix(grow({x}, 4))",
                f"{x} + {self.value(known)}",
                f"a[({x}) % n]",
            ]
        )

    def statement(self, known, depth):
        pick, target, x = self.random.choice, self.random.choice(SCALARS), self.value(known)
        kind = pick(["let"] * 3 + ["set"] * 3 + ["stir"] * 3 + ["if"] * 3 + ["tree", "fill", "loop", "rare"])
        if kind == "let":
            self.names += 1
            text = f"let v{self.names} = {self.work(known)}"
            known.append(f"v{self.names}")
            return text
        if kind == "if" and depth < 2:
            jump = pick(["", "", "", "; return"])
            sides = [self.block(known, depth + 1, self.random.randint(least, 3)) for least in (1, 0)]
            return f"if ({x}) & 2 == 0 {{ {sides[0]}{jump} }} else {{ {sides[1]} }}"
        if kind == "loop" and depth < 1:
            return f"do turn in 0..k + 5 {{ {self.block(known, 2, 3)} }}"
        return {
            "stir": f"stir({self.section()}, {x})",
            "tree": f"tree({x}, 6, {target})",
            "fill": pick([f"b = iota(n) + {x}", f"{self.section()} += {x}", "a, b = b, a"]),
            "rare": pick([f"print({x})", f"print({self.work(known)})", f"assert(({x}) % 7 != 3)"]),
        }.get(kind, f"{target} {pick(['=', '=', '+=', '^='])} {self.work(known)}")

    def block(self, known, depth, length):
        known = [*known]
        return "; ".join(self.statement(known, depth) for _ in range(length))

    def program(self):
        lines = []
        for number in range(REGIONS):
            lines.append(
                f"fn region{number}(k: i64, n: i64) -> (p: i64, q: i64, r: i64, s: i64, a: i64[n]) {{"
            )
            lines += ["a = iota(n)", "var b = iota(n) * 7", self.block([], 0, 10), "s ^= mix(b)", "}"]
        lines.append("fn main(which: i64, k: i64, n: i64) {")
        for number in range(REGIONS):
            call = f"let p, q, r, s, a = region{number}(k, n)"
            lines.append(f"if which == {number} {{ {call}; print(p, q, r, s, mix(a)) }}")
        return "\n".join([*lines, "}", HELPERS])


@pytest.mark.parametrize("seed", range(FIRST, END))
def test_tasks_agree_with_the_interpreter(doall, seed):
    source = Generator(seed).program()
    options = ["--grain", ["0", "300"][seed % 2]]
    for which in range(REGIONS):
        for k in range(2):
            arguments = {"which": str(which), "k": str(k), "n": str(1500 + k)}
            expected = doall.start(source, arguments, mode="interp")
            assert expected.returncode in (0, 3), expected.stderr
            got = doall.start(source, arguments, options=options)
            assert (got.returncode, got.stdout) == (expected.returncode, expected.stdout), got.stderr + source
