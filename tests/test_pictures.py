"""`doall explain --dot` as Graphviz reads it, and `--html` as Chromium shows it."""

import json
import random
import re
from collections import Counter

import pytest
from browser import Browser
from conftest import ROOT, execute

SAMPLE = ROOT / "samples" / "dependences.doall"

BRANCHES = """\
fn work(n: i64) -> i64 {
  var h = n
  do i in 0..n { h = h * h % 1000003 + i }
  return h
}
fn main(n: i64) -> (c: i64, d: i64) {
  if n < 0 { return 0, 0 }
  let a = work(n)
  let b = work(n + 1)
  if a > 0 {
    c = work(b)
    d = work(n + 2)
  } else {
    c = work(n + 3)
  }
  do t in 0..n {
    if c > d { break }
    c += t
  }
}
"""


def read_graph(done):
    """The nodes by number, and the edges that can be seen."""
    assert done.returncode == 0, done.stderr
    read = execute("dot", "-Tdot_json", input=done.stdout)
    assert (read.returncode, read.stderr) == (0, "")
    graph = json.loads(read.stdout)
    nodes = {node["_gvid"]: node for node in graph["objects"] if "shape" in node}
    return nodes, [edge for edge in graph.get("edges", []) if edge.get("style") != "invis"]


def lines_and(attribute, done):
    """Each edge as the lines at its ends and one attribute. A function stands for itself."""
    nodes, edges = read_graph(done)
    line = {number: node["label"].split(":")[0] for number, node in nodes.items()}
    return {f"{line[edge['tail']]}>{line[edge['head']]} {edge.get(attribute, '')}".strip() for edge in edges}


@pytest.mark.quick
def test_data_graph_has_the_textbook_marks(doall):
    assert lines_and("arrowhead", doall.command("explain", SAMPLE, "-e", "three_kinds", "--dot")) == {
        *("7>8 normal", "7>10 normal", "9>10 normal"),
        "8>9 normalnonetee",
        "7>9 normalodot",
    }
    done = doall.command("explain", SAMPLE, "-e", "not_circular", "--dot", "--graph", "data")
    assert lines_and("label", done) == {"52>51  arriving (day+1) \\l"}
    sections = "fn main(inout a: f64[n], k: i64) {\na[:k] = 1\na[k:] = 2\na[:k] *= 3\n}"
    done = doall.command("explain", doall.write(sections), "--dot")
    assert lines_and("class", done) == {"2>4 flow", "2>4 output"}


@pytest.mark.quick
def test_control_graph_follows_jumps(doall):
    assert lines_and("label", doall.command("explain", doall.write(BRANCHES), "--graph", "control")) == {
        *("work>2", "work>3", "3>3 each", "work>4"),
        *("main>7", "7>7 true", "7>8 false", "7>9 false", "7>10 false", "7>16 false"),
        *("10>11 true", "10>12 true", "10>14 false"),
        *("16>17 each", "17>17 true", "17>18 false", "17>16 false"),
    }


def play(nodes, edges, chance):
    """Fires transitions at random until none can. Gives their first lines, and checks that the net ends."""
    places = {number for number, node in nodes.items() if node["shape"] == "circle"}
    assert all((edge["tail"] in places) != (edge["head"] in places) for edge in edges)
    before = {number: [edge["tail"] for edge in edges if edge["head"] == number] for number in nodes}
    after = {number: [edge["head"] for edge in edges if edge["tail"] == number] for number in nodes}
    tokens = Counter(place for place in places if nodes[place]["label"] == "●")
    fired = []
    while ready := [n for n in nodes if n not in places and all(tokens[place] for place in before[n])]:
        fired.append(chance.choice(ready))
        assert fired.count(fired[-1]) == 1
        tokens.subtract(before[fired[-1]])
        tokens.update(after[fired[-1]])
    assert all(tokens[place] == 1 for place in places if not after[place])
    return [nodes[number]["label"].split(":")[0] for number in fired]


