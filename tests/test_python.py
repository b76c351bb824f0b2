"""The Python package, from the build folder, and then from a wheel."""

import array
import copy
import ctypes
import gc
import importlib
import importlib.util
import inspect
import os
import pickle
import pydoc
import re
import select
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from conftest import BUILD, ENVIRONMENT, ROOT, Doall, execute

SOURCE = """# Functions for tests.

type real = f32
const STEP = 1

# Adds a multiple of x to y.
#   In place.
fn axpy(a: real, x: real[m, n],  # the source
        inout y: real[m, n]) { y += a * x }
fn parts(x: i32[n], inout calls: i64) -> (twice: i32[n], total: i64, any_odd: bool) {
  twice = 2 * x
  total = sum(x)
  any_odd = any(x % 2 == 1)
  calls += STEP
}
fn exchange(inout p: f64[n], inout q: f64[n]) { p, q = q, p }
fn shift(x: f64[n], inout y: f64[n]) { do i in 1..n { y[i] = x[i - 1] } }
fn echo(x: u64, lambda: f32) -> (y: u64, z: f32) { return x, lambda }
fn pick(x: u8[n], i: i64) -> u8 { return x[i] }
fn talk(n: i64) { do i in 0..n { print("step", i) } }
fn spin(inout u: f64[n], steps: i64) -> f64 {
  if steps > 1 { print("started") }
  var x = 0.3
  if n == 5 { do t in 0..steps { u[1:n-1] = (u[0:n-2] + u[2:n]) / 2 } }
  do t in 0..(n == 0 ? steps : 0) { x = 3.9 * x * (1 - x) }
  do t in 0..steps { if n > 2 { u[1:n-1] = sin(u[0:n-2] + u[2:n]) } }
  return x
}
"""

PACKAGE_PATH = {"PYTHONPATH": BUILD / "python"}


@pytest.fixture(scope="module")
def doall():
    """The package, in place of the command."""
    if "DOALL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("Python cannot load an extension that was built with sanitizers")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BUILD / "python")
        yield importlib.import_module("doall")


@pytest.fixture(scope="module")
def m(doall):
    """On the interpreter. Opening OpenCL here would change the environment of the other tests."""
    return doall.compile(SOURCE, device="interp")


def script(text):
    return f"import doall, numpy as np\nSOURCE = {SOURCE!r}\n{inspect.cleandoc(text)}"


