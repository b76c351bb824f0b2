"""Loops whose vectors need masks, shuffles or many lanes, at every length around a vector's."""

import json

import numpy as np
import pytest

SOURCE = """
type element = i32

fn work(n: i64) -> (digest: i64) {
  let pairs = [element(i * 7 + i * i % 5) for i in 0..2 * n]
  var triples = [element(3 * i + d * d) for i in 0..n, d in 0..3]
  var quads: element[n, 4]
  var ring = [element(i % 11) for i in 0..2 * n]
  var steps: element[n]
  doall i in 0..n {
    quads[i, 1] = pairs[2 * i + 1] - triples[i, 2]
    if pairs[2 * i] > triples[i, 0] { triples[i, 1] += pairs[2 * i] + quads[i, 3] }
  }
  doall i in 0..2 * n by 2 { ring[i] += ring[(i + 1) % (2 * n)] - pairs[(i + n + 3) % (2 * n)] }
  doall i in 0..n {
    var x = element(i % 23)
    while x > 1 { x -= 2; steps[i] += 1 }
  }
  doall i in 0..n {
    digest += (i + 1) * (i64(quads[i, 0]) + 3 * i64(quads[i, 1]) + 5 * i64(sum(triples[i])))
    digest += (i + 2) * (i64(ring[2 * i]) + 7 * i64(ring[2 * i + 1]) + 11 * i64(steps[i]))
  }
}

fn main(lengths: i64[m]) -> (digests: i64[m]) {
  var at = 0
  while at < m {
    digests[at] = work(lengths[at])
    at += 1
  }
}
"""

ISING = """
fn sweep(inout spin: i8[n, n], colour: i64) {
  assert(n % 2 == 0 && colour >= 0 && colour < 2)
  doall i in 0..n, j in (i + colour) % 2..n by 2 {
    let around = spin[(i - 1) % n, j] + spin[(i + 1) % n, j] + spin[i, (j - 1) % n] + spin[i, (j + 1) % n]
    if spin[i, j] * around <= 0 { spin[i, j] = -spin[i, j] }
  }
}
"""


@pytest.mark.parametrize("element", ["u8", "i16", "f32", "f64"])
def test_every_length(doall, element):
    lengths = {"lengths": np.array([*range(70), 127, 128, 129, 300, 1001])}
    options = ["-D", f"element={element}"]
    expected = doall.run(SOURCE, lengths, "digests", mode="interp", options=options)
    assert np.array_equal(doall.run(SOURCE, lengths, "digests", mode="cpu", options=options), expected)


@pytest.mark.quick
def test_a_periodic_chessboard_needs_an_even_side(doall):
    def verdicts(source):
        report = json.loads(doall.command("explain", doall.write(source), "--json").stdout)
        return {loop["verdict"] for loop in report["loops"]}

    assert verdicts(ISING) == {"proved"}
    any_side = ISING.replace("n % 2 == 0 && ", "")
    assert verdicts(any_side) == {"checked"}
    done = doall.start(any_side, {"spin": np.zeros((5, 5), np.int8), "colour": "0"}, mode="interp")
    assert done.returncode == 3


def test_a_periodic_chessboard(doall, mode):
    spin = np.random.default_rng(1).choice(np.array([-1, 1], np.int8), (150, 150))
    around = sum(np.roll(spin, step, axis) for step in (-1, 1) for axis in (0, 1))
    flips = (np.indices(spin.shape).sum(axis=0) % 2 == 1) & (spin * around <= 0)
    got = doall.run(ISING, {"spin": spin, "colour": "1"}, "spin", mode=mode)
    assert np.array_equal(got, np.where(flips, -spin, spin))