@pytest.mark.quick
def test_task_graph_allows_exactly_the_right_orders(doall):
    net = read_graph(doall.command("explain", doall.write(BRANCHES), "--dot", "--graph", "tasks"))
    chance = random.Random(1)
    runs = {tuple(step for step in play(*net, chance) if step.isdigit()) for _ in range(500)}
    assert {tuple(sorted(run, key=int)) for run in runs} == {
        ("7", "7"),
        ("7", "8", "9", "10", "11", "12", "16"),
        ("7", "8", "9", "10", "14", "16"),
    }

    def orders(first, second):
        return {run.index(first) < run.index(second) for run in runs if {first, second} <= set(run)}

    for pair in ("8", "9"), ("11", "12"), ("9", "12"), ("9", "14"):
        assert orders(*pair) == {True, False}, pair
    for pair in ("8", "10"), ("10", "12"), ("9", "11"), ("11", "16"), ("12", "16"), ("14", "16"):
        assert orders(*pair) == {True}, pair


def random_block(chance, depth):
    statements = []
    for _ in range(chance.randint(1, 4)):
        target, source = chance.choice("abcd"), chance.choice("abcdn")
        if depth and chance.random() < 0.4:
            jump = chance.choice(["", "", "", "return"])
            sides = random_block(chance, depth - 1), random_block(chance, depth - 1)
            statements.append(
                f"if {source} > 2 {{\n{sides[0]}\n{jump}}}" + chance.choice(["", f" else {{\n{sides[1]}}}"])
            )
        else:
            statements.append(chance.choice([f"{target} = work({source})", f"{target} += {source}"]))
    return "\n".join(statements)


def test_every_run_of_a_seeded_net_reaches_its_end(doall):
    chance = random.Random(2)
    for _ in range(40):
        main = f"fn main(n: i64) -> (a: i64, b: i64, c: i64, d: i64) {{\n{random_block(chance, 2)}\n}}"
        source = BRANCHES[: BRANCHES.index("fn main")] + main
        net = read_graph(doall.command("explain", doall.write(source), "--graph", "tasks"))
        assert all(play(*net, chance) for _ in range(10)), source


@pytest.mark.quick
def test_wrong_uses_are_refused_and_write_nothing(doall):
    name = doall.write(BRANCHES)
    for words in (
        ["--graph", "flow"],
        ["--dot", "--json"],
        ["--html", "a", "--dot"],
        ["--html", name],
        ["--html", "no/a"],
    ):
        assert doall.command("explain", name, *words).returncode == 2, words
    done = doall.command("explain", name, "--html", "page.html", env={"PATH": doall.folder})
    assert (done.returncode, "install graphviz" in done.stderr) == (4, True)
    assert doall.command("explain", name, "--dot", env={"PATH": doall.folder}).returncode == 0
    assert doall.command("explain", doall.write("fn main( {}"), "--html", "page.html").returncode == 1
    assert [path.name for path in doall.folder.iterdir()] == [name]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def show(browser, doall, *words, **size):
    done = doall.command("explain", *words, "--html", "page.html")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    page = doall.folder / "page.html"
    page.read_text(encoding="utf-8")
    browser.open(page, **size)
    assert [event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")] == [
        page.as_uri()
    ]
    assert browser.heard("Runtime.exceptionThrown") == browser.heard("Log.entryAdded") == []
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


def arrows(browser, space=1):
    """How many arrows of each kind go each way, as (kind, rows down, columns across)."""
    inside = f".space:nth-child({space}) > svg"
    dots = browser.each(f"{inside} .spot", "[e.cx.baseVal.value, e.cy.baseVal.value]")
    columns, rows = (sorted(set(values)) for values in zip(*dots, strict=True))
    found = Counter()
    for kind, path in browser.each(f"{inside} .arrow", "[e.classList[1], e.getAttribute('d')]"):
        x0, y0, _, _, x1, y1 = map(int, re.findall(r"-?\d+", path))
        step = [
            min(range(len(axis)), key=lambda k: abs(axis[k] - at))
            for axis, at in ((rows, y1), (rows, y0), (columns, x1), (columns, x0))
        ]
        found[kind, step[0] - step[1], step[2] - step[3]] += 1
    return found


