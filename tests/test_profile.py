"""`doall bench --profile` and `--trace`."""

import json

import pytest

SOURCE = """fn turn(inout a: f32[n], inout b: f32[n]) {
  do t in 0..3 {
    doall i in 0..n {
      b[i] = a[n - 1 - i]
    }
    doall i in 0..n { a[i] = b[n - 1 - i] + 1 }
  }
}
"""
GIVEN = {"a": "zeros:1000", "b": "zeros:1000"}


def bench(doall, *options, mode="cpu", env=None):
    return doall.start(SOURCE, GIVEN, verb="bench", mode=mode, options=["--runs", "1", *options], env=env)


def test_json_and_trace_account_for_every_launch(doall):
    report = json.loads(bench(doall, "--profile", "--json", "--trace", "trace.json").stdout)
    kernels = sorted(report["profile"]["kernels"], key=lambda kernel: kernel["lines"])
    facts = [(k["file"], k["lines"], k["launches"], k["bytes_read"], k["bytes_written"]) for k in kernels]
    assert facts == [("program.doall", [3, 4], 3, 12000, 12000), ("program.doall", [6], 3, 12000, 12000)]
    assert report["launches"] == 6
    events = [
        e for e in json.loads((doall.folder / "trace.json").read_text())["traceEvents"] if e["ph"] == "X"
    ]
    assert [event["name"] for event in events] == [kernel["name"] for kernel in kernels] * 3
    assert sum(event["dur"] for event in events) == pytest.approx(1e6 * sum(k["time_s"] for k in kernels))


def test_table_names_the_lines(doall):
    table = bench(doall, "--profile").stdout
    assert "program.doall:3-4\n" in table
    assert "12 kB" in table


@pytest.mark.parametrize("mode", ["interp", "default"])
def test_run_without_kernels_says_so(doall, mode):
    assert "no kernel ran" in bench(doall, "--profile", mode=mode).stdout


def test_trace_that_cannot_be_written(doall):
    done = bench(doall, "--trace", "absent/trace.json", mode="interp")
    assert done.returncode == 2
    assert "absent/trace.json" in done.stderr
