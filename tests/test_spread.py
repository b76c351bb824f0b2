"""Several devices, streaming and MPI give the interpreter's results, and move little."""

import dataclasses
import json
import sys

import numpy as np
import programs
import pytest
from built import SANITIZED
from conftest import BUILD, MODES, ROOT, execute

from bench import cluster, harness

SOURCE = ROOT / "tests" / "spread.doall"
THERMAL = ROOT / "samples" / "thermal.doall"
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
# The device then has memory of its own, as a GPU has.
APART = {"DOALL_BUFFERS": "exact"}
# Open MPI asks for these. MPICH's processes still hold memory when they end.
LAUNCHER = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "LSAN_OPTIONS": "detect_leaks=0",
}


def mpirun(ranks):
    return ["timeout", "120", "mpirun", "-n", str(ranks)]


def on_ranks(doall, ranks, *words, env=None, under=()):
    return doall.command(*words, "--mpi", under=[*mpirun(ranks), *under], env={**LAUNCHER, **(env or {})})


def printed(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def words_for(doall, entry, n):
    np.save(doall.folder / "to.npy", np.random.default_rng(n).permutation(n))
    arguments = {
        "stencils": [f"a=random:{n}x5:0..1000", "steps=3"],
        "folds": [f"x=random:{n}:0..1000"],
        "unsplit": [f"x=random:{n}:0..1000", "to=to.npy"],
    }
    return ["run", SOURCE, "-e", entry, *arguments[entry], "--json"]


def interpreted(doall, words):
    return printed(doall.command(*words, *MODES["interp"]))


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_program_gives_the_same_results_on_one_to_four_ranks(doall, name):
    program = programs.PROGRAMS[name]
    expected = programs.run(doall, program, *MODES["interp"])
    for ranks in range(1, 5):
        got = programs.run(doall, program, "--mpi", under=mpirun(ranks), env=LAUNCHER)
        assert program.agrees(got, expected), ranks


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_program_with_fewer_rows_than_places(doall, name):
    """Devices are split as ranks are, and start faster."""
    program = programs.PROGRAMS[name]
    sizes = {key: (0, 0, min(size[2], 3)) for key, size in program.values.items() if isinstance(size, tuple)}
    program = dataclasses.replace(program, values={**program.values, **sizes})
    expected = programs.run(doall, program, *MODES["interp"])
    assert program.agrees(programs.run(doall, program, "--device", "0,0,0,0"), expected)


@pytest.mark.parametrize("entry", ["stencils", "folds", "unsplit"])
def test_any_size_on_ranks(doall, entry):
    for ranks, n in [(4, 0), (4, 1), (4, 3), (3, 50)]:
        words = words_for(doall, entry, n)
        assert printed(on_ranks(doall, ranks, *words)) == interpreted(doall, words), n


@pytest.mark.parametrize("mapping", ["cpu", "gpu"])
@pytest.mark.parametrize("entry", ["stencils", "folds", "unsplit"])
def test_kernels_on_several_devices(doall, entry, mapping):
    for n, devices, env in [(1, "0,1", APART), (700, "0,1", {}), (701, "0,1,0", APART)]:
        words = words_for(doall, entry, n)
        done = doall.command(*words, *MODES[mapping], "--device", devices, env={**TWO_DEVICES, **env})
        assert printed(done) == interpreted(doall, words), n


@pytest.mark.parametrize("mapping", ["cpu", "gpu"])
@pytest.mark.parametrize("entry", ["stencils", "folds"])
def test_streaming_through_a_small_device(doall, entry, mapping):
    words = words_for(doall, entry, 100_000 if entry == "folds" else 20_000)
    expected = interpreted(doall, words)
    small = {"DOALL_DEVICE_BYTES": 1 << 20, **APART}
    assert printed(doall.command(*words, *MODES[mapping], env=small)) == expected
    assert printed(on_ranks(doall, 2, *words, *MODES[mapping], env=small)) == expected


def test_streaming_beyond_the_largest_buffer_prints_once(doall):
    """With this limit PoCL's largest buffer has 256 MiB."""
    n = 270_000_000
    period = np.arange(251, dtype=np.uint8)
    terms = (np.roll(period, 1) ^ np.roll(period, -1)).astype(np.int64)
    whole, rest = divmod(n - 1, 251)
    total = whole * terms.sum() + terms[:rest].sum() - terms[0]
    done = doall.command("run", SOURCE, "-e", "grow", f"n={n}", env={"POCL_MEMORY_LIMIT": 1})
    assert printed(done) == f"once\nresult = {total}\n"


def test_product_streams_its_rows_or_runs_on_the_host(doall):
    source = (ROOT / "samples" / "matmul.doall").read_text()
    random = np.random.default_rng(3)
    for rows, inner, columns in [(60000, 40, 50), (70, 1500, 1500)]:
        a, b = random.random((rows, inner), np.float32), random.random((inner, columns), np.float32)
        small = {"DOALL_DEVICE_BYTES": 1 << 25, **APART}
        c = doall.run(source, {"a": a, "b": b}, "c", options=["--threads", "2"], env=small)
        np.testing.assert_allclose(c, a @ b, rtol=1e-4)


def test_argument_is_changed_once_when_streaming_starts_late(doall):
    words = ["run", SOURCE, "-e", "late", "x=[1,2,3]", "size=100000"]
    done = doall.command(*words, *MODES["cpu"], env={"DOALL_DEVICE_BYTES": 1 << 20})
    assert printed(done) == interpreted(doall, words)


@pytest.mark.quick
def test_program_that_fits_knows_nothing_of_splitting(doall):
    done = doall.command("run", SOURCE, "-e", "grow", "n=10", env={"DOALL_DUMP": "host"})
    assert "doall_body" in done.stderr
    assert "->spread->" not in done.stderr


def test_stencil_sends_only_its_halo(doall):
    def sent(rows, columns, steps):
        grids = [f"{name}=random:{rows}x{columns}" for name in ("temperature", "power")]
        done = on_ranks(doall, 3, "bench", THERMAL, *grids, f"steps={steps}", "--runs", "1", "--json")
        report = json.loads(printed(done))
        assert report["places"] == 3
        return report["bytes_sent"]

    # Each of the two borders is crossed by one row in each direction.
    assert sent(30, 10, 5) == sent(300, 10, 5) == 5 * 4 * 10 * 4


@pytest.mark.skipif(SANITIZED, reason="the sanitizers have memory of their own")
def test_each_rank_holds_reads_and_writes_only_its_share(doall):
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], close_fds=False); "
    measure += "sys.stdout.write(f'{r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss * 1024}\\n')"

    def peak(ranks, n):
        np.save(doall.folder / "t.npy", np.random.default_rng(1).random((n, n), np.float32))
        words = ["run", THERMAL, "temperature=t.npy", f"power=random:{n}x{n}", "steps=2", *MODES["cpu"]]
        words += ["-o", f"temperature={ranks}.npy"]
        done = on_ranks(doall, ranks, *words, under=[sys.executable, "-c", measure])
        return max(map(int, printed(done).split()))

    peak(1, 8)
    fixed, n = peak(3, 8), 4096
    assert peak(3, n) - fixed <= 1.3 * (3 * n * n * 4) / 3
    peak(1, n)
    np.testing.assert_allclose(np.load(doall.folder / "3.npy"), np.load(doall.folder / "1.npy"), rtol=1e-5)


