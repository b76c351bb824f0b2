"""The cache, and machines on which something is missing or broken."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.quick

SQUARE = "const K = 0\nfn square(x: i64) -> i64 { return x * x + K }"


def square(doall, *options, **env):
    """Run with a cache of the test's own."""
    env = {"DOALL_CACHE_DIR": doall.folder / "cache", "CC": None, **env}
    return doall.command("run", "program.doall", "x=7", *options, env=env)


@pytest.fixture(autouse=True)
def source(doall):
    doall.write(SQUARE)


def entries(doall):
    return sorted((doall.folder / "cache" / "host").iterdir())


def test_cache_is_reused_and_private(doall):
    assert square(doall).stdout == "result = 49\n"
    (entry,) = entries(doall)
    first = entry.stat()
    assert square(doall).stdout == "result = 49\n"
    assert (entry.stat().st_ino, entry.stat().st_mtime_ns) == (first.st_ino, first.st_mtime_ns)
    assert entry.parent.stat().st_mode & 0o077 == 0


def test_cache_tells_builds_apart(doall):
    assert square(doall).stdout == "result = 49\n"
    assert square(doall, "-D", "K=1").stdout == "result = 50\n"
    assert square(doall, "--strict-fp").stdout == "result = 49\n"
    assert square(doall, CC="cc -g").stdout == "result = 49\n"
    assert len(entries(doall)) == 4


@pytest.mark.parametrize("kept", [0, 100, 5000])
def test_damaged_entry_is_rebuilt(doall, kept):
    square(doall)
    (entry,) = entries(doall)
    os.truncate(entry, kept)
    assert square(doall).stdout == "result = 49\n"
    assert entry.stat().st_size > kept


def test_cache_is_filled_concurrently(doall):
    with ThreadPoolExecutor(4) as pool:
        assert [done.stdout for done in pool.map(square, [doall] * 4)] == ["result = 49\n"] * 4
    assert len(entries(doall)) == 1


def test_unusable_cache_gives_way_to_temporary_files(doall):
    done = square(doall, DOALL_CACHE_DIR=doall.folder / "program.doall" / "cache", TMPDIR=doall.folder)
    assert done.stdout == "result = 49\n"
    assert list(doall.folder.glob("doall-*/host/*"))


def test_cache_that_others_can_write_is_avoided(doall):
    folder = doall.folder / "cache" / "host"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert square(doall, TMPDIR=doall.folder).stdout == "result = 49\n"
    assert entries(doall) == []


def test_awkward_paths_stay_text(doall):
    name = "-a \"b\" $(c) 'd' %s\\.doall"
    shutil.copy(doall.folder / "program.doall", doall.folder / name)
    done = doall.command("run", "--", name, "x=7", env={"DOALL_CACHE_DIR": "-my $cache; here"})
    assert done.stdout == "result = 49\n"


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"CC": "absent-cc"}, "cannot find the C compiler `absent-cc`"),
        ({"CC": "false"}, "failed on the generated"),
    ],
)
def test_no_c_compiler(doall, env, words):
    done = square(doall, **env)
    assert done.returncode == 4
    assert words in done.stderr
    assert "help:" in done.stderr
    assert square(doall, "--device", "interp", **env).stdout == "result = 49\n"


def test_no_platform(doall):
    (doall.folder / "vendors").mkdir()
    env = {"OCL_ICD_VENDORS": doall.folder / "vendors", "OCL_ICD_FILENAMES": None, "CC": "absent-cc"}
    for done in (square(doall, **env), doall.command("devices", env=env)):
        assert done.returncode == 4
        assert "no OpenCL platform" in done.stderr
        assert "pocl-opencl-icd" in done.stderr
    assert doall.command("check", "program.doall", env=env).returncode == 0
    assert square(doall, "--device", "interp", **env).stdout == "result = 49\n"


def test_no_such_device(doall):
    done = square(doall, DOALL_DEVICE="abacus")
    assert done.returncode == 4
    assert "no device matches `abacus`" in done.stderr


def test_full_standard_output(doall):
    with open("/dev/full", "w") as full:
        done = doall.command("run", "program.doall", "x=7", "--device=interp", stdout=full)
    assert done.returncode == 2
    assert "standard output" in done.stderr


@pytest.mark.parametrize(
    ("source", "arguments", "status", "words"),
    [
        ("fn f( {", {}, 1, "program.doall:1:7: error: "),
        ("fn f(a: f32[n], b: f32[n]) {}", {"a": "zeros:2", "b": "zeros:3"}, 3, "program.doall:1:"),
        ("fn f(n: i64) -> (a: f64[n]) {}", {"n": "1e14"}, 3, "f64[100000000000000] of 800000000000000 bytes"),
        ("fn f(n: i64) -> (a: f64[n, n]) {}", {"n": "1e14"}, 3, "overflows"),
        ("fn f(a: f64[n]) {}", {"a": "zeros:1e14"}, 3, "too little memory"),
        ("const K = 1", {}, 2, "no function"),
    ],
)
def test_exit_statuses(doall, source, arguments, status, words):
    done = doall.start(source, arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr


def test_array_beyond_the_device_limit(doall):
    """A loop is streamed, but a sort needs all of its array on the device."""
    source = "fn f(n: i64) -> u8[n] { var a: u8[n]; doall i in 0..n { a[i] = u8(i) }; return sort(a) }"
    options = ["--device", "pocl"]
    done = doall.start(source, {"n": "3e6"}, mode="cpu", options=options, env={"DOALL_DEVICE_BYTES": 10**7})
    assert done.returncode == 3
    assert "needs 3000000 bytes of one array, which is too large" in done.stderr
