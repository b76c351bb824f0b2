"""The array primitives against NumPy, over types, ranks and awkward sizes."""

import numpy as np
import pytest

DTYPES = {
    "i8": np.int8,
    "u16": np.uint16,
    "i32": np.int32,
    "u64": np.uint64,
    "f32": np.float32,
    "f64": np.float64,
}

VECTOR = """
type t = f32
type wide = f32

fn plus(a: t, b: t) -> t { return a + b }
fn latest(a: t, b: t) -> t { return b > 6 ? b : a }

fn main(x: t[n], keys: i32[n], bins: i64) -> (
    mapped: t[n], total: wide, low: t, at_high: i64, some: i64, running: wide[n], peak: t[n], kept: t[?],
    picked: t[n], tally: t[bins], least: t[bins], last: t, filled: t[n], back: t[2 * n]) {
  var h, l: t[bins]
  l = 100
  doall i in 0..n {
    h[keys[i] % bins] += x[i]
    l[keys[i] % bins] = min(l[keys[i] % bins], x[i])
  }
  return x > 3 ? x * 2 : abs(x) + 1, sum(x), min(x), argmax(x), count(x == 2), cumsum(x), cummax(x), x[x > 4],
    x[keys], h, l, reduce(latest, 1, x), scan(latest, 1, x), concat(reverse(x), x)
}
"""

AXES = """
type t = f32
type wide = f32

fn main(a: t[p, q, r]) -> (
    all_of: wide, flat: i64, first: wide[q, r], middle: t[p, r], last: wide[p, q], places: i64[q, r],
    ends: i64[p, q], down: wide[p, q, r], across: t[p, q, r], turned: t[r, q, p], inner: t[p, r, q],
    centred: t[p, q, r]) {
  return sum(a), argmin(a), sum(a, axis=0), max(a, axis=1), sum(a, axis=2), argmax(a, axis=0),
    argmin(a, axis=2), cumsum(a, axis=0), cummin(a, axis=2), transpose(a), transpose(a, 0, 2, 1),
    a - min(a, axis=2, keepdims=true)
}
"""

# Each type and mode is a compilation, so the types are shared out between the modes.
PAIRS = [
    ("f32", "default"),
    ("f64", "cpu"),
    ("i8", "cpu"),
    ("u64", "default"),
    ("u16", "gpu"),
    ("f32", "gpu"),
]
PAIRS += [("i32", "interp")]


def numbers(random, shape, name):
    """Small whole numbers, whose sums are exact in any order."""
    return random.integers(0 if name[0] == "u" else -9, 10, shape).astype(DTYPES[name])


def compare(doall, source, arguments, expected, name, mode):
    wide = {"f": name, "i": "i64", "u": "u64"}[name[0]]
    options = ["-D", f"t={name}", "-D", f"wide={wide}"]
    got = doall.run(source, arguments, list(expected), mode=mode, options=options)
    shapes = [np.shape(value) for value in arguments.values()]
    for (result, wanted), value in zip(expected.items(), got, strict=True):
        np.testing.assert_array_equal(
            value, wanted, err_msg=f"{result} of {shapes}", strict=np.ndim(wanted) > 0
        )


@pytest.mark.parametrize(("name", "mode"), PAIRS)
def test_vectors(doall, name, mode):
    random = np.random.default_rng(1)
    sizes = [(1, 1), (15, 2), (17, 40), (513, 7), (4099, 1500)]
    for n, bins in sizes if mode == "interp" else [*sizes, (70_001, 2), (600_011, 200_003)]:
        x, keys = numbers(random, n, name), random.integers(0, n, n, np.int32)
        tally, least = np.zeros(bins, x.dtype), np.full(bins, 100, x.dtype)
        np.add.at(tally, keys % bins, x)
        np.minimum.at(least, keys % bins, x)
        filled = np.append(x, x.dtype.type(1))[np.maximum.accumulate(np.where(x > 6, np.arange(n), -1))]
        expected = {
            "mapped": np.where(x > 3, x * 2, abs(x) + 1),
            "total": x.sum(),
            "low": x.min(),
            "at_high": x.argmax(),
            "some": (x == 2).sum(),
            "running": x.cumsum(),
            "peak": np.maximum.accumulate(x),
            "kept": x[x > 4],
            "picked": x[keys],
            "tally": tally,
            "least": least,
            "last": filled[-1],
            "filled": filled,
            "back": np.concatenate([x[::-1], x]),
        }
        compare(doall, VECTOR, {"x": x, "keys": keys, "bins": str(bins)}, expected, name, mode)


@pytest.mark.parametrize(("name", "mode"), [PAIRS[0], PAIRS[1], PAIRS[2], PAIRS[4], PAIRS[6]])
def test_axes(doall, name, mode):
    random = np.random.default_rng(2)
    shapes = [(1, 1, 1), (3, 17, 33), (35, 2, 16), (18, 19, 5)]
    large = [(100_003, 1, 3), (3, 1, 100_003), (2, 70_001, 2), (67, 65, 131), (41, 1, 9001)]
    for shape in shapes if mode == "interp" else shapes + large:
        a = numbers(random, shape, name)
        expected = {
            "all_of": a.sum(),
            "flat": a.argmin(),
            "first": a.sum(axis=0),
            "middle": a.max(axis=1),
            "last": a.sum(axis=2),
            "places": a.argmax(axis=0),
            "ends": a.argmin(axis=2),
            "down": a.cumsum(axis=0),
            "across": np.minimum.accumulate(a, axis=2),
            "turned": a.T,
            "inner": a.transpose(0, 2, 1),
            "centred": a - a.min(axis=2, keepdims=True),
        }
        compare(doall, AXES, {"a": a}, expected, name, mode)


ACCURACY = """
fn main(m: i64, n: i64) -> (whole: f32, rows: f32[m], columns: f32[n], endless: f32) {
  let a = [f32(0.1) + f32(min(i, j) < 0) for i in 0..m, j in 0..n]
  var b = a
  b[m - 1, 0] = inf
  return sum(a), sum(a, axis=1), sum(a, axis=0), sum(b)
}
"""


@pytest.mark.parametrize("mode", ["default", "gpu"])
def test_sums_are_as_accurate_as_a_tree(doall, mode):
    for m, n in [(1 << 22, 3), (3, 1 << 22), (4096, 4096), (100, 300)]:
        names = ["whole", "rows", "columns", "endless"]
        whole, rows, columns, endless = doall.run(ACCURACY, {"m": str(m), "n": str(n)}, names, mode=mode)
        for got, terms in ((whole, m * n), (rows, n), (columns, m)):
            np.testing.assert_allclose(got, terms * float(np.float32(0.1)), rtol=1e-6)
        assert endless == np.inf


def test_more_than_two_to_the_31_elements(doall):
    source = """fn main(n: i64) -> (total: u64, place: i64, last: u8) {
      var x: u8[n]
      doall i in 0..n { x[i] = u8(i >> 31) }
      x[n - 2] = 9
      return sum(x), argmax(x), x[n - 1]
    }"""
    n = 2**31 + 1000
    assert doall.run(source, {"n": str(n)}, ["total", "place", "last"]) == (1008, n - 2, 1)
