"""Programs at and beyond the compiler's limits, and how its work grows below them."""

import re
import resource

import pytest
from conftest import SANITIZED

from bench.long_programs import SHAPES, lines

PRIMES = [p for p in range(3, 230) if all(p % q for q in range(2, p))]


def nest(kind, depth, body, bound="n"):
    loops = "".join(f"{kind} i{k} in 0..{bound.format(k - 1) if k else 'n'} {{\n" for k in range(depth))
    return f"fn main(inout a: f64[n]) {{\n{loops}{body}{'}' * (depth + 1)}"


def diagonal(depth):
    return " + ".join(f"i{k}" for k in range(depth))


def with_subscript(kind, subscript):
    return f"fn main(inout a: f64[n]) {{ {kind} i in 0..n, j in 0..2 {{ a[{subscript}] += a[i] }} }}"


def remainders(count):
    return " + ".join(f"i % {p}" for p in PRIMES[:count])


def nested_remainders(count):
    return "(" * count + "i" + "".join(f" * 3 + j) % {p}" for p in PRIMES[count - 1 :: -1])


def quotients(count):
    return " + ".join(f"(i * {k + 2} + j) // {p}" for k, p in enumerate(PRIMES[:count]))


def doubling(count):
    calls = lines("fn f{next}(x: i64) -> i64 {{ return f{k}(f{k}(x)) }}", count)
    return "fn f0(x: i64) -> i64 { return x * x + 1 }\n" + calls


def confined(stack=None, seconds=10):
    """The system ends a run that takes more CPU time than this, or more than 2 GiB."""

    def confine():
        if stack:
            resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    return confine


def translate(doall, source, mapping="cpu", **options):
    words = ["build", doall.write(source), "--emit", "opencl", "--mapping", mapping, "-o", "out.cl"]
    return doall.command(
        *words, env={"OCL_ICD_VENDORS": doall.folder / "none", "DOALL_VERIFY": None}, **options
    )


