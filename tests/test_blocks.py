"""Contractions of any rank and shape, and factorisations in blocks, against the interpreter."""

import re

import numpy as np
import pytest

SQUARE = "fn f(inout a: real[n, n])"
THREE = "fn f(a: real[n, n], b: real[n, n], inout c: real[n, n])"

RECURRENCES = {
    "elimination": f"""{SQUARE} {{
      do k in 0..n, i in k + 1..n {{
        let factor = a[i, k] / a[k, k]
        do j in k..n {{ a[i, j] -= factor * a[k, j] }}
      }} }}""",
    "elimination from the end": f"""{SQUARE} {{
      do k in n - 1..-1 by -1 {{
        do i in 0..k {{ a[i, k] /= a[k, k] }}
        do i in 0..k, j in 0..k {{ a[i, j] -= a[i, k] * a[k, j] }}
      }} }}""",
    "pivoting": """fn f(inout b: real[n, n]) -> (order: i64[n]) {
      do k in 0..n {
        let p = argmax(abs(b[i, k]) for i in k..n)
        order[k] = p
        b[k], b[p] = b[p], b[k]
        do i in k + 1..n {
          b[i, k] /= b[k, k]
          do j in k + 1..n { b[i, j] -= b[i, k] * b[k, j] }
        }
      } }""",
    "rows picked anywhere": """fn f(inout w: i32[n, n]) {
      do k in 0..n {
        let p = i64(w[k, k]) % n
        do j in 0..n { w[p, j] += w[k, j] }
        do i in 0..n, j in 0..n { w[i, j] += w[i, k] * w[k, j] + 1 }
      } }""",
    "Cholesky by updates": f"""{SQUARE} {{
      do k in 0..n {{
        a[k, k] = sqrt(a[k, k])
        do i in k + 1..n {{ a[i, k] /= a[k, k] }}
        do i in k + 1..n, j in k + 1..i + 1 {{ a[i, j] -= a[i, k] * a[j, k] }}
      }} }}""",
    "Cholesky by columns": """fn f(a: real[n, n]) -> (l: real[n, n]) {
      do j in 0..n {
        var s = a[j, j]
        do k in 0..j { s -= l[j, k] ** 2 }
        let d = sqrt(s)
        l[j, j] = d
        do i in j + 1..n {
          s = a[i, j]
          do k in 0..j { s -= l[i, k] * l[j, k] }
          l[i, j] = s / d
        }
      } }""",
    "Crout": """fn f(a: real[n, n]) -> (l: real[n, n], u: real[n, n]) {
      do j in 0..n {
        do i in j..n { l[i, j] = a[i, j] - sum(l[i, k] * u[k, j] for k in 0..j) }
        do i in j + 1..n { u[j, i] = (a[j, i] - sum(l[j, k] * u[k, i] for k in 0..j)) / l[j, j] }
      } }""",
    "LDL": """fn f(a: real[n, n]) -> (l: real[n, n], d: real[n]) {
      do i in 0..n {
        do j in 0..i { l[i, j] = (a[i, j] - sum(l[i, k] * d[k] * l[j, k] for k in 0..j)) / d[j] }
        d[i] = a[i, i] - sum(l[i, k] ** 2 * d[k] for k in 0..i)
        l[i, i] = 1
      } }""",
    "back substitution": """fn f(a: real[n, n], inout b: real[n, n]) {
      do i in n - 1..-1 by -1, j in 0..n {
        do k in i + 1..n { b[i, j] -= a[i, k] * b[k, j] }
        b[i, j] /= a[i, i]
      } }""",
    "negative cycles": """fn f(inout w: i32[n, n]) {
      do k in 0..n, i in 0..n, j in 0..n {
        if w[i, k] + w[k, j] < w[i, j] { w[i, j] = w[i, k] + w[k, j] }
      } }""",
    "sums of paths": """fn f(inout w: i32[n, n]) {
      do k in 0..n, j in 0..n, i in 0..n { w[i, j] += w[i, k] * w[k, j] + w[k, k] } }""",
    "matrix chain": """fn f(w: i32[n, n]) -> (m: i32[n, n]) {
      do length in 1..n, i in 0..n - length {
        let j = i + length
        var best: i32 = 1_000_000_000
        do k in i..j { best = min(best, m[i, k] + m[k + 1, j] + w[0, i] * w[1, k] * w[2, j]) }
        m[i, j] = best
      } }""",
}

