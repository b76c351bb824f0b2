"""Recursion over whole arrays and indices: what is proved of it, and that nothing false is."""

import random

import numpy as np
import pytest
from conftest import ROOT

BOUNDS = (ROOT / "tests" / "cases" / "tasks" / "bounds.doall").read_text()
CALLS = {
    "half_open": "half_open(a, tmp, 0, n)",
    "inclusive": "inclusive(a, tmp, 0, n - 1)",
    "counted": "counted(a, tmp, 0, n)",
    "alternating": "alternating(a, tmp, 0, n)",
    "quick": "quick(a, 0, n - 1)",
    "three_way": "three_way(a, 0, n - 1)",
    "guarded_hoare": "guarded_hoare(a, 0, n - 1)",
    "hoare": "hoare(a, 0, n - 1)",
    "classic": "classic(a, 0, n - 1)",
    "with_copies": "with_copies(a, 0, n - 1)",
}
MORE = """
fn guarded_hoare(inout a: i64[n], lo: i64, hi: i64) {
  if lo >= hi { return }
  let pivot = a[(lo + hi) // 2]
  var i = lo
  var j = hi
  while i <= j {
    while i <= hi && a[i] < pivot { i += 1 }
    while j >= lo && a[j] > pivot { j -= 1 }
    if i <= j { a[i], a[j] = a[j], a[i]; i += 1; j -= 1 }
  }
  guarded_hoare(a, lo, j)
  guarded_hoare(a, i, hi)
}

fn hoare(inout a: i64[n], lo: i64, hi: i64) {
  if lo >= hi { return }
  let pivot = a[(lo + hi) // 2]
  var i = lo
  var j = hi
  while i <= j {
    while a[i] < pivot { i += 1 }
    while a[j] > pivot { j -= 1 }
    if i <= j { a[i], a[j] = a[j], a[i]; i += 1; j -= 1 }
  }
  hoare(a, lo, j)
  hoare(a, i, hi)
}

fn split(inout a: i64[n], lo: i64, hi: i64) -> (j: i64) {
  let pivot = a[lo]
  var i = lo - 1
  j = hi + 1
  while true {
    i += 1
    while a[i] < pivot { i += 1 }
    j -= 1
    while a[j] > pivot { j -= 1 }
    if i >= j { return }
    let held = a[i]
    a[i] = a[j]
    a[j] = held
  }
}

fn classic(inout a: i64[n], lo: i64, hi: i64) {
  if lo >= hi { return }
  let last = split(a, lo, hi)
  classic(a, lo, last)
  classic(a, last + 1, hi)
}

fn transpose(a: f64[m, n], inout t: f64[n, m], top: i64, bottom: i64, left: i64, right: i64) {
  if bottom - top <= 2 && right - left <= 2 {
    do i in top..bottom, j in left..right { t[j, i] = a[i, j] }
  } else if bottom - top >= right - left {
    transpose(a, t, top, (top + bottom) // 2, left, right)
    transpose(a, t, (top + bottom) // 2, bottom, left, right)
  } else {
    transpose(a, t, top, bottom, left, (left + right) // 2)
    transpose(a, t, top, bottom, (left + right) // 2, right)
  }
}

fn multiply(a: i64[n, n], b: i64[n, n], inout c: i64[n, n], row: i64, column: i64, depth: i64, side: i64) {
  if side <= 4 {
    do i in row..row + side, j in column..column + side {
      do k in depth..depth + side { c[i, j] += a[i, k] * b[k, j] }
    }
    return
  }
  let half = side // 2
  multiply(a, b, c, row, column, depth, half)
  multiply(a, b, c, row, column + half, depth, half)
  multiply(a, b, c, row + half, column, depth, half)
  multiply(a, b, c, row + half, column + half, depth, half)
  multiply(a, b, c, row, column, depth + half, half)
  multiply(a, b, c, row, column + half, depth + half, half)
  multiply(a, b, c, row + half, column, depth + half, half)
  multiply(a, b, c, row + half, column + half, depth + half, half)
}

fn with_copies(inout a: i64[n], lo: i64, hi: i64) {
  if lo >= hi { return }
  let mid = (lo + hi) // 2
  with_copies(a, lo, mid)
  with_copies(a, mid + 1, hi)
  let left = a[lo:mid + 1]
  let right = a[mid + 1:hi + 1]
  var i, j: i64
  var k = lo
  while i < len(left) && j < len(right) {
    if left[i] <= right[j] { a[k] = left[i]; i += 1 } else { a[k] = right[j]; j += 1 }
    k += 1
  }
  while i < len(left) { a[k] = left[i]; i += 1; k += 1 }
}
"""
PLANNED = {"DOALL_INTERPRET": "scheduled,backward"}


def sorter(name):
    return f"{BOUNDS}{MORE}fn top(x: i64[n]) -> (a: i64[n]) {{ a = x; var tmp = x; {CALLS[name]} }}\n"


def explained(doall, source, entry):
    done = doall.command("explain", doall.write(source), "-e", entry)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", CALLS)
def test_sorts_fork_with_no_checks_and_sort(doall, name):
    text = explained(doall, sorter(name), "top")
    assert "task 2" in text
    assert "out of bounds" not in text
    assert "conflict" not in text
    x = np.random.default_rng(1).integers(0, 5000, 20000)
    result = doall.run(sorter(name), {"x": x}, "a", options=["-e", "top", "--grain", "100"])
    np.testing.assert_array_equal(result, np.sort(x))


