"""Products: every way of writing one reaches the tiled kernel, and is right at every edge of its tiles."""

import json
import re

import numpy as np
import pytest
from conftest import ROOT

FORMS = (ROOT / "bench" / "programs" / "products.doall").read_text()
NAMES = re.findall(r"^fn (\w+)", FORMS, re.M)

# Tries every combination of some sizes in one run. Small whole numbers make every grouping exact.
SWEEP = """
type real = f32

fn faults(m: i64, k: i64, n: i64) -> i64 {
  let a = [real((3 * i + 7 * p + i * p) % 11 - 5) for i in 0..m, p in 0..k]
  let b = [real((5 * p + j + p * j) % 13 - 6) for p in 0..k, j in 0..n]
  var c: real[m, n]
  PRODUCT
  # The sums along each row and column, weighted, need no product to predict.
  let u, v = [i64(i % 7 + 1) for i in 0..m], [i64(j % 5 + 1) for j in 0..n]
  let whole, x, y = i64(c), i64(a), i64(b)
  return count(whole @ v != x @ (y @ v)) + count(u @ whole != (u @ x) @ y)
}

fn main(rows: i64[r], depths: i64[d], columns: i64[s]) -> (wrong: i64, tried: i64) {
  var at = 0
  while at < r * d * s {
    wrong += faults(rows[at % r], depths[at // r % d], columns[at // (r * d)])
    tried += 1
    at += 1
  }
}
"""
PLAIN = "c = a @ b"
TRANSPOSED = """var at: real[k, m]
  var bt: real[n, k]
  at, bt = transpose(a), transpose(b)
  do j in 0..n, p in 0..k, i in 0..m { c[i, j] += at[p, i] * bt[j, p] }"""


def around(*sizes):
    return np.array(sorted({0, 1, *(size + step for size in sizes for step in (-1, 0, 1))}))


def sweep(doall, product, sizes, **settings):
    arguments = dict(zip(("rows", "depths", "columns"), sizes, strict=True))
    wrong, tried = doall.run(SWEEP.replace("PRODUCT", product), arguments, ["wrong", "tried"], **settings)
    assert (wrong, tried) == (0, np.prod([len(size) for size in sizes]))


@pytest.mark.parametrize(
    ("real", "product", "vector_bytes"),
    [("f32", PLAIN, None), ("f64", TRANSPOSED, None), ("f32", TRANSPOSED, 32), ("f64", PLAIN, 16)],
    ids=["f32", "f64-transposed", "f32-transposed-avx2", "f64-neon"],
)
def test_edges_of_cpu_tiles(doall, real, product, vector_bytes):
    sizes = around(5, 8, 64), around(16, 256, 384), np.append(around(5, 16, 32, 48), [401, 1000])
    environment = {"DOALL_VECTOR_BYTES": vector_bytes}
    sweep(doall, product, sizes, mode="cpu", options=["-D", f"real={real}"], env=environment)


def test_edges_on_the_host_and_of_tall_tasks(doall):
    sweep(doall, PLAIN, (np.append(around(5, 8), [2049, 4200]), np.array([0, 1, 17, 385]), around(5, 48)))


@pytest.mark.parametrize(
    ("real", "product"), [("f32", PLAIN), ("f64", TRANSPOSED)], ids=["f32", "f64-transposed"]
)
def test_edges_of_gpu_tiles(doall, real, product):
    sizes = around(5, 64, 128), around(16), around(5, 64, 128)
    sweep(doall, product, sizes, mode="gpu", options=["-D", f"real={real}"])


def operands(name, m, k, n, dtype):
    random = np.random.default_rng(m + k + n)
    a, b, bias = (random.integers(-4, 5, shape).astype(dtype) for shape in ((m, k), (k, n), n))
    arguments = {
        "a": a.T if name in ("a_transposed", "both_transposed") else a,
        "b": b.T if name in ("b_transposed", "both_transposed") else b,
    }
    if name == "bias_relu":
        return {**arguments, "bias": bias}, np.maximum(a @ b + bias, 0)
    return arguments, a @ b


