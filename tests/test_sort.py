"""Sorts of every type, shape and kind of data, against NumPy's stable sort, bit for bit."""

import numpy as np
import pytest

TYPES = {"bool": np.bool_, "f32": np.float32, "f64": np.float64}
TYPES |= {f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}").type for kind in "iu" for bits in (8, 16, 32, 64)}

# Each side of the sizes at which the method changes: exchanges alone, a tile, and the host's limit.
SHAPES = [(0, 5), (3, 0), (1, 1), (500, 2), (70, 16), (70, 17), (3, 1024), (3, 1025), (1, 5000), (700, 47)]
# A row that is split among the workers, and whose ranges may be too long for the cache.
LONG_ROW = (1, 70_001)

FUNCTION = """
fn sort_{name}(x: {name}[size], shapes: i64[count, 2]) -> (values: {name}[size], places: i64[size]) {{
  var next = 0
  do k in 0..count {{
    let start, rows, length = next, shapes[k, 0], shapes[k, 1]
    let end = start + rows * length
    let block = reshape(x[start:end], rows, length)
    values[start:end] = reshape(sort(block), rows * length)
    places[start:end] = reshape(argsort(block), rows * length)
    next = end
  }}
}}
"""


def samples(generator, dtype, count):
    """Data that is even, skewed, full of ties, nearly equal, ordered, and at the type's limits."""
    if dtype == np.bool_:
        return [generator.random(count) < share for share in (0, 0.01, 0.5)]
    bits = np.frombuffer(generator.bytes(count * np.dtype(dtype).itemsize), dtype)
    unsigned = bits.view(f"u{bits.itemsize}")
    if bits.dtype.kind == "f":
        usual = generator.normal(size=count).astype(dtype)
        limits = np.finfo(dtype)
        edges = [
            0.0,
            -0.0,
            np.nan,
            -np.nan,
            np.inf,
            -np.inf,
            limits.max,
            limits.min,
            limits.smallest_subnormal,
        ]
    else:
        usual = generator.integers(0, 100, count).astype(dtype)
        edges = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    edges = generator.choice(np.array(edges, dtype), count)
    rare = generator.random(count) < 0.001
    skewed = (unsigned >> (unsigned % (8 * bits.itemsize))).view(dtype)
    close = np.where(rare, edges, (unsigned % 200 + np.ones(1, dtype).view(unsigned.dtype)).view(dtype))
    ordered = np.sort(usual)
    return [bits, usual, skewed, edges, np.where(rare, edges, usual), close, ordered, ordered[::-1]]


def check(doall, name, shapes, **settings):
    generator = np.random.default_rng(1)
    blocks = [
        x.reshape(shape) for shape in shapes for x in samples(generator, TYPES[name], shape[0] * shape[1])
    ]
    arguments = {
        "x": np.concatenate(blocks, axis=None),
        "shapes": np.array([block.shape for block in blocks]),
    }
    values, places = doall.run(FUNCTION.format(name=name), arguments, ["values", "places"], **settings)
    start = 0
    for number, block in enumerate(blocks):
        order = np.argsort(block, kind="stable")
        part = slice(start, start + block.size)
        assert np.array_equal(places[part], order.ravel()), (number, block.shape)
        assert values[part].tobytes() == np.take_along_axis(block, order, 1).tobytes(), (number, block.shape)
        start = part.stop


@pytest.mark.parametrize("name", TYPES)
def test_every_type(doall, name):
    check(doall, name, [*SHAPES, LONG_ROW])


@pytest.mark.parametrize("name", ["u8", "i32", "f64"])
@pytest.mark.parametrize("mode", ["interp", "cpu", "gpu"])
def test_every_mode(doall, name, mode):
    check(doall, name, SHAPES, mode=mode)


def test_several_long_rows(doall):
    """With two workers, the first rows are each split, and the others are shared out whole."""
    check(doall, "f32", [(2, 33_001), (8, 33_001)], mode="cpu", options=["--threads", "2"])


def test_sections_and_sorts_inside_loops(doall, mode):
    source = """
    fn median(x: f32[n], depth: i64) -> f32 {
      if depth > 0 { return median(x[::2], depth - 1) }
      return sort(x)[n // 2]
    }

    fn main(x: f32[m, n]) -> (values: f32[m, n], places: i64[m, n], few: f32[m], middle: f32) {
      doall i in 0..m {
        values[i] = sort(x[i])
        places[i] = argsort(x[i])
        few[i] = sort(x[i, 0:5])[1]
      }
      middle = median(x[:, 3], 1)
    }
    """
    x = np.random.default_rng(2).choice(np.array([0.0, -0.0, np.nan, *range(-20, 20)], np.float32), (21, 75))
    values, places, few, middle = doall.run(
        source, {"x": x}, ["values", "places", "few", "middle"], mode=mode
    )
    assert values.tobytes() == np.sort(x, kind="stable").tobytes()
    np.testing.assert_array_equal(places, np.argsort(x, kind="stable"))
    np.testing.assert_array_equal(few, np.sort(x[:, :5])[:, 1])
    assert middle == np.sort(x[::2, 3])[5]


@pytest.mark.parametrize("mapping", ["cpu", "gpu"])
def test_oclgrind_finds_no_fault(doall, mapping):
    source = """
    fn main(x: f32[m, n]) -> (values: f32[m, n], places: i64[m, n]) { return sort(x), argsort(x) }
    """
    log = doall.folder / "oclgrind.log"
    checker = ["oclgrind", "--data-races", "--uniform-writes", "--compute-units", "2", "--log", log]
    for shape in [(5, 19), (1, 2**15 if mapping == "cpu" else 1100)]:
        x = np.random.default_rng(4).normal(size=shape).astype(np.float32)
        settings = {"mode": mapping, "under": checker, "env": {"DOALL_BUFFERS": "exact"}}
        values, places = doall.run(source, {"x": x}, ["values", "places"], **settings)
        assert log.read_text() == ""
        np.testing.assert_array_equal(values, np.sort(x))
        np.testing.assert_array_equal(places, np.argsort(x, kind="stable"))
