"""Chains of array expressions take few passes, and leave no temporary arrays."""

import json

import numpy as np
import pytest

X = np.arange(-500, 500, dtype=np.float64) % 37
Y = X[::-1] - 20
A = np.outer(X[:40], Y[:50])


def relaxed(steps):
    u = X.copy()
    for _ in range(steps):
        u = np.concatenate([u[:1], u[:-2] - u[2:], u[-1:]])
    return u


# The body, the type of its result, the right result, the launches, and the arrays that it may allocate.
CHAINS = {
    "map": ("let t = x * y; let u = t + x; return u * t", "f64[n]", (X * Y + X) * X * Y, 1, 1),
    "reduction": ("let t = x - y; return sum(t * t)", "f64", ((X - Y) ** 2).sum(), 1, 0),
    "reductions": ("return sum(x) + min(x) * max(x) + sum(x * x)", "f64", X.sum() + (X * X).sum(), 1, 0),
    "scan": ("let t = x * y; return cumsum(t + 1)", "f64[n]", (X * Y + 1).cumsum(), 2, 1),
    "filter": ("let t = x + y; return t[t > 9]", "f64[?]", (X + Y)[X + Y > 9], 2, 1),
    "fill": (
        "var z: f64[n]; doall i in 0..n { z[i] = x[i] + 1 }; let w = z; return w",
        "f64[n]",
        X + 1,
        1,
        1,
    ),
    "rows": (
        "let top = max(a, axis=1, keepdims=true); return a - top",
        "f64[p, q]",
        A - A.max(1)[:, None],
        1,
        1,
    ),
    "swap": (
        "var u, v = x, x; do t in 0..5 { doall i in 1..n-1 { v[i] = u[i-1] - u[i+1] }; u, v = v, u }"
        "; return u",
        "f64[n]",
        relaxed(5),
        2,
        2,
    ),
    "move": (
        "var u = x; do t in 0..5 { let v = [u[(i + 1) % n] for i in 0..n]; u = v }; return u",
        "f64[n]",
        np.roll(X, -5),
        2,
        2,
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_launches_and_temporaries(doall, name):
    body, result, expected, launches, arrays = CHAINS[name]
    source = f"fn main(x: f64[n], y: f64[n], a: f64[p, q]) -> {result} {{ {body} }}"
    # With one thread, a stencil's steps need no seams between chunks.
    options = ["--threads", "1", "--runs", "1", "--json", "-o", "result=result.npy"]
    arguments = {"x": X, "y": Y, "a": A}
    done = doall.start(
        source, arguments, verb="bench", mode="cpu", options=options, env={"DOALL_DUMP": "scheduled"}
    )
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(doall.folder / "result.npy"), expected)
    assert json.loads(done.stdout.splitlines()[-1])["launches"] == launches
    assert sum(line.lstrip().startswith("array ") for line in done.stderr.splitlines()) == arrays
