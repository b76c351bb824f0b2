"""Programs that reach each kind of kernel in the GPU mapping.

Their data are small whole numbers, so that every grouping of a sum gives the same result.
"""

from dataclasses import dataclass, field

import numpy as np

# With small work-groups and few of them, small arrays have several tiles, tasks and pieces.
SMALL = "group=32,busy_groups=4,product_tiles=1,sort_keys=3"
EXACT = {"DOALL_BUFFERS": "exact", "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}


@dataclass
class Case:
    source: str
    results: list
    make: object  # from a generator and the sizes to the arguments
    shapes: list
    options: list = field(default_factory=list)

    def arguments(self, shape):
        return self.make(np.random.default_rng(sum(shape)), *shape)


def numbers(generator, shape, dtype=np.float32, high=8):
    return generator.integers(-high, high + 1, shape).astype(dtype)


def vectors(generator, n):
    return {"x": numbers(generator, n), "k": numbers(generator, n, np.int8, 100)}


def matrix(generator, *shape):
    return {"a": numbers(generator, shape)}


def sparse(generator, rows, longest):
    start = np.cumsum([0, *generator.integers(0, longest + 1, rows)]).astype(np.int32)
    column = generator.integers(0, rows, start[-1]).astype(np.int32)
    return {
        "start": start,
        "column": column,
        "value": numbers(generator, start[-1]),
        "x": numbers(generator, rows),
    }


def factors(dtype):
    def make(generator, m, k, n):
        return {
            "a": numbers(generator, (m, k), dtype),
            "b": numbers(generator, (k, n), dtype),
            "bias": numbers(generator, n, dtype),
        }

    return make


VECTORS = """
fn later(a1: i64, b1: i64, a2: i64, b2: i64) -> (a: i64, b: i64) { return a1 * a2, b1 * a2 + b2 }

fn main(x: f32[n], k: i8[n]) -> (mapped: f64[n], shifted: f32[n], flags: bool[n], total: f32, place: i64,
                                 running: f32[n], kept: f32[?], composed: i64) {
  doall i in 0..n { mapped[i] = f64(x[i]) * 2 + f64(k[i]); flags[i] = k[i] > 0 }
  do i in 1..n { shifted[i] = x[i] - x[i - 1] }
  let scale, offset = reduce(later, 1, 0, i64(x) * 2 + 1, i64(k))
  return mapped, shifted, flags, sum(x), argmax(k), cumsum(x), x[k > 20], scale + offset
}
"""

ROWS = """
fn main(a: f32[m, n]) -> (centred: f32[m, n], sums: f32[m], columns: f32[n], along: f32[m, n],
                          down: f32[m, n], grand: f32) {
  doall i in 0..m {
    let lowered = a[i] - max(a[i])
    let total = sum(lowered)
    if a[i, 0] > -4 { do j in 0..n { centred[i, j] = lowered[n - 1 - j] + total } }
    sums[i] = total
    grand += total
  }
  columns = sum(a, axis=0)
  along = cumsum(a, axis=1)
  down = cumsum(a, axis=0)
}
"""

# Each row has a time loop, a filter, an order that matters, and a loop of loops.
BUSY_ROWS = """
fn later(a1: i64, b1: i64, a2: i64, b2: i64) -> (a: i64, b: i64) { return a1 * a2, b1 * a2 + b2 }

fn main(a: f32[m, n]) -> (smoothed: i64[m, n], kept: f32[m, n], composed: i64[m], grand: i64) {
  doall i in 0..m {
    var row = i64(a[i])
    do t in 0..n % 3 + 5 {
      let mean = sum(row) // n
      if mean % 2 == 0 { row = (reverse(row) * 3 + mean + t) % 17 } else { row[t % n] += i }
    }
    smoothed[i] = row
    var count = 0
    do j in 0..n { if a[i, j] > 0 { kept[i, count] = a[i, j]; count += 1 } }
    let scale, offset = reduce(later, 1, count, row * 2 + 1, i64(a[i]))
    composed[i] = scale + offset
    doall p in 0..n % 7, q in 0..n { grand += row[q] * p }
  }
}
"""

SEGMENTS = """
fn main(start: i32[bounds], column: i32[entries], value: f32[entries], x: f32[n]) -> (y: f32[bounds - 1],
                                                                                     peaks: f32[bounds - 1]) {
  doall i in 0..bounds - 1 {
    var total: f32
    do k in start[i]..start[i + 1] { total += value[k] * x[column[k]] }
    y[i] = total
  }
  doall i in 0..bounds - 1 {
    var running: f32
    do k in start[i]..start[i + 1] { running += value[k]; if k == start[i + 1] - 2 { peaks[i] = running } }
  }
}
"""

TILES = """
fn main(a: f32[l, m, n]) -> (turned: f32[n, m, l], blurred: f32[l, m, n], wrapped: f32[l, m, n], change: f32,
                             filtered: f32[m, n]) {
  turned = transpose(a)
  doall p in 0..l, i in 1..m - 1, j in 2..n - 1 {
    var total: f32
    do y in -1..2, x in -2..2 { total += a[p, i + y, j + x] * f32(y * 4 + x) }
    blurred[p, i, j] = total
    change = max(change, abs(total))
  }
  doall p in 0..l, i in 0..m, j in 0..n { wrapped[p, i, j] = a[p, (i - 1) % m, j] - a[p, i, (j + 1) % n] }
  doall i in 0..m - 1, j in 0..n - l { filtered[i, j] = sum(a[0, i + 1, j + q] * a[q, 0, 0] for q in 0..l) }
}
"""

PAIRS = """
fn main(a: f32[n, 2]) -> (pull: f32[n], nearest: i64[n]) {
  doall i in 0..n {
    pull[i] = sum(abs(a[j, 0] - a[i, 0]) * a[j, 1] for j in 0..n)
    nearest[i] = argmin(abs(a[j, 1] - a[i, 0] * 3) for j in 0..n)
  }
}
"""

HISTOGRAMS = """
fn main(keys: i32[n], bins: i64) -> (counts: i64[bins], weights: f32[bins], last: i16[bins]) {
  doall i in 0..n {
    counts[keys[i]] += 1
    weights[keys[i]] += f32(i % 5)
    last[keys[i]] = max(last[keys[i]], i16(i))
  }
}
"""

PRODUCT = """
type real = f32

fn main(a: real[m, k], b: real[k, n], bias: real[n]) -> (c: real[m, n]) { c = max(a @ b + bias, -50) }
"""

TURNED_PRODUCTS = """
fn main(a: f32[l, k, m], b: i16[l, n, k]) -> (c: f32[l, m, n]) {
  c = [sum(a[q, p, i] * (f32(b[q, j, p]) + f32(p % 3)) for p in 0..k) for q in 0..l, i in 0..m, j in 0..n]
}
"""

TRIANGLES = """
fn main(a: f32[n, n]) -> (lower: f32[n, n], band: f32[n, n]) {
  doall i in 0..n, j in 0..i + 1 { do k in j..i + 1 { lower[i, j] += a[i, k] * a[k, j] } }
  doall i in 0..n, j in 0..n { band[i, j] = max(a[k, i] - a[j, k] for k in max(i - 50, 0)..i + 1) }
}
"""

# Each step has two reductions whose results steer the loops after them, and some work at the edges.
STEPS = """
fn main(a: f32[n], steps: i64) -> (u: i64[n], highest: i64) {
  u = i64(a)
  do t in 0..steps {
    let mean = sum(u) // n
    u[0] = u[n - 1] + t
    doall i in 0..n { u[i] = (u[i] * 5 - mean) % 101 }
    let top = max(u)
    if top > highest { highest = top }
    u = cumsum(u) % (top + 2)
  }
}
"""

SORTS = """
fn main(a: f32[m, n]) -> (values: f32[m, n], places: i64[m, n]) { return sort(a), argsort(i16(a * 37)) }
"""

CASES = {
    "vectors": Case(
        VECTORS,
        ["mapped", "shifted", "flags", "total", "place", "running", "kept", "composed"],
        vectors,
        [(1,), (517,), (4500,)],
    ),
    "rows": Case(
        ROWS,
        ["centred", "sums", "columns", "along", "down", "grand"],
        matrix,
        [(1, 1), (70, 3), (9, 100), (2, 1101), (600, 5)],
    ),
    "busy rows": Case(BUSY_ROWS, ["smoothed", "kept", "composed", "grand"], matrix, [(5, 41), (2, 530)]),
    "segments": Case(SEGMENTS, ["y", "peaks"], sparse, [(40, 3), (13, 150)]),
    "tiles": Case(
        TILES,
        ["turned", "blurred", "wrapped", "change", "filtered"],
        matrix,
        [(2, 3, 4), (2, 10, 37), (19, 3, 21)],
    ),
    "pairs": Case(PAIRS, ["pull", "nearest"], matrix, [(1, 2), (37, 2), (133, 2)]),
    "histograms": Case(
        HISTOGRAMS,
        ["counts", "weights", "last"],
        lambda generator, n, bins: {
            "keys": generator.integers(0, bins, n).astype(np.int32),
            "bins": str(bins),
        },
        [(700, 3), (300, 1000), (300, 5000)],
    ),
    "product": Case(
        PRODUCT,
        ["c"],
        factors(np.float32),
        [(5, 300, 7), (36, 20, 40), (33, 17, 35), (68, 20, 132), (129, 9, 65)],
    ),
    "wide product": Case(
        PRODUCT, ["c"], factors(np.float64), [(34, 18, 38), (66, 18, 70), (65, 11, 67)], ["-D", "real=f64"]
    ),
    "turned products": Case(
        TURNED_PRODUCTS,
        ["c"],
        lambda generator, m, k, n: {
            "a": numbers(generator, (2, k, m)),
            "b": numbers(generator, (2, n, k), np.int16),
        },
        [(6, 140, 5), (36, 20, 36)],
    ),
    "triangles": Case(TRIANGLES, ["lower", "band"], matrix, [(19, 19), (36, 36)]),
    "steps": Case(
        STEPS, ["u", "highest"], lambda generator, n: {**matrix(generator, n), "steps": "3"}, [(1,), (700,)]
    ),
    "sorts": Case(SORTS, ["values", "places"], matrix, [(5, 19), (2, 1100)]),
}


def check(doall, name, shapes=None, *, tuning=SMALL, env=None, under=()):
    """Run a case under the GPU mapping, and compare it with the interpreter."""
    case = CASES[name]
    for shape in shapes or case.shapes:
        given = (case.source, case.arguments(shape), case.results)
        expected = doall.run(*given, mode="interp", options=case.options)
        got = doall.run(
            *given, mode="gpu", options=case.options, env={"DOALL_TUNING": tuning, **(env or {})}, under=under
        )
        for result, actual, wanted in zip(case.results, got, expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, err_msg=f"{result} at {shape}")


def check_failure(doall, place, *, env=None, under=()):
    """One item of a team meets an index that is out of bounds."""
    arguments = CASES["segments"].arguments((13, 150))
    arguments["column"][place] = 1_000_000
    done = doall.start(
        SEGMENTS, arguments, mode="gpu", under=under, env={"DOALL_TUNING": SMALL, **(env or {})}
    )
    assert done.returncode == 3
    assert "the index 1000000 is out of bounds for `x`" in done.stderr
