"""Reading and writing .npy files, .npz archives, tables and images."""

import io
import json
import resource
import struct
import zipfile
import zlib

import numpy as np
import pytest

pytestmark = pytest.mark.quick

TYPES = {"bool": "?"} | {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)}
TYPES |= {"f32": "f4", "f64": "f8"}
MATRIX = [[1.5, -2.0], [30.0, 0.25]]


def keeper(element, rank):
    extents = f"[{', '.join('lmn'[:rank])}]" if rank else ""
    return f"fn keep(inout x: {element}{extents}) {{}}"


def load(doall, name, contents, element="f64", rank=2):
    (doall.folder / name).write_bytes(contents)
    return doall.run(keeper(element, rank), {"x": name}, "x", mode="interp")


def refusal(doall, name, contents, element="f64", rank=2):
    (doall.folder / name).write_bytes(contents)
    done = doall.start(keeper(element, rank), {"x": name}, mode="interp")
    assert done.returncode == 2
    assert name in done.stderr
    return done.stderr


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


@pytest.mark.parametrize("element", TYPES)
def test_npy_layouts(doall, element):
    array = np.random.default_rng(2).integers(0, 100, (5, 70, 33)).astype(TYPES[element])
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for contents in (npy(array), npy(swapped, (2, 0)), npy(np.asfortranarray(array), (3, 0))):
        loaded = load(doall, "in.npy", contents, element, 3)
        assert loaded.dtype == array.dtype
        assert np.array_equal(loaded, array)


@pytest.mark.parametrize("shape", [(), (0,), (3,), (0, 3), (3, 0)])
def test_npy_shapes(doall, shape):
    array = np.full(shape, 2.5)
    assert np.array_equal(load(doall, "in.npy", npy(array), rank=len(shape)), array)


def test_npy_from_other_writers(doall):
    old = npy_with_header('{"shape": (3L,), "fortran_order": False, "descr": "|b1"}\n', b"\0\2\xff")
    assert load(doall, "in.npy", old, "bool", 1).view("u1").tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("array", "element"),
    [
        (np.array([0, 255], "i8"), "u8"),
        (np.array([-3.0, 2.0**53], "f8"), "i64"),
        (np.array([2**24, -5], "i8"), "f32"),
        (np.array([0.1, np.inf, np.nan], "f8"), "f32"),
        (np.array([0.1, -6e-8, 65504, -np.inf, np.nan], ">f2"), "f32"),
        (np.array([True, False]), "f64"),
    ],
)
def test_npy_conversions(doall, array, element):
    np.testing.assert_array_equal(load(doall, "in.npy", npy(array), element, 1), array.astype(TYPES[element]))


