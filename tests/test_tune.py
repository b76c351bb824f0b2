"""`doall tune`, and how its winners are found again. No test depends on which candidate is the fastest."""

import json
import sys

import numpy as np
import pytest
from conftest import BUILD, execute

# The last bits of this sum depend on how it is shared among work-items.
TOTAL = "fn total(x: f32[n]) -> (s: f32) { doall i in 0..n { s += x[i] } }"
WINNER = "group=64,run=1,busy_groups=4"
PRODUCT = "fn product(a: f32[m, k], b: f32[k, n]) -> (c: f32[m, n]) { c = a @ b }"


@pytest.fixture
def cache(tmp_path):
    """A cache of its own for the tunings, with PoCL's work shared as usual."""
    return {"DOALL_CACHE_DIR": tmp_path / "cache", "POCL_CACHE_DIR": BUILD / "test-cache" / "pocl"}


def store(doall, settings, cache):
    done = execute(BUILD / "tests" / "tune_test", doall.write(TOTAL), settings, cwd=doall.folder, env=cache)
    assert done.returncode == 0, done.stderr


@pytest.mark.quick
def test_search_duels_and_comparisons():
    done = execute(BUILD / "tests" / "tune_test")
    assert done.returncode == 0, done.stderr


@pytest.mark.quick
def test_build_finds_a_tuning_and_ignores_others(doall, cache):
    def code(source=TOTAL, *options, **settings):
        words = ["--emit", "ir", "--mapping", "gpu", "-o", "-", *options]
        done = doall.command("build", doall.write(source), *words, env=cache | settings)
        assert done.returncode == 0, done.stderr
        return done.stdout

    standard, tuned = code(), code(DOALL_TUNING=WINNER)
    others = [(TOTAL.replace("x[i]", "2 * x[i]"),), (TOTAL.replace("f32", "i32"),), (TOTAL, "--strict-fp")]
    before = [code(*other) for other in others]
    store(doall, WINNER, cache)
    assert code() == code(f"{TOTAL} # A comment.\nfn unused() {{}}", "-e", "total") == tuned != standard
    assert [code(*other) for other in others] == before
    assert code(DOALL_TUNING="") == standard

    (entry,) = (cache["DOALL_CACHE_DIR"] / "tunings").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"run=1", b"run=2"))
    assert code() == standard
    for stale in ("group=33", "retired=1", "group=32,tile_columns=128"):
        store(doall, stale, cache)
        assert code() == standard


def test_run_and_python_find_a_tuning(doall, cache):
    def total(**settings):
        return doall.run(TOTAL, {"x": x}, "s", mode="gpu", env=cache | settings)

    x = np.random.default_rng(1).normal(size=100_000).astype("f4")
    standard, tuned = total(), total(DOALL_TUNING=WINNER)
    store(doall, WINNER, cache)
    assert total() == tuned != standard
    if "DOALL_SANITIZE:BOOL=ON" not in (BUILD / "CMakeCache.txt").read_text():
        text = "import doall, numpy\nm = doall.load('program.doall', mapping='gpu')\n"
        text += "print(m.total(numpy.load('x.npy')))"
        done = execute(
            sys.executable, "-c", text, cwd=doall.folder, env=cache | {"PYTHONPATH": BUILD / "python"}
        )
        assert np.float32(done.stdout) == tuned, done.stderr


def test_tune_tries_candidates_and_stores_only_a_winner(doall, cache):
    a, b = np.random.default_rng(2).random((2, 70, 70), "f4")
    options = ["--budget", "8", "--json", "-o", "c=c.npy"]
    done = doall.start(PRODUCT, {"a": a, "b": b}, verb="tune", mode="cpu", options=options, env=cache)
    assert done.returncode == 0, done.stderr
    outcome, progress = json.loads(done.stdout), done.stderr.splitlines()
    assert progress[0].endswith("defaults")
    assert len(progress) == 1 + outcome["candidates"]
    assert all("no faster" in line or "best so far" in line for line in progress[1:])
    assert outcome["candidates"] > 0 or not outcome["finished"]
    stored = [
        entry.read_bytes().split(b"\0")[0].decode() for entry in cache["DOALL_CACHE_DIR"].glob("tunings/*")
    ]
    assert stored == ([outcome["settings"]] if outcome["settings"] else [])
    np.testing.assert_allclose(np.load(doall.folder / "c.npy"), a @ b, rtol=1e-5)


@pytest.mark.parametrize(
    "settings", ["cpu_depth=25,cpu_panels=1,cpu_task_rows=256", "cpu_depth=200,cpu_vectors=2"]
)
def test_products_are_right_with_other_tiles(doall, settings):
    random = np.random.default_rng(3)
    a, b = (random.integers(-3, 4, shape).astype("f4") for shape in ((301, 811), (811, 203)))
    got = doall.run(PRODUCT, {"a": a, "b": b}, "c", mode="cpu", env={"DOALL_TUNING": settings})
    assert np.array_equal(got, a @ b)


@pytest.mark.quick
def test_tune_with_nothing_to_tune_and_with_mistakes(doall, cache):
    source = "fn pick(x: i64[n], i: i64) -> i64 { return x[i] }"

    def tune(index, *options, **settings):
        return doall.start(
            source, {"x": "[1]", "i": index}, verb="tune", options=options, env=cache | settings
        )

    assert "no tile or work-group sizes" in tune("0").stdout
    assert "no tile or work-group sizes" in tune("0", "--device", "interp").stdout
    assert tune("1").returncode == 3
    assert [tune("0", "--budget", budget).returncode for budget in ("0", "-1", "soon", "inf")] == [2] * 4
    assert "DOALL_TUNING" in tune("0", DOALL_TUNING="group=3").stderr
