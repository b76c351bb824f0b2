"""A slice of the differential campaign, the failures that it has found, and its own parts."""

import sys

import numpy as np
import pytest
from conftest import BUILD, ROOT, execute
from differential import campaign, faults, ways
from differential.shrink import Trial, shrink

KEPT = sorted((campaign.HERE / "kept").glob("*.doall"))
# Other tests run the adopted generators on a device.
OWN = ["scalars", "functions", "arrays", "control", "idioms", "algorithms", "products", "factorisations"]
OWN += ["physics"]


def run(*words):
    """In a new process, since one that has opened a device cannot fork."""
    done = execute(sys.executable, "-m", *words, cwd=ROOT / "tests", env={"DOALL_BUILD_DIR": BUILD})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_family_is_planned_rightly(tmp_path):
    rotation = f"0:{len(campaign.ROTATION)}"
    run("differential.campaign", rotation, "--size", 6, "--ways", "planned", "--shrink", 0, "--out", tmp_path)


@pytest.mark.parametrize("family", OWN)
def test_devices_agree(family, tmp_path):
    number, size = OWN.index(family), 2 if family in ("products", "factorisations") else 6
    words = ["--family", family, "--size", size, "--ways", "default", "cpu", "gpu"]
    run("differential.campaign", f"{number}:{number + 1}", *words, "--shrink", 0, "--out", tmp_path)


def test_every_family_is_split_rightly(tmp_path):
    words = [f"0:{len(campaign.ROTATION)}", "--size", 2, "--ways", "split"]
    run("differential.campaign", *words, "--shrink", 0, "--out", tmp_path)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_kept_failures_stay_mended(path):
    run("differential.shrink", path, "--attempts", 0)


def test_a_disagreement_is_found_and_shrunk(tmp_path):
    """Another value of a constant stands in for a fault."""
    source = """const WRONG = 0
    fn main(inout x: i32[n], inout y: i32[n]) {
      y = x * 2
      do i in 1..n { y[i] += 1; if i > 2 { x[i] = (max(y[i], (y[i - 1] + 4)) + (WRONG * 3)) } }
    }"""
    way = ways.Way({"device": "interp", "defines": {"WRONG": 1}})
    shrink(Trial(source, {"seed": 0, "sizes": {"n": 40}, "contents": {}}, way), 200).save(tmp_path / "small")
    small = Trial.load(tmp_path / "small")
    assert "value 0 has" in small.difference()
    assert "y[" not in small.source
    assert "if" not in small.source
    assert small.recipe["sizes"]["n"] < 5


def test_outcomes_differ_in_status_values_and_output():
    ran = ways.Outcome("ran", [np.array([1.0, np.nan])], "text")
    assert not ways.difference(ran, ran)
    assert ways.difference(ran, ways.Outcome("failed", printed="text"))
    assert ways.difference(ran, ways.Outcome("ran", ran.values))
    assert ways.difference(ran, ways.Outcome("ran", [np.array([1.0, 0.0])], "text"))
    assert ways.difference(ways.Outcome("broke"), ways.Outcome("broke"))


@pytest.mark.parametrize("fault", faults.FAULTS, ids=lambda fault: fault.name)
def test_faults_can_still_be_planted(fault):
    assert (ROOT / fault.file).read_text().count(fault.right) == 1
