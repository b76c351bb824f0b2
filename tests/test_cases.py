"""Runs the programs in tests/cases against the expectations that are written in them.

    #> run x=[1,2,3] => {"y": [1, 3, 6]}           results; floats agree to 1 part in 10^5
    #> run p=[0,0]   => exit 3 line 4 says "p[1]"  a status, a line that the message shows, and words in it
    #> check         => exit 0

A `run` is repeated in every mode. `says` may be repeated, and after `exit 0` it looks at what was printed.
"""

import json
import math
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import MODES, ROOT, Doall, execute

CASES = ROOT / "tests" / "cases"
QUOTED = r'"((?:[^"\\]|\\.)*)"'
FAILURE = re.compile(rf"exit (?P<status>\d+)(?: line (?P<line>\d+))?(?P<says>(?: says {QUOTED})*)")


def expectations(path):
    """The line number, the command's words and the expected outcome of each `#>` line."""
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").split("\n"), 1):
        if line.startswith("#>"):
            command, _, expected = line[2:].partition("=>")
            yield number, shlex.split(command), expected.strip()


def agree(actual, expected):
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(agree, actual, expected))
    if isinstance(actual, bool) or isinstance(expected, bool):
        return actual is expected
    if isinstance(expected, float) and isinstance(actual, int | float):
        return math.isclose(actual, expected, rel_tol=1e-5)
    return actual == expected


def faults_of_status(done, expected):
    wanted = FAILURE.fullmatch(expected)
    if not wanted:
        yield "the expectation is malformed"
        return
    if done.returncode != int(wanted["status"]):
        yield f"the status is {done.returncode}"
    line = wanted["line"]
    if line and not re.search(rf"\.doall:{line}:|^ *{line} \|", done.stderr, re.MULTILINE):
        yield f"the message does not show line {line}"
    for quoted in re.findall(QUOTED, wanted["says"]):
        words = quoted.replace('\\"', '"')
        if words not in (done.stderr if done.returncode else done.stdout):
            yield f"it does not say {words!r}"


def faults_of_results(done, expected):
    if done.returncode != 0:
        yield f"the status is {done.returncode}"
        return
    results = json.loads(done.stdout.splitlines()[-1])
    for name, value in json.loads(expected).items():
        if not agree(results.get(name), value):
            yield f"{name} is {json.dumps(results.get(name))}, not {json.dumps(value)}"


def run_case(path, mode):
    """Describe each expectation that is not met. Commands other than `run` belong to the mode `interp`."""
    reports = []
    for number, (verb, *arguments), expected in expectations(path):
        if verb == "run":
            arguments = [*MODES[mode], "--json", *arguments]
        elif mode != "interp":
            continue
        done = execute(Doall.path, verb, path.name, *arguments, cwd=path.parent)
        faults = list((faults_of_results if expected.startswith("{") else faults_of_status)(done, expected))
        if faults:
            command = shlex.join([verb, path.name, *arguments])
            reports.append(f"{path}:{number}: doall {command}: {'; '.join(faults)}\n{done.stderr}")
    return reports


def list_cases():
    """Every case on the interpreter is quick, and so is the first of each topic in the default mode."""
    topics = set()
    for path in sorted(CASES.rglob("*.doall")):
        verbs = {words[0] for _, words, _ in expectations(path)}
        for mode in MODES if "run" in verbs else ["interp"] * bool(verbs):
            quick = mode == "interp" or path.parent not in topics
            if mode != "interp":
                topics.add(path.parent)
            name = f"{path.relative_to(CASES).with_suffix('')}-{mode}"
            yield pytest.param((path, mode), id=name, marks=[pytest.mark.quick] * quick)


@pytest.fixture(scope="module")
def outcomes(request):
    """Starts every selected case, two at a time, ahead of the tests that wait for them."""
    selected = [item.callspec.params["case"] for item in request.session.items if item.function is test_case]
    pool = ThreadPoolExecutor(max_workers=2)
    yield {case: pool.submit(run_case, *case) for case in selected}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("case", list(list_cases()))
def test_case(case, outcomes):
    reports = outcomes[case].result()
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)