@pytest.mark.parametrize(("entry", "tasks"), [("square_and_sum", 2), ("quadrants", 4), ("half_open", 2)])
def test_an_entry_point_with_unknown_bounds_forks(doall, entry, tasks):
    assert f"task {tasks}" in explained(doall, BOUNDS, entry)


def test_a_matrix_is_split_either_way(doall):
    assert explained(doall, BOUNDS + MORE, "transpose").count("task 2") == 2
    a = np.arange(63.0).reshape(7, 9)
    arguments = {"a": a, "t": np.zeros((9, 7)), "top": "0", "bottom": "7", "left": "0", "right": "9"}
    np.testing.assert_array_equal(doall.run(BOUNDS + MORE, arguments, "t", options=["-e", "transpose"]), a.T)


def test_a_product_by_quadrants_forks(doall):
    assert "task 4" in explained(doall, BOUNDS + MORE, "multiply")
    a, b, c = np.random.default_rng(2).integers(-9, 9, (3, 64, 64))
    arguments = {"a": a, "b": b, "c": c, "row": "0", "column": "0", "depth": "0", "side": "64"}
    result = doall.run(BOUNDS + MORE, arguments, "c", options=["-e", "multiply", "--grain", "100"])
    np.testing.assert_array_equal(result, c + a @ b)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("let pivot = a[lo]", "let pivot = a[lo] + 1"),
        ("a[j] = held", "a[j] = held - 1"),
        ("while a[i] < pivot { i += 1 }\n    j -= 1", "while a[i] <= pivot { i += 1 }\n    j -= 1"),
        ("var i = lo - 1\n  j =", "var i = lo\n  j ="),
    ],
)
def test_a_scan_that_nothing_stops_keeps_its_checks(doall, right, wrong):
    source = sorter("classic")
    assert right in source
    text = explained(doall, source.replace(right, wrong), "top")
    assert "task 2" not in text
    assert "out of bounds" in text


def halving(first, second, touch, group="if true"):
    return f"""fn walk(inout a: i64[n], lo: i64, hi: i64) {{
  if hi - lo < 4 {{
    {touch}
    return
  }}
  let mid = (lo + hi) // 2
  {group} {{
    walk(a, {first})
    walk(a, {second})
  }}
}}
fn main(inout a: i64[n], lo: i64, hi: i64) {{ walk(a, lo, hi) }}
"""


EACH = "do i in lo..hi { a[i] = 3 * a[i] + lo }"


@pytest.mark.parametrize(
    ("first", "second", "touch"),
    [
        ("lo, mid + 1", "mid, hi", EACH),
        ("lo, mid", "mid, hi", "do i in lo..hi + 1 { a[i] = 3 * a[i] + lo }"),
        ("lo, mid", "mid, hi", "var i = lo; while a[i] < 3 { a[i] = 7; i += 1 }"),
        ("lo, mid", "mid, hi", "a[lo * 4611686018427387904 * 4] = lo"),
    ],
)
def test_calls_that_may_meet_stay_in_order(doall, first, second, touch):
    assert "task 2" not in explained(doall, halving(first, second, touch), "main")


def test_bounds_may_be_narrow_integers(doall):
    source = halving("lo, mid", "mid, hi", "do i in lo..hi { a[i] = 3 * a[i] + i }")
    assert "task 2" in explained(doall, source.replace("lo: i64, hi: i64", "lo: i32, hi: i32"), "main")


def test_a_real_conflict_shows_both_accesses(doall):
    source = halving("lo, mid + 1", "mid, hi", EACH, "par")
    done = doall.start(source, {"a": np.arange(9), "lo": "0", "hi": "9"})
    assert done.returncode == 3
    assert "not independent" in done.stderr
    assert "before that" in done.stderr


@pytest.mark.parametrize("seed", range(12))
def test_random_recursions_agree_with_the_interpreter(doall, seed):
    pick = random.Random(seed).choice
    near = ["", "", "", " + 1", " - 1"]
    touch = pick(
        [
            f"do i in lo{pick(near)}..hi{pick(near)} {{ a[i] = 3 * a[i] + lo }}",
            f"var i = lo; while i < hi{pick(near)} {{ a[i{pick(near)}] = a[i] + hi; i += {pick([1, 2])} }}",
            f"var i = hi{pick(near)}; while i > lo {{ i -= 1; a[i] = 3 * a[i] + i }}",
        ]
    )
    source = halving(f"lo, mid{pick(near)}", f"mid{pick(near)}, hi", touch, pick(["par", "if true"]))
    for lo, hi in [(0, 12), (1, 11), (-1, 9), (3, 13), (9, 2), (2**63 - 3, 2**63 - 1)]:
        arguments = {"a": np.arange(12), "lo": str(lo), "hi": str(hi)}
        written = doall.start(source, arguments, mode="interp")
        planned = doall.start(source, arguments, mode="interp", env=PLANNED)
        assert written.returncode in (0, 3), written.stderr
        assert (planned.returncode, planned.stdout) == (written.returncode, written.stdout), (source, lo, hi)