@pytest.mark.parametrize("name", NAMES)
def test_every_form_is_one_tiled_kernel(doall, name):
    arguments, expected = operands(name, 70, 450, 101, np.float32)
    options = ["-e", name, "--runs", "1", "--json", "-o", "c=c.npy"]
    done = doall.start(
        FORMS, arguments, verb="bench", mode="cpu", options=options, env={"DOALL_DUMP": "mapped"}
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["launches"] == 1
    assert "packed_columns" in done.stderr
    np.testing.assert_array_equal(np.load(doall.folder / "c.npy"), expected)


RELATIVES = """
fn main(a: f64[m, k], b: f64[k, n], inout c: f64[m, n], t: i32[s, m, k], u: i32[s, k, n])
    -> (two: f64[m, n], shortest: f64[m, n], apart: f64[m, n], batched: i32[s, m, n],
        turned: f64[n, m], inner: f64[m, n]) {
  do i in 0..m {
    do j in 0..n { c[i, j] *= 3 }
    do p in 0..k {
      let x = 2 * a[i, p]
      do j in 0..n { c[i, j] -= x * b[p, j] }
    }
  }
  two = a @ b + (a * a) @ b
  shortest = [min(a[i, p] + b[p, j] for p in 0..k) for i in 0..m, j in 0..n]
  apart = [sum((a[i, p] - b[p, j]) ** 2 for p in 0..k) for i in 0..m, j in 0..n]
  batched = t @ u
  turned = transpose(a @ b)
  do i in 1..m - 1, p in 2..k, j in 3..n { inner[i, j] += a[i - 1, p] * b[k - 1 - p, j - 2] }
}
"""


def test_relatives_of_the_product(doall, mode):
    random = np.random.default_rng(5)
    m, k, n = (9, 7, 10) if mode == "interp" else (37, 401, 67)
    a, b, c = (random.integers(-4, 5, shape).astype(np.float64) for shape in ((m, k), (k, n), (m, n)))
    t, u = (random.integers(-9, 9, shape, np.int32) for shape in ((3, m, k), (3, k, n)))
    inner = np.zeros((m, n))
    inner[1:-1, 3:] = a[:-2, 2:] @ b[::-1][2:, 1:-2]
    expected = {
        "c": 3 * c - 2 * a @ b,
        "two": a @ b + (a * a) @ b,
        "shortest": (a[:, :, None] + b).min(axis=1),
        "apart": ((a[:, :, None] - b) ** 2).sum(axis=1),
        "batched": t @ u,
        "turned": (a @ b).T,
        "inner": inner,
    }
    got = doall.run(RELATIVES, {"a": a, "b": b, "c": c, "t": t, "u": u}, list(expected), mode=mode)
    for (name, wanted), value in zip(expected.items(), got, strict=True):
        np.testing.assert_array_equal(value, wanted, err_msg=name)


DISGUISES = """
fn main(a: f32[m, k], b: f32[k, n])
    -> (flat: f32[m * n], wide: f64[m, n], best: i64[m], total: f32, rows: f32[m, n]) {
  let x, y = reshape(a, m * k), reshape(b, k * n)
  do i in 0..m, p in 0..k, j in 0..n { flat[i * n + j] += x[i * k + p] * y[p * n + j] }
  do i in 0..m, j in 0..n, p in 0..k { wide[i, j] += a[i, p] * b[p, j] }
  best, total = argmax(a @ b, axis=1), sum(a @ b)
  doall i in 0..m {
    var row: f32[n]
    do p in 0..k { row += a[i, p] * b[p] }
    rows[i] = row
  }
}
"""


@pytest.mark.parametrize("mode", ["cpu", "gpu"])
def test_products_in_disguise(doall, mode):
    arguments, c = operands("plain", 21, 390, 53, np.float32)
    flat, wide, best, total, rows = doall.run(
        DISGUISES, arguments, ["flat", "wide", "best", "total", "rows"], mode=mode
    )
    for got in (flat.reshape(c.shape), wide, rows):
        np.testing.assert_array_equal(got, c)
    assert (list(best), total) == (list(c.argmax(axis=1)), c.sum())