@pytest.mark.parametrize(
    ("contents", "element", "words"),
    [
        (npy([1, 256]), "u8", "holds i64, and its value 256"),
        (npy([0.5]), "i32", "would change as i32"),
        (npy([np.nan]), "i64", "would change"),
        (npy([2**24 + 1]), "f32", "would change"),
        (npy([1e300]), "f32", "would change"),
        (npy(np.array([2**63], "u8")), "i64", "would change"),
        (npy([[1.0]]), "f32", "holds f64 of rank 2"),
        (npy([1j]), "f64", "complex"),
        (npy(["a"]), "f64", "strings"),
        (npy([None]), "f64", "objects"),
        (npy(np.zeros(1, "f8,i4")), "f64", "structured"),
        (npy([1.0]) * 2, "f64", "too long"),
        (b"", "f64", "empty"),
        (b"1,2,3\n", "f64", "not a .npy file"),
        (b"\x93NUMPY\x09\0\0\0", "f64", "version 9.0"),
        (npy_with_header("{'descr': '<f8', 'shape': (1,)}"), "f64", "damaged header"),
        (npy_with_header("{'descr': '<f8', 'fortran_order': False, 'shape': (-1,)}"), "f64", "damaged"),
        (
            npy_with_header("{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999999,)}"),
            "f64",
            "cut off",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npy_refusals(doall, contents, element, words):
    assert words in refusal(doall, "in.npy", contents, element, 1)


@pytest.mark.parametrize("shape", [(3, 200_000), (600_000, 2), (900, 700), (90, 80, 101), (1, 5, 1)])
def test_npy_in_fortran_order_across_batches(doall, shape):
    array = np.arange(np.prod(shape)).reshape(shape)
    loaded = load(doall, "in.npy", npy(np.asfortranarray(array, ">i4")), "f32", len(shape))
    assert np.array_equal(loaded, array)


def test_npy_names_the_value_that_would_change(doall):
    array = np.zeros((300, 400))
    array[250, 7] = 0.5
    for contents in (npy(array), npy(np.asfortranarray(array))):
        assert "0.5 (at flat index 100007)" in refusal(doall, "in.npy", contents, "i16")


def test_npy_read_by_several_threads(doall):
    array = np.random.default_rng(4).integers(0, 256, 17_000_001, "u1")
    assert np.array_equal(doall.run(keeper("u8", 1), {"x": array}, "x"), array)


def npz(save=np.savez, **arrays):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_members(doall, save):
    large = np.asfortranarray(np.random.default_rng(5).random((200, 300)))
    (doall.folder / "a:b.npz").write_bytes(npz(save, first=MATRIX, x=large, größe=[[7]]))
    for key, expected in ((":first", MATRIX), ("", large), (":größe", [[7]])):
        loaded = doall.run(keeper("f64", 2), {"x": f"a:b.npz{key}"}, "x", mode="interp")
        assert np.array_equal(loaded, expected)
    assert load(doall, "only.NPZ", npz(save, arr_0=MATRIX)).tolist() == MATRIX


def test_npz_refusals(doall):
    whole = npz(a=MATRIX, b=MATRIX)
    assert "the keys are a, b" in refusal(doall, "in.npz", whole)
    assert "cut off" in refusal(doall, "in.npz", whole[:-30])
    assert "not a .npz file" in refusal(doall, "in.npz", npy(MATRIX))
    assert "holds f64 of rank 2" in refusal(doall, "in.npz", npz(x=MATRIX), rank=1)
    flipped = npz(x=MATRIX).replace(np.float64(30).tobytes(), np.float64(31).tobytes())
    assert "damaged" in refusal(doall, "in.npz", flipped)


def test_npz_output(doall):
    def written(*outputs):
        assert start_pair(doall, 2, *outputs).returncode == 0
        assert zipfile.ZipFile(doall.folder / "out.npz").testzip() is None
        return {key: array.tolist() for key, array in np.load(doall.folder / "out.npz").items()}

    zeros = [[[0]], [[0]]]
    assert written("small=out.npz", "large=./out.npz:größe") == {"small": 2, "größe": zeros}
    np.savez_compressed(doall.folder / "out.npz", kept=MATRIX, old=1)
    assert written("small=out.npz:old") == {"kept": MATRIX, "old": 2}
    assert written("large=out.npz") == {"large": zeros}
    assert "both" in start_pair(doall, 2, "small=out.npz:large", "large=out.npz").stderr


def png_pixels(path):
    """Decode an 8-bit image, as rows of bytes."""
    contents, data, place = path.read_bytes(), b"", 8
    while place < len(contents):
        length, kind = struct.unpack_from(">I4s", contents, place)
        data += contents[place + 8 : place + 8 + length] * (kind == b"IDAT")
        place += length + 12
    width, height = struct.unpack_from(">II", contents, 16)
    lines = np.frombuffer(zlib.decompress(data), "u1").reshape(height, -1).astype(int)
    step = lines[0, 1:].size // width
    pixels = np.zeros((height + 1, step * (width + 1)), int)
    for y, x in np.ndindex(height, step * width):
        left, up, corner = pixels[y + 1, x], pixels[y, x + step], pixels[y, x]
        nearest = min((left, up, corner), key=lambda near, aim=left + up - corner: abs(aim - near))
        guess = (0, left, up, (left + up) // 2, nearest)[lines[y, 0]]
        pixels[y + 1, x + step] = (lines[y, x + 1] + guess) % 256
    return pixels[1:, step:].tolist()


@pytest.mark.parametrize(
    ("element", "values", "pixels"),
    [
        ("u8", [[1, 2, 3], [4, 5, 200]], [[1, 2, 3], [4, 5, 200]]),
        ("bool", [[True, False]], [[255, 0]]),
        ("i64", [[-10], [-8], [0]], [[0], [51], [255]]),
        ("f64", [[-1e308, 1e308, np.nan, np.inf, -np.inf]], [[0, 255, 0, 255, 0]]),
        ("f32", [[7, 7]], [[0, 0]]),
        ("f32", [[[0, 0.2, 1], [2, -1, 0.4]]], [[0, 51, 255, 255, 0, 102]]),
        ("i32", [[[1, 2, 300, 255]]], [[1, 2, 255, 255]]),
    ],
)
def test_images(doall, element, values, pixels):
    array = np.array(values, TYPES[element])
    done = doall.start(keeper(element, array.ndim), {"x": array}, mode="interp", options=["-o", "x=out.png"])
    assert done.returncode == 0, done.stderr
    assert png_pixels(doall.folder / "out.png") == pixels


@pytest.mark.parametrize(("shape", "words"), [((3,), "rank 1"), ((0, 3), "0 rows"), ((2, 2, 2), "3 or 4")])
def test_image_refusals(doall, shape, words):
    done = doall.start(
        keeper("f64", len(shape)), {"x": np.ones(shape)}, mode="interp", options=["-ox=out.png"]
    )
    assert (done.returncode, words in done.stderr) == (2, True)
    assert sorted(path.name for path in doall.folder.iterdir()) == ["program.doall", "x.npy"]


def test_npy_cut_anywhere(doall):
    whole = npy(MATRIX)
    for length in (3, 7, 9, 40, 127, 128, len(whole) - 1):
        assert "cut off" in refusal(doall, "in.npy", whole[:length])


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("t.csv", "1.5,-2\n30,.25", "utf-8"),
        ("t.CSV", "x,y\r\n1.5, -2\r\n\r\n30, 0.25\r\n", "utf-8-sig"),
        ("t.csv", "x,y,\n1.5,-2,\n30,0.25,\n", "utf-8"),
        ("t.csv", "####\n# Why?\n#!gnuplot\n1.5,-2\n30,0.25\n", "utf-8"),
        ("t.csv", "1.5,-2\r30,0.25\r", "utf-8"),
        ("t.csv", 'Größen; 2024,\n,\n"two\nlines","a, b"\n"1.5","-2"\n30,0.25\n,\n', "cp1252"),
        ("t.csv", "sep=;\nx;y\n1,5;-2\n30;0,25\n", "utf-8"),
        ("t.csv", '"1,5",-2\n30,"0,25"\n', "utf-8"),
        ("t.tsv", "x 1\tx 2\n1.5\t-2\n30\t0.25\n", "utf-8"),
        ("t.txt", "x\ty\r\n1,5\t-2\r\n30\t0,25\r\n", "utf-16"),
        ("t.txt", "# x, y\n  1.500e+00 -2.000e+00\n  3.000e+01  2.500e-01 \n# end; really\n", "utf-8"),
    ],
)
def test_tables(doall, name, text, encoding):
    assert load(doall, name, text.encode(encoding)).tolist() == MATRIX


def chosen(doall, text, columns, rank=2):
    (doall.folder / "t.csv").write_text(text, encoding="utf-8")
    return doall.start(keeper("f64", rank), {"x": f"t.csv:{columns}"}, mode="interp", options=["--json"])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("day,low,high\n2024-01-01,-2,1.5\n2024-01-02,0.25,30\n", "high,low"),
        (
            'Report,,,\n,,,\nname,höhe (m),note,b\n"Ann, B",1.5,,-2\nBo,30,"two\nlines",.25\n,,,\n',
            "höhe (m), b",
        ),
        ("land;2020;2021\nA;1,5;-2\nB;30;0,25\n", "2020,2021"),
        ("# made by savetxt\n# t x y\n0 1.5 -2\n1 30 0.25\n", "x,y"),
        (",a,b\n0,1.5,-2\n1,30,0.25\n", "a,#3"),
        ("Title\nname,b,a\niris,-2,1.5\nrose,0.25,30\n", "#3,#2"),
    ],
)
def test_chosen_columns(doall, text, columns):
    done = chosen(doall, text, columns)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"x": MATRIX})


