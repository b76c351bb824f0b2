"""Random nests of doall, do and par, against an oracle that runs them and compares every pair of accesses.

A run must fail exactly when the oracle finds a conflict or a subscript out of bounds, so no proved claim
conflicts and every check is exact. A witness must really conflict, and a nest that is affine in its sizes
must be refuted if the oracle finds a conflict. DOALL_FUZZ_SEEDS=FIRST:END chooses other programs.
"""

import json
import os
import random
import re
from dataclasses import dataclass, field

import pytest

FIRST, END = map(int, os.environ.get("DOALL_FUZZ_SEEDS", "0:120").split(":"))
BATCH = 20
HEADER = (
    "fn main(x: i64[n], inout a: i64[3 * n + 4], inout b: i64[n + 2, n + 2], inout s: i64,"
    " p: i64[n + 1], q: i64[n + 2], d: i64, k: i64) {"
)
UPDATES = {"+=": "adds to", "^=": "applies ^= to", "=": "writes"}
INTERPRETERS = [None, "scheduled", "scheduled,backward"]


@dataclass
class Node:
    kind: str
    words: tuple = ()
    blocks: list = field(default_factory=list)


class Generator:
    """Its expressions mean the same in Doall and in Python."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.flavour = self.random.choice(["sizes", "sizes", "parameters", "data", "data"])
        self.names = iter(f"{letter}{number or ''}" for number in range(9) for letter in "ijlmruvw")
        self.affine = self.flavour == "sizes"
        # The oracle wraps only whole subscripts, which is right unless it divides or compares a part.
        self.ring_only = True

    def pick(self, *choices):
        return self.random.choice(choices)

    def subscript(self, loops, wide):
        i, j = loops[-1] if self.random.random() < 0.6 else loops[0], self.pick(*loops)
        c = self.pick(0, 0, 1, 1, 2)
        forms = [i, i, i, f"{i} + {c}", f"n - {i}", f"{i} // 2", f"({i} + 1) % 3", f"max({i} - 1, 0)", str(c)]
        if wide:
            forms += [f"2 * {i} + {c}", f"2 * {i} + {c}", f"3 * {i} + {c}", f"{i} + n + {c}", f"{i} + {j}"]
        if self.flavour == "parameters":
            forms += [f"{i} + d", f"{i} + d", f"{i} + k", "d", f"{i} * d + {j}", f"{i} * k + {j}"]
            forms += [f"({i} + 1) * k - {j}", f"{j} * n + {i}", f"({i} - 1) * (k + 1) + {j}"] * wide
        if self.flavour == "data":
            forms += [f"p[{i}]"] * 8 + [f"q[{i}]", f"p[{i}] + {j}", f"p[q[{i}]]", f"a[{i}] % 3"]
        return self.pick(*forms)

    def place(self, loops):
        shape = self.pick("a", "a", "a", "a", "b", "b", "b", "s")
        if shape == "a":
            return f"a[{self.subscript(loops, True)}]"
        return "s" if shape == "s" else f"b[{self.subscript(loops, False)}, {self.subscript(loops, False)}]"

    def condition(self, loops):
        i, j = self.pick(*loops), self.pick(*loops)
        forms = [f"{i} == 0", f"{i} % 2 == 1", f"{i} < n - 1", f"{i} + {j} > 2", f"{i} == n - 1", f"{i} != 1"]
        if self.flavour == "parameters":
            forms += [f"{i} < d", "k > 2", f"{i} == k"]
        if self.flavour == "data":
            forms += [f"q[{i}] == 1", f"p[{i}] > {j}", f"a[{i}] > 4"]
        first = self.pick(*forms)
        return self.pick(first, first, f"{first} {self.pick('and', 'or')} {self.pick(*forms)}")

    def loop(self, loops, claim):
        ranges = [("0", "n", 1)] * 4 + [("1", "n", 1), ("0", "n", 2), ("n - 1", "-1", -1), ("0", "2", 1)]
        if loops:
            ranges += [("0", loops[-1], 1), (f"{loops[-1]} + 1", "n", 1)]
        if self.flavour == "parameters":
            ranges += [("0", "k", 1), ("0", "k - 1", 1), ("1", "k", 1)]
        if self.flavour == "data" and loops:
            i = loops[-1]
            ranges += [(f"q[{i}]", f"q[{i} + 1]", 1)] * 5 + [(f"q[{i}]", f"q[{i}] + p[{i}] % 2", 1)] * 2
        name, kind = next(self.names), "doall" if claim else "do"
        return Node(kind, (name, *self.pick(*ranges)), [self.block([*loops, name], kind)])

    def assignment(self, loops):
        target = self.place(loops)
        source = self.pick(self.place(loops), target, "1", "2", loops[-1])
        return Node("assign", (target, self.pick("=", "=", "=", "+=", "+=", "^="), f"{source} * 3 + 1"))

    def variable(self, loops, may_jump):
        """A private variable that a condition may change, and that then serves as a loop variable does."""
        name, self.ring_only = next(self.names), False
        change = Node(
            "if", (self.condition(loops),), [[Node("set", (name, "=", self.subscript(loops, False)))], []]
        )
        declaration = Node("set", (f"var {name}", "=", self.subscript(loops, False)))
        return Node("if", ("n >= 0",), [[declaration, change, *self.block([*loops, name], may_jump)], []])

    def statement(self, loops, may_jump):
        roll = self.random.random()
        if roll < 0.3 and len(loops) < 3:
            return self.loop(loops, self.random.random() < 0.4)
        if roll < 0.42:
            return Node(
                "if",
                (self.condition(loops),),
                [self.block(loops, may_jump), self.pick([], [self.assignment(loops)])],
            )
        if roll < 0.47 and may_jump:
            return Node("if", (self.condition(loops),), [[Node("continue")], []])
        if roll < 0.5 and may_jump == "do":
            self.affine = False
            return Node("if", (self.condition(loops),), [[Node("break")], []])
        if roll < 0.56 and may_jump:
            return self.variable(loops, may_jump)
        if roll < 0.6:
            return Node("par", (), [[self.assignment(loops)], [self.statement(loops, False)]])
        return self.assignment(loops)

    def block(self, loops, may_jump):
        return [self.statement(loops, may_jump) for _ in range(self.pick(1, 1, 1, 2))]

    def program(self):
        return [self.loop([], self.random.random() < 0.8)]

    def arguments(self, n):
        numbers = self.random
        extreme = self.pick(2**63 - 1, -(2**63), 2**62, -1)
        p = numbers.sample(range(n + 1), n + 1)
        if numbers.random() < 0.4:
            p[numbers.randrange(n + 1)] = numbers.randrange(n + 3)
        q = [numbers.randrange(n + 1) for _ in range(n + 2)]
        return {
            "x": [0] * n,
            "a": [numbers.randrange(9) for _ in range(3 * n + 4)],
            "b": [[numbers.randrange(9) for _ in range(n + 2)] for _ in range(n + 2)],
            "s": 5,
            "p": p,
            "q": sorted(q) if numbers.random() < 0.7 else q,
            "d": self.pick(0, 0, 1, 2, n, n, n + 1, extreme if self.ring_only else 3),
            "k": self.pick(0, 1, 2, 3, n, n, n + 1, n + 3),
        }


def render(block, indent):
    for node in block:
        words = [str(word).replace(" and ", " && ").replace(" or ", " || ") for word in node.words]
        if node.kind in ("assign", "set", "continue", "break"):
            yield indent + (" ".join(words) or node.kind)
            continue
        if node.kind in ("do", "doall"):
            words = [f"{words[0]} in {words[1]}..{words[2]}" + f" by {words[3]}" * (words[3] != "1")]
        yield f"{indent}{' '.join([node.kind, *words])} {{"
        for number, inner in enumerate(node.blocks):
            if number and inner and node.kind == "if":
                yield indent + "} else {"
            yield from render(inner, indent + "  ")
        yield indent + "}"


def wrap(value):
    return (value + 2**63) % 2**64 - 2**63


class Array:
    def __init__(self, oracle, name):
        self.oracle, self.name = oracle, name

    def __getitem__(self, index):
        row, last = self.oracle.locate(self.name, index, "reads")
        return row[last]


class Oracle:
    """Runs a program in order. `conflicts` holds (variable, element, one access, a later access)."""

    def __init__(self, program, arguments):
        self.memory = json.loads(json.dumps({**arguments, "s": [arguments["s"]]}))
        self.values = {name: Array(self, name) for name in "abpqs"}
        self.values.update(n=len(arguments["x"]), d=arguments["d"], k=arguments["k"])
        self.claims, self.conflicts, self.failed = [], set(), False
        try:
            self.block(program)
        except IndexError:
            self.failed = True

    def locate(self, name, index, verb):
        index = tuple(map(wrap, index if isinstance(index, tuple) else (index,)))
        row = self.memory[name]
        if not all(0 <= subscript < len(row) for subscript in index):
            raise IndexError
        element = "s" if name == "s" else f"{name}{list(index)}"
        for claim in self.claims:
            seen = claim["seen"].setdefault(element, set())
            for step, other in seen:
                if step != claim["step"] and (other != verb or verb == "writes"):
                    self.conflicts.add((claim["name"], element, (step, other), (claim["step"], verb)))
            seen.add((claim["step"], verb))
        return (row[index[0]] if len(index) == 2 else row), index[-1]

    def evaluate(self, text):
        return eval(re.sub(r"\bs\b", "s[0]", text), {}, self.values)

    def assign(self, target, operator, source):
        value = self.evaluate(source)
        index = self.evaluate(f"({target[2:-1] or 0})")
        row, last = self.locate(target[0], index, UPDATES[operator])
        row[last] = wrap({"=": value, "+=": row[last] + value, "^=": row[last] ^ value}[operator])

    def steps(self, node):
        if node.kind == "par":
            yield from enumerate(node.blocks)
            return
        name, low, high, step = node.words
        for value in range(self.evaluate(low), self.evaluate(high), step):
            self.values[name] = value
            yield value, node.blocks[0]

    def repeat(self, node):
        claim = {"name": node.words[0] if node.words else None, "seen": {}}
        for claim["step"], body in self.steps(node):
            outer = self.claims
            self.claims = outer if node.kind == "do" else [*outer, claim]
            jump = self.block(body)
            self.claims = outer
            if jump == "break":
                break

    def block(self, block):
        """Return the jump that ends it, if any."""
        for node in block:
            if node.kind == "assign":
                self.assign(*node.words)
            elif node.kind == "set":
                self.values[node.words[0].split()[-1]] = wrap(self.evaluate(node.words[2]))
            elif node.kind in ("continue", "break"):
                return node.kind
            elif node.kind != "if":
                self.repeat(node)
            elif jump := self.block(node.blocks[not self.evaluate(node.words[0])]):
                return jump
        return None

    def results(self):
        return {"a": self.memory["a"], "b": self.memory["b"], "s": self.memory["s"][0]}


ACCESS = re.compile(
    r"(?:iteration (\w+) = (-?\d+)(?:, \w+ = -?\d+)*|(one|a later) statement) "
    r"(reads|writes|adds to|applies \^= to) (s|\w\[[\d, ]+\]) here"
)


def check_witness(generator, program, report):
    found = ACCESS.findall(report)
    assert len(found) == 2 and found[0][4] == found[1][4]
    accesses = {(int(value) if value else int(which != "one"), verb) for _, value, which, verb, _ in found}
    size = re.search(r"\bn = (\d+)", report.partition("note:")[2])
    for n in [int(size[1])] if size else range(9):
        for _ in range(1 if generator.affine else 30):
            oracle = Oracle(program, generator.arguments(n))
            for name, element, *pair in oracle.conflicts:
                if (name or "", element, set(pair)) == (found[0][0], found[0][4], accesses):
                    return
            # A loop that always leaves its bounds is refuted all the same.
            if oracle.failed:
                return
    assert not generator.affine, "the witness does not conflict"


def check_runs(doall, generator, program):
    for number, n in enumerate([4, 0, 2, 1, 3, 6]):
        arguments = generator.arguments(n)
        oracle = Oracle(program, arguments)
        assert not (generator.affine and oracle.conflicts and not oracle.failed), f"not refuted, n = {n}"
        words = [f"{name}={json.dumps(value)}" for name, value in arguments.items()]
        env = {"DOALL_INTERPRET": INTERPRETERS[number % 3]}
        done = doall.command("run", "program.doall", "--device", "interp", "--json", *words, env=env)
        assert done.returncode == (3 if oracle.failed or oracle.conflicts else 0), (words, env, done.stderr)
        if done.returncode == 0:
            assert json.loads(done.stdout) == oracle.results(), (words, env)
        elif not oracle.failed:
            assert "are not independent" in done.stderr, (words, env, done.stderr)


@pytest.mark.parametrize("first", range(FIRST, END, BATCH))
def test_verdicts_agree_with_brute_force(doall, first):
    for seed in range(first, first + BATCH):
        generator = Generator(seed)
        program = generator.program()
        source = "\n".join([HEADER, *render(program, "  "), "}", ""])
        done = doall.check(source)
        try:
            assert done.returncode in (0, 1)
            for report in done.stderr.split("program.doall:")[1:]:
                check_witness(generator, program, report)
            if done.returncode == 0:
                check_runs(doall, generator, program)
        except AssertionError as error:
            pytest.fail(f"seed {seed}: {error}\n{source}{done.stderr}", pytrace=False)
