"""Very many calls through the C API, from one thread and from eight."""

from conftest import BUILD, ROOT, execute

# A leak of the smallest allocation in each call would be three times this.
SLACK_BYTES = 1 << 20


def test_memory_stays_flat():
    done = execute(BUILD / "tests" / "load_test", 100_000, env={"MALLOC_ARENA_MAX": 1})
    assert done.returncode == 0, done.stderr
    resident = {moment: int(size) for moment, size in map(str.split, done.stdout.splitlines())}
    assert resident["called"] - resident["warm"] < SLACK_BYTES
    assert resident["threads_called"] - resident["threads_warm"] < 8 * SLACK_BYTES


def test_threads_do_not_race(tmp_path):
    """The runtime and the cache are built again for ThreadSanitizer. The compiler shares nothing."""
    sources = [
        ROOT / "tests" / "c" / "load_test.c",
        *ROOT.glob("runtime/**/*.c"),
        *ROOT.glob("kernels/driver/*.c"),
    ]
    flags = [
        "-fsanitize=thread",
        "-D_GNU_SOURCE",
        "-DCL_TARGET_OPENCL_VERSION=120",
        '-DDOALL_VERSION="0"',
        "-w",
    ]
    archives = [BUILD / "kernels" / "libdoall.a", BUILD / "frontend" / "libdoall_frontend.a"]
    libraries = ["-lOpenCL", "-lisl", "-lgmp", "-ljansson", "-lm"]
    program = tmp_path / "load_test"
    built = execute(
        "gcc", *flags, f"-I{ROOT}", f"-I{ROOT}/include", *sources, *archives, *libraries, "-o", program
    )
    assert built.returncode == 0, built.stderr
    done = execute("setarch", "-R", program, 4000)
    assert (done.returncode, done.stderr) == (0, "")