def test_a_chosen_column_is_a_vector(doall):
    assert json.loads(chosen(doall, "name,age\nAnn,3\nBo,4\n", "age", rank=1).stdout) == {"x": [3, 4]}


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        ("a,b\n1,2\n", "c", "exactly one column with the heading `c`"),
        ("a,a\n1,2\n", "a", "exactly one column with the heading `a`"),
        ("a,b\n1,2\n3,4\n", "3", "exactly one column with the heading `3`"),
        ("a,b\n1,2\n", "#3", "no column 3"),
        ("a,b\n1,2\n", "#0", "names no column"),
        ("a,b\n1,2\n", "", "names no column"),
        ("a,b\n1,2\n", "b,#2", "chosen twice"),
        ("a,b\nx,\ny,2\n", "b", "row 2, column 2: the cell is empty"),
        ("a,b\nx,\ny,2\n", "#2", "row 2, column 2: the cell is empty"),
        ("a,b\nx,many\ny,2\n", "b", "row 2, column 2: `many` is not a number"),
        ("a,b\n1,many\n3,2\n", "#2", "row 2, column 2: `many` is not a number"),
        ("a,b\nx,1,2\n", "b", "row 2, column 3: the row has length 3"),
        ("a,b\nx,1\ny\n", "b", "row 3, column 2: the row has length 1"),
    ],
)
def test_refusals_of_chosen_columns(doall, text, columns, words):
    done = chosen(doall, text, columns)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_blank_line_within_one_column_is_mentioned(doall):
    for text, mentioned in (("x\n\n1\n2\n\n", False), ("x\n1\n\n2\n", True)):
        (doall.folder / "t.csv").write_text(text)
        done = doall.start(keeper("f64", 1), {"x": "t.csv"}, mode="interp")
        assert done.stdout == "x = [1.0, 2.0]\n"
        assert ("row 3 is blank" in done.stderr) == mentioned


