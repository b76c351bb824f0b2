"""What a run remembers from earlier ones, how much it keeps, and what it shows while the user waits."""

import os
import pty
import subprocess

import pytest
from conftest import ENVIRONMENT

MAIN = (
    'import "part.doall"\nconst K = 1\nfn other() -> i64 { return 5 }\nfn main() -> i64 { return K * part() }'
)


def part(value):
    return f"fn part() -> i64 {{ return {value} }}"


@pytest.fixture(autouse=True)
def sources(doall):
    doall.write(MAIN)
    (doall.folder / "part.doall").write_text(part(7))


def run(doall, *words, file="program.doall", env=None, **options):
    env = {"DOALL_CACHE_DIR": doall.folder / "cache", **(env or {})}
    return doall.command("run", file, *words, env=env, **options)


def records(doall):
    """Each compilation writes a new record, so the same inodes show that there was none."""
    return {path: path.stat().st_ino for path in (doall.folder / "cache" / "modules").iterdir()}


def test_only_a_change_is_compiled_again(doall):
    assert run(doall).stdout == "result = 7\n"
    first = records(doall)
    assert run(doall).stdout == "result = 7\n"
    assert records(doall) == first
    imported = doall.folder / "part.doall"
    before = imported.stat()
    imported.write_text(part(8))
    os.utime(imported, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run(doall).stdout == "result = 8\n"
    assert run(doall, "-D", "K=2").stdout == "result = 16\n"
    assert run(doall, "-e", "other").stdout == "result = 5\n"
    imported.unlink()
    gone = run(doall)
    assert gone.returncode == 1
    assert gone.stderr.count("cannot read part.doall") == 1


def test_second_path_to_an_import_is_watched(doall):
    doall.write(f'import "alias.doall"\n{MAIN}')
    alias = doall.folder / "alias.doall"
    alias.symlink_to("part.doall")
    assert run(doall).stdout == "result = 7\n"
    alias.unlink()
    alias.write_text(part(7))
    (doall.folder / "part.doall").write_text("fn {")
    assert run(doall).returncode == 1


def test_source_from_a_pipe_is_read_each_time(doall):
    for value in (1, 2):
        assert run(doall, file="/dev/stdin", input=part(value)).stdout == f"result = {value}\n"


@pytest.mark.parametrize("contents", [b"", b"\0" * 40, b"../../part.doall\0" * 3])
def test_damaged_record_is_replaced(doall, contents):
    run(doall)
    (record,) = records(doall)
    record.write_bytes(contents)
    assert run(doall).stdout == "result = 7\n"
    assert record.read_bytes() != contents


def test_oldest_entries_go_first_and_other_files_stay(doall):
    cache = doall.folder / "cache"
    oldest, older = cache / "pocl" / "AB" / ("C" * 37) / "program.bc", cache / "host" / ("a" * 32)
    old, foreign = cache / "host" / ("b" * 32), cache / "host" / "notes.txt"
    for day, path in enumerate((foreign, oldest, older, old)):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.write_bytes(os.urandom(700_000))
        for each in (path, path.parent):
            os.utime(each, (day * 86400, day * 86400))
    (cache / "pocl").chmod(0o700)
    assert run(doall, env={"DOALL_CACHE_MEGABYTES": 1}).stdout == "result = 7\n"
    assert [path.exists() for path in (oldest.parent, older, old, foreign)] == [False, False, True, True]


def test_progress_shows_on_a_terminal_until_the_result(doall):
    # The command waits for its source, which comes only once the progress has been seen.
    screen, terminal = pty.openpty()
    env = {**os.environ, **ENVIRONMENT, "TERM": "xterm"}
    words = [doall.path, "run", "/dev/stdin", "--device", "interp"]
    with subprocess.Popen(words, env=env, stdin=subprocess.PIPE, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        seen = b""
        while b"compiling... 1 s" not in seen:
            seen += os.read(screen, 100)
        process.communicate(part(3).encode())
    while b"\n" not in seen:
        seen += os.read(screen, 100)
    os.close(screen)
    assert seen.endswith(b"\r\033[Kresult = 3\r\n")
