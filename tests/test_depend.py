"""What dependence analysis leaves in the scheduled IR: which checks, and which run-time tests of claims."""

import re

import pytest

SCHEDULED = {"DOALL_INTERPRET": "scheduled"}


def scheduled(doall, source):
    """The lines of the IR. It is dumped before the missing arguments are noticed."""
    done = doall.start(source, mode="interp", env={**SCHEDULED, "DOALL_DUMP": "scheduled"})
    assert done.stderr.startswith("fn main("), done.stderr
    return done.stderr.splitlines()


def inside_loops(lines):
    loops = []
    for line in lines:
        indent = len(line) - len(line.lstrip())
        loops = [outer for outer in loops if outer < indent]
        if loops:
            yield line.strip()
        if re.match(r" *(for|parallel|scan) ", line):
            loops.append(indent)


AFFINE = {
    "product": """fn main(a: f64[m, k], b: f64[l, n]) -> (c: f64[m, n]) {
        do p in 0..k, j in 0..n, i in 0..m { c[i, j] += a[i, p] * b[p, j] } }""",
    "stencil": """fn main(inout u: f64[m, n], steps: i64) { do t in 0..steps {
        u[1:m-1, 1:n-1] = u[0:m-2, 1:n-1] + u[2:m, 1:n-1] + u[1:m-1, 0:n-2] + u[1:m-1, 2:n] } }""",
    "triangle": """fn main(inout a: f64[m, n], w: f64[l], k: i64) {
        doall i in 0..k, j in 0..i { if j > 2 { a[i, j] = w[i - j] + w[j + 3] } } }""",
    "edges": """fn main(x: f64[n]) -> (y: f64[n]) {
        doall i in 0..n {
            y[i] = x[(i + 1) % n] + x[max(i - 1, 0)] + (i > 0 && i < n - 1 ? x[i + 1] : 0) } }""",
    "flat": """fn main(m: i64, n: i64, x: f64[m * n]) -> (y: f64[m * n]) {
        doall i in 1..m - 1, j in 1..n - 1 { y[i * n + j] = x[(i - 1) * n + j] + x[i * n + j + 1] } }""",
    "cube": """fn main(a: f64[m], b: f64[n], c: f64[k]) -> (y: f64[m * n * k]) {
        doall i in 0..m, j in 0..n, l in 0..k { y[(i * n + j) * k + l] = a[i] + b[j] + c[l] } }""",
    "butterflies": """fn main(inout y: f64[n], half: i64) { doall g in 0..n // (2 * half), j in 0..half {
        let a = g * 2 * half + j; y[a], y[a + half] = y[a] + y[a + half], y[a] - y[a + half] } }""",
    "red-black": """fn main(inout u: f64[m, n], colour: i64) { doall i in 1..m - 1, j in 1..n - 1 {
        if (i + j) % 2 == colour { u[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] } } }""",
}


@pytest.mark.quick
@pytest.mark.parametrize("name", AFFINE)
def test_a_proved_nest_holds_no_check(doall, name):
    lines = scheduled(doall, AFFINE[name])
    assert list(inside_loops(lines))
    assert not [line for line in inside_loops(lines) if line.startswith(("check ", "claim "))]


@pytest.mark.parametrize(
    "loop",
    [
        "doall i in 0..m { y[i * n:(i + 1) * n] = i }",
        "doall i in 0..m - 3, j in 0..n { y[(i + 3) * (n + 2) + j + 1] = i }",
        "doall i in 0..m, j in 0..n { y[j * m + i] = i }",
        "doall k in 0..m * n { g[k // n, k % n] = k }",
        "doall i in 0..256 { y[u8(i + 3)] = i }",
        "doall i in 0..d - 1 { y[d - 2 * i] = y[d - 2 * i - 1] }",
    ],
)
def test_an_indirect_way_to_distinct_elements_is_proved(doall, loop):
    lines = scheduled(doall, f"fn main(inout g: i64[m, n], inout y: i64[l], d: i64) {{ {loop} }}")
    assert not [line for line in lines if "claim" in line]


CHECKED = {
    "offset": ("doall i in 0..k { y[i + d] = y[i] }", None),
    "pitch": ("doall i in 0..k, j in 0..n { y[i * d + j] = 1 }", None),
    "segments": ("doall i in 0..n - 1 { do j in p[i]..p[i + 1] { y[j] = i } }", None),
    "blocks": ("doall b in 0..k { do j in b * d..min(m, b * d + d) { y[j] = b } }", "lows"),
    "scatter": ("do t in 0..k { doall i in 0..n { y[p[i]] = t } }", "marks"),
    "swaps": ("doall i in 0..n { y[i], y[p[i]] = y[p[i]], y[i] }", "first"),
}


@pytest.mark.quick
@pytest.mark.parametrize("name", CHECKED)
def test_a_checked_claim_has_a_parallel_form_behind_its_cheapest_test(doall, name):
    loop, shadow = CHECKED[name]
    text = "\n".join(scheduled(doall, f"fn main(inout y: i64[m], p: i64[n], d: i64, k: i64) {{ {loop} }}"))
    assert re.search(r"parallel .*\(doall\)", text)
    assert "claim begin" in text
    assert re.findall(r"array (\w+)", text)[:1] == [shadow] * bool(shadow)


def test_an_inspection_is_kept_only_while_its_inputs_stay_the_same(doall):
    def keeps(change):
        source = f"""fn main(inout y: i64[n], inout p: i64[n], k: i64) {{
            do t in 0..k {{ doall i in 0..n {{ y[p[i]] = t }}; {change} }} }}"""
        return any("inspected" in line for line in scheduled(doall, source))

    assert keeps("y[0] = 1")
    assert not keeps("p[0] = 1")


def test_a_check_does_not_pass_a_print(doall):
    source = "fn main(a: i64[n], k: i64) { do i in 0..k { print(a[i]) } }"
    done = doall.start(source, {"a": "[7,8]", "k": "3"}, mode="interp", env=SCHEDULED)
    assert (done.returncode, done.stdout) == (3, "7\n8\n")
