"""Every scalar operation of every type, on all pairs of edge values, against Python and NumPy."""

import math
import operator
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest

TYPES = {
    "bool": np.bool_,
    **{f"i{bits}": np.dtype(f"int{bits}").type for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}").type for bits in (8, 16, 32, 64)},
    "f32": np.float32,
    "f64": np.float64,
}
# Enough for all pairs, and odd, so that vector loops have a remainder.
COUNT = 1303
COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@dataclass
class Case:
    """An expression in the loop's variables. One with `ulps` may be that far from the exact result."""

    text: str
    expected: np.ndarray
    ulps: int = 0


def pairs(values, dtype):
    """They are shuffled, since a fault in vector code may depend on what the other lanes hold."""
    assert len(values) ** 2 <= COUNT
    order = np.random.default_rng(0).permutation(COUNT)
    return (np.resize(grid, COUNT)[order] for grid in np.meshgrid(*[np.array(values, dtype)] * 2))


def wrap(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


def exactly(function, *operands):
    """Apply a function of Python's unbounded integers, and wrap to the type of the first operand."""
    columns = [np.broadcast_to(operand, COUNT).tolist() for operand in operands]
    return wrap(map(function, *columns), operands[0].dtype)


def saturate(values, dtype):
    limits = np.iinfo(dtype)
    return np.array(
        [0 if math.isnan(x) else int(min(max(x, limits.min), limits.max)) for x in values.tolist()], dtype
    )


def casts(a):
    for name, dtype in TYPES.items():
        saturates = a.dtype.kind == "f" and name[0] in "iu"
        yield Case(f"{name}(a)", saturate(a, dtype) if saturates else a.astype(dtype))


def shift_cases(a, count, text):
    bits = 8 * a.itemsize
    yield Case(f"a << {text}", exactly(lambda x, n: x << n if 0 <= n < bits else 0, a, count))
    yield Case(f"a >> {text}", exactly(lambda x, n: x >> (n if 0 <= n < bits else bits), a, count))


def division_cases(a, divisor, text):
    yield Case(f"a // {text}", exactly(operator.floordiv, a, divisor))
    yield Case(f"a % {text}", exactly(operator.mod, a, divisor))


def integer_cases(dtype):
    limits = np.iinfo(dtype)
    bits, low, high = limits.bits, int(limits.min), int(limits.max)
    edges = [0, 1, 2, 3, 6, 7, 8, 49, 98, 100, high // 3, high // 2, high // 2 + 1, high // 49 * 49, high - 1]
    a, b = pairs(wrap([*edges, high, low, low + 1, *(-x for x in edges[1:])], dtype), dtype)
    count = np.resize([-(2**63), -1, 0, 1, 5, bits - 1, bits, bits + 1, 256, 2**32 + 1, 2**63 - 1], COUNT)
    inputs = {"a": a, "b": b, "count": count, "d": np.where(b == 0, dtype(1), b), "e": b & dtype(high)}
    uniform = {"s": dtype(49), "t": dtype(-7 if low else high), "near": np.int64(3), "far": np.int64(bits)}
    cases = [Case(f"a {symbol} b", exactly(f, a, b)) for symbol, f in {**ARITHMETIC, **BITWISE}.items()]
    cases += [Case(f"a {symbol} b", f(a, b)) for symbol, f in COMPARISONS.items()]
    cases += [
        Case("-a", exactly(operator.neg, a)),
        Case("~a", ~a),
        Case("abs(a)", exactly(abs, a)),
        Case("min(a, b)", np.minimum(a, b)),
        Case("max(a, b)", np.maximum(a, b)),
        Case("a < b ? a + 1 : b", np.where(a < b, a + dtype(1), b)),
        # A compiler that took overflow to be impossible would fold these.
        Case("a + 1 > a", a != high),
        Case("a * b // 2", exactly(operator.mul, a, b) >> dtype(1)),
        Case("a ** e", exactly(lambda x, n: pow(x, n, 2**64), a, inputs["e"])),
        Case("popcount(a)", exactly(lambda x: (x % 2**bits).bit_count(), a)),
        Case("clz(a)", exactly(lambda x: bits - (x % 2**bits).bit_length(), a)),
        *casts(a),
    ]
    for text, value in {"count": count, "near": 3, "far": bits, str(bits - 1): bits - 1}.items():
        cases += shift_cases(a, value, text)
    for text, value in {"d": inputs["d"], "s": 49, "t": uniform["t"], "7": 7, "8": 8}.items():
        cases += division_cases(a, value, text)
    return {**inputs, **uniform}, cases


def extreme(a, b, sign):
    """The minimum for a sign of -1, and the maximum for 1."""
    zero = np.where(np.signbit(a) == (sign < 0), a, b)
    return np.where(a == b, zero, np.minimum(a, b) if sign < 0 else np.maximum(a, b))


def library_cases(a, b):
    """The functions whose last bits may differ, with OpenCL's bounds on their error."""
    x, y = a.astype(np.longdouble), b.astype(np.longdouble)
    unary = {"cbrt": 2, "exp": 3, "exp2": 3, "expm1": 3, "log": 3, "log2": 3, "log10": 3, "log1p": 2}
    unary |= {"sin": 4, "cos": 4, "tan": 5, "asin": 4, "acos": 4, "atan": 5, "sinh": 4, "cosh": 4, "tanh": 5}
    for name, ulps in unary.items():
        function = getattr(np, f"arc{name[1:]}" if name[0] == "a" else name)
        yield Case(f"{name}(a)", function(x).astype(a.dtype), ulps)
    for name in ("erf", "erfc"):
        yield Case(f"{name}(a)", np.array([getattr(math, name)(v) for v in a.tolist()], a.dtype), 16)
    yield Case("rsqrt(a)", (1 / np.sqrt(x)).astype(a.dtype), 2)
    yield Case("atan2(a, b)", np.arctan2(x, y).astype(a.dtype), 6)
    yield Case("hypot(a, b)", np.hypot(x, y).astype(a.dtype), 4)
    yield Case("a ** b", (a.astype(np.float64) ** b).astype(a.dtype), 16)


def float_cases(dtype):
    limits = np.finfo(dtype)
    edges = [0.0, limits.smallest_subnormal, limits.tiny, 0.1, 0.5, 1, 1.5, 2.5, 7, 127.9, 256, 32768.5]
    edges += [2.0**31, 2.0**32, 2.0**63, limits.max, math.inf]
    a, b = pairs([*edges, *(-x for x in edges), 2.0**64, math.nan], dtype)
    power = np.resize([-3, -1, 0, 1, 2, 3, 15, 16, 17, 2**53 + 1, -(2**63)], COUNT)
    cases = [Case(f"a {symbol} b", f(a, b)) for symbol, f in {**ARITHMETIC, **COMPARISONS}.items()]
    cases += [Case(f"{name}(a)", getattr(np, name)(a)) for name in ("abs", "sqrt", "floor", "ceil", "trunc")]
    cases += [
        Case("-a", -a),
        Case("a / b", a / b),
        Case("a // b", a // b),
        Case("a % b", a % b),
        Case("round(a)", np.rint(a)),
        Case("isnan(a)", np.isnan(a)),
        Case("isinf(a)", np.isinf(a)),
        Case("!(a < b)", ~(a < b)),
        Case("copysign(a, b)", np.copysign(a, b)),
        Case("min(a, b)", extreme(a, b, -1)),
        Case("max(a, b)", extreme(a, b, 1)),
        Case("max(a, 0)", extreme(a, np.zeros_like(a), 1)),
        Case("fma(a, 2, -a)", np.where(np.isfinite(a), a + dtype(0), dtype(math.nan))),
        *casts(a),
        *library_cases(a, b),
    ]
    for text, n in {"power": power, "2": 2, "5": 5, "-1": -1}.items():
        magnitude = np.abs(a.astype(np.longdouble)) ** np.longdouble(n)
        expected = np.where(np.signbit(a) & (n % 2 == 1), -magnitude, magnitude)
        cases.append(Case(f"a ** {text}", expected.astype(dtype), 16))
    return {"a": a, "b": b, "power": power}, cases


def philox(seed, index):
    low = 2**32 - 1
    words, key = [index & low, index >> 32 & low, 0, 0], [seed & low, seed >> 32 & low]
    for _ in range(10):
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [second >> 32 ^ words[1] ^ key[0], second & low, first >> 32 ^ words[3] ^ key[1], first & low]
        key = [(key[0] + 0x9E3779B9) & low, (key[1] + 0xBB67AE85) & low]
    return words[1] << 32 | words[0]


def bool_cases(dtype):
    a, b = pairs([False, True], dtype)
    seed, index = pairs([0, 1, -1, 2**32, 2**63 - 1, -(2**63), 123456789012345], np.int64)
    cases = [Case(f"a {symbol} b", f(a, b)) for symbol, f in BITWISE.items()]
    bits = map(philox, seed.tolist(), index.tolist())
    cases += [
        Case("a == b", a == b),
        Case("a != b", a != b),
        Case("!a", ~a),
        Case("a ? b : seed < index", np.where(a, b, seed < index)),
        Case("random(seed, index)", np.array([(word >> 11) / 2**53 for word in bits])),
        *casts(a),
    ]
    return {"a": a, "b": b, "seed": seed, "index": index}, cases


def type_name(dtype):
    return next(name for name, each in TYPES.items() if each == dtype)


def build_program(make_cases, names):
    """One loop for each type. The results of one type are the rows of one array."""
    arguments, rows, body = {}, defaultdict(list), []
    for name in names:
        with np.errstate(all="ignore"):
            inputs, cases = make_cases(TYPES[name])
        arguments |= {f"{variable}_{name}": value for variable, value in inputs.items()}
        body.append("  doall i in 0..n {")
        body += [f"    let {v} = {v}_{name}{'[i]' * value.ndim}" for v, value in inputs.items()]
        for case in cases:
            result = f"r_{type_name(case.expected.dtype)}"
            body.append(f"    {result}[{len(rows[result])}, i] = {case.text}")
            rows[result].append((case, inputs))
        body.append("  }")
    parameters = ", ".join(
        f"{v}: {type_name(value.dtype)}{'[n]' * value.ndim}" for v, value in arguments.items()
    )
    results = ", ".join(f"{result}: {result[2:]}[{len(cases)}, n]" for result, cases in rows.items())
    return "\n".join([f"fn main({parameters}) -> ({results}) {{", *body, "}"]), arguments, rows


def mismatches(case, found):
    expected = case.expected
    if expected.dtype.kind != "f":
        return found != expected
    with np.errstate(all="ignore"):
        same = (found == expected) & (np.signbit(found) == np.signbit(expected))
        near = np.abs(found - expected) <= (case.ulps + 1) * np.abs(
            expected - np.nextafter(expected, expected * 0)
        )
        near |= np.abs(found - expected) <= (case.ulps + 1) * np.finfo(expected.dtype).smallest_subnormal
    return ~(same | (np.isnan(found) & np.isnan(expected)) | (near & np.isfinite(expected) & (case.ulps > 0)))


@pytest.mark.parametrize(
    ("make_cases", "names"),
    [
        pytest.param(integer_cases, ["i8", "i16", "i32", "i64"], id="signed"),
        pytest.param(integer_cases, ["u8", "u16", "u32", "u64"], id="unsigned"),
        pytest.param(float_cases, ["f32", "f64"], id="float"),
        pytest.param(bool_cases, ["bool"], id="bool"),
    ],
)
def test_operations(doall, mode, make_cases, names):
    source, arguments, rows = build_program(make_cases, names)
    faults = []
    for cases, array in zip(rows.values(), doall.run(source, arguments, list(rows), mode=mode), strict=True):
        for (case, inputs), found in zip(cases, array, strict=True):
            for i in np.flatnonzero(mismatches(case, found))[:1]:
                operands = ", ".join(f"{v} = {value[i]}" for v, value in inputs.items() if value.ndim)
                faults.append(
                    f"{inputs['a'].dtype} {case.text} is {found[i]}, not {case.expected[i]}: {operands}"
                )
    assert not faults, "\n".join(faults)


def test_the_reference_generator_gives_the_published_first_output():
    assert philox(0, 0) == 0xE169C58D_6627E8D5
