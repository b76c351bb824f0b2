"""Seeded recurrences that a CPU runs through staged scratch memory, against the in-order interpreter.

The kinds are grids (Gauss-Seidel sweeps and dynamic programs), dynamic programs that keep only their latest
rows, and batches of rows or small systems. DOALL_FRONTS_SEEDS=FIRST:LAST chooses other seeds.
"""

import os
import random

import numpy as np
import pytest

FIRST, LAST = map(int, os.environ.get("DOALL_FRONTS_SEEDS", "0:4").split(":"))
TYPES = ["i32", "f64", "i16", "f32", "i64", "u8", "i32"]

HEADER = """\
fn main(inout g: e[m, n], inout h: e[m, n], inout c: e[3, m, n], x: e[m], y: e[n], key: i64[n], pay: e[5])
    -> (s: e, last: e[n]) {
"""


def mixture(chance, terms):
    """An expression that depends on every term, and stays bounded in floats."""
    value, *rest = chance.sample(terms, len(terms))
    for term in rest:
        value = chance.choice(
            [f"mix({value}, {term})", f"mix({term}, {value})", f"mix({value}, max({term}, 1))"]
        )
    return value


def sweep(chance, name, size, margin=2):
    """The range of a loop in either direction, and that direction."""
    if chance.random() < 0.6:
        return f"{name} in {margin}..{size} - {margin}", 1
    return f"{name} in {size} - {margin + 1}..{margin - 1} by -1", -1


def headings(chance):
    terms = ["x[i]", "y[j - 1]", "(x[i] < y[j] ? e(1) : e(2))", "e((i + 2 * j) % 5)", "pay[key[j]]"]
    return chance.sample(terms, chance.randint(1, 2))


def neighbours(chance, array, down, across, *, earlier):
    offsets = [(r, c) for r in range(-2, 3) for c in range(-2, 3) if not earlier or (r, c) < (0, 0)]
    chosen = [(0, -1), (-1, chance.randint(-1, 1)), *chance.sample(offsets, 2)]
    return [f"{array}i + {r * down}, j + {c * across}]" for r, c in chosen]


def grid(chance):
    (rows, down), (columns, across) = sweep(chance, "i", "m"), sweep(chance, "j", "n")
    kind = chance.choice(["sweep", "steps", "planes", "ragged", "masked"])
    array = "c[k, " if kind == "planes" else "g["
    terms = neighbours(chance, array, down, across, earlier=chance.random() < 0.3) + headings(chance)
    terms += {"planes": ["c[k - 1, i + 1, j]"]}.get(kind, chance.choice([[], ["h[i, j]", "h[i - 1, j + 1]"]]))
    if kind == "ragged" and across > 0:
        columns = chance.choice(["j in 2..min(3 * i, n - 2)", "j in max(2, i - 30)..min(i + 40, n - 2)"])
    body = f"{array}i, j] = {mixture(chance, terms)}; s = max(s, {array}i, j])"
    if kind == "masked":
        body = f"if h[i, j] != 3 {{ {body} }}"
    outer = {"steps": "t in 0..3, ", "planes": "k in 1..3, "}.get(kind, "")
    return f"do {outer}{rows}, {columns} {{ {body} }}"


def table(chance):
    """Two local tables, of which little is read afterwards."""
    (rows, down), (columns, across) = sweep(chance, "i", "m"), sweep(chance, "j", "n")
    first = mixture(chance, [*neighbours(chance, "d[", down, across, earlier=True), *headings(chance)])
    second = mixture(chance, [f"f[i, j - {across}]", f"d[i - {down}, j]"])
    start = chance.choice(["", f"d[i, {1 if across > 0 else 'n - 2'}] = x[i];"])
    row, column = "m - 3" if down > 0 else "2", "n - 3" if across > 0 else "2"
    ending = chance.choice([f"last += d[{row}]", f"s += d[m // 2, {column}]", "last += d[m // 2]"])
    return f"""if m > 4 && n > 4 {{ var d, f: e[m, n]; d[1] = y
      do {rows} {{ {start} do {columns} {{ f[i, j] = {second}; d[i, j] = mix(f[i, j], {first}) }} }}
      {ending}; s += f[{row}, {column}] }}"""


def rolling(chance):
    (rows, _), (columns, across) = sweep(chance, "i", "m"), sweep(chance, "j", "n")
    turn = chance.choice(["old, row = row, old", "old = row", ""])
    above = "old" if turn else "row"
    terms = [f"row[j - {across}]", f"{above}[j]", f"{above}[j + {chance.randint(-2, 2)}]", "trail"]
    margin = 1 if across > 0 else "n - 2"
    start = chance.choice(["", f"row[{margin}] = mix({above}[{margin}], x[i]);"])
    return f"""if n > 4 {{ var old = y; var row = reverse(y)
      do {rows} {{ var trail = {above}[{margin}]; {start}
        do {columns} {{ let v = {mixture(chance, terms + headings(chance))}; trail = {above}[j]; row[j] = v }}
        {turn} }}
      last += {above} }}"""