CONTRACTIONS = {
    "two triangles": f"""{THREE} {{
      do k in 0..n, i in k..n, j in 0..k + 1 {{ c[i, j] += a[i, k] * b[k, j] }} }}""",
    "tested triangle": f"""{THREE} {{
      doall i in 0..n, j in 0..n {{ if j > i {{ c[i, j] = sum(a[k, i] * b[j, k] for k in j..n) }} }} }}""",
    "band": f"""{THREE} {{
      doall i in 0..n, j in max(i - 40, 0)..min(i + 9, n) {{
        c[i, j] = max(a[i, k] - b[k, j] for k in max(j - 30, 0)..j + 1)
      }} }}""",
    "complex": f"""{THREE} {{
      doall i in 0..n, j in 0..n {{
        var re, im: real
        do k in 0..n {{
          re += a[i, k] * b[k, j] - a[k, i] * b[j, k]
          im += a[i, k] * b[j, k] + a[k, i] * b[k, j]
        }}
        c[i, j] = re * im
      }} }}""",
    "four indices": """fn f(x: real[p, q, r, s], y: real[s, t, q, u]) -> (z: real[p, t, r, u]) {
      do a in 0..p, e in 0..q, b in 0..r, g in 0..s, c in 0..t, d in 0..u {
        z[a, c, b, d] += x[a, e, b, g] * y[g, c, e, d]
      } }""",
    "convolution": """fn f(x: real[p, q, r, s], w: real[m, q, 3, 3]) -> (z: real[p, m, r - 2, s - 2]) {
      doall b in 0..p, o in 0..m, i in 0..r - 2, j in 0..s - 2 {
        do c in 0..q, u in 0..3, v in 0..3 { z[b, o, i, j] += x[b, c, i + u, j + v] * w[o, c, u, v] }
      } }""",
    "layers": """fn f(a: real[n, n], b: real[n, n]) -> (z: real[n, n]) {
      doall i in 0..n {
        var h: real[n]
        do k in 0..n, j in 0..n { h[j] += a[i, k] * b[k, j] }
        do j in 0..n { h[j] = max(h[j] - 1, 0) }
        do j in 0..n { z[i, j] = sum(h[k] * b[j, k] for k in 0..n) }
      } }""",
    "nearest": """fn f(a: real[n, n], b: real[n, n]) -> (z: real[n]) {
      doall i in 0..n { z[i] = min(sum((a[i, k] - b[j, k]) ** 2 for k in 0..n) for j in 0..n) } }""",
    "attention": """fn f(x: real[p, q, r, s]) -> (z: real[p, q, r, s]) {
      doall b in 0..p, h in 0..q, i in 0..r {
        let scores = exp([sum(x[b, h, i, d] * x[b, h, j, d] for d in 0..s) for j in 0..r])
        do d in 0..s { z[b, h, i, d] = sum(scores[j] * x[b, h, j, d] for j in 0..r) / sum(scores) }
      } }""",
}


def inputs(source, n, seed):
    rng = np.random.default_rng(seed)
    noise = rng.random((n, n))
    arrays = {
        "a: real[n": noise + noise.T + n * np.eye(n),
        "b: real[n": rng.random((n, n)),
        "c: real[n": rng.random((n, n)),
        "w: i32[n": rng.integers(-1, 40, (n, n), dtype=np.int32),
        "x: real[p": rng.random((5, 6, 13, 19)),
        "y: real[s": rng.random((19, 7, 6, 11)),
        "w: real[m": rng.random((9, 6, 3, 3)),
    }
    parameters = source[: source.index(")")]
    return {key[0]: array for key, array in arrays.items() if key in parameters}


def compare(doall, source, arrays, **settings):
    head = source[: source.index("{")]
    names = re.findall(r"inout (\w+)", head) + re.findall(r"(\w+):", head.partition("->")[2])
    source = "type real = f64\n" + source
    expected = doall.run(source, arrays, names, mode="interp")
    for name, got, right in zip(names, doall.run(source, arrays, names, **settings), expected, strict=True):
        np.testing.assert_allclose(got, right, rtol=1e-9, atol=1e-9, err_msg=name)


PROGRAMS = {**RECURRENCES, **CONTRACTIONS}
SCHEDULED = {"mode": "interp", "env": {"DOALL_INTERPRET": "scheduled,backward"}}


@pytest.mark.quick
@pytest.mark.parametrize("name", PROGRAMS)
def test_reaches_the_tiles(doall, name):
    source = doall.write("type real = f64\n" + PROGRAMS[name])
    done = doall.command("explain", source, env={"DOALL_DUMP": "mapped"})
    assert done.stderr.count("packed_columns") > 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_planned_form(doall, name):
    for n in (0, 1, 49, 64, 101):
        compare(doall, PROGRAMS[name], inputs(PROGRAMS[name], n, n), **SCHEDULED)


# The suites' programs cover the other shapes on a device.
@pytest.mark.parametrize(
    "name",
    ["pivoting", "Cholesky by updates", "LDL", "negative cycles", "band", "convolution", "attention"],
)
def test_on_cpu(doall, name):
    for n in (7, 139):
        compare(doall, PROGRAMS[name], inputs(PROGRAMS[name], n, n), mode="cpu")


@pytest.mark.parametrize("name", ["pivoting", "Crout", "four indices"])
def test_on_gpu(doall, name):
    compare(doall, PROGRAMS[name], inputs(PROGRAMS[name], 139, 1), mode="gpu")


@pytest.mark.parametrize("mapping", ["cpu", "gpu"])
def test_what_lies_outside_a_triangle_is_not_used(doall, mapping):
    source = CONTRACTIONS["two triangles"]
    arrays = inputs(source, 301, 2)
    expected = arrays["c"] + np.tril(arrays["a"]) @ np.tril(arrays["b"])
    above = np.triu_indices(301, 1)
    arrays["a"][above], arrays["b"][above] = np.inf, np.nan
    np.testing.assert_allclose(doall.run("type real = f64\n" + source, arrays, "c", mode=mapping), expected)
