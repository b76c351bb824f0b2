"""Contractions of every rank and outline, and recurrences that are run in blocks of products."""

from differential.family import FLOATS, Family, Writer

HEADER = """type e = {}
fn main(a: e[n, n], b: e[n, n], inout c: e[n, n], x: e[n], inout y: e[n], inout z: e[n],
    g: e[p, q, r, p], h: e[p, r, q, q], inout o: e[p, r, r, q], l: e[n, p, p], inout v: e[n, p, p]) {{"""


class Products(Writer):
    """Floats are whole numbers, and a product's operands are inputs, so that every sum is exact."""

    def at(self, array, *subscripts):
        return f"{array}[{', '.join(subscripts if self.chance.random() < 0.7 else subscripts[::-1])}]"

    def term(self):
        row, column = self.at("a", "i", "k"), self.at("b", "k", "j")
        return self.pick(
            *[f"{row} * {column}"] * 3,
            f"{row} * x[k] * {column}",
            f"({row} + {column})",
            f"({row} - {column}) * ({row} - {column})",
            f"({row} * {column} + b[i, k] * a[j, k])",
        )

    def span(self, *outer):
        edge, other = self.pick(*outer), self.pick(*outer)
        return self.pick(
            *["0..n"] * 3,
            "1..n - 2",
            f"0..{edge}",
            f"0..{edge} + 1",
            f"{edge}..n",
            f"{edge} + 1..{other}",
            f"max({edge} - 20, 0)..min({other} + 9, n)",
        )

    def matrix(self):
        rows, term = f"i in {self.pick('0..n', '0..n', '3..n - 1')}, j in {self.span('i')}", self.term()
        depth, fold = f"k in {self.span('i', 'j')}", self.pick("sum", "sum", "min", "max")
        update = f"s += {term}" if fold == "sum" else f"s = {fold}(s, {term})"
        return self.pick(
            f"do {rows}, {depth} {{ c[i, j] {self.pick('+=', '-=')} {term} }}",
            f"do k in 0..n, i in {self.span('k')}, j in {self.span('i', 'k')} {{ c[i, j] += {term} }}",
            f"doall {rows} {{ var s = x[j]; do {depth} {{ {update} }}; c[i, j] = c[i, j] * 2 + s }}",
            f"doall {rows} {{ if {self.pick('j > i', 'i + j < n', 'x[i] > 0')} {{ "
            f"c[i, j] = e({fold}({term} for {depth})) }} }}",
            f"doall {rows} {{ var s, t: e; do {depth} {{ {update}; t += {self.term()} }}; c[i, j] = s - t }}",
        )

    def by_rows(self):
        term = self.term()
        return self.pick(
            f"doall i in 0..n {{ var t: e[n]; do k in 0..n, j in 0..n {{ t[j] += {term} }}; y[i] = max(t) }}",
            "doall i in 0..n { "
            f"y[i] = e({self.pick('min', 'argmax')}(sum({term} for k in 0..n) for j in 0..n)) }}",
            f"doall i in 0..n {{ let t = [e(sum({term} for k in 0..n)) for j in 0..n]; c[i] = t - min(t) }}",
            "do i in 0..n, j in 0..n { y[i] += a[i, j] * x[j] }\n"
            f"do i in {self.pick('0', '1')}..n, j in 0..n "
            f"{{ z[i] += a[j, i] * {self.pick('x[j]', 'y[j]', '2')} }}",
            "doall i in 0..n { y[i] = e(sum((x[j] - x[i]) * "
            f"{self.pick('z[j]', 'a[j, 0]')} for j in 0..n)) }}",
            "doall i in 0..n { do j in 0..n { y[i] += max(x[j] - x[i], z[j]) } }",
        )

    def tensor(self):
        ranges = ["i in 0..p", "j in 0..r", "k in 0..r", "m in 0..q", "s in 0..q", "t in 0..p"]
        window = (
            "i in 0..p, j in 0..r, k in 0..r - 2, m in 0..min(p, q) - 1, s in 0..min(p, q), t in 0..min(q, 2)"
        )
        return self.pick(
            f"do {', '.join(self.chance.sample(ranges, 6))} {{ "
            "o[i, j, k, m] += g[i, s, k, t] * h[t, j, s, m] }",
            f"do {', '.join(ranges[:5])} {{ o[i, j, k, m] -= g[i, s, j, 0] * h[i, k, s, m] }}",
            f"do {window} {{ o[i, j, k, m] += g[i, s, k + t, m + t] * h[s, j, t, 0] }}",
            f"v {self.pick('=', '+=')} l @ {self.pick('l', 'v', 'transpose(l, 0, 2, 1)')}",
        )

    def factorisation(self):
        """The arithmetic wraps, so any step out of order shows."""
        term = f"c[i, k] * {self.pick('c[k, j]', 'c[k, j]', 'c[j, k]', 'a[k, j]')}"
        finish = self.pick("", "c[i, j] ^= c[j, j]", "c[i, j] = c[i, j] * 3 + c[i, i]", "c[i, j] += x[j]")
        lower = f"do j in 0..i {{ do k in 0..j {{ c[i, j] -= {term} }}; {finish} }}"
        upper = "do j in i..n, k in 0..i { c[i, j] -= c[i, k] * c[k, j] }"
        diagonal = "do k in 0..i { c[i, i] -= c[i, k] * c[i, k] }; c[i, i] |= 1"
        chain = f"c[i, k] {self.pick('+', '*', '^')} c[k + 1, j]"
        return self.pick(
            f"do i in 0..n {{ {lower}\n{self.pick(upper, diagonal, '')} }}",
            "var s: e\ndo i in 0..n { do j in 0..i { s = a[i, j]; do k in 0..j { s -= c[i, k] * c[j, k] }\n"
            "c[i, j] = s }; s = a[i, i]; do k in 0..i { s -= c[i, k] * c[i, k] }; c[i, i] = s | 1 }",
            "do j in 0..n { var s = a[j, j]; do k in 0..j { s -= c[j, k] }; let d = s | 1; c[j, j] = d\n"
            "do i in j + 1..n { s = a[i, j]; do k in 0..j { s -= c[i, k] * c[j, k] }; c[i, j] = s * d } }",
            f"do i in n - 1..-1 by -1, j in {self.pick('0', 'i + 1')}..n {{ "
            f"do k in i + 1..n {{ c[i, j] -= a[i, k] * c[k, j] }}; {finish} }}",
            "do i in n - 1..-1 by -1, j in i + 1..n { do k in i..j { "
            f"c[i, j] = max(c[i, j], {chain}) }} }}",
            f"do w in 1..n, i in 0..n - w {{ let j = i + w; var s = x[i]\n"
            f"do k in i..j {{ s = min(s, {chain}) }}; c[i, j] = s }}",
            f"do k in 0..n, i in k + 1..n {{ let f = c[i, k] ^ c[k, k]\n"
            f"do j in k{self.pick('', ' + 1')}..n {{ c[i, j] -= f * c[k, j] }} }}",
            "do k in 0..n, i in 0..n, j in 0..n { c[i, j] = min(c[i, j], c[i, k] + c[k, j]) }",
        )


def products(chance):
    element = chance.choice(["i32", "i64", "u32", "i16", *FLOATS, *FLOATS])

    def body(chance):
        writer = Products(chance)
        return writer.pick(writer.matrix, writer.matrix, writer.by_rows, writer.tensor)

    small = {name: chance.randrange(4) for name in "npqr"}
    large = {"n": chance.choice([49, 64, 70]), "p": chance.randint(3, 6), "q": 7, "r": chance.randint(8, 12)}
    return Family(HEADER.format(element), body, [small, large])


def factorisations(chance):
    sizes = [{"n": n, "p": 1, "q": 1, "r": 1} for n in (chance.randrange(5), chance.randint(97, 125))]
    return Family(
        HEADER.format(chance.choice(["i32", "i64"])), lambda chance: Products(chance).factorisation(), sizes
    )