def rows_apart(chance):
    """Recurrences along each row, or down each column."""
    along_rows = chance.random() < 0.7
    lanes, length = ("m", "n") if along_rows else ("n", "m")

    def at(array, lane="i", step="j"):
        return f"{array}[{lane}, {step}]" if along_rows else f"{array}[{step}, {lane}]"

    neighbour = f"(i > 0 ? {at('h', 'i - 1')} : e(1))"
    scratch = chance.choice([f"c[1, {at('', step='J')[1:]}", "t[J]"])
    forward = mixture(chance, [scratch.replace("J", "j - 1"), at("g"), neighbour, "carried"])
    backward = mixture(chance, [at("g", step="j + 1"), scratch.replace("J", "j")])
    return f"""do i in 0..{lanes} {{ var t: e[{length}]; var carried: e = 1
      do j in 1..{length} {{ {scratch.replace("J", "j")} = {forward}; carried = mix(carried, {at("h")}) }}
      do j in {length} - 2..-1 by -1 {{ {at("g")} = {backward} }}
      s = max(s, {at("g", step="0")}) }}"""


def systems(chance):
    """An elimination with exchanges of rows, in each of many small matrices."""
    size = chance.choice(["3", "5", "min(n, 7)"])
    return f"""if true {{ let w = {size}; var a = [g[b, (p * w + q) % n] for b in 0..m, p in 0..w, q in 0..w]
      do b in 0..m {{ var t: e[w]
        do k in 0..w {{ let other = a[b, k, k] < a[b, w - 1, k] ? w - 1 : k
          do q in 0..w {{ t[q] = a[b, other, q]; a[b, other, q] = a[b, k, q]; a[b, k, q] = t[q] }}
          do p in k + 1..w, q in k..w {{ a[b, p, q] = mix(a[b, p, q], t[q]) }} }} }}
      do b in 0..m, p in 0..w, q in 0..w {{ h[b, (p * w + q) % n] = a[b, p, q] }} }}"""


def header(element):
    mix = "(a - b) / 2 + 1" if element.startswith("f") else "a * 3 + (b ^ (a >> 2))"
    return f"type e = {element}\nfn mix(a: e, b: e) -> e {{ return {mix} }}\n{HEADER}"


def program(kinds, seed):
    chance = random.Random(seed)
    return header(TYPES[seed % len(TYPES)]) + "".join(f"  {kind(chance)}\n" for kind in kinds) + "}\n"


def outcome(doall, source, arguments, mode, env=None):
    done = doall.start(source, arguments, mode=mode, options=["--json", "--strict-fp"], env=env)
    assert done.returncode in (0, 3), f"{done.stderr}\n{source}"
    return done.stdout if done.returncode == 0 else "fails"


@pytest.mark.parametrize("seed", range(FIRST, LAST))
@pytest.mark.parametrize(
    "kinds", [[grid], [table, rolling], [rows_apart, systems]], ids=["grid", "table", "batch"]
)
def test_staged_loops_agree_with_the_interpreter(doall, kinds, seed):
    source = program(kinds, seed)
    # By default, loops of these sizes stay on the host.
    mode, env = (
        ("cpu" if seed % 3 == 1 else "default"),
        {"DOALL_VECTOR_BYTES": [None, None, 32, 16][seed % 4]},
    )
    for m, n, keys in [(2, 3, 5), (150, 71, 5), (83, 330, 5), (40, 200, 6)]:
        shapes = {"g": f"{m}x{n}", "h": f"{m}x{n}", "c": f"3x{m}x{n}", "x": m, "y": n, "pay": 5}
        arguments = {name: f"random:{shape}:0..10" for name, shape in shapes.items()}
        arguments["key"] = f"random:{n}:0..{keys}"
        agrees = outcome(doall, source, arguments, mode, env) == outcome(doall, source, arguments, "interp")
        assert agrees, f"{mode} {env}, {m}x{n}:\n{source}"


