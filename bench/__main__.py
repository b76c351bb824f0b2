"""The command behind bench/run."""

import argparse
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

from bench import report
from bench.harness import BUILD, Case, CaseError, Row, measure, measure_alone
from bench.report import Suite

# A suite is imported only when it runs, since each needs packages of its own.
SUITES = {
    "products": "products:SUITE",
    "primitives": "primitives:SUITE",
    "loops": "loops:SUITE",
    "tasks": "tasks:SUITE",
    "kernels": "nests:KERNELS",
    "applications": "nests:APPLICATIONS",
    "others": "nests:OTHERS",
    "untuned": "nests:UNTUNED",
    "startup": "startup:SUITE",
    "compiling": "compiling:SUITE",
    "checks": "checks:SUITE",
    "interfaces": "interfaces:SUITE",
    "cluster": "cluster:SUITE",
    "gpu": "gpu:SUITE",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time Doall beside its peers.")
    parser.add_argument("suites", nargs="*", help=f"some of {', '.join(SUITES)}; by default all but gpu")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose 'group: name' matches")
    parser.add_argument(
        "--rounds", type=int, help="turns that each contestant gets; each suite has a default"
    )
    parser.add_argument("--out", type=Path, default=BUILD / "bench", help="folder for tables, JSON and plots")
    parser.add_argument("--no-plot", action="store_true", help="write no plots, and so need no Matplotlib")
    parser.add_argument("--tiny", action="store_true", help="only check that cases work, at tiny sizes")
    saving = parser.add_mutually_exclusive_group()
    saving.add_argument("--save", type=Path, metavar="DIR", help="keep inputs, and peers' times and results")
    saving.add_argument(
        "--against", type=Path, metavar="DIR", help="time Doall alone, against what --save kept"
    )
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES:
            parser.error(f"there is no suite called {name}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        re.compile(options.only)
    except re.error as error:
        parser.error(f"--only needs a regular expression: {error}")
    return options


def chosen_cases(suite: Suite, options: argparse.Namespace) -> list[Case]:
    cases = suite.tiny_cases if options.tiny else suite.cases
    if cases is None:
        print(f"{suite.name} has no tiny sizes")
        return []
    return [case for case in cases() if re.search(options.only, f"{case.group}: {case.name}")]


def run_case(suite: Suite, case: Case, options: argparse.Namespace) -> Row | None:
    rounds = options.rounds or suite.rounds
    folder = Path(f"{suite.name}-tiny" if options.tiny else suite.name, case.group, case.name)
    try:
        if options.against:
            row = measure_alone(case, rounds, options.against.resolve() / folder)
        else:
            row = measure(case, rounds, options.save and options.save.resolve() / folder)
    except CaseError as error:
        print(f"FAILED   {case.group}: {case.name}: {error}", flush=True)
        return None
    print(report.line(suite, row), flush=True)
    return row


def main() -> int:
    options = parse_options()
    outcomes: list[Row | None] = []
    for name in options.suites or [name for name in SUITES if name != "gpu"]:
        suite: Suite = resolve_name(f"bench.{SUITES[name]}")
        measured = [run_case(suite, case, options) for case in chosen_cases(suite, options)]
        outcomes += measured
        rows = [row for row in measured if row]
        if rows:
            print(report.summary(suite, rows))
        # A report that left out the failures would flatter the mean.
        if rows and all(measured) and not options.against:
            report.write(suite, rows, options.out, plotted=not options.no_plot)
            print(f"wrote {options.out / suite.name}.md")
    if not outcomes:
        print("no case matches", file=sys.stderr)
    return 0 if outcomes and all(outcomes) else 1


sys.exit(main())
