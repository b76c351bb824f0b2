"""Source files as people save them, and programs at and beyond the compiler's limits."""

import pytest


def check_bytes(doall, content):
    (doall.folder / "saved.doall").write_bytes(content)
    return doall.command("check", "saved.doall")


def test_byte_order_mark_and_crlf_are_accepted(doall):
    text = "\ufeff# größe\r\nfn main() -> i64 {\r\n\treturn 1\r\n}"
    assert check_bytes(doall, text.encode()).returncode == 0


def test_caret_lines_up_after_tabs_and_wide_characters(doall):
    done = check_bytes(doall, 'fn main() {\r\n\tprint("é漢", oops)\r\n}\r\n'.encode())
    assert done.stderr.splitlines()[:3] == [
        "saved.doall:2:14: error: there is no variable or const named `oops`",
        '   2 |     print("é漢", oops)',
        "     |                  ^~~~",
    ]


def test_utf16_is_named(doall):
    done = check_bytes(doall, "fn main() {}".encode("utf-16"))
    assert (done.returncode, "save it as UTF-8" in done.stderr) == (1, True)


def test_missing_import_is_shown_where_it_is_asked_for(doall):
    done = doall.check('import "absent.doall"')
    assert done.returncode == 1
    assert done.stderr.startswith("program.doall:1:8: error: cannot read absent.doall")


def test_one_mistake_makes_one_message(doall):
    done = doall.check("fn main(n: i64) -> f64 { var a = oops; a[0] += 1; let b = a * 2; return sum(b) }")
    assert done.stderr.count("error:") == 1


def returning(expression, definitions=""):
    return f"{definitions}\nfn main(x: i64, v: i64[n]) -> i64 {{ return {expression} }}"


def chain(first, link, count):
    return "\n".join([first, *(link.format(this=i + 1, last=i) for i in range(count))])


FIRST = "fn f0(x: i64) -> i64 { return x + 1 }"
NEXT = "fn f{this}(x: i64) -> i64 {{ return f{last}(x) + 1 }}"
DOUBLING = "fn f{this}(x: i64) -> i64 {{ return f{last}(f{last}(x)) }}"

LARGE = {
    "terms": (returning(" + ".join(["x"] * 1000)), 2000),
    "array terms": (returning(f"sum({' + '.join(['v'] * 1000)})"), 3000),
    "parentheses": (returning("(" * 3000 + "x" + ")" * 3000), 2),
    "items": (returning(f"[{', '.join(map(str, range(5000)))}][x]"), 2),
    "calls": (returning("f200(x)", chain(FIRST, NEXT, 200)), 203),
    "consts": (returning("C2000", chain("const C0 = 1", "const C{this} = C{last} + 1", 2000)), 2001),
}

TOO_LARGE = {
    "terms": returning(" + ".join(["x"] * 100_000)),
    "parentheses": returning("(" * 100_000 + "x" + ")" * 100_000),
    "negations": returning("- " * 5000 + "x"),
    "blocks": "fn main() { " + "if true { " * 2000 + "}" * 2001,
    "ranges": "fn main() { do " + ", ".join(f"i{i} in 0..1" for i in range(2000)) + " {} }",
    "power": returning("9 ** 9 ** 9"),
    "shift": returning("1 << 1_000_000_000_000"),
    "digits": returning("9" * 100_000),
    "consts": returning("i64(C60)", chain("const C0 = 0.5", "const C{this} = C{last} * C{last}", 60)),
    "inlining": returning("f60(x)", chain(FIRST, DOUBLING, 60)),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_program_runs(doall, name):
    source, expected = LARGE[name]
    assert doall.run(source, {"x": "2", "v": "[1,2]"}, mode="interp") == expected


@pytest.mark.parametrize("name", TOO_LARGE)
def test_limit_is_named_as_one(doall, name):
    done = doall.check(TOO_LARGE[name])
    assert done.returncode == 1
    assert "a limit of the compiler" in done.stderr
    assert len(done.stderr) < 2000


def test_carets_ignore_a_byte_order_mark_and_carriage_returns(doall):
    done = check_bytes(doall, "\ufeffconst A = oops\r\n".encode())
    assert done.stderr.splitlines()[:3] == [
        "saved.doall:1:11: error: there is no variable or const named `oops`",
        "   1 | const A = oops",
        "     |           ^~~~",
    ]
    done = check_bytes(doall, b'# gr\xf6\xdfe\r\nfn main() {\r\n  print("\xe9", "open)\r\n}\r\n')
    assert done.stderr.split("\n")[:3] == [
        "saved.doall:3:14: error: this string does not end",
        '   3 |   print("?", "open)',
        "     |              ^~~~~~",
    ]


def test_lines_that_end_in_carriage_returns_alone_do_not_vanish_into_a_comment(doall):
    done = check_bytes(doall, b"# A comment.\rfn main() {}\r")
    assert (done.returncode, "save the file with LF or CRLF" in done.stderr) == (1, True)