def test_doubtful_headings_are_mentioned(doall):
    for text, mentioned in (("x\n2\n", False), ("x\nabout one\n2\n", True), ("about 1\n2\n", True)):
        (doall.folder / "t.csv").write_text(text)
        done = doall.start(keeper("f64", 1), {"x": "t.csv"}, mode="interp")
        assert done.stdout == "x = [2.0]\n"
        assert ("taken to be a heading" in done.stderr) == mentioned


@pytest.mark.parametrize(
    "cell", ["12 apples", "1.5abcd", "O.5", "l23", "USD 12.50", "£3", "−4", "x1234", "１．５"]
)
def test_a_spoiled_first_value_is_not_a_heading(doall, cell):
    for above, row in (("", 1), ("weight\n", 2)):
        text = f"{above}{cell}\n2\n3\n".encode()
        assert f"row {row}, column 1: `{cell}` is not a number" in refusal(doall, "t.csv", text, rank=1)


@pytest.mark.parametrize("heading", ["x1", "col_12", "Größe 2", "dust (PM2.5)", "# 2024 sales"])
def test_headings_of_one_column(doall, heading):
    assert load(doall, "t.csv", f"{heading}\n2\n3\n".encode(), rank=1).tolist() == [2, 3]


def test_table_numbers_are_rounded_correctly(doall):
    random = np.random.default_rng(6)
    values = random.normal(size=4000) * 10.0 ** random.integers(-30, 30, 4000)
    cells = [
        "0.5",
        "-0.0",
        "+.5E+3",
        "7.",
        "0" * 30 + "1",
        "0." + "0" * 25 + "123",
        "9" * 19,
        "9" * 20 + "e-3",
    ]
    cells += [form % value for form in ("%.18e", "%.17g", "%.6g", "%.3f", "%.25g") for value in values]
    # These lie at and beside the midpoints of floats.
    cells += [
        f"{2**bits + odd}{tail}" for bits in (24, 53) for odd in (1, 3) for tail in ("", ".001", "0e-1")
    ]
    text = "\n".join(cells).encode()
    doubles = np.array([float(cell) for cell in cells])
    assert load(doall, "t.txt", text, "f64", 1).tobytes() == doubles.tobytes()
    assert load(doall, "t.txt", text, "f32", 1).tobytes() == doubles.astype("f4").tobytes()
    # Rounding this to a double first would land on a midpoint.
    assert load(doall, "t.txt", b"0.5\n16777217.0000000001", "f32", 1)[1] == 2**24 + 2


