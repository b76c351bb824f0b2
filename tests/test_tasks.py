"""Tasks: which statements become them, how they fail, and that their threads do not race."""

import os
import re

import numpy as np
import pytest
from conftest import ROOT, execute

SAMPLE = (ROOT / "samples" / "tasks.doall").read_text()
BENCHMARKS = (ROOT / "bench" / "programs" / "tasks.doall").read_text()
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="tasks need two cores")

HELPERS = """fn spin(x: i64, n: i64) -> (y: i64) { y = x; do t in 0..n { y = (y ^ (y >> 3)) * 5 + 1 } }
fn stir(inout a: i64[n]) { do i in 1..n { a[i] = (a[i] ^ (a[i - 1] >> 3)) * a[i - 1] } }
fn nfib(n: i64) -> i64 { return n <= 1 ? 1 : nfib(n - 1) + nfib(n - 2) + 1 }
"""


def forks(doall, source, *options):
    """What `explain` says of each fork: for each task, its lines and the tasks that it waits for."""
    done = doall.command("explain", doall.write(source), *options)
    assert done.returncode == 0, done.stderr
    found = []
    for number, lines, after in re.findall(
        r"task (\d+): lines? ([\d, ]*\d)(?:; after tasks? (.*))?", done.stdout
    ):
        if number == "1":
            found.append([])
        found[-1].append(([*map(int, lines.split(","))], [*map(int, re.findall(r"\d+", after))]))
    return found


def function(*lines, parameters="n: i64", results="r: i64"):
    """The first statement is on line 2."""
    return "\n".join([f"fn main({parameters}) -> ({results}) {{", *lines, "}", HELPERS])


PLANS = {
    "a chain is one task": (
        function("let a = spin(1, n)", "let b = spin(2, n)", "let c = spin(a, n)", "r = b + c"),
        [([2, 4], []), ([3], [])],
    ),
    "implied dependences are dropped": (
        function(
            "let a = spin(1, n)",
            "let b = spin(a, n)",
            "let c = spin(a + 1, n)",
            "let d = spin(a + b + c, n)",
            "let e = spin(2, n)",
            "r = d + e",
        ),
        [([2], []), ([3], [1]), ([4], [1]), ([5], [2, 3]), ([6], [])],
    ),
    "a branch does not wait for the inputs of all its statements": (
        function("let a = spin(1, n)", "if n > 5 {", "let b = spin(2, n)", "r = spin(a + b, n)", "}"),
        [([2], []), ([4], [])],
    ),
    "an early return": (
        function("let a = spin(1, n)", "if n == 5 { return a }", "let b = spin(2, n)", "r = a + b"),
        [([2], []), ([4], [])],
    ),
    "a scalar is renamed": (
        function(
            "var s = 1",
            "do t in 0..n { s = (s ^ (s >> 3)) * 5 }",
            "r = s",
            "s = 2",
            "do t in 0..n { s = (s ^ (s >> 3)) * 7 }",
            "r += s",
        ),
        [([3], []), ([6], [])],
    ),
    "an array is renamed": (
        function("var a = iota(n + 1)", "stir(a)", "r = a[n]", "a = 3", "stir(a)", "r += a[n]"),
        [([3], []), ([6], [])],
    ),
    "sections": (
        function("stir(a[0:n // 2])", "stir(a[n // 2:n])", parameters="inout a: i64[n]"),
        [([2], []), ([3], [])],
    ),
    "the check of a result delays only those that use it": (
        function("r = a[spin(1, n)]", "stir(b)", parameters="a: i64[n], inout b: i64[n]"),
        [([2], []), ([3], [])],
    ),
    "prints keep their order": (
        function("let a = spin(1, n)", "print(a)", "let b = spin(2, n)", "print(b)"),
        [([2, 3], []), ([4], [])],
    ),
    "the host works while it waits for the device": (
        function("let total = sum(x * x)", "r = spin(1, n) + total", parameters="x: i64[n]"),
        [([2], []), ([3], [])],
    ),
}

SEQUENTIAL = {
    "tiny": function("par { let a = n * 3; let b = n + 5 }", "r = a * b"),
    "short loops": function("r = spin(1, 100) + spin(2, 100)"),
    "dependent": function("r = spin(spin(1, n), n)"),
    "overlapping": function("stir(a[0:n // 2 + 1])", "stir(a[n // 2:n])", parameters="inout a: i64[n]"),
    "guarded": function("assert(spin(1, n) & 7 < n - 9)", "stir(a[9:n])", parameters="inout a: i64[n]"),
    "exclusive": function("let a = spin(1, n)", "if a > 0 { r = spin(a, n) } else { r = spin(-a, n) }"),
    "kernels": function("r = sum(x) + max(x * 2) + count(x > n)", parameters="x: i64[n]"),
}


