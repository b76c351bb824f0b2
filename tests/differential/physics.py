"""The loops of simulations: small tensors, particles, pairs, lattices, and grids with totals."""

from differential.family import Family, Writer

HEADER = """type e = {0}
const P = {1}
fn main(d: i64, steps: i64, key: i32[n], near: i32[n, 4], starts: i64[n + 1], c: e[n, P, P, P], q: e[n, P],
    w: e[P, P], inout r: e[n, P, P], inout p: e[n, P], inout x: e[n], inout u: e[m, n], inout v: e[m, n],
    inout cube: e[5, m, n], inout totals: e[steps + 1], inout s: e) {{"""


class Physics(Writer):
    def parallel(self):
        return self.pick("do", "doall")

    def shuffled(self, names):
        return ", ".join(self.chance.sample(names, len(names)))

    def update(self, place, value):
        return self.pick(
            f"{place} += {value}",
            f"{place} -= {value}",
            f"{place} = max({place}, {value})",
            f"if {value} {self.pick('<', '>', '>=')} {place} {{ {place} = {value} }}",
        )

    def tensors(self):
        loops = self.shuffled([f"{name} in 0..P" for name in "ijk"])
        first = self.pick(f"c[b, {self.shuffled('ijk')}]", "c[b, i, j, k]", "c[n - 1 - b, i, j, k]")
        second = self.pick("q[b, k]", "w[j, k]", "r[b, j, k]", "q[key[b], j]", "c[b, k, j, 0]")
        target = self.pick("t[i, j]", "t[i, 0]", "t[j, i]", "t[0, i]")
        use = self.pick("r[b] = t", "r[b] = w @ t", "r[b] = t @ transpose(r[b])", "p[b] = t @ q[b]")
        contraction = f"var t: e[P, P]\ndo {loops} {{ {target} += {first} * {second} }}"
        return f"{self.parallel()} b in 0..n {{ {contraction}\n{use} }}"

    def particles(self):
        pull = self.pick("q[i, k]", "q[key[i], k]", "q[near[i, 1], P - 1 - k]", "u[0, (key[i] + k) % n]")
        wall = self.pick("", "if p[i, k] > 5 { p[i, k] = 10 - p[i, k] }", "if p[i, k] < 0 { x[i] += 1 }")
        body = f"do k in {self.pick(0, 0, 1)}..P {{ {self.update('p[i, k]', pull)}\n{wall} }}"
        return f"do t in 0..{self.pick('1', 'steps')} {{ {self.parallel()} i in 0..n {{ {body} }} }}"

    def pairs(self):
        others = self.pick(
            "j in 0..n {",
            "j in i + 1..n {",
            "j in 0..i {",
            "l in 0..4 { let j = near[i, l]",
            "l in starts[i]..starts[i + 1] { let j = key[l]",
        )
        gap = "let gap = sum(abs(q[i, k] - q[j, k]) for k in 0..P)"
        effect = self.pick(
            lambda: self.update("x[i]", "gap"),
            "do k in 0..P { p[i, k] += gap * q[j, k] }",
            "do k in 0..P { p[i, k] += gap; p[j, k] -= gap }",
            lambda: self.update("s", "min(gap, 1)"),
            lambda: self.update("x[j]", "gap + q[i, 0]"),
        )
        test = self.pick("true", "j != i", "gap < 12", "j + d < n && q[j + d, 0] > 0")
        return f"do i in 0..n {{ do {others}\n{gap}\nif {test} {{ {effect} }} }} }}"

    def colours(self):
        right, left = self.pick(("(j + 1) % n", "(j + n - 1) % n"), ("(j + d) % n", "(j - 1) % n"))
        new = f"v[i, j] = clamp(u[(i + 1) % m, j] + u[i, {right}] - u[i, {left}], -9, 9)"
        inside = "u[i, j] = clamp(u[i - 1, j] + u[i + 1, j] - u[i, j - 1] + u[i, j + 1] + v[i, j], -9, 9)"
        period = self.pick(2, 2, 3)
        sweep = self.pick(
            f"do i in 1..m - 1, j in 1 + (i + t) % 2..n - 1 by 2 {{ {inside} }}",
            f"do i in 1..m - 1, j in 1..n - 1 {{ if (i + j + t) % {period} == 0 {{ {inside} }} }}",
            f"do i in 0..m, j in (i + t) % 2..n by {period} {{ {new} }}\nu, v = v, u",
        )
        return f"do t in 0..steps {{ {sweep} }}"

    def tallies(self):
        change = self.pick("abs(v[i, j] - u[i, j])", "v[i, j]", "(v[i, j] > 0 ? 1 : 0)")
        total = self.pick("total", "total", "s", "totals[t]")
        use = self.pick(
            "totals[t] = total",
            "s = max(s, total)",
            "totals[t + 1] = totals[t] - total",
            "u[0, 0] = min(total, 3)",
        )
        return (
            f"do t in 0..steps {{ var total: e = {self.pick(0, 0, 2)}\ndo i in 1..m - 1, j in 1..n - 1 {{\n"
            f"v[i, j] = clamp(u[i - 1, j] - u[i + 1, j] + u[i, j - 1] + u[i, j + {self.pick(0, 1)}], -2, 2)\n"
            f"{self.update(total, change)} }}\n{self.pick('u, v = v, u', 'u = v')}\n{use} }}"
        )

    def planes(self):
        def near():
            return f"cube[{', '.join(f'{name} + {self.pick(-1, 0, 0, 1)}' for name in 'hij')}]"

        value = " + ".join(near() for _ in range(self.pick(3, 7, 19)))
        return (
            "var next = cube\ndo t in 0..steps { do h in 1..4, i in 1..m - 1, j in 1..n - 1 {\n"
            f"next[h, i, j] = clamp({value} - {self.pick('1', 'u[i, j]', 'x[j]')}, -5, 5) }}\n"
            "cube, next = next, cube }"
        )

    def lattice(self):
        change = self.pick("", "", "across[1] = d", "do k in 0..2 { across[k] = k }")
        return (
            f"var across = [0, 1, {self.pick(0, -1, 'd')}, -1, 2]\n{change}\nlet down = [0, 0, 1, 0, -1]\n"
            "do t in 0..steps { do i in 0..m, j in 0..n {\n"
            "v[i, j] = clamp(sum(u[(i - down[k]) % m, (j - across[k]) % n] for k in 0..5), -7, 7) }\n"
            "u, v = v, u }"
        )

    def tables(self):
        chain = self.update("x[i]", "clamp(x[j] + 1, -9, 9)")
        split = self.update("v[i, j]", "u[i - 1, j - k] - x[k]")
        return self.pick(
            f"do i in 1..n, j in 0..i {{ if q[j, 0] < q[i, 0] {{ {chain} }} }}",
            f"do i in 1..m, j in 0..n, k in 0..j + 1 {{ {split} }}",
        )

    def program(self):
        kinds = [self.tensors, self.particles, self.pairs, self.colours, self.tallies]
        return self.pick(*kinds, *kinds, self.planes, self.lattice, self.tables)


def physics(chance):
    width = chance.choice([2, 3, 3, 4, 6])
    shapes = [(chance.randint(1, 4), chance.randint(1, 9)), (chance.randint(9, 30), chance.randint(60, 130))]
    return Family(
        HEADER.format(chance.choice(["f32", "f64", "f64", "i32", "i64"]), width),
        lambda chance: Physics(chance).program(),
        [
            {"m": m, "n": n, "P": width, "d": chance.choice([0, 1, 5]), "steps": chance.choice([2, 5, 17])}
            for m, n in shapes
        ],
        {"key": chance.choice(["permutation", [0, "n"]]), "near": [0, "n"], "starts": "ascending"},
    )
