"""The command behind bench/run."""

import argparse
import re
from pathlib import Path

from bench import loops, primitives, products, report
from bench.harness import BUILD, measure

SUITES = {suite.name: suite for suite in (products.SUITE, primitives.SUITE, loops.SUITE)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time Doall beside its peers.")
    parser.add_argument("suites", nargs="*", help=f"some of {', '.join(SUITES)}; by default all")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases whose 'group: name' matches")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contestant gets (default 3)")
    parser.add_argument("--out", type=Path, default=BUILD / "bench", help="folder for tables, JSON and plots")
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES:
            parser.error(f"there is no suite called {name}")
    for suite in (SUITES[name] for name in options.suites or SUITES):
        rows = []
        for case in suite.cases():
            if re.search(options.only, f"{case.group}: {case.name}"):
                rows.append(measure(case, options.rounds))
                print(report.line(suite, rows[-1]), flush=True)
        if rows:
            report.write(suite, rows, options.out)
            print(f"wrote {options.out / suite.name}.md, .json and .png")


main()
