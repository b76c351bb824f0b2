"""The man page and the completion, both of which come from the command's help."""

import re

import pytest
from conftest import BUILD, ROOT, execute

pytestmark = pytest.mark.quick


def options_by_command(doall):
    commands = re.findall(r"^  ([a-z]+) ", doall.command("--help").stdout, re.MULTILINE)
    assert {"run", "tune"} <= set(commands)
    helps = {name: doall.command(name, "--help").stdout for name in commands}
    return {
        name: set(re.findall(r"^  (?:-., | +)(--[a-z-]+)", text, re.MULTILINE))
        for name, text in helps.items()
    }


def test_man_page_has_every_command_and_option(doall):
    page = (BUILD / "packaging" / "doall.1").read_text().replace("\\-", "-").replace("\\&", "")
    sections = {text.split()[0]: text for text in page.split(".SS doall ")[1:]}
    for command, options in options_by_command(doall).items():
        assert set(re.findall(r"^\.B (?:-., )?(--[a-z-]+)", sections[command], re.MULTILINE)) >= options - {
            "--help"
        }
    assert "@" not in page


def complete(doall, *words):
    script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _doall "$1" "${@: -1}" "${@: -2:1}"'
    script += '; echo "${COMPREPLY[*]}"'
    done = execute(
        "bash", "-c", script, ROOT / "packaging" / "doall.bash", doall.path, *words, cwd=doall.folder
    )
    assert done.stderr == ""
    return set(done.stdout.split())


def test_completion(doall):
    for command, options in options_by_command(doall).items():
        assert command in complete(doall, command[:1])
        assert complete(doall, command, "--") == options
    assert complete(doall, "run", "--mapping", "") == {"cpu", "gpu"}
    assert complete(doall, "run", "--device", "=", "i") == {"interp"}
    assert complete(doall, "build", "--emit", "") >= {"exe", "lib", "c", "spirv", "device"}
    assert complete(doall, "build", "--embed", "") == {"ptx", "cubin", "amdgpu", "spirv", "device"}
    assert complete(doall, "run", doall.write("fn first() {}\n  fn second() {}"), "-e", "") == {
        "first",
        "second",
    }
    # With no choices, bash offers the names of files.
    assert complete(doall, "run", "--json", "") == complete(doall, "run", "-o", "") == set()
