"""Writes a suite's rows as a table, as JSON and as a plot."""

import json
import platform
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from bench.harness import DOALL, Case, Row


@dataclass
class Suite:
    name: str
    cases: Callable[[], Iterable[Case]]
    unit: str  # of work per nanosecond, or "" when the cases state no work
    rivals: tuple[str, ...]  # speed-ups are against the fastest of these
    versions: Callable[[], list[str]]
    tiny_cases: Callable[[], Iterable[Case]] | None = None  # the same, at sizes that only test them
    rounds: int = 3
    findings: Callable[[list[Row]], list[str]] = lambda _: []  # sentences for the end of the report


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
    notes = "".join(f"; {who} is left out: {why}" for who, why in row.left_out.items())
    limit = f"; {share_of_limit(row)} of the limit" if row.limit else ""
    return f"{row.speedup(*suite.rivals):6.2f}x  {row.group}: {row.name}: {times}{limit}{notes}"


def share_of_limit(row: Row) -> str:
    return f"{100 * row.limit.seconds / row.seconds[DOALL]:.1f}%" if row.limit else ""


def peers_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(who for row in rows for who in row.seconds if who != DOALL))


def markdown_table(heads: list[str], body: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(cells) + " |" for cells in (heads, ["---"] * len(heads), *body)]


def table(suite: Suite, rows: list[Row]) -> list[str]:
    contestants = [DOALL, *peers_of(rows)]
    body = []
    for row in rows:
        cells = [row.name, *(cell(suite, row, who) for who in contestants)]
        cells += [f"{row.speedup(*suite.rivals):.2f}", str(row.launches)]
        body.append([*cells, f"{row.data_bytes / 1e6:.0f}", f"{row.peak_bytes / 1e6:.0f}"])
    return markdown_table(["case", *contestants, "speed-up", "launches", "data, MB", "peak, MB"], body)


def means(suite: Suite, rows: list[Row]) -> list[str]:
    peers = peers_of(rows)
    rivals = tuple(peer for peer in peers if peer in suite.rivals)
    lines = []
    for group in [*((peer,) for peer in peers), *([rivals] if len(rivals) > 1 else [])]:
        ratios = {row.name: row.speedup(*group) for row in rows if row.seconds.keys() & group}
        name = group[0] if len(group) == 1 else "the fastest of them"
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
        lines.append(f"- Against {name}: geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst}).")
    notes = [
        f"- {who} is left out of {row.name}: {why}." for row in rows for who, why in row.left_out.items()
    ]
    return lines + notes


def limits(rows: list[Row]) -> list[str]:
    heads = ["case", "least MB", "bound by", "least time", DOALL, "share of the limit"]
    body = [
        [
            row.name,
            f"{row.limit.bytes / 1e6:.3g}",
            row.limit.bound_by,
            duration(row.limit.seconds),
            duration(row.seconds[DOALL]),
            share_of_limit(row),
        ]
        for row in rows
        if row.limit
    ]
    return markdown_table(heads, body)


def groups(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    return [(group, list(members)) for group, members in groupby(rows, key=lambda row: row.group)]


def summary(suite: Suite, rows: list[Row]) -> str:
    lines = [text for group, members in groups(rows) for text in (f"{group}:", *means(suite, members))]
    return "\n".join([*lines, *suite.findings(rows)])


def processor() -> str:
    names = [text for text in Path("/proc/cpuinfo").read_text().splitlines() if text.startswith("model name")]
    return f"{len(names)} cores of {names[0].split(': ')[1]}" if names else platform.machine()


def markdown(suite: Suite, rows: list[Row], plotted: bool) -> str:
    rates = f", with {suite.unit} in brackets" if suite.unit else ""
    lines = [
        f"# Benchmark: {suite.name}",
        "",
        f"Written by `bench/run {suite.name}`. Each time is for one call{rates}.",
    ]
    lines += [f"The speed-up is against the fastest of: {', '.join(suite.rivals)}.", ""]
    lines += [f"- {fact}" for fact in (processor(), f"Device: {rows[0].device}", *suite.versions())]
    if plotted:
        lines += ["", f"![Speed-ups]({suite.name}.png)"]
    for group, members in groups(rows):
        lines += ["", f"## {group}", "", *table(suite, members), "", *means(suite, members)]
    if any(row.limit for row in rows):
        lines += ["", "## Distance from the machine's limit", "", *limits(rows)]
    for finding in suite.findings(rows):
        lines += ["", finding]
    return "\n".join(lines) + "\n"


def plot(suite: Suite, rows: list[Row], path: Path) -> None:
    # A GPU machine with no network may lack Matplotlib, and runs with --no-plot.
    from matplotlib.figure import Figure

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


def write(suite: Suite, rows: list[Row], folder: Path, plotted: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{suite.name}.md").write_text(markdown(suite, rows, plotted), encoding="utf-8")
    record = {"machine": processor(), "versions": suite.versions(), "rows": [asdict(row) for row in rows]}
    (folder / f"{suite.name}.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    if plotted:
        plot(suite, rows, folder / f"{suite.name}.png")