def test_table_integers_are_exact(doall):
    cells = {
        "1.0": 1,
        "-9223372036854775808": -(2**63),
        "1.2e3": 1200,
        "5.000000000000000000e+00": 5,
        "0e99": 0,
    }
    assert load(doall, "t.csv", "\n".join(cells).encode(), "i64", 1).tolist() == list(cells.values())
    for cell in ("256", "-1", "2.5", "1e-30"):
        assert f"row 2, column 1: {cell} does not fit" in refusal(
            doall, "t.csv", f"1.0\n{cell}".encode(), "u8", 1
        )


def test_table_vectors_and_scalars(doall):
    assert load(doall, "t.csv", b"count in 2024\n1\n2\n", "i32", 1).tolist() == [1, 2]
    assert load(doall, "t.csv", b"TRUE,false\n", "bool", 1).tolist() == [True, False]
    assert load(doall, "t.txt", b"9.007199254740993000e+15\n", "i64", 0) == 2**53 + 1
    assert "2 rows and 2 columns" in refusal(doall, "t.csv", b"1,5\n2,5\n", rank=1)
    assert "row 2, column 1: 2.5 does not fit in i32" in refusal(doall, "t.csv", b"1\n2.5\n", "i32", 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2\n3,\n", "row 2, column 2: the cell is empty"),
        ("x,y\n1,\n3,\n", "row 2, column 2: the cell is empty"),
        ('x\n""\n3\n', "row 2, column 1: the cell is empty"),
        (",2\n3,4\n", "row 1, column 1: the cell is empty"),
        ("1,2\n,\n3,4\n", "row 2, column 1: the cell is empty"),
        ('1\n""\n3\n', "row 2, column 1: the cell is empty"),
        ("x,y\n1,2\n\n3,4,5\n", "row 4, column 3: the row has length 3"),
        ("1,2\n3\n4,5\n", "row 2, column 2: the row has length 1"),
        ("1,two\n3,4\n", "row 1, column 2: `two` is not a number"),
        ("N/A,N/A\n3,4\n", "row 1, column 1"),
        ("1,2\n#N/A,4\n5,6\n", "row 2, column 1"),
        ("1;2\n#WERT!;4\n5;6\n", "row 2, column 1: `#WERT!` is a spreadsheet's error"),
        ("1;2\n#NV;4\n5;6\n", "row 2, column 1"),
        ('1,2\n"#SPILL!",4\n5,6\n', "row 2, column 1"),
        ("1,2\n####,4\n5,6\n", "row 2, column 1"),
        ("x,y\nn.a.,n.a.\n5,6\n", "row 2, column 1"),
        ("day,x\n2024-01-01,4\n", "to read only some columns"),
        ("$1,$2\n3,4\n", "row 1, column 1"),
        ("1.5,2\n3,4x\n5,6\n", "row 2, column 2: `4x` is not a number"),
        ("1.5 2\n3-4\n5 6\n", "row 2, column 1: `3-4` is not a number"),
        ("1.5\t2\n3\t\t4\n", "row 2, column 2: the cell is empty"),
        ("1,2\ntotal,sum\n", "row 2, column 1"),
        ('"1,234",2\n3,4\n', "`1,234` is ambiguous"),
        ("1.234;2\n3;4\n", "`1.234` is ambiguous"),
        ("1,5;2\n1.234;4\n", "row 2, column 1: `1.234` is ambiguous"),
        ("1;2\n1.234,5;4\n", "`1.234,5` is not a number"),
        ('1,2\n"3,4\n', "never closed"),
        ("x,y\n", "no rows of numbers"),
        ("1,2\n\0", "not text"),
    ],
)
def test_table_refusals(doall, text, words):
    assert words in refusal(doall, "t.csv", text.encode())


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t"), ("out.txt", " ")])
def test_written_tables_read_back_exactly(doall, name, separator):
    array = np.random.default_rng(3).normal(size=(20, 3)) ** 9
    assert (
        doall.start(keeper("f64", 2), {"x": array}, mode="interp", options=["-o", f"x={name}"]).stdout == ""
    )
    assert np.array_equal(np.loadtxt(doall.folder / name, delimiter=separator), array)
    assert np.array_equal(doall.run(keeper("f64", 2), {"x": name}, "x", mode="interp"), array)


