"""`doall lsp`, with Neovim as its client and with messages written by hand; and the files in editors/."""

import json
import re
import subprocess

import pytest
from conftest import ROOT, execute

MAIN = """\
import "lib é.doall"
type real = f32
const SCALE = 2
fn main(x: real[n], inout y: real[n]) -> real {
  var total: real
  do i in 1..n { y[i] = y[i - 1] * y[i] + x[i] }
  doall j in 0..n, k in 0..3 { total += twice(x[j]) * SCALE }
  while total > 1 { total /= 2 }
  print("😀é", total, x > 0.5)
  return total
}
"""
LIBRARY = "# Doubles a number.\nfn twice(v: f32) -> f32 { return v + v }\n"


def frame(message):
    body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def position(text, marked):
    """The position of the ^ in a piece of the text, in UTF-16 code units."""
    before = text[: text.index(marked.replace("^", "")) + marked.index("^")].split("\n")
    return {"line": len(before) - 1, "character": len(before[-1].encode("utf-16-le")) // 2}


class Client:
    def __init__(self, doall, process):
        self.folder, self.process = doall.folder, process
        self.texts, self.diagnostics, self.refusals = {}, {}, []

    def uri(self, name):
        return (self.folder / name).as_uri()

    def send(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def notify(self, method, parameters=None):
        self.send(frame({"method": method, "params": parameters}))

    def request(self, method, parameters=None):
        self.send(frame({"id": "asked", "method": method, "params": parameters}))
        while True:
            length = int(self.process.stdout.readline().removeprefix(b"Content-Length:"))
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(length))
            if message.get("id") == "asked":
                return message["error"]["code"] if "error" in message else message["result"]
            if "error" in message:
                self.refusals.append(message["error"]["code"])
            else:
                self.diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]

    def type(self, name, text):
        document = {"uri": self.uri(name), "version": 1}
        if name in self.texts:
            self.notify(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
            )
        else:
            self.notify("textDocument/didOpen", {"textDocument": {**document, "text": text}})
        self.texts[name] = text

    def ask(self, method, marked="^", name="main.doall"):
        place = {"textDocument": {"uri": self.uri(name)}, "position": position(self.texts[name], marked)}
        return self.request(f"textDocument/{method}", place)

    def hover(self, marked):
        answer = self.ask("hover", marked)
        return answer and answer["contents"]["value"]

    def mistakes(self, name="main.doall"):
        self.request("nothing")
        return self.diagnostics[self.uri(name)]


