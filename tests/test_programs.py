"""The programs of the benchmark suites, and the samples, give the interpreter's results on the device."""

import programs
import pytest
from conftest import MODES


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_program_agrees_with_the_interpreter(doall, name):
    program = programs.PROGRAMS[name]
    expected = programs.run(doall, program, *MODES["interp"], scale="small")
    for mode in ("default", "gpu"):
        assert program.agrees(programs.run(doall, program, *MODES[mode], scale="small"), expected), mode
