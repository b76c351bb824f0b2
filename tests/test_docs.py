"""The programs in the documentation compile, and the tutorial's commands print what it shows."""

import re
import shlex

import numpy as np
import pytest
from conftest import ROOT

pytestmark = pytest.mark.quick


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} blocks"
    return found


@pytest.mark.parametrize("page", ["language.md", "porting.md", "recurrences.md", "stencils.md", "tasks.md"])
def test_programs_compile(doall, page):
    for program in blocks(page, "doall"):
        done = doall.check(program)
        assert done.returncode == 0, done.stderr


def test_translations_of_numpy_agree_with_it(doall):
    page = (ROOT / "docs" / "porting.md").read_text(encoding="utf-8")
    table = page.split("## From NumPy")[1].split("## From C")[0]
    pairs = re.findall(r"^\| `([^`]*)` \| `([^`]*)` \|$", table, re.MULTILINE)
    assert len(pairs) > 10
    random = np.random.default_rng(1)
    arrays = {"x": random.normal(size=5), "a": random.normal(size=(3, 5))}
    expected = [np.asarray(eval(theirs, {"np": np, "n": 5, **arrays})) for theirs, _ in pairs]
    names = [f"r{index}" for index in range(len(pairs))]
    shapes = [str(list(value.shape)) if value.ndim else "" for value in expected]
    results = ", ".join(f"{name}: f64{shape}" for name, shape in zip(names, shapes, strict=True))
    body = ", ".join(f"f64({ours})" for _, ours in pairs)
    source = f"fn main(x: f64[n], a: f64[m, n]) -> ({results}) {{ return {body} }}"
    for pair, found, wanted in zip(
        pairs, doall.run(source, arrays, names, mode="interp"), expected, strict=True
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-14, err_msg=str(pair))


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"


def test_tutorial_shows_the_real_output(doall):
    for program in blocks("tutorial.md", "doall"):
        name = program.splitlines()[0].removeprefix("# ")
        (doall.folder / name).write_text(program, encoding="utf-8")
    for session in blocks("tutorial.md", "console"):
        for command, shown in re.findall(r"^\$ doall (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
            # Which of several errors a parallel run reports is unspecified.
            done = doall.command(*shlex.split(command), env={"DOALL_DEVICE": "interp"})
            assert done.stdout + done.stderr == shown, command
