"""Shows with gcov which transformations the campaign's batches trigger. They are compiled, and not run."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from conftest import BUILD, ROOT, execute

from differential import campaign

FOLDERS = (
    "frontend/depend/",
    *(f"kernels/{name}/" for name in ("schedule", "map", "cpu", "gpu", "stencil", "tasks")),
)
INSTRUMENTED = BUILD / "coverage"


def build():
    flags = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=--coverage", "-DBUILD_TESTING=OFF"]
    subprocess.run(["cmake", "-S", ROOT, "-B", INSTRUMENTED, "--log-level=WARNING", *flags], check=True)
    subprocess.run(
        ["cmake", "--build", INSTRUMENTED, "--target", "doall_command"], check=True, stdout=subprocess.DEVNULL
    )


def translate(batch, way):
    """With no C compiler, the command stops once it has generated the code."""
    path = INSTRUMENTED / "batch.doall"
    path.write_text(batch.source)
    words = ["--strict-fp"] * way.options["strict_fp"]
    words += ["--mapping", way.options["mapping"]] * bool(way.options["mapping"])
    done = execute(INSTRUMENTED / "doall", "run", path, *words, env={**way.env, "CC": "no-compiler"})
    if "cannot find the C compiler" not in done.stderr:
        print(f"{batch.name} {way}: status {done.returncode}: {done.stderr}")


def measured_files():
    for notes in INSTRUMENTED.rglob("*.gcno"):
        done = subprocess.run(["gcov", "--json-format", "--stdout", notes], capture_output=True, check=True)
        for file in json.loads(done.stdout)["files"]:
            name = str(Path(file["file"]).resolve()).removeprefix(f"{ROOT}/")
            if name.startswith(FOLDERS) and name.endswith(".c"):
                yield name, file


def report():
    counts = defaultdict(list)
    for name, file in sorted(measured_files()):
        counts[next(folder for folder in FOLDERS if name.startswith(folder))] += [
            line["count"] for line in file["lines"]
        ]
        unused = [function["name"] for function in file["functions"] if not function["execution_count"]]
        if unused:
            print(
                f"{name}: {len(unused)} of {len(file['functions'])} functions never ran: {' '.join(unused)}"
            )
    for folder, lines in counts.items():
        ran = sum(map(bool, lines))
        print(f"{folder}: {ran} of {len(lines)} lines ran ({ran / len(lines):.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    campaign.add_batch_options(parser)
    parser.add_argument("--add", action="store_true", help="add to the counts of earlier runs")
    settings = parser.parse_args()
    if not settings.add:
        build()
        for counts in INSTRUMENTED.rglob("*.gcda"):
            counts.unlink()
    for batch in campaign.batches(settings):
        for _, way in campaign.choose_ways(batch.number, ["default", "cpu", "gpu"], both=False):
            translate(batch, way)
    report()


if __name__ == "__main__":
    sys.exit(main())