def test_page_shows_verdicts_graphs_and_kernels(browser, doall):
    show(browser, doall, SAMPLE, "-e", "edit_distance")
    marks = browser.each("#source mark", "[e.textContent, e.className, getComputedStyle(e).backgroundColor]")
    assert [mark[:2] for mark in marks] == [["i in 0..m", "serial"], ["j in 0..n", "parallel"]]
    assert marks[0][2] != marks[1][2]
    assert "wavefront" in browser.each(".remarks.parallel")[0]
    assert browser.each("#source .line > code") == SAMPLE.read_text().splitlines()
    assert browser.each(".graph .drawing svg", "e.getBoundingClientRect().height > 40") == [True] * 3
    kernels = browser.each(
        ".kernel", "[e.querySelector('.lines').textContent, e.querySelector('pre').textContent]"
    )
    assert all(re.fullmatch(r"static .*\nkernel .*\n}\n", code, re.DOTALL) for _, code in kernels)
    assert any("cost[i + 1, j + 1] = min(" in lines and "cost[" in code for lines, code in kernels)

    browser.point_at("#control-graph .at-0-82")
    assert browser.each("#source .lit .number") == ["82"]
    visible = "e.getBoundingClientRect().width > 0"
    assert any(browser.each("#data-graph .edge.flow", visible))
    browser.point_at("input[value=flow]", click=True)
    assert not any(browser.each("#data-graph .edge.flow, .space > svg .flow", visible))
    assert all(browser.each("#data-graph .edge.output", visible))


def test_iteration_spaces_show_the_direct_dependences(browser, doall):
    show(browser, doall, SAMPLE, "-e", "edit_distance", width=420)
    assert arrows(browser) == {("flow", 1, 0): 30, ("flow", 0, 1): 30, ("flow", 1, 1): 25}

    source = """fn main(inout a: i64[n], inout flat: i64[n * n], p: i64[n]) {
      do i in n - 1..1 by -1 { a[i] = a[i - 2] }
      do i in 1..n, j in 0..i { flat[i * n + j] += flat[(i - 1) * n + j] }
      do i in 0..1000 { var own = a[0]; own *= own; if i % 2 == 0 { a[1] = own } }
      doall i in 0..n { a[p[i]] = i }
    }"""
    show(browser, doall, doall.write(source), "--mapping", "gpu")
    assert arrows(browser, 1) == {("anti", 0, -2): 2}
    assert arrows(browser, 2) == {("flow", 1, 0): 10}
    assert arrows(browser, 3) == {("output", 0, 2): 3}
    notes = browser.each(".space figcaption")
    assert "first iterations" in notes[2]
    assert "Not drawn: the accesses to a" in notes[3]
    assert browser.each("#source mark", "e.className")[-1] == "checked"


def test_the_programs_text_stays_text(browser, doall):
    strings = [
        "</script><b id=x>",
        "&lt; &amp; &#65; ' `",
        '\\" \\\\N \\\\l %s \\\\',
        "</title></svg><!--",
        "é漢😀",
    ]
    lines = [
        'import "<i>&\'.doall"',
        "fn digraph(inout node: i64[edge], lit: i64) {  # </code></pre><img src=x> \\",
        *(f'\tprint("{string}")' for string in strings),
        '  do graph in 0..edge { node[graph] = subgraph(lit); assert(lit > graph, "</pre><u>") }',
        "}",
    ]
    (doall.folder / "<i>&'.doall").write_text("fn subgraph(strict: i64) -> i64 { return strict * strict }")
    name = '<b>"&amp;\\ é.doall'
    (doall.folder / name).write_bytes("\r\n".join(lines).encode("utf-8-sig") + b"  # \xff\x1b\xed\xa0\x80")
    show(browser, doall, name)
    assert browser.each("#source h3") == [name, "<i>&'.doall"]
    shown = browser.each("#source .line > code")
    assert shown[: len(lines)] == [line.replace("\t", "    ") for line in lines[:-1]] + ["}  # ?????"]
    assert browser.each("img, i, u, #x, h3 b") == []
    assert len(browser.each("script")) == 1
    for graph in "data", "control", "tasks":
        labels = "\n".join(browser.each(f"#{graph}-graph text"))
        assert all(f'print("{string}")' in labels for string in strings), graph


def test_a_graph_too_large_to_lay_out_is_left_to_dot(browser, doall):
    show(browser, doall, doall.write("fn main() -> (x: i64) {\n" + "x = x * x + 1\n" * 40 + "}"))
    assert "--dot --graph data" in browser.each("#data-graph")[0]
    assert len(browser.each("#control-graph .node")) == 41
