"""Runs a program in one way, in a process of its own, so that a crash or a hang is just another outcome."""

import contextlib
import io
import multiprocessing
import os
import sys
import tempfile
from dataclasses import dataclass, field

import numpy as np
from conftest import BUILD, ENVIRONMENT

from differential import inputs

sys.path.insert(0, str(BUILD / "python"))

import doall

PATIENCE_SECONDS = 300


@dataclass
class Way:
    """The options of `doall.compile`, and the environment."""

    options: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)

    def __str__(self):
        return " ".join(f"{name}={value}" for name, value in {**self.options, **self.env}.items())


IN_ORDER = Way({"device": "interp"})


@dataclass
class Outcome:
    """`status` is "ran", "failed" for an error of the program, or "broke" for anything else."""

    status: str
    values: list = field(default_factory=list)
    printed: str = ""
    message: str = ""


def is_accepted(source):
    try:
        doall.compile(source)
    except doall.CompileError:
        return False
    return True


def call(function, which, given):
    given = {name: value.copy() for name, value in given.items()}
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            results = function(**given, **({} if which is None else {"which": which}))
    except (doall.CompileError, doall.DeviceError, doall.ArgumentError) as error:
        return Outcome("broke", message=str(error))
    except doall.RunError as error:
        return Outcome("failed", printed=printed.getvalue(), message=str(error))
    results = results if isinstance(results, tuple) else () if results is None else (results,)
    return Outcome("ran", [np.array(value) for value in (*results, *given.values())], printed.getvalue())


def serve(pipe, cache, source, runs, way):
    os.environ.update({**ENVIRONMENT, "DOALL_CACHE_DIR": cache, "POCL_CACHE_DIR": cache, **way.env})
    function = doall.compile(source, **way.options).main
    for which, recipe in runs:
        outcome = call(function, which, inputs.arguments(source, recipe))
        pipe.send(outcome)
        if outcome.status == "broke":
            break


def outcomes(source, runs, way):
    """The outcome of each (selector, recipe), up to the first that breaks."""
    forking = multiprocessing.get_context("fork")
    near, far = forking.Pipe(duplex=False)
    found = []
    with tempfile.TemporaryDirectory() as cache:
        child = forking.Process(target=serve, args=(far, cache, source, runs, way))
        child.start()
        far.close()
        with contextlib.suppress(EOFError):
            while near.poll(PATIENCE_SECONDS):
                found.append(near.recv())
        child.kill()
        child.join()
    if len(found) < len(runs) and not (found and found[-1].status == "broke"):
        found.append(Outcome("broke", message=f"the process ended with status {child.exitcode}"))
    return found


def difference(expected, actual, tolerance=0):
    """How two outcomes differ, or None. The two zeros are equal, as a regrouped sum may give either."""
    if "broke" in (expected.status, actual.status) or expected.status != actual.status:
        return f"{actual.status}, where in order it {expected.status}: {actual.message or expected.message}"
    if expected.printed != actual.printed:
        return f"printed {actual.printed[-200:]!r}, and not {expected.printed[-200:]!r}"
    for number, (wanted, got) in enumerate(zip(expected.values, actual.values, strict=True)):
        if wanted.shape != got.shape:
            return f"value {number} has the shape {got.shape}, and not {wanted.shape}"
        floats = wanted.dtype.kind == "f"
        same = np.isclose(got, wanted, tolerance, tolerance, equal_nan=True) if floats else got == wanted
        if not same.all():
            where = tuple(np.argwhere(~same)[0]) if same.ndim else ()
            return f"value {number} has {got[where]} at {list(map(int, where))}, and not {wanted[where]}"
    return None
