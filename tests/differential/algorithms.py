"""Small whole algorithms, with choices that decide whether the pass that suits each is legal."""

from differential.family import Family, Writer

HEADER = """type e = i32
fn latest(p: e, q: e) -> e {{ return q == 0 ? p : q }}
fn stir(v: e[c], seed: e) -> (r: e) {{ r = seed; do i in 0..c {{ r = (r ^ (r >> 3)) * 5 + v[i] }} }}
fn halve(inout v: e[c], low: i64, high: i64, reach: i64) {{
  if high - low < 2 {{ return }}
  let middle = (low + high) // 2
  do i in low..middle {{ v[i] += v[high - 1] * 3 }}
  par {{ halve(v, low, middle + {overlap}, reach); halve(v, middle, high, reach) }}
}}
fn quick(inout v: e[c], low: i64, high: i64) {{
  if high - low < 2 {{ return }}
  let pivot = v[low]
  var i, j = low - 1, high
  while true {{
    i += 1; j -= 1
    while v[i] < pivot {{ i += 1 }}
    while v[j] > pivot {{ j -= 1 }}
    if i >= j {{ break }}
    v[i], v[j] = v[j], v[i]
  }}
  quick(v, low, j + 1); quick(v, j + 1, high)
}}
fn main(d: i64, key: i64[n], starts: i64[n + 1], weight: i64[m], x: e[n], inout y: e[n], inout z: e[2 * n],
    a: e[m, n], inout b: e[m, n], inout c: e[m, m]) -> (s: e, t: e, at: i64, found: bool) {{"""


