"""Makes a failing program and its sizes smaller, for as long as it still fails."""

import argparse
import json
import re
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from differential import ways

OPENERS, CLOSERS = "([{", ")]}"


@dataclass
class Trial:
    """One run of one program, which is saved as the program under a comment that holds the rest."""

    source: str
    recipe: dict
    way: ways.Way
    which: int | None = None
    tolerance: float = 0

    def difference(self):
        runs = [(self.which, self.recipe)]
        expected, actual = (ways.outcomes(self.source, runs, way)[0] for way in (ways.IN_ORDER, self.way))
        return ways.difference(expected, actual, self.tolerance)

    def save(self, path):
        settings = {name: value for name, value in asdict(self).items() if name != "source"}
        lines = [line for line in self.source.splitlines() if line.strip(" ;")]
        path.write_text("\n".join([f"# {json.dumps(settings)}", *lines, ""]))

    @staticmethod
    def load(path):
        comment, source = path.read_text().split("\n", 1)
        settings = json.loads(comment[1:])
        return Trial(source, **{**settings, "way": ways.Way(**settings["way"])})


def spans(source):
    """The statements and definitions, and the bracketed parts, each as (start, end)."""
    statements, brackets, starts, opened = [], [], [0], []
    for at, letter in enumerate(source + "\n"):
        if letter in ";\n}" and (not opened or source[opened[-1]] == "{"):
            if source[starts[-1] : at].strip():
                statements.append((starts[-1], at + (letter == ";")))
            starts[-1] = at + 1
        if letter in OPENERS:
            opened.append(at)
            starts.append(at + 1)
        elif letter in CLOSERS:
            brackets.append((opened.pop(), at + 1))
            starts.pop()
    return statements, brackets


def smaller_sources(source):
    """Texts with a part left out, the shortest first. Most are not programs, which is quick to find out."""
    statements, brackets = spans(source)
    groups = [(start, end) for start, end in brackets if source[start] == "("]
    edits = [(start, end, "") for start, end in statements]
    for start, end in statements:
        blocks = [(a, b) for a, b in brackets if source[a] == "{" and start < a and b <= end]
        edits += [(start, end, source[a + 1 : b - 1]) for a, b in blocks]
    for start, end in groups:
        start -= len(re.search(r"\w*$", source[max(start - 20, 0) : start])[0])
        inner = source[start:end]
        parts = ["1", *re.findall(r"\b\w+\[[^\[\]]*\]|\b[a-z]\d*\b(?![\[(])", inner)[:4]]
        parts += [
            source[a - len(re.search(r"\w*$", source[start:a])[0]) : b]
            for a, b in groups
            if start < a < b < end
        ]
        edits += [(start, end, part) for part in parts]
    texts = {source[:start] + text + source[end:] for start, end, text in edits}
    return sorted((text for text in texts if len(text) < len(source)), key=lambda text: (len(text), text))


def smaller_trials(trial):
    for source in smaller_sources(trial.source):
        if "fn main(" in source and ways.is_accepted(source):
            yield replace(trial, source=source)
    sizes = trial.recipe["sizes"]
    for name, size in sizes.items():
        if isinstance(size, int) and size > 2:
            yield replace(trial, recipe={**trial.recipe, "sizes": {**sizes, name: size // 2}})


def shrink(trial, attempts):
    """The smallest trial that fails in the same manner, within a number of attempts."""

    def manner(difference):
        return difference and difference.split()[0]

    wanted, needed = manner(trial.difference()), set()
    while wanted:
        for smaller in smaller_trials(trial):
            # An edit that has failed once is not worth another compilation.
            edit = frozenset(trial.source.splitlines()) ^ frozenset(smaller.source.splitlines())
            if edit and edit in needed:
                continue
            if attempts == 0:
                return trial
            attempts -= 1
            if manner(smaller.difference()) == wanted:
                trial = smaller
                break
            needed.add(edit)
        else:
            break
    return trial


def main():
    parser = argparse.ArgumentParser(
        description="Runs a saved trial again, and shrinks it in place if it fails."
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--attempts", type=int, default=100)
    settings = parser.parse_args()
    trial = Trial.load(settings.file)
    difference = trial.difference()
    print(difference or "it agrees with the interpreter")
    if difference and settings.attempts:
        shrink(trial, settings.attempts).save(settings.file)
    return int(bool(difference))


if __name__ == "__main__":
    sys.exit(main())