@pytest.mark.quick
@pytest.mark.parametrize("name", PLANS)
def test_plan(doall, name):
    source, tasks = PLANS[name]
    assert forks(doall, source) == [tasks]


@pytest.mark.quick
@pytest.mark.parametrize("name", SEQUENTIAL)
def test_nothing_is_worth_a_task(doall, name):
    assert forks(doall, SEQUENTIAL[name]) == []


@pytest.mark.quick
def test_grain_sets_the_threshold(doall):
    source = function(*(f"let x{i} = spin({i}, 1000)" for i in range(4)), "r = x0 ^ x1 ^ x2 ^ x3")
    assert [len(fork) for fork in forks(doall, source, "--grain", "2000")] == [4]
    assert [len(fork) for fork in forks(doall, source, "--grain", "8000")] == [2]
    assert forks(doall, source, "--grain", "1e5") == []
    assert forks(doall, function("r = nfib(n)"), "--grain", "1e12") == []
    assert doall.check(source, "--grain", "-1").returncode == 2


@pytest.mark.quick
@pytest.mark.parametrize("entry", ["nfib", "sort_in_place", "sort_copies", "region"])
def test_the_benchmarks_fork_with_par_and_without(doall, entry):
    assert forks(doall, BENCHMARKS, "-e", entry)
    assert forks(doall, BENCHMARKS, "-e", f"{entry}_par")


@pytest.mark.quick
def test_explain_says_that_a_loop_runs_on_host_threads(doall):
    listing = doall.command("explain", ROOT / "tests" / "cases" / "tasks" / "loops.doall").stdout
    assert "it calls a recursive function, so it runs on host threads" in listing
    assert "cannot be bounded before it starts, so it runs on host threads" in listing


def test_sample(doall):
    x = np.random.default_rng(1).integers(-1000, 1000, 100_003)
    assert np.array_equal(doall.run(SAMPLE, {"a": x}, "a", options=["-e", "merge_sort"]), np.sort(x))
    assert doall.run(SAMPLE, {"n": "9"}, options=["-e", "queens"]) == 352


@needs_two_cores
def test_threads_start_only_when_they_are_wanted(doall):
    independent = function("r = spin(1, n) + spin(2, n)")

    def team(n, *options, source=independent):
        shown = {
            "OMP_DISPLAY_AFFINITY": "true",
            "OMP_AFFINITY_FORMAT": "team of %N",
            "OMP_DISPLAY_ENV": "true",
        }
        done = doall.start(source, {"n": str(n)}, options=options, env=shown)
        assert done.returncode == 0, done.stderr
        return {*re.findall(r"team of (\d+)", done.stdout + done.stderr)}, "OPENMP" in done.stderr

    assert team(10**6, "--threads", "2") == ({"2"}, True)
    assert team(10**6, "--threads", "1") == (set(), True)
    assert team(10) == (set(), True)
    assert team(10**6, source=SEQUENTIAL["dependent"]) == (set(), False)


FAILURES = f"""fn fail(n: i64) -> i64 {{ return 1 // (spin(1, n) & 0) }}
fn forever(n: i64) -> (x: i64) {{ while x != -1 {{ x = (x + n) & 0xffff }} }}
fn down(n: i64) -> i64 {{ return n < 0 ? 1 : down(-1) + down(n + 1) }}
fn main(case: i64, n: i64) -> (a: i64, b: i64, c: i64) {{
  if case == 0 {{ a = fail(n); b = forever(2); c = forever(4) }}
  print("case", case)
  if case == 1 {{ par {{ a = fail(n); b = nfib(90) }} }}
  print("start")
  if case == 2 {{ a = spin(1, n); b = down(0) }}
  print("then")
  if case == 3 {{ a = spin(1, 9 * n); print("spun", a != 0); b = fail(n); print("late") }}
  if case == 4 {{ doall i in 0..100 {{ a += i == 0 ? fail(n) : nfib(90) }} }}
}}
{HELPERS}"""


@pytest.mark.parametrize(
    ("case", "words", "last_line"),
    [
        (0, "by zero", []),
        (1, "by zero", ["case 1"]),
        (2, "too deep", ["start"]),
        (3, "by zero", ["spun true"]),
        (4, "by zero", ["then"]),
    ],
)
def test_an_error_stops_the_other_tasks(doall, case, words, last_line):
    done = doall.start(FAILURES, {"case": str(case), "n": "1000000"}, under=["timeout", "20"])
    assert done.returncode == 3
    assert words in done.stderr
    assert done.stdout.splitlines()[-1:] == last_line


