"""Seeded programs of parallel loops and array statements must give the interpreter's results in every mode.

DOALL_FUZZ_SEEDS=FIRST:LAST runs a longer campaign. The programs use whole numbers, so results are exact.
"""

import json
import os
import random

import pytest

FIRST, LAST = map(int, os.environ.get("DOALL_FUZZ_SEEDS", "0:4").split(":"))
VECTORS = {"x": "n", "y": "n", "u": "m", "w": "m"}
MATRICES = {"a": ("m", "n"), "b": ("m", "n"), "c": ("n", "m")}


class Body:
    """The body of a parallel loop, which reads any array but those that it writes."""

    def __init__(self, chance, indices, written):
        self.chance, self.indices, self.written = chance, dict(indices), written
        self.values, self.cells, self.tables, self.names = list(indices), [], [], 0

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def subscript(self, size, depth):
        fitting = [name for name, extent in self.indices.items() if extent == size]
        roll = self.chance.random()
        if fitting and roll < 0.85:
            name = self.chance.choice(fitting)
            return name if roll < 0.75 else f"{size} - 1 - {name}"
        # Now and then a subscript can be out of bounds, and then every mode must fail.
        return f"({self.value(depth - 1)}) % ({size} + {int(roll > 0.998)})"

    def element(self, depth):
        name = self.chance.choice([name for name in (*VECTORS, *MATRICES) if name not in self.written])
        sizes = MATRICES.get(name) or [VECTORS[name]]
        return f"i64({name}[{', '.join(self.subscript(size, depth) for size in sizes)}])"

    def value(self, depth=2):
        roll = self.chance.random()
        if depth <= 0 or roll < 0.15:
            return self.chance.choice([*self.values, *self.cells, str(self.chance.randint(1, 9))])
        if roll < 0.5:
            return self.element(depth)
        left, right = self.value(depth - 1), self.value(depth - 1)
        if roll < 0.56 and self.tables:
            return f"{self.chance.choice(self.tables)}[({left}) % 3]"
        forms = [
            "({} + {})",
            "({} - {})",
            "({} * {})",
            "({} ^ {})",
            "min({}, {})",
            "max({}, {})",
            "({} // 3 + {})",
        ]
        forms += [
            f"({self.condition(depth - 1)} ? {{}} : {{}})",
            "early({}, {})",
            "i64(i8(i64({})) >> ({} & 3))",
        ]
        return self.chance.choice(forms).format(left, right)

    def condition(self, depth=1):
        test = (
            f"{self.value(depth)} {self.chance.choice(['<', '% 3 ==', '& 1 !=', '>='])} {self.value(0)} % 2"
        )
        return (
            f"({test} {self.chance.choice(['&&', '||'])} {self.condition(0)})"
            if self.chance.random() < 0.2
            else test
        )

    def block(self, depth, ending=()):
        saved = dict(self.indices), list(self.values), list(self.cells), list(self.tables)
        lines = [self.statement(depth) for _ in range(self.chance.randint(1, 3))]
        if ending and self.chance.random() < 0.5:
            lines.insert(0, self.leaving(ending))
        self.indices, self.values, self.cells, self.tables = saved
        return "{ " + "; ".join(lines) + " }"

    def leaving(self, ending):
        cells, tables, values = list(self.cells), list(self.tables), list(self.values)
        self.cells, self.tables, self.values = self.cells[:1], [], list(self.indices)[:1] or ["n"]
        text = f"if {self.condition(0)} {{ {self.chance.choice(ending)} }}"
        self.cells, self.tables, self.values = cells, tables, values
        return text

    def loop(self, depth):
        name, size = self.fresh("k"), self.chance.choice("mn")
        if self.chance.random() < 0.25:
            start = f"var {name} = ({self.value(1)}) % 7"
            body = self.block(depth - 1, ["break", "continue"])
            return f"{start}; while {name} > 0 {{ {name} -= 1; if true {body} }}"
        low = self.chance.choice(["0", "0", "0", f"({self.value(1)}) % {size}"])
        high = self.chance.choice(
            [f"min({size}, 40)", f"min({size}, 5)", f"({self.value(1)}) % min({size}, 9)"]
        )
        self.indices[name] = size
        text = f"do {name} in {low}..{high} {self.block(depth - 1, ['break', 'continue'])}"
        del self.indices[name]
        return text

    def statement(self, depth):
        roll = self.chance.random()
        if depth > 0 and roll < 0.25:
            return f"if {self.condition()} {self.block(depth - 1)} else {self.block(depth - 1)}"
        if depth > 0 and roll < 0.45:
            return self.loop(depth)
        if roll < 0.55:
            name, value = self.fresh("v"), self.value()
            self.values.append(name)
            return f"let {name} = {value}"
        if roll < 0.6:
            self.tables.append(self.fresh("z"))
            return f"var {self.tables[-1]}: i64[{self.chance.choice(['3', '3', '3 + n % 2'])}]"
        if roll < 0.7 and self.tables:
            return f"{self.chance.choice(self.tables)}[({self.value(1)}) % 3] += {self.value(1)}"
        if roll < 0.8:
            shared = ["s += {}", "t = max(t, {})", f"h[({self.value(1)}) % 5] ^= {{}}"]
            return self.chance.choice(shared).format(self.value(1))
        return f"{self.chance.choice(self.cells)} {self.chance.choice(['=', '+=', '^='])} {self.value()}"


