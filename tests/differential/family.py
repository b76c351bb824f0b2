"""What a generator gives to the campaign."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
FLOATS = ["f32", "f64"]


@dataclass
class Family:
    """Programs with one signature, so that many can share a compilation.

    `header` ends inside the body of `main`, and `body` makes the rest of one program from a random source.
    Each program runs once with each of `sizes`; `contents` is as in inputs.py.
    """

    header: str
    body: Callable
    sizes: list
    contents: dict = field(default_factory=dict)
    tolerance: float = 0
    options: dict = field(default_factory=dict)

    def alone(self, body):
        return f"{self.header}\n{body}\n}}\n"

    def together(self, bodies):
        """One program, whose first argument selects a body."""

        def select(low, high):
            if high - low == 1:
                return bodies[low]
            middle = (low + high) // 2
            return f"if which < {middle} {{\n{select(low, middle)}\n}} else {{\n{select(middle, high)}\n}}"

        return re.sub(r"fn main\(", "fn main(which: i64, ", self.alone(select(0, len(bodies))))


class Writer:
    """The base of a generator."""

    def __init__(self, chance):
        self.chance, self.names = chance, 0

    def pick(self, *choices):
        """One of the choices. A function is called, so only the chosen part is made."""
        choice = self.chance.choice(choices)
        return choice() if callable(choice) else choice

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"
