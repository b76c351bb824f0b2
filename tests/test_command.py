"""The command line: usage, literal and made-up arguments, printed results, and `bench`."""

import json
import re

import numpy as np
import pytest

pytestmark = pytest.mark.quick

TWO_FUNCTIONS = "const K = 1\nfn first(x: i64) -> i64 { return x + K }\nfn last(x: i64) -> i64 { return -x }"


def echo(doall, declared, value, *options):
    """Pass one argument through a function that does nothing to it."""
    return doall.start(f"fn echo(inout x: {declared}) {{}}", {"x": value}, mode="interp", options=options)


def test_help_and_version(doall):
    assert re.fullmatch(r"doall \d+\.\d+\.\d+\n", doall.command("--version").stdout)
    overview = doall.command("--help").stdout
    for verb in ("run", "check", "bench", "devices"):
        assert verb in overview
        done = doall.command(verb, "--help")
        assert done.returncode == 0
        assert done.stdout.startswith(f"usage: doall {verb}")
        assert ("--runs" in done.stdout) == (verb == "bench")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "usage:"),
        ("fly", "no command `fly`"),
        ("program.doall", "doall run program.doall"),
        ("run", "needs a source file"),
        ("run absent.doall", "absent.doall"),
        ("run program.doall", "no argument for x"),
        ("run program.doall 3", "NAME=VALUE"),
        ("run program.doall x=1 x=2", "given twice"),
        ("run program.doall x=1 y=2", "no parameter `y`"),
        ("run program.doall x=1 -e other", "first, last"),
        ("run program.doall x=1 -e", "needs a value"),
        ("run program.doall x=1 --fast", "no option `--fast`"),
        ("run program.doall x=1 --runs 3", "no option `--runs`"),
        ("run program.doall x=1 --mapping tpu", "cpu|gpu"),
        ("run program.doall x=1 --threads 0", "whole number"),
        ("run program.doall x=1 -D NOTHING=1", "NOTHING"),
        ("run program.doall x=1 --device 0,", "an index on each side"),
        ("check program.doall x=1", "does not expect `x=1`"),
    ],
)
def test_wrong_usage(doall, line, words):
    doall.write(TWO_FUNCTIONS)
    done = doall.command(*line.split(), env={"DOALL_DEVICE": "interp"})
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("program.doall x=5", -5),
        ("-e first program.doall x=5", 6),
        ("program.doall -DK=10 x=5 --entry=first", 15),
        ("--entry first -D K=2 -- program.doall x=5", 7),
    ],
)
def test_options_go_anywhere(doall, line, result):
    doall.write(TWO_FUNCTIONS)
    assert doall.command("run", "--device=interp", *line.split()).stdout == f"result = {result}\n"


@pytest.mark.parametrize(
    ("declared", "value", "shown"),
    [
        ("i64", "1e6", "1000000"),
        ("i64", "9007199254740993.0", "9007199254740993"),
        ("i64", "-9223372036854775808", "-9223372036854775808"),
        ("u64", "18446744073709551615", "18446744073709551615"),
        ("i32[n]", "[0xff, 1_000, +7, 2.50e1,]", "[255, 1000, 7, 25]"),
        ("bool[n]", "[true,false,1]", "[true, false, true]"),
        ("f32[n]", "[0.1,16777217,1e-45,3.4028235e38]", "[0.1, 16777216.0, 1e-45, 3.4028235e+38]"),
        (
            "f64[n]",
            "[nan,inf,-inf,-0.0,5e-324,1e22,.0001]",
            '["nan", "inf", "-inf", -0.0, 5e-324, 1e+22, 0.0001]',
        ),
        ("f64[m, n]", "[[],[]]", "[[], []]"),
        ("u8[m, n]", "zeros:2x3", "[[0, 0, 0], [0, 0, 0]]"),
        ("u8[m, n]", "zeros:0x3", "[]"),
    ],
)
def test_literals(doall, declared, value, shown):
    assert echo(doall, declared, value, "--json").stdout == f'{{"x": {shown}}}\n'


