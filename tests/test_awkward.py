"""Caches that cannot be trusted, and paths and names that must stay text in `run` and in `build`."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import execute

SOURCE = """import "part.doall"
fn main(x: f32[n]) -> (y: f32[n]) { doall i in 0..n { y[i] = x[i] * K } }
"""
ANSWER = "y = [3.0, 6.0]\n"


@pytest.fixture
def run(doall):
    doall.write(SOURCE)
    (doall.folder / "part.doall").write_text("const K = 3")

    def with_own_cache(*words, under=(), **env):
        env = {
            "DOALL_CACHE_DIR": doall.folder / "cache",
            "POCL_CACHE_DIR": None,
            "TMPDIR": doall.folder,
            **env,
        }
        return doall.command("run", "program.doall", "x=[1,2]", *words, env=env, under=under)

    return with_own_cache


def entries(doall):
    return [path for path in (doall.folder / "cache").rglob("*") if path.is_file()]


def flip_middle(contents):
    middle = len(contents) // 2
    return (
        contents[:middle]
        + bytes(byte ^ 0xFF for byte in contents[middle : middle + 64])
        + contents[middle + 64 :]
    )


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda contents: contents[: len(contents) // 2], flip_middle],
    ids=["emptied", "cut", "flipped"],
)
def test_every_entry_is_damaged(doall, run, damage):
    assert run("--mapping", "cpu").stdout == ANSWER
    for path in entries(doall):
        path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        done = run("--mapping", "cpu")
        assert done.stdout == ANSWER, done.stderr


def test_entries_that_change_places_are_not_believed(doall, run):
    assert run().stdout == ANSWER
    assert run("-D", "K=4").stdout == "y = [4.0, 8.0]\n"
    for kind in ("modules", "host"):
        one, other = (doall.folder / "cache" / kind).iterdir()
        first = one.read_bytes()
        one.write_bytes(other.read_bytes())
        other.write_bytes(first)
        assert run().stdout == ANSWER
        assert run("-D", "K=4").stdout == "y = [4.0, 8.0]\n"


def test_a_read_only_cache(doall, run):
    assert run("--mapping", "cpu").stdout == ANSWER
    cache = doall.folder / "cache"
    for path in [cache, *cache.rglob("*")]:
        path.chmod(0o500)
    # Permissions bind root only once it has given up the right to ignore them.
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = run("--mapping", "cpu", "-D", "K=4", under=bound)
    assert done.stdout == "y = [4.0, 8.0]\n", done.stderr


def test_writers_and_trimmers_at_once(run):
    def one(factor):
        return run("--mapping", "cpu", "-D", f"K={factor}", DOALL_CACHE_MEGABYTES=0)

    factors = [2, 2, 4, 4]
    with ThreadPoolExecutor(len(factors)) as pool:
        for factor, done in zip(factors, pool.map(one, factors), strict=True):
            assert done.stdout == f"y = [{factor}.0, {2 * factor}.0]\n", done.stderr


def test_the_cache_is_private_whatever_the_umask(doall, run):
    assert run("--mapping", "cpu", under=["sh", "-c", 'umask 0 && exec "$@"', "sh"]).stdout == ANSWER
    cache = doall.folder / "cache"
    assert {stat.S_IMODE(path.stat().st_mode) for path in [cache, *cache.iterdir()] if path.is_dir()} == {
        0o700
    }


AWKWARD = "-a \"b\" 'c' $(touch d) `e`;%s%n\\ *\n#é??"


def test_paths_stay_text(doall):
    """The source, its folder, the data, the outputs, the cache and $TMPDIR all have such names."""
    home = doall.folder / AWKWARD
    home.mkdir()
    source, data, program = f"{AWKWARD}/{AWKWARD}.doall", f"{AWKWARD}.npy", f"{AWKWARD}.exe"
    (doall.folder / source).write_text(SOURCE.replace("x[i] * K", "x[i + n - 2] * K"))
    (home / "part.doall").write_text("const K = 3")
    np.save(doall.folder / data, np.float32([1, 2]))
    env = {"DOALL_CACHE_DIR": home / "cache", "POCL_CACHE_DIR": None, "TMPDIR": home}
    for words in (["--emit", "exe", "-o", program], ["--emit", "opencl", "-o", f"{AWKWARD}.cl"]):
        done = doall.command("build", *words, "--", source, env=env)
        assert done.returncode == 0, done.stderr
    for start in ([doall.path, "run", "--mapping", "cpu", "--", source], [doall.folder / program]):
        done = execute(*start, f"x={data}", cwd=doall.folder, env=env)
        assert done.stdout == ANSWER, done.stderr
        done = execute(*start, "x=[1,2,3]", cwd=doall.folder, env=env)
        assert done.returncode == 3
        assert "$(touch d) `e`;%s%n" in done.stderr
    assert {path.name for path in doall.folder.iterdir()} == {AWKWARD, data, program, f"{AWKWARD}.cl"}


def test_names_stay_names_in_a_library(doall):
    names = [
        "kernel",
        "float4",
        "class",
        "new",
        "error",
        "context",
        "errno",
        "NULL",
        "size_t",
        "doall_array",
        "int",
    ]
    parameters = ", ".join(f"{name}: f32" for name in names)
    source = f"""fn main(restrict: f32[signed], {parameters}) -> (this: f32[signed], template: f32) {{
      doall i in 0..signed {{ this[i] = restrict[i] + {" + ".join(names)} }}
    }}
    fn create(global: i32) -> i32 {{ return global }}"""
    done = doall.command("build", doall.write(source), "--emit", "lib", "-o", "names")
    assert done.returncode == 0, done.stderr
    for compiler, language in (("cc", "c"), ("g++", "c++")):
        done = execute(
            compiler, "-x", language, "-fsyntax-only", "-Wall", "-Werror", "names.h", cwd=doall.folder
        )
        assert done.returncode == 0, done.stderr
