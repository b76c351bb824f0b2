"""`doall fmt`: its layout, that it keeps every program's meaning and comments, and how it treats files."""

import random
import re
import shutil

import pytest
from conftest import ROOT

pytestmark = pytest.mark.quick

UNTIDY = """

# A comment.\t
type real=f32;const T:f64[3]=[1,2,
3]
const U = [
1, # one
    -2,   # two
 3
     ]



fn f(x:f64[n],
k:i64)
->(a:f64,b:f64[?])
{

var s=0.; do i in 0 .. n by -1{s+=x[i] s*=- -2}
if s>0{
s=-s ** -2}
else
if k<0{s=k>0?x[k>1?1:0]:x[1:n-1:2][0]}
   # Before a statement.
let t=sum(y[:,0],axis=0)+
 # Inside one.
 y[::2,1:][0,0]-(-1)*!b;
while(s<1){

}
if a_long_name_for_a_condition{a_long_name_for_a_variable=1}else{another=[i for i in 1. .. .5][100000]}
     return -s,g ("a#b");
# Last.

}
"""

TIDY = """\
# A comment.
type real = f32
const T: f64[3] = [1, 2,
                   3]
const U = [
  1,   # one
  -2,  # two
  3
]

fn f(x: f64[n],
     k: i64)
    -> (a: f64, b: f64[?]) {
  var s = 0.
  do i in 0..n by -1 { s += x[i]; s *= - -2 }
  if s > 0 {
    s = -s ** -2
  } else if k < 0 {
    s = k > 0 ? x[k > 1 ? 1 : 0] : x[1:n - 1:2][0]
  }
  # Before a statement.
  let t = sum(y[:, 0], axis=0) +
      # Inside one.
      y[::2, 1:][0, 0] - (-1) * !b
  while (s < 1) {}
  if a_long_name_for_a_condition {
    a_long_name_for_a_variable = 1
  } else {
    another = [i for i in 1. .. .5][100000]
  }
  return -s, g("a#b")
  # Last.
}
"""

TOKEN = re.compile(
    r'#[^\n]*|"(?:[^"\\]|\\.)*"|0[xX]\w+|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?|\w+'
    r"|\.\.|->|\*\*|//|<<|>>|&&|\|\||[-+*/&|^=!<>]=|\S"
)


def tokens(text):
    return [token.rstrip() for token in TOKEN.findall(text) if token != ";"]


def scrambled(text, chance):
    """The same program, with other white space and more comments."""
    gaps = [" "] * 12 + ["\t ", "\n", "\n\n\n   ", " # é\n", "\n# {;\n"]
    pieces = []
    for token in TOKEN.findall(text):
        pieces += [" " if token == "//" else chance.choice(gaps), token, "\n" if token[0] == "#" else ""]
    return "".join(pieces)


def test_layout(doall):
    assert doall.command("fmt", "-", input=UNTIDY).stdout == TIDY
    assert doall.command("fmt", "--check", "-", input=TIDY).returncode == 0
    assert doall.command("fmt", "-", input="").stdout == ""


def test_every_program_keeps_its_tokens_and_settles_at_once(doall):
    found = [path for folder in ("samples", "bench", "tests") for path in (ROOT / folder).rglob("*.doall")]
    texts = [path.read_text(encoding="utf-8") for path in sorted(found)]
    texts = [text for text in texts if doall.command("fmt", "-", input=text).returncode == 0]
    assert len(texts) > len(found) // 2
    chance = random.Random(1)
    texts += [scrambled(text, chance) for text in texts for _ in range(2)]
    names = [f"{index}.doall" for index in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        (doall.folder / name).write_text(text, encoding="utf-8")
    for options in [], ["--check"]:
        done = doall.command("fmt", *options, *names)
        assert (done.returncode, done.stderr) == (0, "")
    for name, text in zip(names, texts, strict=True):
        assert tokens((doall.folder / name).read_text(encoding="utf-8")) == tokens(text), text


def test_samples_lower_to_the_same_code(doall):
    def lowered(name):
        done = doall.command("run", name, "none=0", "--device", "interp", env={"DOALL_DUMP": "lowered"})
        assert "return" in done.stderr
        return done.stderr

    shutil.copytree(ROOT / "samples", doall.folder, dirs_exist_ok=True)
    for path in sorted(doall.folder.glob("*.doall")):
        before = lowered(path.name)
        path.write_text(scrambled(path.read_text(encoding="utf-8"), random.Random(2)), encoding="utf-8")
        assert doall.command("fmt", path.name).returncode == 0
        assert lowered(path.name) == before, path.name


def test_a_file_keeps_its_encoding_line_ends_mode_and_links(doall):
    file = doall.folder / "real.doall"
    file.write_bytes(b"\xef\xbb\xbf# gr\xf6\xdfe\r\nfn f( ){\r\n\treturn}")
    file.chmod(0o640)
    (doall.folder / "link.doall").symlink_to(file.name)
    assert doall.command("fmt", "link.doall").returncode == 0
    assert file.read_bytes() == b"\xef\xbb\xbf# gr\xf6\xdfe\r\nfn f() {\r\n  return\r\n}\r\n"
    before = file.stat()
    assert before.st_mode & 0o777 == 0o640
    assert doall.command("fmt", "link.doall").returncode == 0
    assert file.stat().st_ino == before.st_ino
    assert sorted(path.name for path in doall.folder.iterdir()) == ["link.doall", "real.doall"]


def test_check_and_mistakes_change_nothing(doall):
    files = {"untidy.doall": "fn f( ){}", "broken.doall": "fn f( {}", "tidy.doall": "fn f() {}\n"}
    for name, text in files.items():
        (doall.folder / name).write_text(text)
    done = doall.command("fmt", "--check", *files)
    assert done.returncode == 1
    assert "untidy.doall is not formatted" in done.stderr
    assert "broken.doall:1:7: error" in done.stderr
    assert " tidy.doall" not in done.stderr
    assert {name: (doall.folder / name).read_text() for name in files} == files

    assert doall.command("fmt", "absent.doall", *files).returncode == 2
    assert {name: (doall.folder / name).read_text() for name in files} == {
        **files,
        "untidy.doall": "fn f() {}\n",
    }
    assert doall.command("fmt").returncode == 2
    assert doall.command("fmt", "-", input="fn f() {}\0 fn g() {}").returncode == 1


def test_a_write_that_fails_leaves_the_file_whole(doall):
    text = "fn f( ){}\n" + "# padding\n" * 1000
    done = doall.command("fmt", doall.write(text), under=["prlimit", "--fsize=1000"])
    assert (done.returncode, "cannot write" in done.stderr) == (2, True)
    assert [path.read_text() for path in doall.folder.iterdir()] == [text]
