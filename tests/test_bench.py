"""The benchmarks report no time for a wrong result, and their array peers compute what the samples do."""

import numpy as np
import programs
import pytest
from conftest import MODES, Doall, execute

from bench import gpu, harness, report
from bench.peers import arrays, libraries


def interpret(words, _):
    """Stands in for the timing of Doall, which then always takes half a second."""
    done = execute(Doall.path, "run", *words, *MODES["interp"])
    assert done.returncode == 0, done.stderr
    return 0.5


def summing(**peers):
    """A case whose result is 6, with peers that each give a fixed time and result."""
    rivals = {name: lambda _, outcome=outcome: outcome for name, outcome in peers.items()}
    inputs = {"x": np.arange(4, dtype=np.float32)}
    return harness.Case(
        "Sums", "four", "primitives.doall", "total", lambda: inputs, rivals, timer=interpret, pause=0
    )


def test_wrong_result_of_doall_fails_the_case():
    with pytest.raises(harness.CaseError, match="the result of Doall is wrong"):
        harness.measure(summing(first=(1.0, 7)), 1)


def test_wrong_peer_is_left_out_and_the_report_says_so():
    row = harness.measure(summing(first=(1.0, 6), hasty=(0.1, 7), third=(0.75, 6)), 1)
    suite = report.Suite("sums", list, "", ("first", "hasty", "third"), list)
    assert row.speedup(*suite.rivals) == 1.5
    assert "hasty is left out of four" in report.markdown(suite, [row], plotted=False)


def test_saved_peers_serve_a_later_run(tmp_path):
    with pytest.raises(harness.CaseError, match="--save"):
        harness.measure_alone(summing(), 1, tmp_path)
    harness.measure(summing(first=(2.0, 6)), 1, tmp_path)
    assert harness.measure_alone(summing(), 1, tmp_path).seconds == {"first": 2.0, "Doall": 0.5}
    other_program = summing()
    other_program.entry = "greatest"
    with pytest.raises(harness.CaseError, match="wrong"):
        harness.measure_alone(other_program, 1, tmp_path)


@pytest.mark.parametrize("program", gpu.application_programs(tiny=True), ids=lambda program: program.name)
def test_array_peer_agrees_with_the_interpreter(doall, program):
    values = [value if value.ndim else value.item() for value in program.inputs("tiny").values()]
    outputs = getattr(arrays, program.entry)(libraries.numpy(), *values)()
    assert program.agrees(gpu.named(program.outputs, outputs), programs.run(doall, program, *MODES["interp"]))