def run_script(text, **settings):
    done = execute(sys.executable, "-c", script(text), env=PACKAGE_PATH | settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_results(m):
    twice, total, any_odd, calls = m.parts(np.array([1, 2, 3], "i4"), 5)
    assert (twice.dtype, twice.tolist(), total, any_odd, calls) == ("i4", [2, 4, 6], 6, True, 6)
    assert (type(total), type(any_odd)) == (np.int64, np.bool_)
    assert twice.flags.writeable
    assert m.parts([], calls=0)[0].shape == (0,)
    assert m.echo(lambda_=2**24 + 1, x=2**64 - 1) == (2**64 - 1, 2**24)
    assert m.echo(3.0, np.float64(0.1)) == (3, np.float32(0.1))
    assert m.echo(np.int8(3), np.True_) == (3, 1)
    counter = np.array(7)
    m.parts([1], counter)
    assert counter == 8


class OnlyDLPack:
    def __init__(self, inner, kind=1):
        self.inner, self.kind = inner, kind

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.kind, 0


class EarlyDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__()


def unaligned(values):
    moved = np.frombuffer(bytearray(values.nbytes + 1), values.dtype, offset=1).reshape(values.shape)
    moved[...] = values
    return moved


LAYOUTS = {
    "plain": lambda a: a.copy(),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "big-endian": lambda a: a.astype(">f4"),
    "unaligned": unaligned,
    "subclass": np.ma.array,
    "memoryview": lambda a: memoryview(a.copy()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(m, layout):
    values = np.arange(12, dtype="f4").reshape(3, 4)
    x, y = LAYOUTS[layout](values.copy()), LAYOUTS[layout](values + 1)
    assert m.axpy(2, x, y) is None
    assert np.array_equal(y, 3 * values + 1)
    assert np.array_equal(x, values)


def test_other_kinds_of_array(m):
    values = np.array([1, 2, 3], "i4")
    frozen = np.frombuffer(values.tobytes(), "i4")
    kinds = [frozen, (1, 2, 3), range(1, 4), array.array("h", values), (ctypes.c_int * 3)(1, 2, 3), b"\1\2\3"]
    kinds += [OnlyDLPack(values), values.astype("f2"), values.astype("u8"), np.broadcast_to(2, 3)]
    assert [m.parts(kind, 0)[1] for kind in kinds] == [6] * len(kinds)
    y = array.array("d", [0, 0, 0])
    m.shift([4, 5, 6], y)
    assert y.tolist() == [0, 4, 5]


@pytest.mark.parametrize("wrapper", [OnlyDLPack, EarlyDLPack])
def test_inout_through_dlpack(doall, m, wrapper):
    y = np.zeros(6)
    m.shift([4, 5, 6], wrapper(y[::2]))
    assert y.tolist() == [0, 0, 4, 0, 5, 0]
    y.flags.writeable = False
    with pytest.raises(doall.ArgumentError, match=r"read-?only"):
        m.shift(y, wrapper(y))


def test_overlapping_arguments(doall, m):
    for step in (1, 2):
        y = np.arange(8.0)[::step]
        expected = [0, *y[:-1]]
        m.shift(y, y)
        assert y.tolist() == expected
    z = np.arange(6.0)
    m.exchange(z[::2], z[1::2])
    assert z.tolist() == [1, 0, 3, 2, 5, 4]
    for p, q in ((z, z), (z[:3], z[2:5]), (z[::2], z[:3]), (z[::-1], z)):
        with pytest.raises(doall.ArgumentError, match="`p` and `q` overlap"):
            m.exchange(p, q)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("parts", ([0.5], 0), r"`x` \(i32 of rank 1\): the array holds f64, and its value 0.5"),
        ("parts", (np.array([0, 2**31]), 0), "at flat index 1"),
        ("parts", ([[1]], 0), "i64 of rank 2"),
        ("parts", ([1j], 0), "complex"),
        ("parts", ([[1], [2, 3]], 0), "`x`"),
        ("parts", (np.ma.array([1, 2], mask=[0, 1]), 0), "masked"),
        ("parts", (OnlyDLPack(None, kind=2), 0), "host's memory"),
        ("parts", ([1],), "missing a required argument: 'calls'"),
        ("echo", (-1, 0), "-1 does not fit in u64"),
        ("echo", (2**64, 0), "does not fit in u64"),
        ("echo", (1, 1e300), "does not fit in f32"),
        ("echo", (None, 0), "NoneType"),
        ("echo", ("1", 0), "str"),
        ("shift", ([1], [1.0]), "a list cannot be changed in place"),
        ("shift", ([1], np.ones(1, "f4")), "inout, and the array holds f32"),
        ("shift", ([1], np.frombuffer(bytes(8))), "read-only"),
        ("shift", ([1, 2], np.lib.stride_tricks.as_strided(np.ones(1), (2,), (0,))), "repeats elements"),
    ],
)
def test_wrong_arguments(doall, m, name, arguments, words):
    with pytest.raises(doall.ArgumentError, match=words):
        m[name](*arguments)


def test_errors_are_the_commands(doall, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = Doall(tmp_path)
    done = command.check("fn f(inout a: f32[n]) { doall i in 1..n { a[i] = a[i - 1] } }")
    with pytest.raises(doall.CompileError) as caught:
        doall.load("program.doall")
    assert f"{caught.value}\n" == done.stderr
    done = command.start(SOURCE, {"x": "[1]", "i": "3"}, mode="interp", options=["-e", "pick"])
    with pytest.raises(doall.RunError) as caught:
        doall.load("program.doall", device="interp").pick([1], 3)
    assert f"{caught.value}\n" == done.stderr
    with pytest.raises(doall.CompileError, match="No such file"):
        doall.load("absent.doall")
    with pytest.raises(doall.CompileError, match="absent"):
        doall.compile(SOURCE, {"absent": 1})


def test_defines_and_imports(doall, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library.doall").write_text(SOURCE)
    (tmp_path / "main.doall").write_text('import "library.doall"\nfn explain() -> real { return STEP }')
    module = doall.load("main.doall", defines={"real": np.float64, "STEP": 3}, device="interp")
    monkeypatch.chdir("/")
    assert (module.explain(), type(module.explain()), module.parts([], 1)[3]) == (3, np.float64, 4)


def test_signatures_and_help(m):
    assert m.__doc__ == "Functions for tests."
    declaration = "fn axpy(a: real, x: real[m, n], inout y: real[m, n])"
    assert m.axpy.__doc__ == f"{declaration}\n\nAdds a multiple of x to y.\n  In place."
    assert str(inspect.signature(m.pick).return_annotation) == str(np.uint8)
    assert list(inspect.signature(m.echo).parameters) == ["x", "lambda_"]
    assert "axpy(a: numpy.float32" in pydoc.render_doc(m.axpy, renderer=pydoc.plaintext)
    assert "axpy" in dir(m)
    with pytest.raises(AttributeError, match="the functions are: axpy, parts"):
        m.apxy  # noqa: B018


def test_explain(m):
    assert "shift" in str(m.explain("shift"))
    frame = m.axpy.explain()._repr_html_()
    assert frame.startswith("<iframe")
    assert "&lt;svg" in frame


def test_device_arrays(doall, m):
    x = doall.to_device([1, 2], np.int32, device="interp")
    twice, total, _, _ = m.parts(x, 0)
    assert (type(twice), twice.shape, twice.dtype, total) == (doall.DeviceArray, (2,), "i4", 3)
    assert np.asarray(m.parts(doall.to_device([1.0], device="interp"), 0)[0]).tolist() == [2]
    y = doall.to_device(np.zeros(2), device="interp")
    before, copied = y.numpy(), copy.copy(y)
    m.shift(twice, y)
    assert (y.numpy().tolist(), before.tolist(), copied.numpy().tolist()) == ([0, 2], [0, 0], [0, 0])
    with pytest.raises(doall.ArgumentError, match="inout, and the array holds i32"):
        m.shift(y, x)


def test_objects_outlive_their_module(doall):
    module = doall.compile(SOURCE, device="interp")
    function, twice, gone = module.parts, module.parts([4], 0)[0], weakref.ref(module)
    del module
    gc.collect()
    assert gone() is None
    assert pickle.loads(pickle.dumps(function))([1], 0)[1] == function([1], 0)[1] == 1
    del function
    doall.release_memory()
    assert twice.tolist() == [8]


def test_printing(doall, m, monkeypatch):
    class Stream(list):
        def write(self, line):
            spare.clear()
            self.append(line)
            if len(self) == 2:
                m.talk(1)

    spare = [doall.to_device([1], device="interp")]
    monkeypatch.setattr(sys, "stdout", Stream())
    with pytest.raises(doall.ArgumentError, match="within one of its own calls"):
        m.talk(10**15)
    assert sys.stdout == ["step 0\n", "step 1\n"]


def test_threads_take_turns(m):
    def work(seed):
        totals[seed] = [m.parts(np.full(50, seed + step, "i4"), 0)[0].sum() for step in range(200)]

    totals = {}
    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {seed: [100 * (seed + step) for step in range(200)] for seed in range(4)}


@pytest.mark.usefixtures("doall")
@pytest.mark.parametrize("buffers", [None, "exact"])
def test_kernels_memory_and_fork(buffers):
    run_script(
        """
        import os, resource, tracemalloc
        m = doall.compile(SOURCE, mapping="cpu")
        x, y = np.ones((1000, 2001), "f4"), np.zeros((1000, 2001), "f4")
        m.axpy(1, x, y)
        tracemalloc.start()
        m.axpy(1, x, y)
        assert tracemalloc.get_traced_memory()[1] < 10000
        m.axpy(1, x[:, ::2], y[:, ::2])
        assert (y[:, ::2] == 3).all() and (y[:, 1::2] == 2).all()

        default = [device.is_default for device in doall.devices()].index(True)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(30):
            kept = doall.to_device(y, device=default)
            m.axpy(1, x, kept)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak < 100_000
        assert np.array_equal(kept.numpy(), y + 1)

        if os.fork() == 0:
            del kept
            try:
                m.axpy(1, x, y)
            except doall.DeviceError as error:
                os._exit(0 if "spawn" in str(error) else 1)
            os._exit(1)
        assert os.wait()[1] == 0
        """,
        DOALL_BUFFERS=buffers,
        # The C library would otherwise keep some of the large buffers that the driver frees.
        MALLOC_MMAP_THRESHOLD_=1 << 20,
    )


@pytest.mark.usefixtures("doall")
def test_a_call_releases_the_gil():
    run_script(
        """
        import threading
        m = doall.compile(SOURCE, device="interp")
        u = np.ones(3)
        threading.Thread(target=m.spin, args=(u, 10**15), daemon=True).start()
        while u[1] == 1:
            pass
        """
    )


@pytest.mark.usefixtures("doall")
@pytest.mark.parametrize(
    ("device", "size"), [("interp", 0), ("cpu", 0), ("cpu", 5), ("cpu", 9), ("cpu", 300_000)]
)
def test_ctrl_c_stops_a_time_loop(device, size):
    text = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        m = doall.compile(SOURCE, device="{device}")
        u = np.ones({size})
        m.spin(u, 1)
        try:
            m.spin(u, 10**15)
        except KeyboardInterrupt:
            print(m.spin(u, 0))
        """
    settings = {**os.environ, **ENVIRONMENT, "PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-u", "-c", script(text)]
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            assert not select.select([child.stdout], [], [], 0.1)[0]
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0] == "0.3\n"
        finally:
            child.kill()


@pytest.mark.usefixtures("doall")
def test_the_example_in_the_manual():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    done = execute(sys.executable, "-c", example, env=PACKAGE_PATH)
    assert done.returncode == 0, done.stderr


def test_wheel_runs_away_from_the_checkout(tmp_path):
    builder = sys.executable if importlib.util.find_spec("scikit_build_core") else ROOT / ".venv/bin/python"
    if not os.path.exists(builder):
        pytest.skip("this needs scikit-build-core, which scripts/lint installs")
    pip = [builder, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    # Optimising would take most of the time, and add nothing to this test.
    unoptimised = {"SKBUILD_CMAKE_BUILD_TYPE": "None"}
    done = execute(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT, cwd=tmp_path, env=unoptimised)
    assert done.returncode == 0, done.stdout + done.stderr
    (wheel,) = tmp_path.glob("doall-*.whl")
    done = execute(*pip, "install", "--no-deps", "--no-index", "--target", "site", wheel, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    (tmp_path / "norm.doall").write_text("fn norm(x: f64[n]) -> f64 { return sqrt(sum(x * x)) }")
    text = "import doall; print(doall.__version__, doall.load('norm.doall').norm([3, 4]))"
    done = execute(builder, "-c", text, cwd=tmp_path, env={"PYTHONPATH": "site"})
    assert done.stdout == f"{wheel.name.split('-')[1]} 5.0\n", done.stderr
    assert (tmp_path / "site/doall/py.typed").exists()
    done = execute("site/bin/doall", "run", "norm.doall", "x=[3,4]", cwd=tmp_path)
    assert done.stdout == "result = 5.0\n", done.stderr
