"""Runs the C programs in tests/c, and the example in the manual."""

import re

import pytest
from conftest import BUILD, ROOT, execute

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("program", "env"),
    [
        ("runtime_test", {}),
        ("runtime_test", {"DOALL_BUFFERS": "exact"}),
        ("compiler_test", {}),
        ("compiler_test", {"DOALL_DEVICE": "interp"}),
    ],
)
def test_c_program(program, env):
    done = execute(BUILD / "tests" / program, env=env)
    assert done.returncode == 0, done.stderr


def test_binary_cache(tmp_path):
    """PoCL has a cache of its own, so Oclgrind stands for the other drivers."""

    def run():
        done = execute("oclgrind", BUILD / "tests" / "runtime_test", env={"DOALL_CACHE_DIR": tmp_path})
        assert done.returncode == 0, done.stderr
        (entry,) = (tmp_path / "kernels").iterdir()
        return entry, entry.stat().st_ino

    entry, first = run()
    assert run() == (entry, first)
    entry.write_bytes(entry.read_bytes()[:-20])
    assert run() != (entry, first)


def test_the_manual_shows_the_example():
    (shown,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "c-api.md").read_text(), re.DOTALL)
    assert shown == (ROOT / "samples" / "embed.c").read_text()
    assert execute(BUILD / "tests" / "embed").stdout == "norm = 5\n"
