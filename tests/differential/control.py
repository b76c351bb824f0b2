"""Control flow and calls: while, jumps, recursion, par, overlapping inout arguments, and runs that fail."""

from differential.family import Family, Writer

HEADER = """type e = {}
const TABLE: e[4] = [3, 1, 4, 1]
fn mix(inout p: e[c], inout q: e[c]) {{ do i in 0..c {{ p[i] = p[i] * 3 + q[i] }} }}
fn add(inout p: e[c], q: e[c]) {{ doall i in 0..c {{ p[i] += q[c - 1 - i] }} }}
fn copy(inout p: e[c], inout q: e[c]) {{ doall i in 0..c {{ p[i] = q[i] + 1 }} }}
fn trade(inout p: e[c], inout q: e[c]) {{ p, q = q, p }}
fn bump(inout p: e, inout q: e) {{ p += 1; q = q * 2 + p }}
fn count_in(inout p: e, v: e) {{ p += v }}
fn halves(v: e) -> (low: e, high: e) {{ low = v & 3; if v < 0 {{ return }}; high = v >> 2 }}
fn find(p: e[c], v: e) -> i64 {{ do i in 0..c {{ if p[i] == v {{ return i }} }}; return c }}
fn gcd(p: i64, q: i64) -> i64 {{ return q == 0 ? p : gcd(q, p % q) }}
fn total(p: e[c]) -> e {{
  if c < 9 {{ return e(sum(p)) }}
  par {{ let low = total(p[:c // 2]); let high = total(p[c // 2:]) }}
  return low * 3 + high
}}
fn spread(inout p: e[c], inout q: e[c], depth: i64) {{
  if depth > 0 && c > 1 {{ spread(q[1:], p[:c - 1], depth - 1); p[0] += q[c - 1] }}
}}
fn main(d: i64, key: i64[n], inout x: e[n], inout y: e[n], inout a: e[m, n], inout s: e, inout t: e) {{"""


class Control(Writer):
    def value(self, i):
        return self.pick(
            f"y[{i}]",
            f"(y[{i}] * t + e({i}))",
            f"TABLE[{self.pick(f'{i} % 4', f'y[{i}] & 3', 'd')}]",
            f"y[{self.pick(f'key[{i}]', f'{i} + d', f'({i} + d) % n', f'max({i} - d, 0)')}]",
            f"e(find(y[:min({i}, 9)], y[{i}]))",
            f"e(gcd(i64(y[{i}]), {i}))",
            f"(90 // (y[{i}] + {self.pick('10', '10', 'e(d)')}))",
            f"({i} + 1 < n && y[{i} + 1] > 0 ? y[{i} + 1] : 2)",
        )

    def condition(self, i):
        return self.pick(f"{self.value(i)} % 3 == 0", f"{self.value(i)} > 4", f"{i} > n - d", f"{i} == 77")

    def step(self, i, jumps):
        v, name = self.value(i), self.fresh("v")
        jump = self.pick(*jumps)
        return self.pick(
            f"x[{i}] {self.pick('=', '+=')} {v}",
            f"if {self.condition(i)} {{ {jump} }}",
            f"if {self.condition(i)} {{ x[{i}] = 1; {jump} }}",
            f"count_in(s, {v})",
            f"let {name}, {name}h = halves({v}); x[{i}] ^= {name} - {name}h",
            f"var {name} = i64({v}) % 20; while {name} > 1 {{ {name} = {name} % 2 == 0 ? {name} // 2 : "
            f"3 * {name} + 1; x[{i}] += 1; if {name} == 16 {{ {self.pick('break', 'continue')} }} }}",
            f"do {name} in 0..m by {self.pick('2', 'd', 'd + 2', f'key[{i}] % 3 + 1')} {{ "
            f"a[{name}, {i}] += {v} }}",
            f"var {name}: e[{self.pick('4', 'd + 1', f'key[{i}] % 3 + 1')}]; "
            f"{name} += {v}; x[{i}] = e(sum({name}))",
            f"bump(x[{i}], {self.pick(f'x[{i}]', f'a[0, {i}]')})",
            f"assert({v} != 9 || {i} != {self.pick('0', 'n - 1', 'n // 2')})",
            f"if {i} < n - d {{ x[{i}] = 2 }} else if {self.condition(i)} {{ x[{i}] = 3 }} else {{ s += 1 }}",
        )

    def steps(self, i, *jumps):
        return "\n".join(self.step(i, jumps) for _ in range(self.pick(1, 2, 2)))

    def loop(self):
        i = self.fresh("i")
        whole = self.pick("0..n", "0..n", "d..n", "n - 1..-1 by -1", "0..n by 3")
        return self.pick(
            lambda: f"doall {i} in {whole} {{\n{self.steps(i, 'continue')}\n}}",
            lambda: f"do {i} in {whole} {{\n{self.steps(i, 'continue', 'break', 'return')}\n}}",
            lambda: f"var {i} = -1\nwhile {i} < n - 1 {{\n{i} += 1\n{self.steps(i, 'continue', 'break')}\n}}",
            f"doall {i} in {whole} {{ x[key[{i}]] {self.pick('=', '+=')} {self.value(i)} }}",
        )

    def sections(self):
        return self.pick(
            ("x", "y"),
            ("x", "x"),
            ("x[1:]", "x[:n - 1]"),
            ("x[:n - d]", "x[d:]"),
            ("x[:n // 2]", "x[n - n // 2:]"),
            ("x[:n // 2 * 2:2]", "x[1::2]"),
            ("a[0]", "a[d % m]"),
            ("a[m - 1, :min(m, n)]", "a[:min(m, n), 0]"),
            ("x[d:]", "y[1:]"),
        )

    def call(self):
        first, second = self.chance.sample(self.sections(), 2)
        return self.pick(
            *[f"{self.pick('mix', 'add', 'copy', 'trade')}({first}, {second})"] * 4,
            f"spread({first}, {second}, 3)",
            f"s += total({first})",
            f"bump({self.pick('s', 'x[0]')}, {self.pick('s', 't', 'x[d]')})",
        )

    def program(self):
        return self.pick(
            self.loop,
            self.loop,
            self.loop,
            self.call,
            lambda: f"par {{\n{self.call()}\n{self.pick(self.call, 't += s', 'y += 1', 's += 2')}\n}}",
            lambda: (
                f"{self.pick('do', 'doall')} r in 0..m {{ {self.pick('mix', 'add', 'copy')}(a[r], "
                f"{self.pick('a[r]', 'a[(r + d) % m]', 'y')}) }}"
            ),
            lambda: (
                f"var turns = 0\nwhile turns < 4 && {self.pick('s != 3', 'x[0] < 50', 'max(x) < 60')} {{\n"
                f"turns += 1\n{self.pick(self.call, self.loop)}\n"
                f"{self.pick('', 'x, y = y, x', 't = e(sum(x))')}\n}}"
            ),
        )


def control(chance):
    sizes = [(1, chance.randint(0, 4)), (5, chance.randint(20, 90)), (2, chance.randint(200, 600))]
    return Family(
        HEADER.format(chance.choice(["i64", "i32", "i32", "i16", "i8"])),
        lambda chance: Control(chance).program(),
        [
            {"m": m, "n": n, "d": d}
            for (m, n), d in zip(sizes, chance.sample([0, 0, 1, 1, 2, 5, -1], 3), strict=True)
        ],
        {"key": chance.choice(["permutation", [0, "n"]])},
    )
