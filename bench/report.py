"""Writes a suite's rows as a table, as JSON and as a plot."""

import json
import platform
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure

from bench.harness import DOALL, Case, Row


@dataclass
class Suite:
    name: str
    cases: Callable[[], Iterable[Case]]
    unit: str  # of work per nanosecond, or "" when the cases state no work
    rivals: tuple[str, ...]  # speed-ups are against the fastest of these
    versions: Callable[[], list[str]]


def duration(seconds: float) -> str:
    for scale, unit in ((1, "s"), (1e-3, "ms")):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def cell(suite: Suite, row: Row, who: str) -> str:
    if who not in row.seconds:
        return ""
    rate = f" ({row.work / row.seconds[who] / 1e9:.3g})" if suite.unit and row.work else ""
    return duration(row.seconds[who]) + rate


def line(suite: Suite, row: Row) -> str:
    times = ", ".join(f"{who} {cell(suite, row, who)}" for who in row.seconds)
    return f"{row.speedup(*suite.rivals):6.2f}x  {row.group}: {row.name}: {times}"


def table(suite: Suite, rows: list[Row]) -> list[str]:
    peers = list(dict.fromkeys(who for row in rows for who in row.seconds if who != DOALL))
    heads = ["case", DOALL, *peers, "speed-up", "launches", "data, MB", "peak, MB"]
    lines = ["| " + " | ".join(heads) + " |", "|" + " --- |" * len(heads)]
    for row in rows:
        cells = [row.name, *(cell(suite, row, who) for who in (DOALL, *peers))]
        cells += [f"{row.speedup(*suite.rivals):.2f}", str(row.launches)]
        cells += [f"{row.data_bytes / 1e6:.0f}", f"{row.peak_bytes / 1e6:.0f}"]
        lines.append("| " + " | ".join(cells) + " |")
    lines.append("")
    rivals = tuple(peer for peer in peers if peer in suite.rivals)
    for group in [*((peer,) for peer in peers), *([rivals] if len(rivals) > 1 else [])]:
        ratios = [row.speedup(*group) for row in rows if row.seconds.keys() & group]
        name = group[0] if len(group) == 1 else "the faster of them"
        mean = statistics.geometric_mean(ratios)
        lines.append(f"- Against {name}: geometric mean {mean:.2f}, worst {min(ratios):.2f}.")
    return lines


def processor() -> str:
    names = [text for text in Path("/proc/cpuinfo").read_text().splitlines() if text.startswith("model name")]
    return f"{len(names)} cores of {names[0].split(': ')[1]}" if names else platform.machine()


def markdown(suite: Suite, rows: list[Row]) -> str:
    rates = f", with {suite.unit} in brackets" if suite.unit else ""
    lines = [
        f"# Benchmark: {suite.name}",
        "",
        f"Written by `bench/run {suite.name}`. Each time is for one call{rates}.",
    ]
    lines += [f"The speed-up is against the fastest of: {', '.join(suite.rivals)}.", ""]
    lines += [f"- {fact}" for fact in (processor(), f"Device: {rows[0].device}", *suite.versions())]
    lines += ["", f"![Speed-ups]({suite.name}.png)"]
    for group, members in groupby(rows, key=lambda row: row.group):
        lines += ["", f"## {group}", "", *table(suite, list(members))]
    return "\n".join(lines) + "\n"


def plot(suite: Suite, rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(8, 1.2 + 0.17 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for group, members in groupby(enumerate(rows), key=lambda pair: pair[1].group):
        places, chosen = zip(*members, strict=True)
        axes.barh(places, [row.speedup(*suite.rivals) - 1 for row in chosen], left=1, label=group)
    axes.set_yticks(range(len(rows)), [row.name for row in rows], fontsize=7)
    axes.set_ylim(len(rows), -1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel(f"Doall's speed over the fastest of: {', '.join(suite.rivals)}")
    figure.legend(loc="outside upper center", ncols=3, fontsize=8)
    figure.savefig(path, dpi=110)


def write(suite: Suite, rows: list[Row], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{suite.name}.md").write_text(markdown(suite, rows), encoding="utf-8")
    record = {"machine": processor(), "versions": suite.versions(), "rows": [asdict(row) for row in rows]}
    (folder / f"{suite.name}.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    plot(suite, rows, folder / f"{suite.name}.png")