REFUSED = {
    "brackets": (f"const C = {'[' * 100_000}1{']' * 100_000}", "nested too deeply"),
    "parentheses": (f"const C = {'(' * 100_000}1{')' * 100_000}", "nested too deeply"),
    "do nest": (nest("do", 60, f"a[{diagonal(60)}] = a[i0]"), "more than 32 deep"),
    "doall nest": (nest("doall", 60, f"a[{diagonal(60)}] = 1"), "more than 32 deep"),
    "inlined nest": (
        "fn f0(inout s: i64) { s += 1 }\n"
        + lines("fn f{next}(inout s: i64) {{ while s < 9 {{ f{k}(s) }} }}", 60),
        "more than 32 deep",
    ),
    "doubling calls": (doubling(50), "too large once its calls are inlined"),
    "tower": ("const C = 9 ** 9 ** 9 ** 9", "more than 65536 bits"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_is_quick_and_clear(doall, name):
    source, words = REFUSED[name]
    done = translate(doall, source, preexec_fn=confined())
    assert done.returncode == 1
    assert re.match(rf"program.doall:\d+:\d+: error: .*{words}.*a limit of the compiler", done.stderr)
    assert "help: " in done.stderr
    assert len(done.stderr) < 2000


@pytest.mark.skipif(SANITIZED, reason="a sanitizer would need several times the memory")
def test_memory_is_limited(doall):
    source = "fn main(a: f64[n]) -> (s: f64) {\n" + lines("s = sum(a * s + {small})", 4000) + "}"
    done = translate(doall, source, preexec_fn=confined(seconds=60))
    assert done.returncode == 1
    assert "MiB to compile, which is a limit of the compiler" in done.stderr


HARD = {
    "deepest nest": nest("do", 32, f"a[{diagonal(32)}] = a[i0]"),
    "deepest claim": nest("doall", 32, f"a[{diagonal(32)}] += 1"),
    "triangles": nest("do", 14, "a[i13] = a[i0] / 2", "i{} + 1"),
    "long scatter": "fn main(inout a: f64[n], p: i64[m, w]) { do i in 0..m {\n"
    + lines("a[p[i, {k}]] = {small}", 300)
    + "} }",
    **{
        f"{count} {subscript.__name__} in a {kind}": with_subscript(kind, subscript(count))
        for subscript in (remainders, nested_remainders, quotients)
        for kind, count in (("do", 8), ("do", 48), ("doall", 48))
    },
}


@pytest.mark.parametrize("name", HARD)
def test_analysis_gives_up_in_time(doall, name):
    done = translate(doall, HARD[name], preexec_fn=confined())
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("subscript", [remainders, nested_remainders, quotients])
def test_giving_up_is_safe(doall, subscript):
    """The loop runs backwards wherever it is taken to be parallel, and a broken claim is still caught."""
    source = with_subscript("do", f"({subscript(24)}) % n")
    planned = {"DOALL_INTERPRET": "scheduled,backward"}
    results = [
        doall.run(source, {"a": "random:50"}, "a", mode="interp", env=env).tolist() for env in (planned, None)
    ]
    assert results[0] == results[1]
    done = doall.start(source.replace("do ", "doall "), {"a": "random:50"}, mode="interp")
    assert done.returncode in (1, 3)
    assert "not independent" in done.stderr


def test_a_long_loop_of_colliding_updates_stays_atomic(doall):
    """Its dependences are too many to list, and their summary must still say that the updates meet."""
    source = (
        "fn main(p: i64[m, w], inout a: i32[n]) { doall i in 0..m {\n"
        + lines("a[p[i, {k}]] += {small}", 120)
        + "} }"
    )
    assert translate(doall, source, mapping="gpu").returncode == 0
    assert len(re.findall(r"add_global_i32\(&a\[", (doall.folder / "out.cl").read_text())) >= 120


def test_equal_steps_with_a_gap_are_told_apart(doall):
    def check(gap):
        return doall.check(
            f"fn f(inout a: f64[n], b: f64[m]) {{ doall i in 0..m {{ a[6 * i] = a[6 * i + {gap}] }} }}"
        )

    assert [check(gap).returncode for gap in (0, 3, 5, 6, 7, 12)] == [0, 0, 0, 1, 0, 1]


DEEP = {
    "blocks": ("fn main(x: i64) -> (y: i64) { " + "if x > y { y += 1 " * 1100 + "}" * 1101, 7),
    "terms": (f"fn main(x: i64) -> (y: i64) {{ y = {' + '.join(['x'] * 1100)} }}", 7700),
    "calls": (
        "fn f0(x: i64) -> (y: i64) { y = x }\n"
        + lines("fn f{next}(x: i64) -> (y: i64) {{ y = f{k}(x) + 1 }}", 300),
        307,
    ),
}


@pytest.mark.parametrize("name", DEEP)
def test_the_compiler_needs_little_of_the_callers_stack(doall, name):
    source, expected = DEEP[name]
    small = confined(stack=128 << 10)
    for words in (["check"], ["explain"], ["fmt"]):
        done = doall.command(*words, doall.write(source), preexec_fn=small)
        assert done.returncode == 0, done.stderr
    done = doall.command("run", "program.doall", "x=7", "--device=interp", preexec_fn=small)
    assert done.stdout == f"y = {expected}\n"


def test_blocks_too_deep_for_a_kernel_run_on_the_host(doall):
    chain = " else ".join(f"if a[i] == {k} {{ a[i] = {k + 1} }}" for k in range(300))
    source = f"fn main(inout a: f32[n]) {{ doall i in 0..n {{ {chain} }} }}"
    assert doall.run(source, {"a": "[1,299,300]"}, "a", mode="gpu").tolist() == [2, 300, 300]


def test_private_arrays_do_not_outgrow_the_stack(doall):
    def many(count):
        arrays = lines("var t{k}: f64[1000]; t{k}[i % 1000] = a[i]", count)
        uses = lines("a[i] += t{k}[i % 999]", count)
        return f"fn main(inout a: f64[n]) {{ doall i in 0..n {{\n{arrays}{uses}}} }}"

    assert translate(doall, many(80)).returncode == 0
    on_stack = re.findall(r"f64 t\w+\[1000\]", (doall.folder / "out.cl").read_text())
    assert 0 < len(on_stack) * 8000 <= 512 << 10


RUNAWAY = """fn deeper(k: i64) -> i64 { var t: i64[100]; t[k % 100] = k; return deeper(k + 1) + t[7] }
fn main(which: i64, n: i64) -> i64 {
  if which == 0 { return deeper(0) }
  if which == 1 { var a: i64[n, n, n]; a[n - 1, 1, 1] = 1; return a[which, n - 2, 0] }
  var total = 0
  doall i in 0..4 { var t: i64[n]; t[i] = i; total += t[n - 1 - i] }
  return total
}"""


@pytest.mark.parametrize("mode", ["interp", "default"])
@pytest.mark.parametrize(
    ("which", "n", "words"),
    [
        ("0", "0", r"(too deep|other arrays hold \d+)"),
        ("1", "1e7", r"10000000, 10000000\].*overflows"),
        ("2", "1e13", r"of \d{14,} bytes"),
    ],
)
def test_running_out_is_an_error_with_numbers(doall, mode, which, n, words):
    if which == "0" and (SANITIZED or mode == "interp"):
        pytest.skip("this takes gigabytes, so it is run once")
    done = doall.start(RUNAWAY, {"which": which, "n": n}, mode=mode)
    assert done.returncode == 3
    assert re.search(rf"program.doall:\d+:\d+: error: .*{words}", done.stderr)


def cost(doall, source):
    """The instructions that translating takes, and the most memory that it has mapped."""
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    done = translate(doall, source, under=counter)
    assert done.returncode == 0, done.stderr
    instructions = int(re.search(r"I +refs: +([\d,]+)", done.stderr)[1].replace(",", ""))
    return instructions, int(translate(doall, source, under=["time", "--format=%M"]).stderr)


@pytest.mark.skipif(SANITIZED, reason="Valgrind cannot run a sanitized program")
@pytest.mark.parametrize("shape", ["scalars", "branches", "stores", "array statements"])
def test_work_grows_about_linearly(doall, shape):
    """Ten times the statements would take a hundred times the work if it grew with their square."""
    short, long = (cost(doall, SHAPES[shape](count)) for count in (200, 2000))
    assert long[0] < 30 * short[0]
    assert long[1] < 20 * short[1]
