"""What generated code must get right whatever the program: names, text, atomics, calls and limits."""

import re

import numpy as np
import pytest

# Keywords, types, macros and functions of C and OpenCL C, and names that generated code has for itself.
WORDS = """
kernel global local private half float4 int uchar16 double2x2 size_t NULL NAN INFINITY M_PI FLT_MAX linux
errno expf sqrtf fabs barrier get_group_id as_int atomic_inc convert_int4 cl_khr_fp64 vec_step restrict run
status limit arguments results doall_entry x_array min_f32 f32x16 load_f32x16 i_2 _Bool __x step select
"""
NAMES = WORDS.split()


def test_names_that_mean_something_in_c(doall, mode):
    parameters = ", ".join(f"{name}: f32" for name in NAMES)
    source = f"""
    fn goto(x: f32[signed], {parameters}) -> (register: f32[signed]) {{
      doall i in 0..signed {{ register[i] = min(sqrt(abs(x[i])), exp(x[i])) + {" + ".join(NAMES)} }}
    }}
    """
    x = np.arange(37, dtype=np.float32) ** 2
    arguments = {"x": x} | {name: str(number) for number, name in enumerate(NAMES)}
    found = doall.run(source, arguments, "register", mode=mode)
    np.testing.assert_array_equal(found, np.sqrt(x) + sum(range(len(NAMES))))


def test_text_stays_text(doall, mode):
    text = "*/ %s%n ??/ {} caf\u00e9 1"
    source = f"""
    fn main(x: i64[n]) {{
      print("{text}")
      doall i in 0..n {{  # a comment that ends in a backslash \\
        assert(x[i] > 0, "{text}")
      }}
    }}
    """
    done = doall.start(source, {"x": "[1, 0]"}, mode=mode)
    assert done.returncode == 3
    assert done.stdout == text + "\n"
    assert re.search(rf"program.doall:5:\d+: error: .*{re.escape(text)}\n", done.stderr)


UPDATES = {
    "{0} += {1}": np.add,
    "{0} *= {1}": np.multiply,
    "{0} = min({0}, {1})": np.minimum,
    "{0} = max({0}, {1})": np.maximum,
    "{0} &= {1}": np.bitwise_and,
    "{0} |= {1}": np.bitwise_or,
    "{0} ^= {1}": np.bitwise_xor,
}


@pytest.mark.parametrize("name", ["i8", "u16", "i32", "u64", "f32", "f64"])
def test_colliding_updates(doall, name):
    """The GPU mapping makes these atomic. The terms are small odd numbers, so no order of them rounds."""
    dtype = np.dtype(f"{name[0]}{int(name[1:]) // 8}")
    updates = list(UPDATES.items())[: 4 if dtype.kind == "f" else None]
    generator = np.random.default_rng(3)
    keys = generator.integers(0, 301, 1500)
    terms = generator.choice([-1, 1, 3], keys.size).astype(dtype)
    names = [f"h{number}" for number in range(len(updates))]
    body = "; ".join(
        form.format(f"{h}[key[i]]", "term[i]") for h, (form, _) in zip(names, updates, strict=True)
    )
    source = f"""
    fn main(key: i64[n], term: {name}[n], {", ".join(f"inout {h}: {name}[bins]" for h in names)}) {{
      doall i in 0..n {{ {body} }}
    }}
    """
    start = np.full(301, 2, dtype)
    found = doall.run(source, {"key": keys, "term": terms} | dict.fromkeys(names, start), names, mode="gpu")
    for bins, (form, function) in zip(found, updates, strict=True):
        expected = start.copy()
        function.at(expected, keys, terms)
        np.testing.assert_array_equal(bins, expected, err_msg=form)


def test_recursion_over_sections_with_kernels(doall, mode):
    source = """
    fn spread(inout total: f64, inout rest: f64[n], depth: i64) -> (copy: f64[n]) {
      doall i in 0..n { rest[i] += 1 }
      if depth > 0 && n > 2 { total += sum(spread(rest[0], rest[1::2], depth - 1)) }
      total += 0.5
      copy = rest * 2
    }

    fn main(inout a: f64[m, n]) -> f64 { return sum(spread(a[0, 1], a[1:, 1], 3)) }
    """

    def spread(total, rest, depth):
        rest += 1
        if depth > 0 and len(rest) > 2:
            total += spread(rest[:1], rest[1::2], depth - 1).sum()
        total += 0.5
        return rest * 2

    a = np.arange(300.0).reshape(100, 3)
    result, changed = doall.run(source, {"a": a}, ["result", "a"], mode=mode)
    assert result == spread(a[:1, 1], a[1:, 1], 3).sum()
    np.testing.assert_array_equal(changed, a)


@pytest.mark.parametrize("call", ["endless(n + 1)", "endless(n + 1) + 1"])
def test_endless_recursion_fails_even_as_a_tail_call(doall, call):
    done = doall.start(f"fn endless(n: i64) -> i64 {{ return {call} }}", {"n": "0"})
    assert done.returncode == 3
    assert "recursion is too deep" in done.stderr


def test_too_many_kernel_arguments_is_a_limit(doall):
    names = [f"p{number}" for number in range(130)]
    value = "x[i]"
    for name in names:
        value = f"({value} + {name})"
    source = f"""
    fn main(inout x: f32[n], {", ".join(f"{name}: f32" for name in names)}) {{
      doall i in 0..n {{ x[i] = {value} }}
    }}
    """
    done = doall.start(source, {"x": "zeros:4"} | dict.fromkeys(names, "1"), mode="cpu")
    assert done.returncode == 1
    assert "a limit of the compiler" in done.stderr
