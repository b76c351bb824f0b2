"""Seeded time loops over grids, in the many ways that people write them."""

import random

SIZES = "nmk"
INDICES = "ijl"
FORMS = [
    "two",
    "swap",
    "back",
    "whole",
    "old",
    "fresh",
    "slice",
    "wave",
    "fields",
    "history",
    "channels",
    "push",
    "colours",
]
EDGES = ["inside", "clamp", "wrap", "choose", "guard"]


class Stencil:
    """One time loop over `u` and `v`, which are integers so that every order of evaluation agrees."""

    def __init__(self, seed, rank, form, edge):
        self.random = random.Random(seed)
        self.rank, self.form = rank, form
        self.edge = "inside" if form == "slice" else edge
        self.radius = 1 if self.edge == "choose" else self.random.choice([1, 1, 2, 3][: 6 - rank])
        self.sizes, self.indices = SIZES[:rank], INDICES[:rank]
        self.shape, self.here = ", ".join(self.sizes), ", ".join(self.indices)

    def subscript(self, index, size, offset):
        moved = f"{index} + {offset}"
        if offset == 0 or self.edge in ("inside", "guard"):
            return moved
        if self.edge == "clamp":
            return f"max({moved}, 0)" if offset < 0 else f"min({moved}, {size} - 1)"
        if self.edge == "wrap":
            return self.random.choice([f"({moved}) % {size}", f"({moved} + {size}) % {size}"])
        if offset < 0:
            return f"{index} > 0 ? {moved} : {size} - 1"
        return f"{index} == {size} - 1 ? 0 : {moved}"

    def neighbours(self, array, before="", after=""):
        terms = []
        for _ in range(self.random.randint(2, 4)):
            offsets = [self.random.randint(-self.radius, self.radius) for _ in self.sizes]
            offsets[0] = offsets[0] or (0 if terms else 1)
            if self.form == "slice":
                r = self.radius
                where = [f"{r + o}:{s} - {r - o}" for s, o in zip(self.sizes, offsets, strict=True)]
            else:
                where = [
                    self.subscript(*each) for each in zip(self.indices, self.sizes, offsets, strict=True)
                ]
            terms.append(f"{self.random.randint(1, 9)} * {array}[{before}{', '.join(where)}{after}]")
        return " + ".join(terms)

    def sweep(self, body):
        r = self.radius if self.edge == "inside" else 0
        pairs = list(zip(self.indices, self.sizes, strict=True))
        if self.edge == "guard":
            inside = " && ".join(f"{i} >= {self.radius} && {i} < {s} - {self.radius}" for i, s in pairs)
            body = f"if {inside} {{ {body} }}"
        return f"do {', '.join(f'{i} in {r}..{s} - {r}' for i, s in pairs)} {{ {body} }}"

    def update(self, target, source, sign="="):
        extra = self.random.choice(["", f" + c[{self.here}]", " + i32(t)"])
        return self.sweep(f"{target}[{self.here}] {sign} {self.neighbours(source)}{extra}")

    def boundary(self, array):
        axis = self.random.randrange(self.rank)
        size = self.sizes[axis]

        def face(position):
            return (
                f"{array}[{', '.join(position if d == axis else self.indices[d] for d in range(self.rank))}]"
            )

        others = ", ".join(f"{self.indices[d]} in 0..{self.sizes[d]}" for d in range(self.rank) if d != axis)
        middle = ", ".join(f"{s} // 2" for s in self.sizes)
        faces = [
            f"{face('0')} = {face('1')}",
            f"{face(f'{size} - 1')} = i32(t)",
            f"{face('0')} = {face(f'{size} - 2')}; {face(f'{size} - 1')} = {face('1')}",
        ]
        choices = [f"do {others} {{ {text} }}" if others else text for text in faces]
        choices += [f"{array}[{middle}] += clock; clock = clock * 3 + 1", f"probe[t] += {array}[{middle}]"]
        return self.random.choice([*choices, f"if t % 3 == 0 {{ {choices[0]} }}", "", "", ""])

    def parts(self):
        """The statements before the loop, those of a step, and those after the loop."""
        u, v, here = f"u[{self.here}]", f"v[{self.here}]", self.here
        inside = ", ".join(f"{self.radius}:{s} - {self.radius}" for s in self.sizes)
        everywhere = ", ".join(f"{i} in 0..{s}" for i, s in zip(self.indices, self.sizes, strict=True))
        update, edge = self.update, self.boundary
        other = self.random.choice("vw")
        declared = "var w = v * 3"
        match self.form:
            case "two":
                return "", [update("v", "u"), edge("v"), update("u", "v"), edge("u")], ""
            case "swap":
                return "", [edge("u"), update("v", "u"), edge("v"), "u, v = v, u"], ""
            case "back":
                copy = self.sweep(f"{u} = {other}[{here}]")
                return declared, [update(other, "u"), copy, edge("u")], ""
            case "whole":
                return declared, [update(other, "u"), edge(other), f"u = {other}", edge("u")], ""
            case "old":
                return "", ["let w = u", update("u", "w"), edge("u")], ""
            case "fresh":
                return "", [f"var w: i32[{self.shape}]", update("w", "u"), edge("w"), "u = w"], ""
            case "slice":
                return "", [f"u[{inside}] = {self.neighbours('u')}", edge("u")], ""
            case "wave":
                copies = self.sweep(f"{v} = {u}; {u} = w[{here}]")
                rotation = self.random.choice(["v, u, w = u, w, v", "v = u; u = w", copies])
                return (
                    declared,
                    [self.sweep(f"w[{here}] = {self.neighbours('u')} - {v}"), edge("w"), rotation],
                    "",
                )
            case "fields":
                return "", [edge("v"), update("v", "u", "+="), update("u", "v", "-="), edge("u")], ""
            case "history":
                step = self.sweep(f"w[t + 1, {here}] = {self.neighbours('w', 't, ')}")
                return f"var w: i32[steps + 1, {self.shape}]; w[0] = u", [step], "u = w[steps]"
            case "push":
                moves = [[self.random.randint(-1, 1) or 1 for _ in range(6)] for _ in self.sizes]
                there = ", ".join(
                    f"({i} + {move}[q]) % {s}"
                    for i, move, s in zip(self.indices, moves, self.sizes, strict=True)
                )
                step = f"do {everywhere} {{ do q in 0..6 {{ x[q, {there}] = 3 * w[5 - q, {here}] + {v} }} }}"
                before = f"var w, x: i32[6, {self.shape}]; w[0] = u; w[4] = c"
                return before, [step, "w = x"], "u = i32(sum(w, axis=0))"
            case "colours":
                stage = f"if stage == 0 {{ {update('v', 'u')} }} else {{ {update('u', 'v', '+=')} }}"
                return "", [f"do stage in 0..2 {{ {stage} }}", edge("u")], ""
            case _:
                mix = f"var s: i32 = 0; do q in 0..5 {{ s += w[{here}, q] }}"
                spread = f"do q in 0..5 {{ x[{here}, q] = s + {self.neighbours('w', '', ', q')} }}"
                fill = f"do {everywhere}, q in 0..5 {{ w[{here}, q] = {u} + i32(q) }}"
                before = f"var w, x: i32[{self.shape}, 5]; {fill}"
                return (
                    before,
                    [self.sweep(f"{mix}; {spread}"), "w, x = x, w"],
                    f"u = i32(sum(w, axis={self.rank}))",
                )

    def body(self):
        before, step, after = self.parts()
        lines = "\n    ".join(line for line in step if line)
        return f"""
  var clock: i32 = 1
  {before}
  do t in 0..steps {{
    {lines}
  }}
  {after}
  probe[0] += clock
"""

    def function(self, name):
        return f"\n{signature(name, self.rank)} {{{self.body()}}}\n"


def signature(name, rank):
    grid = f"i32[{', '.join(SIZES[:rank])}]"
    return f"fn {name}(inout u: {grid}, inout v: {grid}, c: {grid}, steps: i64, inout probe: i32[p])"


def program(seed, rank, forms):
    """A function that runs one loop of each form in turn, each on what the last has left."""
    chooser = random.Random(seed)
    text = "".join(
        Stencil(chooser.random(), rank, form, chooser.choice(EDGES)).function(f"{form}_form")
        for form in forms
    )
    calls = "".join(f"  {form}_form(u, v, c, steps, probe)\n" for form in forms)
    return f"{text}\n{signature('main', rank)} {{\n{calls}}}\n"
