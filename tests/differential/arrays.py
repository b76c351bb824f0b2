"""Array expressions: slices, broadcasting, reductions, prefixes, sorts, gathers, filters and products."""

from differential.family import FLOATS, INTEGERS, Family, Writer

ARRAYS = {"x": "n", "y": "n", "u": "m", "w": "k", "a": "mn", "b": "mn", "c": "nm", "d": "mk", "g": "kmn"}
HELPERS = """
fn later(p: e, q: e) -> e { return q == 0 ? p : q }
fn larger(p: e, q: e) -> e { return max(p, q) }
fn restart(p: e, f: bool, q: e, h: bool) -> (v: e, r: bool) { return h ? q : p + q, f || h }
fn bend(p: e) -> e { if p > 3 { return p - 2 }; return p + 1 }
"""


class Arrays(Writer):
    """A shape is a string of sizes. Floats pass through one sum at most, and so stay whole and exact."""

    def __init__(self, chance, element):
        super().__init__(chance)
        self.floats = element in FLOATS
        self.costly = 1 if self.floats else self.pick(1, 1, 1, 2)

    def leaf(self, shape):
        """Any array that has these dimensions, with its others fixed."""
        names = [name for name, own in ARRAYS.items() if set(shape) <= set(own)]
        name = self.chance.choices(names, [6 if ARRAYS[name] == shape else 1 for name in names])[0]
        kept = [size for size in ARRAYS[name] if size in shape]
        where = [
            ":" if size in shape else self.pick("0", f"{size} - 1", f"{size} // 2") for size in ARRAYS[name]
        ]
        text = name if len(kept) == len(where) else f"{name}[{', '.join(where)}]"
        order = ", ".join(str(kept.index(size)) for size in shape)
        return text if kept == list(shape) else f"transpose({text}, {order})"

    def stretched(self, shape, depth):
        if self.chance.random() < 0.6:
            return self.value(shape, depth)
        if len(shape) == 1:
            return self.pick("2", "s", lambda: self.scalar(depth))
        return self.pick(
            lambda: self.value(shape[1:], depth),
            lambda: f"reshape({self.value(shape[0], depth)}, {shape[0]}{', 1' * len(shape[1:])})",
        )

    def value(self, shape, depth=2):
        if depth <= 0:
            return self.leaf(shape)
        if self.costly and self.chance.random() < 0.4:
            self.costly -= 1
            kinds = [self.fold, self.fold, self.prefix, self.order, self.product]
            return self.chance.choice(kinds)(shape, depth - 1)
        a, size = self.value(shape, depth - 1), shape[0]
        ranges = ", ".join(f"at_{size} in 0..{size}" for size in shape)
        return self.pick(
            a,
            lambda: f"({a} {self.pick('+', '-')} {self.stretched(shape, depth - 1)})",
            lambda: f"({self.leaf(shape)} * {self.leaf(shape)} + {a})",
            lambda: f"{self.pick('min', 'max')}({a}, {self.stretched(shape, depth - 1)})",
            lambda: f"({self.leaf(shape)} > 2 ? {a} : {self.stretched(shape, depth - 1)})",
            f"{self.pick('reverse', 'bend', 'abs')}({a})",
            f"{a}[p{size}]",
            f"concat({a}[{size} // 3:], {self.leaf(shape)}[:{size} // 3])",
            f"[{self.leaf(shape)}[{', '.join('at_' + size for size in shape)}] "
            f"+ e(at_{size} % 5) for {ranges}]",
            f"reshape(reverse(reshape({a}, {' * '.join(shape)})), {', '.join(shape)})",
        )

    def reduction(self, operand, options=""):
        names = [
            "sum",
            "sum",
            "min",
            "max",
            "argmin",
            "argmax",
            "any",
            "all",
            "count",
            *["prod"] * (not self.floats),
        ]
        name = self.pick(*names)
        operand = {"any": "{} > 8", "all": "{} != 3", "count": "{} < 2", "prod": "{} | 1"}.get(
            name, "{}"
        ).format(operand)
        return f"e({name}({operand}{options}))"

    def fold(self, shape, depth):
        others = [size for size in "kmn" if size not in shape]
        if not others or self.chance.random() < 0.15:
            options = f", axis={self.chance.randrange(len(shape))}, keepdims=true"
            return f"({self.leaf(shape)} - {self.reduction(self.value(shape, depth), options)})"
        axis = self.chance.randint(0, len(shape))
        return self.reduction(
            self.value(shape[:axis] + self.pick(*others) + shape[axis:], depth), f", axis={axis}"
        )

    def prefix(self, shape, depth):
        a, name = (
            self.value(shape, depth),
            self.pick("cumsum", "cumsum", "cummin", "cummax", *["cumprod"] * (not self.floats)),
        )
        if len(shape) == 1 and self.chance.random() < 0.3:
            return f"scan({self.pick('later', 'larger')}, 1, {a})"
        return f"e({name}({a}, axis={self.chance.randrange(len(shape))}))"

    def order(self, shape, depth):
        a = self.value(shape, depth)
        return self.pick(f"sort({a})", f"e(argsort({a}))", f"e(searchsorted(rising, i64({a})))")

    def product(self, shape, depth):
        others = [size for size in "kmn" if size not in shape]
        if not others:
            return self.prefix(shape, depth)
        inner = self.pick(*others)
        left, right = (
            (shape[0] + inner, inner + shape[1:])
            if len(shape) == 2
            else self.pick((shape + inner, inner), (inner, inner + shape))
        )
        return f"({self.value(left, depth)} @ {self.leaf(right)})"

    def scalar(self, depth):
        if not self.costly:
            return "s"
        self.costly -= 1
        size = self.pick(*"mn")
        return self.pick(
            lambda: self.reduction(self.value(self.pick(*ARRAYS.values()), depth)),
            lambda: self.reduction(f"{self.value(size, depth)}[{self.leaf(size)} > 1]"),
            lambda: f"dot({self.value(size, depth)}, {self.leaf(size)})",
            lambda: f"reduce({self.pick('later', 'larger')}, 1, {self.value(size, depth)})",
            f"e({self.pick('sum', 'max')}(a[i, j] - c[j, i] for i in 0..m, j in {self.pick('0', 'i')}..n))",
            f"e({self.pick('argmin', 'argmax')}(x[i] * y[i] for i "
            f"in {self.pick('1..n', 'n - 1..-1 by -2')}))",
        )

    def window(self, shape):
        """Two sections of one extent, which may overlap. The last is out of bounds for some sizes."""
        forms = [
            (":", ":"),
            ("1:", ":N - 1"),
            (":N - 1", "1:"),
            (":N // 2 * 2:2", "1::2"),
            ("N - N // 2:", ":N // 2"),
        ]
        pairs = [[end.replace("N", size) for end in self.pick(*forms * 4, (":3", "2:5"))] for size in shape]
        return [", ".join(ends) for ends in zip(*pairs, strict=True)]

    def statement(self):
        name, shape = self.chance.choice(list(ARRAYS.items()))
        sign, (there, here) = self.pick("=", "=", "+=", "-="), self.window(shape)
        return self.pick(
            *[lambda: f"{name} {sign} {self.value(shape)}"] * 4,
            *[lambda: f"{name}[{there}] {sign} {self.value(shape)}[{here}]"] * 2,
            lambda: f"s {sign} {self.scalar(1)}",
            lambda: f"s {sign} {self.scalar(1)}",
            lambda: f"a[:, n // 2], b[m - 1] = {self.value('m', 1)}, {self.value('n', 1)}",
            lambda: f"let kept = {self.value('n', 1)}[y > {self.pick(0, 5)}]\nx[:len(kept)] = kept",
            lambda: f"let v, r = scan(restart, 0, false, {self.leaf('n')}, y > 6)\nx = r ? v : 0",
            lambda: (
                f"let old = {self.value(shape)}\n{name} = {self.leaf(shape)} + old\n"
                f"s = old[{', '.join('0' * len(shape))}]"
            ),
            lambda: (
                "doall row in 0..m { "
                f"a[row] = e({self.pick('cumsum', 'sort', 'reverse', 'sum', 'max')}(b[row] + x)) }}"
            ),
        )


def arrays(chance):
    element = chance.choice([*INTEGERS, *FLOATS, *FLOATS, "i32"])
    parameters = [f"inout {name}: e[{', '.join(shape)}]" for name, shape in ARRAYS.items()]
    parameters += [f"p{size}: i32[{size}]" for size in "kmn"] + ["rising: i64[12]", "inout s: e"]
    shapes = [
        [chance.choice([0, 1, 1, 1, 2, 3]) for _ in "kmn"],
        chance.choice([(3, 19, 53), (17, 33, 18), (2, 301, 3), (2, 3, 1100), (40, 5, 37), (2, 64, 64)]),
    ]
    contents = {f"p{size}": [0, size] for size in "kmn"} | {"rising": "ascending"}
    if element in FLOATS and chance.random() < 0.3:
        contents |= {"y": "ties", "b": "ties"}
    return Family(
        f"type e = {element}{HELPERS}fn main({', '.join(parameters)}) {{",
        lambda chance: Arrays(chance, element).statement(),
        [dict(zip("kmn", shape, strict=True)) for shape in shapes],
        contents,
    )