@pytest.fixture
def client(doall):
    (doall.folder / "lib é.doall").write_text(LIBRARY)
    with subprocess.Popen([doall.path, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = Client(doall, process)
        assert client.request("shutdown") == -32002
        assert client.request("initialize", {"capabilities": {}})["capabilities"]["hoverProvider"]
        client.type("main.doall", MAIN)
        yield client
        assert client.request("shutdown") is None
        client.notify("exit")
    assert process.returncode == 0


@pytest.mark.quick
def test_hover_gives_types_and_verdicts(client):
    assert client.mistakes() == []
    for marked, expected in {
        "+ ^x[i]": "`x` is an f32 vector",
        "y[i] ^+ x": "`y[i - 1] * y[i] + x[i]` is an f32.",
        '"😀é", ^total': "var total: real",
        "x ^> 0.5": "a bool vector",
        "> ^0.5": "`0.5` is an f32.",
        "var ^total": "is an f32",
        "^twice": "# Doubles a number.\nfn twice(v: f32) -> f32",
        "* ^SCALE": "const SCALE = 2",
        "^print": "built in",
        "^do i": "**i: serial**\n- because its iterations depend on each other through `y`",
        "^doall j": "**j: parallel, proved",
        "doall^ j": None,
        "^while": "serial",
    }.items():
        assert expected in client.hover(marked) if expected else client.hover(marked) is None, marked
    assert "**k: parallel" in client.hover("^doall j")
    assert "**j:" not in client.hover("^k in")


@pytest.mark.quick
def test_definitions_are_found_even_while_the_text_is_broken(client):
    for text in MAIN, MAIN.replace("total /= 2", "total /= ").replace("\n", "\r\n"), "\ufeff" + MAIN:
        client.type("main.doall", text)
        for use, declaration in {
            '"😀é", ^total': "var ^total",
            "+ x^[i]": "main(^x",
            "x[^j]": "doall ^j",
            "1..^n": "real[^n]",
            "total: ^real": "type ^real",
            "* ^SCALE": "const ^SCALE",
        }.items():
            found = client.ask("definition", use)
            assert (found["uri"], found["range"]["start"]) == (
                client.uri("main.doall"),
                position(text, declaration),
            )
        found = client.ask("definition", "^twice")
        assert (found["uri"], found["range"]["start"]) == (
            client.uri("lib é.doall"),
            position(LIBRARY, "^twice"),
        )
        assert client.ask("definition", '^"lib')["uri"] == client.uri("lib é.doall")
        assert client.ask("definition", "^print") is None


@pytest.mark.quick
def test_diagnostics_follow_typing(client):
    text = MAIN.replace('"😀é", total', '"😀é", totl')
    client.type("main.doall", text)
    (mistake,) = client.mistakes()
    assert mistake["range"] == {"start": position(text, "^totl"), "end": position(text, "totl^")}
    assert mistake["message"].endswith("help: did you mean `total`?")
    assert "no errors" in client.hover("^do i")

    client.type("main.doall", MAIN.replace("do i", "doall i"))
    (mistake,) = client.mistakes()
    assert "not independent" in mistake["message"]
    assert len(mistake["relatedInformation"]) == 2

    for length in range(0, len(MAIN), 3):
        client.type("main.doall", MAIN[:length])
        client.ask("hover", MAIN[: max(length - 1, 0)] + "^")
    client.type("main.doall", MAIN)
    assert client.mistakes() == []


@pytest.mark.quick
def test_imports_come_from_unsaved_buffers(client):
    client.type("lib é.doall", LIBRARY.replace("v + v", "v + w"))
    (mistake,) = client.mistakes()
    assert mistake["range"]["start"] == position(MAIN, '^"lib')
    assert mistake["relatedInformation"][0]["location"]["uri"] == client.uri("lib é.doall")
    client.notify("textDocument/didClose", {"textDocument": {"uri": client.uri("lib é.doall")}})
    assert client.mistakes() == client.mistakes("lib é.doall") == []

    client.type("main.doall", MAIN.replace("lib é", "new"))
    assert "cannot read" in client.mistakes()[0]["message"]
    client.type("new.doall", 'import "main.doall"\n' + LIBRARY)
    assert client.mistakes() == []
    assert "parallel" in client.hover("^doall j")


@pytest.mark.quick
def test_formatting_replaces_only_a_text_that_is_known_and_parses(client):
    assert client.ask("formatting") == []
    client.type("main.doall", "fn f( ){}#😀")
    (edit,) = client.ask("formatting")
    assert (edit["newText"], edit["range"]["end"]) == ("fn f() {}  #😀\n", {"line": 0, "character": 12})
    client.type("main.doall", "fn f( ){} # \0")
    assert client.ask("formatting") is None
    client.type("main.doall", "fn f( {}")
    assert client.ask("formatting") is None


@pytest.mark.quick
def test_bad_messages_are_refused_and_the_server_goes_on(client):
    for body in b"{", b"", b'"\xff"', b"[]", b"7", b'{"id": 1}', b'{"id": 1, "result": null}':
        client.send(frame(body))
    client.send(b"noise\r\n\r\nContent-Length: -4\r\n\r\nContent-Length: 99999999999999999999\r\n\r\n")
    for method in "didOpen", "didChange", "didSave", "unknown":
        for parameters in None, [], {"textDocument": 3}, {"textDocument": {"uri": "untitled:%"}}:
            client.notify(f"textDocument/{method}", parameters)
    assert client.request("textDocument/unknown") == -32601
    assert client.refusals == [-32700] * 3 + [-32600] * 3
    assert client.request("textDocument/hover", {}) == -32602
    for name, line, character in (
        ("main.doall", -1, 0),
        ("main.doall", 99, 0),
        ("main.doall", 10, 99),
        ("x", 0, 0),
    ):
        place = {
            "textDocument": {"uri": client.uri(name)},
            "position": {"line": line, "character": character},
        }
        assert client.request("textDocument/hover", place) is None
    assert "f32" in client.hover("var ^total")


@pytest.mark.quick
def test_input_that_ends_without_a_shutdown_is_a_failure(doall):
    assert doall.command("lsp", input="Content-Length: 50\r\n\r\n{").returncode == 1


def test_session_in_neovim(doall):
    (doall.folder / "lib é.doall").write_text(LIBRARY.replace("f32", "f64"))
    source = doall.folder / "main.doall"
    source.write_bytes(
        '\ufeffimport "lib é.doall"\r\nfn main(x:f64[n]){ # größe\r\nvar total,size = 0.5,1\r\n'
        'do i in 0..n{total+=twice(x[i])}\r\nprint("😀漢\\n", totl)}\r\n'.encode()
    )
    homes = {f"XDG_{kind}_HOME": doall.folder for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
    done = execute(
        *("nvim", "--headless", "--clean", "-n", "--cmd", "let &runtimepath .= ',' . $SYNTAX", source),
        *("-c", "lua dofile(vim.env.SESSION)", "-c", "cquit"),
        cwd=doall.folder,
        env={
            "DOALL": doall.path,
            "SYNTAX": ROOT / "editors/vim",
            "SESSION": ROOT / "tests/editor/session.lua",
            **homes,
        },
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads((doall.folder / "seen.json").read_text(encoding="utf-8"))
    assert seen["mistake"]["text"] == "totl"
    assert "`total` is an f64" in seen["type"]
    assert "i: parallel, by reduction" in seen["verdict"]
    assert seen["definition"] == [str(doall.folder / "lib é.doall"), 1]
    assert source.read_bytes().decode() == (
        '\ufeffimport "lib é.doall"\r\nfn main(x: f64[n]) {  # größe\r\n  var total, size = 0.5, 1\r\n'
        '  do i in 0..n { total += twice(x[i]) }\r\n  print("😀漢\\n", total)\r\n}\r\n'
    )
    groups = [
        "Include",
        "Function",
        "Type",
        "Number",
        "Operator",
        "Float",
        "Builtin",
        "",
        "Comment",
        "Escape",
    ]
    assert [group.removeprefix("doall") for group in seen["groups"]] == groups


@pytest.mark.quick
def test_both_editors_know_every_word_of_the_language():
    keywords = re.findall(r'^"([a-z]+)" +ADD', (ROOT / "frontend/syntax/scanner.l").read_text(), re.MULTILINE)
    builtins = re.findall(r'(?:[A-Z]\(|\{)"(\w+)"', (ROOT / "frontend/types/builtins.c").read_text())
    assert {"doall", "argsort", "fma"} <= {*keywords, *builtins}
    vim = " ".join(
        re.findall(r"^syntax keyword .*", (ROOT / "editors/vim/syntax/doall.vim").read_text(), re.MULTILINE)
    )
    assert {*keywords, *builtins} <= set(vim.split())

    folder = ROOT / "editors/vscode"
    grammar = json.loads((folder / "package.json").read_text())["contributes"]["grammars"][0]["path"]
    rules = [rule for rule in json.loads((folder / grammar).read_text())["patterns"] if "match" in rule]

    def scope(text):
        return next(rule["name"] for rule in rules if re.match(rule["match"], text)).split(".")[0]

    assert {scope(word) for word in keywords} == {"keyword", "storage", "constant"}
    assert {scope(f"{name}(") for name in builtins} == {"support"}