class Algorithms(Writer):
    def recursion(self):
        part = self.pick("0, n", "0, n", "d, n", "1, n - d", "0, n + d")
        return self.pick(f"halve(y, {part}, {self.pick('0', 'd')})", f"quick(y, {part})")

    def pivoting(self):
        columns = self.pick("0..m", "k..m")
        return f"""do k in 0..m {{
          var p = k
          do i in k + 1..m {{ if c[i, k] {self.pick(">", ">=")} c[p, k] {{ p = i }} }}
          do j in {columns} {{ c[k, j], c[p, j] = c[p, j], c[k, j] }}
          do i in k + 1..m {{
            c[i, k] ^= c[k, k]
            do j in k + 1..m {{ c[i, j] -= c[i, k] * c[k, j] }}
          }}
        }}"""

    def steps(self):
        inside, around = "y[1:n - 1]", self.pick("y[:n - 2] + y[2:]", "y[:n - 2] - y[1:n - 1]")
        copy = f"do i in {self.pick('1..n - 1', '1..n - 1', '0..n')} {{ y[i] = z[i] }}"
        body = self.pick(
            f"let change = {around}; let other = y[2:] * 3; {inside} += change; {inside} ^= other",
            f"let change = {around}; {inside} += change * x[2:]",
            f"do i in 1..n - 1 {{ w[i] = y[i - 1] - y[i + 1] }}; {copy.replace('z', 'w')}",
        )
        return f"var w = x\ndo turn in 0..d + 2 {{ {body} }}\n{self.pick('', 's = stir(w, 1)')}"

    def table(self):
        best = f"if b[i, j] {self.pick('>', '>=', '<', '<=')} s {{ s = b[i, j]; at = i * n + j }}"
        step = "b[i, j] = (b[i, j] + b[i - 1, j] * b[i, j - 1]) % 7"
        test = self.pick("weight[i] <= j", "j >= weight[i]", "weight[i] < j")
        return self.pick(
            f"do i in 1..m, j in 1..n {{ {step}\n{best} }}",
            f"do i in 1..m, j in 1..n {{ if a[i, j] != 3 {{ {step} }} }}",
            f"do i in 1..m, j in 0..n {{ if {test} {{ b[i, j] = b[i - 1, j - weight[i]] + 1 }} "
            "else { b[i, j] = b[i - 1, j] } }",
        )

    def passes(self):
        store, step = f"y[at] = y[i] * {self.pick('1', '3')}", "at += 1"
        return self.pick(
            f"at = {self.pick('0', '0', 'd - 1')}\ndo i in {self.pick('0', '1')}..n {{ if y[i] > 0 {{ "
            f"{self.pick(f'{store}; {step}', f'{step}; {store}')} }} }}",
            f"found = d > 0\ndo i in 0..n {{ if x[i] > 8 {{ found = {self.pick('true', 'false')} }} }}",
            f"s = reduce(latest, 1, {self.pick('x', 'x * y', 'reshape(a, m * n)')})\nt = e(sum(x))",
            "do i in 0..m, j in 0..n { if a[i, j] > 5 { s = a[i, j] + b[i, j] } else { s += 1 } }",
            "do i in 0..n { y[key[i]] += 1; if x[i] > 5 { s = x[i] } else { s += 1 } }",
            "do i in 0..n { s = x[i] > 0 && y[i] > 0 ? s + x[i] : s }",
        )

    def scatter(self):
        return self.pick(
            f"doall i in 0..n {{ do k in starts[i]..starts[i] + {self.pick('key[i] % 2', 'weight[0]')} "
            "{ z[k] = x[i] } }",
            f"doall i in 0..n {{ do k in {self.pick('key[i]', 'starts[i]')}..starts[i] + i64(y[i] > 0) "
            "{ z[k] = x[i] } }",
            "doall i in 0..n { if x[i] > 0 { y[key[i]] = 1 } else { "
            f"y[{self.pick('key[i]', 'i')}] = 2 }} }}",
            f"par {{ y[:n // 2] = 1; y[n // 2 - {self.pick('d', 'd % 2')}:] = 2 }}",
        )

    def private(self):
        return self.pick(
            "doall i in 0..m { var p = a[i]; var q = b[i]\n"
            "do turn in 0..weight[i] % 3 { do j in 1..n { q[j] += p[j - 1] }; p, q = q, p }; b[i] = p - q }",
            "do i in 0..m { var p, q: e[n]; p = a[i]\n"
            "do turn in 0..weight[i] % 3 { do j in 1..n { q[j] = q[j - 1] ^ p[j] * 3 }; p, q = q, p }\n"
            "b[i] = p }",
            "var p: e[m, n]\ndo i in 0..m { p[i, 0] = 1; do j in 1..n { "
            "p[i, j] = p[i, j - 1] ^ 5 + a[i, j] * p[i, j - 1] }\n"
            f"b[i, 0] = p[i, n - 1] }}\n{self.pick('p = a', 'p[:, :] = 2', '')}\ns = p[m - 1, d % n]",
            "doall i in 0..m { "
            f"c[i, 0] = e({self.pick('min', 'argmin')}(sum(a[i, k] * b[j, k] for k in 0..n) "
            "for j in 0..m)) }",
        )

    def tasks(self):
        return self.pick(
            "s = stir(x, 1); t = stir(y, s); s = stir(z, 2); at = i64(stir(x, s))",
            "if x[0] > 0 { let v = stir(x, 1); let w = stir(y, 2); s = stir(z, v); t = stir(z, w) }\n"
            "else { t = stir(y, 3) }\nat = i64(stir(x, 4))",
            "if stir(x, 1) > 0 { let v = stir(y, 2) + 1; s = stir(z, v); t = stir(x, v) }\n"
            "at = i64(stir(z, 3))",
            "s = 1; do i in 0..n { s = (s ^ (s >> 3)) * 5 + x[i] }; t = s\n"
            f"s = {self.pick('2', '2', 't')}; do i in 0..n {{ s = (s ^ (s >> 2)) * 3 + y[i] }}",
        )

    def program(self):
        rare = [self.recursion, self.pivoting, self.tasks]
        return self.pick(*rare, *[self.steps, self.table, self.passes, self.scatter, self.private] * 2)


def algorithms(chance):
    shapes = [(1, chance.randint(2, 5)), (chance.randint(66, 90), chance.randint(60, 150))]
    return Family(
        HEADER.format(overlap=chance.choice(["0", "0", "(high - low > 9 ? reach : 0)"])),
        lambda chance: Algorithms(chance).program(),
        [{"m": m, "n": n, "d": chance.choice([0, 0, 1, 2, 5])} for m, n in shapes],
        {"key": chance.choice(["permutation", [0, "n"]]), "starts": "ascending", "weight": [0, 40]},
    )
