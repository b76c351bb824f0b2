"""The programs in the documentation compile, and the tutorial's commands print what it shows."""

import re
import shlex

import pytest
from conftest import ROOT

pytestmark = pytest.mark.quick


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} blocks"
    return found


def test_programs_of_the_reference_compile(doall):
    for program in blocks("language.md", "doall"):
        done = doall.check(program)
        assert done.returncode == 0, done.stderr


def test_tutorial_shows_the_real_output(doall):
    for program in blocks("tutorial.md", "doall"):
        name = program.splitlines()[0].removeprefix("# ")
        (doall.folder / name).write_text(program, encoding="utf-8")
    for session in blocks("tutorial.md", "console"):
        for command, shown in re.findall(r"^\$ doall (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
            # Which of several errors a parallel run reports is unspecified.
            done = doall.command(*shlex.split(command), env={"DOALL_DEVICE": "interp"})
            assert done.stdout + done.stderr == shown, command
