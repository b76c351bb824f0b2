"""Each request for memory, each file operation and each OpenCL call fails in turn, and signals arrive."""

import itertools
import json
import os
import re
import resource
import signal

import numpy as np
import pytest
from conftest import BUILD, ROOT, execute

FAULTY = BUILD / "tests" / "faulty_doall"

PROGRAM = """import "other.doall"
fn main(inout a: f64[n], b: f64[n], c: f64[n], d: f64[n])
  -> (table: f64[n], packed: f64[n], image: u8[2, n]) {
  doall i in 0..n { a[i] += twice(b[i]) }
  do i in 1..n { table[i] = table[i - 1] + c[i] }
  packed, image = d, 7
  print("sum", sum(a))
}
"""
RUN = "run program.doall --device interp a=a.npy b=b.csv c=c.npz d=random:3 "
RUN += "-o a=a.npy -o table=b.csv -o packed=c.npz:d -o image=out.png"
COMMANDS = {
    "run": RUN,
    "check": "check racy.doall",
    "explain": "explain program.doall --json",
    "dot": "explain program.doall --dot",
    "build": "build program.doall --emit opencl -o out.cl --mapping gpu",
    "fmt": "fmt other.doall",
}


def restore(folder, files):
    for path in folder.iterdir():
        path.unlink()
    for name, contents in files.items():
        (folder / name).write_bytes(contents)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "program.doall").write_text(PROGRAM)
    (tmp_path / "other.doall").write_text("fn twice(x:f64)->f64{return 2*x}")
    (tmp_path / "racy.doall").write_text("fn f(inout a: f32[n]) { doall i in 1..n { a[i] = a[i - 1] } }")
    np.save(tmp_path / "a.npy", np.arange(3.0))
    (tmp_path / "b.csv").write_text("1\n2\n3\n")
    np.savez_compressed(tmp_path / "c.npz", c=np.ones(3), kept=np.zeros(2))
    (tmp_path / "out.cl").write_text("an older output")
    return tmp_path


def in_turn(folder, line, env=None, **options):
    """Yield the runs that meet a fault, each after checking that no file is partial or damaged."""
    env = {"OCL_ICD_VENDORS": folder / "no-drivers", **(env or {})}
    old = snapshot(folder)
    undisturbed = execute(FAULTY, *line.split(), cwd=folder, env=env, **options)
    new = snapshot(folder)
    for number in itertools.count(1):
        restore(folder, old)
        done = execute(FAULTY, *line.split(), cwd=folder, env={"FAULT_NUMBER": number, **env}, **options)
        if "fault in" not in done.stderr:
            assert number > 3
            return
        found = snapshot(folder)
        assert all(found.get(name) in (old.get(name), new[name]) for name in new), done.stderr
        # Just before its renaming a finished file has a name of its own, and a kill leaves it there.
        renaming = done.returncode == -signal.SIGKILL and re.search("fault in (rename|linkat)", done.stderr)
        assert all(renaming and found[name] in new.values() for name in found if name not in new), done.stderr
        if done.returncode == 0:
            assert found == new, done.stderr
        yield done, undisturbed


@pytest.mark.parametrize("command", COMMANDS)
def test_each_failure_in_a_command(folder, command):
    for done, undisturbed in in_turn(folder, COMMANDS[command]):
        if done.returncode == undisturbed.returncode:
            assert done.stdout == undisturbed.stdout, done.stderr
        assert done.returncode in range(5), done.stderr
        assert done.returncode == 0 or "error: " in done.stderr


def test_each_failure_in_the_language_server(folder):
    document = {"uri": (folder / "program.doall").as_uri(), "text": PROGRAM}
    place = {"textDocument": document, "position": {"line": 3, "character": 4}}
    queries = [
        {"id": 1, "method": f"textDocument/{name}", "params": place} for name in ("hover", "formatting")
    ]
    opening = [{"id": 0, "method": "initialize"}, {"method": "textDocument/didOpen", "params": place}]
    bodies = map(json.dumps, [*opening, *queries, {"id": 2, "method": "shutdown"}])
    session = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    for done, _ in in_turn(folder, "lsp", input=session):
        assert done.returncode in (0, 1, 3), done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("command", ["run", "build", "fmt"])
def test_a_signal_at_each_step(folder, command, number):
    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for done, _ in in_turn(
        folder, COMMANDS[command], {"FAULT_SIGNAL": int(number)}, preexec_fn=heed_interrupts
    ):
        assert done.returncode == -number


@pytest.mark.parametrize("room", [0, 20, 140, 300])
@pytest.mark.parametrize("command", ["run", "build", "fmt"])
def test_a_full_disk_changes_no_file(folder, command, room):
    if command == "fmt":
        (folder / "other.doall").write_text("".join(f"const C{k}=1\n" for k in range(99)))
    before = snapshot(folder)
    done = execute(
        BUILD / "doall",
        *COMMANDS[command].split(),
        cwd=folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (done.returncode, "cannot write" in done.stderr) == (2, True), done.stderr
    assert snapshot(folder) == before


def test_a_closed_pipe_changes_no_file(folder):
    before = snapshot(folder)
    reading, writing = os.pipe()
    os.close(reading)
    done = execute(BUILD / "doall", *RUN.split(), cwd=folder, stdout=writing)
    os.close(writing)
    assert done.returncode in (2, -signal.SIGPIPE)
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("kind", "entry", "env", "reported"),
    [
        ("system", "host", {"DOALL_DEVICE": "interp"}, "calloc malloc mmap open_memstream pthread_create"),
        ("system", "host", {}, "calloc malloc mmap"),
        ("system", "kernels", {}, "malloc posix_memalign"),
        (
            "opencl",
            "kernels",
            {},
            "clGetDeviceInfo clCreateContext clCreateKernel clEnqueueNDRangeKernel",
        ),
        (
            "opencl",
            "kernels",
            {"DOALL_BUFFERS": "exact"},
            "clEnqueueWriteBuffer clEnqueueReadBuffer clWaitForEvents",
        ),
    ],
)
def test_the_context_outlives_each_failure(kind, entry, env, reported):
    done = execute(BUILD / "tests" / "fault_test", kind, entry, env=env)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr
    assert set(reported.split()) <= set(re.findall(r"(\w+) reported", done.stdout))


def test_every_opencl_call_can_be_made_to_fail():
    sources = [path for part in ("runtime", "kernels", "cli") for path in (ROOT / part).rglob("*.c")]
    called = {name for path in sources for name in re.findall(r"\b(cl[A-Z]\w+)\(", path.read_text())}
    wrapped = set(re.findall(r"\((cl\w+),", (ROOT / "tests" / "c" / "faults.c").read_text()))
    # This one has no way to fail but to find nothing.
    assert called - wrapped <= {"clGetExtensionFunctionAddressForPlatform"}
