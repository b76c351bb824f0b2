"""Plants faults in a copy of the compiler, one at a time, and checks that the tests catch each."""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

from conftest import BUILD, ROOT

COPY = BUILD / "faults"
TESTS_FAILED = 1


@dataclass
class Fault:
    """`wrong` replaces `right` in a file. `tests` selects those that should notice."""

    name: str
    file: str
    right: str
    wrong: str
    tests: str


FAULTS = [
    Fault(
        "subscripts two steps apart never meet",
        "frontend/depend/region.c",
        "gap->range.low % slope->range.low != 0",
        "(gap->range.low % slope->range.low != 0 || gap->range.low == 2 * slope->range.low)",
        "test_cases.py -k faults/distances-interp",
    ),
    Fault(
        "updates of different kinds commute",
        "frontend/depend/region.c",
        "a->access->kind == b->access->kind &&",
        "b->access->kind != DOALL_ACCESS_WRITE && a->access->kind != DOALL_ACCESS_READ &&"
        " b->access->kind != DOALL_ACCESS_READ &&",
        "test_cases.py -k faults/mixed_updates",
    ),
    Fault(
        "a remainder rotates a row however long the loop is",
        "frontend/depend/region.c",
        "if (!length) return true;",
        "if (!length || length->depth <= region->point->depth) return true;",
        "test_stencils.py -k rotation",
    ),
    Fault(
        "a write does not depend on an earlier read",
        "frontend/depend/carried.c",
        "[DEPEND_ANTI] = a->reads && b->writes",
        "[DEPEND_ANTI] = false",
        "test_loops_fuzz.py",
    ),
    Fault(
        "a hoisted check misses the last iteration",
        "frontend/depend/hoist.c",
        "? term_plus(high, -1) :",
        "? term_binary(OP_MAX, low, term_plus(high, -2)) :",
        "test_cases.py -k faults/last_iteration",
    ),
    Fault(
        "an inspection is kept although its subscripts change",
        "frontend/depend/fast.c",
        "if (access->writes && (ir_has_var(inputs->read, access->var) ||",
        "if (access->writes && (false ||",
        "test_cases.py -k faults/changing_subscripts",
    ),
    Fault(
        "time tiles may overwrite what a neighbour has yet to read",
        "kernels/stencil/lags.c",
        "(earlier->written || later->written)",
        "earlier->written",
        "test_stencils.py -k tiles_keep",
    ),
    Fault(
        "a team combines its halves in the wrong order",
        "kernels/gpu/exchange.c",
        "if (e->prefixes) add_before(",
        "if (e->prefixes) add_after(",
        "test_cases.py -k faults/ordered_scan-gpu",
    ),
    Fault(
        "the pieces of a reduction start from zero",
        "kernels/map/fold.c",
        "ir_add(loop->loop.low, ir_mul(s->where[0], s->length))",
        "ir_mul(s->where[0], s->length)",
        "test_cases.py -k faults/late_start-cpu",
    ),
    Fault(
        "a run between remainders starts an iteration early",
        "kernels/cpu/runs.c",
        "ceiling_div_by(at_least(ahead, 0), runs.factor)",
        "ceiling_div_by(at_least(ir_plus(ahead, 1 - runs.factor), 0), runs.factor)",
        "test_cases.py -k faults/strided_remainder-default",
    ),
]


def copy_sources():
    names = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(None, names.split("\0")):
        (COPY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, COPY / name)
    subprocess.run(
        ["cmake", "-B", "build", "-DBUILD_TESTING=OFF", "--log-level=WARNING"], cwd=COPY, check=True
    )


def is_caught(fault):
    text = (ROOT / fault.file).read_text()
    (COPY / fault.file).write_text(text.replace(fault.right, fault.wrong))
    build = ["cmake", "--build", "build", "--target", "doall_command"]
    subprocess.run(build, cwd=COPY, check=True, stdout=subprocess.DEVNULL)
    (COPY / fault.file).write_text(text)
    shutil.rmtree(COPY / "build" / "test-cache", ignore_errors=True)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "--tb=no", *fault.tests.split()],
        cwd=COPY / "tests",
        env={**os.environ, "DOALL_BUILD_DIR": str(COPY / "build")},
        capture_output=True,
        text=True,
        check=False,
    )
    failed = [
        line.removeprefix("FAILED ").split(" - ")[0]
        for line in done.stdout.splitlines()
        if line.startswith("FAILED")
    ]
    print(f"{fault.name}: {f'caught by {failed[0]}' if failed else 'NOT CAUGHT'}", flush=True)
    return done.returncode == TESTS_FAILED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help=f"from 1 to {len(FAULTS)}; by default all")
    chosen = [FAULTS[number - 1] for number in parser.parse_args().numbers] or FAULTS
    copy_sources()
    return int(sum(map(is_caught, chosen)) < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