def parallel_loop(chance):
    target = chance.choice([*VECTORS, *MATRICES])
    indices = dict(zip("ij", MATRICES.get(target) or [VECTORS[target]], strict=False))
    ranges = [f"{name} in {chance.choice('001')}..{size}" for name, size in indices.items()]
    chance.shuffle(ranges)
    body = Body(chance, indices, {target})
    start = f"var r = {body.value()}"
    body.cells.append("r")
    store = f"{target}[{', '.join(indices)}] {chance.choice(['=', '+='])} e(r % 50)"
    if chance.random() < 0.3:
        store = f"if {body.condition()} {{ {store} }}"
    keyword = chance.choice(["doall", "doall", "do"])
    return f"{keyword} {', '.join(ranges)} {{ {start}; if true {body.block(2)}; {store} }}"


def array_statement(chance):
    def pick(*choices):
        return chance.choice(choices)

    def matrix():
        return pick(
            "a", "b", "transpose(c)", "(a + x)", "(b - reshape(u, m, 1))", "(a > b ? a : 3)", "reverse(b)"
        )

    def vector():
        folds = [f"{fold}({matrix()}, axis=0)" for fold in ("sum", "max", "argmin")]
        return pick("x", "y", "reverse(x)", "(x * y)", "cumsum(y)", "(c @ w)", f"(u @ {matrix()})", *folds)

    return pick(
        f"{pick('x', 'y')} {pick('=', '+=')} {vector()} {pick('+', '^')} {vector()}",
        f"{pick('u', 'w')} = {pick('sum', 'min', 'argmax')}({matrix()}, axis=1) + {pick('u', 'w', 's')}",
        f"{pick('a', 'b')} {pick('=', '-=')} {matrix()} + {pick(vector(), matrix())}",
        f"{pick('a', 'b')} = {pick('cumsum', 'cummax')}({matrix()}, axis={pick(0, 1)})",
        f"c = transpose({matrix()})",
        f"s += sum({pick(vector(), matrix())}); t = argmax({pick(vector(), matrix())})",
        f"if true {{ let kept = y[{vector()} % 3 == 0]; s ^= sum(kept * iota(len(kept))) }}",
        f"if true {{ let old = {vector()}; y = x + old; x = old }}",
        f"do z in 0..2 {{ x[1:] += y[:n - 1]; x, y = y, x; {pick('a, b = b, a', 'a = b')} }}",
        f"x[1:] = x[:n - 1] + {vector()}[1:]",
        f"do i in 0..m, j in 0..n {{ {pick('x[j]', 'u[i]')} += a[i, j] * {pick('y[j]', 'c[j, i]')} }}",
        f"doall j in 0..n {{ x[n - 1 - j] {pick('=', '+=')} y[j] + sum(a[k % m, j] * k for k in 0..3) }}",
        f"a = reshape(reshape({pick('b', 'c')}, m * n) + iota(m * n), m, n)",
    )


def header(element):
    arrays = [f"inout {name}: e[{size}]" for name, size in VECTORS.items()]
    arrays += [f"inout {name}: e[{', '.join(sizes)}]" for name, sizes in MATRICES.items()]
    return "\n".join(
        [
            f"type e = {element}",
            "fn early(p: i64, q: i64) -> i64 {",
            "if p > q { if p % 2 == 0 { return q }; let d = p - q; if d > 4 { return d } }; return p }",
            f"fn main({', '.join(arrays)}) -> (s: i64, t: i64, h: i64[5]) {{",
        ]
    )


def program(seed, element):
    chance = random.Random(seed)
    kinds = [parallel_loop, array_statement] if element == "i64" else [parallel_loop]
    statements = [chance.choice(kinds)(chance) for _ in range(7 if element == "i64" else 4)]
    return "\n".join([header(element), *statements, "}"])


def outcome(doall, source, arguments, mode, env):
    done = doall.start(source, arguments, mode=mode, options=["--json"], env=env)
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout) if done.returncode == 0 else "fails"


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_modes_agree(doall, seed):
    source = program(seed, ["i64", "f32", "i64", "i8", "i64", "f64", "i32"][seed % 7])
    vector_bytes = {"DOALL_VECTOR_BYTES": [None, 32, 16][seed % 3]}
    ways = [
        ("interp", {"DOALL_INTERPRET": "scheduled,backward"}),
        ("default", {}),
        ("cpu", vector_bytes),
        ("gpu", {}),
    ]
    for m, n in [(1, 1), (19, 53), (301, 3), (2, 530)]:
        shapes = {**VECTORS, **{name: "x".join(shape) for name, shape in MATRICES.items()}}
        sizes = {name: shape.replace("m", str(m)).replace("n", str(n)) for name, shape in shapes.items()}
        arguments = {name: f"random:{size}:-9..10" for name, size in sizes.items()}
        expected = outcome(doall, source, arguments, "interp", {})
        for mode, env in ways:
            assert outcome(doall, source, arguments, mode, env) == expected, (
                f"{mode} {env}, {m}x{n}:\n{source}"
            )
