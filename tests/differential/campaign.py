"""Generates batches of programs, runs each in several ways, and shrinks and saves those that disagree.

A batch depends only on its number, which also chooses its family and the settings that it runs under.
"""

import argparse
import functools
import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

from differential import adopted, algorithms, arrays, control, idioms, physics, products, scalars, ways
from differential.shrink import Trial, shrink

HERE = Path(__file__).resolve().parent
# A family comes up more often if its programs are cheap, or cover much of the language. The length is odd, so
# each round gives --strict-fp to the other mapping.
ROTATION = [
    *(scalars.scalars, arrays.arrays, idioms.idioms, control.control, adopted.mappings, products.products),
    *(scalars.scalars, adopted.loops, control.control, arrays.arrays, scalars.functions, adopted.claims),
    *(scalars.scalars, idioms.idioms, adopted.tasks, control.control, adopted.mappings, adopted.sweeps),
    *(scalars.scalars, arrays.arrays, adopted.blocks, adopted.fronts, products.factorisations),
    *(control.control, algorithms.algorithms, physics.physics, physics.physics),
]
FAMILIES = {kind.__name__: kind for kind in ROTATION}
TUNINGS = {
    "cpu": ["", "time_tile=1,time_window=1,time_row_bytes=256,time_steps=12,cpu_depth=25,cpu_panels=1"],
    "gpu": ["", "group=32,busy_groups=4,run=2,team_runs=1,tile_columns=16,stencil_points=3,product_tiles=1"],
}
WAYS = ["planned", "default", "cpu", "gpu"]
# Each place has arrays of its own, so a row that is used and not declared gives a wrong result.
SPLIT_WAYS = {"split": None, "split-cpu": "cpu", "split-gpu": "gpu"}


def choose_ways(number, names, *, both):
    """One mapping is strict and the other is not, by turns, unless `both` asks for all four."""
    chance = random.Random(f"ways {number}")
    for name in names:
        strict = (number + (name in ("gpu", "default"))) % 2 == 1
        for strict_fp in [False, True] if both else [strict]:
            if name == "planned":
                env = {"DOALL_INTERPRET": chance.choice(["scheduled,backward", "scheduled,tiled,backward"])}
                yield name, ways.Way({"device": "interp", "strict_fp": strict_fp}, env)
                continue
            if name in SPLIT_WAYS:
                options = {"device": chance.choice(["0,0", "0,0,0"]), "mapping": SPLIT_WAYS[name]}
                yield name, ways.Way({**options, "strict_fp": strict_fp}, {"DOALL_BUFFERS": "exact"})
                continue
            env = {"DOALL_VECTOR_BYTES": chance.choice(["", "", "32", "16"])}
            env["DOALL_TUNING"] = chance.choice(TUNINGS["gpu" if name == "gpu" else "cpu"])
            options = {"mapping": None if name == "default" else name, "strict_fp": strict_fp}
            yield name, ways.Way(options, {key: value for key, value in env.items() if value})


class Batch:
    def __init__(self, number, size, kind=None):
        chance, kind = random.Random(number), kind or ROTATION[number % len(ROTATION)]
        self.number, self.name, self.family = number, f"{kind.__name__}_{number}", kind(chance)
        self.bodies, self.redrawn = [], 0
        while len(self.bodies) < size:
            body = self.family.body(chance)
            # A small family may run out of new programs.
            is_new = body not in self.bodies or self.redrawn > 20 * size
            if is_new and ways.is_accepted(self.family.alone(body)):
                self.bodies.append(body)
            else:
                self.redrawn += 1
        self.source = self.family.together(self.bodies)
        recipes = [
            {"seed": number, "sizes": sizes, "contents": self.family.contents} for sizes in self.family.sizes
        ]
        self.runs = [(which, recipe) for which in range(size) for recipe in recipes]

    @functools.cached_property
    def expected(self):
        return ways.outcomes(self.source, self.runs, ways.IN_ORDER)

    def disagreements(self, way):
        """A trial and a description for each program that disagrees, up to the first that breaks."""
        found = {}
        actual = ways.outcomes(self.source, self.runs, way)
        for (which, recipe), wanted, got in zip(self.runs, self.expected, actual, strict=False):
            difference = ways.difference(wanted, got, self.family.tolerance)
            if difference:
                found.setdefault(
                    which, (Trial(self.source, recipe, way, which, self.family.tolerance), difference)
                )
        return list(found.values())

    def isolate(self, trial):
        """The trial's program without the others, if it fails alone too."""
        alone = Trial(
            self.family.alone(self.bodies[trial.which]), trial.recipe, trial.way, None, trial.tolerance
        )
        return alone if alone.difference() else trial


def add_batch_options(parser):
    parser.add_argument("batches", help="FIRST:END, the numbers of the batches")
    parser.add_argument("--size", type=int, default=25, help="the programs in a batch")
    parser.add_argument("--family", choices=sorted(FAMILIES), help="by default, each in turn")


def batches(settings):
    for number in range(*map(int, settings.batches.split(":"))):
        yield Batch(number, settings.size, FAMILIES.get(settings.family))


def run_batch(batch, settings):
    tally = Counter(programs=settings.size, redrawn=batch.redrawn)
    tally.update(f"runs that {outcome.status}" for outcome in batch.expected)
    for name, way in choose_ways(batch.number, settings.ways, both=settings.both):
        tally[name + " strict" * way.options["strict_fp"]] += settings.size
        for order, (trial, difference) in enumerate(batch.disagreements(way)):
            tally["disagreements"] += 1
            print(f"{batch.name}, program {trial.which}, {way}: {difference}", flush=True)
            # The programs of a batch tend to fail for one reason.
            if order == 0:
                settings.out.mkdir(parents=True, exist_ok=True)
                path = settings.out / f"{batch.name}_{trial.which}_{name}.doall"
                shrink(batch.isolate(trial), settings.shrink).save(path)
    print(batch.name, json.dumps(tally), flush=True)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_batch_options(parser)
    parser.add_argument("--ways", nargs="+", choices=[*WAYS, *SPLIT_WAYS], default=WAYS)
    parser.add_argument("--both", action="store_true", help="run every way with and without --strict-fp")
    parser.add_argument("--unoptimised", action="store_true", help="save time in the C and OpenCL compilers")
    parser.add_argument("--shrink", type=int, default=100, metavar="ATTEMPTS")
    parser.add_argument("--out", type=Path, default=HERE / "kept", help="where failures go")
    settings = parser.parse_args()
    if settings.unoptimised:
        os.environ.update(CC=str(HERE / "plain-cc"), POCL_EXTRA_BUILD_FLAGS="-cl-opt-disable")
    total = sum((run_batch(batch, settings) for batch in batches(settings)), Counter())
    print("total", json.dumps(total))
    return int(total["disagreements"] > 0)


if __name__ == "__main__":
    sys.exit(main())
