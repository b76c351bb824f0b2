"""Variations on the habits of real programs that a pass looks for, and near misses of each."""

from differential.family import Family, Writer

HEADER = """type e = {}
fn sorted(v: e[c]) -> (r: e[c]) {{
  if c < 2 {{ return v }}
  let low = sorted(v[:c // 2]); let high = sorted(v[c // 2:])
  var i, j: i64
  do k in 0..c {{
    if j == len(high) || (i < len(low) && low[i] <= high[j]) {{ r[k] = low[i]; i += 1 }}
    else {{ r[k] = high[j]; j += 1 }}
  }}
}}
fn main(d: i64, key: i32[n], starts: i64[n + 1], weight: i64[m], x: e[n], inout y: e[n], inout z: e[2 * n],
    a: e[m, n], inout b: e[m, n], inout s: e, inout at: i64, inout found: bool) {{"""


class Idioms(Writer):
    def comparison(self):
        return self.pick("<", "<=", ">", ">=")

    def merge(self):
        move = self.pick("i += 1", "i += 1", "i += 2", "i += 1; at += 3")
        return (
            "var i, j, k: i64\nwhile i < n && j < n {\n"
            f"if x[i] {self.comparison()} y[j] {{ z[k] = x[i]; {move} }}"
            f" else {{ z[{self.pick('k', 'k', 'i')}] = y[j]; j += 1 }}\nk += 1 }}"
        )

    def knapsack(self):
        test = self.pick("weight[i] <= c", "c >= weight[i]", "c - weight[i] >= 0", "c > weight[i]", "c >= d")
        step = "max(b[i - 1, c], b[i - 1, c - weight[i]] + a[i, 0])"
        return self.pick(
            f"do i in 1..m, c in 0..n {{ if {test} {{ "
            f"b[i, c] = {step} }} else {{ b[i, c] = b[i - 1, c] }} }}",
            f"do i in 1..m, c in 0..n {{ b[i, c] = {test} ? {step} : 1 }}",
            f"do i in 0..m, c in n - 1..-1 by -1 {{ if {test} {{ "
            "y[c] = max(y[c], y[c - weight[i]] + 1) } }",
        )

    def alignment(self):
        return (
            "do i in 1..m, j in 1..n { b[i, j] = max(0, b[i - 1, j - "
            "1] + a[i, j], b[i - 1, j] - 2, b[i, j - 1] - 2)"
            f"\nif b[i, j] {self.comparison()} s {{ s = b[i, j]; "
            f"at = {self.pick('i', 'j', 'i * n + j')} }} }}"
        )

    def search(self):
        return self.pick(
            f"do i in 0..n {{ if x[i] {self.comparison()} {self.pick(8, 9, -9)} {{ "
            f"found = {self.pick('true', 'false')} }} }}",
            f"do i in 0..n {{ if !found {{ found = x[i] > {self.pick(8, 9)} }} }}",
            f"at = 0\ndo i in 1..n {{ if x[i] {self.comparison()} x[at] {{ at = i }} }}",
            "at = 0\ndo i in 0..n { z[at] = x[i]; if x[i] > 0 { at += 1 } }\n"
            f"z[at] = {self.pick('1', 'z[at]')}",
            f"y = sorted({self.pick('x', 'y', 'x + y')})",
        )

    def sparse(self):
        return self.pick(
            "doall i in 0..n { do k in starts[i]..starts[i + 1] { "
            f"y[i] += z[k] * x[key[{self.pick('k', 'i')}]] }} }}",
            "doall i in 0..n { do k in starts[i]..starts[i + 1] + "
            f"{self.pick('0', '0', 'd')} {{ z[k] = x[i] }} }}",
            "do t in 0..3 { doall i in 0..n { "
            f"y[{self.pick('key[i]', '(key[i] + t) % n')}] = x[i] + e(t) }} }}",
        )

    def histogram(self):
        place = self.pick("y[key[i]]", "z[key[i] % 3]", "b[key[i] % m, key[i]]", "y[i // 4]", "y[key[i] + d]")
        update = self.pick("{0} += {1}", "{0} -= {1}", "{0} = max({0}, {1})", "{0} = min({0}, {1})")
        return self.pick(
            f"{self.pick('do', 'doall')} i in 0..n {{ {update.format(place, 'x[i]')} }}",
            f"doall j in 0..m, i in 0..n {{ if a[j, i] != 2 {{ {update.format(place, 'a[j, i]')} }} }}",
            f"var h: e[{self.pick(2, 5, 300)}]\ndoall i in 0..n {{ "
            f"{update.format('h[key[i] % len(h)]', 'x[i]')} }}"
            "\ns = h[0] - h[1]",
        )

    def scratch(self):
        size = self.pick("3", "4", "9", "d + 2")
        return self.pick(
            f"doall i in 0..n {{ var p, q: e[{size}]; p[0] = x[i]; q[1] = 2\n"
            f"do t in 0..{self.pick('3', 'key[i] % 4')} {{ q[0] += p[1] + p[0]; "
            "p, q = q, p }; y[i] = p[0] - q[1] }",
            "doall i in 0..n { let p = [x[i], y[i], 3]; var q: e[3]; "
            "do k in 0..3 { q[k] = p[2 - k] - p[k] }\n"
            f"y[i] = q[{self.pick('0', '2', 'key[i] % 3')}] + q[0] }}",
            "var p: e[m, n]\ndo t in 0..2 {\ndo i in 0..m { p[i, 0] = 1; "
            "do j in 1..n { p[i, j] = max(p[i, j - 1] - 1, "
            f"a[i, j]) }}\ndo j in n - 2..-1 by -1 {{ b[i, j] = min(b[i, j + 1] + 1, p[i, j]) }} }}\n"
            f"{self.pick('', 'p = a', 'p[:, :] = 1')}\n}}\n{self.pick('', 's = p[0, 0]')}",
            "doall i in 0..m { var c = a[i, 0]; do j in 0..n { c = max(c - 1, a[i, j])\n"
            f"if c > {self.pick(2, 6)} {{ b[i, {self.pick('j', 'n - 1 - j')}] = c }} }} }}",
        )

    def automaton(self):
        around = self.pick("y[i - 1] + y[i + 1]", "y[i - 1] - y[i]")
        other = self.pick("0", "y[i + 1]", "x[i]", "y[i + d]")
        return (
            f"var next = y\ndo t in 0..d + 3 {{ do i in 1..n - 1 {{ let c = {around}\n"
            "if c > 2 { next[i] = y[i] - 3 } else if c == 0 { "
            f"next[i] = 4 }} else {{ next[i] = {other} }} }}\n"
            "y, next = next, y }"
        )

    def neighbours(self):
        edges = [
            "(j + {}) % n",
            "clamp(j + {}, 0, n - 1)",
            "min(abs(j - {}), n - 1)",
            "(j + n - {}) % n",
            "j // (1 + {})",
        ]
        first, second = (self.pick(*edges).format(self.pick("1", "2", "17", "d", "i")) for _ in range(2))
        return self.pick(
            f"doall i in 0..m, j in 0..n {{ b[i, j] = a[i, {first}] - a[(i + 1) % m, {second}] }}",
            f"doall i in 0..m, j in 0..n {{ do k in -2..{self.pick('3', 'd')} {{ "
            f"if j + k >= 0 && j + k < n {{ b[i, j] += a[i, j + k] }} }} }}",
            "doall k in 0..m * n { "
            f"b[k // n, k % n] = a[k {self.pick('% m, k // m', '// n, (k + d) % n')}] }}",
        )

    def program(self):
        kinds = [self.merge, self.knapsack, self.alignment, self.automaton]
        return self.pick(
            *kinds, *[self.search, self.sparse, self.histogram, self.scratch, self.neighbours] * 2
        )


def idioms(chance):
    shapes = [(1, chance.randint(1, 5)), (chance.randint(17, 70), chance.randint(60, 150)), (3, 1500)]
    return Family(
        HEADER.format(chance.choice(["i32", "i32", "i64", "i16", "i8", "f32", "f64"])),
        lambda chance: Idioms(chance).program(),
        [{"m": m, "n": n, "d": chance.choice([0, 0, 1, 2, 19])} for m, n in shapes],
        {"key": chance.choice(["permutation", [0, "n"]]), "starts": "ascending", "weight": [0, 40]},
    )
