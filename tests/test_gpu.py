"""The GPU mapping gives right answers, by the kernels that it should, on any device."""

from collections import Counter

import gpu_programs
import numpy as np
import pytest
from conftest import ROOT, execute
from gpu_programs import CASES, EXACT, SMALL

# The ends of the names of the kernels that each case must launch.
KINDS = {
    "vectors": ["runs", "teams"],
    "rows": ["runs", "teams"],
    "busy rows": ["teams"],
    "segments": ["runs", "teams"],
    "tiles": ["runs", "tiles", "windows"],
    "pairs": ["pairs"],
    "histograms": ["bins"],
    "product": ["32x32", "64x64", "64x64_aligned", "128x128", "128x128_aligned", "teams"],
    "wide product": ["64x64", "64x64_aligned", "128x128_aligned"],
    "turned products": ["32x32", "64x64_aligned"],
    "triangles": ["32x32", "64x64_aligned"],
    "steps": ["total", "single"],
    "sorts": ["tiles", "scatter"],
}


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    library = tmp_path_factory.mktemp("counter") / "count_calls.so"
    source = ROOT / "tests" / "clients" / "count_calls.c"
    done = execute("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library)
    assert done.returncode == 0, done.stderr
    return {"LD_PRELOAD": library}


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_kernel(doall, counter, name):
    gpu_programs.check(doall, name, env=counter, under=["sh", "-c", '"$@" 2>>calls', "sh"])
    calls = (doall.folder / "calls").read_text()
    assert [kind for kind in KINDS[name] if f"_{kind} launch" not in calls] == []


@pytest.mark.parametrize(
    ("name", "shape", "tuning"),
    [
        ("segments", (70, 900), "run=8,team_runs=1"),
        ("tiles", (2, 40, 70), "group=64,tile_columns=16,tile_rows=8,stencil_points=3"),
        (
            "product",
            (260, 70, 68),
            "product_tiles=1,product_rows=256,product_columns=64,product_item_columns=16,product_slab=32",
        ),
        ("triangles", (269, 269), "product_tiles=1"),
        ("triangles", (140, 140), "product_tiles=64"),
        ("sorts", (1, 20_001), "sort_keys=19"),
    ],
)
def test_other_settings(doall, name, shape, tuning):
    gpu_programs.check(doall, name, [shape], tuning=tuning)


def test_results_repeat_bit_for_bit(doall):
    arguments = {"a": np.random.default_rng(1).normal(size=(2, 1101)).astype(np.float32)}
    settings = {"mode": "gpu", "env": {"DOALL_TUNING": SMALL}}
    first, second = (
        doall.run(gpu_programs.ROWS, arguments, CASES["rows"].results, options=["--threads", n], **settings)
        for n in (1, 2)
    )
    assert [array.tobytes() for array in first] == [array.tobytes() for array in second]


def test_built_in_sums_keep_their_accuracy(doall):
    source = """
    fn main(n: i64) -> (whole: f32, rows: f32[2], product: f32[8, 8]) {
      let x = [f32(0.1) for i in 0..2, j in 0..n]
      whole = sum(x)
      rows = sum(x, axis=1)
      product = [sum(x[0, p + i] * (x[1, p + j] * 10) for p in 0..60000) for i in 0..8, j in 0..8]
    }
    """
    n, tenth = 1 << 22, float(np.float32(0.1))
    settings = {"mode": "gpu", "env": {"DOALL_TUNING": SMALL}}
    whole, rows, product = doall.run(source, {"n": str(n)}, ["whole", "rows", "product"], **settings)
    np.testing.assert_allclose([whole / 2, *rows], n * tenth, rtol=1e-6)
    np.testing.assert_allclose(product, 60000 * tenth, rtol=4e-6)


@pytest.mark.parametrize("place", [0, 77, -1])
def test_a_failing_item_still_reaches_its_barriers(doall, place):
    gpu_programs.check_failure(doall, place)


@pytest.mark.parametrize(
    ("name", "shape"), [("histograms", (300, 5000)), ("vectors", (517,)), ("wide product", (66, 18, 70))]
)
def test_nvidia_paths_or_the_portable_ones_after_a_failed_probe(doall, name, shape):
    gpu_programs.check(doall, name, [shape], env={"DOALL_NVIDIA": "atomics,shuffles,mma"})


@pytest.mark.parametrize(("word", "env"), [("wait", {}), ("transfer", EXACT)])
def test_time_loop_neither_waits_nor_transfers(doall, counter, word, env):
    counts = []
    for steps in ("2", "12"):
        arguments = {**CASES["steps"].arguments((700,)), "steps": steps}
        done = doall.start(
            gpu_programs.STEPS,
            arguments,
            mode="gpu",
            env={**env, **counter, "DOALL_TUNING": SMALL},
        )
        assert done.returncode == 0, done.stderr
        counts.append(Counter(done.stderr.split()))
    assert counts[0]["launch"] < counts[1]["launch"]
    assert counts[0][word] == counts[1][word]


def test_time_loop_that_the_host_steers(doall):
    source = """
    fn main(inout u: i64[n], inout total: i64, limit: i64) -> (steps: i64, head: i64) {
      while steps < 50 {
        total += sum(u)
        let count = total % n + 1
        head = sum(u[:count])
        assert(head >= 0, "negative")
        if total > limit { return }
        doall i in 0..n { u[i] += head % 7 + i % 2 }
        steps += 1
      }
    }
    """
    results = ["u", "total", "steps", "head"]
    for limit in ("9000", "1000000000"):
        arguments = {"u": np.arange(70), "total": "5", "limit": limit}
        expected = doall.run(source, arguments, results, mode="interp")
        for got, wanted in zip(doall.run(source, arguments, results, mode="gpu"), expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
    done = doall.start(source, {**arguments, "u": np.arange(70) - 30}, mode="gpu")
    assert (done.returncode, "negative" in done.stderr) == (3, True)


def test_large_arrays_pass_through_pinned_memory(doall):
    source = "fn main(inout x: i32[n]) -> i32 { x += 1; x[3] = x[n - 1]; return x[4] }"
    x = np.arange(2_500_001, dtype=np.int32)
    got, element = doall.run(source, {"x": x}, ["x", "result"], mode="gpu", env=EXACT)
    expected = x + 1
    expected[3] = expected[-1]
    np.testing.assert_array_equal(got, expected)
    assert element == 5
