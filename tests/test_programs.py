"""The programs of the benchmark suites, and the samples, give the right results."""

import ctypes
import shlex

import programs
import pytest
from conftest import MODES, ROOT, execute

from bench import catalogue, nests


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_program_agrees_with_the_interpreter(doall, name):
    program = programs.PROGRAMS[name]
    expected = programs.run(doall, program, *MODES["interp"], scale="small")
    for mode in ("default", "gpu"):
        assert program.agrees(programs.run(doall, program, *MODES[mode], scale="small"), expected), mode


@pytest.mark.parametrize("suite", catalogue.SUITES)
def test_interpreter_agrees_with_the_loops_in_c(doall, suite):
    """The C is an oracle that shares no code with the compiler, and the benchmarks compare with it."""
    source, library = ROOT / "bench" / "peers" / f"{suite}.c", doall.folder / "peers.so"
    done = execute("cc", "-shared", "-fPIC", source, "-o", library, "-lm")
    assert done.returncode == 0, done.stderr
    for program in catalogue.SUITES[suite]:
        loops = nests.in_c(ctypes.CDLL(library), program, "tiny")
        _, expected = nests.call_once(loops, program, "tiny", program.inputs("tiny"))
        assert program.agrees(programs.run(doall, program, *MODES["interp"]), expected), program.name


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_comparison_notices_a_call_that_did_nothing(doall, name):
    program = programs.PROGRAMS[name]
    untouched = program.workspace("tiny", program.inputs("tiny"))
    assert not program.agrees(untouched, programs.run(doall, program, *MODES["interp"]))


@pytest.mark.parametrize("program", catalogue.APPLICATIONS, ids=lambda program: program.name)
def test_sample_runs_as_its_comment_says(doall, program):
    lines = program.path.read_text(encoding="utf-8").splitlines()
    (command,) = (line for line in lines if line.startswith("#   doall run "))
    done = execute(doall.path, *shlex.split(command)[2:], cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert f"{program.outputs[0]} = " in done.stdout
