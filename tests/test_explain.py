"""`doall explain`: its JSON, its reasons, and the page that teaches it."""

import json
import re
import shlex

import pytest
from conftest import ROOT, Doall, execute

pytestmark = pytest.mark.quick
SAMPLE = (ROOT / "samples" / "dependences.doall").read_text(encoding="utf-8")


def explain(doall, source, *options):
    # With no platform to be found and no C compiler, it must still answer.
    env = {"OCL_ICD_VENDORS": doall.folder / "none", "CC": "false"}
    done = doall.command("explain", doall.write(source), "--json", *options, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def loops_of(doall, source, *options):
    return {loop["variable"]: loop for loop in explain(doall, source, *options)["loops"]}


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("shared_sum", {"row": {"renaming"}, "column": {"renaming"}, "p": {"reduction"}}),
        ("shift", {"i": {"copy"}}),
        ("induction", {"i": {"induction"}}),
        ("not_circular", {"day": {"alignment"}}),
        ("circular", {"t": {"scan", "distribution"}}),
        ("row_recurrence", {"row": set(), "t": None}),
        ("commuting", {"i": {"commutative"}}),
        ("edit_distance", {"i": None, "j": {"wavefront"}}),
        ("logistic", {"t": None}),
    ],
)
def test_methods_of_the_samples(doall, entry, expected):
    loops = loops_of(doall, SAMPLE, "-e", entry)
    assert {name: set(loop["how"]) if loop["parallel"] else None for name, loop in loops.items()} == expected
    assert all(bool(loop["kernels"]) == loop["parallel"] for loop in loops.values())


def test_dependences_are_those_as_written(doall):
    source = """fn main(inout a: i64[n], inout b: i64[n], inout c: i64[n], p: i64[n]) {
      do i in 2..n - 1 {
        let old = a[i - 2]
        a[i] = old * old + b[i + 1]
        b[i] = 1
        c[p[i]] = i
      }
    }"""
    loop = loops_of(doall, source)["i"]
    assert {tuple(dependence.values()) for dependence in loop["dependences"]} == {
        ("flow", "a", 4, 3, 2, True),
        ("anti", "b", 4, 5, 1, False),
        ("output", "c", 6, 6, None, True),
    }
    assert (loop["line"], loop["parallel"], loop["partly"]) == (2, False, True)


def test_statements_list_what_they_wait_for(doall):
    source = """fn main(x: i64, inout a: i64[4]) -> (y: i64) {
      var t = x + 1
      a[0] = t
      t = a[1]
      if t < 0 { return }
      y = a[0]
    }"""
    after = {}
    for statement in explain(doall, source)["statements"]:
        after.setdefault(statement["line"], set()).update(tuple(edge.values()) for edge in statement["after"])
    assert after == {
        2: set(),
        3: {(2, "flow", "t")},
        4: {(2, "output", "t"), (3, "anti", "t")},
        5: {(2, "flow", "t"), (4, "flow", "t")},
        6: {(3, "flow", "a"), (5, "anti", "y"), (5, "control", None)},
    }


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        ("if x[i] < 0 { break }; s += x[i]", [], "end it early"),
        ("print(x[i])", [], "prints"),
        ("s = s / 2 + deep(i)", [], "recursive"),
        ("s = s * x[i] + 1", [], "through `s`"),
        ("s += x[i]", ["--strict-fp"], "--strict-fp"),
        ("x[i] += x[0]; s += x[i]; x[i] = s", ["--strict-fp"], "--strict-fp"),
    ],
)
def test_a_serial_loop_says_why(doall, body, options, words):
    source = f"""fn deep(k: i64) -> f64 {{ return k < 1 ? 1 : deep(k - 1) }}
    fn main(inout x: f64[n]) -> (s: f64) {{ do i in 1..n {{ {body} }} }}"""
    loop = loops_of(doall, source, *options)["i"]
    assert not loop["parallel"]
    assert words in loop["reason"]


def test_a_doall_has_a_verdict_and_may_be_no_kernel(doall):
    source = """fn deep(k: i64) -> f64 { return k < 1 ? 1 : deep(k - 1) }
    fn main(p: i64[n], inout x: f64[n]) -> (s: f64) {
      doall i in 0..n { x[p[i]] = 1 }
      doall j in 0..n { x[j] += deep(j) }
      doall k in 0..n { s += x[k] }
    }"""
    report = explain(doall, source, "--strict-fp")
    checked, recursive, strict = report["loops"]
    assert (checked["verdict"], checked["parallel"], checked["kernels"]) == ("checked", True, ["main_line3"])
    assert (recursive["verdict"], recursive["kernels"]) == ("proved", [])
    assert "recursive function, so it runs on host threads" in recursive["reason"]
    assert (strict["verdict"], strict["parallel"]) == ("proved", False)
    assert {check["line"] for check in report["checks"] if check["in_loop"]} == {3}


def test_inlined_copies_are_one_loop(doall):
    source = """fn square(inout to: i64[n], inout from: i64[n]) { do i in 0..n { to[i] = from[i] * from[i] } }
    fn main(inout b: i64[n], inout a: i64[n + 1]) { square(a[1:], a[:n]); square(b, a[:n]) }"""
    (loop,) = explain(doall, source)["loops"]
    assert loop["parallel"]
    assert "in some calls it stays in order" in doall.command("explain", "program.doall").stdout


def test_a_time_loop_stays_in_order(doall):
    source = """fn main(inout u: f64[n], steps: i64) {
      var next: f64[n]
      do t in 0..steps {
        do i in 1..n - 1 { next[i] = u[i - 1] + u[i + 1] }
        do j in 1..n - 1 { u[j] = next[j] }
      }
    }"""
    loops = loops_of(doall, source)
    assert [(loop["parallel"], loop["partly"], loop["how"]) for loop in loops.values()] == [
        (False, False, ["time tiling"]),
        (True, False, []),
        (True, False, []),
    ]


def test_array_expressions_are_listed_as_kernels(doall):
    source = """fn main(inout u: f64[n], steps: i64) {
      do t in 0..steps {
        u = u / sum(u * u)
      }
    }"""
    listing = doall.command("explain", doall.write(source)).stdout
    assert "nothing need change" in listing
    assert "  program.doall:3:9: main_line3\n" in listing


def test_prints_depend_on_each_other(doall):
    source = """fn count(n: i64) { if n > 0 { print(n); count(n - 1) } }
    fn main(n: i64) {
      print("first")
      let m = n + 1
      count(n)
    }"""
    after = {statement["line"]: statement["after"] for statement in explain(doall, source)["statements"]}
    assert (after[4], after[5]) == ([], [{"line": 3, "kind": "output", "on": "print"}])


def test_a_rejected_program_is_not_explained(doall):
    done = doall.command(
        "explain", doall.write("fn main(inout a: i64[n]) { doall i in 1..n { a[i] = a[i - 1] } }")
    )
    assert (done.returncode, done.stdout) == (1, "")


def test_the_page_shows_the_real_output():
    page = (ROOT / "docs" / "dependences.md").read_text(encoding="utf-8")
    sessions = re.findall(r"^\$ doall (.*)\n((?:(?!```).*\n)*)", page, re.MULTILINE)
    assert sessions
    for command, shown in sessions:
        assert execute(Doall.path, *shlex.split(command), cwd=ROOT).stdout == shown