PAIR = "fn pair(n: i64) -> (small: i64, large: f64[n, 1, 1]) { assert(n != 13) small = n }"


def start_pair(doall, n, *outputs, **options):
    (doall.folder / "old.npy").write_bytes(b"precious")
    words = [word for output in outputs for word in ("-o", output)]
    return doall.command("run", doall.write(PAIR), f"n={n}", "--device=interp", *words, **options)


def assert_untouched(folder):
    assert (folder / "old.npy").read_bytes() == b"precious"
    assert sorted(path.name for path in folder.iterdir()) == ["old.npy", "program.doall"]


@pytest.mark.parametrize(
    ("n", "output", "status", "words"),
    [
        (13, "large=new.npy", 3, "assert"),
        (1, "large=absent/new.npy", 2, "No such file"),
        (1, "large=new.csv", 2, "rank 3"),
        (1, "large=new.xlsx", 2, "must end in"),
        (1, "large=./old.npy", 2, "both"),
        (1, "small=new.npy", 2, "twice"),
        (1, "huge=new.npy", 2, "small, large"),
    ],
)
def test_a_failure_writes_nothing(doall, n, output, status, words):
    done = start_pair(doall, n, "small=old.npy", output)
    assert done.returncode == status
    assert words in done.stderr
    assert_untouched(doall.folder)


def test_running_out_of_room_writes_nothing(doall):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    done = start_pair(doall, 10000, "small=old.npy", "large=new.npy", preexec_fn=limit_files)
    assert done.returncode == 2
    assert "cannot write new.npy" in done.stderr
    assert_untouched(doall.folder)


def test_output_follows_links_and_keeps_permissions(doall):
    target = doall.folder / "old.npy"
    target.touch(0o640)
    (doall.folder / "link.npy").symlink_to("old.npy")
    assert start_pair(doall, 1, "small=link.npy").stdout == "large = [[[0.0]]]\n"
    assert (np.load(target).shape, np.load(target)) == ((), 1)
    assert target.stat().st_mode & 0o777 == 0o640


def test_input_changes_only_when_named_as_output(doall):
    source = "fn double(inout x: f64[n]) { doall i in 0..n { x[i] *= 2 } }"
    doall.start(source, {"x": np.ones(2)}, mode="interp")
    doall.start(source, {"x": "x.npy"}, mode="interp", options=["-o", "x=x.npy"])
    assert np.load(doall.folder / "x.npy").tolist() == [2, 2]