@pytest.mark.parametrize(
    ("kind", "sign"),
    [
        (grid, "starts"),
        (table, "(passing)"),
        (rolling, "(passing)"),
        (rows_apart, "block"),
        (systems, "block"),
    ],
)
def test_the_programs_are_staged(doall, kind, sign):
    """Otherwise the comparisons above would prove nothing."""
    arguments = {name: f"random:{shape}" for name, shape in {"g": "1x1", "h": "1x1", "c": "3x1x1"}.items()}
    arguments |= {"x": "[1]", "y": "[1]", "key": "[1]", "pay": "random:5"}
    # The dump comes before the C compiler is needed, so that time is saved.
    env = {"DOALL_DUMP": "mapped", "CC": "false"}
    dumps = [doall.start(program([kind], seed), arguments, env=env).stderr for seed in range(6)]
    assert sum(sign in dump for dump in dumps) >= 3


def row_by_row(chance):
    """A table whose rows need only earlier ones. Some are read in ways that need every row kept."""
    depth, up = chance.randint(1, 3), chance.random() < 0.6
    rows = f"{depth}..m + {depth}" if up else "m - 1..-1 by -1"
    back, edge, end = (-1, 0, f"m + {depth - 1}") if up else (1, f"m + {depth - 1}", 0)
    weight = chance.choice(["w[i % m]", "w[i % m]", "k"])
    shifted, above = f"t[i + {back * chance.randint(1, depth)}, c - {weight}]", f"t[i + {back * depth}, c]"
    body = chance.choice(
        [
            f"if {weight} <= c {{ t[i, c] = {shifted} * 3 + c }} else {{ t[i, c] += {above} }}",
            f"t[i, c] += {above} + (c < {weight} ? i : {shifted})",
            f"if c >= {weight} && c % 3 != 1 {{ t[i, c] = {shifted} - {above} + 1 }}",
        ]
    )
    starts = ["", f"t[{edge}] = iota(n)", "do i in 1..m { t[i, 0] = i }", "t[:, :] = 7", "t[m // 2, 0] = 5"]
    return f"""fn main(w: i64[m], n: i64) -> i64[n] {{
      var t: i64[m + {depth}, n]
      {"; ".join(start for start in chance.sample(starts, 2) if start)}
      do i in {rows} {{ let k = w[i % m]; do c in {chance.choice([0, 1])}..n {{ {body} }} }}
      return t[{chance.choice([end, end, end, "m // 2"])}] }}"""


def test_tables_that_keep_few_rows_agree_with_the_interpreter(doall):
    folded = 0
    for seed in range(40):
        source = row_by_row(random.Random(seed))
        for weights in ["[]", "[2]", "[3,0,1,30,4,2,1]", "[1,-1,2]"]:
            arguments = {"w": weights, "n": "11"}
            expected = outcome(doall, source, arguments, "interp")
            planned = outcome(doall, source, arguments, "interp", {"DOALL_INTERPRET": "scheduled,backward"})
            assert planned == expected, f"{weights}:\n{source}"
        env = {"DOALL_INTERPRET": "scheduled", "DOALL_DUMP": "scheduled"}
        folded += "array t: i64[m" not in doall.start(source, arguments, mode="interp", env=env).stderr
    assert folded >= 8


@pytest.mark.parametrize("comparison", ["<", "<=", ">", ">="])
@pytest.mark.parametrize("element", ["i32", "u8"])
def test_a_wavefront_finds_the_same_place_among_ties(doall, comparison, element):
    source = f"""type e = {element}
    fn main(inout g: e[m, n], start: e) -> (best: e, row: i64, at: i32) {{
      best, row = start, -1
      do i in 1..m, j in n - 2..-1 by -1 {{
        g[i, j] = (g[i, j] + g[i - 1, j] * g[i, j + 1]) % 5 + 1
        if g[i, j] {comparison} best {{ best, row, at = g[i, j], i, i32(j) + 1 }}
      }} }}"""
    assert "after wavefront" in doall.command("explain", doall.write(source)).stdout
    for shape, start in [("1x1", "3"), ("19x23", "0"), ("19x23", "1"), ("19x23", "5"), ("19x23", "9")]:
        arguments = {"g": f"random:{shape}:0..5", "start": start}
        planned = outcome(doall, source, arguments, "interp", {"DOALL_INTERPRET": "scheduled,backward"})
        assert planned == outcome(doall, source, arguments, "interp")


def test_batches_of_small_products_agree_with_numpy(doall):
    source = "fn main(a: i32[k, m, p], b: i32[k, p, n]) -> i32[k, m, n] { return a @ b }"
    numbers = np.random.default_rng(0)
    for k, m, p, n in [(171, 3, 5, 2), (140, 9, 16, 11), (140, 17, 2, 9)]:
        a, b = (numbers.integers(-9, 10, shape, dtype=np.int32) for shape in [(k, m, p), (k, p, n)])
        assert np.array_equal(doall.run(source, {"a": a, "b": b}, mode="cpu"), a @ b)