def test_no_task_runs_ahead_of_the_check_that_makes_it_safe(doall):
    source = function(
        "r = b[nfib(m)]",
        "do t in 0..m * 100000 { a[0] = a[0] ^ (a[0] >> 3) * 5 }",
        parameters="inout a: i64[n], b: i64[n], m: i64",
    )
    assert forks(doall, source)
    assert doall.start(source, {"a": "zeros:200", "b": "zeros:200", "m": "10"}).returncode == 0
    done = doall.start(source, {"a": "zeros:0", "b": "zeros:0", "m": "10"})
    assert (done.returncode, "program.doall:2:" in done.stderr) == (3, True)


@needs_two_cores
def test_floats_round_alike_in_tasks_and_in_line(doall):
    source = """fn area(a: f32, b: f32, n: i64) -> f32 {
      if n == 0 { return sin(a) * (b - a) }
      return area(a, a + (b - a) * 0.3, n - 1) * 1.1 + area(a + (b - a) * 0.3, b, n - 1) * 0.9
    }
    fn main(n: i64) -> (y: f32[n], s: f32) {
      do i in 0..n { y[i] = area(0.1, f32(i), i % 12); print(y[i]) }
      doall i in 0..1000 { s += area(0.1, f32(i), 3) }
    }"""
    alone, together = (doall.run(source, {"n": "60"}, ["y", "s"], options=["--threads", n]) for n in "12")
    assert [value.tobytes() for value in alone] == [value.tobytes() for value in together]


@pytest.mark.parametrize(("mapping", "buffers"), [("cpu", None), ("gpu", "exact")])
def test_tasks_beside_kernels(doall, mapping, buffers):
    source = function(
        "var a, b = iota(n), iota(n) * 3",
        "stir(a)",
        "stir(b)",
        "let s = sum(a * x)",
        "let t = spin(s, n)",
        "b += x",
        "r = t + spin(max(x), n) + b[n - 1]",
        parameters="x: i64[n]",
    )
    inputs = {"x": np.arange(20_000)}
    got = doall.run(
        source, inputs, "r", mode=mapping, options=["--grain", "100"], env={"DOALL_BUFFERS": buffers}
    )
    assert got == doall.run(source, inputs, "r", mode="interp")


RACES = f"""{BENCHMARKS}
fn fill(inout a: i64[n]) {{ doall i in 0..n {{ a[i] = nfib(i % 9) }} }}
fn tally(a: i64[n]) -> (bins: i64[3]) {{ doall i in 0..n {{ bins[nfib(a[i] % 9) % 3] += 1 }} }}
fn main(n: i64) -> i64 {{
  var x = [i * 7919 % 10007 for i in 0..20000]
  var y: i64[3000]
  let a = sort_copies(x)
  print("least", a[0])
  let b = sort_in_place(x)
  fill(y)
  let c = 100 // (nfib(n) - 177)
  return a[19999] + b[19999] + y[8] + c + queens(7) + sum(tally(y)) + i64(region(100000) & 0)
}}"""


@needs_two_cores
def test_thread_sanitizer_finds_no_race(doall):
    done = doall.start(RACES, {"n": "3"}, env={"DOALL_DUMP": "host"})
    assert done.returncode == 0, done.stderr
    (doall.folder / "program.c").write_text(done.stderr)
    sources = [ROOT / "tests" / "c" / "tasks_race.c", *sorted((ROOT / "runtime").rglob("*.c")), "program.c"]
    flags = ["-fsanitize=thread", "-fopenmp", "-fwrapv", "-march=native", "-D_GNU_SOURCE", "-w"]
    includes = [f"-I{ROOT}", f"-I{ROOT / 'include'}", "-DCL_TARGET_OPENCL_VERSION=120"]
    built = execute("cc", *flags, *includes, *sources, "-lOpenCL", "-lm", "-o", "race", cwd=doall.folder)
    assert built.returncode == 0, built.stderr
    # Older sanitizers cannot lay out their memory under the randomisation of newer kernels.
    done = execute("setarch", "-R", doall.folder / "race", 20, 10, 20, 10, env={"OMP_WAIT_POLICY": "passive"})
    assert (done.returncode, done.stderr) == (0, "")
    lines = done.stdout.splitlines()
    assert (lines.count("least 0"), lines.count("23119")) == (4, 2)
    assert sum("by zero" in line for line in lines) == 2
