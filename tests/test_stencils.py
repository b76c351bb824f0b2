"""Time tiling, the removal of copies and the splitting of borders, against the in-order interpreter."""

import json
import random

import numpy as np
import pytest
from stencils import FORMS, program

TILED = {"DOALL_INTERPRET": "scheduled,tiled,backward", "DOALL_DUMP": "scheduled"}
# These cut even a small grid into many tiles and blocks.
TINY = {"DOALL_TUNING": "time_tile=1,time_window=1,time_row_bytes=256,time_steps=12"}
SHAPES = {1: [(7, 300)], 2: [(7, 40), (7, 70)], 3: [(7, 20), (7, 26), (7, 9)]}


def arguments(shape, steps):
    grid = "x".join(map(str, shape))
    return {**dict.fromkeys("uvc", f"random:{grid}:0..99"), "steps": str(steps), "probe": "zeros:40"}


def outcome(doall, source, given, *options, **settings):
    done = doall.start(source, given, options=["--json", *options], **settings)
    assert done.returncode in (0, 3), done.stderr
    return (done.returncode, done.stdout), done.stderr


@pytest.mark.parametrize("seed", range(4 * len(FORMS)))
def test_tiles_keep_the_meaning(doall, seed):
    chooser = random.Random(seed)
    rank = [1, 2, 2, 3][seed % 4]
    source = program(seed, rank, [FORMS[seed % len(FORMS)]])
    usual = [chooser.randint(*limits) for limits in SHAPES[rank]]
    degenerate = [chooser.randint(0, 6) for _ in usual]
    for shape, steps in ((usual, chooser.randint(1, 30 // rank)), (degenerate, chooser.randint(0, 5))):
        given = arguments(shape, steps)
        tiled, dump = outcome(doall, source, given, mode="interp", env=TILED)
        assert "parallel chunk" in dump
        assert tiled == outcome(doall, source, given, mode="interp")[0]


@pytest.mark.parametrize(
    ("mode", "shape", "forms"),
    [
        ("cpu", [1003], ["slice", "fields", "wave"]),
        ("cpu", [41, 203], ["swap", "channels"]),
        ("cpu", [19, 23, 37], ["two", "old"]),
        ("default", [29, 150], ["back", "history", "fresh"]),
        ("gpu", [17, 45], ["whole", "slice", "wave"]),
    ],
)
def test_devices_agree(doall, mode, shape, forms):
    source, given = program(len(shape), len(shape), forms), arguments(shape, 13 // len(shape) + 3)
    expected, _ = outcome(doall, source, given, mode="interp")
    assert expected[0] == 0
    assert outcome(doall, source, given, mode=mode, env=TINY)[0] == expected


HEAT = """
fn heat(inout u: f32[n, m], steps: i64) {
  do t in 0..steps {
    u[1:n-1, 1:m-1] = 0.3 * (u[0:n-2, 1:m-1] + u[2:n, 1:m-1]) + 0.2 * (u[1:n-1, 0:m-2] + u[1:n-1, 2:m])
  }
}
"""


def test_large_grid_takes_few_launches_and_rounds_as_written(doall):
    u = np.random.default_rng(1).random((300, 1500), dtype=np.float32)
    options = ["--strict-fp", "--threads", "2", "--json", "--runs", "1", "-o", "u=after.npy"]
    done = doall.start(HEAT, {"u": u, "steps": "101"}, verb="bench", mode="cpu", options=options)
    assert 0 < json.loads(done.stdout)["launches"] < 101
    near, far = np.float32(0.3), np.float32(0.2)
    for _ in range(101):
        u[1:-1, 1:-1] = near * (u[:-2, 1:-1] + u[2:, 1:-1]) + far * (u[1:-1, :-2] + u[1:-1, 2:])
    np.testing.assert_array_equal(np.load(doall.folder / "after.npy"), u)


def is_tiled(doall, source):
    loops = json.loads(doall.command("explain", doall.write(source), "--json").stdout)["loops"]
    return any("time tiling" in loop["how"] for loop in loops if loop["variable"] == "t")


@pytest.mark.parametrize(
    ("step", "tiled"),
    [
        ("do i in 1..n { v[i] = u[i - 1] }; u, v = v, u", True),
        ("do i in 0..n { v[i] = u[n - 1 - i] }; u, v = v, u", False),
        ("do i in 1..n { v[i] = u[i - 1] + u[0] }; u, v = v, u", False),
        ("do i in 1..n { v[i] = u[i - 1] }; u = v / sum(v)", False),
        ("do i in 1..n { v[i] = u[i - 1] }; u, v = v, u; out[t] = sum(u)", True),
        ("do i in 1..n { v[i] = u[i - 1] + out[t] }; u, v = v, u; out[t + 1] = sum(u)", False),
        ("do i in 1..n { v[i] = u[i - 1] }; u, v = v, u; print(t)", False),
        ("do i in 0..n { v[i] = u[(i + steps) % n] }; u, v = v, u", False),
        ("do i in 1..n { v[i] = u[i - 1] }; v[0] = u[n // 2]; u, v = v, u", False),
    ],
)
def test_only_neighbours_are_tiled(doall, step, tiled):
    header = "fn f(inout u: f64[n], inout v: f64[n], steps: i64) -> (out: f64[steps + 1])"
    assert is_tiled(doall, f"{header} {{ do t in 0..steps {{ {step} }} }}") == tiled


SETTLE = """
fn settle(inout u: i64[n, m]) -> (rounds: i64) {
  var v = u
  var change = 1
  while change > 0 {
    do i in 1..n - 1, j in 1..m - 1 { v[i, j] = min(u[i, j], u[i - 1, j] + 1, u[i, j + 1] + 1) }
    change = sum(u - v)
    u = v
    rounds += 1
  }
}
"""


def test_copy_goes_from_a_loop_that_is_not_tiled(doall):
    given = {"u": "random:9x12:0..50"}
    scheduled, dump = outcome(doall, SETTLE, given, mode="interp", env=TILED)
    assert "swap v with u" in dump
    assert scheduled == outcome(doall, SETTLE, given, mode="interp")[0]


EDGES = """
fn edges(a: i32[n, m], r: i64) -> (clamped: i32[n, m], guarded: i32[n, m], mirrored: i32[n, m], total: i32) {
  doall i in 0..n, j in 0..m {
    do d in -r..r + 1 { clamped[i, j] += a[i, clamp(j + d, 0, m - 1)] }
  }
  doall i in 0..n, j in 0..m {
    do d in -3..4 { if j + d >= 0 && j + d < m { guarded[i, j] += a[i, j + d] } }
  }
  doall i in 0..n, j in 0..m {
    mirrored[i, j] = j == 0 || j >= m - 2 ? 7 : a[i, min(abs(j - 2), m - 1)] - a[i, (j + 5 + m) % m]
  }
  doall i in 0..n, j in 0..m { total += a[i, j] * a[i, j > 0 ? j - 1 : m - 1] }
}
"""


@pytest.mark.parametrize("mode", ["default", "cpu"])
def test_borders_of_single_sweeps(doall, mode):
    for shape, radius in (("3x1", 2), ("2x5", 4), ("4x77", 3), ("2x300", 0), ("2x40", -1)):
        given = {"a": f"random:{shape}:0..99", "r": str(radius)}
        assert outcome(doall, EDGES, given, mode=mode)[0] == outcome(doall, EDGES, given, mode="interp")[0]


SHIFTS = """
fn shifts(inout u: f32[n], steps: i64) {
  var v: f32[n]
  do t in 0..steps {
    doall i in 0..n { v[i] = u[n - 1 - i] + 1 }
    v[0] = v[1]
    u, v = v, u
  }
}
"""


def test_boundary_statements_join_the_queue(doall):
    u = np.random.default_rng(2).random(1_000_000, dtype=np.float32)
    options = ["--json", "--runs", "1", "-o", "u=after.npy"]
    done = doall.start(SHIFTS, {"u": u, "steps": "3"}, verb="bench", options=options)
    assert json.loads(done.stdout)["launches"] == 2 * 3
    for _ in range(3):
        u = u[::-1] + np.float32(1)
        u[0] = u[1]
    np.testing.assert_array_equal(np.load(doall.folder / "after.npy"), u)


@pytest.mark.parametrize(
    ("loop", "parallel"),
    [
        ("do i in 0..n { do q in 0..5 { a[q, (i + STEP[q]) % n] = i } }", True),
        ("do i in 0..n + 1 { do q in 0..5 { a[q, (i + STEP[q]) % n] = i } }", False),
        ("do i in 0..n { do q in 0..5 { a[0, (i + STEP[q]) % n] = i } }", False),
        ("do i in 0..n { do q in 0..5 { a[q, (2 * i + STEP[q]) % n] = i } }", False),
    ],
)
def test_only_a_rotation_is_independent(doall, loop, parallel):
    source = (
        f"const STEP = [0, 1, -1, 2, 1]\nfn f(inout a: i64[5, n]) {{ {loop.replace('do i', 'doall i')} }}"
    )
    loops = json.loads(doall.command("explain", doall.write(source), "--json").stdout)["loops"]
    assert (loops[0]["verdict"] == "proved") == parallel