def test_every_kind_of_file_and_long_results(doall):
    a = np.random.default_rng(2).integers(0, 100, (300, 5))
    np.save(doall.folder / "converted.npy", a.astype(">i2"))
    np.save(doall.folder / "fortran.npy", np.asfortranarray(a))
    np.savez(doall.folder / "archive.npz", a=a)
    np.savetxt(doall.folder / "table.csv", a, "%d", ",")
    for name in ("converted.npy", "fortran.npy", "archive.npz", "table.csv"):
        words = [
            "run",
            SOURCE,
            "-e",
            "stencils",
            f"a={name}",
            "steps=1",
            "-o",
            "ring=ring.csv",
            "-o",
            "turned=t.npy",
        ]
        outputs = [doall.folder / "ring.csv", doall.folder / "t.npy"]
        expected = interpreted(doall, words), [path.read_bytes() for path in outputs]
        for path in outputs:
            path.unlink()
        assert (printed(on_ranks(doall, 3, *words)), [path.read_bytes() for path in outputs]) == expected


@pytest.mark.parametrize(
    ("words", "status", "says", "prints"),
    [
        (["at=[0,1,2,3,4,9]"], 3, "the index 9 is out of bounds", "before\n"),
        (["at=[9,1,2,3,4,9]", "--mapping", "cpu"], 3, "the index 9 is out of bounds", "before\n"),
        (["at=[0]"], 3, "the length of `at` is 1", ""),
        (["at=fraction.npy"], 2, "at flat index 5", ""),
        (["at=[0,1,2,3,4,5]", "--unknown"], 2, "no option `--unknown`", ""),
        (["at=[0,1,2,3,4,5]", "--device", "0,99"], 4, "no device matches `99`", ""),
    ],
)
def test_error_on_any_rank_ends_all_with_one_message(doall, words, status, says, prints):
    np.save(doall.folder / "fraction.npy", [0, 1, 2, 3, 4, 0.5])
    done = on_ranks(doall, 3, "run", SOURCE, "-e", "gather", "x=zeros:6", *words, "-o", "z=z.npy")
    assert (done.returncode, done.stdout) == (status, prints)
    assert done.stderr.count("error: ") == done.stderr.count(says) == 1
    assert [path.name for path in doall.folder.iterdir()] == ["fraction.npy"]