@pytest.mark.parametrize(
    ("declared", "value", "words"),
    [
        ("i64", "2.5", "2.5 does not fit in i64"),
        ("i64", "9223372036854775808", "does not fit"),
        ("i64", "1e999999999999", "does not fit"),
        ("u8", "-1", "does not fit"),
        ("i8", "nan", "does not fit"),
        ("f32", "1e39", "does not fit"),
        ("f32", "true", "does not fit"),
        ("f32", "1,5", "expected the end"),
        ("f32", "", "expected a value"),
        ("f32", "[1]", "rank 1 or more"),
        ("f32[n]", "1", "more brackets"),
        ("f32[n]", "[1,", "quotes"),
        ("f32[n]", "[1 2]", "expected `,` or `]`"),
        ("f32[n]", "data.bin", "not a number"),
        ("f32[m, n]", "[[1,2],[3]]", "rows differ"),
        ("f32[n]", "zeros:2x2", "has rank 2"),
        ("f32[n]", "zeros:-1", "no valid shape"),
        ("i32[n]", "random:5", "need a range"),
        ("u8[n]", "random:5:0..257", "not a range of u8"),
        ("f64[n]", "random:5:1..1", "not a range"),
    ],
)
def test_bad_literals(doall, declared, value, words):
    done = echo(doall, declared, value)
    assert done.returncode == 2
    assert "argument `x`" in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(("dtype", "bits"), [(np.float32, np.uint32), (np.float64, np.uint64)])
def test_json_floats_are_exact_and_short(doall, dtype, bits):
    values = np.random.default_rng(1).integers(0, np.iinfo(bits).max, 3000, bits).view(dtype)
    values = values[np.isfinite(values)]
    printed = json.loads(echo(doall, f"f{8 * values.itemsize}[n]", values, "--json").stdout)["x"]
    assert printed == [float(str(value)) for value in values]


def test_printed_arrays(doall):
    assert echo(doall, "i32[m, n]", "[[1,-20],[3,4]]").stdout == "x = [[  1, -20],\n     [  3,   4]]\n"
    assert echo(doall, "i64[n]", np.arange(1001)).stdout == "x = [   0,    1,    2, ...,  998,  999, 1000]\n"
    assert len(echo(doall, "u8[m, n]", "zeros:100x100").stdout.splitlines()) == 7
    assert max(map(len, echo(doall, "i64[n]", np.arange(1000)).stdout.splitlines())) <= 100


def test_random_arguments(doall):
    source = "fn keep(inout a: f32[n], inout b: f32[n], inout k: i8[n], inout w: f64[n], inout m: bool[n]) {}"
    arguments = dict.fromkeys("abm", "random:1e5") | {
        "k": "random:1e5:-128..128",
        "w": "random:1e5:-1.5..0.5",
    }
    first, again = (doall.run(source, arguments, list("abkwm"), mode="interp") for _ in range(2))
    assert all(map(np.array_equal, first, again))
    a, b, k, w, m = first
    assert 0 <= a.min() < 0.001 and 0.999 < a.max() < 1
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.02
    assert len(np.unique(k)) == 256
    assert -1.5 <= w.min() < w.max() < 0.5 and abs(w.mean() + 0.5) < 0.01
    assert abs(m.mean() - 0.5) < 0.01


def test_prints_come_before_the_json_line(doall):
    source = 'fn f(x: f32[n]) -> i64 { print("x is", x, 0.5) return n }'
    done = doall.start(source, {"x": "[1,2]"}, mode="interp", options=["--json"])
    assert done.stdout == 'x is [1.0, 2.0] 0.5\n{"result": 2}\n'


def test_devices(doall):
    devices = json.loads(doall.command("devices", "--json").stdout)
    (default,) = (device for device in devices if device["default"])
    assert f"* {default['index']}  {default['name']}" in doall.command("devices").stdout
    for selector in (default["index"], default["kind"], default["name"][1:].upper()):
        done = doall.start(
            TWO_FUNCTIONS, {"x": "1"}, verb="bench", options=["--device", selector, "--runs=1", "--json"]
        )
        assert json.loads(done.stdout)["device"] == default["name"]


def test_bench_restores_inout_arguments(doall):
    source = "fn bump(inout x: f32[n], inout calls: i64) { doall i in 0..n { x[i] += 1 } calls += 1 }"
    arguments = {"x": "[1,2]", "calls": "0"}
    x, calls = doall.run(source, arguments, ["x", "calls"], verb="bench", mode="cpu", options=["--runs", "5"])
    assert (x.tolist(), calls) == ([2, 3], 1)
    done = doall.start(source, arguments, verb="bench", mode="cpu", options=["--runs", "5", "--json"])
    timing = json.loads(done.stdout)
    assert (timing["runs"], timing["launches"]) == (5, 1)
    assert 0 < timing["min_s"] <= timing["median_s"]


def test_bench_chooses_its_runs(doall):
    done = doall.start(TWO_FUNCTIONS, {"x": "1"}, verb="bench", mode="interp")
    assert re.search(r"median +[\d.]+ [nµ]s", done.stdout)
    assert int(re.search(r"runs +(\d+)", done.stdout)[1]) > 100


def test_dumps_go_to_standard_error(doall):
    done = doall.start(TWO_FUNCTIONS, {"x": "1"}, env={"DOALL_DUMP": "host"})
    assert done.stdout == "result = -1\n"
    assert "doall_entry" in done.stderr
