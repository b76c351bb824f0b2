"""Every program of the benchmark suites and every sample, with arguments for a test.

The scale "tiny" suits a simulator. At "small", loops are long enough for kernels and for several tiles.
"""

import sys

import numpy as np
from conftest import ROOT

sys.path.insert(0, str(ROOT))

from bench import catalogue
from bench.harness import save_inputs

MATMUL = catalogue.sample(
    "matmul",
    "2 * rows * inner * columns",
    {"rows": catalogue.N1000, "inner": catalogue.N1200, "columns": catalogue.N1100},
)
PROGRAMS = {program.name: program for suite in (*catalogue.SUITES.values(), [MATMUL]) for program in suite}


def arguments(program, folder, scale="tiny"):
    """Save the inputs in a folder, and return the words that pass them and ask for every result there."""
    outputs = [word for name in program.outputs for word in ("-o", f"{name}={folder / name}.out.npy")]
    return [*save_inputs(program.inputs(scale), folder), *outputs]


def results(program, folder):
    """Take the results that a run with `arguments` left in a folder."""
    paths = {name: folder / f"{name}.out.npy" for name in program.outputs}
    values = {name: np.load(path) for name, path in paths.items()}
    for path in paths.values():
        path.unlink()
    return values


def run(doall, program, *options, scale="tiny", **settings):
    """Run a program, which must succeed, and return its results. Compare them with `program.agrees`."""
    words = arguments(program, doall.folder, scale)
    done = doall.command("run", program.path, *words, *options, **settings)
    assert done.returncode == 0, done.stderr
    return results(program, doall.folder)
