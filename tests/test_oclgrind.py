"""The kernels of the GPU mapping have no races, stray accesses or misuse of the API."""

import numpy as np
import pytest
from test_primitives import AXES, VECTOR
from test_products import FORMS, operands


def run_clean(doall, source, arguments, results, options):
    # Oclgrind exits with 0 whatever it finds, so its log is the verdict.
    log = doall.folder / "oclgrind.log"
    log.touch()
    under = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", log]
    under += ["--build-options", "-cl-opt-disable"]
    environment = {"DOALL_BUFFERS": "exact", "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    got = doall.run(source, arguments, results, mode="gpu", options=options, under=under, env=environment)
    assert log.read_text() == ""
    return got


@pytest.mark.parametrize(("real", "side"), [("f32", 128), ("f64", 64)])
def test_product_at_the_edges_of_its_tiles(doall, real, side):
    shapes = [(0, 3, 5), (5, 0, 6), (6, 3, 0), (1, 1, 1), (side - 1, 15, 5), (5, 16, side - 1), (side, 17, 6)]
    for shape in [*shapes, (6, 1, side), (side + 1, 2, 7), (7, 17, side + 1)]:
        arguments, expected = operands("bias_relu", *shape, np.float32 if real == "f32" else np.float64)
        got = run_clean(doall, FORMS, arguments, "c", ["-e", "bias_relu", "-D", f"real={real}"])
        np.testing.assert_array_equal(got, expected)


def test_primitives_on_vectors(doall):
    x = (np.arange(301) * 7 % 19).astype(np.float32)
    arguments = {"x": x, "keys": np.arange(301, dtype=np.int32) // 2, "bins": "5"}
    running, kept = run_clean(doall, VECTOR, arguments, ["running", "kept"], [])
    np.testing.assert_array_equal(running, x.cumsum())
    np.testing.assert_array_equal(kept, x[x > 4])


def test_primitives_along_axes(doall):
    a = (np.arange(2 * 3 * 37) * 7 % 19).astype(np.float32).reshape(2, 3, 37)
    last, turned = run_clean(doall, AXES, {"a": a}, ["last", "turned"], [])
    np.testing.assert_array_equal(last, a.sum(axis=2))
    np.testing.assert_array_equal(turned, a.T)
