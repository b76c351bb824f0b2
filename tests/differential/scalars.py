"""Every scalar type, operator and built-in, in loops that become vector code."""

from differential.family import FLOATS, INTEGERS, Family, Writer

TYPES = [*INTEGERS, *FLOATS, "bool"]
ROUNDED = ["sqrt", "abs", "floor", "ceil", "round", "trunc", "-"]
APPROXIMATE = (
    "rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf erfc"
)


class Expressions(Writer):
    """Only inputs are multiplied as floats. Those products are exact, so fusing them changes nothing."""

    def __init__(self, chance):
        super().__init__(chance)
        self.types = chance.sample(TYPES, 3)

    def leaf(self, kind):
        return f"x_{kind}[{self.pick('i', 'i', 'i', 'i + 1', 'n - i', '2 * i', '0', 'p[i]')}]"

    def operand(self, kind, depth):
        if kind != "bool" and self.chance.random() < 0.3:
            signed = kind[0] != "u"
            return self.pick("1", "2", "3", "7", "8", "64", "127", *["(-1)", "(-4)", "(-5)"] * signed)
        return self.value(kind, depth)

    def value(self, kind, depth):
        if depth <= 0:
            return self.leaf(kind)
        a, b = self.value(kind, depth - self.pick(1, 1, 2)), self.operand(kind, depth - self.pick(1, 2))
        special = self.boolean if kind == "bool" else self.real if kind in FLOATS else self.integer
        return self.pick(
            *[lambda: special(kind, a, b, depth - 1)] * 4,
            lambda: f"({self.value('bool', depth - 1)} ? {a} : {b})",
            lambda: f"{kind}({self.value(self.pick(*self.types), depth - 1)})",
        )

    def boolean(self, _, a, b, depth):
        kind = self.pick(*[kind for kind in self.types if kind != "bool"])
        left, comparison = self.value(kind, depth), self.pick("<", "<=", ">", ">=", "==", "!=")
        return self.pick(
            *[f"({left} {comparison} {self.operand(kind, depth - 1)})"] * 3,
            f"({a} {self.pick('&&', '||', '&', '|', '^', '==', '!=')} {b})",
            f"(!{a})",
            f"{self.pick('isnan', 'isinf')}({self.leaf(self.pick(*FLOATS))})",
        )

    def integer(self, kind, a, b, depth):
        count = self.pick(lambda: self.value(self.pick(*INTEGERS), depth - 1), "1", "7", "31", "(i % 70)")
        divisor = self.pick(f"({b} | 1)", f"({b} | 1)", b, f"({kind}({b}) == 0 ? 5 : {kind}({b}))")
        return self.pick(
            *[f"({a} {self.pick('+', '-', '*', '&', '|', '^')} {b})"] * 2,
            f"({a} {self.pick('<<', '>>')} {count})",
            f"({a} {self.pick('//', '%')} {divisor})",
            f"({a} ** {self.pick('2', '3', f'({self.leaf(kind)} & 7)')})",
            f"{self.pick('min', 'max')}({a}, {b})",
            f"clamp({a}, 3, {b})",
            f"{kind}({self.pick('abs', 'popcount', 'clz', '~', '-')}({a}))",
            f"({a} + {kind}(i))",
        )

    def real(self, kind, a, b, _):
        return self.pick(
            f"({a} {self.pick('+', '-', '/', '//', '%')} {b})",
            f"({self.leaf(kind)} * {self.leaf(kind)} + {a})",
            f"{self.pick('min', 'max')}({a}, {b})",
            f"copysign({b}, {self.leaf(kind)} < 0 ? {kind}(-1) : {kind}(1))",
            f"({self.pick(*ROUNDED)}({a}))",
            f"fma({a}, {b}, {self.leaf(kind)})",
            f"clamp({a}, -2, {b})",
            f"({a} + {kind}(random(7, i)))",
        )

    def statement(self):
        kind = self.pick(*self.types)
        value = self.value(kind, self.pick(2, 3, 3))
        signs = (
            ["&=", "|=", "^="] if kind == "bool" else ["+="] if kind in FLOATS else ["+=", "-=", "*=", "^="]
        )
        store = f"y_{kind}[i] {self.pick('=', '=', *signs)} {value}"
        total = f"y_{kind}[n]"
        folds = [f"{total} = {self.pick('min', 'max')}({total}, {value})"] * (kind != "bool")
        folds += [f"{total} {self.pick(*signs)} {value}"] * (kind not in FLOATS)
        return self.pick(store, store, store, f"if {self.value('bool', 1)} {{ {store} }}", self.pick(*folds))


def header():
    parameters = [f"x_{kind}: {kind}[2 * n + 2], inout y_{kind}: {kind}[n + 1]" for kind in TYPES]
    return f"fn main(p: i32[n], {', '.join(parameters)}) {{"


def scalars(chance):
    def body(chance):
        writer = Expressions(chance)
        return "do i in 0..n {\n" + "\n".join(writer.statement() for _ in range(writer.pick(1, 2))) + "\n}"

    contents = {"p": [0, "n"], **{f"x_{kind}": "wild" for kind in TYPES}}
    return Family(header(), body, [{"n": chance.randint(0, 9)}, {"n": chance.randint(130, 400)}], contents)


def functions(chance):
    """The functions whose last bits may differ between devices."""

    def body(chance):
        writer, kind = Writer(chance), chance.choice(FLOATS)
        a, b = f"x_{kind}[i]", writer.pick(f"x_{kind}[i + 1]", "2.5")
        value = writer.pick(
            *[f"{writer.pick(*APPROXIMATE.split())}({a})"] * 4,
            f"{writer.pick('atan2', 'hypot', 'pow')}({a}, {b})",
            f"{a} ** {writer.pick(b, '3', '-2', '(p[i] % 9 - 4)')}",
        )
        return f"doall i in 0..n {{ y_{kind}[i] = {value} }}"

    contents = {"p": [0, "n"], "x_f32": "wild", "x_f64": "wild"}
    return Family(header(), body, [{"n": chance.randint(130, 400)}], contents, tolerance=1e-5)