def test_host_waits_for_a_kernel_that_writes_through_a_window(doall):
    source = """fn main(n: i64) -> i64 {
      var x: i64[n]
      doall i in 0..n { x[i] = sum((i + k) % 7 for k in 0..500) }
      return x[n - 1]
    }"""
    result = doall.run(source, {"n": "100000"}, options=["--stream"])
    assert result == sum((99999 + k) % 7 for k in range(500))


def test_error_on_the_second_device(doall):
    words = ["run", SOURCE, "-e", "gather", "x=zeros:4", "at=[0,1,2,9]", "--device", "0,1"]
    done = doall.command(*words, env=TWO_DEVICES)
    assert (done.returncode, done.stdout, done.stderr.count("error: ")) == (3, "before\n", 1)


@pytest.mark.skipif(SANITIZED, reason="Python cannot load an extension that was built with sanitizers")
def test_python_splits_and_streams_arrays_of_its_own():
    script = f"""
import doall, numpy as np
def results(device):
    module = doall.load({str(SOURCE)!r}, device=device)
    a, at = np.arange(150000).reshape(-1, 5) % 997, doall.to_device(np.arange(9)[::-1], device=device)
    return [*module.stencils(a, 3), a, *(value.numpy() for value in module.gather(at, at))]
for device in ("0,1", "0"):
    assert all(map(np.array_equal, results(device), results("interp"))), device
"""
    env = {**TWO_DEVICES, **APART, "DOALL_DEVICE_BYTES": 1 << 22, "PYTHONPATH": BUILD / "python"}
    printed(execute(sys.executable, "-c", script, env=env))


def test_interpreter_runs_whole_on_every_rank(doall):
    words = words_for(doall, "unsplit", 9)
    assert printed(on_ranks(doall, 2, *words, *MODES["interp"])) == interpreted(doall, words)


@pytest.mark.quick
def test_missing_library_is_explained(doall):
    done = doall.command("run", SOURCE, "--mpi", env={"DOALL_MPI_LIBRARY": doall.folder / "none.so"})
    assert done.returncode == 4
    assert "install MPICH or Open MPI" in done.stderr


def test_built_executable_splits_and_streams(doall):
    printed(doall.command("build", SOURCE, "-e", "grow", "--mapping", "cpu", "-o", "grow"))
    expected = interpreted(doall, ["run", SOURCE, "-e", "grow", "n=500000"])
    command = [doall.folder / "grow", "n=500000"]
    assert printed(execute(*mpirun(3), *command, "--mpi", env=LAUNCHER)) == expected
    assert printed(execute(*command, "--device", "0,1", env=TWO_DEVICES)) == expected
    assert printed(execute(*command, env={"DOALL_DEVICE_BYTES": 1 << 20})) == expected


@pytest.mark.quick
def test_explain_says_what_is_split_and_sent(doall):
    def account(entry):
        splits = json.loads(printed(doall.command("explain", SOURCE, "-e", entry, "--mpi", "--json")))[
            "splits"
        ]
        return {(split["how"], array["name"], array["part"]) for split in splits for array in split["arrays"]}

    assert account("gather") >= {("split", "x", "whole"), ("split", "at", "block"), ("split", "y", "halo")}
    assert account("folds") >= {("split", "counts", "merged"), ("in turn", "running", "partial")}
    assert ("everywhere", "chain", "rows") in account("unsplit")
    assert "is sent the halo" in printed(doall.command("explain", THERMAL, "--device", "0,1"))


def test_peers_of_the_cluster_suite_agree(doall):
    for case in cluster.cases("tiny"):
        inputs = case.inputs()
        words = harness.doall_words(case, harness.save_inputs(inputs, doall.folder), doall.folder)
        interpreted(doall, ["run", *words])
        _, result = case.peers[cluster.BY_HAND](inputs)
        np.testing.assert_allclose(result, harness.load_results(case, doall.folder), rtol=1e-4)
